//! What Proviso found out, in the shape of the JSON report.
//!
//! Provers produce one [`PropertyResult`] per property and method. A [`Report`] collects them, and
//! [`Report::resolve`] runs last, so that no proof stands on an invariant that fell.

mod dependencies;
mod outcome;
mod report;
mod result;
mod trace;

pub use outcome::{Outcome, Reason, Verdict};
pub use report::{ExitCode, FailedFile, Finding, Gate, Level, Mutation, Report, Strictness};
pub use result::{CONSTRUCTOR, Importance, PropertyResult, RESET_TRANSIENT};
pub use trace::{Call, Counterexample, Failure, NamedValue, Replay, SourceLine, StorageValue};
