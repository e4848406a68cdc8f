//! Asks a model for what inference missed. Its properties go into specs of their own, so nothing
//! that it writes can touch an inferred verdict.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use proviso_agent::{
    Accepted, Author, Base, Briefing, Budget, Candidate, Cli, Client, Failure, Mode, Proposal,
    Stated, Subject,
};
use proviso_infer::Profile;
use proviso_suite::{Listed, Paths};
use proviso_verdict::Gate;
use proviso_work::progress::Stage;
use proviso_work::{Deadline, run_units};
use serde_json::{Value, json};

use crate::inferring::INFERENCE_SHARE;
use crate::stages::{Numbered, Step};
use crate::targets::Target;
use crate::{Error, Generated, Options};

const MOST_PROFILES: usize = 4;
/// Of the time that inference would have had, what it keeps. The model has the rest.
const INFERENCE_KEEPS: f64 = 0.4;

#[derive(Clone, Debug)]
pub struct ModelOptions {
    pub cli: Cli,
    pub mode: Mode,
    /// How many calls may run at once.
    pub agents: usize,
    /// For one call of the analysis, and for any other.
    pub analysis_limit: Option<Duration>,
    pub limit: Option<Duration>,
    /// The most revisions of one spec, and the most rounds of repair for `certoraRun`.
    pub attempts: usize,
    pub budget: Option<Budget>,
    /// The user's documents, each under its title.
    pub documents: Vec<(String, String)>,
}

impl Options {
    pub(crate) fn for_inference(&self) -> Self {
        let share = self.model.as_ref().map_or(1.0, |_| INFERENCE_KEEPS);
        Self {
            time_budget: self.time_budget.map(|budget| budget.mul_f64(share)),
            ..self.clone()
        }
    }
}

/// `subjects`, `places` and `proposals` run side by side.
pub(crate) struct Consultation {
    pub options: ModelOptions,
    client: Client,
    briefing: Briefing,
    candidates: Vec<Candidate>,
    pub subjects: Vec<Subject>,
    pub places: Vec<Place>,
    pub proposals: Vec<Proposal>,
}

pub(crate) struct Place {
    pub paths: Paths,
    /// The conf of the inferred spec that the model's spec imports.
    base: Option<PathBuf>,
}

pub(crate) struct ModelSuite<'a> {
    pub conf: &'a Path,
    pub base: Option<&'a Path>,
    pub accepted: &'a Accepted,
    proposal: &'a Proposal,
}

impl Generated {
    /// Stages 2 and 3. Inference chooses its own profiles for each contract, unless the user named some.
    pub(crate) fn brief(&mut self, targets: &[Target]) -> Result<Option<Consultation>, Error> {
        let stage = Numbered::start(&self.options, Step::Profiles);
        let contracts: Vec<_> = targets.iter().map(|target| &*target.contract).collect();
        let named = self
            .options
            .protocols
            .iter()
            .map(|name| Profile::named(name));
        let mut profiles = named.collect::<Result<Vec<_>, _>>()?;
        let budget = self
            .options
            .time_budget
            .map(|it| it.mul_f64(INFERENCE_SHARE));
        let model = self.options.model.clone().filter(|_| !targets.is_empty());
        let mut consultation = model.map(|options| Consultation {
            client: Client::new(
                options.cli.clone(),
                self.journal.clone(),
                self.proving.cache.clone(),
                budget.map_or_else(Deadline::never, Deadline::after),
                options.budget.clone(),
            ),
            briefing: Briefing {
                documents: options.documents.clone(),
                ..Briefing::default()
            },
            options,
            candidates: Vec::new(),
            subjects: Vec::new(),
            places: Vec::new(),
            proposals: Vec::new(),
        });
        let mut chooser = "the user";
        if profiles.is_empty() {
            if let Some(it) = &consultation {
                let all: Vec<_> = Profile::all()
                    .iter()
                    .map(|it| (&*it.name, &*it.summary))
                    .collect();
                let limit = it.options.analysis_limit.or(it.options.limit);
                let names = proviso_agent::choose_profiles(&it.client, &contracts, &all, limit);
                // If the model is failing, the stages that need it will say so.
                let names = names.unwrap_or_default();
                profiles.extend(names.iter().filter_map(|name| Profile::named(name).ok()));
            }
            chooser = if profiles.is_empty() {
                "keywords"
            } else {
                "the model"
            };
            if profiles.is_empty() {
                profiles.extend(contracts.iter().flat_map(|it| Profile::chosen_for(it)));
            }
            let mut seen = std::collections::HashSet::new();
            profiles.retain(|profile| seen.insert(&profile.name));
            profiles.truncate(MOST_PROFILES);
        }
        let names: Vec<_> = profiles.iter().map(|profile| &profile.name).collect();
        let record = json!({"profiles": names, "chosen_by": chooser});
        self.journal
            .record("protocol-analysis.json", &format!("{record:#}\n"));
        drop(stage);

        let _stage = Numbered::start(&self.options, Step::Guidance);
        if let Some(Consultation { briefing, .. }) = &mut consultation {
            let guidance = profiles
                .iter()
                .map(|it| (it.name.clone(), it.guidance.clone()));
            briefing.guidance.extend(guidance);
            briefing.add_shapes(&contracts);
        }
        Ok(consultation)
    }

