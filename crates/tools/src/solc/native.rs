//! The compilers that the user already has.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use semver::Version;

use super::{Solc, solc_version_in_name};
use crate::environment::{is_trusted, search_path};
use crate::find_program;
use crate::process::probe_version;
use crate::settings::{folder_in, home};
use crate::system::is_executable;

/// The newest allowed compiler in another tool's cache or, failing that, on `PATH`.
pub(super) fn find(allows: &dyn Fn(&Version) -> bool) -> Option<Solc> {
    static CACHED: OnceLock<Vec<Solc>> = OnceLock::new();
    static ON_PATH: OnceLock<Vec<Solc>> = OnceLock::new();
    let newest = |found: &[Solc]| {
        let allowed = found
            .iter()
            .filter(|solc| allows(&solc.version) && is_trusted(&solc.path));
        allowed.max_by_key(|solc| &solc.version).cloned()
    };
    newest(CACHED.get_or_init(in_caches)).or_else(|| newest(ON_PATH.get_or_init(on_path)))
}

fn in_caches() -> Vec<Solc> {
    let home = home();
    let data = folder_in("XDG_DATA_HOME").unwrap_or_else(|| home.join(".local/share"));
    let cache = folder_in("XDG_CACHE_HOME").unwrap_or_else(|| home.join(".cache"));
    let mut folders = vec![
        home.join(".svm"),
        data.join("svm"),
        home.join("Library/Application Support/svm"),
        home.join(".solc-select/artifacts"),
    ];
    folders.extend(folder_in("VIRTUAL_ENV").map(|venv| venv.join(".solc-select/artifacts")));
    for cache in [cache, home.join("Library/Caches")] {
        for layout in ["compilers-v2", "compilers-v3"] {
            folders.push(cache.join("hardhat-nodejs").join(layout));
        }
    }
    // Each keeps its compilers one or two levels down.
    let entries = folders.iter().flat_map(|folder| children(folder));
    entries
        .flat_map(|entry| children(&entry).chain([entry]))
        .filter_map(by_name)
        .collect()
}

fn on_path() -> Vec<Solc> {
    let folders = search_path();
    let mut found: Vec<_> = folders
        .iter()
        .flat_map(|folder| children(folder))
        .filter_map(by_name)
        .collect();
    found.extend(find_program("solc").and_then(|path| Some(native(probe_version(&path)?, path))));
    found
}

fn by_name(path: PathBuf) -> Option<Solc> {
    let name = path
        .file_name()?
        .to_str()
        .filter(|name| name.starts_with("solc"))?;
    let version = solc_version_in_name(name)?;
    // Hardhat leaves this mark beside a download that cannot run on the machine.
    let is_broken = path
        .with_file_name(format!("{name}.does.not.work"))
        .exists();
    (is_executable(&path) && !is_broken).then(|| native(version, path))
}

fn native(version: Version, path: PathBuf) -> Solc {
    Solc {
        version,
        path,
        is_native: true,
    }
}

pub(super) fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
