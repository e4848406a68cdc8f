//! Proves Foundry symbolic tests, as written for Halmos.

mod accounts;
mod arguments;
mod calls;
mod cheats;
mod code;
mod decide;
mod discover;
mod flags;
mod forge_test;
mod invariants;
mod names;
mod outline;
mod run;

pub use decide::Decided;
pub use discover::{Test, Tests};
pub use flags::Flags;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Project(#[from] proviso_project::Error),
    #[error("{place}: {problem}")]
    Flags { place: String, problem: String },
    #[error(
        "no symbolic tests in {0}: none is named check_*, prove_* or invariant_*, or matches the filters"
    )]
    NoTests(String),
    #[error("{0} is missing from the compiler's output")]
    NotCompiled(String),
}
