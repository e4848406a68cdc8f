//! What is known on one path: ranges of terms, and conditions that hold.
//!
//! Terms are shared between paths, so nothing learned here is ever stored on a term.

use std::cell::RefCell;
use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};
use rustc_hash::FxHashMap;

use crate::linear::Scaled;
use crate::number::power_of_two;
use crate::range::range_of;
use crate::{Interval, Linear, Node, Term};

/// How far below a term its range is recomputed. Deeper terms keep what was noted about them.
const RANGE_DEPTH: u32 = 10;
/// A condition over at most this many atoms is split into cases, to find what they all imply.
const CASE_ATOMS: usize = 7;
/// A bound on a sum of at most this many terms is carried to each of them.
const NARROWED_PARTS: usize = 3;

#[derive(Default)]
pub struct Facts {
    /// Keyed by [`Scaled::key`].
    ranges: Rc<FxHashMap<Term, Rc<Interval>>>,
    truths: Rc<FxHashMap<Term, bool>>,
    pub(crate) memo: RefCell<Memo>,
}

/// Facts only grow, so a stale answer here is less precise but never wrong.
#[derive(Default)]
pub(crate) struct Memo {
    ranges: FxHashMap<Term, Rc<Interval>>,
    decided: FxHashMap<Term, Term>,
    pub(crate) refreshed: FxHashMap<Term, Term>,
    pub(crate) bits: FxHashMap<(Term, u32, u32), Term>,
}

impl Clone for Facts {
    fn clone(&self) -> Self {
        Self {
            ranges: self.ranges.clone(),
            truths: self.truths.clone(),
            memo: RefCell::default(),
        }
    }
}

impl Facts {
    pub fn range(&self, term: Term) -> Rc<Interval> {
        self.range_within(term, RANGE_DEPTH)
    }

    /// The term's value, if the facts leave it only one.
    pub fn constant(&self, term: Term) -> Option<BigInt> {
        self.range(term).as_point().cloned()
    }

    /// The constant in place of a term that has only one value here.
    pub fn pinned(&self, term: Term) -> Term {
        if term.is_int_constant() {
            term
        } else {
            self.constant(term).map_or(term, Term::int)
        }
    }

    /// The arm that the facts select, if the term is a choice.
    pub fn chosen(&self, mut term: Term) -> Term {
        while let Some((condition, a, b)) = term.as_choice()
            && let Some(holds) = self.decide(condition).as_bool()
        {
            term = if holds { a } else { b };
        }
        term
    }

    fn range_within(&self, term: Term, depth: u32) -> Rc<Interval> {
        let entry = term.entry();
        let noted = self.ranges.get(&term);
        match &entry.node {
            Node::Int(_) => return entry.range.clone(),
            Node::Apply(..) | Node::Hash { .. } => return noted.unwrap_or(&entry.range).clone(),
            _ => {}
        }
        if let Some(range) = self.memo.borrow().ranges.get(&term) {
            return range.clone();
        }
        if depth == 0 {
            return noted.unwrap_or(&entry.range).clone();
        }
        let below = |child| self.range_within(child, depth - 1);
        let range = match &entry.node {
            Node::Sum(sum) => self.range_of_sum(&entry.node, sum, depth),
            Node::Ite(condition, a, b) => match self.decide_within(*condition, depth / 2).as_bool()
            {
                Some(holds) => Interval::clone(&below(if holds { *a } else { *b })),
                None => range_of(&entry.node, below),
            },
            node => range_of(node, below),
        };
        let range = Rc::new(noted.map(|noted| noted.intersect(&range)).unwrap_or(range));
        self.memo.borrow_mut().ranges.insert(term, range.clone());
        range
    }

    fn range_of_sum(&self, node: &Node, sum: &Linear, depth: u32) -> Interval {
        let is_key = sum.constant.is_zero() && sum.content().is_some_and(|factor| factor.is_one());
        if !is_key
            && let Some(Scaled {
                key,
                factor,
                offset,
            }) = sum.clone().into_scaled()
        {
            return Interval::point(offset).plus_scaled(&self.range_within(key, depth), &factor);
        }
        let direct = range_of(node, |child| self.range_within(child, depth - 1));
        match self.without_rounding(sum, depth - 1) {
            Some((exact, slack)) => direct.intersect(
                &slack.plus_scaled(&self.range_within(exact, depth - 1), &BigInt::one()),
            ),
            None => direct,
        }
    }

    /// Writes each `d * (x / d)` as `x` less a remainder, so that a length cancels its padded form.
    fn without_rounding(&self, sum: &Linear, depth: u32) -> Option<(Term, Interval)> {
        let mut rewritten: Option<(Linear, Interval)> = None;
        for (term, coefficient) in sum.terms.iter().filter(|_| sum.terms.len() > 1) {
            let (dividend, divisor) = match *term.node() {
                Node::Bits { of, offset, width }
                    if offset > 0 && self.range_within(of, depth).fits(offset + width) =>
                {
                    (of, power_of_two(offset))
                }
                Node::Div(a, b) => match b.as_int().filter(Signed::is_positive) {
                    Some(divisor) => (a, divisor),
                    None => continue,
                },
                _ => continue,
            };
            if (coefficient % &divisor).is_zero() {
                let (mut exact, slack) =
                    rewritten.unwrap_or_else(|| (sum.clone(), Interval::new(0, 0)));
                let factor = coefficient / &divisor;
                exact.add(*term, &-coefficient);
                exact.add(dividend, &factor);
                let slack = slack.plus_scaled(&Interval::new(0, divisor - 1), &-factor);
                rewritten = Some((exact, slack));
            }
        }
        rewritten.map(|(exact, slack)| (exact.into(), slack))
    }

