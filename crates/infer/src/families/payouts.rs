//! A claim pays once.
//!
//! Guessed for a method that pays or mints an amount worked out from its records, or from the time.

use proviso_smt::Term;
use proviso_verdict::Level;

use super::Clues;
use super::sums::Pair;
use crate::findings::Expectation;
use crate::fuzz::Reading;
use crate::model::{FieldId, Flow, MethodId};
use crate::names;
use crate::property::{Form, Property, Sequel};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let is_owed = |amount: Term| {
        let footprint = model.footprint([amount]);
        let reads_a_row = footprint.fields.iter().any(|&it| model[it].arity() > 0);
        (reads_a_row || footprint.clock) && !model.has_loose_input(amount)
    };
    let is_claim = |flow: &&Flow| flow.from == model.this() && is_owed(flow.amount);
    let property = |method: MethodId| {
        let it = &model[method];
        let arguments: Vec<Term> = (0..it.words.len())
            .map(|word| model.argument(method, word))
            .collect::<Option<_>>()?;
        let balances = it
            .behaviour
            .flows
            .iter()
            .filter(is_claim)
            .map(|flow| model.held(flow.token));
        let kept = balances
            .filter(|&held| model.is_expressible(held))
            .map(|held| model.at(1, held).le(model.at(2, held)));
        let credits = |pair: &&Pair| {
            let is_chosen = |key: &Term| model.atom(*key).is_some_and(|atom| atom.is_input());
            let mut rows = it.behaviour.stores_to(pair.rows.field);
            it.behaviour.flows.is_empty() && rows.any(|row| is_chosen(&row.keys[pair.rows.over]))
        };
        let totals = clues.sums.iter().filter(credits);
        let minted = (totals.flat_map(|pair| it.behaviour.stores_to(pair.total)))
            .filter(|store| is_owed(store.delta()) && store.delta().range().is_nonnegative())
            .map(|store| model.cell(store.field, &store.keys));
        let minted: Vec<Term> = minted
            .filter(|&total| model.is_expressible(total))
            .collect();
        let kept = kept.chain(
            minted
                .iter()
                .map(|&total| model.at(2, total).le(model.at(1, total))),
        );
        let pairs = clues.sums.iter().filter(|_| !minted.is_empty());
        let ledgers = pairs
            .flat_map(|pair| [pair.total, pair.rows.field])
            .collect();
        let form = Form::Call {
            method,
            then: Some(Sequel {
                method,
                arguments,
                may_revert: true,
            }),
        };
        let meaning = format!(
            "Calling `{}` a second time in one block pays nothing more.",
            it.name
        );
        let property = Property::new(names::joined([&it.name, "paysOnce"]), meaning, form, kept);
        (it.has_plain_inputs() && !it.is_payable())
            .then(|| property.key().expecting(PaidAgain { ledgers }))
    };
    clues.callable().filter_map(property).collect()
}

struct PaidAgain {
    /// The fields in which a minted payment shows.
    ledgers: Vec<FieldId>,
}

impl Expectation for PaidAgain {
    /// A method that pays in instalments records each of them.
    fn judge(&self, reading: &Reading) -> Option<(Level, String)> {
        let second = reading.transitions.get(1)?;
        let grew = |(field, keys): &(FieldId, Vec<_>)| {
            let [old, new] =
                [&second.before, &second.after].map(|it| reading.lab.cell(it, *field, keys));
            self.ledgers.contains(field) && old < new
        };
        let only_mints = !second.changed.is_empty() && second.changed.iter().all(grew);
        let is_free = (!second.storage_changed || only_mints)
            && second.flows.iter().all(|(_, growth)| *growth < 0.into());
        let level = if reading
            .lab
            .model
            .restricted
            .contains(&reading.call()?.method)
        {
            Level::Question
        } else {
            Level::LikelyBug
        };
        is_free.then(|| (level, "The second call pays again and records nothing, so it can be repeated until the funds are gone.".into()))
    }
}
