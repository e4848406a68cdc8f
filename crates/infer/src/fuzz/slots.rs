//! From fields and keys to real storage slots, and back.

use std::collections::BTreeSet;
use std::rc::Rc;

use alloy_primitives::{U256, keccak256};
use rustc_hash::FxHashMap;

use crate::model::{Field, FieldId, Model, Segment};

/// Data that starts at a hash, such as an array's, is taken to span fewer slots than two to this power.
const SPAN_BITS: usize = 32;

pub type Cells = Rc<[(FieldId, Vec<U256>)]>;

#[derive(Default)]
pub struct Slots {
    entries: FxHashMap<(U256, U256), U256>,
    /// The key and the mapping's slot behind each entry.
    preimages: FxHashMap<U256, (U256, U256)>,
    starts: BTreeSet<U256>,
    decoded: FxHashMap<U256, Cells>,
}

impl Slots {
    /// The optimiser folds hashes of constants, so that running the code never shows their preimages.
    pub fn new(model: &Model, constants: &[U256]) -> Self {
        let mut slots = Self::default();
        slots.starts.extend(
            model
                .contract
                .storage
                .variables
                .iter()
                .map(|variable| variable.slot),
        );
        slots
            .starts
            .extend((0..256u32).map(|slot| {
                U256::from_be_bytes(keccak256(U256::from(slot).to_be_bytes::<32>()).0)
            }));
        for field in model.fields.iter().filter(|field| field.arity() > 0) {
            for key in constants.iter().copied().chain((0..4).map(U256::from)) {
                slots.locate(field, &[key]);
            }
        }
        slots
    }

    pub fn learn(&mut self, preimages: &[(U256, Vec<U256>)]) {
        for (hash, words) in preimages {
            self.starts.insert(*hash);
            if let [key, base] = words[..] {
                self.entries.insert((key, base), *hash);
                self.preimages.insert(*hash, (key, base));
            }
        }
    }

    /// The slot of a field, or of the first mapping on its path for which there is no key.
    pub fn locate(&mut self, field: &Field, keys: &[U256]) -> U256 {
        let (mut slot, mut keys) = (U256::ZERO, keys.iter());
        for segment in &field.path {
            match segment {
                Segment::Member(_, offset) => slot = slot.wrapping_add(*offset),
                Segment::Key(_) => match keys.next() {
                    Some(&key) => slot = self.entry(key, slot),
                    None => break,
                },
            }
        }
        slot
    }

    fn entry(&mut self, key: U256, base: U256) -> U256 {
        self.entries.get(&(key, base)).copied().unwrap_or_else(|| {
            let hash = keccak256([key.to_be_bytes::<32>(), base.to_be_bytes()].concat()).into();
            self.learn(&[(hash, vec![key, base])]);
            hash
        })
    }

    /// The fields in a slot, each with its keys.
    pub fn decode(&mut self, model: &Model, slot: U256) -> Cells {
        if let Some(cells) = self.decoded.get(&slot) {
            return cells.clone();
        }
        let cells: Cells = model
            .field_ids()
            .filter_map(|field| Some((field, self.keys_of(&model[field], slot)?)))
            .collect();
        self.decoded.insert(slot, cells.clone());
        cells
    }

    fn keys_of(&self, field: &Field, mut slot: U256) -> Option<Vec<U256>> {
        let mut keys = Vec::new();
        for segment in field.path.iter().rev() {
            match segment {
                Segment::Member(_, offset) => slot = slot.wrapping_sub(*offset),
                Segment::Key(_) => {
                    let (key, base) = *self.preimages.get(&slot)?;
                    keys.insert(0, key);
                    slot = base;
                }
            }
        }
        slot.is_zero().then_some(keys)
    }

    /// Whether a slot's origin is known. One that is not could be a row that a sum has missed.
    pub fn explains(&self, slot: U256) -> bool {
        let start = self
            .starts
            .range(..=slot)
            .next_back()
            .copied()
            .unwrap_or_default();
        (slot - start).bit_len() <= SPAN_BITS
    }
}
