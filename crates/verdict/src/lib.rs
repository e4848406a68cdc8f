//! What Proviso found out, in the shape of the JSON report.
//!
//! Provers produce one [`PropertyResult`] per property and method. A [`Report`] collects them, and
//! [`Report::resolve`] runs last, so that no proof stands on an invariant that fell.

mod baseline;
mod dependencies;
mod entry_point;
mod mutant;
mod outcome;
mod report;
mod result;
mod shard;
mod trace;

pub use baseline::LostProof;
pub use entry_point::EntryPoint;
pub use mutant::{Fate, Mutant};
pub use outcome::{Outcome, Reason, Verdict};
pub use report::{
    ExitCode, FailedFile, Finding, Gate, Lemmas, Level, Mutation, Report, Strictness,
};
pub use result::{CONSTRUCTOR, Importance, PropertyResult, RESET_TRANSIENT};
pub use shard::{Shard, ShardError, ShardRecord};
pub use trace::{Call, Counterexample, Failure, NamedValue, Replay, SourceLine, StorageValue};
