//! The report as SARIF 2.1.0, for code scanning: one result for each thing that needs attention.

use std::collections::HashMap;

use proviso_verdict::{Level, Report, SourceLine, Strictness, Verdict};
use serde_json::{Value, json};

use crate::digest::group_by;
use crate::printable_lines;
use crate::text::Explanations;
use crate::view::{Entry, View};

struct Alert<'a> {
    /// `Contract.property`, or the path of a file.
    subject: String,
    /// Tells apart the alerts about one subject.
    kind: String,
    level: &'static str,
    meaning: Option<&'a str>,
    text: String,
    place: Option<(&'a str, u32)>,
    /// The user's reason for living with it.
    accepted: Option<&'a str>,
}

pub fn sarif(report: &Report, strictness: Strictness) -> String {
    let view = View::new(report, strictness);
    let rules = group_by(alerts(&view, &Explanations::of(report)), |alert| {
        alert.subject.clone()
    });
    let (mut descriptors, mut results) = (Vec::new(), Vec::new());
    for (index, (subject, alerts)) in rules.iter().enumerate() {
        let id = crate::printable(subject);
        let meaning = alerts
            .iter()
            .find_map(|alert| alert.meaning.filter(|it| !it.is_empty()));
        descriptors
            .push(json!({"id": id, "shortDescription": message(meaning.unwrap_or(subject))}));
        results.extend(alerts.iter().map(|alert| {
            let mut location = json!({"logicalLocations": [{"fullyQualifiedName": id}]});
            if let Some((file, line)) = alert.place {
                location["physicalLocation"] =
                    json!({"artifactLocation": {"uri": uri(file)}, "region": {"startLine": line.max(1)}});
            }
            json!({
                "ruleId": id,
                "ruleIndex": index,
                "level": alert.level,
                "message": message(&alert.text),
                "locations": [location],
                "suppressions": Vec::from_iter(alert.accepted.map(|why| json!({"kind": "external", "justification": printable_lines(why)}))),
                "partialFingerprints": {"proviso/v1": format!("{id} {}", alert.kind)},
            })
        }));
    }
    let warnings = view
        .shard_warning
        .iter()
        .map(String::as_str)
        .chain([view.caveat]);
    let notes = view.notes.iter().map(String::as_str).chain(warnings);
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "Proviso", "version": view.version, "rules": descriptors}},
            "invocations": [{
                "executionSuccessful": view.failed_files.is_empty(),
                "exitCode": report.exit_code(strictness) as u8,
                "toolExecutionNotifications": Vec::from_iter(notes.map(|it| json!({"level": "note", "message": message(it)}))),
            }],
            "results": results,
            "properties": {"verified": view.verified, "refuted": view.refuted, "undecided": view.undecided},
        }],
    });
    format!("{log:#}\n")
}

