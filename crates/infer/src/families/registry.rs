//! Rows that a counter hands out are empty until they are created, and filled in afterwards.
//!
//! Guessed where a method adds one to a variable and uses it as a key.

use proviso_smt::Term;

use super::{Clues, is_set, zero};
use crate::model::{Behaviour, FieldId, Sort, Store};
use crate::names;
use crate::property::{Clause, Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let mut properties = Vec::new();
    for behaviour in clues.model.methods.iter().map(|method| &method.behaviour) {
        let counts = |store: &&Store| {
            store.keys.is_empty() && store.delta() == Term::from(1) && !store.old.is_int_constant()
        };
        for counter in behaviour.stores.iter().filter(counts) {
            let is_id = |key: &Term| [counter.old, counter.new].contains(key);
            if let Some(row) = behaviour
                .stores
                .iter()
                .find(|store| store.keys.first().is_some_and(is_id))
            {
                properties.extend(rows(clues, behaviour, counter, row));
            }
        }
    }
    properties
}

fn rows(clues: &Clues, creation: &Behaviour, counter: &Store, row: &Store) -> Vec<Property> {
    let model = clues.model;
    let (count, first) = (model.cell(counter.field, &[]), row.keys[0] - counter.old);
    let exists = |field: FieldId| {
        let id = model.any_keys(field)[0];
        first.le(id).and(id.lt(count + first))
    };
    let class = model.key_class(row.field, 0);
    let fields: Vec<FieldId> = model
        .field_ids()
        .filter(|&field| model[field].arity() > 0 && model.key_class(field, 0) == class)
        .collect();
    let mut properties = Vec::new();
    for group in fields.chunk_by(|a, b| model[*a].row() == model[*b].row()) {
        let mapping = model[group[0]].members().next().unwrap_or_default();
        let meaning = format!(
            "An entry of `{mapping}` is empty until `{}` has counted it.",
            model[counter.field].label()
        );
        let empty = group
            .iter()
            .map(|&field| Clause::when([!exists(field)], clues.any_cell(field).equals(zero())));
        properties.push(
            Property::new(
                names::joined([mapping, "emptyUntilCreated"]),
                meaning,
                Form::Invariant,
                empty,
            )
            .divisible(),
        );
    }
    let filled = |store: &Store| {
        let cell = clues.any_cell(store.field);
        let holds = match store.new.as_int() {
            Some(_) if store.new.is_zero() => return None,
            Some(_) if matches!(model[store.field].sort, Sort::Uint(_)) => store.new.le(cell),
            _ if store.new.is_int_constant()
                || store.new == model.sender()
                || creation.guards.contains(&is_set(store.new)) =>
            {
                is_set(cell)
            }
            _ => return None,
        };
        Some(Clause::when([exists(store.field)], holds))
    };
    let mapping = model[row.field].members().next().unwrap_or_default();
    let meaning = format!(
        "An entry of `{mapping}` that `{}` has counted stays filled in, at or above its first values.",
        model[counter.field].label()
    );
    let clauses = creation
        .stores
        .iter()
        .filter(|store| store.keys == row.keys[..1])
        .filter_map(filled);
    properties.push(
        Property::new(
            names::joined([mapping, "filledOnceCreated"]),
            meaning,
            Form::Invariant,
            clauses,
        )
        .divisible(),
    );
    properties
}
