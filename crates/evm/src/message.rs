//! Calls and how they end.

use std::rc::Rc;

use proviso_smt::Term;

use crate::{AccountId, Data, Environment, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Call,
    Static,
    Delegate,
    CallCode,
    /// The data is the creation code, and a successful reply is one word: the new address.
    Create,
}

#[derive(Clone)]
pub struct Message {
    pub kind: CallKind,
    /// The account whose storage the calling code was using; `None` from outside.
    pub from: Option<AccountId>,
    /// `msg.sender` for the callee.
    pub caller: Term,
    /// The address whose code is wanted.
    pub target: Term,
    /// `address(this)` for the callee. It differs from the target for delegated calls.
    pub address: Term,
    pub value: Term,
    pub data: Data,
    /// Of a `CREATE2`.
    pub salt: Option<Term>,
    /// The return data that the calling frame holds, which this call will replace.
    pub earlier_reply: Data,
    /// Whether this call or one around it forbids writes.
    pub is_static: bool,
    pub environment: Rc<Environment>,
}

/// Whether the caller needs the executions that revert. Dropping them is faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reverts {
    Keep,
    Drop,
}

#[derive(Clone)]
pub struct Exit {
    pub state: State,
    pub data: Data,
}

/// The two sides share no execution. Those on neither were assumed away or are gaps.
#[derive(Clone, Default)]
pub struct Outcome {
    pub returned: Option<Exit>,
    /// With the world already rolled back.
    pub reverted: Option<Exit>,
}

impl Message {
    /// A plain call from outside.
    pub fn new(
        environment: Rc<Environment>,
        caller: Term,
        target: Term,
        value: Term,
        data: Data,
    ) -> Self {
        let (kind, address) = (CallKind::Call, target);
        Self {
            kind,
            from: None,
            caller,
            target,
            address,
            value,
            data,
            salt: None,
            earlier_reply: Data::default(),
            is_static: false,
            environment,
        }
    }

    pub fn is_delegated(&self) -> bool {
        matches!(self.kind, CallKind::Delegate | CallKind::CallCode)
    }
}

impl Exit {
    /// Merges from the last, whose neighbours on the list share the most with it.
    pub fn merge_all(exits: impl DoubleEndedIterator<Item = Exit>) -> Option<Exit> {
        exits
            .rev()
            .filter(|exit| !exit.state.is_dead())
            .reduce(|later, earlier| {
                let (mut state, join) = earlier.state.merge(later.state);
                let data = earlier.data.merge(&join, &mut state, &later.data);
                Exit { state, data }
            })
    }
}

impl Outcome {
    pub fn returning(state: State, data: Data) -> Self {
        Self {
            returned: Some(Exit { state, data }),
            reverted: None,
        }
    }

    pub fn reverting(state: State, data: Data) -> Self {
        Self {
            returned: None,
            reverted: Some(Exit { state, data }),
        }
    }

    /// Merges from the last, as [`Exit::merge_all`] does.
    pub fn merge_all(outcomes: Vec<Outcome>) -> Outcome {
        let merged = outcomes.into_iter().rev();
        merged
            .reduce(|later, earlier| earlier.merge(later))
            .unwrap_or_default()
    }

    /// The outcomes of two disjoint states, as one.
    pub fn merge(self, other: Outcome) -> Outcome {
        Outcome {
            returned: Exit::merge_all(self.returned.into_iter().chain(other.returned)),
            reverted: Exit::merge_all(self.reverted.into_iter().chain(other.reverted)),
        }
    }
}
