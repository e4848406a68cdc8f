//! Groups jobs into runs of solc, and finds out which job an error belongs to.

use std::collections::BTreeMap;

use proviso_tools::Solc;
use proviso_work::{default_jobs, run_units};

use super::batch::Batch;
use super::cache::{Cache, Opened};
use super::job::Job;
use super::output::{Diagnostic, Output};
use super::request::standard_json;
use crate::{Build, Error, Settings};

/// How many of a file's errors are shown.
const MAX_ERRORS: usize = 10;

/// A job with its place in the results.
type Numbered<'a> = (usize, &'a Job<'a>);
type Outcomes = Vec<(usize, Result<Build, String>)>;

/// Each job's build, or the message that it failed with.
pub(super) fn run(jobs: &[&Job], cache: &Cache) -> Result<Vec<Result<Build, String>>, Error> {
    let mut outcomes = Outcomes::new();
    let mut opened = Opened::new();
    let mut by_settings: BTreeMap<&Settings, Vec<Numbered>> = BTreeMap::new();
    for (number, &job) in jobs.iter().enumerate() {
        match cache.find(job, &mut opened) {
            Some(batch) => outcomes.push((number, batch.build(job))),
            None => by_settings
                .entry(&job.settings)
                .or_default()
                .push((number, job)),
        }
    }
    let groups: Vec<_> = by_settings.into_values().collect();
    let mut no_compiler = None;
    let results = run_units(&groups, default_jobs(), |group| {
        let solc = Solc::exact(group[0].1.solc())?;
        compile(&solc, group.clone(), cache)
    });
    for (group, result) in groups.iter().zip(results) {
        match result {
            Ok(Ok(done)) => outcomes.extend(done),
            Ok(Err(proviso_tools::Error::Interrupted)) => {
                return Err(proviso_tools::Error::Interrupted.into());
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

/// solc gives nothing if anything fails, so this sets failing jobs aside and tries the rest again.
fn compile(
    solc: &Solc,
    group: Vec<Numbered>,
    cache: &Cache,
) -> Result<Outcomes, proviso_tools::Error> {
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
            let is_its_own = |(file, _): &&(Option<String>, String)| {
                jobs.len() == 1
                    || file
                        .as_deref()
                        .is_some_and(|file| job.closure.contains(file))
            };
            let own: Vec<_> = refusal
                .iter()
                .filter(is_its_own)
                .map(|(_, text)| text.as_str())
                .collect();
            if !own.is_empty() {
                outcomes.push((*number, Err(message(job, &own))));
            }
            own.is_empty()
        });
        if group.len() == jobs.len() {
            pending.push(group.split_off(group.len() / 2));
        }
        pending.extend((!group.is_empty()).then_some(group));
    }
    Ok(outcomes)
}

/// At least one error, each after the file at fault if that is known.
type Refusal = Vec<(Option<String>, String)>;

fn attempt(solc: &Solc, jobs: &[&Job]) -> Result<Result<Batch, Refusal>, proviso_tools::Error> {
    let refuse = |text: String| Ok(Err(vec![(None, text)]));
    let files: BTreeMap<_, _> = jobs
        .iter()
        .flat_map(|job| job.graph.files(&job.closure))
        .collect();
    let answer = match solc.standard_json(&standard_json(jobs, &files)) {
        Ok(answer) => answer,
        // Some sources crash the compiler.
        Err(crash @ proviso_tools::Error::Failed { .. }) => return refuse(crash.to_string()),
        Err(error) => return Err(error),
    };
    let output: Output = match serde_json::from_slice(&answer) {
        Ok(output) => output,
        Err(error) => return refuse(format!("solc's answer is unreadable: {error}")),
    };
    let describe = |error: &Diagnostic| {
        (
            error.faulty_file().map(str::to_owned),
            error.text().to_owned(),
        )
    };
    let errors: Refusal = output
        .errors
        .iter()
        .filter(|error| error.is_error())
        .map(describe)
        .collect();
    if !errors.is_empty() {
        return Ok(Err(errors));
    }
    Batch::new(output, &files).map_or_else(refuse, |batch| Ok(Ok(batch)))
}

fn message(job: &Job, errors: &[&str]) -> String {
    let mut parts: Vec<_> = errors
        .iter()
        .take(MAX_ERRORS)
        .map(|text| (*text).to_owned())
        .collect();
    if errors.len() > MAX_ERRORS {
        parts.push(format!("and {} more errors", errors.len() - MAX_ERRORS));
    }
    let unread: Vec<_> = job
        .closure
        .iter()
        .filter_map(|name| job.graph.problem(name))
        .take(MAX_ERRORS)
        .collect();
    if !unread.is_empty() {
        parts.push(format!(
            "{}\nAre the project's dependencies installed (`npm install`, `git submodule update --init --recursive`)?",
            unread.join("\n")
        ));
    }
    parts.join("\n\n")
}
