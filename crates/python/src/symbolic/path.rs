//! One run through both programs, steered by a model that says which way each branch goes.

use std::collections::{HashMap, HashSet};

use proviso_smt::{Model, Node, Term};
use proviso_work::Deadline;

use super::object::{Step, Stop};

const MOST_BRANCHES: usize = 160;
const MOST_STEPS: usize = 200_000;
/// Repeated squaring would otherwise build numbers that no machine can hold.
const HIGHEST_DEGREE: u32 = 32;

pub struct Path {
    pub model: Model,
    /// What held at each branch, in order. Every model of a prefix takes the same way that far.
    pub branches: Vec<Term>,
    /// Whether two unknowns have met in a bit operation.
    pub mixes_bits: bool,
    taken: HashSet<Term>,
    degrees: HashMap<Term, u32>,
    steps: usize,
    deadline: Deadline,
}

impl Path {
    pub fn new(model: Model, deadline: Deadline) -> Self {
        Self {
            model,
            branches: Vec::new(),
            mixes_bits: false,
            taken: HashSet::new(),
            degrees: HashMap::new(),
            steps: 0,
            deadline,
        }
    }

    pub fn branch(&mut self, condition: Term) -> Step<bool> {
        if let Some(known) = condition.as_bool() {
            return Ok(known);
        }
        let holds = self.model.holds(condition);
        let fact = if holds { condition } else { !condition };
        if !self.taken.contains(&fact) {
            if self.branches.len() == MOST_BRANCHES {
                return Err(Stop::Unmodelled);
            }
            self.taken.insert(fact);
            self.branches.push(fact);
        }
        Ok(holds)
    }

    /// Goes on only where `condition` holds.
    pub fn model_only(&mut self, condition: Term) -> Step<()> {
        if self.branch(condition)? {
            Ok(())
        } else {
            Err(Stop::Unmodelled)
        }
    }

    /// Splits on each value of `number` below `end`. It must not be negative.
    pub fn value_below(&mut self, number: Term, end: usize) -> Step<usize> {
        for value in 0..end {
            if self.branch(number.equals(Term::from(value)))? {
                return Ok(value);
            }
        }
        Err(Stop::Unmodelled)
    }

    pub fn step(&mut self) -> Step<()> {
        self.steps += 1;
        if self.steps > MOST_STEPS || self.deadline.expired() {
            Err(Stop::Unmodelled)
        } else {
            Ok(())
        }
    }

    pub fn multiply(&mut self, a: Term, b: Term) -> Step<Term> {
        let bits = |term: Term| term.range().magnitude().map_or(0, |bound| bound.bits());
        if self.degree(a) + self.degree(b) > HIGHEST_DEGREE || bits(a) + bits(b) > 1 << 14 {
            return Err(Stop::Unmodelled);
        }
        Ok(a * b)
    }

    fn degree(&mut self, term: Term) -> u32 {
        if let Some(known) = self.degrees.get(&term) {
            return *known;
        }
        let degree = match &*term.node() {
            Node::Apply(..) => 1,
            Node::Mul(a, b) => self.degree(*a) + self.degree(*b),
            node => node
                .children()
                .into_iter()
                .map(|child| self.degree(child))
                .max()
                .unwrap_or(0),
        };
        self.degrees.insert(term, degree);
        degree
    }
}
