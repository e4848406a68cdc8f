use proviso_verdict::{
    Counterexample, ExitCode, FailedFile, Finding, Gate, Level, Outcome, PropertyResult, Reason,
    Report, Shard, ShardRecord, Strictness, Verdict,
};
use serde_json::json;

fn result(name: &str, outcome: Outcome, depends_on: &[&str]) -> PropertyResult {
    let mut result = PropertyResult::new("Vault", name, None, outcome);
    result.depends_on = depends_on.iter().map(|name| name.to_string()).collect();
    result
}

fn proved(name: &str, depends_on: &[&str]) -> PropertyResult {
    result(name, Outcome::verified(), depends_on)
}

fn refuted(name: &str) -> PropertyResult {
    result(name, Outcome::refuted(Counterexample::default()), &[])
}

fn open(name: &str) -> PropertyResult {
    result(name, Outcome::abstain(Reason::Timeout, "60 s"), &[])
}

fn resolved(results: Vec<PropertyResult>) -> Report {
    let mut report = Report::new(results);
    report.resolve();
    report
}

fn reasons(report: &Report) -> Vec<Option<Reason>> {
    report
        .results
        .iter()
        .map(|result| result.outcome.reason())
        .collect()
}

const LEANS: Option<Reason> = Some(Reason::UnprovedDependency);

#[test]
fn a_cycle_of_invariants_that_all_hold_stays_verified() {
    let report = resolved(vec![
        proved("a", &["b"]),
        proved("b", &["a", "b"]),
        proved("rule", &["a"]),
    ]);
    assert_eq!(reasons(&report), [None, None, None]);
    assert!(
        report
            .results
            .iter()
            .all(|result| result.assumptions.is_empty())
    );
}

#[test]
fn one_failed_method_withdraws_every_proof_that_reaches_it() {
    let report = resolved(vec![
        proved("a", &[]),
        refuted("a"),
        proved("b", &["a"]),
        proved("c", &["b"]),
    ]);
    assert_eq!(reasons(&report), [None, None, LEANS, LEANS]);
    let Outcome::Abstain { detail, .. } = &report.results[3].outcome else {
        panic!()
    };
    assert_eq!(detail, "the proof leans on a (refuted)");
}

#[test]
fn a_counterexample_stands_but_a_proof_of_no_witness_does_not() {
    let example = result(
        "example",
        Outcome::refuted(Counterexample::default()),
        &["a"],
    );
    let report = resolved(vec![
        open("a"),
        example,
        result("none", Outcome::unsatisfiable(), &["a"]),
    ]);
    assert_eq!(report.results[1].verdict(), Verdict::Refuted);
    assert_eq!(report.results[2].outcome.reason(), LEANS);
}

#[test]
fn assumptions_are_inherited_and_gaps_are_listed() {
    let mut a = proved("a", &["absent"]);
    a.assumptions.push("loops run at most twice".into());
    a.partial = true;
    let report = resolved(vec![a, proved("rule", &["a"])]);
    assert_eq!(
        report.results[1].assumptions,
        [
            "invariant a holds (this run checked only some methods)",
            "invariant absent holds (this run did not check it)",
            "loops run at most twice",
        ]
    );
}

#[test]
fn a_namesake_in_another_suite_can_only_count_against_a_proof() {
    let within = |suite: &str, result| PropertyResult {
        suite: Some(suite.into()),
        ..result
    };
    let report = resolved(vec![
        within("1", proved("a", &[])),
        within("2", proved("rule", &["a"])),
    ]);
    assert_eq!(
        report.results[1].assumptions,
        ["invariant a holds (it was checked only under another conf)"]
    );
    let report = resolved(vec![
        within("1", refuted("a")),
        within("2", proved("rule", &["a"])),
        within("3", proved("a", &[])),
        within("3", proved("rule", &["a"])),
    ]);
    assert_eq!(reasons(&report), [None, LEANS, None, None]);
}

#[test]
fn a_property_with_a_finding_is_never_verified() {
    let mut report = Report::new(vec![proved("a", &[]), proved("b", &["a"])]);
    report.findings.push(Finding {
        contract: "Vault".into(),
        property: "a".into(),
        ..Finding::default()
    });
    report.resolve();
    assert_eq!(reasons(&report), [Some(Reason::Unsupported), LEANS]);
}

