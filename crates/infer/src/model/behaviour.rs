//! What one method does from an arbitrary state, in the terms of the vocabulary.
//!
//! All of it is only a source of guesses. Nothing is reported that the prover or revm did not confirm.

use std::collections::BTreeSet;

use alloy_primitives::Selector;
use proviso_smt::{Function, Term};

use super::FieldId;

#[derive(Clone, Debug, Default)]
pub struct Behaviour {
    /// False when the run stopped at something that the executor does not model.
    pub complete: bool,
    /// Whether a loop or a hash has no bound that the executor could see.
    pub unbounded: bool,
    pub always_reverts: bool,
    /// Whether it multiplies or divides unknowns, which is what makes a proof slow.
    pub has_products: bool,
    /// What must hold for it to succeed.
    pub guards: Vec<Term>,
    pub stores: Vec<Store>,
    pub loads: Vec<(FieldId, Vec<Term>)>,
    /// Whether it touches storage that is no field, such as an array or a slot of its own choosing.
    pub reads_other_storage: bool,
    pub writes_other_storage: bool,
    /// Whether it depends on the caller, the block or the transaction.
    pub reads_environment: bool,
    pub reads_the_clock: bool,
    /// Whether it makes a call whose selector someone else chose.
    pub relays_calls: bool,
    /// Whether it runs, by delegating to the contract itself, calls that its caller chose.
    pub batches: bool,
    pub flows: Vec<Flow>,
    pub callouts: Vec<Callout>,
    /// The words of its result, when that has a fixed size.
    pub returns: Vec<Term>,
}

#[derive(Clone, Debug)]
pub struct Store {
    pub field: FieldId,
    pub keys: Vec<Term>,
    pub old: Term,
    pub new: Term,
    /// Whether the code would let the new value wrap round or be cut short.
    pub wraps: bool,
    /// Whether a part of the new value is cast to a narrower type, with no check that it fits.
    pub is_cut: bool,
    /// The branch that it lies on.
    pub when: Term,
}

/// Tokens or ETH changing hands.
#[derive(Clone, Debug)]
pub struct Flow {
    /// `None` for ETH.
    pub token: Option<Term>,
    pub from: Term,
    pub to: Term,
    pub amount: Term,
    pub when: Term,
}

/// A call to code outside the contract.
#[derive(Clone, Debug)]
pub struct Callout {
    pub target: Term,
    pub selector: Option<Selector>,
    pub kind: CalloutKind,
    /// Whether the caller's address is among its arguments.
    pub names_sender: bool,
    /// The first words after the selector.
    pub arguments: Vec<Term>,
    /// How many of the method's stores come before it.
    pub stores_before: usize,
    pub creates: bool,
    /// The words of its answer, by position.
    pub reply: Option<Function>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CalloutKind {
    /// The token model answers it.
    Token,
    Static,
    /// It may do anything, re-entry included.
    Unknown,
}

impl Store {
    pub fn delta(&self) -> Term {
        self.new - self.old
    }
}

impl Behaviour {
    pub fn stored_fields(&self) -> BTreeSet<FieldId> {
        self.stores.iter().map(|store| store.field).collect()
    }

    pub fn writes(&self, field: FieldId) -> bool {
        self.stores_to(field).next().is_some()
    }

    pub fn stores_to(&self, field: FieldId) -> impl DoubleEndedIterator<Item = &Store> {
        self.stores
            .iter()
            .filter(move |store| store.field == field && store.new != store.old)
    }

    pub fn calls(&self, kind: CalloutKind) -> bool {
        self.callouts.iter().any(|callout| callout.kind == kind)
    }

    /// Every term that the method computes for a purpose.
    pub fn results(&self) -> impl Iterator<Item = Term> {
        let stored = self.stores.iter().map(|store| store.new);
        stored
            .chain(self.flows.iter().map(|flow| flow.amount))
            .chain(self.returns.iter().copied())
    }
}
