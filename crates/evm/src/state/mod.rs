//! A set of executions: the condition that reaches it, and the world it sees.

mod decision;
mod world;

use std::cell::RefCell;
use std::rc::Rc;

use proviso_smt::{Facts, Interval, Term};

use crate::unknowns::Valuation;
pub(crate) use decision::Decision;
use decision::Decisions;
pub(crate) use world::Origin;
pub use world::{Cell, Scope, World};

/// Terms made in a state are simplified under its facts, so they mean what they should only where
/// [`State::reach`] holds.
///
/// Branches are kept apart from guards (conditions whose failure ends the path). Only branches
/// select between merged values, so running one view function twice gives the same term.
#[derive(Clone)]
pub struct State {
    pub facts: Facts,
    pub world: World,
    pub(crate) branch: Decision,
    guards: Option<Rc<Guard>>,
    decisions: Rc<RefCell<Decisions>>,
}

struct Guard {
    condition: Term,
    /// This condition and all the earlier ones.
    all: Term,
    count: usize,
    earlier: Option<Rc<Guard>>,
}

/// Merges the values that two merged states held.
#[derive(Clone)]
pub struct Join {
    /// True for the executions of the first state.
    pub selector: Term,
    sides: Rc<RefCell<[Facts; 2]>>,
}

impl State {
    pub(crate) fn new(valuation: Valuation) -> Self {
        Self {
            facts: Facts::default(),
            world: World::new(valuation),
            branch: Decision::ALWAYS,
            guards: None,
            decisions: Rc::default(),
        }
    }

    /// The exact condition under which execution gets here.
    pub fn reach(&self) -> Term {
        self.guards
            .as_ref()
            .map_or(self.branch(), |guard| guard.all.and(self.branch()))
    }

    /// The part of [`Self::reach`] that comes from forks.
    pub fn branch(&self) -> Term {
        self.decisions.borrow_mut().term(self.branch)
    }

    /// The rest of [`Self::reach`], oldest first.
    pub fn guards(&self) -> Vec<Term> {
        let guards = std::iter::successors(self.guards.as_ref(), |guard| guard.earlier.as_ref());
        let mut conditions: Vec<Term> = guards.map(|guard| guard.condition).collect();
        conditions.reverse();
        conditions
    }

    pub fn is_dead(&self) -> bool {
        self.branch == Decision::NEVER
    }

    /// Drops the executions where the condition fails. Returns whether any may remain.
    pub fn assume(&mut self, condition: Term) -> bool {
        let added = self.facts.assume(condition);
        self.push_guard(added);
        !self.is_dead()
    }

    /// A copy that keeps only the executions where the condition holds.
    pub fn assuming(&self, condition: Term) -> Option<State> {
        let mut state = self.clone();
        state.assume(condition).then_some(state)
    }

    fn push_guard(&mut self, condition: Term) {
        match condition.as_bool() {
            Some(true) => {}
            Some(false) => self.branch = Decision::NEVER,
            None => {
                let earlier = self.guards.take();
                let all = earlier
                    .as_ref()
                    .map_or(condition, |guard| guard.all.and(condition));
                let count = earlier.as_ref().map_or(0, |guard| guard.count) + 1;
                self.guards = Some(Rc::new(Guard {
                    condition,
                    all,
                    count,
                    earlier,
                }));
            }
        }
    }

    /// The executions where the condition holds, and those where it does not.
    pub fn fork(self, condition: Term) -> (Option<State>, Option<State>) {
        let condition = self.facts.decide(condition);
        match condition.as_bool() {
            _ if self.is_dead() => return (None, None),
            Some(true) => return (Some(self), None),
            Some(false) => return (None, Some(self)),
            None => {}
        }
        let side = |mut state: State, literal: Term| {
            (!state.facts.assume(literal).is_false()).then_some(state)
        };
        match (side(self.clone(), condition), side(self, !condition)) {
            (Some(mut yes), Some(mut no)) => {
                let decisions = yes.decisions.clone();
                let mut decisions = decisions.borrow_mut();
                let sides = decisions.fork(condition);
                [yes.branch, no.branch] = sides.map(|side| decisions.and(no.branch, side));
                (Some(yes), Some(no))
            }
            // The facts rule one side out, so the path already implies the other.
            only => only,
        }
    }

