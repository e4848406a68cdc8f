//! Comparisons, connectives and choices that need no facts.

use std::ops::Not;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, Zero};

use crate::hash::compare_hashes;
use crate::linear::Scaled;
use crate::number::power_of_two;
use crate::{Interval, Linear, Node, Term};

/// A comparison is pushed into a choice among at most this many constants.
const COMPARED_CONSTANTS: u32 = 64;
/// A longer conjunction stays one child of another, so that a growing path is not copied each step.
const FLATTENED_CONJUNCTS: usize = 8;

impl Term {
    pub fn le(self, other: Term) -> Term {
        let difference = self.minus(other);
        let nonpositive = !difference.constant.is_positive();
        let Some(Scaled {
            key,
            factor,
            offset,
        }) = difference.into_scaled()
        else {
            return Term::bool(nonpositive);
        };
        if factor.is_positive() {
            key.at_most((-offset).div_floor(&factor))
        } else {
            !key.at_most((-offset).div_ceil(&factor) - 1)
        }
    }

    pub fn lt(self, other: Term) -> Term {
        !other.le(self)
    }

    /// Equality of two integers, or equivalence of two Booleans.
    pub fn equals(self, other: Term) -> Term {
        if self == other {
            return Term::bool(true);
        }
        if self.is_bool() {
            return self.ite(other, !other);
        }
        let difference = self.minus(other);
        if let Some(answer) = compare_hashes(&difference) {
            return answer;
        }
        let zero = difference.constant.is_zero();
        let Some(Scaled {
            key,
            factor,
            offset,
        }) = difference.into_scaled()
        else {
            return Term::bool(zero);
        };
        match (-offset).div_rem(&factor) {
            (value, rest) if rest.is_zero() => key.is_exactly(value),
            _ => Term::bool(false),
        }
    }

    pub fn is_within(self, range: &Interval) -> Term {
        let low = range.low.iter().map(|low| Term::int(low.clone()).le(self));
        Term::all(
            low.chain(
                range
                    .high
                    .iter()
                    .map(|high| self.le(Term::int(high.clone()))),
            ),
        )
    }

    fn minus(self, other: Term) -> Linear {
        let mut difference = Linear::of(self);
        difference.add(other, &BigInt::from(-1));
        difference
    }

    fn at_most(self, bound: BigInt) -> Term {
        let range = self.range();
        if range.is_at_most(&bound) || range.is_above(&bound) {
            return Term::bool(range.is_at_most(&bound));
        }
        if let Some((condition, a, b)) = self.simple_choice() {
            let bound = Term::int(bound);
            return condition.ite(a.le(bound), b.le(bound));
        }
        if let Some((dividend, divisor)) = self.as_constant_quotient() {
            return dividend.lt(Term::int((bound + 1) * divisor));
        }
        // At an end of the range, an inequality and an equality are one atom.
        if range.low.as_ref() == Some(&bound) {
            return self.is_exactly(bound);
        }
        match &range.high {
            Some(high) if *high == &bound + 1 => !self.is_exactly(high.clone()),
            _ => Term::intern(Node::Le(self, bound)),
        }
    }

    fn is_exactly(self, value: BigInt) -> Term {
        let range = self.range();
        if !range.contains(&value) || range.as_point().is_some() {
            return Term::bool(range.contains(&value));
        }
        if let Some((condition, a, b)) = self.simple_choice() {
            let value = Term::int(value);
            return condition.ite(a.equals(value), b.equals(value));
        }
        if range.low.as_ref() == Some(&value) && self.as_constant_quotient().is_some() {
            return self.at_most(value);
        }
        match range.ends() {
            Some((low, high)) if *high == value && low + 1 == value => {
                !self.is_exactly(low.clone())
            }
            _ => Term::intern(Node::Eq(self, value)),
        }
    }

    /// `(x, d)` when this is the floor of `x / d` for a positive constant.
    fn as_constant_quotient(self) -> Option<(Term, BigInt)> {
        match *self.node() {
            Node::Div(dividend, divisor) => {
                Some((dividend, divisor.as_int().filter(Signed::is_positive)?))
            }
            Node::Bits { of, offset, width } if offset > 0 && of.range().fits(offset + width) => {
                Some((of, power_of_two(offset)))
            }
            _ => None,
        }
    }

    /// A choice that is simpler to compare arm by arm: a few constants, or a value capped by one.
    fn simple_choice(self) -> Option<(Term, Term, Term)> {
        let is_cap = |condition: Term, value: Term, cap: Term| {
            cap.is_int_constant()
                && value.as_choice().is_none()
                && matches!(*condition.node(), Node::Le(key, _) if key == value)
        };
        self.as_choice().filter(|&(condition, a, b)| {
            (1..=COMPARED_CONSTANTS).contains(&self.entry().constants)
                || is_cap(condition, a, b)
                || is_cap(condition, b, a)
        })
    }

    pub fn as_choice(self) -> Option<(Term, Term, Term)> {
        if let Node::Ite(condition, a, b) = *self.node() {
            Some((condition, a, b))
        } else {
            None
        }
    }

