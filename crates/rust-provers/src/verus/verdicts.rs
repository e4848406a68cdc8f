//! Reads Verus's text or JSON output. Verus gives no failing input, so it never refutes.

use std::ffi::OsString;

use proviso_verdict::{Outcome, PropertyResult, Reason};
use serde_json::Value;

use crate::abstain;
use crate::child::plain;

/// The `contract` of each result.
const VERIFIER: &str = "verus";

struct Summary {
    verified: u64,
    errors: u64,
    whole_crate: bool,
    /// Something else failed, such as compiling.
    other_error: bool,
}

/// The result for the proof file `name`, from both of Verus's streams.
pub fn classify(name: &str, log: &str, status: Option<u8>, args: &[OsString]) -> PropertyResult {
    let log = plain(log.as_bytes());
    let summary = text_summary(&log).or_else(|| json_summary(&log));
    let mut result =
        PropertyResult::new(VERIFIER, name, None, judge(&log, summary.as_ref(), status));
    if !args.iter().any(|arg| arg == "--no-cheating") {
        result
            .assumptions
            .push("every assume, admit and trusted body is right (--no-cheating bans them)".into());
    }
    if summary.is_some_and(|summary| !summary.whole_crate) {
        result.partial = true;
        result
            .assumptions
            .push("the functions that the --verify-* options left out are right".into());
    }
    result
}

fn judge(log: &str, summary: Option<&Summary>, status: Option<u8>) -> Outcome {
    let errors = errors(log);
    let (limits, failures): (Vec<_>, Vec<_>) = errors
        .iter()
        .partition(|error| error.contains("(rlimit) exceeded"));
    let broken = |detail: String| abstain(Reason::Unsupported, detail, "Read Verus's own output.");
    let first_error = errors
        .first()
        .map(|error| format!(": {error}"))
        .unwrap_or_default();
    let Some(summary) = summary else {
        return broken(format!("Verus gave no results{first_error}"));
    };
    if let ([limit, ..], []) = (&limits[..], &failures[..]) {
        abstain(
            Reason::Timeout,
            *limit,
            "Raise --rlimit, or split the proof.",
        )
    } else if summary.errors > 0 {
        let detail = failures.first().map_or("a proof failed", |failure| failure);
        abstain(
            Reason::NotReplayed,
            detail,
            "Either the code is wrong or the proof needs more help; Verus gives no input.",
        )
    } else if summary.other_error || !errors.is_empty() || status.is_some_and(|status| status != 0)
    {
        broken(format!("Verus failed outside its proofs{first_error}"))
    } else if summary.verified == 0 {
        abstain(
            Reason::NoSpec,
            "Verus verified no function",
            "Put the code inside verus! { }, and check the filters.",
        )
    } else {
        Outcome::verified()
    }
}

/// Each error's headline, with its place if it has one.
fn errors(log: &str) -> Vec<String> {
    let following = log.lines().skip(1).chain([""]);
    let headlines = log.lines().zip(following).filter_map(|(line, next)| {
        let (code, message) = line.strip_prefix("error")?.split_once(": ")?;
        let place = next
            .trim_start()
            .strip_prefix("--> ")
            .map(|place| format!(" at {place}"));
        let is_error =
            (code.is_empty() || code.starts_with('[')) && !message.starts_with("aborting due to");
        is_error.then(|| format!("{message}{}", place.unwrap_or_default()))
    });
    headlines.collect()
}

/// Adds up lines such as `verification results:: 2 verified, 1 errors`.
fn text_summary(log: &str) -> Option<Summary> {
    let summaries = log.lines().filter_map(|line| {
        let (verified, rest) = line
            .strip_prefix("verification results:: ")?
            .split_once(" verified, ")?;
        let (errors, remark) = rest.split_once(" errors")?;
        Some(Summary {
            verified: verified.parse().ok()?,
            errors: errors.parse().ok()?,
            whole_crate: remark.trim().is_empty(),
            other_error: false,
        })
    });
    summaries.reduce(|all, one| Summary {
        verified: all.verified.saturating_add(one.verified),
        errors: all.errors.saturating_add(one.errors),
        whole_crate: all.whole_crate && one.whole_crate,
        other_error: false,
    })
}

fn json_summary(log: &str) -> Option<Summary> {
    let starts = log
        .match_indices('{')
        .map(|(at, _)| at)
        .filter(|at| *at == 0 || log[..*at].ends_with('\n'));
    starts.into_iter().find_map(|at| {
        let object = serde_json::Deserializer::from_str(&log[at..])
            .into_iter::<Value>()
            .next()?
            .ok()?;
        let results = object.get("verification-results")?;
        Some(Summary {
            verified: results["verified"].as_u64()?,
            errors: results["errors"].as_u64()?,
            whole_crate: results["is-verifying-entire-crate"] == true,
            other_error: results["encountered-error"] != false || results["success"] == false,
        })
    })
}
