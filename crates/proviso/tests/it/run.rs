//! The main job, on the example and on small protocols with and without a planted bug.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{RECORD, Run, Scratch, repository};

const VAULT: &str = "examples/vault/src/Vault.sol";
const VAULT_CONF: &str = "certora/confs/contracts/Vault.conf";

pub fn source(path: &str) -> String {
    std::fs::read_to_string(repository().join(path)).unwrap()
}

fn protocol(name: &str) -> String {
    source(&format!("crates/proviso/tests/protocols/{name}.sol"))
}

pub fn project(sources: &[(&str, String)]) -> Scratch {
    let scratch = Scratch::new();
    for (name, text) in sources {
        scratch.write(&format!("src/{name}.sol"), text);
    }
    scratch
}

/// The timeout is long so that a busy machine changes no answer.
pub fn run(scratch: &Scratch) -> Run {
    scratch.run(&["run", "--json", "--no-run-check", "--timeout", "200"])
}

pub fn list<'a>(report: &'a Value, key: &str) -> &'a [Value] {
    report[key].as_array().map_or(&[], Vec::as_slice)
}

pub fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

/// The results of one `Contract.property`.
pub fn results<'a>(report: &'a Value, name: &str) -> Vec<&'a Value> {
    let is_it = |result: &&Value| {
        format!("{}.{}", text(result, "contract"), text(result, "property")) == name
    };
    list(report, "results").iter().filter(is_it).collect()
}

pub fn is_verified(report: &Value, name: &str) -> bool {
    let results = results(report, name);
    !results.is_empty() && results.iter().all(|result| result["verdict"] == "verified")
}

#[track_caller]
pub fn assert_verified(report: &Value, names: &[&str]) {
    for name in names {
        assert!(
            is_verified(report, name),
            "{name}: {:#?}",
            results(report, name)
        );
    }
}

fn verdicts(report: &Value) -> BTreeMap<(&str, &str), &str> {
    let results = list(report, "results").iter();
    results
        .map(|result| {
            (
                (text(result, "property"), text(result, "method")),
                text(result, "verdict"),
            )
        })
        .collect()
}

#[test]
fn proves_the_example_and_prove_agrees() {
    let scratch = project(&[("Vault", source(VAULT))]);
    let report = run(&scratch).exits(0).json();
    let names = [
        "Vault.totalSharesIsSumOfSharesOf",
        "Vault.tokenBalanceCoversPooled",
        "Vault.tokenBalanceCoversPooledOverTime",
        "Vault.sharePriceNeverFalls",
        "Vault.sharePriceHasAFloor",
        "Vault.exitFeeHasAnUpperBound",
        "Vault.whoMayChangeExitFee",
    ];
    assert_verified(&report, &names);
    assert!(list(&report, "findings").is_empty());
    assert!(
        scratch
            .read("certora/specs/contracts/Vault.spec")
            .contains("addTokens(currentContract.token, currentContract, gift)")
    );
    let proved = scratch
        .run(&["prove", VAULT_CONF, "--json", "--no-cache"])
        .exits(0)
        .json();
    assert_eq!(verdicts(&proved), verdicts(&report));
}

