//! One machine's part of a run, and the checks that the parts make a whole.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU16;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Report;

/// Part `index` of `count`, counted from one. The default is the whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    index: NonZeroU16,
    count: NonZeroU16,
}

impl Default for Shard {
    fn default() -> Self {
        Self {
            index: NonZeroU16::MIN,
            count: NonZeroU16::MIN,
        }
    }
}

impl Shard {
    /// Units are dealt out like cards, which spreads the methods of one hard property evenly.
    pub fn owns(self, position: usize) -> bool {
        position % usize::from(self.count.get()) + 1 == usize::from(self.index.get())
    }

    /// This shard's part of `units`, which every shard must list in the same order.
    pub fn select<T>(self, units: impl IntoIterator<Item = T>) -> Vec<T> {
        let numbered = units.into_iter().enumerate();
        numbered
            .filter_map(|(position, unit)| self.owns(position).then_some(unit))
            .collect()
    }

    pub fn is_whole(self) -> bool {
        self.count.get() == 1
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            Some(Self {
                index: index.parse().ok()?,
                count: count.parse().ok()?,
            })
        };
        parse()
            .filter(|shard| shard.index <= shard.count)
            .ok_or("give I/N with I from 1 to N, as in 2/3, and N up to 65535")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

/// Says which part of which run a report holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShardRecord {
    pub part: Shard,
    /// `prove`, `test` or `mutate`.
    pub command: String,
    /// A hash of the code, the settings and the units of all the shards.
    pub plan: String,
    /// Proviso's version.
    pub version: String,
}

impl ShardRecord {
    pub fn new(part: Shard, command: &str, plan: impl ToString) -> Self {
        Self {
            part,
            command: command.into(),
            plan: plan.to_string(),
            version: env!("CARGO_PKG_VERSION").into(),
        }
    }

    fn difference(&self, other: &Self) -> Option<&'static str> {
        if self.part.count != other.part.count {
            Some("numbers of shards")
        } else if self.version != other.version {
            Some("versions of Proviso")
        } else {
            (self.plan != other.plan).then_some("code, specs or options")
        }
    }
}

/// Why some reports are not the parts of one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShardError(String);

impl fmt::Display for ShardError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ShardError {}

/// A shard's report, and the name that errors call it by.
struct Part {
    name: String,
    record: ShardRecord,
    report: Report,
}

impl Report {
    /// Merges named reports. The shards of each command must be exactly those of one run.
    /// Call [`Self::resolve`] afterwards.
    pub fn join(reports: impl IntoIterator<Item = (String, Self)>) -> Result<Self, ShardError> {
        let mut joined = Self::default();
        let mut runs: BTreeMap<String, Vec<Part>> = BTreeMap::new();
        for (name, mut report) in reports {
            match report.shard.take() {
                Some(record) => runs.entry(record.command.clone()).or_default().push(Part {
                    name,
                    record,
                    report,
                }),
                None => joined.merge(report),
            }
        }
        for mut parts in runs.into_values() {
            parts.sort_by_key(|part| part.record.part.index);
            check(&parts)?;
            joined.merge(gather(parts));
        }
        Ok(joined)
    }
}

/// `parts` are sorted by index, and there is at least one.
fn check(parts: &[Part]) -> Result<(), ShardError> {
    for (earlier, later) in parts.iter().zip(&parts[1..]) {
        let names = format!("{} and {}", earlier.name, later.name);
        if let Some(what) = earlier.record.difference(&later.record) {
            return Err(ShardError(format!(
                "mismatched shards: {names} come from runs with different {what}"
            )));
        }
        if earlier.record.part == later.record.part {
            return Err(ShardError(format!(
                "repeated shard: {names} are both shard {}",
                later.record.part
            )));
        }
    }
    let ShardRecord { part, command, .. } = &parts[0].record;
    let is_missing = |index: &u16| {
        parts
            .binary_search_by_key(index, |part| part.record.part.index.get())
            .is_err()
    };
    let missing = (1..=part.count.get()).filter(is_missing);
    let named = Vec::from_iter(missing.take(10).map(|it| format!("{it}/{}", part.count)));
    if named.is_empty() {
        return Ok(());
    }
    Err(ShardError(format!(
        "missing shard {}: only {} of the {} reports of `proviso {command}` were given",
        named.join(", "),
        parts.len(),
        part.count
    )))
}

/// Undoes the dealing, so that the results are in the order of an unsharded run.
fn gather(parts: Vec<Part>) -> Report {
    let (mut whole, mut dealt) = (Report::default(), Vec::new());
    for mut part in parts {
        dealt.extend(part.report.results.drain(..).enumerate());
        whole.merge(part.report);
    }
    dealt.sort_by_key(|(round, _)| *round);
    whole.results = dealt.into_iter().map(|(_, result)| result).collect();
    whole
}
