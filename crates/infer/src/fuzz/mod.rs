//! Call sequences from deployment, on revm, against which candidates are checked.

mod check;
mod deploy;
mod explore;
mod generate;
mod lab;
mod shrink;
mod slots;
pub mod world;

pub use check::{Break, Cause, Checker, Reading, Record};
pub use deploy::Deployment;
pub use explore::Explorer;
pub use lab::{Call, Lab, State, Step, Transition};
pub use shrink::shrunk;
