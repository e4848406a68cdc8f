//! A checked spec on a scene, and the results of its units.

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use proviso_cvl::typed::{About, Spec};
use proviso_cvl::{Conf, Program, Sources, Span};
use proviso_project::{Contract, ContractKind};
use proviso_smt::{Solver, TOO_MANY_TERMS};
use proviso_verdict::{Outcome, PropertyResult, Reason, SourceLine};
use proviso_work::progress::Stage;
use proviso_work::{Cache, Deadline, KeyBuilder, UnitError, default_jobs, run_units};

use crate::decide::Decider;
use crate::scene::Replaced;
use crate::{Error, Scene, Setting, Unit};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// The line of a doc comment that marks a property as meant to be refuted.
const EXPECT_REFUTED: &str = "@custom:expect refuted";

pub struct Suite {
    pub(crate) scene: Arc<Scene>,
    pub(crate) spec: Spec,
    pub(crate) sources: Sources,
    pub(crate) replaced: Vec<Replaced>,
    /// For each invariant, whether it holds in every state, once a unit has found out.
    pub(crate) trivial: Vec<OnceLock<bool>>,
    /// The conf's path, by which results are told from those of other suites.
    pub name: Option<String>,
    pub(crate) setting: Setting,
}

#[derive(Clone, Debug)]
pub struct Options {
    /// For each unit. By default the conf's `smt_timeout`, or a minute.
    pub timeout: Option<Duration>,
    /// For all the units together.
    pub deadline: Deadline,
    pub jobs: usize,
    pub cache: Cache,
    /// Only find out what can be proved: no vacuity check, no larger loop bound and no replay.
    /// Whatever has a model abstains as `not-replayed`.
    pub screening: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            timeout: None,
            deadline: Deadline::never(),
            jobs: default_jobs(),
            cache: Cache::disabled(),
            screening: false,
        }
    }
}

impl Suite {
    /// Reads a conf and its spec, compiles and type-checks. Paths inside the conf start from `folder`.
    pub fn load(conf: &Path, folder: &Path) -> Result<Suite, Error> {
        Suite::load_with(conf, folder, Suite::new)
    }

    /// Reports the mistakes that [`Suite::load`] would, without compiling for internal summaries.
    pub fn check(conf: &Path, folder: &Path) -> Result<Suite, Error> {
        Suite::load_with(conf, folder, Suite::checked)
    }

    fn load_with(
        path: &Path,
        folder: &Path,
        finish: fn(Arc<Scene>, Program) -> Result<Suite, Error>,
    ) -> Result<Suite, Error> {
        let conf = Conf::load(path, folder)?;
        let spec = folder.join(&conf.spec);
        let here = std::env::current_dir().unwrap_or_default();
        let program = Program::load(
            spec.strip_prefix(&here)
                .or(spec.strip_prefix("."))
                .unwrap_or(&spec),
        )?;
        let suite = finish(Scene::compile(conf, folder)?, program)?;
        Ok(Suite {
            name: Some(path.display().to_string()),
            ..suite
        })
    }

    pub fn new(scene: Arc<Scene>, program: Program) -> Result<Suite, Error> {
        let mut suite = Suite::checked(scene, program)?;
        (suite.scene, suite.replaced) = suite.scene.with_summaries(&mut suite.spec)?;
        Ok(suite)
    }

    fn checked(scene: Arc<Scene>, program: Program) -> Result<Suite, Error> {
        let spec = proviso_cvl::check(&program, &*scene)?;
        let trivial = spec.invariants.iter().map(|_| OnceLock::new()).collect();
        Ok(Suite {
            scene,
            spec,
            sources: program.sources,
            replaced: Vec::new(),
            trivial,
            name: None,
            setting: Setting::default(),
        })
    }

    /// The contract that the conf verifies, and the libraries that are linked in.
    pub fn contracts(&self) -> (Arc<Contract>, Vec<Arc<Contract>>) {
        let all = self.scene.programs.iter().map(|it| it.contract.clone());
        let libraries = all.skip(1).filter(|it| it.kind == ContractKind::Library);
        (self.scene.programs[0].contract.clone(), libraries.collect())
    }

    /// Things that the user should know, one sentence each.
    pub fn notes(&self) -> &[String] {
        &self.spec.notes
    }

    /// Adds the code, the conf and the spec, wherever they are kept.
    fn hash_into(&self, key: KeyBuilder) -> KeyBuilder {
        // The bytecode does not show all that a spec can name, such as the order of an enum's members.
        let code = self.scene.builds.iter().flat_map(|build| build.sources());
        let texts = self.sources.files().map(|(_, text)| text);
        texts
            .chain(code.map(|source| &*source.text))
            .fold(self.scene.hash_into(key), KeyBuilder::part)
    }

