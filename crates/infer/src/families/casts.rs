//! An amount that is cast to a narrower field fits it.
//!
//! Guessed where a method casts the caller's amount with no check, and also pays or books it in full.

use proviso_smt::{Term, ones};
use proviso_verdict::Level;

use super::Clues;
use crate::findings::Expectation;
use crate::fuzz::Reading;
use crate::model::{Atom, MethodId};
use crate::names;
use crate::property::{Clause, Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let model = clues.model;
    let property = |method: MethodId| {
        let (it, behaviour) = (&model[method], &model[method].behaviour);
        let stores = behaviour
            .stores
            .iter()
            .filter(|it| model[it.field].sort.is_unsigned());
        let (cut, whole): (Vec<_>, Vec<_>) = stores.partition(|store| store.is_cut);
        let paid = behaviour.flows.iter().map(|flow| flow.amount);
        let in_full = paid.chain(whole.iter().map(|store| store.delta()));
        let in_full: Vec<Atom> = in_full
            .flat_map(|amount| model.loose_atoms(amount))
            .collect();
        let is_shared = |atom: &Atom| atom.is_input() && in_full.contains(atom);
        let cut = cut.into_iter().filter(|store| {
            model.loose_atoms(store.new).iter().any(is_shared)
                && clues.is_readable(store.when.implies(store.new.equals(store.old)))
        });
        let (fields, clauses): (Vec<String>, Vec<Clause>) = cut
            .map(|store| {
                let largest = Term::int(ones(model[store.field].sort.bits()));
                (
                    model[store.field].label(),
                    Clause::when([store.when], store.new.le(largest)),
                )
            })
            .unzip();
        let meaning = format!(
            "What `{}` stores in {} fits there.",
            it.name,
            names::listed(fields, "and")
        );
        let name = names::joined([&it.name, "losesNoBits"]);
        Property::new(name, meaning, Form::call(method), clauses)
            .key()
            .expecting(CutShort)
    };
    clues.callable().map(property).collect()
}

struct CutShort;

impl Expectation for CutShort {
    fn judge(&self, _: &Reading) -> Option<(Level, String)> {
        let why =
            "An amount is cut short as it is stored, so the books lose track of what was paid.";
        Some((Level::LikelyBug, why.into()))
    }
}
