//! The leaves of a contract's storage that lie under mappings and structs alone.

use alloy_primitives::U256;
use proviso_project::{Contract, Layout, StorageKind, TypeId};

use super::Sort;
use crate::names;

/// Structs can contain themselves through a mapping.
const MAX_DEPTH: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldId(pub usize);

#[derive(Clone, Debug)]
pub struct Field {
    /// Starts with the state variable.
    pub path: Vec<Segment>,
    pub sort: Sort,
    /// Bits from the low end of the slot.
    pub shift: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Segment {
    /// A name, and the slots that it lies past the start of what holds it.
    Member(String, U256),
    Key(Sort),
}

impl Field {
    pub fn keys(&self) -> impl Iterator<Item = &Sort> {
        self.path.iter().filter_map(|segment| {
            if let Segment::Key(sort) = segment {
                Some(sort)
            } else {
                None
            }
        })
    }

    pub fn arity(&self) -> usize {
        self.keys().count()
    }

    pub fn members(&self) -> impl Iterator<Item = &str> {
        self.path.iter().filter_map(|segment| {
            if let Segment::Member(name, _) = segment {
                Some(&**name)
            } else {
                None
            }
        })
    }

    /// The path up to and including a key, which is the same for all fields under that mapping.
    pub fn mapping(&self, key: usize) -> &[Segment] {
        let mut keys = self
            .path
            .iter()
            .enumerate()
            .filter(|(_, segment)| matches!(segment, Segment::Key(_)));
        &self.path[..keys.nth(key).map_or(0, |(index, _)| index + 1)]
    }

    /// The path up to the last key: fields of one struct in a mapping share it.
    pub fn row(&self) -> &[Segment] {
        self.arity()
            .checked_sub(1)
            .map_or(&[], |last| self.mapping(last))
    }

    /// As in Solidity, with the given keys.
    pub fn spelled(&self, keys: impl IntoIterator<Item = String>) -> String {
        let mut keys = keys.into_iter();
        let segments = self.path.iter().map(|segment| match segment {
            Segment::Member(name, _) => format!(".{name}"),
            Segment::Key(_) => keys
                .next()
                .map(|key| format!("[{key}]"))
                .unwrap_or_default(),
        });
        segments.collect::<String>()[1..].into()
    }

    /// For prose, as in `lots.topBid`.
    pub fn label(&self) -> String {
        self.spelled([])
    }

    /// For the name of a rule or a ghost, as in `lotsTopBid`.
    pub fn identifier(&self) -> String {
        names::joined(self.members())
    }
}

pub fn fields_of(contract: &Contract) -> Vec<Field> {
    let mut fields = Vec::new();
    let layout = &contract.storage;
    for variable in &layout.variables {
        // Private variables of different bases can share a name, which CVL could not tell apart.
        if layout
            .variables
            .iter()
            .filter(|other| other.name == variable.name)
            .count()
            == 1
        {
            let path = vec![Segment::Member(variable.name.clone(), variable.slot)];
            collect(contract, variable.ty, path, variable.offset, &mut fields);
        }
    }
    fields.retain(|field| field.members().all(names::is_member));
    fields
}

fn collect(
    contract: &Contract,
    ty: TypeId,
    path: Vec<Segment>,
    offset: u8,
    fields: &mut Vec<Field>,
) {
    let layout = &contract.storage;
    let then = |segment| [&path[..], &[segment]].concat();
    match &layout[ty].kind {
        _ if path.len() > MAX_DEPTH => {}
        StorageKind::Struct(members) => {
            for member in members {
                let path = then(Segment::Member(member.name.clone(), member.slot));
                collect(contract, member.ty, path, member.offset, fields);
            }
        }
        StorageKind::Mapping { key, value } => {
            if let Some(key) = sort_of(layout, *key, &contract.name) {
                collect(contract, *value, then(Segment::Key(key)), 0, fields);
            }
        }
        _ => {
            let shift = usize::from(offset) * 8;
            fields.extend(sort_of(layout, ty, &contract.name).map(|sort| Field {
                path,
                sort,
                shift,
            }));
        }
    }
}

fn sort_of(layout: &Layout, ty: TypeId, contract: &str) -> Option<Sort> {
    let StorageKind::Value(kind) = layout[ty].kind else {
        return None;
    };
    Sort::of(
        kind,
        layout[ty].bytes.saturating_to(),
        &layout[ty].label,
        contract,
    )
}
