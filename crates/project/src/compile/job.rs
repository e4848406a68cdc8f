//! What one build needs: its sources, its contracts and its compiler.

use std::collections::{BTreeMap, BTreeSet};

use proviso_tools::{Solc, Version, solc_releases};

use super::SettingsOf;
use crate::Settings;
use crate::build::split_qualified;
use crate::sources::{Code, Graph, Requirement, Resolver};

/// A source unit and a contract in it.
pub(super) type ContractId<'a> = (&'a str, &'a str);

pub(super) struct Job<'a> {
    pub graph: &'a Graph,
    pub files: Vec<&'a str>,
    pub contracts: Vec<ContractId<'a>>,
    pub closure: BTreeSet<&'a str>,
    /// With the compiler pinned.
    pub settings: Settings,
}

impl<'a> Job<'a> {
    pub fn new(
        graph: &'a Graph,
        files: Vec<&'a str>,
        contracts: Vec<ContractId<'a>>,
        settings: &SettingsOf,
        versions: &mut Versions<'a>,
    ) -> Result<Job<'a>, String> {
        if files.is_empty() {
            return Err("there are no files to compile".to_owned());
        }
        if let Some(problem) = files.iter().find_map(|file| graph.problem(file)) {
            return Err(problem);
        }
        let closure = graph.closure(files.iter().copied());
        let settings = settings(files[0], &|version| {
            let mut requirements = graph
                .files(&closure)
                .flat_map(|(_, file)| &file.requirements);
            requirements.all(|requirement| requirement.allows(version))
        });
        let solc = match &settings.solc {
            Some(version) => version.clone(),
            None => versions.choose(graph, &closure)?,
        };
        Ok(Job {
            graph,
            files,
            contracts,
            closure,
            settings: settings.for_solc(solc),
        })
    }

    pub fn solc(&self) -> &Version {
        self.settings.solc.as_ref().expect("pinned by Job::new")
    }

    /// The contracts asked for, and the libraries that they might link.
    pub fn generated(&self) -> impl Iterator<Item = ContractId<'a>> {
        let libraries = self.graph.files(&self.closure).flat_map(|(source, file)| {
            let linkable = file
                .contracts
                .iter()
                .filter(|contract| contract.code == Code::Linkable);
            linkable.map(move |library| (source, library.name.as_str()))
        });
        let can_link = !self.contracts.is_empty();
        self.contracts
            .iter()
            .copied()
            .chain(libraries.filter(move |_| can_link))
    }

    /// Whether it takes the compiler more than parsing and type checking.
    pub fn needs_code(&self) -> bool {
        self.generated().any(|(source, name)| {
            let mut declared = self
                .graph
                .file(source)
                .into_iter()
                .flat_map(|file| &file.contracts);
            declared.any(|contract| contract.name == name && contract.code != Code::None)
        })
    }

    pub fn remappings(&self) -> Vec<String> {
        let imports = self
            .graph
            .files(&self.closure)
            .flat_map(|(_, file)| &file.imports);
        let used: BTreeSet<_> = imports
            .filter_map(|import| import.remapping.as_ref())
            .collect();
        used.into_iter().map(ToString::to_string).collect()
    }
}

/// The compiler chosen for each set of pragmas met so far.
#[derive(Default)]
pub(super) struct Versions<'a>(BTreeMap<BTreeSet<&'a Requirement>, Option<Version>>);

impl<'a> Versions<'a> {
    fn choose(&mut self, graph: &'a Graph, closure: &BTreeSet<&'a str>) -> Result<Version, String> {
        let mut first_users = BTreeMap::new();
        for (name, file) in graph.files(closure) {
            for requirement in &file.requirements {
                first_users.entry(requirement).or_insert(name);
            }
        }
        let chosen = self
            .0
            .entry(first_users.keys().copied().collect())
            .or_insert_with_key(|all| {
                let allows = |version: &Version| all.iter().all(|one| one.allows(version));
                let is_unreleased =
                    |version: &Version| solc_releases().all(|known| known < *version);
                let mentioned = all.iter().flat_map(|one| one.mentioned());
                Solc::choose(&allows)
                    .or_else(|| mentioned.filter(is_unreleased).filter(allows).min())
            });
        chosen.clone().ok_or_else(|| {
            let lines = first_users
                .iter()
                .map(|(pragma, name)| format!("\n  {name}: {}", pragma.text));
            format!(
                "no solc from 0.4.13 on satisfies these pragmas:{}",
                lines.collect::<String>()
            )
        })
    }
}

#[derive(Default)]
pub(super) struct Selection<'a> {
    /// Each contract, after the requested file that defines or imports it.
    pub found: Vec<(&'a str, ContractId<'a>)>,
    pub missing: Option<String>,
}

pub(super) fn select<'a>(
    graph: &'a Graph,
    resolver: &Resolver,
    files: &[&'a str],
    names: Option<&[String]>,
) -> Selection<'a> {
    let defined_in = |source: &'a str| {
        let contracts = graph
            .file(source)
            .into_iter()
            .flat_map(|file| &file.contracts);
        contracts.map(move |contract| (source, contract.name.as_str()))
    };
    let own = |file: &'a str| defined_in(file).map(move |contract| (file, contract));
    let Some(names) = names else {
        return Selection {
            found: files.iter().copied().flat_map(own).collect(),
            missing: None,
        };
    };
    let mut selection = Selection::default();
    for given in names {
        let (path, name) = split_qualified(given);
        let path = path.map(|path| resolver.name(path));
        let places = files
            .iter()
            .copied()
            .filter(|file| path.as_ref().is_none_or(|path| path == file));
        let is_named = |(_, (_, found)): &(&str, ContractId)| *found == name;
        let mut found: Vec<_> = places.clone().flat_map(own).filter(is_named).collect();
        if found.is_empty() {
            let imported = |file| {
                graph
                    .closure([file])
                    .into_iter()
                    .flat_map(defined_in)
                    .map(move |id| (file, id))
            };
            found.extend(places.flat_map(imported).find(is_named));
        }
        if found.is_empty() {
            selection.missing.get_or_insert_with(|| given.clone());
        }
        found.retain(|new| !selection.found.contains(new));
        selection.found.extend(found);
    }
    selection
}
