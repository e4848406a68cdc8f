//! Runs inference on each target, and shares the time budget among them.

use std::sync::atomic::{AtomicUsize, Ordering};

use proviso_infer::{Inferred, Profile, Prover};
use proviso_project::Project;
use proviso_smt::Solver;
use proviso_work::{Deadline, run_units};

use crate::targets::Target;
use crate::{Error, Options};

/// The rest of a time budget is for proving the written suite, which repeats only what succeeded.
pub const INFERENCE_SHARE: f64 = 0.7;

/// What the user asked of inference, checked before anything slow is done.
pub struct Plan<'a> {
    project: &'a Project,
    options: &'a Options,
    profiles: Vec<&'static Profile>,
}

impl<'a> Plan<'a> {
    pub fn new(project: &'a Project, options: &'a Options) -> Result<Self, Error> {
        let profiles = options.protocols.iter().map(|name| Profile::named(name));
        Ok(Self {
            project,
            options,
            profiles: profiles.collect::<Result<_, _>>()?,
        })
    }

    /// A failure in one contract loses nothing of the others.
    pub fn infer(
        &self,
        targets: &[Target],
        solver: &Solver,
        proving: &proviso_prover::Options,
    ) -> Vec<Result<Inferred, String>> {
        let budget = self.options.time_budget;
        let deadline = budget.map_or(Deadline::never(), |budget| {
            Deadline::after(budget.mul_f64(INFERENCE_SHARE))
        });
        let at_once = proving.jobs.div_ceil(2).min(targets.len()).max(1);
        let proving = proviso_prover::Options {
            jobs: proving.jobs.div_ceil(at_once),
            ..proving.clone()
        };
        let waiting = AtomicUsize::new(targets.iter().map(Target::size).sum());
        let inferred = run_units(targets, at_once, |target| {
            // Each gets its share of the time that is left, so that the last is not left with none.
            let rest = waiting.fetch_sub(target.size(), Ordering::Relaxed);
            let share = ((target.size() * at_once) as f64 / rest as f64).min(1.0);
            let usual = proviso_infer::Options::default();
            let limits = proviso_infer::Options {
                timeout: self.options.timeout.unwrap_or(usual.timeout),
                deadline: deadline.within(deadline.remaining().mul_f64(share)),
                profiles: self.profiles.clone(),
            };
            let prover = Prover::new(
                target.conf(),
                &self.project.root,
                target.build.clone(),
                solver.clone(),
                proving.clone(),
            );
            proviso_infer::infer(&target.contract, &target.libraries(), &prover, &limits)
                .map_err(|error| error.to_string())
        });
        let results = targets.iter().zip(inferred).map(|(target, result)| {
            let result = result.unwrap_or_else(|error| Err(error.to_string()));
            let name = &target.contract.name;
            result.map_err(|error| format!("Proviso could not infer properties of {name}: {error}"))
        });
        results.collect()
    }
}
