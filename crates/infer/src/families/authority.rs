//! Who may change what.
//!
//! Guessed from the methods that write each field, and the checks that they make on their caller.

use proviso_smt::Term;
use proviso_verdict::Level;

use super::{Clues, is_set};
use crate::findings::Expectation;
use crate::fuzz::Reading;
use crate::model::{Atom, FieldId, MethodId, Store};
use crate::names;
use crate::property::{Clause, Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    clues
        .model
        .role_holders()
        .into_iter()
        .filter_map(|holder| handover(clues, holder))
        .chain(writers(clues))
        .collect()
}

/// What must be so of the caller for a method to change a field's entry under any keys.
fn permission(clues: &Clues, method: MethodId, field: FieldId) -> Term {
    let model = clues.model;
    let is_general = |&guard: &Term| {
        clues.is_readable(guard)
            && !model.mentions(guard, |atom| matches!(atom, Atom::Argument(..)))
    };
    let keys = model.any_keys(field);
    let own_entry = |store: &Store| {
        let position = store.keys.iter().position(|&key| key == model.sender());
        position.map_or(Term::bool(true), |position| {
            keys[position].equals(model.sender())
        })
    };
    let roles = Term::all(model.role_guards(method, |_| true).filter(is_general));
    roles.and(Term::any(
        model[method].behaviour.stores_to(field).map(own_entry),
    ))
}

/// One rule for each group of fields with the same writers.
fn writers(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let mut groups: Vec<(Term, Vec<FieldId>)> = Vec::new();
    for field in model.field_ids() {
        let permitted = |method| model.called(method).and(permission(clues, method, field));
        let is_open = |method: MethodId| {
            model[method].behaviour.writes(field) && permission(clues, method, field).is_true()
        };
        if clues.is_lock(field) || model.mutators().all(is_open) {
            continue;
        }
        let allowed = Term::any(model.writers(field).map(permitted));
        match groups.iter_mut().find(|(other, fields)| {
            *other == allowed && model[fields[0]].row() == model[field].row()
        }) {
            Some((_, fields)) => fields.push(field),
            None => groups.push((allowed, vec![field])),
        }
    }
    let property = |(allowed, fields): (Term, Vec<FieldId>)| {
        let name = names::joined(["whoMayChange", &model[fields[0]].identifier()]);
        let is_checked = model
            .writers(fields[0])
            .any(|method| !permission(clues, method, fields[0]).is_true());
        let meaning = format!(
            "Only {} can change {}{}.",
            clues.method_names(model.writers(fields[0]), "and"),
            names::listed(fields.iter().map(|&field| model[field].label()), "or"),
            if is_checked {
                ", and only for a permitted caller"
            } else {
                ""
            },
        );
        let changed = Term::any(
            fields
                .iter()
                .map(|&field| !clues.unchanged(clues.any_cell(field))),
        );
        let property = Property::new(
            name,
            meaning,
            Form::ANY_CALL,
            [Clause::when([changed], allowed)],
        );
        if is_checked {
            property
        } else {
            property.supporting()
        }
    };
    groups.into_iter().map(property).collect()
}

/// A role that is held changes hands only at the call of someone who has a role.
fn handover(clues: &Clues, holder: Term) -> Option<Property> {
    let model = clues.model;
    let (field, _) = model
        .as_cell(holder)
        .filter(|(field, _)| model.writers(*field).next().is_some())?;
    let has_a_role = Term::any(
        model
            .role_holders()
            .into_iter()
            .map(|other| other.equals(model.sender())),
    );
    let checks_otherwise = |&method: &MethodId| {
        model.restricted.contains(&method)
            && model
                .role_guards(method, |role| model[role].arity() == 0)
                .next()
                .is_none()
    };
    let form = Form::AnyCall {
        except: model.writers(field).filter(checks_otherwise).collect(),
    };
    let name = names::joined(["strangersCannotReplace", &model[field].identifier()]);
    let meaning = format!(
        "Once `{}` is set, only a caller who holds a role can change it.",
        model[field].label()
    );
    let claim = Clause::when([is_set(holder), !clues.unchanged(holder)], has_a_role);
    Some(
        Property::new(name, meaning, form, [claim])
            .key()
            .expecting(Takeover(field)),
    )
}

struct Takeover(FieldId);

impl Expectation for Takeover {
    /// A role may be for sale, and anyone may complete a handover that its holder began.
    fn judge(&self, reading: &Reading) -> Option<(Level, String)> {
        let model = reading.lab.model;
        let behaviour = &model[reading.call()?.method].behaviour;
        let is_chosen = behaviour
            .stores_to(self.0)
            .any(|store| model.has_loose_input(store.new));
        if !is_chosen
            || !reading.transitions[0].flows.is_empty()
            || behaviour.flows.iter().any(|flow| flow.to == model.this())
        {
            return None;
        }
        let is_earned = behaviour.guards.iter().any(|&guard| {
            let footprint = model.footprint([guard]);
            footprint.clock
                || footprint
                    .fields
                    .iter()
                    .any(|&field| model[field].arity() > 0)
        });
        Some(match is_earned || !behaviour.callouts.is_empty() {
            true => (Level::Question, "A caller with no role takes one. That is right only if the method's other checks are meant to allow it.".into()),
            false => (Level::LikelyBug, "A caller with no role takes one from its holder, and pays nothing for it.".into()),
        })
    }
}
