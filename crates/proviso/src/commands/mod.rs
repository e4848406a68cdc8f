//! One file per command. Each has its `Args` and a `run` that gives the exit status.

mod accept;
mod amenability;
mod clean;
mod completions;
mod doctor;
mod generate;
mod init;
mod kani;
mod lint;
mod mutate;
mod prove;
mod python;
mod report;
mod run;
mod rust_provers;
mod setup;
mod test;
mod verus;

use std::path::{Path, PathBuf};
use std::time::Duration;

use proviso_verdict::{ExitCode, Shard, ShardRecord};
use proviso_work::Key;

use crate::console::Console;
use crate::outputs::OutputArgs;
use crate::watch::watch;

/// An error is shown as its `Display` text alone.
pub type Result<T = u8> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Infer a project's properties, write them as a Certora suite and prove them
    Run(Box<Watched<run::Args>>),
    /// Infer a project's properties and write the suite, without a report of verdicts
    Generate(Box<generate::Args>),
    /// Accept a finding, with a reason, so that it no longer fails a run
    Accept(accept::Args),
    /// Prove an existing Certora suite
    Prove(Box<Watched<prove::Args>>),
    /// Find CVL that is valid, yet proves less than it seems to
    Lint(lint::Args),
    /// Prove Foundry symbolic tests, as written for Halmos
    Test(Box<Watched<test::Args>>),
    /// Measure a suite by the mutants that it kills
    Mutate(Box<Reported<mutate::Args>>),
    /// Say how ready a project is for automatic proof, and what should change
    Amenability(amenability::Args),
    /// Merge JSON reports and show them
    Report(Box<Reported<report::Args>>),
    /// Check Python functions against doctests, tests or a reference
    Python(python::Args),
    /// Install, pin and run the Kani verifier for Rust
    #[command(subcommand)]
    Kani(kani::Command),
    /// Install, pin and run the Verus verifier for Rust
    #[command(subcommand)]
    Verus(verus::Command),
    /// Show which model CLIs there are, and offer to install one
    Setup(setup::Args),
    /// Write a settings file
    Init(init::Args),
    /// Delete caches and run logs, and never a suite
    Clean(clean::Args),
    /// Check the tools by proving one small rule and refuting another
    Doctor,
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub fn run(self, console: &Console) -> Result {
        match self {
            Self::Prove(it) if it.watch => watch(Path::new("."), false),
            Self::Test(it) if it.watch => watch(&root_of(it.reported.args.project())?, false),
            Self::Run(it) if it.watch => watch(&root_of(it.reported.args.project())?, true),
            Self::Prove(it) => it.reported.run(console, prove::run),
            Self::Test(it) => it.reported.run(console, test::run),
            Self::Completions(args) => completions::run(args, console),
            Self::Mutate(args) => args.run(console, mutate::run),
            Self::Lint(args) => lint::run(args, console),
            Self::Setup(args) => setup::run(args, console),
            Self::Init(args) => init::run(args, console),
            Self::Clean(args) => clean::run(args, console),
            Self::Doctor => doctor::run(console),
            Self::Amenability(args) => amenability::run(args, console),
            Self::Run(it) => it.reported.run(console, run::run),
            Self::Generate(args) => generate::run(*args, console),
            Self::Accept(args) => accept::run(args, console),
            Self::Report(args) => args.run(console, report::run),
            Self::Python(args) => python::run(args, console),
            Self::Kani(command) => kani::run(command, console),
            Self::Verus(command) => verus::run(command, console),
        }
    }

    /// The exit status for an error of Proviso's own.
    pub fn error_status(&self) -> u8 {
        match self {
            // The scripts that these commands replace expect it.
            Self::Kani(_) | Self::Verus(_) | Self::Setup(_) => 1,
            _ => ExitCode::BadInput as u8,
        }
    }
}

/// The arguments of a command that ends in a report, with the flags for saving it.
#[derive(clap::Args)]
pub struct Reported<A: clap::Args> {
    #[command(flatten)]
    args: A,
    #[command(flatten)]
    outputs: OutputArgs,
}

impl<A: clap::Args> Reported<A> {
    fn run(self, console: &Console, run: fn(A, &Console) -> Result) -> Result {
        run(self.args, &console.with_outputs(self.outputs.prepare()?))
    }
}

#[derive(clap::Args)]
pub struct Watched<A: clap::Args> {
    /// Run again whenever a source, spec or settings file changes
    #[arg(long, conflicts_with = "json")]
    watch: bool,
    #[command(flatten)]
    reported: Reported<A>,
}

fn root_of(project: &Path) -> Result<PathBuf> {
    Ok(proviso_project::Project::open(project, &Default::default())?.root)
}

#[derive(Clone, Copy, clap::Args)]
pub struct ShardArg {
    /// Do only part I of N, counted from 1; `proviso report` merges the parts
    #[arg(long, value_name = "I/N", conflicts_with = "baseline")]
    shard: Option<Shard>,
}

impl ShardArg {
    pub fn get(self) -> Shard {
        self.shard.unwrap_or_default()
    }

    /// This shard's part of `units`.
    pub fn select<T>(self, units: impl IntoIterator<Item = T>) -> Vec<T> {
        self.get().select(units)
    }

    /// `plan` covers all that the shards of one run must agree on.
    pub fn record(self, command: &str, plan: Key) -> Option<ShardRecord> {
        self.shard.map(|part| ShardRecord::new(part, command, plan))
    }
}

/// Parses a time limit, which may have a fraction.
pub fn seconds(text: &str) -> Result<Duration> {
    let limit = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let usable = |limit: &Duration| !limit.is_zero() && limit.as_secs() <= 1_000_000;
    Ok(limit
        .filter(usable)
        .ok_or("give a number of seconds above 0, up to 1000000")?)
}
