//! `proviso generate`: infer properties and write the suite.

use std::path::PathBuf;
use std::time::Duration;

use proviso_pipeline::{Generated, Options};
use proviso_verdict::{ExitCode, Finding};

use super::{Result, seconds};
use crate::console::Console;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, or one Solidity file in it
    #[arg(default_value = ".")]
    pub project: PathBuf,
    /// The folder of sources, from the project [default: src, else contracts, else the project]
    #[arg(short, long, value_name = "DIR")]
    source: Option<PathBuf>,
    /// Scan all of the source folder, even if it holds a src or contracts folder
    #[arg(long)]
    full_scan: bool,
    /// The folder that gets certora/ [default: the project]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Only these contracts, files or folders; * stands for anything
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    include: Vec<String>,
    /// Leave out these contracts, files or folders
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Protocol profiles, such as lending or vault [default: chosen from the code]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    protocol: Vec<String>,
    /// A Foundry test or script that deploys the contracts
    #[arg(long, value_name = "FILE[:CONTRACT]")]
    setup: Option<String>,
    /// Whether to compile via IR; auto follows the project
    #[arg(long, value_enum, default_value = "auto")]
    via_ir: ViaIr,
    /// Seconds for the hardest single proof of a guess [default: 20]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Seconds for inferring and proving; what matters most is tried first
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_budget: Option<Duration>,
    /// Proofs to run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Ignore cached verdicts
    #[arg(long)]
    no_cache: bool,
    /// Ask no questions
    #[arg(short, long)]
    yes: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ViaIr {
    Auto,
    On,
    Off,
}

impl Args {
    pub fn options(self) -> Options {
        let via_ir = (self.via_ir != ViaIr::Auto).then_some(self.via_ir == ViaIr::On);
        Options {
            project: self.project,
            compile: proviso_pipeline::CompileOptions {
                source: self.source,
                full_scan: self.full_scan,
                via_ir,
                ..Default::default()
            },
            output: self.output,
            include: self.include,
            exclude: self.exclude,
            timeout: self.timeout,
            time_budget: self.time_budget,
            jobs: self.jobs.map(usize::from),
            no_cache: self.no_cache,
            protocols: self.protocol,
            setup: self.setup,
            ..Options::default()
        }
    }

    pub fn generate(self, console: &Console) -> Result<Generated> {
        let mut generated = proviso_pipeline::generate(&self.options())?;
        if console.options.verbose {
            generated.report.notes.append(&mut generated.discarded);
        }
        Ok(generated)
    }
}

pub fn run(args: Args, console: &Console) -> Result {
    let Generated { report, suites, .. } = args.generate(console)?;
    for file in &report.failed_files {
        console.say(&format!("{}: {}", file.path, file.message))?;
    }
    for (conf, inferred) in &suites {
        console.say(&format!(
            "{}: {} properties in {}",
            inferred.conf.contract,
            inferred.properties.len(),
            conf.display()
        ))?;
    }
    for finding in &report.findings {
        let test = finding
            .test
            .as_ref()
            .map(|test| format!(" See {test}."))
            .unwrap_or_default();
        console.say(&format!(
            "Finding in {}: {} is broken. {}{test}",
            finding.contract, finding.property, finding.explanation
        ))?;
    }
    let written = report
        .written
        .iter()
        .filter(|_| console.options.verbose)
        .map(|path| format!("Wrote {path}"));
    for line in report.notes.iter().cloned().chain(written) {
        console.say(&line)?;
    }
    console.json(&report)?;
    let code = match () {
        _ if report.findings.iter().any(Finding::is_alarm) => ExitCode::Refuted,
        _ if !report.failed_files.is_empty() => ExitCode::BadInput,
        _ if suites.is_empty() => ExitCode::Undecided,
        _ => ExitCode::Success,
    };
    Ok(code as u8)
}
