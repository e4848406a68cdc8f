//! The kinds of property that are guessed, one to a file.

mod accepts;
mod across;
mod agreement;
mod arithmetic;
mod authority;
mod backing;
mod bounds;
mod casts;
mod counts;
mod effects;
mod erc1155;
mod erc20;
mod erc4626;
mod erc721;
mod getters;
mod hashed_keys;
mod initialisers;
mod inverse;
mod ledger;
mod locks;
mod payouts;
mod profiled;
mod rate;
mod registry;
mod settings;
mod states;
mod stored_guard;
mod sums;
mod trips;
mod views;
mod zero_address;

use std::cell::RefCell;

use proviso_smt::{Node, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::fuzz::Explorer;
use crate::model::{FieldId, MethodId, Model, written_size};
use crate::names;
use crate::profile::Profile;
use crate::property::{Clause, Form, Property};
use crate::spec::{Spec, reserved_names};
use ledger::Ledger;
pub use locks::LOCK_RULES;

/// Past this many parts an expression no longer reads as a property.
const READABLE: usize = 160;

/// What the families guess from.
pub struct Clues<'a> {
    pub model: &'a Model<'a>,
    pub explorer: &'a Explorer<'a>,
    ledger: Ledger,
    sums: Vec<sums::Pair>,
    profiles: &'a [&'a Profile],
    named: RefCell<FxHashMap<Term, Term>>,
}

type Family = (&'static str, fn(&Clues) -> Vec<Property>);

/// Of two guesses that say the same, the one from the earlier family is kept.
const FAMILIES: &[Family] = &[
    ("sums", sums::propose),
    ("counts", counts::propose),
    ("backing", backing::propose),
    ("rate", rate::propose),
    ("erc20", erc20::propose),
    ("erc721", erc721::propose),
    ("erc1155", erc1155::propose),
    ("erc4626", erc4626::propose),
    ("trips", trips::propose),
    ("agreement", agreement::propose),
    ("across", across::propose),
    ("locks", locks::propose),
    ("casts", casts::propose),
    ("initialisers", initialisers::propose),
    ("payouts", payouts::propose),
    ("authority", authority::propose),
    ("registry", registry::propose),
    ("inverse", inverse::propose),
    ("stored-guard", stored_guard::propose),
    ("bounds", bounds::propose),
    ("zero-address", zero_address::propose),
    ("arithmetic", arithmetic::propose),
    ("states", states::propose),
    ("profiled", profiled::propose),
    ("effects", effects::propose),
    ("hashed-keys", hashed_keys::propose),
    ("views", views::propose),
    ("accepts", accepts::propose),
    ("settings", settings::propose),
];

#[cfg(test)]
pub fn is_family(name: &str) -> bool {
    FAMILIES.iter().any(|(own, _)| *own == name)
}

/// Every guess that CVL can state, each under a name of its own. A fallback follows what it replaces.
pub fn propose<'a>(explorer: &'a Explorer<'a>) -> Vec<Property> {
    ranked(explorer, &Profile::chosen_for(explorer.lab.model.contract))
}

/// As [`propose`], with the families that these profiles favour first.
pub fn ranked<'a>(explorer: &'a Explorer<'a>, profiles: &'a [&'a Profile]) -> Vec<Property> {
    let model = explorer.lab.model;
    let clues = Clues {
        model,
        explorer,
        ledger: Ledger::new(explorer),
        sums: sums::pairs(model),
        profiles,
        named: RefCell::default(),
    };
    let mut scope = reserved_names(model);
    let mut renamed: FxHashMap<String, String> = FxHashMap::default();
    let mut kept: Vec<Property> = Vec::new();
    let mut favoured = FxHashSet::default();
    let guesses = FAMILIES.iter().flat_map(|(name, family)| {
        let is_favoured = (profiles.iter()).any(|it| it.favours.iter().any(|own| own == name));
        family(&clues).into_iter().map(move |it| (it, is_favoured))
    });
    for (mut property, is_favoured) in guesses {
        let wish = property.name.clone();
        property.fallback_for = property
            .fallback_for
            .and_then(|stronger| renamed.get(&stronger).cloned());
        renamed.remove(&wish);
        if let Some(same) = kept
            .iter()
            .find(|other| other.form == property.form && other.clauses == property.clauses)
        {
            renamed.insert(wish, same.name.clone());
        } else if property.says_something() && Spec::can_state(model, &property, Vec::new()) {
            property.name = scope.fresh(&wish);
            renamed.insert(wish, property.name.clone());
            favoured.extend(is_favoured.then(|| property.name.clone()));
            kept.push(property);
        }
    }
    kept.sort_by_key(|property| !favoured.contains(&property.name));
    kept
}

