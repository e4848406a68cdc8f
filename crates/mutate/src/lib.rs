//! Measures suites by the mutants that they kill.
//!
//! A mutant is one small change to the source, compiled from memory. It is killed when something that
//! a suite proves of the real code is refuted on it, or is shown to be vacuous.

mod baseline;
mod edits;
mod graph;
mod judge;
mod mutants;

use std::time::Duration;

use proviso_prover::{Error, Suite};
use proviso_smt::Solver;
use proviso_tools::RunningCompilers;
use proviso_verdict::{Fate, Mutant, Mutation, Report, Shard};
use proviso_work::progress::{Stage, muted};
use proviso_work::{Cache, Key, KeyBuilder, default_jobs, run_units};

use baseline::Baseline;
use judge::Judge;
use mutants::Change;

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// Fixed, so that every run and every shard draws the same sample.
const SEED: u64 = 0x5eed;

#[derive(Clone, Debug)]
pub struct Options {
    /// Patterns for files, folders, contracts or functions.
    pub include: Vec<String>,
    pub exclude: Vec<String>,
    /// Take a random sample of this many.
    pub sample: Option<usize>,
    pub shard: Shard,
    /// What a mutant gets beyond three times what its proofs take on the code as it is.
    pub timeout: Duration,
    pub jobs: usize,
    pub cache: Cache,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            include: Vec::new(),
            exclude: Vec::new(),
            sample: None,
            shard: Shard::default(),
            timeout: DEFAULT_TIMEOUT,
            jobs: default_jobs(),
            cache: Cache::disabled(),
        }
    }
}

pub struct Measured {
    /// This shard's mutants, and its part of the results on the code as it is.
    pub report: Report,
    /// A hash of what all the shards must agree on.
    pub plan: Key,
}

pub fn measure(suites: &[Suite], options: &Options, solver: &Solver) -> Result<Measured, Error> {
    let changes = chosen(suites, options)?;
    let baselines = suites
        .iter()
        .map(|suite| Baseline::new(suite, options.jobs, solver));
    let baselines = baselines.collect::<Result<Vec<_>, _>>()?;
    if baselines.iter().all(|baseline| baseline.proofs.is_empty()) {
        return Err(Error::Setup(
            "nothing is proved of the code as it is, so no mutant can be killed; see what `proviso prove` says".into(),
        ));
    }
    let with_change = |key: KeyBuilder, change: &Change| key.part(change.diff());
    let plan = suites
        .iter()
        .fold(KeyBuilder::new("plan"), |key, suite| suite.plan(key, &[]));
    let plan = changes.iter().fold(plan, with_change).finish();
    let proved =
        suites
            .iter()
            .zip(&baselines)
            .fold(KeyBuilder::new("mutant"), |key, (suite, it)| {
                suite.plan(
                    key,
                    &Vec::from_iter(it.proofs.iter().map(|proof| proof.unit.clone())),
                )
            });

    let changes = options.shard.select(changes);
    let (stage, _compilers) = (
        Stage::start("Trying mutants", changes.len()),
        RunningCompilers::keep(),
    );
    let judge = Judge::new(&baselines, solver, options.timeout);
    let fates = run_units(&changes, options.jobs, |change| {
        stage.working_on(&format!("{}:{}", change.file, change.line()));
        let key = with_change(proved.clone(), change).finish();
        let fate = options.cache.get(key).unwrap_or_else(|| {
            let fate = muted(|| judge.fate(change)).unwrap_or_else(Fate::undecided);
            if !matches!(fate, Fate::Undecided { .. } | Fate::Invalid) {
                options.cache.put(key, &fate);
            }
            fate
        });
        stage.step();
        fate
    });
    let mutants = Vec::from_iter(changes.iter().zip(fates).map(|(change, fate)| Mutant {
        file: change.file.clone(),
        line: change.line() as u32,
        kind: change.kind.into(),
        diff: change.diff(),
        fate: fate.unwrap_or_else(Fate::undecided),
    }));
    let results = baselines.into_iter().flat_map(|baseline| baseline.results);
    let report = Report {
        mutation: Some(Mutation::of(&mutants)),
        mutants,
        ..Report::new(options.shard.select(results))
    };
    Ok(Measured { report, plan })
}

/// The mutants of all the shards.
fn chosen(suites: &[Suite], options: &Options) -> Result<Vec<Change>, Error> {
    let scenes = suites
        .iter()
        .map(Suite::plain_scene)
        .collect::<Result<Vec<_>, _>>()?;
    let scenes = Vec::from_iter(scenes.iter().map(|scene| &**scene));
    let changes = mutants::changes(&scenes, &options.include, &options.exclude);
    if changes.is_empty() {
        return Err(Error::Setup(
            "there is no code to mutate: the suites' contracts run none that is chosen; see --include".into(),
        ));
    }
    let mut numbered = Vec::from_iter(changes.into_iter().enumerate());
    fastrand::Rng::with_seed(SEED).shuffle(&mut numbered);
    numbered.truncate(options.sample.unwrap_or(usize::MAX));
    numbered.sort_by_key(|(position, _)| *position);
    Ok(numbered.into_iter().map(|(_, change)| change).collect())
}
