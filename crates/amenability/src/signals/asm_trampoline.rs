//! Delegate calls and calls made from assembly, whose targets a prover cannot tell.

use serde_json::json;

use super::{Measure, clamp};
use crate::report::rounded;
use crate::subject::Subject;
use crate::syntax::{calls_yul, low_level_call};
use crate::{Evidence, Rules, Severity};

const DELEGATING: [&str; 2] = ["delegatecall", "callcode"];

pub(super) fn measure(subject: &Subject, _: &Rules) -> Measure {
    let (mut in_assembly, mut in_solidity, mut calls) = (0, 0, 0);
    let (mut delegating, mut calling) = (0.0, 0.0);
    let mut evidence = Vec::new();
    for (function, node) in subject.nodes() {
        let (count, total, severity, detail) = if calls_yul(node, &DELEGATING) {
            (
                &mut in_assembly,
                &mut delegating,
                Severity::High,
                "delegates to other code from assembly",
            )
        } else if low_level_call(node).is_some_and(|name| DELEGATING.contains(&name)) {
            (
                &mut in_solidity,
                &mut delegating,
                Severity::High,
                "delegates to other code",
            )
        } else if calls_yul(node, &["call", "staticcall"]) {
            (
                &mut calls,
                &mut calling,
                Severity::Medium,
                "makes an external call from assembly",
            )
        } else {
            continue;
        };
        *count += 1;
        *total += function.scope_factor();
        if function.is_exposed() {
            evidence.push(Evidence::at(node, severity, detail));
        }
    }
    Measure {
        score: clamp(1.0 - 0.4 * delegating - 0.1 * calling),
        raw: json!({
            "asm_delegatecalls": in_assembly,
            "asm_calls": calls,
            "solidity_delegatecalls": in_solidity,
            "weighted_hard_forwarding": rounded(delegating),
        }),
        evidence,
    }
}
