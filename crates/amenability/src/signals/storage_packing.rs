//! Storage reached at slots that assembly computes, which no layout describes.

use std::collections::HashSet;

use proviso_project::ast::Node;
use serde_json::json;

use super::{Measure, falling};
use crate::subject::Subject;
use crate::syntax::{calls_yul, yul_callee, yul_definitions};
use crate::{Evidence, Rules, Severity};

pub(super) fn measure(subject: &Subject, _: &Rules) -> Measure {
    let accesses = subject
        .nodes()
        .map(|(_, node)| node)
        .filter(|node| calls_yul(*node, &["sload", "sstore", "tload", "tstore"]));
    let (computed, literal): (Vec<_>, Vec<_>) =
        accesses.partition(|access| access.child("arguments").is_some_and(is_computed));
    let describe = |access: &Node| {
        Evidence::at(
            *access,
            Severity::High,
            format!(
                "`{}` at a computed slot",
                yul_callee(*access).unwrap_or_default()
            ),
        )
    };
    Measure {
        score: falling(computed.len(), 4, 0.0),
        raw: json!({"computed_slot_accesses": computed.len(), "literal_slot_accesses": literal.len()}),
        evidence: computed.iter().map(describe).collect(),
    }
}

/// Whether it is a call's result, directly or through variables.
fn is_computed(slot: Node) -> bool {
    let mut seen = HashSet::new();
    let mut pending = vec![slot];
    while let Some(value) = pending.pop() {
        if value.is("YulFunctionCall") {
            return true;
        }
        if value.is("YulIdentifier") && seen.insert(value.span()) {
            pending.extend(
                yul_definitions(value)
                    .into_iter()
                    .filter_map(|definition| definition.child("value")),
            );
        }
    }
    false
}