    /// Records a range that follows from the path, such as that of a value by its type.
    pub fn note(&mut self, term: Term, range: &Interval) {
        if !term.range().is_within(range) {
            self.narrow(term, range);
        }
    }

    /// Returns whether the term still has a possible value.
    fn narrow(&mut self, term: Term, range: &Interval) -> bool {
        let Some(Scaled {
            key,
            factor,
            offset,
        }) = Linear::of(term).into_scaled()
        else {
            return term.range().is_within(range);
        };
        let narrowed = Rc::new(self.range(key).intersect(&range.solve(&factor, &offset)));
        let possible = !narrowed.is_empty();
        let memo = self.memo.get_mut();
        memo.ranges.remove(&term);
        memo.ranges.insert(key, narrowed.clone());
        if self.ranges.get(&key) != Some(&narrowed) {
            Rc::make_mut(&mut self.ranges).insert(key, narrowed);
        }
        possible
    }

    /// A condition that agrees with the given one wherever the facts hold.
    pub fn decide(&self, condition: Term) -> Term {
        self.decide_within(condition, RANGE_DEPTH)
    }

    fn decide_within(&self, condition: Term, depth: u32) -> Term {
        if let Some(&holds) = self.truths.get(&condition) {
            return Term::bool(holds);
        }
        if let Some(&decided) = self.memo.borrow().decided.get(&condition) {
            return decided;
        }
        let decided = match &*condition.node() {
            Node::Not(inner) => return !self.decide_within(*inner, depth),
            _ if depth == 0 => return condition,
            Node::Le(key, bound) => match self.range_within(*key, depth) {
                range if range.is_at_most(bound) => Term::bool(true),
                range if range.is_above(bound) => Term::bool(false),
                _ => condition,
            },
            Node::Eq(key, value) => match self.range_within(*key, depth) {
                range if !range.contains(value) => Term::bool(false),
                range if range.as_point().is_some() => Term::bool(true),
                _ => condition,
            },
            Node::And(_) | Node::Ite(..) => {
                condition.map_children(|part| self.decide_within(part, depth - 1))
            }
            _ => return condition,
        };
        if depth > RANGE_DEPTH / 2 {
            self.memo.borrow_mut().decided.insert(condition, decided);
        }
        decided
    }

    /// Learns that the condition holds. Returns what it adds to the earlier facts: `true` if it was
    /// known, and `false` if it cannot hold, in which case these facts must be dropped.
    pub fn assume(&mut self, condition: Term) -> Term {
        let condition = self.decide(condition);
        if condition.as_bool().is_some() {
            return condition;
        }
        if let Node::And(parts) = &*condition.node() {
            let added = Term::all(parts.iter().map(|&part| self.assume(part)));
            self.set(condition, true);
            return added;
        }
        let Some(implied) = self.implied_literals(condition) else {
            return Term::bool(false);
        };
        if !implied.iter().all(|&literal| self.set(literal, true)) {
            return Term::bool(false);
        }
        let rest = self.decide(condition);
        let rest = if self.implied_literals(!rest).is_none() {
            Term::bool(true)
        } else {
            rest
        };
        if rest.is_false() || !self.set(rest, true) || !self.set(condition, true) {
            return Term::bool(false);
        }
        Term::all(implied.into_iter().chain([rest]))
    }

    /// These facts and a condition, unless it cannot hold. What is known of a choice then goes for
    /// the arm that the condition selects.
    pub fn in_case(&self, condition: Term) -> Option<Facts> {
        let mut case = self.clone();
        if case.assume(condition).is_false() {
            return None;
        }
        for (&key, range) in self.ranges.iter() {
            let arm = case.chosen(key);
            if arm != key {
                case.note(arm, range);
            }
        }
        *case.memo.get_mut() = Memo::default();
        Some(case)
    }

    /// The comparisons that hold in every case of the condition; `None` if it has no case.
    fn implied_literals(&self, condition: Term) -> Option<Vec<Term>> {
        let mut atoms = Vec::new();
        if !collect_atoms(condition, &mut atoms, &mut (4 * CASE_ATOMS)) || atoms.len() < 2 {
            return Some(Vec::new());
        }
        let mut cases = Vec::new();
        self.split_cases(condition, &atoms, 0, &mut cases);
        let excluded = |literal: &Term| {
            cases
                .iter()
                .all(|case| case.supposing(!*literal, &atoms).is_none())
        };
        let literals = atoms.iter().flat_map(|&atom| [atom, !atom]);
        (!cases.is_empty()).then(|| literals.filter(excluded).collect())
    }

