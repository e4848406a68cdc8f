//! What a method does: the values that it stores, pays and returns, and the entries that it leaves alone.

use std::collections::{BTreeMap, BTreeSet};

use proviso_smt::Term;

use super::{Clues, zero};
use crate::model::{CalloutKind, FieldId, MethodId, Store, is_linear};
use crate::names;
use crate::property::{Clause, Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let property = |method: MethodId| {
        let it = &clues.model[method];
        let fields = it.behaviour.stored_fields();
        let mut clauses: Vec<Clause> = fields
            .into_iter()
            .flat_map(|field| stored(clues, method, field))
            .collect();
        clauses.extend(paid(clues, method));
        if let (Some(result), [value]) =
            (clues.model.returned(method, 1), &it.behaviour.returns[..])
        {
            clauses.push(result.equals(*value).into());
        }
        let form = Form::call(method);
        clauses.retain(|clause| clues.can_say(method, clause));
        // The solver may run out of time on products, which must not cost the rest their proof.
        let (linear, products) = clauses
            .into_iter()
            .partition(|clause| is_linear(clause.term()));
        let rule = |suffix: &str, says: &str, clauses: Vec<Clause>| {
            let (name, meaning) = (
                names::joined([&it.name, suffix]),
                format!("`{}` {says}.", it.name),
            );
            Property::new(name, meaning, form.clone(), clauses)
                .supporting()
                .divisible()
        };
        [
            rule(
                "effect",
                "stores, pays and returns exactly these amounts, and leaves other entries alone",
                linear,
            ),
            rule(
                "formulas",
                "computes exactly these products and quotients",
                products,
            ),
        ]
    };
    clues.callable().flat_map(property).collect()
}

fn differ(a: &[Term], b: &[Term]) -> Term {
    Term::any(a.iter().zip(b).map(|(a, b)| !a.equals(*b)))
}

fn stored(clues: &Clues, method: MethodId, field: FieldId) -> Vec<Clause> {
    let model = clues.model;
    let stores: Vec<&Store> = model[method].behaviour.stores_to(field).collect();
    let mut clauses = Vec::new();
    for (index, store) in stores.iter().enumerate() {
        let survives = stores[index + 1..]
            .iter()
            .map(|later| later.when.implies(differ(&store.keys, &later.keys)));
        let given: Vec<Term> = [store.when].into_iter().chain(survives).collect();
        clauses.push(Clause::when(
            given,
            model.cell_after(field, &store.keys).equals(store.new),
        ));
    }
    let keys = model.any_keys(field);
    let untouched: BTreeSet<Term> = stores
        .iter()
        .map(|store| store.when.implies(differ(&keys, &store.keys)))
        .collect();
    clauses.push(Clause::when(
        untouched,
        clues.unchanged(model.cell(field, &keys)),
    ));
    clauses
}

fn paid(clues: &Clues, method: MethodId) -> Vec<Clause> {
    let (model, behaviour) = (clues.model, &clues.model[method].behaviour);
    let mut growths: BTreeMap<Option<Term>, (Term, Vec<Term>)> = BTreeMap::new();
    for flow in &behaviour.flows {
        let (growth, given) = growths.entry(flow.token).or_insert((zero(), Vec::new()));
        let (amount, other) = if flow.to == model.this() {
            (flow.amount, flow.from)
        } else {
            (-flow.amount, flow.to)
        };
        *growth = *growth + flow.when.ite(amount, zero());
        given.extend((other != model.sender()).then(|| !other.equals(model.this())));
    }
    let clause = |(token, (growth, given)): (Option<Term>, (Term, Vec<Term>))| {
        let held = model.held(token);
        Clause::when(given, model.after(held).equals(held + growth))
    };
    // An unknown callee may send anything back.
    growths
        .into_iter()
        .filter(|_| !behaviour.calls(CalloutKind::Unknown))
        .map(clause)
        .collect()
}
