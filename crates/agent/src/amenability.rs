//! A model's second opinion of an amenability level. It counts only as far as its citations are real.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use proviso_amenability::{Citation, Judgement, Level, Report};
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::budget::Phase;
use crate::client::Question;
use crate::prompt::Prompt;
use crate::reply::{Reply, list, object, string};
use crate::{Client, Failure};

pub const RUBRIC_VERSION: &str = "1";
const RUBRIC: &str = include_str!("../prompts/rubric.md");
const TEMPLATE_VERSION: &str = "1";
const MOST_EXCERPTS: usize = 40;
const LINES_AROUND: usize = 10;
/// A shorter quote, such as a brace, would be found on almost any line.
const SHORTEST_QUOTE: usize = 4;

#[derive(Deserialize)]
struct Opinion {
    level: String,
    confidence: f64,
    rationale: String,
    #[serde(default)]
    citations: Vec<Citation>,
}

impl Reply for Opinion {
    fn schema() -> Value {
        let citation = object([
            ("file", string("As in the excerpt's title")),
            ("line", json!({"type": "integer"})),
            ("quote", string("Text from that line, exactly")),
            ("signal", string("The signal that it bears on")),
        ]);
        object([
            (
                "level",
                json!({"type": "string", "enum": ["low", "medium", "high"]}),
            ),
            (
                "confidence",
                json!({"type": "number", "description": "From 0 to 1"}),
            ),
            ("rationale", string("Why, in a few sentences")),
            ("citations", list(citation)),
        ])
    }
}

/// Puts the model's judgement into `report`, which is left as it was if there is none.
pub fn judge(
    client: &Client,
    report: &mut Report,
    root: &Path,
    limit: Option<Duration>,
) -> Result<(), Failure> {
    let mut evidence = Vec::from_iter(report.evidence.iter().filter(|it| it.line > 0));
    evidence.sort_by_key(|it| it.severity);
    let mut prompt = Prompt::new(RUBRIC).quote("The static report", &json!(report).to_string());
    let mut shown: BTreeMap<(String, usize), String> = BTreeMap::new();
    for item in evidence.into_iter().take(MOST_EXCERPTS) {
        // A dump that came with the project could name any file on the machine.
        let path = root.join(&item.file).canonicalize().ok();
        let path = path.filter(|it| it.starts_with(root) && it.extension() == Some("sol".as_ref()));
        let Some(text) = path.and_then(|path| proviso_project::read_source(&path).ok()) else {
            continue;
        };
        let lines = (1..)
            .zip(text.lines())
            .filter(|(number, _)| item.line.abs_diff(*number) <= LINES_AROUND);
        let numbered = lines.map(|(number, line)| {
            shown.insert((item.file.clone(), number), line.into());
            format!("{number}: {line}\n")
        });
        prompt = prompt.quote(
            &format!("{}, for {}", item.file, item.signal),
            &String::from_iter(numbered),
        );
    }
    let opinion: Opinion = client.ask(&Question {
        phase: Phase::SystemAnalysis,
        name: "judge",
        prompt: &prompt.0,
        limit,
    })?;
    let raw_level: Level = opinion
        .level
        .parse()
        .map_err(|why: &str| Failure::Malformed(why.into()))?;

    let squeezed = |text: &str| String::from_iter(text.split_whitespace());
    let mut cited = std::collections::BTreeSet::new();
    let (citations, rejected_citations): (Vec<_>, Vec<_>) =
        opinion.citations.into_iter().partition(|it| {
            let (place, quote) = ((it.file.clone(), it.line), squeezed(&it.quote));
            let is_real = shown
                .get(&place)
                .is_some_and(|line| squeezed(line).contains(&quote));
            is_real && quote.len() >= SHORTEST_QUOTE && cited.insert(place)
        });
    let level = match (report.level, raw_level) {
        _ if citations.len() < 2 => report.level,
        (Level::Low, Level::High) | (Level::High, Level::Low) => Level::Medium,
        _ => raw_level,
    };
    let cli = &client.cli;
    report.adopt(Judgement {
        level,
        raw_level,
        clamped: level != raw_level,
        confidence: opinion.confidence.clamp(0.0, 1.0),
        rationale: opinion.rationale,
        citations,
        rejected_citations,
        disagrees_with_static: raw_level != report.level,
        model: format!(
            "{} {}",
            cli.adapter,
            cli.model.as_deref().unwrap_or("latest")
        ),
        rubric_version: RUBRIC_VERSION,
        rubric_sha256: Sha256::digest(RUBRIC)
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect(),
        prompt_template_version: TEMPLATE_VERSION,
        usage: json!(client.usage().1),
    });
    Ok(())
}
