//! Asks the prover about many attempts at once.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use proviso_cvl::Conf;
use proviso_smt::Term;
use proviso_verdict::{CONSTRUCTOR, Outcome, Reason};
use proviso_work::Deadline;
use rustc_hash::FxHashMap;

use crate::model::{CalloutKind, MethodId, Model};
use crate::property::{Clause, Form, Property};
use crate::spec::{Entry, Reentry, Spec, Support};
use crate::{Error, Prover};

/// One of the things to show for a property to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Case {
    Constructor,
    Method(MethodId),
    /// An invariant's rule about the outside world.
    Outside,
    /// All of a rule that is not about any method.
    Whole,
}

#[derive(Clone)]
pub struct Attempt {
    pub property: Rc<Property>,
    pub case: Case,
    pub supports: Vec<Support>,
    pub timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Or else the prover cannot follow the code at all, which the results will say.
    Holds,
    /// From some state, which may be unreachable.
    Fails,
    TimedOut,
}

type Question = (
    Form,
    Vec<Clause>,
    Case,
    Vec<(Vec<Clause>, Vec<Term>)>,
    Option<Reentry>,
);

pub struct Screen<'a> {
    pub model: &'a Model<'a>,
    prover: &'a Prover,
    /// After it, every new question runs out of time.
    pub deadline: Deadline,
    /// The same, for the questions that are being asked now.
    pub cutoff: Cell<Deadline>,
    /// Whether either stopped a question.
    pub was_cut: Cell<bool>,
    /// Whether loops are assumed to end within the bound. It is switched on only when they must be.
    bounds_loops: Cell<bool>,
    /// Each with the time that it was given.
    answers: RefCell<FxHashMap<Question, (Answer, Duration)>>,
}

impl Attempt {
    pub fn method(&self) -> Option<MethodId> {
        match (self.case, &self.property.form) {
            (Case::Method(method), _)
            | (_, &(Form::Call { method, .. } | Form::Reverts(method) | Form::Succeeds(method))) => {
                Some(method)
            }
            _ => None,
        }
    }

    /// The property that is put to the prover.
    pub fn subject(&self, model: &Model) -> Property {
        let outside = (self.case == Case::Outside)
            .then(|| self.property.outside_rule(model))
            .flatten();
        outside.unwrap_or_else(|| (*self.property).clone())
    }
}

/// What an invariant's rule about the outside world starts from.
pub fn hypothesis(model: &Model, invariant: &Rc<Property>) -> Support {
    Support {
        invariant: invariant.clone(),
        arguments: invariant.parameters(model),
        method: None,
    }
}

impl<'a> Screen<'a> {
    pub fn new(model: &'a Model<'a>, prover: &'a Prover, deadline: Deadline) -> Self {
        let bounds_loops = Cell::new(model.mutators().any(|method| {
            model[method].behaviour.unbounded && model.batchers().all(|it| it != method)
        }));
        Self {
            model,
            prover,
            deadline,
            cutoff: Cell::new(Deadline::never()),
            was_cut: Cell::new(false),
            bounds_loops,
            answers: RefCell::default(),
        }
    }

    pub fn conf(&self) -> Conf {
        self.prover.conf(self.bounds_loops.get())
    }

    fn until(&self) -> Deadline {
        self.deadline.min(self.cutoff.get())
    }

    pub fn jobs(&self) -> usize {
        self.prover.jobs()
    }

    fn question(&self, attempt: &Attempt, reentry: Reentry) -> Question {
        let calls_out = attempt.case == Case::Constructor
            || attempt
                .method()
                .is_some_and(|method| self.model[method].behaviour.calls(CalloutKind::Unknown));
        let supports = attempt
            .supports
            .iter()
            .map(|support| (support.invariant.clauses.clone(), support.arguments.clone()));
        let property = &attempt.property;
        (
            property.form.clone(),
            property.clauses.clone(),
            attempt.case,
            supports.collect(),
            calls_out.then_some(reentry),
        )
    }

