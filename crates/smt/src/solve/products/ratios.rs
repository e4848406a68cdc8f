//! Conversions at two rates. Whatever bounds `x * n / d` from below also bounds the same amount at a
//! higher rate `n' / d'`. Derived from signs alone, that would take products of three factors.

use num_traits::Signed;

use super::Lemma;
use super::material::{Material, Quotient};
use crate::solve::encode::Encoder;
use crate::solve::polynomial::{Monomials, Polynomial};
use crate::solve::valuation::Valuation;

const MOST_COMPARISONS: usize = 24;

/// A quotient of `amount * own.0` by `own.1`, and a rate like `own` that the query also uses.
#[derive(Clone)]
pub(super) struct Comparison {
    quotient: Polynomial,
    amount: Polynomial,
    own: (Polynomial, Polynomial),
    other: (Polynomial, Polynomial),
    /// Positive when the other rate is the higher one.
    pub(super) gap: Polynomial,
}

pub(super) fn comparisons(material: &Material, monomials: &mut Monomials) -> Vec<Comparison> {
    let mut conversions = Vec::new();
    for Quotient {
        atom,
        divisor,
        excess,
    } in material
        .quotients
        .iter()
        .filter(|q| !q.divisor.is_constant())
    {
        let dividend = excess + &monomials.multiply(&(*atom).into(), divisor);
        let dividend = monomials.nonlinear_part(&dividend);
        for product in &material.products {
            let whole = monomials.multiply(&product.factor, &product.cofactor);
            if monomials.nonlinear_part(&whole) == dividend {
                conversions.push((*atom, &product.factor, &product.cofactor, divisor));
            }
        }
    }
    let mut found: Vec<Comparison> = Vec::new();
    for &(atom, amount, n, d) in &conversions {
        for (m, e) in conversions
            .iter()
            .flat_map(|&(_, _, m, e)| [(m, e), (e, m)])
        {
            if !monomials.overlap(n, m) || !monomials.overlap(d, e) {
                continue;
            }
            let (quotient, gap) = (
                Polynomial::from(atom),
                &monomials.multiply(m, d) - &monomials.multiply(n, e),
            );
            let is_new = !found
                .iter()
                .any(|known| known.quotient == quotient && known.gap == gap);
            if !gap.is_constant() && is_new && found.len() < MOST_COMPARISONS {
                let (own, other) = ((n.clone(), d.clone()), (m.clone(), e.clone()));
                found.push(Comparison {
                    quotient,
                    amount: amount.clone(),
                    own,
                    other,
                    gap,
                });
            }
        }
    }
    found
}

/// With `slack = x * n - bound * d`, and `slack'` the same at the other rate,
/// `d * slack' = x * gap + d' * slack`. So where the gap and the slack agree in sign, so does `slack'`.
pub(super) fn broken(
    material: &Material,
    encoder: &mut Encoder,
    valuation: &Valuation,
) -> Vec<Lemma> {
    let mut lemmas = Vec::new();
    for Comparison {
        quotient,
        amount,
        own,
        other,
        gap,
    } in &material.rates
    {
        for bound in [-1, 0, 1].map(|step| quotient.plus(step)) {
            let [slack, carried] = [own, other].map(|(n, d)| {
                &encoder.monomials.multiply(amount, n) - &encoder.monomials.multiply(&bound, d)
            });
            if valuation.polynomial(encoder, &slack).abs() > valuation.polynomial(encoder, &own.1) {
                continue;
            }
            for (gap, slack, carried) in [(-gap, -&slack, -&carried), (gap.clone(), slack, carried)]
            {
                let pair = [0, -1].map(|strictness| Lemma {
                    premises: vec![
                        amount.clone(),
                        own.1.plus(-1),
                        other.1.plus(-1),
                        gap.clone(),
                        slack.plus(strictness),
                    ],
                    conclusion: carried.plus(strictness),
                });
                if pair.iter().any(|lemma| lemma.is_broken(encoder, valuation)) {
                    lemmas.extend(pair);
                }
            }
        }
    }
    lemmas
}
