//! `foundry.toml` and `remappings.txt`.

use std::path::Path;

use crate::Error;
use crate::sources::{Remapping, read_text};

#[derive(Debug, Default)]
pub(crate) struct Foundry {
    /// The first of two equal matches wins.
    pub remappings: Vec<Remapping>,
    pub libs: Vec<String>,
}

impl Foundry {
    pub fn load(root: &Path) -> Result<Foundry, Error> {
        let mut foundry = Foundry::default();
        let path = root.join("remappings.txt");
        if path.exists() {
            let text = read_text(&path).map_err(|problem| Error::file(&path, problem))?;
            for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
                foundry.remappings.push(Remapping::parse_foundry(line)?);
            }
        }
        Ok(foundry)
    }
}
