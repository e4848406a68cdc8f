//! A Python child with one module loaded, and the private channel to it.

use std::fmt;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use proviso_tools::Process;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::{Checked, Detail, Error, Settings, Source, SpecSource};

/// A file of `worker/`: its module name and its source.
#[derive(Clone, Copy)]
pub struct Script(&'static str, &'static str);

const MAIN: &str = include_str!("../worker/main.py");
const MODULE: Script = Script(
    "proviso_module",
    include_str!("../worker/proviso_module.py"),
);
const SNAPSHOT: Script = Script(
    "proviso_snapshot",
    include_str!("../worker/proviso_snapshot.py"),
);
pub const CALLS: Script = Script("proviso_calls", include_str!("../worker/proviso_calls.py"));
pub const DESCRIBE: Script = Script(
    "proviso_describe",
    include_str!("../worker/proviso_describe.py"),
);
pub const EXAMPLES: Script = Script(
    "proviso_examples",
    include_str!("../worker/proviso_examples.py"),
);

/// The worker's own steps do not count against the user's time limit.
const OWN_STEP: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Deserialize)]
pub struct Exception {
    pub name: String,
    message: String,
    /// It arose in a test's own text, not in the code under check.
    in_test: bool,
}

impl Exception {
    /// Why this says nothing about the code, if it does not.
    pub fn excuse(&self) -> Option<String> {
        match self.name.as_str() {
            "ModuleNotFoundError" => Some(format!("a package is not installed: {}", self.message)),
            "MemoryError" => Some("it ran out of memory (see --memory)".into()),
            "NameError" | "SyntaxError" | "IndentationError" if self.in_test => {
                Some(format!("the test itself is at fault: {self}"))
            }
            _ => None,
        }
    }
}

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}{}",
            self.name,
            if self.message.is_empty() { "" } else { ": " },
            self.message
        )
    }
}

/// The worker stopped answering, and has been killed. It reads as the end of a sentence.
#[derive(Clone, Debug)]
pub enum Lost {
    Timeout(Duration),
    Died(String),
}

impl fmt::Display for Lost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timeout(limit) => write!(f, "did not finish in {limit:?} (see --timeout)"),
            Self::Died(status) => write!(f, "ended the interpreter ({status})"),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum LoadReply {
    Loaded,
    NoEntry,
    Failed(Exception),
}

/// Why a check ends before it has looked at the function.
pub enum Early {
    Fatal(Error),
    Verdict(Box<Checked>),
}

impl From<Checked> for Early {
    fn from(checked: Checked) -> Self {
        Self::Verdict(Box::new(checked))
    }
}

impl Early {
    pub fn into_result(self) -> Result<Checked, Error> {
        match self {
            Self::Fatal(error) => Err(error),
            Self::Verdict(checked) => Ok(*checked),
        }
    }
}

/// Everything needed to start a worker, and to start it again.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    pub source: &'a Source,
    pub entry: Option<&'a str>,
    pub scripts: &'static [Script],
    pub settings: &'a Settings,
    /// Decides the order of sets of strings.
    pub hash_seed: u32,
}

pub struct Worker {
    process: Process,
    requests: ChildStdin,
    replies: Receiver<Vec<u8>>,
    timeout: Duration,
}

