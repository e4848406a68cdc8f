//! Finds a project's tests, and compiles them with all that they create.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, LazyLock};

use alloy_json_abi::Function;
use proviso_evm::Program;
use proviso_project::ast::{Node, Visibility};
use proviso_project::{
    Build, ContractKind, Failure, Options, Project, Request, Settings, compile_each,
};
use proviso_verdict::{FailedFile, SourceLine};
use proviso_work::KeyBuilder;
use regex::Regex;

use crate::names::ContractName;
use crate::{Error, Flags};

pub struct Tests {
    pub tests: Vec<Test>,
    pub failed_files: Vec<FailedFile>,
    pub notes: Vec<String>,
}

pub struct Test {
    pub(crate) scene: Arc<Scene>,
    pub(crate) program: Arc<Program>,
    pub(crate) function: Function,
    pub(crate) set_up: Option<Function>,
    pub(crate) flags: Flags,
    pub(crate) set_up_flags: Flags,
    pub(crate) source: SourceLine,
}

/// The contracts that the tests of one file can deploy or name.
pub(crate) struct Scene {
    pub(crate) build: Arc<Build>,
    pub(crate) programs: Vec<Arc<Program>>,
    /// Covers all that the code was compiled from.
    pub(crate) key: KeyBuilder,
}

/// The source and name of each contract that a file's tests need.
type Needed = BTreeSet<(String, String)>;

/// Test files that are compiled together.
struct Batch {
    settings: Settings,
    files: Vec<(String, Needed)>,
}

impl Batch {
    fn request(&self, project: &Project) -> Request {
        let needed: BTreeSet<_> = self.files.iter().flat_map(|(_, needed)| needed).collect();
        let mut files: Vec<String> = needed.iter().map(|(source, _)| source.clone()).collect();
        files.dedup();
        let contracts = Some(
            needed
                .iter()
                .map(|(source, name)| format!("{source}:{name}"))
                .collect(),
        );
        Request {
            contracts,
            ..project.request(files, self.settings.clone())
        }
    }

    fn scenes(&self, builds: &[Arc<Build>]) -> Vec<Scene> {
        let mut programs = BTreeMap::new();
        let scene = |(file, needed): &(String, Needed)| {
            let build = builds.iter().find(|build| build.files[0] == *file)?.clone();
            let mut used = BTreeMap::new();
            let defining = builds
                .iter()
                .filter(|build| needed.iter().any(|(source, _)| *source == build.files[0]));
            for contract in defining.flat_map(|build| &build.contracts) {
                let name = (contract.source.clone(), contract.name.clone());
                if needed.contains(&name) || contract.kind == ContractKind::Library {
                    let program = programs
                        .entry(name.clone())
                        .or_insert_with(|| Program::new(contract.clone()));
                    used.insert(name, program.clone());
                }
            }
            let key = KeyBuilder::new("symbolic test")
                .part(format!("{:?}", (&build.settings, &build.remappings)));
            let key = build.sources().fold(key, |key, source| {
                key.part(&source.name).part(&*source.text)
            });
            Some(Scene {
                build,
                programs: used.into_values().collect(),
                key,
            })
        };
        self.files.iter().filter_map(scene).collect()
    }
}

