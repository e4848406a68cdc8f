//! ERC-7201 namespaces: structs that live at a slot derived from an id.

use std::collections::HashSet;

use alloy_primitives::{U256, keccak256};

use super::storage::LayoutBuilder;
use crate::Namespace;
use crate::ast::Node;

const TAG: &str = "@custom:storage-location";

/// Adds a struct variable for each namespace that the contract declares, inherits or uses.
pub(super) fn add<'a>(
    contract: Node<'a>,
    layout: &mut LayoutBuilder<'a>,
) -> Result<Vec<Namespace>, String> {
    let mut namespaces = Vec::new();
    if !contract
        .ast()
        .sources()
        .any(|source| source.text.contains(TAG))
    {
        return Ok(namespaces);
    }
    for definition in reachable_structs(contract) {
        let Some(id) = annotated_id(definition) else {
            continue;
        };
        let slot = root_slot(id);
        let variable = format!(
            "ext_{}",
            id.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
        );
        // A slot can be decoded in one way only, so of two structs that claim it the first stays.
        if layout
            .variables()
            .iter()
            .all(|known| known.slot != slot && known.name != variable)
        {
            layout.add_struct(&variable, slot, definition)?;
            namespaces.push(Namespace {
                id: id.to_owned(),
                variable,
            });
        }
    }
    Ok(namespaces)
}

fn root_slot(id: &str) -> U256 {
    let before = U256::from_be_bytes(keccak256(id).0) - U256::ONE;
    U256::from_be_bytes(keccak256(before.to_be_bytes::<32>()).0) & !U256::from(0xff)
}

/// The structs in the contract's bases, then those named by the library and free code that it uses.
fn reachable_structs(contract: Node<'_>) -> Vec<Node<'_>> {
    let mut found: Vec<_> = contract
        .bases()
        .rev()
        .flat_map(|base| base.list("nodes"))
        .collect();
    let mut seen: HashSet<_> = found.iter().map(|node| node.id()).collect();
    let mut next = 0;
    while let Some(&definition) = found.get(next) {
        let used = definition.descendants().filter_map(Node::declaration);
        found.extend(used.filter(|node| {
            let runs_here = node.is("FunctionDefinition")
                && node
                    .enclosing("ContractDefinition")
                    .is_none_or(|owner| owner.string("contractKind") == "library");
            (runs_here || node.is("StructDefinition")) && seen.insert(node.id())
        }));
        next += 1;
    }
    found.retain(|node| node.is("StructDefinition"));
    found
}

/// Reads the comment from the source, because solc before 0.8.20 drops a struct's NatSpec.
fn annotated_id(definition: Node<'_>) -> Option<&str> {
    let scope = definition.parent()?;
    let previous = scope
        .list("nodes")
        .take_while(|node| *node != definition)
        .last();
    let from = match previous {
        Some(node) => node.span().end,
        None if scope.is("SourceUnit") => 0,
        None => scope.span().start,
    };
    let before = definition
        .source()
        .text
        .get(from..definition.span().start)?;
    let id = before
        .rsplit_once(TAG)?
        .1
        .split_whitespace()
        .next()?
        .strip_prefix("erc7201:")?;
    Some(id.trim_end_matches("*/"))
}
