//! What finding tests needs from a file's syntax trees. It is cached, because reading the trees
//! takes longer than most proofs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use proviso_project::ast::{Node, Visibility};
use proviso_project::{Build, ContractKind};
use proviso_verdict::SourceLine;
use proviso_work::{Cache, KeyBuilder};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::names::ContractName;
use crate::{Error, Flags};

/// The source and name of some contracts.
pub(crate) type Needed = BTreeSet<(String, String)>;

/// A contract that can be deployed.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outline {
    pub(crate) name: String,
    pub(crate) comment: Comment,
    /// Those that can be called from outside, inherited or not.
    pub(crate) functions: Vec<Callable>,
    pub(crate) needed: Needed,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Callable {
    pub(crate) signature: String,
    pub(crate) selector: [u8; 4],
    pub(crate) comment: Comment,
}

/// The documentation of a definition, and where that definition is.
#[derive(Serialize, Deserialize)]
pub(crate) struct Comment {
    text: String,
    pub(crate) at: SourceLine,
}

impl Comment {
    fn of(definition: Node) -> Self {
        let at = definition.location();
        Self {
            text: definition.documentation().to_owned(),
            at: SourceLine {
                file: at.source.name.clone(),
                line: at.line as u32,
            },
        }
    }

    pub(crate) fn flags(&self) -> Result<Flags, Error> {
        Flags::from_documentation(&self.text, &format!("{}:{}", self.at.file, self.at.line))
    }
}

/// Covers all that a build was compiled from.
pub(crate) fn key_of(kind: &str, build: &Build) -> KeyBuilder {
    let about = format!("{:?}", (&build.files, &build.settings, &build.remappings));
    let start = KeyBuilder::new(kind).part(about);
    build.sources().fold(start, |key, source| {
        key.part(&source.name).part(&*source.text)
    })
}

/// Of the contracts in a build's own file.
pub(crate) fn outlines(build: &Build, cache: &Cache) -> Vec<Outline> {
    let key = key_of("outlines", build).finish();
    cache.get(key).unwrap_or_else(|| {
        let unit = build.ast().unit(&build.files[0]).into_iter();
        let outlines: Vec<Outline> = unit
            .flat_map(|unit| unit.members("ContractDefinition"))
            .filter(|contract| contract.contract_kind() == ContractKind::Concrete)
            .map(|contract| Outline {
                name: contract.name().to_owned(),
                comment: Comment::of(contract),
                functions: callables(contract),
                needed: with_dependencies(vec![contract]),
            })
            .collect();
        cache.put(key, &outlines);
        outlines
    })
}

fn callables(contract: Node) -> Vec<Callable> {
    let functions = contract.functions().into_iter().filter(|function| {
        matches!(
            function.visibility,
            Visibility::Public | Visibility::External
        ) && !function.is_overridden
    });
    functions
        .filter_map(|function| {
            let parameters = function.parameters.iter();
            let types: Vec<_> = parameters
                .map(|parameter| parameter.node.type_string())
                .collect();
            Some(Callable {
                signature: format!("{}({})", function.name, types.join(",")),
                selector: function.selector?.0,
                comment: Comment::of(function.node),
            })
        })
        .collect()
}

/// The contracts, all that they create, and those that they name to a cheatcode.
fn with_dependencies(mut pending: Vec<Node>) -> Needed {
    let mut needed = BTreeMap::new();
    while let Some(contract) = pending.pop() {
        if needed
            .insert(
                contract.id(),
                (contract.source().name.clone(), contract.name().to_owned()),
            )
            .is_some()
        {
            continue;
        }
        for base in contract.bases() {
            pending.extend(
                base.references("contractDependencies")
                    .filter(|other| other.contract_kind() == ContractKind::Concrete),
            );
            for name in named_in(base.text()) {
                // Only a file that spells the name is worth parsing.
                let ast = contract.ast();
                let sources = ast
                    .sources()
                    .filter(|source| source.text.contains(name.name));
                let units = sources.filter_map(|source| ast.unit(&source.name));
                let defined = units.flat_map(|unit| unit.members("ContractDefinition"));
                pending.extend(
                    defined.filter(|other| name.matches(&other.source().name, other.name())),
                );
            }
        }
    }
    needed.into_values().collect()
}

/// What the strings of a contract would name, if it calls a cheatcode that takes such a name.
fn named_in(text: &str) -> impl Iterator<Item = ContractName<'_>> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(createCalldata|deployCode(To)?|get(Deployed)?Code)\("#)
            .expect("a valid pattern")
    });
    static STRING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"["'][0-9A-Za-z_$./:@-]+["']"#).expect("a valid pattern"));
    let text = if CALL.is_match(text) { text } else { "" };
    let strings = STRING.find_iter(text).map(|found| found.as_str());
    strings.map(|quoted| ContractName::of_artifact(quoted.trim_matches(['"', '\''])))
}
