//! Picks out, from many guessed invariants, those that can be proved together.
//!
//! Each step of the induction is executed once, and each model then fells every guess that it breaks.
//! This is a filter and gives no verdict: it passes what the solver cannot decide, and it ignores
//! `preserved` blocks and the executions that the engine leaves out.

use std::sync::Arc;
use std::time::Duration;

use proviso_evm::Settings;
use proviso_smt::{Answer, Model, Solver, Term};
use proviso_work::Deadline;

use crate::Suite;
use crate::run::{self, Trial};
use crate::units::Step;

const QUERY_TIME: Duration = Duration::from_secs(3);

/// Invariants are told by their positions in the spec. It holds terms, so it lives within one
/// [`proviso_smt::scope`].
pub struct Sieve {
    trials: Vec<Trial>,
    solver: Solver,
    deadline: Deadline,
}

impl Sieve {
    pub fn new(suite: &Suite, solver: &Solver, deadline: Deadline) -> Self {
        let methods = suite.scene.deployed[0].methods.iter();
        let methods = methods.filter(|method| !method.is_read_only()).cloned();
        let steps = [Step::Constructor]
            .into_iter()
            .chain(methods.map(Step::Method));
        let trial = |step| {
            let settings = Settings {
                should_stop: Arc::new(move || deadline.expired()),
                ..Settings::default()
            };
            run::trial(suite, &mut run::new_engine(suite, settings), &step)
        };
        Self {
            trials: steps.filter_map(trial).collect(),
            solver: solver.clone(),
            deadline,
        }
    }

    /// The largest subset that holds after the constructor and that every method keeps.
    pub fn inductive(&self, mut alive: Vec<usize>) -> Vec<usize> {
        let mut undisturbed = 0;
        for trial in self.trials.iter().cycle() {
            if undisturbed == self.trials.len() {
                break;
            }
            while let Some(model) = self.counterexample(trial, &alive) {
                let count = alive.len();
                alive.retain(|&index| model.holds(trial.after[index]));
                if alive.len() == count {
                    break;
                }
                undisturbed = 0;
            }
            undisturbed += 1;
        }
        alive
    }

    /// `wanted`, and those of an inductive set that their induction needs. Earlier ones are preferred.
    pub fn with_supports(&self, mut wanted: Vec<usize>, inductive: &[usize]) -> Vec<usize> {
        loop {
            let support = self.trials.iter().find_map(|trial| {
                let model = self.counterexample(trial, &wanted)?;
                let mut others = inductive.iter().filter(|index| !wanted.contains(index));
                others.find(|&&index| !model.holds(trial.before[index]))
            });
            match support {
                Some(&index) => wanted.push(index),
                None => return wanted,
            }
        }
    }

    /// A step that starts where all of `set` hold, and ends where one does not.
    fn counterexample(&self, trial: &Trial, set: &[usize]) -> Option<Model> {
        let disturbed = set
            .iter()
            .filter(|&&index| trial.after[index] != trial.before[index]);
        let broken = Term::any(disturbed.map(|&index| !trial.after[index]));
        if broken.is_false() || self.deadline.expired() {
            return None;
        }
        let mut query = trial.given.clone();
        query.push(Term::all(set.iter().map(|&index| trial.before[index])));
        query.push(broken);
        match self.solver.check(&query, self.deadline.within(QUERY_TIME)) {
            Answer::Sat(model) => Some(model),
            _ => None,
        }
    }
}
