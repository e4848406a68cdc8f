//! Why a run decides nothing: what it left out, and what the solver found too hard.

use std::sync::Arc;
use std::time::Duration;

use proviso_project::{Build, SourceMap};
use proviso_smt::{GaveUp, Model, Node, Term, Unknown};
use proviso_verdict::{Outcome, Reason};
use proviso_work::Deadline;
use rustc_hash::FxHashSet;

use crate::{AccountId, Engine, GapKind};

/// How many lines are named for an operation: its own, and then its callers'.
const MOST_LINES: usize = 3;

/// An operation that a solver may find hard.
pub(crate) struct Operation {
    term: Term,
    name: &'static str,
    origin: Origin,
}

pub enum Origin {
    /// A position in an account's runtime code, and then those that it will return to.
    Code(AccountId, Vec<usize>),
    /// A place outside the bytecode, as it is shown.
    Text(String),
}

/// Executions that were left out for one reason.
pub struct LeftOut {
    pub reach: Term,
    pub reason: Reason,
    pub detail: String,
}

impl Engine {
    /// Remembers where a term was computed, in case the solver gives up on it.
    pub fn note_operation(&mut self, term: Term, name: &'static str, origin: Origin) {
        self.operations.push(Operation { term, name, origin });
    }

    /// The abstention if time ran out during the run.
    pub fn stopped(&self) -> Option<Outcome> {
        let is_stopped = self.gaps.iter().any(|gap| gap.kind == GapKind::Stopped);
        is_stopped.then(|| {
            Outcome::abstain(
                Reason::Timeout,
                "time ran out while the code was being executed",
            )
        })
    }

    /// What a proof must show to be unreachable. Loop bounds come last, since a larger one is worth
    /// trying only if nothing else stands in the way.
    pub fn left_out(&self) -> Vec<LeftOut> {
        let mut gaps: Vec<_> = self.gaps.iter().collect();
        gaps.sort_by_key(|gap| gap.kind == GapKind::LoopBound);
        let groups = gaps.chunk_by(|a, b| a.detail == b.detail);
        groups
            .map(|group| LeftOut {
                reach: Term::any(group.iter().map(|gap| gap.reach)),
                reason: match group[0].kind {
                    GapKind::LoopBound => Reason::LoopBound,
                    _ => Reason::Unsupported,
                },
                detail: group[0].detail.clone(),
            })
            .collect()
    }

    /// `detail`, and the line at which the execution of `model` is left out for that reason.
    pub fn located(&self, detail: &str, model: &Model, builds: &[Arc<Build>]) -> String {
        let mut gaps = self.gaps.iter();
        let reached = gaps.find(|gap| gap.detail == detail && model.holds(gap.reach));
        match reached.and_then(|gap| gap.at) {
            Some((account, pc)) => {
                let lines = self.lines(&Origin::Code(account, vec![pc]), builds);
                format!("{detail}, at {}", lines.concat())
            }
            None => detail.into(),
        }
    }

    /// The abstention of a replay that did not come to its goal.
    pub fn not_replayed(&self, otherwise: &str) -> Outcome {
        let why = self.gaps.first().map_or(otherwise, |gap| &gap.detail);
        Outcome::abstain(
            Reason::NotReplayed,
            format!("the solver's example did not replay: {why}"),
        )
    }

    /// The abstention when the solver did not settle `sought`. `builds` hold the accounts' sources.
    pub fn gave_up(&self, unknown: &Unknown, sought: &str, builds: &[Arc<Build>]) -> Outcome {
        let reason = match unknown.reason {
            GaveUp::Memory => Reason::Memory,
            GaveUp::Died(_) => Reason::Unsupported,
            _ => Reason::Timeout,
        };
        let hard = unknown.hard.and_then(|term| self.operation_like(term));
        let place = hard.map_or(String::new(), |operation| {
            let lines = self.lines(&operation.origin, builds);
            let lines = lines.join(", called from ");
            format!(
                "; the hardest operation was the {} at {lines}",
                operation.name
            )
        });
        Outcome::abstain(
            reason,
            format!("while looking for {sought}: {unknown}{place}"),
        )
    }

    /// The solver rewrites terms, so this is the operation that has the most parts in common.
    fn operation_like(&self, hard: Term) -> Option<&Operation> {
        let parts = |term| -> FxHashSet<String> {
            let describe = |part: Term| match &*part.node() {
                Node::Int(_) => vec![],
                Node::Apply(function, _) => vec![function.name().to_owned()],
                _ => vec![part.id().to_string()],
            };
            let outermost = format!("{:?}", std::mem::discriminant(&*Term::node(term)));
            let inner = Term::cone([term]).into_iter().flat_map(describe);
            inner.chain([outermost]).collect()
        };
        let wanted = parts(hard);
        let likeness = |operation: &&Operation| {
            let own = parts(operation.term);
            1000 * own.intersection(&wanted).count() / own.union(&wanted).count()
        };
        self.operations.iter().rev().max_by_key(likeness)
    }

    fn lines(&self, origin: &Origin, builds: &[Arc<Build>]) -> Vec<String> {
        let (account, positions) = match origin {
            Origin::Text(place) => return vec![place.clone()],
            Origin::Code(account, positions) => (self.account(*account), positions),
        };
        let contract = &account.program.contract;

        let build = builds.iter().find(|build| build.holds(contract));
        let map = SourceMap::new(&contract.runtime);
        let line = |&pc: &usize| Some(build?.ast().locate(map.at(pc)?.span?)?.to_string());
        let mut lines: Vec<String> = positions.iter().filter_map(line).collect();
        lines.dedup();
        lines.truncate(MOST_LINES);
        if lines.is_empty() {
            lines.push(format!("byte {} of {}", positions[0], account.name));
        }
        lines
    }
}

/// Tries larger loop bounds in turn, within the budget, while the bound is what stands in the way.
/// A deeper try that only runs into other trouble is forgotten.
pub fn deepen<T>(
    mut result: T,
    outcome: impl Fn(&T) -> &Outcome,
    bounds: impl IntoIterator<Item = usize>,
    (deadline, budget): (Deadline, Duration),
    at_bound: impl Fn(usize, Deadline) -> T,
) -> T {
    let deadline = deadline.within(budget);
    for bound in bounds {
        if outcome(&result).reason() != Some(Reason::LoopBound) || deadline.expired() {
            break;
        }
        let is_better = |deeper: &T| {
            matches!(
                outcome(deeper).reason(),
                None | Some(Reason::LoopBound | Reason::Vacuous)
            )
        };
        match proviso_work::isolate(|| at_bound(bound, deadline)) {
            Ok(deeper) if is_better(&deeper) => result = deeper,
            _ => break,
        }
    }
    result
}
