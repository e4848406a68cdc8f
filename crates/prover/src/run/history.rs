//! Runs that start from deployment, and calls that reach an account without code.
//!
//! A history only narrows the executions of a property. It serves to find a counterexample that can
//! really happen, and a proof under it shows nothing.

use proviso_cvl::Ty;
use proviso_evm::{AccountId, Cell, Data, Engine, Message, Outcome, Reverts, Scope, State, abi};
use proviso_smt::{Interval, Term, power_of_two};
use proviso_verdict::Call;

use super::Run;
use super::fresh::message;
use super::path::{Exec, Flow};
use super::value::Value;

/// Chains keep their precompiles below this address. Those have no code, and yet can fail.
pub const FIRST_PLAIN_ADDRESS: usize = 0x1000;
const CLOCK_BITS: u32 = 40;
/// More wei than there are.
const VALUE_BITS: u32 = 96;

fn is_plain(state: &mut State, address: Term) -> Term {
    let has_no_code = state.code_size(address).equals(Term::from(0));
    has_no_code.and(Term::from(FIRST_PLAIN_ADDRESS).le(address))
}

impl Run<'_> {
    /// Splits off the executions in which the callee has no code, where the call only moves its value.
    pub(super) fn call_plain_account(
        &mut self,
        engine: &mut Engine,
        mut state: State,
        message: &Message,
    ) -> (Outcome, Option<State>) {
        let is_plain = is_plain(&mut state, message.target);
        engine.preferences.push(is_plain);
        let (plain, other) = state.fork(is_plain);
        let paid = plain.map(|state| {
            let logged = self.log_call(engine, None, message);
            let outcome = engine.with_value(state, message, Reverts::Keep, |_, state| {
                Outcome::returning(state, Data::default())
            });
            self.log_outcome(engine, logged, &outcome);
            outcome
        });
        (paid.unwrap_or_default(), other)
    }
}

impl Exec<'_, '_> {
    /// If the suite asks for it, deploys the contract and makes some calls, in place of an arbitrary state.
    pub(super) fn history(&mut self) -> Flow {
        let suite = self.run.suite;
        let Some(calls) = suite.setting.history else {
            return Ok(());
        };
        let mut methods = suite.scene.deployed[0].methods.clone();
        methods.retain(|method| !method.is_read_only() && !suite.is_deleted(method));
        self.construct(None)?;
        self.force_ether()?;
        for _ in 0..calls {
            self.end_transaction();
            let env = self.prepare(None, &[])?;
            let arguments = self.fresh("arguments", &Ty::CalldataArg)?;
            self.one_of(None, &methods, &|exec, method| {
                exec.call_method(method, &env, vec![arguments.clone()])
                    .map(|_| Value::VOID)
            })?;
            self.force_ether()?;
        }
        self.end_transaction();
        // What a hook asserted on the way here is not the property's claim.
        self.run.conditions.assertions.clear();
        self.run.start = Some(self.path.state.world.clone());
        Ok(())
    }

    pub(super) fn end_transaction(&mut self) {
        self.engine
            .account_ids()
            .for_each(|account| self.state().world.clear(Scope::Transient(account)));
    }

    fn force_ether(&mut self) -> Flow {
        let range = Interval::unsigned(VALUE_BITS);
        let gift = self.engine.fresh(&self.path.state, "forced ETH", range);
        let (conditions, zero) = (&mut self.run.conditions, Term::from(0));
        conditions.preferences.insert(0, gift.equals(zero));
        conditions.inputs.push(gift);
        if self.run.replay.is_some() && gift != zero {
            self.run.calls.push(Call {
                method: "<forceEther>(uint256)".into(),
                args: vec![gift.to_string()],
                ..Call::default()
            });
        }
        let address = self.address(0);
        let total = self.state().balance(address) + gift;
        self.assume(total.is_within(&Interval::unsigned(256)))?;
        self.state().set_balance(address, total);
        Ok(())
    }

    /// In a history, the contract's address holds nothing before it is deployed.
    pub(super) fn before_deployment(&mut self, env: &abi::Value) -> Flow {
        if self.run.suite.setting.history.is_some() {
            let address = self.address(0);
            self.state().set_balance(address, Term::from(0));
        }
        self.keep_order(env, true)
    }

    /// In a history, each call that the spec makes is one that could be next on a chain.
    pub(super) fn keep_order(&mut self, env: &abi::Value, moves_the_clock: bool) -> Flow {
        if self.run.suite.setting.history.is_none() || !self.run.frames.is_empty() {
            return Ok(());
        }
        self.assume_ordinary(env)?;
        let call = message(env, self.address(0));
        let (around, state) = (&call.environment, &mut self.path.state);
        let is_direct = call.caller.equals(around.origin);
        let mut facts = vec![
            call.value.lt(Term::int(power_of_two(VALUE_BITS))),
            is_plain(state, around.origin),
            is_plain(state, call.caller).implies(is_direct),
        ];
        for (name, now) in [("time", around.timestamp), ("block", around.number)] {
            let cell = Cell::new(format!("last {name}"), Interval::unsigned(256));
            facts.push(state.read(Scope::PersistentGhosts, &cell, &[]).le(now));
            if moves_the_clock {
                state.write(Scope::PersistentGhosts, &cell, &[], now);
            }
            self.run.conditions.inputs.push(now);
        }
        self.run.conditions.preferences.push(is_direct);
        self.assume(Term::all(facts))
    }

    /// The caller is no precompile and no contract of the scene, and the clock has not run away.
    pub(super) fn assume_ordinary(&mut self, env: &abi::Value) -> Flow {
        let call = message(env, self.address(0));
        let outside = |account: AccountId| !call.caller.equals(self.address(account.0));
        let clocks = [call.environment.timestamp, call.environment.number];
        let mut facts = Vec::from_iter(self.engine.account_ids().map(outside));
        facts.push(Term::from(FIRST_PLAIN_ADDRESS).le(call.caller));
        facts.extend(clocks.map(|now| now.lt(Term::int(power_of_two(CLOCK_BITS)))));
        self.assume(Term::all(facts))
    }
}
