//! Compiles real sources with the real compiler.

mod ast;
mod contracts;

use std::sync::Arc;

use proviso_project::{Build, Settings, compile_source};
use proviso_tools::DEFAULT_SOLC;

fn settings() -> Settings {
    Settings {
        solc: Some(DEFAULT_SOLC),
        ..Settings::default()
    }
}

fn build(text: &str) -> Arc<Build> {
    compile_source(text, &settings()).unwrap_or_else(|error| panic!("{error}"))
}
