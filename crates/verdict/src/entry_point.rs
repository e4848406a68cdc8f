//! The ways in which a contract's state can be changed from outside.

use serde::{Deserialize, Serialize};

/// A function that may change state. The results say which properties cover it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct EntryPoint {
    pub contract: String,
    /// `Contract.signature`, as in a result.
    pub method: String,
    /// The checks on the caller that its code shows. None means that anyone may call.
    pub guards: Vec<String>,
    /// The state variables that it may write, and then its other effects in brackets.
    pub writes: Vec<String>,
    pub payable: bool,
}
