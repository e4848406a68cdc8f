//! Verdicts on the suites as they were written.

use std::path::Path;
use std::time::{Duration, Instant};

use proviso_infer::{Described, UNDER_REENTRY, rules_out_reentry};
use proviso_prover::{Options, Selection, Suite};
use proviso_verdict::{Importance, PropertyResult, Report, Verdict};
use proviso_work::Deadline;

use crate::inferring::INFERENCE_SHARE;
use crate::{Error, Generated};

const LEAST_TIMEOUT: Duration = Duration::from_secs(1);

impl Generated {
    /// Reads each conf back from disk, exactly as `proviso prove` would.
    pub fn prove(&self) -> Result<Report, Error> {
        self.logged(self.verdicts())
    }

    fn results(
        &self,
        conf: &Path,
        known: &[Described],
        options: &Options,
    ) -> Result<Vec<PropertyResult>, Error> {
        let mut suite = Suite::load(&self.root.join(conf), &self.root)?;
        suite.name = Some(conf.display().to_string());
        let units = suite.units(&Selection::default())?;
        let can_wait = |name: &str| known.iter().any(|it| it.name == name && !it.is_urgent);
        let (later, first): (Vec<_>, Vec<_>) = (units.into_iter())
            .partition(|unit| self.unspent.is_some() && can_wait(&unit.property));
        let mut results = Vec::new();
        for (units, parts) in [(first, 2), (later, 10)] {
            // Under a budget no one proof may take all the time that is left.
            let most = self.unspent.map(|_| options.deadline.remaining() / parts);
            let options = Options {
                timeout: most.map(|it| it.max(LEAST_TIMEOUT)).or(options.timeout),
                ..options.clone()
            };
            if !units.is_empty() {
                results.extend(suite.prove(&units, &options, &self.solver));
            }
        }
        Ok(results)
    }

    fn verdicts(&self) -> Result<Report, Error> {
        let (mut report, started) = (self.report.clone(), Instant::now());
        let rest = self
            .options
            .time_budget
            .map(|it| it.mul_f64(1.0 - INFERENCE_SHARE));
        let options = Options {
            deadline: rest
                .max(self.unspent)
                .map_or_else(Deadline::never, Deadline::after),
            ..self.proving.clone()
        };
        report.results = self.open.clone();
        for (index, (conf, written)) in self.suites.iter().enumerate() {
            // A suite may take up to twice its share of the time that is left.
            let waiting = self.suites[index..]
                .iter()
                .map(|(_, it)| it.properties.len());
            let share =
                2.0 / (1.0 + waiting.sum::<usize>() as f64 / written.properties.len() as f64);
            let own = Options {
                deadline: options
                    .deadline
                    .within(options.deadline.remaining().mul_f64(share)),
                ..options.clone()
            };
            let mut results = self.results(conf, &written.properties, &own)?;
            let position = |name: &str| written.properties.iter().position(|it| it.name == name);
            results.sort_by_key(|result| position(&result.property));
            for result in &mut results {
                if let Some(index) = position(&result.property) {
                    written.properties[index].qualify(result);
                }
            }
            report.results.extend(results);
        }
        // This goes by names, so it must be done before any result that a model named is there.
        discharge_reentry(&mut report);
        for suite in self.model_suites() {
            let base = self
                .suites
                .iter()
                .filter(|(conf, _)| Some(&**conf) == suite.base);
            let inferred = base.flat_map(|(_, written)| &written.properties);
            for mut result in self.results(suite.conf, &[], &options)? {
                let mut own = suite.accepted.properties.iter();
                let own = own.find(|it| it.name == result.property);
                if let Some(borrowed) = inferred.clone().find(|it| it.name == result.property) {
                    describe(&mut result, borrowed);
                    result.importance = Importance::Supporting;
                }
                let listed = own.map_or(&suite.accepted.shared, |it| &it.assumptions);
                result.assumptions.retain(|it| !listed.contains(it));
                result.assumptions.extend_from_slice(listed);
                report.results.push(result);
            }
        }
        let proposals = self.consultation.iter().flat_map(|it| &it.proposals);
        report
            .results
            .extend(proposals.flat_map(|it| it.open.clone()));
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
}

fn describe(result: &mut PropertyResult, property: &Described) {
    result.importance = property.importance;
    result.depends_on.extend_from_slice(&property.rests_on);
    result.assumptions.extend_from_slice(&property.assumptions);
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
