//! `proviso report`: merges saved JSON reports and shows them.

use std::fs;
use std::path::{Path, PathBuf};

use proviso_verdict::{Report, Strictness};
use serde::Deserialize;

use super::Result;
use crate::console::Console;

#[derive(clap::Args)]
pub struct Args {
    /// Reports saved from --json or --report
    #[arg(required = true, value_name = "JSON")]
    reports: Vec<PathBuf>,
    /// Exit 3 if any property is undecided
    #[arg(long)]
    strict: bool,
}

/// What must be looked at before the rest can be trusted to parse.
#[derive(Deserialize)]
struct Header {
    format: u32,
    error: Option<String>,
}

pub fn run(args: Args, console: &Console) -> Result {
    let mut merged = Report::default();
    for path in &args.reports {
        merged.merge(
            read(path)
                .map_err(|error| format!("cannot read the report {}: {error}", path.display()))?,
        );
    }
    console.finish(
        merged,
        if args.strict {
            Strictness::Strict
        } else {
            Strictness::Lenient
        },
    )
}

fn read(path: &Path) -> Result<Report> {
    let text = fs::read_to_string(path)?;
    let text = text.trim_start_matches('\u{feff}');
    let header: Header = serde_json::from_str(text)?;
    if header.format != Report::default().format {
        return Err(format!(
            "this version of Proviso does not know format {}",
            header.format
        )
        .into());
    }
    match header.error {
        Some(error) => Err(format!("its run ended with an error: {error}").into()),
        None => Ok(serde_json::from_str(text)?),
    }
}
