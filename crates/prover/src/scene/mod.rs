//! The compiled contracts that a conf names, and how they are wired together.

mod compile;
mod links;
mod rewrite;
mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use proviso_cvl::{Conf, ConfFile, Deployed, Method, Ty};
use proviso_evm::{AccountId, Program, opcode};
use proviso_project::ast::Span;
use proviso_project::{Build, Contract, ContractKind, SourceMap};
use proviso_work::KeyBuilder;

use crate::{Error, unknown_name};
pub(crate) use links::{Link, LinkTarget, LinkedField, number};
pub(crate) use rewrite::{RESTORE_ADDRESS, Replaced};

/// Make it once, and check any number of specs on it.
pub struct Scene {
    pub(crate) conf: Conf,
    /// The folder that the conf's paths start from.
    folder: PathBuf,
    pub(crate) builds: Vec<Arc<Build>>,
    /// The sources that were compiled in place of those on disk.
    overlay: BTreeMap<String, String>,
    /// The contracts of `files`, the main one first. Each has the account of the same index.
    pub(crate) deployed: Vec<Deployed>,
    /// The code of those, and then of the libraries that they link.
    pub(crate) programs: Vec<Arc<Program>>,
    pub(crate) links: Vec<Link>,
    /// The contract whose code answers a selector for another, by `contract_extensions`.
    extensions: BTreeMap<(usize, u32), usize>,
    reads_raw_calldata: OnceLock<bool>,
    returning_own_code: OnceLock<Vec<String>>,
}

impl Scene {
    /// Compiles what the conf names. Its paths start from `folder`.
    pub fn compile(conf: Conf, folder: &Path) -> Result<Arc<Scene>, Error> {
        let builds = compile::builds(&conf, folder, &BTreeMap::new())?;
        Scene::new(conf, folder, builds)
    }

    /// Picks the conf's contracts from builds that are already compiled.
    pub fn new(conf: Conf, folder: &Path, builds: Vec<Arc<Build>>) -> Result<Arc<Scene>, Error> {
        Scene::assemble(conf, folder, builds).map(Arc::new)
    }

    /// The same conf, compiled with these texts in place of the sources of those names.
    pub fn with_sources(&self, overlay: BTreeMap<String, String>) -> Result<Arc<Scene>, Error> {
        let builds = compile::builds(&self.conf, &self.folder, &overlay)?;
        let scene = Scene::assemble(self.conf.clone(), &self.folder, builds)?;
        Ok(Arc::new(Scene { overlay, ..scene }))
    }

