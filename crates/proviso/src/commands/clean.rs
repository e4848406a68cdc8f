//! `proviso clean`: deletes what can be made again. It follows no link, and touches no suite.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::json;
use walkdir::WalkDir;

use super::Result;
use crate::console::Console;

/// The cache folder is the user's choice and may hold other things, so only these go.
const CACHES: [&str; 2] = ["compiles", "verdicts"];

#[derive(clap::Args)]
pub struct Args {
    /// The folder to clear of run logs and __pycache__ folders
    #[arg(default_value = ".")]
    path: PathBuf,
}

pub fn run(args: Args, console: &Console) -> Result {
    if !args.path.is_dir() {
        return Err(format!("{} is not a folder", args.path.display()).into());
    }
    let (mut bytecode, mut logs, mut caches) = (0, 0, 0);
    let mut walk = WalkDir::new(&args.path).into_iter();
    while let Some(entry) = walk.next() {
        let Some(entry) = entry
            .ok()
            .filter(|it| it.depth() > 0 && it.file_type().is_dir())
        else {
            continue;
        };
        let folder = entry.path();
        match entry.file_name().to_str() {
            Some("__pycache__") => {
                fs::remove_dir_all(folder).map_err(about(folder))?;
                bytecode += 1;
            }
            Some(".proviso") => {
                logs += proviso_suite::remove_logs(folder.parent().unwrap_or(folder))
                    .map_err(about(folder))?;
            }
            Some(".git") => {}
            _ => continue,
        }
        walk.skip_current_dir();
    }
    let root = proviso_work::cache_root();
    let folders = root
        .iter()
        .flat_map(|root| CACHES.map(|kind| root.join(kind)));
    for folder in folders.filter(|folder| folder.is_dir()) {
        fs::remove_dir_all(&folder).map_err(about(&folder))?;
        caches += 1;
    }
    console.say(&format!(
        "Removed {bytecode} __pycache__ folders, {logs} logs and {caches} caches."
    ))?;
    console.json(&json!({"pycache": bytecode, "logs": logs, "caches": caches}))?;
    Ok(0)
}

fn about(folder: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("cannot clean {}: {error}", folder.display())
}
