//! Files that pin a version or a checksum.

use std::fs;
use std::path::Path;

use crate::{Error, Result, refuse};

pub fn read(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).map_err(Error::at(path))?;
    match text.trim_start_matches('\u{feff}').trim() {
        "" => refuse!("the pin file {} is empty", path.display()),
        pinned => Ok(pinned.into()),
    }
}
