//! From the conditions of one run to a verdict.
//!
//! VERIFIED needs every assertion and every gap to be unreachable, and the end to be reachable.
//! REFUTED needs an assertion to fail in a replay.

#![expect(
    clippy::result_large_err,
    reason = "an outcome is returned once, to end the unit"
)]

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use proviso_cvl::Sanity;
use proviso_evm::{Engine, LeftOut, Settings, deepen};
use proviso_smt::{Answer, Model, Node, Session, Solver, Term};
use proviso_verdict::{Counterexample, Outcome, PropertyResult, Reason, Verdict};
use proviso_work::{Deadline, KeyBuilder};

use crate::quantifiers::Closer;
use crate::run::{self, Axioms, Claim, Conditions, Goal};
use crate::units::{Step, Task};
use crate::{Suite, Unit};

/// How often the loop bound is raised, and how long that may take in all.
const DEEPENINGS: usize = 3;
const DEEPENING_BUDGET: Duration = Duration::from_secs(8);
/// With more assertions than this, one query first tries to clear them all.
const SEPARATE_CLAIMS: usize = 12;
const CLASH: &str = "the ghosts' axioms contradict each other";

#[derive(Clone, Copy)]
pub(crate) struct Decider<'a> {
    pub suite: &'a Suite,
    pub unit: &'a Unit,
    pub solver: &'a Solver,
    pub deadline: Deadline,
    pub screening: bool,
}

/// One symbolic run, and the solver session about it.
struct Attempt<'a> {
    decider: Decider<'a>,
    task: &'a Task,
    axioms: Axioms,
    engine: Engine,
    conditions: Conditions,
    session: Session,
}

/// The step is settled, one way or the other, by an `Err`.
type Settled<T = ()> = Result<T, Outcome>;

impl<'a> Decider<'a> {
    pub fn decide(self) -> PropertyResult {
        let conf = &self.suite.scene.conf;
        if let Some(key) = conf.unsupported.first() {
            return self.suite.result(
                self.unit,
                Outcome::abstain(
                    Reason::Unsupported,
                    format!("the conf's `{key}` is not supported"),
                ),
            );
        }
        if let Task::Empty(_) = self.unit.task {
            return self.suite.result(
                self.unit,
                Outcome::abstain(Reason::Vacuous, "no method passes the rule's filter"),
            );
        }
        let first = conf.loop_iter.unwrap_or(1) as usize;
        let larger = std::iter::successors(Some(first), |bound| Some(3 * bound + 1)).skip(1);
        deepen(
            self.at_bound(first),
            |result| &result.outcome,
            larger.take(if self.screening { 0 } else { DEEPENINGS }),
            (self.deadline, DEEPENING_BUDGET),
            |bound, deadline| Decider { deadline, ..self }.at_bound(bound),
        )
    }

    fn at_bound(self, loop_bound: usize) -> PropertyResult {
        proviso_smt::scope(|| {
            let task = &self.unit.task;
            let mut attempt = self.attempt(task, loop_bound, Axioms::Everywhere);
            // Certora instantiates an axiom only on the terms of the rule, so a spec may never have met
            // the contradiction. A proof from fewer instances says more, but a refutation says nothing.
            let axioms_clash = attempt.quantified_axioms_clash();
            if axioms_clash {
                attempt = self.attempt(task, loop_bound, Axioms::WhereRead);
            }
            let mut outcome = attempt.settle().unwrap_or_else(|outcome| outcome);
            if axioms_clash && outcome.verdict() != Verdict::Verified {
                outcome = Outcome::abstain(Reason::Vacuous, CLASH);
            }
            let Attempt {
                engine, conditions, ..
            } = attempt;
            let mut assumptions: BTreeSet<String> = engine.assumptions;
            if self.suite.scene.conf.rule_sanity == Sanity::None && conditions.witnesses.is_empty()
            {
                assumptions.insert("vacuity not checked".into());
            }
            PropertyResult {
                assumptions: assumptions.into_iter().collect(),
                depends_on: conditions.depends_on.into_iter().collect(),
                exercises: conditions.exercises.into_iter().collect(),
                ..self.suite.result(self.unit, outcome)
            }
        })
    }

