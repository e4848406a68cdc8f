//! A Certora suite on disk: where its files go, what a conf says, and Certora's own check of it.

mod conf;
pub mod gate;
mod harness;
mod readme;
mod stamp;
mod tree;

pub use conf::conf_for;
pub use harness::{Harness, free_functions_harness, harness};
pub use readme::{Listed, readme};
pub use tree::{Paths, Tree};
