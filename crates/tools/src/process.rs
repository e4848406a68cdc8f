//! Child processes that cannot be left behind.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{
    Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Output, Stdio,
};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use tempfile::tempfile;

use crate::{Error, reaper, system};

/// How many of a failed program's last lines an error quotes.
const QUOTED_LINES: usize = 20;
/// How much of each stream [`run_spooled`] reads back.
const SPOOLED_BYTES: u64 = 32 << 20;

/// A child in a process group of its own. Dropping it kills the whole group.
///
/// Take the pipes out and share the rest: any thread may kill it or wait for it.
#[derive(Debug)]
pub struct Process {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    id: u32,
    state: Mutex<State>,
}

#[derive(Debug)]
enum State {
    Live(Child),
    Reaped(ExitStatus),
}

impl Process {
    /// Starts `command`, which should come from [`crate::command`], with the pipes that it asks for.
    pub fn spawn(command: &mut Command) -> Result<Process, Error> {
        let mut child = reaper::spawn(command)?;
        Ok(Process {
            stdin: child.stdin.take(),
            stdout: child.stdout.take(),
            stderr: child.stderr.take(),
            id: child.id(),
            state: Mutex::new(State::Live(child)),
        })
    }

    pub fn id(&self) -> u32 {
        self.id
    }

    /// Kills the group. Returns the child's status, which is its own if it had already ended.
    pub fn kill(&self) -> io::Result<ExitStatus> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let status = match &mut *state {
            State::Reaped(status) => *status,
            State::Live(child) => {
                reaper::release(self.id);
                child.wait()?
            }
        };
        *state = State::Reaped(status);
        Ok(status)
    }

    /// Waits for the child to end, then kills whatever it left running.
    pub fn wait(&self) -> io::Result<ExitStatus> {
        system::await_end(self.id);
        self.kill()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}

/// Feeds `input` to `command` and collects its output, whatever its exit status.
pub fn run(command: &mut Command, input: &[u8], limit: Option<Duration>) -> Result<Output, Error> {
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut process = Process::spawn(command)?;
    let (stdin, stdout, stderr) = (
        process.stdin.take(),
        process.stdout.take(),
        process.stderr.take(),
    );
    let (ended, end) = mpsc::channel();
    let program = program_name(command);

    let outcome = thread::scope(|scope| {
        // A child may stop reading early. Its status says whether that was a failure.
        scope.spawn(|| stdin.map(|mut pipe| pipe.write_all(input)));
        let stdout = scope.spawn(|| read_all(stdout));
        let stderr = scope.spawn(|| read_all(stderr));
        scope.spawn(|| ended.send(process.wait()));
        let Ok(status) = end.recv_timeout(limit.unwrap_or(Duration::MAX)) else {
            return process.kill().map(|_| None);
        };
        Ok(Some(Output {
            status: status?,
            stdout: stdout.join().expect("reading does not panic")?,
            stderr: stderr.join().expect("reading does not panic")?,
        }))
    });
    match outcome {
        _ if reaper::is_closed() => Err(Error::Interrupted),
        Ok(Some(output)) => Ok(output),
        Ok(None) => Err(Error::Timeout {
            program,
            limit: limit.unwrap_or_default(),
        }),
        Err(cause) => Err(Error::Spawn { program, cause }),
    }
}

/// Like [`run`], through files instead of pipes, for programs that start helpers of their own.
///
/// A helper that leaves the process group cannot then keep the caller waiting past `limit`.
pub fn run_spooled(
    command: &mut Command,
    input: &[u8],
    limit: Option<Duration>,
) -> Result<Output, Error> {
    let program = program_name(command);
    let failed = |cause| Error::Spawn {
        program: program.clone(),
        cause,
    };
    let mut prepare = || {
        let [mut stdin, stdout, stderr] = [tempfile()?, tempfile()?, tempfile()?];
        stdin.write_all(input)?;
        stdin.rewind()?;
        command
            .stdin(stdin)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        Ok([stdout, stderr])
    };
    let spools = prepare().map_err(failed)?;
    let process = Process::spawn(command)?;
    let (ended, end) = mpsc::channel();
    let status = thread::scope(|scope| {
        scope.spawn(|| ended.send(process.wait()));
        let status = end.recv_timeout(limit.unwrap_or(Duration::MAX));
        status.inspect_err(|_| drop(process.kill()))
    });
    if reaper::is_closed() {
        return Err(Error::Interrupted);
    }
    let Ok(status) = status else {
        let limit = limit.unwrap_or_default();
        return Err(Error::Timeout { program, limit });
    };
    let [stdout, stderr] = spools.map(|mut spool| {
        spool.rewind()?;
        read_all(Some(spool.take(SPOOLED_BYTES)))
    });
    Ok(Output {
        status: status.map_err(failed)?,
        stdout: stdout.map_err(failed)?,
        stderr: stderr.map_err(failed)?,
    })
}

/// Like [`run`], but returns only stdout, and makes an error of a failing status.
pub fn run_checked(
    command: &mut Command,
    input: &[u8],
    limit: Option<Duration>,
) -> Result<Vec<u8>, Error> {
    let output = run(command, input, limit)?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = stderr.trim().lines().collect();
    Err(Error::Failed {
        program: program_name(command),
        status: output.status,
        output: lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n"),
    })
}

/// The first version number that `program --version` prints, if it answers promptly.
pub(crate) fn probe_version(program: &Path) -> Option<semver::Version> {
    let limit = Some(Duration::from_secs(30));
    let output = run_checked(crate::command(program).arg("--version"), b"", limit).ok()?;
    String::from_utf8_lossy(&output)
        .split([' ', '\n', '+'])
        .find_map(|word| word.parse().ok())
}

pub(crate) fn program_name(command: &Command) -> String {
    let path = Path::new(command.get_program());
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn read_all(pipe: Option<impl Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
