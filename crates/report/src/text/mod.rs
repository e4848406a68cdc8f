//! The report as terminal text. It carries colour codes, which the printer drops where they do not belong.

mod mutants;
mod page;
mod properties;
mod trace;

use anstyle::Style;
use proviso_verdict::{Finding, Gate, Level, Report, Verdict};

use self::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, YELLOW};
use crate::digest::{self, CAVEAT, Property, group_by};

/// The column where an entry's text starts, right of its verdict.
const BODY: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// Long lists are cut short, and supporting properties are only named.
    Brief,
    Full,
}

pub fn text(report: &Report, detail: Detail) -> String {
    let mut page = Page::default();
    let mut findings = Vec::from_iter(&report.findings);
    findings.sort_by_key(|finding| finding.level);
    for entry in findings {
        finding(&mut page, entry, detail);
    }
    for file in &report.failed_files {
        page.gap();
        entry_title(&mut page, RED, "NOT READ", &file.path);
        page.block(BODY, &file.message);
    }

    for lost in &report.lost {
        page.gap();
        entry_title(
            &mut page,
            RED,
            "LOST",
            &format!("{}.{}", lost.contract, lost.property),
        );
        page.paragraph(BODY, "", &lost.to_string());
    }

    let all = digest::properties(report);
    let show_suite = group_by(&all, |p| (&p.about().contract, &p.about().suite)).len()
        > group_by(&all, |p| &p.about().contract).len();
    let (proved, unproved): (Vec<&Property>, Vec<_>) =
        all.iter().partition(|p| p.verdict == Verdict::Verified);
    for property in unproved {
        properties::unproved(&mut page, property, show_suite, detail);
    }
    properties::proved(&mut page, &proved, show_suite, detail);
    for lemmas in &report.lemmas {
        page.gap();
        let name = format!("{}.{}", lemmas.contract, lemmas.property);
        entry_title(&mut page, GREEN, "LEMMAS", &name);
        page.paragraph(BODY, "Needs   ", &lemmas.required.join(", "));
        page.gap();
        page.block(BODY, &lemmas.spec);
    }
    mutants::show(&mut page, &report.mutants, detail);

    page.gap();
    for note in &report.notes {
        page.paragraph(0, "Note: ", note);
    }
    if detail == Detail::Full {
        for path in &report.written {
            page.styled(0, &[(DIM, "Wrote "), (PLAIN, path)]);
        }
    }
    gates(&mut page, &report.gates);
    summary(&mut page, report, &all);
    page.finish()
}

/// The gates alone, for a run that showed its verdicts before it applied them.
pub fn gates_text(report: &Report) -> String {
    let mut page = Page::default();
    gates(&mut page, &report.gates);
    page.finish()
}

/// Single entries of the text, without colours, for the formats that quote them.
pub(crate) struct Explanations<'a>(Vec<Property<'a>>);

impl<'a> Explanations<'a> {
    pub fn of(report: &'a Report) -> Self {
        Self(digest::properties(report))
    }

    /// `id` is a position in [`digest::properties`].
    pub fn property(&self, id: usize) -> String {
        Page::plain(|page| properties::unproved(page, &self.0[id], false, Detail::Brief))
    }

    pub fn finding(&self, entry: &Finding) -> String {
        Page::plain(|page| finding(page, entry, Detail::Brief))
    }
}

/// The verdict's name in its colour.
pub fn verdict_label(verdict: Verdict) -> String {
    let style = verdict_style(verdict);
    format!("{style}{verdict}{style:#}")
}

fn verdict_style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Refuted => RED,
        Verdict::Abstain => YELLOW,
        Verdict::Verified => GREEN,
    }
}

fn finding(page: &mut Page, finding: &Finding, detail: Detail) {
    let (style, label) = match finding.level {
        Level::Violation => (RED, "VIOLATION"),
        Level::LikelyBug => (RED, "LIKELY BUG"),
        Level::Question => (YELLOW, "QUESTION"),
    };
    page.gap();
    entry_title(
        page,
        style,
        label,
        &format!("{}.{}", finding.contract, finding.property),
    );
    page.paragraph(BODY, "Broken  ", &finding.meaning);
    page.paragraph(BODY, "Why     ", &finding.explanation);
    let accepted = finding
        .accepted
        .as_ref()
        .map(|why| format!("accepted: {why}"));
    page.paragraph(BODY, "Status  ", &accepted.unwrap_or_default());
    trace::calls(page, BODY, &finding.calls);
    trace::values(page, BODY, &finding.values, detail);
    if let Some(failure) = &finding.failure {
        trace::failure(page, BODY, failure);
    }
    if let Some(test) = &finding.test {
        page.styled(BODY, &[(DIM, "Test    "), (PLAIN, test)]);
    }
}

fn gates(page: &mut Page, gates: &[Gate]) {
    page.gap();
    for gate in gates {
        if gate.passed {
            entry_title(page, GREEN, "ACCEPTED", &gate.name);
        } else {
            entry_title(page, RED, "REJECTED", &gate.name);
            page.block(BODY, &gate.output);
        }
    }
}

fn entry_title(page: &mut Page, style: Style, label: &str, name: &str) {
    page.styled(
        0,
        &[
            (style, label),
            (PLAIN, &" ".repeat(BODY - label.len())),
            (BOLD, name),
        ],
    );
}

fn summary(page: &mut Page, report: &Report, all: &[Property]) {
    page.gap();
    if let Some(mutation) = report.mutation {
        let (killed, survived, undecided) =
            (mutation.killed, mutation.survived, mutation.undecided);
        let mutants = count(mutation.mutants as usize, "mutant", "mutants");
        page.line(
            0,
            &format!("{mutants}: {killed} killed, {survived} survived, {undecided} undecided."),
        );
    }
    let with = |verdict| {
        all.iter()
            .filter(|property| property.verdict == verdict)
            .count()
    };
    let mut sentences = vec![if all.is_empty() {
        "Nothing was checked.".to_string()
    } else {
        format!(
            "{}: {} verified, {} refuted, {} undecided.",
            count(all.len(), "property", "properties"),
            with(Verdict::Verified),
            with(Verdict::Refuted),
            with(Verdict::Abstain),
        )
    }];
    if !report.findings.is_empty() {
        sentences.push(count(report.findings.len(), "finding.", "findings."));
    }
    if !report.failed_files.is_empty() {
        sentences.push(count(
            report.failed_files.len(),
            "file was not read.",
            "files were not read.",
        ));
    }
    let time = report
        .seconds
        .get("total")
        .map(|seconds| format!(" ({seconds:.1} s)"));
    page.styled(
        0,
        &[
            (BOLD, &sentences.join(" ")),
            (DIM, &time.unwrap_or_default()),
        ],
    );
    page.paragraph(0, "", &digest::shard_warning(report).unwrap_or_default());
    page.line(0, CAVEAT);
}

fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}
