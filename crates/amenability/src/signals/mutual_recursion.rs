//! Recursive clusters, in dependencies too. A prover unrolls each on every path into it.

use std::collections::{BTreeMap, BTreeSet};

use proviso_project::ast::Node;
use serde_json::json;

use super::{Measure, clamp};
use crate::calls::{Cluster, Place, place};
use crate::rules::RecursionCosts;
use crate::subject::{Subject, display_name};
use crate::{Evidence, Rules, Severity};

/// How many members the evidence names.
const NAMED: usize = 6;

/// One set of functions, over all the contracts in which it is a cluster.
#[derive(Default)]
struct United<'a> {
    members: &'a [Node<'a>],
    entries: BTreeSet<Place<'a>>,
    is_loop_entered: bool,
    is_reachable: bool,
}

pub(super) fn measure(subject: &Subject, rules: &Rules) -> Measure {
    let costs = &rules.signal_params.mutual_recursion;
    let mut clusters = unite(&subject.clusters);
    clusters.sort_by(|a, b| b.cost(costs).total_cmp(&a.cost(costs)));
    let count = |matches: &dyn Fn(&United) -> bool| {
        clusters.iter().filter(|cluster| matches(cluster)).count()
    };
    let is_vendored = |node: &Node| (subject.is_dependency)(&node.source().name);
    let members: BTreeSet<_> = clusters
        .iter()
        .flat_map(|cluster| cluster.members)
        .map(|node| place(*node))
        .collect();
    Measure {
        score: clusters
            .iter()
            .map(|cluster| 1.0 - cluster.cost(costs))
            .product(),
        raw: json!({
            "recursive_clusters": clusters.len(),
            "loop_entered_clusters": count(&|cluster| cluster.is_loop_entered),
            "reachable_clusters": count(&|cluster| cluster.is_reachable),
            "clusters_in_dependencies": count(&|cluster| cluster.members.iter().any(is_vendored)),
            "largest_cluster": clusters.iter().map(|cluster| cluster.members.len()).max().unwrap_or(0),
            "functions_in_cycles": members.len(),
        }),
        evidence: clusters.iter().map(United::evidence).collect(),
    }
}

fn unite<'a>(clusters: &'a [Cluster<'a>]) -> Vec<United<'a>> {
    let mut by_members: BTreeMap<Vec<Place>, United> = BTreeMap::new();
    for cluster in clusters {
        let united = by_members
            .entry(cluster.members.iter().map(|node| place(*node)).collect())
            .or_default();
        united.members = &cluster.members;
        united.entries.extend(&cluster.calls_from_outside);
        united.is_loop_entered |= cluster.is_loop_entered;
        united.is_reachable |= cluster.is_reachable;
    }
    by_members.into_values().collect()
}

impl United<'_> {
    fn cost(&self, costs: &RecursionCosts) -> f64 {
        let base = match self.members.len() {
            1 => costs.self_cycle_cost,
            size => costs.mutual_cycle_cost + costs.mutual_size_step * (size - 2) as f64,
        };
        let looped = if self.is_loop_entered {
            costs.loop_entry_multiplier
        } else {
            1.0
        };
        let live = if self.is_reachable {
            1.0
        } else {
            costs.unreachable_multiplier
        };
        let entries = 1.0 + costs.reentry_step * self.entries.len().saturating_sub(1) as f64;
        clamp(
            (clamp(base) * looped * live * entries.min(costs.reentry_multiplier_cap))
                .min(costs.max_cycle_cost),
        )
    }

    fn evidence(&self) -> Evidence {
        let name = |node: &Node| match node.kind() {
            "YulFunctionDefinition" => format!("the assembly function {}", node.name()),
            _ => display_name(*node),
        };
        let mut names: Vec<_> = self.members.iter().take(NAMED).map(name).collect();
        if self.members.len() > NAMED {
            names.push(format!("{} more", self.members.len() - NAMED));
        }
        let mut detail = match &names[..] {
            [only] => format!("{only} calls itself"),
            _ => format!("{} call each other", names.join(", ")),
        };
        if self.is_loop_entered {
            detail += ", from a loop";
        }
        if !self.is_reachable {
            detail += "; no deployable contract reaches this";
        }
        let severity = match (
            self.is_loop_entered && self.is_reachable,
            self.members.len(),
        ) {
            (true, _) => Severity::High,
            (false, 1) => Severity::Low,
            (false, _) => Severity::Medium,
        };
        Evidence::at(self.members[0], severity, detail)
    }
}
