//! `invariant_*` tests: the invariant after `setUp`, and after every sequence of a few calls.

use std::rc::Rc;

use alloy_json_abi::{Function, StateMutability};
use proviso_evm::abi::{DynSolType, Value, decode};
use proviso_evm::opcode::TIMESTAMP;
use proviso_evm::{AccountId, Data, Engine, Exit, GapKind, Message, Reverts, State};
use proviso_project::ContractKind;
use proviso_smt::{Facts, Interval, Term};

use crate::accounts::only_account;
use crate::arguments::merged;
use crate::cheats::block_value;
use crate::run::{Run, TEST_CONTRACT, address_term};

/// What the test's getters from forge-std say about whom to call, and as whom.
struct Targets {
    contracts: [Vec<Term>; 2],
    senders: [Vec<Term>; 2],
    /// Each a contract and a left-aligned selector.
    selectors: [Vec<(Term, Term)>; 2],
}

pub(crate) const FALLBACK: &str = "<receiveOrFallback>";
const WANTED: usize = 0;
const EXCLUDED: usize = 1;

impl Run<'_> {
    pub(crate) fn check_invariant(
        &mut self,
        engine: &mut Engine,
        mut state: State,
        test: AccountId,
        bound: usize,
    ) -> Option<State> {
        let function = &self.test.function;
        let Some(targets) = self.targets(engine, &state, test) else {
            engine.gap(
                &state,
                GapKind::Unsupported,
                "invariant targets that are not constant",
            );
            return None;
        };
        let depth = self
            .flags
            .invariant_depth
            .map_or(bound.ilog2() as usize + 1, usize::from);
        // The invariant runs on a copy, so that what it writes or assumes does not carry on.
        let end = self.call_test_function(engine, state.clone(), test, function);
        for _ in 0..depth {
            let Some(next) = self.any_call(engine, state, &targets) else {
                return end;
            };
            state = next;
            let shown = self.transactions.len();
            self.call_test_function(engine, state.clone(), test, function);
            if engine.is_replay() && !self.failures.is_empty() {
                return end;
            }
            self.transactions.truncate(shown);
        }
        match self.flags.invariant_depth {
            Some(depth) => engine.assumes(format!(
                "at most {depth} calls are made (--invariant-depth)"
            )),
            None => {
                let detail = format!(
                    "it holds after up to {depth} calls, but more can be made; --invariant-depth accepts a bound"
                );
                engine.gap(&state, GapKind::LoopBound, detail);
            }
        }
        end
    }

    /// One successful call to any target, at the same time or later.
    fn any_call(
        &mut self,
        engine: &mut Engine,
        mut state: State,
        targets: &Targets,
    ) -> Option<State> {
        if engine.is_replay() && !self.failures.is_empty() {
            return None;
        }
        let sender = engine.fresh(&state, "sender", Interval::unsigned(160));
        let is_among =
            |addresses: &[Term]| Term::any(addresses.iter().map(|&address| sender.equals(address)));
        let wanted: Vec<Term> = targets.senders[WANTED]
            .iter()
            .copied()
            .filter(|s| !targets.senders[EXCLUDED].contains(s))
            .collect();
        state.assume(if wanted.is_empty() {
            !is_among(&targets.senders[EXCLUDED])
        } else {
            is_among(&wanted)
        });
        let now = engine.fresh(&state, "timestamp", Interval::unsigned(64));
        let earlier = block_value(&mut state, TIMESTAMP)?;
        state.assume(earlier.le(now));
        Self::set_block_value(&mut state, TIMESTAMP, now);
        self.inputs.extend([now, sender]);

        let mut callable = Vec::new();
        for account in engine.account_ids() {
            let (address, contract) = (
                engine.account(account).address,
                &engine.account(account).program.contract,
            );
            if only_account(&state, address) != Some(None) && contract.kind != ContractKind::Library
            {
                let functions = contract
                    .abi
                    .functions()
                    .filter(|function| targets.include(address, function));
                callable.extend(functions.map(|function| (account, function.clone())));
                // A proxy, or code with no ABI, can answer anything.
                let is_open = contract.abi.fallback.is_some()
                    || contract.abi.receive.is_some()
                    || contract.abi.is_empty();
                let fallback = Function {
                    name: FALLBACK.into(),
                    inputs: Vec::new(),
                    outputs: Vec::new(),
                    state_mutability: StateMutability::Payable,
                };
                let has_selectors = targets.selectors[WANTED]
                    .iter()
                    .any(|(contract, _)| *contract == address);
                if is_open
                    && (has_selectors || targets.include(address, &fallback))
                    && address != address_term(TEST_CONTRACT)
                {
                    callable.push((account, fallback));
                }
            }
        }
        if callable.is_empty() {
            engine.gap(
                &state,
                GapKind::Unsupported,
                "an invariant with no function to call",
            );
        }
        let choice = self.choice(engine, &state, callable.len());
        let cases = state.split(&choice).into_iter().zip(callable);
        let exits: Vec<State> = cases
            .filter_map(|(state, (account, function))| {
                self.call_target(engine, state?, account, &function, sender, targets)
            })
            .collect();
        merged(exits)
    }

    fn call_target(
        &mut self,
        engine: &mut Engine,
        mut state: State,
        account: AccountId,
        function: &Function,
        sender: Term,
        targets: &Targets,
    ) -> Option<State> {
        let address = engine.account(account).address;
        let has_code = !state.code_size(address).equals(Term::from(0));
        state.assume(has_code);
        let mut environment = (*self.environment).clone();
        (environment.origin, environment.timestamp) = (sender, block_value(&mut state, TIMESTAMP)?);
        let mut value = Term::from(0);
        if function.state_mutability == StateMutability::Payable {
            // The sender is given what it sends.
            value = engine.fresh(&state, "value", Interval::unsigned(128));
            let balance = state.balance(sender) + value;
            state.assume(balance.is_within(&Interval::unsigned(256)));
            state.set_balance(sender, balance);
            self.inputs.push(value);
        }
        let environment = Rc::new(environment);
        let call = |run: &mut Self, engine: &mut Engine, state, arguments, data| {
            let message = Message::new(environment.clone(), sender, address, value, data);
            run.transact(engine, state, account, function, arguments, message)
        };
        if function.name != FALLBACK {
            return self.for_any_arguments(engine, state, function, call);
        }
        let data = self.any_calldata(engine, &mut state, account, targets);
        call(self, engine, state, Vec::new(), data)
    }

    /// Calldata that the targets allow and that selects none of the account's listed functions.
    fn any_calldata(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        account: AccountId,
        targets: &Targets,
    ) -> Data {
        let (address, contract) = (
            engine.account(account).address,
            engine.account(account).program.contract.clone(),
        );
        let (selector, data) = self.unlisted_calldata(engine, state, &contract.abi);
        let [wanted, excluded] = targets.selectors.each_ref().map(|pairs| {
            let listed = pairs.iter().filter(|(contract, _)| *contract == address);
            listed
                .map(|(_, word)| selector.equals(word.bits(224, 32)))
                .collect::<Vec<_>>()
        });
        let is_empty = engine.fresh_bool(state, "no calldata");
        state.assume(if wanted.is_empty() {
            !Term::any(excluded)
        } else {
            Term::any(wanted).and(!is_empty)
        });
        data.slice(Term::from(0), is_empty.ite(Term::from(0), data.length()))
    }

    fn targets(&mut self, engine: &mut Engine, state: &State, test: AccountId) -> Option<Targets> {
        let mut list = |getter: &str, item: &str| {
            let abi = &self.test.program.contract.abi;
            let Some(function) = abi.function(getter).and_then(|all| all.first()) else {
                return Some(Vec::new());
            };
            let data = Data::from(alloy_primitives::Bytes::from(function.selector()));
            let message = self.message(address_term(TEST_CONTRACT), data);
            let Exit { mut state, data } = engine
                .call(self, state.clone(), test, &message, Reverts::Drop)
                .returned?;
            let ty: DynSolType = format!("{item}[]").parse().ok()?;
            items(&decode(&mut state.facts, &[ty], &data, Term::from(0)).pop()?)
        };
        let mut addresses = |getter: &str| {
            list(getter, "address")?
                .iter()
                .map(Value::as_word)
                .collect::<Option<Vec<_>>>()
        };
        let contracts = [
            addresses("targetContracts")?,
            addresses("excludeContracts")?,
        ];
        let senders = [addresses("targetSenders")?, addresses("excludeSenders")?];
        let mut selectors = [Vec::new(), Vec::new()];
        for (pairs, getter) in selectors
            .iter_mut()
            .zip(["targetSelectors", "excludeSelectors"])
        {
            for entry in list(getter, "(address,bytes4[])")? {
                let Value::Tuple(members) = entry else {
                    return None;
                };
                for selector in items(&members[1])? {
                    pairs.push((
                        members[0].as_word()?,
                        selector.as_word().filter(|s| s.is_int_constant())?,
                    ));
                }
            }
        }
        Some(Targets {
            contracts,
            senders,
            selectors,
        })
    }
}

