//! A report as the templates see it: grouped, counted and put into words.

use std::collections::HashSet;

use proviso_verdict::{
    Counterexample, ExitCode, FailedFile, Fate, Finding, Gate, Importance, Lemmas, LostProof,
    Mutant, Mutation, Outcome, PropertyResult, Reason, Report, SourceLine, Strictness, Verdict,
};
use serde::Serialize;

use crate::digest::{self, Assumptions, CAVEAT, Property, distinct, group_by, short_method};

#[derive(Serialize)]
pub(crate) struct View<'a> {
    /// How the run ends: `passed`, `failed` or `undecided`.
    pub standing: &'static str,
    pub headline: &'static str,
    pub contracts: Vec<&'a str>,
    /// The worst and most important first.
    pub properties: Vec<Entry<'a>>,
    pub verified: usize,
    pub refuted: usize,
    pub undecided: usize,
    pub findings: Vec<&'a Finding>,
    pub lost: &'a [LostProof],
    pub failed_files: &'a [FailedFile],
    pub gates: &'a [Gate],
    pub notes: &'a [String],
    pub mutation: Option<Mutation>,
    /// The mutants that survived or stayed undecided, in source order.
    pub survivors: Vec<&'a Mutant>,
    pub lemmas: &'a [Lemmas],
    /// What every proof assumes, and what only some do.
    pub common_assumptions: Vec<&'a str>,
    pub other_assumptions: Vec<&'a str>,
    pub strict: bool,
    pub seconds: Option<String>,
    pub shard_warning: Option<String>,
    pub caveat: &'static str,
    pub version: &'static str,
}

/// One property.
#[derive(Serialize)]
pub(crate) struct Entry<'a> {
    /// Its position in [`View::properties`].
    pub id: usize,
    pub contract: &'a str,
    pub name: &'a str,
    pub suite: Option<&'a str>,
    pub verdict: Verdict,
    pub expected_refuted: bool,
    pub partial: bool,
    pub importance: Importance,
    pub meaning: Option<&'a str>,
    pub source: Option<&'a SourceLine>,
    pub definition: Option<&'a str>,
    pub checks: usize,
    pub proved_on: Vec<&'a str>,
    pub refutations: Vec<Execution<'a>>,
    pub witnesses: Vec<Execution<'a>>,
    pub open: Vec<Cause<'a>>,
    pub assumptions: Vec<&'a str>,
    pub rests_on: Vec<Link<'a>>,
    pub seconds: f64,
}

#[derive(Serialize)]
pub(crate) struct Execution<'a> {
    pub method: Option<&'a str>,
    /// A `satisfy` rule is refuted without one.
    pub trace: Option<&'a Counterexample>,
}

/// The methods that are undecided for one reason.
#[derive(Serialize)]
pub(crate) struct Cause<'a> {
    pub reason: Reason,
    pub detail: &'a str,
    pub next_step: &'a str,
    pub methods: Vec<&'a str>,
}

/// A required invariant, with its entry if its own suite checked it.
#[derive(Serialize)]
pub(crate) struct Link<'a> {
    pub name: &'a str,
    pub id: Option<usize>,
}

impl<'a> View<'a> {
    pub fn new(report: &'a Report, strictness: Strictness) -> Self {
        let all = digest::properties(report);
        let ids = digest::positions(&all);
        let find = |about: &'a PropertyResult, name: &'a str| {
            let (suite, contract, _) = about.property_id();
            ids.get(&(suite, contract, name)).copied()
        };
        let with = |verdict| all.iter().filter(move |it| it.verdict == verdict);
        let assumptions = Assumptions::of(&Vec::from_iter(with(Verdict::Verified)));
        let mut findings = Vec::from_iter(&report.findings);
        findings.sort_by_key(|finding| (finding.accepted.is_some(), finding.level));
        let is_alive =
            |it: &&Mutant| matches!(it.fate, Fate::Survived { .. } | Fate::Undecided { .. });
        let mut survivors = Vec::from_iter(report.mutants.iter().filter(is_alive));
        survivors.sort_by_key(|it| (&it.file, it.line, &it.diff));
        let named = report.results.iter().map(|result| &result.contract);
        let contracts = named.chain(report.entry_points.iter().map(|entry| &entry.contract));
        let (standing, headline) = standing(report, &all, strictness);
        let entries = all.iter().enumerate();
        Self {
            standing,
            headline,
            contracts: distinct(contracts.map(String::as_str)),
            properties: entries.map(|(id, it)| Entry::new(id, it, find)).collect(),
            verified: with(Verdict::Verified).count(),
            refuted: with(Verdict::Refuted).count(),
            undecided: with(Verdict::Abstain).count(),
            findings,
            lost: &report.lost,
            failed_files: &report.failed_files,
            gates: &report.gates,
            notes: &report.notes,
            mutation: report.mutation,
            survivors,
            lemmas: &report.lemmas,
            common_assumptions: assumptions.common,
            other_assumptions: assumptions.numbered,
            strict: strictness == Strictness::Strict,
            seconds: report.seconds.get("total").map(|it| format!("{it:.1}")),
            shard_warning: digest::shard_warning(report),
            caveat: CAVEAT,
            version: env!("CARGO_PKG_VERSION"),
        }
    }
}

