//! The steps from one contract to its spec and its findings.

use std::rc::Rc;

use proviso_verdict::{Importance, Level, Outcome, PropertyResult, Reason};
use proviso_work::progress::Stage;

use crate::findings::{self, Evidence, Reproduced};
use crate::fuzz::{Explorer, Lab, Record};
use crate::induction::{Answer, Candidate, Case, Induction, Screen, Standing};
use crate::model::{CalloutKind, Model};
use crate::property::{Form, Property};
use crate::spec::{Entry, Reentry, Spec};
use crate::{Described, Error, Inferred, Options, Prover, families};

/// Steps of the first exploration, for each method that changes state.
const STEPS_PER_METHOD: usize = 300;
const FIRST_STEPS: std::ops::RangeInclusive<usize> = 1_500..=6_000;
/// Rounds of further exploration, while a property that matters is neither proved nor broken.
const HUNTS: usize = 6;
const STEPS_PER_HUNT: usize = 4_000;

pub fn run(model: &Model, prover: &Prover, options: &Options) -> Result<Inferred, Error> {
    let stage = Stage::start(
        &format!("Inferring properties of {}", model.contract.name),
        0,
    );
    stage.working_on("trying calls from deployment");
    let lab = Lab::new(model);
    let mut explorer = Explorer::new(&lab);
    explorer.explore(
        (STEPS_PER_METHOD * model.mutators().count())
            .clamp(*FIRST_STEPS.start(), *FIRST_STEPS.end()),
    );
    let guesses = filtered(&explorer, families::propose(&explorer));
    let mut records: Vec<Record> = guesses.iter().map(|_| Record::default()).collect();
    records
        .iter_mut()
        .zip(&guesses)
        .for_each(|(record, guess)| record.update(&explorer, guess));

    stage.working_on("proving by induction");
    let screen = Screen::new(model, prover);
    let mut found = weigh(&explorer, &guesses, &records);
    let mut induction = settled(
        &screen,
        &guesses,
        &records,
        &found,
        Reentry::Possible,
        options,
    )?;

    stage.working_on("looking for bugs");
    let is_open = |candidate: &Candidate| {
        !candidate.is_in_suite()
            && candidate.standing != Standing::Dormant
            && candidate.property.expectation.is_some()
    };
    let mut suspects: Vec<usize> = (0..guesses.len())
        .filter(|&index| is_open(&induction.candidates[index]) && found[index].is_none())
        .collect();
    let known = found.iter().flatten().count();
    for _ in 0..HUNTS {
        // A guess that is known to be false may still be false in a worse way, but is no reason to go on.
        if suspects.iter().all(|&index| records[index].is_broken()) || options.deadline.expired() {
            break;
        }
        explorer.explore(STEPS_PER_HUNT);
        suspects
            .iter()
            .for_each(|&index| records[index].update(&explorer, &guesses[index]));
    }
    suspects.retain(|&index| records[index].is_broken());
    if !suspects.is_empty() {
        found = weigh(&explorer, &guesses, &records);
    }
    if found.iter().flatten().count() != known
        || suspects
            .iter()
            .any(|&index| induction.candidates[index].standing != Standing::Discarded)
    {
        induction = settled(
            &screen,
            &guesses,
            &records,
            &found,
            Reentry::Possible,
            options,
        )?;
    }

    stage.working_on("proving by induction");
    if fails_on_reentry(&induction) {
        let without = settled(
            &screen,
            &guesses,
            &records,
            &found,
            Reentry::Excluded,
            options,
        )?;
        if proved_keys(&without) > proved_keys(&induction) {
            induction = without;
        }
    }
    induction.minimise()?;
    let mut inferred = written(&induction, prover);
    inferred.findings = found.into_iter().flatten().collect();
    inferred.notes = notes(&explorer);
    Ok(inferred)
}

/// Takes the clauses that a run shows to be false out of the guesses that can spare them.
fn filtered(explorer: &Explorer, guesses: Vec<Property>) -> Vec<Rc<Property>> {
    let trimmed = |mut guess: Property| {
        let mut record = Record::default();
        if guess.divisible {
            record.update(explorer, &guess);
        }
        let (false_clauses, mut numbers) = (record.false_clauses, 0..);
        guess.clauses.retain(|_| {
            numbers
                .next()
                .is_some_and(|number| !false_clauses.contains(&number))
        });
        guess.says_something().then(|| Rc::new(guess))
    };
    guesses.into_iter().filter_map(trimmed).collect()
}

/// The finding, if any, that each guess amounts to.
fn weigh(
    explorer: &Explorer,
    guesses: &[Rc<Property>],
    records: &[Record],
) -> Vec<Option<Reproduced>> {
    let unbroken: Vec<&Property> = guesses
        .iter()
        .zip(records)
        .filter(|(_, record)| !record.is_broken())
        .map(|(guess, _)| &**guess)
        .collect();
    let finding = |(guess, record): (&Rc<Property>, _)| {
        findings::finding(
            guess,
            &Evidence {
                explorer,
                record,
                unbroken: &unbroken,
            },
        )
    };
    guesses.iter().zip(records).map(finding).collect()
}

