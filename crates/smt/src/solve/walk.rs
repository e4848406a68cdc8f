//! A random walk over inputs that satisfy the hypotheses, in search of one that meets the goals.
//!
//! A rounding error often shows in a fair share of ordinary states, yet Z3 is slow to build one,
//! because that takes several divisions to come out just so.

use fastrand::Rng;
use num_bigint::BigInt;
use num_traits::Signed;
use proviso_work::Deadline;
use rustc_hash::FxHashSet;

use super::dive::another_value;
use super::guess::repaired;
use super::model::{Model, Tables};
use super::simplify::Query;
use crate::{Function, Linear, Node, Term};

/// How many inputs may be adjusted to make up for a step.
const REPAIRS: usize = 2;
/// The walk goes back to its start this often, since large values soon hide small errors.
const STEPS_PER_WALK: u64 = 300;
/// One in this many steps to a duller state is taken.
const DULL_ODDS: u32 = 16;

/// `start` satisfies the hypotheses.
pub(super) fn walk(
    query: &Query,
    start: &Model,
    seed: u32,
    steps: u64,
    deadline: Deadline,
) -> Option<Model> {
    let (mut random, landmarks) = (Rng::with_seed(seed.into()), landmarks(query));
    // The goals may read inputs that the hypotheses do not.
    let mut tables = Tables::clone(&start.tables);
    for term in Term::cone(query.assertions()) {
        if let Node::Apply(function, arguments) = &*term.node() {
            tables.set(
                function,
                arguments
                    .iter()
                    .map(|&argument| start.value(argument))
                    .collect(),
                start.value(term),
            );
        }
    }
    let start = Model::from(tables);
    // Nothing rounds while products and quotients are zero, so the walk favours states where few are.
    let mut arithmetic = Term::cone(query.goals.iter().copied());
    arithmetic.retain(|term| matches!(*term.node(), Node::Mul(..) | Node::Div(..) | Node::Mod(..)));
    let liveliness = |model: &Model| arithmetic.iter().filter(|&&term| model.holds(term)).count();
    let (mut current, mut lively) = (start.clone(), 0);
    for step in 0..steps {
        if step % STEPS_PER_WALK == 0 {
            deadline.check().ok()?;
            (current, lively) = (start.clone(), 0);
        }
        let entries: Vec<_> = current.entries().collect();
        let (function, arguments, old) = *random.choice(&entries)?;
        let own: Vec<_> = landmarks
            .iter()
            .filter(|(of, _)| of == function)
            .map(|(_, value)| value)
            .collect();
        let value = match (random.u8(..8), random.choice(own)) {
            (0..=2, Some(landmark)) => landmark.clone(),
            (3, _) => random.choice(&entries)?.2.clone(),
            (4, _) => old * random.u32(2..12),
            (5, _) => old / random.u32(2..1000),
            _ => another_value(&mut random, old, function.range()),
        };
        let mut tables = Tables::clone(&current.tables);
        tables.set(function, arguments.to_vec(), value);
        let changed = FxHashSet::from_iter([(function.clone(), arguments.to_vec())]);
        if let Some(tables) = repaired(&query.hypotheses, tables, changed, REPAIRS) {
            let next = Model::from(tables);
            if next.satisfies(&query.goals) {
                super::trace(1, || format!("the walk arrived after {step} steps"));
                return repaired(
                    &query.assertions(),
                    Tables::clone(&next.tables),
                    FxHashSet::default(),
                    0,
                )
                .map(Model::from);
            }
            let count = liveliness(&next);
            if count >= lively || random.u32(..DULL_ODDS) == 0 {
                (current, lively) = (next, count);
            }
        }
    }
    None
}

/// The constants that each input is compared with, and their neighbours.
fn landmarks(query: &Query) -> Vec<(Function, BigInt)> {
    let mut landmarks = Vec::new();
    for term in Term::cone(query.assertions()) {
        if let Node::Le(key, bound) | Node::Eq(key, bound) = &*term.node()
            && let [(input, by)] = &Linear::of(*key).terms[..]
            && let Node::Apply(function, _) = &*input.node()
            && by.is_positive()
        {
            landmarks.extend([0, 1].map(|step| (function.clone(), bound + step)));
        }
    }
    landmarks
}
