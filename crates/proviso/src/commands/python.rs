//! `proviso python`: checks Python functions against doctests, tests or a reference.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use proviso_python::{Checked, Reference, Settings, Source, Spec, SpecSource, Test};
use proviso_report::{printable, verdict_label};
use proviso_verdict::{ExitCode, Verdict};
use serde::Serialize;

use super::{Result, seconds};
use crate::console::Console;

#[derive(clap::Args)]
pub struct Args {
    /// The files to check; standard input if there is none
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The function or Class.method to check; all with doctests by default
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// A file whose function of the same name is taken to be right
    #[arg(long = "ref", value_name = "FILE", requires = "entry", conflicts_with_all = ["test", "expect"])]
    reference: Option<PathBuf>,
    /// An argument list to compare on, such as "1, [2]", instead of generated ones; repeatable
    #[arg(
        long,
        value_name = "ARGS",
        requires = "reference",
        allow_hyphen_values = true
    )]
    input: Vec<String>,
    /// Where the reference raises, require the same exception class
    #[arg(long, requires = "reference")]
    compare_exceptions: bool,
    /// A statement or claim to run instead of the doctests, such as "f(2) == 4"; repeatable
    #[arg(long, value_name = "CODE", allow_hyphen_values = true)]
    test: Vec<String>,
    /// A call and the expression that it should equal; repeatable
    #[arg(long, num_args = 2, value_names = ["CALL", "VALUE"], allow_hyphen_values = true)]
    expect: Vec<String>,
    /// Seconds for one load, example or call, and for each of the search and the proof
    #[arg(long, value_name = "SECONDS", default_value = "3", value_parser = seconds)]
    timeout: Duration,
    /// The most memory that the code may use
    #[arg(long, value_name = "MEGABYTES", default_value = "2048", value_parser = clap::value_parser!(u64).range(64..1 << 30))]
    memory: u64,
    /// The interpreter [default: the active virtual environment's, or python3]
    #[arg(long, env = "PROVISO_PYTHON", value_name = "PATH")]
    python: Option<PathBuf>,
    /// Exit 3 if anything abstains
    #[arg(long)]
    strict: bool,
    /// Show four built-in examples
    #[arg(long, conflicts_with_all = ["files", "entry", "test", "expect", "strict"])]
    demo: bool,
}

#[derive(Clone, Serialize)]
struct Line {
    #[serde(flatten)]
    checked: Checked,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
}

/// The fields of the worst result, and then all results.
#[derive(Serialize)]
struct Answer<'a> {
    #[serde(flatten)]
    worst: &'a Checked,
    results: &'a [Line],
}

pub fn run(args: Args, console: &Console) -> Result {
    let in_environment =
        env::var_os("VIRTUAL_ENV").map(|folder| Path::new(&folder).join("bin/python"));
    let python = args
        .python
        .clone()
        .or(in_environment.filter(|path| path.exists()));
    let settings = Settings {
        python: python.unwrap_or("python3".into()),
        timeout: args.timeout,
        memory_megabytes: args.memory,
    };
    let jobs = if args.demo {
        demonstrations()
    } else {
        jobs(&args)?
    };
    let answers = proviso_work::run_units(&jobs, proviso_work::default_jobs(), |(source, spec)| {
        proviso_python::check(source, spec, &settings)
    });

    let mut lines = Vec::new();
    for ((source, _), answer) in jobs.iter().zip(answers) {
        let file = match source {
            Source::File(path) => Some(path.display().to_string()),
            Source::Text(_) => None,
        };
        let results = answer.unwrap_or_else(|error| {
            Ok(vec![Checked::abstain(
                "",
                SpecSource::None,
                error.to_string(),
            )])
        })?;
        lines.extend(results.into_iter().map(|checked| Line {
            checked,
            file: file.clone(),
        }));
    }
    for Line { checked, file } in &lines {
        let file = file
            .iter()
            .filter(|_| args.files.len() > 1)
            .map(|file| format!("  file={file}"));
        let text = printable(&format!("{checked}{}", String::from_iter(file)));
        console.write_styled(&format!("{}{text}\n", verdict_label(checked.verdict)))?;
    }
    let worst = lines
        .iter()
        .map(|line| &line.checked)
        .min_by_key(|checked| checked.verdict)
        .ok_or("nothing was checked")?;
    console.json(&Answer {
        worst,
        results: &lines,
    })?;
    Ok(match worst.verdict {
        Verdict::Refuted if !args.demo => ExitCode::Refuted,
        Verdict::Abstain if args.strict => ExitCode::Undecided,
        _ => ExitCode::Success,
    } as u8)
}

fn jobs(args: &Args) -> Result<Vec<(Source, Spec)>> {
    let statements = args.test.iter().map(|source| Test {
        source: source.clone(),
        expected: None,
    });
    let pairs = args.expect.chunks(2).map(|pair| Test {
        source: pair[0].clone(),
        expected: pair.get(1).cloned(),
    });
    let tests: Vec<_> = statements.chain(pairs).collect();
    let spec = match (&args.reference, args.entry.clone()) {
        (Some(path), Some(entry)) => Spec::Reference(Reference {
            source: file(path)?,
            entry,
            inputs: args.input.clone(),
            compare_exceptions: args.compare_exceptions,
        }),
        (_, entry) if tests.is_empty() => Spec::Doctests { entry },
        (_, entry) => Spec::Tests { entry, tests },
    };
    if !args.files.is_empty() {
        return args
            .files
            .iter()
            .map(|path| Ok((file(path)?, spec.clone())))
            .collect();
    }
    if io::stdin().is_terminal() {
        return Err("name a Python file, or pipe code in".into());
    }
    let text = io::read_to_string(io::stdin())
        .map_err(|error| format!("cannot read standard input: {error}"))?;
    Ok(vec![(Source::Text(text), spec)])
}

/// Python reads the file itself, since only it knows the encoding.
fn file(path: &Path) -> Result<Source> {
    let bytes =
        fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    match path.to_str() {
        Some(_) if path.is_file() => Ok(Source::File(path.into())),
        // A pipe can be read only once.
        _ => Ok(Source::Text(
            String::from_utf8(bytes).map_err(|_| format!("{} is not UTF-8", path.display()))?,
        )),
    }
}

fn demonstrations() -> Vec<(Source, Spec)> {
    let code = |text: &str| Source::Text(text.into());
    let square = |body| {
        code(&format!(
            "def square(n):\n    '''\n    >>> square(3)\n    9\n    '''\n    return {body}"
        ))
    };
    let leap = |body| code(&format!("def is_leap(year: int):\n    return {body}"));
    let reference = Reference {
        source: leap("year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)"),
        entry: "is_leap".into(),
        inputs: Vec::new(),
        compare_exceptions: false,
    };
    let doctests = Spec::Doctests { entry: None };
    vec![
        (square("n * n"), doctests.clone()),
        (square("n + n"), doctests.clone()),
        (code("def identity(n):\n    return n"), doctests),
        (leap("year % 4 == 0"), Spec::Reference(reference)),
    ]
}
