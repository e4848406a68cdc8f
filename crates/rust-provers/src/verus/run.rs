//! Finds Verus, makes sure of its toolchain, and runs it on proof files.

use std::ffi::OsString;
use std::io::Write;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use proviso_tools::find_program;
use proviso_work::progress;

use super::{Release, classify, word_after};
use proviso_tools::system::is_executable;

use crate::child::{self, Stderr};
use crate::{Error, Finished, Result, refuse};

pub struct Run {
    pub release: Release,
    pub proof_files: Vec<PathBuf>,
    /// A file, a command on `PATH`, or a folder that holds Verus.
    pub binary: Option<PathBuf>,
    pub ensure_toolchain: bool,
    pub install_missing: bool,
    pub args: Vec<OsString>,
}

impl Run {
    /// Verifies every file, with both of Verus's streams going to `echo`. The status is that of the
    /// first file that fails.
    pub fn run(&self, echo: &mut (dyn Write + Send)) -> Result<Finished> {
        if let Some(missing) = self.proof_files.iter().find(|file| !file.is_file()) {
            refuse!("the proof file {} does not exist", missing.display());
        }
        let binary = self.find_binary()?;
        let toolchain = self.toolchain(&binary)?;
        let mut finished = Finished::default();
        for file in &self.proof_files {
            let mut verus = Command::new(&binary);
            // An absolute path cannot be mistaken for an option.
            verus
                .arg(path::absolute(file).map_err(Error::at(file))?)
                .args(&self.args);
            let started = Instant::now();
            let (status, log) = child::tee(verus, Stderr::IntoStdout, echo)?;
            let name = file
                .strip_prefix(&self.release.root)
                .unwrap_or(file)
                .display()
                .to_string();
            let mut result = classify(&name, &log, Some(status), &self.args);
            result.seconds = started.elapsed().as_secs_f64();
            finished.results.push(result);
            if status != 0 {
                progress::note(&format!("Verus failed with status {status}"));
                progress::note(&format!("  binary:    {}", binary.display()));
                progress::note(&format!("  file:      {}", file.display()));
                progress::note(&format!(
                    "  toolchain: {}",
                    toolchain.as_deref().unwrap_or("unknown")
                ));
            }
            if finished.status == 0 {
                finished.status = status;
            }
        }
        Ok(finished)
    }

    fn find_binary(&self) -> Result<PathBuf> {
        if let Some(given) = &self.binary {
            match resolve(given) {
                Some(binary) => return Ok(binary),
                None => progress::note(&format!(
                    "warning: {} is no executable Verus; using the pinned one",
                    given.display()
                )),
            }
        }
        let pinned = self.release.binary()?;
        if is_executable(&pinned) {
            Ok(pinned)
        } else if self.install_missing {
            Ok(self.release.install()?.binary)
        } else {
            refuse!(
                "Verus is not at {}: run `proviso verus install`",
                pinned.display()
            )
        }
    }

    /// Returns the toolchain that `binary` needs, once it can run.
    fn toolchain(&self, binary: &Path) -> Result<Option<String>> {
        let probe = || child::ask(Command::new(binary).arg("--version"));
        let mut answer = probe()?;
        let output = answer.both_streams();
        let toolchain =
            word_after(&output, "Toolchain:").or(word_after(&output, "required rust toolchain"));
        if self.ensure_toolchain {
            let Some(toolchain) = toolchain.filter(|name| !name.starts_with('-')) else {
                refuse!(
                    "`{} --version` names no Rust toolchain\n{output}",
                    binary.display()
                );
            };
            self.install_toolchain(toolchain)?;
            if answer.status != 0 {
                answer = probe()?;
            }
        }
        if answer.status != 0 {
            refuse!(
                "`{} --version` failed with status {}\n{}",
                binary.display(),
                answer.status,
                answer.both_streams()
            );
        }
        Ok(toolchain.map(String::from))
    }

    fn install_toolchain(&self, toolchain: &str) -> Result<()> {
        let Some(rustup) = find_program("rustup") else {
            refuse!(
                "Verus needs the toolchain {toolchain}, and rustup is not on PATH: install it, or pass --no-ensure-toolchain"
            );
        };
        let mut which = Command::new(&rustup);
        which
            .args(["which", "--toolchain", toolchain, "rustc"])
            .env("RUSTUP_AUTO_INSTALL", "0");
        if child::ask(&mut which)?.status == 0 {
            return Ok(());
        } else if self.release.offline {
            refuse!(
                "the toolchain {toolchain} is not installed, and --offline forbids installing it"
            );
        }
        let mut install = Command::new(rustup);
        install.args(["toolchain", "install", toolchain]);
        child::run_step(install)
    }
}

fn resolve(given: &Path) -> Option<PathBuf> {
    let places = [
        given.to_owned(),
        given.join("verus"),
        given.join("verus/verus"),
        given.join("bin/verus"),
    ];
    match places.iter().find(|place| is_executable(place)) {
        Some(place) => path::absolute(place).ok(),
        None => find_program(given.to_str().filter(|name| !name.contains('/'))?),
    }
}
