//! Reads sources and follows their imports, so that solc never touches the disk.

mod pragma;
mod remapping;
mod resolve;
mod scan;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;

pub(crate) use pragma::Requirement;
pub(crate) use remapping::{Remapping, normalize};
pub(crate) use resolve::{Import, Resolver};
pub(crate) use scan::{Code, Declared};

const MAX_FILE_BYTES: u64 = 32 << 20;

pub(crate) struct File {
    pub text: Arc<str>,
    pub imports: Vec<Import>,
    pub requirements: Vec<Requirement>,
    pub contracts: Vec<Declared>,
    /// Covers the name, the text and where each import led.
    pub digest: blake3::Hash,
}

/// Files by source unit name, or why one could not be read.
pub(crate) struct Graph(BTreeMap<String, Result<File, String>>);

impl Graph {
    pub fn load(resolver: &Resolver, roots: &[String]) -> Graph {
        let mut files = BTreeMap::new();
        let mut pending = roots.to_vec();
        while let Some(name) = pending.pop() {
            if files.contains_key(&name) {
                continue;
            }
            let file = resolver
                .read(&name)
                .map(|text| File::new(&name, &text, resolver));
            pending.extend(
                file.iter()
                    .flat_map(|file| &file.imports)
                    .map(|import| import.unit.clone()),
            );
            files.insert(name, file);
        }
        Graph(files)
    }

    pub fn file(&self, name: &str) -> Option<&File> {
        self.0[name].as_ref().ok()
    }

    pub fn problem(&self, name: &str) -> Option<String> {
        let problem = self.0[name].as_ref().err()?;
        let mut imports = self.0.values().flatten().flat_map(|file| &file.imports);
        Some(
            match imports
                .find(|it| it.unit == name && it.remapping.is_none() && !it.tried.is_empty())
            {
                Some(import) => {
                    format!("{name}: {problem}; also tried {}", import.tried.join(", "))
                }
                None => format!("{name}: {problem}"),
            },
        )
    }

    /// The names of `roots` and of all that they import, readable or not.
    pub fn closure<'a>(&'a self, roots: impl IntoIterator<Item = &'a str>) -> BTreeSet<&'a str> {
        let mut closure = BTreeSet::new();
        let mut pending: Vec<_> = roots.into_iter().collect();
        while let Some(name) = pending.pop() {
            if closure.insert(name)
                && let Some(file) = self.file(name)
            {
                pending.extend(file.imports.iter().map(|import| import.unit.as_str()));
            }
        }
        closure
    }

    /// The readable files among `names`.
    pub fn files<'a>(
        &'a self,
        names: &BTreeSet<&'a str>,
    ) -> impl Iterator<Item = (&'a str, &'a File)> {
        names
            .iter()
            .filter_map(|&name| Some((name, self.file(name)?)))
    }
}

impl File {
    fn new(name: &str, text: &str, resolver: &Resolver) -> File {
        let outline = scan::scan(text);
        let imports: Vec<_> = outline
            .imports
            .iter()
            .map(|path| resolver.resolve(name, path))
            .collect();
        let mut hasher = blake3::Hasher::new();
        for part in [name, text]
            .into_iter()
            .chain(imports.iter().map(|import| &*import.unit))
        {
            hasher
                .update(&part.len().to_le_bytes())
                .update(part.as_bytes());
        }
        File {
            text: text.into(),
            imports,
            requirements: outline
                .pragmas
                .iter()
                .filter_map(|text| Requirement::parse(text))
                .collect(),
            contracts: outline.contracts,
            digest: hasher.finalize(),
        }
    }
}

/// Reads a Solidity file. Any other is refused: messages quote what was read, and a project may
/// import or link to any file.
pub fn read_source(path: &Path) -> Result<String, String> {
    let path = path.canonicalize().map_err(|error| error.to_string())?;
    if path.extension().is_none_or(|extension| extension != "sol") {
        return Err("only .sol files are read".to_owned());
    }
    read_text(&path)
}

/// Reads a regular file of bounded size as UTF-8, without its byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String, String> {
    let metadata = path.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_file() {
        return Err("not a regular file".to_owned());
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(format!(
            "larger than the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        ));
    }
    let text = fs::read_to_string(path).map_err(|error| error.to_string())?;
    Ok(text
        .strip_prefix('\u{feff}')
        .map(str::to_owned)
        .unwrap_or(text))
}
