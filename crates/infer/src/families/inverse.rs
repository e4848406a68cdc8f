//! One mapping undoes another, so that no two entries hold the same value.
//!
//! Guessed where a method stores `a[k] = v` and `b[v] = k`.

use super::{Clues, is_set};
use crate::names;
use crate::property::{Clause, Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let mut properties = Vec::new();
    for stores in model.methods.iter().map(|method| &method.behaviour.stores) {
        for (there, back) in stores
            .iter()
            .flat_map(|there| stores.iter().map(move |back| (there, back)))
        {
            if there.field == back.field || there.keys != [back.new] || back.keys != [there.new] {
                continue;
            }
            let (key, value) = (model.any_keys(there.field)[0], clues.any_cell(there.field));
            let [there, back] = [there.field, back.field];
            let name = names::joined([
                &model[back].identifier(),
                "inverts",
                &model[there].identifier(),
            ]);
            let meaning = format!(
                "`{}` leads back from each value in `{}` to its key.",
                model[back].label(),
                model[there].label()
            );
            let claim = Clause::when([is_set(value)], model.cell(back, &[value]).equals(key));
            properties.push(Property::new(name, meaning, Form::Invariant, [claim]));
        }
    }
    properties
}
