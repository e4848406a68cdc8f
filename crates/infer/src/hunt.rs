//! The guesses, what the runs on revm say of each, and the search for runs that break those in doubt.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use proviso_smt::Solver;
use proviso_verdict::Importance;

use crate::findings::{self, Reproduced};
use crate::fuzz::{Cause, Explorer, Helper, Record};
use crate::induction::{Answer, Case, Induction, Pass, Standing};
use crate::property::{Form, Property};
use crate::{names, trace};

/// Rounds of further exploration, while a property that matters is neither proved nor broken.
const ROUNDS: usize = 12;
/// For a guess that could be no finding, or whose proof only ran out of a short time.
const FEW_ROUNDS: usize = 2;
const STEPS_PER_ROUND: usize = 4_000;
const QUERIES_PER_ROUND: usize = 9;

pub struct Guesses<'a> {
    pub properties: &'a [Rc<Property>],
    pub records: Vec<Record<'a>>,
    pub found: Vec<Option<Reproduced>>,
    solver: &'a Solver,
    accepted: &'a BTreeMap<String, String>,
    /// The guesses that have had their full search.
    hunted: BTreeSet<usize>,
    /// The breaks of which a graver form has been sought.
    probed: BTreeSet<(usize, Cause)>,
}

/// A guess whose proof failed.
struct Suspect {
    index: usize,
    /// Where it may break, the likeliest first.
    causes: Vec<Cause>,
    rounds: usize,
}

fn is_alarm(found: &Option<Reproduced>) -> bool {
    found.as_ref().is_some_and(|it| it.finding.is_alarm())
}

impl<'a> Guesses<'a> {
    pub fn checked(
        properties: &'a [Rc<Property>],
        explorer: &mut Explorer<'a>,
        solver: &'a Solver,
        accepted: &'a BTreeMap<String, String>,
    ) -> Self {
        let mut guesses = Self {
            properties,
            records: properties.iter().map(|_| Record::default()).collect(),
            found: vec![None; properties.len()],
            solver,
            accepted,
            hunted: BTreeSet::new(),
            probed: BTreeSet::new(),
        };
        guesses.check(explorer, 0..properties.len());
        trace(|| "checked".into());
        guesses.weigh(explorer);
        guesses
    }

    fn check(&mut self, explorer: &Explorer<'a>, which: impl IntoIterator<Item = usize>) {
        for index in which {
            self.records[index].update(explorer, &self.properties[index]);
        }
    }

    /// One round: random calls, most often to the methods in doubt, and then the solver.
    fn search(&self, explorer: &mut Explorer<'a>, aims: &[(&Property, Cause)]) {
        let method = |(_, cause): &(_, Cause)| match cause {
            Cause::Method(method) => Some(*method),
            _ => None,
        };
        explorer.focus = aims.iter().filter_map(method).collect();
        explorer.explore(STEPS_PER_ROUND);
        let mut helper = Helper {
            solver: self.solver,
            queries: QUERIES_PER_ROUND,
        };
        for (property, cause) in aims {
            explorer.steer(&mut helper, property, *cause);
        }
        let names = aims.iter().map(|(property, _)| &property.name);
        trace(|| format!("searched for {}", names::listed(names, "and")));
    }

    /// Searches on where the proofs failed.
    pub fn hunt(&mut self, explorer: &mut Explorer<'a>, inductions: &[Induction], pass: Pass) {
        let suspects: Vec<Suspect> = (0..self.properties.len())
            .filter_map(|index| self.suspect(index, inductions, pass))
            .collect();
        // A guess that is known to be false may still be false in a worse way, but is no reason to go on.
        let is_unexplained = |&index: &usize| {
            self.properties[index].expectation.is_some()
                && self.records[index].is_broken()
                && !is_alarm(&self.found[index])
        };
        let unexplained = (0..self.properties.len()).filter(is_unexplained);
        let watched: Vec<usize> = unexplained
            .chain(suspects.iter().map(|it| it.index))
            .collect();
        let explored = explorer.transitions.len();
        for round in 0..ROUNDS {
            let is_open = |it: &&Suspect| round < it.rounds && !self.records[it.index].is_broken();
            let open: Vec<&Suspect> = suspects.iter().filter(is_open).collect();
            if open.is_empty() || explorer.deadline.expired() {
                break;
            }
            let in_turn = open.iter().cycle().skip(round).take(open.len());
            let aims = in_turn.filter_map(|it| {
                let turn = if round % 2 == 0 { 0 } else { round / 2 + 1 };
                let cause = it.causes.iter().cycle().nth(turn)?;
                Some((&*self.properties[it.index], *cause))
            });
            self.search(explorer, &aims.collect::<Vec<_>>());
            self.check(explorer, watched.iter().copied());
        }
        if explorer.transitions.len() > explored {
            self.weigh(explorer);
        }
    }

