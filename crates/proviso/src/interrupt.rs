//! Ctrl-C and its kin end the run at once, leaving no child process and no half-written file.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use crate::console::Console;

/// Set inside the signal handler, so no thread can see a signal's effects and miss the signal.
static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

pub fn watch(console: Console) -> io::Result<()> {
    proviso_tools::system::on_interrupt(&INTERRUPTED, move |status| {
        INTERRUPTED.store(true, Ordering::SeqCst);
        stop_work();
        console.error("interrupted");
        std::process::exit(status);
    })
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
