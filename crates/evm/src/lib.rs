//! Symbolic execution of bytecode, and concrete runs on revm.
//!
//! An [`Engine`] runs [`Message`]s on a [`State`] and asks a [`Host`] about calls and storage
//! accesses. It first runs symbolically, merging paths. [`Engine::replay`] then gives a second engine
//! that answers every unknown from a model and runs the bytecode on revm's interpreter, so the same
//! driving code serves both the proof and the replay.

pub mod abi;
mod abstain;
mod buffer;
mod calls;
pub mod chain;
mod code;
mod concrete;
mod data;
mod engine;
mod environment;
mod flow;
mod host;
mod message;
mod precompiles;
mod program;
mod state;
mod storage;
mod symbolic;
mod unknowns;

pub use abstain::{LeftOut, Origin, deepen};
pub use data::Data;
pub use engine::{Account, AccountId, Engine, Gap, GapKind, Settings};
pub use environment::Environment;
pub use host::{Host, PlainHost};
pub use message::{CallKind, Exit, Message, Outcome, Reverts};
pub use program::Program;
pub use revm::bytecode::opcode;
pub use state::{Cell, Join, Scope, State, World};
pub use storage::{Access, InitialValue, Place, Step};
pub use unknowns::Unknown;
