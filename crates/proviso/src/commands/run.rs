//! `proviso run`: infer properties, write the suite, prove it and report.

use proviso_verdict::Strictness;

use super::{Result, generate};
use crate::console::Console;

#[derive(clap::Args)]
#[group(id = "run")]
pub struct Args {
    #[command(flatten)]
    generate: generate::Args,
    /// Fail unless certoraRun can check the suite [default: check if it is installed]
    #[arg(long, overrides_with = "no_run_check")]
    run_check: bool,
    /// Do not have certoraRun check the suite
    #[arg(long)]
    no_run_check: bool,
    /// Exit with 3 if a property is left undecided
    #[arg(long)]
    strict: bool,
}

impl Args {
    pub fn project(&self) -> &std::path::Path {
        &self.generate.project
    }
}

pub fn run(args: Args, console: &Console) -> Result {
    let generated = args.generate.generate(console)?;
    let mut report = generated.prove()?;
    let lacks = generated.gate_lacks();
    if args.run_check || !args.no_run_check && lacks.is_none() {
        console.show_verdicts(&mut report)?;
        if let Some(program) = lacks {
            return Err(format!("--run-check needs {program} on PATH").into());
        }
        report.gates = generated.gates()?;
    }
    console.finish(
        report,
        if args.strict {
            Strictness::Strict
        } else {
            Strictness::Lenient
        },
    )
}
