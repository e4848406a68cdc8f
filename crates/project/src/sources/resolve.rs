//! Which file an import means.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{Remapping, normalize, read_source};
use crate::Error;
use crate::discover::{Foundry, subfolders};

/// Where Foundry and Soldeer put dependencies.
const LIBRARY_FOLDERS: [&str; 2] = ["lib", "dependencies"];

pub(crate) struct Import {
    /// The name that solc derives from the import, before it applies remappings.
    pub path: String,
    /// The source unit that it means.
    pub unit: String,
    pub remapping: Option<Remapping>,
    /// The places that were searched for it.
    pub tried: Vec<String>,
}

pub(crate) struct Resolver {
    /// `None` when every source is in the overlay.
    root: Option<PathBuf>,
    overlay: BTreeMap<String, String>,
    /// The later of two equal matches wins, as in solc.
    explicit: Vec<Remapping>,
    implied: OnceLock<Vec<Remapping>>,
}

impl Resolver {
    pub fn new(
        root: &Path,
        overlay: &BTreeMap<String, String>,
        remappings: Option<&[String]>,
    ) -> Result<Resolver, Error> {
        let mut resolver = Resolver {
            root: None,
            overlay: BTreeMap::new(),
            explicit: Vec::new(),
            implied: OnceLock::new(),
        };
        if !root.as_os_str().is_empty() {
            resolver.root = Some(
                root.canonicalize()
                    .map_err(|error| Error::file(root, error))?,
            );
        }
        resolver.overlay = overlay
            .iter()
            .map(|(path, text)| (resolver.name(path), text.clone()))
            .collect();
        resolver.explicit = match (remappings, &resolver.root) {
            (Some(given), _) => given
                .iter()
                .map(|text| Remapping::parse(text))
                .collect::<Result<_, _>>()?,
            (None, Some(root)) => Foundry::load(root)?.remappings.into_iter().rev().collect(),
            (None, None) => Vec::new(),
        };
        Ok(resolver)
    }

    /// The source unit name of a path: from the root where it lies below it.
    pub fn name(&self, path: &str) -> String {
        let name = normalize(path);
        let below_root = || {
            let root = self.root.as_ref()?;
            let full = PathBuf::from(normalize(root.join(&name).to_str()?));
            // The root may have been given through a link.
            let is_root = |folder: &&Path| folder.canonicalize().is_ok_and(|real| real == *root);
            let folder = full.ancestors().filter(is_root).last()?;
            Some(full.strip_prefix(folder).ok()?.to_str()?.to_owned())
        };
        let is_outside = name.starts_with('/') || name.starts_with("../");
        is_outside.then(below_root).flatten().unwrap_or(name)
    }

    pub fn read(&self, name: &str) -> Result<String, String> {
        if let Some(text) = self.overlay.get(name) {
            return Ok(text.clone());
        }
        let root = self.root.as_ref().ok_or("no such source")?;
        read_source(&root.join(name))
    }

    pub fn resolve(&self, importer: &str, written: &str) -> Import {
        let is_relative = written.starts_with("./") || written.starts_with("../");
        let (path, direct) = if is_relative {
            (
                join_as_solc(importer, written),
                self.name(&format!("{importer}/../{written}")),
            )
        } else {
            (written.to_owned(), self.name(written))
        };
        let matching = self
            .explicit
            .iter()
            .filter(|remapping| remapping.apply(importer, &path).is_some());
        let explicit =
            matching.max_by_key(|remapping| (remapping.context.len(), remapping.prefix.len()));
        // A remapping that the user wrote is final: another copy of the file may be another version.
        let mut tried = Vec::new();
        let remapping = match explicit {
            Some(remapping) => Some(remapping.clone()),
            None if is_relative || self.exists(&direct) => None,
            None => self.search(importer, &path, &mut tried),
        };
        let remapped = remapping
            .as_ref()
            .and_then(|remapping| remapping.apply(importer, &path));
        Import {
            unit: remapped.map_or(direct, |unit| self.name(&unit)),
            path,
            remapping,
            tried,
        }
    }

    fn exists(&self, name: &str) -> bool {
        self.overlay.contains_key(name)
            || self
                .root
                .as_ref()
                .is_some_and(|root| root.join(name).is_file())
    }

