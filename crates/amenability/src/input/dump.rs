//! The file that `certoraRun --dump_asts` writes: `{unit: {source: {node id: node}}}`.
//!
//! Every node is listed with all its descendants again, so the file is streamed and only each
//! source's root is kept.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::{self, File};
use std::io::{BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use proviso_project::ast::{Ast, Node, Source};
use proviso_project::{Project, read_source};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Input;
use crate::Error;

const FILE_NAMES: [&str; 2] = [".asts.json", "all_asts.json"];

#[derive(Default)]
pub(super) struct Dump {
    pub input: Input,
    /// Sources that differ on disk from what was dumped.
    pub stale: BTreeSet<String>,
    /// Sources that are not on disk.
    pub missing: BTreeSet<String>,
}

type Units = BTreeMap<String, BTreeMap<String, Root>>;

/// A source's `SourceUnit`. Vyper sources have none.
struct Root(Option<Box<RawValue>>);

pub(super) fn newest(root: &Path) -> Option<PathBuf> {
    let mut found = Vec::new();
    let mut pending = vec![root.join(".certora_internal")];
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => pending.push(entry.path()),
                Ok(kind)
                    if kind.is_file()
                        && FILE_NAMES.iter().any(|name| entry.file_name() == *name) =>
                {
                    found.push(entry.path());
                }
                _ => {}
            }
        }
    }
    found
        .into_iter()
        .max_by_key(|path| (modified(path), path.clone()))
}

pub(super) fn read(project: &Project, paths: &[PathBuf]) -> Result<Dump, Error> {
    let mut dump = Dump::default();
    let mut unparsed = BTreeSet::new();
    for path in paths {
        let bad = |problem: String| Error::BadDump {
            path: path.clone(),
            problem,
        };
        let file = File::open(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => Error::NoDump(path.clone()),
            _ => bad(error.to_string()),
        })?;
        let units: Units = serde_json::from_reader(BufReader::new(file))
            .map_err(|error| bad(error.to_string()))?;
        let names = Names::new(&project.root, units.values().flat_map(BTreeMap::keys));
        let units_before = dump.input.units.len();
        for sources in units.into_values() {
            let mut parsed = Vec::new();
            for (given, Root(json)) in sources {
                let name = names.relative(&given);
                let text = read_source(&project.root.join(&name)).unwrap_or_default();
                let json = json.map(|json| Box::<str>::from(json).into_string().into_bytes());
                match json.and_then(|json| Source::from_json(name.clone(), text.into(), json)) {
                    Some(source) => parsed.push(Arc::new(source)),
                    None => _ = unparsed.insert(name),
                }
            }
            if !parsed.is_empty() {
                dump.add(Ast::new(parsed), &project.root, modified(path));
            }
        }
        if dump.input.units.len() == units_before {
            return Err(bad("it holds no Solidity source unit".to_owned()));
        }
    }
    let notes = &mut dump.input.notes;
    notes.extend(
        unparsed
            .iter()
            .map(|file| format!("{file} has no Solidity syntax tree in the dump")),
    );
    notes.extend(
        dump.missing
            .iter()
            .map(|file| format!("{file} is not on disk, so its function lengths are estimates")),
    );
    dump.input.unparsed = unparsed.len();
    Ok(dump)
}

impl Dump {
    fn add(&mut self, ast: Ast, root: &Path, written: Option<SystemTime>) {
        for unit in ast.units() {
            let source = unit.source();
            let path = root.join(&source.name);
            let is_moved = |node: Node| node.is("Identifier") && node.text() != node.name();
            if !path.is_file() {
                self.missing.insert(source.name.clone());
            } else if modified(&path) > written || unit.descendants().any(is_moved) {
                self.stale.insert(source.name.clone());
            }
        }
        self.input.units.push(ast);
    }
}

/// Turns the dump's paths, which may be those of a container, into paths from the project's root.
struct Names<'a> {
    root: &'a Path,
    /// Where the project was when it was dumped.
    old_root: Option<PathBuf>,
}

impl<'a> Names<'a> {
    fn new<'b>(root: &'a Path, paths: impl Iterator<Item = &'b String>) -> Names<'a> {
        let mut votes: BTreeMap<&Path, usize> = BTreeMap::new();
        for path in paths.map(Path::new).filter(|path| path.is_absolute()) {
            let holds_it = |folder: &&Path| {
                path.strip_prefix(folder)
                    .is_ok_and(|rest| root.join(rest).is_file())
            };
            if let Some(folder) = path.ancestors().filter(holds_it).last() {
                *votes.entry(folder).or_default() += 1;
            }
        }
        let old_root = votes
            .into_iter()
            .max_by_key(|(_, count)| *count)
            .map(|(folder, _)| folder.to_owned());
        Names { root, old_root }
    }

    fn relative(&self, given: &str) -> String {
        let path = Path::new(given);
        let roots = [
            Some(self.root),
            self.old_root.as_deref(),
            Some(Path::new(".")),
        ];
        let rest = roots
            .into_iter()
            .flatten()
            .find_map(|root| path.strip_prefix(root).ok());
        rest.unwrap_or(path).to_string_lossy().into_owned()
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

impl<'de> Deserialize<'de> for Root {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Root, D::Error> {
        deserializer.deserialize_map(Root(None))
    }
}

impl<'de> Visitor<'de> for Root {
    type Value = Root;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map from node ids to nodes")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut nodes: A) -> Result<Root, A::Error> {
        #[derive(Deserialize)]
        struct Header {
            #[serde(rename = "nodeType")]
            kind: String,
        }
        while let Some((IgnoredAny, node)) = nodes.next_entry::<_, Box<RawValue>>()? {
            let json = node.get();
            let is_root = json.contains("\"SourceUnit\"")
                && serde_json::from_str(json)
                    .is_ok_and(|header: Header| header.kind == "SourceUnit");
            if is_root {
                self.0 = Some(node);
            }
        }
        Ok(self)
    }
}
