//! Ctrl-C and its kin end the run at once, leaving no child process and no half-written file.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use crate::console::Console;

/// Set inside the signal handler, so no thread can see a signal's effects and miss the signal.
static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

#[cfg(unix)]
pub fn watch(console: Console) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    const SIGNALS: [i32; 3] = [SIGINT, SIGTERM, SIGHUP];
    let mut signals = signal_hook::iterator::Signals::new(SIGNALS)?;
    for signal in SIGNALS {
        signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED))?;
    }
    std::thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            INTERRUPTED.store(true, Ordering::SeqCst);
            stop_work();
            console.error("interrupted");
            std::process::exit(128 + signal);
        }
    })?;
    Ok(())
}

/// On Windows, Ctrl-C ends every process on the console.
#[cfg(not(unix))]
pub fn watch(_: Console) -> io::Result<()> {
    Ok(())
}

/// Leaves the process ready to exit.
pub fn stop_work() {
    proviso_work::cancel();
    proviso_tools::kill_children();
    proviso_work::finish_writes();
}

/// Once a signal has come, results are not to be trusted: wait for the watcher to end the process.
pub fn yield_if_interrupted() {
    while INTERRUPTED.load(Ordering::SeqCst) {
        std::thread::park();
    }
}
