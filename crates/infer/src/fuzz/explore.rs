//! Grows a tree of states from deployment, returning most often to those that reached new code.

use std::rc::Rc;

use alloy_dyn_abi::DynSolValue;
use alloy_primitives::U256;
use proviso_evm::chain::Receipt;
use proviso_work::Deadline;

use super::frontier::{Frontier, Position};
use super::generate::Generator;
use super::hints::Hints;
use super::world::{MALLORY, TOKEN_BITS};
use super::{Call, Deployment, Lab, State, Step, Transition};
use crate::model::MethodId;

const SEQUENCE_STEPS: usize = 24;
const MAX_DEPTH: usize = 48;
const REPAIRS: usize = 3;
const BISECTIONS: usize = 18;

/// Fixed, so that a run gives the same suite each time, unless `PROVISO_FUZZ_SEED` asks for another.
fn seed() -> u64 {
    let asked = std::env::var("PROVISO_FUZZ_SEED").ok();
    asked.and_then(|text| text.parse().ok()).unwrap_or(0x5eed)
}

pub struct Explorer<'a> {
    pub lab: &'a Lab<'a>,
    pub deployments: Vec<Deployment>,
    pub transitions: Vec<Transition>,
    /// Where each transition started.
    pub(super) origins: Vec<Position>,
    pub(super) frontier: Frontier,
    pub(super) successes: Vec<usize>,
    pub(super) generator: Generator<'a>,
    /// After it, the search takes no more steps.
    pub deadline: Deadline,
    /// The methods in which a proof failed. While there are any, they are tried often, and amounts are pushed to their limits.
    pub focus: Vec<MethodId>,
}

impl<'a> Explorer<'a> {
    /// Explores the contract as deployed or, if its initialiser is locked, as it runs behind a proxy.
    pub fn explored(lab: &'a Lab<'a>, steps: usize) -> Self {
        Self::explored_until(lab, steps, Deadline::never())
    }

    pub fn explored_until(lab: &'a Lab<'a>, steps: usize, deadline: Deadline) -> Self {
        let deployments = lab.deployments(&mut Generator::new(lab, seed()));
        let mut direct = Self::new(lab, deployments, deadline);
        direct.explore(steps);
        let cells = direct
            .deployments
            .iter()
            .flat_map(|deployment| lab.live_cells(&deployment.state));
        let initialisers: Vec<MethodId> = cells
            .flat_map(|(field, _)| lab.model.writers(field))
            .collect();
        let is_unlocked = |explorer: &Self| {
            initialisers
                .iter()
                .any(|&method| explorer.has_succeeded(method))
        };
        if initialisers.is_empty() || lab.cast.setup.is_some() || is_unlocked(&direct) {
            return direct;
        }
        let mut proxied = Self::new(
            lab,
            direct
                .deployments
                .iter()
                .filter_map(|it| it.behind_proxy(lab))
                .collect(),
            deadline,
        );
        proxied.explore(steps);
        if is_unlocked(&proxied) {
            proxied
        } else {
            direct
        }
    }

    fn new(lab: &'a Lab<'a>, deployments: Vec<Deployment>, deadline: Deadline) -> Self {
        Self {
            lab,
            deployments,
            transitions: Vec::new(),
            origins: Vec::new(),
            frontier: Frontier::default(),
            successes: vec![0; lab.model.methods.len()],
            generator: Generator::new(lab, seed()),
            deadline,
            focus: Vec::new(),
        }
    }

    /// It grows for as long as the search finds something new.
    pub(super) fn progress(&self) -> usize {
        self.frontier.progress()
    }

    pub fn has_succeeded(&self, method: MethodId) -> bool {
        self.successes[method.0] > 0
    }

    /// The successful calls, without those that re-enter.
    pub fn calls(&self) -> impl Iterator<Item = (&Call, &Transition)> {
        let plain = self
            .transitions
            .iter()
            .filter(|transition| !transition.step.reenters());
        plain.filter_map(|transition| Some((transition.step.call()?, transition)))
    }

    /// The deployment and the steps that end with a transition, or with none the first deployment.
    pub fn history(&self, transition: usize) -> (&Deployment, Vec<Step>) {
        let origin = self.origins[transition];
        let mut steps: Vec<Step> = self
            .ancestors(Some(transition))
            .map(|ancestor| ancestor.step.clone())
            .collect();
        steps.reverse();
        (&self.deployments[origin.deployment], steps)
    }

