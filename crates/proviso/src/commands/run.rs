//! `proviso run`: infer properties, write the suite, prove it and report.

use std::time::Duration;

use proviso_pipeline::Checking;
use proviso_verdict::Strictness;

use super::{Result, generate, seconds};
use crate::console::Console;

#[derive(clap::Args)]
#[group(id = "run")]
pub struct Args {
    #[command(flatten)]
    generate: generate::Args,
    /// Exit with 3 if a property is left undecided
    #[arg(long)]
    strict: bool,
    /// Have certoraRun check the suite, installing it if need be [default: if it is installed]
    #[arg(long, overrides_with = "no_run_check", help_heading = "Certora")]
    run_check: bool,
    /// Do not have certoraRun check the suite
    #[arg(long, help_heading = "Certora")]
    no_run_check: bool,
    /// Send the suite and the code to Certora, if every conf passes the check
    #[arg(
        long,
        overrides_with = "no_submit",
        conflicts_with = "watch",
        help_heading = "Certora"
    )]
    submit: bool,
    /// Send nothing to Certora; this is the default
    #[arg(long, help_heading = "Certora")]
    no_submit: bool,
    /// Seconds for one check or submission [default: no limit]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Certora")]
    certora_timeout: Option<Duration>,
}

impl Args {
    pub fn project(&self) -> &std::path::Path {
        self.generate.project()
    }
}

pub fn run(mut args: Args, console: &Console) -> Result {
    let console = &mut console.clone();
    let wizard = args.generate.wizard(console);
    let mut options = args.generate.options(console)?;
    if let Some(wizard) = wizard.filter(|_| !args.submit && !args.no_run_check) {
        let question = "Have certoraRun check the suite here, installing it if need be?";
        args.run_check = args.run_check || wizard.confirm(question, true)?;
        args.no_run_check = !args.run_check;
        let question = "Send the suite and the code to Certora?";
        args.submit = args.run_check && !args.no_submit && wizard.confirm(question, false)?;
    }
    let installs = args.run_check || args.submit;
    let checks = installs
        || !args.no_run_check && {
            // So that a certoraRun in the project does not count.
            proviso_project::Project::open(&options.project, &options.compile)?;
            proviso_tools::certora::find().is_some()
        };
    options.checking = checks.then_some(Checking {
        installs,
        submits: args.submit,
        limit: args.certora_timeout,
    });

    let mut generated = generate::generate(&options, console)?;
    // A model's repairs change the suite, so then the verdicts wait for the check.
    let early = options.model.is_some().then(|| generated.check());
    let mut report = generated.prove()?;
    if checks && early.as_ref().is_none_or(|checked| checked.is_err()) {
        console.show_verdicts(&mut report)?;
    }
    let checked = early.unwrap_or_else(|| generated.check())?;
    report.gates.extend(checked.gates);
    let strictness = match args.strict {
        true => Strictness::Strict,
        false => Strictness::Lenient,
    };
    let status = console.finish(report, strictness)?;
    checked
        .lines
        .iter()
        .try_for_each(|line| console.say(line))?;
    Ok(status)
}
