//! A counterexample as a short call trace with named values.

use proviso_verdict::{Call, Counterexample, Failure, NamedValue, Replay};

use super::Detail;
use super::page::{DIM, PLAIN, Page};

/// How many values, or storage entries, a brief report shows.
const BRIEF_ROWS: usize = 12;

pub fn counterexample(page: &mut Page, indent: usize, example: &Counterexample, detail: Detail) {
    values(page, indent, &example.values, detail);
    let storage = example.storage.iter().map(|entry| match &entry.after {
        Some(after) => format!("{} = {} -> {after}", entry.path, entry.before),
        None => format!("{} = {}", entry.path, entry.before),
    });
    rows(page, indent, "Storage ", limited(storage.collect(), detail));
    calls(page, indent, &example.calls);
    if let Some(broken) = &example.failure {
        failure(page, indent, broken);
    }
    if example.replay == Replay::Summarised {
        page.paragraph(
            indent,
            "Note    ",
            "The spec's summaries stood in for some code in this replay.",
        );
    }
}

pub fn values(page: &mut Page, indent: usize, values: &[NamedValue], detail: Detail) {
    let lines = values
        .iter()
        .map(|named| format!("{} = {}", named.name, named.value));
    rows(page, indent, "Values  ", limited(lines.collect(), detail));
}

pub fn calls(page: &mut Page, indent: usize, calls: &[Call]) {
    let mut step = 0;
    let lines = calls.iter().map(|call| {
        if call.depth == 0 {
            step += 1;
            format!("{step}. {}", describe(call))
        } else {
            format!(
                "{} > {}",
                "  ".repeat(call.depth.min(16) as usize),
                describe(call)
            )
        }
    });
    rows(page, indent, "Calls   ", lines.collect());
}

pub fn failure(page: &mut Page, indent: usize, failure: &Failure) {
    page.paragraph(indent, "Fails   ", &failure.assertion);
    let message = failure
        .message
        .as_ref()
        .filter(|message| !failure.assertion.contains(*message));
    page.paragraph(indent, "        ", message.map_or("", String::as_str));
    if let Some(source) = &failure.source {
        page.styled(
            indent,
            &[
                (DIM, "        at "),
                (PLAIN, &format!("{}:{}", source.file, source.line)),
            ],
        );
    }
}

fn describe(call: &Call) -> String {
    let arguments =
        call.args
            .iter()
            .enumerate()
            .map(|(index, value)| match call.arg_names.get(index) {
                Some(name) if !name.is_empty() => format!("{name}: {value}"),
                _ => value.clone(),
            });
    let name = call
        .method
        .split_once('(')
        .map_or(call.method.as_str(), |(name, _)| name);
    let mut line = format!("{name}({})", Vec::from_iter(arguments).join(", "));
    line.extend(call.sender.iter().map(|sender| format!(" from {sender}")));
    line.extend(call.value.iter().map(|wei| format!(" with {wei} wei")));
    line.extend(call.timestamp.iter().map(|time| format!(" at time {time}")));
    line.extend(call.block.iter().map(|block| format!(" in block {block}")));
    if call.reverted {
        line += " reverts";
    } else if !call.returns.is_empty() {
        line += &format!(" returns {}", call.returns.join(", "));
    }
    line
}

fn limited(mut lines: Vec<String>, detail: Detail) -> Vec<String> {
    if detail == Detail::Brief && lines.len() > BRIEF_ROWS + 1 {
        let hidden = lines.split_off(BRIEF_ROWS).len();
        lines.push(format!("and {hidden} more (--verbose shows them)"));
    }
    lines
}

fn rows(page: &mut Page, indent: usize, label: &str, lines: Vec<String>) {
    for (index, line) in lines.iter().enumerate() {
        match index {
            0 => page.styled(indent, &[(DIM, label), (PLAIN, line)]),
            _ => page.line(indent + label.len(), line),
        }
    }
}
