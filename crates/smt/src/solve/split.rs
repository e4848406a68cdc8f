//! Conditions worth a case split, because each case simplifies what is multiplied.

use std::cmp::Reverse;

use num_traits::{One, Signed, Zero};
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::is_quantifier;
use super::products::is_nonlinear;
use super::simplify::Query;
use crate::{Function, Linear, Node, Term};

/// An equation between two inputs that index one table, where both entries end up in products.
/// If it holds, the two sets of products become one.
pub(super) fn aliasing(query: &Query) -> Option<Term> {
    let (mut readers, mut counts) = (
        FxHashMap::<Function, Vec<Vec<Term>>>::default(),
        FxHashMap::default(),
    );
    for term in multiplied(&query.assertions()) {
        if let Node::Apply(function, arguments) = &*term.node() {
            let earlier = readers.entry(function.clone()).or_default();
            for (a, b) in earlier.iter().flat_map(|other| other.iter().zip(arguments)) {
                *counts.entry(a.equals(*b)).or_insert(0) += 1;
            }
            earlier.push(arguments.clone());
        }
    }
    // Without a choice on it, the query never reads one entry after writing the other.
    let chosen = choices(&Term::cone(query.goals.iter().copied()));
    counts.retain(|condition, _| equates_inputs(*condition) && chosen.contains_key(condition));
    most_frequent(counts, query)
}

/// The condition that chooses the most values inside the goals' products.
pub(super) fn merge(query: &Query) -> Option<Term> {
    let inside = |assertions: &[Term]| most_frequent(choices(&multiplied(assertions)), query);
    inside(&query.goals).or_else(|| inside(&query.hypotheses))
}

fn multiplied(assertions: &[Term]) -> Vec<Term> {
    let (mut pending, mut seen, mut products) =
        (assertions.to_vec(), FxHashSet::default(), Vec::new());
    while let Some(term) = pending.pop() {
        if is_nonlinear(term) {
            products.push(term);
        } else if !is_quantifier(term) && seen.insert(term) {
            pending.extend(term.node().children());
        }
    }
    let cone = Term::cone(products);
    if cone.iter().any(|&term| is_quantifier(term)) {
        Vec::new()
    } else {
        cone
    }
}

fn choices(terms: &[Term]) -> FxHashMap<Term, u32> {
    let mut counts = FxHashMap::default();
    for (condition, ..) in terms
        .iter()
        .filter(|term| !term.is_bool())
        .filter_map(|term| term.as_choice())
    {
        let is_rounding =
            matches!(*condition.node(), Node::Eq(key, _) if matches!(*key.node(), Node::Mod(..)));
        if !is_rounding {
            *counts.entry(condition).or_default() += 1;
        }
    }
    counts
}

fn most_frequent(counts: FxHashMap<Term, u32>, query: &Query) -> Option<Term> {
    let assertions = query.assertions();
    let open = counts.into_iter().filter(|(condition, _)| {
        !assertions.contains(condition) && !assertions.contains(&!*condition)
    });
    open.max_by_key(|&(condition, count)| (count, Reverse(condition)))
        .map(|(condition, _)| condition)
}

fn equates_inputs(condition: Term) -> bool {
    let Node::Eq(key, ref value) = *condition.node() else {
        return false;
    };
    let terms = Linear::of(key).terms;
    let is_input = |(term, by): &(Term, crate::BigInt)| {
        by.abs().is_one() && matches!(*term.node(), Node::Apply(..))
    };
    terms.iter().all(is_input) && (terms.len() == 1 || terms.len() == 2 && value.is_zero())
}