fn standing(
    report: &Report,
    all: &[Property],
    strictness: Strictness,
) -> (&'static str, &'static str) {
    let verdicts = all
        .iter()
        .map(|it| (it.verdict, it.about().expected_refuted));
    let seen: HashSet<_> = verdicts.collect();
    let is_open = seen.iter().any(|(verdict, _)| *verdict == Verdict::Abstain);
    match report.exit_code(strictness) {
        ExitCode::Refuted if report.findings.iter().any(Finding::is_alarm) => {
            ("failed", "Calls from deployment break a property")
        }
        ExitCode::Refuted if seen.contains(&(Verdict::Refuted, false)) => {
            ("failed", "A property is refuted")
        }
        ExitCode::Refuted if !report.lost.is_empty() => ("failed", "A proof was lost"),
        ExitCode::Refuted => ("failed", "A check failed"),
        ExitCode::BadInput => ("failed", "Some files could not be read"),
        _ if all.is_empty() => ("undecided", "No property was checked"),
        _ if is_open => ("undecided", "Nothing is refuted, but not all is proved"),
        _ if report.is_part() => ("undecided", "This shard refutes nothing"),
        _ if seen.contains(&(Verdict::Refuted, true)) => ("passed", "Every verdict is as expected"),
        _ => ("passed", "Every property that was checked is proved"),
    }
}

impl<'a> Entry<'a> {
    /// The verdict, or the first reason for having none.
    pub fn kind(&self) -> String {
        match self.open.first() {
            Some(cause) if self.verdict == Verdict::Abstain => cause.reason.to_string(),
            _ => self.verdict.to_string().to_lowercase(),
        }
    }

    fn new(
        id: usize,
        property: &Property<'a>,
        find: impl Fn(&'a PropertyResult, &'a str) -> Option<usize>,
    ) -> Self {
        let (about, results) = (property.about(), &property.results);
        let (mut refutations, mut witnesses, mut open) = (Vec::new(), Vec::new(), Vec::new());
        for result in results {
            let method = short_method(result);
            match &result.outcome {
                Outcome::Refuted { counterexample } => refutations.push(Execution {
                    method,
                    trace: counterexample.as_ref(),
                }),
                Outcome::Verified { witness } => {
                    witnesses.extend(witness.iter().map(|trace| Execution {
                        method,
                        trace: Some(trace),
                    }))
                }
                Outcome::Abstain {
                    reason,
                    detail,
                    next_step,
                } => {
                    open.push(((*reason, detail.as_str(), next_step.as_str()), method));
                }
            }
        }
        let causes = group_by(open, |(cause, _)| *cause).into_iter();
        let required = distinct(results.iter().flat_map(|result| &result.depends_on));
        let proved = property.with_verdict(Verdict::Verified);
        Self {
            id,
            contract: &about.contract,
            name: &about.property,
            suite: about.suite.as_deref(),
            verdict: property.verdict,
            expected_refuted: about.expected_refuted,
            partial: results.iter().any(|result| result.partial),
            importance: about.importance,
            meaning: about.meaning.as_deref(),
            source: about.source.as_ref(),
            definition: results.iter().find_map(|it| it.definition.as_deref()),
            checks: results.len(),
            proved_on: proved.into_iter().filter_map(short_method).collect(),
            refutations,
            witnesses,
            open: causes
                .map(|((reason, detail, next_step), members)| Cause {
                    reason,
                    detail,
                    next_step,
                    methods: members.into_iter().filter_map(|(_, it)| it).collect(),
                })
                .collect(),
            assumptions: property.assumptions(),
            rests_on: required
                .into_iter()
                .map(|name| Link {
                    name,
                    id: find(about, name),
                })
                .collect(),
            seconds: results.iter().map(|it| it.seconds).sum(),
        }
    }
}
