//! `proviso report`, and what all commands share: usage errors and the one JSON object.

use serde_json::{Value, json};

use crate::support::Scratch;

fn saved(result: Value) -> String {
    json!({"format": 1, "results": [result]}).to_string()
}

#[test]
fn merging_withdraws_a_proof_that_another_report_undermines() {
    let scratch = Scratch::new();
    let rule =
        json!({"contract": "A", "property": "rule", "verdict": "verified", "depends_on": ["cap"]});
    scratch.write("1.json", format!("\u{feff}{}\r\n", saved(rule)));
    scratch.write(
        "2.json",
        saved(json!({"contract": "A", "property": "cap", "verdict": "refuted"})),
    );

    let alone = scratch.run(&["report", "1.json"]);
    alone
        .exits(0)
        .prints("invariant cap holds (this run did not check it)")
        .prints("does not mean bug-free");
    assert!(!alone.stdout.contains('\x1b'));
    let merged = scratch
        .run(&["report", "1.json", "2.json", "--json"])
        .exits(1)
        .json();
    assert_eq!(merged["results"][0]["reason"], "unproved-dependency");
}

#[test]
fn a_report_that_cannot_be_trusted_is_an_error() {
    let scratch = Scratch::new();
    let failed_run = scratch
        .run(&["report", "absent.json", "--json"])
        .exits(2)
        .stdout
        .clone();
    let cases = [
        (&failed_run[..], "its run ended with an error"),
        (r#"{"format": 2, "results": []}"#, "does not know format 2"),
        (r#"{"format": 1, "resu"#, "line 1"),
        (&"[".repeat(100_000), "line 1"),
    ];
    for (contents, cause) in cases {
        scratch.write("bad.json", contents);
        scratch
            .run(&["report", "bad.json"])
            .exits(2)
            .warns("bad.json")
            .warns(cause);
    }
}

#[test]
fn a_run_that_checked_nothing_does_not_pass() {
    let scratch = Scratch::new();
    scratch.write("empty.json", r#"{"format": 1, "results": []}"#);
    scratch
        .run(&["report", "empty.json"])
        .exits(3)
        .prints("Nothing was checked.");
}

#[test]
fn a_usage_error_is_one_json_object_too() {
    let scratch = Scratch::new();
    let error = scratch
        .run(&["report", "--nonsense", "--json"])
        .exits(2)
        .warns("--nonsense")
        .json();
    assert!(error["error"].as_str().unwrap().contains("--nonsense"));
    assert_eq!(scratch.run(&["report"]).exits(2).stdout, "");
    scratch.run(&["--help"]).exits(0).prints("Usage: proviso");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_not_a_pass() {
    let scratch = Scratch::new();
    scratch.write(
        "good.json",
        saved(json!({"contract": "A", "property": "p", "verdict": "verified"})),
    );
    let full = std::fs::File::create("/dev/full").unwrap();
    crate::support::Run::of(scratch.command(&["report", "good.json"]).stdout(full))
        .exits(2)
        .warns("cannot write");
}
