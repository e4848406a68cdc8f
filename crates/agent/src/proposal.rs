//! What a model's work on one contract comes to.

use std::collections::BTreeSet;

use proviso_cvl::Conf;
use proviso_cvl::ast::{Item, ItemKind, Spec, Stmt, StmtKind};
use proviso_verdict::{Outcome, PropertyResult};
use serde::{Deserialize, Serialize};

use crate::draft::{TUNABLE, name};
use crate::history::History;
use crate::reply::Writing;
use crate::review::{Review, Standing, harness, preamble};
use crate::{Failure, Stated, Subject};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Proposal {
    /// `None` if nothing was proved or refuted.
    pub accepted: Option<Accepted>,
    /// An abstention for each property that is in no spec.
    pub open: Vec<PropertyResult>,
    /// The CVL of those, and the earlier forms of what was changed.
    pub unverified: String,
    pub notes: Vec<String>,
    /// What cut the work short. What was finished by then is above.
    #[serde(skip)]
    pub stopped: Option<Failure>,
    /// The accepted spec as the model's own, for a later repair.
    pub(crate) writing: Writing,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Accepted {
    pub spec: String,
    pub conf: Conf,
    pub harness: Option<String>,
    /// The model's properties in the spec, in order.
    pub properties: Vec<Stated>,
    /// What the spec assumes even of the inferred properties that it proves again.
    pub shared: Vec<String>,
    /// The names of the refuted ones.
    pub refuted: Vec<String>,
}

impl From<Failure> for Proposal {
    fn from(failure: Failure) -> Self {
        Self {
            stopped: Some(failure),
            ..Self::default()
        }
    }
}

impl Proposal {
    pub(crate) fn new(subject: &Subject, review: &Review, history: &History) -> Self {
        let is = |name: &str, test: fn(&Standing) -> bool| {
            review.draft.property(name).is_some() && test(review.standing(name))
        };
        let proved = review
            .needs
            .iter()
            .filter(|it| is(it.0, |it| matches!(it, Standing::Proved)));
        let supports: BTreeSet<String> = proved.flat_map(|it| it.1.supports.clone()).collect();
        let is_kept = |name: &str| {
            supports.contains(name)
                || is(name, |it| {
                    matches!(it, Standing::Proved | Standing::Refuted(_))
                })
        };

        let mut proposal = Self::default();
        let (mut kept, mut unverified) = (review.draft.clone(), Vec::new());
        kept.properties.retain(|item| is_kept(name(item)));
        for (item, standing) in review.standings().filter(|(item, _)| !is_kept(name(item))) {
            match standing {
                Standing::Open(outcome) => {
                    proposal.open.push(open(subject, item, outcome));
                    unverified.push(item.to_string());
                }
                Standing::Redundant(twin) => proposal.notes.push(format!(
                    "The model's `{}` about {} was left out: it adds nothing to {twin}.",
                    name(item),
                    subject.name
                )),
                Standing::Proved | Standing::Refuted(_) => {}
            }
        }
        for (change, earlier) in history.changes(review) {
            proposal
                .notes
                .push(format!("In {}, the model {change}.", subject.name));
            unverified.extend(earlier.map(|item| format!("// As first written:\n{item}")));
        }
        proposal.unverified = unverified.join("\n\n");
        let keys = kept.tuning.iter().map(|it| it.key.as_str());
        for key in keys.filter(|key| !TUNABLE.contains(key)) {
            proposal.notes.push(format!(
                "The model may not set `{key}` for {}, so that was ignored.",
                subject.name
            ));
        }

        // A refutation stands without the unproved invariants that the rule required.
        for item in kept.helpers.iter_mut().chain(&mut kept.properties) {
            for body in item.kind.bodies_mut() {
                Stmt::retain(body, &mut |stmt| match &stmt.kind {
                    StmtKind::RequireInvariant(name, _) => {
                        is_kept(name) || subject.has_property(name)
                    }
                    _ => true,
                });
            }
        }
        proposal.writing = kept.to_writing();
        let stated = kept.properties.iter().map(|item| Stated {
            name: name(item).into(),
            meaning: meaning(item),
            assumptions: review.needs[name(item)].assumptions.clone(),
            rests_on: Vec::new(),
        });
        let properties: Vec<Stated> = stated.collect();
        for (item, stated) in kept.properties.iter_mut().zip(&properties) {
            let assumed = stated
                .assumptions
                .iter()
                .map(|it| format!("\n@custom:assumes {}", it.replace(char::is_control, " ")));
            item.doc = stated.meaning.clone() + &String::from_iter(assumed);
        }
        let names = properties.iter().map(|it| it.name.clone());
        let items = [preamble(subject, &supports), kept.helpers, kept.properties].concat();
        proposal.accepted = (!properties.is_empty()).then_some(Accepted {
            spec: Spec { items }.to_string(),
            conf: review.scene.conf().clone(),
            shared: review.shared.clone(),
            harness: kept.harness.as_deref().map(harness::licensed),
            refuted: names
                .filter(|name| is(name, |it| matches!(it, Standing::Refuted(_))))
                .collect(),
            properties,
        });
        proposal
    }
}

/// Nothing checks that a description fits its CVL, so the reader is told whose it is.
fn meaning(item: &Item) -> String {
    let mut is_example = false;
    if let ItemKind::Rule(rule) = &item.kind {
        for stmt in &rule.body {
            stmt.walk(&mut |stmt| is_example |= matches!(stmt.kind, StmtKind::Satisfy(..)));
        }
    }
    let kind = if is_example {
        ", and shown for one execution"
    } else {
        ""
    };
    match item.doc.as_str() {
        "" => format!("Written by a model{kind}."),
        doc => format!("In a model's words{kind}: {doc}"),
    }
}

fn open(subject: &Subject, item: &Item, outcome: &Outcome) -> PropertyResult {
    PropertyResult {
        meaning: Some(meaning(item)),
        // It keeps the result apart from an inferred property of that name.
        suite: Some(format!("{}.unverified", subject.conf.spec.display())),
        ..PropertyResult::new(&subject.contract.name, name(item), None, outcome.clone())
    }
}
