//! The register of live children, which lets an interrupt end them all.

use std::process::{Child, Command};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use crate::Error;
use crate::process::program_name;
use crate::system::Groups;

#[derive(Default)]
struct Register {
    groups: Groups,
    closed: bool,
}

fn register() -> MutexGuard<'static, Register> {
    static REGISTER: LazyLock<Mutex<Register>> = LazyLock::new(Mutex::default);
    REGISTER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts `command` as the leader of a new, registered group.
pub(crate) fn spawn(command: &mut Command) -> Result<Child, Error> {
    let mut register = register();
    if register.closed {
        return Err(Error::Interrupted);
    }
    register
        .groups
        .spawn(command)
        .map_err(|cause| Error::Spawn {
            program: program_name(command),
            cause,
        })
}

/// Kills a group and forgets it. Call it before reaping the leader, while the id cannot be reused.
pub(crate) fn release(leader: u32) {
    register().groups.kill(leader);
}

pub(crate) fn is_closed() -> bool {
    register().closed
}

/// Kills every child and refuses to start more. Call it on Ctrl-C or SIGTERM, and before exiting.
pub fn kill_children() {
    let mut register = register();
    register.closed = true;
    register.groups.kill_all();
}
