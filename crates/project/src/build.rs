//! The result of compiling some files.

use std::sync::Arc;

use crate::ast::{Ast, Node, Source};
use crate::{Contract, Settings};

#[derive(Clone, Debug)]
pub struct Build {
    /// The files that were asked for, as source unit names: paths from the root.
    pub files: Vec<String>,
    /// The contracts that were asked for, in source order, then the libraries that they link.
    pub contracts: Vec<Arc<Contract>>,
    /// What the compiler was given. `solc` is always set.
    pub settings: Settings,
    /// The remappings that the imports needed, fit for a conf's `packages`.
    pub remappings: Vec<String>,
    /// Whether it came from the compile cache.
    pub cached: bool,
    pub(crate) ast: Ast,
}

impl Build {
    /// The contract called `Name` or `source:Name`. One that was asked for hides a linked library.
    pub fn contract(&self, name: &str) -> Option<&Arc<Contract>> {
        let (source, name) = split_qualified(name);
        self.contracts.iter().find(|contract| {
            contract.name == name && source.is_none_or(|source| source == contract.source)
        })
    }

    /// Whether this very contract is one of the build's, so that its source maps fit the trees.
    pub fn holds(&self, contract: &Arc<Contract>) -> bool {
        self.contracts.iter().any(|own| Arc::ptr_eq(own, contract))
    }

    /// The contracts that `files` themselves define.
    pub fn own_contracts(&self) -> impl Iterator<Item = &Arc<Contract>> {
        self.contracts
            .iter()
            .filter(|contract| self.files.contains(&contract.source))
    }

    /// The files and all that they import.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.ast.sources()
    }

    /// The syntax trees of [`Build::sources`]. Each is loaded when first visited.
    pub fn ast(&self) -> &Ast {
        &self.ast
    }

    /// The `ContractDefinition` of a contract of this build.
    pub fn definition(&self, contract: &Contract) -> Option<Node<'_>> {
        self.ast.contract(&contract.source, &contract.name)
    }
}

pub(crate) fn split_qualified(name: &str) -> (Option<&str>, &str) {
    name.rsplit_once(':')
        .map_or((None, name), |(source, name)| (Some(source), name))
}
