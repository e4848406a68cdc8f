//! `proviso amenability`: how ready a project is for automatic proof, and what should change.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use proviso_agent::{Client, RUBRIC_VERSION};
use proviso_amenability::{Level, Report, Request, Rules, Unscored, assess, text};
use proviso_project::{Options, Project};
use proviso_suite::{Journal, Key};
use proviso_work::progress::note;
use proviso_work::{Cache, Deadline, write_atomic};
use serde::Serialize;

use super::Result;
use crate::console::Console;
use crate::model::CliArgs;
use crate::settings::Settings;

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
    /// Send the report and excerpts of the code to a model for a second opinion
    #[arg(long)]
    judge: bool,
    /// The version of the judge's rubric
    #[arg(long, value_name = "V", value_parser = [RUBRIC_VERSION])]
    rubric_version: Option<String>,
    /// Call no model, even with --judge
    #[arg(long)]
    no_llm: bool,
    #[command(flatten)]
    cli: CliArgs,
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
        Ok(mut report) => {
            if args.judge
                && !args.no_llm
                && let Err(error) = judge(&mut report, &args)
            {
                let warning = format!("the judge failed, so this is the static result: {error}");
                note(&format!("Warning: {warning}"));
                report.notes.push(warning);
            }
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

fn judge(report: &mut Report, args: &Args) -> Result<()> {
    let root = Project::open(&args.project, &Options::default())?.root;
    let cli = args.cli.find(&root, &Settings::load(&root)?, None)?;
    let journal = Journal::new(None, Key::find(&root), false).into();
    let client = Client::new(cli, journal, Cache::open(&root), Deadline::never(), None);
    Ok(proviso_agent::judge(
        &client,
        report,
        &root,
        args.cli.ai_timeout,
    )?)
}

fn publish(report: &impl Serialize, args: &Args, console: &Console) -> Result<()> {
    if let Some(path) = &args.output {
        write_atomic(path, serde_json::to_string_pretty(report)? + "\n")
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(console.json(report)?)
}
