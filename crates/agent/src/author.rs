//! The loop: the model writes, the prover judges, and the model hears what was wrong.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use proviso_smt::Solver;
use proviso_verdict::Outcome;
use proviso_work::Key;
use serde_json::json;

use crate::budget::Phase;
use crate::client::{Question, locked};
use crate::draft::{Draft, name};
use crate::history::History;
use crate::prompt::{Prompt, bullets};
use crate::reply::{Notes, Reply, Writing};
use crate::review::{Review, Reviewer, Standing};
use crate::{Briefing, Candidate, Client, Failure, Proposal, Subject};

const CVL: &str = include_str!("../prompts/cvl.md");
/// So many revisions in a row that prove nothing more end the loop.
const MOST_IDLE_ROUNDS: usize = 3;

/// Proofs take all the cores, so those of different contracts take turns while their models think.
static PROVER: Mutex<()> = Mutex::new(());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// One call writes the spec.
    Fast,
    /// Four do: analyse, plan, write, refine.
    Deep,
}

pub struct Author<'a> {
    pub client: &'a Client,
    pub briefing: &'a Briefing,
    pub candidates: &'a [Candidate],
    pub root: &'a Path,
    pub solver: &'a Solver,
    pub proving: proviso_prover::Options,
    pub mode: Mode,
    /// The most revisions of one spec.
    pub attempts: usize,
    /// For one call.
    pub limit: Option<Duration>,
}

/// The state of the loop for one contract.
#[derive(Default)]
struct Work {
    /// The latest draft that could be judged, and that lost no proof.
    best: Option<Review>,
    history: History,
    /// Why the latest reply did not become `best`, and that reply.
    fault: Option<(String, Writing)>,
    /// The problems that the model has heard of. To leave one as it is, is its answer.
    told: BTreeSet<String>,
}