    pub fn ask(&self, attempts: &[Attempt], reentry: Reentry) -> Result<Vec<Answer>, Error> {
        let known = |attempt: &Attempt| {
            let (answer, timeout) = *self
                .answers
                .borrow()
                .get(&self.question(attempt, reentry))?;
            (answer != Answer::TimedOut || timeout >= attempt.timeout).then_some(answer)
        };
        let is_new = |attempt: &&Attempt| known(attempt).is_none();
        let mut new: Vec<&Attempt> = attempts.iter().filter(is_new).collect();
        new.sort_by_key(|attempt| attempt.timeout);
        while let Some(timeout) = new
            .first()
            .map(|attempt| attempt.timeout)
            .filter(|_| !self.until().expired())
        {
            let size = new.partition_point(|attempt| attempt.timeout == timeout);
            let batch = &new.drain(..size).collect::<Vec<_>>();
            let mut outcomes = self.prove(batch, reentry)?;
            if outcomes
                .iter()
                .any(|outcome| outcome.reason() == Some(Reason::LoopBound))
                && !self.bounds_loops.replace(true)
            {
                outcomes = self.prove(batch, reentry)?;
            }
            for (attempt, outcome) in batch.iter().zip(outcomes) {
                let answer = match outcome.reason() {
                    Some(Reason::Timeout | Reason::Memory) => Answer::TimedOut,
                    Some(Reason::Unsupported | Reason::LoopBound | Reason::Vacuous) => {
                        Answer::Holds
                    }
                    _ if matches!(outcome, Outcome::Verified { .. }) => Answer::Holds,
                    _ => Answer::Fails,
                };
                // One that the deadline cut short may be asked again under a later deadline.
                if answer != Answer::TimedOut || !self.until().expired() {
                    let mut answers = self.answers.borrow_mut();
                    answers.insert(self.question(attempt, reentry), (answer, timeout));
                }
            }
        }
        if attempts.iter().any(|attempt| known(attempt).is_none()) {
            self.was_cut.set(true);
        }
        Ok(attempts
            .iter()
            .map(|attempt| known(attempt).unwrap_or(Answer::TimedOut))
            .collect())
    }

    /// Writes one spec in which each attempt is a property of its own.
    fn prove(&self, attempts: &[&Attempt], reentry: Reentry) -> Result<Vec<Outcome>, Error> {
        let model = self.model;
        let mut subjects: Vec<(Property, Vec<Support>)> = Vec::new();
        let mut units = Vec::new();
        for (index, attempt) in attempts.iter().enumerate() {
            let mut supports = attempt.supports.clone();
            supports.extend(
                (attempt.case == Case::Outside).then(|| hypothesis(model, &attempt.property)),
            );
            let subject = attempt.subject(model);
            let is_same = |(other, with): &(Property, Vec<Support>)| {
                with.is_empty()
                    && supports.is_empty()
                    && other.form == subject.form
                    && other.clauses == subject.clauses
            };
            if !subjects.last().is_some_and(is_same) {
                subjects.push((
                    Property {
                        name: format!("{}_{index}", subject.name),
                        ..subject
                    },
                    supports,
                ));
            }
            let method = match attempt.case {
                Case::Constructor => Some(CONSTRUCTOR.into()),
                Case::Method(method) => Some(format!(
                    "{}.{}",
                    model.contract.name, model[method].signature
                )),
                Case::Outside | Case::Whole => None,
            };
            units.extend(
                subjects
                    .last()
                    .map(|(subject, _)| (subject.name.clone(), method)),
            );
        }
        let mut entries: Vec<Entry> = subjects
            .iter()
            .map(|(property, supports)| Entry {
                property,
                supports: supports.clone(),
            })
            .collect();
        for support in subjects.iter().flat_map(|(_, supports)| supports) {
            if entries
                .iter()
                .all(|entry| entry.property.name != support.invariant.name)
            {
                entries.push(Entry {
                    property: &support.invariant,
                    supports: Vec::new(),
                });
            }
        }
        let spec = Spec::new(model, &entries, reentry, &[]).to_string();
        self.prover.screen(
            self.bounds_loops.get(),
            &spec,
            &units,
            attempts[0].timeout,
            self.until(),
        )
    }
}
