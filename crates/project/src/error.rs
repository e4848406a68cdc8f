//! Why a project could not be read or compiled.

use std::fmt::Display;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Tool(#[from] proviso_tools::Error),
    /// solc's own message, or why a file could not be given to solc.
    #[error("{0}")]
    Compile(String),
    #[error("{}: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("`{0}` is not a remapping: write `prefix=path` or `context:prefix=path`")]
    Remapping(String),
    #[error("there are no Solidity sources in {}", .0.display())]
    NoSources(PathBuf),
    #[error("there is no contract `{name}` in {files}")]
    NoContract { name: String, files: String },
}

impl Error {
    pub(crate) fn file(path: &Path, problem: impl Display) -> Error {
        Error::File {
            path: path.to_owned(),
            problem: problem.to_string(),
        }
    }
}
