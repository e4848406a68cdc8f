//! A Certora suite on disk: where its files go, what a conf says, its lints, and Certora's own check of it.

mod conf;
pub mod gate;
mod harness;
mod interface;
mod journal;
mod key;
pub mod lint;
mod readme;
mod stamp;
mod tree;

pub use conf::conf_for;
pub use harness::{Harness, free_functions_harness, harness};
pub use interface::methods_spec;
pub use journal::{Journal, remove_logs};
pub use key::Key;
pub use readme::{Listed, readme};
pub use tree::{Paths, Tree};
