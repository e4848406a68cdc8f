//! Grows a tree of states from deployment, returning most often to those that reached new code.

use std::collections::BTreeSet;
use std::rc::Rc;

use alloy_dyn_abi::DynSolValue;
use alloy_primitives::U256;
use proviso_evm::chain::Receipt;
use proviso_smt::BigInt;
use rustc_hash::FxHashSet;

use super::generate::{Generator, Hints};
use super::world::{MALLORY, TOKEN_BITS};
use super::{Call, Deployment, Lab, State, Step, Transition};
use crate::model::{FieldId, MethodId};

/// Fixed, so that a run gives the same suite each time.
const SEED: u64 = 0x5eed;
const SEQUENCE_STEPS: usize = 24;
const MAX_DEPTH: usize = 48;
const REPAIRS: usize = 3;
const BISECTIONS: usize = 18;

/// A method, whether its amount was at its limit, and the fields that are filled, with whether for Mallory.
type Shape = (MethodId, bool, BTreeSet<(FieldId, bool)>);

#[derive(Clone, Copy)]
struct Position {
    deployment: usize,
    /// The transition that led here.
    last: Option<usize>,
    depth: usize,
}

pub struct Explorer<'a> {
    pub lab: &'a Lab<'a>,
    pub deployments: Vec<Deployment>,
    pub transitions: Vec<Transition>,
    /// Where each transition started.
    origins: Vec<Position>,
    promising: Vec<Position>,
    covered: FxHashSet<(MethodId, u32, bool)>,
    shapes: FxHashSet<Shape>,
    successes: Vec<usize>,
    generator: Generator<'a>,
    /// The methods in which a proof failed. While there are any, they are tried often, and amounts are pushed to their limits.
    pub focus: Vec<MethodId>,
}

impl<'a> Explorer<'a> {
    /// Explores the contract as deployed or, if its initialiser is locked, as it runs behind a proxy.
    pub fn explored(lab: &'a Lab<'a>, steps: usize) -> Self {
        let mut direct = Self::new(lab, lab.deployments(&mut Generator::new(lab, SEED)));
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
        if initialisers.is_empty() || is_unlocked(&direct) {
            return direct;
        }
        let mut proxied = Self::new(
            lab,
            direct
                .deployments
                .iter()
                .filter_map(|it| it.behind_proxy(lab))
                .collect(),
        );
        proxied.explore(steps);
        if is_unlocked(&proxied) {
            proxied
        } else {
            direct
        }
    }

    fn new(lab: &'a Lab<'a>, deployments: Vec<Deployment>) -> Self {
        let generator = Generator::new(lab, SEED);
        let successes = vec![0; lab.model.methods.len()];
        let (covered, shapes) = Default::default();
        Self {
            lab,
            deployments,
            transitions: Vec::new(),
            origins: Vec::new(),
            promising: Vec::new(),
            covered,
            shapes,
            successes,
            generator,
            focus: Vec::new(),
        }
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

    fn state(&self, position: Position) -> Rc<State> {
        position
            .last
            .map_or(&self.deployments[position.deployment].state, |last| {
                &self.transitions[last].after
            })
            .clone()
    }

    pub fn explore(&mut self, steps: usize) {
        let mutators: Vec<MethodId> = self.lab.model.mutators().collect();
        if self.deployments.is_empty() || mutators.is_empty() {
            return;
        }
        for _ in 0..steps.div_ceil(SEQUENCE_STEPS) {
            if proviso_work::is_cancelled() {
                return;
            }
            self.generator.rescale();
            let deployment = self.generator.rng.usize(..self.deployments.len());
            let recent =
                &self.promising[self.promising.len() * self.generator.rng.usize(..3) / 3..];
            let resumed = self
                .generator
                .pick(recent)
                .filter(|_| self.generator.chance(60));
            let mut position = resumed.unwrap_or(Position {
                deployment,
                last: None,
                depth: 0,
            });
            for _ in 0..SEQUENCE_STEPS {
                position = self
                    .advance(position, &mutators)
                    .filter(|next| next.depth < MAX_DEPTH)
                    .unwrap_or(position);
            }
        }
    }

    fn advance(&mut self, mut position: Position, mutators: &[MethodId]) -> Option<Position> {
        let mut state = self.state(position);
        let earlier = self
            .ancestors(position.last)
            .filter_map(|ancestor| ancestor.step.call().cloned())
            .take(8)
            .collect();
        let hints = Hints::of(self.lab, &state, earlier);
        if self.generator.chance(18)
            && let Some(step) = self.generator.outside(&state, &hints)
        {
            return Some(self.record(position, self.lab.take(&state, &step)?, false));
        }
        // Of two methods, try the one that has succeeded less.
        let pair = [
            self.generator.pick(mutators)?,
            self.generator.pick(mutators)?,
        ];
        let method = if self.generator.chance(50) {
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
                match self
                    .generator
                    .prepayment(&call, &receipt)
                    .and_then(|gift| self.lab.take(&state, &gift))
                {
                    Some(paid) => {
                        position = self.record(position, paid, false);
                        state = self.state(position);
                    }
                    None => call = self.generator.repaired(&call, &receipt.comparisons)?,
                }
                continue;
            };
            self.successes[method.0] += 1;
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
        {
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
    fn cover(&mut self, method: MethodId, receipt: &Receipt) -> bool {
        let known = self.covered.len();
        let own = receipt
            .branches
            .iter()
            .filter(|(account, ..)| *account == self.lab.address);
        self.covered
            .extend(own.map(|&(_, position, taken)| (method, position, taken)));
        self.covered.len() > known
    }

    /// Calls with zero amounts cover most code, so a state also counts as new by which fields it fills.
    fn is_new_shape(&mut self, method: MethodId, is_limit: bool, transition: &Transition) -> bool {
        let cells = self.lab.live_cells(&transition.after).into_iter();
        let mallory = U256::from_be_slice(&MALLORY[..]);
        let filled = cells
            .filter(|(field, keys)| self.lab.cell(&transition.after, *field, keys) != BigInt::ZERO)
            .map(|(field, keys)| (field, keys.contains(&mallory)));
        self.shapes.insert((method, is_limit, filled.collect()))
    }

    fn record(&mut self, origin: Position, transition: Transition, is_promising: bool) -> Position {
        let position = Position {
            last: Some(self.transitions.len()),
            depth: origin.depth + 1,
            ..origin
        };
        self.transitions.push(transition);
        self.origins.push(origin);
        self.promising.extend(is_promising.then_some(position));
        position
    }
}
