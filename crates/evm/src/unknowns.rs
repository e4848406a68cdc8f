//! Unknown values: symbolic in a proof, and taken from a model in a replay.
//!
//! Every choice that the symbolic run makes is logged with the condition that reaches it. A model
//! satisfies the conditions of exactly one path, and merging keeps each path's choices in order, so
//! the replay takes the same choices by reading that path's log.

use std::collections::VecDeque;
use std::rc::Rc;

use proviso_smt::{BigInt, Evaluator, Function, Term};
use rustc_hash::FxHashMap;

use crate::State;

pub(crate) type Model = Rc<dyn Fn(&Function, &[BigInt]) -> BigInt>;

#[derive(Clone, Default)]
pub(crate) struct Valuation(Option<Model>);

impl Valuation {
    pub(crate) fn is_concrete(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn apply(&self, function: &Function, arguments: &[Term]) -> Term {
        let model = self
            .0
            .as_ref()
            .filter(|_| function.range().as_point().is_none());
        let answer = model.and_then(|model| {
            let values: Option<Vec<_>> =
                arguments.iter().map(|argument| argument.as_int()).collect();
            Some(Term::int(model(function, &values?)))
        });
        answer.unwrap_or_else(|| function.apply(arguments.to_vec()))
    }
}

/// An unknown function. In a replay it gives constants for constants.
#[derive(Clone)]
pub struct Unknown {
    pub(crate) function: Function,
    pub(crate) valuation: Valuation,
}

impl Unknown {
    pub fn apply(&self, arguments: &[Term]) -> Term {
        self.valuation.apply(&self.function, arguments)
    }
}

#[derive(Default)]
pub(crate) struct Choices {
    made: Vec<(String, Term, usize)>,
    to_repeat: FxHashMap<String, VecDeque<usize>>,
    pub(crate) count: usize,
    pub(crate) valuation: Valuation,
}

impl Choices {
    pub(crate) fn choose(&mut self, state: &State, label: &str, proposal: usize) -> usize {
        if self.valuation.is_concrete() {
            return self
                .to_repeat
                .get_mut(label)
                .and_then(VecDeque::pop_front)
                .unwrap_or(proposal);
        }
        self.made.push((label.to_owned(), state.reach(), proposal));
        proposal
    }

    pub(crate) fn replay(&self, model: Model) -> Self {
        let mut to_repeat: FxHashMap<String, VecDeque<usize>> = FxHashMap::default();
        let mut evaluator =
            Evaluator::new(|function: &Function, at: &[BigInt]| model(function, at));
        for (label, reach, choice) in &self.made {
            // Any choice gives a real execution, so a wrong guess about a quantifier is harmless.
            if evaluator.holds(*reach).unwrap_or(true) {
                to_repeat
                    .entry(label.clone())
                    .or_default()
                    .push_back(*choice);
            }
        }
        drop(evaluator);
        Self {
            made: Vec::new(),
            to_repeat,
            count: self.count,
            valuation: Valuation(Some(model)),
        }
    }
}
