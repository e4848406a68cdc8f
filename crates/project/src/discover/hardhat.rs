//! Hardhat's settings, from the build-info of its last compile. Its config is a program.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use semver::Version;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::foundry::clamp_runs;
use crate::Settings;

#[derive(Debug, Default)]
pub(super) struct Hardhat {
    by_file: BTreeMap<String, Settings>,
    /// For files added since.
    latest: Settings,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BuildInfo {
    solc_version: Version,
    input: Input,
}

#[derive(Deserialize)]
struct Input {
    sources: BTreeMap<String, IgnoredAny>,
    settings: SolcSettings,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SolcSettings {
    optimizer: Optimizer,
    #[serde(rename = "viaIR")]
    via_ir: bool,
    evm_version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Optimizer {
    enabled: bool,
    runs: Option<u64>,
}

impl Hardhat {
    pub fn load(root: &Path, notes: &mut Vec<String>) -> Hardhat {
        let entries = fs::read_dir(root.join("artifacts/build-info"))
            .into_iter()
            .flatten()
            .flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| {
            let name = path.to_string_lossy();
            name.ends_with(".json") && !name.ends_with(".output.json") && path.is_file()
        });
        paths.sort_by_cached_key(|path| {
            (
                path.metadata().and_then(|file| file.modified()).ok(),
                path.clone(),
            )
        });

        let mut hardhat = Hardhat::default();
        for path in paths {
            match read(&path) {
                Ok(info) => hardhat.add(info),
                Err(error) => notes.push(format!("{} was not used: {error}", path.display())),
            }
        }
        if hardhat.by_file.is_empty() {
            notes.push(
                "Hardhat's settings are unknown, so the pragmas choose the compiler. \
                 Run `npx hardhat compile` first to have them used."
                    .to_owned(),
            );
        }
        hardhat
    }

    pub fn settings(&self, file: &str) -> Settings {
        self.by_file.get(file).unwrap_or(&self.latest).clone()
    }

    fn add(&mut self, info: BuildInfo) {
        let SolcSettings {
            optimizer,
            via_ir,
            evm_version,
        } = info.input.settings;
        let runs = optimizer.runs.map_or(Settings::DEFAULT_RUNS, clamp_runs);
        self.latest = Settings {
            solc: Some(info.solc_version),
            optimizer: optimizer.enabled.then_some(runs),
            via_ir,
            evm_version,
        };
        for name in info.input.sources.keys() {
            // Hardhat 3 puts the project's own files under `project/`.
            let file = name.strip_prefix("project/").unwrap_or(name);
            self.by_file.insert(file.to_owned(), self.latest.clone());
        }
    }
}

fn read(path: &Path) -> io::Result<BuildInfo> {
    Ok(serde_json::from_reader(BufReader::new(File::open(path)?))?)
}
