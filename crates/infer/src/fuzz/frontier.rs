//! The states that are worth coming back to.

use std::collections::BTreeSet;

use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{FieldId, MethodId};

/// How many states are kept for each thing that a call can do.
const SAMPLES: usize = 6;

/// A method, whether its amount was at its limit, and the fields that are filled, with whether for Mallory.
pub type Shape = (MethodId, bool, BTreeSet<(FieldId, bool)>);

#[derive(Clone, Copy)]
pub struct Position {
    pub deployment: usize,
    /// The transition that led here.
    pub last: Option<usize>,
    pub depth: usize,
    /// How many fields are filled, with amounts counting more than settings.
    pub richness: usize,
}

#[derive(Default)]
struct Samples {
    seen: usize,
    positions: Vec<Position>,
}

#[derive(Default)]
pub struct Frontier {
    pub covered: FxHashSet<(MethodId, u32, bool)>,
    pub shapes: FxHashSet<Shape>,
    /// Those that reached new code or a new shape.
    pub novel: Vec<Position>,
    /// For each method and each field that it has changed, a place in `samples`.
    effects: FxHashMap<(MethodId, FieldId), usize>,
    samples: Vec<Samples>,
}

impl Frontier {
    /// It grows for as long as the search finds something new.
    pub fn progress(&self) -> usize {
        self.covered.len() + self.effects.len()
    }

    pub fn has_changed(&self, method: MethodId, field: FieldId) -> bool {
        self.effects.contains_key(&(method, field))
    }

    pub fn note_change(&mut self, effect: (MethodId, FieldId), position: Position, rng: &mut Rng) {
        let index = *self.effects.entry(effect).or_insert(self.samples.len());
        if index == self.samples.len() {
            self.samples.push(Samples::default());
        }
        let samples = &mut self.samples[index];
        samples.seen += 1;
        if samples.positions.len() < SAMPLES {
            samples.positions.push(position);
        } else if rng.usize(..samples.seen.isqrt() + 1) == 0 {
            samples.positions[rng.usize(..SAMPLES)] = position;
        }
    }

    /// A state that follows something rare, or that is new. `None` if there is none yet.
    pub fn pick(&self, rng: &mut Rng) -> Option<Position> {
        let (rivals, fewest) = (rng.usize(1..6), |it: &&Samples| it.seen);
        let among = match rng.bool() {
            true => {
                let samples = (0..rivals).filter_map(|_| rng.choice(&self.samples));
                &samples.min_by_key(fewest)?.positions[..]
            }
            false => &self.novel[self.novel.len() * rng.usize(..3) / 3..],
        };
        let rivals = (0..rng.usize(1..5)).filter_map(|_| rng.choice(among));
        rivals
            .max_by_key(|it| (4 * it.richness).saturating_sub(it.depth))
            .copied()
    }
}