fn settled<'a>(
    screen: &'a Screen<'a>,
    guesses: &[Rc<Property>],
    records: &[Record],
    found: &[Option<Reproduced>],
    reentry: Reentry,
    options: &Options,
) -> Result<Induction<'a>, Error> {
    let candidate = |(index, guess): (usize, &Rc<Property>)| {
        let standing = match &found[index] {
            Some(reproduced) if reproduced.finding.level != Level::Question => Standing::Broken,
            _ if records[index].is_broken() => Standing::Discarded,
            _ => Standing::Dormant,
        };
        Candidate::new(guess.clone(), standing)
    };
    let candidates = guesses.iter().enumerate().map(candidate).collect();
    let mut induction = Induction {
        screen,
        reentry,
        candidates,
        timeout: options.timeout,
        deadline: options.deadline,
    };
    induction.settle()?;
    Ok(induction)
}

fn fails_on_reentry(induction: &Induction) -> bool {
    let is_lost = |candidate: &Candidate| {
        candidate.property.importance == Importance::Key
            && matches!(candidate.standing, Standing::Unproved(..))
    };
    induction.screen.model.calls(CalloutKind::Unknown) && induction.candidates.iter().any(is_lost)
}

fn proved_keys(induction: &Induction) -> usize {
    let is_proved_key = |candidate: &&Candidate| {
        candidate.standing == Standing::Holding && candidate.property.importance == Importance::Key
    };
    induction.candidates.iter().filter(is_proved_key).count()
}

fn written(induction: &Induction, prover: &Prover) -> Inferred {
    let (screen, model) = (induction.screen, induction.screen.model);
    let mut kept: Vec<&Candidate> = induction
        .candidates
        .iter()
        .filter(|candidate| candidate.is_in_suite())
        .collect();
    kept.sort_by_key(|candidate| candidate.property.importance);
    let outside_rules: Vec<Option<Property>> = kept
        .iter()
        .map(|candidate| candidate.property.outside_rule(model))
        .collect();
    let mut entries = Vec::new();
    for (candidate, outside) in kept.iter().zip(&outside_rules) {
        entries.push(Entry {
            property: &candidate.property,
            supports: candidate.supports(screen, false),
        });
        entries.extend(outside.iter().map(|property| Entry {
            property,
            supports: candidate.supports(screen, true),
        }));
    }
    let dead = induction.dead_methods();
    let spec = Spec::new(model, &entries, induction.reentry, &dead);

    let reverting = kept
        .iter()
        .filter(|candidate| matches!(candidate.property.form, Form::Reverts(_)));
    let describe = |entry: &Entry| {
        let property = entry.property;
        let leaves_some_out = matches!(property.form, Form::Invariant | Form::AnyCall { .. });
        let excuses = reverting
            .clone()
            .filter(|_| leaves_some_out)
            .map(|candidate| candidate.property.name.clone());
        Described {
            name: property.name.clone(),
            meaning: property.meaning.clone(),
            importance: property.importance,
            assumptions: spec.assumptions(property),
            rests_on: excuses
                .chain(property.outside_rule(model).map(|rule| rule.name))
                .collect(),
        }
    };
    let is_replaced = |name: &String| {
        induction
            .candidates
            .iter()
            .any(|other| other.property.fallback_for.as_ref() == Some(name) && other.is_in_suite())
    };
    let dropped = induction
        .candidates
        .iter()
        .filter(|candidate| !candidate.is_in_suite() && candidate.standing != Standing::Dormant);
    let is_open = |name: &String| {
        dropped.clone().any(|other| {
            other.property.name == *name && matches!(other.standing, Standing::Unproved(..))
        })
    };
    // Of a property and its fallback, the stronger one is reported.
    let open = dropped.clone().filter(|it| {
        !is_replaced(&it.property.name) && !it.property.fallback_for.as_ref().is_some_and(is_open)
    });
    let open = open.filter_map(|candidate| self::open(model, candidate));
    Inferred {
        spec: spec.to_string(),
        conf: prover.conf(screen.bounds_loops.get()),
        properties: entries.iter().map(describe).collect(),
        open: open.collect(),
        discarded: dropped
            .filter(|candidate| !is_replaced(&candidate.property.name))
            .map(|candidate| candidate.property.meaning.clone())
            .collect(),
        findings: Vec::new(),
        notes: Vec::new(),
    }
}

/// A property that matters, and that was neither proved nor broken.
fn open(model: &Model, candidate: &Candidate) -> Option<PropertyResult> {
    let (Standing::Unproved(case, answer), property) = (&candidate.standing, &candidate.property)
    else {
        return None;
    };
    let place = match case {
        Case::Constructor => "at deployment".into(),
        Case::Method(method) => format!("in `{}`", model[*method].name),
        Case::Outside => "as time passes or others send funds".into(),
        Case::Whole => "for this call".into(),
    };
    let outcome = match answer {
        Answer::TimedOut => Outcome::abstain(
            Reason::Timeout,
            format!("the proof ran out of time {place}, and no run from deployment broke it"),
        ),
        _ => Outcome::Abstain {
            reason: Reason::NotReplayed,
            detail: format!("it fails {place} from a state that no run from deployment reached"),
            next_step:
                "Check it by hand, or add the invariant that rules that state out to the spec."
                    .into(),
        },
    };
    let result = PropertyResult::new(&model.contract.name, &property.name, None, outcome);
    let result = PropertyResult {
        meaning: Some(property.meaning.clone()),
        importance: property.importance,
        ..result
    };
    (property.importance == Importance::Key).then_some(result)
}

fn notes(explorer: &Explorer) -> Vec<String> {
    let model = explorer.lab.model;
    let name = &model.contract.name;
    let failed = explorer.deployments.is_empty();
    Vec::from_iter(failed.then(|| {
        format!(
            "No arguments were found with which {name} deploys, so it was not searched for bugs."
        )
    }))
}
