//! Finds or installs a Solidity compiler, and runs it.

mod native;
mod node;
mod running;

use std::path::{Path, PathBuf};

use semver::Version;

use crate::install::write_script;
use crate::{Error, command, run_checked, tools_dir};
pub use running::RunningCompilers;

/// The release that is installed when the sources allow it and no other is at hand.
pub const DEFAULT_SOLC: Version = Version::new(0, 8, 30);

/// Each minor version with its first and last patch. Earlier ones lack the JSON syntax tree.
const RELEASES: [(u64, u64, u64); 5] = [(4, 13, 26), (5, 0, 17), (6, 0, 12), (7, 0, 6), (8, 0, 39)];

#[derive(Clone, Debug)]
pub struct Solc {
    version: Version,
    /// The executable, or the folder of the npm build.
    path: PathBuf,
    is_native: bool,
}

impl Solc {
    /// The compiler of exactly this version.
    pub fn exact(version: &Version) -> Result<Solc, Error> {
        native::find(&|found| found == version).map_or_else(|| node::install(version), Ok)
    }

    /// The version to use among those that `allows` accepts. Nothing is installed.
    ///
    /// The user's own compilers come first, then those that Proviso installed, then any release.
    pub fn choose(allows: &dyn Fn(&Version) -> bool) -> Option<Version> {
        let best = |versions: Vec<Version>| {
            let allowed = versions.into_iter().filter(|version| allows(version));
            allowed.max_by_key(|version| (*version == DEFAULT_SOLC, version.clone()))
        };
        native::find(allows)
            .map(|solc| solc.version)
            .or_else(|| best(node::installed()))
            .or_else(|| best(solc_releases().collect()))
    }

    pub fn version(&self) -> &Version {
        &self.version
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A folder for the front of `PATH`, in which `solc` and the usual names of this version start it.
    ///
    /// So another tool gets this compiler, and nobody's default is switched.
    pub fn commands(&self) -> Result<PathBuf, Error> {
        let version = &self.version;
        let words = match self.is_native {
            true => vec![self.path.clone().into()],
            false => node::command_line(&self.path)?,
        };
        let words: Vec<_> = words
            .iter()
            .map(|it| quoted(&it.to_string_lossy()))
            .collect();
        let script = format!("#!/bin/sh\nexec {} \"$@\"\n", words.join(" "));
        let folder = tools_dir().join(format!("solc-commands/{version}"));
        let short = format!("{}.{}", version.minor, version.patch);
        for ending in [
            String::new(),
            short,
            version.to_string(),
            format!("-{version}"),
        ] {
            write_script(&folder.join(format!("solc{ending}")), &script)?;
        }
        Ok(folder)
    }

    /// Answers a standard JSON request, which must hold the text of every source.
    pub fn standard_json(&self, request: &[u8]) -> Result<Vec<u8>, Error> {
        if !self.is_native {
            return node::standard_json(&self.path, request);
        }
        // solc looks for a missing import in its working folder, so that must be empty.
        let empty = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let mut solc = command(&self.path);
        run_checked(
            solc.current_dir(&empty).arg("--standard-json"),
            request,
            None,
        )
    }
}

fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// The releases known to this build, oldest first. A later one works when it is named exactly.
pub fn solc_releases() -> impl Iterator<Item = Version> {
    RELEASES.into_iter().flat_map(|(minor, first, last)| {
        (first..=last).map(move |patch| Version::new(0, minor, patch))
    })
}

/// The version in a compiler's name or path: `solc8.25`, `solc-0.8.19`, `0.8.19` or
/// `solc-linux-amd64-v0.8.19+commit.7dd6d404`.
pub fn solc_version_in_name(name: &str) -> Option<Version> {
    name.rsplit(['/', '\\']).find_map(|part| {
        part.split(|c: char| !c.is_ascii_digit() && c != '.')
            .find_map(|run| {
                let numbers = run
                    .trim_matches('.')
                    .split('.')
                    .map(|number| number.parse().ok());
                match numbers.collect::<Option<Vec<u64>>>()?[..] {
                    [0, minor, patch] => Some(Version::new(0, minor, patch)),
                    [minor @ (4..), patch] => Some(Version::new(0, minor, patch)),
                    _ => None,
                }
            })
    })
}
