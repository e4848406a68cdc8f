//! Import remappings and source unit names.

use std::fmt;
use std::path::Path;

use crate::Error;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Remapping {
    /// It applies to imports in sources whose names start with this.
    pub context: String,
    pub prefix: String,
    pub target: String,
}

impl Remapping {
    /// A remapping of one folder to another, for every source.
    pub fn folder(prefix: &str, target: &str) -> Remapping {
        Remapping {
            context: String::new(),
            prefix: format!("{prefix}/"),
            target: folder_name(target),
        }
    }

    pub fn parse(text: &str) -> Result<Remapping, Error> {
        let invalid = || Error::Remapping(text.to_owned());
        let (left, target) = text.split_once('=').ok_or_else(invalid)?;
        let (context, prefix) = left.split_once(':').unwrap_or(("", left));
        let (context, prefix, target) = (context.trim(), prefix.trim(), target.trim());
        if prefix.is_empty() {
            return Err(invalid());
        }
        Ok(Remapping {
            context: context.trim_start_matches("./").to_owned(),
            prefix: prefix.to_owned(),
            target: if prefix.ends_with('/') {
                folder_name(target)
            } else {
                target.to_owned()
            },
        })
    }

    /// As Foundry reads it: a prefix is a whole folder name, unless it names a file.
    pub fn parse_foundry(text: &str) -> Result<Remapping, Error> {
        let parsed = Remapping::parse(text)?;
        if parsed.prefix.ends_with('/') || parsed.prefix.ends_with(".sol") {
            return Ok(parsed);
        }
        Ok(Remapping {
            context: parsed.context,
            ..Remapping::folder(&parsed.prefix, &parsed.target)
        })
    }

    /// The same remapping, for a dependency in `folder` that wrote it relative to itself.
    pub fn within(self, folder: &str) -> Remapping {
        let rebase = |path: &str| match normalize(&Path::new(folder).join(path).to_string_lossy()) {
            name if path.ends_with(".sol") => name,
            name => folder_name(&name),
        };
        Remapping {
            context: if self.context.is_empty() {
                self.context
            } else {
                rebase(&self.context)
            },
            target: rebase(&self.target),
            prefix: self.prefix,
        }
    }

    pub fn apply(&self, importer: &str, path: &str) -> Option<String> {
        let rest = path.strip_prefix(&self.prefix)?;
        importer
            .starts_with(&self.context)
            .then(|| normalize(&format!("{}{rest}", self.target)))
    }
}

impl fmt::Display for Remapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Without a context before it, a colon in the prefix would be read as ending one.
        if !self.context.is_empty() || self.prefix.contains(':') {
            write!(f, "{}:", self.context)?;
        }
        write!(f, "{}={}", self.prefix, self.target)
    }
}

/// A path with no `.`, no doubled slash, and `..` only at its start.
pub(crate) fn normalize(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if path.starts_with('/') { "/" } else { "" };
    root.to_owned() + &parts.join("/")
}

fn folder_name(path: &str) -> String {
    match normalize(path) {
        name if name.is_empty() => "./".to_owned(),
        name => name + "/",
    }
}
