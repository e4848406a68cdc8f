//! Everything that one run has to say, and the exit code that sums it up.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::hash::Hash;

use serde::{Deserialize, Serialize};

use crate::{
    Call, EntryPoint, Failure, LostProof, Mutant, NamedValue, Outcome, PropertyResult, Reason,
    ShardRecord, Verdict, dependencies,
};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub format: u32,
    pub results: Vec<PropertyResult>,
    #[serde(default)]
    pub findings: Vec<Finding>,
    /// Sources that did not compile, and confs or specs that could not be read.
    #[serde(default)]
    pub failed_files: Vec<FailedFile>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gates: Vec<Gate>,
    /// Anything else that the user should know, one sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The files that the run wrote.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub written: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mutation: Option<Mutation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mutants: Vec<Mutant>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lemmas: Vec<Lemmas>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entry_points: Vec<EntryPoint>,
    /// What the baseline proved and this run does not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lost: Vec<LostProof>,
    /// Present if the report holds one shard of a run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardRecord>,
    /// Time by stage: `compile`, `total` and any others.
    #[serde(default)]
    pub seconds: BTreeMap<String, f64>,
}

/// A broken property, with a call sequence that was replayed from deployment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finding {
    pub contract: String,
    pub property: String,
    pub level: Level,
    /// What the property says, in one sentence.
    #[serde(default)]
    pub meaning: String,
    /// What went wrong, and why it has this level.
    #[serde(default)]
    pub explanation: String,
    pub calls: Vec<Call>,
    /// The quantities that show the break.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<NamedValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// A Foundry test that reproduces it.
    pub test: Option<String>,
    /// What `proviso accept` takes: the contract, the property and the method that breaks it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub id: String,
    /// The reason for which the user accepted it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
}

impl Finding {
    /// Whether it fails the run.
    pub fn is_alarm(&self) -> bool {
        self.level != Level::Question && self.accepted.is_none()
    }
}

/// Ordered gravest first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Violation,
    LikelyBug,
    #[default]
    Question,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FailedFile {
    pub path: String,
    /// The compiler's or parser's own words.
    pub message: String,
}

/// Invariants that were found and proved, because one of the user's properties needs them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lemmas {
    pub contract: String,
    pub property: String,
    /// Those that the property itself requires.
    pub required: Vec<String>,
    /// CVL that proves them, and the conf for it.
    pub spec: String,
    pub conf: String,
}

/// An outside check of the written suite, such as Certora's type checker.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gate {
    pub name: String,
    pub passed: bool,
    pub output: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mutation {
    pub mutants: u32,
    pub killed: u32,
    pub survived: u32,
    pub undecided: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExitCode {
    Success = 0,
    /// A refutation, a finding, a lost proof or a failed gate.
    Refuted = 1,
    /// Bad usage, input or set-up.
    BadInput = 2,
    /// Nothing was refuted, but something was not decided.
    Undecided = 3,
    Interrupted = 130,
}

/// Whether an abstention fails the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    /// The user asked for each property to be proved.
    Strict,
    /// The properties are Proviso's own suggestions.
    Lenient,
}

impl Default for Report {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl Report {
    pub fn new(results: Vec<PropertyResult>) -> Self {
        Self {
            format: FORMAT,
            results,
            findings: Vec::new(),
            failed_files: Vec::new(),
            gates: Vec::new(),
            notes: Vec::new(),
            written: Vec::new(),
            mutation: None,
            mutants: Vec::new(),
            lemmas: Vec::new(),
            entry_points: Vec::new(),
            lost: Vec::new(),
            shard: None,
            seconds: BTreeMap::new(),
        }
    }

    pub fn add_seconds(&mut self, stage: &str, seconds: f64) {
        *self.seconds.entry(stage.into()).or_default() += seconds;
    }

