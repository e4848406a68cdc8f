//! Repairs of the model's own suites that `certoraRun` rejects. Each is judged like any revision.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::budget::Phase;
use crate::client::Question;
use crate::draft::TUNABLE;
use crate::prompt::Prompt;
use crate::reply::{Reply, Setting, Writing, list, object, string};
use crate::{Author, Failure, Proposal, Subject};

const CONFS_PER_CALL: usize = 4;
const OUTPUT_CHARACTERS: usize = 10_000;

/// Each family with the words that mark it, in lower case. The first that matches counts.
const FAMILIES: [(&str, &[&str]); 6] = [
    ("env-envfree", &["envfree", "missing environment"]),
    ("mathint-and-bounded-casts", &["mathint", "overflow"]),
    ("rule-final-statement", &["last statement", "must end with"]),
    (
        "method-resolution",
        &["overload", "could not type", "no function-like entry"],
    ),
    (
        "imports-and-remappings",
        &["file not found", "import", "remapping"],
    ),
    (
        "cvl-syntax",
        &["syntax error", "unexpected token", "failed to parse"],
    ),
];

#[derive(Clone, Copy)]
pub struct Rejected<'a> {
    pub subject: &'a Subject,
    pub proposal: &'a Proposal,
    /// From the project's root.
    pub conf: &'a str,
    /// What `certoraRun` printed.
    pub output: &'a str,
}

fn family(output: &str) -> &'static str {
    let output = output.to_lowercase();
    let mut families = FAMILIES.into_iter();
    let family = families.find(|(_, words)| words.iter().any(|word| output.contains(word)));
    family.map_or("general-compile-failure", |(name, _)| name)
}

/// The confs for each call, with the family that their failures share.
pub fn batches<'a>(all: &[Rejected<'a>]) -> Vec<(&'static str, Vec<Rejected<'a>>)> {
    let mut families: BTreeMap<_, Vec<Rejected>> = BTreeMap::new();
    for rejected in all {
        families
            .entry(family(rejected.output))
            .or_default()
            .push(*rejected);
    }
    let batches = families.iter().flat_map(|(family, members)| {
        members
            .chunks(CONFS_PER_CALL)
            .map(|batch| (*family, batch.to_vec()))
    });
    batches.collect()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repairs {
    repairs: Vec<Repair>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repair {
    conf_path: String,
    spec: String,
    conf: String,
    harness_sources: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    path: String,
    source: String,
}

impl Reply for Repairs {
    fn schema() -> Value {
        let file = object([
            ("path", string("As given")),
            ("source", string("The whole file")),
        ]);
        let repair = object([
            ("conf_path", string("As given")),
            ("spec", string("The whole spec")),
            ("conf", string("The whole conf, or empty to keep it")),
            ("harness_sources", list(file)),
            ("repair_notes", string("What you changed, and why")),
        ]);
        object([("repairs", list(repair))])
    }
}

impl Author<'_> {
    /// For each path that the model names, the new proposal or why the repair was not taken.
    ///
    /// A path is only ever compared with those of the batch. Nothing is written where a model says.
    #[expect(clippy::type_complexity, reason = "it is read once")]
    pub fn repair(
        &self,
        name: &str,
        family: &str,
        batch: &[Rejected],
    ) -> Result<Vec<(String, Result<Proposal, String>)>, Failure> {
        let task = concat!(
            include_str!("../prompts/repair.md"),
            "\n",
            include_str!("../prompts/cvl.md")
        );
        let mut prompt = Prompt::new(task).section("Kind of failure", family);
        for Rejected {
            subject,
            proposal,
            conf,
            output,
        } in batch
        {
            let Some(accepted) = &proposal.accepted else {
                continue;
            };
            let start = output
                .char_indices()
                .rev()
                .nth(OUTPUT_CHARACTERS - 1)
                .map_or(0, |it| it.0);
            prompt = prompt
                .quote(&format!("Conf {conf}"), &accepted.conf.to_string())
                .quote("Its spec", &accepted.spec)
                .quote(
                    "The spec that it imports",
                    subject.base.as_ref().map_or("", |it| &it.text),
                )
                .quote(
                    &format!("Its harness {}", subject.harness.display()),
                    accepted.harness.as_deref().unwrap_or_default(),
                )
                .quote("What certoraRun printed", &output[start..]);
        }
        let subjects: Vec<&Subject> = batch.iter().map(|it| it.subject).collect();
        let reply: Repairs = self.client.ask(&Question {
            phase: Phase::SystemPreparation,
            name: &format!("repairs/{name}"),
            prompt: &prompt.sources(&subjects).0,
            limit: self.limit,
        })?;
        let apply = |repair: Repair| {
            let rejected = batch.iter().find(|it| it.conf == repair.conf_path);
            let rejected =
                rejected.ok_or("it is not one of the confs that the model was given".to_owned());
            let amended =
                rejected.and_then(|it| self.amend(it.subject, it.proposal, writing(&repair, it)?));
            (repair.conf_path, amended)
        };
        Ok(reply
            .repairs
            .into_iter()
            .take(2 * CONFS_PER_CALL)
            .map(apply)
            .collect())
    }
}

fn writing(repair: &Repair, rejected: &Rejected) -> Result<Writing, String> {
    let mut writing = rejected.proposal.writing.clone();
    if !repair.spec.trim().is_empty() {
        writing.rules_block = repair.spec.clone();
        writing.methods_block.clear();
        writing.invariants_block.clear();
    }
    for File { path, source } in &repair.harness_sources {
        if rejected.subject.harness != *path {
            return Err(format!("{path} is not the harness of that suite"));
        }
        (writing.harness_needed, writing.harness_source) = (true, source.clone());
    }
    if !repair.conf.trim().is_empty() {
        let conf: BTreeMap<String, Value> = json5::from_str(&repair.conf)
            .map_err(|error| format!("its conf is not JSON: {error}"))?;
        let tuning = conf
            .into_iter()
            .filter(|(key, _)| TUNABLE.contains(&key.as_str()));
        writing.conf_tuning = tuning.map(|(key, value)| Setting { key, value }).collect();
    }
    Ok(writing)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_family_that_matches_counts() {
        let outputs = [
            "Missing environment parameter to non-envfree function, of type mathint",
            "Possible overflow when assigning",
            "last statement of the rule 'r' is not an assert",
            "could not type expression \"f(x)\"",
            "Source \"a.sol\" not found: File not found.",
            "Syntax error: unexpected token near `}`",
            "Killed",
        ];
        let expected = super::FAMILIES.map(|family| family.0);
        assert_eq!(outputs.map(super::family)[..6], expected);
        assert_eq!(super::family(outputs[6]), "general-compile-failure");
    }
}
