//! Which methods can run a piece of a contract's source.
//!
//! The contract's members are told by name alone, so an override or an overload counts as well.
//! That can only add methods.

use std::collections::{BTreeMap, BTreeSet};

use proviso_project::ast::{Node, NodeId};
use proviso_project::{Build, Contract, ContractKind};
use proviso_verdict::CONSTRUCTOR;

const FALLBACK: &str = "<receiveOrFallback>";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Member(&'a str),
    /// In a library or a file, where nothing overrides it.
    Fixed(NodeId),
}

pub struct Graph<'a> {
    /// The functions, modifiers and variables of the contract, its bases, and the libraries and files around it.
    pub definitions: Vec<Node<'a>>,
    entries: BTreeSet<&'a str>,
    bases: Vec<Node<'a>>,
    /// For each definition, those that mention it.
    users: BTreeMap<Key<'a>, BTreeSet<Key<'a>>>,
    /// The functions that are used as values, and so may be called from anywhere.
    pointed_at: BTreeSet<Key<'a>>,
}

/// The name under which a definition's code runs.
fn name_of(definition: Node<'_>) -> &str {
    match (definition.kind(), definition.string("kind")) {
        ("FunctionDefinition", "constructor") | ("InheritanceSpecifier", _) => CONSTRUCTOR,
        ("FunctionDefinition", _) if definition.flag("isConstructor") => CONSTRUCTOR,
        ("FunctionDefinition", _) if definition.name().is_empty() => FALLBACK,
        ("VariableDeclaration", _) if !definition.flag("constant") => CONSTRUCTOR,
        _ => definition.name(),
    }
}

fn has_code(node: &Node) -> bool {
    matches!(
        node.kind(),
        "FunctionDefinition"
            | "ModifierDefinition"
            | "VariableDeclaration"
            | "InheritanceSpecifier"
    )
}

/// By name, by a user's operator, or from assembly.
fn mentioned(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let in_assembly = node.value("externalReferences").as_array().into_iter();
    let ids = in_assembly.flatten().map(|entry| &entry["declaration"]);
    ids.chain([node.value("referencedDeclaration"), node.value("function")])
        .filter_map(move |id| node.ast().node(id.as_i64()?))
        // Reading a variable does not run its initialiser, unless it is a constant.
        .filter(|other| !other.is("VariableDeclaration") || other.flag("constant"))
}

fn is_callee(node: Node) -> bool {
    node.parent()
        .is_some_and(|call| call.is("FunctionCall") && call.child("expression") == Some(node))
}

impl<'a> Graph<'a> {
    pub fn new(contract: &'a Contract, build: &'a Build) -> Self {
        let bases = Vec::from_iter(build.definition(contract).into_iter().flat_map(Node::bases));
        let mut scopes = Vec::from_iter(bases.iter().copied().chain(build.ast().units()));
        let libraries = build.ast().contracts().filter(|other| {
            other.contract_kind() == ContractKind::Library && !scopes.contains(other)
        });
        scopes.extend(Vec::from_iter(libraries));
        let methods = contract.abi.functions().map(|function| &*function.name);
        let mut graph = Self {
            definitions: scopes
                .into_iter()
                .flat_map(Node::children)
                .filter(has_code)
                .collect(),
            entries: methods.chain([CONSTRUCTOR, FALLBACK]).collect(),
            bases,
            users: BTreeMap::new(),
            pointed_at: BTreeSet::new(),
        };
        for definition in graph.definitions.clone() {
            let user = graph.key(definition);
            for node in definition.descendants() {
                let is_pointer =
                    node.type_identifier().starts_with("t_function_internal") && !is_callee(node);
                for other in Vec::from_iter(mentioned(node).map(|other| graph.key(other))) {
                    graph.users.entry(other).or_default().insert(user);
                    graph.pointed_at.extend(is_pointer.then_some(other));
                }
            }
        }
        graph
    }

    fn key(&self, definition: Node<'a>) -> Key<'a> {
        let is_member = definition
            .parent()
            .is_some_and(|it| self.bases.contains(&it));
        match is_member {
            true => Key::Member(name_of(definition)),
            false => Key::Fixed(definition.id()),
        }
    }

    /// The methods, by name, that can run a definition. There are none if it is dead code.
    pub fn methods_running(&self, definition: Node<'a>) -> BTreeSet<&'a str> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![self.key(definition)]);
        while let Some(key) = pending.pop() {
            if found.insert(key) {
                pending.extend(self.users.get(&key).into_iter().flatten());
            }
        }
        let is_found = |&name: &&str| found.contains(&Key::Member(name));
        let methods = BTreeSet::from_iter(self.entries.iter().copied().filter(is_found));
        match methods.is_empty() || found.is_disjoint(&self.pointed_at) {
            true => methods,
            false => self.entries.clone(),
        }
    }
}