    fn attempt(self, task: &'a Task, loop_bound: usize, axioms: Axioms) -> Attempt<'a> {
        let (conf, deadline) = (&self.suite.scene.conf, self.deadline);
        let defaults = Settings::default();
        let mut engine = run::new_engine(
            self.suite,
            Settings {
                loop_bound,
                optimistic_loops: conf.optimistic_loop,
                hashing_bound: conf
                    .hashing_length_bound
                    .map_or(defaults.hashing_bound, |bytes| bytes as usize),
                optimistic_hashing: conf.optimistic_hashing,
                should_stop: Arc::new(move || deadline.expired()),
                ..defaults
            },
        );
        let conditions = run::execute(self.suite, task, axioms, &mut engine, None);
        let mut session = self.solver.session(deadline);
        conditions
            .axioms
            .iter()
            .for_each(|axiom| session.assume(*axiom));
        Attempt {
            decider: self,
            task,
            axioms,
            engine,
            conditions,
            session,
        }
    }

    /// Whether an invariant holds in every state.
    fn is_trivial(self, index: usize, loop_bound: usize, axioms: Axioms) -> Settled<bool> {
        if let Some(known) = self.suite.trivial[index].get() {
            return Ok(*known);
        }
        let task = Task::Invariant(index, Step::Unassumed);
        // Whichever of the invariant's units comes first asks this.
        let solver = &self.solver.about(KeyBuilder::new("triviality"));
        let mut attempt = Decider { solver, ..self }.attempt(&task, loop_bound, axioms);
        let gaps = attempt.engine.gaps.iter().map(|gap| gap.reach);
        let may_fail = Term::any(
            attempt
                .conditions
                .assertions
                .iter()
                .map(|claim| claim.condition)
                .chain(gaps),
        );
        let trivial = attempt
            .find(may_fail, "a state that breaks the invariant")?
            .is_none();
        Ok(*self.suite.trivial[index].get_or_init(|| trivial))
    }
}

impl Attempt<'_> {
    fn settle(&mut self) -> Settled<Outcome> {
        if let Some(outcome) = self.engine.stopped() {
            return Err(outcome);
        }
        let proof = self.refute();
        if proof
            .as_ref()
            .is_err_and(|outcome| outcome.reason().is_none() || self.decider.screening)
        {
            return proof.map(|()| Outcome::verified());
        }
        let witness = self.satisfy()?;
        proof?;
        if self.conditions.needs_proof || witness.is_none() {
            self.close_gaps()?;
        }
        match witness {
            Some(witness) => Ok(Outcome::satisfied(witness)),
            None => self.check_vacuity().map(|()| Outcome::verified()),
        }
    }

    fn find(&mut self, goal: Term, what: &str) -> Settled<Option<Model>> {
        if goal.is_false() {
            return Ok(None);
        }
        match self.session.check(&[goal]) {
            Answer::Unsat => Ok(None),
            Answer::Sat(model) => Ok(Some(model)),
            Answer::Unknown(unknown) => {
                let builds = &self.decider.suite.scene.builds;
                Err(self.engine.gave_up(&unknown, what, builds))
            }
        }
    }

    /// Runs `step` with a share of the time that is left.
    fn with_share<T>(&mut self, parts: u32, step: impl FnOnce(&mut Self) -> T) -> T {
        let deadline = self.decider.deadline;
        self.session
            .set_deadline(deadline.within(deadline.remaining() / parts));
        let result = step(self);
        self.session.set_deadline(deadline);
        result
    }

    /// Succeeds when no assertion can fail.
    fn refute(&mut self) -> Settled {
        let mut open: Vec<Claim> = self
            .conditions
            .assertions
            .iter()
            .filter(|claim| !claim.condition.is_false())
            .cloned()
            .collect();
        let any = Term::any(open.iter().map(|claim| claim.condition));
        if open.len() > SEPARATE_CLAIMS
            && matches!(
                self.with_share(8, |attempt| attempt.find(any, "")),
                Ok(None)
            )
        {
            return Ok(());
        }
        let mut undecided = Ok(());
        // A hard assertion must not use up the time of a later one that is easy to refute.
        for parts in [8, 1] {
            let parts = if open.len() == 1 { 1 } else { parts };
            for claim in std::mem::take(&mut open) {
                let place = self.decider.suite.sources.location(claim.span);
                match self.with_share(parts, |attempt| {
                    attempt.find(
                        claim.condition,
                        &format!("a way to break the assertion at {place}"),
                    )
                }) {
                    Ok(None) => {}
                    Ok(Some(_)) if self.decider.screening => {
                        return Err(Outcome::abstain(
                            Reason::NotReplayed,
                            format!("the assertion at {place} has a model"),
                        ));
                    }
                    Ok(Some(model)) => match self.confirm(model, claim.condition, Goal::Failure) {
                        Ok(counterexample) => return Err(Outcome::refuted(counterexample)),
                        Err(outcome) => undecided = undecided.and(Err(outcome)),
                    },
                    Err(_) if parts > 1 => open.push(claim),
                    Err(outcome) => undecided = undecided.and(Err(outcome)),
                }
            }
        }
        undecided
    }

