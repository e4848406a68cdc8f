//! The order in which a nonlinear query's hypotheses are shown to Z3. Most proofs need only the
//! first few, and every other one slows each round of lemmas.

use rustc_hash::FxHashSet;

use super::products::is_nonlinear;
use super::simplify::Query;
use crate::{Function, Node, Term};

/// The goals with the hypotheses about their own terms; then those that share a value with these,
/// however indirectly; then the rest. Empty waves are left out.
pub(super) fn waves(query: &Query) -> Vec<Vec<Term>> {
    let near: FxHashSet<Term> = Term::cone(query.goals.iter().copied())
        .into_iter()
        .collect();
    let is_near = |hypothesis: &Term| {
        let is_new = |term: &Term| {
            !near.contains(term) && (is_nonlinear(*term) || matches!(*term.node(), Node::Apply(..)))
        };
        !Term::cone([*hypothesis]).iter().any(is_new)
    };
    let (mut first, rest): (Vec<_>, Vec<_>) = query.hypotheses.iter().copied().partition(is_near);
    first.extend(&query.goals);

    let mut reached: FxHashSet<Function> = query
        .goals
        .iter()
        .flat_map(|&goal| values_read(goal))
        .collect();
    let mut rest: Vec<_> = rest
        .into_iter()
        .map(|term| (term, values_read(term)))
        .collect();
    let mut second = Vec::new();
    while let Some(index) = rest
        .iter()
        .position(|(_, read)| !read.is_disjoint(&reached))
    {
        let (hypothesis, read) = rest.remove(index);
        reached.extend(read);
        second.push(hypothesis);
    }
    let third = rest.into_iter().map(|(term, _)| term).collect();
    [first, second, third]
        .into_iter()
        .filter(|wave| !wave.is_empty())
        .collect()
}

/// The functions whose values the term uses, other than as keys.
fn values_read(term: Term) -> FxHashSet<Function> {
    let (mut pending, mut seen, mut read) =
        (vec![term], FxHashSet::default(), FxHashSet::default());
    while let Some(term) = pending.pop() {
        match &*term.node() {
            _ if !seen.insert(term) => {}
            Node::ForAll(..) => {}
            Node::Apply(function, _) => drop(read.insert(function.clone())),
            node => pending.extend(node.children()),
        }
    }
    read
}
