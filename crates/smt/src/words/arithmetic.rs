//! Wrapping arithmetic.

use alloy_primitives::U256;
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::bits::TABLE_SIZE;
use crate::number::{as_signed, exact_log2};
use crate::{Facts, Interval, Node, Term};

/// A power with a constant exponent up to this is written as products.
const LARGEST_EXPANDED_POWER: usize = 8;

impl Facts {
    pub fn add(&mut self, a: Term, b: Term) -> Term {
        self.combine(a, b, 1)
    }

    pub fn sub(&mut self, a: Term, b: Term) -> Term {
        self.combine(a, b, -1)
    }

    fn combine(&mut self, a: Term, b: Term, sign: i8) -> Term {
        if let (Some(a), Some(b)) = (a.as_word(), b.as_word()) {
            return Term::word(if sign > 0 {
                a.wrapping_add(b)
            } else {
                a.wrapping_sub(b)
            });
        }
        // Compilers subtract by adding a constant's two's complement.
        let [a, b] = [a, b].map(|term| self.operand(term));
        let sign = BigInt::from(sign);
        let exact = a.plus_scaled(b, &sign);
        self.note(
            exact,
            &Interval::clone(&self.range(a)).plus_scaled(&self.range(b), &sign),
        );
        self.wrap(exact)
    }

    fn operand(&mut self, term: Term) -> Term {
        match term.as_int().map(|value| as_signed(&value, 256)) {
            Some(small) if small.bits() <= 128 => Term::int(small),
            _ => self.unpacked(term),
        }
    }

    pub fn mul(&mut self, a: Term, b: Term) -> Term {
        if let (Some(a), Some(b)) = (a.as_word(), b.as_word()) {
            return Term::word(a.wrapping_mul(b));
        }
        for (value, factor) in [(a, b), (b, a)] {
            if let Some(shift) = factor.as_int().as_ref().and_then(exact_log2) {
                return self.fields([(Term::from(0), shift), (value, 256 - shift)]);
            }
        }
        for (value, factor) in [(a, b), (b, a)] {
            if !value.is_int_constant()
                && is_worth_spreading(factor)
                && let Some(table) = self.per_constant(factor, &mut |facts, k| facts.mul(value, k))
            {
                return table;
            }
        }
        let [a, b] = [a, b].map(|term| self.operand(term));
        let exact = self.product(a, b);
        self.wrap(exact)
    }

    /// The product without wrapping.
    pub fn product(&mut self, a: Term, b: Term) -> Term {
        let [a, b] = [a, b].map(|term| self.unpacked(term));
        let exact = a * b;
        self.note(exact, &self.range(a).times(&self.range(b)));
        exact
    }

    pub fn div(&mut self, a: Term, b: Term) -> Term {
        if let Some(shift) = b.as_int().as_ref().and_then(exact_log2) {
            return self.bits(a, shift, 256 - shift);
        }
        let table =
            is_worth_spreading(b).then(|| self.per_constant(b, &mut |facts, k| facts.div(a, k)));
        table.flatten().unwrap_or_else(|| self.quotient(a, b))
    }

    /// The floor of a quotient of numbers that are not negative but may be wider than a word.
    pub(crate) fn quotient(&mut self, a: Term, b: Term) -> Term {
        let [a, b] = [a, b].map(|term| self.unpacked(term));
        let quotient = a.div_euclid(b);
        self.note(quotient, &self.range(a).divided_by(&self.range(b)));
        self.pinned(quotient)
    }

    /// The dividend may be wider than a word.
    pub fn rem(&mut self, a: Term, b: Term) -> Term {
        if let Some(width) = b.as_int().as_ref().and_then(exact_log2) {
            return self.bits(a, 0, width);
        }
        let [a, b] = [a, b].map(|term| self.unpacked(term));
        let is_reduced = self.range(a).is_nonnegative() && self.decide(a.lt(b)).is_true();
        if is_reduced { a } else { a.rem_euclid(b) }
    }

    pub fn add_mod(&mut self, a: Term, b: Term, modulus: Term) -> Term {
        let sum = self.unpacked(a) + self.unpacked(b);
        self.rem(sum, modulus)
    }

    pub fn mul_mod(&mut self, a: Term, b: Term, modulus: Term) -> Term {
        let product = self.product(a, b);
        self.rem(product, modulus)
    }

