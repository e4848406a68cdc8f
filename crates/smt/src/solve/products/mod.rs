//! Lemmas that tell a linear solver about multiplication.
//!
//! All have one shape: the signs of two polynomials bound their product, multiplied out. That holds
//! for any two polynomials, so the choice of pairs costs time but never soundness.

mod families;
mod material;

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

const LEMMAS_PER_ROUND: usize = 20;
const MOST_CANDIDATES: usize = 20_000;

/// Where `right` is not negative, the product has the sign of `left` and is at least `right` away
/// from zero unless `left` is zero.
pub(super) struct Lemma {
    left: Polynomial,
    right: Polynomial,
    product: Polynomial,
    /// Whether `left` was zero, and not positive, in the valuation that broke this.
    at_zero: bool,
}

pub(super) struct Products {
    /// How many nonlinear operations lie between the goals and each term, on the longest way.
    depths: FxHashMap<Term, u32>,
    expansions: FxHashMap<(Polynomial, Polynomial), Polynomial>,
    /// How often each operation had a wrong value.
    pub(super) errors: FxHashMap<Term, u32>,
}

type Family = fn(&Material, &mut Monomials) -> Pairs;

const POINTED: [Family; 2] = [families::factored, families::eliminated];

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

    /// Lemmas that the valuation breaks, from the families that seldom add a needless one.
    pub(super) fn pointed_lemmas(
        &mut self,
        encoder: &mut Encoder,
        valuation: &Valuation,
        relevant: &[Term],
    ) -> Vec<Lemma> {
        let material = Material::gather(encoder, relevant, &self.depths);
        self.first_broken(
            encoder,
            valuation,
            POINTED.into_iter().map(|family| (family, &material)),
        )
    }

    /// Lemmas that the valuation breaks, from the first family that has any. The broader families
    /// start from the products nearest to the goals.
    pub(super) fn lemmas(
        &mut self,
        encoder: &mut Encoder,
        valuation: &Valuation,
        relevant: &[Term],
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
        let layers = material.layers();
        let by_layer = |families: [Family; 2]| {
            layers
                .iter()
                .flat_map(move |layer| families.map(|family| (family, layer)))
        };
        let steps = POINTED
            .into_iter()
            .map(|family| (family, &material))
            .chain(by_layer([families::pairwise, families::combined]))
            .chain(by_layer([families::bounded, families::cubic]));
        let lemmas = self.first_broken(encoder, valuation, steps);
        if !lemmas.is_empty() {
            return lemmas;
        }
        // These make a product exact at a factor's present value, which always rules the valuation out.
        let from_here = |p: &Polynomial| p.plus(-valuation.polynomial(encoder, p));
        let tangents = material
            .products
            .iter()
            .map(|p| (from_here(&p.factor), from_here(&p.cofactor)))
            .collect();
        self.broken(encoder, valuation, tangents)
    }

    fn first_broken<'a>(
        &mut self,
        encoder: &mut Encoder,
        valuation: &Valuation,
        steps: impl Iterator<Item = (Family, &'a Material)>,
    ) -> Vec<Lemma> {
        for (index, (family, material)) in steps.enumerate() {
            let pairs = family(material, &mut encoder.monomials);
            let lemmas = self.broken(encoder, valuation, pairs);
            if !lemmas.is_empty() {
                trace(2, || format!("    {} lemmas at step {index}", lemmas.len()));
                for Lemma { left, right, .. } in &lemmas {
                    trace(3, || {
                        format!(
                            "      ({}) * ({})",
                            encoder.describe(left),
                            encoder.describe(right)
                        )
                    });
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
                lemmas.push(Lemma {
                    left: signed(left, x.is_negative()),
                    right: signed(right, y.is_negative()),
                    product: signed(product, flipped),
                    at_zero: x.is_zero(),
                });
            }
        }
        lemmas.sort_by_key(|lemma| (!lemma.at_zero, lemma.product.terms().len()));
        lemmas.truncate(LEMMAS_PER_ROUND);
        lemmas
    }
}

impl Lemma {
    /// Says it with inequalities alone, which spare Z3 a case split on `left == 0`.
    pub(super) fn assert(&self, encoder: &mut Encoder) {
        let Self {
            left,
            right,
            product,
            at_zero,
        } = self;
        let further = if *at_zero {
            (-left, -product)
        } else {
            (left.plus(-1), product - right)
        };
        for (left, product) in [(left.clone(), product.clone()), further] {
            let [a, b, both] = [&left, right, &product].map(|p| encoder.compare(">=", p));
            encoder.assert_text(&format!("(=> {a} {b} {both})"));
        }
    }
}

pub(super) fn is_nonlinear(term: Term) -> bool {
    match *term.node() {
        Node::Mul(..) => true,
        Node::Div(_, by) | Node::Mod(_, by) | Node::Quot(_, by) => !by.is_int_constant(),
        _ => false,
    }
}
