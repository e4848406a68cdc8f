//! Bit logic over a few inputs, decided without Z3: each bit of each term is a decision diagram.

mod numbers;
mod order;

use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::Signed;
use proviso_work::Deadline;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attempt::Outcome;
use super::model::{Tables, tabulate};
use crate::diagram::{Diagram, Diagrams};
use crate::number::{as_signed, exact_log2};
use crate::{Node, Term};
use numbers::Number;
use order::Order;

/// About 200 MB.
const MOST_CHOICES: u64 = 3_500_000;

pub(super) fn decide(assertions: &[Term], budget: u64, deadline: Deadline) -> Outcome {
    let Some(order) = &Order::of(assertions) else {
        return Outcome::Stuck;
    };
    let budget = if order.is_bit_logic {
        2 * budget
    } else {
        budget / 16
    };
    let mut circuit = Circuit {
        diagrams: Diagrams::new(budget.min(MOST_CHOICES) as usize),
        order,
        numbers: FxHashMap::default(),
        conditions: FxHashMap::default(),
        deadline,
    };
    let Some(all) = circuit.all_of(assertions) else {
        return match budget < MOST_CHOICES {
            true => Outcome::OutOfBudget,
            false => Outcome::Stuck,
        };
    };
    let Some(set) = circuit.diagrams.least_solution(all) else {
        return Outcome::Unsat;
    };
    let set: FxHashSet<u32> = set.into_iter().collect();
    let value_of = |(&input, variables): (&Term, &Vec<u32>)| {
        let bits = variables
            .iter()
            .rev()
            .map(|bit| u8::from(set.contains(bit)));
        let value = bits.fold(BigInt::ZERO, |value, bit| 2 * value + bit);
        match input.range().is_nonnegative() {
            true => (input, value),
            false => (input, as_signed(&value, variables.len() as u32)),
        }
    };
    let mut inputs: Vec<_> = order.inputs.iter().map(value_of).collect();
    inputs.sort_unstable();
    match tabulate(Tables::default(), &inputs) {
        model if model.satisfies(assertions) => Outcome::Sat(model),
        _ => Outcome::Stuck,
    }
}

/// Its methods give `None` when it runs out of work or time, or meets what it cannot build.
struct Circuit<'a> {
    diagrams: Diagrams,
    order: &'a Order,
    numbers: FxHashMap<Term, Rc<Number>>,
    conditions: FxHashMap<Term, Diagram>,
    deadline: Deadline,
}

