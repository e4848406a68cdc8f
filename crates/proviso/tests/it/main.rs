//! Tests through the binary, as a user would run it.

mod layers;
mod report;
mod support;