    /// The first remapping that the dependencies imply under which `path` exists.
    fn search(&self, importer: &str, path: &str, tried: &mut Vec<String>) -> Option<Remapping> {
        let root = self.root.as_ref()?;
        let implied = self
            .implied
            .get_or_init(|| implied_by_libraries(root))
            .iter()
            .cloned();
        implied
            .chain(self.node_packages(root, importer, path))
            .chain(enclosing_packages(importer, path))
            .find(|remapping| {
                let unit = remapping.apply(importer, path);
                tried.extend(unit.clone().filter(|unit| !tried.contains(unit)));
                unit.is_some_and(|unit| self.exists(&unit))
            })
    }

    /// The package in each `node_modules` above the importer, as Node would look for it.
    fn node_packages(&self, root: &Path, importer: &str, path: &str) -> Vec<Remapping> {
        let segments = if path.starts_with('@') { 2 } else { 1 };
        let package = path.split('/').take(segments).collect::<Vec<_>>().join("/");
        let given = root.join(importer);
        // pnpm links packages, and keeps their dependencies beside the real folder.
        let real = given.canonicalize().unwrap_or(given);
        let folders = real.ancestors().skip(1).chain(root.ancestors());
        let found = folders.filter(|folder| folder.join("node_modules").join(&package).is_dir());
        found
            .map(|folder| {
                let name = match root.ancestors().position(|above| above == folder) {
                    Some(levels) => format!("{}.", "../".repeat(levels)),
                    None => self.name(&folder.to_string_lossy()),
                };
                let context = format!("{name}/");
                Remapping {
                    context: if importer.starts_with(&context) {
                        context
                    } else {
                        String::new()
                    },
                    ..Remapping::folder(&package, &format!("{name}/node_modules/{package}"))
                }
            })
            .collect()
    }
}

/// What solc makes of a relative import. Unlike [`normalize`], it drops a `..` that goes too far.
fn join_as_solc(importer: &str, written: &str) -> String {
    let mut parts: Vec<_> = importer.split('/').collect();
    parts.pop();
    for part in written.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The remappings that Foundry would detect, those of shallower dependencies first.
fn implied_by_libraries(root: &Path) -> Vec<Remapping> {
    let mut found = Vec::new();
    let mut visited = BTreeSet::new();
    let mut pending = VecDeque::from([".".to_owned()]);
    while let Some(package) = pending.pop_front() {
        // A dependency's broken settings matter only if an import then fails, which is reported.
        let settings = Foundry::load(&root.join(&package)).unwrap_or_default();
        if package != "." {
            found.extend(
                settings
                    .remappings
                    .into_iter()
                    .map(|remapping| remapping.within(&package)),
            );
        }
        let folders = settings
            .libs
            .iter()
            .map(String::as_str)
            .chain(LIBRARY_FOLDERS);
        for folder in folders.filter(|folder| !folder.ends_with("node_modules")) {
            for name in subfolders(&root.join(&package).join(folder)) {
                let library = normalize(&format!("{package}/{folder}/{name}"));
                if root
                    .join(&library)
                    .canonicalize()
                    .is_ok_and(|real| visited.insert(real))
                {
                    found.extend(library_remappings(root, &name, &library));
                    pending.push_back(library);
                }
            }
        }
    }
    found.sort_by_key(|remapping| {
        remapping
            .target
            .split('/')
            .filter(|part| LIBRARY_FOLDERS.contains(part))
            .count()
    });
    found
}

fn library_remappings(root: &Path, name: &str, library: &str) -> Vec<Remapping> {
    let mut found = Vec::new();
    for sources in ["src", "contracts"] {
        let folder = format!("{library}/{sources}");
        if root.join(&folder).is_dir() {
            found.push(Remapping::folder(&format!("{name}/{sources}"), &folder));
            found.push(Remapping::folder(name, &folder));
        }
    }
    found.push(Remapping::folder(name, library));
    found
}

/// A dependency may import its own files by their paths from its own root.
fn enclosing_packages(importer: &str, path: &str) -> Vec<Remapping> {
    let Some((first, _)) = path.split_once('/') else {
        return Vec::new();
    };
    let folders = importer.rmatch_indices('/').map(|(at, _)| &importer[..=at]);
    folders
        .map(|folder| Remapping {
            context: folder.to_owned(),
            ..Remapping::folder(first, &format!("{folder}{first}"))
        })
        .collect()
}
