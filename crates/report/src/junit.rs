//! A report as test cases, by contract.

use proviso_verdict::Verdict;
use serde::{Serialize, Serializer};

use crate::digest::group_by;
use crate::text::Explanations;
use crate::view::{Entry, View};

#[derive(Serialize)]
pub(crate) struct TestSuite<'a> {
    name: &'a str,
    cases: Vec<Case<'a>>,
    #[serde(serialize_with = "decimal")]
    seconds: f64,
}

#[derive(Default, Serialize)]
struct Case<'a> {
    #[serde(skip)]
    group: &'a str,
    name: String,
    /// The element that says how it did not pass: `failure`, `error` or `skipped`.
    element: Option<&'static str>,
    kind: String,
    message: &'a str,
    text: String,
    #[serde(serialize_with = "decimal")]
    seconds: f64,
}

/// JUnit's schemas allow no exponent.
fn decimal<S: Serializer>(seconds: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{seconds:.3}"))
}

pub(crate) fn suites<'a>(view: &View<'a>, explanations: &Explanations) -> Vec<TestSuite<'a>> {
    let properties = view
        .properties
        .iter()
        .map(|it| property(it, view.strict, explanations));
    let findings = view.findings.iter().map(|finding| Case {
        group: &finding.contract,
        name: format!("finding: {}", finding.property),
        element: Some(if finding.is_alarm() {
            "failure"
        } else {
            "skipped"
        }),
        kind: finding.level.to_string(),
        message: &finding.explanation,
        text: explanations.finding(finding),
        ..Case::default()
    });
    let lost = view.lost.iter().map(|lost| Case {
        group: &lost.contract,
        name: format!("baseline: {}", lost.property),
        element: Some("failure"),
        kind: "lost-proof".into(),
        message: "the baseline proved it",
        text: lost.to_string(),
        ..Case::default()
    });
    let unread = view.failed_files.iter().map(|file| Case {
        group: "Files",
        name: file.path.clone(),
        element: Some("error"),
        kind: "not-read".into(),
        message: "the file could not be read",
        text: file.message.clone(),
        ..Case::default()
    });
    let gates = view.gates.iter().map(|gate| Case {
        group: "Gates",
        name: gate.name.clone(),
        element: (!gate.passed).then_some("failure"),
        kind: "rejected".into(),
        message: "the suite was rejected",
        text: gate.output.clone(),
        ..Case::default()
    });
    let mut cases = Vec::from_iter(
        properties
            .chain(findings)
            .chain(lost)
            .chain(unread)
            .chain(gates),
    );
    // An empty file would pass for success.
    if view.properties.is_empty() && view.mutation.is_none() {
        cases.push(Case {
            group: "Proviso",
            name: "some property was checked".into(),
            element: Some("error"),
            kind: "no-spec".into(),
            message: "nothing was checked",
            ..Case::default()
        });
    }
    let groups = group_by(cases, |case| case.group).into_iter();
    groups
        .map(|(name, cases)| TestSuite {
            name,
            seconds: cases.iter().map(|case| case.seconds).sum(),
            cases,
        })
        .collect()
}

fn property<'a>(entry: &Entry<'a>, strict: bool, explanations: &Explanations) -> Case<'a> {
    let (element, message) = match (entry.verdict, entry.expected_refuted) {
        (Verdict::Verified, false) | (Verdict::Refuted, true) => (None, ""),
        (Verdict::Refuted, false) => (Some("failure"), "refuted"),
        (Verdict::Verified, true) => (Some("failure"), "proved, but it was expected to fail"),
        (Verdict::Abstain, expected) if strict || expected => (Some("error"), "undecided"),
        (Verdict::Abstain, _) => (Some("skipped"), "undecided"),
    };
    Case {
        group: entry.contract,
        name: match entry.suite {
            Some(suite) => format!("{} ({suite})", entry.name),
            None => entry.name.into(),
        },
        element,
        kind: entry.kind(),
        message,
        text: element
            .map(|_| explanations.property(entry.id))
            .unwrap_or_default(),
        seconds: entry.seconds,
    }
}
