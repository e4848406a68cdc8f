//! Houdini: assume all the guesses, try to prove each, drop those that fail, and repeat.
//!
//! Each case is tried alone before it is tried with the other invariants, and a proof that needed
//! them keeps only those that it cannot do without.

mod minimise;
mod screen;
mod supports;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use proviso_verdict::Importance;
use proviso_work::Deadline;

pub use screen::{Answer, Case, Screen};

use crate::Error;
use crate::model::MethodId;
use crate::property::{Form, Property};
use crate::spec::{Reentry, Support};
use screen::Attempt;

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// A fallback whose stronger property still stands.
    Dormant,
    /// Proved, once the induction has settled.
    Holding,
    /// A replayed sequence shows a bug. It stays in the suite, and nothing may lean on it.
    Broken,
    /// A replayed sequence shows that the guess was wrong.
    Discarded,
    Unproved(Case, Answer),
}

#[derive(Clone)]
pub struct Candidate {
    pub property: Rc<Property>,
    pub standing: Standing,
    goals: BTreeMap<Case, Goal>,
}

#[derive(Clone, Default)]
struct Goal {
    effort: Effort,
    /// The least effort that ran out of time.
    timed_out: Option<Effort>,
    is_settled: bool,
    supports: Vec<Support>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
enum Effort {
    #[default]
    Alone,
    WithLinear,
    WithAll,
    /// What ran out of time, for longer.
    Patient,
}

pub struct Induction<'a> {
    pub screen: &'a Screen<'a>,
    pub reentry: Reentry,
    pub candidates: Vec<Candidate>,
    /// For the hardest query. Most get a small part of it.
    pub timeout: Duration,
    pub deadline: Deadline,
}

impl Candidate {
    pub fn new(property: Rc<Property>, standing: Standing) -> Self {
        Self {
            property,
            standing,
            goals: BTreeMap::new(),
        }
    }

    pub fn is_in_suite(&self) -> bool {
        matches!(self.standing, Standing::Holding | Standing::Broken)
    }

    /// The `requireInvariant` lines of the property itself, or of its rule about the outside world.
    pub fn supports(&self, screen: &Screen, outside: bool) -> Vec<Support> {
        let goals = self
            .goals
            .iter()
            .filter(|(case, _)| (**case == Case::Outside) == outside);
        let own = outside.then(|| screen::hypothesis(screen.model, &self.property));
        own.into_iter()
            .chain(goals.flat_map(|(_, goal)| goal.supports.clone()))
            .collect()
    }
}

