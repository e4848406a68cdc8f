//! A lock rules out re-entry: it is held during every unknown call, and while it is held no method
//! changes what its holders use.

use proviso_smt::Term;

use super::Clues;
use crate::model::{Atom, Sort};
use crate::names;
use crate::property::{Clause, Form, Property};

/// These two alone are [`unaided`](Property::unaided), and neither is of use without the other.
pub const LOCK_RULES: usize = 2;

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let Some(lock) = model.lock() else {
        return Vec::new();
    };
    let (field, atom) = (&model[lock.field], Atom::OpenCalls(lock.field, lock.held));
    let open_calls = model.vocabulary.term(atom, 0, Sort::Math, Vec::new());
    let except = model
        .mutators()
        .filter(|it| !lock.holders.contains(it))
        .collect();
    let held = Property::new(
        names::joined([&field.identifier(), "isHeldDuringUnknownCalls"]),
        format!(
            "`{}` is {} during every unknown call that {} can make.",
            field.label(),
            lock.held,
            clues.method_names(lock.holders.clone(), "or")
        ),
        Form::AnyCall { except },
        [clues.unchanged(open_calls)],
    );
    let is_held = model.cell(lock.field, &[]).equals(Term::int(lock.held));
    let kept = |&field| Clause::when([is_held], clues.unchanged(clues.any_cell(field)));
    let freezes = Property::new(
        names::joined([&field.identifier(), "stopsReentry"]),
        format!(
            "While `{}` is {}, no method changes {}.",
            field.label(),
            lock.held,
            names::listed(lock.frozen.iter().map(|&field| model[field].label()), "or")
        ),
        Form::ANY_CALL,
        lock.frozen.iter().map(kept),
    );
    let rules: [Property; LOCK_RULES] = [held, freezes];
    rules
        .map(|rule| Property {
            unaided: true,
            ..rule
        })
        .into()
}
