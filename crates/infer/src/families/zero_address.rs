//! Nothing is ever stored for the zero address.
//!
//! Guessed for a mapping that some method writes under its caller, or under an address that it checks.

use super::{Clues, is_set, zero};
use crate::model::{FieldId, Sort};
use crate::names;
use crate::property::{Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let is_checked = |field: FieldId, position: usize| {
        model
            .methods
            .iter()
            .map(|method| &method.behaviour)
            .any(|behaviour| {
                let mut keys = behaviour.stores_to(field).map(|store| store.keys[position]);
                keys.any(|key| key == model.sender() || behaviour.guards.contains(&is_set(key)))
            })
    };
    let empty = |field: FieldId| {
        let addresses = model[field]
            .keys()
            .enumerate()
            .filter(|(_, sort)| **sort == Sort::Address);
        addresses
            .filter(move |(position, _)| is_checked(field, *position))
            .map(move |(position, _)| {
                let mut keys = model.any_keys(field);
                keys[position] = zero();
                model.cell(field, &keys).equals(zero())
            })
    };
    let fields: Vec<FieldId> = model.field_ids().collect();
    let property = |row: &[FieldId]| {
        let mapping = model[row[0]].members().next().unwrap_or_default();
        let meaning = format!("These entries of `{mapping}` for the zero address stay empty.");
        let name = names::joined([mapping, "emptyForZeroAddress"]);
        Property::new(
            name,
            meaning,
            Form::Invariant,
            row.iter().copied().flat_map(empty),
        )
        .supporting()
        .divisible()
    };
    fields
        .chunk_by(|a, b| model[*a].row() == model[*b].row())
        .map(property)
        .collect()
}
