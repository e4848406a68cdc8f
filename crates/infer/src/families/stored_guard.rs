//! A value that is checked before it is stored keeps to that check.

use num_traits::{One, Signed};
use proviso_smt::{Linear, Node, Term};
use rustc_hash::FxHashMap;

use super::{Clues, is_range_check, is_set};
use crate::model::{Behaviour, Model, Store, written_size};
use crate::names;
use crate::property::{Clause, Form, Property};

const MAX_SIZE: usize = 12;

/// An input that a store adds or subtracts, and its value in terms of what was stored.
fn solved_input(model: &Model, store: &Store) -> Option<(Term, Term)> {
    let is_input = |part: &Term| model.atom(*part).is_some_and(|atom| atom.is_input());
    let (input, sign) = Linear::of(store.new)
        .terms
        .into_iter()
        .find(|(part, sign)| is_input(part) && sign.abs().is_one())?;
    let gap = model.cell_after(store.field, &store.keys) - store.new;
    (!store.keys.contains(&input)).then(|| (input, input.plus_scaled(gap, &sign)))
}

/// The guards that speak only of the state once a store's input is replaced.
fn bounds(model: &Model, behaviour: &Behaviour, store: &Store) -> Vec<Term> {
    let Some(own) = solved_input(model, store) else {
        return Vec::new();
    };
    let copies = behaviour
        .stores
        .iter()
        .filter(|other| model.atom(other.new).is_some())
        .filter_map(|other| solved_input(model, other));
    let inputs: FxHashMap<Term, Term> = copies.chain([own]).collect();
    let new = model.cell_after(store.field, &store.keys);
    let guards = behaviour
        .guards
        .iter()
        .filter(|&&guard| !is_range_check(guard) && model.has_loose_input(guard))
        .map(|guard| guard.substitute(&inputs));
    let keys = store
        .keys
        .iter()
        .copied()
        .zip(model.any_keys(store.field))
        .filter(|(key, _)| !key.is_int_constant())
        .collect();
    let is_about_the_new_value = |guard: &Term| {
        let parts = Term::cone([*guard]);
        let readings = parts.iter().filter(|&&part| {
            model
                .as_cell(part)
                .is_some_and(|(field, _)| field == store.field)
        });
        parts.contains(&new) && readings.count() == 1
    };
    let general = guards
        .filter(is_about_the_new_value)
        .filter_map(|guard| model.generalised(model.at(0, guard).substitute(&keys)));
    general
        .filter(|&guard| written_size(guard) <= MAX_SIZE)
        .collect()
}

fn suffix(bound: Term, cell: Term) -> &'static str {
    let (is_negated, comparison) = if let Node::Not(inner) = *bound.node() {
        (true, inner)
    } else {
        (false, bound)
    };
    let sign = |side: Term| {
        Linear::of(side)
            .terms
            .into_iter()
            .find(|(part, _)| *part == cell)
            .map(|(_, sign)| sign.is_positive())
    };
    match *comparison.node() {
        _ if bound == is_set(cell) => "isNeverZero",
        Node::Le(side, _) if sign(side) == Some(is_negated) => "hasALowerBound",
        Node::Le(side, _) if sign(side) == Some(!is_negated) => "hasAnUpperBound",
        _ => "keepsItsCheck",
    }
}

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let mut properties = Vec::new();
    for method in &model.methods {
        for store in &method.behaviour.stores {
            let cell = clues.any_cell(store.field);
            for bound in bounds(model, &method.behaviour, store) {
                let name = names::joined([&model[store.field].identifier(), suffix(bound, cell)]);
                let meaning = format!(
                    "{} always holds, as `{}` checks",
                    model.formula(bound),
                    method.name
                );
                let always = Property::new(&name, format!("{meaning}."), Form::Invariant, [bound]);
                let meaning = format!(
                    "{meaning}, unless `{}` is zero.",
                    model[store.field].label()
                );
                let once_set = Property::new(
                    name + "OnceSet",
                    meaning,
                    Form::Invariant,
                    [Clause::when([is_set(cell)], bound)],
                )
                .unless(&always);
                properties.extend([always, once_set]);
            }
        }
    }
    properties
}
