//! `proviso verus run`, with stand-ins for Verus and rustup.

use std::process::Command;

use serde_json::Value;

use crate::support::{RECORD, Run, Scratch};

const PINNED: &str = ".verus/0.1.abc/verus/verus";
const VERSION: &str = "echo 'Verus\n  Toolchain: 1.90.0-x86 (overridden by RUSTUP_TOOLCHAIN)'";

/// A proof file is a script here, which the stand-in runs.
fn verus(scratch: &Scratch, name: &str, version: &str) {
    scratch.script(
        name,
        &format!("{RECORD}\nif [ \"$1\" = --version ]; then {version}; else . \"$1\"; fi"),
    );
}

fn workspace() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("tools/verus/VERSION", "0.1.abc");
    scratch.write(
        "verus/edge_harvest_proofs.rs",
        "echo 'verification results:: 2 verified, 0 errors'",
    );
    verus(&scratch, PINNED, VERSION);
    let rustup = r#"if [ "$1" = which ]; then [ -e "$SCRATCH/toolchain" ]; else : > "$SCRATCH/toolchain"; fi"#;
    scratch.script("stand-ins/rustup", &format!("{RECORD}\n{rustup}"));
    scratch
}

fn run(scratch: &Scratch, args: &[&str]) -> Command {
    scratch.write("calls", "");
    let mut command = scratch.isolated(&["verus", "run", "--no-install-missing"]);
    command.args(args);
    command
}

fn calls(scratch: &Scratch) -> String {
    scratch
        .read("calls")
        .replace(&format!("{}/", scratch.folder.display()), "")
}

#[test]
fn a_missing_toolchain_is_installed_once_and_arguments_arrive_unchanged() {
    let scratch = workspace();
    let which = "[verus][--version]\n[rustup][which][--toolchain][1.90.0-x86][rustc]\n";
    let proof = "[verus][verus/edge_harvest_proofs.rs]";
    Run::of(&mut run(&scratch, &["--offline"]))
        .exits(1)
        .warns("--offline forbids");
    Run::of(&mut run(
        &scratch,
        &["--extra-arg", "--rlimit", "--extra-arg=a 'b' \"c\""],
    ))
    .exits(0)
    .prints("2 verified");
    assert_eq!(
        calls(&scratch),
        format!(
            "{which}[rustup][toolchain][install][1.90.0-x86]\n{proof}[--rlimit][a 'b' \"c\"]\n"
        )
    );
    Run::of(run(&scratch, &["--no-cheating"]).env("INPUT_EXTRA_ARG", "--time -x")).exits(0);
    assert_eq!(
        calls(&scratch),
        format!("{which}{proof}[--no-cheating][--time][-x]\n")
    );
}

#[test]
fn a_probe_that_failed_for_want_of_a_toolchain_is_repeated() {
    let scratch = workspace();
    let complain =
        r"printf '\033[31mverus: required rust toolchain 1.88.0 not found\033[0m\n' >&2; exit 1";
    verus(
        &scratch,
        PINNED,
        &format!("[ -e \"$SCRATCH/toolchain\" ] || {{ {complain}; }}"),
    );
    Run::of(&mut run(&scratch, &["--no-ensure-toolchain"]))
        .exits(1)
        .warns("failed with status 1");
    Run::of(&mut run(&scratch, &[])).exits(0);
    assert!(calls(&scratch).contains("[rustup][toolchain][install][1.88.0]\n[verus][--version]\n"));
    verus(&scratch, PINNED, "echo Verus");
    Run::of(&mut run(&scratch, &[]))
        .exits(1)
        .warns("names no Rust toolchain");
}

#[test]
fn rustup_is_needed_only_to_ensure_the_toolchain() {
    let scratch = workspace();
    Run::of(run(&scratch, &[]).env("PATH", ""))
        .exits(1)
        .warns("rustup is not on PATH");
    Run::of(run(&scratch, &["--no-ensure-toolchain"]).env("PATH", "")).exits(0);
    Run::of(
        run(&scratch, &[])
            .env("PATH", "")
            .env("INPUT_ENSURE_TOOLCHAIN", "false"),
    )
    .exits(0);
}

