//! Calls that the spec makes, of its own functions and of contract methods.

use std::sync::Arc;

use proviso_cvl::typed::{Callee, Expr, Invoke, Slot};
use proviso_cvl::{Method, Ty};
use proviso_evm::abi;
use proviso_evm::{AccountId, Data, Message, Outcome, Reverts};
use proviso_smt::Term;

use super::Activity;
use super::fresh::{env_value, message};
use super::path::{Ended, Exec, Flow, Path, merge_states};
use super::value::Value;

/// How often a CVL function may be active at once.
const FUNCTION_RECURSION: usize = 4;

impl Exec<'_, '_> {
    pub fn call_function(
        &mut self,
        index: usize,
        args: &[Expr],
        with_revert: bool,
        at: Option<Slot>,
    ) -> Flow<Value> {
        let function = &self.run.suite.spec.functions[index];
        let args = self.eval_all(args)?;
        if self.run.depth_of(Activity::Function(index)) >= FUNCTION_RECURSION {
            return self.unsupported(format!(
                "recursion of `{}` more than {FUNCTION_RECURSION} deep",
                function.name
            ));
        }
        self.run.active.push(Activity::Function(index));
        let call = |exec: &mut Self| {
            exec.activate(&function.frame, args, |inner| inner.block(&function.body))
        };
        let value = if function.is_definition {
            call(self)
        } else {
            self.attempt(with_revert, at, &function.returns, call)
        };
        self.run.active.pop();
        value
    }

    /// Runs a call that may revert, and sets `lastReverted`. Without `@withrevert`, a revert goes on
    /// to the caller.
    pub fn attempt(
        &mut self,
        with_revert: bool,
        at: Option<Slot>,
        results: &Ty,
        call: impl FnOnce(&mut Self) -> Flow<Value>,
    ) -> Flow<Value> {
        if let Some(Value::Snapshot(world)) = at.map(|slot| self.get(slot)).transpose()? {
            self.state().world.roll_back(&world);
        }
        let start = with_revert.then(|| (self.path.clone(), self.reverted.replace(Vec::new())));
        let value = call(self);
        self.path.last_reverted = Term::bool(false);
        let Some((start, outer)) = start else {
            return value;
        };
        let mut ends: Vec<_> = value
            .map(|value| (self.path.clone(), value))
            .into_iter()
            .collect();
        if let Some(mut state) = std::mem::replace(&mut self.reverted, outer).and_then(merge_states)
        {
            state.world.roll_back(&start.state.world);
            self.path = Path {
                state,
                locals: start.locals,
                last_reverted: Term::bool(true),
            };
            let arbitrary = self.fresh("result of a reverted call", results);
            ends.extend(arbitrary.map(|value| (self.path.clone(), value)));
        }
        self.resume(ends)
    }

    pub fn invoke(&mut self, invoke: &Invoke, results: &Ty) -> Flow<Value> {
        if self.run.quantified > 0 {
            return self.unsupported("a contract call inside a quantifier");
        }
        let (address, methods) = match &invoke.callee {
            Callee::Methods(methods) => (None, methods.clone()),
            Callee::At(address, methods) => (Some(self.number(address)?), methods.clone()),
            Callee::Variable(slot) => match self.get(*slot)? {
                Value::Method(method) => (None, vec![method]),
                _ => unreachable!("the type checker allows only a method here"),
            },
        };
        if self.run.context == super::Context::Rule && !matches!(invoke.callee, Callee::Variable(_))
        {
            let (scene, changing) = (
                &self.run.suite.scene,
                methods.iter().filter(|it| !it.is_read_only()),
            );
            self.run
                .conditions
                .exercises
                .extend(changing.map(|method| scene.label(method)));
        }
        let env = match &invoke.env {
            Some(env) => self.eval(env)?.data(),
            None => self.any_env_without_value(),
        };
        let args = self.eval_all(&invoke.args)?;
        self.attempt(invoke.with_revert, invoke.at, results, |exec| {
            exec.one_of(address, &methods, &|exec, method| {
                let value = exec.call_method(method, &env, args.clone())?;
                Ok(if *results == Ty::VOID {
                    Value::VOID
                } else {
                    value
                })
            })
        })
    }

    /// An `envfree` method that does read its environment gets a new one each time.
    fn any_env_without_value(&mut self) -> abi::Value {
        let sender = self.engine.fresh(
            &self.path.state,
            "envfree.msg.sender",
            proviso_smt::Interval::unsigned(160),
        );
        env_value(
            sender,
            Term::from(0),
            &self.engine.fresh_environment(&self.path.state, "envfree"),
        )
    }

