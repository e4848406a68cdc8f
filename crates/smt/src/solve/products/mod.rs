//! Lemmas that tell a linear solver about multiplication.
//!
//! Most have one shape: the signs of two polynomials bound their product, multiplied out. That holds
//! for any two polynomials, so the choice of pairs costs time but never soundness.

mod families;
mod material;
mod ratios;

use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use rustc_hash::{FxHashMap, FxHashSet};

use self::families::Pairs;
use self::material::Material;
use super::encode::Encoder;
use super::polynomial::{Monomials, Polynomial};
use super::trace;
use super::valuation::Valuation;
use crate::{Node, Term};

const PAIRS_PER_ROUND: usize = 20;
const MOST_CANDIDATES: usize = 20_000;

/// If no premise is negative, neither is the conclusion.
pub(super) struct Lemma {
    premises: Vec<Polynomial>,
    conclusion: Polynomial,
}

pub(super) struct Products {
    /// How many nonlinear operations lie between the goals and each term, on the longest way.
    depths: FxHashMap<Term, u32>,
    expansions: FxHashMap<(Polynomial, Polynomial), Polynomial>,
    /// How often each operation had a wrong value.
    pub(super) errors: FxHashMap<Term, u32>,
}

type Family = fn(&Material, &mut Monomials) -> Pairs;

enum Step<'a> {
    Signs(Family, &'a Material),
    Rates,
    /// Makes each product exact at a factor's present value, which always rules the valuation out.
    Tangents,
}

impl Products {
    pub(super) fn new(goals: &[Term]) -> Self {
        let mut depths = FxHashMap::<Term, u32>::default();
        for term in Term::cone(goals.iter().copied()).into_iter().rev() {
            let depth = *depths.entry(term).or_default();
            for child in term.node().children() {
                // A product and its division count as one operation.
                let is_dividend =
                    matches!(*term.node(), Node::Div(a, _) | Node::Mod(a, _) if a == child);
                let known = depths.entry(child).or_default();
                *known = (depth + u32::from(is_nonlinear(term) && !is_dividend)).max(*known);
            }
        }
        Self {
            depths,
            expansions: FxHashMap::default(),
            errors: FxHashMap::default(),
        }
    }

    /// Lemmas that the valuation breaks, from the first family that has any. Unless `broad`, only
    /// the families that seldom add a needless one are asked.
    pub(super) fn lemmas(
        &mut self,
        encoder: &mut Encoder,
        valuation: &Valuation,
        relevant: &[Term],
        broad: bool,
    ) -> Vec<Lemma> {
        let material = Material::gather(encoder, relevant, &self.depths);
        for product in &material.products {
            let expanded = self.expand(encoder, &product.factor, &product.cofactor);
            let [x, y, z] = [&product.factor, &product.cofactor, &expanded]
                .map(|p| valuation.polynomial(encoder, p));
            if x * y != z {
                *self.errors.entry(product.term).or_default() += 1;
            }
        }
        let layers = if broad { material.layers() } else { Vec::new() };
        let by_layer = |families: [Family; 2]| {
            layers
                .iter()
                .flat_map(move |layer| families.map(|family| Step::Signs(family, layer)))
        };
        let steps = [
            Step::Signs(families::factored, &material),
            Step::Rates,
            Step::Signs(families::eliminated, &material),
        ]
        .into_iter()
        .chain(by_layer([families::pairwise, families::combined]))
        .chain(by_layer([families::bounded, families::cubic]))
        .chain(broad.then_some(Step::Tangents));
        for (index, step) in steps.enumerate() {
            let lemmas = match step {
                Step::Rates => ratios::broken(&material, encoder, valuation),
                Step::Signs(family, material) => {
                    let pairs = family(material, &mut encoder.monomials);
                    self.broken(encoder, valuation, pairs)
                }
                Step::Tangents => {
                    let from_here = |p: &Polynomial| p.plus(-valuation.polynomial(encoder, p));
                    let pairs = material
                        .products
                        .iter()
                        .map(|p| (from_here(&p.factor), from_here(&p.cofactor)))
                        .collect();
                    self.broken(encoder, valuation, pairs)
                }
            };
            if !lemmas.is_empty() {
                trace(2, || format!("    {} lemmas at step {index}", lemmas.len()));
                for lemma in &lemmas {
                    trace(3, || lemma.describe(encoder));
                }
                return lemmas;
            }
        }
        Vec::new()
    }