fn alerts<'a>(view: &View<'a>, explanations: &Explanations) -> Vec<Alert<'a>> {
    // Code scanning drops an alert with no file, so one without its own borrows its contract's.
    let (mut of_property, mut of_contract) = (HashMap::new(), HashMap::new());
    for entry in &view.properties {
        of_property.extend(
            entry
                .source
                .map(|it| ((entry.contract, entry.name), place(it))),
        );
        of_contract.extend(
            entry
                .source
                .map(|it| (entry.contract, (it.file.as_str(), 1))),
        );
    }
    let near = |contract: &'a str, property: &'a str| {
        of_property
            .get(&(contract, property))
            .or(of_contract.get(contract))
            .copied()
    };
    let properties = view.properties.iter().filter_map(|entry| {
        Some(Alert {
            subject: format!("{}.{}", entry.contract, entry.name),
            kind: format!("{} {}", entry.verdict, entry.suite.unwrap_or_default()),
            level: level(entry)?,
            meaning: entry.meaning,
            text: explanations.property(entry.id),
            accepted: None,
            place: broken_line(entry)
                .or(entry.source)
                .map(place)
                .or(near(entry.contract, entry.name)),
        })
    });
    let findings = view.findings.iter().map(|finding| {
        let failure = finding.failure.as_ref().and_then(|it| it.source.as_ref());
        let test = finding.test.as_deref().map(|test| (test, 1));
        Alert {
            subject: format!("{}.{}", finding.contract, finding.property),
            kind: finding.level.to_string(),
            level: if finding.level == Level::Question {
                "note"
            } else {
                "error"
            },
            meaning: Some(&finding.meaning),
            text: explanations.finding(finding),
            accepted: finding.accepted.as_deref(),
            place: failure
                .map(place)
                .or(test)
                .or(near(&finding.contract, &finding.property)),
        }
    });
    let lost = view.lost.iter().map(|lost| Alert {
        subject: format!("{}.{}", lost.contract, lost.property),
        kind: "lost".into(),
        level: "error",
        meaning: None,
        text: lost.to_string(),
        accepted: None,
        place: near(&lost.contract, &lost.property).or(lost.suite.as_deref().map(|conf| (conf, 1))),
    });
    let unread = view.failed_files.iter().map(|file| Alert {
        subject: "not-read".into(),
        kind: crate::printable(&file.path),
        level: "error",
        meaning: Some("Every file can be read."),
        text: file.message.clone(),
        accepted: None,
        place: Some((&file.path, 1)),
    });
    let rejected = view
        .gates
        .iter()
        .filter(|gate| !gate.passed)
        .map(|gate| Alert {
            subject: "rejected".into(),
            kind: crate::printable(&gate.name),
            level: "error",
            meaning: Some("Outside checks accept the suite."),
            text: format!("{}\n{}", gate.name, gate.output),
            accepted: None,
            place: view
                .properties
                .iter()
                .find_map(|it| Some((it.suite.filter(|conf| gate.name.contains(conf))?, 1))),
        });
    let survivors = view.survivors.iter().map(|mutant| Alert {
        subject: "mutant".into(),
        kind: crate::printable(&format!("{}:{} {}", mutant.file, mutant.line, mutant.kind)),
        level: "note",
        meaning: Some("Some property notices each change to the source."),
        text: format!(
            "No property was shown to notice this change.\n{}",
            mutant.diff
        ),
        accepted: None,
        place: Some((&mutant.file, mutant.line)),
    });
    properties
        .chain(findings)
        .chain(survivors)
        .chain(lost)
        .chain(unread)
        .chain(rejected)
        .collect()
}

fn level(entry: &Entry) -> Option<&'static str> {
    match (entry.verdict, entry.expected_refuted) {
        (Verdict::Verified, false) | (Verdict::Refuted, true) => None,
        (Verdict::Abstain, _) => Some("warning"),
        _ => Some("error"),
    }
}

fn broken_line<'a>(entry: &Entry<'a>) -> Option<&'a SourceLine> {
    entry
        .refutations
        .first()?
        .trace?
        .failure
        .as_ref()?
        .source
        .as_ref()
}

fn place(source: &SourceLine) -> (&str, u32) {
    (&source.file, source.line)
}

/// In SARIF's plain text, braces are placeholders and `[a](b)` is a link.
fn message(text: &str) -> Value {
    let text = printable_lines(text).replace('{', "{{").replace('}', "}}");
    json!({"text": text.replace("](", "] (")})
}

fn uri(path: &str) -> String {
    let path = path.replace('\\', "/");
    let (scheme, rest) = match path.as_bytes() {
        [b'/', ..] => ("file://".into(), &path[..]),
        [drive, b':', b'/', ..] if drive.is_ascii_alphabetic() => {
            (format!("file:///{}", &path[..2]), &path[2..])
        }
        _ => (String::new(), path.trim_start_matches("./")),
    };
    rest.bytes().fold(scheme, |uri, byte| match byte {
        b'/' | b'-' | b'.' | b'_' | b'~' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            format!("{uri}{}", byte as char)
        }
        _ => format!("{uri}%{byte:02X}"),
    })
}
