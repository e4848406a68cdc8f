//! Finds or installs Z3.

use std::env::consts::EXE_EXTENSION;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use semver::Version;

use crate::environment::require_program;
use crate::install::pip;
use crate::process::probe_version;
use crate::{Error, find_program, install, run_checked};

/// The release that is installed when `PATH` has no recent one.
pub const PINNED_Z3: Version = Version::new(5, 5, 0);
const OLDEST_Z3: Version = Version::new(5, 0, 0);

/// The path of a recent Z3: the one on `PATH`, or else the pinned wheel's.
pub fn z3() -> Result<PathBuf, Error> {
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    if let Some(path) = FOUND.get() {
        return Ok(path.clone());
    }
    let is_recent = |path: &PathBuf| probe_version(path).is_some_and(|found| found >= OLDEST_Z3);
    let path = match find_program("z3").filter(is_recent) {
        Some(path) => path,
        None => install(
            &format!("z3-{PINNED_Z3}"),
            &format!("Z3 {PINNED_Z3}"),
            unpack_wheel,
        )?
        .join("z3")
        .with_extension(EXE_EXTENSION),
    };
    Ok(FOUND.get_or_init(|| path).clone())
}

fn unpack_wheel(folder: &Path) -> Result<(), Error> {
    let wheel = folder.join("wheel");
    let mut pip = pip(&require_program("python3", "install Z3")?, folder);
    pip.args(["--no-deps", "--no-compile", "--target"])
        .arg(&wheel)
        .arg(format!("z3-solver=={PINNED_Z3}.0"));
    run_checked(&mut pip, b"", None)?;
    // The executable stands alone. The rest of the wheel is the Python binding.
    let executable = wheel.join("bin/z3").with_extension(EXE_EXTENSION);
    fs::rename(&executable, folder.join("z3").with_extension(EXE_EXTENSION))
        .map_err(Error::at(&executable))?;
    fs::remove_dir_all(&wheel).map_err(Error::at(&wheel))
}
