//! Installing the pinned Kani, and checking that it is the one in use.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, child, pin, refuse};

/// A version, and where it came from.
pub struct Pin {
    pub version: String,
    origin: String,
}

impl Pin {
    /// The version `given` through `option`, or else the one in the pin file under `root`.
    pub fn find(
        given: Option<String>,
        option: &str,
        root: &Path,
        file: Option<PathBuf>,
    ) -> Result<Self> {
        let (version, origin) = match given {
            Some(version) => (version.trim().to_string(), option.to_string()),
            None => {
                let path = root.join(file.unwrap_or_else(|| "tools/kani/VERSION".into()));
                (pin::read(&path)?, path.display().to_string())
            }
        };
        if first_version(&version).as_ref() != Some(&version) {
            refuse!(
                "the Kani version {version:?} from {origin} is not three numbers with dots between them"
            );
        }
        Ok(Self { version, origin })
    }
}

pub struct Install {
    pub pin: Pin,
    pub setup: bool,
    pub verify: bool,
}

impl Install {
    pub fn run(&self) -> Result<()> {
        let steps: [(bool, &[&str]); 3] = [
            (
                true,
                &[
                    "install",
                    "--locked",
                    "kani-verifier",
                    "--version",
                    &self.pin.version,
                ],
            ),
            (self.setup, &["kani", "setup"]),
            (self.verify, &["kani", "--version"]),
        ];
        for (_, args) in steps.into_iter().filter(|(wanted, _)| *wanted) {
            let mut cargo = Command::new("cargo");
            cargo.args(args);
            child::run_step(cargo)?;
        }
        Ok(())
    }
}

/// Asks `kani_command`, which is split as a shell would split it, for its version.
pub fn check_version(pin: &Pin, kani_command: &str) -> Result<String> {
    let words = shlex::split(kani_command).unwrap_or_default();
    let Some((program, args)) = words.split_first() else {
        refuse!("the Kani command {kani_command:?} is empty or has an open quote");
    };
    let answer = child::ask(Command::new(program).args(args).arg("--version"))?;
    let (output, Pin { version, origin }) = (answer.both_streams(), pin);
    if answer.status != 0 {
        refuse!(
            "`{kani_command} --version` failed with status {}\n{output}",
            answer.status
        );
    }
    match first_version(&output) {
        None => refuse!("`{kani_command} --version` printed no version\n{output}"),
        Some(found) if found != *version => {
            refuse!("Kani is {found}, but {origin} expects {version}")
        }
        Some(_) => Ok(format!("Kani {version} matches {origin}")),
    }
}

fn first_version(text: &str) -> Option<String> {
    text.split(|c: char| !c.is_ascii_digit() && c != '.')
        .find_map(|run| {
            let numbers: Vec<_> = run.split('.').collect();
            numbers
                .windows(3)
                .find(|three| !three.contains(&""))
                .map(|three| three.join("."))
        })
}
