//! One run of a test: deployment, `setUp` and the test itself. The replay runs this same code.

use std::rc::Rc;

use alloy_json_abi::Function;
use alloy_primitives::{Address, U256, address};
use proviso_evm::abi::{DynSolType, Value};
use proviso_evm::{
    AccountId, Data, Engine, Environment, Exit, Message, Outcome, Reverts, Scope, State,
};
use proviso_smt::{Interval, Term, ones};
use rustc_hash::FxHashSet;

use crate::cheats::{Expected, Keys};
use crate::{Flags, Test};

pub(crate) const TEST_CONTRACT: Address = address!("7FA9385bE102ac3EAc297483Dd6233D62b3e1496");
pub(crate) const DEFAULT_SENDER: Address = address!("1804c8AB1F12E6bbf3894d4083f33e07309d1f38");
const PANIC: u32 = 0x4e48_7b71;
const CHAIN_ID: usize = 31337;

pub(crate) fn address_term(address: Address) -> Term {
    Term::word(address.into_word().into())
}

/// Executions that fail the test.
pub(crate) struct Failure {
    pub(crate) reach: Term,
    pub(crate) what: String,
}

/// A call that the test makes from outside, kept for the counterexample.
pub(crate) struct Transaction {
    pub(crate) contract: String,
    pub(crate) function: Function,
    pub(crate) arguments: Vec<Value>,
    pub(crate) message: Message,
}

/// A value that `svm` or `vm.random*` made up, with the call that asked for it and its reply.
pub(crate) struct Created {
    pub(crate) name: String,
    pub(crate) ty: DynSolType,
    pub(crate) value: Value,
    pub(crate) request: Message,
    pub(crate) reply: Data,
}

/// What `createCalldata` has made.
#[derive(Default)]
pub(crate) struct Forms {
    /// All but the first of its latest replies, until the caller takes them.
    pub(crate) others: Vec<Exit>,
    pub(crate) selectors: FxHashSet<Term>,
    /// How many calls began with one of those selectors.
    pub(crate) used: usize,
}

/// The host of one run.
pub(crate) struct Run<'a> {
    pub(crate) test: &'a Test,
    /// Those of the phase that is running.
    pub(crate) flags: &'a Flags,
    pub(crate) failures: Vec<Failure>,
    pub(crate) transactions: Vec<Transaction>,
    pub(crate) created: Vec<Created>,
    pub(crate) expected_reverts: Vec<Expected>,
    /// Values for a counterexample to keep small.
    pub(crate) inputs: Vec<Term>,
    /// Unknowns that each choose one of a few functions. A hard query is split on them.
    pub(crate) choices: Vec<Term>,
    pub(crate) forms: Forms,
    /// Where the test returns normally.
    pub(crate) end: Term,
    pub(crate) keys: Keys,
    pub(crate) is_set_up: bool,
    pub(crate) has_symbolic_storage: bool,
    pub(crate) environment: Rc<Environment>,
}

impl<'a> Run<'a> {
    pub(crate) fn execute(test: &'a Test, engine: &mut Engine, bound: usize) -> Self {
        let [zero, one] = [0, 1].map(Term::from);
        let environment = Rc::new(Environment {
            origin: address_term(DEFAULT_SENDER),
            gas_price: zero,
            coinbase: zero,
            timestamp: one,
            number: one,
            prevrandao: zero,
            gas_limit: Term::int(ones(63)),
            chain_id: Term::from(CHAIN_ID),
            base_fee: zero,
            blob_base_fee: zero,
        });
        let mut run = Run {
            test,
            flags: &test.set_up_flags,
            failures: Vec::new(),
            transactions: Vec::new(),
            created: Vec::new(),
            expected_reverts: Vec::new(),
            inputs: Vec::new(),
            choices: Vec::new(),
            forms: Forms::default(),
            end: Term::bool(false),
            keys: Keys::default(),
            is_set_up: false,
            has_symbolic_storage: false,
            environment,
        };
        if let Some(state) = run.phases(engine, bound) {
            run.end = state.reach();
        }
        run
    }

