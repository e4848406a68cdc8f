//! Runs inference on each target, and shares the time budget among them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use proviso_infer::{Inferred, Profile, Prover};
use proviso_project::{Build, Project};
use proviso_smt::Solver;
use proviso_verdict::Finding;
use proviso_work::{Deadline, Key, KeyBuilder, run_units};

use crate::targets::Target;
use crate::{Accepted, Error, Options, setup};

/// The rest of a time budget is for proving the written suite, which repeats only what succeeded.
pub const INFERENCE_SHARE: f64 = 0.7;

/// For up to a thousand lines, so that with compiling they take under a minute.
const USUAL_BUDGET: Duration = Duration::from_secs(50);
const BUDGET_PER_FURTHER_LINE: Duration = Duration::from_millis(100);

/// What the user asked of inference, checked before anything slow is done.
pub struct Plan<'a> {
    project: &'a Project,
    options: &'a Options,
    profiles: Vec<&'static Profile>,
    accepted: BTreeMap<String, String>,
}

impl<'a> Plan<'a> {
    pub fn new(project: &'a Project, options: &'a Options) -> Result<Self, Error> {
        let profiles = options.protocols.iter().map(|name| Profile::named(name));
        Ok(Self {
            project,
            options,
            profiles: profiles.collect::<Result<_, _>>()?,
            accepted: Accepted::read(options.output.as_ref().unwrap_or(&project.root))?.reasons,
        })
    }

    /// The user's budget or, unless they set a limit of their own on each proof, one that fits the code.
    pub fn budget(&self, targets: &[Target]) -> Option<Duration> {
        let sources = targets.iter().flat_map(|target| target.build.sources());
        let own = sources.filter(|source| !self.project.is_dependency(&source.name));
        let lines: BTreeMap<&str, usize> =
            own.map(|it| (&*it.name, it.text.lines().count())).collect();
        let further = lines.values().sum::<usize>().saturating_sub(1_000);
        let usual = USUAL_BUDGET + BUDGET_PER_FURTHER_LINE.mul_f64(further as f64);
        (self.options.time_budget).or(self.options.timeout.is_none().then_some(usual))
    }

    /// A failure in one contract loses nothing of the others.
    pub fn infer(
        &self,
        targets: &[Target],
        solver: &Solver,
        proving: &proviso_prover::Options,
    ) -> Result<Vec<Result<Inferred, String>>, Error> {
        let mut setups = Vec::new();
        for settings in targets.iter().map(|target| &target.build.settings) {
            if let Some(named) = &self.options.setup
                && setups.iter().all(|(own, _)| *own != settings)
            {
                setups.push((settings, setup::run(self.project, named, settings)?));
            }
        }
        let budget = self.budget(targets);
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
            let setup = setups
                .iter()
                .find(|(own, _)| **own == target.build.settings);
            let setup = setup.map(|(_, setup)| setup);
            let usual = proviso_infer::Options::default();
            let limits = proviso_infer::Options {
                timeout: self.options.timeout.unwrap_or(usual.timeout),
                deadline: deadline.within(deadline.remaining().mul_f64(share)),
                profiles: self.profiles.clone(),
                setup: setup.map(|(setup, _)| setup.clone()),
                neighbours: target.neighbours(targets),
                accepted: self.accepted.clone(),
            };
            let key = self.key(target, &limits, setup.map(|(_, build)| build));
            if let Some(known) = proving.cache.get(key) {
                return Ok(known);
            }
            let prover = Prover::new(
                target.conf(),
                &self.project.root,
                target.build.clone(),
                solver.clone(),
                proving.clone(),
            );
            let inferred =
                proviso_infer::infer(&target.contract, &target.libraries(), &prover, &limits)
                    .map_err(|error| error.to_string())?;
            // Under a budget of the user's own, the next run goes on from where this one stopped.
            let is_final = !inferred.was_cut || self.options.time_budget.is_none();
            // A guess that a crash left open may be false, and a later run must be free to drop it.
            if is_final && !solver.has_crashed() {
                proving.cache.put(key, &inferred);
            }
            Ok::<_, String>(inferred)
        });
        let results = targets.iter().zip(inferred).map(|(target, result)| {
            let result = result.unwrap_or_else(|error| Err(error.to_string()));
            let name = &target.contract.name;
            result.map_err(|error| format!("Proviso could not infer properties of {name}: {error}"))
        });
        Ok(results.collect())
    }

    /// Covers everything that inference reads.
    fn key(
        &self,
        target: &Target,
        limits: &proviso_infer::Options,
        setup: Option<&Arc<Build>>,
    ) -> Key {
        let profiles: Vec<&str> = self.profiles.iter().map(|it| &*it.name).collect();
        let seed = std::env::var_os("PROVISO_FUZZ_SEED");
        let asked = (
            limits.timeout,
            self.options.time_budget,
            &self.options.setup,
        );
        let choices = format!(
            "{:?}",
            (
                asked,
                profiles,
                &self.accepted,
                seed,
                &target.build.settings
            )
        );
        let key = KeyBuilder::new("inferred")
            .part(choices)
            .part(target.conf().to_string());
        let neighbours = limits.neighbours.iter().map(|(_, build)| build);
        let builds = neighbours.chain(setup).chain([&target.build]);
        let sources = builds.flat_map(|build| build.sources());
        sources
            .fold(key, |key, it| key.part(&it.name).part(&*it.text))
            .finish()
    }

    /// Says how to accept a finding, which accepted ones are gone, and whether more time would help.
    pub fn notes(&self, targets: &[Target], findings: &[Finding], was_cut: bool) -> Vec<String> {
        let was_checked = |id: &&String| {
            let contract = id.split('.').next();
            targets
                .iter()
                .any(|it| Some(&*it.contract.name) == contract)
        };
        let gone = (self.accepted.keys().filter(was_checked))
            .filter(|id| findings.iter().all(|finding| finding.id != **id))
            .map(|id| format!("The accepted finding {id} was not met in this run."));
        let advice = findings.iter().filter(|it| it.is_alarm()).map(|it| {
            format!(
                "If {} is meant to break so: proviso accept '{}' --reason TEXT",
                it.property, it.id
            )
        });
        let cut = self.budget(targets).filter(|_| was_cut).map(|budget| {
            let seconds = budget.as_secs_f64().round();
            format!("The time budget of {seconds} s left some guesses untried. Raise it with --time-budget.")
        });
        gone.chain(advice).chain(cut).collect()
    }
}
