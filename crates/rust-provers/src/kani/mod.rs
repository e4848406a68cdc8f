//! Kani: installing it, checking its version, running a vetted installation and reading its log.

mod admission;
mod exec;
mod flags;
mod log;
mod release;
mod verdicts;
mod version;

pub use exec::exec;
pub use flags::compiler_flags;
pub use verdicts::classify;
pub use version::{Install, Pin, check_version};
