//! The executor against revm.

mod compare;
mod generated;
