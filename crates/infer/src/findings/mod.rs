//! Tells a bug from a false guess, and reports the bug with a short call sequence from deployment.

mod deployment;
mod foundry;
mod trace;

use std::collections::BTreeMap;

use proviso_smt::Term;
use proviso_verdict::{Finding, Level};
use serde::{Deserialize, Serialize};

use crate::fuzz::{
    Break, Cause, Checker, Deployment, Explorer, Reading, Record, Step, Transition, shrunk,
};
use crate::model::Model;
use crate::property::Property;

/// A bug may make this many methods disagree with the rest.
pub const MAX_DISAGREEING: usize = 2;

/// A reason, beyond our guess, to expect a property. Each family has its own.
pub trait Expectation {
    /// The gravest level that all the runs together allow. `None` means that the guess was wrong.
    fn ceiling(&self, _evidence: &Evidence) -> Option<Level> {
        Some(Level::Violation)
    }

    /// What one break amounts to, and why. `None` means that it is no fault.
    fn judge(&self, reading: &Reading) -> Option<(Level, String)>;

    /// A condition on a step that sets a break apart from the lesser ones. The search tries to meet
    /// it before [`Self::ceiling`] takes the lack of such a break as evidence.
    fn grave(&self, _model: &Model) -> Option<Term> {
        None
    }

    /// Whether it should hold even of a call during which the contract is re-entered.
    fn covers_reentry(&self) -> bool {
        false
    }
}

pub struct Evidence<'a> {
    pub explorer: &'a Explorer<'a>,
    pub record: &'a Record<'a>,
    /// What is being judged, among the causes in the record.
    pub cause: Cause,
    /// The guesses that nothing broke.
    pub unbroken: &'a [&'a Property],
}

/// A standard's MUST, with the sentence that cites it.
pub struct Required(pub &'static str);

impl Expectation for Required {
    fn judge(&self, _: &Reading) -> Option<(Level, String)> {
        Some((Level::Violation, self.0.into()))
    }
}

/// Someone's tokens move without their leave.
pub struct Theft;

impl Expectation for Theft {
    /// A caller who pays, as a liquidator does, has bought them.
    fn judge(&self, reading: &Reading) -> Option<(Level, String)> {
        let (model, method) = (reading.lab.model, reading.call()?.method);
        if model[method]
            .behaviour
            .flows
            .iter()
            .any(|flow| flow.from == model.sender() && flow.token.is_some())
            || !reading.call()?.value.is_zero()
        {
            return None;
        }
        Some(match model.restricted.contains(&method) || model.role_guards(method, |_| true).next().is_some() {
            true => (Level::Question, "The caller passes a check of the contract's own, which may be meant to give this power.".into()),
            false => (Level::LikelyBug, "A caller with no role and no approval takes another user's tokens.".into()),
        })
    }
}

/// A finding, and the source of a Foundry test that fails because of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reproduced {
    pub finding: Finding,
    pub test: Option<String>,
}

/// A sequence that was replayed from deployment, and how its last step breaks a property.
struct Incident<'a> {
    deployment: &'a Deployment,
    transitions: Vec<Transition>,
    found: Break<'a>,
    level: Level,
    explanation: String,
}

impl Incident<'_> {
    fn steps(&self) -> Vec<Step> {
        self.transitions.iter().map(|it| it.step.clone()).collect()
    }

    fn cause(&self) -> Cause {
        self.transitions
            .last()
            .map_or(Cause::Deployment, |it| it.step.cause())
    }
}

/// The gravest finding that a guess's breaks amount to. `unbroken` are the guesses that nothing broke.
pub fn finding<'a>(
    property: &'a Property,
    explorer: &'a Explorer<'a>,
    record: &'a Record<'a>,
    unbroken: &'a [&'a Property],
    accepted: &BTreeMap<String, String>,
) -> Option<Reproduced> {
    let expectation = property.expectation.as_ref()?;
    let checker = Checker::new(explorer.lab, property);
    let replay = |deployment: &'a Deployment, steps: &[Step]| {
        let mut transitions: Vec<Transition> = Vec::new();
        for step in steps {
            // A step that fails is left out.
            let state = transitions.last().map_or(&deployment.state, |it| &it.after);
            transitions.extend(explorer.lab.take(state, step));
        }
        let breaks = transitions.last().map_or_else(
            || checker.breaks_at_deployment(&deployment.state),
            |last| checker.breaks(last),
        );
        let judged = breaks
            .into_iter()
            .filter_map(|found| Some((expectation.judge(&found.reading)?, found)));
        let ((level, explanation), found) = judged.min_by_key(|((level, _), _)| *level)?;
        Some(Incident {
            deployment,
            transitions,
            found,
            level,
            explanation,
        })
    };
    let mut incidents = Vec::new();
    for (&cause, breaks) in &record.breaks {
        let evidence = Evidence {
            explorer,
            record,
            cause,
            unbroken,
        };
        let Some(ceiling) = expectation.ceiling(&evidence) else {
            continue;
        };
        for (index, _) in breaks {
            let (deployment, steps) = match cause {
                Cause::Deployment => (&explorer.deployments[*index], Vec::new()),
                _ => explorer.history(*index),
            };
            incidents.extend(replay(deployment, &steps).map(|it| (it, ceiling)));
        }
    }
    let model = explorer.lab.model;
    // Accepting a break in one method must not hide a break in another.
    let id = |incident: &Incident| {
        let place = match incident.cause() {
            Cause::Deployment => "constructor",
            Cause::Method(method) => &model[method].name,
            Cause::Outside => "outside",
        };
        format!("{}.{}.{place}", model.contract.name, property.name)
    };
    let gravity = |(it, ceiling): &(Incident, Level)| {
        (
            accepted.contains_key(&id(it)),
            it.level.max(*ceiling),
            it.transitions.len(),
        )
    };
    let (first, ceiling) = incidents.into_iter().min_by_key(gravity)?;
    let steps = shrunk(explorer, first.steps(), |steps| {
        let incident = replay(first.deployment, steps)?;
        (incident.level == first.level && incident.cause() == first.cause())
            .then(|| incident.steps())
    });
    let mut incident = replay(first.deployment, &steps)?;
    if ceiling > incident.level {
        incident.level = ceiling;
        incident.explanation +=
            " The other runs leave it open whether the contract is meant to keep this property.";
    }
    Some(Reproduced {
        finding: Finding {
            id: id(&incident),
            accepted: accepted.get(&id(&incident)).cloned(),
            ..trace::finding(property, &incident, record)
        },
        test: foundry::test(property, &incident),
    })
}
