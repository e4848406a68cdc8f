//! A field stays equal to one of a linked contract.
//!
//! Guessed where a method changes a field, and has the linked contract change one by the same amount.

use std::collections::BTreeMap;

use proviso_smt::Term;
use proviso_verdict::Level;

use super::Clues;
use crate::findings::{Evidence, Expectation, MAX_DISAGREEING};
use crate::fuzz::Reading;
use crate::model::{Behaviour, FieldId, Link, Model};
use crate::names;
use crate::property::{Clause, Form, Property};

/// Each own field that a method moves with one of the link's, and whether they rise.
fn pairs(link: &Link, behaviour: &Behaviour) -> Vec<((FieldId, FieldId), bool)> {
    let mut pairs = Vec::new();
    for call in behaviour
        .callouts
        .iter()
        .filter(|it| it.target == link.holder)
    {
        for theirs in link
            .moves
            .iter()
            .filter(|it| Some(it.selector) == call.selector)
        {
            let argument = |position: &usize| call.arguments.get(*position).copied();
            let keys: Option<Vec<Term>> = theirs.keys.iter().map(argument).collect();
            let delta = argument(&theirs.amount).map(|it| if theirs.adds { it } else { -it });
            let stores = behaviour.stores.iter();
            let own =
                stores.filter(|it| Some(it.delta()) == delta && Some(&it.keys) == keys.as_ref());
            pairs.extend(own.map(|store| ((store.field, theirs.field), theirs.adds)));
        }
    }
    pairs
}

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let mut properties = Vec::new();
    for (index, link) in model.links.iter().enumerate() {
        let mut directions: BTreeMap<(FieldId, FieldId), [bool; 2]> = BTreeMap::new();
        for (pair, rises) in model
            .methods
            .iter()
            .flat_map(|it| pairs(link, &it.behaviour))
        {
            directions.entry(pair).or_default()[usize::from(rises)] = true;
        }
        let property = |(pair, directions)| equal(model, index, pair, directions == [true; 2]);
        properties.extend(directions.into_iter().map(property));
    }
    properties
}

fn equal(
    model: &Model,
    link: usize,
    (own, theirs): (FieldId, FieldId),
    goes_both_ways: bool,
) -> Property {
    let keys = model.any_keys(own);
    let (cell, other) = (
        model.cell(own, &keys),
        model.linked_cell(link, theirs, &keys),
    );
    let name = names::joined([&model[own].identifier(), "matches", &model.word_for(other)]);
    let meaning = format!(
        "No method of `{}` makes {} differ from {}.",
        model.contract.name,
        model.describe(cell),
        model.describe(other)
    );
    let claim = Clause::when([cell.equals(other)], model.after(cell.equals(other)));
    Property::new(name, meaning, Form::ANY_CALL, [claim])
        .key()
        .expecting(InStep { goes_both_ways })
}

struct InStep {
    goes_both_ways: bool,
}

impl Expectation for InStep {
    /// A running count of what was ever minted also moves with a supply, but only upwards.
    fn ceiling(&self, evidence: &Evidence) -> Option<Level> {
        match evidence.record.breaks.len() {
            ..=MAX_DISAGREEING if self.goes_both_ways => Some(Level::LikelyBug),
            1 => Some(Level::Question),
            _ => None,
        }
    }

    fn judge(&self, _: &Reading) -> Option<(Level, String)> {
        let why = "The two contracts no longer agree, though other methods move them together.";
        Some((Level::LikelyBug, why.into()))
    }
}
