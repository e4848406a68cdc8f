//! Initialisation happens once, and nothing is set up before it.
//!
//! Guessed for a method that anyone may call while a variable is zero, and that only stores settings.

use proviso_verdict::Level;

use super::{Clues, is_set, zero};
use crate::findings::Expectation;
use crate::fuzz::Reading;
use crate::model::{FieldId, MethodId, Model, Sort, Store};
use crate::names;
use crate::property::{Clause, Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let open = clues.callable().filter(|it| !model.restricted.contains(it));
    let once = open.flat_map(|method| {
        model
            .latches(method)
            .flat_map(move |it| latched(clues, method, it))
    });
    once.chain(model.field_ids().filter_map(|it| membership(clues, it)))
        .collect()
}

fn latched(clues: &Clues, method: MethodId, latch: FieldId) -> Vec<Property> {
    let (model, it) = (clues.model, &clues.model[method]);
    let (flag, sets_it) = (model.cell(latch, &[]), it.behaviour.writes(latch));
    let fields = it.behaviour.stored_fields();
    let only_sets = it.behaviour.flows.is_empty() && !fields.iter().any(|&it| model.is_amount(it));
    // A check on a flag that nothing sets was meant to have this method set it.
    let is_role = |field| {
        let asks = |other| {
            model
                .role_guards(other, |own| own == field)
                .next()
                .is_some()
        };
        model[field].sort == Sort::Bool && model[field].arity() == 1 && model.mutators().any(asks)
    };
    let is_setting = |store: &Store| {
        store.keys.is_empty() && model.has_loose_input(store.new) || is_role(store.field)
    };
    let is_forgotten = model.writers(latch).next().is_none()
        && only_sets
        && it.behaviour.stores.iter().any(is_setting);
    let mut properties = Vec::new();
    if is_forgotten || sets_it && model[latch].sort != Sort::Address && !clues.is_lock(latch) {
        let meaning = format!(
            "`{}` sets `{}`, so it cannot run again.",
            it.name,
            model[latch].label()
        );
        let claim = [is_set(model.after(flag))];
        let once = Property::new(
            names::joined([&it.name, "runsOnce"]),
            meaning,
            Form::call(method),
            claim,
        );
        properties.push(if is_forgotten {
            once.key().expecting(RunsAgain)
        } else {
            once
        });
    }
    if sets_it && !clues.is_lock(latch) {
        let meaning = format!(
            "What `{}` stores is empty while `{}` is not set.",
            it.name,
            model[latch].label()
        );
        let empty = |&field| Clause::when([!is_set(flag)], clues.any_cell(field).equals(zero()));
        let name = names::joined(["emptyUntil", &it.name]);
        let clauses = fields.iter().map(empty);
        properties.push(
            Property::new(name, meaning, Form::Invariant, clauses)
                .supporting()
                .divisible(),
        );
    }
    properties
}

/// Once a role that its holders hand out has a holder, a method without a check gives it to nobody.
fn membership(clues: &Clues, role: FieldId) -> Option<Property> {
    let model = clues.model;
    (model[role].sort == Sort::Bool).then_some(())?;
    let grants = |&it: &MethodId| {
        model[it]
            .behaviour
            .stores_to(role)
            .any(|store| !store.new.is_zero())
    };
    let is_checked = |&it: &MethodId| {
        model
            .role_guards(it, |field| field == role)
            .next()
            .is_some()
    };
    let (checked, open): (Vec<MethodId>, Vec<MethodId>) =
        model.writers(role).filter(grants).partition(is_checked);
    (!checked.is_empty() && open.iter().any(|&it| is_named_like_one(model, it))).then_some(())?;
    let mut keys = model.any_keys(role);
    let newcomer = model.cell(role, &keys);
    *keys.last_mut()? = model.parameter("holder", model[role].keys().last()?);
    let claim = Clause::when(
        [is_set(model.cell(role, &keys)), !is_set(newcomer)],
        clues.unchanged(newcomer),
    );
    let except = model
        .writers(role)
        .filter(|&it| !is_named_like_one(model, it) || checked.contains(&it));
    let form = Form::AnyCall {
        except: except.collect(),
    };
    let name = names::joined(["strangersCannotJoin", &model[role].identifier()]);
    let meaning = format!(
        "Once someone is in `{}`, initialising adds nobody to it.",
        model[role].label()
    );
    Some(Property::new(name, meaning, form, [claim]).expecting(RunsAgain))
}

/// Only its name tells an initialiser that has lost its check from an open registration.
fn is_named_like_one(model: &Model, method: MethodId) -> bool {
    let name = names::words(&model[method].name).concat();
    name.starts_with("init") || name.starts_with("setup")
}

struct RunsAgain;

impl Expectation for RunsAgain {
    fn judge(&self, reading: &Reading) -> Option<(Level, String)> {
        let (model, step) = (reading.lab.model, reading.transitions.first()?);
        let is_open = !model.restricted.contains(&reading.call()?.method);
        let again = reading.lab.take(&step.after, &step.step);
        let why =
            "Anyone can initialise the contract again, and so replace what it was set up with.";
        (is_open && step.storage_changed && again.is_some()).then(|| (Level::LikelyBug, why.into()))
    }
}
