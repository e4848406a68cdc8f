//! State machines: the moves that an enum can make, what each method needs, and methods that are spent.

use proviso_smt::Term;

use super::{Clues, is_range_check};
use crate::model::{FieldId, MethodId, Sort, Store, is_linear};
use crate::names;
use crate::property::{Clause, Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let moves = clues
        .model
        .field_ids()
        .filter_map(|field| moves(clues, field));
    moves
        .chain(
            clues
                .callable()
                .flat_map(|method| spent(clues, method).into_iter().chain(needs(clues, method))),
        )
        .collect()
}

/// Each write of a constant, from the state that its method checks for or else from the first.
fn moves(clues: &Clues, field: FieldId) -> Option<Property> {
    let model = clues.model;
    let Sort::Enum(_, members) = model[field].sort else {
        return None;
    };
    let cell = clues.any_cell(field);
    let allowed = |method: MethodId, store: &Store| {
        let is_checked = |&state: &usize| {
            model[method]
                .behaviour
                .guards
                .contains(&store.old.equals(Term::from(state)))
        };
        let from = (0..members.into()).find(is_checked).unwrap_or(0);
        store.new.is_int_constant().then(|| {
            cell.equals(Term::from(from))
                .and(model.after(cell).equals(store.new))
        })
    };
    let moves = model.writers(field).flat_map(|method| {
        model[method]
            .behaviour
            .stores_to(field)
            .map(move |store| allowed(method, store))
    });
    let claim = Clause::when(
        [!clues.unchanged(cell)],
        Term::any(moves.collect::<Option<Vec<_>>>()?),
    );
    let meaning = format!(
        "`{}` moves only along the steps that its writers check for.",
        model[field].label()
    );
    Some(Property::new(
        names::joined([&model[field].identifier(), "followsItsSteps"]),
        meaning,
        Form::ANY_CALL,
        [claim],
    ))
}

fn needs(clues: &Clues, method: MethodId) -> [Property; 2] {
    let it = &clues.model[method];
    let guards = it
        .behaviour
        .guards
        .iter()
        .copied()
        .filter(|&guard| !is_range_check(guard) && clues.is_readable(guard));
    let (linear, products) = guards.partition(|&guard| is_linear(guard));
    let rule = |suffix: &str, checks: &str, guards: Vec<Term>| {
        let meaning = format!(
            "`{}` succeeds only if its checks on {checks} pass.",
            it.name
        );
        Property::new(
            names::joined([&it.name, suffix]),
            meaning,
            Form::call(method),
            guards,
        )
        .supporting()
        .divisible()
    };
    [
        rule("needs", "the caller, the inputs and the state", linear),
        rule("needsAmounts", "computed amounts", products),
    ]
}

/// A method that never succeeded, such as an initialiser. Every other proof about it would be vacuous.
fn spent(clues: &Clues, method: MethodId) -> Option<Property> {
    let name = &clues.model[method].name;
    let (name, meaning) = (
        names::joined([name, "alwaysReverts"]),
        format!("After deployment, `{name}` always reverts."),
    );
    let property = Property::new(name, meaning, Form::Reverts(method), Vec::<Clause>::new());
    (!clues.explorer.has_succeeded(method)).then(|| property.supporting())
}
