//! A report in reading order: one entry per property, the worst and most important first.

use std::collections::HashMap;

use proviso_verdict::{PropertyResult, Report, Verdict};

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

    fn assumes(&self, assumption: &str) -> bool {
        self.results
            .iter()
            .any(|result| result.assumptions.iter().any(|a| a == assumption))
    }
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
pub(crate) fn group_by<T, K: Clone + Eq + std::hash::Hash>(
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

/// Each assumption of the proved properties, once.
pub(crate) struct Assumptions<'a> {
    /// Made by every proof.
    pub common: Vec<&'a str>,
    /// Made by some proofs, which cite them by position, counted from one.
    pub numbered: Vec<&'a str>,
}

impl<'a> Assumptions<'a> {
    pub fn of(proved: &[&Property<'a>]) -> Self {
        let all = proved
            .iter()
            .flat_map(|p| &p.results)
            .flat_map(|result| &result.assumptions);
        let distinct = group_by(all, |assumption| assumption.as_str())
            .into_iter()
            .map(|(text, _)| text);
        let (common, numbered) = distinct.partition(|text| proved.iter().all(|p| p.assumes(text)));
        Self { common, numbered }
    }

    pub fn cited_by(&self, property: &Property) -> Vec<usize> {
        (1..=self.numbered.len())
            .filter(|number| property.assumes(self.numbered[number - 1]))
            .collect()
    }
}
