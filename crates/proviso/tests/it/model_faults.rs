//! Models that fail, budgets that run out, and runs that are killed. None loses finished work.

use serde_json::json;

use crate::bench::{Bench, FALSE, GOOD, MODEL_SPEC, mentions, rules, verdict};
use crate::support::{files_under, is_running, wait_until};

const INFERRED: &str = "limitHasAnUpperBound";

#[test]
fn a_failing_model_fails_the_run_and_costs_no_proof() {
    let bench = Bench::new(&["codex", "claude"]);
    let first = rules(&format!("{GOOD}\n{FALSE}"));
    for (model, (adapter, act, message)) in [
        (
            "codex",
            json!({"raw": "{\"rules_block\": "}),
            "could not be used",
        ),
        (
            "claude",
            json!({"raw": "Sure! Here it is."}),
            "could not be used",
        ),
        (
            "codex",
            json!({"reply": {"rules_block": 7}}),
            "could not be used",
        ),
        ("claude", json!({"crash": true}), "claude failed"),
        (
            "codex",
            json!({"logged_out": true}),
            "codex is not logged in",
        ),
    ]
    .into_iter()
    .enumerate()
    {
        bench.play(json!({"rules_block": [first, act]}));
        let line = format!("run --json --protocol vault --adapter {adapter} --model m{model}");
        let report = bench.run(&line).exits(1).json();
        mentions(&report["gates"][0]["output"], message);
        assert_eq!(
            [
                verdict(&report, INFERRED),
                verdict(&report, "twoOrdersAddUp")
            ],
            ["verified"; 2]
        );
    }
    let logs = files_under(&bench.project.path(".proviso"));
    for name in ["/errors/error-", "/contracts/Till/failure.json"] {
        assert!(
            logs.iter().any(|log| log.to_str().unwrap().contains(name)),
            "{name}"
        );
    }

    // One that is logged out is started once, and what it wrote before stays.
    bench.play(json!({"any": [{"logged_out": true}]}));
    bench
        .run("generate --adapter claude")
        .exits(1)
        .prints("claude is not logged in");
    assert_eq!(bench.calls("").len(), 1);
    mentions(bench.project.read(MODEL_SPEC), "twoOrdersAddUp");

    // A malformed reply gets a second try. A reply with no property is refused.
    bench.play(json!({"rules_block": [{"raw": "[]"}, rules(GOOD)]}));
    bench
        .run("generate --adapter claude")
        .exits(0)
        .prints("Till: 1 properties");
    bench.play(json!({"rules_block": [rules("")]}));
    bench
        .run("generate --adapter codex")
        .exits(1)
        .prints("no rule or invariant");
}

#[test]
fn a_hang_is_killed_and_not_remembered_and_other_targets_go_on() {
    let bench = Bench::new(&["codex"]);
    bench.project.write(
        "src/Bar.sol",
        bench.project.read("src/Till.sol").replace("Till", "Bar"),
    );
    let good =
        |target: &str| json!({"when": format!("`{target}`, in"), "reply": {"rules_block": GOOD}});
    bench.play(json!({"rules_block": [good("Bar"), {"when": "`Till`, in", "hang": true}]}));
    let line = "generate --adapter codex --protocol vault --analysis-timeout 200 --ai-timeout";
    let failed = bench.run(&format!("{line} 8"));
    failed
        .exits(1)
        .prints("codex, on Till: codex was stopped after 8s")
        .prints("Bar_model.conf");
    assert!(
        bench
            .calls("")
            .iter()
            .all(|call| !is_running(&call["pid"].to_string()))
    );

    bench.play(json!({"rules_block": [good("Till")]}));
    bench
        .run(&format!("{line} 200"))
        .exits(0)
        .prints("Till_model.conf");
    assert_eq!(bench.calls("").len(), 1);
}

#[test]
fn a_killed_run_resumes() {
    let bench = Bench::new(&["codex"]);
    bench.play(json!({"rules_block": [rules(&format!("{GOOD}\n{FALSE}")), {"hang": true}]}));
    let line = "run --json --adapter codex";
    let mut child = bench.command(line).spawn().unwrap();
    wait_until(|| bench.calls("rules_block").len() == 2);
    child.kill().unwrap();
    child.wait().unwrap();
    let hung = bench.calls("rules_block")[1]["pid"].to_string();
    wait_until(|| !is_running(&hung));
    assert!(
        bench
            .project
            .path("certora/specs/contracts/Till.spec")
            .exists()
    );

    bench.play(json!({"rules_block": [rules(&FALSE.replace("before + price", "before + price + price / 10"))]}));
    let report = bench.run(line).exits(0).json();
    assert_eq!(bench.calls("").len(), 1);
    assert_eq!(
        [
            verdict(&report, "twoOrdersAddUp"),
            verdict(&report, "ordersCostTheirPrice")
        ],
        ["verified"; 2]
    );
}

#[test]
fn budgets_hold_and_partial_work_counts_as_nothing() {
    let bench = Bench::new(&["codex", "claude"]);
    let line = "run --json --budget budget.json --adapter";
    bench
        .project
        .write("budget.json", r#"{"total": 1, "caps": {"proving": 1}}"#);
    bench
        .run(&format!("{line} claude"))
        .exits(2)
        .warns("unknown variant `proving`");
    bench.project.write("budget.json", r#"{"total": 0.6}"#);
    bench
        .run(&format!("{line} codex"))
        .exits(2)
        .warns("usd_per_million_tokens");
    assert!(!bench.started_a_model());

    // Each call costs 0.25, so the third is the last.
    bench.play(json!({"rules_block": [rules("rule unfinished(env e) { assert limit(e) <= ; }"), rules(GOOD)]}));
    let report = bench.run(&format!("{line} claude")).exits(0).json();
    let calls = bench.calls("");
    assert_eq!(calls.len(), 3);
    mentions(&calls[2]["args"], r#""--max-budget-usd","0.1000""#);
    mentions(&calls[2]["prompt"], "The budget is nearly spent");
    mentions(&report["notes"], "cut short: the cost budget is spent");
    mentions(
        bench.project.read(&format!("{MODEL_SPEC}.unverified")),
        "rule unfinished",
    );
    assert!(verdict(&report, "unfinished").is_empty() && !bench.project.path(MODEL_SPEC).exists());

    bench.play(json!({"any": [{"hang": true}]}));
    let timed = bench
        .run("run --json --adapter codex --protocol vault --time-budget 4")
        .json();
    mentions(&timed["notes"], "cut short: the time budget is spent");
    assert!(timed["gates"].is_null() && bench.calls("").len() <= 1);
}
