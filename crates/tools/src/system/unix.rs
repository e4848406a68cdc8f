//! Linux and macOS.

use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use crate::{Error, Process};

/// What programs on this system need from the environment, beyond the usual.
pub const VARIABLES: &[&str] = &["LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"];

/// The files that may hold a program.
pub fn program_files(name: &str) -> Vec<String> {
    vec![name.into()]
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata()
        .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// The status as a shell reports it.
pub fn shell_status(status: ExitStatus) -> u8 {
    let signalled = status.signal().map(|signal| 128 + signal);
    status.code().or(signalled).unwrap_or(1) as u8
}

/// On Ctrl-C, SIGTERM or SIGHUP, sets `flag` inside the handler and then calls `stop` on another
/// thread, with the status to exit with.
pub fn on_interrupt(
    flag: &Arc<AtomicBool>,
    stop: impl FnOnce(i32) + Send + 'static,
) -> io::Result<()> {
    const SIGNALS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];
    let mut signals = signal_hook::iterator::Signals::new(SIGNALS)?;
    for signal in SIGNALS {
        signal_hook::flag::register(signal, Arc::clone(flag))?;
    }
    // A write past the limit on file size then fails like any other, instead of ending the process.
    signal_hook::flag::register(SIGXFSZ, Arc::default())?;
    std::thread::Builder::new()
        .spawn(move || signals.forever().next().map(|signal| stop(128 + signal)))?;
    Ok(())
}

/// Remembers the last list of groups that it read. Its input closes however this process ends,
/// SIGKILL included, and it then kills them.
const WATCHER: &str = r#"while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done"#;

/// Children with all that they start, by the child's id. None outlives this process.
#[derive(Default)]
pub struct Groups {
    live: Vec<u32>,
    watcher: Option<Child>,
}

impl Groups {
    pub fn spawn(&mut self, command: &mut Command) -> io::Result<Child> {
        self.start_watcher()?;
        let child = command.process_group(0).spawn()?;
        self.live.push(child.id());
        self.tell_watcher();
        Ok(child)
    }

    /// Call it before reaping the leader, while the id cannot be reused.
    pub fn kill(&mut self, leader: u32) {
        kill_group(leader);
        self.live.retain(|live| *live != leader);
        self.tell_watcher();
    }

    pub fn kill_all(&mut self) {
        self.live.iter().copied().for_each(kill_group);
        self.live.drain(..).for_each(await_end);
        self.tell_watcher();
        self.stop_watcher();
    }

    fn start_watcher(&mut self) -> io::Result<()> {
        if self.watcher.is_none() {
            let watcher = crate::command("/bin/sh")
                .args(["-c", WATCHER])
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()?;
            self.watcher = Some(watcher);
        }
        Ok(())
    }

    fn tell_watcher(&mut self) {
        let line = Vec::from_iter(self.live.iter().map(u32::to_string)).join(" ") + "\n";
        if let Some(input) = self.watcher.as_mut().and_then(|child| child.stdin.as_mut())
            && input.write_all(line.as_bytes()).is_err()
        {
            // Someone killed it. The next spawn starts another.
            self.stop_watcher();
        }
    }

    fn stop_watcher(&mut self) {
        if let Some(mut watcher) = self.watcher.take() {
            let _ = watcher.wait();
        }
    }
}

fn kill_group(leader: u32) {
    if let Some(group) = Pid::from_raw(leader.cast_signed()) {
        let _ = kill_process_group(group, Signal::KILL);
    }
}

/// Waits for a child to end without reaping it, so that its id stays taken.
pub fn await_end(child: u32) {
    if let Some(child) = Pid::from_raw(child.cast_signed()) {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        // An error means that it is already reaped.
        let _ = retry_on_intr(|| waitid(WaitId::Pid(child), options));
    }
}

/// A child's input and output, where a read or a write that would block for long fails instead.
pub struct Duplex(UnixStream);

impl Duplex {
    pub fn spawn(command: &mut Command, patience: Duration) -> Result<(Process, Self), Error> {
        // Unlike a pipe, a socket can time out, so no thread has to watch it.
        let mut connect = || {
            let (ours, theirs) = UnixStream::pair()?;
            ours.set_read_timeout(Some(patience))?;
            ours.set_write_timeout(Some(patience))?;
            command
                .stdin(OwnedFd::from(theirs.try_clone()?))
                .stdout(OwnedFd::from(theirs));
            Ok(ours)
        };
        let ours = connect().map_err(Error::at(command.get_program().as_ref()))?;
        let process = Process::spawn(command);
        // Our copies of its end must close, or its death would go unseen.
        command.stdin(Stdio::null()).stdout(Stdio::null());
        Ok((process?, Self(ours)))
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }
}