    /// A witness for the last `satisfy` statement, if there are any and each has one.
    fn satisfy(&mut self) -> Settled<Option<Counterexample>> {
        let mut last = None;
        for claim in self.conditions.witnesses.clone() {
            let place = self.decider.suite.sources.location(claim.span);
            let Some(model) = self.find(claim.condition, &format!("a witness for {place}"))? else {
                self.close_gaps()?;
                self.check_axioms(claim.condition)?;
                return Err(Outcome::unsatisfiable());
            };
            last = Some(self.confirm(model, claim.condition, Goal::Witness(claim.span))?);
        }
        Ok(last)
    }

    /// Succeeds when the lack of a witness is not just a contradiction among the axioms.
    fn check_axioms(&mut self, witness: Term) -> Settled {
        let Decider {
            solver, deadline, ..
        } = self.decider;
        match self.session.check_briefly(&[self.conditions.start]) {
            Answer::Sat(model) if model.is_exact() => Ok(()),
            Answer::Unsat => Err(Outcome::abstain(Reason::Vacuous, CLASH)),
            _ if solver.check(&[witness], deadline).is_unsat() => Ok(()),
            _ => Err(Outcome::abstain(
                Reason::Unsupported,
                "the ghosts' quantified axioms rule out every witness, but they may contradict each other",
            )),
        }
    }

    fn quantified_axioms_clash(&mut self) -> bool {
        let Conditions { axioms, start, .. } = &self.conditions;
        let is_quantifier = |term: &Term| matches!(*term.node(), Node::ForAll(..));
        Term::cone(axioms.iter().copied()).iter().any(is_quantifier)
            && self.session.check_briefly(&[*start]).is_unsat()
    }

    /// Succeeds when no execution was left out.
    fn close_gaps(&mut self) -> Settled {
        for LeftOut {
            reach,
            reason,
            detail,
        } in self.engine.left_out()
        {
            if let Some(model) = self.find(reach, &format!("a way to reach this: {detail}"))? {
                let detail = match reason {
                    Reason::LoopBound if !self.decider.screening => {
                        self.engine
                            .located(&detail, &model, &self.decider.suite.scene.builds)
                    }
                    _ => detail,
                };
                return Err(Outcome::abstain(reason, detail));
            }
        }
        Ok(())
    }

    fn check_vacuity(&mut self) -> Settled {
        let decider = self.decider;
        if decider.screening || decider.suite.scene.conf.rule_sanity == Sanity::None {
            return Ok(());
        }
        if self
            .find(
                self.conditions.end,
                "an execution that reaches the end, so the proof may be vacuous",
            )?
            .is_none()
        {
            return Err(Outcome::abstain(
                Reason::Vacuous,
                "no execution reaches the end",
            ));
        }
        match self.task {
            Task::Invariant(index, _)
                if decider.is_trivial(*index, self.engine.settings.loop_bound, self.axioms)? =>
            {
                Err(Outcome::abstain(
                    Reason::Vacuous,
                    "it holds in every state, whatever the contract does",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Makes a model small, and runs it on revm.
    fn confirm(&mut self, model: Model, condition: Term, goal: Goal) -> Settled<Counterexample> {
        let preferences: Vec<Term> = self
            .engine
            .preferences
            .iter()
            .chain(&self.conditions.preferences)
            .copied()
            .collect();
        let small = self.session.improve(
            model.clone(),
            &[condition],
            &preferences,
            &self.conditions.inputs,
        );
        self.replay(small, goal)
            .or_else(|_| self.replay(model, goal))
    }

    fn replay(&self, model: Model, goal: Goal) -> Settled<Counterexample> {
        let Decider {
            suite,
            solver,
            deadline,
            ..
        } = self.decider;
        // A model found at the last moment still deserves its replay.
        let deadline = deadline.max(Deadline::after(Duration::from_secs(5)));
        let closer = Closer {
            model: model.clone(),
            solver: solver.clone(),
            deadline,
        };
        let mut engine = self
            .engine
            .replay(move |function, at| model.apply(function, at));
        engine.settings.should_stop = Arc::new(move || deadline.expired());
        let replay = Some((closer, goal));
        let replayed = run::execute(suite, self.task, self.axioms, &mut engine, replay);
        match replayed.trace {
            Some(trace) if replayed.axioms.iter().all(|axiom| axiom.is_true()) => Ok(trace),
            Some(_) => Err(engine.not_replayed("it breaks an axiom")),
            None => Err(engine.not_replayed("it takes another path")),
        }
    }
}
