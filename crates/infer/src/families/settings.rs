//! What only the constructor can set, it does set.

use proviso_smt::Term;

use super::{Clues, is_set};
use crate::model::Sort;
use crate::property::{Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let fields = model.field_ids().filter(|&field| model[field].arity() == 0);
    let fixed = fields.filter(|&field| model.writers(field).next().is_none());
    let immutables = (0..model.contract.immutables.len()).filter_map(|it| model.immutable(it));
    let can_be_unset = |&setting: &Term| {
        let sort = model.head(setting).map(|(symbol, _)| symbol.sort.clone());
        matches!(sort, Some(Sort::Address | Sort::Uint(_)))
    };
    let settings = immutables.chain(fixed.map(|field| model.cell(field, &[])));
    let claims = settings.filter(can_be_unset).map(is_set);
    let meaning = "These settings, which only the constructor can make, are not zero.";
    vec![
        Property::new("settingsAreMade", meaning, Form::Invariant, claims)
            .supporting()
            .divisible(),
    ]
}
