//! Finds a project's sources and settings. Its files are read as data, and none is run.

mod foundry;
mod hardhat;
mod walk;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use semver::Version;

use crate::compile::{SettingsOf, compile_each_with};
use crate::sources::{Resolver, normalize};
use crate::{Compiled, Error, Request, Settings};
pub(crate) use foundry::Foundry;
use hardhat::Hardhat;
use walk::Purpose;
pub(crate) use walk::subfolders;

const SOURCE_FOLDERS: [&str; 2] = ["src", "contracts"];

/// What the user says, which overrides what the project says.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The folder or file of sources, from the root.
    pub source: Option<PathBuf>,
    /// Scan all of the source folder, even if it holds a `src` or `contracts`.
    pub full_scan: bool,
    pub solc: Option<Version>,
    /// The optimiser's runs.
    pub optimizer: Option<u32>,
    /// `None` follows the project, and turns it on for a file whose stack is too deep without.
    pub via_ir: Option<bool>,
    pub evm_version: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Foundry,
    Hardhat,
    Plain,
}

#[derive(Debug)]
pub struct Project {
    /// Absolute, with links resolved.
    pub root: PathBuf,
    pub kind: Kind,
    /// The folder or file that was scanned, from the root.
    pub source: String,
    /// Its own sources, sorted, from the root: no tests, scripts, mocks or dependencies.
    pub files: Vec<String>,
    /// What the user should know about how it was read.
    pub notes: Vec<String>,
    options: Options,
    foundry: Foundry,
    hardhat: Hardhat,
}

impl Project {
    /// Opens a folder, or one file as part of the project around it. It may have no sources.
    pub fn open(path: &Path, options: &Options) -> Result<Project, Error> {
        let path = path
            .canonicalize()
            .map_err(|error| Error::file(path, error))?;
        let mut options = options.clone();
        let root = match path.parent().filter(|_| path.is_file()) {
            Some(folder) => {
                let root = folder
                    .ancestors()
                    .find(|folder| kind_of(folder) != Kind::Plain);
                options.source = Some(path.clone());
                root.unwrap_or(folder).to_owned()
            }
            None => path,
        };
        proviso_tools::distrust(&root);

        let kind = kind_of(&root);
        let foundry = Foundry::load(&root)?;
        let mut notes = Vec::new();
        let hardhat = match kind {
            Kind::Hardhat => Hardhat::load(&root, &mut notes),
            _ => Hardhat::default(),
        };
        let source = source_folder(&root, &options, &foundry)?;
        let mut files = walk::sources(&root, &source, Purpose::Sources, &mut notes)?;
        files.retain(|file| *file == source || !foundry.skips(file));
        Ok(Project {
            root,
            kind,
            source,
            files,
            notes,
            options,
            foundry,
            hardhat,
        })
    }

    /// [`Project::files`], or an error if there are none.
    pub fn require_files(&self) -> Result<&[String], Error> {
        if self.files.is_empty() {
            return Err(Error::NoSources(self.root.join(&self.source)));
        }
        Ok(&self.files)
    }

    /// The files in its test folder, and any `*.t.sol` among its sources.
    pub fn test_files(&self) -> Result<Vec<String>, Error> {
        let default = || {
            ["test", "tests"]
                .into_iter()
                .find(|name| self.root.join(name).is_dir())
        };
        let folder = self.foundry.test.as_deref().or_else(default).map(normalize);
        let walk =
            |folder: &str| walk::sources(&self.root, folder, Purpose::Tests, &mut Vec::new());
        let mut files = walk(&self.source)?;
        files.retain(|file| file.ends_with(".t.sol"));
        if let Some(folder) = folder.filter(|folder| self.root.join(folder).is_dir()) {
            files.extend(walk(&folder)?);
        }
        files.retain(|file| !self.foundry.skips(file));
        files.sort();
        files.dedup();
        Ok(files)
    }

    /// [`Project::files`], with those in a `lib` folder among the sources.
    pub fn own_code(&self) -> Result<Vec<String>, Error> {
        let mut files = walk::sources(&self.root, &self.source, Purpose::OwnCode, &mut Vec::new())?;
        files.retain(|file| {
            *file == self.source || !(self.foundry.skips(file) || self.is_dependency(file))
        });
        Ok(files)
    }

    /// Whether a path from the root is someone else's code. A `lib` among the sources is not.
    pub fn is_dependency(&self, file: &str) -> bool {
        let folders: Vec<_> = file.rsplit('/').skip(1).collect();
        let is_under = |folder: &str| !folder.is_empty() && Path::new(file).starts_with(folder);
        let is_foreign =
            |name: &&str| ["", "..", "node_modules", "dependencies", ".deps"].contains(name);
        let mut above_sources = folders
            .iter()
            .rev()
            .take_while(|name| !SOURCE_FOLDERS.contains(name));
        let src = normalize(self.foundry.src.as_deref().unwrap_or_default());
        folders.iter().any(is_foreign)
            || self
                .foundry
                .libs
                .iter()
                .any(|folder| is_under(&normalize(folder)))
            || (!is_under(&src) && above_sources.any(|name| *name == "lib"))
    }