impl Circuit<'_> {
    /// The assertions, with each input in its range.
    fn all_of(&mut self, assertions: &[Term]) -> Option<Diagram> {
        let mut all = self.conjunction(assertions)?;
        for &input in self.order.inputs.keys() {
            let (range, value) = (input.range(), self.number(input)?);
            let (low, high) = range.ends()?;
            for [a, b] in [
                [&Number::constant(low), &value],
                [&value, &Number::constant(high)],
            ] {
                let holds = self.diagrams.at_most(a, b)?;
                all = self.diagrams.and(holds, all)?;
            }
        }
        Some(all)
    }

    /// From the last, which is the goal and may be impossible by itself.
    fn conjunction(&mut self, parts: &[Term]) -> Option<Diagram> {
        let mut all = Diagram::ALWAYS;
        for &part in parts.iter().rev() {
            if all != Diagram::NEVER {
                let holds = self.condition(part)?;
                all = self.diagrams.and(holds, all)?;
            }
        }
        Some(all)
    }

    fn condition(&mut self, term: Term) -> Option<Diagram> {
        if let Some(&known) = self.conditions.get(&term) {
            return Some(known);
        }
        let holds = match *term.node() {
            Node::Bool(value) => Diagram::constant(value),
            Node::And(ref parts) => self.conjunction(parts)?,
            Node::Not(inner) => {
                let inner = self.condition(inner)?;
                self.diagrams.not(inner)?
            }
            Node::Ite(selector, a, b) => {
                let selector = self.condition(selector)?;
                let (a, b) = (self.condition(a)?, self.condition(b)?);
                self.diagrams.choose(selector, a, b)?
            }
            // One comparison for each arm is less work than a choice for each bit.
            Node::Eq(key, ref value) if let Some((selector, a, b)) = key.as_choice() => {
                let [a, b] = [a, b].map(|arm| arm.equals(Term::int(value.clone())));
                let selector = self.condition(selector)?;
                let (a, b) = (self.condition(a)?, self.condition(b)?);
                self.diagrams.choose(selector, a, b)?
            }
            Node::Le(key, ref bound) => {
                let [left, right] = self.sides(key, bound)?;
                self.diagrams.at_most(&left, &right)?
            }
            Node::Eq(key, ref value) => {
                let [left, right] = self.sides(key, value)?;
                self.diagrams.equal(&left, &right)?
            }
            _ => return None,
        };
        self.conditions.insert(term, holds);
        Some(holds)
    }

    /// Two numbers whose difference is `term - constant`, made without a subtraction.
    fn sides(&mut self, term: Term, constant: &BigInt) -> Option<[Number; 2]> {
        let sum = crate::Linear::of(term);
        let mut sides = [Number::unsigned([]), Number::unsigned([])];
        let one = (Term::from(1), sum.constant - constant);
        for (part, by) in sum.terms.iter().chain([&one]) {
            let part = self.number(*part)?;
            let scaled = self
                .diagrams
                .multiply(&part, &Number::constant(&by.abs()))?;
            let side = &mut sides[usize::from(by.is_negative())];
            *side = self.diagrams.add(side, &scaled)?;
        }
        Some(sides)
    }

    fn number(&mut self, term: Term) -> Option<Rc<Number>> {
        if !self.numbers.contains_key(&term) {
            self.deadline.check().ok()?;
            let number = self.build(term)?;
            self.numbers.insert(term, Rc::new(number));
        }
        self.numbers.get(&term).cloned()
    }

    fn build(&mut self, term: Term) -> Option<Number> {
        match *term.node() {
            Node::Int(ref value) => Some(Number::constant(value)),
            Node::Sum(_) => {
                let [added, taken] = self.sides(term, &BigInt::ZERO)?;
                self.diagrams.subtract(&added, &taken)
            }
            Node::Mul(a, b) => {
                let mut factors = [self.number(a)?, self.number(b)?];
                factors.sort_by_key(|factor| factor.width());
                self.diagrams.multiply(&factors[1], &factors[0])
            }
            Node::Div(a, b) => self.divide(a, b).map(|[quotient, _]| quotient),
            Node::Mod(a, b) => self.divide(a, b).map(|[_, rest]| rest),
            Node::Bits { of, offset, width } => {
                Some(Number::unsigned(self.number(of)?.bits(offset, width)))
            }
            Node::Signed { of, width } => {
                Some(Number::signed(self.number(of)?.bits(0, width).collect()))
            }
            Node::Fields(ref fields) => {
                let mut bits = Vec::new();
                for &(field, width) in fields {
                    bits.extend(self.number(field)?.bits(0, width));
                }
                Some(Number::unsigned(bits))
            }
            Node::Bitwise(op, a, b) => {
                let (a, b) = (self.number(a)?, self.number(b)?);
                self.diagrams.bitwise(op, &a, &b)
            }
            Node::Ite(selector, a, b) => {
                let selector = self.condition(selector)?;
                let (a, b) = (self.number(a)?, self.number(b)?);
                self.diagrams.select(selector, &a, &b)
            }
            _ => {
                let bit = |&variable| {
                    self.diagrams
                        .test(variable, Diagram::ALWAYS, Diagram::NEVER)
                };
                let bits = self.order.inputs.get(&term)?.iter().map(bit);
                Some(match term.range().is_nonnegative() {
                    true => Number::unsigned(bits),
                    false => Number::signed(bits.collect()),
                })
            }
        }
    }

    fn divide(&mut self, dividend: Term, divisor: Term) -> Option<[Number; 2]> {
        let (a, b) = (self.number(dividend)?, self.number(divisor)?);
        match divisor.as_int().as_ref().and_then(exact_log2) {
            Some(shift) => Some([a.shifted_right(shift), Number::unsigned(a.bits(0, shift))]),
            None if b.is_natural() => self.diagrams.divide(&a, &b),
            None => None,
        }
    }
}
