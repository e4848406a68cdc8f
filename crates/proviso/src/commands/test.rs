//! `proviso test`: proves Foundry symbolic tests.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use proviso_smt::Solver;
use proviso_symtest::{Flags, Tests};
use proviso_verdict::{PropertyResult, Report, Strictness};
use proviso_work::{Cache, default_jobs, write_atomic};

use super::{Result, seconds};
use crate::console::Console;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, or one file of tests
    #[arg(default_value = ".")]
    project: PathBuf,
    /// The project's folder, as Halmos takes it
    #[arg(long, hide = true, conflicts_with = "project")]
    root: Option<PathBuf>,
    /// The settings file [default: halmos.toml in the project]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    flags: Flags,
    #[command(flatten)]
    shard: super::ShardArg,
    /// Write each counterexample into this folder as a forge test
    #[arg(long, value_name = "FOLDER")]
    write_tests: Option<PathBuf>,
    /// Seconds for one test
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "60")]
    timeout: Duration,
    /// How many tests to prove at once [default: one per processor]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Ignore cached verdicts; cached compiles are still used
    #[arg(long)]
    no_cache: bool,
}

impl Args {
    pub fn project(&self) -> &Path {
        self.root.as_ref().unwrap_or(&self.project)
    }
}

pub fn run(args: Args, console: &Console) -> Result {
    let (started, project) = (Instant::now(), args.project());
    let mut tests = Tests::find(
        project,
        &Default::default(),
        args.config.as_deref(),
        &args.flags,
    )?;
    let mut report = Report {
        failed_files: tests.failed_files.clone(),
        notes: tests.notes.clone(),
        shard: args.shard.record("test", tests.plan()),
        ..Report::default()
    };
    tests.tests = args.shard.select(tests.tests);
    report.add_seconds("compile", started.elapsed().as_secs_f64());
    let cache = if args.no_cache {
        Cache::disabled()
    } else {
        Cache::open(&tests.root)
    };
    let jobs = args.jobs.map_or_else(default_jobs, usize::from);
    for (result, source) in tests.prove(&Solver::new()?, args.timeout, jobs, &cache) {
        if let Some(folder) = args
            .write_tests
            .as_ref()
            .filter(|_| result.outcome.counterexample().is_some())
        {
            write_test(folder, &result, source, &mut report)?;
        }
        report.results.push(result);
    }
    console.finish(report, Strictness::Strict)
}

/// A file that is already there is never replaced.
fn write_test(
    folder: &Path,
    result: &PropertyResult,
    source: Option<String>,
    report: &mut Report,
) -> Result<()> {
    let name = format!("{}_{}", result.contract, result.property);
    let Some(source) = source else {
        report.notes.push(format!(
            "{name} has no forge test: it needs unknown storage or made-up signatures"
        ));
        return Ok(());
    };
    let is_free = |path: &PathBuf| {
        !path.exists() || std::fs::read(path).is_ok_and(|old| old == source.as_bytes())
    };
    let numbered = (2..).map(|number| folder.join(format!("{name}_{number}.t.sol")));
    if let Some(path) = [folder.join(format!("{name}.t.sol"))]
        .into_iter()
        .chain(numbered)
        .find(is_free)
    {
        write_atomic(&path, &source)?;
        report.written.push(path.display().to_string());
    }
    Ok(())
}
