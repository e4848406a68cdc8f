//! The ways in which a verifier or its installer is run. None of them uses a shell.

use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use proviso_tools::Process;
use proviso_tools::system::shell_status;

use crate::{Error, Result, refuse};

/// What a short command printed, without colours.
pub struct Answer {
    pub status: u8,
    pub stdout: String,
    pub stderr: String,
}

impl Answer {
    pub fn both_streams(&self) -> String {
        format!("{}\n{}", self.stdout, self.stderr).trim().into()
    }
}

pub fn ask(command: &mut Command) -> Result<Answer> {
    let output = proviso_tools::run(command, b"", None)?;
    Ok(Answer {
        status: shell_status(output.status),
        stdout: plain(&output.stdout),
        stderr: plain(&output.stderr),
    })
}

/// Runs `command` on our own streams, or those that it was given.
pub fn run(mut command: Command) -> Result<u8> {
    let process = spawn(&mut command)?;
    wait(&process, &command)
}

/// Like [`run`], for a step that has to succeed.
pub fn run_step(command: Command) -> Result<()> {
    let shown = show(&command);
    match run(command)? {
        0 => Ok(()),
        status => refuse!("`{shown}` failed with status {status}"),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stderr {
    Apart,
    IntoStdout,
}

/// Runs `command` and copies its stdout to `echo` as it comes. Returns its status and that text.
pub fn tee(
    mut command: Command,
    stderr: Stderr,
    echo: &mut (dyn Write + Send),
) -> Result<(u8, String)> {
    let program = Path::new(command.get_program()).to_owned();
    let (mut reader, writer) = io::pipe().map_err(Error::at(&program))?;
    if stderr == Stderr::IntoStdout {
        command.stderr(writer.try_clone().map_err(Error::at(&program))?);
    }
    let process = spawn(command.stdout(writer))?;
    // Our copies of the pipe's writing end must close, or reading would never end.
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let (mut log, mut chunk) = (Vec::new(), [0; 8192]);
    let status = std::thread::scope(|scope| {
        // Waiting also ends any straggler that holds the pipe open.
        let waiter = scope.spawn(|| wait(&process, &command));
        loop {
            match reader.read(&mut chunk) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => break waiter.join().expect("waiting does not panic"),
                Ok(length) => {
                    log.extend_from_slice(&chunk[..length]);
                    // The verdicts are still wanted when nobody reads the stream any more.
                    let _ = echo.write_all(&chunk[..length]).and_then(|()| echo.flush());
                }
            }
        }
    })?;
    Ok((status, plain(&log)))
}

fn spawn(command: &mut Command) -> Result<Process> {
    // The child has a process group of its own, so reading from the terminal would freeze it.
    if io::stdin().is_terminal() {
        command.stdin(Stdio::null());
    }
    Ok(Process::spawn(command)?)
}

fn wait(process: &Process, command: &Command) -> Result<u8> {
    process
        .wait()
        .map(shell_status)
        .map_err(Error::at(command.get_program().as_ref()))
}

pub fn plain(bytes: &[u8]) -> String {
    anstream::adapter::strip_str(&String::from_utf8_lossy(bytes)).to_string()
}

pub fn show(command: &Command) -> String {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    Vec::from_iter(words.map(|word| word.to_string_lossy())).join(" ")
}
