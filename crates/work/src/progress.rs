//! Progress events. Any crate may send them; only the command line listens and prints.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event<'a> {
    /// `steps` is zero when their number is not known.
    Started {
        stage: u64,
        title: &'a str,
        steps: usize,
    },
    /// The stage has turned to something that may take a while.
    Working {
        stage: u64,
        on: &'a str,
    },
    Stepped {
        stage: u64,
    },
    Finished {
        stage: u64,
    },
    /// A line that stays on the screen.
    Note(&'a str),
}

type Listener = Box<dyn Fn(Event<'_>) + Send + Sync>;

static LISTENER: OnceLock<Listener> = OnceLock::new();

/// Sends all later events to `listener`. Only the first call has an effect.
pub fn listen(listener: impl Fn(Event<'_>) + Send + Sync + 'static) {
    let _ = LISTENER.set(Box::new(listener));
}

fn send(event: Event<'_>) {
    if let Some(listener) = LISTENER.get() {
        listener(event);
    }
}

pub fn note(line: &str) {
    send(Event::Note(line));
}

thread_local! {
    static IS_MUTED: Cell<bool> = const { Cell::new(false) };
}

/// Runs one step of a larger stage. The stages that it starts on this thread send no events.
pub fn muted<T>(work: impl FnOnce() -> T) -> T {
    let outer = IS_MUTED.replace(true);
    let answer = work();
    IS_MUTED.set(outer);
    answer
}

/// A stretch of work that lasts until this is dropped. Threads may share it.
#[derive(Debug)]
#[must_use = "the stage ends when it is dropped"]
pub struct Stage(Option<u64>);

impl Stage {
    /// `title` reads like "Proving Vault". Pass zero `steps` when their number is not known.
    pub fn start(title: &str, steps: usize) -> Self {
        static STAGES: AtomicU64 = AtomicU64::new(0);
        if IS_MUTED.get() {
            return Self(None);
        }
        let stage = STAGES.fetch_add(1, Ordering::Relaxed);
        send(Event::Started {
            stage,
            title,
            steps,
        });
        Self(Some(stage))
    }

    pub fn working_on(&self, on: &str) {
        if let Some(stage) = self.0 {
            send(Event::Working { stage, on });
        }
    }

    pub fn step(&self) {
        if let Some(stage) = self.0 {
            send(Event::Stepped { stage });
        }
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if let Some(stage) = self.0 {
            send(Event::Finished { stage });
        }
    }
}
