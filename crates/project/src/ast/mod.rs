//! solc's syntax trees, with parents, references and source text at hand.
//!
//! Kinds and keys are solc's own: `node.is("FunctionDefinition")`, `node.child("body")`.

mod declarations;
mod node;
mod source;
mod tree;
mod types;

use std::sync::Arc;

pub use declarations::{DataLocation, Function, FunctionKind, Mutability, Parameter, Visibility};
pub use node::Node;
pub(crate) use source::Json;
pub use source::{Location, Source, Span};
pub use types::{Member, Type, UserKind, UserType};

/// A node's number. It means something only within one [`crate::Build`].
pub type NodeId = i64;

#[derive(Clone, Debug, Default)]
pub struct Ast {
    /// By name.
    sources: Vec<Arc<Source>>,
    /// Indices into `sources`, by the id of their root.
    by_root: Vec<usize>,
}

impl Ast {
    /// The sources must come from one run of solc, or their ids will not fit together.
    pub fn new(mut sources: Vec<Arc<Source>>) -> Ast {
        sources.sort_by(|a, b| a.name.cmp(&b.name));
        let mut by_root: Vec<_> = (0..sources.len()).collect();
        by_root.sort_by_key(|&index| sources[index].root_id);
        Ast { sources, by_root }
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter().map(|source| &**source)
    }

    pub fn source(&self, name: &str) -> Option<&Source> {
        let index = self
            .sources
            .binary_search_by(|source| source.name.as_str().cmp(name));
        Some(&self.sources[index.ok()?])
    }

    /// The `SourceUnit` of the source called `name`.
    pub fn unit(&self, name: &str) -> Option<Node<'_>> {
        Some(Node::new(self, self.source(name)?, 0))
    }

    pub fn units(&self) -> impl Iterator<Item = Node<'_>> {
        self.sources().map(|source| Node::new(self, source, 0))
    }

    /// The node with this id. Built-ins such as `msg` have none.
    pub fn node(&self, id: NodeId) -> Option<Node<'_>> {
        // solc numbers one source after another and each root last, so only one can hold the id.
        let position = self
            .by_root
            .partition_point(|&index| self.sources[index].root_id < id);
        let source = &self.sources[*self.by_root.get(position)?];
        Some(Node::new(self, source, source.tree().index_of(id)?))
    }

    /// Every contract, library and interface.
    pub fn contracts(&self) -> impl Iterator<Item = Node<'_>> {
        self.units()
            .flat_map(|unit| unit.members("ContractDefinition"))
    }

    pub fn contract(&self, source: &str, name: &str) -> Option<Node<'_>> {
        self.unit(source)?
            .members("ContractDefinition")
            .find(|node| node.name() == name)
    }

    /// Where a span starts, unless it is in code that the compiler generated.
    pub fn locate(&self, span: Span) -> Option<Location<'_>> {
        let source = self.sources().find(|source| source.id == span.source)?;
        Some(source.locate(span.start))
    }
}
