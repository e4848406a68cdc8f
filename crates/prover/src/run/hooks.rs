//! Running hooks at storage accesses and instructions.

use proviso_cvl::Ty;
use proviso_cvl::typed::{self, Hook, Place, Slot, Trigger};
use proviso_evm::opcode::{
    CALL, CALLCODE, DELEGATECALL, EXTCODECOPY, MSIZE, OpCode, SLOAD, SSTORE, STATICCALL,
};
use proviso_evm::{Access, AccountId, Engine, GapKind, Message, State, Step};
use proviso_smt::Term;

use super::path::{Exec, merge_states};
use super::storage::link_target;
use super::value::range;
use super::{Context, Run};
use crate::scene::LinkedField;

/// The engine does not report these.
const UNREPORTED: [u8; 2] = [EXTCODECOPY, MSIZE];

enum Match {
    No,
    /// With the values of the pattern's keys.
    Yes(Vec<(Slot, Term)>),
    /// The access is to the hooked variable, but not in a form that the pattern can take apart.
    Unclear(&'static str),
}

fn matches(place: &Place<Slot>, access: &Access) -> Match {
    let same_variable =
        matches!(access.steps.first(), Some(Step::Member(name)) if *name == place.variable);
    if !same_variable || (place.contract, place.transient) != (access.account.0, access.transient) {
        return Match::No;
    }
    let (mut keys, mut unclear) = (Vec::new(), None);
    for pair in place.steps.iter().zip(&access.steps[1..]) {
        match pair {
            (typed::Step::Member(wanted), Step::Member(name)) if wanted == name => {}
            (typed::Step::Length, Step::Length) => {}
            (typed::Step::Key(slot), Step::Key(key))
            | (typed::Step::Index(slot), Step::Index(key)) => keys.push((*slot, *key)),
            (typed::Step::Key(_), Step::HashedKey(_)) => {
                unclear = Some("a hook on a mapping with `bytes` or `string` keys")
            }
            (typed::Step::Index(_), Step::Word(_)) => {
                unclear = Some("a hook on an array that packs several items in a slot")
            }
            _ => return Match::No,
        }
    }
    match unclear {
        _ if place.steps.len() + 1 == access.steps.len() => {
            unclear.map_or(Match::Yes(keys), Match::Unclear)
        }
        _ if place.steps.len() == access.steps.len()
            && matches!(place.steps.last(), Some(typed::Step::Length)) =>
        {
            Match::Unclear("a hook on the length of a byte string")
        }
        _ => Match::No,
    }
}

impl Run<'_> {
    pub(super) fn has_storage_hooks(&self, account: AccountId) -> bool {
        let hooked = |hook: &Hook| match &hook.trigger {
            Trigger::Load { place, .. } | Trigger::Store { place, .. } => {
                place.contract == account.0
            }
            Trigger::Unsupported { contract } => *contract == account.0,
            Trigger::Opcode { .. } => false,
        };
        self.suite.spec.hooks.iter().any(hooked)
            || self
                .suite
                .scene
                .links
                .iter()
                .any(|link| link.contract == account.0)
    }

    /// `old` is `None` for a load.
    pub(super) fn on_access(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        access: &Access,
        old: Option<Term>,
    ) {
        self.follow_links(engine, state, access, old.is_some());
        let suite = self.suite;
        for hook in suite
            .spec
            .hooks
            .iter()
            .filter(|_| !self.in_hook)
            .collect::<Vec<_>>()
        {
            let unsupported = |engine: &mut Engine, state: &mut State, what: &str| {
                engine.gap(
                    state,
                    GapKind::Unsupported,
                    format!(
                        "{what} is not supported ({})",
                        suite.sources.location(hook.span)
                    ),
                );
                state.assume(Term::bool(false));
            };
            let (place, mut values) = match (&hook.trigger, old) {
                (Trigger::Load { place, value }, None) => (place, vec![(*value, access.value)]),
                (
                    Trigger::Store {
                        place,
                        value,
                        old: slot,
                    },
                    Some(old),
                ) => (
                    place,
                    [(*value, access.value)]
                        .into_iter()
                        .chain(slot.map(|slot| (slot, old)))
                        .collect(),
                ),
                (Trigger::Unsupported { contract }, _) if *contract == access.account.0 => {
                    return unsupported(
                        engine,
                        state,
                        "a hook on a slot where no declared value starts",
                    );
                }
                _ => continue,
            };
            let namesakes = || {
                suite.scene.deployed[place.contract]
                    .layout(place.transient)
                    .variables
                    .iter()
                    .filter(|variable| variable.name == place.variable)
                    .count()
            };
            match matches(place, access) {
                Match::No => {}
                Match::Unclear(what) => return unsupported(engine, state, what),
                Match::Yes(_) if namesakes() > 1 => {
                    return unsupported(
                        engine,
                        state,
                        "a hook on one of several variables of one name",
                    );
                }
                Match::Yes(keys) => {
                    values.extend(keys);
                    values.push((0, engine.account(access.account).address));
                    self.fire(engine, state, hook, values);
                }
            }
        }
    }

