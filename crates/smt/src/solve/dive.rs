//! The search for a real model: fix one factor after another until nothing inexact is left.
//!
//! Fixing narrows the query, so an `unsat` here proves nothing.

use num_bigint::{BigInt, Sign};

use super::attempt::{Attempt, Relaxed};
use super::axioms::{digest, exact_word};
use super::model::nearest;
use super::polynomial::{Monomial, Polynomial};
use super::valuation::Valuation;
use super::{GaveUp, Model};
use crate::{Interval, Node, Term, to_word};

/// How many fixings may fail in one dive.
const SETBACKS: u32 = 3;
/// One check of a dive gets at most this share of the budget.
const SHARE_OF_BUDGET: u64 = 16;

enum Pin {
    Factor(Monomial, BigInt),
    /// Gives the operands of a hash, power or bit operation their values, and it the right result.
    Point(Term),
}

impl Attempt<'_> {
    pub(super) fn dive(
        &mut self,
        start: &Valuation,
        relevant: &[Term],
    ) -> Result<Option<Model>, GaveUp> {
        self.flush();
        let saved = (self.encoder.clone(), self.axioms.clone());
        self.z3.push();
        let found = self.descend(start, relevant);
        self.z3.pop();
        (self.encoder, self.axioms) = saved;
        found
    }

    fn descend(&mut self, start: &Valuation, relevant: &[Term]) -> Result<Option<Model>, GaveUp> {
        let (mut assumptions, mut fixed) = (Vec::new(), Vec::new());
        let (mut setbacks, mut pins) = (0, self.pins(start, relevant, &fixed));
        let limit = self.budget / SHARE_OF_BUDGET;
        for step in 0.. {
            if pins.is_empty() || setbacks > SETBACKS {
                break;
            }
            // Fixing everything at once is quickest. One at a time lets the rest adapt.
            if setbacks > 0 {
                pins.truncate(1);
            }
            let conditions: Vec<_> = pins.iter().map(|pin| self.pin_text(pin)).collect();
            self.flush();
            self.z3.send(&format!(
                "(declare-const p{step} Bool)(assert (=> p{step} (and {})))\n",
                conditions.join(" ")
            ));
            assumptions.push(format!("p{step}"));
            match self.relax(&assumptions, limit)? {
                Relaxed::Sat(mut valuation) => {
                    let model = valuation.model(&mut self.encoder);
                    if model.satisfies(&self.assertions) {
                        return Ok(Some(model));
                    }
                    fixed.extend(pins.iter().filter_map(Pin::factor));
                    let relevant = valuation.relevant(&mut self.encoder, &self.assertions);
                    pins = self.pins(&valuation, &relevant, &fixed);
                }
                Relaxed::Unknown => break,
                Relaxed::Unsat => {
                    assumptions.pop();
                    setbacks += 1;
                    match &mut pins[..] {
                        [Pin::Factor(atom, value)] => {
                            let range = self.encoder.atoms[atom].meaning.range();
                            *value = another_value(&mut self.random, value, &range);
                        }
                        [Pin::Point(_)] => break,
                        _ => {}
                    }
                }
            }
        }
        Ok(None)
    }

    /// What to fix so that the relevant terms become exact, innermost first.
    fn pins(&mut self, valuation: &Valuation, relevant: &[Term], fixed: &[Monomial]) -> Vec<Pin> {
        let encoder = &mut self.encoder;
        let (mut factors, mut points, mut inexact) = (Vec::new(), Vec::new(), Vec::new());
        for &term in relevant {
            let node = term.node();
            let product = match *node {
                Node::Mul(a, b) => Some(encoder.operands(a, b)),
                Node::Quot(_, b) => Some((encoder.polynomial(term), encoder.polynomial(b))),
                Node::Div(a, b) | Node::Mod(a, b) => {
                    Some((encoder.polynomial(a.div_euclid(b)), encoder.polynomial(b)))
                }
                _ => None,
            };
            if let Some((a, b)) = product {
                let [a, b] = [a, b].map(|factor| encoder.monomials.atoms(&factor));
                let free = |atoms: Vec<Monomial>| -> Vec<_> {
                    atoms
                        .into_iter()
                        .filter(|atom| !fixed.contains(atom) && !factors.contains(atom))
                        .collect()
                };
                let age = |atoms: &Vec<Monomial>| {
                    atoms.iter().map(|atom| encoder.atoms[atom].meaning).max()
                };
                let (a, b) = (free(a), free(b));
                let is_product = matches!(*node, Node::Mul(..));
                let first =
                    is_product && (age(&a) <= age(&b) || !b.is_empty() && self.random.u8(..4) == 0);
                factors.extend(if first || a.is_empty() && is_product {
                    a
                } else {
                    b
                });
            }
            if node
                .children()
                .iter()
                .any(|child| inexact.binary_search(child).is_ok())
            {
                inexact.push(term);
            } else if let Node::Hash { .. } | Node::Pow(..) | Node::Bitwise(..) = *node {
                let operands = node.children();
                let values: Vec<_> = operands
                    .iter()
                    .map(|&a| valuation.value(encoder, a))
                    .collect();
                let exact = Term::word(match *node {
                    Node::Hash { .. } => digest(&values),
                    _ => exact_word(&node, to_word(&values[0]), to_word(&values[1])),
                });
                if Term::int(valuation.value(encoder, term)) != exact {
                    let equal = |(a, b): (Term, Term)| a.le(b).and(b.le(a));
                    let fixings = operands.into_iter().zip(values.into_iter().map(Term::int));
                    points.push(Pin::Point(Term::all(
                        fixings.chain([(term, exact)]).map(equal),
                    )));
                    inexact.push(term);
                }
            }
        }
        factors.retain(|&atom| encoder.is_declared(atom));
        factors.sort_by_key(|atom| encoder.atoms[atom].meaning);
        let factors = factors
            .into_iter()
            .map(|atom| Pin::Factor(atom, valuation.monomial(encoder, atom)));
        factors.chain(points).collect()
    }

    fn pin_text(&mut self, pin: &Pin) -> String {
        let encoder = &mut self.encoder;
        let (atom, value) = match pin {
            Pin::Point(condition) => return encoder.condition(*condition),
            Pin::Factor(atom, value) => (*atom, value),
        };
        let mut equations = Vec::new();
        for monomial in encoder.declared.clone() {
            if let Some(rest) = encoder.monomials.without(monomial, atom) {
                let difference =
                    &Polynomial::from(monomial) - &Polynomial::from(rest).scaled(value);
                equations.push(encoder.is_zero(&difference));
            }
        }
        equations.join(" ")
    }
}

impl Pin {
    fn factor(&self) -> Option<Monomial> {
        match self {
            Pin::Factor(atom, _) => Some(*atom),
            Pin::Point(_) => None,
        }
    }
}

/// A neighbour of `value`, or a number of any size in the range.
pub(super) fn another_value(
    random: &mut fastrand::Rng,
    value: &BigInt,
    range: &Interval,
) -> BigInt {
    let widest = range.magnitude().map_or(256, |most| most.bits());
    let bits = if random.bool() {
        2
    } else {
        random.u64(..=widest)
    };
    let bytes: Vec<u8> = (0..bits.div_ceil(8)).map(|_| random.u8(..)).collect();
    let step = (BigInt::from_bytes_le(Sign::Plus, &bytes) >> (8 * bytes.len() as u64 - bits)) + 1;
    let upwards =
        range.contains(&(value + &step)) && (random.bool() || !range.contains(&(value - &step)));
    nearest(range, if upwards { value + step } else { value - step })
}
