//! The prover as a model's judge: each property of a draft is checked, linted, proved and probed.

mod assumptions;
mod guard;
pub(crate) mod harness;
mod opaque;
mod probes;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use proviso_cvl::ast::{Item, ItemKind, Spec, Use, UseKind};
use proviso_cvl::typed::{self, StmtKind};
use proviso_cvl::{Diagnostic, Program, Span, parse_spec};
use proviso_prover::{Options, Scene, Selection, Suite};
use proviso_smt::Solver;
use proviso_suite::lint;
use proviso_verdict::{Outcome, PropertyResult, Reason, Report, Verdict};

use crate::Subject;
use crate::draft::{Draft, name};

#[derive(Clone, Debug)]
pub(crate) enum Standing {
    Proved,
    /// Proved, but it says no more than the properties that are named.
    Redundant(String),
    Refuted(Box<PropertyResult>),
    /// An abstention: it is broken, forbidden, vacuous or undecided.
    Open(Outcome),
}

pub(crate) struct Review {
    pub draft: Draft,
    pub scene: Arc<Scene>,
    standings: BTreeMap<String, Standing>,
    /// For each property that was put to the prover.
    pub needs: BTreeMap<String, Needs>,
    /// What the model's hooks, axioms and harness assume of every property.
    pub shared: Vec<String>,
    /// Lints about cost and coverage, for the model to read.
    pub advice: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    /// The properties that its proof leans on, directly or not: the model's and the inferred ones.
    pub supports: BTreeSet<String>,
    pub assumptions: Vec<String>,
}

impl Review {
    pub fn standing(&self, name: &str) -> &Standing {
        &self.standings[name]
    }

    pub fn standings(&self) -> impl Iterator<Item = (&Item, &Standing)> {
        let properties = self.draft.properties.iter();
        properties.map(|item| (item, self.standing(name(item))))
    }
}

pub(crate) struct Reviewer<'a> {
    pub subject: &'a Subject,
    pub root: &'a Path,
    pub solver: &'a Solver,
    pub proving: &'a Options,
}

/// A spec that type-checks.
struct Checked {
    program: Program,
    typed: typed::Spec,
    /// Those of the main file, with their places in it.
    items: Vec<Item>,
}

/// A mistake, and the property in which it lies, if any.
type Fault = (Option<String>, Reason, String);

/// The start of a spec: the import of the inferred one, and those of its properties that are proved again.
pub(crate) fn preamble(subject: &Subject, borrowed: &BTreeSet<String>) -> Vec<Item> {
    let Some(base) = &subject.base else {
        return Vec::new();
    };
    let inferred = parse_spec(&base.text).unwrap_or_default().items;
    let used = inferred
        .iter()
        .filter(|item| borrowed.contains(name(item)))
        .map(|item| {
            ItemKind::Use(Use {
                kind: match item.kind {
                    ItemKind::Rule(_) => UseKind::Rule,
                    _ => UseKind::Invariant,
                },
                name: name(item).into(),
                filters: Vec::new(),
                preserved: Vec::new(),
            })
        });
    let kinds = [ItemKind::Import(base.file.clone())]
        .into_iter()
        .chain(used);
    kinds.map(|kind| Item::new("", kind)).collect()
}

