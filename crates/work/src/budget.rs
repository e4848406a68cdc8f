//! The two reasons to stop early: a deadline has passed, or the user has interrupted the run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

static CANCELLED: AtomicBool = AtomicBool::new(false);

/// Asks all work in this process to stop. It cannot be undone.
pub fn cancel() {
    CANCELLED.store(true, Ordering::SeqCst);
}

pub fn is_cancelled() -> bool {
    CANCELLED.load(Ordering::SeqCst)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Timeout,
    Cancelled,
}

/// Ordered soonest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Instant);

/// Longer than any run, yet short enough to add to an `Instant` on every system.
const FOREVER: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

impl Deadline {
    pub fn after(budget: Duration) -> Self {
        Self(Instant::now() + budget.min(FOREVER))
    }

    pub fn never() -> Self {
        Self::after(FOREVER)
    }

    /// The sooner of this deadline and `budget` from now.
    pub fn within(self, budget: Duration) -> Self {
        self.min(Self::after(budget))
    }

    pub fn instant(self) -> Instant {
        self.0
    }

    /// Zero once the run is cancelled.
    pub fn remaining(self) -> Duration {
        if is_cancelled() {
            Duration::ZERO
        } else {
            self.0.saturating_duration_since(Instant::now())
        }
    }

    pub fn expired(self) -> bool {
        self.check().is_err()
    }

    pub fn check(self) -> Result<(), Stop> {
        if is_cancelled() {
            Err(Stop::Cancelled)
        } else if Instant::now() >= self.0 {
            Err(Stop::Timeout)
        } else {
            Ok(())
        }
    }
}
