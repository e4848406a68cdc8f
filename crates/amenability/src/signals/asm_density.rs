//! The share of functions that hold inline assembly.

use serde_json::json;

use super::{Measure, clamp, ratio};
use crate::report::rounded;
use crate::subject::Subject;
use crate::{Evidence, Rules, Severity};

pub(super) fn measure(subject: &Subject, _: &Rules) -> Measure {
    let (mut with_assembly, mut blocks, mut untyped, mut weighted) = (0, 0, 0, 0.0);
    let mut evidence = Vec::new();
    for function in &subject.functions {
        let own: Vec<_> = function
            .node
            .descendants()
            .filter(|node| node.is("InlineAssembly"))
            .collect();
        let Some(&first) = own.first() else { continue };
        with_assembly += 1;
        weighted += function.scope_factor();
        blocks += own.len();
        // Before solc 0.6, assembly is only text.
        untyped += own
            .iter()
            .filter(|block| block.child("AST").is_none())
            .count();
        if function.is_exposed() {
            evidence.push(Evidence::at(
                first,
                Severity::Low,
                "inline assembly outside a short internal helper",
            ));
        }
    }
    Measure {
        score: clamp(1.0 - 3.0 * ratio(weighted, subject.functions.len())),
        raw: json!({
            "functions": subject.functions.len(),
            "functions_with_asm": with_assembly,
            "scoped_asm_helpers": with_assembly - evidence.len(),
            "weighted_asm_functions": rounded(weighted),
            "asm_blocks": blocks,
            "untyped_asm_blocks": untyped,
        }),
        evidence,
    }
}
