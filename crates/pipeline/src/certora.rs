//! Stage 7: `certoraRun` checks each conf, the model repairs its own, and all are submitted or none.

use std::path::Path;
use std::time::Duration;

use proviso_agent::Rejected;
use proviso_cvl::{Conf, Program};
use proviso_prover::Scene;
use proviso_suite::gate::{self, Certora, Job};
use proviso_tools::certora;
use proviso_verdict::Gate;
use proviso_work::progress::{Stage, note};
use proviso_work::{KeyBuilder, run_units};

use crate::stages::{Numbered, Step};
use crate::{Error, Generated};

/// Each check runs a compiler and a JVM, which take much memory.
const MOST_AT_ONCE: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Checking {
    /// Whether the user asked for the check, so that what it needs is installed.
    pub installs: bool,
    pub submits: bool,
    /// For one check or submission.
    pub limit: Option<Duration>,
}

#[derive(Default)]
pub struct Checked {
    pub gates: Vec<Gate>,
    /// What to tell the user after them: links, or commands to paste.
    pub lines: Vec<String>,
}

impl Generated {
    /// With a model, this may change its suites, so prove them afterwards.
    pub fn check(&mut self) -> Result<Checked, Error> {
        let Some(checking) = self.options.checking.filter(|_| !self.confs().is_empty()) else {
            return Ok(Checked::default());
        };
        let _stage = Numbered::start(&self.options, Step::Certora);
        let checked = self.check_with(checking);
        self.logged(checked)
    }

    fn check_with(&mut self, checking: Checking) -> Result<Checked, Error> {
        let program = match certora::find() {
            Some(program) => program,
            None if checking.installs => certora::install_cli()?,
            None => return Ok(Checked::default()),
        };
        let (root, journal, cache) = (
            self.root.clone(),
            self.journal.clone(),
            self.proving.cache.clone(),
        );
        let mut certora = Certora::new(program, &root, checking.limit, &journal);
        let confs = self.confs().into_iter();
        let mut jobs = confs
            .map(|it| job(it.0, &root))
            .collect::<Result<Vec<_>, _>>()?;
        let has_work =
            checking.submits || !jobs.iter().all(|job| certora.has_accepted(job, &cache));
        if checking.installs && has_work {
            certora.install_java_if_missing()?;
        }
        let mut checks = self.check_each(&certora, &jobs.iter().collect::<Vec<_>>())?;
        let blames_java = |it: &gate::Checked| {
            it.complaint
                .iter()
                .any(|it| it.contains("java installation"))
        };
        if checks.iter().any(blames_java) && certora.java().is_none() {
            let line = "certoraRun could not check the suite without Java 19 or later. --run-check installs one.";
            return Ok(Checked {
                gates: Vec::new(),
                lines: vec![line.into()],
            });
        }
        for round in 1..=self
            .consultation
            .as_ref()
            .map_or(0, |it| it.options.attempts)
        {
            let repaired = self.repair(round, &jobs, &checks)?;
            if repaired.is_empty() {
                break;
            }
            for &index in &repaired {
                jobs[index] = job(&jobs[index].conf, &root)?;
            }
            let again = self.check_each(
                &certora,
                &Vec::from_iter(repaired.iter().map(|it| &jobs[*it])),
            )?;
            repaired
                .into_iter()
                .zip(again)
                .for_each(|(index, check)| checks[index] = check);
        }
        let mut checked = Checked {
            gates: checks.into_iter().map(|check| check.gate).collect(),
            lines: Vec::new(),
        };
        let all_pass = checked
            .gates
            .iter()
            .chain(&self.report.gates)
            .all(|gate| gate.passed);
        if checking.submits && all_pass {
            if let Some(file) = journal.key.unignored_file() {
                note(&format!(
                    "Warning: git does not ignore {}, which holds CERTORAKEY",
                    file.display()
                ));
            }
            for job in &jobs {
                let gate = certora.submit(job)?;
                let link = Some(&gate.output).filter(|link| gate.passed && !link.is_empty());
                checked
                    .lines
                    .extend(link.map(|link| format!("{}: {link}", job.conf.display())));
                checked.gates.push(gate);
            }
            return Ok(checked);
        }
        if checking.submits {
            checked
                .lines
                .push("Nothing was submitted, because a check failed.".into());
        }
        checked.lines.push(format!(
            "To {} by hand:",
            if all_pass { "submit" } else { "check" }
        ));
        let mut last = String::new();
        for (job, _) in jobs
            .iter()
            .zip(&checked.gates)
            .filter(|(_, gate)| gate.passed == all_pass)
        {
            let (preamble, conf) = (certora.preamble(job)?, job.conf.to_string_lossy());
            checked
                .lines
                .extend((preamble != last).then(|| format!("  {preamble}")));
            let flag = if all_pass {
                ""
            } else {
                " --compilation_steps_only"
            };
            checked.lines.push(format!(
                "  certoraRun {}{flag}",
                shlex::try_quote(&conf).unwrap_or_default()
            ));
            last = preamble;
        }
        Ok(checked)
    }

