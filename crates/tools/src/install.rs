//! Installs that are all or nothing, and safe beside other runs.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::settings::{is_offline, notify, tools_dir};
use crate::{Error, installer};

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
        let parent = target.parent().unwrap_or(&tools);
        fs::create_dir_all(parent).map_err(Error::at(parent))?;
        let name = name.replace('/', "-");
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

/// Puts an executable script at `path` in one step, unless it is there already.
pub(crate) fn write_script(path: &Path, text: &str) -> Result<(), Error> {
    if fs::read(path).is_ok_and(|present| present == text.as_bytes()) {
        return Ok(());
    }
    let write = || {
        let folder = path.parent().unwrap_or(path);
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(text.as_bytes())?;
        crate::system::set_mode(draft.path(), 0o755)?;
        Ok(draft.into_temp_path().persist(path)?)
    };
    write().map_err(Error::at(path))
}

/// `python -m pip install` of wheels only, so that no package's script runs. It starts in `folder`.
pub(crate) fn pip(python: &Path, folder: &Path) -> Command {
    let mut pip = installer(python);
    pip.current_dir(folder)
        .args(["-m", "pip", "install", "--quiet", "--no-input", "--no-user"])
        .arg("--only-binary=:all:");
    pip
}