#[test]
fn correct_protocols_get_proofs_and_no_finding() {
    let scratch = project(&["Coin", "Purse", "Badge", "Lender"].map(|name| (name, protocol(name))));
    let report = run(&scratch).exits(0).json();
    let names = [
        "Coin.totalSupplyIsSumOfBalanceOf",
        "Coin.onlyHolderOrSpenderLowersBalance",
        "Coin.transferMovesExactlyTheAmount",
        "Purse.ethBalanceCoversSumOfOwed",
        "Purse.ethBalanceCoversSumOfOwedUnderReentry",
        "Badge.balanceOfCountsOwnerOf",
        "Badge.transferOrBurnClearsApproval",
        "Lender.depositsIsSumOfDepositOf",
        "Lender.claimPaysOnce",
    ];
    assert_verified(&report, &names);
    assert_eq!(list(&report, "findings"), &[] as &[Value]);
    // Unchecked arithmetic is exact only because the balances sum to the supply.
    let transfer = results(&report, "Coin.transferMovesExactlyTheAmount")[0];
    assert_eq!(
        transfer["depends_on"],
        serde_json::json!(["totalSupplyIsSumOfBalanceOf"])
    );
    let assumes = |name, words| {
        results(&report, name)
            .iter()
            .any(|result| result["assumptions"].to_string().contains(words))
    };
    assert!(assumes(
        "Badge.balanceOfCountsOwnerOf",
        "never reaches 2^256 - 1"
    ));
    assert!(
        assumes("Purse.takePaysOnce", "re-enter")
            && !assumes("Purse.ethBalanceCoversSumOfOwed", "re-enter")
    );
}

#[test]
fn planted_bugs_become_findings_with_tests() {
    let plant = |name: &'static str, text: String, edits: &[(&str, &str)]| {
        let planted = edits.iter().fold(text, |text, (correct, buggy)| {
            assert!(text.contains(correct), "{correct}");
            text.replacen(correct, buggy, 1)
        });
        (name, planted)
    };
    let coin = [
        ("unchecked { totalSupply -= amount; }", ""),
        ("require(msg.sender == minter, \"handover\");", ""),
    ];
    let scratch = project(&[
        plant("Coin", protocol("Coin"), &coin),
        plant(
            "Purse",
            protocol("Purse"),
            &[(
                "owed[msg.sender] = 0; pay(amount);",
                "pay(amount); owed[msg.sender] = 0;",
            )],
        ),
        plant(
            "Badge",
            protocol("Badge"),
            &[("delete getApproved[id];", "")],
        ),
        plant(
            "Lender",
            protocol("Lender"),
            &[("delete bonusOf[msg.sender];", "")],
        ),
        plant(
            "Vault",
            source(VAULT),
            &[("/ (pooled + 1);", "/ (pooled + 1) + 1;")],
        ),
    ]);
    let report = run(&scratch).exits(1).json();
    let expected = [
        ("Coin", "totalSupplyIsSumOfBalanceOf", "likely-bug", "burn("),
        (
            "Coin",
            "strangersCannotReplaceMinter",
            "likely-bug",
            "handOver(",
        ),
        ("Purse", "ethBalanceCoversSumOfOwed", "likely-bug", "take("),
        (
            "Badge",
            "transferClearsApproval",
            "violation",
            "transferFrom(",
        ),
        ("Lender", "claimPaysOnce", "likely-bug", "claim("),
        ("Vault", "sharePriceNeverFalls", "likely-bug", "join("),
    ];
    for (contract, property, level, last) in expected {
        let is_it =
            |finding: &&Value| finding["contract"] == contract && finding["property"] == property;
        let finding = list(&report, "findings")
            .iter()
            .find(is_it)
            .unwrap_or_else(|| panic!("no finding of {property}"));
        let calls = list(finding, "calls");
        assert_eq!(finding["level"], level, "{finding:#}");
        assert!(
            calls.len() <= 7 && text(&calls[calls.len() - 1], "method").contains(last),
            "{finding:#}"
        );
        assert!(
            scratch
                .read(text(finding, "test"))
                .contains(&format!("import {{{contract} as Target}}"))
        );
        assert!(!is_verified(&report, &format!("{contract}.{property}")));
    }
}

#[test]
fn abstract_contracts_and_libraries_get_harnesses() {
    let scratch = project(&[("Directory", protocol("Directory"))]);
    let report = run(&scratch).exits(0).json();
    let names = [
        "DirectoryHarness.entriesEmptyUntilCreated",
        "DirectoryHarness.idOfInvertsEntriesOwner",
        "DirectoryHarness.entriesFeeHasAnUpperBound",
        "TallyHarness.state0TotalIsSumOfState0By",
    ];
    assert_verified(&report, &names);
    assert!(
        scratch
            .read("certora/harness/abstract/DirectoryHarness.sol")
            .contains("Directory(argument0)")
    );
}

