//! One compiled contract.

use alloy_json_abi::JsonAbi;
use alloy_primitives::{Bytes, U256};
use serde::{Deserialize, Serialize};

use crate::{Layout, ValueKind};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Contract {
    pub name: String,
    /// The source unit that defines it, as solc names it.
    pub source: String,
    pub kind: ContractKind,
    pub abi: JsonAbi,
    pub creation: Bytecode,
    pub runtime: Bytecode,
    /// Declared variables, and each ERC-7201 namespace as a struct variable at its root slot.
    pub storage: Layout,
    pub transient: Layout,
    pub immutables: Vec<Immutable>,
    /// Which of the variables in `storage` are ERC-7201 namespaces.
    pub namespaces: Vec<Namespace>,
    /// Whether the optimiser ran, and so may have folded a hash into a constant.
    pub optimised: bool,
    /// The literals above 32 in its file and all that it imports, sorted: each number, and each
    /// string as its Keccak hash and, if it fits, as a word.
    pub constants: Vec<U256>,
}

impl Contract {
    /// `source:name`, which no other contract of the project shares.
    pub fn qualified_name(&self) -> String {
        format!("{}:{}", self.source, self.name)
    }
}

/// A struct annotated with `@custom:storage-location erc7201:<id>`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Namespace {
    pub id: String,
    /// The name that Certora gives it under `storage_extension_annotation`: `ext_<id>`.
    pub variable: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ContractKind {
    #[default]
    Concrete,
    Abstract,
    Library,
    Interface,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bytecode {
    /// Library addresses and immutables are zero here.
    pub bytes: Bytes,
    pub libraries: Vec<LibraryReference>,
    /// solc's compressed source map.
    pub source_map: String,
}

/// Where the 20-byte address of a library belongs in some bytecode.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LibraryReference {
    pub source: String,
    pub name: String,
    pub offsets: Vec<usize>,
}

/// An immutable variable, and where its 32-byte value belongs in the runtime code.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Immutable {
    pub name: String,
    /// The Solidity type, such as `contract IERC20`.
    pub label: String,
    pub kind: ValueKind,
    pub bytes: u8,
    pub offsets: Vec<usize>,
}
