//! What a child may see, and which programs may become one.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{PoisonError, RwLock};

use crate::Error;
use crate::settings::home;
use crate::system::{self, is_executable};

/// Variables that any child gets. A trailing `*` matches any ending.
#[rustfmt::skip]
const BASIC: &[&str] = &[
    "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LC_*", "XDG_*",
    // Version managers' shims need these to find the real program.
    "PYENV_ROOT", "PYENV_VERSION", "VIRTUAL_ENV", "NVM_DIR", "VOLTA_HOME", "NODENV_ROOT",
    "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR", "SOLC_VERSION", "JAVA_HOME",
];

/// Variables that only children which go online get.
#[rustfmt::skip]
const NETWORK: &[&str] = &[
    "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY",
    "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
];

/// Variables that only package managers get, to reach the user's registry.
const REGISTRY: &[&str] = &["PIP_*", "NPM_CONFIG_*"];

static DISTRUSTED: RwLock<Vec<PathBuf>> = RwLock::new(Vec::new());

/// Keeps programs under `project` from being found, even if `PATH` lists them.
pub fn distrust(project: &Path) {
    let Ok(project) = project.canonicalize() else {
        return;
    };
    // A folder that holds the user's home holds their own programs too.
    if home()
        .canonicalize()
        .is_ok_and(|home| home.starts_with(&project))
    {
        return;
    }
    let mut distrusted = DISTRUSTED.write().unwrap_or_else(PoisonError::into_inner);
    if !distrusted.contains(&project) {
        distrusted.push(project);
    }
}

/// Whether `path` exists, and neither it nor what it links to is in a distrusted folder.
pub(crate) fn is_trusted(path: &Path) -> bool {
    let distrusted = DISTRUSTED.read().unwrap_or_else(PoisonError::into_inner);
    let outside = |path: &Path| !distrusted.iter().any(|project| path.starts_with(project));
    path.is_absolute() && outside(path) && path.canonicalize().is_ok_and(|real| outside(&real))
}

pub(crate) fn search_path() -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .filter(|folder| is_trusted(folder))
        .collect()
}

/// Looks `name` up on `PATH`, leaving out relative entries and the project under audit.
pub fn find_program(name: &str) -> Option<PathBuf> {
    search_path()
        .into_iter()
        .flat_map(|folder| {
            system::program_files(name)
                .into_iter()
                .map(move |file| folder.join(file))
        })
        .find(|path| is_executable(path) && is_trusted(path))
}

pub(crate) fn require_program(name: &str, purpose: &str) -> Result<PathBuf, Error> {
    find_program(name).ok_or_else(|| Error::Missing {
        program: name.to_owned(),
        purpose: purpose.to_owned(),
    })
}

/// A command that sees no secrets. It starts in `/`, so that no file of the project configures it.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command
        .current_dir("/")
        .env_clear()
        .env("PATH", env::join_paths(search_path()).unwrap_or_default())
        .env("PYTHONDONTWRITEBYTECODE", "1");
    inherit(&mut command, BASIC);
    inherit(&mut command, system::VARIABLES);
    command
}

/// A [`command`] for a package manager, which also gets proxy, certificate and registry settings.
pub fn installer(program: impl AsRef<OsStr>) -> Command {
    online(program, REGISTRY)
}

/// A [`command`] that also gets proxy and certificate settings, and the variables that match `patterns`.
pub fn online(program: impl AsRef<OsStr>, patterns: &[&str]) -> Command {
    let mut command = command(program);
    inherit(&mut command, NETWORK);
    inherit(&mut command, patterns);
    command
}

/// Has the child look for programs in `folders` first.
pub fn prepend_path(command: &mut Command, folders: &[PathBuf]) {
    let path = env::join_paths(folders.iter().cloned().chain(search_path()));
    command.env("PATH", path.unwrap_or_default());
}

fn inherit(command: &mut Command, patterns: &[&str]) {
    command.envs(env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy().to_ascii_uppercase();
        patterns
            .iter()
            .any(|pattern| match pattern.strip_suffix('*') {
                Some(prefix) => name.starts_with(prefix),
                None => name == *pattern,
            })
    }));
}
