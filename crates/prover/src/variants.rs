//! For those who ask many questions of one suite: its parts, other settings, and single units.

use std::collections::BTreeSet;
use std::sync::Arc;

use proviso_cvl::{Program, Span};
use proviso_evm::{GapKind, Settings};
use proviso_smt::Solver;
use proviso_verdict::PropertyResult;
use proviso_work::Deadline;

use crate::decide::Decider;
use crate::run::{self, Axioms};
use crate::{Error, Scene, Suite, Unit};

/// Where the executions of a property differ from those that Certora considers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Setting {
    /// Start from deployment and this many calls, with callers and blocks that a chain allows, and
    /// unknown callees that change nothing. Only a refutation then says anything.
    pub history: Option<usize>,
    /// A call to an account without code succeeds and only moves its value, as on the EVM.
    pub plain_accounts: bool,
}

/// A suite under another setting. It decides single units, and so cannot reach the verdict cache.
pub struct Variant(Suite);

impl Variant {
    pub fn new(scene: Arc<Scene>, program: Program, setting: Setting) -> Result<Self, Error> {
        Suite::new(scene, program).map(|suite| Self(Suite { setting, ..suite }))
    }

    /// As [`Suite::decide_alone`].
    pub fn decide(
        &self,
        unit: &Unit,
        screening: bool,
        solver: &Solver,
        deadline: Deadline,
    ) -> PropertyResult {
        self.0.decide_alone(unit, screening, solver, deadline)
    }
}

impl Suite {
    /// The spec as it was parsed.
    pub fn program(&self) -> Result<Program, Error> {
        let path = self.sources.path(Span::default());
        let text = self.sources.files().next().map_or("", |(_, text)| text);
        Ok(Program::from_text(path, text.into())?)
    }

    /// The contracts as they are written, with no internal summary in place.
    pub fn plain_scene(&self) -> Result<Arc<Scene>, Error> {
        match self.replaced.is_empty() {
            true => Ok(self.scene.clone()),
            false => self.scene.with_sources(Default::default()),
        }
    }

    /// Decides one unit on this thread, with no cache and no progress. The unit may come from another
    /// suite with the same properties and methods.
    pub fn decide_alone(
        &self,
        unit: &Unit,
        screening: bool,
        solver: &Solver,
        deadline: Deadline,
    ) -> PropertyResult {
        let decider = Decider {
            suite: self,
            unit,
            solver,
            deadline,
            screening,
        };
        proviso_work::isolate(|| decider.decide()).unwrap_or_else(|error| self.crashed(unit, error))
    }

    /// The names of the methods that a unit runs. `None` if some execution was not followed to its end.
    pub fn methods_run(&self, unit: &Unit, deadline: Deadline) -> Option<BTreeSet<String>> {
        let methods = || {
            let settings = Settings {
                should_stop: Arc::new(move || deadline.expired()),
                ..Settings::default()
            };
            let mut engine = run::new_engine(self, settings);
            let conditions = run::execute(self, &unit.task, Axioms::Everywhere, &mut engine, None);
            let mut gaps = engine.gaps.iter();
            gaps.all(|gap| gap.kind == GapKind::Unsupported)
                .then_some(conditions.methods_run)
        };
        proviso_work::isolate(|| proviso_smt::scope(methods)).ok()?
    }
}
