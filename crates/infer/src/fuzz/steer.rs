//! The solver finds the numbers that random calls would not: those that get through a check, and
//! those that break a property whose proof failed.

use std::ops::RangeInclusive;
use std::time::Duration;

use alloy_primitives::{Address, U256};
use proviso_smt::{Solver, Term, terms_in_scope, to_word};
use proviso_work::Deadline;

use super::frontier::Position;
use super::sketch::Sketch;
use super::uses::Purpose;
use super::values::{number_of, set_number};
use super::world::TOKEN_BITS;
use super::{Call, Cause, Explorer, Lab, Reading, Step, Transition};
use crate::model::{Atom, FieldId, MethodId};
use crate::property::{Form, Property};
use crate::trace;

const STEPS_PER_METHOD: usize = 150;
const STEPS_PER_TURN: RangeInclusive<usize> = 800..=3_000;
const QUERIES_PER_TURN: usize = 12;
const MOST_TURNS: usize = 8;
const TIME_PER_QUERY: Duration = Duration::from_millis(600);
/// Calls that are drawn for one goal. Most fail on a key, and cost no query.
const DRAWS: usize = 60;
const QUERIES_PER_GOAL: usize = 3;
/// Sketches leave terms behind, and the rest of inference needs room for its own.
const MOST_TERMS: usize = 800_000;
/// At most this many steps before the one that should break a property are solved for as well.
const LONGEST_RUN_UP: usize = 2;

/// A solver, and how many more queries the search may put to it.
pub struct Helper<'a> {
    pub solver: &'a Solver,
    pub queries: usize,
}

impl<'a> Explorer<'a> {
    /// Takes turns with random calls and the solver, for as long as either finds something new.
    pub fn searched(lab: &'a Lab<'a>, solver: &Solver, deadline: Deadline) -> Self {
        let steps = (STEPS_PER_METHOD * lab.model.mutators().count())
            .clamp(*STEPS_PER_TURN.start(), *STEPS_PER_TURN.end());
        let mut explorer = Self::explored_until(lab, steps, deadline);
        let mut stalls = 0;
        for _ in 0..MOST_TURNS {
            let (known, queries) = (explorer.progress(), QUERIES_PER_TURN);
            let mut helper = Helper { solver, queries };
            explorer.unlock(&mut helper);
            let solved = explorer.progress();
            trace(|| {
                format!(
                    "progress from {known} to {solved} with {} queries",
                    queries - helper.queries
                )
            });
            explorer.explore(steps);
            trace(|| {
                let count =
                    |it: MethodId| format!("{} {}", lab.model[it].name, explorer.successes[it.0]);
                lab.model
                    .mutators()
                    .map(count)
                    .collect::<Vec<_>>()
                    .join(", ")
            });
            stalls = if explorer.progress() == known {
                stalls + 1
            } else {
                0
            };
            let mut methods = lab.model.mutators();
            if stalls > usize::from(!methods.all(|method| explorer.has_succeeded(method))) {
                break;
            }
        }
        explorer
    }

    fn may_ask(&self, helper: &Helper) -> bool {
        helper.queries > 0
            && !self.deployments.is_empty()
            && !self.deadline.expired()
            && terms_in_scope() < MOST_TERMS
    }

    /// Looks for a call to each method that has never succeeded, and for one that changes each field
    /// that a method's caller should be able to change, but never has.
    fn unlock(&mut self, helper: &mut Helper) {
        let model = self.lab.model;
        let goals = model.mutators().flat_map(|method| {
            let is_chosen = move |field: &FieldId| {
                let mut stores = model[method].behaviour.stores_to(*field);
                stores.any(|store| model.has_loose_input(store.new))
            };
            let fields = model.field_ids().filter(is_chosen).map(Some);
            [None].into_iter().chain(fields).map(move |it| (method, it))
        });
        let mut goals: Vec<(MethodId, Option<FieldId>)> = goals.collect();
        goals.retain(|(method, field)| field.is_some() == self.has_succeeded(*method));
        self.generator.rng.shuffle(&mut goals);
        goals.sort_by_key(|(_, field)| field.is_some());
        for (method, field) in goals {
            let last = helper.queries.saturating_sub(QUERIES_PER_GOAL);
            for _ in 0..DRAWS {
                let is_met = field.map_or(self.has_succeeded(method), |field| {
                    self.frontier.has_changed(method, field)
                });
                if is_met || helper.queries <= last || !self.may_ask(helper) {
                    break;
                }
                let position = self.start();
                let Some(steps) = self.drawn(position, method) else {
                    continue;
                };
                let changes = |field| {
                    let stores = model[method].behaviour.stores_to(field);
                    Term::any(stores.map(|store| store.when.and(!store.new.equals(store.old))))
                };
                self.solve(
                    helper,
                    position,
                    &steps,
                    field.map_or(Term::bool(true), changes),
                );
            }
        }
    }

