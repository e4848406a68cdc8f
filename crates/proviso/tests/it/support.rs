//! A scratch folder to run the binary in, and what came of a run.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files_under(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

/// For a stand-in: appends its name and arguments, each in brackets, to the file `calls`.
pub const RECORD: &str = r#"{ printf '[%s]' "${0##*/}" "$@"; echo; } >> "$SCRATCH/calls""#;

/// Polls until `ready` holds. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(mut ready: impl FnMut() -> bool) {
    for _ in 0..12_000 {
        if ready() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    panic!("gave up waiting");
}

/// Whether the process exists and is more than an exit status waiting to be collected.
pub fn is_running(id: &str) -> bool {
    // A bare Linux container has no `ps`.
    let state = if cfg!(target_os = "linux") {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).unwrap_or_default();
        stat.rsplit(')').next().unwrap_or_default().into()
    } else {
        Run::of(Command::new("ps").args(["-o", "stat=", "-p", id])).stdout
    };
    !state.trim().is_empty() && !state.trim().starts_with('Z')
}

pub struct Scratch {
    /// Holds the working folder and, beside it, the cache.
    outer: TempDir,
    pub folder: PathBuf,
}

impl Scratch {
    pub fn new() -> Self {
        let outer = TempDir::new().unwrap();
        let folder = outer.path().canonicalize().unwrap().join("my projéct");
        fs::create_dir(&folder).unwrap();
        Self { outer, folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    pub fn cache(&self) -> PathBuf {
        self.outer.path().join("cache")
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Writes an executable shell script.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let source = self.write(&format!("{name}.source"), format!("#!/bin/sh\n{body}\n"));
        // Another process writes it: a file that any fork of this one holds open cannot be run.
        let mut install = Command::new("install");
        assert!(
            install
                .args(["-m", "755"])
                .arg(&source)
                .arg(self.path(name))
                .status()
                .unwrap()
                .success()
        );
        fs::remove_file(source).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// A command with none of the tester's variables, which finds stand-ins in `stand-ins/` first.
    pub fn isolated(&self, args: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.command(args);
        command
            .env_clear()
            .env("HOME", self.path("home"))
            .env("SCRATCH", &self.folder);
        command.env(
            "PATH",
            format!("{}:/usr/bin:/bin", self.path("stand-ins").display()),
        );
        command
    }

    pub fn command(&self, args: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_proviso"));
        command
            .args(args)
            .current_dir(&self.folder)
            .env("PROVISO_CACHE_DIR", self.cache());
        command
            // Whatever the tester's own settings say.
            .env("PROVISO_AI_MODE", "off")
            .env_remove("CLICOLOR_FORCE")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }
}

#[derive(Debug)]
pub struct Run {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            status: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exits(&self, status: i32) -> &Self {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(
            self.stdout.contains(text),
            "no {text:?} on stdout: {self:#?}"
        );
        self
    }

    #[track_caller]
    pub fn warns(&self, text: &str) -> &Self {
        assert!(
            self.stderr.contains(text),
            "no {text:?} on stderr: {self:#?}"
        );
        self
    }

    /// Fails unless stdout is exactly one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