    /// Adds the report of another conf, contract or shard. Call [`Self::resolve`] afterwards.
    pub fn merge(&mut self, other: Self) {
        self.results.extend(other.results);
        self.gates.extend(other.gates);
        extend_distinct(&mut self.findings, other.findings);
        extend_distinct(&mut self.failed_files, other.failed_files);
        extend_distinct(&mut self.notes, other.notes);
        extend_distinct(&mut self.written, other.written);
        extend_distinct(&mut self.entry_points, other.entry_points);
        extend_distinct(&mut self.lost, other.lost);
        extend_distinct(&mut self.lemmas, other.lemmas);
        self.mutants.extend(other.mutants);
        if let Some(theirs) = other.mutation {
            let ours = self.mutation.get_or_insert_default();
            ours.mutants += theirs.mutants;
            ours.killed += theirs.killed;
            ours.survived += theirs.survived;
            ours.undecided += theirs.undecided;
        }
        for (stage, seconds) in other.seconds {
            self.add_seconds(&stage, seconds);
        }
    }

    /// Withdraws every proof that a finding contradicts or that leans on an unproved invariant, and
    /// hands assumptions down to the proofs that remain. It may run again after a merge.
    pub fn resolve(&mut self) {
        self.withdraw_contradicted_proofs();
        let is_part = self.is_part();
        dependencies::resolve(&mut self.results, is_part);
    }

    /// Whether other shards hold more results, perhaps on other methods of the same properties.
    pub fn is_part(&self) -> bool {
        self.shard.as_ref().is_some_and(|it| !it.part.is_whole())
    }

    fn withdraw_contradicted_proofs(&mut self) {
        let worst = self.worst_verdicts();
        let broken: HashSet<_> = self
            .findings
            .iter()
            .map(|it| (&it.contract, &it.property))
            .collect();
        for (result, worst) in self.results.iter_mut().zip(worst) {
            if worst == Verdict::Verified && broken.contains(&(&result.contract, &result.property))
            {
                result.outcome = Outcome::Abstain {
                    reason: Reason::Unsupported,
                    detail:
                        "a replayed call sequence breaks it in a way that the proof does not cover"
                            .into(),
                    next_step: "Read the finding for this property.".into(),
                };
            }
        }
    }

    /// For each result, the verdict of its property over all methods.
    fn worst_verdicts(&self) -> Vec<Verdict> {
        let mut worst = HashMap::new();
        for result in &self.results {
            let so_far = worst
                .entry(result.property_id())
                .or_insert(Verdict::Verified);
            *so_far = result.verdict().min(*so_far);
        }
        self.results
            .iter()
            .map(|result| worst[&result.property_id()])
            .collect()
    }

    pub fn exit_code(&self, strictness: Strictness) -> ExitCode {
        let mut failed = self.findings.iter().any(Finding::is_alarm)
            || self.gates.iter().any(|gate| !gate.passed)
            || !self.lost.is_empty();
        let (mut decided, mut open) = (false, false);
        for (result, worst) in self.results.iter().zip(self.worst_verdicts()) {
            match (worst, result.expected_refuted) {
                // Another shard may hold the method that breaks it.
                (Verdict::Verified, true) if self.is_part() && result.method.is_some() => {
                    open = true
                }
                (Verdict::Refuted, false) | (Verdict::Verified, true) => failed = true,
                (Verdict::Verified, false) | (Verdict::Refuted, true) => decided = true,
                (Verdict::Abstain, expected) => {
                    open |= expected || strictness == Strictness::Strict
                }
            }
        }
        if failed {
            ExitCode::Refuted
        } else if !self.failed_files.is_empty() {
            ExitCode::BadInput
        } else if open || !decided {
            ExitCode::Undecided
        } else {
            ExitCode::Success
        }
    }
}

fn extend_distinct<T: Eq + Hash>(ours: &mut Vec<T>, theirs: Vec<T>) {
    if theirs.is_empty() {
        return;
    }
    let mut seen: HashSet<&T> = ours.iter().collect();
    let is_new = Vec::from_iter(theirs.iter().map(|item| seen.insert(item)));
    let marked = theirs.into_iter().zip(is_new);
    ours.extend(marked.filter_map(|(item, is_new)| is_new.then_some(item)));
}
