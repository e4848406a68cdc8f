//! Sums in normal form.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};

use crate::{Node, Term};

/// A constant plus multiples of terms, which are sorted, distinct, and neither sums nor constants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    pub constant: BigInt,
    pub terms: Vec<(Term, BigInt)>,
}

/// A term written as `factor * key + offset`, so that all its multiples and shifts share one key.
pub(crate) struct Scaled {
    pub(crate) key: Term,
    pub(crate) factor: BigInt,
    pub(crate) offset: BigInt,
}

impl Linear {
    pub fn of(term: Term) -> Self {
        match &*term.node() {
            Node::Int(value) => Self {
                constant: value.clone(),
                terms: Vec::new(),
            },
            Node::Sum(sum) => sum.clone(),
            _ => Self {
                constant: BigInt::zero(),
                terms: vec![(term, BigInt::one())],
            },
        }
    }

    /// Adds `factor * term`.
    pub fn add(&mut self, term: Term, factor: &BigInt) {
        match &*term.node() {
            Node::Int(value) => self.constant += value * factor,
            Node::Sum(sum) => {
                self.constant += &sum.constant * factor;
                for (term, coefficient) in &sum.terms {
                    self.add_atom(*term, coefficient * factor);
                }
            }
            _ => self.add_atom(term, factor.clone()),
        }
    }

    fn add_atom(&mut self, term: Term, coefficient: BigInt) {
        match self.terms.binary_search_by_key(&term, |(term, _)| *term) {
            Ok(index) => {
                self.terms[index].1 += coefficient;
                if self.terms[index].1.is_zero() {
                    self.terms.remove(index);
                }
            }
            Err(_) if coefficient.is_zero() => {}
            Err(index) => self.terms.insert(index, (term, coefficient)),
        }
    }

    pub fn map(&self, mut map: impl FnMut(Term) -> Term) -> Self {
        let mut sum = Self {
            constant: self.constant.clone(),
            terms: Vec::new(),
        };
        for (term, coefficient) in &self.terms {
            sum.add(map(*term), coefficient);
        }
        sum
    }

    /// `(quotient, rest)` with `self = divisor * quotient + rest`. The quotient takes the terms
    /// whose coefficients the divisor divides, and the rest keeps a constant in `[0, divisor)`.
    pub fn split(&self, divisor: &BigInt) -> (Self, Self) {
        let (whole, part) = self.constant.div_mod_floor(divisor);
        let mut quotient = Self {
            constant: whole,
            terms: Vec::new(),
        };
        let mut rest = Self {
            constant: part,
            terms: Vec::new(),
        };
        for (term, coefficient) in &self.terms {
            match coefficient.div_rem(divisor) {
                (exact, remainder) if remainder.is_zero() => quotient.terms.push((*term, exact)),
                _ => rest.terms.push((*term, coefficient.clone())),
            }
        }
        (quotient, rest)
    }

    /// The signed common factor of the coefficients; `None` for a constant.
    pub(crate) fn content(&self) -> Option<BigInt> {
        let (_, first) = self.terms.first()?;
        let mut factor = first.abs();
        for (_, coefficient) in &self.terms[1..] {
            if !factor.is_one() {
                factor = factor.gcd(coefficient);
            }
        }
        Some(if first.is_negative() { -factor } else { factor })
    }

    pub(crate) fn into_scaled(mut self) -> Option<Scaled> {
        let factor = self.content()?;
        let offset = std::mem::take(&mut self.constant);
        if !factor.is_one() {
            self.terms
                .iter_mut()
                .for_each(|(_, coefficient)| *coefficient /= &factor);
        }
        Some(Scaled {
            key: self.into(),
            factor,
            offset,
        })
    }
}

impl From<Linear> for Term {
    fn from(sum: Linear) -> Self {
        match sum.terms.as_slice() {
            [] => Term::int(sum.constant),
            [(term, coefficient)] if sum.constant.is_zero() && coefficient.is_one() => *term,
            _ => Term::intern(Node::Sum(sum)),
        }
    }
}
