//! A field only grows, stays above its first value, lies in the past, or always comes back to one value.

use num_traits::Signed;
use proviso_smt::{Linear, Term};

use super::{Clues, is_set};
use crate::model::{Atom, FieldId, MethodId, Store};
use crate::names;
use crate::property::{Clause, Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let written = clues
        .model
        .field_ids()
        .filter(|&field| clues.model.writers(field).next().is_some());
    written
        .flat_map(|field| {
            [
                resting(clues, field),
                growing(clues, field),
                floor(clues, field),
                past(clues, field),
            ]
        })
        .flatten()
        .collect()
}

fn property(
    clues: &Clues,
    field: FieldId,
    suffix: &str,
    says: &str,
    form: Form,
    claim: impl Into<Clause>,
) -> Property {
    let field = &clues.model[field];
    Property::new(
        names::joined([&field.identifier(), suffix]),
        format!("`{}` {says}.", field.label()),
        form,
        [claim],
    )
}

/// What a plain variable holds after every deployment that was tried.
fn deployed_value(clues: &Clues, field: FieldId) -> Option<Term> {
    let explorer = clues.explorer;
    let mut values = explorer
        .deployments
        .iter()
        .map(|deployment| explorer.lab.cell(&deployment.state, field, &[]));
    let first = values.next().filter(|_| clues.model[field].arity() == 0)?;
    values.all(|value| value == first).then(|| Term::int(first))
}

/// A lock, or a flag that deployment sets.
fn resting(clues: &Clues, field: FieldId) -> Option<Property> {
    let value = deployed_value(clues, field).filter(|_| !clues.has_changed(field))?;
    let ends_there = |method: MethodId| {
        clues.model[method]
            .behaviour
            .stores_to(field)
            .next_back()
            .is_some_and(|store| store.new == value)
    };
    let says = format!("is {value} between calls");
    let claim = clues.any_cell(field).equals(value);
    clues
        .model
        .writers(field)
        .all(ends_there)
        .then(|| property(clues, field, "atRest", &says, Form::Invariant, claim).supporting())
}

/// Whether no write visibly takes away from the field, or sets it to what the caller likes.
fn may_only_grow(clues: &Clues, field: FieldId) -> bool {
    let model = clues.model;
    let adds = |store: &Store| {
        let new = Linear::of(store.new);
        let is_chosen = model.atom(store.new).is_some_and(|atom| atom.is_input());
        !is_chosen
            && !new.constant.is_negative()
            && new
                .terms
                .iter()
                .all(|(_, coefficient)| coefficient.is_positive())
    };
    let varies = |store: &Store| !store.new.is_int_constant();
    model[field].sort.is_unsigned()
        && model.stores_to(field).all(adds)
        && model.stores_to(field).any(varies)
}

fn growing(clues: &Clues, field: FieldId) -> Option<Property> {
    let (model, cell) = (clues.model, clues.any_cell(field));
    let builds_on_itself = model
        .stores_to(field)
        .any(|store| Term::cone([store.new]).contains(&model.cell(field, &store.keys)));
    let claim = cell.le(model.after(cell));
    (builds_on_itself && may_only_grow(clues, field)).then(|| {
        property(
            clues,
            field,
            "neverFalls",
            "never falls",
            Form::ANY_CALL,
            claim,
        )
    })
}

fn floor(clues: &Clues, field: FieldId) -> Option<Property> {
    let (model, cell) = (clues.model, clues.any_cell(field));
    let constants = model
        .stores_to(field)
        .map(|store| store.new)
        .filter(|new| new.is_int_constant());
    let first = deployed_value(clues, field)
        .into_iter()
        .chain(constants)
        .find(|value| !value.is_zero())?;
    let is_set_later = deployed_value(clues, field) != Some(first);
    let is_a_time = model.stores_to(field).any(|store| store.new == model.now());
    let claim = Clause::when(is_set_later.then(|| is_set(cell)), first.le(cell));
    let says = format!("is never below its first value, {first}");
    (may_only_grow(clues, field) && !is_a_time)
        .then(|| property(clues, field, "hasAFloor", &says, Form::Invariant, claim))
}

fn past(clues: &Clues, field: FieldId) -> Option<Property> {
    let model = clues.model;
    let is_now = |store: &Store| model.atom(store.new) == Some(Atom::Now);
    let claim = clues.any_cell(field).le(model.now());
    let make = || {
        property(
            clues,
            field,
            "isInThePast",
            "is never later than the current block",
            Form::Invariant,
            claim,
        )
        .supporting()
    };
    model.stores_to(field).any(is_now).then(make)
}
