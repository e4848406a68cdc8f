//! A subtraction or cast that a view makes on stored values alone cannot fail.

use proviso_smt::{Linear, Node, Term};
use rustc_hash::FxHashMap;

use super::{Clues, is_range_check};
use crate::model::{Atom, Model, written_size};
use crate::names;
use crate::property::{Form, Property};

const MAX_SIZE: usize = 24;

/// The condition as it stands at the time of the last update, where the code keeps that time.
pub(super) fn at_last_update(model: &Model, condition: Term) -> Term {
    let stored_time = |part: Term| {
        let Node::Eq(difference, _) = *part.node() else {
            return None;
        };
        let [(a, _), (b, _)] = Linear::of(difference).terms[..] else {
            return None;
        };
        [(a, b), (b, a)]
            .into_iter()
            .find(|(now, _)| *now == model.now())
            .map(|(_, stored)| stored)
    };
    let times: FxHashMap<Term, Term> = Term::cone([condition])
        .into_iter()
        .filter_map(stored_time)
        .map(|stored| (model.now(), stored))
        .collect();
    condition.substitute(&times)
}

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let mut properties = Vec::new();
    for view in model.methods.iter().filter(|method| method.is_view()) {
        let guards = view
            .behaviour
            .guards
            .iter()
            .filter_map(|&guard| model.generalised(at_last_update(model, guard)));
        for guard in
            guards.filter(|&guard| !is_range_check(guard) && written_size(guard) <= MAX_SIZE)
        {
            let is_order = Term::cone([guard])
                .iter()
                .all(|part| !matches!(*part.node(), Node::Eq(..)));
            let fields = model.footprint([guard]).fields;
            if is_order && fields.len() >= 2 && !model.mentions(guard, |atom| *atom == Atom::Now) {
                let alone = Term::cone([guard])
                    .into_iter()
                    .rev()
                    .flat_map(|part| Linear::of(part).terms)
                    .find_map(|(part, _)| model.as_cell(part));
                let last = alone
                    .map(|(field, _)| model[field].identifier())
                    .unwrap_or_default();
                let meaning = format!(
                    "{} always holds, so `{}` cannot fail on it.",
                    model.formula(guard),
                    view.name
                );
                properties.push(Property::new(
                    names::joined([&last, "neverUnderflows"]),
                    meaning,
                    Form::Invariant,
                    [guard],
                ));
            }
        }
    }
    properties
}
