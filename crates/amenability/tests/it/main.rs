//! Scores real sources, compiled by the real compiler.

mod counting;
mod dumps;
mod levels;
mod recursion;

use std::fs;
use std::path::Path;

use proviso_amenability::{Report, Request, Rules, Score, assess, explain, hazards};
use proviso_project::{Settings, compile_source};
use proviso_verdict::{Outcome, PropertyResult, Reason};
use serde_json::{Value, json};
use tempfile::TempDir;

const VAULT: &str = include_str!("../fixtures/Vault.sol");

fn tangle() -> String {
    include_str!("../fixtures/Tangle.sol")
        .replace("// The test pads this body.", &"items.pop();\n".repeat(192))
}

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn request(root: impl AsRef<Path>) -> Request {
    Request {
        project: root.as_ref().to_owned(),
        ..Request::default()
    }
}

fn scored(request: &Request) -> Report {
    assess(request, &Rules::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn score(source: &str) -> Report {
    let root = folder(&[("src/A.sol", source)]);
    scored(&request(&root))
}

fn signal<'a>(report: &'a Report, name: &str) -> &'a Score {
    report
        .scores
        .sub_scores
        .iter()
        .find(|score| score.signal == name)
        .unwrap()
}

/// Checks that the evidence of these signals is exactly what the `expect` comments say.
#[track_caller]
fn assert_marked(source: &str, report: &Report, is_checked: impl Fn(&str) -> bool) {
    let marks = (1..)
        .zip(source.lines())
        .filter_map(|(line, text)| Some((line, text.split_once("// expect ")?.1.to_owned())));
    let items = report
        .evidence
        .iter()
        .filter(|item| is_checked(item.signal));
    let mut found: Vec<_> = items
        .map(|item| {
            (
                item.line,
                format!("{} {:?}", item.signal, item.severity).to_lowercase(),
            )
        })
        .collect();
    found.sort();
    assert_eq!(found, marks.collect::<Vec<_>>());
}

#[test]
fn one_contract_trips_every_signal_at_exact_lines() {
    let report = score(&tangle());
    assert_marked(&tangle(), &report, |_| true);
    let found: Value = report
        .scores
        .sub_scores
        .iter()
        .map(|it| (it.signal, json!([it.score, it.raw])))
        .collect();
    let expected = json!({
        "asm_density": [0.7938, {"functions": 8, "functions_with_asm": 1, "scoped_asm_helpers": 0,
            "weighted_asm_functions": 0.55, "asm_blocks": 1, "untyped_asm_blocks": 0}],
        "asm_fp_manipulation": [0.45, {"fp_writes": 1, "interwoven_fp_writes": 1, "scratch_writes": 1}],
        "asm_trampoline": [0.725, {"asm_delegatecalls": 1, "asm_calls": 1, "solidity_delegatecalls": 0,
            "weighted_hard_forwarding": 0.55}],
        "bitmask_style": [0.9567, {"bit_ops": 8, "inline_bit_ops": 8, "accessor_bit_ops": 0,
            "mask_literals": 1, "inline_ratio": 1.0}],
        "function_length": [0.9, {"functions": 8, "max_lines": 195, "p90_lines": 195, "flagged": 1}],
        "unchecked_nonlinear": [0.974, {"sites": 1}],
        "mixed_theory": [0.9417, {"flagged_functions": 1,
            "per_function": {"Tangle.blend": {"bit_ops": 3, "nonlinear_ops": 3}}}],
        "curated_summary_hits": [0.55, {"curated_hits": [], "hand_rolled": ["Tangle.mulDiv"]}],
        "storage_packing": [0.5, {"computed_slot_accesses": 2, "literal_slot_accesses": 2}],
        "mutual_recursion": [0.235, {"recursive_clusters": 1, "loop_entered_clusters": 1, "reachable_clusters": 1,
            "clusters_in_dependencies": 0, "largest_cluster": 2, "functions_in_cycles": 2}],
        "external_call_surface": [0.95, {"low_level_calls": 1, "try_statements": 1}],
        "dynamic_loops": [0.98, {"dynamic_loops": 2, "storage_length_bounded": 1, "yul_for_loops": 0}],
        "surface_shape": [1.0, {"contracts": 1, "external_or_public_functions": 5, "max_inheritance_chain": 1}],
    });
    for (name, expected) in expected.as_object().unwrap() {
        assert_eq!(found[name], *expected, "{name}");
    }
    let kinds: Vec<_> = report
        .recommendations
        .iter()
        .map(|advice| advice.kind)
        .collect();
    assert_eq!(
        kinds,
        ["summary", "reference-impl", "munge", "munge", "harness"]
    );
}

