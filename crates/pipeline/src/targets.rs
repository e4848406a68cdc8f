//! Which contracts get a suite, and under what name.

use std::collections::HashSet;
use std::sync::Arc;

use proviso_cvl::{Conf, matches_pattern};
use proviso_infer::Neighbour;
use proviso_project::{Build, Compiled, Contract, ContractKind, Project};
use proviso_suite::{Paths, Tree};

use crate::{Error, Options};

pub struct Target {
    /// What is deployed: the user's contract, or the harness around it.
    pub contract: Arc<Contract>,
    pub build: Arc<Build>,
    /// Of the user's contract.
    pub kind: ContractKind,
    pub is_pinned: bool,
    /// The start of its files' names.
    pub stem: String,
    pub paths: Paths,
    pub harness: Option<String>,
}

impl Target {
    pub fn conf(&self) -> Conf {
        proviso_suite::conf_for(
            &self.contract,
            &self.build,
            self.is_pinned,
            &self.paths.spec,
        )
    }

    /// The libraries that the contracts of its build link.
    pub fn libraries(&self) -> Vec<Arc<Contract>> {
        let all = self.build.contracts.iter();
        let references = all.clone().flat_map(|it| &it.creation.libraries);
        let is_linked = |it: &&Arc<Contract>| {
            it.kind == ContractKind::Library && references.clone().any(|own| own.name == it.name)
        };
        all.filter(is_linked).cloned().collect()
    }

    /// The other chosen contracts that one conf could compile with it, and that its code may call.
    pub fn neighbours(&self, all: &[Target]) -> Vec<Neighbour> {
        let ast = self.build.ast();
        let calls = ast.units().flat_map(|unit| unit.descendants());
        let called: HashSet<&str> = (calls.filter(|node| node.is("MemberAccess")))
            .map(|node| node.string("memberName"))
            .collect();
        let fits = |other: &&Target| {
            other.harness.is_none()
                && other.contract.name != self.contract.name
                && other.build.settings == self.build.settings
                && other
                    .contract
                    .abi
                    .functions()
                    .any(|it| called.contains(&*it.name))
        };
        let pair = |it: &Target| (it.contract.clone(), it.build.clone());
        all.iter().filter(fits).map(pair).collect()
    }

    /// A rough measure of the work that it takes, which is never zero.
    pub fn size(&self) -> usize {
        self.contract.runtime.bytes.len() + 1
    }
}

/// A pattern names a contract, a file or a folder. `*` stands for anything.
fn matches_file(pattern: &str, file: &str) -> bool {
    let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
    [
        pattern.into(),
        format!("*/{pattern}"),
        format!("{pattern}/*"),
        format!("*/{pattern}/*"),
    ]
    .iter()
    .any(|form: &String| matches_pattern(form, file))
}

fn matches(pattern: &str, contract: &Contract) -> bool {
    matches_file(pattern, &contract.source)
        || [
            &contract.name,
            &format!("{}:{}", contract.source, contract.name),
        ]
        .iter()
        .any(|name| matches_pattern(pattern, name))
}

/// The files that could hold a chosen contract, so that the others are not compiled.
pub fn files(project: &Project, options: &Options) -> Result<Vec<String>, Error> {
    let could_hold = |pattern: &String, file: &str| {
        let name = pattern.rsplit(':').next().unwrap_or_default();
        let is_name = name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_$*".contains(c));
        let declares = || {
            std::fs::read_to_string(project.root.join(file))
                .map_or(true, |text| name.split('*').all(|part| text.contains(part)))
        };
        matches_file(pattern, file) || is_name && declares()
    };
    let is_wanted = |file: &&String| {
        !options
            .exclude
            .iter()
            .any(|pattern| matches_file(pattern, file))
            && (options.include.is_empty()
                || options
                    .include
                    .iter()
                    .any(|pattern| could_hold(pattern, file)))
    };
    Ok(project
        .require_files()?
        .iter()
        .filter(is_wanted)
        .cloned()
        .collect())
}

