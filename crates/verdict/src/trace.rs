//! A concrete execution, told in source names. Values are text, so 256-bit numbers survive JSON.

use serde::{Deserialize, Serialize};

/// What confirmed that the execution really happens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Replay {
    #[default]
    Evm,
    /// The rule's own summaries stood in for some code.
    Summarised,
    /// Another verifier found it.
    External,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Counterexample {
    pub replay: Replay,
    pub calls: Vec<Call>,
    /// The rule's parameters, variables and ghosts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<NamedValue>,
    /// The storage that the execution reads or writes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub storage: Vec<StorageValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    /// `Contract.signature`, as in `Vault.withdraw(uint256,address)`.
    pub method: String,
    pub args: Vec<String>,
    /// The names of `args`, in order. A missing or empty name is not shown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub arg_names: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sender: Option<String>,
    /// The wei sent, when there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// The block's time, when it matters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timestamp: Option<String>,
    /// The block's number, when it matters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub returns: Vec<String>,
    pub reverted: bool,
    /// Zero for a transaction, more for a call made inside the one before it.
    pub depth: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NamedValue {
    pub name: String,
    pub value: String,
}

impl NamedValue {
    pub fn new(name: impl Into<String>, value: impl ToString) -> Self {
        Self {
            name: name.into(),
            value: value.to_string(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StorageValue {
    /// As in `Vault.balanceOf[0x1000]`.
    pub path: String,
    pub before: String,
    /// The final value, when it differs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

/// The assertion that an execution breaks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Failure {
    /// Its source text.
    pub assertion: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SourceLine {
    pub file: String,
    /// Counted from one.
    pub line: u32,
}
