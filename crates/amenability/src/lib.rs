//! Scores how ready Solidity code is for automatic proof, from its syntax trees alone.

mod calls;
mod error;
mod explain;
mod input;
mod report;
mod rules;
mod signals;
mod subject;
mod syntax;
mod text;

use std::path::PathBuf;

use proviso_project::{Options, Project};

pub use error::Error;
pub use explain::{explain, hazards};
pub use report::{
    Citation, Evidence, Judgement, Level, Recommendation, Report, Score, Severity, Unscored,
};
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
