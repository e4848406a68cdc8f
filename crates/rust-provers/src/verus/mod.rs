//! Verus: installing a pinned release, running proofs and reading the output.

mod archive;
mod install;
mod run;
mod verdicts;

pub use install::{Installed, Release};
pub use run::Run;
pub use verdicts::classify;

/// The first word after `label` in the output of `verus --version`.
fn word_after<'a>(output: &'a str, label: &str) -> Option<&'a str> {
    output
        .lines()
        .find_map(|line| line.split_once(label)?.1.split_whitespace().next())
}
