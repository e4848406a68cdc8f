//! Bit ranges. Each operand is cut into pieces once, and all its slices share them.

use std::collections::BTreeMap;

use alloy_primitives::U256;
use num_bigint::BigInt;

use super::{Definition, Encoder};
use crate::solve::polynomial::Polynomial;
use crate::{BitOp, Node, Term, power_of_two};

/// A constant with at most this many runs of equal bits is applied run by run from the start.
const EAGER_RUNS: usize = 8;
/// A carry with at most this many values is split by cases, which Z3 does faster than by cuts.
const CARRY_CASES: u32 = 4;
const COMPARED_ENTRIES: usize = 8;

impl Encoder {
    /// `floor(of / 2^offset)`, modulo `2^width` if there is one.
    pub(super) fn slice(&mut self, of: Term, offset: u32, width: Option<u32>) -> Polynomial {
        let end = width
            .map(|width| offset + width)
            .filter(|&end| !of.range().fits(end));
        if offset == 0 && end.is_none() {
            return self.polynomial(of);
        }
        if !self.pieces.contains_key(&of) {
            let whole = self.polynomial(of);
            self.pieces.insert(of, BTreeMap::from([(0, whole)]));
        }
        end.into_iter()
            .chain([offset])
            .for_each(|at| self.cut(of, at));
        self.pieces[&of]
            .range(offset..end.unwrap_or(u32::MAX))
            .fold(Polynomial::constant(0), |sum, (start, piece)| {
                &sum + &piece.scaled(&power_of_two(start - offset))
            })
    }

    fn cut(&mut self, of: Term, at: u32) {
        let pieces = &self.pieces[&of];
        let Some((&start, whole)) = pieces
            .range(..=at)
            .next_back()
            .filter(|(start, _)| **start < at)
        else {
            return;
        };
        let (whole, end) = (
            whole.clone(),
            pieces.range(at..).next().map(|(end, _)| *end),
        );
        let low = self.piece(Term::intern(Node::Bits {
            of,
            offset: start,
            width: at - start,
        }));
        let high = self.piece(Term::intern(match end {
            Some(end) => Node::Bits {
                of,
                offset: at,
                width: end - at,
            },
            None => Node::Div(of, Term::int(power_of_two(at))),
        }));
        let joined = &low + &high.scaled(&power_of_two(at - start));
        self.pieces
            .entry(of)
            .or_default()
            .extend([(start, low), (at, high.clone())]);
        let equation = self.is_zero(&(&whole - &joined));
        self.assert_text(&equation);

        if let Some((least, most)) = of.range().shifted_right(at).ends()
            && end.is_none()
            && most - least < BigInt::from(CARRY_CASES)
        {
            let values = (0..CARRY_CASES)
                .map(|step| least + step)
                .filter(|value| value <= most);
            let cases: Vec<_> = values
                .map(|value| self.is_zero(&high.plus(-value)))
                .collect();
            self.assert_text(&format!("(or {})", cases.join(" ")));
        }
    }

    fn piece(&mut self, meaning: Term) -> Polynomial {
        match meaning.range().as_point() {
            Some(value) => Polynomial::constant(value.clone()),
            None => self.atom(meaning, Definition::Opaque).into(),
        }
    }

    pub(super) fn bits(&mut self, term: Term, of: Term, offset: u32, width: u32) -> Polynomial {
        let slice = match self.slice(of, offset, Some(width)) {
            pieces if pieces.terms().len() > 1 => self.atom(term, Definition::Named(pieces)).into(),
            piece => piece,
        };
        // That equal entries of a table have equal fields follows, but only by slow integer reasoning.
        if let Node::Apply(function, arguments) = &*of.node()
            && !arguments.iter().all(|argument| argument.is_int_constant())
        {
            let alike = self
                .entry_slices
                .entry((function.clone(), offset, width))
                .or_default();
            alike.push((of, slice.clone()));
            for (other, field) in alike
                .clone()
                .into_iter()
                .rev()
                .skip(1)
                .take(COMPARED_ENTRIES)
            {
                let (same, agree) = (
                    self.condition(of.equals(other)),
                    self.is_zero(&(&slice - &field)),
                );
                self.assert_text(&format!("(=> {same} {agree})"));
            }
        }
        slice
    }

    pub(super) fn signed(&mut self, term: Term, of: Term, width: u32) -> Polynomial {
        let low = Term::intern(Node::Bits {
            of,
            offset: 0,
            width,
        });
        let nonnegative = low.lt(Term::int(power_of_two(width - 1)));
        let negative = low - Term::int(power_of_two(width));
        self.atom(term, Definition::Choice(nonnegative, low, negative))
            .into()
    }

    pub(super) fn fields(&mut self, fields: &[(Term, u32)]) -> Polynomial {
        let (mut sum, mut offset) = (Polynomial::constant(0), 0);
        for &(field, width) in fields {
            sum = &sum
                + &self
                    .slice(field, 0, Some(width))
                    .scaled(&power_of_two(offset));
            offset += width;
        }
        sum
    }

    /// `a | b` is `a + b - (a & b)` and `a ^ b` is `a + b - 2 * (a & b)`, so one atom serves all three.
    pub(super) fn bitwise(&mut self, term: Term, op: BitOp, a: Term, b: Term) -> Polynomial {
        let times = match op {
            BitOp::Or => 1,
            BitOp::Xor => 2,
            BitOp::And => {
                let few_runs = |mask: &U256| (*mask ^ (*mask << 1usize)).count_ones() <= EAGER_RUNS;
                return match [a, b]
                    .iter()
                    .find_map(|operand| operand.as_word())
                    .filter(few_runs)
                {
                    Some(_) => self.polynomial(a.bitwise(op, b)),
                    None => self.atom(term, Definition::Opaque).into(),
                };
            }
        };
        let both = self.polynomial(Term::intern(Node::Bitwise(BitOp::And, a, b)));
        let sum = &self.slice(a, 0, Some(256)) + &self.slice(b, 0, Some(256));
        self.opaque.push(term);
        self.atom(term, Definition::Named(&sum - &both.scaled(&times.into())))
            .into()
    }
}