    fn phases(&mut self, engine: &mut Engine, bound: usize) -> Option<State> {
        let test = self.test;
        self.enter_phase(engine, &test.set_up_flags, bound);
        // Compilers fold this hash, which hides what it is the hash of.
        Term::hash_of_bytes(&[]);
        let mut state = self.empty_chain(engine);
        let address = address_term(TEST_CONTRACT);
        state.set_balance(address, Term::int(ones(96)));
        let account = self.place(engine, &mut state, test.program.clone(), address);
        let message = self.message(address, Data::default());
        let outcome = engine.deploy(self, state, account, &message, Reverts::Keep);
        let mut state = self.completed(engine, outcome)?;
        if let Some(set_up) = &test.set_up {
            state = self.call_test_function(engine, state, account, set_up)?;
        }
        self.is_set_up = true;
        self.enter_phase(engine, &test.flags, bound);
        if test.function.name.starts_with("invariant") {
            return self.check_invariant(engine, state, account, bound);
        }
        self.call_test_function(engine, state, account, &test.function)
    }

    fn enter_phase(&mut self, engine: &mut Engine, flags: &'a Flags, bound: usize) {
        self.flags = flags;
        engine.settings.loop_bound = flags.loop_bound.map_or(bound, usize::from);
        engine.settings.optimistic_loops = flags.loop_bound.is_some();
    }

    pub(crate) fn message(&self, target: Term, data: Data) -> Message {
        Message::new(
            self.environment.clone(),
            address_term(DEFAULT_SENDER),
            target,
            Term::from(0),
            data,
        )
    }

    pub(crate) fn call_test_function(
        &mut self,
        engine: &mut Engine,
        state: State,
        account: AccountId,
        function: &Function,
    ) -> Option<State> {
        self.for_any_arguments(
            engine,
            state,
            function,
            |run, engine, state, arguments, data| {
                let message = run.message(address_term(TEST_CONTRACT), data);
                run.transact(engine, state, account, function, arguments, message)
            },
        )
    }

    /// Runs one transaction, and gives the executions that return.
    pub(crate) fn transact(
        &mut self,
        engine: &mut Engine,
        mut state: State,
        account: AccountId,
        function: &Function,
        arguments: Vec<Value>,
        message: Message,
    ) -> Option<State> {
        engine
            .account_ids()
            .for_each(|account| state.world.clear(Scope::Transient(account)));
        let contract = engine.account(account).program.contract.name.clone();
        self.transactions.push(Transaction {
            contract,
            function: function.clone(),
            arguments,
            message: message.clone(),
        });
        let outcome = engine.call(self, state, account, &message, Reverts::Keep);
        self.completed(engine, outcome)
    }

    /// Records the panics that count as failures. Any other revert just ends its path.
    fn completed(&mut self, engine: &mut Engine, mut outcome: Outcome) -> Option<State> {
        self.end_expectations(engine, &mut outcome);
        if let Some(Exit { mut state, data }) = outcome.reverted {
            let selector = data.read(&mut state.facts, Term::from(0), 4);
            let is_panic = state.facts.is_equal(selector, Term::int(PANIC));
            if state.assume(is_panic.and(data.length().equals(Term::from(36)))) {
                let code = data.word(&mut state.facts, 4);
                let codes = self
                    .flags
                    .panic_error_codes
                    .as_ref()
                    .map_or(&[U256::ONE][..], |codes| &codes.0);
                let is_listed = Term::any(
                    codes
                        .iter()
                        .map(|&listed| state.facts.is_equal(code, Term::word(listed))),
                );
                let what = match code.as_word() {
                    Some(U256::ONE) => "a Solidity assert".to_owned(),
                    code => format!("no Panic({:#04x})", code.unwrap_or_default()),
                };
                self.fail(&state, is_listed.or(Term::bool(codes.is_empty())), what);
            }
        }
        outcome.returned.map(|exit| exit.state)
    }

    /// Conditions on one new unknown, for [`State::split`] to make `count` cases by.
    pub(crate) fn choice(&mut self, engine: &mut Engine, state: &State, count: usize) -> Vec<Term> {
        let last = count.saturating_sub(1);
        let choice = engine.fresh(state, "function", Interval::new(0, last));
        self.choices.push(choice);
        (0..last)
            .map(|index| choice.le(Term::from(index)))
            .collect()
    }

    pub(crate) fn fail(&mut self, state: &State, condition: Term, what: String) {
        if let Some(failing) = state.assuming(condition) {
            self.failures.push(Failure {
                reach: failing.reach(),
                what,
            });
        }
    }
}
