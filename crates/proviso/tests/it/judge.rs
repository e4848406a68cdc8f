//! The model judge of `proviso amenability`.

use serde_json::{Value, json};

use crate::bench::{Bench, mentions};

const PROXY: &str = "pragma solidity ^0.8.20;
contract Proxy {
    function forward(address to, bytes calldata data) external {
        (bool done,) = to.delegatecall(data);
        require(done);
    }
}";

#[test]
fn the_judge_moves_one_step_and_only_with_two_real_citations() {
    let bench = Bench::new(&["codex"]);
    bench.project.write("src/Proxy.sol", PROXY);
    let plain = bench
        .run("amenability --judge --no-llm --adapter codex")
        .exits(0)
        .json();
    assert!(plain["judge"].is_null() && plain["level"] == "medium" && !bench.started_a_model());

    let cite = |line: u32, quote: &str| json!({"file": "src/Proxy.sol", "line": line, "quote": quote, "signal": "asm_trampoline"});
    let real = [cite(4, "to.delegatecall(data)"), cite(5, "require( done )")];
    let judged = |model: &str, level: &str, citations: Value, flags: &str| {
        let reply = json!({"level": level, "confidence": 0.9, "rationale": "It forwards.", "citations": citations});
        bench.play(json!({"level": [{"reply": reply}]}));
        bench.run(&format!(
            "amenability --judge --rubric-version 1 --model {model} {flags}"
        ))
    };
    let report = judged("a", "low", json!(real), "--fail-below medium")
        .exits(1)
        .json();
    assert_eq!(
        (&report["level"], &report["static"]["provisional_level"]),
        (&json!("low"), &json!("medium"))
    );
    assert_eq!(
        (
            &report["confidence"],
            &report["judge"]["disagrees_with_static"]
        ),
        (&json!(0.75), &json!(true))
    );
    assert_eq!(report["judge"]["rubric_sha256"].as_str().unwrap().len(), 64);
    mentions(
        &bench.prompts("level")[0],
        "4:         (bool done,) = to.delegatecall(data);",
    );

    let flimsy = json!([
        real[0],
        real[0],
        cite(3, "require(done)"),
        cite(6, "}"),
        cite(99, "anything")
    ]);
    let report = judged("b", "high", flimsy, "").exits(0).json();
    assert_eq!(
        (&report["level"], &report["judge"]["clamped"]),
        (&json!("medium"), &json!(true))
    );
    assert_eq!(
        report["judge"]["rejected_citations"]
            .as_array()
            .unwrap()
            .len(),
        4
    );

    // Without the cap on high evidence the static level is high, from which low is two steps.
    bench.project.write(
        "lenient.yaml",
        "hard_rules:\n  cap_at_medium_on_high_evidence: []\n",
    );
    let report = judged("c", "low", json!(real), "--weights lenient.yaml")
        .exits(0)
        .json();
    assert_eq!(
        (&report["static"]["provisional_level"], &report["level"]),
        (&json!("high"), &json!("medium"))
    );

    let failed = judged("d", "superb", json!(real), "");
    let report = failed.exits(0).warns("the judge failed").json();
    assert!(report["judge"].is_null() && report["level"] == "medium");
}
