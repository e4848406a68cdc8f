//! A total equals the sum of a mapping's entries.
//!
//! Guessed where some method changes a field, and a field with one more key, by the same amount.

use std::collections::BTreeSet;

use num_traits::Signed;
use proviso_smt::{Node, Term};
use proviso_verdict::Level;

use super::Clues;
use crate::findings::{Evidence, Expectation, MAX_DISAGREEING};
use crate::fuzz::{Cause, Reading};
use crate::model::{Atom, FieldId, MethodId, Model, Summand, Total};
use crate::names;
use crate::property::{Form, Property};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub total: FieldId,
    pub rows: Total,
}

fn pair(total: FieldId, field: FieldId, over: usize) -> Pair {
    Pair {
        total,
        rows: Total {
            field,
            over,
            kind: Summand::Value,
        },
    }
}

pub fn pairs(model: &Model) -> Vec<Pair> {
    let mut pairs = BTreeSet::from_iter(token_supply(model));
    for method in &model.methods {
        let stores = || {
            method
                .behaviour
                .stores
                .iter()
                .filter(|store| model[store.field].sort.is_number() && !store.delta().is_zero())
        };
        for (total, row) in stores().flat_map(|total| stores().map(move |row| (total, row))) {
            let leaves_the_rest =
                |over: &usize| [&row.keys[..*over], &row.keys[over + 1..]].concat() == total.keys;
            if total.delta() == row.delta() {
                pairs.extend(
                    (0..row.keys.len())
                        .find(leaves_the_rest)
                        .map(|over| pair(total.field, row.field, over)),
                );
            }
        }
    }
    pairs.into_iter().collect()
}

/// The variables behind `totalSupply()` and `balanceOf(address)`, where each is a plain getter.
fn token_supply(model: &Model) -> Option<Pair> {
    let behind =
        |signature| model.as_cell(*model[model.method(signature)?].behaviour.returns.first()?);
    let ((total, none), (field, one)) = (behind("totalSupply()")?, behind("balanceOf(address)")?);
    (none.is_empty() && one.len() == 1).then(|| pair(total, field, 0))
}

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let mut properties = Vec::new();
    for &pair in &clues.sums {
        let keys = model.any_keys(pair.total);
        let (total, sum) = (model.cell(pair.total, &keys), model.total(pair.rows, &keys));
        // A pair that some method splits may be one part of a larger sum.
        let is_sum = |amount| matches!(model.atom(amount), Some(Atom::Total(_)));
        let fuller = keys.is_empty().then(|| {
            clues.ledger.explain(clues.explorer, total, |amount| {
                !moves_with(clues, amount, total)
            })
        });
        let fuller = fuller.flatten().filter(|found| {
            found.disagreeing.is_empty() && found.parts.iter().any(|&part| is_sum(part))
        });
        let rows_of = |part: &Term| matches!(model.atom(*part), Some(Atom::Total(rows)) if rows.field == pair.rows.field);
        let parts = fuller
            .map(|found| found.parts)
            .filter(|parts| parts.iter().any(rows_of))
            .unwrap_or(vec![sum]);

        let described: Vec<String> = parts.iter().map(|&part| model.describe(part)).collect();
        let name = names::joined([
            &model[pair.total].identifier(),
            "isSumOf",
            &model[pair.rows.field].identifier(),
        ]);
        let meaning = format!(
            "`{}` equals {}.",
            model[pair.total].label(),
            described.join(" plus ")
        );
        let claim = total.equals(
            parts
                .into_iter()
                .fold(super::zero(), |sum, part| sum + part),
        );
        let expectation = Balanced {
            pair,
            is_standard: token_supply(model) == Some(pair),
        };
        properties.push(
            Property::new(name, meaning, Form::Invariant, [claim])
                .key()
                .expecting(expectation),
        );
    }
    properties
}

/// Whether another total is paired with the same rows, and so explains nothing.
fn moves_with(clues: &Clues, amount: Term, total: Term) -> bool {
    let rows = |term| {
        let field = clues.model.as_cell(term).map(|(field, _)| field);
        clues
            .sums
            .iter()
            .filter(move |pair| Some(pair.total) == field)
            .map(|pair| pair.rows)
    };
    rows(amount).any(|own| rows(total).any(|other| other == own))
}

struct Balanced {
    pair: Pair,
    is_standard: bool,
}

impl Expectation for Balanced {
    /// A running count of what was ever added also moves with its rows, but only upwards.
    fn ceiling(&self, evidence: &Evidence) -> Option<Level> {
        if self.is_standard {
            return Some(Level::LikelyBug);
        }
        let (lab, breaks) = (evidence.explorer.lab, &evidence.record.breaks);
        let mut keepers: BTreeSet<(bool, MethodId)> = BTreeSet::new();
        // A method that breaks it on one path, or when it is re-entered, still shows what it is meant to do.
        for (call, transition) in evidence.explorer.calls() {
            let growths = |wanted: FieldId| {
                let cells = transition
                    .changed
                    .iter()
                    .filter(move |(field, _)| *field == wanted);
                cells.map(|(field, keys)| {
                    lab.cell(&transition.after, *field, keys)
                        - lab.cell(&transition.before, *field, keys)
                })
            };
            for growth in growths(self.pair.total) {
                if !breaks.contains_key(&Cause::Method(call.method))
                    || growths(self.pair.rows.field).any(|own| own == growth)
                {
                    keepers.insert((growth.is_positive(), call.method));
                }
            }
        }
        // A count of what was ever added is only shown, or capped. One that new entries are priced by is live.
        let divides = |(_, method): &(bool, MethodId)| {
            let stores = lab.model[*method].behaviour.stores.iter();
            Term::cone(stores.map(|store| store.new))
                .into_iter()
                .any(|part| match *part.node() {
                    Node::Div(_, divisor) => lab
                        .model
                        .footprint([divisor])
                        .fields
                        .contains(&self.pair.total),
                    _ => false,
                })
        };
        let goes = |up: bool| keepers.iter().any(|(rose, _)| *rose == up);
        let is_rare = breaks.len() <= MAX_DISAGREEING && !breaks.contains_key(&Cause::Deployment);
        let has_sibling = evidence.unbroken.iter().any(|other| {
            let sums_the_rows = |atom: &Atom| matches!(atom, Atom::Total(rows) if rows.field == self.pair.rows.field);
            other.terms().into_iter().any(|term| lab.model.mentions(term, sums_the_rows))
        });
        match (goes(true), goes(false)) {
            _ if !is_rare => None,
            (true, true) => Some(Level::LikelyBug),
            (true, false) if breaks.len() == 1 && !has_sibling && keepers.iter().any(divides) => {
                Some(Level::LikelyBug)
            }
            (true, false)
                if breaks.len() == 1 && !has_sibling && !lab.model.is_counter(self.pair.total) =>
            {
                Some(Level::Question)
            }
            _ => None,
        }
    }

    fn judge(&self, _: &Reading) -> Option<(Level, String)> {
        Some((
            Level::LikelyBug,
            "The total and its entries no longer agree, though other methods move them together."
                .into(),
        ))
    }

    fn covers_reentry(&self) -> bool {
        true
    }
}
