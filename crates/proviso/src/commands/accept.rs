//! `proviso accept`: keep a finding from failing later runs.

use std::path::PathBuf;

use proviso_pipeline::Accepted;
use proviso_verdict::ExitCode;

use super::{Result, root_of};
use crate::console::Console;

#[derive(clap::Args)]
pub struct Args {
    /// The finding's id, as the report gives it: CONTRACT.PROPERTY.METHOD
    id: String,
    /// The project's folder
    #[arg(default_value = ".")]
    project: PathBuf,
    /// Why it is no bug; every report shows this
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The folder that holds certora/ [default: the project]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, console: &Console) -> Result {
    let output = args.output.map_or_else(|| root_of(&args.project), Ok)?;
    let path = Accepted::read(&output)?.add(&args.id, &args.reason)?;
    console.say(&format!("Accepted {} in {}", args.id, path.display()))?;
    Ok(ExitCode::Success as u8)
}
