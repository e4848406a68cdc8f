//! Running calls and constructors, and standing in for code that is not known.

use std::sync::Arc;

use alloy_primitives::U256;
use proviso_smt::{Interval, Term};
use revm::bytecode::opcode::{CALL, CALLCODE, CREATE, CREATE2, DELEGATECALL, STATICCALL};

use crate::environment::Stop;
use crate::program::Code;
use crate::{
    AccountId, CallKind, Data, Engine, Exit, GapKind, Host, Message, Outcome, Program, Reverts,
    Scope, State,
};

/// Calls nest at most this deep, or as deep as the loop bound if that is more.
const CALL_DEPTH: usize = 12;

/// What stays the same throughout one call frame.
pub(crate) struct Context {
    pub(crate) message: Message,
    pub(crate) storage: AccountId,
    pub(crate) owner: AccountId,
    pub(crate) program: Arc<Program>,
    /// Present in a constructor, where they follow the code.
    pub(crate) constructor_arguments: Option<Data>,
    pub(crate) reverts: Reverts,
}

impl Context {
    pub(crate) fn code(&self) -> &Code {
        if self.constructor_arguments.is_some() {
            &self.program.creation
        } else {
            &self.program.runtime
        }
    }

    pub(crate) fn position(&self, pc: usize) -> Option<(AccountId, usize)> {
        self.constructor_arguments
            .is_none()
            .then_some((self.owner, pc))
    }
}

/// The operands of a call or creation instruction.
pub(crate) struct CallSite {
    kind: CallKind,
    target: Term,
    value: Term,
    salt: Option<Term>,
    /// Each an address and a length.
    pub(crate) input: [Term; 2],
    pub(crate) output: [Term; 2],
}

impl CallSite {
    pub(crate) fn is_call(opcode: u8) -> bool {
        matches!(
            opcode,
            CALL | CALLCODE | DELEGATECALL | STATICCALL | CREATE | CREATE2
        )
    }

    pub(crate) fn new(state: &mut State, opcode: u8, operands: &[Term]) -> Self {
        let zero = Term::from(0);
        let (kind, value, areas) = match opcode {
            CALL => (CallKind::Call, operands[2], &operands[3..]),
            CALLCODE => (CallKind::CallCode, operands[2], &operands[3..]),
            DELEGATECALL => (CallKind::Delegate, zero, &operands[2..]),
            STATICCALL => (CallKind::Static, zero, &operands[2..]),
            _ => {
                let (value, input) = (operands[0], [operands[1], operands[2]]);
                return Self {
                    kind: CallKind::Create,
                    target: zero,
                    value,
                    salt: operands.get(3).copied(),
                    input,
                    output: [zero; 2],
                };
            }
        };
        let target = state.facts.bits(operands[1], 0, 160);
        let target = state.facts.chosen(target);
        Self {
            kind,
            target,
            value,
            salt: None,
            input: [areas[0], areas[1]],
            output: [areas[2], areas[3]],
        }
    }

    /// The condition under which a static frame may make this call.
    pub(crate) fn is_allowed(&self, context: &Context) -> Term {
        match self.kind {
            CallKind::Call if context.message.is_static => self.value.equals(Term::from(0)),
            CallKind::Create => Term::bool(!context.message.is_static),
            _ => Term::bool(true),
        }
    }

    pub(crate) fn target(&self) -> Term {
        self.target
    }

    /// Makes the call. Gives each way that it ends, with the word to push and the return data.
    pub(crate) fn perform(
        &self,
        engine: &mut Engine,
        host: &mut dyn Host,
        state: State,
        context: &Context,
        [data, earlier_reply]: [Data; 2],
    ) -> Vec<(Exit, Term)> {
        let running = &context.message;
        let mut message = Message {
            kind: self.kind,
            from: Some(context.storage),
            caller: running.address,
            target: self.target,
            address: self.target,
            value: self.value,
            data,
            salt: self.salt,
            earlier_reply,
            is_static: running.is_static || self.kind == CallKind::Static,
            environment: running.environment.clone(),
        };
        if message.is_delegated() {
            message.address = running.address;
        }
        if self.kind == CallKind::Delegate {
            (message.caller, message.value) = (running.caller, running.value);
        }
        let Outcome { returned, reverted } = host.call(engine, state, &message);
        let returned = returned.map(|mut exit| match self.kind {
            CallKind::Create => {
                let address = std::mem::take(&mut exit.data).word(&mut exit.state.facts, 0);
                (exit, address)
            }
            _ => (exit, Term::from(1)),
        });
        returned
            .into_iter()
            .chain(reverted.map(|exit| (exit, Term::from(0))))
            .collect()
    }
}

