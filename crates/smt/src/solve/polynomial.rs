//! Polynomials over atoms, seen as linear forms over monomials.

use std::collections::BTreeMap;
use std::ops::{Add, Neg, Sub};
use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};
use rustc_hash::FxHashMap;

/// The number one, an atom, or a product of atoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Monomial(u32);

/// Sorted by monomial, with no zero coefficient.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Polynomial(Rc<[(Monomial, BigInt)]>);

#[derive(Clone)]
pub(super) struct Monomials {
    factors: Vec<Rc<[Monomial]>>,
    by_factors: FxHashMap<Rc<[Monomial]>, Monomial>,
    products: FxHashMap<(Monomial, Monomial), Monomial>,
}

impl Monomial {
    pub(super) const ONE: Self = Self(0);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

impl Monomials {
    pub(super) fn new() -> Self {
        Self {
            factors: vec![Rc::default()],
            by_factors: FxHashMap::default(),
            products: FxHashMap::default(),
        }
    }

    pub(super) fn new_atom(&mut self) -> Monomial {
        let atom = Monomial(self.factors.len() as u32);
        self.factors.push(Rc::new([atom]));
        atom
    }

    /// Its atoms, oldest first, with repeats.
    pub(super) fn factors(&self, monomial: Monomial) -> &[Monomial] {
        &self.factors[monomial.index()]
    }

    pub(super) fn degree(&self, polynomial: &Polynomial) -> usize {
        let degrees = polynomial
            .monomials()
            .map(|monomial| self.factors(monomial).len());
        degrees.max().unwrap_or(0)
    }

    pub(super) fn atoms(&self, polynomial: &Polynomial) -> Vec<Monomial> {
        let mut atoms: Vec<_> = polynomial
            .monomials()
            .flat_map(|m| self.factors(m))
            .copied()
            .collect();
        atoms.sort_unstable();
        atoms.dedup();
        atoms
    }

    /// Whether the two have an atom in common.
    pub(super) fn overlap(&self, a: &Polynomial, b: &Polynomial) -> bool {
        let in_b = |atom| {
            b.monomials()
                .any(|other| self.factors(other).contains(atom))
        };
        a.monomials()
            .flat_map(|monomial| self.factors(monomial))
            .any(in_b)
    }

    pub(super) fn times(&mut self, a: Monomial, b: Monomial) -> Monomial {
        let (a, b) = (a.min(b), a.max(b));
        if a == Monomial::ONE {
            return b;
        }
        if let Some(&known) = self.products.get(&(a, b)) {
            return known;
        }
        let mut factors = [self.factors(a), self.factors(b)].concat();
        factors.sort_unstable();
        let product = *self
            .by_factors
            .entry(factors.into())
            .or_insert_with_key(|factors| {
                self.factors.push(factors.clone());
                Monomial(self.factors.len() as u32 - 1)
            });
        self.products.insert((a, b), product);
        product
    }

    pub(super) fn nonlinear_part(&self, polynomial: &Polynomial) -> Polynomial {
        let terms = polynomial.terms().iter();
        Polynomial(
            terms
                .filter(|(monomial, _)| self.factors(*monomial).len() > 1)
                .cloned()
                .collect(),
        )
    }

    /// The largest polynomial whose product with `divisor` has all its nonlinear terms in `dividend`.
    pub(super) fn divide(&mut self, dividend: &Polynomial, divisor: &Polynomial) -> Polynomial {
        let Some((lead, scale)) = divisor.terms().last() else {
            return divisor.clone();
        };
        let mut quotient = Vec::new();
        for (monomial, by) in dividend.terms() {
            let Some(rest) = self
                .without(*monomial, *lead)
                .filter(|_| (by % scale).is_zero())
            else {
                continue;
            };
            let times = by / scale;
            let mut others = divisor
                .terms()
                .iter()
                .filter(|(other, _)| *other != Monomial::ONE);
            if others.all(|(other, c)| {
                dividend.coefficient(self.times(rest, *other)) == Some(&(c * &times))
            }) {
                quotient.push((rest, times));
            }
        }
        quotient.into_iter().collect()
    }

