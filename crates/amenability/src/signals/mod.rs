//! One file for each signal.

mod asm_density;
mod asm_fp_manipulation;
mod asm_trampoline;
mod bitmask_style;
mod curated_summary_hits;
mod dynamic_loops;
mod external_call_surface;
mod function_length;
mod mixed_theory;
mod mutual_recursion;
mod storage_packing;
mod surface_shape;
mod unchecked_nonlinear;

use serde_json::Value;

use crate::subject::Subject;
use crate::{Evidence, Rules};

/// For each signal. Counters are never capped.
const MAX_EVIDENCE: usize = 10;

type Signal = fn(&Subject, &Rules) -> Measure;

pub(crate) const SIGNALS: [(&str, Signal); 13] = [
    ("asm_density", asm_density::measure),
    ("asm_fp_manipulation", asm_fp_manipulation::measure),
    ("asm_trampoline", asm_trampoline::measure),
    ("bitmask_style", bitmask_style::measure),
    ("function_length", function_length::measure),
    ("unchecked_nonlinear", unchecked_nonlinear::measure),
    ("mixed_theory", mixed_theory::measure),
    ("curated_summary_hits", curated_summary_hits::measure),
    ("storage_packing", storage_packing::measure),
    ("mutual_recursion", mutual_recursion::measure),
    ("external_call_surface", external_call_surface::measure),
    ("dynamic_loops", dynamic_loops::measure),
    ("surface_shape", surface_shape::measure),
];

pub(crate) struct Measure {
    pub score: f64,
    pub raw: Value,
    pub evidence: Vec<Evidence>,
}

pub(crate) fn measure(subject: &Subject, rules: &Rules) -> [(&'static str, Measure); 13] {
    SIGNALS.map(|(name, signal)| {
        let mut measure = signal(subject, rules);
        // The worst must survive the cut, because a hard rule may turn on them.
        measure.evidence.sort_by_key(|item| item.severity);
        measure.evidence.truncate(MAX_EVIDENCE);
        for item in &mut measure.evidence {
            item.signal = name;
        }
        (name, measure)
    })
}

fn clamp(score: f64) -> f64 {
    score.clamp(0.0, 1.0)
}

/// Falls evenly from 1 with no occurrence to `floor` with `limit` or more.
fn falling(count: usize, limit: usize, floor: f64) -> f64 {
    floor + (1.0 - floor) * clamp(1.0 - ratio(count as f64, limit))
}

/// Zero if there is nothing to take a share of.
fn ratio(part: f64, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { part / whole as f64 }
}
