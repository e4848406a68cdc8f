//! Settles whether the state that breaks a user's property can be reached.
//!
//! 1. `sequence` looks for a few calls from deployment that break it.
//! 2. `templates` and the families guess invariants, and `pool` keeps those that are inductive.
//! 3. `goal` picks the few with which the property holds.
//! 4. `lemmas` proves those as a suite of their own, and the property is then proved from them.
//!
//! Only the last step can turn a result into VERIFIED. The others choose what it is given.

mod drawn;
mod facts;
mod goal;
mod lemmas;
mod pool;
mod sequence;
mod templates;

use std::cell::OnceCell;
use std::ops::RangeInclusive;
use std::time::Duration;

use proviso_project::ContractKind;
use proviso_prover::{Options, Suite, Unit};
use proviso_smt::Solver;
use proviso_verdict::{Outcome, PropertyResult, Reason, Report};
use proviso_work::progress::{Stage, muted};
use proviso_work::{Deadline, isolate, on_large_stack, run_units};

use crate::Error;
use crate::fuzz::{Explorer, Lab};
use crate::model::Model;
use goal::{Choice, Given, Goal, Target};
use lemmas::{Attempt, Proved, Workshop};
use pool::Pool;
use templates::Templates;

/// For each property, unless the options give a timeout.
const DEFAULT_BUDGET: Duration = Duration::from_secs(60);
/// Most false properties break at once, so these are tried before any invariant is guessed.
const SHORT_SEQUENCES: RangeInclusive<usize> = 0..=2;
const LONG_SEQUENCES: RangeInclusive<usize> = 3..=5;
const EXPLORED_STEPS: usize = 1_500;
const REACHABLE: &str = "reachable from deployment";
const CALLS_ALONE: &str = "nothing but calls changes what an invariant of the spec reads";

/// Takes the results of `units`, and gives them back with what could be settled, the findings and the lemmas.
pub fn strengthen(
    suite: &Suite,
    units: &[Unit],
    results: Vec<PropertyResult>,
    options: &Options,
    solver: &Solver,
) -> Result<Report, Error> {
    let mut report = Report::new(results);
    if !report.results.iter().any(may_be_unreachable) {
        return Ok(report);
    }
    let target = Target::new(suite, solver)?;
    let mut goals = Goal::all(&target, units, &report.results);
    let budget = options.timeout.unwrap_or(DEFAULT_BUDGET);
    let stage = Stage::start(&format!("Strengthening {}", target.contract()), 0);
    let search = |goals: &mut Vec<Goal>, report: &mut Report, lengths: RangeInclusive<usize>| {
        let searches = run_units(goals, options.jobs, |goal| {
            stage.working_on(&format!("calls from deployment that break {}", goal.name));
            let deadline = options.deadline.within(budget / 6);
            muted(|| sequence::search(goal, lengths.clone(), deadline))
        });
        let mut searches = searches.into_iter();
        goals.retain_mut(|goal| match searches.next() {
            Some(Ok(search)) => search.leaves_open(goal, report),
            _ => true,
        });
    };

    search(&mut goals, &mut report, SHORT_SEQUENCES);
    if !goals.is_empty() {
        let find = || find_lemmas(&target, &mut goals, &mut report, options, &stage);
        if let Err(error) = on_large_stack(|| isolate(|| muted(|| proviso_smt::scope(find)))) {
            report
                .notes
                .push(format!("No invariants were guessed: {error}."));
        }
    }
    goals.retain(|goal| !goal.failing.is_empty());
    search(&mut goals, &mut report, LONG_SEQUENCES);
    report.notes.extend(goals.iter().map(Goal::note));
    Ok(report)
}

fn may_be_unreachable(result: &PropertyResult) -> bool {
    let has_model = result.outcome.counterexample().is_some()
        || result.outcome.reason() == Some(Reason::NotReplayed);
    has_model && !result.expected_refuted
}

fn find_lemmas(
    target: &Target,
    goals: &mut [Goal],
    report: &mut Report,
    options: &Options,
    stage: &Stage,
) {
    let Some((contract, build)) = target.scene.compiled().next() else {
        return;
    };
    // The suite's own copies may have internal summaries in place.
    let others = target.scene.compiled().skip(1).map(|(it, _)| it.clone());
    let libraries = Vec::from_iter(others.filter(|it| it.kind == ContractKind::Library));
    let budget = options.timeout.unwrap_or(DEFAULT_BUDGET);
    let model = Model::until(contract, &libraries, options.deadline.within(budget));
    let lab = Lab::new(&model);
    let workshop = OnceCell::new();
    for goal in goals {
        stage.working_on(&format!("invariants for {}", goal.name));
        let deadline = options.deadline.within(budget * 2 / 3);
        let premises = goal.premises(&model);
        let settled = settle(goal, &premises, None, report, deadline).and_then(|()| {
            if goal.failing.is_empty() {
                return Ok(());
            }
            let workshop = workshop.get_or_init(|| {
                let explorer = Explorer::explored(&lab, EXPLORED_STEPS);
                Workshop::new(target, build, explorer, options)
            });
            with_invariants(goal, &premises, workshop, report, deadline)
        });
        if let Err(error) = settled {
            goal.obstacle = error.to_string().lines().next().map(Into::into);
        }
    }
}

