//! One file per command. Each has its `Args` and a `run` that gives the exit status.

mod amenability;
mod doctor;
mod generate;
mod kani;
mod prove;
mod python;
mod report;
mod run;
mod rust_provers;
mod test;
mod verus;

use std::time::Duration;

use proviso_verdict::ExitCode;

use crate::console::Console;

/// An error is shown as its `Display` text alone.
pub type Result<T = u8> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Infer a project's properties, write them as a Certora suite and prove them
    Run(run::Args),
    /// Infer a project's properties and write the suite, without a report of verdicts
    Generate(generate::Args),
    /// Prove an existing Certora suite
    Prove(prove::Args),
    /// Prove Foundry symbolic tests, as written for Halmos
    Test(Box<test::Args>),
    /// Say how ready a project is for automatic proof, and what should change
    Amenability(amenability::Args),
    /// Merge JSON reports and show them
    Report(report::Args),
    /// Check Python functions against doctests, tests or a reference
    Python(python::Args),
    /// Install, pin and run the Kani verifier for Rust
    #[command(subcommand)]
    Kani(kani::Command),
    /// Install, pin and run the Verus verifier for Rust
    #[command(subcommand)]
    Verus(verus::Command),
    /// Check the tools by proving one small rule and refuting another
    Doctor,
}

impl Command {
    pub fn run(self, console: &Console) -> Result {
        match self {
            Self::Prove(args) => prove::run(args, console),
            Self::Test(args) => test::run(*args, console),
            Self::Doctor => doctor::run(console),
            Self::Amenability(args) => amenability::run(args, console),
            Self::Run(args) => run::run(args, console),
            Self::Generate(args) => generate::run(args, console),
            Self::Report(args) => report::run(args, console),
            Self::Python(args) => python::run(args, console),
            Self::Kani(command) => kani::run(command, console),
            Self::Verus(command) => verus::run(command, console),
        }
    }

    /// The exit status for an error of Proviso's own.
    pub fn error_status(&self) -> u8 {
        match self {
            // The scripts that these commands replace expect it.
            Self::Kani(_) | Self::Verus(_) => 1,
            _ => ExitCode::BadInput as u8,
        }
    }
}

/// Parses a time limit, which may have a fraction.
fn seconds(text: &str) -> Result<Duration> {
    let limit = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let usable = |limit: &Duration| !limit.is_zero() && limit.as_secs() <= 1_000_000;
    Ok(limit
        .filter(usable)
        .ok_or("give a number of seconds above 0, up to 1000000")?)
}
