//! The npm build of solc, driven by Node.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use semver::Version;

use super::Solc;
use super::native::children;
use crate::environment::require_program;
use crate::{Error, command, installer, run_checked, tools_dir};

const PREFIX: &str = "solc-js-";
const UNPACK: &str = include_str!("unpack.js");
const DRIVER: &str = concat!(include_str!("load.js"), include_str!("driver.js"));
const COMMAND: &str = concat!(include_str!("load.js"), include_str!("command.js"));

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
    fs::remove_file(&archive).map_err(Error::at(&archive))?;

    // Otherwise a package.json further up could have Node read the compiler as an ES module.
    let manifest = folder.join("package.json");
    fs::write(&manifest, "{}").map_err(Error::at(&manifest))?;
    run_checked(node(UNPACK)?.current_dir(folder), b"", None).map(drop)
}

pub(super) fn standard_json(folder: &Path, request: &[u8]) -> Result<Vec<u8>, Error> {
    // A compiler that was kept running and then fails is asked again afresh, which also says why.
    match super::running::answer(folder, request) {
        Some(answer) => Ok(answer),
        None => run_checked(&mut driver(folder)?, request, None),
    }
}

pub(super) fn driver(folder: &Path) -> Result<Command, Error> {
    let mut driver = node(DRIVER)?;
    driver.arg(folder);
    Ok(driver)
}

/// The words that start the compiler in `folder` as if it were the executable.
pub(super) fn command_line(folder: &Path) -> Result<Vec<OsString>, Error> {
    let mut node = node(COMMAND)?;
    node.arg(folder);
    let words = [node.get_program()].into_iter().chain(node.get_args());
    Ok(words.map(Into::into).collect())
}

fn node(script: &str) -> Result<Command, Error> {
    let mut node = command(require_program("node", "run solc")?);
    // solc recurses deeply. This is in kB, and half of the usual limit.
    node.args(["--stack-size=4000", "--eval", script]);
    Ok(node)
}
