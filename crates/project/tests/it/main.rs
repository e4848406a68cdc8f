//! Compiles real sources with the real compiler.

mod ast;
mod cache;
mod contracts;
mod discovery;
mod failures;
mod imports;
mod layout;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use proviso_project::{Build, Compiled, Options, Project, Request, Settings, compile_source};
use proviso_tools::DEFAULT_SOLC;
use tempfile::TempDir;

fn settings() -> Settings {
    Settings {
        solc: Some(DEFAULT_SOLC),
        ..Settings::default()
    }
}

fn build(text: &str) -> Arc<Build> {
    compile_source(text, &settings()).unwrap_or_else(|error| panic!("{error}"))
}

fn write(root: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::Builder::new()
        .prefix("mon projét ")
        .tempdir()
        .unwrap();
    write(folder.path(), files);
    folder
}

fn request(root: impl AsRef<Path>, files: &[&str]) -> Request {
    Request {
        root: root.as_ref().to_owned(),
        files: files.iter().map(|file| (*file).to_owned()).collect(),
        settings: settings(),
        ..Request::default()
    }
}

fn open(root: impl AsRef<Path>) -> Project {
    Project::open(root.as_ref(), &Options::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn compile_all(root: &TempDir) -> Compiled {
    let project = open(root);
    project.compile(&project.files).unwrap()
}

fn qualified_names(compiled: &Compiled) -> Vec<String> {
    compiled
        .contracts()
        .map(|(contract, _)| contract.qualified_name())
        .collect()
}
