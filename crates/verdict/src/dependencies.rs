//! A proof is only as good as the invariants that it requires.
//!
//! Invariants that require each other are proved by one joint induction, so a cycle stands exactly
//! when everything that it can reach stands. That makes this a plain reachability question.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::{Outcome, PropertyResult, Reason, Verdict};

/// If the results are only `part` of a run, no invariant counts as checked on all its methods.
pub(crate) fn resolve(results: &mut [PropertyResult], part: bool) {
    for result in results.iter_mut() {
        let inherited = std::mem::take(&mut result.inherited);
        result
            .assumptions
            .retain(|assumption| !inherited.contains(assumption));
    }
    let graph = Graph::new(results, part);
    let mut known = HashMap::new();
    let supports: Vec<Option<Support>> = results
        .iter()
        .map(|result| {
            rests_on_proof(result).then(|| {
                let key = (&result.suite, &result.contract, &result.depends_on);
                known
                    .entry(key)
                    .or_insert_with(|| graph.support(result))
                    .clone()
            })
        })
        .collect();
    for (result, support) in results.iter_mut().zip(supports) {
        if let Some(support) = support {
            support.apply(result);
        }
    }
}

/// A counterexample is real whatever was required, but a proof that no witness exists is not.
fn rests_on_proof(result: &PropertyResult) -> bool {
    !result.depends_on.is_empty()
        && matches!(
            result.outcome,
            Outcome::Verified { .. }
                | Outcome::Refuted {
                    counterexample: None
                }
        )
}

/// All the methods of one property in one suite.
#[derive(Default)]
struct Property<'a> {
    suite: Option<&'a str>,
    refuted: bool,
    open: bool,
    partial: bool,
    assumptions: BTreeSet<&'a str>,
    depends_on: BTreeSet<&'a str>,
}

/// Properties by contract and name. Several suites may each have one.
struct Graph<'a>(HashMap<(&'a str, &'a str), Vec<Property<'a>>>);

/// What a proof gets from the invariants that it reaches.
#[derive(Clone, Default)]
struct Support {
    unproved: BTreeSet<String>,
    assumptions: BTreeSet<String>,
}

impl<'a> Graph<'a> {
    fn new(results: &'a [PropertyResult], part: bool) -> Self {
        let mut graph: HashMap<_, Vec<Property>> = HashMap::new();
        for result in results {
            let namesakes = graph
                .entry((result.contract.as_str(), result.property.as_str()))
                .or_default();
            let suite = result.suite.as_deref();
            let index = namesakes
                .iter()
                .position(|p| p.suite == suite)
                .unwrap_or_else(|| {
                    namesakes.push(Property {
                        suite,
                        ..Property::default()
                    });
                    namesakes.len() - 1
                });
            let property = &mut namesakes[index];
            property.refuted |= result.verdict() == Verdict::Refuted;
            property.open |= result.verdict() == Verdict::Abstain;
            property.partial |= result.partial || part;
            property
                .assumptions
                .extend(result.assumptions.iter().map(String::as_str));
            property
                .depends_on
                .extend(result.depends_on.iter().map(String::as_str));
        }
        Self(graph)
    }

    fn support(&self, result: &'a PropertyResult) -> Support {
        let mut support = Support::default();
        let mut seen = HashSet::new();
        let mut pending: Vec<_> = result
            .depends_on
            .iter()
            .map(|name| (result.suite.as_deref(), name.as_str()))
            .collect();
        while let Some((suite, name)) = pending.pop() {
            if !seen.insert((suite, name)) {
                continue;
            }
            let namesakes = self
                .0
                .get(&(result.contract.as_str(), name))
                .map_or(&[][..], Vec::as_slice);
            let own = namesakes.iter().find(|p| p.suite == suite);
            // Another suite's invariant of this name may say something else, or hold in another
            // scene. Its failure counts against us, but its proof does not count for us.
            let relevant = own.map_or(namesakes, std::slice::from_ref);
            let gap = match own {
                Some(property) if property.partial => Some("this run checked only some methods"),
                Some(_) => None,
                None if namesakes.is_empty() => Some("this run did not check it"),
                None => Some("it was checked only under another conf"),
            };
            support
                .assumptions
                .extend(gap.map(|gap| format!("invariant {name} holds ({gap})")));
            for property in relevant {
                if property.refuted || property.open {
                    let state = if property.refuted {
                        "refuted"
                    } else {
                        "not decided"
                    };
                    support.unproved.insert(format!("{name} ({state})"));
                }
                support
                    .assumptions
                    .extend(property.assumptions.iter().map(|a| a.to_string()));
                pending.extend(
                    property
                        .depends_on
                        .iter()
                        .map(|name| (property.suite, *name)),
                );
            }
        }
        support
    }
}

impl Support {
    fn apply(mut self, result: &mut PropertyResult) {
        self.assumptions
            .retain(|assumption| !result.assumptions.contains(assumption));
        result.inherited = Vec::from_iter(self.assumptions);
        result.assumptions.extend_from_slice(&result.inherited);
        if !self.unproved.is_empty() {
            let detail = format!(
                "the proof leans on {}",
                Vec::from_iter(self.unproved).join(", ")
            );
            result.outcome = Outcome::abstain(Reason::UnprovedDependency, detail);
        }
    }
}
