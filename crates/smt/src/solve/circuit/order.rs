//! Whether a query suits decision diagrams, and in which order to test its inputs' bits.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::number::exact_log2;
use crate::{Node, Term};

/// A product or quotient of two numbers that are both wider than this is out of reach.
const NARROW: u32 = 16;
/// Each further wide input can multiply the size of every diagram.
const MOST_WIDE_INPUTS: usize = 8;
const WIDEST_INPUT: u32 = 520;
/// A value that is compared with this many bounds selects an entry of a table, such as a shift.
const TABLE_BOUNDS: usize = 4;

pub(super) struct Order {
    /// For each term that is left free, its bits' variables, lowest bit first.
    pub(super) inputs: FxHashMap<Term, Vec<u32>>,
    /// Whether it has what integer reasoning is bad at.
    pub(super) is_bit_logic: bool,
}

impl Order {
    pub(super) fn of(assertions: &[Term]) -> Option<Self> {
        let places = places(assertions);
        let mut bounds: FxHashMap<Term, usize> = FxHashMap::default();
        let (mut has_logic, mut has_slices) = (false, false);
        for &term in places.keys() {
            match *term.node() {
                Node::Mul(a, b) if !is_narrow(a) && !is_narrow(b) => return None,
                Node::Div(_, by) | Node::Mod(_, by) if is_narrow(by) || is_shift(by) => {}
                Node::Div(..) | Node::Mod(..) | Node::Quot(..) | Node::ForAll(..) => return None,
                Node::Le(key, _) => *bounds.entry(key).or_default() += 1,
                Node::Bitwise(..) => has_logic = true,
                Node::Ite(selector, a, b) if is_table_of_slices(selector, [a, b]) => {
                    has_logic = true
                }
                Node::Bits { .. } | Node::Signed { .. } | Node::Fields(_) => has_slices = true,
                _ => {}
            }
        }
        bounds.retain(|_, count| *count >= TABLE_BOUNDS);
        let inputs = places.iter().filter(|(term, _)| is_free(**term));
        let wide = inputs.clone().filter(|(term, _)| !is_narrow(**term));
        if !(has_logic || has_slices) || wide.count() > MOST_WIDE_INPUTS {
            return None;
        }
        let selectors: FxHashSet<Term> = Term::cone(bounds.keys().copied()).into_iter().collect();
        // What selects comes first. Bits of like weight are then neighbours, the heaviest first,
        // so that a carry only adds a few tests on top of the one before it.
        let mut bits = Vec::new();
        for (&term, &place) in inputs {
            let width = stored_width(term)?;
            let rank = match (selectors.contains(&term), is_narrow(term)) {
                _ if width == 1 => 0,
                (true, true) => 1,
                (true, false) => 2,
                (false, _) => 3,
            };
            bits.extend((0..width).map(|bit| (rank, Reverse(place + i64::from(bit)), term)));
        }
        bits.sort_unstable();
        let mut inputs: FxHashMap<Term, Vec<u32>> = FxHashMap::default();
        for (variable, (.., term)) in bits.into_iter().enumerate().rev() {
            inputs.entry(term).or_default().push(variable as u32);
        }
        Some(Self {
            inputs,
            is_bit_logic: has_logic,
        })
    }
}

/// Any value in its range stands for such a term, so the circuit is a relaxation.
fn is_free(term: Term) -> bool {
    matches!(
        *term.node(),
        Node::Apply(..) | Node::Hash { .. } | Node::Pow(..)
    )
}

/// Whether a choice by a bound is between two cuts of one value, as in a shift by an unknown amount.
fn is_table_of_slices(selector: Term, arms: [Term; 2]) -> bool {
    fn source(term: Term) -> Option<Term> {
        match *term.node() {
            Node::Bits { of, .. } => Some(of),
            Node::Fields(ref fields) => fields.last().map(|&(top, _)| source(top).unwrap_or(top)),
            Node::Sum(ref sum) if sum.terms.len() == 1 => source(sum.terms[0].0),
            _ => None,
        }
    }
    let [a, b] = arms.map(source);
    matches!(*selector.node(), Node::Le(..)) && a.is_some() && a == b
}

fn is_narrow(term: Term) -> bool {
    stored_width(term).is_some_and(|width| width <= NARROW)
}

fn is_shift(divisor: Term) -> bool {
    divisor.as_int().as_ref().and_then(exact_log2).is_some()
}

/// With a sign bit only if it can be negative.
fn stored_width(term: Term) -> Option<u32> {
    let range = term.range();
    let (low, high) = range.ends()?;
    let width = match range.is_nonnegative() {
        true => high.bits(),
        false => (!low).bits().max(high.bits()) + 1,
    };
    u32::try_from(width)
        .ok()
        .filter(|width| (1..=WIDEST_INPUT).contains(width))
}

/// Each term of the circuit, with the place that its lowest bit takes where it is first used.
fn places(assertions: &[Term]) -> FxHashMap<Term, i64> {
    let mut pending: Vec<(Term, i64)> = assertions.iter().map(|&term| (term, 0)).collect();
    let mut places = FxHashMap::default();
    while let Some((term, place)) = pending.pop() {
        if places.contains_key(&term) {
            continue;
        }
        places.insert(term, place);
        match &*term.node() {
            _ if is_free(term) => {}
            Node::Sum(sum) => pending.extend(
                sum.terms
                    .iter()
                    .map(|(part, by)| (*part, place + by.trailing_zeros().unwrap_or(0) as i64)),
            ),
            Node::Bits { of, offset, .. } => pending.push((*of, place - i64::from(*offset))),
            Node::Fields(fields) => {
                let mut place = place;
                for &(field, width) in fields {
                    pending.push((field, place));
                    place += i64::from(width);
                }
            }
            node => pending.extend(node.children().into_iter().map(|child| (child, place))),
        }
    }
    places
}
