//! `proviso lint`: finds CVL that is valid, yet proves less than it seems to.

use std::path::{Path, PathBuf};

use proviso_verdict::{ExitCode, FailedFile};
use serde_json::json;

use super::Result;
use crate::console::Console;

#[derive(clap::Args)]
pub struct Args {
    /// Certora conf files. Paths in them start from the working folder, as for certoraRun
    #[arg(required = true, value_name = "CONF")]
    confs: Vec<PathBuf>,
    /// Do not report these kinds of lint
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    allow: Vec<String>,
}

pub fn run(args: Args, console: &Console) -> Result {
    let folder = Path::new(".");
    proviso_tools::distrust(folder);
    let (mut lints, mut failed) = (Vec::new(), Vec::new());
    for conf in &args.confs {
        match proviso_pipeline::lint(conf, folder) {
            Ok(found) => lints.extend(found),
            Err(error) => failed.push(FailedFile {
                path: conf.display().to_string(),
                message: error.to_string(),
            }),
        }
    }
    // Confs may share a spec.
    let mut seen = std::collections::HashSet::new();
    lints.retain(|it| {
        !args.allow.iter().any(|name| name == it.name) && seen.insert(it.text.clone())
    });
    for lint in &lints {
        let level = if lint.is_advice { "advice" } else { "warning" };
        console.say(&format!("{level}: {}\n ", lint.text))?;
    }
    for FailedFile { path, message } in &failed {
        console.say(&format!("{path}: {message}"))?;
    }
    let warnings = lints.iter().filter(|lint| !lint.is_advice).count();
    console.say(&format!(
        "Warnings: {warnings}. Advice: {}.",
        lints.len() - warnings
    ))?;
    let listed = lints.iter().map(
        |it| json!({"name": it.name, "advice": it.is_advice, "place": it.place, "text": it.text}),
    );
    console.json(&json!({"lints": Vec::from_iter(listed), "failed_files": failed}))?;
    Ok(match () {
        _ if warnings > 0 => ExitCode::Refuted,
        _ if !failed.is_empty() => ExitCode::BadInput,
        _ => ExitCode::Success,
    } as u8)
}
