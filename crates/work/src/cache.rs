//! Answers from earlier runs, filed under a hash of everything that they depend on.

use std::fmt;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{is_cancelled, write_unsynced};

/// A hash of the running program, so that no answer outlives the engine that gave it.
static ENGINE: LazyLock<Option<blake3::Hash>> = LazyLock::new(|| {
    let program = File::open(std::env::current_exe().ok()?).ok()?;
    Some(
        blake3::Hasher::new()
            .update_reader(program)
            .ok()?
            .finalize(),
    )
});

/// The content hash of a unit of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(blake3::Hash);

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

/// Clone it after the parts that many units share, to hash those once.
#[derive(Clone, Debug)]
pub struct KeyBuilder(blake3::Hasher);

impl KeyBuilder {
    /// `kind` keeps apart the keys of different sorts of answer.
    pub fn new(kind: &str) -> Self {
        Self(blake3::Hasher::new()).part(kind)
    }

    pub fn part(mut self, bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref();
        // The length makes ("ab", "c") differ from ("a", "bc").
        self.0
            .update(&(bytes.len() as u64).to_le_bytes())
            .update(bytes);
        self
    }

    pub fn finish(&self) -> Key {
        Key(self.0.finalize())
    }
}

/// The folder `kind` under `PROVISO_CACHE_DIR` or `~/.proviso/cache`. There is none if it lies inside
/// `project` or its repository, which could then have brought entries of its own.
pub fn cache_folder(kind: &str, project: &Path) -> Option<PathBuf> {
    outside(&cache_root()?.join(kind), project)
}

pub fn cache_root() -> Option<PathBuf> {
    let chosen = std::env::var_os("PROVISO_CACHE_DIR").filter(|path| !path.is_empty());
    chosen
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".proviso/cache")))
}

/// The absolute path of `folder`, unless it could have come with `project`.
pub fn outside(folder: &Path, project: &Path) -> Option<PathBuf> {
    let named = project.canonicalize().ok()?;
    // All of a repository comes with the project, wherever in it the run starts.
    let repository = named
        .ancestors()
        .find(|folder| folder.join(".git").exists());
    let project = repository.or(named.ancestors().find(|path| path.is_dir()))?;
    let folder = std::path::absolute(folder).ok()?;
    // Each ancestor counts, since the project could hold a link that leads out of it.
    let mut real_ancestors = folder
        .ancestors()
        .filter_map(|path| path.canonicalize().ok());
    (!real_ancestors.any(|path| path.starts_with(project))).then_some(folder)
}

/// A cache never fails: what cannot be read is a miss, and what cannot be written is forgotten.
#[derive(Clone, Debug, Default)]
pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    pub fn disabled() -> Self {
        Self::default()
    }

    /// The user's verdicts, for auditing `project`.
    pub fn open(project: &Path) -> Self {
        Self {
            folder: cache_folder("verdicts", project),
        }
    }

    /// A cache in `folder`, which is disabled if that lies inside `project`.
    pub fn at(folder: &Path, project: &Path) -> Self {
        Self {
            folder: outside(folder, project),
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.folder.is_some()
    }

    pub fn get<T: DeserializeOwned>(&self, key: Key) -> Option<T> {
        let (path, name) = self.entry(key)?;
        let entry = fs::read(path).ok()?;
        let (checksum, body) = entry.split_first_chunk::<{ blake3::OUT_LEN }>()?;
        (blake3::keyed_hash(name.as_bytes(), body) == *checksum)
            .then(|| serde_json::from_slice(body).ok())?
    }

    /// Stores nothing once the run is cancelled, since the answer may stem from that.
    pub fn put<T: Serialize>(&self, key: Key, value: &T) {
        if !is_cancelled()
            && let Some((path, name)) = self.entry(key)
            && let Ok(body) = serde_json::to_vec(value)
        {
            // The checksum covers the name, so an entry copied over another is a miss too.
            let checksum = blake3::keyed_hash(name.as_bytes(), &body);
            let _ = write_unsynced(&path, [checksum.as_bytes(), &body[..]].concat());
        }
    }

    fn entry(&self, key: Key) -> Option<(PathBuf, blake3::Hash)> {
        let folder = self.folder.as_ref()?;
        let name = blake3::keyed_hash(ENGINE.as_ref()?.as_bytes(), key.0.as_bytes());
        let hex = name.to_hex();
        Some((folder.join(&hex[..2]).join(&hex[2..]), name))
    }
}
