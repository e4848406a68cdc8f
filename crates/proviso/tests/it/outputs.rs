//! Saving reports, and shell completions.

use serde_json::{Value, json};

use crate::sample::{prove, suite};
use crate::support::Scratch;

const FLAGS: [&str; 5] = ["--report", "--html", "--markdown", "--sarif", "--junit"];

fn with_report() -> Scratch {
    let scratch = Scratch::new();
    let result = json!({"contract": "A", "property": "p", "verdict": "verified"});
    scratch.write(
        "in.json",
        json!({"format": 1, "results": [result]}).to_string(),
    );
    scratch
}

#[test]
fn every_command_with_verdicts_takes_every_format() {
    let scratch = Scratch::new();
    for command in ["run", "prove", "test", "mutate", "report"] {
        let help = scratch.run(&[command, "--help"]);
        for flag in FLAGS.iter().chain(&["--baseline"]) {
            help.prints(&format!("{flag} <"));
        }
    }
}

#[test]
fn only_an_unedited_report_is_replaced() {
    let scratch = with_report();
    for flag in FLAGS {
        let name = format!("new folder/{flag}");
        for _ in 0..2 {
            scratch.run(&["report", "in.json", flag, &name]).exits(0);
        }
        let saved = scratch.read(&name);
        assert!(saved.contains("bug-free") || flag == "--report", "{saved}");
        scratch.write(&name, saved.replace('\n', "\r\n"));
        scratch.run(&["report", "in.json", flag, &name]).exits(0);
        for theirs in [
            format!("My remark.\n{saved}"),
            "{}".into(),
            "contract A {}".into(),
        ] {
            scratch.write(&name, &theirs);
            scratch
                .run(&["report", "in.json", flag, &name])
                .exits(2)
                .warns("left alone");
            assert_eq!(scratch.read(&name), theirs);
        }
    }
    scratch
        .run(&["report", "in.json", "--html", "x", "--junit", "./x"])
        .exits(2)
        .warns("two reports");
    scratch
        .run(&["report", "in.json", "--html", "new folder"])
        .exits(2)
        .warns("cannot write");
    scratch
        .run(&["report", "in.json", "--markdown", "/dev/stdout"])
        .exits(0)
        .prints("## Proviso");
}

#[test]
fn a_saved_report_has_each_rules_source_and_each_entry_point() {
    let scratch = suite();
    let owned =
        "address owner; function sweep() external { require(msg.sender == owner); total = 0; } }";
    let source = scratch.read("project/Vault.sol");
    scratch.write(
        "project/Vault.sol",
        source.trim_end_matches('}').to_owned() + owned,
    );
    prove(
        &scratch,
        "Vault.conf --rule depositAdds --report r.json --markdown r.md",
    )
    .exits(0);
    let report: Value = serde_json::from_str(&scratch.read("project/r.json")).unwrap();
    let result = &report["results"][0];
    let definition = result["definition"].as_str().unwrap();
    assert!(
        definition.starts_with("rule depositAdds(") && definition.ends_with("before; }"),
        "{definition}"
    );
    assert_eq!(result["exercises"], json!(["Vault.deposit(uint256)"]));
    let entry = |index: usize, name: &str| report["entry_points"][index][name].clone();
    assert_eq!(entry(0, "writes"), json!(["balanceOf", "total"]));
    assert_eq!(entry(1, "method"), "Vault.sweep()");
    assert!(
        entry(1, "guards")[0].as_str().unwrap().contains("owner"),
        "{report:#}"
    );
    assert!(
        scratch
            .read("project/r.md")
            .contains("covers these methods of Vault: sweep, withdraw.")
    );
}

#[test]
fn completions_know_the_options() {
    let scratch = Scratch::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        scratch
            .run(&["completions", shell])
            .exits(0)
            .prints("baseline")
            .prints("shard");
    }
}
