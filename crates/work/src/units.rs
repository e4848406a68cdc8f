//! Independent units of work on parallel threads. A panic ends one unit, never the run.

use std::cell::Cell;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Scope, ScopedJoinHandle};

use crate::is_cancelled;

/// Terms and syntax trees are walked by recursion. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 512 << 20;

const SMALL_STACK_BYTES: usize = 2 << 20;

thread_local! {
    static IN_UNIT: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UnitError {
    Panicked(String),
    /// The run was interrupted before the unit began.
    Cancelled,
}

impl fmt::Display for UnitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Panicked(message) => write!(f, "internal error in Proviso: {message}"),
            Self::Cancelled => f.write_str("interrupted"),
        }
    }
}

impl std::error::Error for UnitError {}

pub fn default_jobs() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Runs `work` on each unit, starting them in order, at most `jobs` at a time. The answers come
/// back in the units' order.
///
/// Threads do not steal work from each other, so a unit's deadline is spent on that unit alone.
pub fn run_units<U: Sync, T: Send>(
    units: &[U],
    jobs: usize,
    work: impl Fn(&U) -> T + Sync,
) -> Vec<Result<T, UnitError>> {
    run_on_stacks(STACK_BYTES, units, jobs, work)
}

/// Like [`run_units`], for work that only waits on a child process and so needs no large stack.
pub fn run_waiting_units<U: Sync, T: Send>(
    units: &[U],
    jobs: usize,
    work: impl Fn(&U) -> T + Sync,
) -> Vec<Result<T, UnitError>> {
    run_on_stacks(SMALL_STACK_BYTES, units, jobs, work)
}

fn run_on_stacks<U: Sync, T: Send>(
    stack: usize,
    units: &[U],
    jobs: usize,
    work: impl Fn(&U) -> T + Sync,
) -> Vec<Result<T, UnitError>> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let mut done = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(unit) = units.get(index) else {
                return done;
            };
            done.push((index, isolate(|| work(unit))));
        }
    };
    let mut answers: Vec<_> = thread::scope(|scope| {
        // Under a limit on memory or threads, fewer workers do the same work.
        let workers: Vec<_> = (0..jobs.max(1).min(units.len()))
            .map_while(|_| spawn(scope, stack, worker).ok())
            .collect();
        if workers.is_empty() {
            return worker();
        }
        workers.into_iter().flat_map(join).collect()
    });
    answers.sort_by_key(|(index, _)| *index);
    answers.into_iter().map(|(_, answer)| answer).collect()
}

/// Runs one unit on this thread, turning a panic into an error.
pub fn isolate<T>(work: impl FnOnce() -> T) -> Result<T, UnitError> {
    if is_cancelled() {
        return Err(UnitError::Cancelled);
    }
    let outer = IN_UNIT.replace(true);
    let answer = catch_unwind(AssertUnwindSafe(work));
    IN_UNIT.set(outer);
    answer.map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let message = text
            .or(payload.downcast_ref::<&str>().copied())
            .unwrap_or("panic");
        UnitError::Panicked(message.into())
    })
}

/// Whether a panic on this thread would be caught and reported as a [`UnitError`].
pub fn in_unit() -> bool {
    IN_UNIT.get()
}

/// Runs `work` on a thread with as large a stack as a unit gets.
pub fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        join(spawn(scope, STACK_BYTES, work).expect("the system refused a thread"))
    })
}

fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    stack: usize,
    work: impl FnOnce() -> T + Send + 'scope,
) -> std::io::Result<ScopedJoinHandle<'scope, T>> {
    thread::Builder::new()
        .stack_size(stack)
        .spawn_scoped(scope, work)
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|payload| resume_unwind(payload))
}
