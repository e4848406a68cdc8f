//! The steps from one contract to its spec and its findings.

use std::rc::Rc;

use proviso_verdict::Importance;
use proviso_work::progress::Stage;

use crate::findings::Reproduced;
use crate::fuzz::cast::Cast;
use crate::fuzz::{Explorer, Lab, Record};
use crate::hunt::Guesses;
use crate::induction::{Candidate, Induction, Pass, Screen, Standing, share_of};
use crate::model::{CalloutKind, MethodId, Model};
use crate::property::{Form, Property};
use crate::spec::Reentry;
use crate::{Error, Inferred, Options, Prover, UNDER_REENTRY, families, names, outcome, trace};

/// The part of the time that is left which each search for bugs may take.
const FIRST_SEARCH_SHARE: f64 = 0.2;
const HUNT_SHARE: f64 = 0.35;
/// The same for each pass over what matters, so that there is time to search where proofs fail.
const PROOF_SHARE: f64 = 0.5;

pub fn run(model: &Model, prover: &Prover, options: &Options) -> Result<Inferred, Error> {
    let stage = Stage::start(
        &format!("Inferring properties of {}", model.contract.name),
        0,
    );
    stage.working_on("trying calls from deployment");
    let setup = options.setup.as_ref();
    let cast = setup.and_then(|setup| Cast::from_setup(model.contract, setup));
    let lab = Lab::with_cast(model, cast.unwrap_or_default());
    let until = share_of(options.deadline, FIRST_SEARCH_SHARE);
    let mut explorer = Explorer::searched(&lab, prover.solver(), until);
    let guessed = match &options.profiles[..] {
        [] => families::propose(&explorer),
        named => families::ranked(&explorer, named),
    };
    trace(|| format!("{} guesses", guessed.len()));
    let properties = filtered(&explorer, guessed);
    explorer.deadline = share_of(options.deadline, HUNT_SHARE);
    let mut guesses = Guesses::checked(
        &properties,
        &mut explorer,
        prover.solver(),
        &options.accepted,
    );

    // Bugs are sought after the quick proofs, so that no long one is spent on a property that is false.
    let linked_prover = prover.linked(&model.links);
    let mut screens = [prover, &linked_prover].map(|it| Screen::new(model, it, options.deadline));
    for pass in [Pass::Brief, Pass::WhatMatters] {
        stage.working_on("proving by induction");
        let deadline = share_of(options.deadline, PROOF_SHARE);
        screens.iter_mut().for_each(|it| it.deadline = deadline);
        let inductions = guesses.settled(&screens, options, pass)?;
        stage.working_on("looking for bugs");
        explorer.deadline = share_of(options.deadline, HUNT_SHARE);
        guesses.hunt(&mut explorer, &inductions, pass);
    }
    for screen in &mut screens {
        screen.deadline = options.deadline;
        screen.was_cut.set(false);
    }
    stage.working_on("proving by induction");
    let [mut main, mut faced, mut linked] = guesses.settled(&screens, options, Pass::Everything)?;
    main.minimise()?;
    faced.minimise()?;
    linked.minimise()?;
    let is_linked = |it: &&Candidate| it.property.footprint(model).linked;
    let dropped = outcome::dropped(&main).filter(|it| !is_linked(it));
    trace(|| "minimised".into());
    Ok(Inferred {
        suite: outcome::written(&main),
        reentry: outcome::written(&faced),
        linked: outcome::written(&linked),
        open: [&main, &linked].map(outcome::open_results).concat(),
        discarded: (dropped.chain(outcome::dropped(&linked).filter(is_linked)))
            .map(|candidate| candidate.property.meaning.clone())
            .collect(),
        was_cut: screens.iter().any(|it| it.was_cut.get()),
        findings: guesses.found.into_iter().flatten().collect(),
        entry_points: model.entry_points(),
        notes: notes(&explorer, &main.dead_methods(), options),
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

impl Guesses<'_> {
    fn standings(&self) -> Vec<Standing> {
        let standing = |(record, found): (&Record, &Option<Reproduced>)| match found {
            Some(reproduced) if reproduced.finding.is_alarm() => Standing::Broken,
            _ if record.is_broken() => Standing::Discarded,
            _ => Standing::Dormant,
        };
        self.records.iter().zip(&self.found).map(standing).collect()
    }

    /// Proves the guesses without re-entry, and then the invariants among them with it.
    fn settled<'s>(
        &self,
        [screen, linked_screen]: &'s [Screen<'s>; 2],
        options: &Options,
        pass: Pass,
    ) -> Result<[Induction<'s>; 3], Error> {
        let settle = |screen, reentry, candidates| {
            let mut induction = Induction {
                screen,
                reentry,
                candidates,
                timeout: options.timeout,
            };
            induction.settle_with(pass).map(|()| induction)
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
                if needs_reentry(index) || property.footprint(screen.model).linked {
                    Standing::Discarded
                } else {
                    standings[index].clone()
                },
            )
        };
        let main = settle(
            screen,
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
            screen,
            Reentry::Possible,
            main.candidates.iter().enumerate().map(twin).collect(),
        )?;
        let across = |(property, standing): (&Rc<Property>, Standing)| {
            let is_linked = property.footprint(screen.model).linked;
            Candidate::new(
                property.clone(),
                if is_linked {
                    standing
                } else {
                    Standing::Discarded
                },
            )
        };
        let across = self.properties.iter().zip(standings).map(across).collect();
        let linked = settle(linked_screen, Reentry::Excluded, across)?;
        Ok([main, faced, linked])
    }
}

/// Says what the search for bugs could not reach.
fn notes(explorer: &Explorer, dead: &[MethodId], options: &Options) -> Vec<String> {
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
    let unused = options
        .setup
        .iter()
        .filter(|_| explorer.lab.cast.setup.is_none());
    let unused = unused.map(|setup| {
        let setup = &setup.contract.name;
        format!("{setup} does not deploy {name}, so it was deployed with stand-ins.")
    });
    unused.chain(proxied).chain(missed).collect()
}
