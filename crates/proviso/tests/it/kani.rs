//! `proviso kani install`, `check-version` and `classify`, with a stand-in for Cargo.

use crate::support::{RECORD, Run, Scratch};

const INSTALL: &str = "[cargo][install][--locked][kani-verifier][--version]";

fn workspace() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("tools/kani/VERSION", "\u{feff} 0.67.0\r\n");
    scratch.script(
        "stand-ins/cargo",
        &format!("{RECORD}\n[ \"$2\" = \"$FAIL_AT\" ] && exit 9\necho cargo-kani 0.67.0"),
    );
    scratch
}

/// Runs `proviso kani ARGS` and returns the calls that it made.
fn kani(scratch: &Scratch, args: &[&str], variables: &[(&str, &str)]) -> (Run, String) {
    scratch.write("calls", "");
    let run = Run::of(
        scratch
            .isolated(&["kani"])
            .args(args)
            .envs(variables.iter().copied()),
    );
    (run, scratch.read("calls"))
}

#[test]
fn install_takes_three_steps_and_stops_at_a_failure() {
    let scratch = workspace();
    let [install, setup, verify] = [
        &format!("{INSTALL}[0.67.0]\n"),
        "[cargo][kani][setup]\n",
        "[cargo][kani][--version]\n",
    ];
    let check = |args: &[&str], variables: &[(&str, &str)], status, steps: &[&str]| {
        let (run, calls) = kani(&scratch, &[&["install"], args].concat(), variables);
        run.exits(status);
        assert_eq!(calls, steps.concat());
    };
    check(&[], &[], 0, &[install, setup, verify]);
    check(&["--no-setup"], &[], 0, &[install, verify]);
    check(&["--no-verify"], &[], 0, &[install, setup]);
    check(
        &[],
        &[("INPUT_SETUP", "false"), ("INPUT_NO_VERIFY", "1")],
        0,
        &[install],
    );
    check(
        &["--setup"],
        &[("INPUT_SETUP", "false"), ("INPUT_VERIFY", "")],
        0,
        &[install, setup, verify],
    );
    check(&[], &[("FAIL_AT", "setup")], 1, &[install, setup]);
    check(&[], &[("INPUT_SETUP", "perhaps")], 1, &[]);
    check(&["--offline"], &[], 1, &[]);
    check(&["--json"], &[], 1, &[]);
}

#[test]
fn the_version_comes_from_a_flag_then_a_variable_then_a_pin_file() {
    let scratch = workspace();
    scratch.write("a", "1.0.0");
    scratch.write("b", "2.0.0");
    scratch.write("root/a", "3.0.0");
    scratch.write("root/tools/kani/VERSION", "4.0.0");
    let check = |args: &[&str], variables: &[(&str, &str)], version: &str| {
        let (_, calls) = kani(&scratch, &[&["install"], args].concat(), variables);
        assert!(
            calls.starts_with(&format!("{INSTALL}[{version}]")),
            "{args:?} {variables:?}: {calls}"
        );
    };
    check(
        &["--version", "5.0.0"],
        &[("INPUT_VERSION", "6.0.0")],
        "5.0.0",
    );
    check(
        &[],
        &[("INPUT_VERSION", "6.0.0"), ("INPUT_VERSION_FILE", "a")],
        "6.0.0",
    );
    check(
        &["--version-file", "b"],
        &[("INPUT_VERSION_FILE", "a")],
        "2.0.0",
    );
    check(
        &[],
        &[
            ("INPUT_VERSION_FILE", "a"),
            ("INPUT_KANI_VERSION_FILE", "b"),
        ],
        "1.0.0",
    );
    check(
        &[],
        &[
            ("INPUT_VERSION", ""),
            ("INPUT_VERSION_FILE", ""),
            ("INPUT_KANI_VERSION_FILE", "b"),
        ],
        "2.0.0",
    );
    check(
        &["--repo-root", "root", "--version-file", "a"],
        &[("INPUT_REPO_ROOT", ".")],
        "3.0.0",
    );
    check(&[], &[("INPUT_REPO_ROOT", "root")], "4.0.0");
}

#[test]
fn a_bad_pin_installs_nothing() {
    let scratch = workspace();
    let pins: [(&[u8], _); 5] = [
        (b" \n", "is empty"),
        (b"0.67", "not three numbers"),
        (b"v0.67.0", "not three numbers"),
        (b"0.67.0.1", "not three numbers"),
        (b"\xff", "UTF-8"),
    ];
    for (pin, cause) in pins {
        scratch.write("tools/kani/VERSION", pin);
        let (run, calls) = kani(&scratch, &["install"], &[]);
        run.exits(1).warns(cause).warns("tools/kani/VERSION");
        assert_eq!(calls, "");
    }
    kani(&scratch, &["install", "--version-file", "absent"], &[])
        .0
        .exits(1)
        .warns("absent");
}

#[test]
fn check_version_names_both_versions_and_the_source_of_the_expectation() {
    let scratch = workspace();
    let (run, calls) = kani(&scratch, &["check-version"], &[]);
    run.exits(0).prints("Kani 0.67.0 matches");
    assert_eq!(calls, "[cargo][kani][--version]\n");
    let (run, _) = kani(
        &scratch,
        &["check-version"],
        &[("INPUT_EXPECTED_VERSION", "0.68.0")],
    );
    run.exits(1)
        .warns("Kani is 0.67.0, but --expected-version expects 0.68.0");
    scratch.write("tools/kani/VERSION", "0.66.0");
    kani(&scratch, &["check-version"], &[])
        .0
        .exits(1)
        .warns("tools/kani/VERSION expects 0.66.0");
    kani(
        &scratch,
        &["check-version", "--expected-version", "0.67.0"],
        &[],
    )
    .0
    .exits(0);
}

#[test]
fn check_version_splits_the_command_without_a_shell() {
    let scratch = workspace();
    let variables = [
        ("KANI", r#"cargo 'a b' "\"c" $HOME ; *"#),
        ("INPUT_KANI_COMMAND", "absent"),
    ];
    let (run, calls) = kani(&scratch, &["check-version"], &variables);
    run.exits(0);
    assert_eq!(calls, "[cargo][a b][\"c][$HOME][;][*][--version]\n");
    kani(
        &scratch,
        &["check-version"],
        &[("INPUT_KANI_COMMAND", "absent")],
    )
    .0
    .exits(1)
    .warns("could not run absent");
    kani(&scratch, &["check-version", "--kani-command", "'open"], &[])
        .0
        .exits(1)
        .warns("open quote");
}

#[test]
fn check_version_reads_stdout_and_then_stderr() {
    let scratch = workspace();
    let cases = [
        ("echo 9.9.9 >&2; echo kani 1.2 0.67.0 9.9.9", 0, ""),
        ("echo kani; echo v0.67.0. >&2", 0, ""),
        ("echo kani 0.67", 1, "printed no version"),
        ("echo 0.67.0; exit 4", 1, "failed with status 4"),
    ];
    for (body, status, message) in cases {
        scratch.script("stand-ins/cargo", body);
        kani(&scratch, &["check-version"], &[])
            .0
            .exits(status)
            .warns(message);
    }
}

#[test]
fn a_saved_log_renders_like_any_other_report() {
    let scratch = Scratch::new();
    scratch.write(
        "kani.log",
        include_str!("../../../rust-provers/tests/kani.log"),
    );
    let run = scratch.run(&["kani", "classify", "kani.log"]);
    run.exits(1)
        .prints("REFUTED     kani.proofs::overflows")
        .prints("at src/lib.rs:9");
}
