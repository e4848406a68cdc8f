//! Finds a project's sources and settings, by reading its files as data.

mod foundry;

use std::fs;
use std::path::Path;

pub(crate) use foundry::Foundry;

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
