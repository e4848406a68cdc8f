//! Symbolic execution of bytecode, and concrete runs on revm.

pub mod chain;
