//! Products and quotients of two unknowns that may wrap around.

use serde_json::json;

use super::{Measure, falling};
use crate::subject::Subject;
use crate::syntax::{is_nonlinear, operator};
use crate::{Evidence, Rules, Severity};

pub(super) fn measure(subject: &Subject, _: &Rules) -> Measure {
    let evidence: Vec<_> = subject
        .nodes()
        .filter(|(_, node)| is_nonlinear(*node) && node.enclosing("UncheckedBlock").is_some())
        .map(|(_, node)| {
            Evidence::at(
                node,
                Severity::Medium,
                format!("unchecked `{}` of two variables", operator(node)),
            )
        })
        .collect();
    Measure {
        score: falling(evidence.len(), 25, 0.35),
        raw: json!({"sites": evidence.len()}),
        evidence,
    }
}
