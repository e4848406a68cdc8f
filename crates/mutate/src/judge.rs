//! Proves the suites on one mutant, until a proof fails.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Mutex;
use std::time::Duration;

use proviso_prover::{Error, Scene, Suite};
use proviso_smt::Solver;
use proviso_verdict::{Fate, Outcome, Reason};
use proviso_work::Deadline;

use crate::baseline::{Baseline, Proof};
use crate::mutants::Change;

/// A proof first gets this long, plus a multiple of what it took on the code as it is.
const FIRST_TRY: Duration = Duration::from_millis(500);
const SLOWDOWN: u32 = 3;

/// A suite, and one of its proofs.
type ProofId = (usize, usize);

pub struct Judge<'a> {
    baselines: &'a [Baseline],
    solver: &'a Solver,
    timeout: Duration,
    /// For each proof, the file and the definition of each mutant that it has killed.
    kills: Mutex<HashMap<ProofId, Vec<(String, usize)>>>,
}

fn has_same_code(left: &Scene, right: &Scene) -> bool {
    let mut pairs = left.compiled().zip(right.compiled());
    pairs.all(|((left, _), (right, _))| left.creation.bytes == right.creation.bytes)
}

impl<'a> Judge<'a> {
    /// `timeout` is what a mutant gets beyond a multiple of the time that its proofs took before.
    pub fn new(baselines: &'a [Baseline], solver: &'a Solver, timeout: Duration) -> Self {
        Self {
            baselines,
            solver,
            timeout,
            kills: Mutex::default(),
        }
    }

    fn proof(&self, (suite, proof): ProofId) -> &Proof {
        &self.baselines[suite].proofs[proof]
    }

    /// The proofs that run the changed code. Those that have killed in the same function come first,
    /// and then the quickest.
    fn likely_killers(&self, change: &Change) -> Vec<ProofId> {
        let mut ids = Vec::new();
        for (&suite, methods) in &change.methods {
            let all = (0..self.baselines[suite].proofs.len()).map(|proof| (suite, proof));
            ids.extend(all.filter(|&id| self.proof(id).runs_any(methods)));
        }
        let kills = self.kills.lock().unwrap_or_else(|error| error.into_inner());
        ids.sort_by_cached_key(|id| {
            let places = kills.get(id).into_iter().flatten();
            let nearby =
                places.filter(|(file, at)| (file, *at) == (&change.file, change.definition));
            (Reverse(nearby.count()), self.proof(*id).time)
        });
        ids
    }

    pub fn fate(&self, change: &Change) -> Result<Fate, Error> {
        match self.prove(change) {
            Err(Error::Project(proviso_project::Error::Compile(_))) => Ok(Fate::Invalid),
            other => other,
        }
    }

    fn prove(&self, change: &Change) -> Result<Fate, Error> {
        let overlay = BTreeMap::from([(change.file.clone(), change.source())]);
        let compile = |suite: usize| self.baselines[suite].scene.with_sources(overlay.clone());
        let ids = self.likely_killers(change);
        // Code that no proof runs must still compile, to count as a mutant.
        if ids.is_empty() {
            change
                .methods
                .keys()
                .take(1)
                .try_for_each(|&suite| compile(suite).map(drop))?;
            return Ok(Fate::survived("no proof runs this code"));
        }
        let usual: Duration = ids.iter().map(|&id| self.proof(id).time).sum();
        let mut left = self.timeout + usual * SLOWDOWN;
        let mut pending = VecDeque::from_iter(ids.into_iter().map(|id| (id, true)));
        // `None` where the compiler makes the same code of it.
        let mut suites: BTreeMap<usize, Option<Suite>> = BTreeMap::new();
        let mut open = None;
        while let Some((id @ (number, _), is_first_try)) = pending.pop_front() {
            if let std::collections::btree_map::Entry::Vacant(entry) = suites.entry(number) {
                let (scene, baseline) = (compile(number)?, &self.baselines[number]);
                let differs = !has_same_code(&scene, &baseline.scene);
                let suite = differs.then(|| Suite::new(scene, baseline.program.clone()));
                entry.insert(suite.transpose()?);
            }
            let (Some(suite), proof) = (&suites[&number], self.proof(id)) else {
                continue;
            };
            let share = match is_first_try {
                true => left.min(FIRST_TRY + proof.time * SLOWDOWN),
                false => left / (pending.len() as u32 + 1),
            };
            let started = std::time::Instant::now();
            let result =
                suite.decide_alone(&proof.unit, false, self.solver, Deadline::after(share));
            left = left.saturating_sub(started.elapsed());
            let name = match &result.method {
                Some(method) => format!("{} on {method}", result.property),
                None => result.property.clone(),
            };
            match (&result.outcome, result.outcome.reason()) {
                (Outcome::Verified { .. }, _) => {}
                (_, Some(Reason::Timeout)) if is_first_try => pending.push_back((id, false)),
                (_, reason @ (None | Some(Reason::Vacuous))) => {
                    let mut kills = self.kills.lock().unwrap_or_else(|error| error.into_inner());
                    let place = (change.file.clone(), change.definition);
                    kills.entry(id).or_default().push(place);
                    return Ok(Fate::Killed {
                        by: name,
                        vacuous: reason.is_some(),
                    });
                }
                (_, Some(reason)) => _ = open.get_or_insert(format!("{name}: {reason}")),
            }
        }
        Ok(match open {
            Some(why) => Fate::Undecided { why },
            None if suites.values().all(Option::is_none) => {
                Fate::survived("it compiles to the same code")
            }
            None => Fate::survived("every proof still holds"),
        })
    }
}
