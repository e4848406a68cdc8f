//! Results go to stdout and everything else to stderr. With `--json`, stdout gets exactly one object.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use proviso_report::{Detail, printable_lines};
use proviso_verdict::{ExitCode, Report, Strictness};
use serde::Serialize;

use crate::outputs::Outputs;
use crate::progress::Progress;
use crate::{commands, interrupt};

#[derive(Clone, Copy, Debug, Default, clap::Args)]
#[command(next_help_heading = "General options")]
pub struct GlobalOptions {
    /// Print one JSON object instead of text
    #[arg(long, global = true)]
    pub json: bool,
    /// Never download or install a tool
    #[arg(long, global = true, env = "PROVISO_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    pub offline: bool,
    /// Show every method, value and written file
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Show no progress
    #[arg(short, long, global = true)]
    pub quiet: bool,
}

#[derive(Clone)]
pub struct Console {
    pub options: GlobalOptions,
    progress: Progress,
    started: Instant,
    /// Whether the results have been printed, as text or as the one JSON object.
    answered: Arc<AtomicBool>,
    pub outputs: Arc<Outputs>,
}

impl Console {
    pub fn new(options: GlobalOptions) -> Self {
        let progress = Progress::start(options.quiet);
        Self {
            options,
            progress,
            started: Instant::now(),
            answered: Arc::default(),
            outputs: Arc::default(),
        }
    }

    /// A console that also saves the report, and compares it with a baseline.
    pub fn with_outputs(&self, outputs: Outputs) -> Self {
        Self {
            outputs: Arc::new(outputs),
            ..self.clone()
        }
    }

    /// Shows the verdicts as text ahead of slower work. [`Self::finish`] then adds only the gates.
    pub fn show_verdicts(&self, report: &mut Report) -> io::Result<()> {
        report.resolve();
        self.outputs.compare(report);
        // A saved report keeps the time of its own run.
        let total = report.seconds.entry("total".into()).or_default();
        *total = total.max(self.started.elapsed().as_secs_f64());
        if self.options.json || self.answered.swap(true, Ordering::SeqCst) {
            return Ok(());
        }
        let detail = if self.options.verbose {
            Detail::Full
        } else {
            Detail::Brief
        };
        self.write_styled(&proviso_report::text(report, detail))
    }

    /// Resolves and prints the report, and gives the exit status that it calls for.
    pub fn finish(&self, mut report: Report, strictness: Strictness) -> commands::Result {
        if self.answered.load(Ordering::SeqCst) {
            self.write_styled(&proviso_report::gates_text(&report))?;
        }
        self.show_verdicts(&mut report)?;
        interrupt::yield_if_interrupted();
        let saved = self.outputs.save(&report, strictness);
        // The verdicts are shown even if a file could not be saved.
        self.json(&report)?;
        saved?;
        Ok(report.exit_code(strictness) as u8)
    }

    /// Prints a line of results, unless JSON was asked for.
    pub fn say(&self, text: &str) -> io::Result<()> {
        self.write_styled(&format!("{}\n", printable_lines(text)))
    }

    /// Like [`Self::say`], for text that is already escaped and may carry colours.
    pub fn write_styled(&self, text: &str) -> io::Result<()> {
        interrupt::yield_if_interrupted();
        if self.options.json {
            return Ok(());
        }
        self.progress
            .suspend(|| write_out(anstream::stdout().lock(), text))
    }

    /// Prints the run's one JSON object, if JSON was asked for.
    pub fn json(&self, value: &impl Serialize) -> io::Result<()> {
        interrupt::yield_if_interrupted();
        self.write_json(value)
    }

    fn write_json(&self, value: &impl Serialize) -> io::Result<()> {
        if !self.options.json || self.answered.swap(true, Ordering::SeqCst) {
            return Ok(());
        }
        let text = serde_json::to_string_pretty(value)? + "\n";
        self.progress
            .suspend(|| write_out(io::stdout().lock(), &text))
    }

    /// Reports why the run ends without results.
    pub fn error(&self, message: &str) {
        self.progress.clear();
        // If these fail too, only the exit status is left to tell.
        let _ = writeln!(io::stderr(), "error: {}", printable_lines(message));
        let _ = self.write_json(&ErrorReport {
            error: message,
            report: Report::default(),
        });
    }
}

/// Has the report's fields too, so that a script can read either alike.
#[derive(Serialize)]
struct ErrorReport<'a> {
    error: &'a str,
    #[serde(flatten)]
    report: Report,
}

/// Prints help, the version or a usage error.
pub fn usage(error: &clap::Error) -> u8 {
    let _ = error.print();
    if !error.use_stderr() {
        return ExitCode::Success as u8;
    }
    // The arguments did not parse, so look for the flag itself.
    let json = std::env::args_os()
        .take_while(|arg| arg != "--")
        .any(|arg| arg == "--json");
    let console = Console::new(GlobalOptions {
        json,
        ..GlobalOptions::default()
    });
    let message = error.to_string();
    let error = message.trim_start_matches("error: ").trim_end();
    let _ = console.write_json(&ErrorReport {
        error,
        report: Report::default(),
    });
    ExitCode::BadInput as u8
}

/// A reader that has seen enough, like `head`, is no error.
fn write_out(mut stdout: impl Write, text: &str) -> io::Result<()> {
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(io::Error::new(
            error.kind(),
            format!("cannot write the results: {error}"),
        )),
        _ => Ok(()),
    }
}
