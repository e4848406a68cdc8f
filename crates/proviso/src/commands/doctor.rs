//! `proviso doctor`: proves one small rule, refutes another, and names whatever is missing.

use std::fs;

use proviso_prover::{Options, Selection, Suite};
use proviso_smt::Solver;
use proviso_tools::{DEFAULT_SOLC, Solc, find_program};
use proviso_verdict::{ExitCode, Outcome, PropertyResult, Verdict};
use serde::Serialize;

use super::Result;
use crate::console::Console;

const FILES: [(&str, &str); 3] = [
    (
        "Counter.sol",
        "// SPDX-License-Identifier: MIT
        pragma solidity ^0.8.0;
        contract Counter {
            uint256 public total;
            function add(uint256 amount) external { total += amount; }
        }",
    ),
    (
        "Counter.spec",
        "rule neverFalls(env e, uint256 amount) { uint256 before = total(e); add(e, amount); assert total(e) >= before; }
        rule alwaysRises(env e, uint256 amount) { uint256 before = total(e); add(e, amount); assert total(e) > before; }",
    ),
    ("Counter.conf", r#"{"files": ["Counter.sol"], "verify": "Counter:Counter.spec"}"#),
];

/// Programs that only some commands need, each with what it is for.
const OPTIONAL: [(&str, &str); 2] = [
    ("python3", "proviso python needs it"),
    ("certoraRun", "proviso run has it type-check the suite"),
];

#[derive(Serialize)]
struct Check {
    name: &'static str,
    required: bool,
    passed: bool,
    detail: String,
}

#[derive(Serialize)]
struct Checkup {
    healthy: bool,
    checks: Vec<Check>,
}

impl Check {
    fn required(name: &'static str, outcome: Result<String>) -> Self {
        Self {
            name,
            required: true,
            passed: outcome.is_ok(),
            detail: outcome.unwrap_or_else(|error| error.to_string()),
        }
    }
}

pub fn run(console: &Console) -> Result {
    let mut checks = vec![Check::required("z3", z3()), Check::required("solc", solc())];
    if checks.iter().all(|check| check.passed) {
        match prove_sample() {
            Ok(results) => checks.extend([
                Check::required("proof", expect(&results, "neverFalls", Verdict::Verified)),
                Check::required(
                    "refutation",
                    expect(&results, "alwaysRises", Verdict::Refuted),
                ),
            ]),
            Err(error) => checks.push(Check::required("proof", Err(error))),
        }
    }
    checks.extend(OPTIONAL.map(|(name, purpose)| {
        let path = find_program(name).map(|path| path.display().to_string());
        Check {
            name,
            required: false,
            passed: path.is_some(),
            detail: path.unwrap_or(format!("not on PATH; {purpose}")),
        }
    }));

    for Check {
        name,
        required,
        passed,
        detail,
    } in &checks
    {
        let state = match (passed, required) {
            (true, _) => "ok",
            (false, true) => "FAILED",
            (false, false) => "absent",
        };
        console.say(&format!("{state:7} {name:11} {detail}"))?;
    }
    let healthy = checks.iter().all(|check| check.passed || !check.required);
    console.say(if healthy {
        "Proviso is ready."
    } else {
        "Proviso cannot prove anything until that is fixed."
    })?;
    console.json(&Checkup { healthy, checks })?;
    Ok(if healthy {
        ExitCode::Success
    } else {
        ExitCode::BadInput
    } as u8)
}

fn z3() -> Result<String> {
    Ok(proviso_tools::z3()?.display().to_string())
}

fn solc() -> Result<String> {
    let version =
        Solc::choose(&|version| (version.major, version.minor) == (0, 8)).unwrap_or(DEFAULT_SOLC);
    Ok(format!(
        "{version} at {}",
        Solc::exact(&version)?.path().display()
    ))
}

fn prove_sample() -> Result<Vec<PropertyResult>> {
    let folder = tempfile::tempdir()?;
    for (name, text) in FILES {
        // The folder's random name keeps a cached compile from hiding a broken compiler.
        let name_comment = format!("\n// {:?}\n", folder.path());
        fs::write(folder.path().join(name), text.to_owned() + &name_comment)?;
    }
    let suite = Suite::load(&folder.path().join("Counter.conf"), folder.path())?;
    Ok(suite.prove(
        &suite.units(&Selection::default())?,
        &Options::default(),
        &Solver::new()?,
    ))
}

fn expect(results: &[PropertyResult], rule: &str, verdict: Verdict) -> Result<String> {
    let result = results
        .iter()
        .find(|result| result.property == rule)
        .ok_or(format!("{rule} was not checked"))?;
    match &result.outcome {
        outcome if outcome.verdict() == verdict => Ok(format!("{rule} is {verdict}")),
        Outcome::Abstain { reason, detail, .. } => {
            Err(format!("{rule} should be {verdict}, but abstains: {reason}: {detail}").into())
        }
        other => Err(format!("{rule} should be {verdict}, but is {}", other.verdict()).into()),
    }
}
