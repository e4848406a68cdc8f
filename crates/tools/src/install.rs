//! Installs that are all or nothing, and safe beside other runs.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::settings::{is_offline, notify, tools_dir};

/// Returns the folder `name` in the tools folder, having `fill` build it first if it is not there.
///
/// `fill` works in a staging folder that is renamed once it succeeds. `tool` is for messages.
pub fn install(
    name: &str,
    tool: &str,
    fill: impl FnOnce(&Path) -> Result<(), Error>,
) -> Result<PathBuf, Error> {
    let tools = tools_dir();
    let target = tools.join(name);
    if target.exists() {
        return Ok(target);
    }
    let tool = tool.to_owned();
    if is_offline() {
        return Err(Error::Offline { tool });
    }
    let staged = || {
        fs::create_dir_all(&tools).map_err(Error::at(&tools))?;
        let lock_path = tools.join(format!(".{name}.lock"));
        let lock = File::create(&lock_path).map_err(Error::at(&lock_path))?;
        lock.lock().map_err(Error::at(&lock_path))?;
        if target.exists() {
            return Ok(());
        }
        notify(&format!("Installing {tool} into {}", target.display()));
        // Under the lock, a staging folder can only be what a killed run left.
        let staging = tools.join(format!(".{name}.partial"));
        let _ = fs::remove_dir_all(&staging);
        fs::create_dir(&staging).map_err(Error::at(&staging))?;
        fill(&staging)
            .and_then(|()| fs::rename(&staging, &target).map_err(Error::at(&target)))
            .inspect_err(|_| drop(fs::remove_dir_all(&staging)))
    };
    match staged() {
        Ok(()) => Ok(target),
        Err(Error::Interrupted) => Err(Error::Interrupted),
        Err(cause) => Err(Error::Install {
            tool,
            cause: Box::new(cause),
        }),
    }
}
