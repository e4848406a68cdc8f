//! What happens when a test's code makes a call.

use proviso_evm::opcode::{EXTCODEHASH, INVALID};
use proviso_evm::{CallKind, Data, Engine, Exit, GapKind, Host, Message, Outcome, Reverts, State};
use proviso_smt::Term;

use crate::accounts::{only_account, split_by_account};
use crate::cheats::{CHEAT_ADDRESSES, CONSOLE, block_value};
use crate::code::{code_at, code_hash};
use crate::run::{Run, TEST_CONTRACT, address_term};

const ECRECOVER: usize = 1;
const LAST_PRECOMPILE: usize = 0x11;

impl Host for Run<'_> {
    fn call(&mut self, engine: &mut Engine, mut state: State, message: &Message) -> Outcome {
        let target = state.facts.pinned(message.target);
        if target == address_term(CONSOLE) {
            return Outcome::returning(state, Data::default());
        }
        if CHEAT_ADDRESSES[..2]
            .iter()
            .any(|&address| target == address_term(address))
        {
            return self.cheat(engine, state, message);
        }
        let message = Message {
            target,
            ..self.pranked(engine, &mut state, message)
        };
        let selectors = &self.forms.selectors;
        if !selectors.is_empty() {
            let selector = message.data.read(&mut state.facts, Term::from(0), 4);
            self.forms.used += usize::from(!message.is_static && selectors.contains(&selector));
        }
        self.call_as_expected(engine, state, &message)
    }

    fn other_forms(&mut self) -> Vec<Exit> {
        std::mem::take(&mut self.forms.others)
    }

    fn forms_used(&self) -> usize {
        self.forms.used
    }

    fn watches_instructions(&self) -> bool {
        false
    }

    fn replace_result(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        opcode: u8,
        operands: &[Term],
    ) -> Option<Term> {
        if opcode != EXTCODEHASH {
            return block_value(state, opcode);
        }
        let address = state.facts.bits(operands[0], 0, 160);
        Some(code_hash(engine, state, address))
    }

    fn code(&mut self, engine: &mut Engine, state: &mut State, address: Term) -> Option<Data> {
        Some(code_at(engine, state, address))
    }

    fn instruction(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        _: &Message,
        opcode: u8,
        _: &[Term],
    ) {
        let solc = self.test.scene.build.settings.solc.as_ref();
        if opcode == INVALID && solc.is_some_and(|version| (version.major, version.minor) < (0, 8))
        {
            let what = "an invalid opcode, which before solc 0.8 may be a failed assert or any other panic";
            engine.gap(state, GapKind::Unsupported, what);
        }
    }
}

impl Run<'_> {
    /// Runs whatever is at the message's target, or creates a contract.
    pub(crate) fn call_account(
        &mut self,
        engine: &mut Engine,
        mut state: State,
        message: &Message,
    ) -> Outcome {
        let target = message.target;
        if message.kind == CallKind::Create {
            return self.create(engine, state, message);
        }
        if let Some(number) = engine.precompile_at(&state, message) {
            if number == ECRECOVER {
                if self.keys.has_signed {
                    return engine.call_real_precompile(state, number, message);
                }
                if !engine.is_replay() {
                    let input = [0, 32, 64, 96].map(|at| message.data.word(&mut state.facts, at));
                    self.keys
                        .recoveries
                        .push((input, engine.recover_signer(input)));
                }
            }
            return engine.call_precompile(state, number, message);
        }
        if !target.is_int_constant() && only_account(&state, target).flatten().is_none() {
            engine.assumes(
                "a call to an unknown address reaches no precompile, cheatcode or test contract",
            );
            let special = CHEAT_ADDRESSES.into_iter().chain([TEST_CONTRACT]);
            for address in special.map(address_term) {
                state.assume(!target.equals(address));
            }
            state.assume(
                target
                    .equals(Term::from(0))
                    .or(Term::from(LAST_PRECOMPILE).lt(target)),
            );
        }
        let outcomes = split_by_account(state, target)
            .into_iter()
            .map(|(state, account)| match account {
                Some(account) => engine.call(self, state, account, message, Reverts::Keep),
                None => engine.with_value(state, message, Reverts::Keep, |_, state| {
                    Outcome::returning(state, Data::default())
                }),
            });
        Outcome::merge_all(outcomes.collect())
    }
}
