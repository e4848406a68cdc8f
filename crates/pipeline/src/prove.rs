//! Verdicts on the suites as they were written, and Certora's own check of them.

use std::time::Instant;

use proviso_prover::{Selection, Suite};
use proviso_suite::gate;
use proviso_verdict::{Gate, Report};
use proviso_work::progress::Stage;

use crate::{Error, Generated};

impl Generated {
    /// Reads each conf back from disk, exactly as `proviso prove` would.
    pub fn prove(&self) -> Result<Report, Error> {
        let (mut report, started) = (self.report.clone(), Instant::now());
        for (conf, inferred) in &self.suites {
            let mut suite = Suite::load(&self.root.join(conf), &self.root)?;
            suite.name = Some(conf.display().to_string());
            let mut results = suite.prove(
                &suite.units(&Selection::default())?,
                &self.proving,
                &self.solver,
            );
            let position = |name: &str| {
                inferred
                    .properties
                    .iter()
                    .position(|property| property.name == name)
            };
            results.sort_by_key(|result| position(&result.property));
            for result in &mut results {
                let Some(property) =
                    position(&result.property).map(|index| &inferred.properties[index])
                else {
                    continue;
                };
                result.importance = property.importance;
                result.depends_on.extend(property.rests_on.iter().cloned());
                result
                    .assumptions
                    .retain(|assumption| !proviso_infer::is_scaffolding(assumption));
                result
                    .assumptions
                    .extend(property.assumptions.iter().cloned());
            }
            report
                .results
                .extend(inferred.open.iter().cloned().chain(results));
        }
        report.add_seconds("prove", started.elapsed().as_secs_f64());
        Ok(report)
    }

    /// What keeps `certoraRun` from checking the suites, if anything does.
    pub fn gate_lacks(&self) -> Option<&str> {
        let tool = gate::program().is_none().then_some("certoraRun");
        tool.or_else(|| {
            self.suites
                .iter()
                .find_map(|(_, inferred)| gate::missing(&inferred.conf))
        })
    }

    pub fn gates(&self) -> Result<Vec<Gate>, Error> {
        let Some(program) = gate::program() else {
            return Ok(Vec::new());
        };
        let stage = Stage::start("Checking the suite with certoraRun", self.suites.len());
        let check = |(conf, _): &(std::path::PathBuf, _)| {
            Ok(gate::check(&program, &self.root, conf).inspect(|_| stage.step())?)
        };
        self.suites.iter().map(check).collect()
    }
}