pub fn choose(
    project: &Project,
    compiled: &Compiled,
    options: &Options,
    tree: &mut Tree,
) -> Result<Vec<Target>, Error> {
    let is_named = |pattern: &String| {
        compiled
            .contracts()
            .any(|(contract, _)| matches(pattern, contract))
    };
    if let Some(pattern) = options
        .include
        .iter()
        .find(|pattern| !is_named(pattern))
        .filter(|_| compiled.failures.is_empty())
    {
        return Err(Error::NothingToCheck(format!(
            "--include {pattern} matches no contract or file under {}",
            project.root.join(&project.source).display()
        )));
    }
    let is_chosen = |contract: &Contract| {
        (options.include.is_empty()
            || options
                .include
                .iter()
                .any(|pattern| matches(pattern, contract)))
            && !options
                .exclude
                .iter()
                .any(|pattern| matches(pattern, contract))
    };
    let free = compiled.builds.iter().filter(|_| options.every_contract);
    let free: Vec<_> = free.map(|it| (free_library(it, compiled), it)).collect();
    let declared = compiled
        .contracts()
        .map(|(contract, build)| (contract, build, proviso_suite::harness(contract, build)));
    let free = free.iter().filter_map(|(library, build)| {
        let harness = proviso_suite::free_functions_harness(build, &library.name)?;
        Some((library, *build, Some(harness)))
    });
    let mut targets = Vec::new();
    for (contract, build, harness) in declared.chain(free).filter(|it| is_chosen(it.0)) {
        let is_asked_for = options.include.contains(&contract.name);
        let harness = harness.filter(|harness| {
            options.every_contract
                || harness.is_stateful && (is_asked_for || !is_used(contract, compiled))
        });
        if harness.is_none()
            && (contract.kind != ContractKind::Concrete || !is_wanted(contract, options))
        {
            continue;
        }
        let stem = stem(contract, compiled);
        let paths = tree.paths(contract.kind, &stem)?;
        let is_pinned = project.settings(&contract.source).solc.is_some();
        let mut target = Target {
            contract: contract.clone(),
            build: build.clone(),
            kind: contract.kind,
            is_pinned,
            stem,
            paths,
            harness: None,
        };
        if let Some(harness) = harness {
            let file = target.paths.harness.to_string_lossy().into_owned();
            let mut request = project.request(vec![file.clone()], build.settings.clone());
            request
                .overlay
                .insert(file, Tree::solidity_text(&harness.source));
            let built = proviso_project::compile(&request)
                .ok()
                .and_then(|build| Some((build.contract(&harness.name)?.clone(), build)));
            let Some((contract, build)) = built else {
                tree.notes.push(format!(
                    "{} was skipped: no harness for it compiles. Write a contract that uses it.",
                    target.contract.name
                ));
                continue;
            };
            target = Target {
                contract,
                build,
                harness: Some(harness.source),
                ..target
            };
        }
        targets.extend(is_wanted(&target.contract, options).then_some(target));
    }
    Ok(targets)
}

fn is_wanted(contract: &Contract, options: &Options) -> bool {
    contract.abi.functions().any(|function| {
        options.every_contract
            || !matches!(function.state_mutability.as_json_str(), "view" | "pure")
    })
}

/// The library that a file's free functions form. It is named after the file, and shares no name.
fn free_library(build: &Build, compiled: &Compiled) -> Arc<Contract> {
    let source = build.files[0].clone();
    let file_name = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let namesakes = compiled.builds.iter();
    let namesakes = namesakes.filter(|it| file_name(&it.files[0]) == file_name(&source));
    let path = match namesakes.count() {
        1 => file_name(&source),
        _ => source.clone(),
    };
    let mut name = path
        .trim_end_matches(".sol")
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_digit()) {
        name.insert(0, '_');
    }
    let mut contracts = compiled.contracts();
    if contracts.any(|(other, _)| other.name.eq_ignore_ascii_case(&name)) {
        name += "Functions";
    }
    Arc::new(Contract {
        name,
        source,
        kind: ContractKind::Library,
        ..Contract::default()
    })
}

/// A base or a library is checked through the project's own contracts that are built on it.
fn is_used(contract: &Contract, compiled: &Compiled) -> bool {
    let mut users = compiled
        .contracts()
        .filter(|(other, _)| other.kind == ContractKind::Concrete);
    users.any(|(_, build)| build.sources().any(|source| source.name == contract.source))
}

/// The contract's name, with its file's path too if another contract has that name.
pub fn stem(contract: &Contract, compiled: &Compiled) -> String {
    let namesakes = compiled
        .contracts()
        .filter(|(other, _)| other.name.eq_ignore_ascii_case(&contract.name))
        .count();
    let path = contract
        .source
        .trim_end_matches(".sol")
        .replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if namesakes > 1 {
        format!("{}_{path}", contract.name)
    } else {
        contract.name.clone()
    }
}