    fn assemble(conf: Conf, folder: &Path, builds: Vec<Arc<Build>>) -> Result<Scene, Error> {
        let mut files: Vec<&ConfFile> = conf.files.iter().collect();
        files.sort_by_key(|file| file.contract != conf.contract);
        let mut contracts: Vec<Arc<Contract>> = Vec::new();
        for file in files {
            if contracts.iter().all(|known| known.name != file.contract) {
                contracts.push(find_contract(&builds, file)?);
            }
        }
        if contracts
            .first()
            .is_none_or(|main| main.name != conf.contract)
        {
            return Err(Error::Setup(format!(
                "{} is not among the conf's files",
                conf.contract
            )));
        }
        let user_type = |contract: &str, name: &str| types::user_type(&builds, contract, name);
        let deployed = contracts
            .iter()
            .enumerate()
            .map(|(index, contract)| Deployed::new(index, contract.clone(), &user_type))
            .collect();
        let mut next = 0;
        while let Some(contract) = contracts.get(next).cloned() {
            for library in contract
                .creation
                .libraries
                .iter()
                .chain(&contract.runtime.libraries)
            {
                let is_it = |other: &&Arc<Contract>| {
                    other.name == library.name && other.source == library.source
                };
                if !contracts.iter().any(|known| is_it(&known)) {
                    contracts.extend(
                        builds
                            .iter()
                            .flat_map(|build| &build.contracts)
                            .find(is_it)
                            .cloned(),
                    );
                }
            }
            next += 1;
        }
        let programs = contracts.into_iter().map(Program::new).collect();
        let mut scene = Scene {
            conf,
            folder: folder.into(),
            builds,
            overlay: BTreeMap::new(),
            deployed,
            programs,
            links: Vec::new(),
            extensions: BTreeMap::new(),
            reads_raw_calldata: OnceLock::new(),
            returning_own_code: OnceLock::new(),
        };
        scene.links = scene.resolve_links()?;
        scene.add_extensions()?;
        Ok(scene)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn builds(&self) -> &[Arc<Build>] {
        &self.builds
    }

    /// The main contract, the others of the conf, and then the libraries that they link, each with its build.
    pub fn compiled(&self) -> impl Iterator<Item = (&Arc<Contract>, &Arc<Build>)> {
        self.programs.iter().filter_map(|program| {
            let is_it = |other| Arc::ptr_eq(other, &program.contract);
            let mut builds = self.builds.iter();
            let build = builds.find(|build| build.contracts.iter().any(is_it))?;
            Some((&program.contract, build))
        })
    }

    pub fn conf(&self) -> &Conf {
        &self.conf
    }

    pub(crate) fn index_of(&self, name: &str, key: &str) -> Result<usize, Error> {
        self.deployed
            .iter()
            .position(|contract| contract.name() == name)
            .ok_or_else(|| {
                let problem = format!("`{key}` names {name}, which is not among the conf's files");
                unknown_name(problem, name, self.deployed.iter().map(Deployed::name))
            })
    }

    fn add_extensions(&mut self) -> Result<(), Error> {
        for entry in self.conf.contract_extensions.clone() {
            let base = self.index_of(&entry.base, "contract_extensions")?;
            let extension = self.index_of(&entry.extension, "contract_extensions")?;
            let mut added = self.deployed[extension].methods.clone();
            added.retain(|method| !method.is_fallback() && !entry.exclude.contains(&method.name));
            for method in added {
                let methods = &mut self.deployed[base].methods;
                if methods.iter().any(|own| own.selector == method.selector)
                    && !self.conf.contract_extensions_override
                {
                    let (base, signature) = (&entry.base, &method.signature);
                    return Err(Error::Setup(format!(
                        "{base} already has {signature}; exclude it, or set contract_extensions_override"
                    )));
                }
                methods.retain(|own| own.selector != method.selector);
                methods.insert(
                    methods.len() - 1,
                    Arc::new(Method {
                        contract: base,
                        ..Method::clone(&method)
                    }),
                );
                self.extensions.insert((base, method.selector), extension);
            }
        }
        Ok(())
    }

    /// The account whose code answers a selector on behalf of a contract, if that is another one.
    pub(crate) fn extension(&self, contract: usize, selector: u32) -> Option<AccountId> {
        self.extensions
            .get(&(contract, selector))
            .copied()
            .map(AccountId)
    }

    /// Whether an account has code for a call. A library's ABI does not list all its functions.
    pub(crate) fn answers(&self, account: AccountId, selector: Option<u32>) -> bool {
        self.deployed.get(account.0).is_none_or(|deployed| {
            deployed.contract.kind == ContractKind::Library
                || deployed.has_fallback()
                || deployed
                    .methods
                    .iter()
                    .any(|method| Some(method.selector) == selector)
        })
    }

    /// Whether some code can look at calldata beyond the arguments.
    pub(crate) fn reads_raw_calldata(&self) -> bool {
        *self.reads_raw_calldata.get_or_init(|| {
            self.builds
                .iter()
                .any(|build| types::uses_msg_data(build.ast()))
        })
    }

    /// The contracts whose constructor can end in a `return` of inline assembly.
    pub(crate) fn returning_own_code(&self) -> &[String] {
        self.returning_own_code.get_or_init(|| {
            let contracts = self.deployed.iter().map(|deployed| &deployed.contract);
            let returns = |contract: &&Arc<Contract>| {
                let build = self.builds.iter().find(|build| build.holds(contract));
                build.is_some_and(|build| constructor_returns(build, contract))
            };
            contracts
                .filter(returns)
                .map(|it| it.name.clone())
                .collect()
        })
    }

    /// Each base and extension that have an immutable of one name, with its index in each.
    pub(crate) fn shared_immutables(&self) -> Vec<[(AccountId, usize); 2]> {
        let pairs: BTreeSet<_> = self
            .extensions
            .iter()
            .map(|((base, _), extension)| (*base, *extension))
            .collect();
        let immutables = |contract: usize| self.deployed[contract].contract.immutables.iter();
        let mut shared = Vec::new();
        for (base, extension) in pairs {
            for (index, own) in immutables(base).enumerate() {
                let namesake = immutables(extension).position(|other| other.name == own.name);
                shared.extend(
                    namesake.map(|other| [(AccountId(base), index), (AccountId(extension), other)]),
                );
            }
        }
        shared
    }

    pub(crate) fn is_extension(&self, contract: usize) -> bool {
        self.extensions
            .values()
            .any(|extension| *extension == contract)
    }

    pub(crate) fn methods(&self) -> impl Iterator<Item = &Arc<Method>> {
        self.deployed.iter().flat_map(|contract| &contract.methods)
    }

    /// `Contract.signature`.
    pub(crate) fn label(&self, method: &Method) -> String {
        format!(
            "{}.{}",
            self.deployed[method.contract].name(),
            method.signature
        )
    }

    pub(crate) fn constructor(&self) -> Method {
        let inputs = self.deployed[0]
            .constructor(&|contract, name| types::user_type(&self.builds, contract, name));
        Method::new(0, "constructor", inputs)
    }

    /// Adds all that a verdict depends on.
    pub(crate) fn hash_into(&self, key: KeyBuilder) -> KeyBuilder {
        let contracts = self
            .programs
            .iter()
            .map(|program| serde_json::to_vec(&program.contract).unwrap_or_default());
        contracts.fold(
            key.part(self.conf.to_string())
                .part(self.conf.unsupported.join(" ")),
            KeyBuilder::part,
        )
    }
}

fn constructor_returns(build: &Build, contract: &Contract) -> bool {
    let code = &contract.creation;
    let text = |span: Span| {
        build
            .ast()
            .locate(span)?
            .source
            .text
            .get(span.start..span.end)
    };
    SourceMap::new(code)
        .iter()
        .filter(|(pc, _)| code.bytes[*pc] == opcode::RETURN)
        .filter_map(|(_, mapped)| text(mapped.span?))
        .any(|text| text.starts_with("return") || text.starts_with("assembly"))
}

fn find_contract(builds: &[Arc<Build>], file: &ConfFile) -> Result<Arc<Contract>, Error> {
    let named = || {
        builds
            .iter()
            .flat_map(|build| &build.contracts)
            .filter(|contract| contract.name == file.contract)
    };
    let path: PathBuf = file
        .path
        .components()
        .filter(|part| matches!(part, std::path::Component::Normal(_)))
        .collect();
    let found = named()
        .find(|contract| Path::new(&contract.source).ends_with(&path))
        .or(named().next());
    match found {
        Some(contract) if !contract.runtime.bytes.is_empty() => Ok(contract.clone()),
        Some(_) => Err(Error::Setup(format!(
            "{} is abstract or an interface, so it has no code to check",
            file.contract
        ))),
        None => Err(Error::Setup(format!(
            "there is no contract {} in {}",
            file.contract,
            file.path.display()
        ))),
    }
}

impl proviso_cvl::Scene for Scene {
    fn contracts(&self) -> &[Deployed] {
        &self.deployed
    }

    fn type_names(&self) -> Vec<&str> {
        self.builds
            .iter()
            .flat_map(|build| build.ast().contracts())
            .map(|contract| contract.name())
            .collect()
    }

    fn user_types(&self, contract: &str) -> Vec<String> {
        types::definitions(&self.builds, contract)
            .flat_map(|definition| definition.visible_types().into_keys())
            .collect()
    }

    fn user_type(&self, contract: &str, name: &str) -> Option<Ty> {
        types::user_type(&self.builds, contract, name)
    }

    fn internal_function(&self, contract: &str, name: &str) -> Option<Vec<Ty>> {
        let definition = types::definitions(&self.builds, contract).next()?;
        let function = definition
            .functions()
            .into_iter()
            .find(|function| function.name == name)?;
        Some(
            function
                .returns
                .iter()
                .map(|result| types::cvl_type(definition.ast(), &result.ty))
                .collect(),
        )
    }
}