    /// Calls any one of the methods, whose contract must be at the address if there is one.
    pub(super) fn one_of(
        &mut self,
        address: Option<Term>,
        methods: &[Arc<Method>],
        call: &dyn Fn(&mut Self, &Method) -> Flow<Value>,
    ) -> Flow<Value> {
        let (first, rest) = methods.split_first().ok_or(Ended)?;
        let mut chosen = address.map_or(Term::bool(true), |address| {
            address.equals(self.address(first.contract))
        });
        if rest.iter().any(|other| other.contract == first.contract) {
            chosen = chosen.and(self.engine.fresh_bool(&self.path.state, "overload"));
        }
        self.branch(chosen, |exec, is_it| {
            if is_it {
                call(exec, first)
            } else {
                exec.one_of(address, rest, call)
            }
        })
    }

    /// The arguments are the method's own, or one `calldataarg`.
    pub fn call_method(
        &mut self,
        method: &Method,
        env: &abi::Value,
        args: Vec<Value>,
    ) -> Flow<Value> {
        let suite = self.run.suite;
        if suite.is_deleted(method) {
            return self.unsupported(format!(
                "calling {}, which a DELETE summary removes,",
                method.signature
            ));
        }
        let calldata = if let [Value::Calldata(number)] = args[..] {
            Some(number)
        } else {
            None
        };
        let args = self.arguments(method, args)?;
        let (inputs, outputs) = (
            self.abi_types(&method.input_types())?,
            self.abi_types(&method.outputs)?,
        );
        if let Some(abi::Value::Bytes(data)) = args.first().filter(|_| method.is_fallback()) {
            return self.call_fallback(method, env, data);
        }
        let mut data = self.engine.encode_call(
            &mut self.path.state,
            method.selector.to_be_bytes(),
            &inputs,
            &args,
        );
        // A caller may send more than the arguments, as a forwarder of meta-transactions does.
        if let Some(number) = calldata.filter(|_| suite.scene.reads_raw_calldata())
            && let abi::Value::Bytes(extra) =
                self.shared(&format!("end of calldata {number}"), &Ty::Bytes)?
        {
            data.append(&extra);
        }
        let data = self.send(method, env, data)?;
        let results = abi::decode(&mut self.path.state.facts, &outputs, &data, Term::from(0));
        Ok(Value::of_results(
            results.into_iter().map(Value::Data).collect(),
        ))
    }

    pub fn reverts(&self) -> Reverts {
        if self.reverted.is_some() {
            Reverts::Keep
        } else {
            Reverts::Drop
        }
    }

    pub fn continue_after(&mut self, outcome: Outcome) -> Flow<Data> {
        outcome
            .reverted
            .into_iter()
            .for_each(|exit| self.revert(exit.state));
        let exit = outcome
            .returned
            .filter(|exit| !exit.state.is_dead())
            .ok_or(Ended)?;
        self.path.state = exit.state;
        Ok(exit.data)
    }

    /// One `calldataarg` gives the same value for the same type in the same position.
    pub fn arguments(&mut self, method: &Method, args: Vec<Value>) -> Flow<Vec<abi::Value>> {
        let [Value::Calldata(number)] = args[..] else {
            return Ok(args.into_iter().map(Value::data).collect());
        };
        let types = if method.is_fallback() {
            vec![Ty::Bytes]
        } else {
            method.input_types()
        };
        if !method.inputs.is_empty() {
            self.engine.assumes("calldata is canonically encoded");
        }
        let argument = |(position, ty): (usize, &Ty)| {
            let value = self.shared(&format!("argument {position} of calldata {number}"), ty)?;
            self.note_input(&Value::Data(value.clone()), ty);
            Ok(value)
        };
        types.iter().enumerate().map(argument).collect()
    }

    fn send(&mut self, method: &Method, env: &abi::Value, data: Data) -> Flow<Data> {
        self.keep_order(env, !method.is_read_only())?;
        let message = Message {
            data,
            ..message(env, self.address(method.contract))
        };
        let (selector, reverts) = (
            (!method.is_fallback()).then_some(method.selector),
            self.reverts(),
        );
        let outcome = self.run.enter(
            self.engine,
            self.path.state.clone(),
            AccountId(method.contract),
            selector,
            &message,
            reverts,
        );
        self.continue_after(outcome)
    }

    /// Sends data that matches no method.
    fn call_fallback(&mut self, method: &Method, env: &abi::Value, data: &Data) -> Flow<Value> {
        let ways = self
            .run
            .ways_to(self.engine, &mut self.path.state, method, data);
        self.branch(ways[0].0, |exec, first| {
            let (condition, data) = ways.get(usize::from(!first)).cloned().ok_or(Ended)?;
            exec.assume(condition)?;
            exec.send(method, env, data).map(|_| Value::VOID)
        })
    }
}
