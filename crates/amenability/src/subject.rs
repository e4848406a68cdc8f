//! The code that is scored: a whole project, some contracts, or what one method reaches.

use std::collections::HashSet;
use std::iter;

use alloy_primitives::keccak256;
use proviso_project::ContractKind;
use proviso_project::ast::{Ast, Function, FunctionKind, Node, Visibility};
use proviso_verdict::CONSTRUCTOR;

use crate::Error;
use crate::calls::{CallGraph, Cluster, entry_points, place};

/// Internal helpers no longer than this are easy to summarise.
const SHORT_LINES: usize = 20;
/// For estimating a function's length without its file.
const TYPICAL_LINE_BYTES: usize = 40;

pub(crate) struct Subject<'a> {
    /// Implemented functions and modifiers outside the dependencies, each once.
    pub functions: Vec<Callable<'a>>,
    /// Contracts, libraries and interfaces outside the dependencies.
    pub contracts: Vec<Node<'a>>,
    /// Every implemented function of a library, in the dependencies too.
    pub library_functions: Vec<Node<'a>>,
    /// Recursive clusters, once for each contract that has them.
    pub clusters: Vec<Cluster<'a>>,
    pub is_dependency: &'a dyn Fn(&str) -> bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Callable<'a> {
    pub node: Node<'a>,
    pub lines: usize,
}

impl<'a> Subject<'a> {
    pub fn of_project(units: &'a [Ast], is_dependency: &'a dyn Fn(&str) -> bool) -> Subject<'a> {
        let sources = sources(units);
        let contracts: Vec<_> = sources
            .iter()
            .flat_map(|unit| unit.members("ContractDefinition"))
            .collect();
        let inherited: HashSet<_> = contracts
            .iter()
            .flat_map(|node| node.bases().skip(1))
            .map(place)
            .collect();
        // An abstract base runs only as part of its children, whose overrides decide its calls.
        let stands_alone = |node: &&Node| {
            node.contract_kind() != ContractKind::Abstract || !inherited.contains(&place(**node))
        };
        let of_contracts = contracts
            .iter()
            .filter(stands_alone)
            .map(|node| CallGraph::of_contract(*node));
        let graphs = of_contracts.chain(
            sources
                .iter()
                .map(|unit| CallGraph::of_free_functions(*unit)),
        );
        let clusters = graphs.flat_map(|graph| graph.clusters()).collect();
        let definitions = sources
            .iter()
            .chain(&contracts)
            .flat_map(|scope| scope.list("nodes"))
            .collect();
        Subject::new(definitions, contracts, clusters, is_dependency)
    }

    pub fn of_contracts(
        units: &'a [Ast],
        names: &[String],
        is_dependency: &'a dyn Fn(&str) -> bool,
    ) -> Result<Subject<'a>, Error> {
        let all: Vec<_> = sources(units)
            .into_iter()
            .flat_map(|unit| unit.members("ContractDefinition"))
            .collect();
        let mut chosen = Vec::new();
        for name in names {
            let is_named = |node: &Node| {
                [
                    node.name(),
                    &format!("{}:{}", node.source().name, node.name()),
                ]
                .contains(&&**name)
            };
            let mut found = all.iter().copied().filter(is_named).peekable();
            found
                .peek()
                .ok_or_else(|| Error::NoContract(name.clone()))?;
            chosen.extend(found);
        }
        let graphs: Vec<_> = chosen
            .iter()
            .map(|node| CallGraph::of_contract(*node))
            .collect();
        Ok(Subject::of_graphs(&graphs, chosen, is_dependency))
    }

    pub fn of_method(contract: Node<'a>, signature: Option<&str>) -> Subject<'a> {
        let mut entries = entry_points(contract);
        if let Some(signature) = signature {
            let hash = keccak256(signature);
            // Reports name the entry points that have no selector in angle brackets.
            entries.retain(|node| match node.function() {
                Some(Function {
                    selector: Some(selector),
                    ..
                }) => hash.starts_with(&selector[..]),
                Some(Function {
                    kind: FunctionKind::Fallback | FunctionKind::Receive,
                    ..
                }) => signature.starts_with("<receive"),
                // Compilers before 0.6 give no selector.
                Some(Function {
                    kind: FunctionKind::Function,
                    name,
                    ..
                }) => signature.split('(').next() == Some(name),
                _ => signature == CONSTRUCTOR,
            });
        }
        Subject::of_graphs(
            &[CallGraph::new(Some(contract), &entries, &[])],
            vec![contract],
            &|_| false,
        )
    }

    fn of_graphs(
        graphs: &[CallGraph<'a>],
        contracts: Vec<Node<'a>>,
        is_dependency: &'a dyn Fn(&str) -> bool,
    ) -> Subject<'a> {
        let definitions = graphs.iter().flat_map(CallGraph::definitions).collect();
        Subject::new(
            definitions,
            contracts,
            graphs.iter().flat_map(CallGraph::clusters).collect(),
            is_dependency,
        )
    }

    fn new(
        mut definitions: Vec<Node<'a>>,
        mut contracts: Vec<Node<'a>>,
        clusters: Vec<Cluster<'a>>,
        is_dependency: &'a dyn Fn(&str) -> bool,
    ) -> Subject<'a> {
        definitions.retain(|node| is_callable(*node) && node.child("body").is_some());
        for nodes in [&mut definitions, &mut contracts] {
            nodes.sort_by_key(|node| place(*node));
            nodes.dedup_by_key(|node| place(*node));
        }
        let is_own = |node: &Node| !is_dependency(&node.source().name);
        let in_library = |node: &Node| {
            node.parent()
                .is_some_and(|owner| owner.contract_kind() == ContractKind::Library)
        };
        Subject {
            library_functions: definitions.iter().copied().filter(in_library).collect(),
            functions: definitions
                .into_iter()
                .filter(is_own)
                .map(Callable::new)
                .collect(),
            contracts: contracts.into_iter().filter(is_own).collect(),
            clusters,
            is_dependency,
        }
    }

    /// Every node in every function, after that function.
    pub fn nodes(&self) -> impl Iterator<Item = (Callable<'a>, Node<'a>)> {
        self.functions
            .iter()
            .flat_map(|function| function.node.descendants().map(|node| (*function, node)))
    }
}