    /// The model's part of stage 4.
    pub(crate) fn analyse(
        &mut self,
        it: &mut Consultation,
        targets: &[Target],
    ) -> Result<(), Error> {
        for target in targets {
            let (subject, place) = self.subject(target)?;
            it.subjects.push(subject);
            it.places.push(place);
        }
        let (agents, limit) = (it.options.agents, it.options.analysis_limit);
        let analysis =
            proviso_agent::analyse(&it.client, &it.subjects, &it.briefing, agents, limit);
        let record = json!(analysis.candidates);
        self.journal
            .record("code-invariant-candidates.json", &format!("{record:#}\n"));
        for failure in &analysis.failures {
            match analysis.failures.len() == analysis.shards {
                true => self.record_failure(it, "the analysis", failure),
                false => self.report.notes.push(format!(
                    "A part of the model's analysis is missing: {failure}"
                )),
            }
        }
        it.candidates = analysis.candidates;
        Ok(())
    }

    fn subject(&mut self, target: &Target) -> Result<(Subject, Place), Error> {
        let name = &target.contract.name;
        let inferred = self
            .suites
            .iter()
            .find(|(conf, _)| *conf == target.paths.conf);
        let mut paths = self
            .tree
            .paths(target.kind, &format!("{}_model", target.stem))?;
        if inferred.is_none() {
            (paths.spec, paths.conf) = (target.paths.spec.clone(), target.paths.conf.clone());
        }
        let stated = |name: &String, meaning: &str| Stated {
            name: name.clone(),
            meaning: meaning.into(),
            ..Stated::default()
        };
        let base = inferred.map(|(_, written)| Base {
            file: target
                .paths
                .spec
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into(),
            text: written.spec.clone(),
            properties: Vec::from_iter(written.properties.iter().map(|it| Stated {
                assumptions: it.assumptions.clone(),
                rests_on: it.rests_on.clone(),
                ..stated(&it.name, &it.meaning)
            })),
        });
        let open = self.open.iter().filter(|it| it.contract == *name);
        let broken = self
            .report
            .findings
            .iter()
            .filter(|it| it.contract == *name);
        let mut conf = inferred.map_or_else(|| target.conf(), |(_, written)| written.conf.clone());
        conf.spec = paths.spec.clone();
        let subject = Subject {
            name: target.stem.clone(),
            contract: target.contract.clone(),
            build: target.build.clone(),
            conf,
            harness: paths.harness.clone(),
            base,
            open: open
                .map(|it| stated(&it.property, it.meaning.as_deref().unwrap_or_default()))
                .collect(),
            broken: broken.map(|it| stated(&it.property, &it.meaning)).collect(),
        };
        let base = inferred.map(|(conf, _)| conf.clone());
        Ok((subject, Place { paths, base }))
    }

    pub(crate) fn author<'a>(&'a self, it: &'a Consultation) -> Author<'a> {
        let usual = proviso_infer::Options::default().timeout;
        Author {
            client: &it.client,
            briefing: &it.briefing,
            candidates: &it.candidates,
            root: &self.root,
            solver: &self.solver,
            proving: proviso_prover::Options {
                timeout: Some(self.options.timeout.unwrap_or(usual)),
                deadline: it.client.deadline,
                ..self.proving.clone()
            },
            mode: it.options.mode,
            attempts: it.options.attempts,
            limit: it.options.limit,
        }
    }

    /// The model's part of stage 5. A failure with one contract loses nothing of the others.
    pub(crate) fn consult(&mut self, it: &mut Consultation) -> Result<(), Error> {
        let (author, started) = (self.author(it), Instant::now());
        let stage = Stage::start("Asking the model for properties", it.subjects.len());
        let proposals = run_units(&it.subjects, it.options.agents, |subject| {
            stage.working_on(&subject.name);
            let proposal = author.propose(subject);
            stage.step();
            proposal
        });
        let proposals = proposals.into_iter();
        it.proposals = proposals
            .map(|it| it.unwrap_or_else(|error| Failure::Crashed(error.to_string()).into()))
            .collect();
        for (index, proposal) in it.proposals.iter().enumerate() {
            if let Some(failure) = &proposal.stopped {
                self.record_failure(it, &it.subjects[index].name, failure);
            }
            self.write_proposal(it, index)?;
        }
        self.report
            .add_seconds("model", started.elapsed().as_secs_f64());
        Ok(())
    }