    /// A struct link holds for whatever is read, and a plain link for whatever the constructor writes.
    fn follow_links(&self, engine: &Engine, state: &mut State, access: &Access, is_store: bool) {
        for link in self
            .suite
            .scene
            .links
            .iter()
            .filter(|link| link.contract == access.account.0)
        {
            let applies = match (&link.field, access.steps.as_slice()) {
                (LinkedField::Member(field), [_, .., Step::Member(name)]) => {
                    !is_store && field == name
                }
                (LinkedField::Variable(field), [Step::Member(name)]) => {
                    is_store && self.constructing && field == name
                }
                _ => false,
            };
            if applies {
                state.assume(access.value.equals(link_target(engine, link)));
            }
        }
    }

    pub(super) fn on_instruction(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        running: &Message,
        opcode: u8,
        values: &[Term],
    ) {
        let is_call = matches!(opcode, CALL | CALLCODE | DELEGATECALL | STATICCALL);
        if self.in_hook || (is_call && self.reserved_address(values[1]).is_some()) {
            return;
        }
        self.watch_instruction(engine, state, opcode);
        let pc = engine.position.map(|(_, pc)| pc);
        for hook in &self.suite.spec.hooks {
            match &hook.trigger {
                Trigger::Opcode {
                    opcode: hooked,
                    words,
                } if *hooked == opcode => {
                    let typed = |(slot, word): (&Slot, &Term)| match hook.frame[*slot].ty {
                        Ty::Address => (*slot, state.facts.bits(*word, 0, 160)),
                        Ty::Bool => (*slot, state.facts.is_nonzero(*word)),
                        _ => (*slot, *word),
                    };
                    let mut values: Vec<_> = words.iter().zip(values).map(typed).collect();
                    values.push((0, running.address));
                    values.extend(is_call.then_some((1, self.last_selector)));
                    values.extend(pc.map(|pc| (2, Term::from(pc))));
                    self.fire(engine, state, hook, values);
                }
                _ => {}
            }
        }
    }

    pub(super) fn has_raw_storage_hooks(&self) -> bool {
        self.suite.spec.hooks.iter().any(|hook| {
            matches!(
                hook.trigger,
                Trigger::Opcode {
                    opcode: SLOAD | SSTORE,
                    ..
                }
            )
        })
    }

    /// Names a hook that would never be told of its instruction.
    pub(super) fn unreported_hook(&self) -> Option<String> {
        self.suite
            .spec
            .hooks
            .iter()
            .find_map(|hook| match hook.trigger {
                Trigger::Opcode { opcode, .. } if UNREPORTED.contains(&opcode) => {
                    Some(format!("a {} hook", OpCode::name_by_op(opcode)))
                }
                _ => None,
            })
    }

    /// No hook fires inside another.
    fn fire(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        hook: &Hook,
        values: Vec<(Slot, Term)>,
    ) {
        self.in_hook = true;
        let mut exec = Exec::new(self, engine, &hook.frame, state.clone());
        exec.reverted = Some(Vec::new());
        let ran = values.into_iter().try_for_each(|(slot, value)| {
            exec.set(slot, value);
            match &hook.frame[slot].ty {
                // Solidity never stores an enum out of range.
                ty @ Ty::Enum(_) => exec.assume(value.is_within(&range(ty))),
                _ => Ok(()),
            }
        });
        match ran.and_then(|()| exec.in_context(Context::Hook, |exec| exec.block(&hook.body))) {
            Ok(_) => *state = exec.path.state,
            Err(_) => _ = state.assume(Term::bool(false)),
        }
        if let Some(reverted) = exec.reverted.and_then(merge_states) {
            engine.revert_frame(reverted);
        }
        self.in_hook = false;
    }
}
