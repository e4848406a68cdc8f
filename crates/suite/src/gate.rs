//! Has Certora's own tool compile and type-check a conf, and submit it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use proviso_tools::{Error, Solc, Version, certora};
use proviso_verdict::Gate;
use proviso_work::{Cache, KeyBuilder};

use crate::Journal;

/// The end of its output says what went wrong.
const LINES_SHOWN: usize = 40;
const LINK: &str = "https://prover.certora.com/output/";

/// One conf, ready to be checked.
pub struct Job {
    /// From the project's root.
    pub conf: PathBuf,
    pub solc: Version,
    /// Holds the conf, the spec, the sources and all that they import.
    pub contents: KeyBuilder,
}

/// What came of one check.
pub struct Checked {
    pub gate: Gate,
    /// All that `certoraRun` printed, if it rejected the conf and did not just run out of time.
    pub complaint: Option<String>,
}

pub struct Certora<'a> {
    program: PathBuf,
    /// Looking for it starts a JVM, which a run with nothing new to check is spared.
    java: OnceLock<Option<PathBuf>>,
    root: &'a Path,
    limit: Option<Duration>,
    journal: &'a Journal,
}

impl<'a> Certora<'a> {
    pub fn new(
        program: PathBuf,
        root: &'a Path,
        limit: Option<Duration>,
        journal: &'a Journal,
    ) -> Self {
        Self {
            program,
            java: OnceLock::new(),
            root,
            limit,
            journal,
        }
    }

    pub fn java(&self) -> Option<&Path> {
        self.java.get_or_init(certora::find_java).as_deref()
    }

    pub fn install_java_if_missing(&mut self) -> Result<(), Error> {
        if self.java().is_none() {
            self.java = Some(certora::install_java()?).into();
        }
        Ok(())
    }

    /// Whether this very program has accepted these very files.
    pub fn has_accepted(&self, job: &Job, cache: &Cache) -> bool {
        cache.get(self.key(job)) == Some(true)
    }

    /// Only a pass is remembered: a failure may be the machine's doing.
    pub fn check(&self, job: &Job, cache: &Cache) -> Result<Checked, Error> {
        let mut gate = Gate {
            name: format!("certoraRun {} --compilation_steps_only", job.conf.display()),
            passed: true,
            output: String::new(),
        };
        let mut complaint = None;
        if !self.has_accepted(job, cache) {
            let mut command = self.prepared(job, proviso_tools::command(&self.program))?;
            // The type checker is over before the JVM's second compiler would pay.
            command
                .arg("--compilation_steps_only")
                .env("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1");
            complaint = self.run(&mut command, "compile", job, &mut gate)?;
            if gate.passed {
                cache.put(self.key(job), &true);
                complaint = None;
            }
        }
        Ok(Checked { gate, complaint })
    }

    /// Sends the conf to Certora's service. On success the gate's output is the link to the job.
    pub fn submit(&self, job: &Job) -> Result<Gate, Error> {
        let mut gate = Gate {
            name: format!("certoraRun {}", job.conf.display()),
            passed: true,
            output: String::new(),
        };
        let mut command = self.prepared(job, proviso_tools::online(&self.program, &[]))?;
        self.journal.key.give_to(&mut command);
        let text = self.run(&mut command, "submit", job, &mut gate)?;
        if let Some(text) = text.filter(|_| gate.passed) {
            let link = text.find(LINK).map_or("", |start| &text[start..]);
            let mut words = link.split(|c: char| c.is_whitespace() || c.is_control());
            gate.output = words.next().unwrap_or_default().into();
        }
        Ok(gate)
    }

    /// A shell line after which `certoraRun CONF` finds the same tools as here.
    pub fn preamble(&self, job: &Job) -> Result<String, Error> {
        let quoted = |path: &Path| {
            let text = path.to_string_lossy();
            shlex::try_quote(&text).unwrap_or_default().into_owned()
        };
        let managed = proviso_tools::tools_dir().join("java/bin");
        let mut folders = vec![Solc::exact(&job.solc)?.commands()?];
        folders.extend(self.program.parent().map(Into::into));
        folders.extend(managed.is_dir().then_some(managed));
        let folders: Vec<String> = folders.iter().map(|folder| quoted(folder)).collect();
        let (root, folders) = (quoted(self.root), folders.join(":"));
        Ok(format!("cd {root} && export PATH={folders}:\"$PATH\""))
    }

    fn key(&self, job: &Job) -> proviso_work::Key {
        // pip writes the launcher again whenever it upgrades the package.
        let file = self.program.metadata().ok();
        let written = file.map(|file| (file.len(), file.modified().ok()));
        let setting = format!("{:?}", (&self.program, written, &job.conf, &job.solc));
        job.contents.clone().part(setting).finish()
    }

    fn prepared(&self, job: &Job, mut command: Command) -> Result<Command, Error> {
        let java = self.java().and_then(Path::parent);
        let mut folders = vec![Solc::exact(&job.solc)?.commands()?];
        folders.extend(java.map(Into::into));
        proviso_tools::prepend_path(&mut command, &folders);
        // certoraRun asks git about the project, whose own git settings can name programs to run.
        command
            .current_dir(self.root)
            .arg(&job.conf)
            .env("GIT_DIR", "/dev/null")
            .env("SOLC_VERSION", job.solc.to_string());
        let real = self.java().and_then(|java| java.canonicalize().ok());
        let home = real.as_deref().and_then(|java| java.parent()?.parent());
        command.envs(
            home.filter(|it| it.join("release").is_file())
                .map(|it| ("JAVA_HOME", it)),
        );
        Ok(command)
    }

    /// Gives the output, unless time ran out. A failure goes into `gate`, and in full into a log.
    fn run(
        &self,
        command: &mut Command,
        step: &str,
        job: &Job,
        gate: &mut Gate,
    ) -> Result<Option<String>, Error> {
        let output = match proviso_tools::run_spooled(command, b"", self.limit) {
            Err(error @ Error::Timeout { .. }) => {
                gate.passed = false;
                gate.output = format!("{error}; raise --certora-timeout");
                return Ok(None);
            }
            other => other?,
        };
        let text = self.journal.heard(&output);
        if !output.status.success() {
            let stem = job.conf.file_stem().unwrap_or_default().to_string_lossy();
            let log = self.journal.error(&format!("{step}-{stem}"), &text);
            let log = log.map(|log| format!("All of it is in {}", log.display()));
            let mut lines: Vec<&str> = text.lines().collect();
            lines.drain(..lines.len().saturating_sub(LINES_SHOWN));
            lines.extend(log.as_deref());
            (gate.passed, gate.output) = (false, lines.join("\n"));
        }
        Ok(Some(text))
    }
}
