//! Lemmas that tell a linear solver about multiplication.
//!
//! All have one shape: the signs of two polynomials bound their product, multiplied out. That holds
//! for any two polynomials, so the choice of pairs costs time but never soundness.

use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use rustc_hash::{FxHashMap, FxHashSet};

use super::encode::{Definition, Encoder};
use super::polynomial::{Monomial, Polynomial};
use super::valuation::Valuation;
use crate::{Node, Term};

const LEMMAS_PER_ROUND: usize = 20;
/// A comparison with a constant of more bits than this is most likely an overflow test.
const OVERFLOW_BITS: u64 = 100;
const MOST_CANDIDATES: usize = 30_000;

/// Where `left` is positive and `right` is not negative, `left * right >= right`. Where `left` is
/// zero, so is the product.
pub(super) struct Lemma {
    left: Polynomial,
    right: Polynomial,
    product: Polynomial,
    is_zero: bool,
}

/// A product in the program, with its factors in one of their two orders.
#[derive(Clone)]
struct Product {
    factor: Polynomial,
    cofactor: Polynomial,
}

/// What the relevant part of the program multiplies and compares.
#[derive(Default)]
struct Material {
    products: Vec<Product>,
    comparisons: Vec<Polynomial>,
    bounds: Vec<Polynomial>,
    nonlinear: Vec<Polynomial>,
}

#[derive(Default)]
pub(super) struct Products {
    expansions: FxHashMap<(Polynomial, Polynomial), Polynomial>,
    /// How often each operation had a wrong value.
    pub(super) errors: FxHashMap<Term, u32>,
}

type Pairs = Vec<(Polynomial, Polynomial)>;

impl Products {
    /// Lemmas that the valuation breaks, from the first family that has any.
    pub(super) fn lemmas(
        &mut self,
        encoder: &mut Encoder,
        valuation: &Valuation,
        relevant: &[Term],
    ) -> Vec<Lemma> {
        let material = self.gather(encoder, valuation, relevant);
        let families = [
            Material::pairwise,
            Material::combined,
            Material::bounded,
            Material::cubic,
        ];
        for family in families {
            let pairs = family(&material, encoder);
            let lemmas = self.broken(encoder, valuation, pairs);
            if !lemmas.is_empty() {
                return lemmas;
            }
        }
        let pairs = tangents(&material, encoder, valuation);
        self.broken(encoder, valuation, pairs)
    }

    fn gather(
        &mut self,
        encoder: &mut Encoder,
        valuation: &Valuation,
        relevant: &[Term],
    ) -> Material {
        let (mut material, mut atoms) = (Material::default(), Vec::new());
        for &term in relevant {
            match *term.node() {
                Node::Mul(a, b) => {
                    let (a, b) = encoder.operands(a, b);
                    self.note_product(&mut material, encoder, valuation, term, a, b);
                }
                Node::Le(key, ref bound) | Node::Eq(key, ref bound) => {
                    let key = encoder.polynomial(key);
                    material.compare(encoder, key.plus(-bound));
                }
                Node::Mod(a, b) => {
                    let quotient = encoder.polynomial(a.div_euclid(b));
                    atoms.extend(quotient.monomials());
                }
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
        atoms.retain(|&atom| encoder.is_declared(atom) && encoder.atoms.contains_key(&atom));
        let mut quotients: Vec<(Polynomial, Polynomial)> = Vec::new();
        for atom in atoms {
            let (own, meaning) = (Polynomial::from(atom), encoder.atoms[&atom].meaning);
            match encoder.atoms[&atom].definition.clone() {
                Definition::Quotient(division) => {
                    let divisor = encoder.polynomial(division.divisor);
                    for (other, _) in quotients.iter().filter(|(_, by)| *by == divisor) {
                        material.compare(encoder, &own - other);
                    }
                    let excess = encoder.excess(&own, division.dividend, division.divisor);
                    material.nonlinear.push(if division.rounds_up {
                        &excess + &divisor
                    } else {
                        &excess - &divisor
                    });
                    material.nonlinear.push(excess);
                    quotients.push((own.clone(), divisor.clone()));
                    self.note_product(
                        &mut material,
                        encoder,
                        valuation,
                        meaning,
                        own.clone(),
                        divisor,
                    );
                }
                Definition::Choice(_, a, b) => {
                    for arm in [a, b] {
                        let arm = encoder.polynomial(arm);
                        material.compare(encoder, &own - &arm);
                    }
                }
                Definition::Named(value) => material.compare(encoder, &own - &value),
                _ => {
                    if let Node::Bits { of, offset: 0, .. } = *meaning.node() {
                        let whole = encoder.polynomial(of);
                        material.compare(encoder, &own - &whole);
                    }
                }
            }
            let range = meaning.range();
            material.bounds.extend(
                [&range.low, &range.high]
                    .into_iter()
                    .flatten()
                    .map(|end| own.plus(-end)),
            );
        }
        material
    }

    fn note_product(
        &mut self,
        material: &mut Material,
        encoder: &mut Encoder,
        valuation: &Valuation,
        term: Term,
        a: Polynomial,
        b: Polynomial,
    ) {
        if a.is_constant() || b.is_constant() {
            return;
        }
        let product = self.expand(encoder, &a, &b);
        let [x, y, z] = [&a, &b, &product].map(|p| valuation.polynomial(encoder, p));
        if x * y != z {
            *self.errors.entry(term).or_default() += 1;
        }
        if !material
            .products
            .iter()
            .any(|known| known.factor == a && known.cofactor == b)
        {
            material.products.push(Product {
                factor: a.clone(),
                cofactor: b.clone(),
            });
            material.products.push(Product {
                factor: b,
                cofactor: a,
            });
        }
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
                    is_zero: x.is_zero(),
                });
            }
        }
        lemmas.sort_by_key(|lemma| (!lemma.is_zero, lemma.product.terms().len()));
        lemmas.truncate(LEMMAS_PER_ROUND);
        lemmas
    }
}

