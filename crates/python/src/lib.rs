//! Checks Python functions against doctests, given tests or a reference.
//!
//! The user's own interpreter runs the code in a child (`worker/`), which only reports what it saw.
//! Inputs, shrinking, proofs and verdicts are worked out here.

mod checked;
mod differential;
mod examples;
mod shape;
mod symbolic;
mod value;
mod worker;

use std::path::PathBuf;
use std::time::Duration;

pub use checked::{Checked, Detail, Evidence, SpecSource};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} did not start as Python 3.9 or later; choose another with --python", .0.display())]
    Interpreter(PathBuf),
    #[error(transparent)]
    Tool(#[from] proviso_tools::Error),
}

#[derive(Clone, Debug)]
pub enum Source {
    File(PathBuf),
    Text(String),
}

/// A statement such as an `assert`, or a call with the expression that it should equal.
#[derive(Clone, Debug)]
pub struct Test {
    pub source: String,
    pub expected: Option<String>,
}

/// What the code is held to.
#[derive(Clone, Debug)]
pub enum Spec {
    /// The doctests of `entry`, or of everything in the file.
    Doctests {
        entry: Option<String>,
    },
    Tests {
        entry: Option<String>,
        tests: Vec<Test>,
    },
    Reference(Reference),
}

#[derive(Clone, Debug)]
pub struct Reference {
    pub source: Source,
    pub entry: String,
    /// Argument lists as Python text. If there are none, they are generated.
    pub inputs: Vec<String>,
    /// Where the reference raises, the candidate must raise the same class.
    pub compare_exceptions: bool,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub python: PathBuf,
    /// For one load, example or call; also for the search for a difference, and for its proof.
    pub timeout: Duration,
    pub memory_megabytes: u64,
}

/// Returns at least one result.
pub fn check(source: &Source, spec: &Spec, settings: &Settings) -> Result<Vec<Checked>, Error> {
    match spec {
        Spec::Doctests { entry } => examples::doctests(source, entry.as_deref(), settings),
        Spec::Tests { entry, tests } => Ok(vec![examples::given(
            source,
            entry.as_deref(),
            tests,
            settings,
        )?]),
        Spec::Reference(reference) => Ok(vec![differential::compare(source, reference, settings)?]),
    }
}
