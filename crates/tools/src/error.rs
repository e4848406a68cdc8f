//! What can go wrong with an outside program.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("`{program}` is not on PATH, and it is needed to {purpose}")]
    Missing { program: String, purpose: String },
    #[error("{tool} is not installed, and --offline forbids installing it")]
    Offline { tool: String },
    #[error("could not install {tool}: {cause}")]
    Install { tool: String, cause: Box<Error> },
    #[error("could not run {program}: {cause}")]
    Spawn { program: String, cause: io::Error },
    #[error("{program} failed ({status}){}{output}", if output.is_empty() { "" } else { ":\n" })]
    Failed {
        program: String,
        status: ExitStatus,
        output: String,
    },
    #[error("{program} was stopped after {limit:?}")]
    Timeout { program: String, limit: Duration },
    #[error("interrupted")]
    Interrupted,
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

impl Error {
    /// For `map_err` on a file operation.
    pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
        move |cause| Error::Io {
            path: path.to_owned(),
            cause,
        }
    }
}
