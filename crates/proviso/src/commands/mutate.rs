//! `proviso mutate`: measures suites by the mutants that they kill.

use std::path::{Path, PathBuf};
use std::time::Duration;

use proviso_mutate::{DEFAULT_TIMEOUT, Measured, Options};
use proviso_prover::Suite;
use proviso_smt::Solver;
use proviso_verdict::{Gate, Mutation, Strictness};
use proviso_work::{Cache, default_jobs};

use super::{Result, ShardArg, seconds};
use crate::console::Console;

const SUITES: &str = "certora";

#[derive(clap::Args)]
pub struct Args {
    /// Certora conf files, as for `prove` [default: every conf under certora/]
    #[arg(value_name = "CONF")]
    confs: Vec<PathBuf>,
    /// Mutate only these files, folders, contracts or functions; * stands for anything
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    include: Vec<String>,
    /// Leave these out
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Try only a random sample of N mutants, the same on every run
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    sample: Option<u32>,
    /// Fail unless at least this percentage of the mutants is killed
    #[arg(long, value_name = "PERCENT", conflicts_with = "shard", value_parser = clap::value_parser!(u8).range(..=100))]
    at_least: Option<u8>,
    /// Seconds for one mutant, beyond three times what its proofs usually take [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// How many mutants to try at once [default: one per processor]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Ignore cached verdicts; cached compiles are still used
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    shard: ShardArg,
}

pub fn run(args: Args, console: &Console) -> Result {
    let folder = Path::new(".");
    proviso_tools::distrust(folder);
    let mut suites = Vec::new();
    for conf in confs(args.confs)? {
        suites.push(Suite::load(&conf, folder)?);
    }
    let options = Options {
        include: args.include,
        exclude: args.exclude,
        sample: args.sample.map(|count| count as usize),
        shard: args.shard.get(),
        timeout: args.timeout.unwrap_or(DEFAULT_TIMEOUT),
        jobs: args.jobs.map_or_else(default_jobs, usize::from),
        cache: match args.no_cache {
            true => Cache::disabled(),
            false => Cache::open(folder),
        },
    };
    let Measured { mut report, plan } =
        proviso_mutate::measure(&suites, &options, &Solver::new()?)?;
    report.shard = args.shard.record("mutate", plan);
    let wanted = args.at_least.zip(report.mutation);
    report
        .gates
        .extend(wanted.map(|(percent, counts)| gate(percent, counts)));
    console.finish(report, Strictness::Lenient)
}

/// Sorted, so that all shards take them in one order.
fn confs(mut confs: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    if confs.is_empty() {
        confs = confs_under(Path::new(SUITES));
    }
    if confs.is_empty() {
        let advice = "name one, or write a suite with `proviso generate`";
        return Err(format!("there is no conf under {SUITES}/; {advice}").into());
    }
    confs.sort();
    confs.dedup();
    Ok(confs)
}

/// Links to folders are not followed, and hidden folders hold Certora's own copies.
fn confs_under(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    let within = |entry: std::fs::DirEntry| match entry.path() {
        path if entry.file_type().is_ok_and(|kind| kind.is_dir()) => confs_under(&path),
        path if path.extension().is_some_and(|it| it == "conf") => vec![path],
        _ => Vec::new(),
    };
    visible.flat_map(within).collect()
}

fn gate(
    percent: u8,
    Mutation {
        mutants, killed, ..
    }: Mutation,
) -> Gate {
    Gate {
        name: format!("at least {percent}% of the mutants are killed"),
        passed: mutants > 0 && 100 * u64::from(killed) >= u64::from(percent) * u64::from(mutants),
        output: format!("{killed} of {mutants} were killed."),
    }
}
