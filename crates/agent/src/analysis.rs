//! Before any CVL: which profiles fit the project, and which properties inference missed.

use std::time::Duration;

use proviso_work::progress::Stage;
use proviso_work::run_units;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::budget::Phase;
use crate::client::Question;
use crate::prompt::{Prompt, bullets};
use crate::reply::{Reply, list, object, string};
use crate::{Briefing, Client, Failure, Subject};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Profiles {
    profiles: Vec<String>,
}

impl Reply for Profiles {
    fn schema() -> Value {
        object([("profiles", list(string("A profile's name")))])
    }
}

/// `profiles` are names with their summaries. The answer may hold names that are not among them.
pub fn choose_profiles(
    client: &Client,
    contracts: &[&proviso_project::Contract],
    profiles: &[(&str, &str)],
    limit: Option<Duration>,
) -> Result<Vec<String>, Failure> {
    let outlines = contracts.iter().map(|contract| {
        let functions: Vec<&str> = contract.abi.functions.keys().map(String::as_str).collect();
        format!("{}: {}", contract.name, functions.join(", "))
    });
    let profiles = profiles
        .iter()
        .map(|(name, summary)| format!("`{name}`: {summary}"));
    let prompt = Prompt::new(include_str!("../prompts/profiles.md"))
        .section("Profiles", &bullets(profiles))
        .quote("Contracts and their functions", &bullets(outlines));
    let reply: Profiles = client.ask(&Question {
        phase: Phase::SystemAnalysis,
        name: "profiles",
        prompt: &prompt.0,
        limit,
    })?;
    Ok(reply.profiles)
}

/// A property in words. It only steers the writing of the spec.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Candidate {
    pub target: String,
    id: String,
    target_source: String,
    property: String,
    priority: String,
    kind: String,
    evidence: Vec<Evidence>,
    cvl_strategy: String,
    methods_needed: Vec<String>,
    blocked_by: Vec<String>,
    profiles: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Evidence {
    path: String,
    lines: String,
    note: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Candidates {
    candidates: Vec<Candidate>,
}

impl Reply for Candidates {
    fn schema() -> Value {
        let evidence = object([
            ("path", string("A source file")),
            ("lines", string("Such as 10-14")),
            ("note", string("What these lines show")),
        ]);
        let candidate = object([
            ("target", string("One of the targets, spelled as given")),
            ("id", string("A name for the property")),
            ("target_source", string("The target's file")),
            ("property", string("What should hold, in one sentence")),
            ("priority", string("high, medium or low")),
            (
                "kind",
                string("invariant, safety_property or attack_vector"),
            ),
            ("evidence", list(evidence)),
            ("cvl_strategy", string("How to state and prove it")),
            ("methods_needed", list(string("A method's signature"))),
            (
                "blocked_by",
                list(string("What may keep it from being proved")),
            ),
            ("profiles", list(string("A profile that suggested it"))),
        ]);
        object([("candidates", list(candidate))])
    }
}

pub struct Analysis {
    pub candidates: Vec<Candidate>,
    pub shards: usize,
    /// Of the shards that gave no answer.
    pub failures: Vec<Failure>,
}

/// Asks about `agents` shards of the subjects at once.
pub fn analyse(
    client: &Client,
    subjects: &[Subject],
    briefing: &Briefing,
    agents: usize,
    limit: Option<Duration>,
) -> Analysis {
    // Code sizes would move a contract to another shard with almost every edit, and spoil the cache.
    let size = |subject: &&Subject| subject.contract.abi.functions.len() + 1;
    let shards: Vec<_> = (1..)
        .zip(balanced(subjects.iter().collect(), agents, size))
        .collect();
    let stage = Stage::start("Asking the model what inference missed", shards.len());
    let answers = run_units(&shards, agents, |(number, shard)| {
        let targets = shard
            .iter()
            .map(|it| format!("`{}`, in {:?}", it.name, it.contract.source));
        let prompt = Prompt::new(include_str!("../prompts/candidates.md"))
            .section("Targets", &bullets(targets))
            .briefing(briefing);
        let prompt = shard.iter().fold(prompt, |prompt, it| prompt.findings(it));
        let reply = client.ask::<Candidates>(&Question {
            phase: Phase::PropertyExtraction,
            name: &format!("analysis-shards/shard-{number}"),
            prompt: &prompt.sources(shard).0,
            limit,
        });
        stage.step();
        reply
    });
    let mut analysis = Analysis {
        candidates: Vec::new(),
        shards: shards.len(),
        failures: Vec::new(),
    };
    for answer in answers {
        match answer.unwrap_or_else(|error| Err(Failure::Crashed(error.to_string()))) {
            Ok(reply) => analysis.candidates.extend(reply.candidates),
            Err(failure) => analysis.failures.push(failure),
        }
    }
    let mut seen = std::collections::HashSet::new();
    analysis.candidates.retain(|it| {
        let words = it
            .property
            .to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "");
        seen.insert((it.target.clone(), words))
    });
    analysis
}

/// At most `count` groups of about one size, by giving each item, largest first, to the smallest.
fn balanced<T>(mut items: Vec<T>, count: usize, size: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    items.sort_by_key(|item| std::cmp::Reverse(size(item)));
    let mut groups: Vec<Vec<T>> = Vec::new();
    groups.resize_with(count.min(items.len()), Vec::new);
    for item in items {
        let total = |group: &&mut Vec<T>| group.iter().map(&size).sum::<usize>();
        if let Some(smallest) = groups.iter_mut().min_by_key(total) {
            smallest.push(item);
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    #[test]
    fn shards_are_of_about_one_size_and_never_empty() {
        let shards = |sizes: &[usize], count| super::balanced(sizes.to_vec(), count, |size| *size);
        assert_eq!(shards(&[1, 9, 4, 3, 1], 2), [vec![9], vec![4, 3, 1, 1]]);
        assert_eq!(shards(&[5], 4), [[5]]);
    }
}