impl Reviewer<'_> {
    /// An error is a fault of the draft as a whole, in words for the model.
    pub fn review(&self, mut draft: Draft) -> Result<Review, String> {
        guard::drop_repeated_entries(&mut draft, self.subject)?;
        let scene = harness::scene(&draft, self.subject, self.root)?;
        let mut standings = BTreeMap::new();
        let mut properties = draft.properties.clone();
        properties.retain(|item| {
            let refusal = guard::refuse_name(name(item), self.subject);
            let open =
                refusal.map(|why| Standing::Open(Outcome::abstain(Reason::Unsupported, why)));
            let is_free = open.is_none();
            standings.extend(open.map(|open| (name(item).to_owned(), open)));
            is_free
        });
        let mut advice = Vec::new();
        let mut vet = |checked: &Checked| {
            let subject = checked.subject(&scene);
            let (soft, hard): (Vec<_>, Vec<_>) =
                subject.lints().into_iter().partition(|it| it.is_advice);
            advice = soft
                .iter()
                .map(|it| checked.render(&it.diagnostic))
                .collect();
            let hard = hard
                .into_iter()
                .filter(|it| it.diagnostic.span.file == 0 && it.name != "empty-spec");
            let reason = |name| match name {
                "always-true" | "placeholder" => Reason::Vacuous,
                _ => Reason::Unsupported,
            };
            let forbidden = guard::forbidden(subject)
                .into_iter()
                .map(|it| (Reason::Unsupported, it));
            hard.map(|it| (reason(it.name), it.diagnostic))
                .chain(forbidden)
                .collect()
        };
        let (checked, faults) = self.sift(&scene, &draft.helpers, properties, &mut vet)?;
        for (property, reason, text) in faults {
            let open = Standing::Open(Outcome::abstain(reason, text));
            standings
                .entry(property.unwrap_or_default())
                .or_insert(open);
        }
        let mut review = Review {
            needs: self.needs(&checked, &scene, &draft),
            shared: assumptions::of("", &checked, checked.subject(&scene), &draft, self.subject),
            draft,
            scene,
            standings,
            advice,
        };
        self.prove(&checked, &mut review)?;
        self.probe(&checked, &mut review)?;
        Ok(review)
    }

    /// Takes out each property with a mistake, so that it costs the others nothing.
    fn sift(
        &self,
        scene: &Scene,
        helpers: &[Item],
        mut properties: Vec<Item>,
        vet: &mut dyn FnMut(&Checked) -> Vec<(Reason, Diagnostic)>,
    ) -> Result<(Checked, Vec<Fault>), String> {
        let mut faults: Vec<Fault> = Vec::new();
        loop {
            let items = [
                &preamble(self.subject, &BTreeSet::new())[..],
                helpers,
                &properties,
            ]
            .concat();
            let text = Spec { items }.to_string();
            let mut checked = Checked {
                items: parse_spec(&text).map_err(|error| error.to_string())?.items,
                program: self.program(text)?,
                typed: typed::Spec::default(),
            };
            let mistakes = match proviso_cvl::diagnose(&checked.program, scene) {
                Err(errors) => errors
                    .into_iter()
                    .map(|it| (Reason::Unsupported, it))
                    .collect(),
                Ok(typed) => {
                    checked.typed = typed;
                    vet(&checked)
                }
            };
            if mistakes.is_empty() {
                return Ok((checked, faults));
            }
            let new: Vec<Fault> = (mistakes.iter())
                .map(|(reason, it)| (checked.owner(it.span), *reason, checked.render(it)))
                .collect();
            if new.iter().any(|fault| fault.0.is_none()) {
                let texts = faults.iter().chain(&new).map(|fault| fault.2.as_str());
                return Err(Vec::from_iter(texts).join("\n\n"));
            }
            properties.retain(|item| {
                new.iter()
                    .all(|fault| fault.0.as_deref() != Some(name(item)))
            });
            faults.extend(new);
        }
    }

    fn program(&self, text: String) -> Result<Program, String> {
        let path = self.root.join(&self.subject.conf.spec);
        Program::from_text(&path, text).map_err(|error| self.without_root(error.0))
    }

    /// Messages go into prompts, which should not depend on where the project lies.
    fn without_root(&self, text: String) -> String {
        text.replace(&format!("{}/", self.root.display()), "")
    }

    fn needs(&self, checked: &Checked, scene: &Scene, draft: &Draft) -> BTreeMap<String, Needs> {
        let spec = &checked.typed;
        let direct = |name: &str| -> Vec<String> {
            let parts = spec.reached([checked.parts(name), spec.triggered()].concat());
            let required = parts.into_iter().filter_map(|part| match part.stmt()? {
                StmtKind::RequireInvariant(index, _) => {
                    Some(spec.invariants[*index].about.name.clone())
                }
                _ => None,
            });
            let inferred = self.subject.proved().filter(|it| it.name == name);
            required
                .chain(inferred.flat_map(|it| it.rests_on.clone()))
                .collect()
        };
        let own = checked.items.iter().filter_map(|item| item.kind.property());
        own.map(|name| {
            let (mut supports, mut pending) = (BTreeSet::new(), direct(name));
            while let Some(next) = pending.pop() {
                if supports.insert(next.clone()) {
                    pending.extend(direct(&next));
                }
            }
            let assumptions =
                assumptions::of(name, checked, checked.subject(scene), draft, self.subject);
            (
                name.to_owned(),
                Needs {
                    supports,
                    assumptions,
                },
            )
        })
        .collect()
    }

    /// The inferred invariants that it requires are proved again, under the model's summaries and harness.
    fn prove(&self, checked: &Checked, review: &mut Review) -> Result<(), String> {
        let borrowed = review
            .needs
            .values()
            .flat_map(|it| it.supports.clone())
            .collect();
        let mut items = preamble(self.subject, &borrowed);
        items.extend(
            checked
                .items
                .iter()
                .filter(|it| !matches!(it.kind, ItemKind::Import(_)))
                .cloned(),
        );
        let program = self.program(Spec { items }.to_string())?;
        let mut report = Report::new(self.results(&review.scene, program, &[], self.proving)?);
        report.resolve();
        for (name, needs) in &review.needs {
            let own = report
                .results
                .iter()
                .filter(|result| result.property == *name);
            let standing = match own.min_by_key(|result| result.verdict()) {
                None => Standing::Open(Outcome::abstain(
                    Reason::Vacuous,
                    "there is nothing to check it on",
                )),
                Some(worst) => match (&worst.outcome, &worst.method) {
                    (Outcome::Abstain { reason, detail, .. }, method) => {
                        let place = method.iter().map(|method| format!("in {method}: "));
                        let detail = self.without_root(String::from_iter(place) + detail);
                        Standing::Open(Outcome::abstain(*reason, detail))
                    }
                    _ if worst.verdict() == Verdict::Refuted => {
                        Standing::Refuted(worst.clone().into())
                    }
                    _ => Standing::Proved,
                },
            };
            // The model's hooks or summaries could make an invariant pass that real calls break.
            let broken = self
                .subject
                .broken
                .iter()
                .find(|it| needs.supports.contains(&it.name));
            let standing = match (standing, broken) {
                (Standing::Proved, Some(broken)) => {
                    let detail =
                        format!("the proof leans on {}, which a finding breaks", broken.name);
                    Standing::Open(Outcome::abstain(Reason::UnprovedDependency, detail))
                }
                (standing, _) => standing,
            };
            review.standings.insert(name.clone(), standing);
        }
        Ok(())
    }

    /// Of `rules`, or of all if there are none.
    fn results(
        &self,
        scene: &Arc<Scene>,
        program: Program,
        rules: &[String],
        options: &Options,
    ) -> Result<Vec<PropertyResult>, String> {
        let selection = Selection {
            rules: rules.to_vec(),
            ..Selection::default()
        };
        let prove = || {
            let suite = Suite::new(scene.clone(), program)?;
            Ok(suite.prove(&suite.units(&selection)?, options, self.solver))
        };
        prove().map_err(|error: proviso_prover::Error| self.without_root(error.to_string()))
    }
}