    pub fn signed_div(&mut self, a: Term, b: Term) -> Term {
        let (a, b) = (self.signed(a, 256), self.signed(b, 256));
        if self.range(a).is_nonnegative() && self.range(b).is_nonnegative() {
            return self.div(a, b);
        }
        self.wrap(a.div_toward_zero(b))
    }

    pub fn signed_rem(&mut self, a: Term, b: Term) -> Term {
        let remainder = self.signed(a, 256).rem_toward_zero(self.signed(b, 256));
        self.wrap(remainder)
    }

    pub fn exp(&mut self, base: Term, exponent: Term) -> Term {
        let power = |base: U256| {
            move |_: &mut Facts, n: usize| Term::word(base.wrapping_pow(U256::from(n)))
        };
        match (base.as_word(), exponent.as_word()) {
            (Some(base), Some(exponent)) => return Term::word(base.wrapping_pow(exponent)),
            (Some(U256::ONE), _) => return base,
            (Some(U256::ZERO), _) => return self.is_equal(exponent, Term::from(0)).flag(),
            // A shift, which from some exponent on leaves nothing.
            (Some(base), _) if base.is_power_of_two() => {
                let vanishes = 256usize.div_ceil(base.trailing_zeros());
                return self.per_value(exponent, vanishes, power(base));
            }
            (Some(base), _) if self.range(exponent).fits(7) => {
                return self.per_value(exponent, 127, power(base));
            }
            _ => {}
        }
        match exponent.as_usize().filter(|&n| n <= LARGEST_EXPANDED_POWER) {
            Some(n) => (0..n).fold(Term::from(1), |power, _| self.mul(power, base)),
            None => Term::intern(Node::Pow(base, exponent)),
        }
    }

    /// A choice of `case(n)` by the selector's value `n`, clamped to lie between zero and `last`.
    pub fn per_value(
        &mut self,
        selector: Term,
        last: usize,
        mut case: impl FnMut(&mut Facts, usize) -> Term,
    ) -> Term {
        let clamp = |value: &BigInt| {
            value
                .max(&BigInt::ZERO)
                .to_usize()
                .map_or(last, |n| n.min(last))
        };
        let mut leaf =
            |facts: &mut Facts, k: Term| case(facts, k.as_int().map_or(last, |k| clamp(&k)));
        if let Some(table) = self.per_constant(selector, &mut leaf) {
            return table;
        }
        let selector = self.unpacked(selector);
        let range = self.range(selector);
        let (low, high) = range
            .ends()
            .map_or((0, last), |(low, high)| (clamp(low), clamp(high)));
        let possible =
            |&n: &usize| n == 0 || !self.decide(selector.equals(Term::from(n))).is_false();
        let values: Vec<usize> = (low..high).filter(possible).chain([high]).collect();
        let cases: Vec<_> = values.into_iter().map(|n| (n, case(self, n))).collect();
        search_tree(selector, &cases)
    }

    /// `case` applied to each leaf, if the term is a choice among constants.
    pub(crate) fn per_constant(
        &mut self,
        table: Term,
        case: &mut dyn FnMut(&mut Facts, Term) -> Term,
    ) -> Option<Term> {
        let (condition, a, b) = table.as_choice()?;
        (1..=TABLE_SIZE)
            .contains(&table.entry().constants)
            .then(|| {
                let [a, b] = [a, b].map(|arm| {
                    self.per_constant(arm, case)
                        .unwrap_or_else(|| case(self, arm))
                });
                condition.ite(a, b)
            })
    }
}

/// Whether a product or quotient is better taken for each constant of a table: a few, or shifts.
fn is_worth_spreading(table: Term) -> bool {
    fn are_shifts(table: Term) -> bool {
        match table.as_choice() {
            Some((_, a, b)) => are_shifts(a) && are_shifts(b),
            None => table.as_word().is_some_and(|word| word.count_ones() <= 1),
        }
    }
    let constants = table.entry().constants;
    (2..=TABLE_SIZE).contains(&constants) && (constants <= 4 || are_shifts(table))
}

/// A balanced choice among cases that are sorted by the selector's value.
fn search_tree(selector: Term, cases: &[(usize, Term)]) -> Term {
    let (low, high) = cases.split_at(cases.len() / 2);
    match low.last() {
        None => high[0].1,
        Some(&(pivot, _)) => selector
            .le(Term::from(pivot))
            .ite(search_tree(selector, low), search_tree(selector, high)),
    }
}
