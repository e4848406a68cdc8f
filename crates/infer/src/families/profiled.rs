//! The guesses that a protocol profile adds, about fields with telling names.

use proviso_smt::Term;

use super::{Clues, is_set};
use crate::model::{FieldId, Sort};
use crate::names;
use crate::profile::{Shape, Template};
use crate::property::{Clause, Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let templates = clues.profiles.iter().flat_map(|it| &it.candidates);
    let guesses = |template: &Template| -> Vec<Property> {
        let written = named(clues, &template.field)
            .filter(|&field| clues.model.writers(field).next().is_some());
        let about = |field| {
            let others = named(clues, &template.other).filter(move |&other| other != field);
            // `totalBorrowAssets` goes with `totalSupplyAssets`, and not with `totalSupplyShares`.
            let alike = |other: &FieldId| {
                rest(clues, *other, &template.other) == rest(clues, field, &template.field)
            };
            let (alike, unlike): (Vec<FieldId>, Vec<FieldId>) = others.partition(alike);
            let others = if alike.is_empty() && unlike.len() <= 2 {
                unlike
            } else {
                alike
            };
            let (shape, others) = (template.shape, others.into_iter());
            let pairs = others.filter_map(move |other| pair(clues, shape, field, other));
            single(clues, shape, field).into_iter().chain(pairs)
        };
        written.flat_map(about).collect()
    };
    templates.flat_map(guesses).collect()
}

fn named(clues: &Clues, words: &[String]) -> impl Iterator<Item = FieldId> {
    clues.model.field_ids().filter(move |&field| {
        let name = clues.model[field].members().last().unwrap_or_default();
        names::words(name).iter().any(|word| words.contains(word))
    })
}

/// The words of a field's name, but for some.
fn rest(clues: &Clues, field: FieldId, hints: &[String]) -> Vec<String> {
    let mut words = names::words(clues.model[field].members().last().unwrap_or_default());
    words.retain(|word| !hints.contains(word));
    words
}

fn single(clues: &Clues, shape: Shape, field: FieldId) -> Option<Property> {
    let (it, cell) = (&clues.model[field], clues.any_cell(field));
    let kept = Clause::when([is_set(cell)], clues.unchanged(cell));
    let (suffix, says, claim) = match (shape, &it.sort) {
        (Shape::NeverFalls, Sort::Uint(_) | Sort::Enum(..)) => {
            let claim = cell.le(clues.model.after(cell));
            ("neverFalls", "never falls", claim.into())
        }
        (Shape::StaysSet, Sort::Bool) => ("staysSet", "is never cleared", kept),
        (Shape::SetOnce, _) => ("isSetOnce", "never changes once it is set", kept),
        _ => return None,
    };
    Some(Property::new(
        names::joined([&it.identifier(), suffix]),
        format!("`{}` {says}.", it.label()),
        Form::ANY_CALL,
        [claim],
    ))
}

/// The other field is a plain variable, or has the same keys.
fn pair(clues: &Clues, shape: Shape, field: FieldId, other: FieldId) -> Option<Property> {
    let (model, keys) = (clues.model, clues.model.any_keys(field));
    let (it, that) = (&model[field], &model[other]);
    let keys_agree = that.arity() <= it.arity()
        && (0..that.arity()).all(|key| model.key_class(other, key) == model.key_class(field, key));
    let [cell, bound]: [Term; 2] = keys_agree.then(|| {
        [
            model.cell(field, &keys),
            model.cell(other, &keys[..that.arity()]),
        ]
    })?;
    let (word, says, claim) = match shape {
        Shape::AtMost if it.sort.is_number() && that.sort.is_number() => {
            ("within", "is never above", cell.le(bound))
        }
        Shape::Excludes => (
            "excludes",
            "is never set along with",
            !is_set(cell).and(is_set(bound)),
        ),
        _ => return None,
    };
    Some(Property::new(
        names::joined([&it.identifier(), word, &that.identifier()]),
        format!("`{}` {says} `{}`.", it.label(), that.label()),
        Form::Invariant,
        [claim],
    ))
}