impl Launch<'_> {
    pub fn start(&self) -> Result<Worker, Early> {
        let mut worker = self.spawn().map_err(Early::Fatal)?;
        let entry = self.entry.unwrap_or_default();
        let (path, text) = match self.source {
            Source::File(path) => (Some(path.to_string_lossy()), None),
            Source::Text(text) => (None, Some(text)),
        };
        let abstain = |why: String| Checked::abstain(entry, SpecSource::Exec, why);
        Err(match worker.ask(
            MODULE,
            "load",
            json!({"path": path, "text": text, "entry": self.entry}),
        ) {
            Ok(LoadReply::Loaded) => return Ok(worker),
            Ok(LoadReply::NoEntry) => Checked::abstain(
                entry,
                SpecSource::None,
                format!("there is no function {entry}"),
            ),
            Err(lost) => abstain(format!("loading {lost}")),
            Ok(LoadReply::Failed(error)) => match error.excuse() {
                Some(excuse) => abstain(excuse),
                None if ["SystemExit", "EOFError"].contains(&error.name.as_str()) => abstain(
                    format!("the file runs as a script when it is loaded ({error})"),
                ),
                None => {
                    let detail = Detail {
                        error: Some(error.to_string()),
                        ..Detail::default()
                    };
                    Checked::refuted(
                        entry,
                        SpecSource::Exec,
                        "<does not load/run>".into(),
                        detail,
                    )
                }
            },
        }
        .into())
    }

    fn spawn(&self) -> Result<Worker, Error> {
        let Settings {
            python,
            timeout,
            memory_megabytes,
        } = self.settings;
        // The code is the user's own, so unlike a solver it gets their environment.
        let mut command = Command::new(python);
        command.args(["-B", "-c", MAIN, &(memory_megabytes << 20).to_string()]);
        command
            .env("PYTHONHASHSEED", self.hash_seed.to_string())
            .env_remove("PYTHONOPTIMIZE")
            .env_remove("PYTHONINSPECT");
        let mut process = Process::spawn(
            command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::null()),
        )?;
        let (requests, stdout) = process
            .stdin
            .take()
            .zip(process.stdout.take())
            .expect("both are piped");
        let (sender, replies) = mpsc::channel();
        std::thread::spawn(move || {
            let lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
            lines
                .filter(|line| line.first() == Some(&2))
                .try_for_each(|line| sender.send(line))
        });
        let mut worker = Worker {
            process,
            requests,
            replies,
            timeout: *timeout,
        };
        let is_recent = worker.reply_within(OWN_STEP);
        for Script(name, source) in [MODULE, SNAPSHOT].iter().chain(self.scripts) {
            worker.write(&json!([name, "define", source]));
        }
        worker.send(MODULE, "ping", json!({}));
        match (is_recent, worker.reply_within::<()>(OWN_STEP)) {
            (Ok(Some(true)), Ok(None)) => Ok(worker),
            _ => Err(Error::Interpreter(python.clone())),
        }
    }
}

impl Worker {
    /// Starts a request. Read its replies with [`Self::reply`] until there is none.
    pub fn send(&mut self, script: Script, function: &str, arguments: Value) {
        self.write(&json!([script.0, function, arguments]));
    }

    fn write(&mut self, request: &Value) {
        // If the worker is gone, reading its reply tells how.
        let _ = self.requests.write_all(format!("{request}\n").as_bytes());
    }

    /// A request with exactly one reply.
    pub fn ask<T: DeserializeOwned>(
        &mut self,
        script: Script,
        function: &str,
        arguments: Value,
    ) -> Result<T, Lost> {
        self.send(script, function, arguments);
        let reply = self.reply()?;
        self.reply::<()>()?;
        reply.ok_or_else(|| Lost::Died("no reply".into()))
    }

    pub fn reply<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Lost> {
        self.reply_within(self.timeout)
    }

    fn reply_within<T: DeserializeOwned>(&mut self, limit: Duration) -> Result<Option<T>, Lost> {
        let lost = match self.replies.recv_timeout(limit) {
            Ok(line) => {
                let mut reader = serde_json::Deserializer::from_slice(&line[1..]);
                // Python's own recursion limit bounds the depth.
                reader.disable_recursion_limit();
                match Option::deserialize(&mut reader) {
                    Ok(reply) => return Ok(reply),
                    Err(error) => Some(Lost::Died(format!("unreadable reply: {error}"))),
                }
            }
            Err(RecvTimeoutError::Timeout) => Some(Lost::Timeout(limit)),
            Err(RecvTimeoutError::Disconnected) => None,
        };
        let status = self
            .process
            .kill()
            .map_or_else(|error| error.to_string(), |status| status.to_string());
        Err(lost.unwrap_or(Lost::Died(status)))
    }
}
