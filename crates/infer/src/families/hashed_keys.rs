//! What a method checks and stores in a row whose key it computes by a hash.
//!
//! A rule cannot name that key, so it speaks of whichever row changed.

use proviso_smt::Term;
use rustc_hash::FxHashMap;

use super::{Clues, is_range_check};
use crate::model::{MethodId, Store};
use crate::names;
use crate::property::{Clause, Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    clues
        .callable()
        .filter_map(|method| property(clues, method))
        .collect()
}

fn property(clues: &Clues, method: MethodId) -> Option<Property> {
    let (model, behaviour) = (clues.model, &clues.model[method].behaviour);
    let is_hashed = |store: &&Store| store.keys.iter().any(|&key| !model.is_expressible(key));
    let first = behaviour.stores.iter().find(is_hashed)?;
    let keys = model.any_keys(first.field);
    let named: FxHashMap<Term, Term> = first.keys.iter().copied().zip(keys.clone()).collect();
    let stores = Vec::from_iter(behaviour.stores.iter().filter(|it| it.keys == first.keys));
    let changes = |store: &&Store| !clues.unchanged(model.cell(store.field, &keys));
    let changed = Term::any(stores.iter().map(changes));

    let of_the_row =
        |guard: &&Term| guard.substitute(&named) != **guard && !is_range_check(**guard);
    let checks = behaviour.guards.iter().filter(of_the_row).copied();
    let stored = stores.iter().map(|store| {
        let holds = model.cell_after(store.field, &store.keys).equals(store.new);
        store.when.implies(holds)
    });
    let claims = checks.chain(stored).map(|claim| claim.substitute(&named));
    let clauses = claims.map(|claim| Clause::when([changed], claim));
    let name = &model[method].name;
    let property = Property::new(
        names::joined([name, "changesARow"]),
        format!(
            "A row that `{name}` changes had passed its checks, and gets exactly these values."
        ),
        Form::call(method),
        clauses.filter(|clause| clues.can_say(method, clause)),
    );
    Some(property.supporting().divisible())
}