    /// The settings that the project and the options give one file.
    pub fn settings(&self, file: &str) -> Settings {
        let own = match self.kind {
            Kind::Foundry => self.foundry.settings(file),
            Kind::Hardhat => self.hardhat.settings(file),
            Kind::Plain => Settings::default(),
        };
        let options = self.options.clone();
        let via_ir = options.via_ir.unwrap_or(own.via_ir);
        // Unoptimised IR runs out of stack on most real code.
        let for_ir = (via_ir && !own.via_ir).then_some(Settings::DEFAULT_RUNS);
        Settings {
            solc: options.solc.or(own.solc),
            optimizer: options.optimizer.or(own.optimizer).or(for_ir),
            via_ir,
            evm_version: options.evm_version.or(own.evm_version),
        }
    }

    /// A request in this project, to which a harness can be added as an overlay.
    pub fn request(&self, files: Vec<String>, settings: Settings) -> Request {
        Request {
            root: self.root.clone(),
            files,
            settings,
            ..Request::default()
        }
    }

    /// Type-checks each file and gives its syntax trees, without generating any code.
    pub fn check(&self, files: &[String]) -> Result<Compiled, Error> {
        let request = Request {
            contracts: Some(Vec::new()),
            ..self.request(files.to_vec(), Settings::default())
        };
        compile_each_with(&request, &|file, allows| self.usable_settings(file, allows))
    }

    /// Compiles each file with its own settings.
    pub fn compile(&self, files: &[String]) -> Result<Compiled, Error> {
        let used = RefCell::new(BTreeMap::new());
        let mut compiled = self.compile_with(files, &|file, allows| {
            let settings = self.usable_settings(file, allows);
            used.borrow_mut().insert(file.to_owned(), settings.clone());
            settings
        })?;
        if self.options.via_ir.is_none() {
            self.retry_deep_stacks(&mut compiled, &used.into_inner())?;
            compiled
                .builds
                .sort_by_cached_key(|build| files.iter().position(|file| *file == build.files[0]));
        }
        Ok(compiled)
    }

    fn usable_settings(&self, file: &str, allows: &dyn Fn(&Version) -> bool) -> Settings {
        let mut settings = self.settings(file);
        // Build-info may be older than the file's pragma.
        if self.kind == Kind::Hardhat && self.options.solc.is_none() {
            settings.solc = settings.solc.filter(allows);
        }
        settings
    }

    /// Tries the optimiser, then IR too, on the files that fail with "stack too deep".
    fn retry_deep_stacks(
        &self,
        compiled: &mut Compiled,
        used: &BTreeMap<String, Settings>,
    ) -> Result<(), Error> {
        for (via_ir, remedy) in [(false, "the optimiser"), (true, "the optimiser and via-IR")] {
            let stronger = |file: &str| Settings {
                optimizer: used[file].optimizer.or(Some(Settings::DEFAULT_RUNS)),
                via_ir: via_ir || used[file].via_ir,
                ..used[file].clone()
            };
            let deep = compiled.failures.iter().filter(|failure| {
                used.contains_key(&failure.file) && failure.message.contains("too deep")
            });
            let files: Vec<_> = deep.map(|failure| failure.file.clone()).collect();
            for build in self.compile_with(&files, &|file, _| stronger(file))?.builds {
                let file = &build.files[0];
                compiled.failures.retain(|failure| failure.file != *file);
                compiled.notes.push(format!(
                    "{file} was compiled with {remedy}: its stack is too deep without"
                ));
                compiled.builds.push(build);
            }
        }
        Ok(())
    }

    fn compile_with(&self, files: &[String], settings: &SettingsOf) -> Result<Compiled, Error> {
        compile_each_with(&self.request(files.to_vec(), Settings::default()), settings)
    }
}

fn kind_of(folder: &Path) -> Kind {
    let has = |name: &str| folder.join(name).is_file();
    let hardhat_endings = ["js", "ts", "cjs", "mjs", "cts", "mts"];
    if has("foundry.toml") {
        Kind::Foundry
    } else if hardhat_endings
        .iter()
        .any(|ending| has(&format!("hardhat.config.{ending}")))
    {
        Kind::Hardhat
    } else {
        Kind::Plain
    }
}

fn source_folder(root: &Path, options: &Options, foundry: &Foundry) -> Result<String, Error> {
    let given = options.source.as_ref().map(|path| path.to_string_lossy());
    let configured = foundry.src.as_deref().filter(|src| root.join(src).is_dir());
    let folder = Resolver::new(root, &BTreeMap::new(), Some(&[]))?
        .name(given.as_deref().or(configured).unwrap_or(""));
    let path = root.join(&folder);
    path.metadata().map_err(|error| Error::file(&path, error))?;
    if options.full_scan || (given.is_none() && configured.is_some() && !folder.is_empty()) {
        return Ok(folder);
    }
    // A `src` that holds only a web front end must not hide `contracts`.
    let has_sources = |nested: &String| {
        walk::sources(root, nested, Purpose::Sources, &mut Vec::new())
            .is_ok_and(|files| !files.is_empty())
    };
    let nested =
        SOURCE_FOLDERS.map(|name| normalize(&Path::new(&folder).join(name).to_string_lossy()));
    Ok(nested.into_iter().find(has_sources).unwrap_or(folder))
}
