//! Ways to pick two polynomials whose product may matter, the most pointed first.

use num_integer::Integer;
use rustc_hash::FxHashSet;

use super::material::{Material, Product, Quotient};
use crate::solve::polynomial::{Monomials, Polynomial};

pub(super) type Pairs = Vec<(Polynomial, Polynomial)>;

/// Takes a known factor out of one nonlinear constraint, or out of two combined. From
/// `q * a >= c * s` and `b * s < a * s - q * a` this finds `(b - a + c) * s`.
pub(super) fn factored(material: &Material, monomials: &mut Monomials) -> Pairs {
    let mut seen = FxHashSet::default();
    let constraints: Vec<_> = material
        .nonlinear
        .iter()
        .map(|whole| (whole, monomials.nonlinear_part(whole)))
        .filter(|(_, part)| !part.is_constant() && seen.insert(part.up_to_sign()))
        .collect();
    let mut sums = Vec::new();
    for (index, (a, x)) in constraints.iter().enumerate() {
        sums.push((*a).clone());
        for (b, y) in constraints[..index]
            .iter()
            .filter(|(_, y)| monomials.overlap(x, y))
        {
            let shared = x
                .terms()
                .iter()
                .find_map(|(monomial, p)| Some((p, y.coefficient(*monomial)?)));
            sums.push(match shared {
                Some((p, q)) => &a.scaled(&(q / p.gcd(q))) - &b.scaled(&(p / p.gcd(q))),
                None => *a - *b,
            });
        }
    }
    let products = material.products.iter();
    let mut pairs: Pairs = products
        .clone()
        .map(|p| (p.factor.clone(), p.cofactor.clone()))
        .collect();
    let mut seen = FxHashSet::default();
    for factor in products
        .map(|p| &p.factor)
        .filter(|factor| seen.insert(*factor))
    {
        let is_about_factor =
            |form: &&Polynomial| form.monomials().all(|m| factor.coefficient(m).is_some());
        let limits: Vec<_> = material
            .comparisons
            .iter()
            .filter(is_about_factor)
            .collect();
        for sum in &sums {
            let rest = monomials.divide(sum, factor);
            if !rest.is_constant() {
                for rest in [rest.plus(-rest.constant_part()), rest] {
                    pairs.extend(limits.iter().map(|&limit| (rest.clone(), limit.clone())));
                    pairs.extend([(rest.clone(), factor.clone()), (factor.clone(), rest)]);
                }
            }
        }
    }
    pairs
}

/// Multiplies a comparison of a quotient by the divisor, and looks for another comparison with which
/// the result factors completely. This is how `shares <= assets` survives a proportional change.
pub(super) fn eliminated(material: &Material, monomials: &mut Monomials) -> Pairs {
    let mut pairs = Pairs::new();
    for Quotient {
        atom,
        divisor,
        excess,
    } in material
        .quotients
        .iter()
        .filter(|q| !q.divisor.is_constant())
    {
        let (goals, others): (Vec<_>, Vec<_>) = material
            .comparisons
            .iter()
            .partition(|form| form.coefficient(*atom).is_some());
        for (goal, by) in goals
            .into_iter()
            .filter_map(|goal| Some((goal, goal.coefficient(*atom)?)))
        {
            let cleared = &monomials.multiply(goal, divisor) + &excess.scaled(by);
            for Product { factor, .. } in material.products.iter().filter(|p| p.factor != *divisor)
            {
                let scale = monomials.divide(&cleared, factor);
                let Some((lead, size)) = factor.terms().last().filter(|_| !scale.is_constant())
                else {
                    continue;
                };
                for other in others.iter().copied().chain([&(factor - divisor)]) {
                    let Some(sign) = other
                        .coefficient(*lead)
                        .filter(|c| c.magnitude() == size.magnitude())
                    else {
                        continue;
                    };
                    let rest = &cleared - &monomials.multiply(&scale, other).scaled(&(sign / size));
                    let last = monomials.divide(&rest, divisor);
                    let left = &rest - &monomials.multiply(&last, divisor);
                    if monomials.degree(&left) < 2 {
                        let steps = [(goal, divisor), (other, &scale), (&last, divisor)];
                        pairs.extend(steps.map(|(a, b)| (a.clone(), b.clone())));
                    }
                }
            }
        }
    }
    pairs
}

/// Signs of the parts of products, comparisons times a factor, and products compared factor by factor.
pub(super) fn pairwise(material: &Material, monomials: &mut Monomials) -> Pairs {
    let mut pairs = times_cofactors(material, &material.comparisons, monomials);
    for Product {
        factor, cofactor, ..
    } in &material.products
    {
        for part in factor.monomials() {
            pairs.push((part.into(), cofactor.clone()));
            pairs.extend(
                cofactor
                    .monomials()
                    .map(|other| (part.into(), other.into())),
            );
        }
    }
    for (p, q) in two_products(material) {
        let difference = &p.factor - &q.factor;
        pairs.extend([
            (difference.clone(), p.cofactor.clone()),
            (difference, q.cofactor.clone()),
        ]);
    }
    pairs
}

/// Three products with related cofactors, and comparisons or differences times comparisons.
pub(super) fn combined(material: &Material, monomials: &mut Monomials) -> Pairs {
    let (mut pairs, mut forms) = (Pairs::new(), material.comparisons.clone());
    let related = |p: &Product, q: &Product| monomials.overlap(&p.cofactor, &q.cofactor);
    for (p, q) in two_products(material).filter(|(p, q)| related(p, q)) {
        let difference = &p.factor - &q.factor;
        for third in &material.products {
            if [p, q]
                .iter()
                .all(|r| r.factor != third.factor && related(r, third))
            {
                let sums = [&difference + &third.factor, &difference - &third.factor];
                pairs.extend(sums.map(|sum| (sum, third.cofactor.clone())));
            }
        }
        forms.push(difference);
    }
    let mut linked = FxHashSet::default();
    for Product {
        factor, cofactor, ..
    } in &material.products
    {
        linked.extend(
            factor
                .monomials()
                .flat_map(|a| cofactor.monomials().map(move |b| (a, b))),
        );
    }
    for form in &forms {
        let is_linked = |other: &&Polynomial| {
            form.monomials()
                .any(|a| other.monomials().any(|b| linked.contains(&(a, b))))
        };
        pairs.extend(
            material
                .comparisons
                .iter()
                .filter(is_linked)
                .map(|other| (form.clone(), other.clone())),
        );
    }
    pairs
}

pub(super) fn bounded(material: &Material, monomials: &mut Monomials) -> Pairs {
    times_cofactors(material, &material.bounds, monomials)
}

pub(super) fn cubic(material: &Material, monomials: &mut Monomials) -> Pairs {
    times_cofactors(material, &material.nonlinear, monomials)
}

fn two_products(material: &Material) -> impl Iterator<Item = (&Product, &Product)> {
    let products = material.products.iter().enumerate();
    products.flat_map(|(index, p)| material.products[index + 1..].iter().map(move |q| (p, q)))
}

/// Each of `forms` that shares an atom with a factor, times that factor's cofactor.
fn times_cofactors(material: &Material, forms: &[Polynomial], monomials: &Monomials) -> Pairs {
    let mut pairs = Pairs::new();
    for Product {
        factor, cofactor, ..
    } in &material.products
    {
        for form in forms.iter().filter(|form| monomials.overlap(form, factor)) {
            pairs.extend([
                (form.clone(), cofactor.clone()),
                (cofactor.clone(), form.clone()),
            ]);
        }
    }
    pairs
}
