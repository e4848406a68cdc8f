//! The model CLIs. Each is started in an empty folder, without tools, and reads its prompt on stdin.

mod claude;
mod codex;

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::OnceLock;
use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::Failure;

/// Names further variables for the CLI, such as the key of a provider in its settings.
const EXTRA_VARIABLES: &str = "PROVISO_AI_ENV";
const HELP_LIMIT: Duration = Duration::from_secs(30);
const LINES_QUOTED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adapter {
    Codex,
    Claude,
}

impl fmt::Display for Adapter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Codex => "codex",
            Self::Claude => "claude",
        })
    }
}

impl Adapter {
    /// In order of preference.
    pub const ALL: [Self; 2] = [Self::Codex, Self::Claude];

    pub fn package(self) -> &'static str {
        match self {
            Self::Codex => "@openai/codex",
            Self::Claude => "@anthropic-ai/claude-code",
        }
    }

    /// Nothing is started.
    pub fn find(self) -> Option<PathBuf> {
        proviso_tools::find_npm_program(&self.to_string())
    }

    pub fn install(self) -> Result<PathBuf, proviso_tools::Error> {
        // Claude's package puts its executable in place with this script.
        let finish = (self == Self::Claude).then_some("install.cjs");
        proviso_tools::install_npm_program(&self.to_string(), self.package(), finish)
    }
}

#[derive(Clone, Debug)]
pub struct Cli {
    pub adapter: Adapter,
    program: PathBuf,
    /// Passed on exactly as it is. `None` leaves the choice to the CLI.
    pub model: Option<String>,
    help: OnceLock<String>,
}

pub(crate) struct Call<'a> {
    pub prompt: &'a str,
    pub schema: &'a Value,
    pub limit: Option<Duration>,
    pub most_usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, serde::Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// If the CLI says.
    pub usd: Option<f64>,
}

/// A call that ran to its end. Even one that failed may have cost something.
pub(crate) struct Answer {
    pub reply: Result<String, Failure>,
    pub usage: Usage,
    pub output: Output,
}

impl Cli {
    pub fn new(adapter: Adapter, program: PathBuf, model: Option<String>) -> Self {
        Self {
            adapter,
            program,
            model,
            help: OnceLock::new(),
        }
    }

    pub(crate) fn call(&self, call: &Call) -> Result<Answer, Failure> {
        // In the project's folder a CLI would run the project's hooks and read its instructions.
        let folder = tempfile::tempdir().map_err(crashed)?;
        let folder = std::path::absolute(&folder).map(|path| (folder, path));
        let (_kept, folder) = folder.map_err(crashed)?;
        match self.adapter {
            Adapter::Codex => codex::call(self, call, &folder),
            Adapter::Claude => claude::call(self, call, &folder),
        }
    }

    /// The CLI keeps its own settings and login where they are, and gets only its own variables.
    fn command(&self, folder: &Path) -> Command {
        let own = match self.adapter {
            Adapter::Codex => codex::VARIABLES,
            Adapter::Claude => claude::VARIABLES,
        };
        let extra = std::env::var(EXTRA_VARIABLES).unwrap_or_default();
        let extra = extra.to_ascii_uppercase();
        let mut patterns = [own, &["DBUS_SESSION_BUS_ADDRESS"]].concat();
        patterns.extend(extra.split(',').map(str::trim));
        let mut command = proviso_tools::online(&self.program, &patterns);
        command.current_dir(folder).env_remove("CERTORAKEY");
        command
    }

    /// Those of `flags` that this release knows, by the help of its subcommand.
    fn known<'a>(
        &self,
        subcommand: &[&str],
        flags: &[&'a str],
        call: &Call,
        folder: &Path,
    ) -> Vec<&'a str> {
        let help = self.help.get_or_init(|| {
            let mut command = self.command(folder);
            command.args(subcommand).arg("--help");
            let limit = call.limit.map_or(HELP_LIMIT, |limit| limit.min(HELP_LIMIT));
            let output = proviso_tools::run_spooled(&mut command, b"", Some(limit));
            output.map(|it| text(&it.stdout)).unwrap_or_default()
        });
        let is_known = |flag: &&str| help.split_whitespace().any(|word| word == *flag);
        flags.iter().copied().filter(is_known).collect()
    }

    fn run(&self, command: &mut Command, call: &Call) -> Result<Output, Failure> {
        let output = proviso_tools::run_spooled(command, call.prompt.as_bytes(), call.limit);
        output.map_err(|error| match error {
            proviso_tools::Error::Timeout { .. } => Failure::Timeout(error.to_string()),
            _ => crashed(error),
        })
    }

    /// `said` is the CLI's own account of the failure, if it gave one.
    fn failure(&self, said: Option<&str>, output: &Output) -> Failure {
        let all = text(&[&output.stdout[..], &output.stderr].concat());
        let mut lines: Vec<&str> = said.unwrap_or(&all).trim().lines().collect();
        lines.drain(..lines.len().saturating_sub(LINES_QUOTED));
        let said = lines.join("\n");
        let signs = [
            "logged in",
            "log in",
            "login",
            "status 401",
            "authenticat",
            "api key",
        ];
        match signs.iter().any(|sign| said.to_lowercase().contains(sign)) {
            true => Failure::LoggedOut(self.adapter, said),
            false => crashed(format!(
                "{} failed ({}): {said}",
                self.adapter, output.status
            )),
        }
    }
}

fn crashed(error: impl fmt::Display) -> Failure {
    Failure::Crashed(error.to_string())
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
