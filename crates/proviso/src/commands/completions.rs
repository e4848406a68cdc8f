//! `proviso completions`: prints a shell's completion script.

use clap::CommandFactory;
use clap_complete::Shell;
use proviso_verdict::ExitCode;

use super::Result;
use crate::console::Console;

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, console: &Console) -> Result {
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut crate::Cli::command(),
        "proviso",
        &mut script,
    );
    let script = String::from_utf8(script)?;
    console.write_styled(&script)?;
    console.json(&serde_json::json!({ "script": script }))?;
    Ok(ExitCode::Success as u8)
}
