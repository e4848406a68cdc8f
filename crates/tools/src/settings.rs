//! Choices that hold for the whole process.

use std::env;
use std::path::{self, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

type Listener = Box<dyn Fn(&str) + Send + Sync>;

static OFFLINE: AtomicBool = AtomicBool::new(false);
static LISTENER: OnceLock<Listener> = OnceLock::new();

/// Forbids or allows installing tools.
pub fn set_offline(offline: bool) {
    OFFLINE.store(offline, Ordering::Relaxed);
}

pub(crate) fn is_offline() -> bool {
    OFFLINE.load(Ordering::Relaxed)
}

/// Receives one line for each install. The first listener stays.
pub fn on_notice(listener: impl Fn(&str) + Send + Sync + 'static) {
    LISTENER.get_or_init(|| Box::new(listener));
}

pub(crate) fn notify(line: &str) {
    if let Some(listener) = LISTENER.get() {
        listener(line);
    }
}

/// Where tools are installed: `PROVISO_TOOLS_DIR`, AutoCertora's variable, or `~/.proviso/tools`.
pub fn tools_dir() -> PathBuf {
    folder_in("PROVISO_TOOLS_DIR")
        .or_else(|| folder_in("AUTOCERTORA_TOOLS_DIR"))
        .unwrap_or_else(|| home().join(".proviso/tools"))
}

pub(crate) fn home() -> PathBuf {
    env::home_dir().unwrap_or_else(env::temp_dir)
}

/// The folder that a variable names, made absolute because children run elsewhere.
pub(crate) fn folder_in(variable: &str) -> Option<PathBuf> {
    path::absolute(env::var_os(variable)?).ok()
}
