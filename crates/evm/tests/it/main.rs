//! The executor against revm.

mod compare;
mod compiled;
mod generated;
