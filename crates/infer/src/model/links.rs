//! The project's other contracts that this one drives through a stored address.

use std::collections::BTreeMap;
use std::sync::Arc;

use alloy_primitives::Selector;
use proviso_project::{Build, Contract};
use proviso_smt::Term;
use proviso_work::Deadline;

use super::{Atom, Callout, CalloutKind, Field, FieldId, Model};

/// A contract of the project, with what it was compiled from.
pub type Neighbour = (Arc<Contract>, Arc<Build>);

pub struct Link {
    /// The variable or immutable that holds its address, and that one's name.
    pub holder: Term,
    pub variable: String,
    pub contract: Arc<Contract>,
    pub build: Arc<Build>,
    pub fields: Vec<Field>,
    pub moves: Vec<Move>,
}

/// A method of the linked contract adds one of its arguments to a cell, or takes it away.
pub struct Move {
    pub selector: Selector,
    pub field: FieldId,
    /// Positions among the arguments.
    pub keys: Vec<usize>,
    pub amount: usize,
    pub adds: bool,
}

impl Model<'_> {
    /// An address is linked to the contract that its type names or, failing that, to the only one
    /// that has every method that is called on it.
    pub fn link(&mut self, neighbours: &[Neighbour], deadline: Deadline) {
        let mut called: BTreeMap<Term, Vec<&Callout>> = BTreeMap::new();
        for callout in self.methods.iter().flat_map(|it| &it.behaviour.callouts) {
            called.entry(callout.target).or_default().push(callout);
        }
        let link = |(holder, callouts): (Term, Vec<&Callout>)| {
            callouts.iter().find(|it| it.kind == CalloutKind::Unknown)?;
            let (variable, label) = self.declaration(holder)?;
            let answers = |(contract, _): &&Neighbour| {
                let has = |selector| contract.abi.functions().any(|it| it.selector() == selector);
                contract.name != self.contract.name
                    && contract.creation.libraries.is_empty()
                    && callouts.iter().all(|it| it.selector.is_some_and(has))
            };
            let fitting: Vec<&Neighbour> = neighbours.iter().filter(answers).collect();
            let named = (fitting.iter()).find(|(it, _)| label == format!("contract {}", it.name));
            let (contract, build) = *named.or(fitting.first().filter(|_| fitting.len() == 1))?;
            let other = Model::until(contract, &[], deadline);
            Some(Link {
                holder,
                variable,
                contract: contract.clone(),
                build: build.clone(),
                moves: other.moves(),
                fields: other.fields,
            })
        };
        let mut links: Vec<Link> = called.into_iter().filter_map(link).collect();
        // A conf can place a contract at one address only.
        let names: Vec<String> = links.iter().map(|it| it.contract.name.clone()).collect();
        links.retain(|it| {
            names
                .iter()
                .filter(|name| **name == it.contract.name)
                .count()
                == 1
        });
        self.links = links;
    }

    /// The name and the type of a plain variable or an immutable.
    fn declaration(&self, holder: Term) -> Option<(String, String)> {
        let storage = &self.contract.storage;
        match self.atom(holder)? {
            Atom::Immutable(index) => {
                let it = &self.contract.immutables[index];
                Some((it.name.clone(), it.label.clone()))
            }
            Atom::Cell(field) if self[field].path.len() == 1 => {
                let name = self[field].label();
                let variable = storage.variables.iter().find(|it| it.name == name)?;
                Some((name, storage[variable.ty].label.clone()))
            }
            _ => None,
        }
    }

    fn moves(&self) -> Vec<Move> {
        let position = |term: Term| match self.atom(term)? {
            Atom::Argument(_, word) => Some(word),
            _ => None,
        };
        let methods = self.methods.iter().filter(|it| it.has_plain_inputs());
        let moves = methods.flat_map(|method| {
            method.behaviour.stores.iter().filter_map(move |store| {
                let added = position(store.delta());
                Some(Move {
                    selector: method.selector?,
                    field: store.field,
                    keys: store
                        .keys
                        .iter()
                        .map(|&key| position(key))
                        .collect::<Option<_>>()?,
                    amount: added.or(position(-store.delta()))?,
                    adds: added.is_some(),
                })
            })
        });
        moves.collect()
    }

    /// A cell of a linked contract.
    pub fn linked_cell(&self, link: usize, field: FieldId, keys: &[Term]) -> Term {
        let sort = self.links[link].fields[field.0].sort.clone();
        self.vocabulary
            .term(Atom::Linked(link, field), 0, sort, keys.into())
    }
}
