//! Which invariants a proof could use, and under which keys.

use std::rc::Rc;

use proviso_smt::Term;

use crate::model::{Atom, FieldId, KeyClass, MethodId, Model};
use crate::property::{Form, Property};
use crate::spec::{Spec, Support};

/// An invariant is tried under at most this many choices of its parameters.
const MAX_INSTANCES: usize = 6;

/// The cells that some terms read, through views and sums too.
fn cells(model: &Model, terms: Vec<Term>) -> Vec<(FieldId, Vec<Option<Term>>)> {
    let unfolded = terms.into_iter().map(|term| model.unfolded(term));
    let cell = |(term, symbol): (Term, Rc<crate::model::Symbol>)| {
        let mut keys: Vec<Option<Term>> = term.node().children().into_iter().map(Some).collect();
        match symbol.atom {
            Atom::Cell(field) => Some((field, keys)),
            Atom::Total(total) if keys.len() < model[total.field].arity() => {
                keys.insert(total.over, None);
                Some((total.field, keys))
            }
            _ => None,
        }
    };
    model.atoms(unfolded).into_iter().filter_map(cell).collect()
}

fn keys(model: &Model, cells: &[(FieldId, Vec<Option<Term>>)]) -> Vec<(KeyClass, Term)> {
    let mut found = Vec::new();
    for (field, keys) in cells {
        for key in keys
            .iter()
            .enumerate()
            .filter_map(|(index, key)| Some((model.key_class(*field, index), (*key)?)))
        {
            if !found.contains(&key) {
                found.push(key);
            }
        }
    }
    found
}

/// Whether a key can be passed for a parameter as it is.
fn is_plainly_of_sort(model: &Model, key: Term, parameter: Term) -> bool {
    let sort = |term| model.head(term).map(|(symbol, _)| symbol.sort.clone());
    key.node().children().is_empty() && sort(key) == sort(parameter)
}

pub fn is_linear(model: &Model, property: &Property) -> bool {
    property
        .terms()
        .into_iter()
        .all(|term| crate::model::is_linear(model.unfolded(term)))
}

/// Each invariant that touches the same storage as the property or the method, under the keys that they use.
pub fn relevant(
    model: &Model,
    property: &Property,
    method: Option<MethodId>,
    invariants: &[Rc<Property>],
) -> Vec<Support> {
    let mut touched = cells(model, property.terms());
    touched.extend(
        method
            .into_iter()
            .flat_map(|method| model.accesses(method))
            .map(|(field, keys)| (field, keys.into_iter().map(Some).collect())),
    );
    // A rule about any method has no names for the arguments.
    let is_nameable = |atom: &Atom| match atom {
        Atom::Argument(method, _) => {
            model[*method].is_nameable() && !matches!(property.form, Form::AnyCall { .. })
        }
        _ => *atom != Atom::Returned,
    };
    let mut known = keys(model, &touched);
    known.retain(|&(_, key)| {
        model.is_expressible(key)
            && model.at(0, key) == key
            && !model.mentions(key, |atom| !is_nameable(atom))
    });

    let own = property.footprint(model);
    let mut supports = Vec::new();
    for invariant in invariants {
        let fields = invariant.footprint(model).fields;
        let overlaps = touched.iter().any(|(field, _)| fields.contains(field))
            || fields.is_empty()
                && (!own.tokens.is_empty() || !invariant.footprint(model).is_exposed());
        if !overlaps {
            continue;
        }
        let (parameters, positions) = (
            invariant.parameters(model),
            keys(model, &cells(model, invariant.terms())),
        );
        let mut choices: Vec<Vec<Term>> = vec![Vec::new()];
        for parameter in &parameters {
            let fits = |class: &KeyClass| positions.contains(&(*class, *parameter));
            let values: Vec<Term> = known
                .iter()
                .filter(|(class, _)| fits(class))
                .map(|(_, key)| *key)
                .collect();
            choices = choices
                .iter()
                .flat_map(|choice| {
                    values
                        .iter()
                        .map(move |&value| [&choice[..], &[value]].concat())
                })
                .collect();
        }
        let is_the_hypothesis = |arguments: &Vec<Term>| {
            invariant.clauses == property.clauses && *arguments == parameters
        };
        let method = method.filter(|_| property.is_invariant());
        let instances = choices
            .into_iter()
            .filter(|arguments| !is_the_hypothesis(arguments))
            .take(MAX_INSTANCES);
        let instances = instances.map(|arguments| Support {
            invariant: invariant.clone(),
            arguments,
            method,
        });
        supports.extend(instances.filter(|support| {
            support
                .arguments
                .iter()
                .zip(&parameters)
                .all(|(&key, &parameter)| is_plainly_of_sort(model, key, parameter))
                || Spec::can_state(model, property, vec![support.clone()])
        }));
    }
    // The likeliest come first, and are the last to be tried without.
    supports.sort_by_cached_key(|support| {
        support
            .invariant
            .footprint(model)
            .fields
            .is_disjoint(&own.fields)
    });
    supports
}
