//! What a method's Solidity code does, as far as the lints need to know.

use std::collections::HashSet;
use std::sync::Arc;

use alloy_json_abi::StateMutability;
use proviso_cvl::Method;
use proviso_project::ast::Node;
use proviso_project::{Build, Contract};

/// With this many hashes of computed data, a method is hash-heavy.
const MANY_HASHES: usize = 3;
#[rustfmt::skip]
const CALL_CONTEXT: &[&str] = &[
    "msg.sender", "msg.value", "tx.origin", "tx.gasprice", "gasleft", "caller", "callvalue", "origin", "gas", "gasprice",
];
/// What `block` has, as assembly and old Solidity name it.
#[rustfmt::skip]
const BLOCK: &[&str] = &[
    "now", "timestamp", "number", "blockhash", "coinbase", "basefee", "blobbasefee", "difficulty", "prevrandao", "gaslimit",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conduct {
    /// False for the getter of a public variable.
    pub has_code: bool,
    /// The first thing that it reads from its `env`, such as `msg.sender`.
    pub environment: Option<String>,
    /// Whether its answer can change while the contract is not called: with time, a balance or another contract.
    pub looks_outside: bool,
    /// Why proving a rule over it is costly.
    pub hardness: Option<&'static str>,
}

/// Follows internal calls and modifiers as `contract` resolves them.
pub fn conduct(builds: &[Arc<Build>], contract: &Contract, method: &Method) -> Conduct {
    let definition = builds.iter().find_map(|build| build.definition(contract));
    let Some(definition) = definition else {
        return Conduct::default();
    };
    let functions = definition.functions();
    let is_it = |function: &&proviso_project::ast::Function| match function.selector {
        Some(selector) => u32::from_be_bytes(selector.0) == method.selector,
        // Old compilers give no selectors.
        None => function.name == method.name && function.parameters.len() == method.inputs.len(),
    };
    let live = || functions.iter().filter(|function| !function.is_overridden);
    let mut pending = Vec::from_iter(live().find(is_it).map(|function| function.node));
    let mut conduct = Conduct {
        has_code: !pending.is_empty(),
        environment: (method.mutability == StateMutability::Payable).then(|| "msg.value".into()),
        ..Conduct::default()
    };
    let (mut seen, mut hashes) = (HashSet::new(), 0);
    while let Some(code) = pending.pop() {
        if !seen.insert(code.id()) {
            continue;
        }
        for node in code.descendants() {
            hashes += usize::from(conduct.observe(node));
            let Some(callee) = node.declaration().filter(|_| !is_external(node)) else {
                continue;
            };
            if callee.is("ModifierDefinition") {
                let mut all = definition.bases().flat_map(|it| it.members(callee.kind()));
                pending.push(all.find(|it| it.name() == callee.name()).unwrap_or(callee));
            } else if let Some(named) = callee.function() {
                let is_virtual = !node.is("MemberAccess")
                    && functions.iter().any(|own| own.node.id() == callee.id());
                let actual = live().find(|own| is_virtual && own.has_signature_of(&named));
                pending.push(actual.map_or(callee, |function| function.node));
            }
        }
    }
    if hashes >= MANY_HASHES {
        conduct.hardness.get_or_insert("hashes a lot of data");
    }
    conduct
}

fn is_external(node: Node) -> bool {
    let kinds = ["t_function_external", "t_function_bare"];
    node.is("MemberAccess")
        && kinds
            .iter()
            .any(|it| node.type_identifier().starts_with(it))
}

impl Conduct {
    /// Takes note of one node, and says whether it is a hash.
    fn observe(&mut self, node: Node) -> bool {
        let inner = node.child("expression");
        let word = match (node.kind(), inner) {
            ("MemberAccess", Some(inner)) if inner.type_identifier().starts_with("t_magic") => {
                format!("{}.{}", inner.name(), node.string("memberName"))
            }
            ("MemberAccess", Some(inner)) if inner.type_identifier().starts_with("t_address") => {
                node.string("memberName").into()
            }
            ("Identifier", _) if node.declaration().is_none() => node.name().into(),
            ("YulFunctionCall", _) => node.child("functionName").map_or("", Node::name).into(),
            _ => String::new(),
        };
        let reads_block =
            BLOCK.contains(&&*word) || word.starts_with("block.") && word != "block.chainid";
        if reads_block || CALL_CONTEXT.contains(&&*word) {
            self.environment.get_or_insert_with(|| word.clone());
        }
        let outward = [
            "balance",
            "selfbalance",
            "staticcall",
            "code",
            "extcodesize",
        ];
        self.looks_outside |= reads_block || is_external(node) || outward.contains(&&*word);
        self.hardness = self.hardness.or(match &*word {
            "delegatecall" => Some("delegates calls"),
            "ecrecover" => Some("checks signatures"),
            _ if node.is("FunctionCall") && is_callback(node) => {
                Some("calls back with the caller's data")
            }
            _ => None,
        });
        word == "keccak256"
    }
}

/// An external call that passes on a byte string which the function was given.
fn is_callback(call: Node) -> bool {
    let is_given_bytes = |argument: Node| {
        let list = argument.declaration().and_then(Node::parent);
        argument.type_string().starts_with("bytes ")
            && list.is_some_and(|it| it.is("ParameterList"))
    };
    let callee = call.child("expression");
    callee.is_some_and(|it| it.descendants().chain([it]).any(is_external))
        && call.list("arguments").any(is_given_bytes)
}
