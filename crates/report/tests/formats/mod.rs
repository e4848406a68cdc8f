//! What each saved format says. `.ci/formats` checks them in a browser and against their schemas.

use std::time::SystemTime;

use proviso_report::{html, junit, markdown, sarif};
use proviso_verdict::Strictness::{Lenient, Strict};
use proviso_verdict::{LostProof, Outcome, PropertyResult, Report};
use serde_json::{Value, json};

use crate::{SAMPLE, poisoned};

pub fn all(report: &Report) -> [String; 4] {
    let xml = junit(report, Strict, SystemTime::UNIX_EPOCH);
    [
        html(report, Strict),
        xml,
        markdown(report, Strict),
        sarif(report, Strict),
    ]
}

fn sample() -> Report {
    let mut report: Report = serde_json::from_str(SAMPLE).unwrap();
    report.resolve();
    report
}

#[test]
fn markup_in_a_report_adds_no_tag_attribute_or_link() {
    let [page, xml, summary, _] = all(&poisoned(
        "\"'><img src=x>&amp;]]>--> | [a](b) @c {{ 1 }}\n# d",
    ));
    let [plain_page, plain_xml, plain_summary, _] = all(&poisoned("x\ny"));
    for (hostile, plain) in [(page, plain_page), (xml, plain_xml)] {
        assert!(hostile.contains("&#60;img src=x&#62;&#38;amp;"));
        let markup = |text: &str| text.replace(|it| !"<>\"'".contains(it), "");
        assert_eq!(markup(&hostile), markup(&plain));
    }
    assert!(
        summary
            .contains(r"\<img src=x\>\&amp;\]\]\>--\> \| \[a\](b) \@&#8203;c {{ 1 }} \#&#8203; d")
    );
    assert_eq!(summary.lines().count(), plain_summary.lines().count());
}

#[test]
fn an_empty_report_passes_in_no_format() {
    let [page, xml, summary, log] = all(&Report::default());
    assert!(
        page.contains("No property was checked") && summary.contains("no property was checked")
    );
    assert!(xml.contains(r#"errors="1""#) && log.contains(r#""exitCode": 3"#));
}

#[test]
fn junit_fails_what_the_exit_code_does() {
    let counts = |report: &Report, strictness| {
        let xml = junit(report, strictness, SystemTime::UNIX_EPOCH);
        ["<testcase", "<failure", "<error", "<skipped"].map(|tag| xml.matches(tag).count())
    };
    let mut report = sample();
    assert_eq!(counts(&report, Strict), [11, 3, 3, 0]);
    assert_eq!(counts(&report, Lenient), [11, 3, 1, 2]);
    report.findings[0].accepted = Some("known".into());
    report
        .results
        .iter_mut()
        .for_each(|it| it.expected_refuted = it.property == "canEmpty");
    assert_eq!(counts(&report, Strict), [11, 1, 3, 1]);
}

#[test]
fn sarif_points_at_each_thing_that_needs_attention() {
    let mut report = sample();
    report.findings[0].accepted = Some("known".into());
    report.lost.push(LostProof {
        contract: "Vault".into(),
        property: "gone".into(),
        suite: None,
        now: "it is not checked".into(),
    });
    let log: Value = serde_json::from_str(&sarif(&report, Strict)).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let gist = |it: &Value| {
        let place = &it["locations"][0]["physicalLocation"];
        json!([
            it["ruleId"],
            it["level"],
            place["artifactLocation"]["uri"],
            place["region"]["startLine"]
        ])
    };
    let expected = json!([
        ["Vault.priceNeverFalls", "error", "Vault.spec", 12],
        [
            "Vault.priceNeverFalls",
            "error",
            "certora/findings/PriceNeverFalls.t.sol",
            1
        ],
        ["Vault.canEmpty", "error", "my%20specs/Vault.spec", 1],
        ["Vault.roundTrip", "warning", "my%20specs/Vault.spec", 1],
        ["Vault.solvent", "warning", "my%20specs/Vault.spec", 1],
        ["mutant", "note", "src/Vault.sol", 9],
        ["Vault.gone", "error", "my%20specs/Vault.spec", 1],
        ["not-read", "error", "src/Old.sol", 1],
    ]);
    assert_eq!(Value::from_iter(results.iter().map(gist)), expected);
    assert_eq!(results[1]["suppressions"][0]["justification"], "known");
}

#[test]
fn the_map_names_what_no_proof_covers() {
    let summary = markdown(&sample(), Strict);
    assert!(
        summary.contains("No proved property covers these methods of Vault: withdraw, setFee."),
        "{summary}"
    );
}

fn resting(edges: &[(String, Vec<String>)]) -> String {
    let result = |(name, required): &(String, Vec<String>)| PropertyResult {
        depends_on: required.clone(),
        ..PropertyResult::new("C", name, None, Outcome::verified())
    };
    html(&Report::new(edges.iter().map(result).collect()), Strict)
}

#[test]
fn the_graph_joins_cycles_and_like_rules_and_drops_implied_edges() {
    let edges = [
        ("a", "b"),
        ("b", "a"),
        ("c", "a"),
        ("r", "ca"),
        ("s", "c"),
        ("t", "cu"),
    ];
    let page =
        resting(&edges.map(|(from, to)| (from.into(), to.chars().map(String::from).collect())));
    let count = |text| page.matches(text).count();
    // The boxes are ab, c, rs, t and u. The way from t to u takes a lane beside c.
    assert_eq!(
        [
            count("<rect"),
            count("<rect class=\"cycle\""),
            count("<path"),
            count("m-6 -4")
        ],
        [5, 1, 5, 4]
    );
    assert!(page.contains("<title>u: assumed</title>"));
}

#[test]
fn a_graph_too_large_to_read_is_not_drawn() {
    let chain = (0..400).map(|n| (format!("p{n}"), vec![format!("p{}", n + 1)]));
    let page = resting(&Vec::from_iter(chain));
    assert!(page.contains("too many to draw") && !page.contains("<svg"));
}
