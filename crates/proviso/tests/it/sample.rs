//! A small Solidity project with a suite, for the tests that prove.

use std::process::Command;

use serde_json::Value;

use crate::support::{Run, Scratch};

pub const VAULT: &str = "// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;
contract Vault {
    mapping(address => uint256) public balanceOf;
    uint256 public total;
    function deposit(uint256 amount) external { balanceOf[msg.sender] += amount; total += amount; }
    function withdraw(uint256 amount) external { balanceOf[msg.sender] -= amount; total -= amount; }
}";

const SPEC: &str = r#"methods { function total() external returns (uint256) envfree; }
/// A deposit never lowers the total.
rule depositAdds(env e, uint256 n) { uint256 before = total(); deposit(e, n); assert total() >= before; }
rule totalNeverFalls(env e, method f, calldataarg args) {
    uint256 before = total();
    f(e, args);
    assert total() >= before, "the total fell";
}
rule unreachable(uint256 n) { require n < n; assert false; }
rule needsTheSolver(uint256 a, uint256 b, uint256 c) { require 3 * a + 5 * b == 7 + c && c < 2; assert a == b; }
"#;

/// The project is in `project/`, so that stand-ins beside it are not part of it.
pub fn suite() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("project/Vault.sol", VAULT);
    scratch.write("project/Vault.spec", SPEC);
    scratch.write(
        "project/Vault.conf",
        r#"{"files": ["Vault.sol"], "verify": "Vault:Vault.spec"}"#,
    );
    scratch
}

/// `proviso ARGS` in the project, with any stand-ins first on `PATH`.
pub fn in_project(scratch: &Scratch, args: &str) -> Command {
    let mut command = scratch.command(&Vec::from_iter(args.split(' ')));
    let path = format!(
        "{}:{}",
        scratch.path("stand-ins").display(),
        std::env::var("PATH").unwrap()
    );
    command
        .current_dir(scratch.path("project"))
        .env("PATH", path);
    command
}

/// `proviso prove ARGS` in the project.
pub fn prove(scratch: &Scratch, args: &str) -> Run {
    Run::of(&mut in_project(scratch, &format!("prove {args}")))
}

/// One field of every result.
pub fn field(report: &Value, name: &str) -> Vec<Value> {
    let results = report["results"].as_array().unwrap();
    results.iter().map(|result| result[name].clone()).collect()
}

/// What each result says, without how long it took or where it came from.
pub fn verdicts(report: &Value) -> [Vec<Value>; 4] {
    ["property", "method", "verdict", "reason"].map(|name| field(report, name))
}
