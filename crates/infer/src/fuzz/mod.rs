//! Call sequences from deployment, on revm, against which candidates are checked.

pub mod cast;
mod check;
mod deploy;
mod explore;
mod frontier;
mod generate;
mod hints;
mod lab;
mod shrink;
mod sketch;
mod slots;
mod steer;
mod uses;
mod values;
pub mod world;

pub use check::{Break, Cause, Checker, Reading, Record};
pub use deploy::Deployment;
pub use explore::Explorer;
pub use lab::{Call, Lab, State, Step, Transition};
pub use shrink::shrunk;
pub use steer::Helper;
