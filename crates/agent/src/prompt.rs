//! The text that a model is sent. The fixed parts are in `prompts/`.

use std::collections::BTreeSet;

use proviso_project::Contract;
use proviso_project::ast::Source;

use crate::{Stated, Subject};

/// Files are sent whole or not at all. Past this many bytes in one prompt, the rest are only named.
const MAX_SOURCE_BYTES: usize = 600_000;

/// What every prompt about a project starts from.
#[derive(Clone, Debug, Default)]
pub struct Briefing {
    /// What usually holds of this kind of protocol, under the name of each profile.
    pub guidance: Vec<(String, Vec<String>)>,
    /// The user's documents, each under a title such as "Threat model".
    pub documents: Vec<(String, String)>,
}

/// Common shapes of contract: the functions that mark each, and what to ask of it.
#[rustfmt::skip]
const SHAPES: [(&str, &[&str], &str); 5] = [
    ("ERC-20", &["transfer", "allowance", "totalSupply"],
     "Look at what it adds to the standard: who mints and burns, caps, fees, permits and hooks."),
    ("ERC-721", &["ownerOf", "safeTransferFrom"],
     "Look at what it adds to the standard: who mints and burns, and what follows a token to its new owner."),
    ("ownable", &["owner", "transferOwnership"],
     "Ownership moves only by the owner's act, and the owner cannot take what belongs to users."),
    ("pausable", &["paused"],
     "While it is paused each guarded method reverts, and only a role pauses or resumes it."),
    ("initializable", &["initialize"],
     "It is initialised at most once, and nothing of value can be done before."),
];

impl Briefing {
    /// Adds guidance for the shapes that any of the contracts has.
    pub fn add_shapes(&mut self, contracts: &[&Contract]) {
        for (name, functions, guidance) in SHAPES {
            let has_all =
                |it: &&Contract| functions.iter().all(|name| it.abi.function(name).is_some());
            if contracts.iter().any(has_all) {
                self.guidance.push((name.into(), vec![guidance.into()]));
            }
        }
    }
}

pub(crate) struct Prompt(pub String);

impl Prompt {
    pub fn new(task: &str) -> Self {
        Self(format!("{}\n{task}", include_str!("../prompts/role.md")))
    }

    pub fn section(mut self, title: &str, text: &str) -> Self {
        if !text.trim().is_empty() {
            self.0 += &format!("\n## {title}\n\n{}\n", text.trim_end());
        }
        self
    }

    /// The fence is longer than any in `text`, so that the text cannot end it.
    pub fn quote(self, title: &str, text: &str) -> Self {
        let longest = text.split(|c| c != '`').map(str::len).max();
        let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
        match text.trim_end() {
            "" => self,
            text => self.section(title, &format!("{fence}\n{text}\n{fence}")),
        }
    }

    pub fn briefing(self, briefing: &Briefing) -> Self {
        let guided = briefing
            .guidance
            .iter()
            .fold(self, |prompt, (name, lines)| {
                let title = format!("Usually true of `{name}`; use only what the code supports");
                prompt.section(&title, &bullets(lines))
            });
        let documents = briefing.documents.iter();
        documents.fold(guided, |prompt, (title, text)| prompt.quote(title, text))
    }

    /// The subjects' own files come first, then those of their bases, then all else that they import.
    pub fn sources(mut self, subjects: &[&Subject]) -> Self {
        let mut sources: Vec<(usize, &Source)> = Vec::new();
        for subject in subjects {
            let bases = subject.build.definition(&subject.contract).into_iter();
            let bases = bases.flat_map(|contract| contract.bases());
            sources.extend(bases.map(|base| base.source()).enumerate());
            sources.extend(subject.build.sources().map(|source| (usize::MAX, source)));
        }
        sources.sort_by_key(|(distance, _)| *distance);
        let (mut seen, mut bytes, mut left_out) = (BTreeSet::new(), 0, Vec::new());
        for (distance, source) in sources.into_iter().filter(|it| seen.insert(&it.1.name)) {
            if distance > 0 && bytes + source.text.len() > MAX_SOURCE_BYTES {
                left_out.push(&source.name);
                continue;
            }
            bytes += source.text.len();
            self = self.quote(&format!("Source {:?}", source.name), &source.text);
        }
        self.section(
            "Imported files that are left out for their size",
            &bullets(left_out),
        )
    }

    pub fn findings(self, subject: &Subject) -> Self {
        let listed = |all: Vec<&Stated>| {
            bullets(
                all.iter()
                    .map(|it| format!("`{}`: {}", it.name, it.meaning)),
            )
        };
        let name = &subject.name;
        self.section(
            &format!("Already proved of {name}; do not repeat these"),
            &listed(subject.proved().collect()),
        )
        .section(
            &format!("Guessed of {name} but not proved; prove them under new names if you can"),
            &listed(subject.open.iter().collect()),
        )
        .section(
            &format!("Already found broken in {name}; leave these alone"),
            &listed(subject.broken.iter().collect()),
        )
    }
}

pub(crate) fn bullets(lines: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    lines
        .into_iter()
        .map(|line| format!("- {line}\n"))
        .collect()
}