impl Engine {
    /// Sends the message's value and runs an account's code, whatever the message's target is.
    pub fn call(
        &mut self,
        host: &mut dyn Host,
        state: State,
        account: AccountId,
        message: &Message,
        reverts: Reverts,
    ) -> Outcome {
        let storage = message
            .from
            .filter(|_| message.is_delegated())
            .unwrap_or(account);
        let program = self.account(account).program.clone();
        let message = message.clone();
        let context = Context {
            message,
            storage,
            owner: account,
            program,
            constructor_arguments: None,
            reverts,
        };
        self.enter(host, state, &context)
    }

    /// As [`Self::construct`], and gives up if the reply is not the code that the account has.
    pub fn deploy(
        &mut self,
        host: &mut dyn Host,
        state: State,
        account: AccountId,
        message: &Message,
        reverts: Reverts,
    ) -> Outcome {
        let mut outcome = self.construct(host, state, account, message, reverts);
        let program = self.account(account).program.clone();
        let is_other = |exit: &mut Exit| !program.is_runtime(&mut exit.state.facts, &exit.data);
        if let Some(exit) = outcome.returned.take_if(is_other) {
            let name = &program.contract.name;
            let detail =
                format!("the constructor of {name} may return other code than it was compiled to");
            self.gap(&exit.state, GapKind::Unsupported, detail);
        }
        outcome
    }

    /// Empties an account's storage and runs its constructor, which sets its immutables. The
    /// message's data is the encoded arguments, and the reply is the runtime code.
    pub fn construct(
        &mut self,
        host: &mut dyn Host,
        mut state: State,
        account: AccountId,
        message: &Message,
        reverts: Reverts,
    ) -> Outcome {
        let (program, address) = (
            self.account(account).program.clone(),
            self.account(account).address,
        );
        state.world.clear(Scope::Storage(account));
        state.world.clear(Scope::Transient(account));
        state.set_code_size(address, 0);
        let constructor_arguments = Some(message.data.clone());
        let message = Message {
            data: Data::default(),
            ..message.clone()
        };
        let context = Context {
            message,
            storage: account,
            owner: account,
            program,
            constructor_arguments,
            reverts,
        };
        let mut outcome = self.enter(host, state, &context);
        if let Some(Exit { state, data }) = &mut outcome.returned {
            let contract = &context.program.contract;
            state.set_code_size(address, contract.runtime.bytes.len());
            for (index, immutable) in contract.immutables.iter().enumerate() {
                if let Some(&at) = immutable.offsets.first() {
                    let word = data.word(&mut state.facts, at);
                    self.set_immutable(state, account, index, word);
                }
            }
        }
        outcome
    }

    fn enter(&mut self, host: &mut dyn Host, state: State, context: &Context) -> Outcome {
        if self.depth >= CALL_DEPTH.max(self.settings.loop_bound) {
            let name = &self.account(context.owner).name;
            let detail = format!("calls into {name} nest more than {} deep", self.depth);
            self.gap(&state, GapKind::Unsupported, detail);
            return Outcome::default();
        }
        self.with_value(state, &context.message, context.reverts, |engine, state| {
            let position = engine.position;
            let halted_outside = std::mem::take(&mut engine.halted);
            engine.depth += 1;
            let outcome = if engine.is_replay() {
                crate::concrete::run(engine, host, state, context)
            } else if engine.depth == 1 {
                engine.run_until_stopped(host, state, context)
            } else {
                crate::symbolic::run(engine, host, state, context)
            };
            engine.depth -= 1;
            engine.position = position;
            let halted = std::mem::replace(&mut engine.halted, halted_outside);
            halted
                .into_iter()
                .map(|state| Outcome::reverting(state, Data::default()))
                .fold(outcome, Outcome::merge)
        })
    }

    /// Runs the outermost frame. If it is cut short, all its executions are one gap.
    fn run_until_stopped(
        &mut self,
        host: &mut dyn Host,
        state: State,
        context: &Context,
    ) -> Outcome {
        let (should_stop, start) = (self.settings.should_stop.clone(), state.clone());
        let run = || crate::symbolic::run(self, host, state, context);
        proviso_smt::interruptible(should_stop, run).unwrap_or_else(|| {
            (self.depth, self.halted) = (1, Vec::new());
            self.gap(
                &start,
                GapKind::Stopped,
                "out of time while running the code",
            );
            Outcome::default()
        })
    }

    /// Sends the message's value, which fails if the caller lacks it, and then runs `body`. The world
    /// of whatever reverts is rolled back.
    pub fn with_value(
        &mut self,
        mut state: State,
        message: &Message,
        reverts: Reverts,
        body: impl FnOnce(&mut Engine, State) -> Outcome,
    ) -> Outcome {
        let snapshot = state.world.clone();
        let mut unpaid = Outcome::default();
        if message.kind != CallKind::Delegate && !state.facts.pinned(message.value).is_zero() {
            let funded = message.value.le(state.balance(message.caller));
            if let Some(state) = (reverts == Reverts::Keep)
                .then(|| state.assuming(!funded))
                .flatten()
            {
                unpaid = Outcome::reverting(state, Data::default());
            }
            state.assume(funded);
            state.send(message.caller, message.address, message.value);
        }
        let mut outcome = if state.is_dead() {
            Outcome::default()
        } else {
            body(self, state)
        };
        if let Some(exit) = &mut outcome.reverted {
            exit.state.world.roll_back(&snapshot);
        }
        unpaid.merge(outcome)
    }

