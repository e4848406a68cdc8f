//! Finds and compiles Solidity projects.

mod contract;
mod layout;

pub use contract::{Bytecode, Contract, ContractKind, Immutable, LibraryReference};
pub use layout::{Layout, StorageKind, StorageType, TypeId, ValueKind, Variable};
