//! Two routes to one quantity round alike: what a view says has built up is what an update then stores.
//!
//! Guessed for a method that only brings the books up to the present, and the views that look ahead to that.

use proviso_smt::Term;

use super::Clues;
use crate::model::{Atom, MethodId, Model, is_linear};
use crate::names;
use crate::property::{Form, Property};

const MOST_VIEWS: usize = 3;

/// The view under any keys, if it takes nothing but keys and computes with the time.
fn looks_ahead(model: &Model, view: MethodId) -> Option<Term> {
    let it = &model[view];
    (it.is_view() && it.is_nameable() && it.has_plain_inputs()).then_some(())?;
    let arguments = (0..it.words.len()).map(|word| model.argument(view, word));
    let arguments: Vec<Term> = arguments.collect::<Option<_>>()?;
    let body = model.body(view, &arguments)?;
    let is_ahead = model.mentions(body, |atom| *atom == Atom::Now) && !is_linear(body);
    (is_ahead && !model.has_loose_input(body)).then_some(())?;
    let general = |argument: &Term| {
        it.behaviour.loads.iter().find_map(|(field, keys)| {
            Some(model.any_keys(*field)[keys.iter().position(|key| key == argument)?])
        })
    };
    let keys: Vec<Term> = arguments.iter().map(general).collect::<Option<_>>()?;
    Some(model.view(view, &keys))
}

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let only_updates = |&method: &MethodId| {
        let behaviour = &model[method].behaviour;
        let mut stores = behaviour.stores.iter();
        behaviour.flows.is_empty()
            && stores.clone().any(|store| store.new == model.now())
            && stores.all(|store| !model.has_loose_input(store.new))
    };
    // The one that does least else.
    let updates = clues.callable().filter(only_updates);
    let Some(update) = updates.min_by_key(|&it| model[it].behaviour.stores.len()) else {
        return Vec::new();
    };
    let mut views: Vec<Term> = model
        .method_ids()
        .filter_map(|it| looks_ahead(model, it))
        .collect();
    views.sort_by_key(|view| view.node().children().len());
    let property = |view: Term| {
        let name = &model[update].name;
        Property::new(
            names::joined([name, "agreesWith", &model.word_for(view)]),
            format!(
                "`{name}` stores just what {} foresaw, so it leaves its result alone.",
                model.describe(view)
            ),
            Form::call(update),
            [clues.unchanged(view)],
        )
    };
    views.into_iter().take(MOST_VIEWS).map(property).collect()
}
