//! Rewrites of single terms that make two spellings of one value the same.

use num_traits::Signed;

use crate::{BitOp, Linear, Node, Term};

/// How deeply nested a choice may be for a slice to move into its arms.
const SLICED_CHOICES: u32 = 4;

pub(super) fn normalised(term: Term) -> Term {
    without_multiples(term)
        .or_else(|| sliced_by_arms(term))
        .or_else(|| cancelled_in_arm(term))
        .unwrap_or(term)
}

/// Takes the multiples of a constant divisor out of a division, so that quotients whose dividends
/// differ by such a multiple become one.
fn without_multiples(term: Term) -> Option<Term> {
    let (Node::Div(dividend, divisor) | Node::Mod(dividend, divisor)) = *term.node() else {
        return None;
    };
    let (whole, rest) = Linear::of(dividend).split(&divisor.as_int().filter(Signed::is_positive)?);
    (!whole.terms.is_empty()).then(|| match *term.node() {
        Node::Div(..) => Term::from(whole) + Term::from(rest).div_euclid(divisor),
        _ => Term::from(rest).rem_euclid(divisor),
    })
}

/// Slices the arms of a choice among inputs, whose pieces are then shared with their other slices.
fn sliced_by_arms(term: Term) -> Option<Term> {
    fn slice(of: Term, offset: u32, width: u32, depth: u32) -> Option<Term> {
        match *of.node() {
            Node::Ite(condition, a, b) => {
                let [a, b] = [a, b].map(|arm| slice(arm, offset, width, depth.checked_sub(1)?));
                Some(condition.ite(a?, b?))
            }
            Node::Int(_) | Node::Apply(..) | Node::Bits { .. } => Some(of.bits(offset, width)),
            _ => None,
        }
    }
    match *term.node() {
        Node::Bits { of, offset, width } if of.as_choice().is_some() => {
            slice(of, offset, width, SLICED_CHOICES)
        }
        _ => None,
    }
}

/// Moves an exclusive or into a choice that has an arm in which it cancels, as branchless code does.
fn cancelled_in_arm(term: Term) -> Option<Term> {
    let Node::Bitwise(BitOp::Xor, a, b) = *term.node() else {
        return None;
    };
    [(a, b), (b, a)].into_iter().find_map(|(value, choice)| {
        let (condition, then, otherwise) = choice.as_choice()?;
        let cancels = |arm: Term| matches!(*arm.node(), Node::Bitwise(BitOp::Xor, p, q) if p == value || q == value);
        let apply = |arm: Term| value.bitwise(BitOp::Xor, arm);
        (cancels(then) || cancels(otherwise)).then(|| condition.ite(apply(then), apply(otherwise)))
    })
}
