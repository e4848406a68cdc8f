//! `proviso prove --strengthen`, with the real solc and Z3.

use serde_json::Value;

use crate::support::Scratch;

const CONTRACTS: &str = r#"pragma solidity ^0.8.20;
contract Ledger {
    enum Stage { Open, Chosen }
    address immutable left;
    address immutable right;
    Stage stage;
    address winner;
    uint total;
    uint rounds;
    uint touched;
    mapping(address => uint) credit;
    constructor(address a, address b) { left = a; right = b; }
    function choose(bool first) external { winner = first ? left : right; stage = Stage.Chosen; }
    function claim() external view returns (address) { require(stage == Stage.Chosen); return winner; }
    function add(uint amount) external { total += amount; credit[msg.sender] += amount; }
    function take(uint amount) external { credit[msg.sender] -= amount; total -= amount; }
    function tick() external { rounds += 1; touched = block.timestamp; }
    function age() external view returns (uint) { return block.timestamp - touched; }
}
contract Till {
    uint paid;
    uint busy;
    uint overlaps;
    function fill() external payable { paid += msg.value; }
    function ping() external {
        overlaps += busy;
        busy = 1;
        (bool ok,) = msg.sender.call("");
        busy = ok ? 0 : 0;
    }
}
contract Upgradeable {
    uint8 version;
    address owner;
    uint cap;
    constructor() { version = 255; }
    function initialize(address first) external { require(version == 0); version = 1; owner = first; }
    function setCap(uint next) external { require(next <= 50); cap = next; }
}
contract Door {
    uint busy;
    receive() external payable {}
    function pay(uint amount) external {
        require(busy == 0);
        busy = 1;
        (bool ok,) = msg.sender.call{value: amount}("");
        require(ok);
        busy = 0;
    }
}
"#;

fn strengthened(contract: &str, spec: &str) -> (Scratch, Value) {
    let scratch = Scratch::new();
    scratch.write("All.sol", CONTRACTS);
    scratch.write("a.spec", spec);
    let conf = format!(
        r#"{{"files": ["All.sol:{contract}"], "verify": "{contract}:a.spec", "rule_sanity": "none"}}"#
    );
    scratch.write("a.conf", conf);
    let args = [
        "prove",
        "a.conf",
        "--strengthen",
        "--timeout",
        "600",
        "--json",
    ];
    let report = scratch.run(&args).json();
    (scratch, report)
}

fn about<'a>(report: &'a Value, list: &str, property: &str) -> Vec<&'a Value> {
    let all = report[list].as_array().into_iter().flatten();
    all.filter(|it| it["property"] == property).collect()
}

fn is_proved(report: &Value, property: &str) -> bool {
    let results = about(report, "results", property);
    assert!(!results.is_empty(), "{report:#}");
    results.iter().all(|it| it["verdict"] == "verified")
}

fn assumes(report: &Value, property: &str, words: &str) -> bool {
    let results = about(report, "results", property);
    results
        .iter()
        .any(|it| it["assumptions"].to_string().contains(words))
}

#[test]
fn finds_the_invariants_that_a_property_needs_and_prints_a_suite_that_proves_them() {
    let (scratch, report) = strengthened(
        "Ledger",
        "invariant withinTotal(address a) currentContract.credit[a] <= currentContract.total;
        rule oneOfTwo(env e) {
            address won = claim(e);
            assert won == currentContract.left || won == currentContract.right;
        }
        rule ageNeverReverts {
            env e;
            require e.msg.value == 0;
            age@withrevert(e);
            env late;
            assert !lastReverted;
        }",
    );
    for property in ["withinTotal", "oneOfTwo", "ageNeverReverts"] {
        assert!(is_proved(&report, property), "{report:#}");
        assert!(assumes(&report, property, "reachable from deployment"));
        let lemmas = about(&report, "lemmas", property)[0];
        assert!(assumes(
            &report,
            property,
            lemmas["required"][0].as_str().unwrap()
        ));
        scratch.write("Ledger_lemmas.spec", lemmas["spec"].as_str().unwrap());
        scratch.write("lemmas.conf", lemmas["conf"].as_str().unwrap());
        scratch.run(&["prove", "lemmas.conf"]).exits(0);
    }
    assert!(assumes(&report, "ageNeverReverts", "no `env` lies before"));
    scratch.run(&["prove", "a.conf"]).exits(1);
    let text = scratch.run(&["prove", "a.conf", "--strengthen", "--rule", "withinTotal"]);
    text.exits(0)
        .prints("LEMMAS      Ledger.withinTotal")
        .prints("usum address");
}

