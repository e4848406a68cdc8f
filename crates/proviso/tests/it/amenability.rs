//! `proviso amenability`: its outputs and exit codes.

use serde_json::json;

use crate::support::Scratch;

const PROXY: &str =
    "contract Proxy {\n function f(address to) external { to.delegatecall(''); }\n}";

#[test]
fn a_pipe_gets_json_and_the_level_can_gate() {
    let scratch = Scratch::new();
    scratch.write("src/Proxy.sol", PROXY);
    let report = scratch
        .run(&["amenability", ".", "--output", "out/report.json"])
        .exits(0)
        .json();
    assert_eq!(
        scratch
            .read("out/report.json")
            .parse::<serde_json::Value>()
            .unwrap(),
        report
    );
    let fields = [
        "schema_version",
        "project",
        "contracts_analyzed",
        "mode",
        "level",
        "confidence",
        "judge",
    ];
    assert_eq!(
        json!(fields.map(|key| &report[key])),
        json!(["1.0", ".", ["Proxy"], "ast", "medium", 0.6, null])
    );
    assert_eq!(
        report["static"]["sub_scores"]["asm_trampoline"]["weight"],
        1.6
    );
    assert_eq!(report["evidence"][0]["function"], "Proxy.f");

    scratch
        .run(&["amenability", "--fail-below", "medium"])
        .exits(0);
    scratch
        .run(&["amenability", "--fail-below", "high", "--text"])
        .exits(1)
        .prints("high    src/Proxy.sol:2, Proxy.f: delegates to other code")
        .prints("Amenability MEDIUM");
    scratch
        .run(&["amenability", "--contract", "Absent"])
        .exits(2)
        .warns("no contract `Absent`");
}

#[test]
fn no_score_is_a_json_error_and_bad_usage_is_not() {
    let scratch = Scratch::new();
    let error = |arguments: &[&str]| {
        scratch
            .run(&[&["amenability", "."], arguments].concat())
            .exits(1)
            .json()
    };
    assert_eq!(error(&[])["error"], "does-not-compile");

    scratch.write("src/Proxy.sol", PROXY);
    scratch.write("src/Broken.sol", "contract Broken { uint x }");
    let report = error(&[]);
    assert_eq!(
        json!([report["schema_version"], report["project"], report["error"]]),
        json!(["1.0", ".", "does-not-compile"])
    );
    assert!(report["detail"].as_str().unwrap().contains("ParserError"));
    assert_eq!(
        error(&["--ast-dump", "absent.json"])["error"],
        "no-ast-dump"
    );
    assert_eq!(
        error(&["--ast-dump", "src/Proxy.sol"])["error"],
        "bad-ast-dump"
    );

    scratch
        .run(&["amenability", "absent"])
        .exits(2)
        .warns("does not exist");
    scratch
        .run(&["amenability", "--weights", "src/Proxy.sol"])
        .exits(2)
        .warns("cannot use the weights");
}