/// Compares with the greatest fixed point, found naively, both in one run and through shards.
#[test]
fn random_graphs_resolve_alike_whole_and_in_shards() {
    const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..1000 {
        let raw: Vec<_> = (0..random.usize(1..10))
            .map(|index| {
                let name = NAMES[random.usize(..5)];
                let needs: Vec<_> = NAMES.into_iter().filter(|_| random.u8(..6) == 0).collect();
                let mut result = match random.u8(..10) {
                    0 => refuted(name),
                    1 => open(name),
                    _ => proved(name, &needs),
                };
                result.method = Some(index.to_string());
                result.suite = (round % 2 == 1).then(|| random.u8(..2).to_string());
                result
                    .assumptions
                    .push(format!("assumption {}", random.u8(..4)));
                result
            })
            .collect();

        let counts_for = |result: &PropertyResult, other: &PropertyResult| {
            let is_own =
                |it: &PropertyResult| it.property == other.property && it.suite == result.suite;
            is_own(other) || !raw.iter().any(is_own)
        };
        let mut holds: Vec<_> = raw
            .iter()
            .map(|result| result.verdict() == Verdict::Verified)
            .collect();
        for _ in 0..raw.len() {
            for (index, result) in raw.iter().enumerate() {
                let needed = raw.iter().zip(&holds).filter(|(other, _)| {
                    result.depends_on.contains(&other.property) && counts_for(result, other)
                });
                let supported = needed.into_iter().all(|(_, holds)| *holds);
                holds[index] &= supported;
            }
        }
        let whole = resolved(raw.clone());
        assert_eq!(
            Vec::from_iter(
                whole
                    .results
                    .iter()
                    .map(|r| r.verdict() == Verdict::Verified)
            ),
            holds
        );

        let count = random.usize(1..5);
        let mut shards = Vec::from_iter((1..=count).map(|index| {
            let part: Shard = format!("{index}/{count}").parse().unwrap();
            let mut report = Report::new(part.select(raw.clone()));
            report.shard = Some(ShardRecord::new(part, "prove", "plan"));
            report.resolve();
            let saved = serde_json::to_string(&report).unwrap();
            (part.to_string(), serde_json::from_str(&saved).unwrap())
        }));
        random.shuffle(&mut shards);
        let mut merged = Report::join(shards).unwrap();
        merged.resolve();
        assert_eq!(reasons(&merged), reasons(&whole));
        for (ours, theirs) in merged.results.iter().zip(&whole.results) {
            assert!(
                ours.verdict() != Verdict::Verified || ours == theirs,
                "{ours:?} {theirs:?}"
            );
        }
    }
}

#[test]
fn exit_codes() {
    use ExitCode::{BadInput, Refuted, Success, Undecided};
    let codes =
        |report: Report| [Strictness::Lenient, Strictness::Strict].map(|s| report.exit_code(s));
    let good = || Report::new(vec![proved("a", &[])]);
    let finding = |level| Report {
        findings: vec![Finding {
            level,
            ..Finding::default()
        }],
        ..good()
    };
    let meant_to_fail = |results: Vec<PropertyResult>| {
        Report::new(
            results
                .into_iter()
                .map(|r| PropertyResult {
                    expected_refuted: true,
                    ..r
                })
                .collect(),
        )
    };
    let gates = vec![Gate {
        name: "gate".into(),
        passed: false,
        output: String::new(),
    }];
    let failed_files = vec![FailedFile {
        path: "A.sol".into(),
        message: "ParserError".into(),
    }];

    assert_eq!(codes(good()), [Success, Success]);
    assert_eq!(codes(Report::default()), [Undecided, Undecided]);
    assert_eq!(codes(Report::new(vec![open("a")])), [Undecided, Undecided]);
    assert_eq!(
        codes(Report::new(vec![proved("a", &[]), open("b")])),
        [Success, Undecided]
    );
    assert_eq!(
        codes(Report::new(vec![refuted("a"), open("b")])),
        [Refuted, Refuted]
    );
    assert_eq!(codes(finding(Level::Question)), [Success, Success]);
    assert_eq!(codes(finding(Level::LikelyBug)), [Refuted, Refuted]);
    assert_eq!(codes(Report { gates, ..good() }), [Refuted, Refuted]);
    assert_eq!(
        codes(Report {
            failed_files,
            ..good()
        }),
        [BadInput, BadInput]
    );
    assert_eq!(
        codes(meant_to_fail(vec![proved("a", &[]), refuted("a")])),
        [Success, Success]
    );
    assert_eq!(
        codes(meant_to_fail(vec![proved("a", &[])])),
        [Refuted, Refuted]
    );
    assert_eq!(
        codes(meant_to_fail(vec![refuted("a"), open("b")])),
        [Undecided, Undecided]
    );
}