    /// `monomial / factor`, if that leaves no remainder.
    pub(super) fn without(&mut self, monomial: Monomial, factor: Monomial) -> Option<Monomial> {
        let factors = self.factors(monomial);
        if !self
            .factors(factor)
            .iter()
            .all(|atom| factors.contains(atom))
        {
            return None;
        }
        let mut rest = factors.to_vec();
        for atom in self.factors(factor) {
            rest.remove(rest.iter().position(|other| other == atom)?);
        }
        Some(
            rest.into_iter()
                .fold(Monomial::ONE, |a, b| self.times(a, b)),
        )
    }

    pub(super) fn multiply(&mut self, a: &Polynomial, b: &Polynomial) -> Polynomial {
        let pairs = a
            .terms()
            .iter()
            .flat_map(|x| b.terms().iter().map(move |y| (x, y)));
        pairs
            .map(|((m, p), (n, q))| (self.times(*m, *n), p * q))
            .collect()
    }
}

impl Polynomial {
    pub(super) fn constant(value: impl Into<BigInt>) -> Self {
        [(Monomial::ONE, value.into())].into_iter().collect()
    }

    pub(super) fn terms(&self) -> &[(Monomial, BigInt)] {
        &self.0
    }

    /// All but the constant.
    pub(super) fn monomials(&self) -> impl Iterator<Item = Monomial> {
        self.0
            .iter()
            .map(|(monomial, _)| *monomial)
            .filter(|&m| m != Monomial::ONE)
    }

    pub(super) fn coefficient(&self, monomial: Monomial) -> Option<&BigInt> {
        let index = self
            .0
            .binary_search_by_key(&monomial, |(monomial, _)| *monomial);
        index.ok().map(|index| &self.0[index].1)
    }

    pub(super) fn is_constant(&self) -> bool {
        self.monomials().next().is_none()
    }

    pub(super) fn constant_part(&self) -> BigInt {
        match self.0.first() {
            Some((Monomial::ONE, value)) => value.clone(),
            _ => BigInt::zero(),
        }
    }

    pub(super) fn scaled(&self, factor: &BigInt) -> Self {
        self.0
            .iter()
            .map(|(monomial, by)| (*monomial, by * factor))
            .collect()
    }

    pub(super) fn plus(&self, constant: impl Into<BigInt>) -> Self {
        self + &Self::constant(constant)
    }

    /// One of this and its negation, the same for both.
    pub(super) fn up_to_sign(&self) -> Self {
        match self.0.last() {
            Some((_, by)) if by.is_negative() => -self,
            _ => self.clone(),
        }
    }
}

impl From<Monomial> for Polynomial {
    fn from(monomial: Monomial) -> Self {
        Self(Rc::new([(monomial, BigInt::one())]))
    }
}

impl FromIterator<(Monomial, BigInt)> for Polynomial {
    fn from_iter<I: IntoIterator<Item = (Monomial, BigInt)>>(terms: I) -> Self {
        let mut sum = BTreeMap::<Monomial, BigInt>::new();
        for (monomial, by) in terms {
            *sum.entry(monomial).or_default() += by;
        }
        Self(sum.into_iter().filter(|(_, by)| !by.is_zero()).collect())
    }
}

impl Add for &Polynomial {
    type Output = Polynomial;

    fn add(self, other: Self) -> Polynomial {
        self.0.iter().chain(other.terms()).cloned().collect()
    }
}

impl Sub for &Polynomial {
    type Output = Polynomial;

    fn sub(self, other: Self) -> Polynomial {
        let negated = other.0.iter().map(|(monomial, by)| (*monomial, -by));
        self.0.iter().cloned().chain(negated).collect()
    }
}

impl Neg for &Polynomial {
    type Output = Polynomial;

    fn neg(self) -> Polynomial {
        Polynomial(
            self.0
                .iter()
                .map(|(monomial, by)| (*monomial, -by))
                .collect(),
        )
    }
}
