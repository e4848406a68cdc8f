//! Finds and compiles Solidity projects.
//!
//! [`Project`] discovers a project and its settings. [`compile`] and [`compile_each`] take explicit
//! files and settings. All three give [`Build`]s and share one cache.

pub mod ast;
mod build;
mod compile;
mod contract;
mod discover;
mod error;
mod layout;
mod settings;
mod source_map;
mod sources;

pub use build::Build;
pub use compile::{Compiled, Failure, Request, compile, compile_each, compile_source};
pub use contract::{Bytecode, Contract, ContractKind, Immutable, LibraryReference, Namespace};
pub use discover::{Kind, Options, Project};
pub use error::Error;
pub use layout::{Layout, StorageKind, StorageType, TypeId, ValueKind, Variable};
pub use proviso_tools::{Version, solc_version_in_name};
pub use settings::Settings;
pub use source_map::{Jump, Mapped, SourceMap};
pub use sources::read_source;
