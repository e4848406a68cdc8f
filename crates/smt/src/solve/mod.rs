//! Decides conjunctions of Boolean terms with Z3.
//!
//! Z3 sees a relaxation of the query, tightened by lemmas that are always true, so its `unsat` is a
//! proof. Its models are only hints: a [`Model`] is returned after exact evaluation accepts it.

mod attempt;
mod axioms;
mod bulk;
mod chains;
mod circuit;
mod dive;
mod encode;
mod guess;
mod improve;
mod matching;
mod model;
mod normal;
mod polynomial;
mod probe;
mod products;
mod quantifiers;
mod recall;
mod session;
mod simplify;
mod split;
mod strategy;
#[cfg(test)]
mod tests;
mod valuation;
mod vectors;
mod walk;
mod waves;
mod z3;

use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use proviso_work::{Deadline, Stop};

pub use model::Model;
pub use session::Session;

use crate::Term;

const DEFAULT_MEGABYTES: u32 = 2048;

/// Clones share their idle Z3 processes, which end with the last clone.
#[derive(Clone)]
pub struct Solver {
    pool: Arc<z3::Pool>,
    seed: u32,
    crashed: Arc<AtomicBool>,
    memory: Option<Arc<recall::Memory>>,
}

#[derive(Clone, Debug)]
pub enum Answer {
    Unsat,
    Sat(Model),
    Unknown(Unknown),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unknown {
    pub reason: GaveUp,
    /// The operation that needed the most refinement.
    pub hard: Option<Term>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GaveUp {
    Timeout,
    Cancelled,
    Memory,
    /// Z3 could not be started, crashed, or reported an error.
    Died(String),
    /// More time would not help.
    Incomplete,
}

impl Solver {
    /// Finds or installs Z3. No process starts until a query needs one.
    pub fn new() -> Result<Self, proviso_tools::Error> {
        proviso_tools::z3().map(Self::with_program)
    }

    pub fn with_program(program: PathBuf) -> Self {
        Self {
            pool: Arc::new(z3::Pool::new(program, DEFAULT_MEGABYTES)),
            seed: setting("PROVISO_SOLVER_SEED"),
            memory: None,
            crashed: Arc::default(),
        }
    }

    pub fn with_seed(self, seed: u32) -> Self {
        Self { seed, ..self }
    }

    /// Caps each Z3 process.
    pub fn with_memory(self, megabytes: u32) -> Self {
        let pool = Arc::new(z3::Pool::new(self.pool.program.clone(), megabytes));
        Self { pool, ..self }
    }

    /// Whether a crash of Z3 has cost it, or a clone of it, an answer.
    pub fn has_crashed(&self) -> bool {
        self.crashed.load(Ordering::Relaxed)
    }

    pub fn session(&self, deadline: Deadline) -> Session {
        Session::new(self.clone(), deadline)
    }

    /// Decides the conjunction. The search starts from the last assertion, so put the goal there.
    pub fn check(&self, assertions: &[Term], deadline: Deadline) -> Answer {
        let mut session = self.session(deadline);
        let (hypotheses, goal) = assertions.split_at(assertions.len().saturating_sub(1));
        hypotheses.iter().for_each(|&term| session.assume(term));
        session.check(goal)
    }
}

fn setting(name: &str) -> u32 {
    std::env::var(name)
        .ok()
        .and_then(|text| text.parse().ok())
        .unwrap_or(0)
}

/// Reports on the search, in as much detail as `PROVISO_SOLVER_TRACE` asks for.
fn trace(detail: u32, line: impl FnOnce() -> String) {
    static WANTED: LazyLock<u32> = LazyLock::new(|| setting("PROVISO_SOLVER_TRACE"));
    if detail <= *WANTED {
        proviso_work::progress::note(&line());
    }
}

impl Answer {
    pub fn is_unsat(&self) -> bool {
        matches!(self, Answer::Unsat)
    }

    pub fn into_model(self) -> Option<Model> {
        match self {
            Answer::Sat(model) => Some(model),
            _ => None,
        }
    }
}

impl From<GaveUp> for Answer {
    fn from(reason: GaveUp) -> Self {
        Answer::Unknown(Unknown { reason, hard: None })
    }
}

impl From<Stop> for GaveUp {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Timeout => GaveUp::Timeout,
            Stop::Cancelled => GaveUp::Cancelled,
        }
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.reason {
            GaveUp::Timeout => f.write_str("the solver ran out of time"),
            GaveUp::Cancelled => f.write_str("interrupted"),
            GaveUp::Memory => f.write_str("the solver ran out of memory"),
            GaveUp::Died(cause) => write!(f, "the solver failed: {cause}"),
            GaveUp::Incomplete => f.write_str("the solver found neither a proof nor a model"),
        }
    }
}
