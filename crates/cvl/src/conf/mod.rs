//! Conf files: which contracts and which spec to check, and under what settings.

mod keys;
mod read;
mod write;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A conf file. Paths are relative to the folder that the run starts in.
///
/// `Display` gives the file's text. The serde form is for caches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conf {
    pub files: Vec<ConfFile>,
    /// The main contract, from `verify`.
    pub contract: String,
    /// The spec, from `verify`.
    pub spec: PathBuf,
    pub msg: Option<String>,

    /// Remappings, each `prefix=path`.
    pub packages: Vec<String>,
    pub packages_path: Option<String>,
    /// A compiler's name, such as `solc8.25`. It chooses a version and is never run.
    pub solc: PerContract<String>,
    /// Optimiser runs.
    pub solc_optimize: PerContract<u32>,
    pub solc_via_ir: PerContract<bool>,
    pub solc_evm_version: PerContract<String>,

    /// Certora needs it to see ERC-7201 namespaces. Proviso always does.
    pub storage_extension_annotation: bool,
    pub link: Vec<Link>,
    /// Links for every struct member of that name in the contract's storage.
    pub struct_link: Vec<Link>,
    /// Contracts at fixed addresses: the name and the number as written.
    pub address: Vec<(String, String)>,
    pub contract_extensions: Vec<Extension>,
    pub contract_extensions_override: bool,

    pub rule: Vec<String>,
    pub exclude_rule: Vec<String>,
    pub method: Vec<String>,
    pub exclude_method: Vec<String>,
    pub parametric_contracts: Vec<String>,
    pub include_empty_fallback: bool,
    pub rule_sanity: Sanity,
    pub multi_assert_check: bool,
    pub independent_satisfy: bool,

    pub loop_iter: Option<u32>,
    pub optimistic_loop: bool,
    pub hashing_length_bound: Option<u32>,
    pub optimistic_hashing: bool,
    pub optimistic_fallback: bool,
    pub contract_recursion_limit: Option<u32>,
    pub optimistic_contract_recursion: bool,
    pub summary_recursion_limit: Option<u32>,
    pub optimistic_summary_recursion: bool,
    pub auto_dispatcher: bool,
    /// From `prover_args`: an invariant's base case starts with every contract's storage empty.
    pub all_contracts_zeroed: bool,
    /// Seconds.
    pub smt_timeout: Option<u32>,

    /// Keys and prover flags that change what the spec means and that Proviso does not implement.
    pub unsupported: Vec<String>,
}

/// An entry of `files`: `path` or `path:Contract`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConfFile {
    pub path: PathBuf,
    /// The file's stem unless the entry names another.
    pub contract: String,
}

/// `Contract:field=Target`. The field may be a slot number, and the target an address.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Link {
    pub contract: String,
    pub field: String,
    pub target: String,
}

/// `base` answers the methods of `extension` by delegating to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extension {
    pub base: String,
    pub extension: String,
    pub exclude: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sanity {
    None,
    #[default]
    Basic,
    Advanced,
}

/// A compiler setting, given once or by a map from contract names and path patterns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PerContract<T> {
    pub all: Option<T>,
    /// The first match counts.
    pub map: Vec<(String, T)>,
}

impl<T> PerContract<T> {
    pub fn all(value: T) -> Self {
        PerContract {
            all: Some(value),
            map: Vec::new(),
        }
    }

    pub fn get(&self, file: &ConfFile) -> Option<&T> {
        let path = file.path.to_string_lossy();
        let applies = |pattern: &str| {
            matches_pattern(pattern, &file.contract)
                || matches_pattern(
                    &pattern.trim_start_matches("./").replace("**/", "*"),
                    path.trim_start_matches("./"),
                )
        };
        self.map
            .iter()
            .find(|(pattern, _)| applies(pattern))
            .map(|(_, value)| value)
            .or(self.all.as_ref())
    }
}

/// Whether `text` matches a pattern in which `*` stands for any run of characters.
pub fn matches_pattern(pattern: &str, text: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = text
        .strip_prefix(prefix)
        .and_then(|text| text.strip_suffix(suffix));
    inside
        .and_then(|inside| {
            middle
                .split('*')
                .try_fold(inside, |left, part| Some(left.split_once(part)?.1))
        })
        .is_some()
}
