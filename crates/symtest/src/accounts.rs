//! The chain of a test: which address holds which code, and how contracts are created.

use std::sync::Arc;

use alloy_primitives::{Address, Bytes};
use proviso_evm::{
    AccountId, CallKind, Cell, Data, Engine, Exit, GapKind, Message, Outcome, Program, Reverts,
    Scope, State,
};
use proviso_project::{Bytecode, Contract, ContractKind};
use proviso_smt::{Interval, Term};

use crate::cheats::CHEAT_ADDRESSES;
use crate::run::{DEFAULT_SENDER, Run, address_term};

/// By address: one more than the number of the account there, or zero.
fn accounts_cell() -> Cell {
    Cell::new("account at", Interval::unsigned(32))
}

/// By address: how many contracts it has created.
pub(crate) fn creations_cell() -> Cell {
    Cell::new("creations", Interval::unsigned(64))
}

pub(crate) fn account_number(state: &mut State, address: Term) -> Term {
    state.read(Scope::Ghosts, &accounts_cell(), &[address])
}

/// The executions of a state, split by the account at an address.
pub(crate) fn split_by_account(mut state: State, address: Term) -> Vec<(State, Option<AccountId>)> {
    let number = account_number(&mut state, address);
    let cases = split_by_number(state, number).into_iter();
    cases
        .map(|(state, index)| (state, index.map(AccountId)))
        .collect()
}

/// The executions of a state, split by a choice among constants: zero, or one more than an index.
pub(crate) fn split_by_number(state: State, number: Term) -> Vec<(State, Option<usize>)> {
    let (mut pending, mut cases) = (vec![(state, number)], Vec::new());
    while let Some((state, number)) = pending.pop() {
        match number.as_choice() {
            Some((condition, a, b)) => {
                let (yes, no) = state.fork(condition);
                pending.extend(
                    no.map(|state| (state, b))
                        .into_iter()
                        .chain(yes.map(|state| (state, a))),
                );
            }
            None => cases.push((state, number.as_usize().and_then(|n| n.checked_sub(1)))),
        }
    }
    cases
}

/// The account at an address, if it is the same on every execution.
pub(crate) fn only_account(state: &State, address: Term) -> Option<Option<AccountId>> {
    let mut state = state.clone();
    let number = account_number(&mut state, address);
    Some(
        state
            .facts
            .pinned(number)
            .as_usize()?
            .checked_sub(1)
            .map(AccountId),
    )
}

impl Run<'_> {
    /// No ether and no code, apart from the cheatcodes and the linked libraries.
    pub(crate) fn empty_chain(&mut self, engine: &mut Engine) -> State {
        let mut state = engine.genesis();
        for scope in [
            Scope::Code,
            Scope::Balances,
            Scope::Ghosts,
            Scope::PersistentGhosts,
        ] {
            state.world.clear(scope);
        }
        state.set_code_size(address_term(CHEAT_ADDRESSES[0]), 1);
        state.set_code_size(address_term(CHEAT_ADDRESSES[1]), 1);
        self.start_block(&mut state);
        let libraries = self
            .test
            .scene
            .programs
            .iter()
            .filter(|program| program.contract.kind == ContractKind::Library);
        for (nonce, library) in (2..).zip(libraries) {
            let address = address_term(DEFAULT_SENDER.create(nonce));
            self.place(engine, &mut state, library.clone(), address);
            state.set_code_size(address, library.contract.runtime.bytes.len());
        }
        state
    }

    /// Makes an account with empty storage the one at an address.
    pub(crate) fn place(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        program: Arc<Program>,
        address: Term,
    ) -> AccountId {
        let mut name = program.contract.name.clone();
        let twins = engine
            .account_ids()
            .filter(|&other| engine.account(other).program.contract.name == name)
            .count();
        let earlier = engine.choose(state, "account name", twins);
        if earlier > 0 {
            name += &format!("#{}", earlier + 1);
        }
        let account = engine.place_account(&name, program, address);
        state.world.clear(Scope::Storage(account));
        state.world.clear(Scope::Transient(account));
        state.write(
            Scope::Ghosts,
            &accounts_cell(),
            &[address],
            Term::from(account.0 + 1),
        );
        account
    }

    pub(crate) fn create(
        &mut self,
        engine: &mut Engine,
        mut state: State,
        message: &Message,
    ) -> Outcome {
        let prefix = message.data.constant_prefix(&mut state.facts);
        let known = self.known_program(&prefix, |contract| &contract.creation, false);
        let size = known.as_ref().map_or(prefix.len(), |program| {
            program.contract.creation.bytes.len()
        });
        let arguments = message
            .data
            .slice(Term::from(size), message.data.length() - Term::from(size));
        let program = known
            .clone()
            .unwrap_or_else(|| unnamed(prefix.clone(), Bytes::new()));
        if known.is_none() && !state.facts.pinned(arguments.length()).is_zero() {
            return unsupported(
                engine,
                &state,
                "creation code that is neither constant nor compiled with the test",
            );
        }
        let Some(address) = new_address(engine, &mut state, message) else {
            return unsupported(
                engine,
                &state,
                "a contract created after an unknown number of others",
            );
        };
        let is_taken = !account_number(&mut state, address).equals(Term::from(0));
        let collision = state
            .assuming(is_taken)
            .map(|state| Outcome::reverting(state, Data::default()));
        if !state.assume(!is_taken) {
            return collision.unwrap_or_default();
        }
        let before = state.world.clone();
        let account = self.place(engine, &mut state, program, address);
        let message = Message {
            kind: CallKind::Call,
            target: address,
            address,
            data: arguments,
            ..message.clone()
        };
        let mut outcome = engine.construct(self, state, account, &message, Reverts::Keep);
        if let Some(exit) = &mut outcome.reverted {
            exit.state.world.roll_back(&before);
        }
        outcome.returned = outcome
            .returned
            .take()
            .and_then(|Exit { mut state, data }| {
                // A constructor can return any code, whatever its contract was compiled to.
                if !known
                    .as_ref()
                    .is_some_and(|program| program.is_runtime(&mut state.facts, &data))
                {
                    let Some(code) = data.to_bytes(&mut state.facts) else {
                        engine.gap(
                            &state,
                            GapKind::Unsupported,
                            "a constructor that returns unknown code",
                        );
                        return None;
                    };
                    state.set_code_size(address, code.len());
                    // The constructor's writes are kept by the old layout, which the new code may not share.
                    if known.is_some() && !state.world.written(Scope::Storage(account)).is_empty() {
                        engine.gap(
                            &state,
                            GapKind::Unsupported,
                            "a constructor that writes storage and returns other code",
                        );
                        return None;
                    }
                    engine.set_program(account, unnamed(Bytes::new(), code));
                }
                Some(Exit {
                    state,
                    data: Data::of_words([address]),
                })
            });
        outcome.merge(collision.unwrap_or_default())
    }

    /// Runtime code, with its storage layout if it was compiled with the test.
    pub(crate) fn program_for(&self, code: Bytes) -> Arc<Program> {
        let known = self.known_program(&code, |contract| &contract.runtime, true);
        known
            .filter(|program| program.contract.immutables.is_empty())
            .unwrap_or_else(|| unnamed(Bytes::new(), code))
    }

    fn known_program(
        &self,
        code: &[u8],
        part: fn(&Contract) -> &Bytecode,
        whole: bool,
    ) -> Option<Arc<Program>> {
        let matches = |program: &&Arc<Program>| {
            let Bytecode {
                bytes, libraries, ..
            } = part(&program.contract);
            let Some(start) = code.get(..bytes.len()).filter(|start| !start.is_empty()) else {
                return false;
            };
            // The engine filled these in with the same libraries that it will link again.
            let mut unlinked = start.to_vec();
            libraries
                .iter()
                .flat_map(|library| &library.offsets)
                .for_each(|&at| unlinked[at..at + 20].fill(0));
            (start == &bytes[..] || unlinked == bytes[..]) && (!whole || code.len() == bytes.len())
        };
        self.test
            .scene
            .programs
            .iter()
            .filter(matches)
            .max_by_key(|program| part(&program.contract).bytes.len())
            .cloned()
    }
}

