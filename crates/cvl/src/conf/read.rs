//! JSON5 into a [`Conf`]. Every key is honoured, known to be mere tuning, or reported.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::keys::{self, lists};
use super::{Conf, ConfFile, Extension, Link, PerContract, Sanity};
use crate::source::read_text;
use crate::{Error, MAX_FILE_BYTES, closest};

const MAX_NESTING: usize = 32;
const MAX_BASES: usize = 16;
const BASE: &str = "override_base_config";

/// A JSON value that keeps the order of keys. Numbers and booleans are text, since confs write them both ways.
#[derive(Clone, Debug)]
enum Json {
    Text(String),
    List(Vec<Json>),
    Object(Vec<(String, Json)>),
}

/// Reads one value, at this depth.
#[derive(Clone, Copy)]
struct Depth(usize);

impl<'de> de::DeserializeSeed<'de> for Depth {
    type Value = Json;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Json, D::Error> {
        if self.0 > MAX_NESTING {
            return Err(de::Error::custom(format!(
                "nested deeper than the limit of {MAX_NESTING}"
            )));
        }
        deserializer.deserialize_any(Depth(self.0 + 1))
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
        deserializer.deserialize_any(Depth(1))
    }
}

macro_rules! scalars {
    ($($method:ident $ty:ty),*) => {$(
        fn $method<E>(self, value: $ty) -> Result<Json, E> {
            Ok(Json::Text(value.to_string()))
        }
    )*};
}

