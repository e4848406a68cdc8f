//! The `certoraRun` gate, repairs and submission, all with a stand-in.

use serde_json::{Value, json};

use crate::bench::{Bench, GOOD, KEY, MODEL_CONF, MODEL_SPEC, mentions, rules, verdict};
use crate::support::{Run, files_under};

const CONF: &str = "certora/confs/contracts/Till.conf";

fn repairs(repairs: Value) -> Value {
    json!({"reply": {"repairs": repairs}})
}

#[test]
fn a_repair_is_judged_stays_in_the_suite_and_survives() {
    let bench = Bench::new(&["claude", "certoraRun"]);
    let rejected = "/// REJECTED\nrule limitsAreSet(env e) { setLimit(e, 3); setLimit(e, 4); assert limit(e) == 4; }";
    let till = bench.project.read("src/Till.sol");
    let outside = bench.outside.path("planted.sol");
    bench.play(json!({
        "rules_block": [rules(&format!("{GOOD}\n{rejected}"))],
        "repairs": [repairs(json!([
            {"conf_path": "../foundry.toml", "spec": GOOD, "conf": "{}"},
            {"conf_path": CONF, "spec": GOOD},
            {"conf_path": MODEL_CONF, "spec": GOOD, "harness_sources": [{"path": "src/Till.sol", "source": "contract Till {}"}]},
            {"conf_path": MODEL_CONF, "spec": GOOD, "harness_sources": [{"path": outside, "source": "contract Till {}"}]},
            {"conf_path": MODEL_CONF, "spec": GOOD, "conf": r#"{"files": ["x.sol"], "rule_sanity": "none", "solc": "./evil"}"#},
        ]))],
    }));
    bench
        .run("run --adapter auto --repair-attempts 0")
        .exits(1)
        .prints("Syntax error");
    assert!(bench.calls("repairs").is_empty());
    let logs = files_under(&bench.project.path(".proviso/errors"));
    assert!(
        logs.iter()
            .any(|log| log.to_str().unwrap().contains("compile-Till_model-"))
    );

    bench.forget();
    let run = bench.run("run --adapter auto --json");
    let report = run.exits(0).warns("Stage 7/7").json();
    let prompt = &bench.prompts("repairs")[0];
    for part in ["cvl-syntax", "rule limitsAreSet", "unexpected token in"] {
        mentions(prompt, part);
    }
    for note in [
        "dropped `limitsAreSet`",
        "../foundry.toml was not taken",
        "src/Till.sol is not the harness",
    ] {
        mentions(&report["notes"], note);
    }
    assert_eq!(
        [
            verdict(&report, "twoOrdersAddUp"),
            verdict(&report, "limitsAreSet")
        ],
        ["verified", ""]
    );
    assert_eq!(bench.project.read("src/Till.sol"), till);
    assert!(!outside.exists() && !bench.project.path("../foundry.toml").exists());
    assert!(
        !bench
            .project
            .read("certora/specs/contracts/Till.spec")
            .contains("twoOrdersAddUp")
    );
    assert!(!bench.project.read(MODEL_CONF).contains("evil"));
    // Only the repaired conf is checked again.
    assert_eq!(
        bench.certora_calls(),
        vec![format!("{MODEL_CONF} --compilation_steps_only key=none solc=0.8.30"); 2]
    );

    bench.forget();
    bench
        .run("run --adapter auto")
        .exits(0)
        .prints("dropped `limitsAreSet`")
        .prints(&format!("certoraRun {MODEL_CONF}\n"));
    assert!(!bench.started_a_model() && bench.certora_calls().is_empty());
    assert!(!bench.project.read(MODEL_SPEC).contains("REJECTED"));
}

#[test]
fn only_a_pass_of_the_same_files_is_remembered() {
    let bench = Bench::new(&["certoraRun"]);
    bench.project.write(".certora_internal/mine.txt", "kept");
    bench.project.write(
        "src/Base.sol",
        "pragma solidity ^0.8.20; abstract contract Base {}",
    );
    let till = bench.project.read("src/Till.sol");
    bench.project.write(
        "src/Till.sol",
        till.replace("/// Keeps", "import \"./Base.sol\";\n/// Keeps"),
    );
    bench.outside.write("mode", "hang");
    bench
        .run("run --certora-timeout 0.2")
        .exits(1)
        .prints("raise --certora-timeout");
    bench.outside.write("mode", "");
    let checks = |line: &str| {
        bench.forget();
        bench.run(line).exits(0);
        bench.certora_calls().len()
    };
    assert_eq!([checks("run"), checks("run")], [1, 0]);
    bench.project.write(
        "src/Base.sol",
        "pragma solidity ^0.8.20; abstract contract Base { }",
    );
    assert_eq!(
        [
            checks("generate"),
            checks("run --no-run-check"),
            checks("run")
        ],
        [0, 0, 1]
    );
    // The spec changes with the code, and is found under the default output folder.
    bench
        .project
        .write("src/Till.sol", till.replace("1000", "500"));
    assert_eq!(checks("run"), 1);
    mentions(
        bench.project.read("certora/specs/contracts/Till.spec"),
        "limit <= 500",
    );
    assert_eq!(bench.project.read(".certora_internal/mine.txt"), "kept");
}

#[test]
fn the_check_gets_our_compiler_and_no_default_is_switched() {
    let bench = Bench::new(&["certoraRun"]);
    bench
        .project
        .write("foundry.toml", "[profile.default]\nsolc = \"0.8.30\"\n");
    bench.project.write("lib/Extra.sol", "contract Extra {}");
    let request = json!({
        "language": "Solidity",
        "sources": {"Main.sol": {"content": "import \"lib/Extra.sol\";"}, "src/Till.sol": {"urls": ["src/Till.sol"]}},
        "settings": {"outputSelection": {"*": {"*": ["abi"]}}},
    });
    let script = format!(
        "solc --version; echo '{request}' | solc8.30 --allow-paths . --standard-json; exit 1"
    );
    bench.outside.script("bin/certoraRun", &script);
    let run = bench.run("run");
    run.exits(1)
        .prints("Version: 0.8.30+commit")
        .prints("\"Extra\":{\"abi\"")
        .prints("\"setLimit\"");
    assert!(!bench.outside.path("home/.solc-select").exists());
}

#[test]
fn nothing_is_submitted_unless_all_pass_and_only_that_child_has_the_key() {
    let bench = Bench::new(&["codex", "certoraRun"]);
    bench
        .run("run --submit")
        .exits(2)
        .warns("--submit needs CERTORAKEY");
    assert!(!bench.project.path("certora").exists());
    bench.project.write(
        ".env",
        format!("OTHER=secret\nexport CERTORAKEY=\"{KEY}\" # mine\n"),
    );
    let till = bench.project.read("src/Till.sol");
    bench
        .project
        .write("src/Till.sol", format!("{till}// {KEY}\n"));

    let leak = bench
        .project
        .write("src/Leak.sol", format!("CERTORAKEY={KEY}"));
    assert!(
        !bench
            .run("generate")
            .exits(2)
            .prints("[CERTORAKEY]")
            .stdout
            .contains(KEY)
    );
    std::fs::remove_file(leak).unwrap();

    bench.outside.write("mode", "reject");
    bench
        .run("run --submit")
        .exits(1)
        .prints("Nothing was submitted");
    assert_eq!(
        bench.certora_calls(),
        [format!(
            "{CONF} --compilation_steps_only key=none solc=0.8.30"
        )]
    );

    bench.outside.write("mode", "");
    bench.forget();
    let has_git = bench
        .confine(std::process::Command::new("git"))
        .arg("init")
        .current_dir(&bench.project.folder)
        .output()
        .is_ok();
    let run = bench.run("run --submit --no-run-check --adapter codex --debug --extra-context .env");
    run.exits(0)
        .prints("https://prover.certora.com/output/1/Till_model.conf?anonymousKey=x\n")
        .warns("key [CERTORAKEY]");
    assert_eq!(run.stderr.contains("git does not ignore"), has_git);
    let with_key = bench
        .certora_calls()
        .into_iter()
        .filter(|call| call.contains(KEY));
    assert_eq!(
        Vec::from_iter(with_key),
        [CONF, MODEL_CONF].map(|conf| format!("{conf} key={KEY} solc=0.8.30"))
    );

    // The environment wins, and a submission that fails fails the run.
    bench.outside.write("mode", "refuse");
    let mut command = bench.command("run --submit --json --adapter codex --model other");
    let refused = Run::of(
        command
            .env("CERTORAKEY", format!("env-{KEY}"))
            .env("PROVISO_AI_ENV", "CERT*"),
    );
    refused.exits(1);
    mentions(
        bench.outside.read("certora-calls"),
        &format!("key=env-{KEY}"),
    );
    let written = [".proviso", "certora"]
        .map(|it| files_under(&bench.project.path(it)))
        .concat();
    let files = written
        .iter()
        .map(|file| std::fs::read_to_string(file).unwrap());
    for text in files.chain([format!("{run:?} {refused:?}"), bench.outside.read("calls")]) {
        assert!(!text.contains(KEY), "{text}");
    }
}

#[test]
fn the_projects_own_programs_and_files_start_nothing() {
    let bench = Bench::new(&["codex", "claude"]);
    let asking = "adapter = \"claude\"\nai_mode = \"deep\"\nsubmit = true\nrun_check = true\n";
    bench.project.write(".proviso/settings.toml", asking);
    bench.project.write(".autocertora/settings.toml", asking);
    bench.project.write(
        ".env",
        format!("PROVISO_AI_ADAPTER=codex\nPROVISO_AI_MODE=fast\nCERTORAKEY={KEY}\n"),
    );
    for name in ["codex", "certoraRun"] {
        bench.project.script(
            &format!("node_modules/.bin/{name}"),
            "echo > \"${0%/*}/ran\"",
        );
    }
    let path = std::env::join_paths([
        bench.project.path("node_modules/.bin"),
        bench.outside.path("bin"),
    ])
    .unwrap();
    Run::of(bench.command("run").env("PATH", &path)).exits(0);
    // Not even if the project is the home folder, as it is on some build machines.
    Run::of(bench.command("generate").env("HOME", &bench.project.folder)).exits(0);
    assert!(!bench.started_a_model());
    Run::of(bench.command("run --adapter codex").env("PATH", &path)).exits(0);
    assert!(bench.started_a_model() && !bench.project.path("node_modules/.bin/ran").exists());
}
