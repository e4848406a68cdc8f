//! Scores how ready Solidity code is for automatic proof, from its syntax trees alone.

mod calls;
mod error;
mod input;
mod report;
mod rules;
mod signals;
mod subject;
mod syntax;
mod text;

use std::path::PathBuf;

use proviso_project::{Build, Contract, Options, Project};

pub use error::Error;
pub use report::{Evidence, Level, Recommendation, Report, Score, Severity, Unscored};
pub use rules::Rules;
pub use text::text;

use input::Input;
use subject::Subject;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub project: PathBuf,
    /// Files from `certoraRun --dump_asts`. With none, a fresh one in the project is used, or solc.
    pub dumps: Vec<PathBuf>,
    /// Score only the code of these contracts, as `Name` or `path:Name`.
    pub contracts: Vec<String>,
    pub options: Options,
}

pub fn assess(request: &Request, rules: &Rules) -> Result<Report, Error> {
    let project = Project::open(&request.project, &request.options)?;
    let mut input = Input::load(&project, &request.dumps)?;
    let is_dependency = |file: &str| project.is_dependency(file) && file != project.source;
    let subject = match request.contracts[..] {
        [] => Ok(Subject::of_project(&input.units, &is_dependency)),
        _ => Subject::of_contracts(&input.units, &request.contracts, &is_dependency),
    };
    // A score that left out a broken file would look better than the project is.
    if !input.failures.is_empty() && (request.contracts.is_empty() || subject.is_err()) {
        return Err(Error::DoesNotCompile(input.failures.join("\n\n")));
    }
    let subject = subject?;
    if subject.contracts.is_empty() && subject.functions.is_empty() {
        return Err(Error::DoesNotCompile(
            "there is no code outside the dependencies".to_owned(),
        ));
    }
    let notes = std::mem::take(&mut input.notes);
    Ok(Report::new(
        &request.project,
        &subject,
        rules,
        input.unparsed,
        notes,
    ))
}

/// What may make `contract` hard to prove, worst first, in its dependencies too.
///
/// With a signature such as `transfer(address,uint256)`, only the code that this method reaches.
pub fn hazards(build: &Build, contract: &Contract, signature: Option<&str>) -> Vec<Evidence> {
    let Some(definition) = build.definition(contract) else {
        return Vec::new();
    };
    let measures = signals::measure(
        &Subject::of_method(definition, signature),
        &Rules::default(),
    );
    let mut evidence: Vec<_> = measures
        .into_iter()
        .flat_map(|(_, measure)| measure.evidence)
        .collect();
    evidence.sort_by_key(|item| item.severity);
    evidence
}