    /// The account that an address visibly is. One that merely might be an account is unknown.
    pub fn account_at(&mut self, state: &State, address: Term) -> Option<AccountId> {
        let is_at = |account: &crate::Account| state.facts.decide(account.address.equals(address));
        let found = self
            .accounts
            .iter()
            .position(|account| is_at(account).is_true());
        if found.is_none() {
            self.preferences
                .push(!Term::any(self.accounts.iter().map(is_at)));
        }
        let index = self.choose(state, "callee", found.unwrap_or(usize::MAX));
        (index != usize::MAX).then_some(AccountId(index))
    }

    /// Runs a precompile or a known account, and otherwise does what [`Self::call_unknown`] does.
    pub fn call_by_default(
        &mut self,
        host: &mut dyn Host,
        state: State,
        message: &Message,
    ) -> Outcome {
        if let Some(number) = self.precompile_at(&state, message) {
            return self.call_precompile(state, number, message);
        }
        match self
            .account_at(&state, message.target)
            .filter(|_| message.kind != CallKind::Create)
        {
            Some(account) => self.call(host, state, account, message, Reverts::Keep),
            None => self.call_unknown(state, message),
        }
    }

    /// Certora's default: a static call changes nothing, a delegated call may change everything, and
    /// any other call may change everything but the calling contract.
    pub fn call_unknown(&mut self, state: State, message: &Message) -> Outcome {
        self.reply(state, message, |engine, state| match message.kind {
            _ if message.is_static => {}
            CallKind::Delegate | CallKind::CallCode => engine.havoc_everything(state),
            _ => {
                engine.assumes("unknown callees do not re-enter the calling contract");
                engine.havoc_others(state, message.from);
            }
        })
    }

    /// A callee that may revert, or else has the given effect. Either way it returns any data.
    pub fn reply(
        &mut self,
        state: State,
        message: &Message,
        effect: impl FnOnce(&mut Engine, &mut State),
    ) -> Outcome {
        self.summarised = true;
        let mut message = message.clone();
        if message.kind == CallKind::Create {
            message.address =
                self.fresh(&state, "created", Interval::new(1, proviso_smt::ones(160)));
        }
        self.with_value(state, &message, Reverts::Keep, |engine, mut state| {
            let succeeds = engine.fresh_bool(&state, "call succeeds");
            let data = engine.fresh_words(&state, "reply");
            let reverted = state.assuming(!succeeds).map(|state| Exit {
                state,
                data: data.clone(),
            });
            let data = if message.kind == CallKind::Create {
                Data::of_words([message.address])
            } else {
                data
            };
            if state.assume(succeeds) {
                effect(engine, &mut state);
            }
            Outcome {
                returned: (!state.is_dead()).then_some(Exit { state, data }),
                reverted,
            }
        })
    }

    /// Forgets all storage, balances and ordinary ghosts.
    pub fn havoc_everything(&mut self, state: &mut State) {
        self.havoc_others(state, None);
    }

    /// As [`Self::havoc_everything`], but one account keeps its storage and its balance cannot fall.
    pub fn havoc_others(&mut self, state: &mut State, spared: Option<AccountId>) {
        let kept = spared
            .map(|id| self.account(id).address)
            .map(|address| (address, state.balance(address)));
        for account in self
            .account_ids()
            .filter(|&account| Some(account) != spared)
        {
            self.havoc(state, Scope::Storage(account));
            self.havoc(state, Scope::Transient(account));
        }
        self.havoc(state, Scope::Ghosts);
        self.havoc(state, Scope::Balances);
        if let Some((address, before)) = kept {
            let after = state.balance(address);
            state.assume(before.le(after));
        }
    }

    /// Since Cancun this only sends the balance, and ends the frame.
    pub(crate) fn self_destruct(
        &mut self,
        state: &mut State,
        context: &Context,
        heir: Term,
    ) -> Result<(), Stop> {
        if context.message.is_static {
            return Err(Stop::Fault);
        }
        if context.constructor_arguments.is_some() {
            return Err(Stop::Unsupported("selfdestruct in a constructor".into()));
        }
        self.assumes("selfdestruct keeps code and storage, as it does since Cancun");
        let (address, heir) = (context.message.address, state.facts.bits(heir, 0, 160));
        let balance = state.balance(address);
        state.send(address, heir, balance);
        Ok(())
    }
}

impl State {
    /// The sender must have the value. All ether together fits in a word, so nothing overflows.
    fn send(&mut self, from: Term, to: Term, value: Term) {
        let left = self.balance(from) - value;
        self.set_balance(from, left);
        let total = self.balance(to) + value;
        self.assume(total.le(Term::word(U256::MAX)));
        self.set_balance(to, total);
    }
}
