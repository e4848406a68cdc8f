//! Works out the properties of one contract, and proves them by induction.
//!
//! 1. `model` runs each method symbolically, to see what it reads, writes, checks and calls.
//! 2. `families` guess properties from that, as terms.
//! 3. `fuzz` runs call sequences from deployment on revm, and drops the guesses that they break.
//! 4. `findings` picks out the breaks that are bugs rather than wrong guesses.
//! 5. `induction` puts the rest to the prover, and `spec` writes those that stand as CVL.
//!
//! No verdict is given here. The caller proves the spec, as anyone else could.

mod families;
mod findings;
mod fuzz;
mod hunt;
mod induction;
mod inference;
mod model;
mod names;
mod outcome;
mod profile;
mod property;
mod prover;
mod spec;
mod strengthen;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use proviso_cvl::Conf;
use proviso_project::Contract;
use proviso_verdict::{EntryPoint, Importance, PropertyResult};
use proviso_work::Deadline;
use serde::{Deserialize, Serialize};

pub use findings::Reproduced;
pub use fuzz::cast::{Setup, SetupError};
pub use model::Neighbour;
pub use profile::{Profile, UnknownProfile};
pub use prover::Prover;
pub use proviso_prover::Error;
pub use spec::{is_scaffolding, rules_out_reentry};
pub use strengthen::strengthen;

#[derive(Clone)]
pub struct Options {
    /// For the hardest single proof.
    pub timeout: Duration,
    /// After it, what is not yet proved is given up.
    pub deadline: Deadline,
    /// With none, they are chosen by the contract's names.
    pub profiles: Vec<&'static Profile>,
    /// Where the search for bugs starts, if it deploys the contract.
    pub setup: Option<Arc<Setup>>,
    /// The contracts that a stored address may stand for.
    pub neighbours: Vec<Neighbour>,
    /// The user's reason for each finding that they accept, by [`Finding::id`](proviso_verdict::Finding).
    pub accepted: BTreeMap<String, String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(20),
            deadline: Deadline::never(),
            profiles: Vec::new(),
            setup: None,
            neighbours: Vec::new(),
            accepted: BTreeMap::new(),
        }
    }
}

/// Ends the name of an invariant's twin in [`Inferred::reentry`].
pub const UNDER_REENTRY: &str = "UnderReentry";

#[derive(Serialize, Deserialize)]
pub struct Written {
    pub spec: String,
    /// The prover's conf, with whatever the spec needs added.
    pub conf: Conf,
    /// The spec's rules and invariants, in order.
    pub properties: Vec<Described>,
}

#[derive(Serialize, Deserialize)]
pub struct Inferred {
    /// Every property, with unknown callees taken not to re-enter. `None` if nothing stands.
    pub suite: Option<Written>,
    /// The invariants once more, where they hold even if those callees do re-enter.
    pub reentry: Option<Written>,
    /// The properties that speak of linked contracts too.
    pub linked: Option<Written>,
    /// Properties that matter but were neither proved nor broken. They are not in the spec.
    pub open: Vec<PropertyResult>,
    /// What each dropped guess would have meant.
    pub discarded: Vec<String>,
    pub findings: Vec<Reproduced>,
    pub notes: Vec<String>,
    /// Whether the deadline stopped a proof.
    pub was_cut: bool,
    pub entry_points: Vec<EntryPoint>,
}

/// What a result should say about a property, beyond what the prover can see.
#[derive(Serialize, Deserialize)]
pub struct Described {
    pub name: String,
    pub meaning: String,
    pub importance: Importance,
    pub assumptions: Vec<String>,
    /// Rules of the same spec that complete its proof.
    pub rests_on: Vec<String>,
    /// Whether it matters, or may be needed by a proof that does.
    pub is_urgent: bool,
    shield: Shield,
}

/// Where a lock makes it needless to assume that unknown callees do not re-enter.
#[derive(Default, Serialize, Deserialize)]
struct Shield {
    /// As results name them.
    methods: Vec<Option<String>>,
    /// Those that prove the lock.
    rules: Vec<String>,
}

impl Described {
    /// Adds to one of the property's results what the prover cannot see.
    pub fn qualify(&self, result: &mut PropertyResult) {
        result.importance = self.importance;
        result.depends_on.extend(self.rests_on.iter().cloned());
        let assumptions = &mut result.assumptions;
        assumptions.retain(|assumption| !is_scaffolding(assumption));
        assumptions.extend(self.assumptions.iter().cloned());
        if self.shield.methods.contains(&result.method)
            && assumptions.iter().any(|it| spec::is_no_reentry(it))
        {
            assumptions.retain(|assumption| !spec::is_no_reentry(assumption));
            result.depends_on.extend(self.shield.rules.iter().cloned());
        }
    }
}

/// Reports on the search and on each proof, if `PROVISO_INFER_TRACE` is set.
fn trace(line: impl FnOnce() -> String) {
    static STARTED: LazyLock<Option<Instant>> =
        LazyLock::new(|| std::env::var_os("PROVISO_INFER_TRACE").map(|_| Instant::now()));
    if let Some(started) = *STARTED {
        let seconds = started.elapsed().as_secs_f64();
        proviso_work::progress::note(&format!("[{seconds:.1}] {}", line()));
    }
}

/// `libraries` are those that the contract links.
pub fn infer(
    contract: &Arc<Contract>,
    libraries: &[Arc<Contract>],
    prover: &Prover,
    options: &Options,
) -> Result<Inferred, Error> {
    proviso_smt::scope(|| {
        trace(|| format!("reading {}", contract.name));
        let mut model = model::Model::until(contract, libraries, options.deadline);
        model.link(&options.neighbours, options.deadline);
        inference::run(&model, prover, options)
    })
}

/// Who may call each state-changing method, and what it writes.
pub fn entry_points(contract: &Arc<Contract>, libraries: &[Arc<Contract>]) -> Vec<EntryPoint> {
    proviso_smt::scope(|| model::Model::new(contract, libraries).entry_points())
}