    /// The executions where each condition is the first to hold, and then those where none does.
    pub fn split(self, conditions: &[Term]) -> Vec<Option<State>> {
        let (mut cases, mut rest) = (Vec::new(), Some(self));
        for &condition in conditions {
            let (this, others) = rest.map_or((None, None), |rest| rest.fork(condition));
            cases.push(this);
            rest = others;
        }
        cases.push(rest);
        cases
    }

    /// The union of two states that share no execution, as those from one fork or one call do.
    pub fn merge(self, other: State) -> (State, Join) {
        let (shared, own, others) = split_guards(self.guards.clone(), other.guards.clone());
        let mut decisions = self.decisions.borrow_mut();
        let branch = decisions.or(self.branch, other.branch);
        let by_branch = decisions.and(self.branch, other.branch) == Decision::NEVER;
        let mut side = |decision| {
            let restricted = decisions.restrict(decision, branch);
            decisions.term(restricted)
        };
        let (selector, guard) = if by_branch {
            let selector = side(self.branch);
            (selector, selector.ite(own, others))
        } else {
            let selector = side(self.branch).and(own);
            (selector, selector.or(side(other.branch).and(others)))
        };
        drop(decisions);
        let mut merged = State {
            facts: self.facts.join(&other.facts),
            world: self.world.merge(selector, &other.world),
            branch,
            guards: shared,
            decisions: self.decisions,
        };
        merged.push_guard(guard);
        (
            merged,
            Join {
                selector,
                sides: Rc::new(RefCell::new([self.facts, other.facts])),
            },
        )
    }

    /// The value of a table's entry.
    pub fn read(&mut self, scope: Scope, cell: &Cell, keys: &[Term]) -> Term {
        let value = self.world.read(&self.facts, scope, cell, keys);
        self.facts.note(value, cell.range());
        value
    }

    /// The value must lie in the cell's range.
    pub fn write(&mut self, scope: Scope, cell: &Cell, keys: &[Term], value: Term) {
        self.world.write(scope, cell, keys, value);
    }
}

/// The guards that two paths share, and the conjunction of what each has besides.
fn split_guards(a: Option<Rc<Guard>>, b: Option<Rc<Guard>>) -> (Option<Rc<Guard>>, Term, Term) {
    let (mut tails, mut own) = ([a, b], [Vec::new(), Vec::new()]);
    while tails[0].as_ref().map(Rc::as_ptr) != tails[1].as_ref().map(Rc::as_ptr) {
        let count = |side: usize| tails[side].as_ref().map_or(0, |guard| guard.count);
        let longer = usize::from(count(1) > count(0));
        if let Some(guard) = tails[longer].take() {
            own[longer].push(guard.condition);
            tails[longer].clone_from(&guard.earlier);
        }
    }
    let ([shared, _], [a, b]) = (tails, own);
    (shared, Term::all(a), Term::all(b))
}

impl Join {
    /// A choice between values of one state.
    pub fn by(selector: Term) -> Self {
        Self {
            selector,
            sides: Rc::default(),
        }
    }

    /// `first` from the first state and `second` from the other, as one term of either sort.
    pub fn value(&self, merged: &mut State, first: Term, second: Term) -> Term {
        if first == second || first.is_bool() {
            return self.selector.ite(first, second);
        }
        let (value, range) = self.with_range([first, second], [None, None]);
        merged.facts.note(value, &range);
        value
    }

    /// The merged value and its range, each arm's taken under the facts of its own side.
    pub(crate) fn with_range(
        &self,
        arms: [Term; 2],
        known: [Option<Interval>; 2],
    ) -> (Term, Interval) {
        let [(a, a_range), (b, b_range)] =
            [0, 1].map(|side| self.arm(side, arms[side], known[side].as_ref()));
        (self.selector.ite(a, b), a_range.hull(&b_range))
    }

    /// A value and its range under the facts of one side.
    pub(crate) fn arm(
        &self,
        side: usize,
        value: Term,
        known: Option<&Interval>,
    ) -> (Term, Interval) {
        let facts = &mut self.sides.borrow_mut()[side];
        let value = facts.refresh(value);
        (
            value,
            facts
                .range(value)
                .intersect(known.unwrap_or(&Interval::ALL)),
        )
    }
}
