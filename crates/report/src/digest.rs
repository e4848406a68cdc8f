//! A report in reading order: one entry per property, the worst and most important first.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use proviso_verdict::{PropertyResult, Report, Verdict};

pub(crate) const CAVEAT: &str = "VERIFIED does not mean bug-free: a key property may be missing.";

/// A property with the results of all its methods.
pub(crate) struct Property<'a> {
    pub results: Vec<&'a PropertyResult>,
    pub verdict: Verdict,
}

impl<'a> Property<'a> {
    /// Any one result, for what they all share: contract, name, meaning and importance.
    pub fn about(&self) -> &'a PropertyResult {
        self.results[0]
    }

    pub fn with_verdict(&self, verdict: Verdict) -> Vec<&'a PropertyResult> {
        self.results
            .iter()
            .copied()
            .filter(|result| result.verdict() == verdict)
            .collect()
    }

    pub fn assumptions(&self) -> Vec<&'a str> {
        let all = self.results.iter().flat_map(|result| &result.assumptions);
        distinct(all.map(String::as_str))
    }
}

/// The method without the prefix of the property's own contract.
pub(crate) fn short_method(result: &PropertyResult) -> Option<&str> {
    let method = result.method.as_deref()?;
    let own = method.strip_prefix(&result.contract);
    Some(
        own.and_then(|rest| rest.strip_prefix('.'))
            .unwrap_or(method),
    )
}

/// Where each property is in the list, by its suite, contract and name.
pub(crate) fn positions<'a>(
    properties: &[Property<'a>],
) -> HashMap<(Option<&'a str>, &'a str, &'a str), usize> {
    let ids = properties
        .iter()
        .map(|property| property.about().property_id());
    ids.zip(0..).collect()
}

/// Properties by verdict, then importance, then their order in the report.
pub(crate) fn properties(report: &Report) -> Vec<Property<'_>> {
    let groups = group_by(&report.results, |result| result.property_id());
    let mut properties: Vec<_> = groups
        .into_iter()
        .map(|(_, results)| {
            let verdict = results
                .iter()
                .map(|result| result.verdict())
                .fold(Verdict::Verified, Ord::min);
            Property { results, verdict }
        })
        .collect();
    properties.sort_by_key(|property| (property.verdict, property.about().importance));
    properties
}

pub(crate) fn shard_warning(report: &Report) -> Option<String> {
    let shard = report.shard.as_ref().filter(|_| report.is_part())?.part;
    Some(format!(
        "This is only shard {shard}: a verdict is final once `proviso report` has merged all the shards."
    ))
}

/// Groups in the order of their first members.
pub(crate) fn group_by<T, K: Clone + Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    key_of: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut positions = HashMap::new();
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let position = *positions.entry(key_of(&item)).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(item);
    }
    groups
}

/// Each item once, in the order of first appearance.
pub(crate) fn distinct<T: Copy + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items
        .into_iter()
        .filter(|item| seen.insert(*item))
        .collect()
}

/// Each assumption of the proved properties, once.
pub(crate) struct Assumptions<'a> {
    /// Made by every proof.
    pub common: Vec<&'a str>,
    /// Made by some proofs, which cite them by position, counted from one.
    pub numbered: Vec<&'a str>,
    numbers: HashMap<&'a str, usize>,
}

impl<'a> Assumptions<'a> {
    pub fn of(proved: &[&Property<'a>]) -> Self {
        let (mut common, mut numbered) = (Vec::new(), Vec::new());
        for (text, uses) in group_by(proved.iter().flat_map(|it| it.assumptions()), |text| *text) {
            if uses.len() == proved.len() {
                &mut common
            } else {
                &mut numbered
            }
            .push(text);
        }
        let numbers = numbered.iter().copied().zip(1..).collect();
        Self {
            common,
            numbered,
            numbers,
        }
    }

    pub fn cited_by(&self, property: &Property) -> BTreeSet<usize> {
        let made = property.assumptions().into_iter();
        made.filter_map(|text| self.numbers.get(text).copied())
            .collect()
    }
}
