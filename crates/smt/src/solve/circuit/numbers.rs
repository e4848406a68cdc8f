//! Exact integer arithmetic on bits that are decision diagrams.

use num_bigint::BigInt;

use crate::BitOp;
use crate::diagram::{Diagram, Diagrams};

const ZERO: Diagram = Diagram::NEVER;

/// Two's complement, lowest bit first. The last bit is the sign, and repeats for ever.
#[derive(Clone)]
pub(super) struct Number(Vec<Diagram>);

impl Number {
    pub(super) fn signed(mut bits: Vec<Diagram>) -> Self {
        while matches!(bits[..], [.., below, sign] if below == sign) {
            bits.pop();
        }
        Self(bits)
    }

    pub(super) fn unsigned(bits: impl IntoIterator<Item = Diagram>) -> Self {
        Self::signed(bits.into_iter().chain([ZERO]).collect())
    }

    pub(super) fn constant(value: &BigInt) -> Self {
        let bits = (0..=value.bits()).map(|index| Diagram::constant(value.bit(index)));
        Self::signed(bits.collect())
    }

    pub(super) fn width(&self) -> usize {
        self.0.len()
    }

    fn bit(&self, index: usize) -> Diagram {
        self.0[index.min(self.width() - 1)]
    }

    pub(super) fn bits(&self, offset: u32, width: u32) -> impl Iterator<Item = Diagram> {
        (offset..offset + width).map(|index| self.bit(index as usize))
    }

    pub(super) fn is_natural(&self) -> bool {
        self.bit(usize::MAX) == ZERO
    }

    /// Rounds down.
    pub(super) fn shifted_right(&self, by: u32) -> Self {
        Self(self.0[(by as usize).min(self.width() - 1)..].to_vec())
    }

    fn shifted_left(&self, by: usize) -> Self {
        Self::signed([&vec![ZERO; by], &self.0[..]].concat())
    }
}

impl Diagrams {
    /// One bit for each pair of bits, up to `extra` places past the wider number.
    fn zip(
        &mut self,
        [a, b]: [&Number; 2],
        extra: usize,
        mut each: impl FnMut(&mut Self, Diagram, Diagram) -> Option<Diagram>,
    ) -> Option<Number> {
        let places = 0..a.width().max(b.width()) + extra;
        let bits = places.map(|index| each(self, a.bit(index), b.bit(index)));
        Some(Number::signed(bits.collect::<Option<_>>()?))
    }

    pub(super) fn select(&mut self, selector: Diagram, a: &Number, b: &Number) -> Option<Number> {
        self.zip([a, b], 0, |diagrams, x, y| diagrams.choose(selector, x, y))
    }

    pub(super) fn bitwise(&mut self, op: BitOp, a: &Number, b: &Number) -> Option<Number> {
        let each = match op {
            BitOp::And => Self::and,
            BitOp::Or => Self::or,
            BitOp::Xor => Self::xor,
        };
        Some(Number::unsigned(self.zip([a, b], 0, each)?.bits(0, 256)))
    }

    pub(super) fn add(&mut self, a: &Number, b: &Number) -> Option<Number> {
        let mut carry = ZERO;
        self.zip([a, b], 1, |diagrams, x, y| {
            let differ = diagrams.xor(x, y)?;
            let sum = diagrams.xor(differ, carry)?;
            carry = diagrams.choose(differ, carry, x)?;
            Some(sum)
        })
    }

    pub(super) fn subtract(&mut self, a: &Number, b: &Number) -> Option<Number> {
        let mut borrow = ZERO;
        self.zip([a, b], 1, |diagrams, x, y| {
            let differ = diagrams.xor(x, y)?;
            let difference = diagrams.xor(differ, borrow)?;
            borrow = diagrams.choose(differ, y, borrow)?;
            Some(difference)
        })
    }

    /// Adds or subtracts `a` at each end of a run of ones in `b`, so `b` should be the simpler.
    pub(super) fn multiply(&mut self, a: &Number, b: &Number) -> Option<Number> {
        let (mut product, mut below) = (Number::unsigned([]), ZERO);
        let is_constant = b.0.iter().all(|&bit| self.first_test(bit).is_none());
        for (index, &bit) in b.0.iter().enumerate() {
            let is_sign = index + 1 == b.width();
            // A lone one is a plain addition, which keeps a shift a shift.
            let in_run = is_constant && (below != ZERO || b.bit(index + 1) != ZERO);
            let (when, subtracts) = if in_run {
                (self.xor(bit, below)?, bit != ZERO)
            } else {
                (bit, is_sign)
            };
            below = if in_run { bit } else { ZERO };
            if when != ZERO {
                let part = self.select(when, a, &Number::unsigned([]))?;
                let step = if subtracts { Self::subtract } else { Self::add };
                product = step(self, &product, &part.shifted_left(index))?;
            }
        }
        Some(product)
    }

