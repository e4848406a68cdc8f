//! The report as terminal text, with colour codes.

use anstyle::{AnsiColor, Style};
use proviso_report::printable;

use crate::{Level, Report, Severity};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default();
const GREEN: Style = AnsiColor::Green.on_default().bold();

pub fn text(report: &Report) -> String {
    let mut lines = vec![format!("{DIM}score  weight  signal{DIM:#}")];
    for score in report
        .scores
        .sub_scores
        .iter()
        .filter(|score| score.weight > 0.0)
    {
        let style = if score.score < 1.0 { BOLD } else { DIM };
        lines.push(format!(
            "{style}{:>5.2}  {:>6.1}  {}{style:#}",
            score.score, score.weight, score.signal
        ));
        for item in report
            .evidence
            .iter()
            .filter(|item| item.signal == score.signal)
        {
            let (style, severity) = match item.severity {
                Severity::High => (RED, "high"),
                Severity::Medium => (YELLOW, "medium"),
                Severity::Low => (DIM, "low"),
            };
            lines.push(format!(
                "{:17}{style}{severity:<6}{style:#}  {}",
                "",
                printable(&item.to_string())
            ));
        }
    }
    if !report.recommendations.is_empty() {
        lines.push(format!("\n{BOLD}What to change{BOLD:#}"));
        lines.extend(
            report
                .recommendations
                .iter()
                .map(|advice| format!("  - {}", advice.detail)),
        );
    }
    if let Some(judge) = &report.judge {
        let (model, level) = (printable(&judge.model), judge.raw_level.name());
        lines.push(format!("\n{BOLD}The model ({model}) says {level}{BOLD:#}"));
        lines.push(format!("  {}", printable(&judge.rationale)));
        let cited = judge.citations.iter();
        lines.extend(
            cited.map(|it| printable(&format!("  - {}:{}: {}", it.file, it.line, it.quote))),
        );
    }
    lines.push(String::new());
    lines.extend(
        report
            .notes
            .iter()
            .map(|note| format!("{DIM}note:{DIM:#} {}", printable(note))),
    );
    let style = match report.level {
        Level::Low => RED,
        Level::Medium => YELLOW.bold(),
        Level::High => GREEN,
    };
    let (level, score) = (
        report.level.name().to_uppercase(),
        report.scores.weighted_score,
    );
    lines.push(format!(
        "Amenability {style}{level}{style:#}, score {score:.4} ({})",
        report.level_reason
    ));
    lines.push(report.level_semantics.to_owned());
    lines.join("\n") + "\n"
}
