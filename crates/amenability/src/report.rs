//! The score, its evidence and what to do about it.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use proviso_project::ContractKind;
use proviso_project::ast::Node;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::subject::{Subject, display_name};
use crate::{Error, Rules, signals};

const SCHEMA_VERSION: &str = "1.0";

/// Each recommendation's kind, the signals whose evidence prompts it, and its advice.
const ADVICE: [(&str, &[&str], &str); 5] = [
    (
        "summary",
        &["curated_summary_hits"],
        "Summarise the home-made maths with its exact CVL formula, or use a well-known library.",
    ),
    (
        "reference-impl",
        &["asm_trampoline"],
        "Verify the code behind the forwarding calls directly, or a reference implementation that calls it by name.",
    ),
    (
        "munge",
        &["asm_fp_manipulation", "storage_packing"],
        "For verification, replace hand-managed memory and computed slots with Solidity variables and structs.",
    ),
    (
        "munge",
        &["mutual_recursion"],
        "Break the recursive cycles: make them loops, or summarise one function in each.",
    ),
    (
        "harness",
        &["bitmask_style", "mixed_theory"],
        "Move bit operations into small accessors, apart from the arithmetic, so that each can be summarised and proved alone.",
    ),
];

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    schema_version: &'static str,
    tool_version: &'static str,
    pub project: String,
    pub contracts_analyzed: Vec<String>,
    mode: &'static str,
    pub level: Level,
    pub level_reason: String,
    pub confidence: f64,
    pub level_semantics: &'static str,
    #[serde(rename = "static")]
    pub scores: Scores,
    pub evidence: Vec<Evidence>,
    pub judge: Option<Judgement>,
    pub recommendations: Vec<Recommendation>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Scores {
    provisional_level: Level,
    pub weighted_score: f64,
    #[serde(serialize_with = "by_signal")]
    pub sub_scores: Vec<Score>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Score {
    #[serde(skip)]
    pub signal: &'static str,
    /// From 0 to 1, which is best.
    pub score: f64,
    pub weight: f64,
    /// The signal's counters.
    pub raw: Value,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Evidence {
    pub signal: &'static str,
    pub severity: Severity,
    pub file: String,
    /// 0 if the file is not on disk.
    pub line: usize,
    pub function: String,
    pub detail: String,
}

/// Sorts worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    High,
    Medium,
    Low,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Low,
    Medium,
    High,
}

#[derive(Clone, Debug, Serialize)]
pub struct Recommendation {
    pub kind: &'static str,
    pub detail: &'static str,
}

/// A model's opinion of the level.
#[derive(Clone, Debug, Serialize)]
pub struct Judgement {
    pub level: Level,
    /// What the model said, before it was held to one step and to its citations.
    pub raw_level: Level,
    pub clamped: bool,
    pub confidence: f64,
    pub rationale: String,
    /// Those whose quotes are really at the cited lines.
    pub citations: Vec<Citation>,
    pub rejected_citations: Vec<Citation>,
    pub disagrees_with_static: bool,
    pub model: String,
    pub rubric_version: &'static str,
    pub rubric_sha256: String,
    pub prompt_template_version: &'static str,
    pub usage: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Citation {
    pub file: String,
    pub line: usize,
    pub quote: String,
    #[serde(default)]
    pub signal: String,
}

/// The report when there is no score.
#[derive(Clone, Debug, Serialize)]
pub struct Unscored {
    schema_version: &'static str,
    project: String,
    error: &'static str,
    detail: String,
}

impl Report {
    pub(crate) fn new(
        project: &Path,
        subject: &Subject,
        rules: &Rules,
        unparsed: usize,
        notes: Vec<String>,
    ) -> Report {
        let mut scores = Vec::new();
        let mut evidence = Vec::new();
        for (signal, measure) in signals::measure(subject, rules) {
            evidence.extend(measure.evidence);
            scores.push(Score {
                signal,
                score: rounded(measure.score),
                weight: rules.weight(signal),
                raw: measure.raw,
            });
        }
        let total_weight: f64 = scores.iter().map(|it| it.weight).sum();
        let mean =
            rounded(scores.iter().map(|it| it.weight * it.score).sum::<f64>() / total_weight);
        let (level, level_reason) = rules.level(mean, &scores, &evidence);

        let concrete = subject
            .contracts
            .iter()
            .filter(|node| node.contract_kind() == ContractKind::Concrete);
        let mut contracts_analyzed: Vec<_> = concrete.map(|node| node.name().to_owned()).collect();
        contracts_analyzed.sort();
        let recommendations = ADVICE
            .into_iter()
            .filter(|(_, signals, _)| evidence.iter().any(|item| signals.contains(&item.signal)))
            .map(|(kind, _, detail)| Recommendation { kind, detail })
            .collect();
        Report {
            schema_version: SCHEMA_VERSION,
            tool_version: env!("CARGO_PKG_VERSION"),
            project: project.display().to_string(),
            contracts_analyzed,
            mode: "ast",
            level,
            level_reason,
            confidence: rounded((0.6 - 0.05 * unparsed as f64).max(0.3)),
            level_semantics: level.meaning(),
            scores: Scores {
                provisional_level: level,
                weighted_score: mean,
                sub_scores: scores,
            },
            evidence,
            judge: None,
            recommendations,
            notes,
        }
    }

    pub fn adopt(&mut self, judgement: Judgement) {
        if judgement.level != self.level {
            self.level_reason = format!("a model moved it from {}", self.level.name());
        }
        (self.level, self.level_semantics) = (judgement.level, judgement.level.meaning());
        self.confidence = rounded(self.confidence.midpoint(judgement.confidence));
        self.judge = Some(judgement);
    }
}

impl Unscored {
    pub fn new(project: &Path, error: &Error) -> Option<Unscored> {
        Some(Unscored {
            schema_version: SCHEMA_VERSION,
            project: project.display().to_string(),
            error: error.code()?,
            detail: error.to_string(),
        })
    }
}

impl Evidence {
    /// [`signals::measure`] fills in the signal.
    pub(crate) fn at(node: Node, severity: Severity, detail: impl Into<String>) -> Evidence {
        let source = node.source();
        Evidence {
            signal: "",
            severity,
            file: source.name.clone(),
            line: if source.text.is_empty() {
                0
            } else {
                node.location().line
            },
            function: display_name(node),
            detail: detail.into(),
        }
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}:{}, {}: {}",
            self.file, self.line, self.function, self.detail
        )
    }
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Level::Low => "low",
            Level::Medium => "medium",
            Level::High => "high",
        }
    }

    fn meaning(self) -> &'static str {
        match self {
            Level::Low => "Only a separate reference implementation is likely to verify.",
            Level::Medium => "Some configuration, summaries or harnesses will be needed.",
            Level::High => "Automatic set-up should work on the code as it is.",
        }
    }
}

impl FromStr for Level {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Level, Self::Err> {
        let mut levels = [Level::Low, Level::Medium, Level::High].into_iter();
        levels
            .find(|level| level.name().eq_ignore_ascii_case(name))
            .ok_or("the levels are low, medium and high")
    }
}

/// To four decimals. Thresholds apply to what is shown.
pub(crate) fn rounded(value: f64) -> f64 {
    // Adding zero turns the -0.0 of an empty sum into 0.0.
    (value * 1e4).round() / 1e4 + 0.0
}

fn by_signal<S: Serializer>(scores: &[Score], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(scores.iter().map(|score| (score.signal, score)))
}
