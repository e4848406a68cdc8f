//! Groups jobs into runs of solc, and finds out which job an error belongs to.

use std::collections::BTreeMap;

use proviso_tools::{Error as ToolError, Solc};
use proviso_work::progress::Stage;
use proviso_work::{UnitError, default_jobs, run_units, run_waiting_units};

use super::batch::Batch;
use super::cache::{Cache, Opened};
use super::job::Job;
use super::output::{Diagnostic, Output};
use super::request::requests;
use crate::{Build, Error, Settings};

/// How many of a file's errors are shown.
const MAX_ERRORS: usize = 10;

/// Each takes hundreds of megabytes.
const MAX_COMPILERS: usize = 4;

/// A job with its place in the results.
type Numbered<'a> = (usize, &'a Job<'a>);
type Outcomes = Vec<(usize, Result<Build, String>)>;

/// Each job's build, or the message that it failed with.
pub(super) fn run(jobs: &[&Job], cache: &Cache) -> Result<Vec<Result<Build, String>>, Error> {
    let mut outcomes = Outcomes::new();
    let mut opened = Opened::new();
    let mut by_settings: BTreeMap<&Settings, Vec<Numbered>> = BTreeMap::new();
    for (number, &job) in jobs.iter().enumerate() {
        if let Some(batch) = cache.find(job, &mut opened) {
            outcomes.push((number, batch.build(job)));
        } else if let Some(message) = cache.find_refusal(job) {
            outcomes.push((number, Err(message + &hint(job))));
        } else {
            by_settings
                .entry(&job.settings)
                .or_default()
                .push((number, job));
        }
    }
    let groups: Vec<_> = by_settings.into_values().flat_map(divide).collect();
    let missed: usize = groups.iter().map(Vec::len).sum();
    let stage = (missed > 0).then(|| Stage::start(&title(missed, groups[0][0].1), 0));
    let mut no_compiler = None;
    let results = run_units(&groups, compilers(), |group| {
        let solc = Solc::exact(group[0].1.solc())?;
        compile(&solc, group.clone(), cache)
    });
    drop(stage);
    for (group, result) in groups.iter().zip(results) {
        match result {
            Ok(Ok(done)) => outcomes.extend(done),
            Ok(Err(ToolError::Interrupted)) => {
                return Err(ToolError::Interrupted.into());
            }
            Ok(Err(error)) => {
                outcomes.extend(
                    group
                        .iter()
                        .map(|(number, _)| (*number, Err(error.to_string()))),
                );
                no_compiler = Some(error);
            }
            Err(error) => return Err(Error::Compile(error.to_string())),
        }
    }
    // One missing compiler fails only its files, but if nothing compiled the set-up is at fault.
    if let Some(error) =
        no_compiler.filter(|_| outcomes.iter().all(|(_, outcome)| outcome.is_err()))
    {
        return Err(error.into());
    }
    outcomes.sort_by_key(|(number, _)| *number);
    Ok(outcomes.into_iter().map(|(_, outcome)| outcome).collect())
}

fn title(jobs: usize, first: &Job) -> String {
    match jobs {
        1 => format!("Compiling {}", first.files.join(", ")),
        _ => format!("Compiling {jobs} files"),
    }
}

/// Shares out jobs with the same settings, if they generate enough code to be worth more compilers.
fn divide(jobs: Vec<Numbered>) -> Vec<Vec<Numbered>> {
    let worth_a_compiler = if jobs[0].1.settings.via_ir { 2 } else { 8 };
    let (heavy, light): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|(_, job)| job.needs_code());
    let count = (heavy.len() / worth_a_compiler).clamp(1, compilers());
    // Neighbours in a sorted list of files tend to import the same things.
    let share =
        |part: usize| heavy[part * heavy.len() / count..(part + 1) * heavy.len() / count].to_vec();
    let mut groups: Vec<_> = (0..count).map(share).collect();
    groups[0].extend(light);
    groups
}

fn compilers() -> usize {
    default_jobs().min(MAX_COMPILERS)
}