    /// The Euclidean quotient and remainder by a natural number. Both are zero for a zero divisor.
    pub(super) fn divide(&mut self, a: &Number, b: &Number) -> Option<[Number; 2]> {
        let (zero, sign) = (Number::unsigned([]), Number(vec![a.bit(usize::MAX)]));
        // A negative `a` is divided as `-1 - a`, which is `a` with every bit flipped.
        let natural = self.zip([a, &sign], 0, Self::xor)?;
        let (mut quotient, mut rest) = (vec![ZERO; natural.width()], zero.clone());
        for index in (0..natural.width()).rev() {
            rest = Number::signed([&[natural.bit(index)], &rest.0[..]].concat());
            quotient[index] = self.at_most(b, &rest)?;
            let less = self.subtract(&rest, b)?;
            let kept = self.select(quotient[index], &less, &rest)?;
            // It is below the divisor, unless that is zero and it is not used.
            rest = Number::unsigned(kept.bits(0, b.width() as u32));
        }
        let quotient = self.zip([&Number::unsigned(quotient), &sign], 0, Self::xor)?;
        let rest = self.zip([&rest, &sign], 0, Self::xor)?;
        let back = self.select(sign.bit(0), b, &zero)?;
        let rest = self.add(&rest, &back)?;
        let by_zero = self.equal(b, &zero)?;
        Some([
            self.select(by_zero, &zero, &quotient)?,
            self.select(by_zero, &zero, &rest)?,
        ])
    }

    pub(super) fn equal(&mut self, a: &Number, b: &Number) -> Option<Diagram> {
        (0..a.width().max(b.width())).try_fold(Diagram::ALWAYS, |below, index| {
            let differ = self.xor(a.bit(index), b.bit(index))?;
            self.choose(differ, Diagram::NEVER, below)
        })
    }

    /// The highest bit at which they differ decides, and a sign decides the other way.
    pub(super) fn at_most(&mut self, a: &Number, b: &Number) -> Option<Diagram> {
        let width = a.width().max(b.width());
        (0..width).try_fold(Diagram::ALWAYS, |below, index| {
            let differ = self.xor(a.bit(index), b.bit(index))?;
            let greater = if index + 1 == width { a } else { b };
            self.choose(differ, greater.bit(index), below)
        })
    }
}

#[test]
fn every_operation_is_exact_on_small_numbers() {
    let mut diagrams = Diagrams::new(usize::MAX);
    let [a, b] = [0, 5].map(|first| {
        let bit = |variable| diagrams.test(variable, Diagram::ALWAYS, ZERO);
        Number::signed((first..first + 5).map(bit).collect())
    });
    let low_b = Number::unsigned(b.bits(0, 4));
    let [quotient, rest] = diagrams.divide(&a, &low_b).unwrap();
    type Meaning = Box<dyn Fn(i64, i64) -> i64>;
    let mut cases: Vec<(Number, Meaning)> = vec![
        (diagrams.add(&a, &b).unwrap(), Box::new(|x, y| x + y)),
        (diagrams.subtract(&a, &b).unwrap(), Box::new(|x, y| x - y)),
        (diagrams.multiply(&a, &b).unwrap(), Box::new(|x, y| x * y)),
        (
            quotient,
            Box::new(|x, y| x.checked_div_euclid(y & 15).unwrap_or(0)),
        ),
        (
            rest,
            Box::new(|x, y| x.checked_rem_euclid(y & 15).unwrap_or(0)),
        ),
        (a.shifted_right(2), Box::new(|x, _| x >> 2)),
        (a.shifted_right(9), Box::new(|x, _| -i64::from(x < 0))),
    ];
    for k in -70..=70 {
        let constant = Number::constant(&k.into());
        let product = diagrams.multiply(&a, &constant).unwrap();
        let flags = [Diagrams::at_most, Diagrams::equal]
            .map(|compare| compare(&mut diagrams, &a, &constant).unwrap());
        let flags_of = move |x, _| i64::from(x <= k) + 2 * i64::from(x == k);
        cases.push((product, Box::new(move |x, _| x * k)));
        cases.push((Number::unsigned(flags), Box::new(flags_of)));
    }
    for input in 0..1i64 << 10 {
        let holds = |mut bit| {
            while let Some(test) = diagrams.first_test(bit) {
                bit = [test.no, test.yes][(input >> test.variable & 1) as usize];
            }
            i64::from(bit == Diagram::ALWAYS)
        };
        let value = |number: &Number| -> i64 {
            let bits = number.bits(0, 64).enumerate();
            bits.fold(0, |value, (index, bit)| value | holds(bit) << index)
        };
        for (index, (number, meaning)) in cases.iter().enumerate() {
            assert_eq!(
                value(number),
                meaning(value(&a), value(&b)),
                "case {index} at {input}"
            );
        }
    }
}
