//! Kani's exit status misleads both ways, so each harness is judged by what its checks showed.

use proviso_verdict::{Counterexample, Failure, Outcome, PropertyResult, Reason, Replay, Verdict};

use super::log::{self, Harness, Log};
use crate::abstain;
use crate::child::plain;

/// The `contract` of each result.
const VERIFIER: &str = "kani";
/// The `property` of a result about the run as a whole.
const WHOLE_RUN: &str = "<run>";

/// One result per harness in `log`, and one more if the run checked nothing or broke off.
pub fn classify(log: &str, status: Option<u8>) -> Vec<PropertyResult> {
    let text = plain(log.as_bytes());
    let log = log::parse(&text);
    let mut results: Vec<_> = log
        .harnesses
        .iter()
        .map(|harness| {
            let mut result =
                PropertyResult::new(VERIFIER, harness.name, None, judge(harness, &log));
            result
                .assumptions
                .push("the harness's own kani::assume conditions and bounds hold".into());
            result.assumptions.extend_from_slice(&harness.assumptions);
            result.seconds = harness.seconds;
            result
        })
        .collect();
    let all_verified = results
        .iter()
        .all(|result| result.verdict() == Verdict::Verified);
    let manual = log
        .harnesses
        .iter()
        .filter(|harness| !harness.automatic)
        .count();
    let whole_run = match status {
        Some(status @ 1..) if all_verified => {
            Some(broken(format!("Kani ended with status {status}")))
        }
        _ if results.is_empty() => Some(abstain(
            Reason::NoSpec,
            "Kani reported on no harness",
            "Add a #[kani::proof] function, check the --harness filter, and leave out --quiet.",
        )),
        _ if log.total.unwrap_or(0) != manual => Some(broken(
            "the closing summary is missing or counts other harnesses",
        )),
        _ => None,
    };
    results
        .extend(whole_run.map(|outcome| PropertyResult::new(VERIFIER, WHOLE_RUN, None, outcome)));
    results
}

fn judge(harness: &Harness, log: &Log) -> Outcome {
    let trouble = |words| {
        harness
            .solver_trouble
            .iter()
            .any(|line| line.contains(words))
    };
    if trouble("timed out") {
        return abstain(
            Reason::Timeout,
            "CBMC timed out",
            "Raise --harness-timeout, or stub the hardest function.",
        );
    } else if trouble("out of memory") {
        return abstain(
            Reason::Memory,
            "CBMC ran out of memory",
            "Shrink the inputs, or stub the largest function.",
        );
    } else if let Some(line) = harness.solver_trouble.first() {
        return broken(*line);
    }
    let ([banner], Some(failed)) = (&harness.banners[..], harness.failed) else {
        return broken("the log holds no single verdict for this harness");
    };
    if !banner.starts_with("SUCCESSFUL") {
        return judge_failure(harness, banner);
    }
    let panics_as_expected = banner.contains("panics as expected");
    // Harnesses of two crates may share a name, and the summary does not tell them apart.
    if log.listed_failures.contains(&harness.name) || (failed.count > 0) != panics_as_expected {
        return broken("the log contradicts itself about this harness");
    }
    if failed.undetermined > 0 {
        return broken("some checks are undetermined");
    }
    match vacuity(harness) {
        Some(why) if !panics_as_expected => abstain(
            Reason::Vacuous,
            why,
            "Look for kani::assume conditions that rule out too much.",
        ),
        _ => Outcome::verified(),
    }
}

fn vacuity(harness: &Harness) -> Option<&'static str> {
    let (checks, covers) = (
        harness.failed.unwrap_or_default(),
        harness.covered.unwrap_or_default(),
    );
    let of_class = |class| {
        harness
            .checks
            .iter()
            .filter(move |check| check.class == class)
    };
    // The compiler may copy one cover into branches where it cannot hold. One satisfied copy will do.
    let satisfied = |location| {
        of_class("cover").any(|copy| copy.location == location && copy.status == "SATISFIED")
    };
    let every_cover_met = covers.count == covers.total
        || (of_class("cover").count() == covers.total
            && of_class("cover").all(|cover| satisfied(cover.location)));
    let mut own_assertions = of_class("assertion")
        .filter(|check| check.function == harness.name)
        .peekable();
    if !every_cover_met {
        Some("a cover property is never satisfied")
    } else if checks.total == checks.unreachable && covers.count == 0 {
        Some("no check is reachable")
    } else if own_assertions.peek().is_some()
        && own_assertions.all(|check| check.status == "UNREACHABLE")
    {
        Some("no assertion of the harness is reachable")
    } else {
        None
    }
}

fn judge_failure(harness: &Harness, banner: &str) -> Outcome {
    let is_bound = |failure: &&Failure| failure.assertion.contains("unwinding assertion");
    let is_gap = |failure: &&Failure| {
        ["not currently supported by Kani", "with missing definition"]
            .iter()
            .any(|words| failure.assertion.contains(words))
    };
    let bound = harness.failures.iter().find(is_bound);
    let gap = harness.failures.iter().find(is_gap);
    // Paths end at a bound or a gap, so any other failure is real. Under should_panic, though,
    // the other failures may be the very panics that were expected.
    let may_be_expected = banner.contains("other than panics") && bound.or(gap).is_some();
    let real = harness
        .failures
        .iter()
        .find(|failure| !is_bound(failure) && !is_gap(failure) && !may_be_expected);
    if let Some(failure) = real {
        Outcome::refuted(Counterexample {
            replay: Replay::External,
            failure: Some(failure.clone()),
            ..Counterexample::default()
        })
    } else if let Some(failure) = bound {
        abstain(
            Reason::LoopBound,
            describe(failure),
            "Raise #[kani::unwind] or --default-unwind.",
        )
    } else if let Some(failure) = gap {
        abstain(
            Reason::Unsupported,
            describe(failure),
            "Stub the function that is named.",
        )
    } else if banner.contains("no panics") {
        Outcome::unsatisfiable()
    } else {
        broken("Kani failed the harness without naming a check")
    }
}

fn describe(failure: &Failure) -> String {
    match &failure.source {
        Some(source) => format!("{} at {}:{}", failure.assertion, source.file, source.line),
        None => failure.assertion.clone(),
    }
}

fn broken(detail: impl Into<String>) -> Outcome {
    abstain(Reason::Unsupported, detail, "Read Kani's own output.")
}
