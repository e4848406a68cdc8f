//! The hazards that may explain a run's abstentions.

use std::collections::BTreeMap;

use proviso_project::{Build, Contract};
use proviso_verdict::{PropertyResult, Reason};

use crate::subject::Subject;
use crate::{Evidence, Rules, signals};

/// For each contract.
const MAX_NOTES: usize = 3;

/// What may make `contract` hard to prove, worst first, in its dependencies too.
///
/// With a signature such as `transfer(address,uint256)`, only the code that this method reaches.
pub fn hazards(build: &Build, contract: &Contract, signature: Option<&str>) -> Vec<Evidence> {
    let Some(definition) = build.definition(contract) else {
        return Vec::new();
    };
    let measures = signals::measure(
        &Subject::of_method(definition, signature),
        &Rules::default(),
    );
    let mut evidence: Vec<_> = measures
        .into_iter()
        .flat_map(|(_, measure)| measure.evidence)
        .collect();
    evidence.sort_by_key(|item| item.severity);
    evidence
}

/// Notes on the hazards that stand in the way of the most of `contract`'s undecided results.
pub fn explain(build: &Build, contract: &Contract, results: &[PropertyResult]) -> Vec<String> {
    let own_methods = format!("{}.", contract.name);
    let mut reached = BTreeMap::new();
    let mut blamed: Vec<(Evidence, usize)> = Vec::new();
    for result in results
        .iter()
        .filter(|result| result.contract == contract.name)
    {
        let Some(reason) = result.outcome.reason() else {
            continue;
        };
        let method = result.method.as_deref();
        let signature = method.map(|method| method.strip_prefix(&own_methods).unwrap_or(method));
        let hazards = reached
            .entry(signature)
            .or_insert_with(|| hazards(build, contract, signature));
        for hazard in hazards
            .iter()
            .filter(|hazard| causes(reason).contains(&hazard.signal))
        {
            match blamed.iter_mut().find(|(known, _)| known == hazard) {
                Some((_, count)) => *count += 1,
                None => blamed.push((hazard.clone(), 1)),
            }
        }
    }
    blamed.sort_by_key(|(hazard, count)| (usize::MAX - count, hazard.severity));
    let note = |(hazard, count): (Evidence, usize)| {
        let plural = if count == 1 { "" } else { "s" };
        format!(
            "{hazard}. This may explain {count} abstention{plural} in {}.",
            contract.name
        )
    };
    blamed.into_iter().take(MAX_NOTES).map(note).collect()
}

/// The signals that can lead to an abstention of this kind.
fn causes(reason: Reason) -> &'static [&'static str] {
    match reason {
        Reason::LoopBound => &["dynamic_loops", "mutual_recursion"],
        Reason::Timeout | Reason::Memory => &[
            "bitmask_style",
            "curated_summary_hits",
            "dynamic_loops",
            "function_length",
            "mixed_theory",
            "mutual_recursion",
            "unchecked_nonlinear",
        ],
        Reason::Unsupported | Reason::NotReplayed => &[
            "asm_fp_manipulation",
            "asm_trampoline",
            "external_call_surface",
            "mutual_recursion",
            "storage_packing",
        ],
        _ => &[],
    }
}
