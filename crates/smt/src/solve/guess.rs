//! Models found without Z3, by repairing one broken assertion after another.

use std::cell::RefCell;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, Zero};
use rustc_hash::FxHashSet;

use super::model::{Model, Tables};
use crate::{Evaluator, Function, Interval, Node, Term};

const REPAIRS: usize = 24;
/// How many terms one repair may visit.
const REPAIR_STEPS: u32 = 64;

pub(super) type Point = (Function, Vec<BigInt>);

/// Tries the smallest inputs, changing each at most once.
pub(super) fn guess(assertions: &[Term]) -> Option<Model> {
    repaired(assertions, Tables::default(), FxHashSet::default(), REPAIRS).map(Model::from)
}

/// Makes the assertions hold by changing inputs that are not `changed` yet. The result lists every
/// point that they read.
pub(super) fn repaired(
    assertions: &[Term],
    mut tables: Tables,
    mut changed: FxHashSet<Point>,
    repairs: usize,
) -> Option<Tables> {
    for _ in 0..=repairs {
        let read = RefCell::new(Vec::new());
        let mut repair = Repair {
            evaluator: Evaluator::new(|function: &Function, arguments: &[BigInt]| {
                read.borrow_mut()
                    .push((function.clone(), arguments.to_vec()));
                tables.apply(function, arguments)
            }),
            changed: &changed,
            steps: REPAIR_STEPS,
        };
        let Some(&broken) = assertions
            .iter()
            .find(|&&term| repair.evaluator.holds(term) != Some(true))
        else {
            for (function, arguments) in read.take() {
                let value = tables.apply(&function, &arguments);
                tables.set(&function, arguments, value);
            }
            return Some(tables);
        };
        let (point, value) = repair.flip(broken)?;
        tables.set(&point.0, point.1.clone(), value);
        changed.insert(point);
    }
    None
}

struct Repair<'a, F> {
    evaluator: Evaluator<F>,
    changed: &'a FxHashSet<Point>,
    steps: u32,
}

impl<F: FnMut(&Function, &[BigInt]) -> BigInt> Repair<'_, F> {
    /// A change to one input that is likely to give the condition the other truth value.
    fn flip(&mut self, condition: Term) -> Option<(Point, BigInt)> {
        self.steps = self.steps.checked_sub(1)?;
        let holds = self.evaluator.holds(condition)?;
        match *condition.node() {
            Node::Not(inner) => self.flip(inner),
            Node::Le(key, ref bound) if holds => self.steer(key, &Interval::at_least(bound + 1)),
            Node::Le(key, ref bound) => self.steer(key, &Interval::at_most(bound.clone())),
            Node::Eq(key, ref value) if holds => self
                .steer(key, &Interval::at_least(value + 1))
                .or_else(|| self.steer(key, &Interval::at_most(value - 1))),
            Node::Eq(key, ref value) => self.steer(key, &Interval::point(value.clone())),
            Node::And(ref parts) => parts.iter().find_map(|&part| {
                (self.evaluator.holds(part)? == holds).then(|| self.flip(part))?
            }),
            Node::Ite(choice, a, b) => {
                let arm = if self.evaluator.holds(choice)? { a } else { b };
                self.flip(arm).or_else(|| self.flip(choice))
            }
            _ => None,
        }
    }

    /// A change to one input that is likely to bring the term into the target.
    fn steer(&mut self, term: Term, target: &Interval) -> Option<(Point, BigInt)> {
        self.steps = self.steps.checked_sub(1)?;
        let target = target.intersect(&term.range());
        if target.is_empty() {
            return None;
        }
        let value = self.evaluator.value(term)?;
        match *term.node() {
            Node::Apply(ref function, ref arguments) => {
                let arguments = arguments
                    .iter()
                    .map(|&a| self.evaluator.value(a))
                    .collect::<Option<_>>()?;
                let point = (function.clone(), arguments);
                (!self.changed.contains(&point))
                    .then(|| (point, super::model::nearest(&target, value)))
            }
            Node::Sum(ref sum) => sum.terms.iter().rev().find_map(|(part, by)| {
                let rest = &value - self.evaluator.value(*part)? * by;
                self.steer(*part, &target.solve(by, &rest))
            }),
            Node::Ite(choice, a, b) => {
                let arm = if self.evaluator.holds(choice)? { a } else { b };
                self.steer(arm, &target).or_else(|| self.flip(choice))
            }
            Node::Mul(a, b) => [(a, b), (b, a)].into_iter().find_map(|(part, other)| {
                match self.evaluator.value(other)? {
                    by if by.is_zero() => self.steer(other, &Interval::at_least(1)),
                    by => self.steer(part, &target.solve(&by, &BigInt::ZERO)),
                }
            }),
            Node::Div(a, b) => match self.evaluator.value(b)? {
                by if by.is_positive() => {
                    self.steer(a, &Interval::new(0, &by - 1).plus_scaled(&target, &by))
                }
                _ => self.steer(b, &Interval::at_least(1)),
            },
            Node::Bits { of, offset, .. } => {
                let step = (super::model::nearest(&target, value.clone()) - value) << offset;
                let wanted = self.evaluator.value(of)? + step;
                self.steer(of, &Interval::point(wanted))
            }
            Node::Mod(a, b) => {
                let (dividend, by) = (self.evaluator.value(a)?, self.evaluator.value(b)?);
                let rest = super::model::nearest(&target, value);
                by.is_positive().then(|| {
                    self.steer(a, &Interval::point(dividend.prev_multiple_of(&by) + rest))
                })?
            }
            _ => None,
        }
    }
}
