//! The exact meaning of a term, with real Keccak.

use alloy_primitives::{U256, keccak256};
use num_bigint::BigInt;
use num_traits::{Euclid, ToPrimitive, Zero};
use rustc_hash::FxHashMap;

use crate::hash::preimage;
use crate::number::{as_signed, extract, from_word, to_word};
use crate::{BitOp, Function, Node, Term};

/// Evaluates terms, given the values of unknown functions. Booleans are zero and one.
///
/// Only the arm that a choice takes is evaluated, and a conjunction stops at its first false part.
pub struct Evaluator<F> {
    unknown: F,
    values: FxHashMap<Term, BigInt>,
}

impl<F: FnMut(&Function, &[BigInt]) -> BigInt> Evaluator<F> {
    pub fn new(unknown: F) -> Self {
        Self {
            unknown,
            values: FxHashMap::default(),
        }
    }

    /// `None` when the answer depends on a quantifier.
    pub fn holds(&mut self, term: Term) -> Option<bool> {
        self.value(term).map(|value| !value.is_zero())
    }

    /// `None` when the answer depends on a quantifier.
    pub fn value(&mut self, term: Term) -> Option<BigInt> {
        if let Some(value) = self.values.get(&term) {
            return Some(value.clone());
        }
        let value = self.compute(&term.node())?;
        self.values.insert(term, value.clone());
        Some(value)
    }

    fn compute(&mut self, node: &Node) -> Option<BigInt> {
        Some(match node {
            Node::Int(value) => value.clone(),
            Node::Bool(value) => BigInt::from(*value),
            Node::Apply(function, arguments) => {
                let arguments: Option<Vec<_>> = arguments.iter().map(|&a| self.value(a)).collect();
                (self.unknown)(function, &arguments?)
            }
            Node::Sum(sum) => {
                let mut total = sum.constant.clone();
                for (term, coefficient) in &sum.terms {
                    total += self.value(*term)? * coefficient;
                }
                total
            }
            Node::Mul(a, b) => self.value(*a)? * self.value(*b)?,
            Node::Div(a, b) | Node::Mod(a, b) | Node::Quot(a, b) => {
                let (a, b) = (self.value(*a)?, self.value(*b)?);
                match node {
                    _ if b.is_zero() => b,
                    Node::Div(..) => a.div_euclid(&b),
                    Node::Mod(..) => a.rem_euclid(&b),
                    _ => a / b,
                }
            }
            Node::Bits { of, offset, width } => extract(&self.value(*of)?, *offset, *width),
            Node::Signed { of, width } => as_signed(&self.value(*of)?, *width),
            Node::Fields(fields) => {
                let mut total = BigInt::zero();
                for &(term, width) in fields.iter().rev() {
                    total = (total << width) + extract(&self.value(term)?, 0, width);
                }
                total
            }
            Node::Bitwise(op, a, b) => from_word(op.apply(self.word(*a)?, self.word(*b)?)),
            Node::Pow(a, b) => from_word(self.word(*a)?.wrapping_pow(self.word(*b)?)),
            Node::Hash { length, words } => {
                let length = self.value(*length)?.to_usize().unwrap_or(usize::MAX);
                let words: Option<Vec<_>> = words.iter().map(|&word| self.word(word)).collect();
                from_word(keccak256(preimage(length, &words?)).into())
            }
            Node::Ite(condition, a, b) => {
                let arm = if self.holds(*condition)? { a } else { b };
                self.value(*arm)?
            }
            Node::Le(term, bound) => BigInt::from(self.value(*term)? <= *bound),
            Node::Eq(term, value) => BigInt::from(self.value(*term)? == *value),
            Node::Not(term) => BigInt::from(!self.holds(*term)?),
            Node::And(terms) => {
                let mut decided = true;
                for &term in terms {
                    match self.holds(term) {
                        Some(false) => return Some(BigInt::zero()),
                        known => decided &= known.is_some(),
                    }
                }
                decided.then(|| BigInt::from(1))?
            }
            Node::ForAll(..) => return None,
        })
    }

    fn word(&mut self, term: Term) -> Option<U256> {
        self.value(term).map(|value| to_word(&value))
    }
}

impl BitOp {
    pub fn apply(self, a: U256, b: U256) -> U256 {
        match self {
            BitOp::And => a & b,
            BitOp::Or => a | b,
            BitOp::Xor => a ^ b,
        }
    }
}
