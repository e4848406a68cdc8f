//! Syntax trees to score, from solc or from Certora's dumps.

mod dump;

use std::collections::HashSet;
use std::path::PathBuf;

use proviso_project::Project;
use proviso_project::ast::{Ast, Node};
use proviso_work::{default_jobs, run_units};

use crate::Error;

#[derive(Default)]
pub(crate) struct Input {
    /// One for each run of the compiler. A source may be in many.
    pub units: Vec<Ast>,
    pub unparsed: usize,
    /// solc's messages for the files that it refused.
    pub failures: Vec<String>,
    pub notes: Vec<String>,
}

impl Input {
    pub fn load(project: &Project, dumps: &[PathBuf]) -> Result<Input, Error> {
        if !dumps.is_empty() {
            let dump = dump::read(project, dumps)?;
            let mut input = dump.input;
            let warning = |file| {
                format!("{file} has changed since the dump, so its score and lines may be wrong")
            };
            input.notes.extend(dump.stale.iter().map(warning));
            return Ok(input);
        }
        let Some(path) = dump::newest(&project.root) else {
            return Input::compile(project, None);
        };
        let shown = path
            .strip_prefix(&project.root)
            .unwrap_or(&path)
            .display()
            .to_string();
        match dump::read(project, &[path]) {
            Ok(mut dump) => match dump.stale.iter().chain(&dump.missing).next() {
                Some(file) => Input::compile(
                    project,
                    Some(format!("{shown} was not used: {file} has changed since")),
                ),
                None => {
                    dump.input
                        .notes
                        .insert(0, format!("only the sources in {shown} were scored"));
                    Ok(dump.input)
                }
            },
            Err(error) => Input::compile(project, Some(error.to_string())),
        }
    }

    fn compile(project: &Project, note: Option<String>) -> Result<Input, Error> {
        let files = project.own_code()?;
        if files.is_empty() {
            return Err(
                proviso_project::Error::NoSources(project.root.join(&project.source)).into(),
            );
        }
        let compiled = project.check(&files)?;
        let mut input = Input {
            units: compiled
                .builds
                .iter()
                .map(|build| build.ast().clone())
                .collect(),
            unparsed: compiled.failures.len(),
            notes: note.into_iter().collect(),
            ..Input::default()
        };
        for failure in compiled.failures {
            input
                .notes
                .push(format!("{} does not compile", failure.file));
            if !input.failures.contains(&failure.message) {
                input.failures.push(failure.message);
            }
        }
        // Trees load on first use, and nearly all will be used.
        let mut seen = HashSet::new();
        let roots = input.units.iter().flat_map(Ast::units);
        let distinct: Vec<Node> = roots
            .filter(|root| seen.insert(&root.source().name))
            .collect();
        run_units(&distinct, default_jobs(), |root| root.id());
        Ok(input)
    }
}
