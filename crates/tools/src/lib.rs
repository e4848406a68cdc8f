//! Finds, installs and runs outside programs.

pub mod certora;
mod environment;
mod error;
mod install;
mod npm;
mod process;
mod reaper;
mod settings;
mod solc;
pub mod system;
mod z3;

pub use environment::{command, distrust, find_program, installer, online, prepend_path};
pub use error::Error;
pub use install::install;
pub use npm::{find_npm_program, install_npm_program};
pub use process::{Process, run, run_checked, run_spooled};
pub use reaper::kill_children;
pub use semver::Version;
pub use settings::{on_notice, set_offline, tools_dir};
pub use solc::{DEFAULT_SOLC, RunningCompilers, Solc, solc_releases, solc_version_in_name};
pub use z3::{PINNED_Z3, z3};
