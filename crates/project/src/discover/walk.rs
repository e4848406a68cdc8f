//! Lists the Solidity files under a folder.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::Error;

/// Build output and other people's code.
#[rustfmt::skip]
const FOREIGN: &[&str] = &["node_modules", "out", "cache", "broadcast", "artifacts", "vendor", "venv"];
/// Folders that support the sources. Their files are compiled when a source imports them.
#[rustfmt::skip]
const SUPPORTING: &[&str] = &["test", "tests", "script", "scripts", "mock", "mocks"];
const LIBRARIES: &[&str] = &["lib", "libs"];
/// Written by Certora users or Proviso, and by Soldeer.
const AT_ROOT: &[&str] = &["certora", "dependencies", "lib"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Sources,
    /// Sources, and the libraries kept among them.
    OwnCode,
    Tests,
}

/// The files under `start`, sorted, from `root`. Only names below `start` can exclude a file.
pub(super) fn sources(
    root: &Path,
    start: &str,
    purpose: Purpose,
    notes: &mut Vec<String>,
) -> Result<Vec<String>, Error> {
    if root.join(start).is_file() {
        return Ok(vec![start.to_owned()]);
    }
    let mut files = Vec::new();
    let mut visited = BTreeSet::new();
    let mut pending = vec![start.to_owned()];
    while let Some(folder) = pending.pop() {
        let path = root.join(&folder);
        let entries = match path.canonicalize() {
            // Links can lead to a folder twice, or in a circle.
            Ok(real) if !visited.insert(real.clone()) => continue,
            real => real.and_then(fs::read_dir),
        };
        let entries = match entries {
            Ok(entries) => entries,
            Err(error) if folder == start => return Err(Error::file(&path, error)),
            Err(error) => {
                notes.push(format!("{folder} was not scanned: {error}"));
                continue;
            }
        };
        let mut names: Vec<_> = entries.flatten().map(|entry| entry.file_name()).collect();
        names.sort();
        for name in names {
            let is_folder = path.join(&name).is_dir();
            let name = name.to_string_lossy();
            let child = if folder.is_empty() {
                name.to_string()
            } else {
                format!("{folder}/{name}")
            };
            if name.starts_with('.') {
                continue;
            }
            if !is_folder {
                files.extend(purpose.wants_file(&name).then_some(child));
            } else if purpose.wants_folder(&name.to_lowercase(), folder.is_empty()) {
                // Links wait, so that a folder is listed under its real name if it has one here.
                let position = if root.join(&child).is_symlink() {
                    0
                } else {
                    pending.len()
                };
                pending.insert(position, child);
            }
        }
    }
    files.sort();
    Ok(files)
}

impl Purpose {
    fn wants_file(self, name: &str) -> bool {
        let is_test_or_script = name.ends_with(".t.sol") || name.ends_with(".s.sol");
        name.ends_with(".sol") && (self == Purpose::Tests || !is_test_or_script)
    }

    fn wants_folder(self, name: &str, is_at_root: bool) -> bool {
        !(FOREIGN.contains(&name)
            || (is_at_root && AT_ROOT.contains(&name))
            || (self != Purpose::Tests && SUPPORTING.contains(&name))
            || (self == Purpose::Sources && LIBRARIES.contains(&name)))
    }
}

/// The names of the folders in `folder`, sorted, without hidden ones.
pub(crate) fn subfolders(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries
        .filter(|entry| entry.path().is_dir())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .filter(|name| !name.starts_with('.'))
        .collect();
    names.sort();
    names
}