#[test]
fn the_documented_json_reads_and_writes() {
    let documented = json!({
        "format": 1,
        "results": [{
            "contract": "Vault", "property": "sum", "method": "Vault.withdraw(uint256)",
            "verdict": "refuted", "reason": null, "assumptions": ["x"], "depends_on": ["cap"],
            "counterexample": {"replay": "evm", "calls": [{"method": "Vault.withdraw(uint256)", "args": ["1"]}]},
            "seconds": 0.04
        }],
        "findings": [{
            "contract": "Vault", "property": "price", "level": "likely-bug",
            "calls": [{"method": "Vault.deposit(uint256)"}], "test": "Price.t.sol"
        }],
        "mutation": {"mutants": 120, "killed": 101, "survived": 15, "undecided": 4},
        "seconds": {"compile": 1.2, "total": 3.4}
    });
    fn contains(whole: &serde_json::Value, part: &serde_json::Value) -> bool {
        match part {
            serde_json::Value::Object(fields) => fields
                .iter()
                .all(|(key, value)| whole.get(key).is_some_and(|ours| contains(ours, value))),
            serde_json::Value::Array(items) => items
                .iter()
                .enumerate()
                .all(|(i, item)| contains(&whole[i], item)),
            _ => whole == part,
        }
    }
    let report: Report = serde_json::from_str(&documented.to_string()).unwrap();
    assert!(contains(
        &serde_json::to_value(report).unwrap(),
        &documented
    ));
}

#[test]
fn a_verdict_that_contradicts_its_evidence_is_refused() {
    for (verdict, reason) in [("verified", json!("timeout")), ("abstain", json!(null))] {
        let text = json!({"contract": "A", "property": "p", "verdict": verdict, "reason": reason});
        assert!(serde_json::from_value::<PropertyResult>(text).is_err());
    }
}

#[test]
fn the_shards_of_each_command_are_checked_apart_and_their_mutants_add_up() {
    let shard = |part: &str, command: &str, killed: u32| {
        let mutation =
            json!({"mutants": killed + 1, "killed": killed, "survived": 1, "undecided": 0});
        let mut report: Report =
            serde_json::from_value(json!({"format": 1, "results": [], "mutation": mutation}))
                .unwrap();
        report.shard = Some(ShardRecord::new(part.parse().unwrap(), command, command));
        (format!("{command} {part}"), report)
    };
    let mut shards = vec![
        shard("2/2", "mutate", 3),
        shard("1/1", "test", 0),
        shard("1/2", "mutate", 4),
    ];
    let sum = Report::join(shards.clone()).unwrap().mutation.unwrap();
    assert_eq!((sum.mutants, sum.killed, sum.survived), (10, 7, 3));
    shards[0].1.shard.as_mut().unwrap().version = "0.0.0".into();
    assert!(
        Report::join(shards)
            .unwrap_err()
            .to_string()
            .contains("different versions")
    );
}

#[test]
fn a_baseline_counts_every_way_to_lose_a_proof() {
    let names = [
        "same", "broken", "slow", "gone", "narrowed", "weaker", "leaning",
    ];
    let mut before = Vec::from_iter(names.map(|name| proved(name, &[])));
    before.extend([proved("neverProved", &[]), open("neverProved")]);
    let mut report = resolved(vec![
        proved("same", &[]),
        proved("broken", &[]),
        refuted("broken"),
        open("slow"),
        PropertyResult {
            partial: true,
            ..proved("narrowed", &[])
        },
        PropertyResult {
            assumptions: vec!["x".into()],
            ..proved("weaker", &[])
        },
        proved("leaning", &["slow"]),
    ]);
    report.compare(&resolved(before));
    assert_eq!(
        Vec::from_iter(
            report
                .lost
                .iter()
                .map(|it| format!("{}: {}", it.property, it.now))
        ),
        [
            "broken: it is refuted",
            "slow: it is undecided (timeout)",
            "gone: it is not checked",
            "narrowed: some of its methods are skipped",
            "leaning: it is undecided (unproved-dependency)",
        ]
    );
    assert_eq!(
        report.notes,
        ["Unlike the baseline, Vault.weaker assumes: x"]
    );
}
