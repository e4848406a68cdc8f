//! From a project to a suite on disk.

use std::path::{Path, PathBuf};
use std::time::Instant;

use proviso_infer::{Inferred, Written};
use proviso_project::Project;
use proviso_smt::Solver;
use proviso_suite::{Listed, Tree};
use proviso_verdict::{FailedFile, PropertyResult, Report};
use proviso_work::{Cache, default_jobs};

use crate::inferring::{INFERENCE_SHARE, Plan};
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
}

pub fn generate(options: &Options) -> Result<Generated, Error> {
    let started = Instant::now();
    let project = Project::open(&options.project, &options.compile)?;
    let plan = Plan::new(&project, options)?;
    let compiled = project.compile(&targets::files(&project, options)?)?;
    let output = options.output.as_deref().map(resolved).transpose()?;
    let mut tree = Tree::new(&project.root, output.as_ref().unwrap_or(&project.root));
    let targets = targets::choose(&project, &compiled, options, &mut tree)?;
    let mut report = Report::default();
    report
        .failed_files
        .extend(compiled.failures.iter().map(|failure| FailedFile {
            path: failure.file.clone(),
            message: failure.message.clone(),
        }));
    report.notes = [&project.notes[..], &compiled.notes].concat();
    if targets.is_empty() && report.failed_files.is_empty() {
        let folder = project.root.join(&project.source);
        let notes: String = tree.notes.iter().map(|note| format!("\n{note}")).collect();
        return Err(Error::NothingToCheck(format!(
            "no chosen contract under {} has a method that changes state{notes}",
            folder.display()
        )));
    }
    report.add_seconds("compile", started.elapsed().as_secs_f64());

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
    };
    let started = Instant::now();
    let inferred = plan.infer(&targets, &generated.solver, &generated.proving);
    generated
        .report
        .add_seconds("infer", started.elapsed().as_secs_f64());
    for (target, inferred) in targets.iter().zip(inferred) {
        match inferred {
            Ok(inferred) => generated.write(target, inferred, &mut tree)?,
            Err(message) => generated.report.failed_files.push(FailedFile {
                path: target.contract.source.clone(),
                message,
            }),
        }
    }
    if !generated.suites.is_empty() {
        tree.write_readme(&proviso_suite::readme(
            &generated
                .suites
                .iter()
                .map(|suite| generated.listed(suite))
                .collect::<Vec<_>>(),
        ))?;
    }
    generated.report.notes.extend(tree.notes);
    generated.report.written = tree
        .written
        .iter()
        .map(|path| path.display().to_string())
        .collect();
    Ok(Generated {
        targets,
        ..generated
    })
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

    fn write(
        &mut self,
        target: &Target,
        mut inferred: Inferred,
        tree: &mut Tree,
    ) -> Result<(), Error> {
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
        if let Some(written) = inferred.reentry {
            suites.push((
                tree.paths(target.kind, &format!("{}_reentry", target.stem))?,
                written,
            ));
        }
        for (paths, mut written) in suites {
            written.conf.spec = paths.spec.clone();
            tree.write_suite(&paths, &written.spec, &written.conf)?;
            self.suites.push((paths.conf, written));
        }
        Ok(())
    }
}
