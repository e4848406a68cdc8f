//! Files that are either whole or absent.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::{PoisonError, RwLock};

/// Each write holds this for reading, so that shutting down can wait for all of them.
static WRITES_ALLOWED: RwLock<bool> = RwLock::new(true);

/// Replaces or creates `path` in one step, creating its folders if need be.
pub fn write_atomic(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    replace(path, contents.as_ref(), File::sync_all)
}

/// Like [`write_atomic`], without waiting for the disk. For caches that detect an entry torn by a power cut.
pub fn write_unsynced(path: &Path, contents: impl AsRef<[u8]>) -> io::Result<()> {
    replace(path, contents.as_ref(), |_| Ok(()))
}

fn replace(path: &Path, contents: &[u8], flush: fn(&File) -> io::Result<()>) -> io::Result<()> {
    let allowed = WRITES_ALLOWED
        .read()
        .unwrap_or_else(PoisonError::into_inner);
    if !*allowed {
        return Err(io::Error::other("the run was interrupted"));
    }
    let path = std::path::absolute(path)?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    fs::create_dir_all(folder)?;
    // Opened like any new file: a temporary file's own permissions would hide it from other users.
    let mut draft = tempfile::Builder::new()
        .prefix(".proviso-")
        .make_in(folder, |name| File::create_new(name))?;
    draft.write_all(contents)?;
    flush(draft.as_file())?;
    draft.persist(&path)?;
    Ok(())
}

/// Waits for the writes under way and refuses later ones, so that the process can exit at once.
pub fn finish_writes() {
    *WRITES_ALLOWED
        .write()
        .unwrap_or_else(PoisonError::into_inner) = false;
}