    fn ancestors(&self, last: Option<usize>) -> impl Iterator<Item = &Transition> {
        std::iter::successors(last, |&index| self.origins[index].last)
            .map(|index| &self.transitions[index])
    }

    pub(super) fn state(&self, position: Position) -> Rc<State> {
        position
            .last
            .map_or(&self.deployments[position.deployment].state, |last| {
                &self.transitions[last].after
            })
            .clone()
    }

    pub(super) fn hints(&self, position: Position) -> Hints {
        let earlier = self
            .ancestors(position.last)
            .filter_map(|ancestor| ancestor.step.call().cloned());
        Hints::of(self.lab, &self.state(position), earlier.take(8).collect())
    }

    /// A state from which to go on. There must be a deployment.
    pub(super) fn start(&mut self) -> Position {
        let resumed = self.frontier.pick(&mut self.generator.rng);
        if let Some(position) = resumed.filter(|_| self.generator.chance(80)) {
            return position;
        }
        let mut position = Position {
            deployment: self.generator.rng.usize(..self.deployments.len()),
            last: None,
            depth: 0,
            richness: 0,
        };
        // With the stand-ins' first answer, a price or a rate is next to nothing.
        for selector in self.generator.questions.clone() {
            let step = self
                .generator
                .answer(selector)
                .filter(|_| self.generator.chance(60));
            if let Some(answered) = step.and_then(|it| self.lab.take(&self.state(position), &it)) {
                position = self.record(position, answered, false);
            }
        }
        position
    }

    pub fn explore(&mut self, steps: usize) {
        let all: Vec<MethodId> = self.lab.model.mutators().collect();
        if self.deployments.is_empty() || all.is_empty() {
            return;
        }
        for _ in 0..steps.div_ceil(SEQUENCE_STEPS) {
            if self.deadline.expired() {
                return;
            }
            self.generator.rescale();
            let mut position = self.start();
            // Some sequences leave the settings alone, since most settings only stop what was working.
            let is_calm = position.depth > 2 && self.generator.chance(50);
            let mut mutators = all.clone();
            mutators.retain(|method| !is_calm || !self.lab.model.restricted.contains(method));
            let mutators = if mutators.is_empty() { &all } else { &mutators };
            for _ in 0..SEQUENCE_STEPS {
                position = self
                    .advance(position, mutators)
                    .filter(|next| next.depth < MAX_DEPTH)
                    .unwrap_or(position);
            }
        }
    }

    fn advance(&mut self, mut position: Position, mutators: &[MethodId]) -> Option<Position> {
        let (mut state, hints) = (self.state(position), self.hints(position));
        let follows_a_call =
            (position.last).is_none_or(|last| self.transitions[last].step.call().is_some());
        if self.generator.chance(if follows_a_call { 22 } else { 6 })
            && let Some(step) = self.generator.outside(&state, &hints)
        {
            return Some(self.record(position, self.lab.take(&state, &step)?, false));
        }
        // Of two methods, try the one that has succeeded less.
        let pair = [
            self.generator.pick(mutators)?,
            self.generator.pick(mutators)?,
        ];
        let method = if self.generator.chance(60) {
            pair[0]
        } else {
            pair.into_iter()
                .min_by_key(|method| self.successes[method.0])?
        };
        let method = self
            .generator
            .pick(&self.focus)
            .filter(|_| self.generator.chance(25))
            .unwrap_or(method);
        let mut call = self.generator.call(method, None, &hints);
        for _ in 0..=REPAIRS {
            let (transition, receipt) = self.lab.attempt(&state, &call.clone().into());
            let Some(transition) = transition else {
                let unpaid = position.last;
                for gift in self.generator.prepayments(&call, &receipt) {
                    if let Some(paid) = self.lab.take(&state, &gift) {
                        position = self.record(position, paid, false);
                        state = self.state(position);
                    }
                }
                if position.last == unpaid {
                    call = match self.generator.chance(25) {
                        true => self.generator.call(method, None, &hints),
                        false => self.generator.repaired(&call, &receipt.comparisons)?,
                    };
                }
                continue;
            };
            self.generator.remember(&call);
            if receipt
                .calls
                .iter()
                .any(|inner| inner.depth > 0 && inner.to == MALLORY)
            {
                self.reenter(position, &call, mutators, &hints);
            }
            let is_pushed = !self.focus.is_empty() && self.generator.chance(12);
            let pushed = is_pushed
                .then(|| self.at_its_limit(&state, &call))
                .flatten();
            let is_limit = pushed.is_some();
            let transition = pushed.unwrap_or(transition);
            let is_new =
                self.cover(method, &receipt) | self.is_new_shape(method, is_limit, &transition);
            let is_idle = !transition.storage_changed && transition.flows.is_empty();
            let next = self.record(position, transition, is_new && !is_idle);
            return (!is_idle).then_some(next);
        }
        None
    }

