//! Integer constructors that need no facts.

use std::ops::{Add, Mul, Neg, Sub};

use num_bigint::BigInt;
use num_traits::{Euclid, One, Signed, Zero};

use crate::number::{as_signed, extract};
use crate::{BitOp, Facts, Linear, Node, Term};

impl Term {
    /// `self + factor * other`.
    pub fn plus_scaled(self, other: Term, factor: &BigInt) -> Term {
        let mut sum = Linear::of(self);
        sum.add(other, factor);
        sum.into()
    }

    pub fn scaled(self, factor: &BigInt) -> Term {
        let mut sum = Linear::default();
        sum.add(self, factor);
        sum.into()
    }

    /// Euclidean, and zero for a zero divisor.
    pub fn div_euclid(self, divisor: Term) -> Term {
        self.divide(divisor, |a, b| a.div_euclid(b), Node::Div)
    }

    /// Truncating, and zero for a zero divisor.
    pub fn div_toward_zero(self, divisor: Term) -> Term {
        if self.range().is_nonnegative() && divisor.range().is_nonnegative() {
            return self.div_euclid(divisor);
        }
        self.divide(divisor, |a, b| a / b, Node::Quot)
    }

    fn divide(
        self,
        divisor: Term,
        fold: fn(&BigInt, &BigInt) -> BigInt,
        node: fn(Term, Term) -> Node,
    ) -> Term {
        if self.is_zero() || divisor.is_zero() {
            return Term::from(0);
        }
        if let Some(constant) = divisor.as_int() {
            if let Some(value) = self.as_int() {
                return Term::int(fold(&value, &constant));
            }
            if let Some(exact) = self.exact_quotient(&constant) {
                return exact;
            }
        }
        Term::intern(node(self, divisor))
    }

    /// The quotient, when the divisor visibly divides every part of this term.
    pub fn exact_quotient(self, divisor: &BigInt) -> Option<Term> {
        if divisor.is_zero() {
            return None;
        }
        let (quotient, rest) = Linear::of(self).split(divisor);
        (rest == Linear::default()).then(|| quotient.into())
    }

    /// Never negative, and zero for a zero divisor.
    pub fn rem_euclid(self, divisor: Term) -> Term {
        if self.is_zero() || divisor.is_zero() {
            return Term::from(0);
        }
        if let Some(constant) = divisor.as_int() {
            let (_, rest) = Linear::of(self).split(&constant.abs());
            if rest.terms.is_empty() {
                return Term::int(rest.constant);
            }
        }
        Term::intern(Node::Mod(self, divisor))
    }

    /// Has the sign of the dividend, and is zero for a zero divisor.
    pub fn rem_toward_zero(self, divisor: Term) -> Term {
        self.lt(Term::from(0))
            .ite(-(-self).rem_euclid(divisor), self.rem_euclid(divisor))
    }

    /// `floor(self / 2^offset) mod 2^width`.
    pub fn bits(self, offset: u32, width: u32) -> Term {
        match self.as_int() {
            Some(value) => Term::int(extract(&value, offset, width)),
            None => Facts::default().bits(self, offset, width),
        }
    }

    /// The low `width` bits, read as two's complement.
    pub fn signed(self, width: u32) -> Term {
        match self.as_int() {
            Some(value) => Term::int(as_signed(&value, width)),
            None => Facts::default().signed(self, width),
        }
    }

    /// Values side by side, lowest first, each taken modulo two to the power of its width.
    pub fn fields(fields: impl IntoIterator<Item = (Term, u32)>) -> Term {
        Facts::default().fields(fields)
    }

    /// On operands taken modulo 2^256.
    pub fn bitwise(self, op: BitOp, other: Term) -> Term {
        Facts::default().bitwise(op, self.bits(0, 256), other.bits(0, 256))
    }

    /// Modulo 2^256, as are its operands.
    pub fn wrapping_pow(self, exponent: Term) -> Term {
        Facts::default().exp(self.bits(0, 256), exponent.bits(0, 256))
    }
}

impl Add for Term {
    type Output = Term;

    fn add(self, other: Term) -> Term {
        self.plus_scaled(other, &BigInt::one())
    }
}

impl Sub for Term {
    type Output = Term;

    fn sub(self, other: Term) -> Term {
        self.plus_scaled(other, &BigInt::from(-1))
    }
}

impl Neg for Term {
    type Output = Term;

    fn neg(self) -> Term {
        self.scaled(&BigInt::from(-1))
    }
}

impl Mul for Term {
    type Output = Term;

    fn mul(self, other: Term) -> Term {
        for (a, b) in [(self, other), (other, self)] {
            if let Some(factor) = a.as_int() {
                return b.scaled(&factor);
            }
        }
        // A product with a choice between two constants is a choice between two linear terms.
        for (a, b) in [(self, other), (other, self)] {
            if let Node::Ite(condition, then, otherwise) = *a.node()
                && a.entry().constants == 2
            {
                return condition.ite(then * b, otherwise * b);
            }
        }
        Term::intern(Node::Mul(self.min(other), self.max(other)))
    }
}
