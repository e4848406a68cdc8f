//! Makes a model easier to read, within a small budget.

use num_bigint::BigInt;
use num_traits::{Signed, Zero};

use super::model::{Tables, is_quantifier};
use super::{Answer, Model, Session};
use crate::{Interval, Node, Term, power_of_two};

/// How many queries preferences may take, and how many more shrinking may.
const QUERIES: u32 = 24;
/// A query that is not decided quickly counts as this many.
const SLOW_QUERY: u32 = 8;
/// The sizes that the caller's terms are tried at, in bits, and then those for all inputs.
const CHOSEN_SIZES: [u32; 4] = [2, 6, 10, 72];
const INPUT_SIZES: [u32; 2] = [10, 96];
/// How many evaluations of the whole query may be spent on single inputs.
const EVALUATIONS: usize = 400;

struct Improver<'a> {
    session: &'a mut Session,
    model: Model,
    /// The goals, and every wish granted so far.
    kept: Vec<Term>,
    queries: u32,
}

impl Session {
    /// A model of the hypotheses and goals that meets as many `preferences` as it can, and then
    /// has small values for `small` and for the other inputs. Earlier terms matter more.
    pub fn improve(
        &mut self,
        model: Model,
        goals: &[Term],
        preferences: &[Term],
        small: &[Term],
    ) -> Model {
        let cone = Term::cone(
            self.hypotheses
                .iter()
                .chain(goals)
                .chain(preferences)
                .copied(),
        );
        let is_quantified = cone.iter().any(|&term| is_quantifier(term));
        let is_input = |term: &Term| !is_quantified && matches!(*term.node(), Node::Apply(..));
        let inputs: Vec<_> = cone.into_iter().filter(is_input).collect();
        let mut improver = Improver {
            session: self,
            model,
            kept: goals.to_vec(),
            queries: QUERIES,
        };
        improver.wish(preferences);
        improver.queries = QUERIES;
        for (terms, sizes) in [(small, &CHOSEN_SIZES[..]), (&inputs, &INPUT_SIZES)] {
            for &bits in sizes {
                let size = Interval::new(-power_of_two(bits), power_of_two(bits));
                improver.wish(
                    &terms
                        .iter()
                        .map(|term| term.is_within(&size))
                        .collect::<Vec<_>>(),
                );
            }
        }
        if !is_quantified {
            improver.lower_inputs();
        }
        improver.model
    }
}

impl Improver<'_> {
    /// Grants all the wishes, or else what it can of each half.
    fn wish(&mut self, wishes: &[Term]) {
        if !self.model.satisfies(wishes) {
            let mut granted = false;
            if self.queries > 0 {
                let answer = self.session.decide(wishes, &self.kept, 1);
                let cost = if let Answer::Unknown(_) = answer {
                    SLOW_QUERY
                } else {
                    1
                };
                self.queries = self.queries.saturating_sub(cost);
                if let Some(model) = answer
                    .into_model()
                    .filter(|m| m.is_exact() || !self.model.is_exact())
                {
                    (self.model, granted) = (model, true);
                }
            }
            if !granted {
                if wishes.len() > 1 {
                    wishes
                        .chunks(wishes.len().div_ceil(2))
                        .for_each(|half| self.wish(half));
                }
                return;
            }
        }
        self.kept
            .extend(wishes.iter().filter(|wish| !wish.is_true()));
    }

    /// Tries smaller values for one input at a time, by evaluation alone.
    fn lower_inputs(&mut self) {
        let start = self.model.clone();
        let entries = start.entries().filter(|(.., value)| !value.is_zero());
        let mut evaluations = 0;
        for (function, arguments, value) in entries {
            let round = (1..=9).map(|digits| BigInt::from(1000).pow(digits));
            let smaller = [0, 1, 2, 3, 10, 100]
                .map(BigInt::from)
                .into_iter()
                .chain(round);
            for candidate in smaller.take_while(|candidate| *candidate < value.abs()) {
                evaluations += 1;
                if evaluations > EVALUATIONS || self.session.search.deadline.expired() {
                    return;
                }
                let mut tables = Tables::clone(&self.model.tables);
                tables.set(function, arguments.to_vec(), candidate * value.signum());
                let model = Model::from(tables);
                if model.satisfies(&self.kept) && model.satisfies(&self.session.hypotheses) {
                    self.model = model;
                    break;
                }
            }
        }
    }
}
