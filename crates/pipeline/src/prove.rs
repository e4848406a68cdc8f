//! Verdicts on the suites as they were written, and Certora's own check of them.

use std::time::Instant;

use proviso_infer::{UNDER_REENTRY, rules_out_reentry};
use proviso_prover::{Selection, Suite};
use proviso_suite::gate;
use proviso_verdict::{Gate, PropertyResult, Report, Verdict};
use proviso_work::progress::Stage;

use crate::{Error, Generated};

impl Generated {
    /// Reads each conf back from disk, exactly as `proviso prove` would.
    pub fn prove(&self) -> Result<Report, Error> {
        let (mut report, started) = (self.report.clone(), Instant::now());
        report.results = self.open.clone();
        for (conf, written) in &self.suites {
            let mut suite = Suite::load(&self.root.join(conf), &self.root)?;
            suite.name = Some(conf.display().to_string());
            let mut results = suite.prove(
                &suite.units(&Selection::default())?,
                &self.proving,
                &self.solver,
            );
            let position = |name: &str| {
                written
                    .properties
                    .iter()
                    .position(|property| property.name == name)
            };
            results.sort_by_key(|result| position(&result.property));
            for result in &mut results {
                let Some(property) =
                    position(&result.property).map(|index| &written.properties[index])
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
            report.results.extend(results);
        }
        discharge_reentry(&mut report);
        for target in &self.targets {
            report.notes.extend(proviso_amenability::explain(
                &target.build,
                &target.contract,
                &report.results,
            ));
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

/// An invariant whose twin is proved under re-entry no longer rests on there being none.
fn discharge_reentry(report: &mut Report) {
    let mut resolved = report.clone();
    resolved.resolve();
    for result in &mut report.results {
        let name = format!("{}{UNDER_REENTRY}", result.property);
        let suite = result
            .suite
            .as_deref()
            .unwrap_or_default()
            .trim_end_matches(".conf");
        let is_twin = |other: &&PropertyResult| {
            other.property == name
                && other
                    .suite
                    .as_ref()
                    .is_some_and(|other| other.starts_with(&format!("{suite}_")))
        };
        let twins: Vec<&PropertyResult> = resolved.results.iter().filter(is_twin).collect();
        let is_proved = |twin: &&PropertyResult| {
            twin.verdict() == Verdict::Verified
                && !twin.assumptions.iter().any(|it| rules_out_reentry(it))
        };
        if !twins.is_empty() && twins.iter().all(is_proved) {
            result
                .assumptions
                .retain(|assumption| !rules_out_reentry(assumption));
        }
    }
}
