//! Houdini: assume all the guesses, try to prove each, drop those that fail, and repeat.
//!
//! Each case is tried alone before it is tried with the other invariants, and a proof that needed
//! them keeps only those that it cannot do without.

mod goal;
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
use goal::{Effort, Goal};
use screen::Attempt;

/// The part of the time that is left which goes to the properties that have run out of time before.
const SLOW_SHARE: f64 = 0.75;

pub fn share_of(deadline: Deadline, share: f64) -> Deadline {
    deadline.within(deadline.remaining().mul_f64(share))
}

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

/// How far an induction goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// What matters, and no proof gets the full timeout.
    Brief,
    WhatMatters,
    Everything,
}

#[derive(Clone)]
pub struct Candidate {
    pub property: Rc<Property>,
    pub standing: Standing,
    goals: BTreeMap<Case, Goal>,
}

pub struct Induction<'a> {
    pub screen: &'a Screen<'a>,
    pub reentry: Reentry,
    pub candidates: Vec<Candidate>,
    /// For the hardest query. Most get a small part of it.
    pub timeout: Duration,
}

impl Candidate {
    pub fn new(property: Rc<Property>, standing: Standing) -> Self {
        Self {
            property,
            standing,
            goals: BTreeMap::new(),
        }
    }

    fn is_slow(&self) -> bool {
        self.goals.values().any(|goal| goal.has_timed_out)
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
        self.settle_with(Pass::Everything)
    }

    /// Short of [`Pass::Everything`], lesser rules are left as if they held.
    pub fn settle_with(&mut self, pass: Pass) -> Result<(), Error> {
        let (model, screen) = (self.screen.model, self.screen);
        let rank = |it: &Candidate| {
            let it = &it.property;
            let matters = it.importance == Importance::Key || it.expectation.is_some();
            match (it.is_invariant(), matters, it.importance) {
                // Rules wait for the invariants that they may need.
                (true, ..) if supports::is_linear(model, it) => 0,
                (true, ..) | (_, true, _) => 1,
                (.., Importance::Normal) => 2,
                _ => 3,
            }
        };
        let ranks = 0..if pass == Pass::Everything { 4 } else { 2 };
        // A few hard proofs must not leave no time for the many easy ones, nor for those that leaned on them.
        for (is_slow, share) in [
            (Some(false), 1.0),
            (Some(true), SLOW_SHARE),
            (Some(false), 1.0),
            (None, 1.0),
        ] {
            screen.cutoff.set(share_of(screen.deadline, share));
            for last in ranks.clone() {
                let is_due = |it: &Candidate| {
                    is_slow.is_none_or(|slow| slow == it.is_slow()) && rank(it) <= last
                };
                while self.round(pass, is_due)? {}
            }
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

    pub fn cases(&self, property: &Property) -> Vec<Case> {
        let model = self.screen.model;
        let footprint = property.footprint(model);
        // The other methods keep it trivially, which the proof of the written suite confirms.
        let methods = model.mutators().filter(|&method| {
            model.disturbs(method, &footprint) && model.batchers().all(|it| it != method)
        });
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
        if effort > Effort::Alone && case != Case::Constructor && !property.unaided {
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

    /// Tries the open goals of some properties once. Returns whether there were any.
    fn round(&mut self, pass: Pass, is_due: impl Fn(&Candidate) -> bool) -> Result<bool, Error> {
        self.wake_fallbacks();
        let mut open: Vec<(usize, Case, &Goal)> = Vec::new();
        for (index, it) in self
            .candidates
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_in_suite() && it.goals.values().any(|goal| !goal.is_settled))
            .filter(|(_, it)| is_due(it))
        {
            open.extend(
                it.goals
                    .iter()
                    .filter(|(_, goal)| !goal.is_settled)
                    .map(|(case, goal)| (index, *case, goal)),
            );
        }
        // A long attempt is wasted if a short one then fells its property, so those come last and singly.
        if open.iter().any(|(.., goal)| !goal.is_patient) {
            open.retain(|(.., goal)| !goal.is_patient);
        } else {
            let mut taken: BTreeMap<usize, usize> = BTreeMap::new();
            open.retain(|(index, ..)| {
                *taken
                    .entry(*index)
                    .and_modify(|count| *count += 1)
                    .or_insert(1)
                    <= self.screen.jobs()
            });
        }
        // Likewise a property meets the methods with hard arithmetic a few at a time.
        let mut taken: BTreeMap<usize, usize> = BTreeMap::new();
        open.sort_by_key(|(index, _, goal)| (*index, !goal.has_timed_out));
        open.retain(|&(index, case, goal)| {
            // A failure, which tells the search for bugs where to look, may lie in any method.
            let is_first_look =
                self.candidates[index].property.expectation.is_some() && !goal.has_timed_out;
            let is_hard =
                matches!(case, Case::Method(it) if self.screen.model[it].behaviour.has_products);
            let count = taken.entry(index).or_default();
            *count += usize::from(is_hard && !is_first_look);
            !is_hard || is_first_look || *count <= self.screen.jobs()
        });
        let attempt = |&(index, case, goal): &(usize, Case, &Goal)| {
            let attempt = self.attempt(&self.candidates[index].property, case, goal.effort);
            (
                index,
                Attempt {
                    timeout: if goal.is_patient && pass != Pass::Brief {
                        self.timeout
                    } else {
                        attempt.timeout
                    },
                    ..attempt
                },
            )
        };
        let (open, attempts): (Vec<usize>, Vec<Attempt>) = open.iter().map(attempt).unzip();
        let answers = self.screen.ask(&attempts, self.reentry)?;
        let mut failed: BTreeMap<usize, Vec<(Case, Answer)>> = BTreeMap::new();
        for ((&index, attempt), answer) in open.iter().zip(attempts).zip(answers) {
            let candidate = &mut self.candidates[index];
            let importance = if candidate.standing == Standing::Broken {
                Importance::Supporting
            } else {
                candidate.property.importance
            };
            let Some(goal) = candidate.goals.get_mut(&attempt.case) else {
                continue;
            };
            if answer == Answer::Holds {
                (goal.is_settled, goal.supports) = (true, attempt.supports);
            } else if !goal.escalate(answer, importance) {
                goal.is_settled = true;
                failed
                    .entry(index)
                    .or_default()
                    .push((attempt.case, answer));
            }
        }
        self.give_up(failed)?;
        Ok(!open.is_empty())
    }

    /// Drops each candidate that failed, or just its failing clauses, and reopens what leaned on it.
    fn give_up(&mut self, mut failed: BTreeMap<usize, Vec<(Case, Answer)>>) -> Result<(), Error> {
        failed.retain(|&index, _| self.candidates[index].standing == Standing::Holding);
        let (mut pieces, mut attempts) = (Vec::new(), Vec::new());
        let is_false =
            |cases: &[(Case, Answer)]| cases.iter().all(|(_, answer)| *answer == Answer::Fails);
        for (&index, cases) in failed.iter().filter(|(_, cases)| is_false(cases)) {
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
            self.candidates[index] =
                match clauses.is_empty() || clauses.len() == whole.clauses.len() {
                    true => {
                        let failure = cases.iter().find(|(_, answer)| *answer == Answer::Fails);
                        let (case, answer) = *failure.unwrap_or(&cases[0]);
                        Candidate::new(whole.clone(), Standing::Unproved(case, answer))
                    }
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