impl<'de> Visitor<'de> for Depth {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string, number, boolean, list or object")
    }

    scalars!(visit_bool bool, visit_i64 i64, visit_u64 u64, visit_u128 u128, visit_f64 f64, visit_str &str);

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Json, A::Error> {
        std::iter::from_fn(|| list.next_element_seed(self).transpose())
            .collect::<Result<_, _>>()
            .map(Json::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Json, A::Error> {
        let mut seen = std::collections::HashSet::new();
        let mut entries = Vec::new();
        while let Some(key) = object.next_key::<String>()? {
            if !seen.insert(key.clone()) {
                return Err(de::Error::custom(format!("the key {key:?} is given twice")));
            }
            entries.push((key, object.next_value_seed(self)?));
        }
        Ok(Json::Object(entries))
    }
}

type Read<T> = Result<T, String>;

impl Json {
    fn text(&self) -> Read<String> {
        match self {
            Json::Text(text) => Ok(text.clone()),
            _ => Err("must be a string".into()),
        }
    }

    fn flag(&self) -> Read<bool> {
        self.text()
            .ok()
            .and_then(|text| text.parse().ok())
            .ok_or_else(|| "must be true or false".into())
    }

    fn count(&self) -> Read<u32> {
        self.text()
            .ok()
            .and_then(|text| text.parse().ok())
            .ok_or_else(|| "must be a whole number".into())
    }

    /// Optimiser runs, where a bare flag means solc's default.
    fn runs(&self) -> Read<Option<u32>> {
        match self.text()?.as_str() {
            "true" | "" | "-1" => Ok(Some(200)),
            "false" => Ok(None),
            _ => self.count().map(Some),
        }
    }

    /// A list of strings, or one alone.
    fn texts(&self) -> Read<Vec<String>> {
        match self {
            Json::List(elements) => elements.iter().map(Json::text).collect(),
            one => one.text().map(|text| vec![text]),
        }
        .map_err(|_| "must be a list of strings".into())
    }

    fn each<T>(&self, form: &str, parse: impl Fn(&str) -> Option<T>) -> Read<Vec<T>> {
        let parse = |text: &String| {
            parse(text.trim()).ok_or_else(|| format!("has {text:?}; write it as {form}"))
        };
        self.texts()?.iter().map(parse).collect()
    }

    fn entries(&self) -> Read<&[(String, Json)]> {
        match self {
            Json::Object(entries) => Ok(entries),
            _ => Err("must be an object".into()),
        }
    }

    fn map<T>(&self, value: impl Fn(&Json) -> Read<T>) -> Read<Vec<(String, T)>> {
        self.entries()?
            .iter()
            .map(|(key, json)| Ok((key.clone(), value(json)?)))
            .collect()
    }
}

impl Conf {
    /// Reads a conf and the base confs that it overrides, whose paths start at `folder`.
    pub fn load(path: &Path, folder: &Path) -> Result<Conf, Error> {
        let mut entries = parse_entries(&read_text(path)?).map_err(in_file(path))?;
        for _ in 0..MAX_BASES {
            let Some(index) = entries.iter().position(|(key, _)| key == BASE) else {
                return Conf::from_entries(&entries).map_err(in_file(path));
            };
            let base = entries
                .remove(index)
                .1
                .text()
                .map_err(|why| in_file(path)(format!("`{BASE}` {why}")))?;
            let base = folder.join(base);
            let mut inherited = parse_entries(&read_text(&base)?).map_err(in_file(&base))?;
            inherited.retain(|(key, _)| entries.iter().all(|(own, _)| own != key));
            entries.extend(inherited);
        }
        Err(in_file(path)(format!(
            "`{BASE}` goes round in a circle, or through more than {MAX_BASES} files"
        )))
    }

    /// Parses a conf that has no base.
    pub fn parse(text: &str) -> Result<Conf, Error> {
        parse_entries(text)
            .and_then(|entries| Conf::from_entries(&entries))
            .map_err(Error)
    }

    fn from_entries(entries: &[(String, Json)]) -> Read<Conf> {
        let mut conf = Conf::default();
        for (key, value) in entries {
            conf.set(key, value)
                .map_err(|why| format!("`{key}` {why}"))?;
        }
        if conf.files.is_empty() {
            return Err("`files` must list the Solidity files to check".into());
        }
        if conf.contract.is_empty() {
            return Err("`verify` is missing; write it as \"Contract:path/to.spec\"".into());
        }
        if conf.files.iter().all(|file| file.contract != conf.contract) {
            let name = &conf.contract;
            return Err(format!(
                "`verify` names {name}, which is not in `files`; list it as \"path/to.sol:{name}\""
            ));
        }
        Ok(conf)
    }

    fn set(&mut self, key: &str, value: &Json) -> Read<()> {
        match key {
            "files" => self.files = value.each("path.sol or path.sol:Contract", file)?,
            "verify" => {
                let verify = value.each("Contract:path/to.spec", pair)?;
                let [(contract, spec)] = verify.as_slice() else {
                    return Err("must name one spec".into());
                };
                (self.contract, self.spec) = (contract.clone(), spec.into());
            }
            "msg" => self.msg = Some(value.text()?),
            "packages" => {
                self.packages = value.each("prefix=path", |text| {
                    text.contains('=').then(|| text.into())
                })?
            }
            "packages_path" => self.packages_path = Some(value.text()?),
            "solc" => self.solc.all = Some(value.text()?),
            "solc_map" | "compiler_map" => self.solc.map = value.map(Json::text)?,
            "solc_optimize" => self.solc_optimize.all = value.runs()?,
            "solc_optimize_map" => {
                self.solc_optimize = PerContract {
                    all: None,
                    map: value.map(Json::count)?,
                }
            }
            "solc_via_ir" | "solc_experimental_via_ir" => {
                self.solc_via_ir.all = Some(value.flag()?)
            }
            "solc_via_ir_map" => self.solc_via_ir.map = value.map(Json::flag)?,
            "solc_evm_version" => self.solc_evm_version.all = Some(value.text()?),
            "solc_evm_version_map" => self.solc_evm_version.map = value.map(Json::text)?,
            "link" => self.link = value.each("Contract:field=Target", link)?,
            "struct_link" => self.struct_link = value.each("Contract:member=Target", link)?,
            "address" => self.address = value.each("Contract:number", pair)?,
            "contract_extensions" => self.contract_extensions = extensions(value)?,
            "contract_extensions_override" => self.contract_extensions_override = value.flag()?,
            "rule" => self.rule = value.texts()?,
            "exclude_rule" => self.exclude_rule = value.texts()?,
            "method" => self.method = value.texts()?,
            "exclude_method" => self.exclude_method = value.texts()?,
            "parametric_contracts" => self.parametric_contracts = value.texts()?,
            "include_empty_fallback" => self.include_empty_fallback = value.flag()?,
            "rule_sanity" => {
                self.rule_sanity = match value.text()?.as_str() {
                    "none" => Sanity::None,
                    "basic" | "true" => Sanity::Basic,
                    "advanced" => Sanity::Advanced,
                    _ => return Err("must be none, basic or advanced".into()),
                }
            }
            "multi_assert_check" => self.multi_assert_check = value.flag()?,
            "independent_satisfy" => self.independent_satisfy = value.flag()?,
            "loop_iter" => self.loop_iter = Some(value.count()?),
            "optimistic_loop" => self.optimistic_loop = value.flag()?,
            "hashing_length_bound" => self.hashing_length_bound = Some(value.count()?),
            "optimistic_hashing" => self.optimistic_hashing = value.flag()?,
            "optimistic_fallback" => self.optimistic_fallback = value.flag()?,
            "contract_recursion_limit" => self.contract_recursion_limit = Some(value.count()?),
            "optimistic_contract_recursion" => self.optimistic_contract_recursion = value.flag()?,
            "summary_recursion_limit" => self.summary_recursion_limit = Some(value.count()?),
            "optimistic_summary_recursion" => self.optimistic_summary_recursion = value.flag()?,
            "storage_extension_annotation" => self.storage_extension_annotation = value.flag()?,
            "auto_dispatcher" => self.auto_dispatcher = value.flag()?,
            "smt_timeout" => self.smt_timeout = Some(value.count()?),
            "prover_args" => {
                for flag in flags(&value.texts()?.join(" ")) {
                    self.all_contracts_zeroed |= flag == keys::ALL_ZEROED;
                    self.unsupported.extend(
                        lists(keys::UNSUPPORTED_FLAGS, &flag)
                            .then(|| format!("prover_args {flag}")),
                    );
                }
            }
            _ if lists(keys::TUNING, key) => {}
            _ if lists(keys::UNSUPPORTED, key) => {
                if !value
                    .text()
                    .is_ok_and(|text| text == "false" || text == "0")
                {
                    self.unsupported.push(key.to_owned());
                }
            }
            _ => return Err(unknown_key(key)),
        }
        Ok(())
    }
}

fn in_file(path: &Path) -> impl Fn(String) -> Error {
    move |why| Error(format!("{}: {why}", path.display()))
}

fn parse_entries(text: &str) -> Read<Vec<(String, Json)>> {
    if text.len() > MAX_FILE_BYTES {
        return Err(format!(
            "the conf is over the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        ));
    }
    match json5::from_str(text).map_err(|error| format!("not valid JSON5: {error}"))? {
        Json::Object(entries) => Ok(entries),
        _ => Err("a conf must be one JSON object".into()),
    }
}

fn unknown_key(key: &str) -> String {
    let honoured = super::write::keys();
    let known = [keys::TUNING, keys::UNSUPPORTED, BASE]
        .into_iter()
        .flat_map(str::split_whitespace);
    match closest(key, known.chain(honoured.iter().map(String::as_str))) {
        Some(nearest) => format!("is not a conf key; did you mean `{nearest}`?"),
        None => "is not a conf key".into(),
    }
}

/// Each word, as `-flag=false` if `false` follows it.
fn flags(args: &str) -> Vec<String> {
    let words: Vec<&str> = args
        .split([' ', '='])
        .filter(|word| !word.is_empty())
        .collect();
    let suffix = |index: usize| {
        if words.get(index + 1) == Some(&"false") {
            "=false"
        } else {
            ""
        }
    };
    words
        .iter()
        .enumerate()
        .map(|(index, word)| format!("{word}{}", suffix(index)))
        .collect()
}

fn pair(text: &str) -> Option<(String, String)> {
    let (left, right) = text.split_once(':')?;
    (!left.is_empty() && !right.is_empty())
        .then(|| (left.trim().to_owned(), right.trim().to_owned()))
}

fn file(text: &str) -> Option<ConfFile> {
    let (path, contract) = match text.rsplit_once(':') {
        Some(named) => named,
        None => (text, Path::new(text).file_stem()?.to_str()?),
    };
    (!contract.is_empty()).then(|| ConfFile {
        path: PathBuf::from(path),
        contract: contract.to_owned(),
    })
}

fn link(text: &str) -> Option<Link> {
    let (contract, rest) = pair(text)?;
    let (field, target) = rest.split_once('=')?;
    Some(Link {
        contract,
        field: field.trim().to_owned(),
        target: target.trim().to_owned(),
    })
}

fn extensions(value: &Json) -> Read<Vec<Extension>> {
    let mut all = Vec::new();
    for (base, list) in value.entries()? {
        let Json::List(list) = list else {
            return Err("must map each contract to a list".into());
        };
        for entry in list {
            let entry = entry.entries()?;
            let field = |name: &str| {
                entry
                    .iter()
                    .find(|(key, _)| key == name)
                    .map(|(_, value)| value)
            };
            let extension = field("extension")
                .ok_or("has an entry without `extension`")?
                .text()?;
            let exclude = field("exclude")
                .map(Json::texts)
                .transpose()?
                .unwrap_or_default();
            all.push(Extension {
                base: base.clone(),
                extension,
                exclude,
            });
        }
    }
    Ok(all)
}
