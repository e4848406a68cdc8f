//! Several queries over the same hypotheses.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use proviso_work::Deadline;

use super::recall::Recall;
use super::simplify::Query;
use super::strategy::Search;
use super::{Answer, GaveUp, Model, Solver};
use crate::Term;

const REMEMBERED_MODELS: usize = 8;

/// Remembers its models, and its answers for the hypotheses that a goal does not touch.
pub struct Session {
    pub(super) search: Search,
    pub(super) hypotheses: Vec<Term>,
    models: Vec<Model>,
    recall: Option<Recall>,
    crashed: Arc<AtomicBool>,
}

impl Session {
    pub(super) fn new(solver: Solver, deadline: Deadline) -> Self {
        Self {
            recall: solver.memory.clone().map(Recall::new),
            crashed: solver.crashed.clone(),
            search: Search::new(solver, deadline),
            hypotheses: Vec::new(),
            models: Vec::new(),
        }
    }

    pub fn assume(&mut self, hypothesis: Term) {
        self.hypotheses.push(hypothesis);
    }

    pub fn set_deadline(&mut self, deadline: Deadline) {
        self.search.deadline = deadline;
    }

    /// Decides the hypotheses together with `goals`, which are not kept.
    pub fn check(&mut self, goals: &[Term]) -> Answer {
        self.decide(&[], goals, u32::MAX)
    }

    /// Like [`Session::check`], but gives up after about a tenth of a second of Z3's work.
    pub fn check_briefly(&mut self, goals: &[Term]) -> Answer {
        self.decide(&[], goals, 1)
    }

    /// The indices of a few of `labelled` that make the hypotheses and goals unsatisfiable, or
    /// `None` if even all of them were not shown to.
    pub fn core(&mut self, labelled: &[Term], goals: &[Term]) -> Option<Vec<usize>> {
        if self.check_briefly(goals).is_unsat() {
            return Some(Vec::new());
        }
        if !self.decide(labelled, goals, u32::MAX).is_unsat() {
            return None;
        }
        let mut kept: Vec<usize> = (0..labelled.len()).collect();
        let mut groups = vec![kept.clone()];
        while let Some(group) = groups.pop().filter(|_| !self.search.deadline.expired()) {
            let rest: Vec<_> = kept
                .iter()
                .copied()
                .filter(|index| !group.contains(index))
                .collect();
            let terms: Vec<_> = rest.iter().map(|&index| labelled[index]).collect();
            if !rest.is_empty() && self.decide(&terms, goals, 1).is_unsat() {
                kept = rest;
            } else if group.len() > 1 {
                groups.extend(group.chunks(group.len().div_ceil(2)).map(<[usize]>::to_vec));
            }
        }
        Some(kept)
    }

    pub(super) fn decide(&mut self, hypotheses: &[Term], goals: &[Term], levels: u32) -> Answer {
        let query = Query::new([&self.hypotheses, hypotheses].concat(), goals);
        let holds =
            |model: &Model| model.satisfies(&query.goals) && model.satisfies(&query.hypotheses);
        if let Some(model) = self
            .models
            .iter()
            .rev()
            .find(|model| model.is_exact() && holds(model))
        {
            return Answer::Sat(model.clone());
        }
        let mut search = || self.search.decide(&query, levels);
        let answer = match &mut self.recall {
            Some(recall) => recall.answer(&query.assertions(), holds, search),
            None => search(),
        };
        if matches!(&answer, Answer::Unknown(it) if matches!(it.reason, GaveUp::Died(_))) {
            self.crashed.store(true, Ordering::Relaxed);
        }
        let model = match answer {
            Answer::Sat(model) if holds(&model) => model,
            Answer::Sat(_) => return GaveUp::Incomplete.into(),
            answer => return answer,
        };
        if self.models.len() == REMEMBERED_MODELS {
            self.models.remove(0);
        }
        self.models.push(model.clone());
        Answer::Sat(model)
    }
}