/// solc gives nothing if anything fails, so this sets failing jobs aside and tries the rest again.
fn compile(solc: &Solc, group: Vec<Numbered>, cache: &Cache) -> Result<Outcomes, ToolError> {
    let mut outcomes = Outcomes::new();
    let mut pending = vec![group];
    while let Some(mut group) = pending.pop() {
        let jobs: Vec<_> = group.iter().map(|(_, job)| *job).collect();
        let refusal = match attempt(solc, &jobs)? {
            Ok(batch) => {
                cache.store(&batch, &jobs);
                outcomes.extend(
                    group
                        .iter()
                        .map(|(number, job)| (*number, batch.build(job))),
                );
                continue;
            }
            Err(refusal) => refusal,
        };
        group.retain(|(number, job)| {
            let message = refusal.message_for(job, jobs.len() == 1);
            if let Some(message) = &message {
                if matches!(refusal, Refusal::Errors(_)) {
                    cache.store_refusal(job, message);
                }
                outcomes.push((*number, Err(message.clone() + &hint(job))));
            }
            message.is_none()
        });
        if group.len() == jobs.len() {
            // The likely culprits go on together. If that is all or none of the jobs, halve them.
            group.sort_by_cached_key(|(_, job)| refusal.suspects(job));
            let cut = match group.partition_point(|(_, job)| !refusal.suspects(job)) {
                cut if cut == 0 || cut == group.len() => group.len() / 2,
                cut => cut,
            };
            pending.push(group.split_off(cut));
        }
        pending.extend((!group.is_empty()).then_some(group));
    }
    Ok(outcomes)
}

enum Refusal {
    Errors(Vec<Diagnostic>),
    /// No verdict on the sources, so it may not happen again.
    Crash(String),
}

impl Refusal {
    fn suspects(&self, job: &Job) -> bool {
        let may_cause =
            |error: &Diagnostic| error.file().is_none_or(|file| job.closure.contains(file));
        job.needs_code()
            && match self {
                Refusal::Errors(errors) => errors.iter().any(may_cause),
                Refusal::Crash(_) => true,
            }
    }

    /// What it says of `job`, if it is certain to concern that job.
    fn message_for(&self, job: &Job, was_alone: bool) -> Option<String> {
        let errors = match self {
            Refusal::Crash(message) => return was_alone.then(|| message.clone()),
            Refusal::Errors(errors) => errors,
        };
        let is_its_own = |error: &&Diagnostic| {
            was_alone
                || error
                    .faulty_file()
                    .is_some_and(|file| job.closure.contains(file))
        };
        let own: Vec<_> = errors
            .iter()
            .filter(is_its_own)
            .map(Diagnostic::text)
            .collect();
        let mut message = own[..own.len().min(MAX_ERRORS)].join("\n\n");
        if own.len() > MAX_ERRORS {
            message += &format!("\n\nand {} more errors", own.len() - MAX_ERRORS);
        }
        (!own.is_empty()).then_some(message)
    }
}

fn attempt(solc: &Solc, jobs: &[&Job]) -> Result<Result<Batch, Refusal>, ToolError> {
    let crash = |message: String| Ok(Err(Refusal::Crash(message)));
    let files: BTreeMap<_, _> = jobs
        .iter()
        .flat_map(|job| job.graph.files(&job.closure))
        .collect();
    let requests = requests(jobs, &files);
    let mut answers = Vec::new();
    for answer in run_waiting_units(&requests, compilers(), |request| {
        solc.standard_json(request)
    }) {
        match answer {
            Ok(Ok(answer)) => answers.push(answer),
            Ok(Err(error @ ToolError::Failed { .. })) => return crash(error.to_string()),
            Ok(Err(error)) => return Err(error),
            Err(UnitError::Cancelled) => return Err(ToolError::Interrupted),
            Err(panic) => return crash(panic.to_string()),
        }
    }
    let mut output = Output::default();
    for answer in &answers {
        let mut part: Output = match serde_json::from_slice(answer) {
            Ok(part) => part,
            Err(error) => return crash(format!("solc's answer is unreadable: {error}")),
        };
        part.errors.retain(Diagnostic::is_error);
        if !part.errors.is_empty() {
            return Ok(Err(Refusal::Errors(part.errors)));
        }
        output.sources.extend(part.sources);
        output.contracts.extend(part.contracts);
    }
    Ok(Batch::new(output, &files, &jobs[0].settings).map_err(Refusal::Crash))
}

/// Why imports could not be read, which solc cannot know.
fn hint(job: &Job) -> String {
    let problems = job
        .closure
        .iter()
        .filter_map(|name| job.graph.problem(name));
    let problems: Vec<_> = problems.take(MAX_ERRORS).collect();
    if problems.is_empty() {
        return String::new();
    }
    format!(
        "\n\n{}\nAre the dependencies installed (`npm install`, `git submodule update --init --recursive`)?",
        problems.join("\n")
    )
}
