//! Who calls whom inside one contract, with virtual calls resolved through its linearisation.

use std::collections::HashMap;
use std::iter;

use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef};
use proviso_project::ContractKind;
use proviso_project::ast::{Function, FunctionKind, Node, Visibility};

use crate::syntax::{is_loop, yul_callee, yul_declaration};

/// Tells a node from all others, whichever unit it was compiled in.
pub(crate) type Place<'a> = (&'a str, usize, usize);

pub(crate) fn place(node: Node<'_>) -> Place<'_> {
    (&node.source().name, node.span().start, node.span().end)
}

pub(crate) struct CallGraph<'a> {
    /// Definitions, joined by the calls between them.
    graph: DiGraph<Node<'a>, Node<'a>>,
    indices: HashMap<Place<'a>, NodeIndex>,
    entries: Vec<NodeIndex>,
    /// The contract and its bases, most derived first, and their functions in that order.
    bases: Vec<Node<'a>>,
    functions: Vec<Function<'a>>,
}

/// Functions that can each call all the others, or one that calls itself.
pub(crate) struct Cluster<'a> {
    /// In source order.
    pub members: Vec<Node<'a>>,
    pub calls_from_outside: Vec<Place<'a>>,
    pub is_loop_entered: bool,
    pub is_reachable: bool,
}

