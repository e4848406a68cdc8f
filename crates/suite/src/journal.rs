//! The logs of one run, in `.proviso/` under the output folder. They are never read back.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;
use std::{fs, io};

use crate::Key;
use crate::tree::refuse_links;

const RUNS: &str = ".proviso/runs";
const ERRORS: &str = ".proviso/errors";

/// A log that cannot be written costs one warning, and never the run.
#[derive(Default)]
pub struct Journal {
    /// `None` keeps no log.
    output: Option<PathBuf>,
    /// The name of this run's folder, once it has one: `YYYYMMDD-HHMMSS` in UTC.
    name: OnceLock<String>,
    warned: OnceLock<()>,
    pub key: Key,
    /// Whether children's output also goes to the screen.
    is_debug: bool,
}

impl Journal {
    pub fn new(output: Option<&Path>, key: Key, is_debug: bool) -> Self {
        Self {
            output: output.map(Into::into),
            key,
            is_debug,
            ..Self::default()
        }
    }

    /// Writes `name`, a path in this run's folder.
    pub fn record(&self, name: &str, text: &str) {
        self.write(RUNS, &format!("{}/{name}", self.name()), text);
    }

    /// Writes `STEM-TIME.log` among the errors, and gives its path.
    pub fn error(&self, stem: &str, text: &str) -> Option<PathBuf> {
        self.write(ERRORS, &format!("{stem}-{}.log", self.name()), text)
    }

    /// All that a child printed, without the key. Under `--debug` it is shown.
    pub fn heard(&self, output: &std::process::Output) -> String {
        let bytes = [&output.stdout[..], &output.stderr].concat();
        let text = self.key.redact(&String::from_utf8_lossy(&bytes));
        if self.is_debug {
            text.lines().for_each(proviso_work::progress::note);
        }
        text
    }

    fn name(&self) -> &str {
        self.name.get_or_init(|| {
            let now = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
            let time = now.replace(['-', ':', 'Z'], "").replace('T', "-");
            let runs = self.output.as_ref().map(|output| output.join(RUNS));
            let is_free = |name: &String| runs.iter().all(|it| !it.join(name).exists());
            let later = (2..).map(|number| format!("{time}-{number}"));
            let mut names = [time.clone()].into_iter().chain(later);
            names.find(is_free).unwrap_or_default()
        })
    }

    fn write(&self, folder: &str, name: &str, text: &str) -> Option<PathBuf> {
        let output = self.output.as_ref()?;
        let [file, ignore] = [name, ".gitignore"].map(|it| output.join(folder).join(it));
        let write = || {
            refuse_links(output, &file)?;
            // Prompts quote the sources, and logs name the machine's paths.
            if ignore.symlink_metadata().is_err() {
                proviso_work::write_unsynced(&ignore, "*\n")?;
            }
            proviso_work::write_unsynced(&file, self.key.redact(text))
        };
        let warn = |error: &io::Error| {
            self.warned.get_or_init(|| {
                proviso_work::progress::note(&format!("Warning: no log is kept: {error}"));
            });
        };
        write().inspect_err(warn).ok().map(|()| file)
    }
}

/// Deletes the logs under `output`, and says how many runs and errors they were of.
pub fn remove_logs(output: &Path) -> io::Result<usize> {
    let has_time = |name: &str| {
        let parts: Vec<&str> = name.trim_end_matches(".log").split('-').collect();
        let digits = |part: &str, count| part.len() == count && part.parse::<u32>().is_ok();
        parts
            .windows(2)
            .any(|it| digits(it[0], 8) && digits(it[1], 6))
    };
    let mut removed = 0;
    for folder in [RUNS, ERRORS].map(|folder| output.join(folder)) {
        if !folder.is_dir() || refuse_links(output, &folder.join("any")).is_err() {
            continue;
        }
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            if has_time(&entry.file_name().to_string_lossy()) {
                match entry.file_type()?.is_dir() {
                    true => fs::remove_dir_all(entry.path())?,
                    false => fs::remove_file(entry.path())?,
                }
                removed += 1;
            }
        }
    }
    Ok(removed)
}