impl Author<'_> {
    pub fn propose(&self, subject: &Subject) -> Proposal {
        let key = self.key(subject);
        let proposal = self.client.cache.get(key).unwrap_or_else(|| {
            let proposal = self.converse(subject);
            self.remember(key, &proposal);
            proposal
        });
        let record = |file: &str, value: serde_json::Value| {
            let path = format!("contracts/{}/{file}", subject.name);
            self.client.journal.record(&path, &format!("{value:#}\n"));
        };
        record("result.json", json!(proposal));
        if let Some(failure) = &proposal.stopped {
            record("failure.json", json!({"error": failure.to_string()}));
        }
        proposal
    }

    /// A solver that died leaves properties open that the next run may decide.
    fn remember(&self, key: Key, proposal: &Proposal) {
        if proposal.stopped.is_none() && !self.solver.has_crashed() {
            self.client.cache.put(key, proposal);
        }
    }

    /// Covers all that the conversation and its proofs depend on.
    pub(crate) fn key(&self, subject: &Subject) -> Key {
        let settings = (
            self.mode,
            self.proving.timeout,
            &subject.conf,
            &subject.harness,
            &subject.build.settings,
        );
        let key = self
            .client
            .key("model proposal")
            .part(format!("{settings:?}"));
        // More attempts go on from where fewer stopped, through the remembered replies.
        let key = key
            .part(self.attempts.to_le_bytes())
            .part(self.context(subject, "").0);
        let scene = proviso_prover::Scene::compile(subject.conf.clone(), self.root);
        let builds = scene.iter().flat_map(|scene| scene.builds());
        let sources = builds.flat_map(|build| build.sources());
        sources
            .fold(key, |key, source| key.part(&*source.text))
            .finish()
    }

    fn context(&self, subject: &Subject, task: &str) -> Prompt {
        let contract = &subject.contract;
        let methods = contract.abi.functions().map(|it| it.full_signature());
        let target = format!(
            "`{}`, in {:?}, compiled with solc {}. Its external methods:\n\n{}",
            contract.name,
            contract.source,
            subject
                .build
                .settings
                .solc
                .as_ref()
                .map(ToString::to_string)
                .unwrap_or_default(),
            bullets(methods),
        );
        let own = self
            .candidates
            .iter()
            .filter(|it| it.target == subject.name || it.target == contract.name);
        let own: Vec<_> = own.map(|it| json!(it).to_string()).collect();
        let base = subject.base.as_ref().map_or("", |base| &base.text);
        Prompt::new(&format!("{task}\n{CVL}"))
            .section("Target", &target)
            .briefing(self.briefing)
            .findings(subject)
            .quote("Candidates from an earlier reading", &own.join("\n"))
            .quote("The spec that yours imports", base)
            .sources(&[subject])
    }

    fn ask<T: Reply>(
        &self,
        subject: &Subject,
        phase: Phase,
        step: &str,
        prompt: Prompt,
    ) -> Result<T, Failure> {
        self.client.ask(&Question {
            phase,
            name: &format!("contracts/{}/{step}", subject.name),
            prompt: &prompt.0,
            limit: self.limit,
        })
    }

    /// With a failure of the last step of `deep`, which leaves the spec of the step before.
    fn first_writing(&self, subject: &Subject) -> Result<(Writing, Option<Failure>), Failure> {
        let write = self.context(subject, include_str!("../prompts/write.md"));
        if self.mode == Mode::Fast {
            return Ok((
                self.ask(subject, Phase::Formalization, "write", write)?,
                None,
            ));
        }
        let prompt = self.context(subject, include_str!("../prompts/analyse.md"));
        let analysis: Notes = self.ask(subject, Phase::SystemAnalysis, "analyse", prompt)?;
        let prompt = self.context(subject, include_str!("../prompts/plan.md"));
        let prompt = prompt.quote("Your analysis", &analysis.notes);
        let plan: Notes = self.ask(subject, Phase::FormalizationPreparation, "plan", prompt)?;
        let prompt = write.quote("Your plan", &plan.notes);
        let first: Writing = self.ask(subject, Phase::Formalization, "write", prompt)?;
        let prompt = self.context(subject, include_str!("../prompts/refine.md"));
        let prompt = quoted(prompt.quote("Your plan", &plan.notes), "Your spec", &first);
        Ok(
            match self.ask(subject, Phase::Formalization, "refine", prompt) {
                Ok(refined) => (refined, None),
                Err(failure) => (first, Some(failure)),
            },
        )
    }

    fn converse(&self, subject: &Subject) -> Proposal {
        let (mut writing, mut stopped) = match self.first_writing(subject) {
            Ok(first) => first,
            Err(failure) => return failure.into(),
        };
        if writing.text().trim().is_empty() && !writing.blocked_by.trim().is_empty() {
            let note = format!(
                "The model added nothing about {}: {}",
                subject.name,
                writing.blocked_by.trim()
            );
            return Proposal {
                notes: vec![note],
                ..Proposal::default()
            };
        }
        let (mut work, mut idle) = (Work::default(), 0);
        for round in 1.. {
            let before = work.proved();
            self.judge(subject, &mut work, writing, true);
            idle = if work.proved() > before { 0 } else { idle + 1 };
            if self.client.deadline.expired() {
                stopped.get_or_insert(Failure::Spent("time"));
            }
            let is_over = stopped.is_some() || round > self.attempts || idle > MOST_IDLE_ROUNDS;
            let Some(problems) = work.news().filter(|_| !is_over) else {
                break;
            };
            let mut prompt = self.context(subject, include_str!("../prompts/revise.md"));
            if let Some(best) = &work.best {
                prompt = quoted(prompt, "Your spec as it stands", &best.draft.to_writing());
            }
            if let Some((_, reply)) = &work.fault {
                prompt = quoted(prompt, "Your last reply, which was not taken", reply);
            }
            let prompt = prompt.quote("What the prover found", &problems);
            writing = match self.ask(
                subject,
                Phase::Formalization,
                &format!("revise-{round}"),
                prompt,
            ) {
                Ok(revised) => revised,
                Err(failure) => {
                    stopped = Some(failure);
                    break;
                }
            };
        }
        work.finish(subject, stopped)
    }

    /// The proposal after a repair for `certoraRun`, or why the repair was not taken.
    pub(crate) fn amend(
        &self,
        subject: &Subject,
        old: &Proposal,
        writing: Writing,
    ) -> Result<Proposal, String> {
        let mut work = Work::default();
        self.judge(subject, &mut work, old.writing.clone(), false);
        self.judge(subject, &mut work, writing, false);
        if let Some((fault, _)) = work.fault {
            return Err(fault);
        }
        let mut new = work.finish(subject, old.stopped.clone());
        if new.accepted.is_none() {
            return Err("it leaves no property that is proved or refuted".into());
        }
        new.open.splice(..0, old.open.clone());
        new.notes.retain(|note| !old.notes.contains(note));
        new.notes.splice(..0, old.notes.clone());
        new.unverified = [&*old.unverified, &new.unverified]
            .join("\n\n")
            .trim()
            .into();
        self.remember(self.key(subject), &new);
        Ok(new)
    }

    /// A refuted property that the reply leaves out stays. If `keeps_proofs`, a proved one stays as it was.
    fn judge(&self, subject: &Subject, work: &mut Work, writing: Writing, keeps_proofs: bool) {
        work.history.saw_text(&writing.text());
        let review = || {
            let mut draft = Draft::parse(&writing, subject.base.as_ref().map(|base| &*base.file))?;
            let earlier = || work.best.iter().flat_map(Review::standings);
            let is_fixed = |it: &Standing| {
                keeps_proofs && matches!(it, Standing::Proved | Standing::Redundant(_))
            };
            for (index, (item, standing)) in earlier().enumerate() {
                let twin = draft
                    .properties
                    .iter_mut()
                    .find(|new| name(new) == name(item));
                match twin {
                    Some(twin) if is_fixed(standing) => twin.clone_from(item),
                    None if is_fixed(standing) || matches!(standing, Standing::Refuted(_)) => {
                        draft
                            .properties
                            .insert(index.min(draft.properties.len()), item.clone());
                    }
                    _ => {}
                }
            }
            if draft.properties.is_empty() {
                return Err("there is no rule or invariant in it".into());
            }
            let reviewer = Reviewer {
                subject,
                root: self.root,
                solver: self.solver,
                proving: &self.proving,
            };
            let review = {
                let _turn = locked(&PROVER);
                reviewer.review(draft)?
            };
            let lost = earlier().filter(|(_, old)| keeps_proofs && matches!(old, Standing::Proved));
            let mut lost = lost.map(|(item, _)| (name(item), review.standing(name(item))));
            match lost.find_map(|(name, new)| Some((name, problem(new)?))) {
                Some((name, problem)) => Err(format!(
                    "`{name}` was proved, but with these changes {problem}"
                )),
                None => Ok(review),
            }
        };
        match review() {
            Ok(review) => {
                work.history.saw(&review);
                (work.best, work.fault) = (Some(review), None);
            }
            Err(fault) => work.fault = Some((fault, writing)),
        }
    }
}

