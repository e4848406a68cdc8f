//! `foundry.toml` and `remappings.txt`.

use std::env;
use std::path::Path;

use globset::{Glob, GlobMatcher};
use proviso_tools::{Solc, solc_version_in_name};
use serde::Deserialize;
use toml::Table;

use crate::sources::{Remapping, Requirement, read_text};
use crate::{Error, Settings};

/// Foundry asks for a recent EVM whatever the compiler's own default is.
const DEFAULT_EVM: &str = "prague";

#[derive(Debug, Default)]
pub(crate) struct Foundry {
    /// The first of two equal matches wins.
    pub remappings: Vec<Remapping>,
    pub libs: Vec<String>,
    pub src: Option<String>,
    pub test: Option<String>,
    skip: Vec<GlobMatcher>,
    /// The main settings, then each of `additional_compiler_profiles`.
    profiles: Vec<Settings>,
    restrictions: Vec<(GlobMatcher, Restriction)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Profile {
    src: Option<String>,
    test: Option<String>,
    libs: Vec<String>,
    skip: Vec<String>,
    remappings: Vec<String>,
    solc: Option<String>,
    solc_version: Option<String>,
    additional_compiler_profiles: Vec<CodeOptions>,
    compilation_restrictions: Vec<Restriction>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct CodeOptions {
    optimizer: Option<bool>,
    optimizer_runs: Option<u64>,
    via_ir: Option<bool>,
    evm_version: Option<String>,
}

#[derive(Debug, Deserialize)]
struct Restriction {
    paths: String,
    version: Option<String>,
    min_optimizer_runs: Option<u64>,
    max_optimizer_runs: Option<u64>,
    #[serde(flatten)]
    code: CodeOptions,
}

impl Foundry {
    /// Either file may be absent.
    pub fn load(root: &Path) -> Result<Foundry, Error> {
        let mut foundry = read(&root.join("foundry.toml"), Foundry::parse)?;
        let listed: Vec<_> = read(&root.join("remappings.txt"), |text| {
            let lines = text.split(['\n', '\r']).map(str::trim);
            let is_remapping =
                |line: &&str| !(line.is_empty() || line.starts_with('#') || line.starts_with("//"));
            remappings(lines.filter(is_remapping))
        })?;
        foundry.remappings.splice(..0, listed);
        Ok(foundry)
    }

    fn parse(text: &str) -> Result<Foundry, String> {
        let file: Table = text.parse().map_err(|error| format!("{error}"))?;
        let chosen = env::var("FOUNDRY_PROFILE").unwrap_or_default();
        let mut merged = Table::new();
        for name in ["default", &chosen] {
            // Old projects leave out `profile.`.
            let profile = file
                .get("profile")
                .and_then(|all| all.get(name))
                .or(file.get(name));
            for (key, value) in profile
                .and_then(|profile| profile.as_table())
                .into_iter()
                .flatten()
            {
                let key = if key == "viaIR" { "via_ir" } else { key };
                merged.insert(key.replace('-', "_"), value.clone());
            }
        }
        let profile = Profile::deserialize(merged.clone()).map_err(|error| format!("{error}"))?;
        // Flattened into the profile, its errors would not name their key.
        let code = CodeOptions::deserialize(merged).map_err(|error| format!("{error}"))?;

        let main = code.over(&Settings {
            // It may be a path, which is never run: only a version in its name counts.
            solc: profile
                .solc
                .or(profile.solc_version)
                .and_then(|name| solc_version_in_name(&name)),
            evm_version: Some(DEFAULT_EVM.to_owned()),
            ..Settings::default()
        });
        let additional = profile
            .additional_compiler_profiles
            .iter()
            .map(|options| options.over(&main));
        let restrictions = profile
            .compilation_restrictions
            .into_iter()
            .map(|it| Ok((glob(&it.paths)?, it)));
        Ok(Foundry {
            remappings: remappings(profile.remappings.iter().map(String::as_str))?,
            libs: profile.libs,
            src: profile.src,
            test: profile.test,
            skip: profile
                .skip
                .iter()
                .map(|pattern| glob(pattern))
                .collect::<Result<_, _>>()?,
            profiles: [main.clone()].into_iter().chain(additional).collect(),
            restrictions: restrictions.collect::<Result<_, String>>()?,
        })
    }

    pub fn skips(&self, file: &str) -> bool {
        self.skip.iter().any(|glob| glob.is_match(file))
    }

    /// The first profile that meets the file's restrictions, or else the main one bent to them.
    pub fn settings(&self, file: &str) -> Settings {
        let matching = self
            .restrictions
            .iter()
            .filter(|(glob, _)| glob.is_match(file));
        let restrict = |settings: &Settings| {
            matching
                .clone()
                .fold(settings.clone(), |settings, (_, restriction)| {
                    restriction.over(&settings)
                })
        };
        let fitting = self.profiles.iter().find(|profile| {
            let restricted = restrict(profile);
            Settings {
                solc: profile.solc.clone(),
                ..restricted
            } == **profile
        });
        fitting
            .or(self.profiles.first())
            .map(restrict)
            .unwrap_or_default()
    }
}

impl CodeOptions {
    fn over(&self, base: &Settings) -> Settings {
        let runs = self.optimizer_runs.map(clamp_runs);
        Settings {
            solc: base.solc.clone(),
            optimizer: match (self.optimizer, runs) {
                (Some(false), _) | (None, Some(0)) => None,
                (Some(true), _) => runs.or(base.optimizer).or(Some(Settings::DEFAULT_RUNS)),
                (None, _) => runs.or(base.optimizer),
            },
            via_ir: self.via_ir.unwrap_or(base.via_ir),
            evm_version: self
                .evm_version
                .clone()
                .or_else(|| base.evm_version.clone()),
        }
    }
}

impl Restriction {
    fn over(&self, base: &Settings) -> Settings {
        let mut settings = self.code.over(base);
        if let Some(least) = self.min_optimizer_runs {
            settings.optimizer = settings.optimizer.max(Some(clamp_runs(least)));
        }
        if let Some(most) = self.max_optimizer_runs {
            settings.optimizer = settings.optimizer.min(Some(clamp_runs(most)));
        }
        let requirement = self
            .version
            .as_ref()
            .and_then(|text| Requirement::parse(&text.replace(',', " ")));
        if let Some(requirement) = requirement {
            let pinned = settings.solc.filter(|version| requirement.allows(version));
            settings.solc = pinned.or_else(|| Solc::choose(&|version| requirement.allows(version)));
        }
        settings
    }
}

/// Certora and older compilers take 32 bits, and the optimiser's choices have settled long before.
pub(super) fn clamp_runs(runs: u64) -> u32 {
    runs.try_into().unwrap_or(u32::MAX)
}

fn read<T: Default>(
    path: &Path,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, Error> {
    if !path.exists() {
        return Ok(T::default());
    }
    read_text(path)
        .and_then(|text| parse(&text))
        .map_err(|problem| Error::file(path, problem.trim_end()))
}

fn remappings<'a>(lines: impl Iterator<Item = &'a str>) -> Result<Vec<Remapping>, String> {
    lines
        .map(|line| Remapping::parse_foundry(line).map_err(|error| error.to_string()))
        .collect()
}

fn glob(pattern: &str) -> Result<GlobMatcher, String> {
    let glob = Glob::new(pattern.trim_start_matches("./")).map_err(|error| error.to_string())?;
    Ok(glob.compile_matcher())
}
