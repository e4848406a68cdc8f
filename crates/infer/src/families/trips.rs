//! Going in and straight out again gains nothing.
//!
//! Guessed for a method that turns an amount into shares, and one that turns those shares into a payment.

use std::collections::BTreeSet;

use proviso_smt::Term;

use super::{Clues, zero};
use crate::model::{Atom, FieldId, MethodId, Model, Sort, Store, is_linear};
use crate::names;
use crate::property::{Clause, Form, Property, Sequel};

/// A method that changes one of the caller's rows by an amount that comes from one argument.
struct Way<'a> {
    method: MethodId,
    store: &'a Store,
    amount: Term,
    pays: Option<(Option<Term>, Term)>,
}

fn way<'a>(model: &'a Model, method: MethodId, rows: FieldId) -> Option<Way<'a>> {
    let it = &model[method];
    let is_open = it.has_plain_inputs() && !it.is_payable() && !model.restricted.contains(&method);
    let is_own = |store: &&Store| store.keys.contains(&model.sender()) && is_open;
    let store = it.behaviour.stores_to(rows).rfind(is_own)?;
    let inputs = model
        .loose_atoms(store.delta())
        .into_iter()
        .filter_map(|atom| match atom {
            Atom::Argument(_, word) => model.argument(method, word),
            _ => None,
        });
    let inputs: BTreeSet<Term> = inputs.collect();
    let payment = it.behaviour.flows.iter().find(|it| it.from == model.this());
    Some(Way {
        method,
        store,
        amount: *inputs.first().filter(|_| inputs.len() == 1)?,
        pays: payment.map(|flow| (flow.token, flow.amount)),
    })
}

pub fn propose(clues: &Clues) -> Vec<Property> {
    let mut properties = Vec::new();
    for pair in &clues.sums {
        let ways = clues
            .callable()
            .filter_map(|it| way(clues.model, it, pair.rows.field));
        let (outs, ins): (Vec<Way>, Vec<Way>) = ways.partition(|way| way.pays.is_some());
        for way_in in ins.iter().filter(|way| !is_linear(way.store.delta())) {
            properties.extend(
                outs.iter()
                    .filter_map(|out| trip(clues.model, pair.total, way_in, out)),
            );
        }
    }
    properties
}

fn trip(model: &Model, total: FieldId, first: &Way, second: &Way) -> Option<Property> {
    let (token, paid) = second.pays?;
    let (keys, row) = (
        &first.store.keys,
        model.cell(first.store.field, &first.store.keys),
    );
    let same_keys = second
        .store
        .keys
        .iter()
        .copied()
        .zip(keys.iter().copied())
        .collect();
    let (amount, no_gain) = if paid == second.amount {
        (first.amount, model.at(2, row).le(row))
    } else {
        let held = model.held(token).substitute(&same_keys);
        (second.store.delta() == -second.amount).then_some(())?;
        (model[first.method].behaviour.returns == [first.store.delta()]).then_some(())?;
        let payment = model.at(1, held) - model.at(2, held);
        (model.returned(first.method, 1)?, payment.le(first.amount))
    };
    let argument = |word: usize| match model.argument(second.method, word)? {
        own if own == second.amount => Some(amount),
        own if second.store.keys.contains(&own) => Some(own.substitute(&same_keys)),
        _ => (model[second.method].words[word].sort == Some(Sort::Address)).then(|| model.sender()),
    };
    let sequel = Sequel {
        method: second.method,
        arguments: (0..model[second.method].words.len())
            .map(argument)
            .collect::<Option<_>>()?,
        may_revert: false,
    };
    let form = Form::Call {
        method: first.method,
        then: Some(sequel),
    };
    // The first to come rightly gets whatever lies in an empty pool.
    let supply = model[first.method].behaviour.stores_to(total).next()?;
    let in_use = zero().lt(model.cell(total, &supply.keys));
    let [first, second] = [first, second].map(|way| &model[way.method].name);
    Some(Property::new(
        names::joined([first, "then", second, "neverGains"]),
        format!(
            "`{first}` followed at once by `{second}` never leaves the caller better off, unless there were no shares."
        ),
        form,
        [Clause::when([in_use], no_gain)],
    ))
}
