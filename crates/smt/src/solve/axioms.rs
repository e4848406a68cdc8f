//! Lemmas about applications, hashes, bit operations and powers, added when a model breaks them.

use alloy_primitives::{U256, keccak256};
use num_bigint::BigInt;
use num_traits::ToPrimitive;
use rustc_hash::{FxHashMap, FxHashSet};

use super::encode::Encoder;
use super::valuation::Valuation;
use crate::hash::preimage;
use crate::{
    BitOp, Function, HASH_SPACING_BITS, Node, Term, from_word, ones, power_of_two, preimage_below,
    to_word,
};

/// A function with at most this many applications gets all its congruences from the start.
const EAGER_APPLICATIONS: usize = 12;
/// How often a bit operation is corrected at one point before it is defined bit by bit.
const POINT_LEMMAS: u32 = 3;
const BITS_PER_ROUND: usize = 8;

#[derive(Clone, Default)]
pub(super) struct Axioms {
    /// How many of the encoder's opaque terms have been seen.
    seen: usize,
    applications: FxHashMap<Function, Vec<Term>>,
    /// Applications that have been compared with all others of their function.
    compared: FxHashSet<(Term, usize)>,
    corrections: FxHashMap<Term, u32>,
}

impl Axioms {
    /// Asserts the cheap facts about the terms that are new to the encoder.
    pub(super) fn introduce(&mut self, encoder: &mut Encoder) {
        while let Some(&term) = encoder.opaque.get(self.seen) {
            self.seen += 1;
            match *term.node() {
                Node::Apply(ref function, ref arguments) if !arguments.is_empty() => {
                    let earlier = self.applications.entry(function.clone()).or_default();
                    if earlier.len() < EAGER_APPLICATIONS {
                        earlier
                            .iter()
                            .for_each(|&other| encoder.assert(congruence(term, other)));
                    }
                    earlier.push(term);
                }
                Node::Bitwise(BitOp::And, a, b) => encoder.assert(conjunction_bounds(term, a, b)),
                Node::Pow(base, exponent) => encoder.assert(trivial_powers(term, base, exponent)),
                _ => {}
            }
        }
    }

    /// What makes each function a function, and Keccak injective. There are finitely many of these.
    pub(super) fn structural(&mut self, encoder: &mut Encoder, valuation: &Valuation) -> Vec<Term> {
        let (mut lemmas, mut points, mut hashes) = (Vec::new(), FxHashMap::default(), Vec::new());
        for term in encoder.opaque.clone() {
            let node = term.node();
            let value = valuation.value(encoder, term);
            let operands: Vec<_> = node
                .children()
                .into_iter()
                .map(|a| valuation.value(encoder, a))
                .collect();
            let operation = match &*node {
                Node::Apply(function, _) => Operation::Apply(function.clone()),
                Node::Bitwise(op, ..) => Operation::Bitwise(*op),
                Node::Pow(..) => Operation::Pow,
                _ => {
                    hashes.push((term, operands, value));
                    continue;
                }
            };
            let (first, expected) = points
                .entry((operation, operands))
                .or_insert((term, value.clone()));
            if *expected != value {
                lemmas.push(congruence(term, *first));
                lemmas.extend(
                    [term, *first]
                        .into_iter()
                        .flat_map(|term| self.against_constants(term)),
                );
            }
        }
        lemmas.extend(hash_lemmas(hashes));
        lemmas
    }