#[test]
fn the_binary_may_be_a_file_a_command_or_a_folder_and_then_needs_no_pin() {
    let scratch = workspace();
    std::fs::remove_file(scratch.path("tools/verus/VERSION")).unwrap();
    let places = [
        ("file", "file"),
        ("stand-ins/command", "command"),
        ("a/verus", "a"),
        ("b/verus/verus", "b"),
        ("c/bin/verus", "c"),
    ];
    for (path, given) in places {
        verus(&scratch, path, VERSION);
        assert_eq!(
            Run::of(&mut run(&scratch, &["--verus-bin", given]))
                .exits(0)
                .stderr,
            ""
        );
    }
    for variable in ["VERUS_BIN", "INPUT_VERUS_BIN"] {
        Run::of(run(&scratch, &[]).env(variable, "file")).exits(0);
    }
    Run::of(&mut run(&scratch, &[])).exits(1).warns("VERSION");
}

#[test]
fn the_proof_file_comes_from_a_flag_then_the_variables() {
    let scratch = workspace();
    let names = [
        "VERUS_PROOF_FILE",
        "INPUT_PROOF_FILE",
        "RUST_PROVER_TOOLS_VERUS_PROOF_PATH",
    ];
    for name in names.iter().chain(&["-flag"]) {
        scratch.write(name, format!("echo 'ran {name}'"));
    }
    for first in 0..names.len() {
        let variables = names[first..].iter().map(|name| (name, name));
        Run::of(run(&scratch, &[]).envs(variables))
            .exits(0)
            .prints(names[first]);
    }
    Run::of(run(&scratch, &["--proof-file=-flag"]).env(names[0], names[0]))
        .exits(0)
        .prints("ran -flag");
    Run::of(&mut run(&scratch, &["--proof-file", "absent.rs"]))
        .exits(1)
        .warns("absent.rs does not exist");
    assert_eq!(calls(&scratch), "");
}

#[test]
fn a_failure_keeps_its_status_and_the_warning_of_a_bad_override() {
    let scratch = workspace();
    scratch.write("bad.rs", "echo one; echo two >&2; exit 5");
    let failed = Run::of(&mut run(
        &scratch,
        &["--verus-bin", "nowhere", "--proof-file", "bad.rs"],
    ));
    assert_eq!(failed.exits(5).stdout, "one\ntwo\n");
    failed
        .warns("nowhere is no executable Verus")
        .warns("status 5")
        .warns(PINNED)
        .warns("bad.rs")
        .warns("1.90.0-x86");
    scratch.write("bad.rs", "kill -s KILL $$");
    Run::of(&mut run(&scratch, &["--proof-file", "bad.rs"])).exits(128 + 9);
}

#[test]
fn each_proof_file_gets_a_verdict() {
    let scratch = workspace();
    let results = |counts: &str| format!("echo 'verification results:: {counts} errors'");
    scratch.write("good.rs", results("1 verified, 0"));
    scratch.write("empty.rs", results("0 verified, 0"));
    scratch.write(
        "bad.rs",
        format!(
            "echo 'error: assertion failed' >&2; {}; exit 1",
            results("1 verified, 1")
        ),
    );
    let files = ["good.rs", "bad.rs", "empty.rs"].map(|file| ["--proof-file", file]);
    Run::of(run(&scratch, &files.concat()).args(["--report", "report.json"])).exits(1);
    let report: Value = serde_json::from_str(&scratch.read("report.json")).unwrap();
    let answers = report["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|r| format!("{} {}", r["property"], r["reason"]));
    assert_eq!(
        Vec::from_iter(answers),
        [
            r#""good.rs" null"#,
            r#""bad.rs" "not-replayed""#,
            r#""empty.rs" "no-spec""#
        ]
    );

    Run::of(&mut run(&scratch, &files[2])).exits(0);
    Run::of(run(&scratch, &files[2]).arg("--strict")).exits(3);
    let good = Run::of(run(&scratch, &files[0]).arg("--strict"));
    scratch.write("saved.log", &good.exits(0).stdout);
    scratch
        .run(&["verus", "classify", "saved.log"])
        .exits(0)
        .prints("VERIFIED")
        .prints("--no-cheating");
}
