//! Calls made as someone else. A prank belongs to the contract and the call depth that set it.

use std::rc::Rc;

use proviso_evm::{Cell, Engine, Environment, Message, Scope, State};
use proviso_smt::{Interval, Term};

use super::{Cheat, Handler, Reply, nothing};
use crate::run::Run;

const OFF: usize = 0;
const ONCE: usize = 1;
const LASTING: usize = 2;

pub(super) const CHEATS: &[(&str, Handler)] = &[
    ("prank(address)", |_, cheat| start(cheat, ONCE)),
    ("prank(address,address)", |_, cheat| start(cheat, ONCE)),
    ("startPrank(address)", |_, cheat| start(cheat, LASTING)),
    ("startPrank(address,address)", |_, cheat| {
        start(cheat, LASTING)
    }),
    ("stopPrank()", |_, cheat| start(cheat, OFF)),
];

/// The mode, the sender and the origin.
fn cells() -> [Cell; 3] {
    ["prank mode", "prank sender", "prank origin"]
        .map(|name| Cell::new(name, Interval::unsigned(160)))
}

fn start(cheat: &mut Cheat, mode: usize) -> Reply {
    let origin = if cheat.arguments.len() == 2 {
        cheat.word(1)
    } else {
        cheat.message.environment.origin
    };
    let owner = [Term::from(cheat.engine.depth()), cheat.message.caller];
    for (cell, value) in cells()
        .iter()
        .zip([Term::from(mode), cheat.word(0), origin])
    {
        cheat
            .state
            .write(Scope::PersistentGhosts, cell, &owner, value);
    }
    nothing()
}

impl Run<'_> {
    /// The message as the prank in force changes it.
    pub(crate) fn pranked(&self, engine: &Engine, state: &mut State, message: &Message) -> Message {
        let (owner, cells) = ([Term::from(engine.depth()), message.caller], cells());
        let mode = state.read(Scope::PersistentGhosts, &cells[0], &owner);
        let is_off = state.facts.decide(mode.equals(Term::from(OFF)));
        if is_off.is_true() || message.is_delegated() {
            return message.clone();
        }
        let next = mode
            .equals(Term::from(LASTING))
            .ite(Term::from(LASTING), Term::from(OFF));
        state.write(Scope::PersistentGhosts, &cells[0], &owner, next);
        let [sender, origin] =
            [1, 2].map(|index| state.read(Scope::PersistentGhosts, &cells[index], &owner));
        let origin = is_off.ite(message.environment.origin, origin);
        let environment = Rc::new(Environment {
            origin,
            ..(*message.environment).clone()
        });
        Message {
            caller: is_off.ite(message.caller, sender),
            environment,
            ..message.clone()
        }
    }
}
