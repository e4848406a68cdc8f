//! Why there is no score.

use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the AST dump {} does not exist", .0.display())]
    NoDump(PathBuf),
    #[error("{} is not an AST dump from `certoraRun --dump_asts`: {problem}", path.display())]
    BadDump { path: PathBuf, problem: String },
    #[error("{0}")]
    DoesNotCompile(String),
    #[error(transparent)]
    Project(#[from] proviso_project::Error),
    #[error("there is no contract `{0}` in the project")]
    NoContract(String),
    #[error("cannot use the weights in {}: {problem}", path.display())]
    BadRules { path: PathBuf, problem: String },
}

impl Error {
    /// Its name in the JSON report, unless the command line was at fault.
    pub fn code(&self) -> Option<&'static str> {
        match self {
            Error::NoDump(_) => Some("no-ast-dump"),
            Error::BadDump { .. } => Some("bad-ast-dump"),
            Error::DoesNotCompile(_) | Error::Project(_) => Some("does-not-compile"),
            Error::NoContract(_) | Error::BadRules { .. } => None,
        }
    }
}
