//! What the relevant part of a query multiplies and compares.

use rustc_hash::{FxHashMap, FxHashSet};

use super::ratios;
use crate::solve::encode::{Definition, Division, Encoder, Rounding};
use crate::solve::polynomial::{Monomial, Polynomial};
use crate::{Node, Term};

/// A comparison with a constant of more bits than this is most likely an overflow test.
const OVERFLOW_BITS: u64 = 100;
const MOST_PRODUCTS: usize = 48;

#[derive(Clone, Default)]
pub(super) struct Material {
    /// Each product twice, once for each order of its factors.
    pub(super) products: Vec<Product>,
    pub(super) quotients: Vec<Quotient>,
    /// Linear forms whose sign matters to the query.
    pub(super) comparisons: Vec<Polynomial>,
    /// The same, for ranges and overflow tests.
    pub(super) bounds: Vec<Polynomial>,
    /// The same, where they hold products.
    pub(super) nonlinear: Vec<Polynomial>,
    pub(super) rates: Vec<ratios::Comparison>,
    seen: FxHashSet<Polynomial>,
}

#[derive(Clone)]
pub(super) struct Product {
    pub(super) term: Term,
    pub(super) factor: Polynomial,
    pub(super) cofactor: Polynomial,
    depth: u32,
}

#[derive(Clone)]
pub(super) struct Quotient {
    pub(super) atom: Monomial,
    pub(super) divisor: Polynomial,
    /// `dividend - atom * divisor`, perhaps moved by one divisor.
    pub(super) excess: Polynomial,
}

impl Material {
    pub(super) fn gather(
        encoder: &mut Encoder,
        relevant: &[Term],
        depths: &FxHashMap<Term, u32>,
    ) -> Self {
        let (mut material, mut atoms) = (Material::default(), Vec::new());
        for &term in relevant {
            match *term.node() {
                Node::Mul(a, b) => {
                    let (a, b) = encoder.operands(a, b);
                    material.multiply(term, a, b);
                }
                Node::Le(key, ref bound) | Node::Eq(key, ref bound) => {
                    let key = encoder.polynomial(key);
                    material.compare(encoder, key.plus(-bound));
                }
                Node::Mod(a, b) => atoms.extend(encoder.polynomial(a.div_euclid(b)).monomials()),
                _ => {}
            }
            atoms.extend(
                encoder
                    .polynomials
                    .get(&term)
                    .into_iter()
                    .flat_map(Polynomial::monomials),
            );
        }
        atoms.sort_unstable();
        atoms.dedup();
        for atom in atoms {
            if encoder.is_declared(atom) && encoder.atoms.contains_key(&atom) {
                material.define(encoder, atom);
            }
        }
        for product in &mut material.products {
            product.depth = depths.get(&product.term).copied().unwrap_or(u32::MAX);
        }
        // The families grow with the cube of this list.
        material.products.sort_by_key(|product| product.depth);
        material.products.truncate(2 * MOST_PRODUCTS);
        material.rates = ratios::comparisons(&material, &mut encoder.monomials);
        material
            .nonlinear
            .extend(material.rates.iter().map(|rates| rates.gap.clone()));
        material
    }

    /// This with only the products nearest to the goals, then with those below them too, and so on.
    pub(super) fn layers(&self) -> Vec<Material> {
        let mut depths: Vec<_> = self.products.iter().map(|product| product.depth).collect();
        depths.sort_unstable();
        depths.dedup();
        let layer = |depth| {
            let mut layer = self.clone();
            layer.products.retain(|product| product.depth <= depth);
            layer
        };
        depths.into_iter().map(layer).collect()
    }

    fn define(&mut self, encoder: &mut Encoder, atom: Monomial) {
        let (own, meaning) = (Polynomial::from(atom), encoder.atoms[&atom].meaning);
        let equals = match (encoder.atoms[&atom].definition.clone(), &*meaning.node()) {
            (Definition::Quotient(division), _) => self.divide(encoder, atom, &division),
            (Definition::Choice(_, a, b), _) => vec![encoder.polynomial(a), encoder.polynomial(b)],
            (Definition::Named(value), _) => vec![value],
            (Definition::Remainder(Division { dividend, .. }), _) => {
                vec![encoder.polynomial(dividend)]
            }
            (_, &Node::Bits { of, offset: 0, .. }) => vec![encoder.polynomial(of)],
            _ => Vec::new(),
        };
        for value in equals {
            self.compare(encoder, &own - &value);
        }
        let range = meaning.range();
        self.bounds.extend(
            [&range.low, &range.high]
                .into_iter()
                .flatten()
                .map(|end| own.plus(-end)),
        );
    }

    /// Returns the earlier quotients by the same divisor.
    fn divide(
        &mut self,
        encoder: &mut Encoder,
        atom: Monomial,
        division: &Division,
    ) -> Vec<Polynomial> {
        let divisor = encoder.polynomial(division.divisor);
        let excess = encoder.excess(&atom.into(), division.dividend, division.divisor);
        let slack = if division.rounding == Rounding::Up {
            (&excess + &divisor).plus(-1)
        } else {
            (&excess - &divisor).plus(1)
        };
        // In `(x + d - 1) / d` the telling bound is the one from which the divisor cancels.
        let mut bounds = [excess, slack];
        bounds.sort_by_key(|bound| bound.terms().len());
        let excess = bounds[0].clone();
        self.nonlinear.extend(bounds);
        self.multiply(division.term(), atom.into(), divisor.clone());
        let peers = self
            .quotients
            .iter()
            .filter(|other| other.divisor == divisor);
        let peers = peers.map(|other| other.atom.into()).collect();
        self.quotients.push(Quotient {
            atom,
            divisor,
            excess,
        });
        peers
    }

    fn multiply(&mut self, term: Term, a: Polynomial, b: Polynomial) {
        let is_known = self
            .products
            .iter()
            .any(|known| known.factor == a && known.cofactor == b);
        if !(is_known || a.is_constant() || b.is_constant()) {
            for (factor, cofactor) in [(a.clone(), b.clone()), (b, a)] {
                self.products.push(Product {
                    term,
                    factor,
                    cofactor,
                    depth: 0,
                });
            }
        }
    }

    fn compare(&mut self, encoder: &Encoder, difference: Polynomial) {
        let list = if encoder.monomials.degree(&difference) > 1 {
            &mut self.nonlinear
        } else if difference.constant_part().bits() > OVERFLOW_BITS {
            &mut self.bounds
        } else {
            &mut self.comparisons
        };
        if !difference.is_constant() && self.seen.insert(difference.clone()) {
            list.push(difference);
        }
    }
}
