//! Batches on disk, named by their content, and keys that point to them.
//!
//! Each job, each of its contracts and its bare sources get a key, so that a later request for part of a batch
//! finds it. The cache never fails: what cannot be read is a miss.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use proviso_work::{cache_folder, write_atomic, write_unsynced};

use super::batch::Batch;
use super::job::{ContractId, Job};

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
        // Sources held in memory have no folder that the cache could lie inside.
        let project = if project.as_os_str().is_empty() {
            Path::new("/dev/null")
        } else {
            project
        };
        Cache {
            folder: cache_folder("compiles", project),
        }
    }

    pub fn find(&self, job: &Job, opened: &mut Opened) -> Option<Arc<Batch>> {
        let folder = self.folder.as_ref()?;
        keys(job).find_map(|key| {
            let name = fs::read_to_string(folder.join("keys").join(key)).ok()?;
            let batch = opened.entry(name).or_insert_with_key(|name| {
                let hash = blake3::Hash::from_hex(name).ok()?;
                let bytes = fs::read(folder.join("batches").join(name)).ok()?;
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
