//! Finds, installs and runs outside programs.

mod environment;
mod error;
mod install;
mod process;
mod reaper;
mod settings;
mod solc;
mod z3;

pub use environment::{command, distrust, find_program, installer};
pub use error::Error;
pub use install::install;
pub use process::{Process, run, run_checked};
pub use reaper::kill_children;
pub use semver::Version;
pub use settings::{on_notice, set_offline, tools_dir};
pub use solc::{DEFAULT_SOLC, Solc, solc_releases, solc_version_in_name};
pub use z3::{PINNED_Z3, z3};
