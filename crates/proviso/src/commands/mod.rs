//! One file per command. Each has its `Args` and a `run` that gives the exit status.

mod report;

use proviso_verdict::ExitCode;

use crate::console::Console;

/// An error is shown as its `Display` text alone.
pub type Result<T = u8> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Merge JSON reports and show them
    Report(report::Args),
}

impl Command {
    pub fn run(self, console: &Console) -> Result {
        match self {
            Self::Report(args) => report::run(args, console),
        }
    }

    /// The exit status for an error of Proviso's own.
    pub fn error_status(&self) -> u8 {
        ExitCode::BadInput as u8
    }
}
