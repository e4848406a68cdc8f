//! The mutants of the code that some suites are about.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use proviso_cvl::matches_pattern;
use proviso_project::ast::Node;
use proviso_prover::Scene;

use crate::edits::edits;
use crate::graph::Graph;

/// Folders that hold other people's code, or harnesses.
const FOREIGN: [&str; 4] = ["lib/", "dependencies/", "certora/", "../"];
const CONTEXT_LINES: usize = 2;

#[derive(Clone)]
pub struct Change {
    pub file: String,
    pub kind: &'static str,
    original: Arc<str>,
    range: Range<usize>,
    text: String,
    /// Where the enclosing definition starts.
    pub definition: usize,
    /// For each scene that has this code, the methods that can run it.
    pub methods: BTreeMap<usize, BTreeSet<String>>,
}

/// Whether a pattern names a definition, its contract, its file or a folder around that.
fn is_named(pattern: &str, definition: Node) -> bool {
    let (file, pattern) = (&definition.source().name, pattern.trim_start_matches("./"));
    let contract = definition.parent().map_or("", Node::name);
    let qualified = format!("{contract}.{}", definition.name());
    [file, contract, definition.name(), &qualified]
        .iter()
        .any(|name| matches_pattern(pattern, name))
        || matches_pattern(&format!("{}/*", pattern.trim_end_matches('/')), file)
}

fn is_foreign(file: &str) -> bool {
    FOREIGN.iter().any(|folder| file.starts_with(folder))
        || file.split('/').any(|part| part == "node_modules")
}

/// In source order. With no `include`, those of the project's own code in each scene's main contract.
pub fn changes(scenes: &[&Scene], include: &[String], exclude: &[String]) -> Vec<Change> {
    let mut found: BTreeMap<(String, usize, usize, String), (Change, bool)> = BTreeMap::new();
    for (scene, compiled) in scenes.iter().enumerate() {
        for (position, (contract, build)) in compiled.compiled().enumerate() {
            let graph = Graph::new(contract, build);
            for &definition in &graph.definitions {
                let (source, methods) = (definition.source(), graph.methods_running(definition));
                let listed =
                    |patterns: &[String]| patterns.iter().any(|it| is_named(it, definition));
                let is_allowed = listed(include) || include.is_empty() && !is_foreign(&source.name);
                if methods.is_empty() || !is_allowed || listed(exclude) {
                    continue;
                }
                for edit in definition.descendants().flat_map(edits) {
                    let Range { start, end } = edit.range;
                    let key = (source.name.clone(), start, end, edit.text.clone());
                    let new = Change {
                        file: source.name.clone(),
                        kind: edit.kind,
                        original: source.text.clone(),
                        range: edit.range,
                        text: edit.text,
                        definition: definition.span().start,
                        methods: BTreeMap::new(),
                    };
                    let (change, is_wanted) = found.entry(key).or_insert((new, false));
                    *is_wanted |= position == 0 || !include.is_empty();
                    let own = change.methods.entry(scene).or_default();
                    own.extend(methods.iter().map(|&name| name.to_owned()));
                }
            }
        }
    }
    let wanted = found.into_values().filter(|(_, is_wanted)| *is_wanted);
    wanted.map(|(change, _)| change).collect()
}

impl Change {
    /// The whole file.
    pub fn source(&self) -> String {
        let (before, after) = self.around();
        [before, &self.text, after].concat()
    }

    fn around(&self) -> (&str, &str) {
        let Range { start, end } = self.range;
        (&self.original[..start], &self.original[end..])
    }

    pub fn line(&self) -> usize {
        self.around().0.matches('\n').count() + 1
    }

    /// A unified diff, as `patch -p1` reads it.
    pub fn diff(&self) -> String {
        let source = self.source();
        let [old, new] =
            [&*self.original, &source].map(|it| Vec::from_iter(it.split_inclusive('\n')));
        let first = self.line() - 1;
        let kept = self.around().1.split_inclusive('\n').skip(1).count();
        let (start, below) = (first.saturating_sub(CONTEXT_LINES), kept.min(CONTEXT_LINES));
        let [old_end, new_end] = [old.len() - kept, new.len() - kept];
        let size = |end: usize| format!("{},{}", start + 1, end + below - start);
        let (file, sizes) = (&self.file, format!("-{} +{}", size(old_end), size(new_end)));
        let mut diff = format!("--- a/{file}\n+++ b/{file}\n@@ {sizes} @@\n");
        for (mark, lines) in [
            (" ", &old[start..first]),
            ("-", &old[first..old_end]),
            ("+", &new[first..new_end]),
            (" ", &old[old_end..old_end + below]),
        ] {
            diff.extend(lines.iter().flat_map(|line| match line.ends_with('\n') {
                true => [mark, line, ""],
                false => [mark, line, "\n\\ No newline at end of file\n"],
            }));
        }
        diff
    }
}
