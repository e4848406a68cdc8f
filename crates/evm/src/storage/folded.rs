//! Large constant slots: hashed at compile time by the optimiser, or written in the source.
//!
//! Taking a folded `m[5]` for a slot of its own would hide that it can be `m[k]`. So in optimised
//! code a constant must be explained one way or the other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use alloy_primitives::{U256, keccak256};
use proviso_project::{Layout, StorageKind, TypeId};
use proviso_smt::HASH_SPACING_BITS;

use crate::Program;

/// Keys below this are tried even if the source does not hold them.
const SMALL_KEYS: u64 = 33;
/// Of an array, this many elements are looked into.
const FIRST_ELEMENTS: u64 = 8;
/// A search gives up after this many hashes.
const MOST_HASHES: usize = 1_000_000;

/// Each hash with its preimage: a key, if it has one, and the parent's slot.
type Hashes = BTreeMap<U256, (Option<U256>, U256)>;

#[derive(Default)]
pub(crate) struct FoldedSlots {
    /// Under at most one constant key, and under at most two.
    hashes: [OnceLock<Hashes>; 2],
    written: OnceLock<BTreeSet<U256>>,
}

pub(super) enum Explanation {
    /// The preimages of the hashes that lead to the slot, outermost first.
    Hashes(Vec<Vec<u8>>),
    /// It comes from the source, or nothing could have been folded.
    Literal,
    Unknown,
}

impl Program {
    /// Explains the nearest slot at or below the probe.
    pub(super) fn explain_slot(&self, probe: U256) -> Explanation {
        let folded = |keys: usize| {
            chain(
                self.folded.hashes[keys - 1].get_or_init(|| self.search(keys)),
                probe,
            )
        };
        let is_hashed = |kind: &StorageKind| {
            matches!(
                kind,
                StorageKind::Mapping { .. } | StorageKind::Array { .. } | StorageKind::Bytes
            )
        };
        let may_fold = self.contract.optimised
            && self
                .layouts()
                .any(|layout| layout.types.iter().any(|ty| is_hashed(&ty.kind)));
        match folded(1) {
            Some(chain) => Explanation::Hashes(chain),
            None if !may_fold
                || self
                    .written()
                    .range(..=probe)
                    .next_back()
                    .is_some_and(|&slot| is_near(probe, slot)) =>
            {
                Explanation::Literal
            }
            None => folded(2).map_or(Explanation::Unknown, Explanation::Hashes),
        }
    }

    fn layouts(&self) -> impl Iterator<Item = &Layout> {
        [&self.contract.storage, &self.contract.transient].into_iter()
    }

    /// The source's constants, and the slots that ERC-1967 and ERC-7201 derive from them.
    fn written(&self) -> &BTreeSet<U256> {
        self.folded.written.get_or_init(|| {
            let derived = |&constant: &U256| {
                let before = constant.wrapping_sub(U256::ONE);
                [
                    before,
                    hash(None, before) & !U256::from(0xff),
                    hash(None, constant),
                ]
            };
            self.contract.constants.iter().flat_map(derived).collect()
        })
    }

    fn search(&self, keys: usize) -> Hashes {
        let written = self
            .contract
            .constants
            .iter()
            .copied()
            .chain((0..SMALL_KEYS).map(U256::from));
        let extremes = [160, 256].map(|bits| U256::MAX >> (256 - bits as usize));
        let candidates: Vec<U256> = written.chain(extremes).collect();
        let mut found = Hashes::new();
        for layout in self.layouts() {
            let mut search = Search {
                layout,
                candidates: &candidates,
                found: &mut found,
            };
            layout
                .variables
                .iter()
                .for_each(|variable| search.visit(variable.ty, variable.slot, keys, 2));
        }
        found
    }
}

fn is_near(probe: U256, below: U256) -> bool {
    (probe - below).bit_len() <= HASH_SPACING_BITS as usize
}

fn preimage(key: Option<U256>, slot: U256) -> Vec<u8> {
    key.into_iter()
        .chain([slot])
        .flat_map(|word| word.to_be_bytes::<32>())
        .collect()
}

fn hash(key: Option<U256>, slot: U256) -> U256 {
    keccak256(preimage(key, slot)).into()
}

fn chain(hashes: &Hashes, probe: U256) -> Option<Vec<Vec<u8>>> {
    let (_, &(key, parent)) = hashes
        .range(..=probe)
        .next_back()
        .filter(|(slot, _)| is_near(probe, **slot))?;
    let mut chain = chain(hashes, parent).unwrap_or_default();
    chain.push(preimage(key, parent));
    Some(chain)
}

struct Search<'a> {
    layout: &'a Layout,
    candidates: &'a [U256],
    found: &'a mut Hashes,
}

impl Search<'_> {
    /// Goes through at most `keys` mappings and `arrays` dynamic arrays.
    fn visit(&mut self, ty: TypeId, slot: U256, keys: usize, arrays: usize) {
        match &self.layout[ty].kind {
            _ if self.found.len() >= MOST_HASHES => {}
            StorageKind::Struct(members) => {
                members.iter().for_each(|member| {
                    self.visit(member.ty, slot.wrapping_add(member.slot), keys, arrays)
                });
            }
            StorageKind::FixedArray { element, length } => {
                self.elements(*element, slot, length.saturating_to(), keys, arrays)
            }
            StorageKind::Bytes => {
                self.record(None, slot);
            }
            StorageKind::Array { element } if arrays > 0 => {
                let start = self.record(None, slot);
                self.elements(*element, start, FIRST_ELEMENTS, keys, arrays - 1);
            }
            StorageKind::Mapping { key, value } if keys > 0 => {
                let (key, candidates) = (&self.layout[*key], self.candidates);
                let is_low = matches!(key.kind, StorageKind::Value(kind) if kind != proviso_project::ValueKind::FixedBytes);
                for &candidate in candidates
                    .iter()
                    .filter(|word| !is_low || U256::from(word.byte_len()) <= key.bytes)
                {
                    let entry = self.record(Some(candidate), slot);
                    self.visit(*value, entry, keys - 1, arrays);
                }
            }
            _ => {}
        }
    }

    fn elements(&mut self, element: TypeId, start: U256, count: u64, keys: usize, arrays: usize) {
        let size = self.layout[element].bytes.div_ceil(U256::from(32));
        for index in 0..count.min(FIRST_ELEMENTS) {
            self.visit(
                element,
                start.wrapping_add(size.wrapping_mul(U256::from(index))),
                keys,
                arrays,
            );
        }
    }

    fn record(&mut self, key: Option<U256>, parent: U256) -> U256 {
        let slot = hash(key, parent);
        self.found.insert(slot, (key, parent));
        slot
    }
}
