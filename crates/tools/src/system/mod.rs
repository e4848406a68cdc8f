//! Every call that differs between Unix and Windows. Both modules offer the same items.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod native;

pub use native::{Duplex, is_executable, on_interrupt, set_mode, shell_status, symlink};
pub(crate) use native::{Groups, VARIABLES, await_end, program_files};
