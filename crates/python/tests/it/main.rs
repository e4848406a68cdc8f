//! These run the `python3` on `PATH`.

mod differential;
mod examples;
mod proofs;

use std::time::Duration;

use proviso_python::{Checked, Reference, Settings, Source, Spec};

/// Long enough that a busy machine changes no verdict.
const PATIENT: Duration = Duration::from_secs(60);

fn check(code: &str, spec: &Spec, timeout: Duration) -> Vec<Checked> {
    let python = std::env::var_os("PROVISO_PYTHON")
        .unwrap_or("python3".into())
        .into();
    let settings = Settings {
        python,
        timeout,
        memory_megabytes: 512,
    };
    proviso_work::on_large_stack(|| {
        proviso_python::check(&Source::Text(code.into()), spec, &settings).unwrap()
    })
}

fn lines(results: &[Checked]) -> String {
    Vec::from_iter(
        results
            .iter()
            .map(|checked| format!("{}{checked}", checked.verdict)),
    )
    .join("\n")
}

fn reference(code: &str) -> Reference {
    Reference {
        source: Source::Text(code.into()),
        entry: "f".into(),
        inputs: Vec::new(),
        compare_exceptions: false,
    }
}

/// `*` in `pattern` stands for any text.
#[track_caller]
fn assert_like(text: &str, pattern: &str, about: &str) {
    let mut pieces = pattern.split('*');
    let start = text.strip_prefix(pieces.next().unwrap_or_default());
    let rest = pieces.try_fold(start.unwrap_or_default(), |rest, piece| {
        Some(rest.split_once(piece)?.1)
    });
    let matches =
        start.is_some() && rest.is_some_and(|rest| rest.is_empty() || pattern.ends_with('*'));
    assert!(matches, "{about}\n     got: {text}\nexpected: {pattern}");
}

/// Compares two bodies of `def f(parameters)`. `;;` in a body starts a new line.
#[track_caller]
fn compare(parameters: &str, candidate: &str, expected_body: &str, pattern: &str) {
    let code = |body: &str| format!("def f({parameters}):\n {}\n", body.replace(";;", "\n "));
    let results = check(
        &code(candidate),
        &Spec::Reference(reference(&code(expected_body))),
        PATIENT,
    );
    assert_like(&lines(&results), pattern, &code(candidate));
}
