//! `proviso mutate`, with the real solc and Z3.

use serde_json::{Value, json};

use crate::support::Scratch;

const METER: &str = "\u{feff}pragma solidity ^0.8.20;\r
import {Steps} from \"./Steps.sol\";\r
/// Zählt.\r
contract Meter {\r
    uint public level;\r
    uint public spare;\r
    function raise(uint by) external { require(by < 10); level = Steps.next(level, by); }\r
    function park(uint to) external { spare = to; }\r
    function hidden() internal view returns (uint) { return 1; }\r
    function show() external view returns (uint) { return hidden() + spare; }\r
}";
const STEPS: &str = "pragma solidity ^0.8.20;
library Steps {
    function next(uint from, uint by) internal pure returns (uint) { return from + by; }
    // Nothing calls these, although one has a method's name and the other a variable's.
    function park(uint from) internal pure returns (uint) { return from - 1; }
    function level(uint from) internal pure returns (uint) { return park(from) - 1; }
}
";
const RAISES: &str = "rule raises(env e, uint by) {
    mathint before = currentContract.level;
    raise(e, by);
    assert currentContract.level == before + by;
}
";

fn project(spec: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("src/Meter.sol", METER);
    scratch.write("src/Steps.sol", STEPS);
    scratch.write("certora/Meter.spec", spec);
    let conf = json!({"files": ["src/Meter.sol"], "verify": "Meter:certora/Meter.spec"});
    scratch.write("certora/confs/Meter.conf", conf.to_string());
    scratch
}

/// The one mutant whose changed line has this text.
fn mutant<'a>(report: &'a Value, text: &str) -> &'a Value {
    let adds = |mutant: &&Value| {
        let mut lines = mutant["diff"].as_str().unwrap().lines();
        lines.any(|line| line.starts_with('+') && line.contains(text))
    };
    let found = Vec::from_iter(report["mutants"].as_array().unwrap().iter().filter(adds));
    assert_eq!(found.len(), 1, "{text}: {report:#}");
    found[0]
}

#[test]
fn tells_killed_mutants_from_survivors_and_leaves_the_source_alone() {
    let scratch = project(RAISES);
    let run = |more: &[&str]| scratch.run(&[&["mutate", "--timeout", "600"], more].concat());
    let report = run(&["--json"]).exits(0).json();
    assert_eq!(mutant(&report, "from - by")["by"], "raises");
    assert_eq!(mutant(&report, "require(false)")["vacuous"], true);
    assert_eq!(
        mutant(&report, "by <= 10")["why"],
        "every proof still holds"
    );
    assert_eq!(
        mutant(&report, "spare = 0")["why"],
        "no proof runs this code"
    );
    assert_eq!(
        mutant(&report, "hidden() - spare")["diff"]
            .as_str()
            .unwrap()
            .lines()
            .nth(2),
        Some("@@ -8,4 +8,4 @@")
    );
    assert_eq!(
        report["mutation"],
        json!({"mutants": 15, "killed": 6, "survived": 9, "undecided": 0})
    );
    assert_eq!(scratch.read("src/Meter.sol"), METER);
    assert_eq!(scratch.read("src/Steps.sol"), STEPS);

    run(&["--at-least", "41"])
        .exits(1)
        .prints("SURVIVED    src/Meter.sol:7")
        .prints("6 of 15");
    run(&["--at-least", "100", "--include", "Steps.next"])
        .exits(0)
        .prints("2 mutants: 2 killed");
    assert_eq!(
        run(&["--sample", "3", "--json"]).json()["mutation"]["mutants"],
        3
    );
    run(&["--include", "nothing"])
        .exits(2)
        .warns("no code to mutate");
    for shard in ["1", "2"] {
        run(&[
            "--shard",
            &format!("{shard}/2"),
            "--report",
            &format!("{shard}.json"),
        ]);
    }
    let merged = scratch
        .run(&["report", "1.json", "2.json", "--json"])
        .exits(0)
        .json();
    assert_eq!(merged["mutation"], report["mutation"]);
}

#[test]
fn a_summary_keeps_the_mutant_in_place() {
    let summary = "methods { function hidden() internal returns (uint) => NONDET; }\n";
    let scratch = project(&format!("{summary}{RAISES}"));
    let args = ["mutate", "--include", "src/Steps.sol", "--timeout", "600"];
    scratch.run(&args).exits(0).prints("2 mutants: 2 killed");
}

#[test]
fn only_a_proof_that_fails_is_a_kill() {
    let scratch = project("rule wrong(env e, uint by) { raise(e, by); assert false; }");
    scratch.run(&["mutate"]).exits(2).warns("nothing is proved");

    // With its check gone, the loop runs past any bound: that is neither proved nor refuted.
    let scratch = project("rule ends(env e, uint by) { raise(e, by); assert true; }");
    let looping = "contract Meter { function raise(uint by) external { require(by == 0); while (by > 0) by >>= 1; } }";
    scratch.write("src/Meter.sol", looping);
    let report = scratch
        .run(&["mutate", "--timeout", "600", "--json"])
        .json();
    assert_eq!(mutant(&report, "require(true)")["fate"], "undecided");
    let counts = &report["mutation"];
    let parts = ["killed", "survived", "undecided"].map(|key| counts[key].as_u64().unwrap());
    assert_eq!(counts["mutants"], parts.iter().sum::<u64>());
}