    pub(crate) fn write_proposal(&mut self, it: &Consultation, index: usize) -> Result<(), Error> {
        let (paths, proposal) = (&it.places[index].paths, &it.proposals[index]);
        let tree = &mut self.tree;
        match &proposal.accepted {
            Some(accepted) => {
                match &accepted.harness {
                    Some(source) => tree.write_harness(paths, source)?,
                    None => tree.withdraw(&paths.harness)?,
                }
                tree.write_suite(paths, &accepted.spec, &accepted.conf)?;
                let superseded = format!(
                    "No property of {} was proved.",
                    it.subjects[index].contract.name
                );
                self.report.notes.retain(|note| *note != superseded);
            }
            // A model that failed has not taken back what it wrote in an earlier run.
            None if proposal.stopped.is_some() => {}
            None => [&paths.conf, &paths.spec, &paths.harness]
                .into_iter()
                .try_for_each(|it| tree.withdraw(it))?,
        }
        if !proposal.unverified.is_empty() {
            let text = format!(
                "// Nothing in this file is proved.\n\n{}\n",
                proposal.unverified
            );
            tree.write_unverified(paths, &text)?;
        } else if proposal.stopped.is_none() {
            tree.withdraw(&paths.spec.with_extension("spec.unverified"))?;
        }
        Ok(())
    }

    /// A failure fails the run, as a gate does. A budget that runs out does not.
    pub(crate) fn record_failure(&mut self, it: &Consultation, work: &str, failure: &Failure) {
        let adapter = it.client.cli.adapter;
        let name = match failure {
            Failure::Spent(_) => {
                let note = format!("The model's work on {work} was cut short: {failure}.");
                return self.report.notes.push(note);
            }
            Failure::LoggedOut(..) => adapter.to_string(),
            _ => format!("{adapter}, on {work}"),
        };
        if self.report.gates.iter().all(|gate| gate.name != name) {
            self.report.gates.push(Gate {
                name,
                passed: false,
                output: failure.to_string(),
            });
            let all = self
                .report
                .gates
                .iter()
                .map(|it| format!("{}: {}\n", it.name, it.output));
            self.journal.error("error", &String::from_iter(all));
        }
    }

    pub(crate) fn model_suites(&self) -> impl Iterator<Item = ModelSuite<'_>> {
        let all = self
            .consultation
            .iter()
            .flat_map(|it| it.places.iter().zip(&it.proposals));
        all.filter_map(|(place, proposal)| {
            Some(ModelSuite {
                conf: &place.paths.conf,
                base: place.base.as_deref(),
                accepted: proposal.accepted.as_ref()?,
                proposal,
            })
        })
    }
}

impl Consultation {
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (place, proposal) in self.places.iter().zip(&self.proposals) {
            notes.extend_from_slice(&proposal.notes);
            for name in proposal.accepted.iter().flat_map(|it| &it.refuted) {
                notes.push(format!(
                    "The model's `{name}` in {} is refuted. It is a bug, a wrong rule, or a state that cannot be reached.",
                    place.paths.spec.display()
                ));
            }
        }
        notes
    }

    pub fn summary(&self) -> Value {
        let ((calls, usage), cli) = (self.client.usage(), &self.client.cli);
        let mode = format!("{:?}", self.options.mode).to_lowercase();
        json!({"adapter": cli.adapter.to_string(), "model": cli.model, "ai_mode": mode, "calls": calls, "usage": usage})
    }
}

impl ModelSuite<'_> {
    pub fn listed(&self) -> Listed {
        // A model's words must stay text in Markdown.
        let row = |name: &String, meaning: &str| {
            let escaped = meaning.chars().flat_map(|c| {
                "\\`|<>[]&"
                    .contains(c)
                    .then_some('\\')
                    .into_iter()
                    .chain([c])
            });
            (name.clone(), String::from_iter(escaped))
        };
        let open = self.proposal.open.iter();
        Listed {
            contract: self.accepted.conf.contract.clone(),
            conf: self.conf.into(),
            properties: self
                .accepted
                .properties
                .iter()
                .map(|it| row(&it.name, &it.meaning))
                .collect(),
            open: open
                .map(|it| row(&it.property, it.meaning.as_deref().unwrap_or_default()))
                .collect(),
        }
    }
}
