//! What the engine asks of whoever drives it.

use proviso_smt::Term;

use crate::{Access, AccountId, Data, Engine, Exit, Message, Outcome, State};

/// A hook may narrow the state, and may end its path by assuming `false`.
pub trait Host {
    /// Answers a call or creation made by running code. [`Engine::call_by_default`] is the usual answer.
    fn call(&mut self, engine: &mut Engine, state: State, message: &Message) -> Outcome;

    /// The other forms of the reply just given, if that call cannot revert. The caller then runs once for
    /// each form, which is faster than merging data of unlike lengths.
    fn other_forms(&mut self) -> Vec<Exit> {
        Vec::new()
    }

    /// How many calls have been made with such a reply. After one, the forms may merge again.
    fn forms_used(&self) -> usize {
        0
    }

    /// Whether [`Self::load`] and [`Self::store`] are wanted for an account. It must not vary in a run.
    fn watches_storage(&self, _account: AccountId) -> bool {
        false
    }

    /// Whether [`Self::instruction`] needs every `SLOAD` and `SSTORE`. If not, a loop that copies a
    /// string can be run in one step, whatever its length.
    fn watches_instructions(&self) -> bool {
        true
    }

    /// After a variable is read. Of a packed slot, only the fields that the code uses count.
    fn load(&mut self, _engine: &mut Engine, _state: &mut State, _access: &Access) {}

    /// After a variable is written. Of a packed slot, only the fields that were replaced count.
    fn store(&mut self, _engine: &mut Engine, _state: &mut State, _access: &Access, _old: Term) {}

    /// Another result for an instruction that reads the world, as a cheatcode may have set.
    fn replace_result(
        &mut self,
        _engine: &mut Engine,
        _state: &mut State,
        _opcode: u8,
        _operands: &[Term],
    ) -> Option<Term> {
        None
    }

    /// The code at an address, for `EXTCODECOPY`. Without it that instruction is a gap.
    fn code(&mut self, _engine: &mut Engine, _state: &mut State, _address: Term) -> Option<Data> {
        None
    }

    /// After an instruction that reads or changes the world, with its operands (top of the stack
    /// first) and then its result, if it has one. `REVERT`, `INVALID`, `SELFDESTRUCT` and `CODECOPY` are told before.
    fn instruction(
        &mut self,
        _engine: &mut Engine,
        _state: &mut State,
        _running: &Message,
        _opcode: u8,
        _values: &[Term],
    ) {
    }
}

/// Runs known callees, havocs for unknown ones, and watches nothing.
pub struct PlainHost;

impl Host for PlainHost {
    fn call(&mut self, engine: &mut Engine, state: State, message: &Message) -> Outcome {
        engine.call_by_default(self, state, message)
    }

    fn watches_instructions(&self) -> bool {
        false
    }
}
