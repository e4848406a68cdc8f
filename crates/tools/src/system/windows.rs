//! Windows.

use std::collections::{HashMap, VecDeque};
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use win32job::{ExtendedLimitInfo, Job};

use crate::{Error, Process};

/// What programs on this system need from the environment, beyond the usual.
#[rustfmt::skip]
pub const VARIABLES: &[&str] = &[
    "SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA",
];

/// The files that may hold a program.
pub fn program_files(name: &str) -> Vec<String> {
    // Python's installer makes no python3.exe.
    let name = if name == "python3" { "python" } else { name };
    vec![format!("{name}.exe"), format!("{name}.cmd")]
}

pub fn is_executable(path: &Path) -> bool {
    path.is_file()
}

pub fn set_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_file(target, link)
}

/// The status as a shell reports it.
pub fn shell_status(status: ExitStatus) -> u8 {
    status
        .code()
        .and_then(|code| code.try_into().ok())
        .unwrap_or(1)
}

/// Ctrl-C ends this process at once, which closes the jobs and so ends the children.
pub fn on_interrupt(_: &Arc<AtomicBool>, _: impl FnOnce(i32) + Send + 'static) -> io::Result<()> {
    Ok(())
}

/// Each child's job, which kills all that is in it once it is dropped.
fn jobs() -> MutexGuard<'static, HashMap<u32, Job>> {
    static JOBS: LazyLock<Mutex<HashMap<u32, Job>>> = LazyLock::new(Mutex::default);
    JOBS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Children with all that they start, by the child's id. None outlives this process.
#[derive(Default)]
pub struct Groups(());

impl Groups {
    pub fn spawn(&mut self, command: &mut Command) -> io::Result<Child> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let mut child = command.spawn()?;
        if let Err(error) = job.assign_process(child.as_raw_handle() as isize) {
            // A child that has already ended cannot be assigned, and need not be.
            if child.try_wait()?.is_none() {
                child.kill()?;
                return Err(error.into());
            }
        }
        jobs().insert(child.id(), job);
        Ok(child)
    }

    pub fn kill(&mut self, leader: u32) {
        jobs().remove(&leader);
    }

    pub fn kill_all(&mut self) {
        jobs().clear();
    }
}

/// Waits for a child to end or be killed.
pub fn await_end(child: u32) {
    let runs_in = |job: &Job| {
        job.query_process_id_list()
            .is_ok_and(|ids| ids.contains(&(child as usize)))
    };
    while jobs().get(&child).is_some_and(runs_in) {
        thread::sleep(Duration::from_millis(5));
    }
}

/// A child's input and output, where a read that would block for long fails instead.
pub struct Duplex {
    input: Sender<Vec<u8>>,
    output: Receiver<Vec<u8>>,
    unread: VecDeque<u8>,
    patience: Duration,
}

impl Duplex {
    pub fn spawn(command: &mut Command, patience: Duration) -> Result<(Process, Self), Error> {
        let mut process = Process::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()))?;
        let ((input, to_write), (was_read, output)) = (mpsc::channel::<Vec<u8>>(), mpsc::channel());
        // A pipe cannot time out, so a thread waits on each. Both end with the child.
        if let (Some(mut stdin), Some(mut stdout)) = (process.stdin.take(), process.stdout.take()) {
            thread::spawn(move || {
                to_write
                    .iter()
                    .try_for_each(|bytes| stdin.write_all(&bytes))
            });
            thread::spawn(move || {
                let mut buffer = [0; 8192];
                while let Ok(count @ 1..) = stdout.read(&mut buffer)
                    && was_read.send(buffer[..count].to_vec()).is_ok()
                {}
            });
        }
        Ok((
            process,
            Self {
                input,
                output,
                unread: VecDeque::new(),
                patience,
            },
        ))
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() {
            match self.output.recv_timeout(self.patience) {
                Ok(bytes) => self.unread = bytes.into(),
                Err(RecvTimeoutError::Timeout) => return Err(ErrorKind::TimedOut.into()),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
            }
        }
        self.unread.read(buffer)
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.input.send(bytes.into());
        sent.map(|()| bytes.len())
            .map_err(|_| ErrorKind::BrokenPipe.into())
    }
}
