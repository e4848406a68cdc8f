//! Z3 as a child process that speaks SMT-LIB.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use num_bigint::BigInt;
use proviso_tools::Process;
use proviso_tools::system::Duplex;
use proviso_work::Deadline;

use super::GaveUp;

/// How often a wait looks at the deadline.
const POLL: Duration = Duration::from_millis(25);
const END_OF_REPLY: &str = "@\n";
/// Z3's exit status when it passes its memory cap.
const OUT_OF_MEMORY: i32 = 101;
/// A process keeps some of what it has seen, so it is reset after this many bytes of input.
const BYTES_BETWEEN_RESETS: usize = 4 << 20;

pub(super) struct Pool {
    pub(super) program: PathBuf,
    megabytes: u32,
    idle: Mutex<Vec<Child>>,
}

struct Child {
    process: Process,
    socket: Duplex,
    /// The options in force, if a `pop` is enough to start afresh with them.
    options: Option<String>,
    bytes_sent: usize,
}

/// One query's use of a process. After any failure the process is killed instead of reused.
pub(super) struct Z3 {
    pool: Arc<Pool>,
    child: Option<Child>,
    unsent: String,
    depth: usize,
    /// Z3's count of its own work, at the last check.
    work: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Status {
    Sat,
    Unsat,
    Unknown,
}

impl Pool {
    pub(super) fn new(program: PathBuf, megabytes: u32) -> Self {
        Self {
            program,
            megabytes,
            idle: Mutex::default(),
        }
    }

    /// A solver with no assertions. `pristine` makes its search independent of earlier queries.
    pub(super) fn open(self: &Arc<Self>, options: String, pristine: bool) -> Result<Z3, GaveUp> {
        let idle = self
            .idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .pop();
        let mut child = idle.map_or_else(|| self.spawn(), Ok)?;
        let mut unsent = String::new();
        let worn = child.bytes_sent > BYTES_BETWEEN_RESETS;
        if pristine || worn || child.options.as_ref() != Some(&options) {
            unsent = format!("(reset){options}");
            (child.options, child.bytes_sent) = (Some(options), 0);
        } else {
            unsent.push_str("(pop 1)");
        }
        unsent.push_str("(push 1)\n");
        Ok(Z3 {
            pool: self.clone(),
            child: Some(child),
            unsent,
            depth: 0,
            work: None,
        })
    }

    fn spawn(&self) -> Result<Child, GaveUp> {
        let (process, socket) = Duplex::spawn(
            proviso_tools::command(&self.program)
                .args(["-in", &format!("-memory:{}", self.megabytes)])
                .stderr(Stdio::null()),
            POLL,
        )
        .map_err(|error| match error {
            proviso_tools::Error::Interrupted => GaveUp::Cancelled,
            error => GaveUp::Died(error.to_string()),
        })?;
        Ok(Child {
            process,
            socket,
            options: None,
            bytes_sent: 0,
        })
    }
}

impl Z3 {
    /// Queues commands that print nothing.
    pub(super) fn send(&mut self, commands: &str) {
        self.unsent.push_str(commands);
    }

    pub(super) fn push(&mut self) {
        self.depth += 1;
        self.send("(push 1)\n");
    }

    pub(super) fn pop(&mut self) {
        self.depth -= 1;
        self.send("(pop 1)\n");
    }

    /// Runs a `check-sat` command for at most `limit` units of work, and says how many it took.
    pub(super) fn check(
        &mut self,
        command: &str,
        limit: u64,
        deadline: Deadline,
    ) -> Result<(Status, u64), GaveUp> {
        let limit = limit.clamp(1, u32::MAX.into());
        let before = if self.work.is_none() {
            "(get-info :rlimit)"
        } else {
            ""
        };
        // The limit is lifted again because it would also interrupt `assert` and `push`.
        let reply = self.ask(
            &format!(
                "{before}(set-option :rlimit {limit}){command}(set-option :rlimit 0)(get-info :rlimit)"
            ),
            deadline,
        )?;
        let mut words = words(&reply).filter(|word| *word != ":rlimit");
        let start = self.work.or_else(|| words.next()?.parse().ok());
        let status = match words.next() {
            Some("sat") => Some(Status::Sat),
            Some("unsat") => Some(Status::Unsat),
            Some("unknown") => Some(Status::Unknown),
            _ => None,
        };
        self.work = words.next().and_then(|word| word.parse().ok());
        match (start, status, self.work, words.next()) {
            (Some(start), Some(status), Some(end), None) => Ok((status, end.saturating_sub(start))),
            _ => Err(self.reject(&reply)),
        }
    }