impl Tests {
    /// `given` overrides the annotations, which override the settings file.
    pub fn find(
        path: &Path,
        options: &Options,
        config: Option<&Path>,
        given: &Flags,
    ) -> Result<Tests, Error> {
        let project = Project::open(path, options)?;
        let usual = Some(project.root.join("halmos.toml")).filter(|file| file.is_file());
        let settings = config
            .or(usual.as_deref())
            .map(Flags::from_file)
            .transpose()?
            .unwrap_or_default();
        let selection = given.over(&settings);
        let pattern = selection.test_pattern()?;
        let mut files = project.files.clone();
        if !path.is_file() {
            files.extend(project.test_files()?);
        }
        files.sort();
        files.dedup();

        let checked = project.check(&files)?;
        let mut found = Tests {
            tests: Vec::new(),
            failed_files: Vec::new(),
            notes: project.notes.clone(),
        };
        found.add_failures(checked.failures);
        let mut batches: Vec<Batch> = Vec::new();
        for build in &checked.builds {
            let file = &build.files[0];
            let has_tests = |contract: &Node| {
                selection.selects_contract(contract.name())
                    && !tests_of(*contract, |name| pattern.is_match(name)).is_empty()
            };
            let own = build
                .ast()
                .unit(file)
                .into_iter()
                .flat_map(|unit| unit.members("ContractDefinition"));
            let needed = with_dependencies(own.filter(has_tests).collect());
            if needed.is_empty() {
                continue;
            }
            // What a test creates is compiled as part of it, so with its compiler and settings.
            let settings = Settings {
                solc: build.settings.solc.clone(),
                ..project.settings(file)
            };
            match batches.iter_mut().find(|batch| batch.settings == settings) {
                Some(batch) => batch.files.push((file.clone(), needed)),
                None => batches.push(Batch {
                    settings,
                    files: vec![(file.clone(), needed)],
                }),
            }
        }
        for batch in batches {
            let compiled = compile_each(&batch.request(&project))?;
            found.add_failures(compiled.failures);
            for scene in batch.scenes(&compiled.builds) {
                found.add_tests(Arc::new(scene), &pattern, given, &settings)?;
            }
        }
        if found.tests.is_empty() && found.failed_files.is_empty() {
            return Err(Error::NoTests(path.display().to_string()));
        }
        Ok(found)
    }

    fn add_failures(&mut self, failures: Vec<Failure>) {
        let failed = |Failure { file, message }| FailedFile {
            path: file,
            message,
        };
        self.failed_files.extend(failures.into_iter().map(failed));
    }

    fn add_tests(
        &mut self,
        scene: Arc<Scene>,
        pattern: &Regex,
        given: &Flags,
        settings: &Flags,
    ) -> Result<(), Error> {
        let annotated = |node: Node| {
            let at = node.location();
            Flags::from_documentation(
                node.documentation(),
                &format!("{}:{}", at.source.name, at.line),
            )
        };
        for program in &scene.programs {
            let contract = &program.contract;
            let is_wanted = scene.build.files.contains(&contract.source)
                && given.over(settings).selects_contract(&contract.name);
            let Some(definition) = is_wanted
                .then(|| scene.build.definition(contract))
                .flatten()
            else {
                continue;
            };
            let shared = annotated(definition)?.over(settings);
            let set_ups = tests_of(definition, |name| {
                name == "setUp()" || name.starts_with("setUpSymbolic(")
            });
            let set_up = set_ups.into_iter().max_by_key(|(_, node)| node.name());
            let in_abi = |selector: [u8; 4]| {
                contract
                    .abi
                    .functions()
                    .find(|f| f.selector() == selector)
                    .cloned()
            };
            let set_up_flags = set_up
                .map(|(_, node)| annotated(node))
                .transpose()?
                .unwrap_or_default();
            for (selector, node) in tests_of(definition, |name| pattern.is_match(name)) {
                let (at, Some(function)) = (node.location(), in_abi(selector)) else {
                    continue;
                };
                self.tests.push(Test {
                    scene: scene.clone(),
                    program: program.clone(),
                    function,
                    set_up: set_up.and_then(|(selector, _)| in_abi(selector)),
                    flags: given.over(&annotated(node)?.over(&shared)),
                    set_up_flags: given.over(&set_up_flags.over(&shared)),
                    source: SourceLine {
                        file: at.source.name.clone(),
                        line: at.line as u32,
                    },
                });
            }
        }
        Ok(())
    }
}

/// The selector and definition of each callable function whose signature is wanted.
fn tests_of<'a>(contract: Node<'a>, is_wanted: impl Fn(&str) -> bool) -> Vec<([u8; 4], Node<'a>)> {
    if contract.contract_kind() != ContractKind::Concrete {
        return Vec::new();
    }
    let functions = contract.functions().into_iter().filter(|function| {
        let types: Vec<_> = function
            .parameters
            .iter()
            .map(|parameter| parameter.node.type_string())
            .collect();
        matches!(
            function.visibility,
            Visibility::Public | Visibility::External
        ) && !function.is_overridden
            && is_wanted(&format!("{}({})", function.name, types.join(",")))
    });
    functions
        .filter_map(|function| Some((function.selector?.0, function.node)))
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
