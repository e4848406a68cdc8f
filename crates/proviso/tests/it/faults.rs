//! Whatever goes wrong ends in a clear message and the documented exit code, and leaves nothing behind.

use std::process::{Child, Command};

use crate::sample::{VAULT, in_project, suite};
use crate::support::{Run, Scratch, files_under, is_running, wait_until};

const NEEDS_SOLVER: &str = "prove Vault.conf --rule needsTheSolver --json";
const RUN: &str = "run . --yes --no-run-check --json";

/// Exit 2, with `cause` on stderr and in the one JSON object.
#[track_caller]
fn refused(command: &mut Command, cause: &str) {
    let run = Run::of(command.arg("--json"));
    assert!(
        run.exits(2).warns(cause).json()["error"]
            .as_str()
            .unwrap()
            .contains(cause)
    );
    assert!(!run.stderr.contains("panicked"), "{run:#?}");
}

/// A stand-in that tells a good version, and otherwise does as `body` says.
pub fn tool(scratch: &Scratch, name: &str, body: &str) {
    let version = if name == "z3" {
        "Z3 version 9.0.0 - 64 bit"
    } else {
        "Version: 0.8.30+commit.00000000"
    };
    scratch.script(
        &format!("stand-ins/{name}"),
        &format!("[ \"$1\" = --version ] && {{ echo '{version}'; exit; }}\n{body}"),
    );
}

/// Starts `args`, and returns once the tool and a child of the tool are hanging, with their ids.
fn hanging(scratch: &Scratch, name: &str, args: &str) -> (Child, Vec<String>) {
    tool(
        scratch,
        name,
        &format!(
            "sleep 600 &\necho $$ $! >> '{}'\nwait",
            scratch.path("ids").display()
        ),
    );
    let mut child = in_project(scratch, args).spawn().unwrap();
    wait_until(|| {
        assert!(
            child.try_wait().unwrap().is_none(),
            "the run ended without {name}"
        );
        scratch.read("ids").ends_with('\n')
    });
    (
        child,
        scratch
            .read("ids")
            .split_whitespace()
            .map(String::from)
            .collect(),
    )
}

pub fn signal(name: &str, id: impl ToString) {
    Run::of(Command::new("sh").args(["-c", "kill -s $0 $1", name, &id.to_string()])).exits(0);
}

