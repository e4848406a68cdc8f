//! A model of the relaxation, in which products, hashes and the like may have the wrong value.

use num_bigint::BigInt;
use num_traits::{One, Signed};
use rustc_hash::{FxHashMap, FxHashSet};

use super::encode::Encoder;
use super::model::{Model, Tables, tabulate};
use super::polynomial::{Monomial, Polynomial};
use crate::{HASH_SPACING_BITS, Node, Term};

/// How deeply nested the hashes may be whose real values are carried over to the inputs.
const HASH_DEPTH: usize = 5;

pub(super) struct Valuation {
    values: FxHashMap<Monomial, BigInt>,
    truths: FxHashMap<Term, bool>,
}

impl Valuation {
    /// The constants to ask Z3 for.
    pub(super) fn names(encoder: &Encoder) -> Vec<String> {
        let numbers = encoder
            .declared
            .iter()
            .map(|monomial| format!("v{}", monomial.index()));
        let truths = encoder
            .quantifiers
            .iter()
            .map(|term| format!("q{}", term.id()));
        numbers.chain(truths).collect()
    }

    pub(super) fn new(encoder: &Encoder, mut values: Vec<BigInt>) -> Self {
        let truths = values.split_off(encoder.declared.len());
        let truths = encoder
            .quantifiers
            .iter()
            .copied()
            .zip(truths.iter().map(One::is_one));
        let values = encoder.declared.iter().copied().zip(values);
        Self {
            values: values.chain([(Monomial::ONE, BigInt::one())]).collect(),
            truths: truths.collect(),
        }
    }

    /// A product that Z3 has not seen has its exact value, and such an atom is zero.
    pub(super) fn monomial(&self, encoder: &Encoder, monomial: Monomial) -> BigInt {
        let known = self.values.get(&monomial).cloned();
        known.unwrap_or_else(|| self.product_of_atoms(encoder, monomial))
    }

    pub(super) fn product_of_atoms(&self, encoder: &Encoder, monomial: Monomial) -> BigInt {
        let factors = encoder.monomials.factors(monomial).iter();
        factors
            .map(|atom| self.values.get(atom).unwrap_or(&BigInt::ZERO))
            .product()
    }

    pub(super) fn polynomial(&self, encoder: &Encoder, polynomial: &Polynomial) -> BigInt {
        let value = |(monomial, by): &(Monomial, BigInt)| match self.values.get(monomial) {
            Some(value) => value * by,
            None => self.product_of_atoms(encoder, *monomial) * by,
        };
        polynomial.terms().iter().map(value).sum()
    }

    pub(super) fn value(&self, encoder: &mut Encoder, term: Term) -> BigInt {
        let polynomial = encoder.polynomial(term);
        self.polynomial(encoder, &polynomial)
    }

    pub(super) fn holds(&mut self, encoder: &mut Encoder, condition: Term) -> bool {
        if let Some(&known) = self.truths.get(&condition) {
            return known;
        }
        let holds = match *condition.node() {
            Node::Bool(value) => value,
            Node::Le(key, ref bound) => self.value(encoder, key) <= *bound,
            Node::Eq(key, ref value) => self.value(encoder, key) == *value,
            Node::Not(inner) => !self.holds(encoder, inner),
            Node::And(ref parts) => parts.iter().all(|&part| self.holds(encoder, part)),
            Node::Ite(condition, a, b) => {
                let arm = if self.holds(encoder, condition) { a } else { b };
                self.holds(encoder, arm)
            }
            _ => true,
        };
        self.truths.insert(condition, holds);
        holds
    }

    /// The terms that make the assertions true here, children first. Errors elsewhere do no harm.
    pub(super) fn relevant(&mut self, encoder: &mut Encoder, assertions: &[Term]) -> Vec<Term> {
        let (mut pending, mut seen) = (assertions.to_vec(), FxHashSet::default());
        while let Some(term) = pending.pop() {
            if !seen.insert(term) {
                continue;
            }
            match *term.node() {
                Node::ForAll(..) => {}

                Node::Ite(condition, a, b) => {
                    pending.extend([
                        condition,
                        if self.holds(encoder, condition) { a } else { b },
                    ]);
                }
                Node::And(ref parts) => {
                    match parts.iter().find(|&&part| !self.holds(encoder, part)) {
                        Some(&culprit) => pending.push(culprit),
                        None => pending.extend(parts),
                    }
                }
                ref node => pending.extend(node.children()),
            }
        }
        let mut relevant: Vec<_> = seen.into_iter().collect();
        relevant.sort_unstable();
        relevant
    }

    /// The same inputs, with everything else exact. An input that was at or just past a made-up
    /// hash moves with it to the real one.
    pub(super) fn model(&self, encoder: &mut Encoder) -> Model {
        let mut opaque = encoder.opaque.clone();
        opaque.sort_unstable();
        let mut valued = |wanted: fn(&Node) -> bool| -> Vec<_> {
            let terms = opaque.iter().filter(|term| wanted(&term.node()));
            terms
                .map(|&term| (term, self.value(encoder, term)))
                .collect()
        };
        let hashes = valued(|node| matches!(node, Node::Hash { .. }));
        let inputs = valued(|node| matches!(node, Node::Apply(..)));
        let near = |value: &BigInt| {
            hashes.iter().find_map(|(hash, made_up)| {
                let offset = value - made_up;
                (!offset.is_negative() && offset.bits() < HASH_SPACING_BITS.into())
                    .then_some((*hash, offset))
            })
        };
        let mut model = self.tabulate(encoder, &inputs);
        for _ in 0..HASH_DEPTH * usize::from(inputs.iter().any(|(_, value)| near(value).is_some()))
        {
            let moved = |(input, value): &(Term, BigInt)| {
                let real = near(value).map(|(hash, offset)| model.value(hash) + offset);
                (*input, real.unwrap_or_else(|| value.clone()))
            };
            model = self.tabulate(encoder, &inputs.iter().map(moved).collect::<Vec<_>>());
        }
        model
    }

    fn tabulate(&self, encoder: &Encoder, inputs: &[(Term, BigInt)]) -> Model {
        let quantifiers = encoder
            .quantifiers
            .iter()
            .filter_map(|q| Some((*q, *self.truths.get(q)?)));
        tabulate(
            Tables {
                quantifiers: quantifiers.collect(),
                ..Tables::default()
            },
            inputs,
        )
    }
}