impl Material {
    fn compare(&mut self, encoder: &Encoder, difference: Polynomial) {
        let list = if encoder.monomials.degree(&difference) > 1 {
            &mut self.nonlinear
        } else if difference.constant_part().bits() > OVERFLOW_BITS {
            &mut self.bounds
        } else {
            &mut self.comparisons
        };
        list.push(difference);
    }

    fn two_products(&self) -> impl Iterator<Item = (&Product, &Product)> {
        let products = self.products.iter().enumerate();
        products.flat_map(|(index, p)| self.products[index + 1..].iter().map(move |q| (p, q)))
    }

    /// Each of `forms` that shares an atom with a factor, times that factor's cofactor.
    fn times_cofactors(&self, forms: &[Polynomial], encoder: &Encoder) -> Pairs {
        let mut pairs = Pairs::new();
        for Product { factor, cofactor } in &self.products {
            for form in forms.iter().filter(|form| overlap(encoder, form, factor)) {
                pairs.extend([
                    (form.clone(), cofactor.clone()),
                    (cofactor.clone(), form.clone()),
                ]);
            }
        }
        pairs
    }

    /// Signs of products and of their parts, comparisons times a factor, and products compared
    /// factor by factor.
    fn pairwise(&self, encoder: &mut Encoder) -> Pairs {
        let mut pairs = Pairs::new();
        for Product { factor, cofactor } in &self.products {
            pairs.push((factor.clone(), cofactor.clone()));
            for part in factor.monomials() {
                pairs.push((part.into(), cofactor.clone()));
                pairs.extend(
                    cofactor
                        .monomials()
                        .map(|other| (part.into(), other.into())),
                );
            }
        }
        pairs.extend(self.times_cofactors(&self.comparisons, encoder));
        for (p, q) in self.two_products() {
            let difference = &p.factor - &q.factor;
            pairs.extend([
                (difference.clone(), p.cofactor.clone()),
                (difference, q.cofactor.clone()),
            ]);
        }
        pairs
    }

    /// Three products with related cofactors, and comparisons or differences times comparisons.
    fn combined(&self, encoder: &mut Encoder) -> Pairs {
        let (mut pairs, mut forms) = (Pairs::new(), self.comparisons.clone());
        for (p, q) in self
            .two_products()
            .filter(|(p, q)| overlap(encoder, &p.cofactor, &q.cofactor))
        {
            let difference = &p.factor - &q.factor;
            for third in &self.products {
                if [p, q].iter().all(|r| {
                    r.factor != third.factor && overlap(encoder, &r.cofactor, &third.cofactor)
                }) {
                    let sums = [&difference + &third.factor, &difference - &third.factor];
                    pairs.extend(sums.map(|sum| (sum, third.cofactor.clone())));
                }
            }
            forms.push(difference);
        }
        let linked: FxHashSet<(Monomial, Monomial)> = self
            .products
            .iter()
            .flat_map(|p| {
                p.factor
                    .monomials()
                    .flat_map(|a| p.cofactor.monomials().map(move |b| (a, b)))
            })
            .collect();
        for form in &forms {
            let is_linked = |other: &&Polynomial| {
                form.monomials()
                    .any(|a| other.monomials().any(|b| linked.contains(&(a, b))))
            };
            pairs.extend(
                self.comparisons
                    .iter()
                    .filter(is_linked)
                    .map(|other| (form.clone(), other.clone())),
            );
        }
        pairs
    }

    fn bounded(&self, encoder: &mut Encoder) -> Pairs {
        self.times_cofactors(&self.bounds, encoder)
    }

    fn cubic(&self, encoder: &mut Encoder) -> Pairs {
        self.times_cofactors(&self.nonlinear, encoder)
    }
}

/// Makes each product exact where a factor has its present value, which always rules the valuation out.
fn tangents(material: &Material, encoder: &Encoder, valuation: &Valuation) -> Pairs {
    let from_here = |p: &Polynomial| p.plus(-valuation.polynomial(encoder, p));
    let products = material.products.iter();
    products
        .map(|p| (from_here(&p.factor), from_here(&p.cofactor)))
        .collect()
}

fn overlap(encoder: &Encoder, a: &Polynomial, b: &Polynomial) -> bool {
    let atoms = |monomial| encoder.monomials.factors(monomial);
    a.monomials()
        .flat_map(atoms)
        .any(|atom| b.monomials().any(|other| atoms(other).contains(atom)))
}

impl Lemma {
    pub(super) fn assert(&self, encoder: &mut Encoder) {
        let Self {
            left,
            right,
            product,
            ..
        } = self;
        let text = if self.is_zero {
            format!(
                "(=> {} {})",
                encoder.is_zero(left),
                encoder.is_zero(product)
            )
        } else {
            let (positive, nonnegative) = (
                encoder.compare(">=", &left.plus(-1)),
                encoder.compare(">=", right),
            );
            format!(
                "(=> {positive} {nonnegative} {})",
                encoder.compare(">=", &(product - right))
            )
        };
        encoder.assert_text(&text);
    }
}