    /// A symbolic index that met one constant index would go on to meet them all.
    fn against_constants(&mut self, term: Term) -> Vec<Term> {
        let is_constant = |term: &Term| term.node().children().iter().all(|a| a.is_int_constant());
        match &*term.node() {
            Node::Apply(function, _) if !is_constant(&term) => {
                let others = &self.applications[function];
                let is_new = self.compared.insert((term, others.len()));
                let constants = others.iter().filter(|other| is_new && is_constant(other));
                constants.map(|&other| congruence(term, other)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Corrects the bit operation or power, if its value is wrong.
    pub(super) fn correct(
        &mut self,
        encoder: &mut Encoder,
        valuation: &Valuation,
        term: Term,
    ) -> Option<Term> {
        let (Node::Bitwise(_, a, b) | Node::Pow(a, b)) = *term.node() else {
            return None;
        };
        let [x, y, claimed] = [a, b, term].map(|term| to_word(&valuation.value(encoder, term)));
        let wrong = claimed ^ exact_word(&term.node(), x, y);
        if wrong.is_zero() {
            return None;
        }
        let count = self.corrections.entry(term).or_default();
        *count += 1;
        let (a, b) = (a.bits(0, 256), b.bits(0, 256));
        let is = |term: Term, value: U256| term.equals(Term::word(value));
        let at_point = is(a, x).and(is(b, y)).implies(is(term, claimed ^ wrong));
        Some(match *term.node() {
            Node::Bitwise(op, ..) if *count > POINT_LEMMAS => {
                let positions = (0..256).filter(|&bit| wrong.bit(bit as usize));
                Term::all(
                    positions
                        .rev()
                        .take(BITS_PER_ROUND)
                        .map(|bit| one_bit(term, op, a, b, bit)),
                )
            }
            // Either operand of an exclusive or follows from the other and the result.
            Node::Bitwise(BitOp::Xor, ..) => {
                Term::all([(a, x, b), (b, y, a)].map(|(known, value, other)| {
                    is(known, value)
                        .and(is(term, claimed))
                        .implies(is(other, value ^ claimed))
                }))
                .and(at_point)
            }
            _ => at_point,
        })
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Operation {
    Apply(Function),
    Bitwise(BitOp),
    Pow,
}

pub(super) fn exact_word(node: &Node, x: U256, y: U256) -> U256 {
    match node {
        Node::Bitwise(op, ..) => op.apply(x, y),
        _ => x.wrapping_pow(y),
    }
}

/// Two uses of one operation agree if their operands do.
pub(super) fn congruence(a: Term, b: Term) -> Term {
    let (left, right) = (a.node().children(), b.node().children());
    if left.len() != right.len() {
        return Term::bool(true);
    }
    let same = Term::all(left.into_iter().zip(right).map(|(x, y)| x.equals(y)));
    if same.is_false() {
        !same
    } else {
        same.implies(a.equals(b))
    }
}

fn conjunction_bounds(both: Term, a: Term, b: Term) -> Term {
    let (a, b) = (a.bits(0, 256), b.bits(0, 256));
    let width = [a, b].map(|term| term.range().width().unwrap_or(256));
    let either = a + b - both;
    Term::all([
        both.le(a),
        both.le(b),
        either.le(Term::int(ones(width[0].max(width[1])))),
        a.equals(b).implies(both.equals(a)),
    ])
}

fn trivial_powers(power: Term, base: Term, exponent: Term) -> Term {
    let (base, exponent) = (base.bits(0, 256), exponent.bits(0, 256));
    let [zero, one] = [0, 1].map(Term::from);
    let same = exponent
        .equals(one)
        .or(base.le(one))
        .implies(power.equals(base));
    exponent.equals(zero).ite(power.equals(one), same)
}

fn one_bit(result: Term, op: BitOp, a: Term, b: Term, offset: u32) -> Term {
    // `Term::bits` would look through the operation instead of constraining it.
    let [result, a, b] = [result, a, b].map(|of| match of.as_word() {
        Some(word) => Term::bool(word.bit(offset as usize)),
        None => !Term::intern(Node::Bits {
            of,
            offset,
            width: 1,
        })
        .equals(Term::from(0)),
    });
    result.equals(match op {
        BitOp::And => a.and(b),
        BitOp::Or => a.or(b),
        BitOp::Xor => !a.equals(b),
    })
}

/// The real hash of a length and words.
pub(super) fn digest(operands: &[BigInt]) -> U256 {
    let words: Vec<_> = operands[1..].iter().map(to_word).collect();
    keccak256(preimage(
        operands[0].to_usize().unwrap_or(usize::MAX),
        &words,
    ))
    .into()
}

fn hash_lemmas(mut hashes: Vec<(Term, Vec<BigInt>, BigInt)>) -> Vec<Term> {
    let spacing = power_of_two(HASH_SPACING_BITS);
    let (mut pairs, mut by_input) = (Vec::new(), FxHashMap::default());
    for (term, operands, value) in &mut hashes {
        let real = digest(operands);
        let nearby = [real, to_word(value), to_word(&(&*value + &spacing - 1))].map(preimage_below);
        for (known, _) in nearby.into_iter().flatten() {
            if (known == real) != (from_word(known) == *value) || known != real {
                pairs.push((*term, Term::word(known)));
            }
        }
        while operands.len() > 1 && operands.last() == Some(&BigInt::ZERO) {
            operands.pop();
        }
        let (first, expected) = by_input
            .entry(operands.clone())
            .or_insert((*term, value.clone()));
        if expected != value {
            pairs.push((*term, *first));
        }
    }
    hashes.sort_by(|a, b| a.2.cmp(&b.2));
    for (index, (a, input, value)) in hashes.iter().enumerate() {
        let close = hashes[index + 1..]
            .iter()
            .take_while(|other| &other.2 - value < spacing);
        pairs.extend(
            close
                .filter(|other| other.1 != *input)
                .map(|other| (*a, other.0)),
        );
    }
    pairs.into_iter().map(|(a, b)| injectivity(a, b)).collect()
}

/// Equal inputs give equal hashes, and others give distant ones.
fn injectivity(a: Term, b: Term) -> Term {
    // `equals` on two hashes compares their inputs.
    let (same_input, spacing) = (a.equals(b), Term::int(power_of_two(HASH_SPACING_BITS)));
    same_input.ite(
        a.le(b).and(b.le(a)),
        (a + spacing).le(b).or((b + spacing).le(a)),
    )
}
