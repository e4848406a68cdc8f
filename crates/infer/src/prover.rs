//! The prover, as inference uses it: many small specs on one contract.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use proviso_cvl::{Conf, ConfFile, Program};
use proviso_project::Build;
use proviso_prover::{Options, Scene, Selection, Suite};
use proviso_smt::Solver;
use proviso_verdict::{Outcome, Reason};
use proviso_work::Deadline;
use rustc_hash::FxHashMap;

use crate::Error;
use crate::model::Link;

/// How often a loop may run in a suite that has to assume that its loops end.
const LOOP_ITERATIONS: u32 = 3;

pub struct Prover {
    conf: Conf,
    folder: PathBuf,
    builds: Vec<Arc<Build>>,
    solver: Solver,
    options: Options,
    /// Without and with a bound on loops.
    scenes: [OnceLock<Arc<Scene>>; 2],
}

impl Prover {
    /// The conf names a contract of `build`, and its paths start from `folder`.
    pub fn new(
        conf: Conf,
        folder: &Path,
        build: Arc<Build>,
        solver: Solver,
        options: Options,
    ) -> Self {
        Self {
            conf,
            folder: folder.into(),
            builds: vec![build],
            solver,
            options,
            scenes: Default::default(),
        }
    }

    /// The same, with each linked contract at the address that its variable holds.
    pub(crate) fn linked(&self, links: &[Link]) -> Self {
        let (mut conf, mut builds) = (self.conf.clone(), self.builds.clone());
        conf.parametric_contracts = vec![conf.contract.clone()];
        for link in links {
            conf.files.push(ConfFile {
                path: link.contract.source.clone().into(),
                contract: link.contract.name.clone(),
            });
            conf.link.push(proviso_cvl::Link {
                contract: conf.contract.clone(),
                field: link.variable.clone(),
                target: link.contract.name.clone(),
            });
            conf.packages.extend(link.build.remappings.iter().cloned());
            conf.storage_extension_annotation |= !link.contract.namespaces.is_empty();
            builds.push(link.build.clone());
        }
        conf.packages.sort();
        conf.packages.dedup();
        Self {
            conf,
            builds,
            folder: self.folder.clone(),
            solver: self.solver.clone(),
            options: self.options.clone(),
            scenes: Default::default(),
        }
    }

    pub(crate) fn solver(&self) -> &Solver {
        &self.solver
    }

    pub(crate) fn jobs(&self) -> usize {
        self.options.jobs
    }

    pub(crate) fn conf(&self, bounds_loops: bool) -> Conf {
        let loop_iter = bounds_loops.then_some(LOOP_ITERATIONS);
        Conf {
            loop_iter,
            optimistic_loop: bounds_loops,
            ..self.conf.clone()
        }
    }

    /// One outcome for each property and method that is asked for.
    pub(crate) fn screen(
        &self,
        bounds_loops: bool,
        spec: &str,
        wanted: &[(String, Option<String>)],
        timeout: Duration,
        deadline: Deadline,
    ) -> Result<Vec<Outcome>, Error> {
        let scene = match self.scenes[usize::from(bounds_loops)].get() {
            Some(scene) => scene.clone(),
            None => Scene::new(self.conf(bounds_loops), &self.folder, self.builds.clone())?,
        };
        let scene = self.scenes[usize::from(bounds_loops)]
            .get_or_init(|| scene)
            .clone();
        let program = Program::from_text(&self.conf.spec, spec.into())
            .map_err(proviso_prover::Error::from)?;
        let suite = Suite::new(scene, program)?;
        let all = suite.units(&Selection::default())?.into_iter();
        let all: FxHashMap<_, _> = all
            .map(|unit| ((unit.property.clone(), unit.method.clone()), unit))
            .collect();
        let units: Vec<_> = wanted
            .iter()
            .filter_map(|unit| all.get(unit).cloned())
            .collect();
        let options = Options {
            timeout: Some(timeout),
            deadline,
            screening: true,
            ..self.options.clone()
        };
        let results = suite.prove(&units, &options, &self.solver);
        for it in &results {
            let method = it.method.as_deref().unwrap_or_default();
            let reason = it.outcome.reason();
            crate::trace(|| format!("{:.2} s {} {method} {reason:?}", it.seconds, it.property));
        }
        let mut results = results.into_iter();
        let unwritten = || Outcome::abstain(Reason::NoSpec, "CVL cannot state it");
        let outcome = |unit| {
            all.contains_key(unit)
                .then(|| results.next())
                .flatten()
                .map_or_else(unwritten, |result| result.outcome)
        };
        Ok(wanted.iter().map(outcome).collect())
    }
}
