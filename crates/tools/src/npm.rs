//! Programs from npm, which are installed only when the user says so.

use std::fs;
use std::path::PathBuf;

use crate::environment::require_program;
use crate::system::is_executable;
use crate::{Error, command, find_program, install, installer, run_checked, tools_dir};

/// The program on `PATH`, or else in the tools folder. It is not started.
pub fn find_npm_program(name: &str) -> Option<PathBuf> {
    // The second is the npm prefix in a tools folder that AutoCertora filled.
    let managed = [format!("{name}/node_modules/.bin"), "bin".into()];
    let managed = managed.map(|folder| tools_dir().join("node").join(folder).join(name));
    find_program(name).or_else(|| managed.into_iter().find(|path| is_executable(path)))
}

/// Installs `package`, which provides `name`. Of its scripts and those of its dependencies, only
/// `finish`, a path in the package, is run.
pub fn install_npm_program(
    name: &str,
    package: &str,
    finish: Option<&str>,
) -> Result<PathBuf, Error> {
    let purpose = format!("install {package}");
    let folder = install(&format!("node/{name}"), package, |folder| {
        // Without a manifest here, npm would install into a project further up.
        let manifest = folder.join("package.json");
        fs::write(&manifest, "{}").map_err(Error::at(&manifest))?;
        let mut npm = installer(require_program("npm", &purpose)?);
        npm.current_dir(folder)
            .args(["install", "--ignore-scripts", "--no-audit", "--no-fund"])
            .args(["--loglevel=error", "--no-update-notifier", package]);
        run_checked(&mut npm, b"", None)?;
        if let Some(script) = finish {
            let mut node = command(require_program("node", &purpose)?);
            node.current_dir(folder.join("node_modules").join(package));
            run_checked(node.arg(script), b"", None)?;
        }
        let program = folder.join("node_modules/.bin").join(name);
        program.metadata().map(drop).map_err(Error::at(&program))
    })?;
    Ok(folder.join("node_modules/.bin").join(name))
}
