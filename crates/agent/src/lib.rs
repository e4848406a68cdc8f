//! Asks a model for what inference missed, and believes none of it.
//!
//! 1. `analysis` has the model pick profiles and list candidate properties.
//! 2. `author` has it write a spec, and sends back what `review` finds wrong, round after round.
//! 3. `review` type-checks, lints and proves each property, and lists all that it takes for granted.
//! 4. `proposal` keeps what stands, and says what became of the rest.
//!
//! No verdict is given here. The caller proves the written spec, as anyone else could.

mod amenability;
mod analysis;
mod author;
mod budget;
mod cli;
mod client;
mod draft;
mod history;
mod prompt;
mod proposal;
mod repair;
mod reply;
mod review;
mod subject;

pub use amenability::{RUBRIC_VERSION, judge};
pub use analysis::{Analysis, Candidate, analyse, choose_profiles};
pub use author::{Author, Mode};
pub use budget::Budget;
pub use cli::{Adapter, Cli};
pub use client::Client;
pub use prompt::Briefing;
pub use proposal::{Accepted, Proposal};
pub use repair::{Rejected, batches};
pub use subject::{Base, Stated, Subject};

/// Why a model gave no answer that can be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("{0} is not logged in; log in with it, and run again. It said: {1}")]
    LoggedOut(Adapter, String),
    #[error("{0}")]
    Timeout(String),
    #[error("{0}")]
    Crashed(String),
    #[error("its reply could not be used: {0}")]
    Malformed(String),
    /// Not a fault: the user set a limit, and it was reached.
    #[error("the {0} budget is spent")]
    Spent(&'static str),
}
