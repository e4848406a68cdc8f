//! The longest function, since paths multiply with length.

use std::cmp::Reverse;

use serde_json::json;

use super::{Measure, falling};
use crate::subject::Subject;
use crate::{Evidence, Rules, Severity};

const LONG: usize = 150;
const VERY_LONG: usize = 300;

pub(super) fn measure(subject: &Subject, _: &Rules) -> Measure {
    let mut functions = subject.functions.clone();
    functions.sort_by_key(|function| Reverse(function.lines));
    let lines = |rank: usize| functions.get(rank).map_or(0, |function| function.lines);
    let evidence: Vec<_> = functions
        .iter()
        .take_while(|function| function.lines > LONG)
        .map(|function| {
            let severity = if function.lines >= VERY_LONG {
                Severity::High
            } else {
                Severity::Medium
            };
            Evidence::at(
                function.node,
                severity,
                format!("{} lines long", function.lines),
            )
        })
        .collect();
    Measure {
        score: falling(lines(0).saturating_sub(LONG), 450, 0.0),
        raw: json!({
            "functions": functions.len(),
            "max_lines": lines(0),
            "p90_lines": lines(functions.len() / 10),
            "flagged": evidence.len(),
        }),
        evidence,
    }
}
