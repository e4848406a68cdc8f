//! Has Certora's own tool compile and type-check a conf. Nothing is submitted.

use std::path::{Path, PathBuf};
use std::time::Duration;

use proviso_cvl::Conf;
use proviso_verdict::Gate;

const LIMIT: Duration = Duration::from_secs(30 * 60);
/// The end of its output says what went wrong.
const LINES_KEPT: usize = 40;

/// `certoraRun`, if the user has it.
pub fn program() -> Option<PathBuf> {
    proviso_tools::find_program("certoraRun")
}

/// A program that the check of a conf needs and the user lacks.
pub fn missing(conf: &Conf) -> Option<&str> {
    let needed = [conf.solc.all.as_deref().unwrap_or("solc"), "java"];
    needed
        .into_iter()
        .find(|name| proviso_tools::find_program(name).is_none())
}

/// `conf` is a path from `root`.
pub fn check(program: &Path, root: &Path, conf: &Path) -> Result<Gate, proviso_tools::Error> {
    let mut command = proviso_tools::command(program);
    command
        .current_dir(root)
        .arg(conf)
        .arg("--compilation_steps_only");
    let output = proviso_tools::run(&mut command, &[], Some(LIMIT))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let lines: Vec<&str> = text.lines().collect();
    Ok(Gate {
        name: format!("certoraRun {} --compilation_steps_only", conf.display()),
        passed: output.status.success(),
        output: lines[lines.len().saturating_sub(LINES_KEPT)..].join("\n"),
    })
}
