//! Finds a project's tests, and compiles them with all that they create.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use alloy_json_abi::Function;
use proviso_evm::Program;
use proviso_project::{
    Build, ContractKind, Failure, Options, Project, Request, Settings, compile_each,
};
use proviso_verdict::{FailedFile, SourceLine};
use proviso_work::{Cache, KeyBuilder};
use regex::Regex;

use crate::outline::{Callable, Needed, Outline, key_of, outlines};
use crate::{Error, Flags};

pub struct Tests {
    pub root: PathBuf,
    pub tests: Vec<Test>,
    pub failed_files: Vec<FailedFile>,
    pub notes: Vec<String>,
}

#[derive(Clone)]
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

/// A file with tests.
struct TestFile {
    path: String,
    /// Those with tests that are wanted.
    contracts: Vec<Outline>,
    needed: Needed,
}

/// Test files that are compiled together.
struct Batch {
    settings: Settings,
    files: Vec<TestFile>,
}

impl Batch {
    fn request(&self, project: &Project) -> Request {
        let needed: BTreeSet<_> = self.files.iter().flat_map(|file| &file.needed).collect();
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

    fn scenes(&self, builds: &[Arc<Build>]) -> Vec<(&TestFile, Scene)> {
        let mut programs = BTreeMap::new();
        let mut scene = |TestFile { path, needed, .. }: &TestFile| {
            let build = builds.iter().find(|build| build.files[0] == *path)?.clone();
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
            let key = key_of("symbolic test", &build);
            Some(Scene {
                build,
                programs: used.into_values().collect(),
                key,
            })
        };
        let files = self.files.iter();
        files
            .filter_map(|file| Some((file, scene(file)?)))
            .collect()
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
            root: project.root.clone(),
            tests: Vec::new(),
            failed_files: Vec::new(),
            notes: project.notes.clone(),
        };
        found.add_failures(checked.failures);
        let mut batches: Vec<Batch> = Vec::new();
        let cache = Cache::open(&project.root);
        for build in &checked.builds {
            let is_test = |function: &Callable| pattern.is_match(&function.signature);
            let mut contracts = outlines(build, &cache);
            contracts.retain(|contract| {
                selection.selects_contract(&contract.name) && contract.functions.iter().any(is_test)
            });
            if contracts.is_empty() {
                continue;
            }
            contracts.sort_by(|a, b| a.name.cmp(&b.name));
            let needed = contracts
                .iter()
                .flat_map(|contract| contract.needed.clone());
            let file = TestFile {
                path: build.files[0].clone(),
                needed: needed.collect(),
                contracts,
            };
            // What a test creates is compiled as part of it, so with its compiler and settings.
            let settings = Settings {
                solc: build.settings.solc.clone(),
                ..project.settings(&file.path)
            };
            match batches.iter_mut().find(|batch| batch.settings == settings) {
                Some(batch) => batch.files.push(file),
                None => batches.push(Batch {
                    settings,
                    files: vec![file],
                }),
            }
        }
        for batch in batches {
            let compiled = compile_each(&batch.request(&project))?;
            found.add_failures(compiled.failures);
            for (file, scene) in batch.scenes(&compiled.builds) {
                let scene = Arc::new(scene);
                for contract in &file.contracts {
                    found.add_tests(&scene, contract, &pattern, given, &settings)?;
                }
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
        scene: &Arc<Scene>,
        outline: &Outline,
        pattern: &Regex,
        given: &Flags,
        settings: &Flags,
    ) -> Result<(), Error> {
        let path = &scene.build.files[0];
        let missing = |what: &str| Error::NotCompiled(format!("{path}: {what}"));
        let is_it = |program: &&Arc<Program>| {
            (&program.contract.source, &program.contract.name) == (path, &outline.name)
        };
        let program = scene.programs.iter().find(is_it);
        let program = program.ok_or_else(|| missing(&outline.name))?;
        let abi = program.contract.abi.functions();
        let abi: BTreeMap<_, _> = abi
            .map(|function| (function.selector().0, function))
            .collect();
        let in_abi = |callable: &Callable| match abi.get(&callable.selector) {
            Some(&function) => Ok(function.clone()),
            None => Err(missing(&callable.signature)),
        };
        let shared = outline.comment.flags()?.over(settings);
        let functions = outline.functions.iter();
        let set_up = functions
            .clone()
            .filter(|f| f.signature == "setUp()" || f.signature.starts_with("setUpSymbolic("))
            .max_by_key(|function| &function.signature);
        let set_up_flags = set_up.map(|set_up| set_up.comment.flags()).transpose()?;
        let set_up_flags = given.over(&set_up_flags.unwrap_or_default().over(&shared));
        for function in functions.filter(|function| pattern.is_match(&function.signature)) {
            self.tests.push(Test {
                scene: scene.clone(),
                program: program.clone(),
                function: in_abi(function)?,
                set_up: set_up.map(in_abi).transpose()?,
                flags: given.over(&function.comment.flags()?.over(&shared)),
                set_up_flags: set_up_flags.clone(),
                source: function.comment.at.clone(),
            });
        }
        Ok(())
    }
}
