//! What `proviso kani` and `proviso verus` share: variables, `--report` and exit codes.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::{BoolishValueParser, OsStr, Resettable};
use proviso_rust_provers::{Error, Finished};
use proviso_verdict::{FailedFile, Report, Strictness};
use proviso_work::progress;

use super::Result;
use crate::console::Console;

/// Picks the variable that an option reads: the first of `names` that has a value. GitHub Actions
/// sets an input that was left out to the empty string, so that counts as none.
pub fn variable(names: &[&'static str]) -> Resettable<OsStr> {
    let with_value = names
        .iter()
        .find(|name| env::var_os(name).is_some_and(|value| !value.is_empty()));
    let for_help = names.iter().find(|name| env::var_os(name).is_none());
    with_value
        .or(for_help)
        .map(|name| OsStr::from(*name))
        .into()
}

/// A step that is on unless `--no-NAME` or a variable turns it off.
pub fn switch(name: &str, on: bool, off: bool) -> Result<bool> {
    if on || off {
        return Ok(on);
    }
    for (variable, means_on) in [
        (format!("INPUT_{name}"), true),
        (format!("INPUT_NO_{name}"), false),
    ] {
        match env::var(&variable)
            .unwrap_or_default()
            .to_ascii_lowercase()
            .as_str()
        {
            "" => {}
            "1" | "true" | "t" | "yes" | "y" | "on" => return Ok(means_on),
            "0" | "false" | "f" | "no" | "n" | "off" => return Ok(!means_on),
            other => return Err(format!("{variable} must be true or false, not {other:?}").into()),
        }
    }
    Ok(true)
}

#[derive(clap::Args)]
pub struct Root {
    /// The folder that pin files are relative to
    #[arg(long, env = variable(&["INPUT_REPO_ROOT"]), default_value = ".", value_name = "DIR")]
    pub repo_root: PathBuf,
}

#[derive(clap::Args)]
pub struct Verdicts {
    /// An argument for the verifier, passed on unchanged; repeatable [env: INPUT_EXTRA_ARG]
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    extra_arg: Vec<OsString>,
    /// Write a verdict for each harness or proof file to this JSON report
    #[arg(long, env = variable(&["INPUT_REPORT"]), value_name = "FILE")]
    report: Option<PathBuf>,
    /// Exit 3 if the verifier passes but something was not proved
    #[arg(long, env = variable(&["INPUT_STRICT"]), value_parser = BoolishValueParser::new())]
    strict: bool,
}

impl Verdicts {
    pub fn wanted(&self) -> bool {
        self.strict || self.report.is_some()
    }

    pub fn extra_args(&self) -> Result<Vec<OsString>> {
        match env::var("INPUT_EXTRA_ARG") {
            Err(env::VarError::NotUnicode(_)) => Err("INPUT_EXTRA_ARG is not valid UTF-8".into()),
            Ok(words) if self.extra_arg.is_empty() => {
                Ok(words.split_whitespace().map(OsString::from).collect())
            }
            _ => Ok(self.extra_arg.clone()),
        }
    }

    /// Saves the report and gives the exit status, which is the verifier's own if it failed.
    pub fn conclude(
        &self,
        verifier: &str,
        run: std::result::Result<Finished, Error>,
        console: &Console,
    ) -> Result {
        crate::interrupt::yield_if_interrupted();
        let mut report = Report::default();
        let status = match run {
            Ok(finished) => {
                report.results = finished.results;
                finished.status
            }
            Err(error) => {
                console.error(&error.to_string());
                // An earlier run's report must not be mistaken for this one's.
                report.failed_files.push(FailedFile {
                    path: verifier.into(),
                    message: error.to_string(),
                });
                error.status()
            }
        };
        if let Some(path) = &self.report {
            proviso_work::write_atomic(path, serde_json::to_string_pretty(&report)? + "\n")
                .map_err(|error| format!("cannot write the report {}: {error}", path.display()))?;
        }
        if status != 0 || !self.strict {
            return Ok(status);
        }
        for result in &report.results {
            if let proviso_verdict::Outcome::Abstain { reason, detail, .. } = &result.outcome {
                progress::note(&format!("ABSTAIN {} ({reason}): {detail}", result.property));
            }
        }
        Ok(report.exit_code(Strictness::Strict) as u8)
    }
}

/// Stdout belongs to the verifier or its installer.
pub fn refuse_json(console: &Console) -> Result<()> {
    if console.options.json {
        return Err(
            "this command prints the verifier's own output; --report FILE saves verdicts as JSON"
                .into(),
        );
    }
    Ok(())
}

pub fn read_log(path: &Path) -> Result<String> {
    let bytes =
        std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Ok(String::from_utf8_lossy(&bytes)
        .trim_start_matches('\u{feff}')
        .into())
}
