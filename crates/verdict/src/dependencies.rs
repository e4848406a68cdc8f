//! A proof is only as good as the invariants that it requires.
//!
//! Invariants that require each other are proved by one joint induction, so a cycle stands exactly
//! when everything that it can reach stands. That makes this a plain reachability question.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use crate::{Outcome, PropertyResult, Reason, Verdict};

/// If the results are only `part` of a run, no invariant counts as checked on all its methods.
pub(crate) fn resolve(results: &mut [PropertyResult], part: bool) {
    for result in results.iter_mut() {
        let inherited = std::mem::take(&mut result.inherited);
        result
            .assumptions
            .retain(|assumption| !inherited.contains(assumption));
    }
    let supports = Graph::new(results, part).supports(results);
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
struct Graph<'a> {
    properties: HashMap<(&'a str, &'a str), Vec<Property<'a>>>,
    is_part: bool,
}

/// An invariant as a proof names it: from a suite, in a contract.
type Name<'a> = (Option<&'a str>, &'a str, &'a str);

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
        Self {
            properties: graph,
            is_part: part,
        }
    }

    /// What each result that rests on a proof gets from all that it reaches.
    fn supports(&self, results: &'a [PropertyResult]) -> Vec<Option<Support>> {
        let required = |result: &'a PropertyResult| {
            let (suite, contract, _) = result.property_id();
            result
                .depends_on
                .iter()
                .map(move |name| (suite, contract, name.as_str()))
        };
        let mut links = DiGraph::<Support, ()>::new();
        let (mut nodes, mut edges) = (HashMap::new(), Vec::new());
        let mut pending = Vec::from_iter(results.iter().flat_map(required));
        while let Some(name) = pending.pop() {
            if let Entry::Vacant(entry) = nodes.entry(name) {
                let (support, further) = self.direct_support(name);
                let node = *entry.insert(links.add_node(support));
                edges.extend(further.iter().map(|other| (node, *other)));
                pending.extend(further);
            }
        }
        links.extend_with_edges(edges.into_iter().map(|(node, other)| (node, nodes[&other])));
        // Each cycle comes after all that it reaches, so one pass completes the supports.
        for cycle in kosaraju_scc(&links) {
            let reached = cycle
                .iter()
                .flat_map(|node| links.neighbors(*node).chain([*node]));
            let whole = Support::union(reached.map(|node| &links[node]));
            cycle
                .into_iter()
                .for_each(|node| links[node] = whole.clone());
        }
        let support = |result| Support::union(required(result).map(|name| &links[nodes[&name]]));
        results
            .iter()
            .map(|result| rests_on_proof(result).then(|| support(result)))
            .collect()
    }

    /// What requiring one invariant gives by itself, and the invariants that it requires in turn.
    fn direct_support(&self, (suite, contract, name): Name<'a>) -> (Support, Vec<Name<'a>>) {
        let namesakes = self
            .properties
            .get(&(contract, name))
            .map_or(&[][..], Vec::as_slice);
        let own = namesakes.iter().find(|p| p.suite == suite);
        // The suite's own invariant may be in another shard, so a namesake counts only after the merge.
        let namesakes = if self.is_part { &[] } else { namesakes };
        // Another suite's invariant of this name may say something else, or hold in another
        // scene. Its failure counts against us, but its proof does not count for us.
        let relevant = own.map_or(namesakes, std::slice::from_ref);
        let gap = match own {
            Some(property) if property.partial => Some("this run checked only some methods"),
            Some(_) => None,
            None if namesakes.is_empty() => Some("this run did not check it"),
            None => Some("it was checked only under another conf"),
        };
        let (mut support, mut further) = (Support::default(), Vec::new());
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
            further.extend(
                property
                    .depends_on
                    .iter()
                    .map(|name| (property.suite, contract, *name)),
            );
        }
        (support, further)
    }
}

impl Support {
    fn union<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let (mut unproved, mut assumptions) = (BTreeSet::new(), BTreeSet::new());
        for part in parts {
            unproved.extend(&part.unproved);
            assumptions.extend(&part.assumptions);
        }
        Self {
            unproved: unproved.into_iter().cloned().collect(),
            assumptions: assumptions.into_iter().cloned().collect(),
        }
    }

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
