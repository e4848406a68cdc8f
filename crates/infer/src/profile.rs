//! What is usually true of a kind of protocol. Each profile is a data file under `profiles/`.
//!
//! A profile goes by names, so it only ranks guesses and adds some. They are tested and proved like any other.

use std::sync::LazyLock;

use proviso_project::Contract;
use serde::Deserialize;

use crate::names;

const MOST_CHOSEN: usize = 4;
/// How many of its keywords a contract must use for a profile to be chosen.
const LEAST_MATCHES: usize = 3;

macro_rules! files {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../profiles/", $name, ".toml")))),*]
    };
}

static PROFILES: LazyLock<Vec<Profile>> = LazyLock::new(|| {
    let files = files![
        "access-control" "algo-stables" "amm" "auction" "bridge" "cdp" "cross-chain" "derivatives" "governance"
        "launchpad" "lending" "liquid-staking" "liquidity-manager" "nft" "oracle" "prediction-market" "privacy"
        "rwa" "staking" "staking-pool" "synthetics" "vault" "yield" "yield-aggregator"
    ];
    let parse = |(name, text): (&str, &str)| Profile {
        name: name.into(),
        ..toml::from_str(text).expect("a test reads every profile")
    };
    files.map(parse).into()
});

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    #[serde(skip)]
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The kind of protocol, in a few words.
    pub summary: String,
    /// What usually holds of it, one sentence each.
    pub guidance: Vec<String>,
    keywords: Vec<String>,
    /// The families whose guesses are tried first.
    pub(crate) favours: Vec<String>,
    pub(crate) candidates: Vec<Template>,
}

/// A guess about each field whose name has one of some words.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Template {
    pub shape: Shape,
    pub field: Vec<String>,
    #[serde(default)]
    pub other: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Shape {
    NeverFalls,
    /// A flag is never cleared.
    StaysSet,
    /// It never changes once it is not zero.
    SetOnce,
    /// It is never above the other field.
    AtMost,
    /// It and the other field are never both set.
    Excludes,
}

#[derive(Debug, thiserror::Error)]
#[error("there is no protocol profile `{0}`; choose from {names}", names = all_names())]
pub struct UnknownProfile(pub String);

fn all_names() -> String {
    let names: Vec<&str> = PROFILES.iter().map(|profile| &*profile.name).collect();
    names.join(", ")
}

impl Profile {
    pub fn all() -> &'static [Self] {
        &PROFILES
    }

    /// Case, `-` and `_` make no difference.
    pub fn named(name: &str) -> Result<&'static Self, UnknownProfile> {
        let plain = |name: &str| name.trim().replace(['-', '_'], "").to_ascii_lowercase();
        let is_it = |profile: &&Self| {
            let mut names = profile.aliases.iter().chain([&profile.name]);
            names.any(|own| plain(own) == plain(name))
        };
        let found = PROFILES.iter().find(is_it);
        found.ok_or_else(|| UnknownProfile(name.into()))
    }

    /// Those whose keywords the contract's names use most, best first.
    pub fn chosen_for(contract: &Contract) -> Vec<&'static Self> {
        let functions = contract.abi.functions().map(|function| &function.name);
        let variables = contract.storage.variables.iter().map(|it| &it.name);
        let all = functions.chain(variables).chain([&contract.name]);
        Self::matching(&all.flat_map(|name| names::words(name)).collect::<Vec<_>>())
    }

    fn matching(words: &[String]) -> Vec<&'static Self> {
        let matches = |profile: &Self| {
            let used = |keyword: &&String| words.contains(keyword);
            profile.keywords.iter().filter(used).count()
        };
        let mut chosen: Vec<&Self> = PROFILES.iter().collect();
        chosen.retain(|profile| matches(profile) >= LEAST_MATCHES);
        chosen.sort_by_key(|profile| std::cmp::Reverse(matches(profile)));
        chosen.truncate(MOST_CHOSEN);
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_is_listed_and_favours_real_families() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/profiles");
        assert_eq!(std::fs::read_dir(folder).unwrap().count(), PROFILES.len());
        for family in PROFILES.iter().flat_map(|profile| &profile.favours) {
            assert!(crate::families::is_family(family), "{family}");
        }
    }

    #[test]
    fn names_ignore_case_and_separators() {
        let found = ["Access", "CROSS_CHAIN", "yieldAggregator"].map(Profile::named);
        let names = found.map(|profile| &*profile.unwrap().name);
        assert_eq!(names, ["access-control", "cross-chain", "yield-aggregator"]);
        let error = Profile::named("vaults").unwrap_err().to_string();
        assert!(error.contains("`vaults`") && error.contains("vault, yield"));
    }

    #[test]
    fn a_profile_needs_several_keywords() {
        let chosen = |names: &str| -> Vec<&str> {
            let words: Vec<String> = names.split(' ').flat_map(names::words).collect();
            let profiles = Profile::matching(&words).into_iter();
            profiles.map(|profile| &*profile.name).collect()
        };
        assert_eq!(chosen("placeBid settleLot highestBidder"), ["auction"]);
        assert!(chosen("placeBid transfer").is_empty());
    }
}
