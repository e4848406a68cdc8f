//! `proviso prove`: proves existing Certora suites.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use proviso_cvl::{Conf, matches_pattern};
use proviso_prover::{Options, Selection, Suite};
use proviso_smt::Solver;
use proviso_verdict::{ExitCode, FailedFile, Report, Strictness};
use proviso_work::{Cache, KeyBuilder, default_jobs, run_units};

use super::{Result, ShardArg, seconds};
use crate::console::Console;

#[derive(clap::Args)]
pub struct Args {
    /// Certora conf files. Paths in them start from the working folder, as for certoraRun
    #[arg(required = true, value_name = "CONF")]
    confs: Vec<PathBuf>,
    /// Prove only these rules and invariants; * stands for anything
    #[arg(long, num_args = 1.., value_name = "NAME")]
    rule: Vec<String>,
    /// Check parametric rules and invariants only on these methods: a name or a signature
    #[arg(long, num_args = 1.., value_name = "METHOD")]
    method: Vec<String>,
    /// Seconds for one property and method [default: the conf's smt_timeout, or 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// How many properties to prove at once [default: one per processor]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// For a property that fails, prove the invariants that it needs, or find calls from deployment that break it
    #[arg(long, conflicts_with = "check_only")]
    strengthen: bool,
    /// Ignore cached verdicts; cached compiles are still used
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    shard: ShardArg,
    /// Only parse and type-check
    #[arg(long, conflicts_with_all = ["rule", "method", "shard", "OutputArgs"])]
    check_only: bool,
}

impl Args {
    fn jobs(&self) -> usize {
        self.jobs.map_or_else(default_jobs, usize::from)
    }
}

pub fn run(args: Args, console: &Console) -> Result {
    let folder = Path::new(".");
    proviso_tools::distrust(folder);
    let mut report = Report::default();
    let suites = load(&args, folder, &mut report)?;
    if args.check_only {
        return checked(&suites, report, console);
    }
    let selections = selections(&args, &suites);
    let units = selections
        .iter()
        .map(|(suite, selection)| suite.units(selection));
    let units = units.collect::<std::result::Result<Vec<_>, _>>()?;
    let options = Options {
        timeout: args.timeout,
        jobs: args.jobs(),
        cache: if args.no_cache {
            Cache::disabled()
        } else {
            Cache::open(folder)
        },
        ..Options::default()
    };
    let solver = Solver::new()?;
    let planned = selections.iter().zip(&units);
    let plan = planned.fold(
        KeyBuilder::new("plan").part([u8::from(args.strengthen)]),
        |plan, ((suite, _), units)| suite.plan(plan, units),
    );
    report.shard = args.shard.record("prove", plan.finish());
    let numbered = units.into_iter().enumerate();
    let own = args.shard.select(
        numbered.flat_map(|(suite, units)| units.into_iter().map(move |unit| (suite, unit))),
    );
    for group in own.chunk_by(|left, right| left.0 == right.0) {
        let units = Vec::from_iter(group.iter().map(|(_, unit)| unit.clone()));
        let (suite, _) = selections[group[0].0];
        let results = suite.prove(&units, &options, &solver);
        report.merge(match args.strengthen {
            true => proviso_infer::strengthen(suite, &units, results, &options, &solver)?,
            false => Report::new(results),
        });
    }
    if console.outputs.show_entry_points() && args.shard.get().owns(0) {
        let surveyed = selections
            .iter()
            .flat_map(|(suite, _)| proviso_pipeline::entry_points(suite, &options.cache));
        report.merge(Report {
            entry_points: surveyed.collect(),
            ..Report::default()
        });
    }
    console.finish(report, Strictness::Strict)
}

/// One bad conf among several does not cost the others their verdicts.
fn load(args: &Args, folder: &Path, report: &mut Report) -> Result<Vec<Suite>> {
    let (started, mut seen) = (Instant::now(), HashSet::new());
    let confs = Vec::from_iter(args.confs.iter().filter(|conf| seen.insert(*conf)));
    let read = if args.check_only {
        Suite::check
    } else {
        Suite::load
    };
    // Confs on the same files go one after another, so that the later find the compile in the cache.
    let mut alike: BTreeMap<Vec<PathBuf>, Vec<usize>> = BTreeMap::new();
    for (index, conf) in confs.iter().enumerate() {
        let files = Conf::load(conf, folder)
            .map(|it| it.files)
            .unwrap_or_default();
        alike
            .entry(files.into_iter().map(|it| it.path).collect())
            .or_default()
            .push(index);
    }
    let read_all = |group: &Vec<usize>| {
        Vec::from_iter(
            group
                .iter()
                .map(|&index| (index, read(confs[index], folder))),
        )
    };
    let mut loaded = BTreeMap::new();
    for group in run_units(&Vec::from_iter(alike.into_values()), args.jobs(), read_all) {
        loaded.extend(group?);
    }
    report.add_seconds("compile", started.elapsed().as_secs_f64());
    let mut suites = Vec::new();
    for (conf, suite) in confs.into_iter().zip(loaded.into_values()) {
        match suite {
            Ok(suite) => {
                report.merge(Report {
                    notes: suite.notes().to_vec(),
                    ..Report::default()
                });
                suites.push(suite);
            }
            Err(error) if args.confs.len() == 1 => return Err(error.into()),
            Err(error) => report.failed_files.push(FailedFile {
                path: conf.display().to_string(),
                message: error.to_string(),
            }),
        }
    }
    Ok(suites)
}

/// A `--rule` has to match in some suite, not in each.
fn selections<'a>(args: &Args, suites: &'a [Suite]) -> Vec<(&'a Suite, Selection)> {
    let has = |suite: &Suite, pattern: &str| {
        suite
            .properties()
            .any(|name| matches_pattern(pattern, name))
    };
    let anywhere = |pattern: &str| suites.iter().any(|suite| has(suite, pattern));
    // A pattern that matches nowhere stays in, so that the suite reports it with the nearest name.
    let selection = |suite| {
        let rules: Vec<_> = args
            .rule
            .iter()
            .filter(|pattern| has(suite, pattern) || !anywhere(pattern))
            .cloned()
            .collect();
        (args.rule.is_empty() || !rules.is_empty()).then(|| {
            (
                suite,
                Selection {
                    rules,
                    methods: args.method.clone(),
                },
            )
        })
    };
    suites.iter().filter_map(selection).collect()
}

fn checked(suites: &[Suite], mut report: Report, console: &Console) -> Result {
    for suite in suites {
        let (name, properties) = (
            suite.name.as_deref().unwrap_or_default(),
            suite.properties().count(),
        );
        console.say(&format!("{name}: no errors; {properties} to prove"))?;
        let lints = proviso_pipeline::lint(name.as_ref(), Path::new("."))?;
        let warnings = lints.into_iter().filter(|lint| !lint.is_advice);
        report.notes.extend(warnings.map(|lint| lint.text));
    }
    for note in &report.notes {
        console.say(&format!("Note: {note}"))?;
    }
    for FailedFile { path, message } in &report.failed_files {
        console.say(&format!("{path}: {message}"))?;
    }
    console.json(&report)?;
    Ok(if report.failed_files.is_empty() {
        ExitCode::Success
    } else {
        ExitCode::BadInput
    } as u8)
}
