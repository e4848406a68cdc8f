//! What a model may answer, and the schemas that tell it so.
//!
//! Codex takes only strict schemas: each field is required, and there are no free-form maps.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::Failure;

/// No spec is longer, and the rest of a reply is shorter still.
const MAX_BYTES: usize = proviso_cvl::MAX_FILE_BYTES;

pub(crate) trait Reply: DeserializeOwned {
    fn schema() -> Value;

    /// A CLI may ignore the schema, so the reply is checked here too.
    fn parse(text: &str) -> Result<Self, Failure> {
        let malformed = |why: &dyn std::fmt::Display| Failure::Malformed(why.to_string());
        if text.len() > MAX_BYTES {
            return Err(malformed(&format!("it is over {} MiB", MAX_BYTES >> 20)));
        }
        let fields: Map<String, Value> = serde_json::from_str(text).map_err(|it| malformed(&it))?;
        let given = fields.into_iter().filter(|(_, value)| !value.is_null());
        serde_json::from_value(Value::Object(given.collect())).map_err(|it| malformed(&it))
    }
}

pub(crate) fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    let names = fields.each_ref().map(|(name, _)| *name);
    let properties = Map::from_iter(fields.map(|(name, schema)| (name.to_owned(), schema)));
    json!({"type": "object", "properties": properties, "required": names[..], "additionalProperties": false})
}

pub(crate) fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

pub(crate) fn string(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

/// A step of `deep` whose answer only the next step reads.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Notes {
    pub notes: String,
}

impl Reply for Notes {
    fn schema() -> Value {
        object([("notes", string("Your answer, in Markdown"))])
    }
}

/// A spec, with what it needs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Writing {
    pub methods_block: String,
    pub rules_block: String,
    pub invariants_block: String,
    pub harness_needed: bool,
    pub harness_source: String,
    pub conf_tuning: Vec<Setting>,
    pub blocked_by: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setting {
    pub key: String,
    pub value: Value,
}

impl Reply for Writing {
    fn schema() -> Value {
        let setting = object([
            ("key", string("A conf key")),
            ("value", string("Its value")),
        ]);
        object([
            (
                "methods_block",
                string("`methods { ... }`, then any ghosts, hooks, definitions and functions"),
            ),
            ("rules_block", string("The rules, in CVL")),
            ("invariants_block", string("The invariants, in CVL")),
            ("harness_needed", json!({"type": "boolean"})),
            ("harness_source", string("A whole Solidity file, or empty")),
            ("conf_tuning", list(setting)),
            (
                "blocked_by",
                string("Empty, unless you write no property: then say why"),
            ),
        ])
    }
}