    /// Adds all that machines which share out `units` must agree on.
    pub fn plan(&self, key: KeyBuilder, units: &[Unit]) -> KeyBuilder {
        // Proofs find their invariants by the suite's name.
        let key = self
            .hash_into(key)
            .part(self.name.as_deref().unwrap_or_default());
        units.iter().fold(key, |key, unit| unit.hash_into(key))
    }

    /// One result for each unit, in order. Their dependencies are not resolved yet.
    pub fn prove(&self, units: &[Unit], options: &Options, solver: &Solver) -> Vec<PropertyResult> {
        let conf = &self.scene.conf;
        let stage = (!options.screening)
            .then(|| Stage::start(&format!("Proving {}", conf.contract), units.len()));
        let timeout = options
            .timeout
            .or(conf
                .smt_timeout
                .map(|seconds| Duration::from_secs(seconds.into())))
            .unwrap_or(DEFAULT_TIMEOUT);
        let kind = KeyBuilder::new(if options.screening {
            "screened rule"
        } else {
            "rule"
        });
        let paths = self
            .sources
            .files()
            .map(|(path, _)| path.display().to_string());
        let shared = paths.fold(self.hash_into(kind), KeyBuilder::part);
        let results = run_units(units, options.jobs, |unit| {
            let started = Instant::now();
            stage
                .iter()
                .for_each(|stage| stage.working_on(&unit.property));
            let key = unit.hash_into(shared.clone()).finish();
            let result = match options.cache.get(key) {
                Some(result) => PropertyResult {
                    cached: true,
                    ..result
                },
                None => {
                    let result =
                        self.decide(unit, options.deadline.within(timeout), options, solver);
                    if matches!(result.outcome.reason(), None | Some(Reason::Vacuous)) {
                        options.cache.put(key, &result);
                    }
                    result
                }
            };
            stage.iter().for_each(Stage::step);
            PropertyResult {
                seconds: started.elapsed().as_secs_f64(),
                ..result
            }
        });
        let mut previous = None;
        let finish = |(unit, result): (&Unit, Result<PropertyResult, UnitError>)| {
            let result = result.unwrap_or_else(|error| self.crashed(unit, error));
            let About { name, extent, .. } = self.about(unit);
            PropertyResult {
                suite: self.name.clone(),
                partial: unit.partial,
                definition: (!options.screening && previous.replace(name) != Some(name))
                    .then(|| self.definition(*extent)),
                ..result
            }
        };
        units.iter().zip(results).map(finish).collect()
    }

    /// Runs the unit's code again, but asks the solver only what it has not been asked before.
    fn decide(
        &self,
        unit: &Unit,
        deadline: Deadline,
        options: &Options,
        solver: &Solver,
    ) -> PropertyResult {
        let subject = KeyBuilder::new("query").part(&self.scene.conf.contract);
        let solver = &solver.remembering(&options.cache, unit.hash_into(subject));
        let decider = Decider {
            suite: self,
            unit,
            solver,
            deadline,
            screening: options.screening,
        };
        let result = decider.decide();
        PropertyResult {
            cached: solver.only_recalled(),
            ..result
        }
    }

    pub(crate) fn crashed(&self, unit: &Unit, error: UnitError) -> PropertyResult {
        let outcome = match error {
            UnitError::Panicked(message) if message == TOO_MANY_TERMS => {
                Outcome::abstain(Reason::Memory, message)
            }
            other => Outcome::abstain(Reason::Unsupported, other.to_string()),
        };
        self.result(unit, outcome)
    }

    fn definition(&self, span: Span) -> String {
        let file = self.sources.files().nth(span.file as usize);
        let text = file.and_then(|(_, text)| text.get(span.start as usize..span.end as usize));
        text.unwrap_or_default().replace("\r\n", "\n")
    }

    pub(crate) fn result(&self, unit: &Unit, outcome: Outcome) -> PropertyResult {
        let about = self.about(unit);
        let sentences = about.doc.lines().map(|line| {
            line.trim_start_matches("@title")
                .trim_start_matches("@notice")
                .trim()
        });
        let meaning = sentences
            .take_while(|line| !line.is_empty() && !line.starts_with('@'))
            .collect::<Vec<_>>()
            .join(" ");
        PropertyResult {
            meaning: (!meaning.is_empty()).then_some(meaning),
            source: Some(self.source_line(about.span)),
            expected_refuted: about.doc.lines().any(|line| line == EXPECT_REFUTED),
            ..PropertyResult::new(
                &self.scene.conf.contract,
                &unit.property,
                unit.method.clone(),
                outcome,
            )
        }
    }

    pub(crate) fn source_line(&self, span: Span) -> SourceLine {
        SourceLine {
            file: self.sources.path(span).display().to_string(),
            line: self.sources.line(span) as u32,
        }
    }
}
