//! The interval of a node, from those of its children.

use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::{One, Zero};

use crate::hash::hash_range;
use crate::number::{ones, power_of_two};
use crate::{BitOp, Interval, Linear, Node, Term};

pub(crate) fn range_of(node: &Node, mut of: impl FnMut(Term) -> Rc<Interval>) -> Interval {
    match node {
        Node::Int(value) => Interval::point(value.clone()),
        Node::Apply(function, _) => function.range().clone(),
        Node::Sum(sum) => {
            let start = Interval::point(sum.constant.clone());
            sum.terms
                .iter()
                .fold(start, |range, (term, by)| range.plus_scaled(&of(*term), by))
        }
        Node::Mul(a, b) => of(*a).times(&of(*b)),
        Node::Div(a, b) | Node::Quot(a, b) => of(*a).divided_by(&of(*b)),
        Node::Mod(a, b) => {
            let high = of(*b)
                .magnitude()
                .map(|most| (most - 1u8).max(BigInt::zero()));
            let range = Interval {
                low: Some(BigInt::zero()),
                high,
            };
            let dividend = of(*a);
            match &dividend.high {
                Some(high) if dividend.is_nonnegative() => {
                    range.intersect(&Interval::at_most(high.clone()))
                }
                _ => range,
            }
        }
        Node::Bits {
            of: term,
            offset,
            width,
        } => wrapped(
            &of(*term).shifted_right(*offset),
            Interval::unsigned(*width),
            *width,
        ),
        Node::Signed { of: term, width } => wrapped(&of(*term), Interval::signed(*width), *width),
        Node::Fields(fields) => {
            let (mut range, mut offset) = (Interval::new(0, 0), 0);
            for &(term, width) in fields {
                let field = wrapped(&of(term), Interval::unsigned(width), width);
                range = range.plus_scaled(&field, &power_of_two(offset));
                offset += width;
            }
            range
        }
        Node::Bitwise(op, a, b) => {
            let [a, b] = [*a, *b].map(|term| {
                wrapped(&of(term), Interval::unsigned(256), 256)
                    .high
                    .unwrap_or_else(|| ones(256))
            });
            match op {
                BitOp::And => Interval::new(0, a.min(b)),
                BitOp::Or | BitOp::Xor => Interval::unsigned(a.max(b).bits() as u32),
            }
        }
        Node::Pow(..) => Interval::unsigned(256),
        Node::Hash { .. } => hash_range(),
        Node::Ite(condition, a, b) => {
            let [yes, no] = [(*a, true), (*b, false)]
                .map(|(arm, holds)| of(arm).intersect(&bound_on(arm, *condition, holds)));
            match (yes.is_empty(), no.is_empty()) {
                (true, false) => no,
                (false, true) => yes,
                _ => yes.hull(&no),
            }
        }
        _ => Interval::ALL,
    }
}

/// What a comparison says about an arm that it selects, as in a minimum or a maximum.
fn bound_on(arm: Term, condition: Term, holds: bool) -> Interval {
    let Node::Le(key, ref bound) = *condition.node() else {
        return Interval::ALL;
    };
    let Some(scaled) = Linear::of(arm)
        .into_scaled()
        .filter(|scaled| scaled.key == key)
    else {
        return Interval::ALL;
    };
    let range = if holds {
        Interval::at_most(bound.clone())
    } else {
        Interval::at_least(bound + 1)
    };
    Interval::point(scaled.offset).plus_scaled(&range, &scaled.factor)
}

/// The values of `range` once brought into `target`, which holds `2^width` numbers.
fn wrapped(range: &Interval, target: Interval, width: u32) -> Interval {
    match target
        .low
        .as_ref()
        .and_then(|start| range.common_excess(start, width))
    {
        Some(excess) => Interval::point(-excess).plus_scaled(range, &BigInt::one()),
        None => target,
    }
}
