//! Storage slots that the optimiser may have hashed at compile time.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::{U256, keccak256};
use proviso_project::{Layout, StorageKind, TypeId};

use crate::Program;

/// Keys below this are tried even if the code does not push them.
const SMALL_KEYS: u64 = 33;
/// Of a fixed array, this many elements are looked into.
const FIRST_ELEMENTS: u64 = 16;

impl Program {
    /// The preimages of each constant array's data, and of each entry under a key from the code.
    pub(crate) fn folded_slots(&self) -> &BTreeMap<U256, Vec<u8>> {
        self.folded_slots.get_or_init(|| {
            let pushed = [&self.creation, &self.runtime]
                .into_iter()
                .flat_map(|code| {
                    let values = code
                        .instructions()
                        .filter_map(|(_, instruction)| instruction.pushed);
                    values.filter(|&value| code.destination(value).is_none())
                });
            let keys: BTreeSet<U256> = pushed.chain((0..SMALL_KEYS).map(U256::from)).collect();
            let mut found = BTreeMap::new();
            for layout in [&self.contract.storage, &self.contract.transient] {
                for variable in &layout.variables {
                    collect(layout, variable.ty, variable.slot, &keys, 2, &mut found);
                }
            }
            found
        })
    }
}

/// Follows at most `depth` hashes, and only the first mapping on the way.
fn collect(
    layout: &Layout,
    ty: TypeId,
    slot: U256,
    keys: &BTreeSet<U256>,
    depth: usize,
    found: &mut BTreeMap<U256, Vec<u8>>,
) {
    let mut hash = |words: &[U256]| {
        let preimage: Vec<u8> = words.iter().flat_map(U256::to_be_bytes::<32>).collect();
        let hash = keccak256(&preimage).into();
        found.insert(hash, preimage);
        hash
    };
    let elements = |element: TypeId, start: U256, count: u64| {
        let size = layout[element].bytes.div_ceil(U256::from(32));
        (0..count).map(move |index| {
            (
                element,
                start.wrapping_add(size.wrapping_mul(U256::from(index))),
            )
        })
    };
    let (children, depth): (Vec<(TypeId, U256)>, _) = match &layout[ty].kind {
        _ if depth == 0 => return,
        StorageKind::Value(_) => return,
        StorageKind::Struct(members) => (
            members
                .iter()
                .map(|m| (m.ty, slot.wrapping_add(m.slot)))
                .collect(),
            depth,
        ),
        StorageKind::FixedArray { element, length } => (
            elements(
                *element,
                slot,
                length.saturating_to::<u64>().min(FIRST_ELEMENTS),
            )
            .collect(),
            depth,
        ),
        StorageKind::Bytes => {
            hash(&[slot]);
            return;
        }
        StorageKind::Array { element } => (
            elements(*element, hash(&[slot]), FIRST_ELEMENTS).collect(),
            depth - 1,
        ),
        StorageKind::Mapping { value, .. } => (
            keys.iter()
                .map(|&key| (*value, hash(&[key, slot])))
                .collect(),
            depth - 1,
        ),
    };
    let none = BTreeSet::new();
    let keys = if let StorageKind::Mapping { .. } = layout[ty].kind {
        &none
    } else {
        keys
    };
    for (ty, slot) in children {
        collect(layout, ty, slot, keys, depth, found);
    }
}