    /// The call with about the largest last amount that it accepts, as when borrowing all that one may.
    fn at_its_limit(&self, state: &Rc<State>, call: &Call) -> Option<Transition> {
        let index = call
            .arguments
            .iter()
            .rposition(|argument| matches!(argument, DynSolValue::Uint(_, 256)))?;
        let attempt = |amount: U256| {
            let mut call = call.clone();
            call.arguments[index] = amount.into();
            self.lab.take(state, &call.into())
        };
        let (mut low, mut high) = (
            call.arguments[index].as_uint()?.0,
            U256::ONE << (TOKEN_BITS - 4),
        );
        // An amount that only the caller's funds limit shows nothing.
        if low >= high || attempt(high).is_some() {
            return None;
        }
        let mut best = None;
        for _ in 0..BISECTIONS {
            let is_far = high.bit_len() > low.bit_len() + 1;
            let middle = if is_far {
                U256::ONE << ((low.bit_len() + high.bit_len()) / 2 - 1)
            } else {
                (low + high) >> 1
            };
            match attempt(middle) {
                Some(transition) => (low, best) = (middle, Some(transition)),
                None => high = middle,
            }
        }
        best
    }

    /// Repeats a call during which Mallory was called, this time with her calling back.
    fn reenter(&mut self, position: Position, call: &Call, mutators: &[MethodId], hints: &Hints) {
        let other = self
            .generator
            .pick(mutators)
            .map(|method| self.generator.call(method, Some(MALLORY), hints));
        for inner in [Call {
            sender: MALLORY,
            ..call.clone()
        }]
        .into_iter()
        .chain(other)
        // The stand-in for an authority would let her through.
        .filter(|inner| {
            inner.method == call.method || !self.lab.model.asks_an_authority(inner.method)
        }) {
            let step = Step::Call {
                call: call.clone(),
                reentry: Some(inner),
            };
            if let (Some(transition), receipt) = self.lab.attempt(&self.state(position), &step) {
                let is_new = self.cover(call.method, &receipt);
                self.record(position, transition, is_new);
            }
        }
    }

    /// Whether a call went a way that none to its method has gone.
    pub(super) fn cover(&mut self, method: MethodId, receipt: &Receipt) -> bool {
        let covered = &mut self.frontier.covered;
        let known = covered.len();
        let own = receipt
            .branches
            .iter()
            .filter(|(account, ..)| *account == self.lab.address);
        covered.extend(own.map(|&(_, position, taken)| (method, position, taken)));
        covered.len() > known
    }

    /// Calls with zero amounts cover most code, so a state also counts as new by which fields it fills.
    fn is_new_shape(&mut self, method: MethodId, is_limit: bool, transition: &Transition) -> bool {
        let (cells, mallory) = (
            self.lab.filled(&transition.after),
            MALLORY.into_word().into(),
        );
        let filled = cells
            .iter()
            .map(|it| (it.field, it.keys.contains(&mallory)));
        (self.frontier.shapes).insert((method, is_limit, filled.collect()))
    }

    fn richness(&self, state: &State) -> usize {
        let filled = self.lab.filled(state);
        let fields = filled.chunk_by(|a, b| a.field == b.field);
        fields
            .map(|cells| 1 + 2 * usize::from(self.lab.amounts.contains(&cells[0].field)))
            .sum()
    }

    pub(super) fn record(
        &mut self,
        origin: Position,
        transition: Transition,
        is_new: bool,
    ) -> Position {
        let position = Position {
            last: Some(self.transitions.len()),
            depth: origin.depth + 1,
            richness: self.richness(&transition.after),
            ..origin
        };
        if let Some(call) = transition.step.call() {
            self.successes[call.method.0] += 1;
            for (field, _) in &transition.changed {
                let (effect, rng) = ((call.method, *field), &mut self.generator.rng);
                self.frontier.note_change(effect, position, rng);
            }
        }
        self.transitions.push(transition);
        self.origins.push(origin);
        self.frontier.novel.extend(is_new.then_some(position));
        position
    }
}