fn items(array: &Value) -> Option<Vec<Value>> {
    let Value::Array(array) = array else {
        return None;
    };
    Some(
        (0..array.length.as_usize()?)
            .map(|index| array.item(&mut Facts::default(), Term::from(index)))
            .collect(),
    )
}

impl Targets {
    fn include(&self, address: Term, function: &Function) -> bool {
        let selector = (
            address,
            Term::word(alloy_primitives::B256::right_padding_from(&function.selector().0).into()),
        );
        if self.selectors[WANTED]
            .iter()
            .any(|(contract, _)| *contract == address)
        {
            return self.selectors[WANTED].contains(&selector);
        }
        let is_test = address == address_term(TEST_CONTRACT);
        let is_special = [
            "test",
            "check_",
            "prove_",
            "invariant",
            "setUp",
            "afterInvariant",
        ]
        .iter()
        .any(|start| function.name.starts_with(start));
        let is_wanted = self.contracts[WANTED].contains(&address)
            || self.contracts[WANTED].is_empty() && !is_test;
        let is_excluded = is_test && is_special
            || self.contracts[EXCLUDED].contains(&address)
            || self.selectors[EXCLUDED].contains(&selector);
        is_wanted
            && !is_excluded
            && matches!(
                function.state_mutability,
                StateMutability::NonPayable | StateMutability::Payable
            )
    }
}
