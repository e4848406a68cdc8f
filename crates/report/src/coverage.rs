//! What is left unproved: each entry point, and the properties that were checked on it.

use std::collections::{BTreeMap, HashMap, HashSet};

use proviso_verdict::{CONSTRUCTOR, EntryPoint, RESET_TRANSIENT, Report, Verdict};
use serde::Serialize;

use crate::digest::{self, distinct, group_by};

#[derive(Serialize)]
pub(crate) struct ContractMap<'a> {
    pub contract: &'a str,
    /// Those that need a reader's attention first.
    pub rows: Vec<Row<'a>>,
    pub uncovered: usize,
    /// Whether the report lists the contract's entry points. If not, the rows are only the methods
    /// that its results name.
    pub surveyed: bool,
}

/// The numbers are positions in [`digest::properties`], by their verdict on this method.
#[derive(Serialize)]
pub(crate) struct Row<'a> {
    pub name: &'a str,
    pub parameters: &'a str,
    pub entry: Option<&'a EntryPoint>,
    pub proved: Vec<usize>,
    pub refuted: Vec<usize>,
    pub undecided: Vec<usize>,
    /// How many proved properties call it by name, rather than range over methods.
    pub named: usize,
    pub findings: usize,
}

pub(crate) fn maps(report: &Report) -> Vec<ContractMap<'_>> {
    let positions = digest::positions(&digest::properties(report));
    let mut checked: HashMap<&str, BTreeMap<usize, Verdict>> = HashMap::new();
    let (mut named, mut by_name) = (Vec::new(), HashSet::new());
    for result in report.results.iter().filter(|it| !it.expected_refuted) {
        let id = positions[&result.property_id()];
        by_name.extend(result.exercises.iter().map(|method| (method.as_str(), id)));
        let chosen = result.method.iter().flat_map(|methods| methods.split(", "));
        let methods = chosen.chain(result.exercises.iter().map(String::as_str));
        for method in methods.filter(|it| ![CONSTRUCTOR, RESET_TRANSIENT].contains(it)) {
            let verdicts = checked.entry(method).or_default();
            let worst = verdicts.entry(id).or_insert(Verdict::Verified);
            *worst = result.verdict().min(*worst);
            named.push(method);
        }
    }
    let mut findings: HashMap<&str, usize> = HashMap::new();
    for finding in &report.findings {
        for method in distinct(finding.calls.iter().map(|call| call.method.as_str())) {
            *findings.entry(method).or_default() += 1;
        }
    }

    let surveyed: HashSet<&str> = report.entry_points.iter().map(|it| &*it.contract).collect();
    // Two confs may compile one contract in two ways.
    let entries = group_by(&report.entry_points, |it| &it.method)
        .into_iter()
        .map(|(_, same)| same[0]);
    let listed = entries.map(|it| (it.method.as_str(), Some(it)));
    let unlisted = distinct(named)
        .into_iter()
        .filter(|method| !surveyed.contains(split(method).0));
    let all = listed.chain(unlisted.map(|method| (method, None)));
    let row = |(method, entry)| {
        let with = |wanted: Verdict| {
            let verdicts = checked.get(method).into_iter().flatten();
            Vec::from_iter(verdicts.filter_map(|(id, verdict)| (*verdict == wanted).then_some(*id)))
        };
        let signature = split(method).1;
        let (name, parameters) = signature.split_at(signature.find('(').unwrap_or(signature.len()));
        let proved = with(Verdict::Verified);
        Row {
            name,
            parameters,
            entry,
            named: proved
                .iter()
                .filter(|id| by_name.contains(&(method, **id)))
                .count(),
            proved,
            refuted: with(Verdict::Refuted),
            undecided: with(Verdict::Abstain),
            findings: findings.get(method).copied().unwrap_or_default(),
        }
    };
    let by_contract = group_by(all, |(method, _)| split(method).0).into_iter();
    by_contract
        .map(|(contract, methods)| {
            let mut rows = Vec::from_iter(methods.into_iter().map(row));
            rows.sort_by_key(|it| {
                (
                    it.refuted.is_empty(),
                    !it.proved.is_empty(),
                    it.undecided.is_empty(),
                    (it.named, it.proved.len()),
                    it.name,
                )
            });
            ContractMap {
                contract,
                uncovered: rows.iter().filter(|row| row.proved.is_empty()).count(),
                surveyed: surveyed.contains(contract),
                rows,
            }
        })
        .collect()
}

/// The contract and the signature.
fn split(method: &str) -> (&str, &str) {
    method.split_once('.').unwrap_or(("", method))
}