impl Checked {
    fn subject<'a>(&'a self, scene: &'a Scene) -> lint::Subject<'a> {
        lint::Subject {
            program: &self.program,
            spec: &self.typed,
            scene,
            builds: scene.builds(),
        }
    }

    fn owner(&self, span: Span) -> Option<String> {
        let item = self
            .items
            .iter()
            .rfind(|item| span.file == 0 && item.span.start <= span.start);
        item?.kind.property().map(String::from)
    }

    /// Without its line number, which is of a text that nobody sees.
    fn render(&self, diagnostic: &Diagnostic) -> String {
        let (span, sources) = (diagnostic.span, &self.program.sources);
        let text = sources
            .files()
            .nth(span.file as usize)
            .map_or("", |file| file.1);
        let line = text
            .lines()
            .nth(sources.line(span) - 1)
            .unwrap_or_default()
            .trim();
        let help = diagnostic.help.iter().map(|help| format!("; {help}"));
        format!("{diagnostic}, in `{line}`{}", String::from_iter(help))
    }

    /// Of a rule or an invariant, imported or not.
    fn parts(&self, name: &str) -> Vec<proviso_cvl::Part<'_>> {
        let rules = self.typed.rules.iter().filter(|it| it.about.name == name);
        let invariants = self
            .typed
            .invariants
            .iter()
            .filter(|it| it.about.name == name);
        let parts = rules.flat_map(|it| it.parts());
        parts.chain(invariants.flat_map(|it| it.parts())).collect()
    }
}