pub(crate) fn unsupported(engine: &mut Engine, state: &State, what: impl Into<String>) -> Outcome {
    engine.gap(state, GapKind::Unsupported, what);
    Outcome::default()
}

fn unnamed(creation: Bytes, runtime: Bytes) -> Arc<Program> {
    let [creation, runtime] = [creation, runtime].map(|bytes| Bytecode {
        bytes,
        ..Bytecode::default()
    });
    Program::new(Arc::new(Contract {
        name: "<bytecode>".into(),
        creation,
        runtime,
        ..Contract::default()
    }))
}

/// The address that the chain would give, so that a counterexample also holds under forge.
fn new_address(engine: &mut Engine, state: &mut State, message: &Message) -> Option<Term> {
    let count = state.read(Scope::Ghosts, &creations_cell(), &[message.caller]);
    state.write(
        Scope::Ghosts,
        &creations_cell(),
        &[message.caller],
        count + Term::from(1),
    );
    let mut preimage = Data::default();
    if let Some(salt) = message.salt {
        preimage.push(Term::from(0xff), 1);
        preimage.push(message.caller, 20);
        preimage.push(salt, 32);
        preimage.push(engine.hash(state, &message.data), 32);
    } else {
        let is_contract = !account_number(state, message.caller).equals(Term::from(0));
        let [creator, nonce] =
            [message.caller, count + is_contract.flag()].map(|term| state.facts.pinned(term));
        if let Some((creator, nonce)) = creator.as_word().zip(nonce.as_usize()) {
            let creator = Address::from_word(creator.into());
            return Some(address_term(creator.create(nonce as u64)));
        }
        if !state.facts.range(nonce).fits(7) {
            return None;
        }
        // The RLP list of an address and a nonce of one byte.
        preimage.push(Term::from(0xd694), 2);
        preimage.push(creator, 20);
        preimage.push(nonce.equals(Term::from(0)).ite(Term::from(0x80), nonce), 1);
    }
    let hash = engine.hash(state, &preimage);
    let address = state.facts.bits(hash, 0, 160);
    if !address.is_int_constant() {
        engine.assumes("a created address that depends on unknown values is new");
        let others = engine
            .account_ids()
            .map(|other| engine.account(other).address);
        for other in others
            .chain(CHEAT_ADDRESSES.map(address_term))
            .filter(|&other| other != address)
        {
            state.assume(!address.equals(other));
        }
        state.assume(Term::from(0xffff).lt(address));
    }
    Some(address)
}