    /// A random call, after a payment, a wait and a new price that the solver may use. `None` if it fails a check
    /// that no number would change.
    fn drawn(&mut self, position: Position, method: MethodId) -> Option<Vec<Step>> {
        let (model, hints) = (self.lab.model, self.hints(position));
        let call = self.generator.call(method, None, &hints);
        let reading = self.before(position, &call);
        let is_open = |atom: &Atom| match atom {
            Atom::Argument(_, word) => {
                let sort = model[method].words[*word].sort.as_ref();
                self.generator.uses[method.0].words[*word].purpose != Purpose::Key
                    && sort.is_some_and(|sort| sort.is_number() || sort.is_flag())
            }
            _ => matches!(atom, Atom::Value | Atom::Now | Atom::Tokens),
        };
        let guards = &model[method].behaviour.guards;
        let mut fixed = guards.iter().filter(|it| !model.mentions(**it, is_open));
        if fixed.any(|&guard| reading.value(guard) == Some(0.into())) {
            return None;
        }
        let footprint = model.footprint(guards.iter().copied());
        let gifts = footprint.tokens.iter().filter_map(|&token| {
            let token = Address::from_word(to_word(&reading.value(token)?).into());
            self.lab.is_asset(token).then_some(Step::Gift {
                token: Some(token),
                amount: U256::ZERO,
            })
        });
        let mut steps: Vec<Step> = gifts.collect();
        steps.extend((footprint.clock && self.generator.chance(40)).then_some(Step::Wait(0)));
        let asked = model[method]
            .behaviour
            .callouts
            .iter()
            .filter_map(|it| it.selector);
        let asked: Vec<_> = asked
            .filter(|it| self.generator.questions.contains(it))
            .collect();
        let selector = self
            .generator
            .pick(&asked)
            .filter(|_| self.generator.chance(50));
        steps.extend(selector.and_then(|selector| self.generator.answer(selector)));
        steps.push(call.into());
        Some(steps)
    }

