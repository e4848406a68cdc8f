//! What can be told of addresses that hold merged pointers, without reading memory.

use num_traits::{Euclid, ToPrimitive};
use proviso_smt::{BigInt, Facts, Interval, Linear, Node, Term};
use rustc_hash::FxHashMap;

/// How many cases the distances of one read may be taken in.
const MOST_CASES: usize = 2000;
const CONDITION_DEPTH: u32 = 3;

/// The condition of the newest choice among a sum's parts.
pub(super) fn newest_condition(sum: Term) -> Option<Term> {
    let parts = Linear::of(sum).terms;
    parts
        .iter()
        .rev()
        .find_map(|(part, _)| Some(part.as_choice()?.0))
}

/// A sum as it is where a condition holds, and where it does not.
pub(super) fn arms(sum: Term, selector: Term) -> [Term; 2] {
    if newest_condition(sum).is_none() {
        return [sum; 2];
    }
    [selector, !selector].map(|literal| {
        let mut known = vec![literal];
        if let Node::And(parts) = &*literal.node() {
            known.extend(parts);
        }
        resolved_by(&|condition| given(&known, condition, CONDITION_DEPTH), sum)
    })
}

/// A condition with its known parts left out. This is far quicker than assuming them as facts.
fn given(known: &[Term], condition: Term, depth: u32) -> Term {
    match *condition.node() {
        _ if known.contains(&condition) => Term::bool(true),
        _ if known.contains(&!condition) => Term::bool(false),
        Node::Not(_) | Node::And(_) if depth > 0 => {
            condition.map_children(|part| given(known, part, depth - 1))
        }
        _ => condition,
    }
}

/// A sum with its choices as far settled as the facts allow, so that parts can cancel.
pub(super) fn resolved(facts: &Facts, sum: Term) -> Term {
    resolved_by(&|condition| facts.decide(condition), sum)
}

fn resolved_by(decide: &dyn Fn(Term) -> Term, sum: Term) -> Term {
    let parts = Linear::of(sum).terms.into_iter();
    parts.fold(sum, |sum, (part, by)| {
        let Some((condition, a, b)) = part.as_choice() else {
            return sum;
        };
        // Merges that agree on a pointer share one choice, so a case may settle only some of its condition.
        let rest = decide(condition);
        let value = match rest.as_bool() {
            Some(holds) => resolved_by(decide, if holds { a } else { b }),
            None if rest == condition => return sum,
            None => rest.ite(a, b),
        };
        sum.plus_scaled(value - part, &by)
    })
}

/// Pointers that were merged are unrelated as ranges, yet a known way apart within each arm.
#[derive(Default)]
pub(super) struct Distances(FxHashMap<Term, Interval>);

impl Distances {
    pub(super) fn range(&mut self, facts: &Facts, distance: Term) -> Interval {
        if let Some(known) = self.0.get(&distance) {
            return known.clone();
        }
        let mut range = Interval::clone(&facts.range(distance));
        let may_change_sign =
            range.contains(&BigInt::ZERO) && self.0.len() < MOST_CASES && may_cancel(distance);
        if let Some(condition) = newest_condition(distance).filter(|_| may_change_sign) {
            let [a, b] = arms(distance, condition).map(|arm| self.range(facts, arm));
            range = range.intersect(&a.hull(&b));
        }
        self.0.insert(distance, range.clone());
        range
    }
}

/// A lone choice has nothing to cancel against, and parts with large weights are a word's bytes.
fn may_cancel(distance: Term) -> bool {
    let parts = Linear::of(distance).terms;
    parts.len() > 1 && parts.iter().all(|(_, weight)| weight.bits() <= 16)
}

#[derive(Default)]
pub(super) struct Alignment(FxHashMap<Term, Option<u32>>);

impl Alignment {
    pub(super) fn is_aligned(&mut self, term: Term) -> bool {
        self.residue(term) == Some(0)
    }

    /// The term modulo 32, if that is always the same.
    fn residue(&mut self, term: Term) -> Option<u32> {
        if let Some(&known) = self.0.get(&term) {
            return known;
        }
        let residue = self.of_node(&term.node());
        self.0.insert(term, residue);
        residue
    }

    fn of_node(&mut self, node: &Node) -> Option<u32> {
        let reduced = |number: &BigInt| number.rem_euclid(&32.into()).to_u32();
        match node {
            Node::Int(value) => reduced(value),
            Node::Sum(sum) => {
                sum.terms
                    .iter()
                    .try_fold(reduced(&sum.constant)?, |total, (part, by)| {
                        Some(match reduced(by)? {
                            0 => total,
                            by => (total + by * self.residue(*part)?) % 32,
                        })
                    })
            }
            Node::Ite(_, a, b) => self.residue(*a).filter(|&a| self.residue(*b) == Some(a)),
            Node::Bits {
                of,
                offset: 0,
                width: 5..,
            } => self.residue(*of),
            Node::Fields(fields) => {
                self.residue(fields.first().filter(|(_, width)| *width >= 5)?.0)
            }
            _ => None,
        }
    }
}
