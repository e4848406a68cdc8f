//! The files that a report is saved to, and the baseline that it is held against.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use proviso_verdict::{Report, Strictness};
use proviso_work::{KeyBuilder, write_atomic};
use serde::Deserialize;
use serde_json::Value;

use crate::commands::Result;

#[derive(clap::Args)]
#[command(next_help_heading = "Report options")]
pub struct OutputArgs {
    /// Save the JSON report
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Save the report as one self-contained page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Save a summary, as for a pull request
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Save what needs attention as SARIF, for code scanning
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    /// Save the verdicts as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Exit 1 if a property that this JSON report proves is not proved now
    #[arg(long, value_name = "JSON")]
    baseline: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Json,
    Html,
    Markdown,
    Sarif,
    Junit,
}

#[derive(Default)]
pub struct Outputs {
    files: Vec<(Format, PathBuf)>,
    baseline: Option<Report>,
}

impl OutputArgs {
    /// Finds mistakes before any time is spent on proofs.
    pub fn prepare(self) -> Result<Outputs> {
        let asked = [
            (Format::Json, self.report),
            (Format::Html, self.html),
            (Format::Markdown, self.markdown),
            (Format::Sarif, self.sarif),
            (Format::Junit, self.junit),
        ];
        let mut files: Vec<(Format, PathBuf)> = Vec::new();
        for (format, path) in asked
            .into_iter()
            .filter_map(|(format, path)| Some((format, path?)))
        {
            let path = std::path::absolute(path)?;
            if files.iter().any(|(_, other)| *other == path) {
                return Err(format!("{} is named for two reports", path.display()).into());
            }
            format.check_replaceable(&path)?;
            files.push((format, path));
        }
        let baseline = self.baseline.as_deref().map(read_baseline).transpose()?;
        Ok(Outputs { files, baseline })
    }
}

impl Outputs {
    /// Whether a saved file would show the map of entry points, now or once it is rendered.
    pub fn show_entry_points(&self) -> bool {
        let showing = [Format::Json, Format::Html, Format::Markdown];
        self.files
            .iter()
            .any(|(format, _)| showing.contains(format))
    }

    pub fn compare(&self, report: &mut Report) {
        if let Some(baseline) = &self.baseline {
            report.compare(baseline);
        }
    }

    /// A file that cannot be written does not keep the others from it.
    pub fn save(&self, report: &Report, strictness: Strictness) -> Result<()> {
        let save = |(format, path): &(Format, PathBuf)| -> Result<()> {
            let text = format.render(report, strictness)?;
            format.check_replaceable(path)?;
            let written = if is_stream(path) {
                fs::write(path, text)
            } else {
                write_atomic(path, text)
            };
            Ok(written.map_err(|error| format!("cannot write {}: {error}", path.display()))?)
        };
        Vec::from_iter(self.files.iter().map(save))
            .into_iter()
            .collect()
    }
}

/// A pipe or a device, such as `/dev/stdout`, which must be written to rather than replaced.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir())
}

impl Format {
    fn render(self, report: &Report, strictness: Strictness) -> Result<String> {
        Ok(match self {
            Self::Json => serde_json::to_string_pretty(report)? + "\n",
            Self::Sarif => proviso_report::sarif(report, strictness),
            Self::Html => sealed(&proviso_report::html(report, strictness)),
            Self::Markdown => sealed(&proviso_report::markdown(report, strictness)),
            Self::Junit => sealed(&proviso_report::junit(
                report,
                strictness,
                SystemTime::now(),
            )),
        })
    }

    /// Only an earlier report may be replaced, and of those that people read only an unedited one.
    fn check_replaceable(self, path: &Path) -> Result<()> {
        if is_stream(path) {
            return Ok(());
        }
        let old = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            old => old.map_err(|error| format!("cannot write {}: {error}", path.display()))?,
        };
        let old = String::from_utf8_lossy(&old).replace("\r\n", "\n");
        let json = || {
            serde_json::from_str::<Value>(old.trim_start_matches('\u{feff}')).unwrap_or_default()
        };
        let is_ours = match self {
            _ if old.is_empty() => true,
            Self::Json => json()
                .as_object()
                .is_some_and(|it| it.contains_key("format") && it.contains_key("results")),
            Self::Sarif => json()["runs"][0]["tool"]["driver"]["name"] == "Proviso",
            _ => old
                .rsplit_once(SEAL)
                .is_some_and(|(body, _)| sealed(body) == old),
        };
        if is_ours {
            return Ok(());
        }
        Err(format!(
            "{} is not a report as Proviso wrote it, so it is left alone; remove it or name another file",
            path.display()
        )
        .into())
    }
}

/// Starts a comment in HTML, Markdown and XML alike.
const SEAL: &str = "\n<!-- Written by Proviso; checksum ";

fn sealed(body: &str) -> String {
    let checksum = KeyBuilder::new("report").part(body).finish().to_string();
    format!("{body}{SEAL}{} -->\n", &checksum[..16])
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
