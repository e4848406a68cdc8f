//! Bit operations spread through the logic rather than kept behind small accessors.

use proviso_project::ast::Node;
use serde_json::json;

use super::{Measure, clamp, ratio};
use crate::report::rounded;
use crate::subject::{Callable, Subject};
use crate::syntax::is_bit_operation;
use crate::{Evidence, Rules, Severity};

const MAX_ACCESSOR_NODES: usize = 60;
const WORTH_MENTIONING: usize = 5;

pub(super) fn measure(subject: &Subject, _: &Rules) -> Measure {
    let (mut total, mut inline) = (0, 0);
    let mut evidence = Vec::new();
    for &function in &subject.functions {
        let count = function.count(is_bit_operation);
        total += count;
        if !is_accessor(function) {
            inline += count;
            if count >= WORTH_MENTIONING {
                evidence.push(Evidence::at(
                    function.node,
                    Severity::Medium,
                    format!("{count} bit operations outside an accessor"),
                ));
            }
        }
    }
    let inline_ratio = ratio(inline as f64, total);
    Measure {
        score: 0.35 + 0.65 * clamp(1.0 - inline_ratio * clamp(ratio(total as f64, 120))),
        raw: json!({
            "bit_ops": total,
            "inline_bit_ops": inline,
            "accessor_bit_ops": total - inline,
            "mask_literals": subject.nodes().filter(|(_, node)| is_mask(*node)).count(),
            "inline_ratio": rounded(inline_ratio),
        }),
        evidence,
    }
}

fn is_accessor(function: Callable) -> bool {
    function.is_internal()
        && matches!(function.node.string("stateMutability"), "pure" | "view")
        && function
            .node
            .child("body")
            .is_some_and(|body| body.descendants().count() <= MAX_ACCESSOR_NODES)
}

/// A long hexadecimal number that is mostly `0` and `f`.
fn is_mask(node: Node) -> bool {
    let is_number = node.is("Literal") && node.string("kind") == "number";
    is_number
        && node
            .string("value")
            .strip_prefix("0x")
            .is_some_and(|digits| {
                let length = digits.chars().filter(char::is_ascii_hexdigit).count();
                length >= 16 && 10 * digits.matches(['0', 'f', 'F']).count() >= 7 * length
            })
}
