//! What a view checks and returns, if it is more than a getter.

use super::{Clues, is_range_check};
use crate::model::{MethodId, Sort};
use crate::names;
use crate::property::{Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let property = |view: MethodId| {
        let it = &model[view];
        let mut claims = it.behaviour.guards.clone();
        claims.retain(|&guard| !is_range_check(guard));
        if let (Some(result), &[value]) = (model.returned(view, 1), &it.behaviour.returns[..]) {
            let is_getter = value.is_int_constant() || model.atom(value).is_some();
            // A getter hands back a stored Boolean as a test of it.
            let is_flag = it.result() == Some(&Sort::Bool)
                && matches!(model.loose_atoms(value)[..], [_])
                && it.behaviour.loads.len() == 1;
            claims.extend((!is_getter && !is_flag).then(|| result.equals(value)));
        }
        claims.retain(|&claim| clues.can_say(view, &claim.into()));
        let meaning = format!("`{}` makes these checks and returns exactly this.", it.name);
        Property::new(
            names::joined([&it.name, "returns"]),
            meaning,
            Form::call(view),
            claims,
        )
        .supporting()
        .divisible()
    };
    clues.views().map(property).collect()
}
