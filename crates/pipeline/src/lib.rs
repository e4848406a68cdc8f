//! The stages of the main job: compile, infer, write the suite, and prove what was written.

mod accepted;
mod certora;
mod consulting;
mod entry_points;
mod generate;
mod inferring;
mod lint;
mod prove;
mod setup;
mod stages;
mod targets;

use std::path::PathBuf;
use std::time::Duration;

pub use accepted::Accepted;
pub use certora::{Checked, Checking};
pub use consulting::ModelOptions;
pub use entry_points::entry_points;
pub use generate::{Generated, generate};
pub use lint::{Linted, lint};
pub use proviso_project::Options as CompileOptions;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A project's folder, or one of its files.
    pub project: PathBuf,
    pub compile: CompileOptions,
    /// The folder that gets `certora/`. By default the project's.
    pub output: Option<PathBuf>,
    /// Patterns for files or contracts. With none, all are included.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    /// Also takes what inference would skip: read-only contracts, free functions, and the bases and
    /// libraries that are checked through their users.
    pub every_contract: bool,
    /// For the hardest single proof.
    pub timeout: Option<Duration>,
    /// For inferring and proving.
    pub time_budget: Option<Duration>,
    pub jobs: Option<usize>,
    pub no_cache: bool,
    /// Names of protocol profiles. With none, each contract gets those that its names suggest.
    pub protocols: Vec<String>,
    /// `FILE` or `FILE:CONTRACT`: a Foundry test or script that deploys the contracts.
    pub setup: Option<String>,
    /// Whether each interface gets a methods block.
    pub interfaces: bool,
    /// `None` asks no model.
    pub model: Option<ModelOptions>,
    /// `None` leaves `certoraRun` alone.
    pub checking: Option<Checking>,
    /// How long a finished stage stays on the screen.
    pub stage_delay: Duration,
    /// Whether all that a model CLI or `certoraRun` prints is shown.
    pub debug: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Project(#[from] proviso_project::Error),
    #[error(transparent)]
    Tools(#[from] proviso_tools::Error),
    #[error(transparent)]
    Prover(#[from] proviso_prover::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Profile(#[from] proviso_infer::UnknownProfile),
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    NothingToCheck(String),
    #[error(
        "--submit needs CERTORAKEY, in the environment or in a .env in the project or its parent"
    )]
    NoKey,
}
