//! 512-bit `mulDiv`, recognised by the values that it computes.
//!
//! The common libraries share one algorithm. It finds the high word of `x * y` from the product
//! modulo 2^256 - 1, subtracts the remainder, and multiplies by the divisor's inverse modulo 2^256.
//! At each `MULMOD` we run that algorithm on the same operands with the same word operations. Terms
//! are hash-consed, so code that later builds the very same term has computed the same function,
//! whatever its name and wherever it was inlined. Code that differs in any step builds another term
//! and is executed as it stands.

use alloy_primitives::U256;
use rustc_hash::FxHashMap;

use crate::number::{power_of_two, to_word};
use crate::{BitOp, Facts, Linear, Term};

/// Each step doubles the correct bits of an inverse, from 4 to 256.
const NEWTON_STEPS: usize = 6;

/// Belongs to one path, because its terms were simplified under that path's facts.
#[derive(Clone, Default)]
pub struct WideProducts {
    /// By the fingerprint of the algorithm's term.
    meanings: FxHashMap<Term, Meaning>,
    /// The exact products whose high word has been asked for, each with that word.
    products: Vec<(Term, Term)>,
}

#[derive(Clone, Copy, PartialEq)]
struct Meaning {
    value: Term,
    /// Where the algorithm is right.
    condition: Term,
}

impl WideProducts {
    /// Prepares for the code that follows `MULMOD(x, y, modulus)`.
    pub fn observe(&mut self, facts: &mut Facts, x: Term, y: Term, modulus: Term) {
        let product = facts.product(x, y);
        if product.is_int_constant() && modulus.is_int_constant() {
            return;
        }
        let low = facts.mul(x, y);

        let remainder = facts.mul_mod(x, y, modulus);
        if modulus.as_word() == Some(U256::MAX) {
            let borrow = facts.is_less(remainder, low).flag();
            let difference = facts.sub(remainder, low);
            let computed = facts.sub(difference, borrow);
            let (high, condition) = (
                facts.quotient(product, Term::int(power_of_two(256))),
                Term::bool(true),
            );
            self.record(
                facts,
                computed,
                Meaning {
                    value: high,
                    condition,
                },
            );
            // An optimiser that only tests the high word against zero may subtract either way round.
            let [negated, value] = [computed, high].map(|word| facts.sub(Term::from(0), word));
            self.record(facts, negated, Meaning { value, condition });
            self.products.push((product, high));
        } else if let Some(&(_, high)) = self.products.iter().rfind(|(known, _)| *known == product)
        {
            let computed = exact_division(facts, [low, high], remainder, modulus);
            let condition = facts.is_less(high, modulus);
            let value = facts.quotient(product, modulus);
            self.record(facts, computed, Meaning { value, condition });
        }
    }

    /// Keeps what also holds on another path.
    pub fn join(&mut self, other: &Self) {
        self.meanings
            .retain(|key, meaning| other.meanings.get(key) == Some(meaning));
        self.products
            .retain(|product| other.products.contains(product));
    }

    fn record(&mut self, facts: &mut Facts, computed: Term, meaning: Meaning) {
        if !computed.is_int_constant() {
            self.meanings.insert(fingerprint(facts, computed), meaning);
        }
    }

    /// What a freshly computed word stands for, if it is a result of the algorithm.
    pub fn recognise(&self, facts: &mut Facts, computed: Term) -> Option<Term> {
        if self.meanings.is_empty() || computed.is_int_constant() {
            return None;
        }
        let Meaning { value, condition } = *self.meanings.get(&fingerprint(facts, computed))?;
        Some(facts.decide(condition).ite(value, computed))
    }

    /// Whether two words are equal, if their difference is a result of the algorithm.
    pub fn recognise_equality(&self, facts: &mut Facts, a: Term, b: Term) -> Option<Term> {
        if self.meanings.is_empty() {
            return None;
        }
        let difference = facts.sub(a, b);
        let difference = self.recognise(facts, difference)?;
        Some(!facts.is_nonzero(difference))
    }
}

/// The same term for all the ways to bracket one wrapping sum.
fn fingerprint(facts: &mut Facts, word: Term) -> Term {
    let sum = Linear::of(facts.congruent(word, 256));
    let mut reduced = Linear::of(Term::word(to_word(&sum.constant)));
    for (term, coefficient) in &sum.terms {
        reduced.add(*term, &crate::from_word(to_word(coefficient)));
    }
    reduced.into()
}

/// `floor((low + 2^256 * high) / divisor)`, provided that `high < divisor`.
fn exact_division(
    facts: &mut Facts,
    [low, high]: [Term; 2],
    remainder: Term,
    divisor: Term,
) -> Term {
    let [zero, one, two, three] = [0, 1, 2, 3].map(Term::from);
    let borrow = facts.is_less(low, remainder).flag();
    let (high, low) = (facts.sub(high, borrow), facts.sub(low, remainder));

    let negated = facts.sub(zero, divisor);
    let twos = facts.bitwise(BitOp::And, divisor, negated);
    let (odd, low) = (facts.div(divisor, twos), facts.div(low, twos));
    let negated = facts.sub(zero, twos);
    let complement = facts.div(negated, twos);
    let complement = facts.add(complement, one);
    let high = facts.mul(high, complement);
    let dividend = facts.bitwise(BitOp::Or, low, high);

    let tripled = facts.mul(three, odd);
    let mut inverse = facts.bitwise(BitOp::Xor, tripled, two);
    for _ in 0..NEWTON_STEPS {
        let product = facts.mul(odd, inverse);
        let correction = facts.sub(two, product);
        inverse = facts.mul(inverse, correction);
    }
    facts.mul(dividend, inverse)
}
