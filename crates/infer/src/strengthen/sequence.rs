//! Calls from deployment after which a property fails. The solver picks them, and revm replays them.

use std::ops::RangeInclusive;

use proviso_prover::{Setting, Variant};
use proviso_verdict::{
    CONSTRUCTOR, Counterexample, Finding, Level, Outcome, Reason, Replay, Report,
};
use proviso_work::Deadline;

use super::goal::Goal;

pub enum Search {
    /// With the position of the result that it refutes.
    Found(usize, Counterexample),
    /// The greatest number of calls for which the search came to its end.
    Cleared(Option<usize>),
}

pub fn search(goal: &Goal, lengths: RangeInclusive<usize>, deadline: Deadline) -> Search {
    let (target, mut cleared) = (goal.target, goal.cleared);
    for length in lengths.take_while(|_| !deadline.expired()) {
        let setting = Setting {
            history: Some(length),
            plain_accounts: true,
        };
        let Ok(suite) = Variant::new(target.scene.clone(), target.program.clone(), setting) else {
            break;
        };
        let mut is_clear = cleared == length.checked_sub(1);
        let failing = goal.failing.iter();
        let due =
            failing.filter(|(_, unit)| length == 0 || unit.method.as_deref() != Some(CONSTRUCTOR));
        for (position, unit) in due {
            // A hard method must leave time for the next one.
            let share = deadline.within(deadline.remaining() / goal.failing.len().min(3) as u32);
            match suite.decide(unit, false, target.solver, share).outcome {
                Outcome::Refuted {
                    counterexample: Some(example),
                } => return Search::Found(*position, example),
                other => is_clear &= matches!(other.reason(), None | Some(Reason::Vacuous)),
            }
        }
        cleared = is_clear.then_some(length).or(cleared);
    }
    Search::Cleared(cleared)
}

impl Search {
    /// Reports what was found, if anything was.
    pub fn leaves_open(self, goal: &mut Goal, report: &mut Report) -> bool {
        let (position, example) = match self {
            Self::Found(position, example) => (position, example),
            Self::Cleared(cleared) => {
                goal.cleared = cleared;
                return true;
            }
        };
        let result = &mut report.results[position];
        let (level, explanation) = match doubt(goal, &example) {
            None => (
                Level::Violation,
                "These calls from deployment break it.".into(),
            ),
            Some(doubt) => (
                Level::Question,
                format!("These calls from deployment break it, if {doubt}."),
            ),
        };
        report.findings.push(Finding {
            contract: result.contract.clone(),
            property: result.property.clone(),
            level,
            meaning: result.meaning.clone().unwrap_or_default(),
            explanation,
            calls: example.calls.clone(),
            values: example.values.clone(),
            failure: example.failure.clone(),
            ..Finding::default()
        });
        if result.outcome.counterexample().is_none() {
            result.outcome = Outcome::refuted(example);
        }
        false
    }
}

/// What the replay took for granted.
fn doubt(goal: &Goal, example: &Counterexample) -> Option<&'static str> {
    let (conf, ghosts) = (goal.target.scene.conf(), &goal.target.program.ghosts);
    if example.replay != Replay::Evm {
        Some("the callees whose code did not run answer as shown")
    } else if conf.files.len() > 1 || !conf.link.is_empty() {
        Some("the conf's other contracts can be in the state that the solver chose")
    } else {
        let is_unset = ghosts.iter().any(|(ghost, _)| ghost.axioms.is_empty());
        is_unset.then_some("the ghosts without an axiom can start as shown")
    }
}
