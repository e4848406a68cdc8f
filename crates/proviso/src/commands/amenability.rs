//! `proviso amenability`: how ready a project is for automatic proof, and what should change.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use proviso_amenability::{Level, Request, Rules, Unscored, assess, text};
use proviso_project::Options;
use proviso_work::write_atomic;
use serde::Serialize;

use super::Result;
use crate::console::Console;

/// No score could be given, or it is below `--fail-below`.
const FAILED: u8 = 1;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, or one of its files
    #[arg(default_value = ".")]
    project: PathBuf,
    /// The folder of sources, from the project [default: src, contracts or .]
    #[arg(short, long, value_name = "FOLDER")]
    source: Option<PathBuf>,
    /// Score a file from `certoraRun --dump_asts` instead of compiling
    #[arg(long, value_name = "FILE")]
    ast_dump: Vec<PathBuf>,
    /// Score only this contract's code, given as Name or path:Name
    #[arg(long, value_name = "NAME")]
    contract: Vec<String>,
    /// A YAML file that replaces the weights, thresholds and hard rules
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Also write the JSON report to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Exit 1 if the level is below this: medium or high
    #[arg(long, value_name = "LEVEL")]
    fail_below: Option<Level>,
    /// Print the readable report even if stdout is not a terminal
    #[arg(long, conflicts_with = "json")]
    text: bool,
    /// Accepted for existing scripts: no model is ever called
    #[arg(long, hide = true)]
    no_llm: bool,
}

pub fn run(args: Args, console: &Console) -> Result {
    let mut console = console.clone();
    console.options.json |= !args.text && !io::stdout().is_terminal();
    let rules = args
        .weights
        .as_deref()
        .map(Rules::load)
        .transpose()?
        .unwrap_or_default();
    if !args.project.exists() {
        return Err(format!("the project {} does not exist", args.project.display()).into());
    }
    let request = Request {
        project: args.project.clone(),
        dumps: args.ast_dump.clone(),
        contracts: args.contract.clone(),
        options: Options {
            source: args.source.clone(),
            ..Options::default()
        },
    };
    match assess(&request, &rules) {
        Ok(report) => {
            publish(&report, &args, &console)?;
            console.write_styled(&text(&report))?;
            Ok(
                if args.fail_below.is_some_and(|least| report.level < least) {
                    FAILED
                } else {
                    0
                },
            )
        }
        Err(error) => {
            let Some(report) = Unscored::new(&args.project, &error) else {
                return Err(error.into());
            };
            publish(&report, &args, &console)?;
            console.error(&error.to_string());
            Ok(FAILED)
        }
    }
}

fn publish(report: &impl Serialize, args: &Args, console: &Console) -> Result<()> {
    if let Some(path) = &args.output {
        write_atomic(path, serde_json::to_string_pretty(report)? + "\n")
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(console.json(report)?)
}
