//! Questions on a terminal.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use crate::commands::Result;

#[derive(Clone, Copy)]
pub struct Wizard(());

pub fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

impl Wizard {
    /// `None` without a terminal, too.
    pub fn unless(is_unattended: bool) -> Option<Self> {
        (!is_unattended && has_terminal()).then_some(Self(()))
    }

    /// `None` takes the default. The end of input is no answer, since a default may install something.
    fn line(self, question: &str, default: &str) -> Result<Option<String>> {
        write!(io::stderr(), "{question} [{default}]: ")?;
        let mut answer = String::new();
        if io::stdin().read_line(&mut answer)? == 0 {
            return Err("there was no answer; pass --yes to be asked nothing".into());
        }
        Ok(Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty()))
    }

    /// Asks unless `path` is set. It takes a path as a shell would, with quotes or `~`.
    pub fn path(self, path: &mut Option<PathBuf>, question: &str, default: &str) -> Result<()> {
        if path.is_none() {
            *path = self.line(question, default)?.map(|answer| {
                let word = shlex::split(&answer).filter(|words| words.len() == 1);
                let path = PathBuf::from(word.map_or(answer, |words| words.concat()));
                match (path.strip_prefix("~"), std::env::home_dir()) {
                    (Ok(rest), Some(home)) => home.join(rest),
                    _ => path,
                }
            });
        }
        Ok(())
    }

    /// An answer may be the start of just one choice. The first choice is the default.
    pub fn choose<'a>(self, question: &str, choices: &[&'a str]) -> Result<&'a str> {
        loop {
            let question = format!("{question} ({})", choices.join(", "));
            let Some(answer) = self.line(&question, choices[0])? else {
                return Ok(choices[0]);
            };
            let fitting = choices
                .iter()
                .filter(|it| it.starts_with(&answer.to_lowercase()));
            if let [choice] = Vec::from_iter(fitting)[..] {
                return Ok(choice);
            }
        }
    }

    pub fn confirm(self, question: &str, default: bool) -> Result<bool> {
        let choices = if default {
            ["yes", "no"]
        } else {
            ["no", "yes"]
        };
        Ok(self.choose(question, &choices)? == "yes")
    }
}
