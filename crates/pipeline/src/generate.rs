//! From a project to a suite on disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use proviso_infer::{Inferred, Written};
use proviso_project::{Compiled, ContractKind, Project};
use proviso_smt::Solver;
use proviso_suite::{Journal, Key, Listed, Tree};
use proviso_verdict::{FailedFile, PropertyResult, Report};
use proviso_work::{Cache, default_jobs};
use serde_json::json;

use crate::consulting::Consultation;
use crate::inferring::{INFERENCE_SHARE, Plan};
use crate::stages::{Numbered, Step};
use crate::targets::{self, Target};
use crate::{Error, Options};

pub struct Generated {
    pub root: PathBuf,
    /// The findings, notes and written files. There are no results until the suites are proved.
    pub report: Report,
    /// Each conf, as a path from the root, and what went into its spec.
    pub suites: Vec<(PathBuf, Written)>,
    /// The properties that matter and are in no spec.
    pub open: Vec<PropertyResult>,
    /// A sentence for each guess that was dropped.
    pub discarded: Vec<String>,
    /// What each contract was compiled from.
    pub(crate) targets: Vec<Target>,
    pub(crate) solver: Solver,
    pub(crate) proving: proviso_prover::Options,
    pub(crate) options: Options,
    /// What inference left of the time budget.
    pub(crate) unspent: Option<Duration>,
    pub(crate) tree: Tree,
    pub(crate) journal: Arc<Journal>,
    pub(crate) consultation: Option<Consultation>,
    /// The methods blocks of interfaces.
    pub interfaces: Vec<PathBuf>,
}

pub fn generate(options: &Options) -> Result<Generated, Error> {
    let started = Instant::now();
    let stage = Numbered::start(options, Step::Discover);
    let project = Project::open(&options.project, &options.compile)?;
    let key = Key::find(&project.root);
    if options.checking.is_some_and(|it| it.submits) && !key.is_present() {
        return Err(Error::NoKey);
    }
    let for_inference = options.for_inference();
    let plan = Plan::new(&project, &for_inference)?;
    let mut files = targets::files(&project, options)?;
    let output = options.output.as_deref().map(resolved).transpose()?;
    let output = output.unwrap_or_else(|| project.root.clone());
    // An output folder among the sources holds the harnesses of the last run.
    files.retain(|file| !project.root.join(file).starts_with(output.join("certora")));
    let compiled = project.compile(&files)?;
    let mut tree = Tree::new(&project.root, &output);
    let targets = targets::choose(&project, &compiled, options, &mut tree)?;
    let mut report = Report::default();
    report
        .failed_files
        .extend(compiled.failures.iter().map(|failure| FailedFile {
            path: failure.file.clone(),
            // The compiler quotes the lines that it cannot read.
            message: key.redact(&failure.message),
        }));
    report.notes = [&project.notes[..], &compiled.notes].concat();
    let interfaces = interfaces(&compiled, options, &mut tree)?;
    if targets.is_empty() && interfaces.is_empty() && report.failed_files.is_empty() {
        let folder = project.root.join(&project.source);
        let notes: String = tree.notes.iter().map(|note| format!("\n{note}")).collect();
        return Err(Error::NothingToCheck(format!(
            "no chosen contract under {} has a method that changes state{notes}",
            folder.display()
        )));
    }
    report.add_seconds("compile", started.elapsed().as_secs_f64());
    drop(stage);

    let cache = if options.no_cache {
        Cache::disabled()
    } else {
        Cache::open(&project.root)
    };
    let jobs = options.jobs.unwrap_or_else(default_jobs);
    let proving = proviso_prover::Options {
        timeout: options
            .time_budget
            .map(|budget| budget.mul_f64((1.0 - INFERENCE_SHARE) / 2.0)),
        jobs,
        cache,
        ..Default::default()
    };
    let mut generated = Generated {
        root: project.root.clone(),
        report,
        suites: Vec::new(),
        open: Vec::new(),
        discarded: Vec::new(),
        targets: Vec::new(),
        solver: Solver::new()?,
        proving,
        options: options.clone(),
        unspent: None,
        tree,
        journal: Arc::new(Journal::new(Some(&output), key, options.debug)),
        consultation: None,
        interfaces,
    };
    let filled = generated.fill(&plan, &targets);
    generated.targets = targets;
    generated.logged(filled)?;
    Ok(generated)
}

fn interfaces(
    compiled: &Compiled,
    options: &Options,
    tree: &mut Tree,
) -> Result<Vec<PathBuf>, Error> {
    let mut written = Vec::new();
    for (contract, _) in compiled.contracts().filter(|_| options.interfaces) {
        if contract.kind == ContractKind::Interface
            && let Some(spec) = proviso_suite::methods_spec(contract)
        {
            written.push(tree.write_methods(&targets::stem(contract, compiled), &spec)?);
        }
    }
    Ok(written)
}

/// The folder with links resolved, as the project's root has them, so that the two can be compared.
fn resolved(folder: &Path) -> std::io::Result<PathBuf> {
    let made = std::fs::create_dir_all(folder).and_then(|()| folder.canonicalize());
    made.map_err(|error| {
        std::io::Error::new(
            error.kind(),
            format!("cannot write to {}: {error}", folder.display()),
        )
    })
}

