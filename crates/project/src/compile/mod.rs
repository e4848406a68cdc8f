//! Compiles files: from the cache where it can, and otherwise in as few runs of solc as it can.

mod batch;
mod cache;
mod constants;
mod job;
mod namespaces;
mod output;
mod request;
mod schedule;
mod storage;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::sources::{Graph, Resolver};
use crate::{Build, Contract, Error, Settings, Version};
use cache::Cache;
use job::{ContractId, Job, Versions};

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The folder that paths start from. If it is empty, only the overlay is read.
    pub root: PathBuf,
    pub files: Vec<String>,
    /// The contracts to generate code for, as `Name` or `path:Name`. `None` is all those in `files`.
    pub contracts: Option<Vec<String>>,
    /// Sources by path that replace or add to those on disk.
    pub overlay: BTreeMap<String, String>,
    /// `None` reads `remappings.txt` and `foundry.toml`. Either way, an import that none matches is
    /// looked for in `lib` and `node_modules`.
    pub remappings: Option<Vec<String>>,
    pub settings: Settings,
}

/// Each file's outcome.
#[derive(Clone, Debug, Default)]
pub struct Compiled {
    /// One for each file that compiled, in the order asked.
    pub builds: Vec<Arc<Build>>,
    pub failures: Vec<Failure>,
    /// Where the settings used differ from the project's.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub file: String,
    pub message: String,
}

impl Compiled {
    /// The contracts that the files define, each with its build.
    pub fn contracts(&self) -> impl Iterator<Item = (&Arc<Contract>, &Arc<Build>)> {
        self.builds
            .iter()
            .flat_map(|build| build.own_contracts().map(move |contract| (contract, build)))
    }

    /// The builds, or the messages of all that failed.
    pub fn or_error(self) -> Result<Vec<Arc<Build>>, Error> {
        let mut messages: Vec<_> = self
            .failures
            .into_iter()
            .map(|failure| failure.message)
            .collect();
        messages.sort();
        messages.dedup();
        if messages.is_empty() {
            Ok(self.builds)
        } else {
            Err(Error::Compile(messages.join("\n\n")))
        }
    }
}

/// Compiles the files together, with one compiler, into one build.
pub fn compile(request: &Request) -> Result<Arc<Build>, Error> {
    let compiled = compile_groups(request, |files| vec![files], &|_, _| {
        request.settings.clone()
    })?;
    Ok(compiled.or_error()?.remove(0))
}

/// Compiles each file into a build of its own. Files may need different compilers, and one that
/// fails does not stop the others.
pub fn compile_each(request: &Request) -> Result<Compiled, Error> {
    compile_each_with(request, &|_, _| request.settings.clone())
}

/// Compiles one source that imports nothing.
pub fn compile_source(text: &str, settings: &Settings) -> Result<Arc<Build>, Error> {
    let name = "Source.sol".to_owned();
    compile(&Request {
        files: vec![name.clone()],
        overlay: BTreeMap::from([(name, text.to_owned())]),
        settings: settings.clone(),
        ..Request::default()
    })
}

/// The settings for a file, given which compilers its pragmas and those of its imports allow.
pub(crate) type SettingsOf<'a> = dyn Fn(&str, &dyn Fn(&Version) -> bool) -> Settings + 'a;

/// [`compile_each`], with settings that depend on the file.
pub(crate) fn compile_each_with(
    request: &Request,
    settings: &SettingsOf,
) -> Result<Compiled, Error> {
    compile_groups(
        request,
        |files| files.into_iter().map(|file| vec![file]).collect(),
        settings,
    )
}

fn compile_groups(
    request: &Request,
    group: impl FnOnce(Vec<&str>) -> Vec<Vec<&str>>,
    settings: &SettingsOf,
) -> Result<Compiled, Error> {
    proviso_tools::distrust(&request.root);
    let resolver = Resolver::new(
        &request.root,
        &request.overlay,
        request.remappings.as_deref(),
    )?;
    let mut files: Vec<String> = Vec::new();
    for name in request.files.iter().map(|path| resolver.name(path)) {
        if !files.contains(&name) {
            files.push(name);
        }
    }
    let graph = Graph::load(&resolver, &files);
    let files: Vec<_> = files.iter().map(String::as_str).collect();
    let wanted = job::select(&graph, &resolver, &files, request.contracts.as_deref());

    let groups = group(files);
    let mut versions = Versions::default();
    let jobs: Vec<_> = groups
        .iter()
        .map(|files| {
            let own = wanted.found.iter().filter(|(file, _)| files.contains(file));
            let contracts: Vec<ContractId> = own.map(|(_, contract)| *contract).collect();
            Job::new(&graph, files.clone(), contracts, settings, &mut versions)
        })
        .collect();
    let ready: Vec<_> = jobs.iter().flatten().collect();
    let mut results = schedule::run(&ready, &Cache::open(&request.root))?.into_iter();

    let mut compiled = Compiled::default();
    for (files, job) in groups.iter().zip(&jobs) {
        let result = job.as_ref().map_err(String::clone);
        match result.and_then(|_| results.next().expect("one result for each job")) {
            Ok(build) => compiled.builds.push(Arc::new(build)),
            Err(message) => compiled.failures.push(Failure {
                file: files.join(", "),
                message,
            }),
        }
    }
    // A syntax error can hide a contract, and is then the better message.
    match wanted.missing {
        Some(name) if compiled.failures.is_empty() => Err(Error::NoContract {
            name,
            files: request.files.join(", "),
        }),
        _ => Ok(compiled),
    }
}
