//! Reads what Kani prints, in its regular and terse formats, with one thread or several.

use std::collections::HashMap;

use proviso_verdict::{Failure, SourceLine};

#[derive(Default)]
pub struct Log<'a> {
    pub harnesses: Vec<Harness<'a>>,
    /// The names in the closing summary's list of failures.
    pub listed_failures: Vec<&'a str>,
    /// The number of harnesses by the closing summary, if the log gets that far.
    pub total: Option<usize>,
}

#[derive(Default)]
pub struct Harness<'a> {
    pub name: &'a str,
    /// Kani made it up, rather than the user.
    pub automatic: bool,
    pub assumptions: Vec<String>,
    /// Absent from the terse format.
    pub checks: Vec<Check<'a>>,
    /// Counts the checks that failed.
    pub failed: Option<Tally>,
    /// Counts the cover properties that were satisfied.
    pub covered: Option<Tally>,
    pub failures: Vec<Failure>,
    /// What follows `VERIFICATION:-`. There is one, unless a message imitates it.
    pub banners: Vec<&'a str>,
    /// Lines in which Kani tells why CBMC gave no results.
    pub solver_trouble: Vec<&'a str>,
    pub seconds: f64,
}

#[derive(Default)]
pub struct Check<'a> {
    /// The function that holds it.
    pub function: &'a str,
    /// Such as `assertion`, `cover` or `unwind`.
    pub class: &'a str,
    pub status: &'a str,
    pub location: &'a str,
}

/// A line such as `** 1 of 9 failed (2 undetermined,3 unreachable)`.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub count: usize,
    pub total: usize,
    pub undetermined: usize,
    pub unreachable: usize,
}

pub fn parse(text: &str) -> Log<'_> {
    let mut log = Log::default();
    // Kani may name the thread on only the first line of each thing that it prints.
    let mut thread = "";
    let mut working_on = HashMap::new();
    for mut line in text.lines() {
        if let Some((number, rest)) = line
            .strip_prefix("Thread ")
            .and_then(|rest| rest.split_once(':'))
        {
            (thread, line) = (number, rest);
        }
        let line = line.trim();
        if let Some(harness) = Harness::begun_by(line) {
            working_on.insert(thread, log.harnesses.len());
            log.harnesses.push(harness);
        } else if let Some(name) = line.strip_prefix("Verification failed for - ") {
            log.listed_failures.push(name);
        } else if let Some(counts) = line
            .strip_prefix("Complete - ")
            .filter(|_| line.contains("harnesses"))
        {
            log.total = number_before(counts, " total").map(|total| total + log.total.unwrap_or(0));
        } else if let Some(index) = working_on.get(thread) {
            log.harnesses[*index].read(line);
        }
    }
    log
}

impl<'a> Harness<'a> {
    fn begun_by(line: &'a str) -> Option<Self> {
        let line = line.strip_suffix("...")?;
        if let Some(name) = line.strip_prefix("Checking harness ") {
            return Some(Self {
                name,
                ..Self::default()
            });
        }
        let (name, inputs) = line
            .strip_prefix("Autoharness: Checking function ")?
            .split_once(" against ")?;
        let bound = inputs
            .contains("bounded")
            .then(|| "some arguments stay within Kani's size bounds".into());
        Some(Self {
            name,
            automatic: true,
            assumptions: Vec::from_iter(bound),
            ..Self::default()
        })
    }

    fn read(&mut self, line: &'a str) {
        let after = |prefix| line.strip_prefix(prefix);
        if let Some((_, name)) = after("Check ").and_then(|rest| rest.split_once(": ")) {
            let mut parts = name.rsplitn(3, '.').skip(1);
            let (class, function) = (
                parts.next().unwrap_or_default(),
                parts.next().unwrap_or_default(),
            );
            self.checks.push(Check {
                function,
                class,
                ..Check::default()
            });
        } else if let (Some(status), Some(check)) = (after("- Status: "), self.checks.last_mut()) {
            check.status = status;
        } else if let (Some(location), Some(check)) =
            (after("- Location: "), self.checks.last_mut())
        {
            check.location = location;
        } else if let Some((tally, subject)) = after("** ").and_then(tally) {
            *(if subject.starts_with("cover") {
                &mut self.covered
            } else {
                &mut self.failed
            }) = Some(tally);
        } else if let Some(description) = after("Failed Checks:") {
            self.failures.push(Failure {
                assertion: description.trim().into(),
                ..Failure::default()
            });
        } else if let (Some(place), Some(failure)) = (after("File: \""), self.failures.last_mut()) {
            failure.source = source_line(place);
        } else if let Some(banner) = after("VERIFICATION:- ") {
            self.banners.push(banner);
        } else if let Some(time) = after("Verification Time: ") {
            let seconds = time.trim_end_matches('s').parse().ok();
            self.seconds = seconds
                .filter(|seconds: &f64| seconds.is_finite())
                .unwrap_or_default();
        } else if let Some(stub) = after("- Stub: ") {
            self.assumptions
                .push(format!("the stub {stub} behaves like what it replaces"));
        } else if let Some(function) = after("- Verified stub: ") {
            self.assumptions
                .push(format!("{function} keeps its contract"));
        } else if [
            "CBMC failed",
            "CBMC timed out",
            "CBMC appears",
            "CBMC did not",
        ]
        .iter()
        .any(|p| line.starts_with(p))
        {
            self.solver_trouble.push(line);
        }
    }
}

fn tally(text: &str) -> Option<(Tally, &str)> {
    let (count, rest) = text.split_once(" of ")?;
    let (total, subject) = rest.split_once(' ')?;
    let tally = Tally {
        count: count.parse().ok()?,
        total: total.parse().ok()?,
        undetermined: number_before(subject, " undetermined").unwrap_or(0),
        unreachable: number_before(subject, " unreachable").unwrap_or(0),
    };
    Some((tally, subject))
}

fn number_before(text: &str, word: &str) -> Option<usize> {
    let digits = text
        .split_once(word)?
        .0
        .rsplit(|c: char| !c.is_ascii_digit())
        .next()?;
    digits.parse::<u32>().ok().map(|number| number as usize)
}

/// Reads `src/lib.rs", line 9, in proofs::adds`.
fn source_line(place: &str) -> Option<SourceLine> {
    let (file, rest) = place.split_once("\", line ")?;
    Some(SourceLine {
        file: file.into(),
        line: rest.split(',').next()?.parse().ok()?,
    })
}