#[test]
fn a_bad_conf_or_spec() {
    let scratch = suite();
    let confs = [
        (r#"{"files": ["#, "Bad.conf"),
        (r#"{"files": ["Vault.sol"]}"#, "verify"),
        (
            r#"{"files": ["Absent.sol"], "verify": "Absent:Vault.spec"}"#,
            "Absent.sol",
        ),
        (
            r#"{"files": ["Vault.sol"], "verify": "Vault:absent.spec"}"#,
            "absent.spec",
        ),
        (
            r#"{"files": ["Vault.sol"], "verify": "Vault:Bad.spec"}"#,
            "Bad.spec:1",
        ),
    ];
    scratch.write("project/Bad.spec", "rule r(env e) { assert totl(e) > 0; }");
    for (conf, cause) in confs {
        scratch.write("project/Bad.conf", conf);
        refused(&mut in_project(&scratch, "prove Bad.conf"), cause);
    }
    refused(
        &mut in_project(&scratch, "prove absent.conf"),
        "absent.conf",
    );
}

#[test]
fn a_spec_with_no_rule_does_not_pass() {
    let scratch = suite();
    scratch.write("project/Vault.spec", "// Nothing yet.");
    Run::of(&mut in_project(&scratch, "prove Vault.conf"))
        .exits(3)
        .prints("Nothing was checked");
}

#[test]
fn a_compile_error_is_told_in_solcs_words_and_stays_text() {
    let scratch = suite();
    scratch.write(
        "project/Vault.sol",
        "contract Vault { uint a = b; /* \x1b[2J */ }",
    );
    refused(
        &mut in_project(&scratch, "prove Vault.conf"),
        "Undeclared identifier",
    );
    assert!(
        !Run::of(&mut in_project(&scratch, "prove Vault.conf"))
            .warns("Vault.sol:1")
            .stderr
            .contains('\x1b')
    );
}

#[test]
fn a_missing_tool_is_named() {
    let scratch = suite();
    let bare = |args: &str| {
        let mut command = in_project(&scratch, args);
        command
            .env_clear()
            .env("PATH", "")
            .env("HOME", scratch.path("home"));
        command
    };
    refused(&mut bare("prove Vault.conf"), "`npm` is not on PATH");
    refused(&mut bare("prove Vault.conf --offline"), "--offline forbids");
    Run::of(&mut bare("doctor"))
        .exits(2)
        .prints("FAILED  z3")
        .prints("FAILED  solc")
        .prints("`python3` is not on PATH");
    assert_eq!(
        Run::of(&mut bare("doctor --offline --json"))
            .exits(2)
            .json()["healthy"],
        false
    );
}

#[test]
fn a_crashing_compiler_is_an_error() {
    let scratch = suite();
    tool(&scratch, "solc", "kill -s KILL $$");
    refused(&mut in_project(&scratch, "prove Vault.conf"), "SIGKILL");
}

#[test]
fn a_killed_or_babbling_solver_abstains_and_is_not_remembered() {
    let scratch = suite();
    for body in ["kill -s KILL $$", "echo nonsense; echo @"] {
        tool(&scratch, "z3", body);
        let report = Run::of(&mut in_project(&scratch, NEEDS_SOLVER))
            .exits(3)
            .json();
        assert!(
            report["results"][0]["detail"]
                .as_str()
                .unwrap()
                .contains("solver"),
            "{report:#}"
        );
    }
    std::fs::remove_file(scratch.path("stand-ins/z3")).unwrap();
    Run::of(&mut in_project(&scratch, NEEDS_SOLVER)).exits(0);
}

#[test]
fn a_hanging_solver_is_stopped_at_the_timeout() {
    let scratch = suite();
    let (child, ids) = hanging(&scratch, "z3", &format!("{NEEDS_SOLVER} --timeout 3"));
    assert_eq!(
        Run::from(child.wait_with_output().unwrap()).exits(3).json()["results"][0]["reason"],
        "timeout"
    );
    wait_until(|| !ids.iter().any(|id| is_running(id)));
}

#[test]
fn a_signal_ends_the_run_and_every_child() {
    for (name, sent, status) in [
        ("z3", "INT", Some(130)),
        ("solc", "INT", Some(130)),
        ("z3", "TERM", Some(143)),
        ("z3", "KILL", None),
    ] {
        let scratch = suite();
        let (child, ids) = hanging(&scratch, name, NEEDS_SOLVER);
        signal(sent, child.id());
        let run = Run::from(child.wait_with_output().unwrap());
        assert_eq!(run.status, status, "{run:#?}");
        if status.is_some() {
            assert_eq!(run.warns("interrupted").json()["error"], "interrupted");
        }
        wait_until(|| !ids.iter().any(|id| is_running(id)));
        assert_eq!(files_under(&scratch.path("project")).len(), 3);
    }
}

#[test]
fn a_project_with_nothing_to_check_is_refused() {
    let scratch = Scratch::new();
    scratch.write("project/empty/notes.txt", "");
    scratch.write(
        "project/abstract/src/I.sol",
        "interface I { function f() external; }",
    );
    for command in ["run", "generate"] {
        for (folder, cause) in [
            ("absent", "absent"),
            ("empty", "no Solidity sources"),
            ("abstract", "contract"),
        ] {
            refused(
                &mut in_project(&scratch, &format!("{command} {folder} --yes")),
                cause,
            );
        }
    }
    assert_eq!(files_under(&scratch.path("project")).len(), 2);
}

#[test]
fn a_file_that_does_not_compile_is_reported_and_the_rest_is_proved() {
    let scratch = Scratch::new();
    scratch.write("project/src/Vault.sol", VAULT);
    scratch.write("project/src/Broken.sol", "contract Broken { uint a = b; }");
    let report = Run::of(&mut in_project(&scratch, RUN)).exits(2).json();
    assert_eq!(report["failed_files"][0]["path"], "src/Broken.sol");
    assert!(
        report["failed_files"][0]["message"]
            .as_str()
            .unwrap()
            .contains("Undeclared identifier")
    );
    assert_eq!(report["results"][0]["verdict"], "verified");
}

#[test]
fn a_run_with_a_dying_solver_raises_no_alarm_and_an_interrupted_one_can_be_repeated() {
    let scratch = Scratch::new();
    // Rewriting alone proves the sample, but not a transfer between two accounts.
    let send = "function send(address to, uint256 n) external { balanceOf[msg.sender] -= n; balanceOf[to] += n; }\n}";
    scratch.write(
        "project/src/Vault.sol",
        VAULT.trim_end_matches('}').to_owned() + send,
    );
    let (child, ids) = hanging(&scratch, "z3", RUN);
    signal("INT", child.id());
    Run::from(child.wait_with_output().unwrap())
        .exits(130)
        .json();
    wait_until(|| !ids.iter().any(|id| is_running(id)));
    assert!(!scratch.path("project/certora").exists());

    tool(&scratch, "z3", "kill -s KILL $$");
    let run = Run::of(&mut in_project(&scratch, &format!("{RUN} --strict")));
    run.exits(3).prints("solver");

    std::fs::remove_file(scratch.path("stand-ins/z3")).unwrap();
    Run::of(&mut in_project(&scratch, &format!("{RUN} --strict"))).exits(0);
}