fn zero() -> Term {
    Term::from(0)
}

fn is_set(term: Term) -> Term {
    !term.equals(zero())
}

impl Clues<'_> {
    /// A field under any keys.
    fn any_cell(&self, field: FieldId) -> Term {
        self.model.cell(field, &self.model.any_keys(field))
    }

    fn unchanged(&self, term: Term) -> Term {
        self.model.after(term).equals(term)
    }

    fn is_readable(&self, term: Term) -> bool {
        self.model.is_expressible(term) && written_size(term) <= READABLE
    }

    /// The methods that a rule can call by name and whose behaviour is fully known.
    fn callable(&self) -> impl Iterator<Item = MethodId> {
        self.model.mutators().filter(|&method| {
            self.model[method].is_nameable() && self.model[method].behaviour.complete
        })
    }

    /// As [`Self::callable`], for those that change nothing.
    fn views(&self) -> impl Iterator<Item = MethodId> {
        self.model.method_ids().filter(|&method| {
            let it = &self.model[method];
            it.is_view()
                && it.is_nameable()
                && it.behaviour.complete
                && !it.behaviour.always_reverts
        })
    }

    /// Whether a rule about one call to a method can state the clause.
    fn can_say(&self, method: MethodId, clause: &Clause) -> bool {
        let alone = Property::new("alone", "", Form::call(method), [clause.clone()]);
        self.is_readable(clause.term()) && Spec::can_state(self.model, &alone, Vec::new())
    }

    /// The methods with these signatures, if the contract has them all.
    fn methods<const N: usize>(&self, signatures: [&str; N]) -> Option<[MethodId; N]> {
        signatures
            .iter()
            .map(|signature| self.model.method(signature))
            .collect::<Option<Vec<_>>>()?
            .try_into()
            .ok()
    }

    /// What a getter gives. One that can revert is replaced by the cell that it reads, if there is one.
    fn getter(&self, view: MethodId, arguments: &[Term]) -> Term {
        let cell = self
            .model
            .body(view, arguments)
            .filter(|&body| self.model.as_cell(body).is_some());
        cell.filter(|_| !self.model[view].behaviour.guards.is_empty())
            .unwrap_or_else(|| self.model.view(view, arguments))
    }

    fn has_changed(&self, field: FieldId) -> bool {
        self.explorer.transitions.iter().any(|transition| {
            transition
                .changed
                .iter()
                .any(|(changed, _)| *changed == field)
        })
    }

    /// A lock is put back before its method ends.
    fn is_lock(&self, field: FieldId) -> bool {
        let mut stores = self.model.stores_to(field);
        stores.all(|store| store.new.is_int_constant()) && !self.has_changed(field)
    }

    fn method_names(
        &self,
        methods: impl IntoIterator<Item = MethodId>,
        conjunction: &str,
    ) -> String {
        names::listed(
            methods.into_iter().map(|method| &self.model[method].name),
            conjunction,
        )
    }
}

/// Whether a condition only says that a number fits its type.
fn is_range_check(condition: Term) -> bool {
    let comparison = if let Node::Not(inner) = *condition.node() {
        inner
    } else {
        condition
    };
    match &*comparison.node() {
        Node::Le(_, bound) | Node::Eq(_, bound) => bound.bits() > 100,
        Node::And(parts) => parts.iter().any(|&part| is_range_check(part)),
        Node::Ite(_, a, b) => is_range_check(*a) || is_range_check(*b),
        _ => false,
    }
}
