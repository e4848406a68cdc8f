//! What the built-in rules look for while their one call runs.

use proviso_cvl::Span;
use proviso_cvl::typed::BuiltinRule;
use proviso_evm::opcode::{CALLVALUE, DELEGATECALL};
use proviso_evm::{CallKind, Engine, GapKind, Message, State};
use proviso_smt::Term;

use super::Run;
use super::path::{Exec, Flow};

impl Exec<'_, '_> {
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
