//! The npm build of solc, driven by Node.

use std::fs;
use std::path::Path;

use semver::Version;

use super::Solc;
use super::native::children;
use crate::environment::require_program;
use crate::{Error, command, installer, run_checked, tools_dir};

const PREFIX: &str = "solc-js-";
const DRIVER: &str = include_str!("driver.js");

pub(super) fn installed() -> Vec<Version> {
    children(&tools_dir())
        .filter_map(|folder| {
            folder
                .file_name()?
                .to_str()?
                .strip_prefix(PREFIX)?
                .parse()
                .ok()
        })
        .collect()
}

pub(super) fn install(version: &Version) -> Result<Solc, Error> {
    let (name, tool) = (format!("{PREFIX}{version}"), format!("solc {version}"));
    Ok(Solc {
        version: version.clone(),
        path: crate::install(&name, &tool, |folder| unpack(version, folder))?,
        is_native: false,
    })
}

/// Takes the compiler out of its package. The package's scripts and dependencies are not needed.
fn unpack(version: &Version, folder: &Path) -> Result<(), Error> {
    let mut npm = installer(require_program("npm", "install solc")?);
    npm.current_dir(folder)
        .args([
            "pack",
            "--ignore-scripts",
            "--loglevel=error",
            "--no-update-notifier",
        ])
        .arg(format!("solc@{version}"));
    run_checked(&mut npm, b"", None)?;

    let archive = folder.join(format!("solc-{version}.tgz"));
    let mut tar = command(require_program("tar", "install solc")?);
    tar.current_dir(folder).arg("-xzf").arg(&archive);
    run_checked(
        tar.args(["--strip-components=1", "package/soljson.js"]),
        b"",
        None,
    )?;
    fs::remove_file(&archive).map_err(Error::at(&archive))
}

pub(super) fn standard_json(folder: &Path, request: &[u8]) -> Result<Vec<u8>, Error> {
    let mut node = command(require_program("node", "run solc")?);
    run_checked(node.args(["--eval", DRIVER]).arg(folder), request, None)
}
