//! The size of the project. It is reported and never scored.

use proviso_project::ContractKind;
use serde_json::json;

use super::Measure;
use crate::Rules;
use crate::subject::Subject;

pub(super) fn measure(subject: &Subject, _: &Rules) -> Measure {
    let contracts = || {
        subject
            .contracts
            .iter()
            .filter(|node| node.contract_kind() == ContractKind::Concrete)
    };
    let public = subject
        .functions
        .iter()
        .filter(|it| !it.is_internal() && it.node.string("kind") != "constructor");
    Measure {
        score: 1.0,
        raw: json!({
            "contracts": contracts().count(),
            "external_or_public_functions": public.count(),
            "max_inheritance_chain": subject.contracts.iter().map(|node| node.bases().count()).max().unwrap_or(0),
        }),
        evidence: Vec::new(),
    }
}