/// Tries the plain guesses, and then also those that hold only under some condition.
fn with_invariants(
    goal: &mut Goal,
    premises: &[Given],
    workshop: &Workshop,
    report: &mut Report,
    deadline: Deadline,
) -> Result<(), Error> {
    if !goal.target.scene.conf().contract_extensions.is_empty() {
        let problem = "their proof would not cover the methods of `contract_extensions`";
        return Err(Error::Setup(problem.into()));
    }
    let templates = Templates::new(&workshop.explorer, goal);
    let mut guesses = [templates.plain(), workshop.guesses.clone()].concat();
    for is_last in [false, true] {
        let mut pool = Pool::new(workshop, &guesses, deadline)?;
        settle(goal, premises, Some(&mut pool), report, deadline)?;
        if is_last || goal.failing.is_empty() || deadline.expired() {
            break;
        }
        let conditional = templates.conditional(&pool.standing());
        guesses.extend(conditional);
    }
    Ok(())
}

/// Proves those of the goal's units that follow from the premises and the pool.
fn settle(
    goal: &mut Goal,
    premises: &[Given],
    mut pool: Option<&mut Pool>,
    report: &mut Report,
    deadline: Deadline,
) -> Result<(), Error> {
    loop {
        let facts = pool.iter().flat_map(|pool| pool.facts());
        let offered = Vec::from_iter(facts.map(Given::Fact).chain(premises.iter().cloned()));
        let Some(Choice { positions, needed }) = goal.choose(offered, deadline)? else {
            return Ok(());
        };
        let (facts, mut given): (Vec<_>, Vec<_>) =
            (needed.into_iter()).partition(|it| matches!(it, Given::Fact(_)));
        let facts = Vec::from_iter(facts.iter().filter_map(Given::fact));
        let mut proved = None;
        if let Some(pool) = pool.as_mut().filter(|_| !facts.is_empty()) {
            match lemmas::prove(pool, &facts, goal, deadline)? {
                Attempt::Proved(lemmas) => proved = Some(*lemmas),
                Attempt::Lost(guesses) => {
                    pool.discard(&guesses);
                    continue;
                }
            }
        }
        given.extend(
            proved
                .iter()
                .flat_map(|it| it.facts.clone())
                .map(Given::Fact),
        );
        let results = goal.prove(&positions, &given, deadline)?;
        record(goal, results, proved, report);
        return Ok(());
    }
}

fn record(
    goal: &mut Goal,
    results: Vec<(usize, PropertyResult)>,
    proved: Option<Proved>,
    report: &mut Report,
) {
    let facts = proved.iter().flat_map(|it| &it.facts);
    let names = Vec::from_iter(facts.map(|fact| fact.name.clone()));
    let lemmas = proved.as_ref().filter(|_| !results.is_empty());
    report
        .lemmas
        .extend(lemmas.map(|it| it.for_report(goal, &names)));
    for (position, mut result) in results {
        goal.failing.retain(|(own, _)| *own != position);
        let mut assumptions = vec![REACHABLE.to_owned()];
        let listed = names
            .iter()
            .map(|name| format!("invariant {name} holds (found and proved)"));
        let inherited = proved.iter().flat_map(|it| it.assumptions.iter().cloned());
        let outside = goal.invariant().map(|_| CALLS_ALONE.to_owned());
        for assumption in listed
            .chain(outside)
            .chain(inherited)
            .chain(result.assumptions)
        {
            if !assumptions.contains(&assumption) {
                assumptions.push(assumption);
            }
        }
        result.depends_on.retain(|name| !names.contains(name));
        if let Outcome::Abstain { detail, .. } = &mut result.outcome {
            *detail = format!("from the states that are {REACHABLE}, {detail}");
        }
        let old = &mut report.results[position];
        (old.outcome, old.assumptions, old.depends_on) =
            (result.outcome, assumptions, result.depends_on);
        old.cached = false;
    }
}
