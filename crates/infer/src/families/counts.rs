//! A counter for each owner equals the number of rows that name that owner.
//!
//! Guessed where some method stores a value in a row, and adds one to an entry keyed by that value.

use std::collections::BTreeSet;

use proviso_smt::Term;
use proviso_verdict::Level;

use super::{Clues, is_set};
use crate::findings::{Evidence, Expectation};
use crate::fuzz::Reading;
use crate::model::{FieldId, Sort, Summand, Total};
use crate::names;
use crate::property::{Clause, Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let mut pairs = BTreeSet::new();
    for stores in model.methods.iter().map(|method| &method.behaviour.stores) {
        for row in stores
            .iter()
            .filter(|row| row.keys.len() == 1 && model[row.field].sort == Sort::Address)
        {
            let counters = stores
                .iter()
                .filter(|counter| counter.keys == [row.new] && counter.delta() == Term::from(1));
            pairs.extend(counters.map(|counter| (counter.field, row.field)));
        }
    }
    let property = |(counter, field): (FieldId, FieldId)| {
        let keys = model.any_keys(counter);
        let count = model.total(
            Total {
                field,
                over: 0,
                kind: Summand::Occurrence,
            },
            &keys,
        );
        let name = names::joined([
            &model[counter].identifier(),
            "counts",
            &model[field].identifier(),
        ]);
        let meaning = format!(
            "Each entry of `{}` equals {}.",
            model[counter].label(),
            model.describe(count)
        );
        let claim = Clause::when([is_set(keys[0])], model.cell(counter, &keys).equals(count));
        Property::new(name, meaning, Form::Invariant, [claim])
            .key()
            .expecting(Counted(counter))
    };
    pairs.into_iter().map(property).collect()
}

struct Counted(FieldId);

impl Expectation for Counted {
    /// A nonce, or a count of rows ever created, never falls.
    fn ceiling(&self, evidence: &Evidence) -> Option<Level> {
        let falls = evidence
            .explorer
            .lab
            .model
            .stores_to(self.0)
            .any(|store| store.delta() == Term::int(-1));
        (falls && evidence.record.breaks.len() <= 3).then_some(Level::LikelyBug)
    }

    /// A row that is closed by a flag keeps its owner, and rightly stops being counted.
    fn judge(&self, reading: &Reading) -> Option<(Level, String)> {
        let closes_a_row = reading
            .transitions
            .first()?
            .changed
            .iter()
            .any(|(field, _)| reading.lab.model[*field].sort.is_flag());
        (!closes_a_row).then(|| {
            (
                Level::LikelyBug,
                "The counter no longer matches the rows that it counts.".into(),
            )
        })
    }

    fn covers_reentry(&self) -> bool {
        true
    }
}
