//! Proves the chosen guesses as a suite of their own, which faces the outside world as any generated one does.
//!
//! That suite has the real code and none of the user's summaries, links or filters.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use proviso_cvl::{Conf, Program};
use proviso_project::Build;
use proviso_prover::{Options, Scene, Selection, Suite};
use proviso_verdict::{CONSTRUCTOR, Lemmas, PropertyResult, Reason, Verdict};
use proviso_work::Deadline;

use super::facts::{Fact, facts};
use super::goal::{Goal, Target};
use super::pool::Pool;
use super::templates;
use crate::fuzz::{Checker, Explorer, Record};
use crate::induction::{Candidate, Induction, Screen, Standing};
use crate::model::{CalloutKind, Model};
use crate::property::Property;
use crate::spec::{Reentry, is_scaffolding, reserved_names, rules_out_reentry};
use crate::{Error, Prover, Written, families, outcome};

const NO_PROXY: &str =
    "the contract runs on the storage that its constructor set, not behind a proxy";
const NO_EARLIER: &str = "no `env` lies before the state that the property starts from";

/// What all the goals of one suite share.
pub struct Workshop<'a> {
    pub target: &'a Target<'a>,
    pub explorer: Explorer<'a>,
    /// Those of the families.
    pub guesses: Vec<Rc<Property>>,
    pub conf: Conf,
    build: Arc<Build>,
    prover: Prover,
    options: Options,
}

pub struct Proved {
    /// Those that were asked for, as the proved spec states them.
    pub facts: Vec<Fact>,
    pub assumptions: BTreeSet<String>,
    spec: String,
    conf: Conf,
}

pub enum Attempt {
    Proved(Box<Proved>),
    /// These guesses are false, or could not be proved.
    Lost(Vec<usize>),
}

impl<'a> Workshop<'a> {
    pub fn new(
        target: &'a Target<'a>,
        build: &Arc<Build>,
        explorer: Explorer<'a>,
        options: &Options,
    ) -> Self {
        let (theirs, scene) = (target.scene.conf().clone(), &target.scene);
        let conf = Conf {
            files: theirs
                .files
                .into_iter()
                .filter(|it| it.contract == theirs.contract)
                .collect(),
            spec: format!("{}_lemmas.spec", theirs.contract).into(),
            contract: theirs.contract,
            packages: theirs.packages,
            solc: theirs.solc,
            solc_optimize: theirs.solc_optimize,
            solc_via_ir: theirs.solc_via_ir,
            solc_evm_version: theirs.solc_evm_version,
            storage_extension_annotation: !explorer.lab.model.contract.namespaces.is_empty(),
            ..Conf::default()
        };
        let solver = target.solver.clone();
        Self {
            target,
            guesses: templates::of_families(explorer.lab.model, families::propose(&explorer)),
            explorer,
            prover: Prover::new(
                conf.clone(),
                scene.folder(),
                build.clone(),
                solver,
                options.clone(),
            ),
            conf,
            build: build.clone(),
            options: options.clone(),
        }
    }

    pub fn model(&self) -> &'a Model<'a> {
        self.explorer.lab.model
    }

    pub fn suite(&self, conf: Conf, spec: String) -> Result<Suite, Error> {
        let program = Program::from_text(&conf.spec, spec)?;
        let scene = Scene::new(conf, self.target.scene.folder(), vec![self.build.clone()])?;
        Suite::new(scene, program)
    }

    /// Whether a run from deployment breaks it, be that through re-entry or behind a proxy.
    fn is_false(&self, guess: &Property) -> bool {
        let mut record = Record::default();
        record.update(&self.explorer, guess);
        let checker = Checker::new(self.explorer.lab, guess);
        let mut reentered = self
            .explorer
            .transitions
            .iter()
            .filter(|it| it.step.reenters());
        record.is_broken()
            || reentered.any(|it| !checker.breaks_at_deployment(&it.after).is_empty())
    }

    /// The assumptions of a suite, once the prover has verified all of it.
    fn verify(&self, written: &Written, deadline: Deadline) -> Result<BTreeSet<String>, Error> {
        let suite = self.suite(written.conf.clone(), written.spec.clone())?;
        let options = Options {
            deadline,
            ..self.options.clone()
        };
        let results = suite.prove(
            &suite.units(&Selection::default())?,
            &options,
            self.target.solver,
        );
        // A method that cannot succeed keeps any invariant. A constructor that cannot would prove anything.
        let stands = |result: &&PropertyResult| {
            result.verdict() == Verdict::Verified
                || result.outcome.reason() == Some(Reason::Vacuous)
                    && result.method.as_ref().is_some_and(|it| it != CONSTRUCTOR)
        };
        if let Some(open) = results.iter().find(|result| !stands(result)) {
            let place = open.method.as_ref().unwrap_or(&open.property);
            let reason = open
                .outcome
                .reason()
                .map_or("refuted".into(), |it| it.to_string());
            return Err(Error::Setup(format!(
                "the proof of some stopped at {place}: {reason}"
            )));
        }
        let listed = results.into_iter().flat_map(|result| result.assumptions);
        let described = written
            .properties
            .iter()
            .flat_map(|it| it.assumptions.clone());
        Ok(listed
            .filter(|it| !is_scaffolding(it))
            .chain(described)
            .collect())
    }
}

