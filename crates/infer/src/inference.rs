//! The steps from one contract to its spec and its findings.

use std::rc::Rc;

use proviso_verdict::{Importance, Level};
use proviso_work::progress::Stage;

use crate::findings::{self, Evidence, Reproduced};
use crate::fuzz::{Explorer, Lab, Record};
use crate::induction::{Answer, Candidate, Case, Induction, Screen, Standing};
use crate::model::{CalloutKind, MethodId, Model};
use crate::property::{Form, Property};
use crate::spec::Reentry;
use crate::{Error, Inferred, Options, Prover, UNDER_REENTRY, families, names, outcome};

/// Steps of the first exploration, for each method that changes state.
const STEPS_PER_METHOD: usize = 300;
const FIRST_STEPS: std::ops::RangeInclusive<usize> = 1_500..=6_000;
/// Rounds of further exploration, while a property that matters is neither proved nor broken.
const HUNTS: usize = 12;
const STEPS_PER_HUNT: usize = 4_000;

/// The guesses, and what the runs on revm say of each.
struct Guesses<'a> {
    properties: &'a [Rc<Property>],
    records: Vec<Record<'a>>,
    found: Vec<Option<Reproduced>>,
}

pub fn run(model: &Model, prover: &Prover, options: &Options) -> Result<Inferred, Error> {
    let stage = Stage::start(
        &format!("Inferring properties of {}", model.contract.name),
        0,
    );
    stage.working_on("trying calls from deployment");
    let lab = Lab::new(model);
    let steps = (STEPS_PER_METHOD * model.mutators().count())
        .clamp(*FIRST_STEPS.start(), *FIRST_STEPS.end());
    let mut explorer = Explorer::explored(&lab, steps);
    let guessed = match &options.profiles[..] {
        [] => families::propose(&explorer),
        named => families::ranked(&explorer, named),
    };
    let properties = filtered(&explorer, guessed);
    let mut guesses = Guesses {
        properties: &properties,
        records: properties.iter().map(|_| Record::default()).collect(),
        found: Vec::new(),
    };
    guesses.check(&explorer, 0..properties.len());
    guesses.weigh(&explorer);

    stage.working_on("proving by induction");
    let screen = Screen::new(model, prover, options.deadline);
    let [mut main, mut faced] = guesses.settled(&screen, options)?;

    stage.working_on("looking for bugs");
    let is_suspect = |&index: &usize| {
        let is_lost = [&main, &faced]
            .iter()
            .any(|it| matches!(it.candidates[index].standing, Standing::Unproved(..)));
        (is_lost || guesses.records[index].is_broken())
            && properties[index].expectation.is_some()
            && guesses.found[index].is_none()
    };
    let suspects: Vec<usize> = (0..properties.len()).filter(is_suspect).collect();
    let standings = suspects
        .iter()
        .flat_map(|&index| [&main, &faced].map(|it| &it.candidates[index].standing));
    explorer
        .focus
        .extend(standings.filter_map(|standing| match standing {
            Standing::Unproved(Case::Method(method), Answer::Fails) => Some(*method),
            _ => None,
        }));
    let known = guesses.standings();
    for _ in 0..HUNTS {
        // A guess that is known to be false may still be false in a worse way, but is no reason to go on.
        if suspects
            .iter()
            .all(|&index| guesses.records[index].is_broken())
            || options.deadline.expired()
        {
            break;
        }
        explorer.explore(STEPS_PER_HUNT);
        guesses.check(&explorer, suspects.iter().copied());
    }
    guesses.weigh(&explorer);

    stage.working_on("proving by induction");
    if guesses.standings() != known {
        [main, faced] = guesses.settled(&screen, options)?;
    }
    main.minimise()?;
    faced.minimise()?;
    Ok(Inferred {
        suite: outcome::written(&main),
        reentry: outcome::written(&faced),
        open: outcome::open_results(&main),
        discarded: outcome::dropped(&main)
            .map(|candidate| candidate.property.meaning.clone())
            .collect(),
        findings: guesses.found.into_iter().flatten().collect(),
        entry_points: model.entry_points(),
        notes: notes(&explorer, &main.dead_methods()),
    })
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

impl<'a> Guesses<'a> {
    fn check(&mut self, explorer: &Explorer<'a>, which: impl Iterator<Item = usize>) {
        which.for_each(|index| self.records[index].update(explorer, &self.properties[index]));
    }

    /// Works out the finding, if any, that each guess amounts to.
    fn weigh(&mut self, explorer: &Explorer<'a>) {
        let guesses = || self.properties.iter().zip(&self.records);
        let unbroken: Vec<&Property> = guesses()
            .filter(|(_, record)| !record.is_broken())
            .map(|(guess, _)| &**guess)
            .collect();
        let mut known = std::mem::take(&mut self.found).into_iter();
        let finding = |(guess, record): (&Rc<Property>, _)| {
            known.next().flatten().or_else(|| {
                findings::finding(
                    guess,
                    &Evidence {
                        explorer,
                        record,
                        unbroken: &unbroken,
                    },
                )
            })
        };
        self.found = guesses().map(finding).collect();
    }

    fn standings(&self) -> Vec<Standing> {
        let standing = |(record, found): (&Record, &Option<Reproduced>)| match found {
            Some(reproduced) if reproduced.finding.level != Level::Question => Standing::Broken,
            _ if record.is_broken() => Standing::Discarded,
            _ => Standing::Dormant,
        };
        self.records.iter().zip(&self.found).map(standing).collect()
    }

    /// Proves the guesses without re-entry, and then the invariants among them with it.
    fn settled<'s>(
        &self,
        screen: &'s Screen<'s>,
        options: &Options,
    ) -> Result<[Induction<'s>; 2], Error> {
        let settle = |reentry, candidates| {
            let mut induction = Induction {
                screen,
                reentry,
                candidates,
                timeout: options.timeout,
            };
            induction.settle().map(|()| induction)
        };
        // Such an invariant would be proved without re-entry, so it goes where it is refuted.
        let needs_reentry = |index: usize| {
            let calls = self.found[index]
                .iter()
                .flat_map(|found| &found.finding.calls);
            self.properties[index].is_invariant() && calls.last().is_some_and(|call| call.depth > 0)
        };
        let standings = self.standings();
        let candidate = |(index, property): (usize, &Rc<Property>)| {
            Candidate::new(
                property.clone(),
                if needs_reentry(index) {
                    Standing::Discarded
                } else {
                    standings[index].clone()
                },
            )
        };
        let main = settle(
            Reentry::Excluded,
            self.properties.iter().enumerate().map(candidate).collect(),
        )?;

        let calls_out = screen.model.calls(CalloutKind::Unknown);
        let twin = |(index, it): (usize, &Candidate)| match it.property.form {
            Form::Invariant if needs_reentry(index) => {
                Candidate::new(it.property.clone(), standings[index].clone())
            }
            Form::Invariant | Form::Reverts(_) if calls_out && it.standing == Standing::Holding => {
                let name = format!("{}{UNDER_REENTRY}", it.property.name);
                let meaning = format!(
                    "`{}` holds even if unknown callees re-enter.",
                    it.property.name
                );
                let importance = Importance::Supporting;
                Candidate::new(
                    Rc::new(Property {
                        name,
                        meaning,
                        importance,
                        divisible: false,
                        ..(*it.property).clone()
                    }),
                    Standing::Holding,
                )
            }
            _ => Candidate::new(it.property.clone(), Standing::Discarded),
        };
        let faced = settle(
            Reentry::Possible,
            main.candidates.iter().enumerate().map(twin).collect(),
        )?;
        Ok([main, faced])
    }
}

/// Says what the search for bugs could not reach.
fn notes(explorer: &Explorer, dead: &[MethodId]) -> Vec<String> {
    let (model, name) = (explorer.lab.model, &explorer.lab.model.contract.name);
    if explorer.deployments.is_empty() {
        return vec![format!(
            "No arguments were found with which {name} deploys, so it was not searched for bugs."
        )];
    }
    let missed = model
        .mutators()
        .filter(|method| !explorer.has_succeeded(*method) && !dead.contains(method));
    let missed = names::listed(missed.map(|method| &model[method].name), "or");
    let missed = (!missed.is_empty())
        .then(|| format!("The search for bugs in {name} never got through {missed}."));
    let proxied = explorer.deployments[0].cleared.map(|_| format!("The constructor of {name} locks its initialiser, so it was taken to run behind a proxy."));
    proxied.into_iter().chain(missed).collect()
}
