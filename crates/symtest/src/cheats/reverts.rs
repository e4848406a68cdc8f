//! `vm.expectRevert`. An expectation belongs to the call depth at which it was set.

use proviso_evm::abi::{DynSolType, Value};
use proviso_evm::{CallKind, Cell, Data, Engine, Exit, GapKind, Message, Outcome, Scope, State};
use proviso_smt::{Interval, Term};

use super::{Cheat, Handler, Reply, nothing};
use crate::accounts::split_by_number;
use crate::run::Run;

const ERROR_STRING: [u8; 4] = [0x08, 0xc3, 0x79, 0xa0];
/// In place of the revert, forge gives the caller this many zeros to decode.
const STAND_IN_REPLY: usize = 8192;

#[derive(Clone)]
pub(crate) enum Expected {
    Anything,
    Exactly(Data),
    Selector(Term),
}

pub(super) const CHEATS: &[(&str, Handler)] = &[
    ("expectRevert()", |run, cheat| {
        expect(run, cheat, Expected::Anything)
    }),
    ("expectRevert(bytes4)", |run, cheat| {
        let data = Data::of_words([cheat.word(0)]).slice(Term::from(0), Term::from(4));
        expect(run, cheat, Expected::Exactly(data))
    }),
    ("expectRevert(bytes)", |run, cheat| {
        let data = cheat.bytes(0)?;
        expect(run, cheat, Expected::Exactly(data))
    }),
    ("expectPartialRevert(bytes4)", |run, cheat| {
        let selector = cheat.word(0).bits(224, 32);
        expect(run, cheat, Expected::Selector(selector))
    }),
];

/// By call depth: one more than the number of the expectation that waits there, or zero.
fn cell() -> Cell {
    Cell::new("expected revert", Interval::unsigned(32))
}

fn waiting(state: &mut State, depth: usize) -> Term {
    state.read(Scope::PersistentGhosts, &cell(), &[Term::from(depth)])
}

fn set_waiting(state: &mut State, depth: usize, number: usize) {
    let (depth, number) = ([Term::from(depth)], Term::from(number));
    state.write(Scope::PersistentGhosts, &cell(), &depth, number);
}

fn expect(run: &mut Run, cheat: &mut Cheat, expected: Expected) -> Reply {
    let depth = cheat.engine.depth();
    let is_first = waiting(cheat.state, depth).equals(Term::from(0));
    cheat.require(is_first, "another one that has not been met");
    run.expected_reverts.push(expected);
    set_waiting(cheat.state, depth, run.expected_reverts.len());
    nothing()
}

impl Run<'_> {
    /// Makes a call, and judges it by the expectation that waits for it, if one does.
    pub(crate) fn call_as_expected(
        &mut self,
        engine: &mut Engine,
        mut state: State,
        message: &Message,
    ) -> Outcome {
        let number = waiting(&mut state, engine.depth());
        let mut outcomes = Vec::new();
        for (mut state, index) in split_by_number(state, number) {
            if index.is_some() {
                set_waiting(&mut state, engine.depth(), 0);
            }
            let mut outcome = self.call_account(engine, state, message);
            self.end_expectations(engine, &mut outcome);
            outcomes.push(match index {
                Some(index) => self.judge(engine, outcome, index, message.kind),
                None => outcome,
            });
        }
        Outcome::merge_all(outcomes)
    }

    fn judge(
        &mut self,
        engine: &mut Engine,
        outcome: Outcome,
        index: usize,
        kind: CallKind,
    ) -> Outcome {
        if let Some(Exit { state, .. }) = outcome.returned {
            self.fail(&state, Term::bool(true), "expectRevert".into());
        }
        let Some(Exit { mut state, data }) = outcome.reverted else {
            return Outcome::default();
        };
        let is_met = match self.expected_reverts[index].clone() {
            Expected::Anything => Term::bool(true),
            Expected::Selector(selector) => {
                let first = data.read(&mut state.facts, Term::from(0), 4);
                first.equals(selector).and(Term::from(4).le(data.length()))
            }
            Expected::Exactly(wanted) => {
                let text = [Value::Bytes(wanted.clone())];
                let error =
                    engine.encode_call(&mut state, ERROR_STRING, &[DynSolType::String], &text);
                let [got, wanted, error] =
                    [data, wanted, error].map(|data| engine.hash(&mut state, &data));
                got.equals(wanted).or(got.equals(error))
            }
        };
        self.fail(&state, !is_met, "the reason in expectRevert".into());
        match kind {
            _ if !state.assume(is_met) => Outcome::default(),
            CallKind::Create => Outcome::returning(state, Data::of_words([Term::from(1)])),
            _ => {
                let zeros = Data::default().slice(Term::from(0), Term::from(STAND_IN_REPLY));
                Outcome::returning(state, zeros)
            }
        }
    }

    /// Deals with the expectations of a frame that has just ended without making the call.
    pub(crate) fn end_expectations(&mut self, engine: &mut Engine, outcome: &mut Outcome) {
        if self.expected_reverts.is_empty() {
            return;
        }
        for (exit, has_reverted) in [
            (&mut outcome.returned, false),
            (&mut outcome.reverted, true),
        ] {
            exit.take_if(|Exit { state, .. }| {
                let is_left = !waiting(state, engine.depth() + 1).equals(Term::from(0));
                if !has_reverted {
                    self.fail(state, is_left, "expectRevert".into());
                } else if let Some(left) = state.assuming(is_left) {
                    // Whether forge accepts this depends on its settings.
                    let what = "expectRevert of a revert in the same call frame";
                    engine.gap(&left, GapKind::Unsupported, what);
                }
                !state.assume(!is_left)
            });
        }
    }
}