pub fn prove(
    pool: &Pool,
    wanted: &[&Fact],
    goal: &Goal,
    deadline: Deadline,
) -> Result<Attempt, Error> {
    let (workshop, model) = (pool.workshop, pool.workshop.model());
    let origins = Vec::from_iter(wanted.iter().filter_map(|fact| pool.origin(fact)));
    let sources = BTreeSet::from_iter(origins.iter().map(|(guess, _)| *guess));
    let chosen = pool.with_supports(sources.iter().copied().collect());
    let mut lost = chosen.clone();
    lost.retain(|&guess| workshop.is_false(&pool.guesses[guess]));
    if !lost.is_empty() {
        return Ok(Attempt::Lost(lost));
    }

    let mut scope = goal.target.reserve_names(reserved_names(model));
    let named = Vec::from_iter(chosen.iter().map(|&guess| {
        let guess = Property::clone(&pool.guesses[guess]);
        let name = scope.fresh(&guess.name);
        Rc::new(Property { name, ..guess })
    }));
    // A strong invariant's induction also starts in the middle of a call, where only strong lemmas hold.
    // And the conf's other contracts, which are unknown code here, may well call back.
    let must_face_reentry =
        goal.invariant().is_some_and(|it| it.strong) || goal.target.scene.conf().files.len() > 1;
    let ways = match model.calls(CalloutKind::Unknown) && !must_face_reentry {
        true => &[Reentry::Possible, Reentry::Excluded][..],
        false => &[Reentry::Possible],
    };
    let screen = Screen::new(model, &workshop.prover, deadline);
    for &reentry in ways {
        let holding = |it: &Rc<Property>| Candidate::new(it.clone(), Standing::Holding);
        let mut induction = Induction {
            screen: &screen,
            reentry,
            candidates: named.iter().map(holding).collect(),
            timeout: crate::Options::default().timeout,
        };
        induction.settle()?;
        let standings = chosen.iter().zip(&induction.candidates);
        lost = standings
            .filter(|(_, it)| !it.is_in_suite())
            .map(|(guess, _)| *guess)
            .collect();
        if lost.iter().any(|guess| sources.contains(guess)) {
            continue;
        }
        induction.minimise()?;
        keep_only(&mut induction, &named[..sources.len()]);
        let Some(mut written) = outcome::written(&induction) else {
            break;
        };
        let program = Program::from_text(&written.conf.spec, written.spec.clone())?;
        let restated = |&(guess, place): &(usize, usize)| {
            let name = &named[chosen.iter().position(|it| *it == guess)?].name;
            facts(&program, &program.invariant(name)?.def)
                .into_iter()
                .nth(place)
        };
        let facts = Vec::from_iter(origins.iter().filter_map(restated));
        for declaration in facts.iter().flat_map(|fact| &fact.proof) {
            if !written.spec.contains(declaration) {
                written.spec += &format!("\n{declaration}");
            }
        }
        let mut assumptions = workshop.verify(&written, deadline)?;
        if must_face_reentry && assumptions.iter().any(|it| rules_out_reentry(it)) {
            break;
        }
        assumptions.extend(
            facts
                .iter()
                .find_map(|it| it.env.as_ref())
                .map(|_| NO_EARLIER.into()),
        );
        // A method that never got through may be an initialiser that only the constructor locks.
        let is_unseen = |method| !workshop.explorer.has_succeeded(method);
        let is_proxied = workshop
            .explorer
            .deployments
            .iter()
            .any(|it| it.cleared.is_some());
        assumptions
            .extend((is_proxied || model.mutators().any(is_unseen)).then(|| NO_PROXY.into()));
        return Ok(Attempt::Proved(Box::new(Proved {
            facts,
            assumptions,
            spec: written.spec,
            conf: written.conf,
        })));
    }
    // Those that were only wanted may fall with their supports, and stand with others.
    let supports = Vec::from_iter(lost.iter().copied().filter(|it| !sources.contains(it)));
    let mut blamed = [supports, lost, chosen].into_iter();
    Ok(Attempt::Lost(
        blamed.find(|it| !it.is_empty()).unwrap_or_default(),
    ))
}

/// Drops the candidates that the proofs of `wanted` do not come to require.
fn keep_only(induction: &mut Induction, wanted: &[Rc<Property>]) {
    let mut needed = BTreeSet::new();
    let mut pending = Vec::from_iter(wanted.iter().map(|it| it.name.clone()));
    while let Some(name) = pending.pop() {
        let candidate = induction
            .candidates
            .iter()
            .find(|it| it.property.name == name);
        if let Some(candidate) = candidate.filter(|_| needed.insert(name)) {
            let supports =
                [false, true].map(|outside| candidate.supports(induction.screen, outside));
            pending.extend(
                supports
                    .iter()
                    .flatten()
                    .map(|it| it.invariant.name.clone()),
            );
        }
    }
    induction
        .candidates
        .retain(|it| needed.contains(&it.property.name));
}

impl Proved {
    pub fn for_report(&self, goal: &Goal, required: &[String]) -> Lemmas {
        Lemmas {
            contract: goal.target.contract().into(),
            property: goal.name.clone(),
            required: required.into(),
            spec: self.spec.clone(),
            conf: self.conf.to_string(),
        }
    }
}