impl Induction<'_> {
    pub fn settle(&mut self) -> Result<(), Error> {
        // Rules wait for the invariants, since nothing leans on a rule.
        for invariants in [true, false] {
            while self.round(invariants)? {}
        }
        Ok(())
    }

    /// The methods that are proved never to succeed.
    pub fn dead_methods(&self) -> Vec<MethodId> {
        let standing = self
            .candidates
            .iter()
            .filter(|candidate| candidate.standing == Standing::Holding);
        standing
            .filter_map(|candidate| {
                if let Form::Reverts(method) = candidate.property.form {
                    Some(method)
                } else {
                    None
                }
            })
            .collect()
    }

    fn cases(&self, property: &Property) -> Vec<Case> {
        let model = self.screen.model;
        let footprint = property.footprint(model);
        // The other methods keep it trivially, which the proof of the written suite confirms.
        let methods = model
            .mutators()
            .filter(|&method| model.disturbs(method, &footprint));
        match &property.form {
            Form::Invariant => {
                let outside = footprint.is_exposed().then_some(Case::Outside);
                methods
                    .map(Case::Method)
                    .chain([Case::Constructor])
                    .chain(outside)
                    .collect()
            }
            Form::AnyCall { except } => methods
                .filter(|method| !except.contains(method))
                .map(Case::Method)
                .collect(),
            _ => vec![Case::Whole],
        }
    }

    fn wake_fallbacks(&mut self) {
        for index in 0..self.candidates.len() {
            let stronger = self.candidates.iter().find(|other| {
                Some(&other.property.name) == self.candidates[index].property.fallback_for.as_ref()
            });
            let is_needed = stronger.is_none_or(|stronger| {
                matches!(
                    stronger.standing,
                    Standing::Discarded | Standing::Unproved(..)
                )
            });
            if is_needed && self.candidates[index].standing == Standing::Dormant {
                self.candidates[index].standing = Standing::Holding;
            }
            if self.candidates[index].is_in_suite() && self.candidates[index].goals.is_empty() {
                self.candidates[index].goals = self
                    .cases(&self.candidates[index].property)
                    .into_iter()
                    .map(|case| (case, Goal::default()))
                    .collect();
            }
        }
    }

    fn quick_timeout(&self) -> Duration {
        (self.timeout / 10)
            .max(Duration::from_secs(1))
            .min(self.timeout)
    }

    fn attempt(&self, property: &Rc<Property>, case: Case, effort: Effort) -> Attempt {
        let model = self.screen.model;
        let mut attempt = Attempt {
            property: property.clone(),
            case,
            supports: Vec::new(),
            timeout: self.quick_timeout(),
        };
        // Nothing can be assumed of a contract that does not exist yet.
        if effort > Effort::Alone && case != Case::Constructor {
            let standing = self.candidates.iter().filter(|other| {
                other.standing == Standing::Holding && other.property.is_invariant()
            });
            let usable = standing.filter(|other| {
                effort > Effort::WithLinear || supports::is_linear(model, &other.property)
            });
            let invariants: Vec<Rc<Property>> =
                usable.map(|other| other.property.clone()).collect();
            attempt.supports = supports::relevant(
                model,
                &attempt.subject(model),
                attempt.method(),
                &invariants,
            );
        }
        attempt
    }

    /// Tries every open goal once. Returns whether there were any.
    fn round(&mut self, invariants: bool) -> Result<bool, Error> {
        self.wake_fallbacks();
        let (mut open, mut attempts) = (Vec::new(), Vec::new());
        for (index, candidate) in self.candidates.iter().enumerate() {
            let is_due = candidate.is_in_suite() && candidate.property.is_invariant() == invariants;
            for (&case, goal) in candidate
                .goals
                .iter()
                .filter(|(_, goal)| is_due && !goal.is_settled)
            {
                open.push(index);
                attempts.push(match (goal.effort, goal.timed_out) {
                    (Effort::Patient, Some(effort)) => Attempt {
                        timeout: self.timeout,
                        ..self.attempt(&candidate.property, case, effort)
                    },
                    (effort, _) => self.attempt(&candidate.property, case, effort),
                });
            }
        }
        let answers = if self.deadline.expired() {
            vec![Answer::TimedOut; open.len()]
        } else {
            self.screen.ask(&attempts, self.reentry)?
        };
        let mut failed: BTreeMap<usize, Vec<(Case, Answer)>> = BTreeMap::new();
        for ((&index, attempt), answer) in open.iter().zip(attempts).zip(answers) {
            let (candidate, case) = (&mut self.candidates[index], attempt.case);
            let is_patient = candidate.property.importance == Importance::Key
                && candidate.standing == Standing::Holding;
            let Some(goal) = candidate.goals.get_mut(&case) else {
                continue;
            };
            if let Some(answer) = goal.advance(attempt, answer, is_patient) {
                failed.entry(index).or_default().push((case, answer));
            }
        }
        self.give_up(failed)?;
        Ok(!open.is_empty())
    }

    /// Drops each candidate that failed, or just its failing clauses, and reopens what leaned on it.
    fn give_up(&mut self, mut failed: BTreeMap<usize, Vec<(Case, Answer)>>) -> Result<(), Error> {
        failed.retain(|&index, _| self.candidates[index].standing == Standing::Holding);
        let (mut pieces, mut attempts) = (Vec::new(), Vec::new());
        for (&index, cases) in failed.iter().filter(|_| !self.deadline.expired()) {
            let whole = &self.candidates[index].property;
            for (number, clause) in whole
                .clauses
                .iter()
                .enumerate()
                .filter(|_| whole.divisible && whole.clauses.len() > 1)
            {
                let piece = Rc::new(Property {
                    name: format!("{}_part{number}", whole.name),
                    clauses: vec![clause.clone()],
                    ..(**whole).clone()
                });
                for (case, _) in cases
                    .iter()
                    .filter(|(case, _)| self.cases(&piece).contains(case))
                {
                    pieces.push((index, number));
                    attempts.push(self.attempt(&piece, *case, Effort::WithLinear));
                }
            }
        }
        let answers = self.screen.ask(&attempts, self.reentry)?;
        let failing: Vec<(usize, usize)> = pieces
            .into_iter()
            .zip(answers)
            .filter(|(_, answer)| *answer != Answer::Holds)
            .map(|(piece, _)| piece)
            .collect();
        for (index, cases) in failed {
            let whole = self.candidates[index].property.clone();
            let kept = whole
                .clauses
                .iter()
                .enumerate()
                .filter(|(number, _)| !failing.contains(&(index, *number)));
            let clauses: Vec<_> = kept.map(|(_, clause)| clause.clone()).collect();
            self.candidates[index] = match clauses.is_empty()
                || clauses.len() == whole.clauses.len()
            {
                true => Candidate::new(whole.clone(), Standing::Unproved(cases[0].0, cases[0].1)),
                false => Candidate::new(
                    Rc::new(Property {
                        clauses,
                        ..(*whole).clone()
                    }),
                    Standing::Holding,
                ),
            };
            for goal in self
                .candidates
                .iter_mut()
                .flat_map(|candidate| candidate.goals.values_mut())
            {
                if goal
                    .supports
                    .iter()
                    .any(|support| Rc::ptr_eq(&support.invariant, &whole))
                {
                    (goal.is_settled, goal.supports) = (false, Vec::new());
                }
            }
        }
        Ok(())
    }
}

impl Goal {
    /// Takes in an answer. Returns why the goal failed, once there is nothing more to try.
    fn advance(&mut self, attempt: Attempt, answer: Answer, is_patient: bool) -> Option<Answer> {
        if answer == Answer::Holds {
            (self.is_settled, self.supports) = (true, attempt.supports);
            return None;
        }
        if answer == Answer::TimedOut {
            self.timed_out = self.timed_out.or(Some(self.effort));
        } else if self.effort < Effort::Patient {
            // It fails with these invariants, so it fails with fewer as well.
            self.timed_out = None;
        }
        self.effort = match self.effort {
            Effort::Alone => Effort::WithLinear,
            Effort::WithLinear if attempt.property.importance != Importance::Supporting => {
                Effort::WithAll
            }
            Effort::WithAll if is_patient && self.timed_out.is_some() => Effort::Patient,
            _ => {
                self.is_settled = true;
                return Some(answer);
            }
        };
        None
    }
}
