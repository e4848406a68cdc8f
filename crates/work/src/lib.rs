//! How work gets done, knowing nothing of what it proves: threads, budgets, cancellation,
//! progress, atomic writes and the verdict cache.

mod atomic;
mod budget;
mod cache;
pub mod progress;
mod units;

pub use atomic::{finish_writes, write_atomic, write_unsynced};
pub use budget::{Deadline, Stop, cancel, is_cancelled};
pub use cache::{Cache, Key, KeyBuilder, cache_folder, cache_root, outside};
pub use units::{
    UnitError, default_jobs, in_unit, isolate, on_large_stack, run_units, run_waiting_units,
};