    /// What a call would see as it starts.
    fn before(&self, position: Position, call: &Call) -> Reading<'_> {
        let state = self.state(position);
        let transition = Transition {
            step: call.clone().into(),
            before: state.clone(),
            after: state,
            output: Default::default(),
            changed: Vec::new(),
            storage_changed: false,
            flows: Vec::new(),
        };
        Reading::of(self.lab, &transition)
    }

    /// Takes steps that were seen to lead to the cause, and asks for numbers with which they break the property.
    pub fn steer(&mut self, helper: &mut Helper, property: &Property, cause: Cause) {
        if matches!(property.form, Form::Call { then: Some(_), .. }) {
            return;
        }
        let model = self.lab.model;
        let footprint = property.footprint(model);
        let is_alike = |index: &usize| match (&self.transitions[*index].step, cause) {
            (Step::Call { call, reentry }, _) => {
                cause == Cause::Method(call.method) && reentry.is_none()
            }
            (Step::Wait(_), Cause::Outside) => footprint.clock,
            (Step::Gift { .. }, Cause::Outside) => !footprint.clock,
            _ => false,
        };
        let alike: Vec<usize> = (0..self.transitions.len()).filter(is_alike).collect();
        let last = helper.queries.saturating_sub(QUERIES_PER_GOAL);
        for _ in 0..DRAWS / 4 {
            if helper.queries <= last || !self.may_ask(helper) {
                return;
            }
            // A failed proof's counterexample has something in most of the fields that the property reads.
            let filled = |index: &usize| {
                let cells = self.lab.filled(&self.transitions[*index].before);
                let is_filled = |field: &&FieldId| cells.iter().any(|it| it.field == **field);
                footprint.fields.iter().filter(is_filled).count()
            };
            let rng = &mut self.generator.rng;
            let rivals = (0..rng.usize(1..12)).filter_map(|_| rng.choice(&alike).copied());
            let Some(index) = rivals.max_by_key(filled) else {
                return;
            };
            let run = std::iter::successors(Some(index), |&index| self.origins[index].last);
            let mut run: Vec<usize> = run.take(rng.usize(..=LONGEST_RUN_UP) + 1).collect();
            run.reverse();
            let steps: Vec<Step> = (run.iter())
                .map(|&index| self.transitions[index].step.clone())
                .collect();

            let reading = Reading::of(self.lab, &self.transitions[index]);
            let value = |parameter: Term| {
                let values = reading.candidates(&model.head(parameter)?.0.sort, 2);
                Some((parameter, Term::int(rng.choice(values)?)))
            };
            let values = property.parameters(model).into_iter().filter_map(value);
            let claim = Term::all(property.clauses.iter().map(|clause| clause.term()));
            let claim = claim.substitute(&values.collect());
            let goal = match property.is_invariant() {
                true => claim.and(!model.after(claim)),
                false => !claim,
            };
            self.solve(helper, self.origins[run[0]], &steps, goal);
        }
    }

    /// Runs the history of a transition again with every amount a million times as large. A rounding
    /// error stays as small as it was, and a loss that is meant grows.
    pub fn magnify(&mut self, transition: usize) {
        let (model, factor) = (self.lab.model, U256::from(1_000_000));
        let mut position = Position {
            last: None,
            depth: 0,
            ..self.origins[transition]
        };
        for mut step in self.history(transition).1 {
            match &mut step {
                Step::Call { call, .. } => {
                    call.value = call.value.saturating_mul(factor);
                    let usages = &self.generator.uses[call.method.0].words;
                    for (leaf, usage) in call.leaves(model).into_iter().zip(usages) {
                        let is_amount = usage.purpose == Purpose::Other;
                        if let Some(number) = number_of(leaf).filter(|_| is_amount) {
                            set_number(leaf, number.wrapping_mul(factor));
                        }
                    }
                }
                Step::Gift { amount, .. } if amount.bit_len() < TOKEN_BITS => *amount *= factor,
                _ => {}
            }
            if let Some(taken) = self.lab.take(&self.state(position), &step) {
                position = self.record(position, taken, false);
            }
        }
    }

    /// Runs the steps with numbers for which the goal, a term about the last of them, should hold.
    fn solve(
        &mut self,
        helper: &mut Helper,
        from: Position,
        steps: &[Step],
        goal: Term,
    ) -> Option<()> {
        let state = self.state(from);
        let mut sketch = Sketch::new(self.lab, &state);
        for step in steps {
            sketch.push(step, &self.generator.uses)?;
        }
        let goal = Some(sketch.read(goal)).filter(|goal| !goal.is_false())?;
        helper.queries -= 1;
        let mut session = helper.solver.session(self.deadline.within(TIME_PER_QUERY));
        sketch
            .guards
            .iter()
            .for_each(|&guard| session.assume(guard));
        let any = session.check(&[goal]).into_model()?;
        // The solver likes extremes, from which little follows, so keep what can be kept of the old numbers.
        let (mut kept, mut solution) = (vec![goal], any);
        let mut blanks: Vec<_> = sketch.blanks.iter().collect();
        self.generator.rng.shuffle(&mut blanks);
        for blank in blanks {
            kept.push(blank.variable.equals(blank.was));
            match session.check(&kept).into_model() {
                Some(closer) => solution = closer,
                None => drop(kept.pop()),
            }
        }
        let mut position = from;
        for step in sketch.filled(&solution) {
            let (transition, receipt) = self.lab.attempt(&self.state(position), &step);
            let transition = transition?;
            if let Some(call) = step.call() {
                self.cover(call.method, &receipt);
                self.generator.remember(call);
            }
            position = self.record(position, transition, true);
        }
        Some(())
    }
}
