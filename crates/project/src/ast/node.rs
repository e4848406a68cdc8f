//! A handle on one node, for moving about the tree.

use std::{fmt, iter, ptr};

use serde_json::Value;

use super::tree::{Entry, Field};
use super::{Ast, Location, NodeId, Source, Span};

/// A missing key reads as nothing, empty or false, so one walk serves every solc version.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    ast: &'a Ast,
    source: &'a Source,
    index: usize,
}

impl<'a> Node<'a> {
    pub(super) fn new(ast: &'a Ast, source: &'a Source, index: usize) -> Self {
        Node { ast, source, index }
    }

    pub fn ast(self) -> &'a Ast {
        self.ast
    }

    pub fn source(self) -> &'a Source {
        self.source
    }

    /// solc's `nodeType`.
    pub fn kind(self) -> &'a str {
        &self.entry().kind
    }

    pub fn is(self, kind: &str) -> bool {
        self.kind() == kind
    }

    /// Yul nodes have no id, and give -1.
    pub fn id(self) -> NodeId {
        self.entry().id
    }

    pub fn name(self) -> &'a str {
        self.string("name")
    }

    pub fn span(self) -> Span {
        self.entry().span
    }

    /// The source text that it covers.
    pub fn text(self) -> &'a str {
        self.source
            .text
            .get(self.span().range())
            .unwrap_or_default()
    }

    pub fn location(self) -> Location<'a> {
        self.source.locate(self.span().start)
    }

    /// A field that holds no node, or `Null`.
    pub fn value(self, key: &str) -> &'a Value {
        match self.field(key) {
            Some(Field::Plain(value)) => value,
            _ => &Value::Null,
        }
    }

    pub fn string(self, key: &str) -> &'a str {
        self.value(key).as_str().unwrap_or_default()
    }

    pub fn flag(self, key: &str) -> bool {
        self.value(key).as_bool().unwrap_or_default()
    }

    /// The type of an expression, variable or type name, as solc prints it.
    pub fn type_string(self) -> &'a str {
        self.value("typeDescriptions")["typeString"]
            .as_str()
            .unwrap_or_default()
    }

    pub fn type_identifier(self) -> &'a str {
        self.value("typeDescriptions")["typeIdentifier"]
            .as_str()
            .unwrap_or_default()
    }

    /// The NatSpec comment, without its delimiters.
    pub fn documentation(self) -> &'a str {
        self.child("documentation")
            .map_or(self.string("documentation"), |node| node.string("text"))
    }

    pub fn child(self, key: &str) -> Option<Node<'a>> {
        self.list(key).next()
    }

    pub fn list(self, key: &str) -> impl DoubleEndedIterator<Item = Node<'a>> + use<'a> {
        self.list_with_gaps(key).flatten()
    }

    /// A list with `None` for each left-out component of a tuple.
    pub fn list_with_gaps(
        self,
        key: &str,
    ) -> impl DoubleEndedIterator<Item = Option<Node<'a>>> + use<'a> {
        let slots = match self.field(key) {
            Some(Field::Nodes(slots)) => &slots[..],
            _ => &[],
        };
        slots
            .iter()
            .map(move |slot| slot.map(|index| self.at(index)))
    }

    /// The definitions of one kind directly inside a contract or source unit.
    pub fn members(self, kind: &'a str) -> impl Iterator<Item = Node<'a>> {
        self.list("nodes").filter(move |node| node.is(kind))
    }

    /// Every direct child, in source order.
    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        let inside = move |index| (index < self.entry().end).then(|| self.at(index));
        iter::successors(inside(self.index + 1), move |child| {
            inside(child.entry().end)
        })
    }

    /// This node and all below it, in source order, parents first.
    pub fn descendants(self) -> impl DoubleEndedIterator<Item = Node<'a>> {
        (self.index..self.entry().end).map(move |index| self.at(index))
    }

    pub fn parent(self) -> Option<Node<'a>> {
        self.entry().parent.map(|index| self.at(index))
    }

    /// The nodes above it, nearest first.
    pub fn ancestors(self) -> impl Iterator<Item = Node<'a>> {
        iter::successors(self.parent(), |node| node.parent())
    }

    pub fn enclosing(self, kind: &str) -> Option<Node<'a>> {
        self.ancestors().find(|node| node.is(kind))
    }

    /// What an identifier, member access or type name refers to.
    pub fn declaration(self) -> Option<Node<'a>> {
        self.ast.node(self.value("referencedDeclaration").as_i64()?)
    }

    /// The nodes that a list of ids names, such as `baseFunctions`.
    pub fn references(self, key: &str) -> impl DoubleEndedIterator<Item = Node<'a>> + use<'a> {
        let ids = self.value(key).as_array().into_iter().flatten();
        ids.filter_map(move |id| self.ast.node(id.as_i64()?))
    }

    fn at(self, index: usize) -> Node<'a> {
        Node { index, ..self }
    }

    fn entry(self) -> &'a Entry {
        &self.source.tree().nodes[self.index]
    }

    fn field(self, key: &str) -> Option<&'a Field> {
        let fields = &self.entry().fields;
        fields
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, field)| field)
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.source, other.source) && self.index == other.index
    }
}

impl Eq for Node<'_> {}

impl fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} `{}` at {}",
            self.kind(),
            self.name(),
            self.location()
        )
    }
}
