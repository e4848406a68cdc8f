//! Batches on disk, named by their content, and keys that point to them.
//!
//! Each job, each of its contracts and its bare sources get a key, so that a later request for part of a batch
//! finds it. The cache never fails: what cannot be read is a miss.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, DirEntry, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use proviso_work::{cache_folder, write_atomic, write_unsynced};

use super::batch::Batch;
use super::job::{ContractId, Job};

const MAX_BYTES: u64 = 1 << 30;

/// A hash of the code that decides what a batch holds, so that no batch outlives it.
static FORMAT: LazyLock<blake3::Hash> = LazyLock::new(|| {
    blake3::hash(
        concat!(
            include_str!("batch.rs"),
            include_str!("constants.rs"),
            include_str!("namespaces.rs"),
            include_str!("output.rs"),
            include_str!("request.rs"),
            include_str!("storage.rs"),
            include_str!("../ast/declarations.rs"),
            include_str!("../ast/types.rs"),
            include_str!("../contract.rs"),
            include_str!("../layout.rs"),
        )
        .as_bytes(),
    )
});

pub(super) struct Cache {
    folder: Option<PathBuf>,
}

/// The batches read so far, by name.
pub(super) type Opened = HashMap<String, Option<Arc<Batch>>>;

impl Cache {
    pub fn open(project: &Path) -> Cache {
        Cache {
            // Sources held in memory have an empty root.
            folder: cache_folder("compiles", &Path::new(".").join(project)),
        }
    }

    pub fn find(&self, job: &Job, opened: &mut Opened) -> Option<Arc<Batch>> {
        let folder = self.folder.as_ref()?;
        keys(job).find_map(|key| {
            let name = fs::read_to_string(folder.join("keys").join(key)).ok()?;
            let batch = opened.entry(name).or_insert_with_key(|name| {
                let hash = blake3::Hash::from_hex(name).ok()?;
                let path = folder.join("batches").join(name);
                let bytes = fs::read(&path).ok()?;
                // Marks it as used, so that it is the last to be pruned.
                let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
                (blake3::hash(&bytes) == hash)
                    .then(|| Batch::from_bytes(bytes))?
                    .map(Arc::new)
            });
            batch.clone().filter(|batch| batch.covers(job))
        })
    }

    /// The message that solc refused this very job with.
    pub fn find_refusal(&self, job: &Job) -> Option<String> {
        fs::read_to_string(self.refusal_path(job)?)
            .ok()
            .filter(|message| !message.is_empty())
    }

    pub fn store_refusal(&self, job: &Job, message: &str) {
        if let Some(path) = self.refusal_path(job) {
            let _ = write_atomic(&path, message);
        }
    }

    fn refusal_path(&self, job: &Job) -> Option<PathBuf> {
        Some(
            self.folder
                .as_ref()?
                .join("refusals")
                .join(keys(job).next()?),
        )
    }

    pub fn store(&self, batch: &Batch, jobs: &[&Job]) {
        let Some(folder) = &self.folder else {
            return;
        };
        let name = blake3::hash(&batch.buffer).to_string();
        if write_unsynced(&folder.join("batches").join(&name), &*batch.buffer).is_ok() {
            for key in jobs
                .iter()
                .flat_map(|job| keys(job))
                .collect::<BTreeSet<_>>()
            {
                let _ = write_unsynced(&folder.join("keys").join(key), &name);
            }
        }
        prune(folder, MAX_BYTES);
    }
}

/// Once the batches exceed `limit`, keeps the most recently used that fit in half of it.
fn prune(folder: &Path, limit: u64) {
    let entries = |name: &str| {
        fs::read_dir(folder.join(name))
            .into_iter()
            .flatten()
            .flatten()
    };
    let mut batches: Vec<_> = entries("batches")
        .filter_map(|entry| Some((entry.metadata().ok()?, entry.path())))
        .collect();
    let mut bytes: u64 = batches.iter().map(|(file, _)| file.len()).sum();
    if bytes <= limit {
        return;
    }
    batches.sort_by_key(|(file, _)| file.modified().ok());
    for (file, path) in batches {
        if bytes > limit / 2 && fs::remove_file(path).is_ok() {
            bytes -= file.len();
        }
    }
    let dangles = |key: &DirEntry| {
        fs::read_to_string(key.path()).is_ok_and(|name| !folder.join("batches").join(name).exists())
    };
    for entry in entries("keys").filter(dangles).chain(entries("refusals")) {
        let _ = fs::remove_file(entry.path());
    }
}

fn keys(job: &Job) -> impl Iterator<Item = String> {
    let alone = |contract: &ContractId| key(job, &job.graph.closure([contract.0]), &[*contract]);
    [key(job, &job.closure, &job.contracts)]
        .into_iter()
        .chain(job.contracts.iter().map(alone))
        .chain([key(job, &job.closure, &[])])
}

fn key(job: &Job, closure: &BTreeSet<&str>, contracts: &[ContractId]) -> String {
    let mut hasher = blake3::Hasher::new_keyed(FORMAT.as_bytes());
    serde_json::to_writer(&mut hasher, &(&job.settings, contracts)).expect("hashing cannot fail");
    for (_, file) in job.graph.files(closure) {
        hasher.update(file.digest.as_bytes());
    }
    hasher.finalize().to_string()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn pruning_drops_the_least_recently_used_batches_and_their_keys() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        for (name, used) in [("a", 2), ("b", 3), ("c", 1)] {
            let batch = folder.join("batches").join(name);
            write_unsynced(&batch, [0; 10]).unwrap();
            write_unsynced(&folder.join("keys").join(name), name).unwrap();
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(used);
            File::open(batch).unwrap().set_modified(time).unwrap();
        }
        let left = |kind: &str| ["a", "b", "c"].map(|name| folder.join(kind).join(name).exists());
        prune(folder, 30);
        assert_eq!(left("batches"), [true; 3]);
        prune(folder, 29);
        assert_eq!([left("batches"), left("keys")], [[false, true, false]; 2]);
    }
}
