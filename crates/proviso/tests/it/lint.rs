//! `proviso lint`, on a user's spec.

use crate::support::Scratch;

const CONTRACT: &str = "pragma solidity ^0.8.20;
interface Feed { function price() external view returns (uint256); function poke() external; }
abstract contract Base {
    function who() internal view virtual returns (address) { return address(0); }
    function mine() external view returns (bool) { return who() != address(0); }
}
contract Desk is Base {
    uint256 public count;
    Feed feed;
    modifier late() { require(block.timestamp > 5); _; }
    function who() internal view override returns (address) { return msg.sender; }
    function due() external view late returns (uint256) { return count; }
    function twice() external view returns (uint256) { return 2 * count; }
    function add(uint256 x) external { count += x; }
    function batch(bytes[] calldata calls) external { (bool ok,) = address(this).delegatecall(calls[0]); require(ok); }
}";

/// A line that should get a lint ends in its name.
const SPEC: &str = r#"methods {
    function count() external returns (uint256) envfree;
    function twice() external returns (uint256) envfree;
    function mine() external returns (bool) envfree; // not-envfree
    function due() external returns (uint256) envfree; // not-envfree
    function add(uint256) external; // idle-entry
    function _.price() external => NONDET;
    function _.poke() external => NONDET; // lost-effects
    function _.twice() external => HAVOC_ECF DELETE; // deleted-method
}
rule sound(env e, uint256 x) {
    require x > 0, "a real call";
    mathint before = count();
    add@withrevert(e, require_uint256(x + 1));
    bool reverted = lastReverted;
    assert !reverted => count() > before;
}
rule careless(env e, uint256 x) {
    require x > 0; // no-reason
    uint256 sum = require_uint256(count() + x); // narrowing-cast
    add@withrevert(e, x);
    assert count() == sum || lastReverted; // stale-last-reverted
    assert count() >= 0; // always-true
    assert x > 1 => count() == count(); // always-true
    assert true; // always-true
}
rule trailing(env e) { // final-statement
    assert count() < 5;
    add(e, 1);
}
rule todo(uint256 x) { // placeholder
    assert x * x >= x;
}
rule broad(method f, env e, calldataarg args) { // broad-parametric
    f(e, args);
    assert count() > 0;
}
rule narrow(method f, env e, calldataarg args) filtered { f -> f.selector != sig:batch(bytes[]).selector } {
    f(e, args);
    assert count() > 0;
}
rule large(env e, bytes[] calls) { // large-input
    batch(e, calls);
    assert count() > 0;
}
invariant typed() count() <= max_uint256; // always-true
"#;

#[test]
fn each_guardrail_is_a_lint_at_its_line() {
    let scratch = Scratch::new();
    scratch.write("Desk.sol", CONTRACT);
    scratch.write(
        "Desk.conf",
        r#"{"files": ["Desk.sol"], "verify": "Desk:Desk.spec"}"#,
    );
    let lints = |spec: &str, status| {
        scratch.write("Desk.spec", spec);
        let report = scratch
            .run(&["lint", "Desk.conf", "--json"])
            .exits(status)
            .json();
        let all = report["lints"].as_array().unwrap().iter();
        Vec::from_iter(all.map(|it| {
            format!(
                "{} {}",
                it["place"].as_str().unwrap(),
                it["name"].as_str().unwrap()
            )
        }))
    };
    let marked = (1..).zip(SPEC.lines());
    let marked = marked.filter_map(|(number, line)| {
        Some(format!("Desk.spec:{number} {}", line.split_once("// ")?.1))
    });
    assert_eq!(lints(SPEC, 1), Vec::from_iter(marked));
    assert_eq!(
        lints("use builtin rule sanity;", 1),
        ["Desk.spec:1 empty-spec"]
    );
    assert_eq!(
        lints("invariant small() currentContract.count < 9;", 0),
        ["Desk.spec:1 no-before-after"]
    );
    assert!(lints("rule {", 2).is_empty());
}

#[test]
fn an_inferred_suite_is_clean() {
    let scratch = Scratch::new();
    let vault = std::fs::read(crate::support::repository().join("examples/vault/src/Vault.sol"));
    scratch.write("src/Vault.sol", vault.unwrap());
    scratch.run(&["generate"]).exits(0);
    scratch
        .run(&["lint", "certora/confs/contracts/Vault.conf"])
        .exits(0)
        .prints("Warnings: 0.");
}
