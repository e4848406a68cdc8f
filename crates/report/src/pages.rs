//! The report as HTML, Markdown and JUnit XML. A template can print a value only through its
//! format's escape, so no name or string from the project becomes markup.

use std::time::SystemTime;

use minijinja::{AutoEscape, Environment, Value, context};
use proviso_verdict::{Report, Strictness};

use crate::escape::{markdown_text, markup_text};
use crate::view::View;
use crate::{coverage, graph, text};

const TEMPLATES: &[(&str, &str)] = &[
    ("prose.html", include_str!("../templates/prose.html")),
    ("page.html", include_str!("../templates/page.html")),
    ("page.css", include_str!("../templates/page.css")),
    ("property.html", include_str!("../templates/property.html")),
    ("trace.html", include_str!("../templates/trace.html")),
    ("mutants.html", include_str!("../templates/mutants.html")),
    ("map.html", include_str!("../templates/map.html")),
    ("graph.html", include_str!("../templates/graph.html")),
    ("summary.md", include_str!("../templates/summary.md")),
    ("junit.xml", include_str!("../templates/junit.xml")),
];

/// One page that loads nothing and runs no script.
pub fn html(report: &Report, strictness: Strictness) -> String {
    let view = View::new(report, strictness);
    let parts = context! { maps => coverage::maps(report), graphs => graph::graphs(&view) };
    render("page.html", markup_text, &view, parts)
}

/// A summary that is short enough for a comment on a pull request.
pub fn markdown(report: &Report, strictness: Strictness) -> String {
    let parts = context! { maps => coverage::maps(report) };
    render(
        "summary.md",
        markdown_text,
        &View::new(report, strictness),
        parts,
    )
}

/// One test case for each property, finding, lost proof, unread file and gate.
pub fn junit(report: &Report, strictness: Strictness, now: SystemTime) -> String {
    let view = View::new(report, strictness);
    let parts = context! {
        suites => crate::junit::suites(&view, &text::Explanations::of(report)),
        timestamp => humantime::format_rfc3339_seconds(now).to_string().trim_end_matches('Z'),
    };
    render("junit.xml", markup_text, &view, parts)
}

fn render(name: &str, escape: fn(&str) -> String, view: &View, parts: Value) -> String {
    let mut templates = Environment::new();
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.set_keep_trailing_newline(true);

    // Only the output of a macro is safe, since its values have been through here already.
    templates.set_auto_escape_callback(|_| AutoEscape::Custom("format"));
    templates.set_formatter(move |out, _, value| {
        let text = value.to_string();
        Ok(out.write_str(&if value.is_safe() { text } else { escape(&text) })?)
    });
    templates.set_loader(|name| {
        let found = TEMPLATES.iter().find(|(known, _)| *known == name);
        Ok(found.map(|(_, source)| source.to_string()))
    });
    let template = templates.get_template(name);
    template
        .and_then(|template| template.render(context! { report => view, ..parts }))
        .expect("the tests render every part of every template")
}
