//! Progress events. Any crate may send them; only the command line listens and prints.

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

/// A stretch of work that lasts until this is dropped. Threads may share it.
#[derive(Debug)]
#[must_use = "the stage ends when it is dropped"]
pub struct Stage(u64);

impl Stage {
    /// `title` reads like "Proving Vault". Pass zero `steps` when their number is not known.
    pub fn start(title: &str, steps: usize) -> Self {
        static STAGES: AtomicU64 = AtomicU64::new(0);
        let stage = STAGES.fetch_add(1, Ordering::Relaxed);
        send(Event::Started {
            stage,
            title,
            steps,
        });
        Self(stage)
    }

    pub fn working_on(&self, on: &str) {
        send(Event::Working { stage: self.0, on });
    }

    pub fn step(&self) {
        send(Event::Stepped { stage: self.0 });
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        send(Event::Finished { stage: self.0 });
    }
}