impl Generated {
    /// What inference finds is on disk before a model is asked for more, so no failure there can lose it.
    fn fill(&mut self, plan: &Plan, targets: &[Target]) -> Result<(), Error> {
        let mut consultation = self.brief(targets)?;
        let (stage, started) = (
            Numbered::start(&self.options, Step::Candidates),
            Instant::now(),
        );
        let inferred = plan.infer(targets, &self.solver, &self.proving)?;
        let unspent = plan
            .budget(targets)
            .map(|it| it.saturating_sub(started.elapsed()));
        self.unspent = unspent.filter(|_| consultation.is_none());
        let was_cut = inferred.iter().flatten().any(|it| it.was_cut);
        self.report
            .add_seconds("infer", started.elapsed().as_secs_f64());
        for (target, inferred) in targets.iter().zip(inferred) {
            match inferred {
                Ok(inferred) => self.write(target, inferred)?,
                Err(message) => self.report.failed_files.push(FailedFile {
                    path: target.contract.source.clone(),
                    message,
                }),
            }
        }
        let notes = plan.notes(targets, &self.report.findings, was_cut);
        self.report.notes.extend(notes);
        if let Some(consultation) = &mut consultation {
            self.analyse(consultation, targets)?;
        }
        drop(stage);

        let stage = Numbered::start(&self.options, Step::Specs);
        if let Some(consultation) = &mut consultation {
            self.consult(consultation)?;
        }
        self.consultation = consultation;
        drop(stage);

        let _stage = Numbered::start(&self.options, Step::Readme);
        self.conclude()
    }

    /// Brings the suite's README, the report and the run's log up to date with the files.
    pub(crate) fn conclude(&mut self) -> Result<(), Error> {
        let mut listed: Vec<_> = self.suites.iter().map(|suite| self.listed(suite)).collect();
        listed.extend(self.model_suites().map(|suite| suite.listed()));
        if !listed.is_empty() {
            self.tree.write_readme(&proviso_suite::readme(&listed))?;
        }
        let consulted = self.consultation.iter().flat_map(Consultation::notes);
        for note in std::mem::take(&mut self.tree.notes)
            .into_iter()
            .chain(consulted)
        {
            if !self.report.notes.contains(&note) {
                self.report.notes.push(note);
            }
        }
        let written = self.tree.written.iter();
        self.report.written = written.map(|path| path.display().to_string()).collect();
        let run = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "project": self.root.display().to_string(),
            "model": self.consultation.as_ref().map(Consultation::summary),
            "written": self.report.written,
            "failed_files": self.report.failed_files,
            "notes": self.report.notes,
        });
        self.journal.record("run.json", &format!("{run:#}\n"));
        Ok(())
    }

    pub(crate) fn logged<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        result.inspect_err(|error| drop(self.journal.error("error", &format!("{error}\n"))))
    }

    /// Each conf, with its contract and its number of properties.
    pub fn confs(&self) -> Vec<(&Path, &str, usize)> {
        let inferred = self.suites.iter();
        let inferred =
            inferred.map(|(conf, it)| (&**conf, &*it.conf.contract, it.properties.len()));
        let proposed = self.model_suites();
        let proposed = proposed.map(|it| {
            (
                it.conf,
                &*it.accepted.conf.contract,
                it.accepted.properties.len(),
            )
        });
        inferred.chain(proposed).collect()
    }

    fn listed(&self, (conf, written): &(PathBuf, Written)) -> Listed {
        let is_first = self
            .suites
            .iter()
            .find(|(_, other)| other.conf.files == written.conf.files)
            .is_some_and(|(first, _)| first == conf);
        let open = self
            .open
            .iter()
            .filter(|it| is_first && it.contract == written.conf.contract);
        Listed {
            contract: written.conf.contract.clone(),
            conf: conf.clone(),
            properties: written
                .properties
                .iter()
                .map(|it| (it.name.clone(), it.meaning.clone()))
                .collect(),
            open: open
                .map(|it| (it.property.clone(), it.meaning.clone().unwrap_or_default()))
                .collect(),
        }
    }

    fn write(&mut self, target: &Target, mut inferred: Inferred) -> Result<(), Error> {
        let tree = &mut self.tree;
        self.report.notes.append(&mut inferred.notes);
        self.report.entry_points.append(&mut inferred.entry_points);
        if let Some(harness) = &target.harness {
            tree.write_harness(&target.paths, harness)?;
        }
        for mut found in inferred.findings.drain(..) {
            if let Some(test) = &found.test {
                let stem = format!("{}_{}", target.stem, found.finding.property);
                found.finding.test = Some(tree.write_finding(&stem, test)?.display().to_string());
            }
            self.report.findings.push(found.finding);
        }
        let name = &target.contract.name;
        self.open.append(&mut inferred.open);
        self.discarded.extend(
            inferred
                .discarded
                .iter()
                .map(|meaning| format!("Dropped guess about {name}: {meaning}")),
        );
        self.report.notes.extend(
            inferred
                .suite
                .is_none()
                .then(|| format!("No property of {name} was proved.")),
        );
        let mut suites = Vec::from_iter(
            inferred
                .suite
                .map(|written| (target.paths.clone(), written)),
        );
        for (suffix, written) in [("linked", inferred.linked), ("reentry", inferred.reentry)] {
            if let Some(written) = written {
                let stem = format!("{}_{suffix}", target.stem);
                suites.push((tree.paths(target.kind, &stem)?, written));
            }
        }
        for (paths, mut written) in suites {
            written.conf.spec = paths.spec.clone();
            tree.write_suite(&paths, &written.spec, &written.conf)?;
            self.suites.push((paths.conf, written));
        }
        Ok(())
    }
}
