//! The files that a report is saved to, and the baseline that it is held against.

use std::fs;
use std::path::{Path, PathBuf};

use proviso_verdict::{Report, Strictness};
use proviso_work::write_atomic;
use serde::Deserialize;

use crate::commands::Result;

#[derive(clap::Args)]
#[command(next_help_heading = "Report options")]
pub struct OutputArgs {
    /// Save the JSON report
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Exit 1 if a property that this JSON report proves is not proved now
    #[arg(long, value_name = "JSON")]
    baseline: Option<PathBuf>,
}

#[derive(Default)]
pub struct Outputs {
    report: Option<PathBuf>,
    baseline: Option<Report>,
}

impl OutputArgs {
    /// Finds mistakes before any time is spent on proofs.
    pub fn prepare(self) -> Result<Outputs> {
        let baseline = self.baseline.as_deref().map(read_baseline).transpose()?;
        Ok(Outputs {
            report: self.report,
            baseline,
        })
    }
}

impl Outputs {
    pub fn compare(&self, report: &mut Report) {
        if let Some(baseline) = &self.baseline {
            report.compare(baseline);
        }
    }

    pub fn save(&self, report: &Report, _: Strictness) -> Result<()> {
        if let Some(path) = &self.report {
            write_atomic(path, serde_json::to_string_pretty(report)? + "\n")
                .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        Ok(())
    }
}

fn read_baseline(path: &Path) -> Result<Report> {
    let mut baseline = Report::join([(path.display().to_string(), read_report(path)?)])?;
    baseline.resolve();
    Ok(baseline)
}

/// What must be looked at before the rest can be trusted to parse.
#[derive(Deserialize)]
struct Header {
    format: u32,
    error: Option<String>,
}

pub fn read_report(path: &Path) -> Result<Report> {
    let read = || -> Result<Report> {
        let text = fs::read_to_string(path)?;
        let text = text.trim_start_matches('\u{feff}');
        let Header { format, error } = serde_json::from_str(text)?;
        if format != Report::default().format {
            return Err(format!("this version of Proviso does not know format {format}").into());
        }
        match error {
            Some(error) => Err(format!("its run ended with an error: {error}").into()),
            None => Ok(serde_json::from_str(text)?),
        }
    };
    read().map_err(|error| format!("cannot read the report {}: {error}", path.display()).into())
}
