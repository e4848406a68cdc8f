//! `--watch`: runs the same command again whenever a source, spec or settings file changes.
//!
//! Each round is a process of its own, so it sees nothing of earlier rounds but the caches.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use proviso_tools::Process;
use proviso_work::progress::note;
use walkdir::{DirEntry, WalkDir};

use crate::commands::Result;

const EXTENSIONS: [&str; 5] = ["sol", "spec", "cvl", "conf", "toml"];
const SKIPPED_FOLDERS: [&str; 2] = ["node_modules", "target"];
const PAUSE: Duration = Duration::from_millis(150);

type Snapshot = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

/// What a command reads.
struct Inputs<'a> {
    folder: &'a Path,
    /// Whether it writes the files under `certora/` itself.
    writes_suite: bool,
}

/// Returns only with an error; Ctrl-C ends it.
pub fn watch(folder: &Path, writes_suite: bool) -> Result {
    let inputs = &Inputs {
        folder,
        writes_suite,
    };
    let program = std::env::current_exe()?;
    loop {
        let before = snapshot(inputs.folder);
        let mut command = Command::new(&program);
        command.args(std::env::args_os().skip(1).filter(|arg| arg != "--watch"));
        let round = Process::spawn(command.stdin(Stdio::null()))?;
        let changed = thread::scope(|scope| {
            let running = scope.spawn(|| {
                if round.wait().is_ok_and(|status| status.code().is_some()) {
                    note("Watching for changes. Ctrl-C stops.");
                }
            });
            let changed = next_change(inputs, before, || !running.is_finished());
            // What it has proved so far is in the cache.
            round.kill().map(|_| changed)
        })?;
        let shown = changed.strip_prefix(inputs.folder).unwrap_or(&changed);
        note(&format!("{} changed.", shown.display()));
    }
}

fn next_change(inputs: &Inputs, mut before: Snapshot, is_running: impl Fn() -> bool) -> PathBuf {
    let mut was_running = true;
    loop {
        let (running, started) = (is_running(), Instant::now());
        let now = snapshot(inputs.folder);
        let is_own = |path: &Path| {
            let inside = path.strip_prefix(inputs.folder).unwrap_or(path);
            inputs.writes_suite && was_running && inside.iter().any(|part| part == "certora")
        };
        let differs = |path: &&PathBuf| before.get(*path) != now.get(*path) && !is_own(path);
        if let Some(path) = now.keys().chain(before.keys()).find(differs) {
            return path.clone();
        }
        (before, was_running) = (now, running);
        // In a large project, looking must not take the processor from the proofs.
        thread::sleep(PAUSE.max(10 * started.elapsed()));
    }
}

fn snapshot(folder: &Path) -> Snapshot {
    let walk = WalkDir::new(folder)
        .follow_links(true)
        .into_iter()
        .filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !name.starts_with('.') && !SKIPPED_FOLDERS.contains(&&*name)
        });
    let is_input = |path: &PathBuf| {
        path.ends_with("remappings.txt")
            || path
                .extension()
                .is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known))
    };
    let stamped = |path: PathBuf| {
        let file = path.metadata().ok().filter(|it| it.is_file())?;
        Some((path, (file.modified().ok(), file.len())))
    };
    let paths = walk.flatten().map(DirEntry::into_path);
    paths.filter(is_input).filter_map(stamped).collect()
}
