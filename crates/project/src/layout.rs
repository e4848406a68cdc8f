//! Where a contract keeps its variables.

use std::ops::Index;

use alloy_primitives::U256;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Layout {
    pub variables: Vec<Variable>,
    pub types: Vec<StorageType>,
}

/// An index into [`Layout::types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TypeId(pub usize);

/// A state variable, or a struct member with its slot counted from the struct's first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub slot: U256,
    /// Bytes from the low end of the slot.
    pub offset: u8,
    pub ty: TypeId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StorageType {
    /// The Solidity type, such as `mapping(address => uint256)` or `contract IERC20`.
    pub label: String,
    /// Bytes taken in place: 32 for mappings, dynamic arrays and byte strings.
    pub bytes: U256,
    pub kind: StorageKind,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum StorageKind {
    Value(ValueKind),
    Struct(Vec<Variable>),
    Mapping {
        key: TypeId,
        value: TypeId,
    },
    Array {
        element: TypeId,
    },
    FixedArray {
        element: TypeId,
        length: U256,
    },
    /// `bytes` or `string`.
    Bytes,
}

/// How a value type's bits are read. A user-defined value type has its underlying type's kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ValueKind {
    Uint,
    Int,
    Bool,
    /// Addresses and contract types.
    Address,
    FixedBytes,
    Enum {
        members: u16,
    },
    Function,
}

impl Index<TypeId> for Layout {
    type Output = StorageType;

    fn index(&self, id: TypeId) -> &StorageType {
        &self.types[id.0]
    }
}