#[test]
fn a_false_property_gets_calls_from_deployment_or_stays_refuted() {
    let (_, report) = strengthened(
        "Ledger",
        "invariant fewRounds() currentContract.rounds < 3;
        invariant manyRounds() currentContract.rounds < 1000;
        rule revertIsSeen(env e) {
            require currentContract.rounds > 1000 && e.msg.value == 0;
            take@withrevert(e, 1);
            env late;
            assert !lastReverted;
        }
        rule onlyByContradiction(env e) {
            require e.msg.sender == currentContract;
            tick(e);
            assert false;
        }",
    );
    let finding = about(&report, "findings", "fewRounds")[0];
    let calls = finding["calls"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(calls.map(|call| &call["method"])),
        [
            "Ledger.constructor(address,address)",
            "Ledger.tick()",
            "Ledger.tick()",
            "Ledger.tick()"
        ]
    );
    assert_eq!(finding["level"], "violation");
    for property in ["manyRounds", "revertIsSeen", "onlyByContradiction"] {
        assert!(!is_proved(&report, property), "{property}");
        assert!(about(&report, "findings", property).is_empty());
        assert!(report["notes"].to_string().contains(property));
    }
}

#[test]
fn a_lemma_must_survive_forced_ether_and_reentry() {
    let (_, report) = strengthened(
        "Till",
        "rule holdsExactly { assert nativeBalances[currentContract] == currentContract.paid; }
        rule holdsEnough { assert nativeBalances[currentContract] >= currentContract.paid; }
        rule neverOverlaps { assert currentContract.overlaps == 0; }",
    );
    assert!(is_proved(&report, "holdsEnough"), "{report:#}");
    assert!(!assumes(&report, "holdsEnough", "re-enter"));
    assert!(!is_proved(&report, "neverOverlaps"), "{report:#}");
    assert!(!is_proved(&report, "holdsExactly"));
    let finding = about(&report, "findings", "holdsExactly")[0];
    assert_eq!(finding["calls"][1]["method"], "<forceEther>(uint256)");
}

#[test]
fn what_a_proof_takes_for_granted_is_listed() {
    let paid = "mathint before = nativeBalances[e.msg.sender];
        require e.msg.sender != currentContract;
        pay(e, amount);
        assert nativeBalances[e.msg.sender] == before + amount;";
    let (_, report) = strengthened(
        "Door",
        &format!(
            "methods {{ function receive() external; }}
            rule paysAnyone(env e, uint amount) {{ {paid} }}
            rule paysTheOrigin(env e, uint amount) {{ require e.msg.sender == e.tx.origin; {paid} }}
            rule idle {{ assert currentContract.busy == 0; }}"
        ),
    );
    assert!(!is_proved(&report, "paysAnyone"));
    assert!(is_proved(&report, "paysTheOrigin"), "{report:#}");
    assert!(assumes(&report, "paysTheOrigin", "EIP-7702"));
    assert!(is_proved(&report, "idle"), "{report:#}");
    assert!(assumes(&report, "idle", "do not re-enter"));
}

#[test]
fn a_locked_initialiser_does_not_make_everything_hold() {
    let (_, report) = strengthened(
        "Upgradeable",
        "rule ownerless { assert currentContract.owner == 0; }
        rule capped { assert currentContract.cap <= 50; }",
    );
    assert!(!is_proved(&report, "ownerless"));
    assert!(is_proved(&report, "capped"), "{report:#}");
    assert!(assumes(&report, "capped", "not behind a proxy"));
}
