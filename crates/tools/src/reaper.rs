//! The register of live process groups, and the watcher that kills them if this process dies.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use crate::Error;
use crate::process::program_name;

/// Remembers the last list of groups that it read. Its input closes however this process ends,
/// SIGKILL included, and it then kills them.
const WATCHER: &str = r#"while read -r line; do groups=$line; done
for group in $groups; do kill -s KILL -- "-$group"; done"#;

struct Register {
    groups: Vec<Pid>,
    watcher: Option<Child>,
    closed: bool,
}

static REGISTER: Mutex<Register> = Mutex::new(Register {
    groups: Vec::new(),
    watcher: None,
    closed: false,
});

fn register() -> MutexGuard<'static, Register> {
    REGISTER.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Register {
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
        let groups: Vec<_> = self
            .groups
            .iter()
            .map(|id| id.as_raw_pid().to_string())
            .collect();
        if let Some(input) = self.watcher.as_mut().and_then(|child| child.stdin.as_mut())
            && input
                .write_all((groups.join(" ") + "\n").as_bytes())
                .is_err()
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

/// Starts `command` as the leader of a new, registered group.
pub(crate) fn spawn(command: &mut Command) -> Result<Child, Error> {
    let mut register = register();
    if register.closed {
        return Err(Error::Interrupted);
    }
    let child = register
        .start_watcher()
        .and_then(|()| command.process_group(0).spawn())
        .map_err(|cause| Error::Spawn {
            program: program_name(command),
            cause,
        })?;
    register.groups.push(Pid::from_child(&child));
    register.tell_watcher();
    Ok(child)
}

/// Kills a group and forgets it. Call it before reaping the leader, while the id cannot be reused.
pub(crate) fn release(group: Pid) {
    let mut register = register();
    let _ = kill_process_group(group, Signal::KILL);
    register.groups.retain(|live| *live != group);
    register.tell_watcher();
}

/// Waits for a child to end without reaping it, so that its id stays taken.
pub(crate) fn await_end(child: Pid) {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    // An error means that it is already reaped.
    let _ = retry_on_intr(|| waitid(WaitId::Pid(child), options));
}

pub(crate) fn is_closed() -> bool {
    register().closed
}

/// Kills every child and refuses to start more. Call it on Ctrl-C or SIGTERM, and before exiting.
pub fn kill_children() {
    let mut register = register();
    register.closed = true;
    for group in &register.groups {
        let _ = kill_process_group(*group, Signal::KILL);
    }
    register.groups.drain(..).for_each(await_end);
    register.tell_watcher();
    register.stop_watcher();
}
