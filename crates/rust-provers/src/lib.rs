//! Installs, pins and runs Kani and Verus, and tells a real proof from a run that checked nothing.
//!
//! Unlike a Solidity project, a Rust workspace is trusted: these verifiers run its build scripts,
//! so they get the user's whole environment.

mod child;
pub mod kani;
mod pin;
pub mod verus;

use std::io;
use std::path::{Path, PathBuf};

use proviso_verdict::{Outcome, PropertyResult, Reason};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Refused(String),
    /// A check of the installation failed, and its status becomes ours.
    #[error("{message}")]
    Probe { message: String, status: u8 },
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Tool(#[from] proviso_tools::Error),
}

impl Error {
    pub fn status(&self) -> u8 {
        match self {
            Self::Probe { status, .. } => *status,
            _ => 1,
        }
    }

    fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io {
            path: path.into(),
            cause,
        }
    }
}

type Result<T, E = Error> = std::result::Result<T, E>;

/// Returns [`Error::Refused`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)+) => {
        return Err($crate::Error::Refused(format!($($message)+)))
    };
}
use refuse;

/// How a verifier's run ended.
#[derive(Debug, Default)]
pub struct Finished {
    /// The verifier's exit status, or 128 plus the signal that ended it.
    pub status: u8,
    /// Empty unless the output was read.
    pub results: Vec<PropertyResult>,
}

/// An abstention with advice for these verifiers, since the usual advice is for CVL.
fn abstain(reason: Reason, detail: impl Into<String>, next_step: &str) -> Outcome {
    Outcome::Abstain {
        reason,
        detail: detail.into(),
        next_step: next_step.into(),
    }
}