#[test]
fn a_locked_initialiser_is_open_behind_a_proxy() {
    let locked = "bool private ready; constructor() { ready = true; } function start() external { require(!ready); ready = true; }";
    let coin = protocol("Coin").replace(
        "address public minter = msg.sender;",
        &format!("address public minter; {locked}"),
    );
    let coin = coin
        .replace("require(msg.sender == minter);", "require(ready);")
        .replace("unchecked { totalSupply -= amount; }", "");
    let report = run(&project(&[("Coin", coin)])).exits(1).json();
    assert!(results(&report, "Coin.startAlwaysReverts").is_empty());
    assert!(
        text(&report["findings"][0]["calls"][1], "method").contains("start("),
        "{:#}",
        report["findings"]
    );
}

#[test]
fn generate_keeps_an_edited_spec_and_honours_its_options() {
    let scratch = project(&[("Purse", protocol("Purse")), ("Coin", protocol("Coin"))]);
    let generate = || scratch.run(&["generate", "--exclude", "Coin", "--output", "out put"]);
    generate()
        .exits(0)
        .prints("out put/certora/confs/contracts/Purse.conf");
    let spec = "out put/certora/specs/contracts/Purse.spec";
    let edited = scratch.read(spec) + "// Mine.\n";
    scratch.write(spec, &edited);
    generate()
        .exits(0)
        .prints("was kept")
        .prints("Purse_new.conf");
    assert_eq!(scratch.read(spec), edited);
    assert!(
        !scratch.path("certora").exists()
            && !scratch
                .path("out put/certora/specs/contracts/Coin.spec")
                .exists()
    );
}

#[test]
fn a_failed_gate_fails_the_run() {
    let scratch = project(&[("Purse", protocol("Purse"))]);
    // The project's own programs are never run, so the stand-ins lie outside it.
    let tools = Scratch::new();
    let record = RECORD.replace("$SCRATCH", tools.folder.to_str().unwrap());
    tools.script(
        "certoraRun",
        &format!("{record}\necho 'a type error'; exit 1"),
    );
    tools.script("java", "exit 1");
    tools.script("solc", "exit 1");
    let path = format!(
        "{}:{}",
        tools.folder.display(),
        std::env::var("PATH").unwrap()
    );
    let run = |flags: &[&str]| {
        Run::of(
            scratch
                .command(&[&["run"], flags].concat())
                .env("PATH", &path),
        )
    };
    run(&["--no-run-check"]).exits(0);
    assert_eq!(tools.read("calls"), "");
    run(&[]).exits(1).prints("VERIFIED").prints("a type error");
    assert!(
        tools
            .read("calls")
            .contains("[certoraRun][certora/confs/contracts/Purse.conf][--compilation_steps_only]")
    );
}

#[test]
fn bad_input_gets_a_clear_message_and_writes_nothing() {
    let scratch = Scratch::new();
    scratch.run(&["run", "nowhere"]).exits(2).warns("nowhere");
    scratch.run(&["run"]).exits(2).warns("Solidity");
    scratch.write(
        "src/Idle.sol",
        "pragma solidity ^0.8.20; interface Idle { function rest() external; }",
    );
    scratch
        .run(&["run"])
        .exits(2)
        .warns("has a method that changes state");
    scratch
        .run(&["run", "--include", "Idol"])
        .exits(2)
        .warns("--include Idol matches no contract");
    scratch.write(
        "src/Broken.sol",
        "pragma solidity ^0.8.20; contract Broken { uint x }",
    );
    scratch
        .run(&["run"])
        .exits(2)
        .prints("src/Broken.sol")
        .prints("Expected ';'");
    assert!(!scratch.path("certora").exists());
}
