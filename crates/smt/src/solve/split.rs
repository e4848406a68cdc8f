//! Case splits, chosen by how many products each case is left with.
//!
//! Two reads of one table become one when their keys are equal, and two merged values become one
//! when the branch is known. Their products then no longer have to be related by lemmas.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::products::is_nonlinear;
use super::quantifiers::open_terms;
use super::simplify::Query;
use crate::{Function, Node, Term};

const CANDIDATES: usize = 8;
const ALIASES: usize = 3;
/// Only this many reads of one table are compared with each other.
const MOST_READS: usize = 12;
/// Trying the candidates on a larger query would take longer than an attempt.
const MOST_TERMS: usize = 6000;
/// A lighter query is quicker to solve than to split.
const LEAST_WEIGHT: usize = 14;
/// A split pays at once if neither case keeps more than this percentage of the weight.
const KEPT_PERCENT: usize = 90;

pub(super) struct Split {
    pub(super) cases: [Query; 2],
    pub(super) pays_at_once: bool,
}

pub(super) fn best(query: &Query) -> Option<Split> {
    let has_products = weight(query) > 0;
    let weight = if has_products { weight } else { reads };
    let before = weight(query);
    if before == 0 || Term::cone(query.assertions()).len() > MOST_TERMS {
        return None;
    }
    let mut conditions = aliases(query);
    if has_products {
        conditions.splice(0..0, candidates(query));
    }
    let splits = conditions.into_iter().map(|condition| {
        let cases = [condition, !condition].map(|literal| {
            let mut case = query.clone();
            case.hypotheses.push(literal);
            case
        });
        let left = |case: &Query| case.simplified().as_ref().map_or(0, weight);
        let (a, b) = (left(&cases[0]), left(&cases[1]));
        (a.max(b), a + b, cases)
    });
    let (most, _, cases) = splits.min_by_key(|(most, total, _)| (*most, *total))?;
    Some(Split {
        cases,
        pays_at_once: has_products && before >= LEAST_WEIGHT && 100 * most <= KEPT_PERCENT * before,
    })
}

/// The number of products and of truncated ones, with those in the goals counted three times.
pub(super) fn weight(query: &Query) -> usize {
    products(&query.assertions()).len() + 2 * products(&query.goals).len()
}

/// The weight of a query with no products.
fn reads(query: &Query) -> usize {
    let is_read = |term: &&Term| matches!(&*term.node(), Node::Apply(_, keys) if !keys.is_empty());
    Term::cone(query.assertions())
        .iter()
        .filter(is_read)
        .count()
}

/// The equations between keys of several parts, such as hashes, that would merge the most reads.
fn aliases(query: &Query) -> Vec<Term> {
    let assertions = query.assertions();
    let cone = Term::cone(assertions.iter().copied());
    let open = open_terms(&cone, &[]);
    let mut tables = FxHashMap::<Function, Vec<Vec<Term>>>::default();
    let mut counts = FxHashMap::<Term, u32>::default();
    for term in cone.into_iter().filter(|term| !open.contains(term)) {
        if let Node::Apply(function, keys) = &*term.node() {
            let earlier = tables.entry(function.clone()).or_default();
            for other in earlier.iter().take(MOST_READS) {
                let same = Term::all(keys.iter().zip(other).map(|(a, b)| a.equals(*b)));
                *counts.entry(same).or_default() += 1;
            }
            earlier.push(keys.clone());
        }
    }
    let mut equations: Vec<_> = counts.keys().copied().collect();
    equations.retain(|same| {
        counts[same] > 1 && matches!(*same.node(), Node::And(_)) && !assertions.contains(&!*same)
    });
    equations.sort_by_key(|same| (Reverse(counts[same]), *same));
    equations.truncate(ALIASES);
    equations
}

fn products(assertions: &[Term]) -> Vec<Term> {
    let mut cone = Term::cone(assertions.iter().copied());
    cone.retain(|&term| match *term.node() {
        Node::Mod(..) => false,
        Node::Bits { of, .. } => is_nonlinear(of),
        _ => is_nonlinear(term),
    });
    cone
}

/// The comparisons that take part in the most choices inside products and goals.
fn candidates(query: &Query) -> Vec<Term> {
    let assertions = query.assertions();
    let mut counts = FxHashMap::<Term, u32>::default();
    let inside = Term::cone([products(&assertions), query.goals.clone()].concat());
    for (condition, ..) in inside.iter().filter_map(|term| term.as_choice()) {
        let parts = match &*condition.node() {
            Node::And(parts) => parts.clone(),
            _ => vec![condition],
        };
        for part in parts {
            let atom = if let Node::Not(inner) = *part.node() {
                inner
            } else {
                part
            };
            *counts.entry(atom).or_default() += 1;
        }
    }
    let is_rounding = |atom: Term| matches!(*atom.node(), Node::Eq(key, _) if matches!(*key.node(), Node::Mod(..)));
    let open = open_terms(&Term::cone(assertions.iter().copied()), &[]);
    let mut atoms: Vec<_> = counts.keys().copied().collect();
    atoms.retain(|&atom| {
        !is_rounding(atom)
            && !assertions.contains(&atom)
            && !assertions.contains(&!atom)
            && !open.contains(&atom)
    });
    atoms.sort_by_key(|atom| (Reverse(counts[atom]), *atom));
    atoms.truncate(CANDIDATES);
    atoms
}
