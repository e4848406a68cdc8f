//! The kinds of property that are guessed, one to a file.

mod arithmetic;
mod authority;
mod backing;
mod bounds;
mod counts;
mod effects;
mod erc1155;
mod erc20;
mod erc4626;
mod erc721;
mod inverse;
mod ledger;
mod payouts;
mod rate;
mod registry;
mod states;
mod stored_guard;
mod sums;
mod zero_address;

use proviso_smt::{Node, Term};
use rustc_hash::FxHashMap;

use crate::fuzz::Explorer;
use crate::model::{FieldId, MethodId, Model, written_size};
use crate::names;
use crate::property::Property;
use crate::spec::{Spec, reserved_names};
use ledger::Ledger;

/// Past this many parts an expression no longer reads as a property.
const READABLE: usize = 160;

/// What the families guess from.
pub struct Clues<'a> {
    pub model: &'a Model<'a>,
    pub explorer: &'a Explorer<'a>,
    ledger: Ledger,
    sums: Vec<sums::Pair>,
}

/// Of two guesses that say the same, the one from the earlier family is kept.
const FAMILIES: [fn(&Clues) -> Vec<Property>; 18] = [
    sums::propose,
    counts::propose,
    backing::propose,
    rate::propose,
    erc20::propose,
    erc721::propose,
    erc1155::propose,
    erc4626::propose,
    payouts::propose,
    authority::propose,
    registry::propose,
    inverse::propose,
    stored_guard::propose,
    bounds::propose,
    zero_address::propose,
    arithmetic::propose,
    states::propose,
    effects::propose,
];

/// Every guess that CVL can state, each under a name of its own. A fallback follows what it replaces.
pub fn propose<'a>(explorer: &'a Explorer<'a>) -> Vec<Property> {
    let model = explorer.lab.model;
    let clues = Clues {
        model,
        explorer,
        ledger: Ledger::new(explorer),
        sums: sums::pairs(model),
    };
    let mut scope = reserved_names(model);
    let mut renamed: FxHashMap<String, String> = FxHashMap::default();
    let mut kept: Vec<Property> = Vec::new();
    for mut property in FAMILIES.iter().flat_map(|family| family(&clues)) {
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
            kept.push(property);
        }
    }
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
