//! What the built-in rules look for while their one call runs.

use std::sync::Arc;

use alloy_json_abi::StateMutability;
use proviso_cvl::typed::BuiltinRule;
use proviso_cvl::{Method, Span, Ty};
use proviso_evm::opcode::{CALLVALUE, DELEGATECALL};
use proviso_evm::{CallKind, Engine, GapKind, Message, State, World, abi};
use proviso_smt::Term;

use super::Run;
use super::path::{Exec, Flow};
use super::value::Value;

struct View {
    reverted: Term,
    results: Vec<(abi::Value, Ty)>,
}

impl Exec<'_, '_> {
    /// Whenever unknown code ran, the views all answered as at the start, or all as they do now.
    pub fn check_views(&mut self, span: Span) -> Flow {
        let exposed = std::mem::take(&mut self.run.before_unknown_code);
        let Some(start) = self.run.start.clone().filter(|_| !exposed.is_empty()) else {
            return Ok(());
        };
        let env = self.fresh("viewer", &Ty::env())?.data();
        let args = self.fresh("args", &Ty::CalldataArg)?;
        let settled = [
            self.views(start, &env, &args)?,
            self.views(self.path.state.world.clone(), &env, &args)?,
        ];
        for state in exposed {
            self.branch(state.reach(), |exec, was_exposed| {
                if was_exposed {
                    let seen = exec.views(state.world.clone(), &env, &args)?;
                    let consistent = exec
                        .same_views(&seen, &settled[0])?
                        .or(exec.same_views(&seen, &settled[1])?);
                    exec.assert(
                        consistent,
                        span,
                        Some("unknown code can see a state that is neither the first nor the last"),
                    )?;
                }
                Ok(Value::VOID)
            })?;
        }
        Ok(())
    }

    /// What each view of the main contract answers in a world, and whether it reverts.
    fn views(&mut self, world: World, env: &abi::Value, args: &Value) -> Flow<Vec<View>> {
        let now = std::mem::replace(&mut self.state().world, world);
        let methods = self.run.suite.scene.deployed[0]
            .methods
            .iter()
            .filter(|method| method.mutability == StateMutability::View);
        let view = |method: &Arc<Method>| {
            let results = Ty::of_results(method.outputs.clone());
            let answer = self.attempt(true, None, &results, |exec| {
                exec.call_method(method, env, vec![args.clone()])
            })?;
            let results = answer
                .into_results()
                .into_iter()
                .map(Value::data)
                .zip(method.outputs.clone())
                .collect();
            Ok(View {
                reverted: self.path.last_reverted,
                results,
            })
        };
        let views = methods.map(view).collect();
        self.state().world = now;
        views
    }

    fn same_views(&mut self, left: &[View], right: &[View]) -> Flow<Term> {
        let mut same = Vec::new();
        for (left, right) in left.iter().zip(right) {
            same.push(left.reverted.equals(right.reverted));
            for ((a, ty), (b, _)) in left.results.iter().zip(&right.results) {
                same.push(left.reverted.or(self.equal(a, b, ty)?));
            }
        }
        Ok(Term::all(same))
    }

    pub fn before_builtin(&mut self, builtin: BuiltinRule, name: &str) -> Flow {
        use BuiltinRule::*;
        self.run.conditions.needs_proof = true;
        match builtin {
            Sanity | HasDelegateCalls | MsgValueInLoop | ViewReentrancy => Ok(()),
            DeepSanity | SafeCasting | UncheckedOverflows | Unsupported => {
                self.unsupported(format!("the built-in rule {name}"))
            }
        }
    }
}

impl Run<'_> {
    fn builtin_span(&self, builtin: BuiltinRule) -> Option<Span> {
        let rule = self
            .suite
            .spec
            .rules
            .iter()
            .find(|rule| rule.builtin == Some(builtin));
        rule.filter(|_| self.builtin == Some(builtin))
            .map(|rule| rule.about.span)
    }

    pub(super) fn watch_call(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        message: &Message,
    ) -> Flow {
        match self.builtin_span(BuiltinRule::HasDelegateCalls) {
            Some(span) if message.kind == CallKind::Delegate => {
                Exec::new(self, engine, &Vec::new(), state.clone()).assert(
                    Term::bool(false),
                    span,
                    Some("the method makes a delegate call"),
                )
            }
            _ => Ok(()),
        }
    }

    /// Only the absence of these instructions is decided.
    pub(super) fn watch_instruction(&mut self, engine: &mut Engine, state: &mut State, opcode: u8) {
        if self.builtin == Some(BuiltinRule::MsgValueInLoop)
            && matches!(opcode, CALLVALUE | DELEGATECALL)
        {
            engine.gap(state, GapKind::Unsupported, "telling whether this use of msg.value or delegatecall is inside a loop is not supported");
        }
    }
}
