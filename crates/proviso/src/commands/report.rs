//! `proviso report`: merges saved JSON reports and shows them.

use std::path::PathBuf;

use proviso_verdict::{Report, Strictness};

use super::Result;
use crate::console::Console;
use crate::outputs::read_report;

#[derive(clap::Args)]
pub struct Args {
    /// Reports saved from --json or --report. Give all the shards of a run
    #[arg(required = true, value_name = "JSON")]
    reports: Vec<PathBuf>,
    /// Exit 3 if any property is undecided, as for the shards of prove and test
    #[arg(long)]
    strict: bool,
}

pub fn run(args: Args, console: &Console) -> Result {
    let read = |path: &PathBuf| Ok((path.display().to_string(), read_report(path)?));
    let reports: Vec<_> = args.reports.iter().map(read).collect::<Result<_>>()?;
    // Merged shards exit as the unsharded run would have.
    let was_strict = |(_, report): &(_, Report)| {
        let shard = report.shard.as_ref();
        shard.is_some_and(|shard| ["prove", "test"].contains(&shard.command.as_str()))
    };
    let strictness = if args.strict || reports.iter().any(was_strict) {
        Strictness::Strict
    } else {
        Strictness::Lenient
    };
    console.finish(Report::join(reports)?, strictness)
}