#[test]
fn a_clean_vault_gives_no_evidence() {
    let report = score(VAULT);
    assert_eq!(
        (report.scores.weighted_score, report.level.name()),
        (0.9908, "high")
    );
    assert_eq!(report.evidence, []);
    assert_eq!(signal(&report, "bitmask_style").raw["accessor_bit_ops"], 4);
}

#[test]
fn a_contract_can_be_scored_alone() {
    let helper = "library Used { function f(address to) internal { to.call(''); } function idle(address to) internal { to.call(''); } }
        contract User { function g() external { Used.f(msg.sender); } }";
    let root = folder(&[
        ("Vault.sol", VAULT),
        ("Tangle.sol", &tangle()),
        ("User.sol", helper),
        ("Broken.sol", "{"),
    ]);
    let only = |name: &str| {
        scored(&Request {
            contracts: vec![name.to_owned()],
            ..request(&root)
        })
    };
    let vault = only("Vault.sol:Vault");
    assert_eq!(
        (vault.scores.weighted_score, vault.confidence),
        (0.9908, 0.55)
    );
    assert_eq!(
        (vault.contracts_analyzed, vault.notes),
        (
            vec!["Vault".to_owned()],
            vec!["Broken.sol does not compile".to_owned()]
        )
    );
    assert_eq!(
        signal(&only("User"), "external_call_surface").raw["low_level_calls"],
        1
    );
}

#[test]
fn hazards_are_those_that_the_method_reaches() {
    let build = compile_source(&tangle(), &Settings::default()).unwrap();
    let signals = |signature| -> Vec<_> {
        hazards(&build, &build.contracts[0], Some(signature))
            .iter()
            .map(|item| item.signal)
            .collect()
    };
    assert_eq!(signals("blend(uint256,uint256)"), ["mixed_theory"]);
    assert_eq!(
        signals("sweep(address,uint256)"),
        [
            "mutual_recursion",
            "dynamic_loops",
            "external_call_surface",
            "dynamic_loops"
        ]
    );
}

#[test]
fn abstentions_are_explained_by_hazards_of_their_own_kind_and_method() {
    let build = compile_source(&tangle(), &Settings::default()).unwrap();
    let result = |method: &str, outcome| {
        PropertyResult::new("Tangle", "rule", Some(method.to_owned()), outcome)
    };
    let results = [
        result(
            "Tangle.blend(uint256,uint256)",
            Outcome::abstain(Reason::Timeout, ""),
        ),
        result(
            "Tangle.blend(uint256,uint256)",
            Outcome::abstain(Reason::Memory, ""),
        ),
        result(
            "Tangle.forward(address)",
            Outcome::abstain(Reason::LoopBound, ""),
        ),
        result("Tangle.sweep(address,uint256)", Outcome::verified()),
        result("<constructor>", Outcome::abstain(Reason::Timeout, "")),
    ];
    let expected = "Source.sol:26, Tangle.blend: mixes 3 bit operations with 3 nonlinear ones. \
        This may explain 2 abstentions in Tangle.";
    assert_eq!(explain(&build, &build.contracts[0], &results), [expected]);
}
