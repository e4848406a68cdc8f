//! Verdicts from doctests and from given tests.

use proviso_verdict::Verdict;
use serde::Deserialize;
use serde_json::json;

use crate::worker::{EXAMPLES, Early, Exception, Launch, Lost, Worker};
use crate::{Checked, Detail, Error, Evidence, Settings, Source, SpecSource, Test};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Listing {
    Malformed(Exception),
    /// `documented` have examples; the module itself has the empty name. No example leads to `bare`.
    Found {
        documented: Vec<String>,
        bare: Vec<String>,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Start(String),
    Passed,
    Differed {
        got: String,
        expected: String,
    },
    Raised {
        error: Exception,
        expected: String,
    },
    Finished {
        called: Option<String>,
        examples: usize,
    },
}

fn launch<'a>(source: &'a Source, entry: Option<&'a str>, settings: &'a Settings) -> Launch<'a> {
    Launch {
        source,
        entry,
        scripts: &[EXAMPLES],
        settings,
        hash_seed: 0,
    }
}

pub fn given(
    source: &Source,
    entry: Option<&str>,
    tests: &[Test],
    settings: &Settings,
) -> Result<Checked, Error> {
    let mut worker = match launch(source, entry, settings).start() {
        Ok(worker) => worker,
        Err(early) => return early.into_result(),
    };
    let tests: Vec<_> = tests
        .iter()
        .map(|test| (&test.source, &test.expected))
        .collect();
    worker.send(
        EXAMPLES,
        "run_tests",
        json!({"entry": entry, "tests": tests}),
    );
    Ok(judge(
        &mut worker,
        entry.unwrap_or_default(),
        SpecSource::GivenTests,
    )
    .0)
}

pub fn doctests(
    source: &Source,
    entry: Option<&str>,
    settings: &Settings,
) -> Result<Vec<Checked>, Error> {
    let mut results = Vec::new();
    if let Err(early) = run_doctests(launch(source, entry, settings), &mut results) {
        results.push(early.into_result()?);
    }
    if results.is_empty() {
        results.push(without_spec(entry.unwrap_or_default()));
    }
    Ok(results)
}

fn without_spec(name: &str) -> Checked {
    Checked::abstain(
        name,
        SpecSource::None,
        "nothing to check it against: add a doctest, --test or --ref",
    )
}

fn run_doctests(launch: Launch, results: &mut Vec<Checked>) -> Result<(), Early> {
    let start = || -> Result<_, Early> {
        let mut worker = launch.start()?;
        let why = match worker.ask(EXAMPLES, "find", json!({})) {
            Ok(Listing::Found { documented, bare }) => return Ok((worker, documented, bare)),
            Ok(Listing::Malformed(error)) => format!("the doctests cannot be read: {error}"),
            Err(lost) => format!("finding the doctests {lost}"),
        };
        Err(Checked::abstain(launch.entry.unwrap_or_default(), SpecSource::Doctest, why).into())
    };
    // A class stands for its methods too.
    let is_chosen = |name: &str| {
        launch.entry.is_none_or(|entry| {
            name.strip_prefix(entry)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        })
    };
    let (mut worker, documented, bare) = start()?;
    let mut lost = false;
    for (index, name) in documented
        .iter()
        .enumerate()
        .filter(|(_, name)| is_chosen(name))
    {
        if lost {
            worker = start()?.0;
        }
        worker.send(EXAMPLES, "run_doctest", json!({"index": index}));
        let checked;
        (checked, lost) = judge(
            &mut worker,
            if name.is_empty() { "<module>" } else { name },
            SpecSource::Doctest,
        );
        results.push(checked);
    }
    results.extend(
        bare.iter()
            .filter(|name| is_chosen(name))
            .map(|name| without_spec(name)),
    );
    Ok(())
}

/// Reads one run of examples to its end, and says too whether the worker was lost on the way.
///
/// The first example that does not pass decides, since later ones may depend on it.
fn judge(worker: &mut Worker, name: &str, spec: SpecSource) -> (Checked, bool) {
    let (mut current, mut passed, mut decided) = (String::new(), 0, None);
    let abstain = |why: String| Checked::abstain(name, spec, why);
    let ending: Result<(), Lost> = loop {
        let refuted = |detail| Checked::refuted(name, spec, current.clone(), detail);
        let verdict = match worker.reply() {
            Err(lost) => break Err(lost),
            Ok(None) => break Ok(()),
            Ok(Some(Event::Start(source))) => {
                current = source;
                continue;
            }
            Ok(Some(Event::Passed)) => {
                passed += 1;
                continue;
            }
            Ok(Some(Event::Differed { got, expected })) => refuted(Detail {
                got: Some(got),
                expected: Some(expected),
                ..Detail::default()
            }),
            Ok(Some(Event::Raised { error, expected })) => match error.excuse() {
                Some(excuse) => abstain(format!("{current}: {excuse}")),
                None => refuted(Detail {
                    error: Some(error.to_string()),
                    expected: Some(expected).filter(|text| !text.is_empty()),
                    ..Detail::default()
                }),
            },
            Ok(Some(Event::Finished { called, examples })) => {
                if let (
                    Some(
                        earlier @ Checked {
                            verdict: Verdict::Refuted,
                            ..
                        },
                    ),
                    Some(called),
                    "",
                ) = (&mut decided, &called, name)
                {
                    earlier.entry_point.clone_from(called);
                }
                match called {
                    Some(called) => pass(
                        if name.is_empty() { &called } else { name },
                        spec,
                        passed,
                        examples,
                    ),
                    None if passed == 0 => abstain("every example is skipped".into()),
                    None => abstain("the examples never run its code".into()),
                }
            }
        };
        decided.get_or_insert(verdict);
    };
    let unfinished = || match &ending {
        Err(lost) => abstain(format!("{current} {lost}")),
        Ok(()) => abstain("the examples did not run".into()),
    };
    (decided.unwrap_or_else(unfinished), ending.is_err())
}

fn pass(name: &str, spec: SpecSource, passed: usize, examples: usize) -> Checked {
    let detail = Detail {
        evidence: Some(Evidence::Tested),
        n_tests: Some(passed).filter(|_| spec == SpecSource::GivenTests),
        n_examples: Some(passed).filter(|_| spec == SpecSource::Doctest),
        n_skipped: Some(examples.saturating_sub(passed)),
        ..Detail::default()
    };
    Checked::verified(name, spec, detail)
}