    fn split_cases(&self, condition: Term, atoms: &[Term], next: usize, cases: &mut Vec<Facts>) {
        let condition = self.decide(condition);
        match atoms.get(next) {
            _ if condition.is_false() => {}
            Some(&atom) if !condition.is_true() => {
                for case in [atom, !atom]
                    .map(|literal| self.supposing(literal, atoms))
                    .iter()
                    .flatten()
                {
                    case.split_cases(condition, atoms, next + 1, cases);
                }
            }
            _ => cases.push(self.clone()),
        }
    }

    /// These facts with one more literal, unless that leaves one of the atoms' terms no value.
    fn supposing(&self, literal: Term, atoms: &[Term]) -> Option<Facts> {
        if let Some(holds) = self.decide(literal).as_bool() {
            return holds.then(|| self.clone());
        }
        let mut case = self.clone();
        let possible = case.set(literal, true)
            && atoms.iter().all(|atom| match &*atom.node() {
                Node::Le(key, _) | Node::Eq(key, _) => !case.range(*key).is_empty(),
                _ => true,
            });
        possible.then_some(case)
    }

    /// Returns whether that is consistent with what is known.
    fn set(&mut self, condition: Term, holds: bool) -> bool {
        match &*condition.node() {
            Node::Bool(value) => return *value == holds,
            Node::Not(inner) => return self.set(*inner, !holds),
            _ => {}
        }
        if let Some(known) = Rc::make_mut(&mut self.truths).insert(condition, holds) {
            return known == holds;
        }
        let possible = match &*condition.node() {
            Node::Le(key, bound) if holds => self.narrow(*key, &Interval::at_most(bound.clone())),
            Node::Le(key, bound) => self.narrow(*key, &Interval::at_least(bound + 1)),
            Node::Eq(key, value) if holds => self.narrow(*key, &Interval::point(value.clone())),
            Node::Eq(key, value) => match self.range(*key) {
                range if range.low.as_ref() == Some(value) => {
                    self.narrow(*key, &Interval::at_least(value + 1))
                }
                range if range.high.as_ref() == Some(value) => {
                    self.narrow(*key, &Interval::at_most(value - 1))
                }
                _ => true,
            },
            Node::And(parts) if holds => parts.iter().all(|&part| self.set(part, true)),
            _ => true,
        };
        *self.memo.get_mut() = Memo::default();
        possible && self.narrow_parts(condition)
    }

    /// Carries what was learned about a short sum to its terms: `i < n` bounds `i` as `n` is bounded.
    fn narrow_parts(&mut self, comparison: Term) -> bool {
        let (Node::Le(key, _) | Node::Eq(key, _)) = *comparison.node() else {
            return true;
        };
        let Node::Sum(ref sum) = *key.node() else {
            return true;
        };
        let whole = self.range(key);
        let possible = sum.terms.len() > NARROWED_PARTS
            || sum.terms.iter().all(|(part, factor)| {
                let others = sum.terms.iter().filter(|(other, _)| other != part);
                let range = others
                    .fold(Interval::clone(&whole), |range, (other, by)| {
                        range.plus_scaled(&self.range(*other), &-by)
                    })
                    .solve(factor, &BigInt::zero());
                self.range(*part).is_within(&range) || self.narrow(*part, &range)
            });
        *self.memo.get_mut() = Memo::default();
        possible
    }

    /// What holds on both paths.
    pub fn join(&self, other: &Facts) -> Facts {
        let mut ranges = self.ranges.clone();
        if !Rc::ptr_eq(&self.ranges, &other.ranges) {
            let only_other = other
                .ranges
                .iter()
                .filter(|(key, _)| !self.ranges.contains_key(key));
            let joined = self
                .ranges
                .iter()
                .chain(only_other)
                .filter_map(|(&key, range)| {
                    let shared = |facts: &Facts| {
                        facts.ranges.get(&key).is_some_and(|r| Rc::ptr_eq(r, range))
                    };
                    if shared(self) && shared(other) {
                        return Some((key, range.clone()));
                    }
                    let hull = self.range(key).hull(&other.range(key));
                    (!key.range().is_within(&hull)).then(|| (key, Rc::new(hull)))
                });
            ranges = Rc::new(joined.collect());
        }
        let truths = self
            .truths
            .iter()
            .filter(|(term, holds)| other.truths.get(term) == Some(holds));
        let truths = Rc::new(truths.map(|(&term, &holds)| (term, holds)).collect());
        Facts {
            ranges,
            truths,
            memo: RefCell::default(),
        }
    }
}

/// Returns whether the condition was small enough to list all its atoms.
fn collect_atoms(condition: Term, atoms: &mut Vec<Term>, steps: &mut usize) -> bool {
    if *steps == 0 {
        return false;
    }
    *steps -= 1;
    match &*condition.node() {
        node @ (Node::Not(_) | Node::And(_) | Node::Ite(..)) => node
            .children()
            .into_iter()
            .all(|part| collect_atoms(part, atoms, steps)),
        _ => {
            if !atoms.contains(&condition) {
                atoms.push(condition);
            }
            atoms.len() <= CASE_ATOMS
        }
    }
}
