//! One of the two programs, in a process of its own that is restarted when it is lost.

use std::fmt;

use proviso_work::Deadline;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::worker::{CALLS, DESCRIBE, Early, Exception, Launch, Lost, Worker};

/// What one call did.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Observed {
    Returned(Returned),
    Raised(Exception),
    /// The arguments could not be built.
    Invalid(Exception),
    /// It returned a value of this type, which cannot be compared.
    Opaque(String),
    /// It used up its share of processor time.
    Slow,
    #[serde(skip)]
    Lost(Lost),
}

#[derive(Clone, Debug, Deserialize)]
pub struct Returned {
    pub value: String,
    pub kind: String,
    /// The mutable arguments after the call.
    pub arguments: String,
    pub seconds: f64,
}

impl Observed {
    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Returned(a), Self::Returned(b)) => {
                a.value == b.value && a.arguments == b.arguments
            }
            (Self::Raised(a), Self::Raised(b)) => a.name == b.name,
            _ => false,
        }
    }

    /// Whether the input was too much for the function, rather than wrong for it.
    pub fn is_exhausted(&self) -> bool {
        match self {
            Self::Slow | Self::Lost(_) => true,
            Self::Raised(error) => ["MemoryError", "RecursionError"].contains(&error.name.as_str()),
            _ => false,
        }
    }
}

/// Reads as the end of a sentence.
impl fmt::Display for Observed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Returned(returned) => write!(f, "returned {}", returned.value),
            Self::Raised(error) => match error.excuse() {
                Some(excuse) => write!(f, "could not run: {excuse}"),
                None => write!(f, "raised {error}"),
            },
            Self::Invalid(error) => write!(f, "could not be given its arguments ({error})"),
            Self::Opaque(kind) => write!(f, "returned a {kind}, which cannot be compared"),
            Self::Slow => f.write_str("was too slow"),
            Self::Lost(lost) => lost.fmt(f),
        }
    }
}

pub struct Side<'a> {
    pub launch: Launch<'a>,
    worker: Option<Worker>,
}

impl<'a> Side<'a> {
    pub fn start(launch: Launch<'a>) -> Result<Self, Early> {
        Ok(Self {
            launch,
            worker: Some(launch.start()?),
        })
    }

    fn take_worker(&mut self) -> Result<Worker, Lost> {
        self.worker.take().map_or_else(
            || {
                self.launch
                    .start()
                    .map_err(|_| Lost::Died("it would not load again".into()))
            },
            Ok,
        )
    }

    /// Asks `function` of the describing script about the entry.
    pub fn describe<T: DeserializeOwned>(&mut self, function: &str) -> Result<T, Lost> {
        let mut worker = self.take_worker()?;
        let reply = worker.ask(DESCRIBE, function, json!({"entry": self.launch.entry}))?;
        self.worker = Some(worker);
        Ok(reply)
    }

    /// Calls the entry on `inputs` in turn, each with `limit` seconds of processor time, or no limit
    /// if that is zero. It stops early after a slow or lost call, or once the deadline has passed.
    pub fn call(&mut self, inputs: &[&str], limit: f64, deadline: Deadline) -> Vec<Observed> {
        let mut seen = Vec::new();
        if inputs.is_empty() {
            return seen;
        }
        let outcome = self.take_worker().and_then(|mut worker| {
            worker.send(
                CALLS,
                "call",
                json!({"entry": self.launch.entry, "inputs": inputs, "limit": limit}),
            );
            while let Some(observed) = worker.reply()? {
                seen.push(observed);
                if deadline.expired() && seen.len() < inputs.len() {
                    return Ok(None);
                }
            }
            Ok(Some(worker))
        });
        match outcome {
            Ok(worker) => self.worker = worker,
            Err(lost) if seen.len() < inputs.len() => seen.push(Observed::Lost(lost)),
            Err(_) => {}
        }
        seen
    }
}
