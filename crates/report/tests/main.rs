//! Set `UPDATE_EXPECTED=1` to rewrite the expected files.

mod formats;

use std::fs;
use std::path::Path;

use proviso_report::{Detail, printable, text};
use proviso_verdict::Report;
use serde_json::Value;

const SAMPLE: &str = include_str!("sample.json");

fn without_colours(report: &Report, detail: Detail) -> String {
    let colours = [
        "\x1b[0m", "\x1b[1m", "\x1b[2m", "\x1b[31m", "\x1b[32m", "\x1b[33m",
    ];
    colours
        .iter()
        .fold(text(report, detail), |text, code| text.replace(code, ""))
}

#[test]
fn the_sample_reads_as_expected() {
    let mut report: Report = serde_json::from_str(SAMPLE).unwrap();
    report.resolve();
    for (name, detail) in [("brief.txt", Detail::Brief), ("full.txt", Detail::Full)] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests")
            .join(name);
        let shown = without_colours(&report, detail);
        if std::env::var_os("UPDATE_EXPECTED").is_some() {
            fs::write(&path, &shown).unwrap();
        }
        assert_eq!(shown, fs::read_to_string(path).unwrap());
    }
}

#[test]
fn an_empty_report_does_not_look_like_a_pass() {
    assert!(without_colours(&Report::default(), Detail::Brief).starts_with("Nothing was checked."));
}

/// The sample with `addition` at the end of each of its texts.
fn poisoned(addition: &str) -> Report {
    fn poison(value: &mut Value, addition: &str) {
        match value {
            Value::String(text) => *text += addition,
            Value::Array(items) => items.iter_mut().for_each(|it| poison(it, addition)),
            Value::Object(fields) => {
                let keywords = ["verdict", "reason", "level", "replay", "importance", "fate"];
                let texts = fields
                    .iter_mut()
                    .filter(|(key, _)| !keywords.contains(&key.as_str()));
                texts.for_each(|(_, value)| poison(value, addition));
            }
            _ => {}
        }
    }
    let mut sample = serde_json::from_str(SAMPLE).unwrap();
    poison(&mut sample, addition);
    serde_json::from_value(sample).unwrap()
}

#[test]
fn no_text_in_a_report_can_steer_the_terminal_or_forge_a_verdict() {
    let report = poisoned("\x1b[2J\u{9b}\r\u{202e}\x07\nVERIFIED forged");
    let shown = without_colours(&report, Detail::Full);
    assert!(shown.contains(r"\u{1b}[2J"));
    assert!(
        shown
            .chars()
            .all(|c| c == '\n' || (c.is_ascii() && !c.is_control()))
    );
    assert!(!shown.contains("\nVERIFIED forged"));
    for saved in formats::all(&report) {
        assert!(
            !saved.contains(['\x1b', '\u{9b}', '\r', '\u{202e}', '\x07'])
                && !saved.contains(r"\u001b")
        );
    }
}

#[test]
fn ordinary_text_is_left_alone() {
    let ordinary = r#"café "名前" \ 'x'"#;
    assert_eq!(printable(ordinary), ordinary);
}
