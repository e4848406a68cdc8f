//! What a suite proves of the code as it is. Only that can kill a mutant.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use proviso_cvl::Program;
use proviso_prover::{Error, Options, Scene, Selection, Suite, Unit};
use proviso_smt::Solver;
use proviso_verdict::{CONSTRUCTOR, PropertyResult, Verdict};
use proviso_work::{Deadline, run_units};

/// For one run of a unit without the solver.
const SURVEY_TIME: Duration = Duration::from_secs(10);

pub struct Baseline {
    pub scene: Arc<Scene>,
    pub program: Program,
    pub results: Vec<PropertyResult>,
    pub proofs: Vec<Proof>,
}

pub struct Proof {
    pub unit: Unit,
    pub time: Duration,
    /// `None` if any method might run.
    methods: Option<BTreeSet<String>>,
}

impl Baseline {
    pub fn new(suite: &Suite, jobs: usize, solver: &Solver) -> Result<Self, Error> {
        let units = suite.units(&Selection::default())?;
        // With no cache, so that each proof's time is known.
        let options = Options {
            jobs,
            ..Options::default()
        };
        let results = suite.prove(&units, &options, solver);
        // A property that is meant to fail does not fail the run when it does.
        let proved = Vec::from_iter(units.iter().zip(&results).filter(|(_, result)| {
            result.verdict() == Verdict::Verified && !result.expected_refuted
        }));
        let methods = run_units(&proved, jobs, |(unit, _)| {
            suite.methods_run(unit, Deadline::after(SURVEY_TIME))
        });
        let proofs = proved.into_iter().zip(methods);
        let proofs = proofs.map(|((unit, result), methods)| Proof {
            unit: unit.clone(),
            time: Duration::from_secs_f64(result.seconds),
            methods: methods.ok().flatten(),
        });
        Ok(Self {
            scene: suite.plain_scene()?,
            program: suite.program()?,
            proofs: proofs.collect(),
            results,
        })
    }
}

impl Proof {
    /// If it runs none of these, it goes as it did on the code as it is.
    pub fn runs_any(&self, methods: &BTreeSet<String>) -> bool {
        self.unit.method.as_deref() == Some(CONSTRUCTOR) && methods.contains(CONSTRUCTOR)
            || (self.methods.as_ref()).is_none_or(|own| !own.is_disjoint(methods))
    }
}
