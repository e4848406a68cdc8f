//! Stops work on terms from outside, wherever it is. One read of memory can take minutes.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

/// A few milliseconds of work.
const STEPS_BETWEEN_POLLS: u32 = 1 << 14;

pub type ShouldStop = Arc<dyn Fn() -> bool + Send + Sync>;

struct Interrupted;

thread_local! {
    static SHOULD_STOP: RefCell<Option<ShouldStop>> = const { RefCell::new(None) };
    static STEPS: Cell<u32> = const { Cell::new(0) };
}

/// `None` if `work` was cut short, in which case whatever it was changing is left half done.
pub fn interruptible<R>(should_stop: ShouldStop, work: impl FnOnce() -> R) -> Option<R> {
    let outer = SHOULD_STOP.replace(Some(should_stop));
    let result = catch_unwind(AssertUnwindSafe(work));
    SHOULD_STOP.set(outer);
    match result {
        Err(cause) if !cause.is::<Interrupted>() => resume_unwind(cause),
        result => result.ok(),
    }
}

pub(crate) fn step() {
    let steps = STEPS.replace((STEPS.get() + 1) % STEPS_BETWEEN_POLLS);
    if steps == 0 && SHOULD_STOP.with_borrow(|stop| stop.as_ref().is_some_and(|stop| stop())) {
        resume_unwind(Box::new(Interrupted));
    }
}

#[test]
fn endless_work_is_stopped_and_later_work_is_not() {
    let work = |steps| {
        (0..steps)
            .map(|_| crate::Term::bool(true))
            .filter(|term| term.is_true())
            .count()
    };
    assert_eq!(interruptible(Arc::new(|| true), || work(u64::MAX)), None);
    assert_eq!(work(100_000), 100_000);
}
