//! Which methods can run a piece of a contract's source.
//!
//! Definitions are told by name alone, so an override, an overload or a namesake counts as well.
//! That can only add methods.

use std::collections::{BTreeMap, BTreeSet};

use proviso_project::ast::Node;
use proviso_project::{Build, Contract, ContractKind};
use proviso_verdict::CONSTRUCTOR;

const FALLBACK: &str = "<receiveOrFallback>";

pub struct Graph<'a> {
    /// The functions, modifiers and variables of the contract, its bases, and the libraries and files around it.
    pub definitions: Vec<Node<'a>>,
    entries: BTreeSet<&'a str>,
    /// For each name, the definitions that mention it.
    users: BTreeMap<&'a str, BTreeSet<&'a str>>,
    /// The functions that are used as values, and so may be called from anywhere.
    pointed_at: BTreeSet<&'a str>,
}

/// The name under which a definition's code runs.
pub fn name_of(definition: Node<'_>) -> &str {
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
}

fn is_callee(node: Node) -> bool {
    node.parent()
        .is_some_and(|call| call.is("FunctionCall") && call.child("expression") == Some(node))
}

impl<'a> Graph<'a> {
    pub fn new(contract: &'a Contract, build: &'a Build) -> Self {
        let bases = build.definition(contract).into_iter().flat_map(Node::bases);
        let mut scopes = Vec::from_iter(bases.chain(build.ast().units()));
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
            users: BTreeMap::new(),
            pointed_at: BTreeSet::new(),
        };
        for &definition in &graph.definitions {
            for node in definition.descendants() {
                for other in mentioned(node) {
                    let users = graph.users.entry(other.name()).or_default();
                    users.insert(name_of(definition));
                    if node.type_identifier().starts_with("t_function_internal") && !is_callee(node)
                    {
                        graph.pointed_at.insert(other.name());
                    }
                }
            }
        }
        graph
    }

    /// The methods, by name, that can run a definition. There are none if it is dead code.
    pub fn methods_running(&self, definition: Node<'a>) -> BTreeSet<&'a str> {
        let (mut found, mut pending) = (BTreeSet::new(), vec![name_of(definition)]);
        while let Some(name) = pending.pop() {
            if self.pointed_at.contains(name) {
                return self.entries.clone();
            }
            if found.insert(name) {
                pending.extend(self.users.get(name).into_iter().flatten());
            }
        }
        &found & &self.entries
    }
}
