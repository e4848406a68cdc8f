//! Our storage layouts against solc's, on seeded random types.

use fastrand::Rng;
use proviso_project::{Layout, Settings, StorageKind, TypeId, Variable, Version, compile_source};
use proviso_tools::{DEFAULT_SOLC, Solc};
use serde_json::{Value, json};

const KEYS: [&str; 10] = [
    "bool", "address", "uint8", "uint64", "uint136", "uint", "int24", "int256", "bytes1", "bytes17",
];
const OTHER_VALUES: [&str; 5] = [
    "address payable",
    "Side",
    "Base",
    "function() external",
    "function() internal",
];
const STRUCTS: usize = 12;

/// A type that holds in place only the first `structs` structs. Any may be behind a mapping.
fn random_type(random: &mut Rng, structs: usize, depth: usize) -> String {
    let key = random.choice(KEYS).unwrap();
    match random.usize(..if depth == 0 { 7 } else { 12 }) {
        0 => random.choice(OTHER_VALUES).unwrap().to_owned(),
        1 => random.choice(["string", "bytes"]).unwrap().to_owned(),
        2 if structs > 0 => format!("S{}", random.usize(..structs)),
        7 => format!(
            "mapping({key} => {})",
            random_type(random, STRUCTS, depth - 1)
        ),
        8 => format!("{}[]", random_type(random, STRUCTS, depth - 1)),
        9.. => format!(
            "{}[{} + 1]",
            random_type(random, structs, depth - 1),
            random.usize(..40)
        ),
        _ => key.to_owned(),
    }
}

fn random_source(seed: u64, heading: &str, extra: &str) -> String {
    let mut random = Rng::with_seed(seed);
    let mut fields = |prefix: &str, count: usize, structs: usize| -> String {
        (0..count)
            .map(|n| format!("{} {prefix}{n};\n", random_type(&mut random, structs, 2)))
            .collect()
    };
    let structs: String = (0..STRUCTS)
        .map(|n| format!("struct S{n} {{ {} }}\n", fields("m", 1 + n % 7, n)))
        .collect();
    let (inherited, own) = (fields("a", 40, STRUCTS), fields("b", 40, STRUCTS));
    format!(
        "contract Base {{ enum Side {{ Buy, Sell }} uint constant K = 1; {structs} {inherited} }}
         contract Main is Base {heading} {{ {own} {extra} }}"
    )
}

fn solc_output(source: &str, version: &Version) -> Value {
    let request = json!({
        "language": "Solidity",
        "sources": {"A": {"content": source}},
        "settings": {"outputSelection": {"A": {"Main": ["storageLayout", "transientStorageLayout"]}}},
    });
    let answer = Solc::exact(version)
        .unwrap()
        .standard_json(request.to_string().as_bytes())
        .unwrap();
    serde_json::from_slice::<Value>(&answer).unwrap()["contracts"]["A"]["Main"].take()
}

struct Comparison<'a> {
    ours: &'a Layout,
    types: &'a Value,
    seen: Vec<TypeId>,
}

impl Comparison<'_> {
    fn variables(&mut self, ours: &[Variable], theirs: &Value) {
        assert_eq!(ours.len(), theirs.as_array().unwrap().len());
        for (ours, theirs) in ours.iter().zip(theirs.as_array().unwrap()) {
            assert_eq!(
                json!([ours.name, ours.slot.to_string(), ours.offset]),
                json!([theirs["label"], theirs["slot"], theirs["offset"]])
            );
            self.types(ours.ty, &theirs["type"]);
        }
    }

    fn types(&mut self, id: TypeId, name: &Value) {
        let (ours, theirs) = (&self.ours[id], &self.types[name.as_str().unwrap()]);
        assert_eq!(
            json!([ours.label, ours.bytes.to_string()]),
            json!([theirs["label"], theirs["numberOfBytes"]])
        );
        if self.seen.contains(&id) {
            return;
        }
        self.seen.push(id);
        let encoding = match &ours.kind {
            StorageKind::Value(_) => "inplace",
            StorageKind::Bytes => "bytes",
            StorageKind::Struct(members) => {
                self.variables(members, &theirs["members"]);
                "inplace"
            }
            StorageKind::Mapping { key, value } => {
                self.types(*key, &theirs["key"]);
                self.types(*value, &theirs["value"]);
                "mapping"
            }
            StorageKind::Array { element } => {
                self.types(*element, &theirs["base"]);
                "dynamic_array"
            }
            StorageKind::FixedArray { element, length } => {
                assert!(ours.label.ends_with(&format!("[{length}]")));
                self.types(*element, &theirs["base"]);
                "inplace"
            }
        };
        assert_eq!(theirs["encoding"], encoding);
    }
}

fn assert_same(ours: &Layout, theirs: &Value) {
    let mut comparison = Comparison {
        ours,
        types: &theirs["types"],
        seen: Vec::new(),
    };
    comparison.variables(&ours.variables, &theirs["storage"]);
}

#[test]
fn storage_and_transient_layouts_match_solc() {
    let extra =
        "type Tick is int24; Tick tick; mapping(Tick at => Side side) named; uint immutable i = 1;
        uint128 transient t0; Tick transient t1; address transient t2; Side transient t3;";
    for (seed, heading) in [(1, ""), (2, ""), (3, "layout at 2**200 + 5")] {
        let source = random_source(seed, heading, extra);
        let (build, theirs) = (crate::build(&source), solc_output(&source, &DEFAULT_SOLC));
        let main = build.contract("Main").unwrap();
        assert_same(&main.storage, &theirs["storageLayout"]);
        assert_same(&main.transient, &theirs["transientStorageLayout"]);
    }
}

#[test]
fn layouts_match_from_the_first_solc_that_reports_them_and_before() {
    let source = random_source(4, "", "");
    let theirs = solc_output(&source, &Version::new(0, 5, 13));
    for patch in [13, 12] {
        let settings = Settings {
            solc: Some(Version::new(0, 5, patch)),
            ..Settings::default()
        };
        let build = compile_source(&source, &settings).unwrap();
        assert_same(
            &build.contract("Main").unwrap().storage,
            &theirs["storageLayout"],
        );
    }
}
