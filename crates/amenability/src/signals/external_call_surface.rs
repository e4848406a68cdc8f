//! Low-level calls, whose callee has to be guessed or summarised.

use serde_json::json;

use super::{Measure, falling};
use crate::subject::Subject;
use crate::syntax::low_level_call;
use crate::{Evidence, Rules, Severity};

pub(super) fn measure(subject: &Subject, _: &Rules) -> Measure {
    let describe = |(_, node)| {
        Some(Evidence::at(
            node,
            Severity::Low,
            format!("low-level `{}`", low_level_call(node)?),
        ))
    };
    let evidence: Vec<_> = subject.nodes().filter_map(describe).collect();
    Measure {
        score: falling(evidence.len(), 20, 0.0),
        raw: json!({
            "low_level_calls": evidence.len(),
            "try_statements": subject.nodes().filter(|(_, node)| node.is("TryStatement")).count(),
        }),
        evidence,
    }
}
