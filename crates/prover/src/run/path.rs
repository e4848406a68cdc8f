//! One activation of a rule, function, hook or summary, and its forks and merges.

use proviso_cvl::Span;
use proviso_cvl::typed::{Frame, Slot};
use proviso_evm::{Engine, GapKind, State, World};
use proviso_smt::Term;

use super::value::Value;
use super::{Claim, Context, Run};

/// No execution goes on from here: all have returned, reverted, been assumed away or become gaps.
pub(super) struct Ended;

pub(super) type Flow<T = ()> = Result<T, Ended>;

/// All that differs between two branches.
#[derive(Clone)]
pub(super) struct Path {
    pub state: State,
    pub locals: Vec<Option<Value>>,
    pub last_reverted: Term,
}

pub(super) struct Exec<'r, 's> {
    pub run: &'r mut Run<'s>,
    pub engine: &'r mut Engine,
    pub frame: &'r Frame,
    pub path: Path,
    /// The paths that have met a `return`, with its value.
    pub returned: Vec<(Path, Value)>,
    /// The executions that have reverted. `None` where nobody can see them, so they are dropped.
    pub reverted: Option<Vec<State>>,
    /// What `@old` refers to.
    pub before_havoc: Option<(World, Vec<Option<Value>>)>,
}

impl<'r, 's> Exec<'r, 's> {
    pub fn new(
        run: &'r mut Run<'s>,
        engine: &'r mut Engine,
        frame: &'r Frame,
        state: State,
    ) -> Self {
        let path = Path {
            state,
            locals: vec![None; frame.len()],
            last_reverted: Term::bool(false),
        };
        Exec {
            run,
            engine,
            frame,
            path,
            returned: Vec::new(),
            reverted: None,
            before_havoc: None,
        }
    }

    pub fn state(&mut self) -> &mut State {
        &mut self.path.state
    }

    pub fn set(&mut self, slot: Slot, value: impl Into<Value>) {
        self.path.locals[slot] = Some(value.into());
    }

    pub fn get(&mut self, slot: Slot) -> Flow<Value> {
        match &self.path.locals[slot] {
            Some(value) => Ok(value.clone()),
            None => self.unsupported(format!("reading `{}` here", self.frame[slot].name)),
        }
    }

    pub fn assume(&mut self, condition: Term) -> Flow {
        if self.state().assume(condition) {
            Ok(())
        } else {
            Err(Ended)
        }
    }

    /// Leaves a gap, so the property is not proved unless this point is unreachable.
    pub fn unsupported<T>(&mut self, what: impl std::fmt::Display) -> Flow<T> {
        self.engine.gap(
            &self.path.state,
            GapKind::Unsupported,
            format!("{what} is not supported"),
        );
        Err(Ended)
    }

    /// Later statements may rely on the condition, as they may on a `require`.
    pub fn assert(&mut self, condition: Term, span: Span, message: Option<&str>) -> Flow {
        let holds = self.path.state.facts.decide(condition);
        let broken = self.path.state.reach().and(!holds);
        self.run.conditions.needs_proof = true;
        self.run.conditions.assertions.push(Claim {
            condition: broken,
            span,
        });
        if broken.is_true() {
            self.record_failure(span, message);
        }
        self.assume(holds)
    }

    pub fn in_context<T>(&mut self, context: Context, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.run.context, context);
        let result = body(self);
        self.run.context = outer;
        result
    }

    /// Runs each arm where it applies, and merges what goes on.
    pub fn branch(
        &mut self,
        condition: Term,
        arm: impl Fn(&mut Self, bool) -> Flow<Value>,
    ) -> Flow<Value> {
        let start = self.path.clone();
        let (yes, no) = start.state.clone().fork(condition);
        let mut ends = Vec::new();
        for (state, side) in [(yes, true), (no, false)] {
            let Some(state) = state else { continue };
            self.path = Path {
                state,
                ..start.clone()
            };
            if let Ok(value) = arm(self, side) {
                ends.push((self.path.clone(), value));
            }
        }
        self.resume(ends)
    }

    /// Goes on from the union of paths that share no execution.
    pub fn resume(&mut self, mut ends: Vec<(Path, Value)>) -> Flow<Value> {
        ends.retain(|(path, _)| !path.state.is_dead());
        let (mut later, mut value) = ends.pop().ok_or(Ended)?;
        while let Some((earlier, earlier_value)) = ends.pop() {
            let (mut state, join) = earlier.state.merge(later.state);
            // A variable that only one side has is out of scope from here on.
            let pairs = earlier.locals.into_iter().zip(later.locals);
            let locals = pairs
                .map(|(first, second)| Value::merge(&join, &mut state, first?, second?))
                .collect();
            let merged = Value::merge(&join, &mut state, earlier_value, value);
            later = Path {
                state,
                locals,
                last_reverted: join
                    .selector
                    .ite(earlier.last_reverted, later.last_reverted),
            };
            let Some(merged) = merged else {
                self.path = later;
                return self
                    .unsupported("a choice between methods or between `calldataarg` values");
            };
            value = merged;
        }
        self.path = later;
        Ok(value)
    }

    /// Runs `body` in another frame on this path, and takes over its returns and reverts.
    pub fn activate(
        &mut self,
        frame: &Frame,
        args: Vec<Value>,
        body: impl FnOnce(&mut Exec<'_, 's>) -> Flow<Value>,
    ) -> Flow<Value> {
        let mut inner = Exec::new(self.run, self.engine, frame, self.path.state.clone());
        inner.path.last_reverted = self.path.last_reverted;
        inner.reverted = self.reverted.take();
        args.into_iter()
            .enumerate()
            .for_each(|(slot, value)| inner.set(slot, value));
        let last = body(&mut inner).map(|value| (inner.path.clone(), value));
        let mut ends = std::mem::take(&mut inner.returned);
        ends.extend(last);
        ends.iter_mut().for_each(|(path, _)| path.locals.clear());
        let value = inner.resume(ends);
        (self.path.state, self.reverted) = (inner.path.state, inner.reverted);
        value
    }

    /// Ends the executions of a state with a revert.
    pub fn revert(&mut self, state: State) {
        if let Some(reverted) = &mut self.reverted {
            reverted.push(state);
        }
    }
}

/// The union of states that share no execution.
pub(super) fn merge_states(states: Vec<State>) -> Option<State> {
    states
        .into_iter()
        .rev()
        .filter(|state| !state.is_dead())
        .reduce(|later, earlier| earlier.merge(later).0)
}
