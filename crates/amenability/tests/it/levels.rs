//! Weights, thresholds and hard rules.

use proviso_amenability::{Level, Rules, assess};

use crate::{folder, request, score, signal, tangle};

/// A public function of over 20 lines, so that what it holds counts in full.
fn contract(pointer_writes: usize, slots: usize, delegations: usize, lines: usize) -> String {
    let assembly = "mstore(0x40, 0) ".repeat(pointer_writes)
        + &"sstore(add(1, 1), 0) ".repeat(slots)
        + &"pop(delegatecall(0, 0, 0, 0, 0, 0)) ".repeat(delegations);
    format!(
        "contract A {{ function f() external {{ assembly {{ {assembly} }} {} }} }}",
        "\n".repeat(lines - 1)
    )
}

#[test]
fn killers_turn_severe_where_the_formulas_say() {
    let killers = [
        "asm_fp_manipulation",
        "storage_packing",
        "asm_trampoline",
        "function_length",
    ];
    let below = score(&contract(3, 2, 1, 487));
    assert_eq!(
        killers.map(|name| signal(&below, name).score),
        [0.29, 0.5, 0.6, 0.2511]
    );
    assert_eq!(
        (below.level, &*below.level_reason),
        (Level::Medium, "the score is below 0.78")
    );
    let at = score(&contract(4, 3, 2, 488));
    assert_eq!(
        killers.map(|name| signal(&at, name).score),
        [0.21, 0.25, 0.2, 0.2489]
    );
    assert_eq!(
        (at.level, at.level_reason.matches(", ").count()),
        (Level::Medium, 3)
    );
    assert_eq!(score(&contract(7, 4, 3, 600)).level, Level::Low);
}

#[test]
fn the_three_assembly_killers_at_zero_are_still_medium() {
    let idle: String = (0..2000)
        .map(|n| format!("function idle{n}() {{}}"))
        .collect();
    let report = score(&(contract(7, 4, 3, 30) + &idle));
    assert_eq!(
        (format!("{:.3}", report.scores.weighted_score), report.level),
        ("0.587".to_owned(), Level::Medium)
    );
}

#[test]
fn high_evidence_caps_a_good_score_unless_the_rules_leave_that_out() {
    let root = folder(&[("A.sol", &contract(0, 1, 0, 1))]);
    let level = |rules| assess(&request(&root), &rules).unwrap().level;
    assert_eq!(level(Rules::default()), Level::Medium);
    assert_eq!(
        level(Rules::parse("thresholds: {high_min: 0.78}").unwrap()),
        Level::High
    );
}

#[test]
fn the_first_published_rules_can_be_written() {
    let root = folder(&[("A.sol", &contract(4, 3, 2, 30)), ("Tangle.sol", &tangle())]);
    let assess = |file: &str, yaml: &str| {
        assess(
            &request(root.path().join(file)),
            &Rules::parse(yaml).unwrap(),
        )
        .unwrap()
    };
    let yaml = "\u{feff}weights: {asm_density: 0, mutual_recursion: 0}\r\n# comment\r\n\
        thresholds: {high_min: 0.75, low_max: 0.45}\r\n\
        hard_rules: {severe_count_forces_low: 3, severe_score: 0.3}";
    let report = assess("A.sol", yaml);
    assert_eq!(
        (report.level, &*report.level_reason),
        (
            Level::Low,
            "severe: asm_fp_manipulation, asm_trampoline, storage_packing"
        )
    );
    assert_eq!(signal(&report, "dynamic_loops").weight, 1.0);

    let yaml = "thresholds: {low_max: 0.99}\nsignal_params: {mutual_recursion: {loop_entry_multiplier: 1}}";
    let report = assess("Tangle.sol", yaml);
    assert_eq!(
        (report.level, signal(&report, "mutual_recursion").score),
        (Level::Low, 0.55)
    );
}

#[test]
fn mistakes_in_the_rules_are_named() {
    for (yaml, words) in [
        (
            "weights: {asm_densty: 1}",
            "`asm_densty` is not one of the signals",
        ),
        ("weights: {asm_density: -1}", "not negative"),
        ("weights: {asm_density: .nan}", "finite"),
        ("thresholds: {high: 1}", "unknown field `high`"),
        ("weights: [", "line"),
        ("\n", "it is empty"),
    ] {
        let message = Rules::parse(yaml).unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}
