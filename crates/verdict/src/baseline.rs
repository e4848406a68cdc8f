//! What an earlier run proved and this one does not.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{PropertyResult, Report, Verdict};

/// A property that the baseline proved on all its methods.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LostProof {
    pub contract: String,
    pub property: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite: Option<String>,
    /// Completes "it was proved, and now ...".
    pub now: String,
}

impl fmt::Display for LostProof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The baseline proved it, and now {}.", self.now)
    }
}

#[derive(Default)]
struct Standing<'a> {
    /// The result with the worst verdict.
    worst: Option<&'a PropertyResult>,
    partial: bool,
    assumptions: BTreeSet<&'a str>,
}

/// A conf is the same conf whether it was typed as `./a/b.conf` or as `a\b.conf`.
type Id<'a> = (Option<String>, &'a str, &'a str);

fn id(result: &PropertyResult) -> Id<'_> {
    let (suite, contract, property) = result.property_id();
    let plain = |suite: &str| suite.replace('\\', "/").trim_start_matches("./").into();
    (suite.map(plain), contract, property)
}

fn standings(report: &Report) -> HashMap<Id<'_>, Standing<'_>> {
    let mut standings: HashMap<_, Standing> = HashMap::new();
    for result in &report.results {
        let standing = standings.entry(id(result)).or_default();
        if standing
            .worst
            .is_none_or(|worst| result.verdict() < worst.verdict())
        {
            standing.worst = Some(result);
        }
        standing.partial |= result.partial;
        standing
            .assumptions
            .extend(result.assumptions.iter().map(String::as_str));
    }
    standings
}

impl Report {
    /// Records the proofs of `baseline` that this report lacks, and notes those that assume more.
    /// Both reports must be resolved.
    pub fn compare(&mut self, baseline: &Self) {
        let (mut before, after) = (standings(baseline), standings(self));
        let (mut lost, mut notes) = (Vec::new(), Vec::new());
        for result in &baseline.results {
            let Some(was) = before.remove(&id(result)) else {
                continue;
            };
            if was.worst.is_none_or(|it| it.verdict() != Verdict::Verified) {
                continue;
            }
            let is = after.get(&id(result));
            if let Some(now) = loss(&was, is) {
                lost.push(LostProof {
                    contract: result.contract.clone(),
                    property: result.property.clone(),
                    suite: result.suite.clone(),
                    now,
                });
            } else if let Some(is) = is {
                notes.extend(is.assumptions.difference(&was.assumptions).map(|added| {
                    let (contract, property) = (&result.contract, &result.property);
                    format!("Unlike the baseline, {contract}.{property} assumes: {added}")
                }));
            }
        }
        self.merge(Self {
            notes,
            ..Self::default()
        });
        self.lost = lost;
    }
}

fn loss(was: &Standing, is: Option<&Standing>) -> Option<String> {
    let Some((is, worst)) = is.and_then(|is| Some((is, is.worst?))) else {
        return Some("it is not checked".into());
    };
    match (worst.verdict(), worst.outcome.reason()) {
        (Verdict::Refuted, _) => Some("it is refuted".into()),
        (_, Some(reason)) => Some(format!("it is undecided ({reason})")),
        _ => (is.partial && !was.partial).then(|| "some of its methods are skipped".into()),
    }
}
