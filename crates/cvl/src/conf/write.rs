//! A [`Conf`] as JSON that `certoraRun` accepts, with its defaults left out.

use std::fmt::{self, Display, Formatter};

use serde_json::{Value, json};

use super::{Conf, ConfFile, Link, PerContract, Sanity};

/// Every key that a conf is written with.
pub fn keys() -> Vec<String> {
    Conf::default()
        .entries()
        .into_iter()
        .map(|(key, _)| key.to_owned())
        .collect()
}

/// Certora reads numbers only from strings.
fn number(value: &Option<u32>) -> Value {
    json!(value.map(|value| value.to_string()))
}

fn links(links: &[Link]) -> Value {
    links
        .iter()
        .map(|link| format!("{}:{}={}", link.contract, link.field, link.target))
        .collect()
}

fn map<T>(setting: &PerContract<T>, value: impl Fn(&T) -> Value) -> Value {
    setting
        .map
        .iter()
        .map(|(key, entry)| (key.clone(), value(entry)))
        .collect()
}

impl Display for ConfFile {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.path.file_stem() == Some(self.contract.as_ref()) {
            true => write!(f, "{}", self.path.display()),
            false => write!(f, "{}:{}", self.path.display(), self.contract),
        }
    }
}

impl Conf {
    fn entries(&self) -> Vec<(&'static str, Value)> {
        let sanity = match self.rule_sanity {
            Sanity::None => "none",
            Sanity::Basic => "basic",
            Sanity::Advanced => "advanced",
        };
        let extensions_of = |base: &str| -> Value {
            let own = self
                .contract_extensions
                .iter()
                .filter(|entry| entry.base == base);
            own.map(|entry| json!({"extension": entry.extension, "exclude": entry.exclude}))
                .collect()
        };
        let extensions = self
            .contract_extensions
            .iter()
            .map(|entry| (entry.base.clone(), extensions_of(&entry.base)));
        vec![
            (
                "files",
                self.files.iter().map(ConfFile::to_string).collect(),
            ),
            (
                "verify",
                json!(format!("{}:{}", self.contract, self.spec.display())),
            ),
            ("link", links(&self.link)),
            ("struct_link", links(&self.struct_link)),
            (
                "address",
                self.address
                    .iter()
                    .map(|(contract, address)| format!("{contract}:{address}"))
                    .collect(),
            ),
            ("contract_extensions", extensions.collect()),
            (
                "contract_extensions_override",
                json!(self.contract_extensions_override),
            ),
            (
                "storage_extension_annotation",
                json!(self.storage_extension_annotation),
            ),
            ("packages", json!(self.packages)),
            ("packages_path", json!(self.packages_path)),
            ("solc", json!(self.solc.all)),
            ("compiler_map", map(&self.solc, |name| json!(name))),
            ("solc_optimize", number(&self.solc_optimize.all)),
            (
                "solc_optimize_map",
                map(&self.solc_optimize, |runs| number(&Some(*runs))),
            ),
            ("solc_via_ir", json!(self.solc_via_ir.all)),
            ("solc_via_ir_map", map(&self.solc_via_ir, |on| json!(on))),
            ("solc_evm_version", json!(self.solc_evm_version.all)),
            (
                "solc_evm_version_map",
                map(&self.solc_evm_version, |name| json!(name)),
            ),
            ("rule", json!(self.rule)),
            ("exclude_rule", json!(self.exclude_rule)),
            ("method", json!(self.method)),
            ("exclude_method", json!(self.exclude_method)),
            ("parametric_contracts", json!(self.parametric_contracts)),
            ("include_empty_fallback", json!(self.include_empty_fallback)),
            ("rule_sanity", json!(sanity)),
            ("multi_assert_check", json!(self.multi_assert_check)),
            ("independent_satisfy", json!(self.independent_satisfy)),
            ("loop_iter", number(&self.loop_iter)),
            ("optimistic_loop", json!(self.optimistic_loop)),
            ("hashing_length_bound", number(&self.hashing_length_bound)),
            ("optimistic_hashing", json!(self.optimistic_hashing)),
            ("optimistic_fallback", json!(self.optimistic_fallback)),
            (
                "contract_recursion_limit",
                number(&self.contract_recursion_limit),
            ),
            (
                "optimistic_contract_recursion",
                json!(self.optimistic_contract_recursion),
            ),
            (
                "summary_recursion_limit",
                number(&self.summary_recursion_limit),
            ),
            (
                "optimistic_summary_recursion",
                json!(self.optimistic_summary_recursion),
            ),
            ("auto_dispatcher", json!(self.auto_dispatcher)),
            ("smt_timeout", number(&self.smt_timeout)),
            (
                "prover_args",
                self.all_contracts_zeroed
                    .then(|| format!("{} true", super::keys::ALL_ZEROED))
                    .into_iter()
                    .collect(),
            ),
            ("msg", json!(self.msg)),
        ]
    }
}

impl Display for Conf {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let absent = [json!(null), json!(false), json!([]), json!({})];
        let entries = self
            .entries()
            .into_iter()
            .filter(|(_, value)| !absent.contains(value));
        let lines: Vec<String> = entries
            .map(|(key, value)| format!("\"{key}\": {value:#}"))
            .collect();
        writeln!(f, "{{\n  {}\n}}", lines.join(",\n").replace('\n', "\n  "))
    }
}
