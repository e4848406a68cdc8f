//! What a result holds besides its verdict.

use proviso_prover::{Options, Selection};
use proviso_verdict::{PropertyResult, Reason, Replay, Verdict};
use proviso_work::Cache;

fn rule(case: &str, name: &str, options: &Options) -> Vec<PropertyResult> {
    let selection = Selection {
        rules: vec![name.into()],
        ..Selection::default()
    };
    crate::prove(&crate::load(case), &selection, options)
}

#[test]
fn a_counterexample_is_told_in_source_names() {
    let result = rule("induction", "ownerStays", &Options::default()).remove(0);
    assert_eq!(
        (result.meaning.as_deref(), result.expected_refuted),
        (Some("Anyone can take the pool."), true)
    );
    let example = result.outcome.counterexample().unwrap();
    let call = &example.calls[0];
    assert_eq!(
        (
            example.replay,
            call.method.as_str(),
            call.arg_names[0].as_str()
        ),
        (Replay::Evm, "Pool.handOver(address)", "next")
    );
    assert_eq!(
        (
            example.storage[0].path.as_str(),
            example.storage[0].after.as_ref()
        ),
        ("Pool.owner", Some(&call.args[0]))
    );
    assert_eq!(
        example.failure.as_ref().unwrap().message.as_deref(),
        Some("the owner changed")
    );
}

#[test]
fn a_proof_lists_what_it_assumes() {
    let assumptions: Vec<String> = rule("induction", "owned", &Options::default())
        .into_iter()
        .flat_map(|result| result.assumptions)
        .collect();
    for wanted in [
        "nobody holds the zero address's key",
        "next != 0",
        "unknown callees do not re-enter the calling contract",
    ] {
        assert!(
            assumptions.iter().any(|assumption| assumption == wanted),
            "{wanted} is not in {assumptions:?}"
        );
    }
    let summarised = rule("summaries", "alwaysGivesItsValue", &Options::default()).remove(0);
    assert_eq!(
        summarised.assumptions,
        ["the summary `_.fee() external => ALWAYS(3)` is faithful"]
    );
}

#[test]
fn screening_neither_refutes_nor_checks_vacuity() {
    let screening = Options {
        screening: true,
        ..Options::default()
    };
    assert_eq!(
        rule("induction", "ownerStays", &screening)[0]
            .outcome
            .reason(),
        Some(Reason::NotReplayed)
    );
    assert_eq!(
        rule("reverts", "nothingBetweenNeighbours", &screening)[0].verdict(),
        Verdict::Verified
    );
}

#[test]
fn verdicts_are_cached_apart_from_screening() {
    let folder = tempfile::tempdir().unwrap();
    let options = Options {
        cache: Cache::at(folder.path(), &crate::folder("reverts")),
        ..Options::default()
    };
    rule(
        "reverts",
        "nothingBetweenNeighbours",
        &Options {
            screening: true,
            ..options.clone()
        },
    );
    let runs = [0, 1].map(|_| rule("reverts", "nothingBetweenNeighbours", &options).remove(0));
    assert_eq!(
        runs.map(|run| (run.cached, run.outcome.reason())),
        [
            (false, Some(Reason::Vacuous)),
            (true, Some(Reason::Vacuous))
        ]
    );
}

#[test]
fn choosing_methods_marks_a_property_as_partly_checked() {
    let selection = Selection {
        rules: vec!["back*".into()],
        methods: vec!["mark".into()],
    };
    let units = crate::load("induction").units(&selection).unwrap();
    let units: Vec<_> = units
        .iter()
        .map(|unit| (unit.property.as_str(), unit.method.as_deref(), unit.partial))
        .collect();
    assert_eq!(units, [("backed", Some("Pool.mark(uint256)"), true)]);
}

#[test]
fn no_time_gives_no_verdict() {
    let results = rule(
        "induction",
        "ownerStays",
        &Options {
            timeout: Some(std::time::Duration::ZERO),
            ..Options::default()
        },
    );
    assert!(
        results
            .iter()
            .all(|result| result.outcome.reason() == Some(Reason::Timeout)),
        "{results:?}"
    );
}

#[test]
fn a_timeout_names_the_hard_operation_and_its_callers() {
    let options = Options {
        timeout: Some(std::time::Duration::from_secs(3)),
        ..Options::default()
    };
    let result = rule("hard", "noSumOfCubesIsACube", &options).remove(0);
    let outcome = format!("{:?}", result.outcome);
    assert_eq!(result.outcome.reason(), Some(Reason::Timeout));
    assert!(
        outcome.contains("the hardest operation was the multiplication at Cubes.sol:10"),
        "{outcome}"
    );
}

#[test]
fn a_rule_lists_a_constructor_that_can_return_other_code() {
    let is_listed = |case, name| {
        let result = rule(case, name, &Options::default()).remove(0);
        result
            .assumptions
            .iter()
            .any(|it| it.contains("can return other code"))
    };
    assert!(is_listed("deployment", "restKeepsTheLevel"));
    assert!(!is_listed("roots", "newtonGivesTheFloor"));
}
