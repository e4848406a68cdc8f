//! Settings files and variables. Only the user's own can ask for a model.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use proviso_work::progress::note;
use serde::Deserialize;

use crate::commands::Result;
use crate::model::{AdapterChoice, AiMode};

pub const FILE: &str = ".proviso/settings.toml";
const AUTOCERTORA_FILE: &str = ".autocertora/settings.toml";
const MAX_TEXT_BYTES: u64 = 1 << 20;

#[derive(Default, Deserialize)]
pub struct Settings {
    pub adapter: Option<AdapterChoice>,
    pub model: Option<String>,
    pub ai_mode: Option<AiMode>,
    pub minimal_output: Option<bool>,
    #[serde(skip)]
    pub asks_for_a_model: bool,
}

/// `PROVISO_{name}`, or else `AUTOCERTORA_{name}`.
pub fn variable(name: &str) -> Option<String> {
    let value = |prefix| std::env::var(format!("{prefix}_{name}")).ok();
    let values = ["PROVISO", "AUTOCERTORA"].map(value).into_iter().flatten();
    values
        .map(|it| it.trim().to_owned())
        .find(|it| !it.is_empty())
}

/// A UTF-8 file of at most 1 MiB, without its byte-order mark and with plain line ends.
pub fn read_text(path: &Path) -> Result<String> {
    let failed = |why: &dyn std::fmt::Display| format!("cannot read {}: {why}", path.display());
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|it| it.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| failed(&error))? as u64 > MAX_TEXT_BYTES {
        return Err(failed(&"it is over the limit of 1 MiB").into());
    }
    let text = String::from_utf8(bytes)
        .ok()
        .filter(|it| !it.starts_with("%PDF"));
    let text = text.ok_or_else(|| failed(&"it is not UTF-8 text; save it as that"))?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

impl Settings {
    /// Any file but the one at home may have come with the project. Such a file can turn a model off
    /// and choose among what the user leaves open, and no more.
    pub fn load(project: &Path) -> Result<Self> {
        let home = std::env::home_dir();
        let own = home
            .iter()
            .filter_map(|it| proviso_work::outside(&it.join(FILE), project));
        let own = own
            .map(|path| Self::read(&path))
            .next()
            .transpose()?
            .flatten();
        let own = own.unwrap_or_default();

        let others = [FILE, AUTOCERTORA_FILE].map(|file| Path::new(file).to_owned());
        let mut others = others
            .into_iter()
            .chain(home.map(|it| it.join(AUTOCERTORA_FILE)));
        let other = others.find_map(|path| {
            let ignored = |error: &_| note(&format!("Warning: {error}; it was ignored"));
            Self::read(&path).inspect_err(ignored).ok()?
        });
        let other = other.unwrap_or_default();
        let is_on = |mode: &AiMode| *mode != AiMode::Off;
        Ok(Self {
            asks_for_a_model: own.ai_mode.as_ref().is_some_and(is_on)
                && other.ai_mode.iter().all(is_on),
            adapter: own
                .adapter
                .filter(|it| *it != AdapterChoice::Auto)
                .or(other.adapter),
            model: own.model.filter(|it| it != "latest").or(other.model),
            ai_mode: own.ai_mode.filter(is_on).or(other.ai_mode.filter(is_on)),
            minimal_output: other.minimal_output.or(own.minimal_output),
        })
    }

    fn read(path: &Path) -> Result<Option<Self>> {
        if !path.is_file() {
            return Ok(None);
        }
        // The file could be a link to one with secrets, so no line of it is quoted.
        let parsed = toml::from_str(&read_text(path)?);
        Ok(parsed
            .map_err(|error| format!("cannot read {}: {}", path.display(), error.message()))?)
    }
}
