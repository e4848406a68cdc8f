//! Shards, baselines, and proving again after an edit.

use serde_json::Value;

use crate::faults::signal;
use crate::sample::{VAULT, field, in_project, prove, suite, verdicts};
use crate::support::{Run, Scratch, wait_until};

/// `capped` fails only on `deposit`, which is the second unit of six.
const LEANING: &str = "methods { function total() external returns (uint256) envfree; }
invariant capped() total() <= 100;
rule leans() { requireInvariant capped(); assert total() <= 100; }
rule grows(env e, uint256 n) { uint256 before = total(); deposit(e, n); assert total() >= before; }
rule shrinks(env e, uint256 n) { uint256 before = total(); withdraw(e, n); assert total() <= before; }";

fn report(scratch: &Scratch, args: &str) -> Run {
    Run::of(&mut in_project(scratch, &format!("report {args}")))
}

fn sharded() -> Scratch {
    let scratch = suite();
    scratch.write("project/Vault.spec", LEANING);
    for index in 1..=3 {
        prove(
            &scratch,
            &format!("Vault.conf --shard {index}/3 --report {index}.json"),
        )
        .prints(&format!("only shard {index}/3"));
    }
    scratch
}

#[test]
fn three_shards_merge_to_the_unsharded_verdicts() {
    let scratch = sharded();
    let first: Value = serde_json::from_str(&scratch.read("project/1.json")).unwrap();
    assert_eq!(field(&first, "property"), ["capped", "leans"]);
    assert_eq!(field(&first, "verdict"), ["verified", "verified"]);
    assert_eq!(
        first["results"][1]["inherited"]
            .as_array()
            .unwrap()
            .last()
            .unwrap(),
        "invariant capped holds (this run checked only some methods)"
    );

    let whole = prove(&scratch, "Vault.conf --no-cache --json")
        .exits(1)
        .json();
    let merged = report(&scratch, "3.json 1.json 2.json --json")
        .exits(1)
        .json();
    assert_eq!(verdicts(&merged), verdicts(&whole));
    assert_eq!(merged["results"][3]["reason"], "unproved-dependency");
    assert_eq!(merged["shard"], Value::Null);
    assert_eq!(merged["entry_points"].as_array().unwrap().len(), 2);
}

#[test]
fn a_missing_repeated_or_mismatched_shard_is_an_error() {
    let scratch = sharded();
    prove(&scratch, "Vault.conf --shard 3/4 --report of-four.json");
    prove(
        &scratch,
        "Vault.conf --shard 3/3 --rule capped --report fewer.json",
    );
    scratch.write("project/Vault.spec", LEANING.replace("100", "101"));
    prove(&scratch, "Vault.conf --shard 3/3 --report edited.json");
    for (files, cause) in [
        ("1.json", "missing shard 2/3, 3/3"),
        ("1.json 3.json", "missing shard 2/3"),
        (
            "1.json 2.json 2.json",
            "2.json and 2.json are both shard 2/3",
        ),
        ("1.json 2.json 3.json 3.json", "repeated shard"),
        ("1.json 2.json of-four.json", "different numbers of shards"),
        (
            "1.json 2.json fewer.json",
            "different code, specs or options",
        ),
        (
            "1.json 2.json edited.json",
            "different code, specs or options",
        ),
        ("1.json 2.json 3.json --baseline 1.json", "missing shard"),
    ] {
        report(&scratch, files).exits(2).warns(cause);
    }
    for shard in ["0/3", "4/3", "1/0", "2", "a/b", "1/99999"] {
        prove(&scratch, &format!("Vault.conf --shard {shard}"))
            .exits(2)
            .warns("give I/N");
    }
    prove(&scratch, "Vault.conf --shard 1/2 --baseline 1.json")
        .exits(2)
        .warns("cannot be used with");
}

#[test]
fn a_lost_proof_fails_the_run_that_would_otherwise_pass() {
    let scratch = suite();
    prove(
        &scratch,
        "Vault.conf --rule depositAdds needs* --report base.json",
    )
    .exits(0);
    prove(
        &scratch,
        "./Vault.conf --rule depositAdds needs* --baseline base.json",
    )
    .exits(0);
    prove(
        &scratch,
        "Vault.conf --rule depositAdds --baseline base.json",
    )
    .exits(1)
    .prints("LOST        Vault.needsTheSolver")
    .prints("now it is not checked");
    prove(&scratch, "Vault.conf --baseline absent.json")
        .exits(2)
        .warns("absent.json");
}

#[test]
fn editing_one_function_proves_again_only_what_it_can_affect() {
    let scratch = suite();
    scratch.write("project/Vault.spec", LEANING);
    let solved = || {
        let report = prove(&scratch, "Vault.conf --json").json();
        let fresh = report["results"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["cached"] == false);
        Vec::from_iter(
            fresh.map(|it| format!("{} {}", it["property"], it["method"]).replace('"', "")),
        )
    };
    assert_eq!(solved().len(), 6);
    scratch.write(
        "project/Vault.sol",
        VAULT.replace("total -= amount", "total -= amount / 2"),
    );
    assert_eq!(solved(), ["capped Vault.withdraw(uint256)", "shrinks null"]);
    scratch.write(
        "project/Vault.spec",
        format!("// More.\n{}", LEANING.replace(">= before", "> before")),
    );
    assert_eq!(solved(), ["grows null"]);
}

#[test]
fn a_call_to_other_code_is_not_proved_again_because_the_code_grew() {
    let scratch = suite();
    scratch.write(
        "project/Vault.spec",
        "rule r(env e, address to, uint256 n) { poke(e, to, n); assert n > 5; }",
    );
    let cached = ["", "function more() external { total = 1; }"].map(|more| {
        let poke = "function poke(Other to, uint256 n) external { to.ping(); require(n > 9); }";
        let source = format!("interface Other {{ function ping() external; }} contract Vault {{ uint total; {poke} {more} }}");
        scratch.write("project/Vault.sol", source);
        field(&prove(&scratch, "Vault.conf --json").exits(0).json(), "cached")
    });
    assert_eq!(cached, [[false], [true]]);
}

#[test]
fn an_edit_that_leaves_the_bytecode_as_it_was_is_still_seen() {
    let scratch = suite();
    let spec = "rule first(env e) { assert phase(e, 0) == Vault.Phase.Open; }";
    scratch.write("project/Vault.spec", spec);
    for (members, status) in [("Open, Shut", 0), ("Shut, Open", 1)] {
        let phase = "function phase(uint8 n) external pure returns (Phase) { return Phase(n); }";
        scratch.write(
            "project/Vault.sol",
            format!("contract Vault {{ enum Phase {{ {members} }} {phase} }}"),
        );
        prove(&scratch, "Vault.conf").exits(status);
    }
}

#[test]
fn watching_proves_again_after_each_edit() {
    let scratch = suite();
    let args = "prove Vault.conf --rule depositAdds --watch --report ../seen.json";
    let child = in_project(&scratch, args).spawn().unwrap();
    wait_until(|| {
        scratch
            .read("seen.json")
            .contains(r#""verdict": "verified""#)
    });
    scratch.write(
        "project/Vault.sol",
        VAULT.replace("total += amount", "total = amount"),
    );
    wait_until(|| {
        scratch
            .read("seen.json")
            .contains(r#""verdict": "refuted""#)
    });
    signal("INT", child.id());
    Run::from(child.wait_with_output().unwrap())
        .exits(130)
        .prints("VERIFIED    depositAdds")
        .prints("REFUTED     Vault.depositAdds")
        .warns("Vault.sol changed");
}
