//! Locks, linked contracts, set-up scripts, profiles and accepted findings.

use serde_json::Value;

use crate::run::{assert_verified, is_verified, list, project, results, run, source, text};
use crate::support::Scratch;

const SCRIPT: &str = r#"
pragma solidity ^0.8.20;
import {Loans, Note, Token} from "../src/Loans.sol";
interface Vm {
    function addr(uint256) external returns (address);
    function computeCreateAddress(address, uint256) external returns (address);
    function envUint(string calldata) external returns (uint256);
    function ffi(string[] calldata) external returns (bytes memory);
    function startBroadcast(uint256) external;
}
Vm constant vm = Vm(0x7109709ECfa91a80626fF3989D68f67F5b1DD12D);
contract Coin {
    mapping(address => uint256) public balanceOf;
    function mint(address to) external { balanceOf[to] += 1e24; }
    function transfer(address to, uint256 n) external returns (bool) { return transferFrom(msg.sender, to, n); }
    function transferFrom(address from, address to, uint256 n) public returns (bool) {
        balanceOf[from] -= n;
        balanceOf[to] += n;
        return true;
    }
}
contract Deploy {
    function run() external {
        uint256 key = vm.envUint("PRIVATE_KEY");
        address loans = vm.computeCreateAddress(vm.addr(key), 3);
        vm.startBroadcast(key);
        Coin coin = new Coin();
        coin.mint(loans);
        require(address(new Loans(Token(address(coin)), new Note(loans))) == loans);
    }
}
contract Nosy { function setUp() external { vm.ffi(new string[](0)); } }
contract Prying { function setUp() external { vm.envUint("HOME"); } }
"#;

/// Some of the benchmark's protocols, each without a piece of its text.
fn planted(contracts: &[(&str, &str)]) -> Scratch {
    let file = |&(name, cut): &(&'_ str, &'_ str)| {
        let text = source(&format!("benchmarks/planted/src/{name}.sol"));
        assert!(text.contains(cut), "{cut}");
        text.replacen(cut, "", 1)
    };
    let contracts = contracts.iter().chain(&[("Token", "")]);
    project(&contracts.map(|it| (it.0, file(it))).collect::<Vec<_>>())
}

fn ids(report: &Value) -> Vec<&str> {
    let findings = list(report, "findings").iter();
    findings.map(|finding| text(finding, "id")).collect()
}

fn assumes_no_reentry(report: &Value, name: &str) -> bool {
    let results = results(report, name);
    assert!(!results.is_empty(), "{name}");
    (results.iter()).any(|result| result["assumptions"].to_string().contains("re-enter"))
}

#[test]
fn a_lock_rules_out_reentry_only_into_what_it_guards() {
    let scratch = planted(&[("Bank", "")]);
    let report = run(&scratch).exits(0).json();
    assert_verified(
        &report,
        &["Bank.gateStopsReentry", "Bank.ethBalanceCoversSumOfCredit"],
    );
    assert!(!assumes_no_reentry(
        &report,
        "Bank.ethBalanceCoversSumOfCredit"
    ));
    assert!(!assumes_no_reentry(&report, "Bank.whoMayChangeCredit"));

    let open = scratch
        .read("src/Bank.sol")
        .replace("amount) external alone", "amount) external");
    scratch.write("src/Bank.sol", open);
    let report = run(&scratch).exits(1).json();
    assert_eq!(ids(&report), ["Bank.ethBalanceCoversSumOfCredit.close"]);
    assert!(assumes_no_reentry(&report, "Bank.whoMayChangeCredit"));
}

#[test]
fn a_field_is_held_against_a_linked_contract() {
    let name = "Loans.debtMatchesNoteTotalSupply";
    let report = run(&planted(&[("Loans", "")])).exits(0).json();
    assert_verified(&report, &[name]);
    assert!(
        results(&report, name)[0]["assumptions"]
            .to_string()
            .contains("Loans.note is Note")
    );

    let report = run(&planted(&[("Loans", "debt -= amount; // forgiven")]))
        .exits(1)
        .json();
    assert_eq!(ids(&report), [format!("{name}.forgive")]);
    assert!(!is_verified(&report, name));
}

#[test]
fn findings_start_from_the_users_script() {
    let scratch = planted(&[("Loans", "debt -= amount; // forgiven")]);
    scratch.write("script/Deploy.s.sol", SCRIPT);
    let generate =
        |setup| scratch.run(&["generate", "--json", "--timeout", "200", "--setup", setup]);
    let report = generate("script/Deploy.s.sol:Deploy").exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!(finding["calls"][0]["method"], "Deploy.run()");
    assert!(scratch.read(text(finding, "test")).contains("setUp.run();"));

    for (setup, message) in [
        ("script/Deploy.s.sol", "name one of its contracts"),
        ("script/Deploy.s.sol:Nosy", "uses the cheatcode 0x89160467"),
        ("script/Deploy.s.sol:Prying", "`envUint(string)`"),
        ("script/Gone.s.sol", "no such file"),
    ] {
        generate(setup).exits(2).warns(message);
    }
}

#[test]
fn the_solver_gets_through_an_exact_check_and_the_finding_can_be_accepted() {
    let scratch = planted(&[("Escrow", "locked -= amount; // quit")]);
    let id = "Escrow.lockedIsSumOfLocksAmount.quit";
    let report = run(&scratch).exits(1).json();
    assert!(ids(&report).contains(&id), "{:?}", ids(&report));

    for id in ids(&report) {
        scratch
            .run(&["accept", id, "--reason", "a penalty"])
            .exits(0);
    }
    let edited = scratch
        .read("src/Escrow.sol")
        .replace("104 weeks", "52 weeks");
    scratch.write("src/Escrow.sol", &edited);
    let report = run(&scratch).exits(0).json();
    assert_eq!(report["findings"][0]["accepted"], "a penalty");
    assert!(!is_verified(&report, "Escrow.lockedIsSumOfLocksAmount"));

    // The same property, broken in another method, is a new finding.
    scratch.write(
        "src/Escrow.sol",
        edited.replace(
            "locked += amount;",
            "locked += amount; if (duration > 9 weeks) locked++;",
        ),
    );
    let report = run(&scratch).json();
    assert!(
        ids(&report).contains(&"Escrow.lockedIsSumOfLocksAmount.lock"),
        "{:?}",
        ids(&report)
    );
}

#[test]
fn a_profile_adds_guesses_and_a_batching_method_is_left_out() {
    let code = "pragma solidity ^0.8.20; contract Mail { mapping(uint => bool) processed;
        function take(uint id) external { processed[id] = true; }
        function all(bytes[] calldata calls) external {
            for (uint i; i < calls.length; i++) { (bool done,) = address(this).delegatecall(calls[i]); require(done); }
        } }";
    let scratch = project(&[("Mail", code.into())]);
    assert!(results(&run(&scratch).exits(0).json(), "Mail.processedStaysSet").is_empty());
    let with = |profile| {
        scratch.run(&[
            "run",
            "--json",
            "--no-run-check",
            "--timeout",
            "200",
            "--protocol",
            profile,
        ])
    };
    let report = with("Cross_Chain").exits(0).json();
    assert_verified(&report, &["Mail.processedStaysSet"]);
    assert!(
        results(&report, "Mail.processedStaysSet")[0]["assumptions"]
            .to_string()
            .contains("`all` only runs")
    );
    with("bridges").exits(2).warns("bridge, cdp");
}