    fn check_each(&self, certora: &Certora, jobs: &[&Job]) -> Result<Vec<gate::Checked>, Error> {
        let stage = Stage::start("Running certoraRun", jobs.len());
        let checks = run_units(jobs, self.proving.jobs.min(MOST_AT_ONCE), |job| {
            stage.working_on(&job.conf.to_string_lossy());
            certora
                .check(job, &self.proving.cache)
                .inspect(|_| stage.step())
        });
        let checks = checks.into_iter();
        checks
            .map(|check| Ok(check.map_err(std::io::Error::other)??))
            .collect()
    }

    /// One round. Gives the positions of the jobs whose files changed.
    ///
    /// An inferred spec is never handed to the model: its verdicts must not come to rest on one.
    fn repair(
        &mut self,
        round: usize,
        jobs: &[Job],
        checks: &[gate::Checked],
    ) -> Result<Vec<usize>, Error> {
        let Some(mut it) = self.consultation.take() else {
            return Ok(Vec::new());
        };
        let confs: Vec<String> = it
            .places
            .iter()
            .map(|place| place.paths.conf.display().to_string())
            .collect();
        let position = |conf: &str| jobs.iter().position(|job| job.conf == *conf);
        let rejected = confs.iter().enumerate().filter_map(|(index, conf)| {
            it.proposals[index].accepted.as_ref()?;
            Some(Rejected {
                subject: &it.subjects[index],
                proposal: &it.proposals[index],
                conf,
                output: checks[position(conf)?].complaint.as_deref()?,
            })
        });
        let batches = proviso_agent::batches(&Vec::from_iter(rejected));
        let (batches, author) = (Vec::from_iter((1..).zip(batches)), self.author(&it));
        let answers = run_units(&batches, it.options.agents, |(number, (family, batch))| {
            author.repair(&format!("round-{round}-{number}"), family, batch)
        });
        let mut changed = Vec::new();
        for answer in answers {
            let repairs = match answer.map_err(std::io::Error::other)? {
                Ok(repairs) => repairs,
                Err(failure) => {
                    self.record_failure(&it, "a repair", &failure);
                    continue;
                }
            };
            for (conf, repair) in repairs {
                match (repair, confs.iter().position(|known| *known == conf)) {
                    (Ok(new), Some(index)) => {
                        let differs = new.accepted != it.proposals[index].accepted;
                        changed
                            .extend(position(&conf).filter(|at| differs && !changed.contains(at)));
                        it.proposals[index] = new;
                        self.write_proposal(&it, index)?;
                    }
                    (repair, _) => {
                        let why = repair.err().unwrap_or_default();
                        self.report
                            .notes
                            .push(format!("The model's repair of {conf} was not taken: {why}"));
                    }
                }
            }
        }
        self.consultation = Some(it);
        self.conclude()?;
        Ok(changed)
    }
}

/// Reads the files from disk, as `certoraRun` will.
fn job(path: &Path, root: &Path) -> Result<Job, proviso_prover::Error> {
    let conf = Conf::load(&root.join(path), root)?;
    let program = Program::load(&root.join(&conf.spec))?;
    let contents = KeyBuilder::new("certoraRun").part(conf.to_string());
    let scene = Scene::compile(conf, root)?;
    let specs = program.sources.files().map(|(_, text)| text);
    let sources = scene.builds().iter().flat_map(|build| build.sources());
    let texts = specs.chain(sources.map(|source| &*source.text));
    let solc = scene
        .builds()
        .iter()
        .find_map(|build| build.settings.solc.clone());
    Ok(Job {
        conf: path.into(),
        solc: solc.unwrap_or(proviso_tools::DEFAULT_SOLC),
        contents: texts.fold(contents, KeyBuilder::part),
    })
}