impl<'a> Callable<'a> {
    fn new(node: Node<'a>) -> Callable<'a> {
        let lines = match node.text() {
            "" => node.span().range().len().div_ceil(TYPICAL_LINE_BYTES),
            text => text.lines().count(),
        };
        Callable { node, lines }
    }

    pub fn is_internal(self) -> bool {
        matches!(
            self.node.visibility(),
            Visibility::Internal | Visibility::Private
        )
    }

    /// How much a hazard here counts. One in a short internal helper can be summarised away.
    pub fn scope_factor(self) -> f64 {
        match (self.is_internal(), self.lines <= SHORT_LINES) {
            (true, true) => 0.15,
            (false, false) => 1.0,
            _ => 0.55,
        }
    }

    pub fn is_exposed(self) -> bool {
        self.scope_factor() > 0.2
    }

    pub fn count(self, matches: impl Fn(Node) -> bool) -> usize {
        self.node
            .descendants()
            .filter(|node| matches(*node))
            .count()
    }
}

/// `Contract.name` of the function or modifier that `node` is, or is in.
pub(crate) fn display_name(node: Node) -> String {
    let definition = iter::once(node)
        .chain(node.ancestors())
        .find(|node| is_callable(*node))
        .unwrap_or(node);
    match (definition.name(), definition.string("kind")) {
        ("", "") => definition.qualified_name() + "fallback",
        ("", kind) => definition.qualified_name() + kind,
        _ => definition.qualified_name(),
    }
}

fn is_callable(node: Node) -> bool {
    node.is("FunctionDefinition") || node.is("ModifierDefinition")
}

/// The root of each source, from the first unit that has it.
fn sources(units: &[Ast]) -> Vec<Node<'_>> {
    let mut seen = HashSet::new();
    units
        .iter()
        .flat_map(Ast::units)
        .filter(|root| seen.insert(&root.source().name))
        .collect()
}
