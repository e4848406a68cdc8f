//! A method succeeds whenever its checks pass. Every other rule would still hold of one that always reverts.

use proviso_smt::Term;

use super::{Clues, zero};
use crate::model::{CalloutKind, MethodId};
use crate::names;
use crate::property::{Form, Property};

/// With more checks than this the rule is no longer readable.
const MAX_CHECKS: usize = 24;

pub fn propose(clues: &Clues) -> Vec<Property> {
    let has_run = |&method: &MethodId| clues.explorer.has_succeeded(method);
    let has_checks = |&view: &MethodId| !clues.model[view].behaviour.guards.is_empty();
    let methods = (clues.callable().filter(has_run)).chain(clues.views().filter(has_checks));
    methods
        .filter_map(|method| accepts(clues, method))
        .collect()
}

fn accepts(clues: &Clues, method: MethodId) -> Option<Property> {
    let (model, it) = (clues.model, &clues.model[method]);
    let behaviour = &it.behaviour;
    // Any callee but a token may refuse without the rule being able to tell.
    let is_alone = (behaviour.callouts.iter()).all(|callout| callout.kind == CalloutKind::Token);
    let is_readable = behaviour.guards.len() <= MAX_CHECKS
        && behaviour
            .guards
            .iter()
            .all(|&guard| clues.is_readable(guard));
    let is_free = (!it.is_payable()).then(|| model.value().equals(zero()));
    let checks: Vec<Term> = is_free
        .into_iter()
        .chain(behaviour.guards.clone())
        .collect();
    let name = names::joined([&it.name, "succeeds"]);
    let meaning = format!("`{}` succeeds whenever its checks pass.", it.name);
    (is_alone && is_readable && !behaviour.unbounded)
        .then(|| Property::new(name, meaning, Form::Succeeds(method), checks).supporting())
}
