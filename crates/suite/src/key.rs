//! `CERTORAKEY`. Only the child that submits gets it, and it is struck out of all that is shown or sent.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

const VARIABLE: &str = "CERTORAKEY";
const MAX_FILE_BYTES: u64 = 1 << 20;
/// Striking out a shorter value, such as a placeholder, would garble ordinary text.
const SHORTEST_SECRET: usize = 8;

/// Every value in sight, with the `.env` that holds it. The first is the one that is used.
#[derive(Clone, Default)]
pub struct Key(Vec<(String, Option<PathBuf>)>);

impl Key {
    /// Looks in the environment, then in the `.env` of `project` and of its parent.
    pub fn find(project: &Path) -> Self {
        let given = std::env::var(VARIABLE).ok().map(|value| (value, None));
        let files = project.ancestors().take(2).map(|it| it.join(".env"));
        let stored = files.filter_map(|file| Some((value_in(&read(&file)?)?, Some(file))));
        let all = given.into_iter().chain(stored);
        Self(all.filter(|(value, _)| !value.is_empty()).collect())
    }

    pub fn is_present(&self) -> bool {
        !self.0.is_empty()
    }

    pub(crate) fn give_to(&self, command: &mut std::process::Command) {
        command.envs(self.0.first().map(|(value, _)| (VARIABLE, value)));
    }

    pub fn redact(&self, text: &str) -> String {
        let secrets = self.0.iter().filter(|it| it.0.len() >= SHORTEST_SECRET);
        secrets.fold(text.into(), |text, (value, _)| {
            text.replace(value, "[CERTORAKEY]")
        })
    }

    /// The `.env` that the key comes from, if git would commit it.
    pub fn unignored_file(&self) -> Option<&Path> {
        let file = self.0.first()?.1.as_deref()?;
        let mut git = proviso_tools::command(proviso_tools::find_program("git")?);
        // A repository's own settings can name a monitor program, which git would run.
        git.current_dir(file.parent()?).args([
            "-c",
            "core.fsmonitor=false",
            "check-ignore",
            "-q",
            ".env",
        ]);
        let output = proviso_tools::run(&mut git, b"", Some(Duration::from_secs(30))).ok()?;
        (output.status.code() == Some(1)).then_some(file)
    }
}

fn read(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    // Opening a named pipe would wait for ever.
    let file = file.is_file().then(|| File::open(file))?.ok()?;
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The last assignment wins. Nothing is expanded, so the file cannot have another variable sent away.
fn value_in(text: &str) -> Option<String> {
    let lines = text.trim_start_matches('\u{feff}').lines();
    lines.rev().find_map(|line| {
        let (name, value) = line.split_once('=')?;
        let words: Vec<&str> = name.split_whitespace().collect();
        matches!(words[..], [VARIABLE] | ["export", VARIABLE]).then_some(())?;
        shlex::split(value.trim())?.into_iter().next()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_one_key_as_people_write_it() {
        for text in [
            "CERTORAKEY=abc123",
            "\u{feff}export CERTORAKEY = \"abc123\" # mine\r\nOTHER=1\r\n",
            "# CERTORAKEY=old\nCERTORAKEY=older\n  CERTORAKEY='abc123'\nMY_CERTORAKEY=no\nCERTORAKEY=\n",
        ] {
            assert_eq!(value_in(text).as_deref(), Some("abc123"), "{text:?}");
        }
        assert_eq!(value_in("CERTORAKEY=$HOME").as_deref(), Some("$HOME"));
        assert_eq!(value_in("CERTORAKEY=\"unclosed"), None);
    }

    #[test]
    fn no_other_line_changes_the_answer() {
        let pieces = [
            "=", "\"", "'", "#", "\\", "\n", "\r", " ", "export", "é", "KEY", "\0",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        let mut noise = || String::from_iter((0..12).filter_map(|_| random.choice(pieces)));
        for _ in 0..5_000 {
            let text = format!("CERTORAKEY={}\nCERTORAKEY=abc\nX{}", noise(), noise());
            assert_eq!(value_in(&text).as_deref(), Some("abc"), "{text:?}");
            value_in(&format!("CERTORAKEY={}", noise()));
        }
    }
}
