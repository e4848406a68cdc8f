//! A total that many branches add to is a choice within a choice, and Z3 tries every combination.
//! As a sum of one small choice for each branch it is plain arithmetic, and like choices cancel.

use rustc_hash::FxHashMap;

use super::products::is_nonlinear;
use super::simplify::Query;
use crate::{Linear, Node, Term};

/// Shorter chains are left alone.
const LONG_CHAIN: usize = 6;

/// An equivalent query, if it has a long chain.
pub(super) fn flattened(query: &Query) -> Option<Query> {
    let cone = Term::cone(query.assertions());
    let mut lengths: FxHashMap<Term, usize> = FxHashMap::default();
    for &term in &cone {
        let length = |part: &Term| lengths.get(part).copied().unwrap_or(0);
        if let Some(longest) = shared_parts(term).iter().map(length).max() {
            lengths.insert(term, longest + 1);
        }
    }
    let is_left_alone =
        |&term: &Term| is_nonlinear(term) || matches!(*term.node(), Node::ForAll(..));
    if lengths.values().all(|&length| length < LONG_CHAIN) || cone.iter().any(is_left_alone) {
        return None;
    }
    let mut done: FxHashMap<Term, Term> = FxHashMap::default();
    for term in cone {
        let flat = match term.as_choice().filter(|_| lengths.contains_key(&term)) {
            Some((condition, a, b)) => done[&b] + only_if(done[&condition], done[&a] - done[&b]),
            None => term.map_children(|child| done[&child]),
        };
        done.insert(term, flat);
    }
    let flat = |terms: &[Term]| terms.iter().map(|term| done[term]).collect();
    Some(Query {
        hypotheses: flat(&query.hypotheses),
        goals: flat(&query.goals),
    })
}

/// What both arms of a choice between sums hold.
fn shared_parts(term: Term) -> Vec<Term> {
    let Some((_, a, b)) = term.as_choice().filter(|_| !term.is_bool()) else {
        return Vec::new();
    };
    let (a, b) = (Linear::of(a).terms, Linear::of(b).terms);
    let shared = a.into_iter().filter(|part| b.contains(part));
    shared.map(|(part, _)| part).collect()
}

/// The value where the condition holds and else zero, in one form for either sign of both.
fn only_if(condition: Term, value: Term) -> Term {
    if let Node::Not(opposite) = *condition.node() {
        return value - only_if(opposite, value);
    }
    let sum = Linear::of(value);
    let parts = sum.terms.iter().map(|(part, by)| (*part, by));
    let parts = parts.chain([(Term::from(1), &sum.constant)]);
    parts.fold(Term::from(0), |total, (part, by)| {
        total.plus_scaled(condition.ite(part, Term::from(0)), by)
    })
}