    fn suspect(&mut self, index: usize, inductions: &[Induction], pass: Pass) -> Option<Suspect> {
        let property = &self.properties[index];
        let lost = |it: &Induction| match it.candidates[index].standing {
            Standing::Unproved(case, answer) => Some((case, answer)),
            _ => None,
        };
        // Only an expected property can be a finding under re-entry.
        let inductions = &inductions[..if property.expectation.is_some() { 3 } else { 1 }];
        let (case, answer) = inductions.iter().find_map(lost)?;
        let rounds = match (&property.expectation, answer) {
            (None, _) if property.importance != Importance::Key => return None,
            (None, _) => FEW_ROUNDS,
            (_, Answer::TimedOut) if pass == Pass::Brief => FEW_ROUNDS,
            _ => ROUNDS,
        };
        if self.hunted.contains(&index) {
            return None;
        }
        self.hunted
            .extend((rounds == ROUNDS || property.expectation.is_none()).then_some(index));
        let cause = |case| match (case, &property.form) {
            (Case::Method(method), _) | (_, &Form::Call { method, .. }) => {
                Some(Cause::Method(method))
            }
            (Case::Outside, _) | (_, Form::Outside) => Some(Cause::Outside),
            _ => None,
        };
        let others = inductions[0].cases(property).into_iter();
        let others = others.filter(|_| answer == Answer::TimedOut);
        let causes = [case].into_iter().chain(others).filter_map(cause).collect();
        Some(Suspect {
            index,
            causes,
            rounds,
        })
    }

    /// Seeks a graver form of each break whose level hangs on there being none.
    fn probe(&mut self, explorer: &mut Explorer<'a>) {
        for (index, property) in self.properties.iter().enumerate() {
            let expectation = property.expectation.as_ref();
            let Some(grave) = expectation.and_then(|it| it.grave(explorer.lab.model)) else {
                continue;
            };
            let milder = Property::new(&property.name, "", property.form.clone(), [!grave]);
            let mut causes: Vec<Cause> = self.records[index].breaks.keys().copied().collect();
            causes.retain(|&cause| self.probed.insert((index, cause)));
            for cause in causes.iter().filter(|&&cause| cause != Cause::Deployment) {
                let breaks = self.records[index].breaks[cause].iter();
                breaks.for_each(|(transition, _)| explorer.magnify(*transition));
            }
            self.check(explorer, [index]);
            for _ in 0..FEW_ROUNDS {
                causes.retain(|cause| !self.records[index].grave.contains(cause));
                if !causes.is_empty() && causes.len() <= findings::MAX_DISAGREEING {
                    let aims = causes.iter().map(|&cause| (&milder, cause));
                    self.search(explorer, &aims.collect::<Vec<_>>());
                    self.check(explorer, [index]);
                }
            }
        }
    }

    /// Works out the finding, if any, that each guess amounts to.
    fn weigh(&mut self, explorer: &mut Explorer<'a>) {
        self.probe(explorer);
        let guesses = || self.properties.iter().zip(&self.records);
        let unbroken: Vec<&Property> = guesses()
            .filter(|(_, record)| !record.is_broken())
            .map(|(guess, _)| &**guess)
            .collect();
        for ((guess, record), found) in guesses().zip(&mut self.found) {
            if !is_alarm(found) && record.is_broken() && guess.expectation.is_some() {
                *found = findings::finding(guess, explorer, record, &unbroken, self.accepted)
                    .or(found.take());
                let causes = record.breaks.keys();
                trace(|| {
                    format!(
                        "{} broke in {causes:?}, gravely in {:?}",
                        guess.name, record.grave
                    )
                });
            }
        }
    }
}
