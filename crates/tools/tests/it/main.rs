//! Runs real children and the real tools.

mod isolated;

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use proviso_tools::{
    DEFAULT_SOLC, Error, Process, Solc, Version, command, run, run_checked, solc_version_in_name,
    z3,
};

fn shell(script: &str) -> Command {
    let mut shell = command("/bin/sh");
    shell.args(["-c", script]);
    shell
}

#[test]
fn large_input_and_output_do_not_block_each_other() {
    let input = vec![b'x'; 4 << 20];
    assert_eq!(
        run_checked(&mut command("cat"), &input, None).unwrap(),
        input
    );
}

#[test]
fn a_failure_quotes_the_program() {
    let error = run_checked(&mut shell("echo oops >&2; exit 3"), b"", None).unwrap_err();
    assert_eq!(error.to_string(), "sh failed (exit status: 3):\noops");
}

#[test]
fn a_timeout_kills_grandchildren() {
    // The call returns only when the pipe that both sleeps hold has closed.
    let limit = Some(Duration::from_millis(50));
    let error = run(&mut shell("sleep 9999 & sleep 9999"), b"", limit).unwrap_err();
    assert!(matches!(error, Error::Timeout { .. }), "{error}");
}

#[test]
fn dropping_kills_grandchildren() {
    let mut parent = shell("sleep 9999 & echo started; wait");
    let mut process = Process::spawn(parent.stdout(Stdio::piped())).unwrap();
    let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
    assert_eq!(lines.next().unwrap().unwrap(), "started");
    drop(process);
    assert!(lines.next().is_none());
}

#[test]
fn another_thread_can_kill_a_child() {
    let process = Process::spawn(command("sleep").arg("9999")).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| process.kill());
        assert!(!process.wait().unwrap().success());
    });
}

#[test]
fn names_choose_a_solc_version() {
    for (name, version) in [
        ("solc8.25", Some("0.8.25")),
        ("solc-0.8.19", Some("0.8.19")),
        ("/opt/v1.2/solc5.17", Some("0.5.17")),
        ("solc-linux-amd64-v0.8.19+commit.7dd6d404", Some("0.8.19")),
        ("~/.svm/0.7.6/solc", Some("0.7.6")),
        ("solc", None),
    ] {
        let version = version.map(|text| Version::parse(text).unwrap());
        assert_eq!(solc_version_in_name(name), version, "{name}");
    }
}

#[test]
fn z3_solves() {
    let query = b"(declare-const x Int) (assert (< x x)) (check-sat)";
    let answer = run_checked(command(z3().unwrap()).arg("-in"), query, None).unwrap();
    assert_eq!(answer, b"unsat\n");
}

#[test]
fn solc_compiles() {
    let request = r#"{"language": "Solidity", "sources": {"é.sol": {"content": "contract A {}"}},
        "settings": {"outputSelection": {"*": {"*": ["abi"]}}}}"#;
    let answer = Solc::exact(&DEFAULT_SOLC)
        .unwrap()
        .standard_json(request.as_bytes())
        .unwrap();
    assert!(
        String::from_utf8(answer)
            .unwrap()
            .contains(r#"{"\u00e9.sol":{"A":{"abi":[]}}}"#)
    );
}
