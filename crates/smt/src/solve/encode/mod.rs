//! Terms as polynomials over atoms, and those as SMT-LIB.
//!
//! Every atom stands for a term, and all that is asserted about it is true of that term. Names in
//! the text are numbers: `v` for monomials, `b` for conditions and `q` for quantifiers.

mod division;
mod print;
mod slices;

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use self::print::connective;
use super::polynomial::{Monomial, Monomials, Polynomial};
use crate::number::exact_log2;
use crate::{Function, Interval, Node, Term};

/// Past these, a product's operands get names instead of being multiplied out.
const LARGEST_EXPANSION: usize = 160;
const HIGHEST_DEGREE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    /// Each monomial is an unrelated integer.
    Linear,
    /// Products and quotients are left to Z3 as they were written.
    Native,
    /// Z3 multiplies the atoms of each monomial.
    Expanded,
}

#[derive(Clone)]
pub(super) struct Atom {
    pub(super) meaning: Term,
    pub(super) definition: Definition,
}

#[derive(Clone)]
pub(super) enum Definition {
    /// Known by its range, and by lemmas.
    Opaque,
    Named(Polynomial),
    Choice(Term, Term, Term),
    Product(Polynomial, Polynomial),
    Quotient(Division),
    Remainder(Division),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Division {
    pub(super) dividend: Term,
    pub(super) divisor: Term,
    pub(super) rounding: Rounding,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Rounding {
    Euclidean,
    /// One more than the Euclidean quotient if there is a remainder.
    Up,
    TowardZero,
}

impl Division {
    /// The operation in the query that this comes from.
    pub(super) fn term(&self) -> Term {
        match self.rounding {
            Rounding::TowardZero => self.dividend.div_toward_zero(self.divisor),
            _ => self.dividend.div_euclid(self.divisor),
        }
    }
}

#[derive(Clone)]
pub(super) struct Encoder {
    style: Style,
    pub(super) monomials: Monomials,
    pub(super) atoms: FxHashMap<Monomial, Atom>,
    pub(super) polynomials: FxHashMap<Term, Polynomial>,
    /// By dividend, divisor and rounding.
    quotients: FxHashMap<(Polynomial, Polynomial, Rounding), Monomial>,
    /// The pieces of each sliced term, by their lowest bit.
    pieces: FxHashMap<Term, BTreeMap<u32, Polynomial>>,
    /// Entries of tables with one of their slices, by table, offset and width.
    entry_slices: FxHashMap<(Function, u32, u32), Vec<(Term, Polynomial)>>,
    /// A monomial is declared and defined when it is first printed, so one that cancels costs nothing.
    pub(super) declared: Vec<Monomial>,
    is_declared: FxHashSet<Monomial>,
    conditions: FxHashSet<Term>,
    pub(super) quantifiers: Vec<Term>,
    /// Applications, hashes, powers and bit operations, which [`super::axioms`] refines.
    pub(super) opaque: Vec<Term>,
    /// Ranges that follow from the assertions, for bounding products.
    pub(super) ranges: FxHashMap<Term, Interval>,
    text: String,
}

impl Encoder {
    pub(super) fn new(style: Style) -> Self {
        Self {
            style,
            monomials: Monomials::new(),
            atoms: FxHashMap::default(),
            polynomials: FxHashMap::default(),
            quotients: FxHashMap::default(),
            pieces: FxHashMap::default(),
            entry_slices: FxHashMap::default(),
            declared: Vec::new(),
            is_declared: FxHashSet::default(),
            conditions: FxHashSet::default(),
            quantifiers: Vec::new(),
            opaque: Vec::new(),
            ranges: FxHashMap::default(),
            text: String::new(),
        }
    }

    pub(super) fn polynomial(&mut self, term: Term) -> Polynomial {
        if let Some(known) = self.polynomials.get(&term) {
            return known.clone();
        }
        let polynomial = self.expand(term);
        self.polynomials.insert(term, polynomial.clone());
        polynomial
    }

    fn expand(&mut self, term: Term) -> Polynomial {
        match *term.node() {
            Node::Int(ref value) => Polynomial::constant(value.clone()),
            Node::Sum(ref sum) => {
                let mut terms = vec![(Monomial::ONE, sum.constant.clone())];
                for (part, by) in &sum.terms {
                    let part = self.polynomial(*part);
                    terms.extend(part.terms().iter().map(|(monomial, c)| (*monomial, c * by)));
                }
                terms.into_iter().collect()
            }
            Node::Mul(a, b) if self.style == Style::Native => {
                let definition = Definition::Product(self.polynomial(a), self.polynomial(b));
                self.atom(term, definition).into()
            }
            Node::Mul(a, b) => {
                let (a, b) = self.operands(a, b);
                self.monomials.multiply(&a, &b)
            }
            Node::Div(dividend, divisor) => match shift_of(divisor) {
                Some(shift) => self.slice(dividend, shift, None),
                None => self.quotient(term, dividend, divisor, Rounding::Euclidean),
            },
            Node::Mod(dividend, divisor) => match shift_of(divisor) {
                Some(shift) => self.slice(dividend, 0, Some(shift)),
                None => {
                    let division = Division {
                        dividend,
                        divisor,
                        rounding: Rounding::Euclidean,
                    };
                    self.atom(term, Definition::Remainder(division)).into()
                }
            },
            Node::Quot(a, b) => self.quotient(term, a, b, Rounding::TowardZero),
            Node::Bits { of, offset, width } => self.bits(term, of, offset, width),
            Node::Signed { of, width } => self.signed(term, of, width),
            Node::Fields(ref fields) => self.fields(fields),
            Node::Bitwise(op, a, b) => self.bitwise(term, op, a, b),
            Node::Ite(condition, a, b) => self
                .rounding_up(condition, a, b)
                .unwrap_or_else(|| self.atom(term, Definition::Choice(condition, a, b)).into()),
            _ => self.atom(term, Definition::Opaque).into(),
        }
    }

    fn atom(&mut self, meaning: Term, definition: Definition) -> Monomial {
        let atom = self.monomials.new_atom();
        self.atoms.insert(
            atom,
            Atom {
                meaning,
                definition,
            },
        );
        atom
    }

    /// Two factors in a form whose product is of modest size.
    pub(super) fn operands(&mut self, a: Term, b: Term) -> (Polynomial, Polynomial) {
        loop {
            let (p, q) = (self.polynomial(a), self.polynomial(b));
            let size = |p: &Polynomial| (self.monomials.degree(p), p.terms().len());
            let (first, second) = (size(&p), size(&q));
            if first.0 + second.0 <= HIGHEST_DEGREE && first.1 * second.1 <= LARGEST_EXPANSION {
                return (p, q);
            }
            let (term, value) = if first > second { (a, p) } else { (b, q) };
            let name = self.atom(term, Definition::Named(value));
            self.polynomials.insert(term, name.into());
        }
    }

    fn quotient(
        &mut self,
        meaning: Term,
        dividend: Term,
        divisor: Term,
        rounding: Rounding,
    ) -> Polynomial {
        let key = (
            self.polynomial(dividend),
            self.polynomial(divisor),
            rounding,
        );
        if let Some(&known) = self.quotients.get(&key) {
            return known.into();
        }
        let division = Division {
            dividend,
            divisor,
            rounding,
        };
        let atom = self.atom(meaning, Definition::Quotient(division));
        self.quotients.insert(key, atom);
        atom.into()
    }

    /// Writes the flag of a remainder as ceiling minus floor. Added to the floor, it leaves one atom.
    fn rounding_up(&mut self, condition: Term, exact: Term, inexact: Term) -> Option<Polynomial> {
        let Node::Eq(remainder, ref value) = *condition.node() else {
            return None;
        };
        let Node::Mod(dividend, divisor) = *remainder.node() else {
            return None;
        };
        let step = (inexact - exact).as_int().filter(|_| value.is_zero())?;
        let floor = dividend.div_euclid(divisor);
        let ceiling = self.quotient(floor + (!condition).flag(), dividend, divisor, Rounding::Up);
        let flag = &ceiling - &self.polynomial(floor);
        Some(&self.polynomial(exact) + &flag.scaled(&step))
    }

    pub(super) fn is_declared(&self, monomial: Monomial) -> bool {
        monomial == Monomial::ONE || self.is_declared.contains(&monomial)
    }

    /// For traces.
    pub(super) fn describe(&self, polynomial: &Polynomial) -> String {
        let summand = |(monomial, by): &(Monomial, BigInt)| {
            let atoms = self.monomials.factors(*monomial).iter();
            atoms.fold(format!("{by:+}"), |text, atom| {
                format!("{text}*{:.0}", self.atoms[atom].meaning)
            })
        };
        polynomial
            .terms()
            .iter()
            .map(summand)
            .collect::<Vec<_>>()
            .join(" ")
    }

    pub(super) fn take_text(&mut self) -> String {
        std::mem::take(&mut self.text)
    }
}

/// `n` when the divisor is `2^n`.
fn shift_of(divisor: Term) -> Option<u32> {
    exact_log2(
        &divisor
            .as_int()
            .filter(|value| value.is_positive() && *value != BigInt::one())?,
    )
}
