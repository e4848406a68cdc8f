//! `proviso generate`: infer properties and write the suite.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use proviso_pipeline::{Generated, Options};
use proviso_verdict::{ExitCode, Finding};

use super::{Result, seconds};
use crate::console::Console;
use crate::model::ModelArgs;
use crate::settings::{Settings, variable};
use crate::wizard::Wizard;

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, or one Solidity file in it [default: .]
    project: Option<PathBuf>,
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
    /// Also write a methods block for each interface
    #[arg(long)]
    include_interfaces: bool,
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
    /// Seconds for inferring and proving; what matters most is tried first [default: 50, and more past 1,000 lines]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time_budget: Option<Duration>,
    /// Proofs to run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Ignore cached verdicts, inferences and replies of a model
    #[arg(long)]
    no_cache: bool,
    /// Ask no questions
    #[arg(short, long)]
    yes: bool,
    /// Seconds for which a finished stage stays on the screen
    #[arg(long, value_name = "SECONDS", value_parser = pause, default_value = "0")]
    stage_delay: Duration,
    /// Show all that a model CLI or certoraRun prints, and backtraces [env: PROVISO_DEBUG]
    #[arg(long)]
    debug: bool,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum ViaIr {
    Auto,
    On,
    Off,
}

fn pause(text: &str) -> Result<Duration> {
    match text.parse::<f64>() {
        Ok(0.0) => Ok(Duration::ZERO),
        _ => seconds(text),
    }
}

impl Args {
    pub fn project(&self) -> &Path {
        self.project.as_deref().unwrap_or(Path::new("."))
    }

    pub fn wizard(&self, console: &Console) -> Option<Wizard> {
        Wizard::unless(self.yes || console.options.json)
    }

    /// On a terminal, asks for what the flags leave open. Settings may make `console` verbose.
    pub fn options(mut self, console: &mut Console) -> Result<Options> {
        let wizard = self.wizard(console);
        if let Some(wizard) = wizard {
            wizard.path(&mut self.project, "Project folder", ".")?;
            wizard.path(
                &mut self.source,
                "Source folder, from the project",
                "found by itself",
            )?;
            wizard.path(&mut self.output, "Folder that gets certora/", "the project")?;
        }
        let project = self.project().to_owned();
        let settings = Settings::load(&project)?;
        console.options.verbose |= settings.minimal_output == Some(false);
        let is_on =
            |value: String| ["1", "true", "yes", "on", "debug"].contains(&&*value.to_lowercase());
        let debug = self.debug || variable("DEBUG").is_some_and(is_on);
        crate::DEBUG.store(debug, Ordering::Relaxed);
        let model = self.model.options(&project, &settings, wizard)?;
        let via_ir = (self.via_ir != ViaIr::Auto).then_some(self.via_ir == ViaIr::On);
        Ok(Options {
            project,
            compile: proviso_pipeline::CompileOptions {
                source: self.source,
                full_scan: self.full_scan,
                via_ir,
                ..Default::default()
            },
            output: self.output,
            include: self.include,
            exclude: self.exclude,
            every_contract: model.is_some(),
            timeout: self.timeout,
            time_budget: self.time_budget,
            jobs: self.jobs.map(usize::from),
            no_cache: self.no_cache,
            protocols: self.protocol,
            setup: self.setup,
            interfaces: self.include_interfaces,
            model,
            stage_delay: self.stage_delay,
            debug,
            checking: None,
        })
    }
}

pub fn generate(options: &Options, console: &Console) -> Result<Generated> {
    let mut generated = proviso_pipeline::generate(options)?;
    if console.options.verbose {
        generated.report.notes.append(&mut generated.discarded);
    }
    Ok(generated)
}

pub fn run(args: Args, console: &Console) -> Result {
    let console = &mut console.clone();
    let generated = generate(&args.options(console)?, console)?;
    let (report, confs) = (&generated.report, generated.confs());
    for file in &report.failed_files {
        console.say(&format!("{}: {}", file.path, file.message))?;
    }
    for (conf, contract, properties) in &confs {
        console.say(&format!(
            "{contract}: {properties} properties in {}",
            conf.display()
        ))?;
    }
    for methods in &generated.interfaces {
        console.say(&format!("A methods block is in {}", methods.display()))?;
    }
    for failure in &report.gates {
        console.say(&format!("{}: {}", failure.name, failure.output))?;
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
    console.json(report)?;
    let code = match () {
        _ if report.findings.iter().any(Finding::is_alarm) => ExitCode::Refuted,
        _ if !report.gates.is_empty() => ExitCode::Refuted,
        _ if !report.failed_files.is_empty() => ExitCode::BadInput,
        _ if confs.is_empty() && generated.interfaces.is_empty() => ExitCode::Undecided,
        _ => ExitCode::Success,
    };
    Ok(code as u8)
}