impl Work {
    fn proved(&self) -> usize {
        let all = self.best.iter().flat_map(Review::standings);
        all.filter(|(_, it)| matches!(it, Standing::Proved)).count()
    }

    /// All that is wrong, unless the model has heard it all before.
    fn news(&mut self) -> Option<String> {
        let fault = self.fault.iter().map(|(fault, _)| {
            (
                fault.clone(),
                format!("Your last reply was not taken: {fault}"),
            )
        });
        let standings = self.best.iter().flat_map(Review::standings);
        let problems = standings.filter_map(|(item, standing)| {
            let identity = format!("{item} {:?}", std::mem::discriminant(standing));
            Some((
                identity,
                format!("`{}`: {}", name(item), problem(standing)?),
            ))
        });
        let (identities, mut lines): (Vec<_>, Vec<_>) = fault.chain(problems).unzip();
        let known = self.told.len();
        self.told.extend(identities);
        lines.extend(
            self.best
                .iter()
                .flat_map(|best| &best.advice)
                .map(|it| format!("Advice: {it}")),
        );
        (self.told.len() > known).then(|| lines.join("\n\n"))
    }

    fn finish(self, subject: &Subject, stopped: Option<Failure>) -> Proposal {
        let proposal = self
            .best
            .as_ref()
            .map(|best| Proposal::new(subject, best, &self.history));
        let mut proposal = Proposal {
            stopped,
            ..proposal.unwrap_or_default()
        };
        if let Some((fault, writing)) = self.fault {
            let last = format!(
                "{}\n\n// The last reply, which was not taken:\n{}",
                proposal.unverified,
                writing.text()
            );
            proposal.unverified = last.trim().into();
            match self.best {
                Some(_) => proposal.notes.push(format!(
                    "The model's last revision of {} was not taken: {fault}",
                    subject.name
                )),
                None => _ = proposal.stopped.get_or_insert(Failure::Malformed(fault)),
            }
        }
        proposal
    }
}

fn problem(standing: &Standing) -> Option<String> {
    match standing {
        Standing::Proved | Standing::Redundant(_) => None,
        Standing::Open(Outcome::Abstain { reason, detail, .. }) => {
            Some(format!("it is not proved ({reason}): {detail}"))
        }
        Standing::Open(_) => None,
        Standing::Refuted(result) => Some(match result.outcome.counterexample().cloned() {
            Some(mut example) => {
                example
                    .failure
                    .iter_mut()
                    .for_each(|failure| failure.source = None);
                format!(
                    "it is refuted by this execution, which was replayed: {}",
                    json!(example)
                )
            }
            None => "it is refuted: no execution satisfies it".into(),
        }),
    }
}

fn quoted(prompt: Prompt, title: &str, writing: &Writing) -> Prompt {
    let tuning = writing
        .conf_tuning
        .iter()
        .map(|it| format!("{}: {}\n", it.key, it.value));
    prompt
        .quote(title, &writing.text())
        .quote("Its harness", &writing.harness_source)
        .quote("Its conf_tuning", &String::from_iter(tuning))
}
