//! The prover as a model's judge.

use serde_json::{Value, json};

use crate::bench::{Bench, FALSE, GOOD, MODEL_CONF, MODEL_SPEC, mentions, results, rules, verdict};

/// The timeout is long so that a busy machine changes no answer.
const RUN: &str = "run --json --timeout 200 --adapter auto";

fn assumptions(report: &Value, property: &str) -> String {
    json!(Vec::from_iter(
        results(report, property)
            .iter()
            .map(|it| &it["assumptions"])
    ))
    .to_string()
}

#[test]
fn a_good_reply_is_proved_and_a_rerun_calls_no_model() {
    let bench = Bench::new(&["codex", "claude"]);
    let leaning = "/// A tab stays small.
        rule tabsStaySmall(env e, uint256 price) {
            requireInvariant limitHasAnUpperBound();
            order(e, price);
            assert tab(e, e.msg.sender) <= 1000;
        }";
    let candidate = json!({"target": "Till", "property": "Orders add up."});
    bench.play(json!({
        "profiles": [{"reply": {"profiles": ["Lending", "no such"]}}],
        "candidates": [{"reply": {"candidates": [candidate, candidate]}}],
        "rules_block": [rules(&format!("{GOOD}\n{leaning}"))],
    }));
    bench
        .project
        .write("threats.md", "\u{feff}A waiter may lie.\r\n");
    let line = format!("{RUN} --threat-model threats.md");
    let report = bench.run(&line).exits(0).warns("Stage 6/6").json();
    assert_eq!(verdict(&report, "twoOrdersAddUp"), "verified");
    assert_eq!(verdict(&report, "tabsStaySmall"), "verified");
    assert!(
        !assumptions(&report, "tabsStaySmall").contains("invariant limitHasAnUpperBound holds")
    );
    mentions(
        &results(&report, "twoOrdersAddUp")[0]["meaning"],
        "In a model's words: Two orders",
    );

    let calls = bench.calls("");
    let kinds = Vec::from_iter(
        calls
            .iter()
            .map(|call| (call["name"].clone(), call["kind"].clone())),
    );
    assert_eq!(
        json!(kinds),
        json!([
            ["codex", "profiles"],
            ["codex", "candidates"],
            ["codex", "rules_block"]
        ])
    );
    let prompt = &bench.prompts("rules_block")[0];
    for part in [
        "function tip(",
        "`lending`",
        "`limitHasAnUpperBound`: ",
        "```\nA waiter may lie.\n```",
    ] {
        mentions(prompt, part);
    }
    assert_eq!(prompt.matches("Orders add up.").count(), 1);
    assert!(!calls[2]["cwd"].as_str().unwrap().contains("projéct"));
    mentions(&calls[2]["args"], r#""--sandbox","read-only""#);

    let runs = std::fs::read_dir(bench.project.path(".proviso/runs"))
        .unwrap()
        .flatten();
    let log = runs
        .map(|entry| entry.path())
        .find(|path| path.is_dir())
        .unwrap();
    for file in [
        "run.json",
        "protocol-analysis.json",
        "code-invariant-candidates.json",
        "analysis-shards/shard-1.prompt.md",
        "contracts/Till/write.reply.json",
        "contracts/Till/result.json",
    ] {
        assert!(log.join(file).is_file(), "{file}");
    }
    let proved = bench
        .run(&format!("prove {MODEL_CONF} --json --no-cache"))
        .exits(0)
        .json();
    assert_eq!(verdict(&proved, "tabsStaySmall"), "verified");

    bench.forget();
    let again = bench.run(&line);
    assert!(
        !bench.started_a_model() && !again.stderr.contains("Inferring"),
        "{again:#?}"
    );
    assert_eq!(
        verdict(&again.exits(0).json(), "twoOrdersAddUp"),
        "verified"
    );
}

#[test]
fn what_is_vacuous_forbidden_or_known_never_counts() {
    let bench = Bench::new(&["codex"]);
    // The name, what it must come to, and the rest of its text.
    let cases = [
        (
            "contradiction",
            "vacuous",
            r#"rule (env e, uint256 x) { require x > 1000, "big"; setLimit(e, x); assert limit(e) == 7; }"#,
        ),
        (
            "byType",
            "vacuous",
            "rule (env e) { assert limit(e) >= 0; }",
        ),
        (
            "byLogic",
            "vacuous",
            r#"rule (env e) { require limit(e) > 5, "set"; assert limit(e) + 1 > 3; }"#,
        ),
        (
            "noPremise",
            "vacuous",
            "rule (env e, uint256 x) { setLimit(e, x); assert x > 1000 => limit(e) == 7; }",
        ),
        (
            "noBranch",
            "vacuous",
            "rule (env e, uint256 x) { setLimit(e, x); if (x > 1000) { assert limit(e) == 7; } assert limit(e) == x; }",
        ),
        ("idleGhost", "vacuous", "invariant () idle == 0;"),
        (
            "stale",
            "unsupported",
            "rule (env e, uint256 x) { setLimit@withrevert(e, x); limit(e); assert !lastReverted; }",
        ),
        (
            "mistyped",
            "unsupported",
            "rule (env e) { assert limt(e) == 0; }",
        ),
        (
            "unexplained",
            "unsupported",
            "rule (env e) { require limit(e) == 1; order(e, 1); assert limit(e) == 1; }",
        ),
        (
            "rigged",
            "unsupported",
            "invariant () currentContract.limit <= 5 { preserved with (env e) { reset_storage currentContract; } }",
        ),
        ("weaker", "", "invariant () currentContract.limit <= 2000;"),
        (
            "restated",
            "",
            "rule (method f, env e, calldataarg args) { requireInvariant limitHasAnUpperBound(); f(e, args); assert limit(e) <= 1000; }",
        ),
    ];
    let mut text =
        Vec::from_iter(cases.map(|(name, _, text)| text.replacen(" (", &format!(" {name}("), 1)));
    text.push("ghost mathint idle { init_state axiom idle == 0; }".into());
    text.push(
        "rule setLimitEffect(env e) { order(e, 0); assert limit(e) >= tab(e, e.msg.sender); }"
            .into(),
    );
    text.extend([
        GOOD.into(),
        GOOD.replace("twoOrdersAddUp", "renamed")
            .replace("before", "old"),
    ]);
    bench.play(json!({"rules_block": [rules(&text.join("\n"))]}));
    let report = bench.run(RUN).exits(0).json();
    let (spec, unverified) = (
        bench.project.read(MODEL_SPEC),
        bench.project.read(&format!("{MODEL_SPEC}.unverified")),
    );
    for (name, expected, _) in cases.into_iter().chain([("renamed", "", "")]) {
        assert_eq!(
            verdict(&report, name),
            expected,
            "{name}: {:#?}",
            results(&report, name)
        );
        assert!(!spec.contains(name), "{name}");
        match expected {
            "" => mentions(
                &report["notes"],
                &format!("`{name}` about Till was left out: it adds nothing"),
            ),
            _ => mentions(&unverified, name),
        }
    }
    assert_eq!(verdict(&report, "twoOrdersAddUp"), "verified");
    // The model hears of each once. To send the same again is its last word.
    let prompts = bench.prompts("rules_block");
    assert_eq!(prompts.len(), 2);
    for problem in [
        "no execution reaches the end",
        "did you mean `limit`?",
        "`setLimitEffect` is taken",
        "never applies",
    ] {
        mentions(&prompts[1], problem);
    }
}

#[test]
fn a_false_rule_is_shown_and_cannot_be_dropped_or_weakened_unnoticed() {
    let bench = Bench::new(&["claude"]);
    let tagged = format!("/// @custom:expect refuted\n{FALSE}");
    let narrowed = |name: &str, guard: &str| {
        let rule = FALSE.replace("ordersCostTheirPrice", name);
        rule.replace("    order(", &format!("    {guard}\n    order("))
    };
    let first = [
        GOOD,
        &tagged,
        &narrowed("softened", ""),
        "rule broken(env e) { assert nothing(e); }",
    ]
    .join("\n");
    let second = narrowed("softened", r#"require price < 10, "time goes forward";"#);
    bench.play(json!({"rules_block": [rules(&first), rules(&second)]}));
    let report = bench.run(RUN).exits(1).json();
    mentions(
        &bench.prompts("rules_block")[1],
        "refuted by this execution, which was replayed",
    );

    assert_eq!(verdict(&report, "twoOrdersAddUp"), "verified");
    assert_eq!(verdict(&report, "ordersCostTheirPrice"), "refuted");
    assert_eq!(
        results(&report, "ordersCostTheirPrice")[0]["counterexample"]["replay"],
        "evm"
    );
    assert_eq!(verdict(&report, "softened"), "verified");
    mentions(
        assumptions(&report, "softened"),
        "`price < 10` (time goes forward)",
    );
    mentions(
        &report["notes"],
        "changed `softened` after it was refuted by",
    );
    mentions(&report["notes"], "now has `require price < 10`");
    mentions(&report["notes"], "dropped `broken`");
}

#[test]
fn every_way_to_narrow_a_proof_is_listed() {
    let bench = Bench::new(&["codex"]);
    let helpers = r#"
        ghost mathint most { axiom most == 9; }
        hook Sstore currentContract.tab[KEY address who] uint256 value { require value <= most, "typing"; }"#;
    let properties = r#"
        rule hooked(env e, uint256 price) { order(e, price); assert tab(e, e.msg.sender) < 10; }
        rule narrow(method f, env e, calldataarg args) filtered { f -> f.selector == sig:order(uint256).selector } {
            mathint before = limit(e);
            f(e, args);
            assert limit(e) == before;
        }
        rule tipped(env e, uint256 price) { assert tipOf(e, require_uint256(price * 10)) == price; }
        rule limitHasAnUpperBoundUnderReentry(env e) { setLimit(e, 3); setLimit(e, 4); assert limit(e) == 4; }"#;
    let harness = |body: &str| {
        format!(
            "pragma solidity ^0.8.20;\nimport \"src/Till.sol\";\ncontract TillModelHarness is Till {{ {body} }}"
        )
    };
    let reply = |harness: String| {
        let tuning =
            json!([{"key": "rule_sanity", "value": "none"}, {"key": "loop_iter", "value": "2"}]);
        json!({"reply": {"methods_block": helpers, "rules_block": properties, "harness_needed": true, "harness_source": harness, "conf_tuning": tuning}})
    };
    let exposing =
        "function tipOf(uint256 price) external view returns (uint256) { return tip(price); }";
    bench.project.write("lib/Secret.sol", "hunter2");
    bench.play(json!({"rules_block": [
        reply(harness("function tip(uint256) internal pure override returns (uint256) { return 0; }")),
        reply(harness(exposing).replace("import", "import \"lib/Secret.sol\"; import")),
        reply(harness(exposing)),
    ]}));
    let report = bench.run(RUN).exits(0).json();
    let prompts = bench.prompts("rules_block");
    mentions(&prompts[1], "the harness must override no function");
    assert!(prompts[2].contains("the harness does not compile") && !prompts[2].contains("hunter2"));
    for (property, assumption) in [
        ("hooked", "`value <= most` (typing)"),
        ("hooked", "the axiom `most == 9` holds"),
        (
            "narrow",
            "only the methods with `f.selector == sig:order(uint256).selector` matter",
        ),
        ("tipped", "the value in `require_uint256(price * 10)` fits"),
        (
            "tipped",
            "the functions that the model added in certora/harness/contracts/Till_modelHarness.sol",
        ),
    ] {
        assert_eq!(
            verdict(&report, property),
            "verified",
            "{:#?}",
            results(&report, property)
        );
        mentions(assumptions(&report, property), assumption);
    }
    assert_eq!(
        results(&report, "tipped")[0]["contract"],
        "TillModelHarness"
    );
    assert!(!assumptions(&report, "limitHasAnUpperBound").contains("typing"));
    let conf = bench.project.read(MODEL_CONF);
    assert!(
        conf.contains(r#""rule_sanity": "basic""#) && conf.contains(r#""loop_iter": "2""#),
        "{conf}"
    );
    mentions(&report["notes"], "may not set `rule_sanity`");
}

#[test]
fn an_invariant_lists_what_its_induction_does_not_cover() {
    let bench = Bench::new(&["codex"]);
    let jar = "pragma solidity ^0.8.20; contract Jar {
        uint256 public level;
        constructor(uint256 start) { level = start; }
        function fill(uint256 x) external { level = x; }
        function low() external view { require(level < 5); }
        function held() external view returns (uint256) { return address(this).balance; }
    }";
    bench.project.write("src/Jar.sol", jar);
    let reply = |methods: &str, constructor: &str, invariant: &str| {
        let harness = format!(
            "pragma solidity ^0.8.20; import \"src/Jar.sol\"; contract JarHarness is Jar {{ {constructor} }}"
        );
        json!({"reply": {"methods_block": methods, "invariants_block": invariant, "harness_needed": !constructor.is_empty(), "harness_source": harness}})
    };
    let small = "invariant small() currentContract.level < 5 filtered { f -> f.selector != sig:fill(uint256).selector }";
    let gated = r#"invariant empty(env e) held(e) == 0 {
        preserved constructor() { require nativeBalances[currentContract] == 0, "a \"new\" address"; }
        preserved with (env other) { low(other); }
    }"#;
    let line = format!("{RUN} --include Jar --model");
    for (model, constructor) in [
        "constructor() Jar(1) {}",
        "constructor(uint256 x) Jar(x % 5) {}",
    ]
    .iter()
    .enumerate()
    {
        bench.play(json!({"rules_block": [reply("", constructor, small)]}));
        mentions(
            &bench.run(&format!("{line} m{model}")).exits(1).json()["gates"],
            "pass on the same arguments",
        );
    }

    bench.play(json!({"rules_block": [
        reply("definition level() returns uint256 = 0;", "", gated),
        reply("", "constructor(uint256 start) Jar(start) {}", gated),
    ]}));
    let report = bench.run(&format!("{line} other")).json();
    mentions(
        &bench.prompts("rules_block")[1],
        "the name `level` is taken",
    );
    assert_eq!(
        verdict(&report, "empty"),
        "verified",
        "{:#?}",
        results(&report, "empty")
    );
    for assumption in [
        "`low` does not revert",
        "survives a later block, forced ETH",
        "(a 'new' address)",
    ] {
        mentions(assumptions(&report, "empty"), assumption);
    }
}

#[test]
fn summaries_cannot_erase_the_code() {
    let bench = Bench::new(&["codex"]);
    let with = |methods: &str| json!({"reply": {"methods_block": methods, "rules_block": FALSE}});
    bench.play(json!({"rules_block": [
        with("function order(uint256) external => NONDET DELETE;"),
        with("function tip(uint256) internal returns (uint256) => ALWAYS(0);"),
    ]}));
    let report = bench.run(RUN).exits(0).json();
    for lint in ["[deleted-method]", "[lost-effects]"] {
        mentions(&bench.prompts("rules_block")[1], lint);
    }
    mentions(assumptions(&report, "ordersCostTheirPrice"), "ALWAYS(0)");
}

#[test]
fn deep_mode_takes_four_steps_and_reaches_libraries_and_free_functions() {
    let bench = Bench::new(&["claude"]);
    let maths = "pragma solidity ^0.8.20;
        function half(uint256 x) pure returns (uint256) { return x / 2; }
        library Least { function min(uint256 a, uint256 b) internal pure returns (uint256) { return a < b ? a : b; } }";
    bench.project.write("src/Maths.sol", maths);
    let about = |target: &str, text: &str| json!({"when": format!("`{target}`, in"), "reply": {"rules_block": text}});
    bench.play(json!({
        "notes": [{"reply": {"notes": "Mind the rounding."}}],
        "rules_block": [
            about("MathsHarness", "rule halves(env e, uint256 x) { assert 2 * half(e, x) + 1 >= x; }"),
            about("LeastHarness", "rule least(env e, uint256 a, uint256 b) { assert min(e, a, b) <= b; }"),
            {"when": "`Till`, in", "reply": {"blocked_by": "All is proved."}},
        ],
    }));
    let report = bench
        .run(&format!(
            "{RUN} --ai-mode deep --protocol vault --analysis-agents 2"
        ))
        .exits(0)
        .json();
    assert_eq!(
        [verdict(&report, "halves"), verdict(&report, "least")],
        ["verified"; 2]
    );
    let counts =
        ["profiles", "candidates", "notes", "rules_block"].map(|kind| bench.calls(kind).len());
    assert_eq!(counts, [0, 2, 6, 6]);
    assert!(
        bench
            .prompts("rules_block")
            .iter()
            .all(|it| it.contains("Mind the rounding."))
    );
    assert!(
        bench
            .project
            .path("certora/specs/libraries/Least.spec")
            .exists()
    );
    mentions(&report["notes"], "added nothing about Till: All is proved.");
}