    fn expand(&mut self, encoder: &mut Encoder, a: &Polynomial, b: &Polynomial) -> Polynomial {
        let expansion = self.expansions.entry((a.clone(), b.clone()));
        expansion
            .or_insert_with(|| encoder.monomials.multiply(a, b))
            .clone()
    }

    /// The lemmas that the valuation breaks and that add the fewest monomials.
    fn broken(&mut self, encoder: &mut Encoder, valuation: &Valuation, pairs: Pairs) -> Vec<Lemma> {
        let (mut seen, mut values) = (
            FxHashSet::default(),
            FxHashMap::<Polynomial, BigInt>::default(),
        );
        let (mut lemmas, mut fewest) = (Vec::new(), usize::MAX);
        for (left, right) in pairs.into_iter().take(MOST_CANDIDATES) {
            let (left, right) = (left.up_to_sign(), right.up_to_sign());
            if left.is_constant()
                || right.is_constant()
                || !seen.insert((left.clone(), right.clone()))
            {
                continue;
            }
            let product = self.expand(encoder, &left, &right);
            let new = product
                .monomials()
                .filter(|&m| !encoder.is_declared(m))
                .count();
            if new > fewest {
                continue;
            }
            let [x, y] = [&left, &right].map(|p| {
                values
                    .entry(p.clone())
                    .or_insert_with(|| valuation.polynomial(encoder, p))
                    .clone()
            });
            let z = valuation.polynomial(encoder, &product);
            let flipped = x.is_negative() != y.is_negative();
            let is_broken = match if flipped { -z } else { z } {
                z if x.is_zero() => !z.is_zero(),
                z => z < y.abs(),
            };
            if is_broken {
                if new < fewest {
                    (lemmas, fewest) = (Vec::new(), new);
                }
                let signed = |p: Polynomial, negate: bool| if negate { -&p } else { p };
                let (left, right) = (
                    signed(left, x.is_negative()),
                    signed(right, y.is_negative()),
                );
                lemmas.push((!x.is_zero(), left, right, signed(product, flipped)));
            }
        }
        lemmas.sort_by_key(|(is_strict, .., product)| (*is_strict, product.terms().len()));
        lemmas.truncate(PAIRS_PER_ROUND);
        // Inequalities alone spare Z3 a case split on `left == 0`.
        let both =
            |(is_strict, left, right, product): (bool, Polynomial, Polynomial, Polynomial)| {
                let further = if is_strict {
                    (left.plus(-1), &product - &right)
                } else {
                    (-&left, -&product)
                };
                [(left, product), further].map(|(left, conclusion)| Lemma {
                    premises: vec![left, right.clone()],
                    conclusion,
                })
            };
        lemmas.into_iter().flat_map(both).collect()
    }
}

impl Lemma {
    pub(super) fn assert(&self, encoder: &mut Encoder) {
        let parts = self.premises.iter().chain([&self.conclusion]);
        let parts: Vec<_> = parts.map(|part| encoder.compare(">=", part)).collect();
        encoder.assert_text(&format!("(=> {})", parts.join(" ")));
    }

    fn is_broken(&self, encoder: &Encoder, valuation: &Valuation) -> bool {
        let fails = |part| valuation.polynomial(encoder, part).is_negative();
        !self.premises.iter().any(fails) && fails(&self.conclusion)
    }

    fn describe(&self, encoder: &Encoder) -> String {
        let premises: Vec<_> = self
            .premises
            .iter()
            .map(|part| encoder.describe(part))
            .collect();
        format!("      given {}", premises.join(", "))
    }
}

pub(super) fn is_nonlinear(term: Term) -> bool {
    match *term.node() {
        Node::Mul(..) => true,
        Node::Div(_, by) | Node::Mod(_, by) | Node::Quot(_, by) => !by.is_int_constant(),
        _ => false,
    }
}
