//! The conf's `link` and `struct_link` entries.

use alloy_primitives::U256;
use proviso_project::Contract;

use super::Scene;
use crate::{Error, unknown_name};

pub(crate) struct Link {
    pub contract: usize,
    pub field: LinkedField,
    pub target: LinkTarget,
    /// For the list of assumptions.
    pub text: String,
}

pub(crate) enum LinkedField {
    Variable(String),
    Slot(U256),
    Immutable(usize),
    /// Every struct member of this name.
    Member(String),
}

pub(crate) enum LinkTarget {
    Contract(usize),
    Number(U256),
}

/// A decimal or hexadecimal number.
pub(crate) fn number(text: &str) -> Option<U256> {
    text.starts_with(|first: char| first.is_ascii_digit())
        .then(|| text.parse().ok())?
}

impl Scene {
    pub(super) fn resolve_links(&self) -> Result<Vec<Link>, Error> {
        for (contract, address) in &self.conf.address {
            self.index_of(contract, "address")?;
            number(address).ok_or_else(|| {
                Error::Setup(format!("`address` has {address}, which is not a number"))
            })?;
        }
        let plain = self.conf.link.iter().map(|link| ("link", link));
        let resolve = |(key, link): (&str, &proviso_cvl::Link)| {
            let contract = self.index_of(&link.contract, key)?;
            let field = match key {
                "link" => linked_field(&self.deployed[contract].contract, &link.field)?,
                _ => LinkedField::Member(link.field.clone()),
            };
            let target = match number(&link.target) {
                Some(address) => LinkTarget::Number(address),
                None => LinkTarget::Contract(self.index_of(&link.target, key)?),
            };
            Ok(Link {
                contract,
                field,
                target,
                text: format!(
                    "{}.{} is {} ({key})",
                    link.contract, link.field, link.target
                ),
            })
        };
        plain
            .chain(
                self.conf
                    .struct_link
                    .iter()
                    .map(|link| ("struct_link", link)),
            )
            .map(resolve)
            .collect()
    }
}

fn linked_field(contract: &Contract, name: &str) -> Result<LinkedField, Error> {
    let variables = || {
        contract
            .storage
            .variables
            .iter()
            .map(|variable| variable.name.as_str())
    };
    let immutables = || {
        contract
            .immutables
            .iter()
            .map(|immutable| immutable.name.as_str())
    };
    (number(name).map(LinkedField::Slot))
        .or_else(|| {
            variables()
                .any(|known| known == name)
                .then(|| LinkedField::Variable(name.into()))
        })
        .or_else(|| {
            immutables()
                .position(|known| known == name)
                .map(LinkedField::Immutable)
        })
        .ok_or_else(|| {
            let problem = format!(
                "`link` names {name}, which is not a variable of {}",
                contract.name
            );
            unknown_name(problem, name, variables().chain(immutables()))
        })
}
