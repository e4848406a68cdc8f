//! Faults that users have reported in other verifiers, each restated as a small case of our own.
//! The comments name the public threads.

use serde_json::Value;

use crate::faults::tool;
use crate::sample::{field, in_project, prove, suite};
use crate::support::{Run, Scratch, repository};

/// Proves some rules of `tests/reported`. The tests share one compile.
fn reported(args: &str) -> Run {
    let run = |args: &str| {
        let mut command = in_project(
            &Scratch::new(),
            &format!("prove Cases.conf --no-cache {args}"),
        );
        command.env_remove("PROVISO_CACHE_DIR");
        Run::of(command.current_dir(repository().join("crates/proviso/tests/reported")))
    };
    static COMPILED: std::sync::Once = std::sync::Once::new();
    COMPILED.call_once(|| {
        run("--check-only").exits(0);
    });
    run(args)
}

fn rule(name: &str, status: i32) -> Value {
    reported(&format!("--json --rule {name}"))
        .exits(status)
        .json()
}

/// hevm 211.
#[test]
fn a_certain_failure_is_found_whatever_the_arguments_look_like() {
    assert_eq!(field(&rule("canary", 1), "verdict"), ["refuted"; 6]);
}

/// Halmos 180.
#[test]
fn a_signed_overflow_is_found_and_giving_up_is_no_pass() {
    let call = &rule("signedProduct", 1)["results"][0]["counterexample"]["calls"][0];
    assert_eq!(call["args"][0], "-1", "{call:#}");
    let hurried = rule("signedProduct --timeout 0.000001", 3);
    assert_eq!(field(&hurried, "reason"), ["timeout"]);
}

/// Solidity 10576.
#[test]
fn a_proof_that_rules_out_reentry_says_so() {
    reported("--rule callback").prints("do not re-enter");
}

/// AutoProver 41.
#[test]
fn a_method_that_always_reverts_or_is_filtered_out_shows_as_unproved() {
    let run = reported("--rule deadMethod --markdown /dev/stdout");
    run.exits(3).prints("Open on shut()").prints("vacuous");
    let uncovered = run
        .stdout
        .lines()
        .find(|line| line.starts_with("No proved property covers"))
        .unwrap();
    assert!(
        uncovered.contains("shut")
            && uncovered.contains("setLevel")
            && !uncovered.contains("tripBare"),
        "{uncovered}"
    );
}

/// Solidity 15849.
#[test]
fn a_property_has_one_verdict_which_names_its_worst_context() {
    reported("--rule contexts")
        .exits(1)
        .prints("REFUTED     Cases.contexts on 1 of 2 methods")
        .prints("Method  checkRaw(uint256)")
        .prints("1 property: 0 verified, 1 refuted");
}

/// Halmos 562.
#[test]
fn no_counterexample_rests_on_a_made_up_hash() {
    assert_eq!(
        field(&rule("madeUpHash --timeout 1", 3), "verdict"),
        ["abstain"]
    );
}

/// hevm 804.
#[test]
fn a_counterexample_uses_the_preimage_of_a_hash_that_was_seen() {
    let call = &rule("knownHash", 1)["results"][0]["counterexample"]["calls"][0];
    assert_eq!(call["args"][0], 0xabcdef123456_u64.to_string());
}

/// Halmos 579 and hevm 1086.
#[test]
fn arrays_in_a_mapping_draw_no_false_counterexample() {
    assert_eq!(field(&rule("rowsAreApart", 0), "verdict"), ["verified"]);
}

/// Halmos 254.
#[test]
fn a_fixed_point_product_that_rounds_up_is_proved() {
    assert_eq!(field(&rule("roundsUp", 0), "verdict"), ["verified"]);
}

/// Halmos 441 and 261.
#[test]
fn a_solver_out_of_memory_is_named_and_the_other_results_are_kept() {
    let scratch = suite();
    // This is how Z3 ends at the cap that it is given.
    tool(&scratch, "z3", r#"case "$*" in *-memory:*) exit 101; esac"#);
    let report = prove(&scratch, "Vault.conf --rule depositAdds needs* --json")
        .exits(3)
        .json();
    assert_eq!(field(&report, "verdict"), ["verified", "abstain"]);
    assert_eq!(report["results"][1]["reason"], "memory");
}

/// Halmos 327.
#[test]
fn a_loop_bound_is_raised_or_named_but_never_called_vacuity() {
    rule("needsThreeRounds", 0);
    let open = &rule("needsManyRounds --timeout 2", 3)["results"][0];
    assert_eq!(open["reason"], "loop-bound");
    assert!(
        open["detail"].as_str().unwrap().contains("Cases.sol:"),
        "{open:#}"
    );
}

/// Kontrol 962.
#[test]
fn the_one_binary_gives_a_first_result_wherever_it_is_put() {
    let (scratch, mut copy) = (suite(), std::process::Command::new("cp"));
    Run::of(
        copy.arg(env!("CARGO_BIN_EXE_proviso"))
            .arg(scratch.path("moved")),
    )
    .exits(0);
    let mut moved = std::process::Command::new(scratch.path("moved"));
    moved.args(["prove", "Vault.conf", "--rule", "needsTheSolver"]);
    moved.env("PROVISO_CACHE_DIR", scratch.cache());
    Run::of(moved.current_dir(scratch.path("project")))
        .exits(0)
        .prints("VERIFIED    needsTheSolver");
}

/// CertoraProver 10.
#[test]
fn the_self_check_names_a_tool_that_is_there_but_broken() {
    let scratch = suite();
    tool(
        &scratch,
        "solc",
        "echo 'cannot load a library' >&2; exit 127",
    );
    Run::of(&mut in_project(&scratch, "doctor"))
        .exits(2)
        .prints("FAILED  proof")
        .prints("cannot load a library");
}

/// AutoProver 164.
#[test]
fn a_nested_projects_context_remapping_applies_and_a_failed_import_says_what_was_tried() {
    let scratch = suite();
    scratch.write("project/foundry.toml", "");
    scratch.write(
        "project/lib/inner/foundry.toml",
        "[profile.default]\nremappings = ['src/:dep/=vendor/dep/']",
    );
    scratch.write(
        "project/lib/inner/vendor/dep/Base.sol",
        "contract Base { uint256 public total = 1; }",
    );
    scratch.write(
        "project/Vault.sol",
        "import 'lib/inner/src/Inner.sol'; contract Vault is Inner {}",
    );
    scratch.write(
        "project/Vault.spec",
        "rule r(env e) { satisfy total(e) == 2; }",
    );
    let inner = |file| format!("import 'dep/{file}.sol'; contract Inner is Base {{}}");
    scratch.write("project/lib/inner/src/Inner.sol", inner("Base"));
    prove(&scratch, "Vault.conf").exits(0);
    scratch.write("project/lib/inner/src/Inner.sol", inner("Absent"));
    prove(&scratch, "Vault.conf")
        .exits(2)
        .warns("lib/inner/vendor/dep/Absent.sol");
}

/// Halmos 177.
#[test]
fn an_expected_failure_passes_only_when_it_is_found() {
    reported("--rule failsAsExpected")
        .exits(0)
        .prints("(as expected)");
    reported("--rule passesUnexpectedly")
        .exits(1)
        .prints("expected to fail");
    reported("--rule failsAsExpected --timeout 0.000001").exits(3);
}
