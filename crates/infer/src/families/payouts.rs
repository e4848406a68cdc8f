//! A claim pays once.
//!
//! Guessed for a method that pays its caller an amount worked out from the caller's own records.

use proviso_smt::Term;
use proviso_verdict::Level;

use super::Clues;
use crate::findings::Expectation;
use crate::fuzz::Reading;
use crate::model::{Flow, MethodId};
use crate::names;
use crate::property::{Form, Property, Sequel};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let is_claim = |flow: &&Flow| {
        let reads_a_row = model
            .footprint([flow.amount])
            .fields
            .iter()
            .any(|&field| model[field].arity() > 0);
        flow.from == model.this()
            && flow.to == model.sender()
            && reads_a_row
            && !model.has_loose_input(flow.amount)
    };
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
        (it.has_plain_inputs() && !it.is_payable()).then(|| property.key().expecting(PaidAgain))
    };
    clues.callable().filter_map(property).collect()
}

struct PaidAgain;

impl Expectation for PaidAgain {
    /// A method that pays in instalments records each of them.
    fn judge(&self, reading: &Reading) -> Option<(Level, String)> {
        let second = reading.transitions.get(1)?;
        let is_free =
            !second.storage_changed && second.flows.iter().all(|(_, growth)| *growth < 0.into());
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