    pub fn all(terms: impl IntoIterator<Item = Term>) -> Term {
        let mut conjuncts = Vec::new();
        for term in terms {
            match &*term.node() {
                Node::Bool(true) => {}
                Node::Bool(false) => return term,
                Node::And(inner) if inner.len() <= FLATTENED_CONJUNCTS => conjuncts.extend(inner),
                _ => conjuncts.push(term),
            }
        }
        conjuncts.sort_unstable();
        conjuncts.dedup();
        let contradicted = |term: &Term| matches!(&*term.node(), Node::Not(inner) if conjuncts.binary_search(inner).is_ok());
        if conjuncts.iter().any(contradicted) {
            return Term::bool(false);
        }
        match conjuncts[..] {
            [] => Term::bool(true),
            [only] => only,
            _ => Term::intern(Node::And(conjuncts)),
        }
    }

    pub fn any(terms: impl IntoIterator<Item = Term>) -> Term {
        !Term::all(terms.into_iter().map(Not::not))
    }

    pub fn and(self, other: Term) -> Term {
        Term::all([self, other])
    }

    pub fn or(self, other: Term) -> Term {
        Term::any([self, other])
    }

    pub fn implies(self, other: Term) -> Term {
        !self.and(!other)
    }

    /// `body` holds for every value in the range of `variable`, which must be used nowhere else.
    pub fn for_all(variable: Term, body: Term) -> Term {
        if body.as_bool().is_some() || variable.is_int_constant() {
            return body;
        }
        Term::intern(Node::ForAll(variable, body))
    }

    /// One if this holds, else zero.
    pub fn flag(self) -> Term {
        self.ite(Term::from(1), Term::from(0))
    }

    /// The condition under which this is one, if it can only be zero or one.
    pub fn as_flag(self) -> Option<Term> {
        self.range().fits(1).then(|| !self.equals(Term::from(0)))
    }

    /// `then` if this holds, else `otherwise`. The arms may be of either sort.
    pub fn ite(self, then: Term, otherwise: Term) -> Term {
        match *self.node() {
            Node::Bool(holds) => return if holds { then } else { otherwise },
            Node::Not(inner) => return inner.ite(otherwise, then),
            _ if then == otherwise => return then,
            _ => {}
        }
        let then = then
            .as_choice()
            .filter(|(c, ..)| *c == self)
            .map_or(then, |(_, a, _)| a);
        let otherwise = otherwise
            .as_choice()
            .filter(|(c, ..)| *c == self)
            .map_or(otherwise, |(.., b)| b);
        if then == otherwise {
            then
        } else if then.is_bool() {
            self.choose_bool(then, otherwise)
        } else {
            self.choose_int(then, otherwise)
        }
    }

    fn choose_bool(self, then: Term, otherwise: Term) -> Term {
        let known = |arm: Term, holds: bool| match arm.as_bool() {
            None if arm == self => Some(holds),
            None if arm == !self => Some(!holds),
            constant => constant,
        };
        match (known(then, true), known(otherwise, false)) {
            (Some(a), Some(b)) if a == b => Term::bool(a),
            (Some(a), Some(_)) => {
                if a {
                    self
                } else {
                    !self
                }
            }
            (Some(true), None) => self.or(otherwise),
            (Some(false), None) => (!self).and(otherwise),
            (None, Some(true)) => self.implies(then),
            (None, Some(false)) => self.and(then),
            (None, None) => Term::intern(Node::Ite(self, then, otherwise)),
        }
    }

    fn choose_int(self, then: Term, otherwise: Term) -> Term {
        let is_flag = |arm: Term| arm.entry().constants > 0 && arm.range().fits(1);
        if is_flag(then) && is_flag(otherwise) {
            if !(then.is_int_constant() && otherwise.is_int_constant()) {
                let zero = Term::from(0);
                return (!self.ite(then.equals(zero), otherwise.equals(zero))).flag();
            }
            if let Node::Eq(key, value) = &*self.node()
                && value.is_zero()
                && then.is_zero()
                && key.range().fits(1)
            {
                return *key;
            }
        }
        // Where the arms are equal the second will do, so `ite(a == b, a, b)` is `b`.
        if matches!(*self.node(), Node::Eq(..)) && self == then.equals(otherwise) {
            return otherwise;
        }
        // Two ways to one value become one condition.
        if let Some((inner, a, b)) = otherwise.as_choice() {
            if a == then {
                return self.or(inner).ite(then, b);
            } else if b == then {
                return self.or(!inner).ite(then, a);
            }
        }
        if let Some((inner, a, b)) = then.as_choice() {
            if b == otherwise {
                return self.and(inner).ite(a, otherwise);
            } else if a == otherwise {
                return self.and(!inner).ite(b, otherwise);
            }
        }
        Term::intern(Node::Ite(self, then, otherwise))
    }
}

impl Not for Term {
    type Output = Term;

    fn not(self) -> Term {
        match *self.node() {
            Node::Bool(value) => Term::bool(!value),
            Node::Not(inner) => inner,
            _ => Term::intern(Node::Not(self)),
        }
    }
}