    /// The values of the named constants in the last model. Booleans are zero and one.
    pub(super) fn values(
        &mut self,
        names: &[String],
        deadline: Deadline,
    ) -> Result<Vec<BigInt>, GaveUp> {
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let reply = self.ask(&format!("(get-value ({}))", names.join(" ")), deadline)?;
        parse_values(&reply, names).ok_or_else(|| self.reject(&reply))
    }

    fn ask(&mut self, command: &str, deadline: Deadline) -> Result<String, GaveUp> {
        let request = format!(
            "{}{command}(echo \"@\")\n",
            std::mem::take(&mut self.unsent)
        );
        super::trace(5, || request.clone());
        let mut child = self.child.take().ok_or(GaveUp::Incomplete)?;
        let reply = child.exchange(&request, deadline)?;
        if reply.contains("(error") {
            return Err(self.reject(&reply));
        }
        self.child = Some(child);
        Ok(reply)
    }

    fn reject(&mut self, reply: &str) -> GaveUp {
        self.child = None;
        let error = reply.lines().find(|line| line.contains("(error"));
        match error.unwrap_or(reply) {
            line if line.contains("memory") => GaveUp::Memory,
            line => GaveUp::Died(format!("Z3 replied {:.200}", line.trim())),
        }
    }
}

impl Drop for Z3 {
    fn drop(&mut self) {
        if let Some(mut child) = self.child.take() {
            // Commands that were never sent leave the depth of its stack in doubt.
            if self.depth > 0 || !self.unsent.is_empty() {
                child.options = None;
            }
            let mut idle = self
                .pool
                .idle
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            idle.push(child);
        }
    }
}

impl Child {
    fn exchange(&mut self, request: &str, deadline: Deadline) -> Result<String, GaveUp> {
        self.bytes_sent += request.len();
        let (mut unsent, mut reply) = (request.as_bytes(), Vec::new());
        let mut buffer = [0; 1 << 14];
        while !reply.ends_with(END_OF_REPLY.as_bytes()) {
            deadline.check()?;
            let moved = if unsent.is_empty() {
                let read = self.socket.read(&mut buffer);
                read.inspect(|&count| reply.extend(&buffer[..count]))
            } else {
                self.socket
                    .write(unsent)
                    .inspect(|&count| unsent = &unsent[count..])
            };
            match moved.map_err(|error| error.kind()) {
                Ok(1..)
                | Err(ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted) => {}
                _ => return Err(self.cause_of_death(deadline)),
            }
        }
        reply.truncate(reply.len() - END_OF_REPLY.len());
        Ok(String::from_utf8_lossy(&reply).into_owned())
    }

    fn cause_of_death(&self, deadline: Deadline) -> GaveUp {
        match (deadline.check(), self.process.kill()) {
            (Err(stop), _) => stop.into(),
            (_, Ok(status)) if status.code() == Some(OUT_OF_MEMORY) => GaveUp::Memory,
            (_, Ok(status)) => GaveUp::Died(format!("Z3 ended ({status})")),
            (_, Err(error)) => GaveUp::Died(error.to_string()),
        }
    }
}

fn words(reply: &str) -> impl Iterator<Item = &str> {
    reply
        .split(['(', ')', ' ', '\n'])
        .filter(|word| !word.is_empty())
}

fn parse_values(reply: &str, names: &[String]) -> Option<Vec<BigInt>> {
    let mut words = words(reply);
    let value = |name: &String| {
        words.next().filter(|word| word == name)?;
        match words.next()? {
            "true" => Some(1.into()),
            "false" => Some(0.into()),
            "-" => words.next()?.parse().ok().map(|value: BigInt| -value),
            word => match word.split_at_checked(2) {
                Some(("#x", digits)) => BigInt::parse_bytes(digits.as_bytes(), 16),
                Some(("#b", digits)) => BigInt::parse_bytes(digits.as_bytes(), 2),
                _ => word.parse().ok(),
            },
        }
    };
    names.iter().map(value).collect()
}