/// What runs when `contract` is deployed or called, inherited code included.
pub(crate) fn entry_points(contract: Node<'_>) -> Vec<Node<'_>> {
    let is_entry = |function: &Function| {
        let is_public = matches!(
            function.visibility,
            Visibility::External | Visibility::Public
        );
        !function.is_overridden && (is_public || function.kind == FunctionKind::Constructor)
    };
    let functions = contract
        .functions()
        .into_iter()
        .filter(is_entry)
        .map(|function| function.node);
    let base_arguments = contract.bases().flat_map(|base| base.list("baseContracts"));
    functions
        .chain(contract.state_variables())
        .chain(base_arguments)
        .collect()
}

impl<'a> CallGraph<'a> {
    pub fn of_contract(contract: Node<'a>) -> CallGraph<'a> {
        let effective = contract
            .functions()
            .into_iter()
            .filter(|function| !function.is_overridden);
        let mut others: Vec<_> = effective.map(|function| function.node).collect();
        let mut entries = entry_points(contract);
        if contract.contract_kind() == ContractKind::Abstract {
            others.append(&mut entries);
        }
        CallGraph::new(Some(contract), &entries, &others)
    }

    pub fn of_free_functions(unit: Node<'a>) -> CallGraph<'a> {
        CallGraph::new(
            None,
            &[],
            &unit.members("FunctionDefinition").collect::<Vec<_>>(),
        )
    }

    /// All that `entries` and `others` lead to. Only what `entries` lead to counts as reachable.
    pub fn new(
        contract: Option<Node<'a>>,
        entries: &[Node<'a>],
        others: &[Node<'a>],
    ) -> CallGraph<'a> {
        let mut calls = CallGraph {
            graph: DiGraph::new(),
            indices: HashMap::new(),
            entries: Vec::new(),
            bases: contract.into_iter().flat_map(Node::bases).collect(),
            functions: contract.map(Node::functions).unwrap_or_default(),
        };
        calls.entries = entries.iter().map(|node| calls.index(*node)).collect();
        for node in others {
            calls.index(*node);
        }
        let (mut pointers, mut indirect_calls) = (Vec::new(), Vec::new());
        let mut next = 0;
        while let Some(&definition) = calls.graph.node_weight(NodeIndex::new(next)) {
            let caller = NodeIndex::new(next);
            for node in definition.descendants() {
                if let Some(target) = calls.target(node, definition) {
                    let target = calls.index(target);
                    if is_pointer(node) {
                        pointers.push((pointer_type(node), target));
                    } else {
                        calls.graph.add_edge(caller, target, node);
                    }
                } else if is_callee(node) && is_internal_function(node) {
                    indirect_calls.push((caller, node));
                }
            }
            next += 1;
        }
        // A call through a pointer may reach any function of its type whose address is taken.
        for (caller, callee) in indirect_calls {
            for (_, target) in pointers
                .iter()
                .filter(|(ty, _)| *ty == pointer_type(callee))
            {
                calls.graph.add_edge(caller, *target, callee);
            }
        }
        calls
    }

    pub fn definitions(&self) -> impl Iterator<Item = Node<'a>> {
        self.graph.node_weights().copied()
    }

    pub fn clusters(&self) -> Vec<Cluster<'a>> {
        let graph = &self.graph;
        let mut search = Dfs::empty(graph);
        search.stack.clone_from(&self.entries);
        while search.next(graph).is_some() {}

        // Unlike petgraph's Tarjan, this does not recurse, so no chain of calls is too long.
        let mut components = kosaraju_scc(graph);
        components.retain(|component| {
            component.len() > 1 || graph.contains_edge(component[0], component[0])
        });
        let cluster = |mut component: Vec<NodeIndex>| {
            component.sort();
            let calls = || {
                component
                    .iter()
                    .flat_map(|index| graph.edges_directed(*index, Incoming))
            };
            let from_outside =
                calls().filter(|call| component.binary_search(&call.source()).is_err());
            let mut members: Vec<_> = component.iter().map(|index| graph[*index]).collect();
            members.sort_by_key(|node| place(*node));
            Cluster {
                members,
                calls_from_outside: from_outside.map(|call| place(*call.weight())).collect(),
                is_loop_entered: calls().any(|call| is_in_loop(*call.weight())),
                is_reachable: search.discovered.contains(component[0].index()),
            }
        };
        components.into_iter().map(cluster).collect()
    }

    fn index(&mut self, definition: Node<'a>) -> NodeIndex {
        *self
            .indices
            .entry(place(definition))
            .or_insert_with(|| self.graph.add_node(definition))
    }

    /// The definition that `node`, which is inside `caller`, names in this contract.
    fn target(&self, node: Node<'a>, caller: Node<'a>) -> Option<Node<'a>> {
        match node.kind() {
            "Identifier" | "MemberAccess" if is_internal_function(node) => {
                let declared = node.declaration()?.function()?;
                Some(
                    self.resolve_function(node, &declared, caller)
                        .unwrap_or(declared.node),
                )
            }
            "ModifierInvocation" => {
                let name = node.child("modifierName")?;
                let declared = name
                    .declaration()
                    .filter(|it| it.is("ModifierDefinition"))?;
                let mut candidates = self
                    .bases
                    .iter()
                    .flat_map(|base| base.members("ModifierDefinition"));
                // A qualified name matches none, and so stays as declared.
                let resolved = candidates
                    .find(|it| it.name() == name.name())
                    .filter(|_| self.inherits(declared));
                Some(resolved.unwrap_or(declared))
            }
            // A user-defined operator.
            "BinaryOperation" | "UnaryOperation" => {
                node.ast().node(node.value("function").as_i64()?)
            }
            "YulFunctionCall" => {
                let owner = node.enclosing("YulFunctionDefinition").unwrap_or(caller);
                yul_declaration(node, yul_callee(node)?).filter(|_| owner == caller)
            }
            _ => None,
        }
    }

    /// `None` for a call that is not virtual.
    fn resolve_function(
        &self,
        name: Node<'a>,
        declared: &Function<'a>,
        caller: Node<'a>,
    ) -> Option<Node<'a>> {
        if declared.visibility == Visibility::Private || !self.inherits(declared.node) {
            return None;
        }
        let first_base = match name.child("expression") {
            None => 0,
            Some(base) if base.is("Identifier") && base.name() == "super" => {
                self.position(caller)? + 1
            }
            Some(_) => return None,
        };
        let found = self.functions.iter().find(|function| {
            function.has_signature_of(declared)
                && function.body.is_some()
                && self.position(function.node) >= Some(first_base)
        });
        found.map(|function| function.node)
    }

    fn inherits(&self, definition: Node<'a>) -> bool {
        self.position(definition).is_some()
    }

    /// Where the contract that holds `definition` comes in the linearisation.
    fn position(&self, definition: Node<'a>) -> Option<usize> {
        let owner = definition.parent()?;
        self.bases.iter().position(|base| *base == owner)
    }
}

/// Public library functions called from outside their library have another type.
fn is_internal_function(node: Node) -> bool {
    node.type_identifier().starts_with("t_function_internal")
}

fn is_callee(node: Node) -> bool {
    node.parent()
        .is_some_and(|call| call.is("FunctionCall") && call.child("expression") == Some(node))
}

/// Whether it names a function without calling it.
fn is_pointer(node: Node) -> bool {
    (node.is("Identifier") || node.is("MemberAccess")) && !is_callee(node)
}

/// Parameters and returns. Mutability is left out, since a pure function fits a view pointer.
fn pointer_type(node: Node<'_>) -> Option<&str> {
    node.type_identifier()
        .split_once('$')
        .map(|(_, signature)| signature)
}

fn is_in_loop(call: Node) -> bool {
    let path = iter::once(call)
        .chain(call.ancestors())
        .zip(call.ancestors());
    let mut inside = path.take_while(|(_, parent)| !parent.is("YulFunctionDefinition"));
    inside.any(|(child, parent)| {
        is_loop(parent)
            && ["initializationExpression", "pre"]
                .iter()
                .all(|once| parent.child(once) != Some(child))
    })
}
