//! Checking and unpacking a release archive.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::path::{Component, Path};

use sha2::{Digest, Sha256};
use zip::ZipArchive;

use crate::{Error, Result, pin, refuse};

/// The hash that a `sha256sum` listing gives for `name`.
pub fn pinned_hash(listing: &Path, name: &str) -> Result<String> {
    let text = pin::read(listing)?;
    let entries = text
        .lines()
        .filter_map(|line| line.trim().split_once(char::is_whitespace));
    let mut hashes: Vec<_> = entries
        .filter(|(_, file)| {
            file.trim_start()
                .trim_start_matches('*')
                .trim_start_matches("./")
                == name
        })
        .map(|(hash, _)| hash.to_ascii_lowercase())
        .collect();
    hashes.dedup();
    match &hashes[..] {
        [hash] if hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            Ok(hash.clone())
        }
        [] => refuse!("{} has no checksum for {name}", listing.display()),
        _ => refuse!(
            "{} does not give one SHA-256 hash for {name}",
            listing.display()
        ),
    }
}

pub fn hash(path: &Path) -> Result<String> {
    let digest = Sha256::digest(fs::read(path).map_err(Error::at(path))?);
    Ok(digest.iter().map(|byte| format!("{byte:02x}")).collect())
}

pub fn unpack(archive: &Path, folder: &Path) -> io::Result<()> {
    let mut zip = ZipArchive::new(File::open(archive)?)?;
    for index in 0..zip.len() {
        let mut entry = zip.by_index(index)?;
        let path = folder.join(descending(&entry.name()?)?);
        if entry.is_dir() {
            fs::create_dir_all(&path)?;
            continue;
        }
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        if entry.is_symlink() {
            let mut target = String::new();
            entry.read_to_string(&mut target)?;
            proviso_tools::system::symlink(descending(&target)?, &path)?;
        } else {
            let mode = entry.unix_mode().unwrap_or(0o644) & 0o755 | 0o600;
            let mut file = OpenOptions::new()
                .write(true)
                .create_new(true)
                .open(&path)?;
            io::copy(&mut entry, &mut file)?;
            proviso_tools::system::set_mode(&path, mode)?;
            file.sync_all()?;
        }
    }
    Ok(())
}

/// Names and links that only lead downwards cannot escape, in any combination.
fn descending(name: &str) -> io::Result<&Path> {
    let path = Path::new(name);
    if path
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
    {
        Ok(path)
    } else {
        Err(io::Error::other(format!(
            "the path {name:?} could lead out of the installation"
        )))
    }
}
