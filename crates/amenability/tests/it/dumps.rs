//! Dumps in the form that `certoraRun --dump_asts` writes.

use std::fs::{self, File};
use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;

use proviso_amenability::{Report, Request, Rules, assess};
use proviso_tools::{DEFAULT_SOLC, Solc};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::{VAULT, folder, request, scored, signal, tangle};

const FOUND: &str = ".certora_internal/run/.asts.json";

/// Made in a container, with one source in two units, and a Vyper file.
static DUMP: LazyLock<Value> = LazyLock::new(|| {
    let unit = |sources: Value| {
        let request = json!({"language": "Solidity", "sources": sources, "settings": {"outputSelection": {"*": {"": ["ast"]}}}});
        let answer = Solc::exact(&DEFAULT_SOLC)
            .unwrap()
            .standard_json(request.to_string().as_bytes())
            .unwrap();
        let answer: Value = serde_json::from_slice(&answer).unwrap();
        let sources = answer["sources"].as_object().unwrap().iter();
        Value::from_iter(
            sources.map(|(name, source)| (name.clone(), flatten(&source["ast"], Map::new()))),
        )
    };
    let (tangle, vault) = (json!({"content": tangle()}), json!({"content": VAULT}));
    json!({
        "src/Tangle.sol": unit(json!({"/work space/src/Tangle.sol": tangle})),
        "src/Vault.sol": unit(json!({"/work space/src/Vault.sol": vault, "src/Tangle.sol": tangle})),
        "src/Pool.vy": {"src/Pool.vy": {"1": {"ast_type": "Module"}}},
    })
});

fn flatten(value: &Value, mut index: Map<String, Value>) -> Map<String, Value> {
    if value["id"].is_i64() {
        index.insert(value["id"].to_string(), value.clone());
    }
    let fields = value.as_object().into_iter().flat_map(Map::values);
    fields
        .chain(value.as_array().into_iter().flatten())
        .fold(index, |index, child| flatten(child, index))
}

fn project() -> TempDir {
    folder(&[
        ("src/Tangle.sol", &tangle()),
        ("src/Vault.sol", VAULT),
        (FOUND, &DUMP.to_string()),
    ])
}

fn named(root: &Path, dump: &str) -> Request {
    Request {
        dumps: vec![root.join(dump)],
        ..request(root)
    }
}

fn scores(report: &Report) -> Value {
    json!([report.scores, report.evidence, report.contracts_analyzed])
}

#[test]
fn a_dump_scores_as_our_own_compile_does() {
    let root = project();
    let (given, found) = (scored(&named(root.path(), FOUND)), scored(&request(&root)));
    assert_eq!(
        found.notes[0],
        format!("only the sources in {FOUND} were scored")
    );
    fs::remove_file(root.path().join(FOUND)).unwrap();
    let compiled = scored(&request(&root));
    assert_eq!(
        (scores(&given), scores(&found)),
        (scores(&compiled), scores(&compiled))
    );
    assert_eq!((given.confidence, compiled.confidence), (0.55, 0.6));
}

#[test]
fn a_stale_dump_is_passed_over_or_flagged() {
    let root = project();
    let path = root.path().join("src/Vault.sol");
    fs::write(&path, format!("contract New {{}}\n{VAULT}")).unwrap();
    File::open(path)
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    let found = scored(&request(&root));
    assert_eq!(
        found.notes,
        [format!(
            "{FOUND} was not used: src/Vault.sol has changed since"
        )]
    );
    assert_eq!(found.contracts_analyzed, ["New", "Tangle", "Vault"]);
    let given = scored(&named(root.path(), FOUND));
    assert!(
        given
            .notes
            .iter()
            .any(|note| note.starts_with("src/Vault.sol has changed"))
    );
}

#[test]
fn a_missing_source_has_no_lines_but_still_a_length() {
    let root = project();
    fs::remove_file(root.path().join("src/Tangle.sol")).unwrap();
    let mut dump = DUMP.clone();
    let stretched = |node: &mut Value| {
        let functions = node["nodes"][1]["nodes"].as_array_mut().unwrap();
        functions.last_mut().unwrap()["src"] = json!("2000:16000:0");
    };
    let nodes = dump["src/Tangle.sol"]["/work space/src/Tangle.sol"]
        .as_object_mut()
        .unwrap();
    nodes
        .values_mut()
        .filter(|node| node["nodeType"] == "SourceUnit")
        .for_each(stretched);
    fs::write(root.path().join(FOUND), dump.to_string()).unwrap();

    let report = scored(&named(root.path(), FOUND));
    assert!(
        report
            .evidence
            .iter()
            .all(|item| item.line == 0 && item.file == "src/Tangle.sol")
    );
    assert_eq!(signal(&report, "function_length").raw["max_lines"], 400);
}

#[test]
fn missing_and_corrupt_dumps_have_their_codes() {
    let whole = DUMP.to_string();
    let deep = format!(
        r#"{{"u": {{"A.sol": {{"1": {{"nodeType": "SourceUnit", "nodes": {}{}}}}}}}}}"#,
        "[".repeat(1 << 20),
        "]".repeat(1 << 20)
    );
    let root = folder(&[
        ("cut", &whole[..whole.len() / 2]),
        ("empty", ""),
        ("other", "[1]"),
        ("bare", "{}"),
        ("deep", &deep),
    ]);
    let code = |dump| {
        assess(&named(root.path(), dump), &Rules::default())
            .unwrap_err()
            .code()
    };
    assert_eq!(code("absent"), Some("no-ast-dump"));
    for dump in ["cut", "empty", "other", "bare", "deep"] {
        assert_eq!(code(dump), Some("bad-ast-dump"), "{dump}");
    }
}

/// Replaces about one value in `rarity`.
fn scramble(value: &mut Value, random: &mut fastrand::Rng, rarity: u32) {
    let kinds = [
        "ContractDefinition",
        "FunctionDefinition",
        "ForStatement",
        "Identifier",
        "YulFunctionCall",
        "Novel",
    ];
    if random.u32(..rarity) == 0 {
        *value = match random.u8(..4) {
            _ if value.is_number() => json!(random.i64(-2..400)),
            0 => json!(random.choice(kinds)),
            1 => json!([random.i64(..400)]),
            2 => json!(format!("{}:{}:0", random.usize(..9000), random.usize(..))),
            _ => Value::Null,
        };
    }
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| scramble(item, random, rarity)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| scramble(field, random, rarity)),
        _ => {}
    }
}

#[test]
fn scrambled_trees_never_panic() {
    let root = project();
    let nodes = DUMP["src/Vault.sol"]["src/Tangle.sol"].as_object().unwrap();
    let unit = nodes
        .values()
        .find(|node| node["nodeType"] == "SourceUnit")
        .unwrap();
    let mut random = fastrand::Rng::with_seed(8);
    let mut scores = 0;
    for round in 0..100 {
        let mut unit = unit.clone();
        scramble(&mut unit, &mut random, [20, 200][round % 2]);
        fs::write(
            root.path().join(FOUND),
            json!({"u": {"src/Tangle.sol": {"1": unit}}}).to_string(),
        )
        .unwrap();
        if let Ok(report) = assess(&named(root.path(), FOUND), &Rules::default()) {
            assert!((0.0..=1.0).contains(&report.scores.weighted_score));
            scores += 1;
        }
    }
    assert!(scores > 50, "{scores}");
}
