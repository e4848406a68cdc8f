//! Which property rests on which, laid out in rows with the foundations at the bottom.

use std::collections::{BTreeSet, HashMap};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use proviso_verdict::Verdict;
use serde::Serialize;

use crate::digest::group_by;
use crate::view::{Entry, View};

/// A larger picture helps nobody. Each property still lists what it rests on.
const MOST_BOXES: usize = 300;
/// In pixels, for a monospaced font.
const CHARACTER: usize = 7;
const LINE: usize = 20;
const PADDING: usize = 10;
const ROW_GAP: usize = 56;
const COLUMN_GAP: usize = 18;
/// Longer names are cut, and shown whole on hovering.
const LONGEST_NAME: usize = 44;

#[derive(Default, Serialize)]
pub(crate) struct Graph<'a> {
    pub contract: &'a str,
    pub suite: Option<&'a str>,
    pub width: usize,
    pub height: usize,
    /// Empty if there would be too many.
    pub boxes: Vec<Group<'a>>,
    /// SVG paths, each from a group to one that it rests on.
    pub edges: Vec<String>,
}

/// Properties that rest on each other, or that nothing rests on and that rest on the same ones.
#[derive(Default, Serialize)]
pub(crate) struct Group<'a> {
    pub members: Vec<Member<'a>>,
    pub cycle: bool,
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
    #[serde(skip)]
    row: usize,
    #[serde(skip)]
    rests_on: BTreeSet<usize>,
}

#[derive(Clone, Serialize)]
pub(crate) struct Member<'a> {
    pub name: &'a str,
    pub label: String,
    /// Neither is known for an invariant that the suite did not check.
    pub id: Option<usize>,
    pub verdict: Option<Verdict>,
}

/// One graph for each suite in which some property rests on another.
pub(crate) fn graphs<'a>(view: &View<'a>) -> Vec<Graph<'a>> {
    let leaning = view.properties.iter().filter(|it| !it.rests_on.is_empty());
    let suites = group_by(leaning, |it| (it.contract, it.suite)).into_iter();
    suites
        .map(|((contract, suite), entries)| Graph {
            contract,
            suite,
            ..simplified(groups(view, &entries))
                .map(laid_out)
                .unwrap_or_default()
        })
        .collect()
}

/// The cycles and the single properties. Each group comes after those that it rests on.
fn groups<'a>(view: &View<'a>, entries: &[&Entry<'a>]) -> Vec<Group<'a>> {
    let (mut graph, mut nodes) = (DiGraph::<Member, ()>::new(), HashMap::new());
    for entry in entries {
        for link in &entry.rests_on {
            let [from, to] =
                [(entry.name, Some(entry.id)), (link.name, link.id)].map(|(name, id)| {
                    *nodes.entry(name).or_insert_with(|| {
                        let verdict = id.map(|id| view.properties[id].verdict);
                        graph.add_node(Member {
                            name,
                            label: shortened(name),
                            id,
                            verdict,
                        })
                    })
                });
            graph.add_edge(from, to, ());
        }
    }
    let components = kosaraju_scc(&graph);
    let mut group_of = vec![0; graph.node_count()];
    for (index, component) in components.iter().enumerate() {
        component
            .iter()
            .for_each(|node| group_of[node.index()] = index);
    }
    let numbered = components.iter().enumerate();
    numbered
        .map(|(index, component)| {
            let required = component.iter().flat_map(|node| graph.neighbors(*node));
            let others = required
                .map(|node| group_of[node.index()])
                .filter(|it| *it != index);
            Group {
                members: component.iter().map(|node| graph[*node].clone()).collect(),
                cycle: component.len() > 1,
                rests_on: others.collect(),
                ..Group::default()
            }
        })
        .collect()
}

fn shortened(name: &str) -> String {
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.into(),
    }
}

/// Drops each edge that a longer way implies, and puts like leaves in one box.
fn simplified(mut groups: Vec<Group>) -> Option<Vec<Group>> {
    let needed: BTreeSet<usize> = groups.iter().flat_map(|it| &it.rests_on).copied().collect();
    if needed.len() > MOST_BOXES {
        return None;
    }
    let mut below: Vec<BTreeSet<usize>> = Vec::new();
    for group in &mut groups {
        let implied: BTreeSet<usize> = group
            .rests_on
            .iter()
            .flat_map(|it| &below[*it])
            .copied()
            .collect();
        group.rests_on.retain(|it| !implied.contains(it));
        below.push(&implied | &group.rests_on);
    }
    let alike = group_by(groups.into_iter().enumerate(), |(index, group)| {
        let stands_alone = needed.contains(index) || group.cycle;
        (stands_alone.then_some(*index), group.rests_on.clone())
    });
    let (mut merged, mut renumbered): (Vec<Group>, _) = (Vec::new(), HashMap::new());
    for (_, same) in alike {
        let mut same = same.into_iter();
        let (index, mut group) = same.next()?;
        group
            .members
            .extend(same.flat_map(|(_, other)| other.members));
        group.members.sort_by_key(|member| member.id);
        group.rests_on = group.rests_on.iter().map(|it| renumbered[it]).collect();
        let rows = group.rests_on.iter().map(|it: &usize| merged[*it].row + 1);
        group.row = rows.max().unwrap_or_default();
        renumbered.insert(index, merged.len());
        merged.push(group);
    }
    (merged.len() <= MOST_BOXES).then_some(merged)
}

fn laid_out(mut groups: Vec<Group>) -> Graph {
    for group in &mut groups {
        let longest = group
            .members
            .iter()
            .map(|it| it.label.chars().count())
            .max();
        group.width = CHARACTER * (longest.unwrap_or_default() + 2) + 2 * PADDING;
        group.height = LINE * group.members.len() + PADDING;
    }
    add_lanes(&mut groups);
    let mut rows = vec![Vec::new(); groups.iter().map(|it| it.row + 1).max().unwrap_or_default()];
    for (index, group) in groups.iter().enumerate() {
        rows[group.row].push(index);
    }
    let depth = |row: &Vec<usize>| {
        row.iter()
            .map(|it| groups[*it].height)
            .max()
            .unwrap_or_default()
    };
    let depths = Vec::from_iter(rows.iter().map(depth));
    let height = depths.iter().sum::<usize>() + ROW_GAP * (rows.len() - 1) + 2;
    let mut bottom = height - 1;
    for (row, depth) in rows.iter_mut().zip(depths) {
        place(&mut groups, row, bottom - depth);
        bottom = (bottom - depth).saturating_sub(ROW_GAP);
    }
    let mut edges = Vec::new();
    for group in &groups {
        for target in group.rests_on.iter().map(|it| &groups[*it]) {
            // Straight down to the end of its own row, so that it crosses no taller neighbour.
            let (x, y, turn) = (group.middle(), group.y + group.height, target.y - ROW_GAP);
            let (to_x, to_y, half) = (target.middle(), target.y, turn + ROW_GAP / 2);
            edges.push(format!(
                "M{x} {y}V{turn}C{x} {half} {to_x} {half} {to_x} {to_y}"
            ));
        }
    }
    let width = groups
        .iter()
        .map(|it| it.x + it.width + 1)
        .max()
        .unwrap_or_default();
    groups.retain(|group| !group.members.is_empty());
    Graph {
        width,
        height,
        boxes: groups,
        edges,
        ..Graph::default()
    }
}

/// Leads an edge that skips rows through an empty group in each, one lane for each target.
fn add_lanes(groups: &mut Vec<Group>) {
    let mut lanes = HashMap::new();
    for index in 0..groups.len() {
        for target in std::mem::take(&mut groups[index].rests_on) {
            let mut next = target;
            for row in groups[target].row + 1..groups[index].row {
                next = *lanes.entry((target, row)).or_insert_with(|| {
                    groups.push(Group {
                        row,
                        rests_on: [next].into(),
                        ..Group::default()
                    });
                    groups.len() - 1
                });
            }
            groups[index].rests_on.insert(next);
        }
    }
}

/// Sets each group of a row as nearly as it can over those that it rests on.
fn place(groups: &mut [Group], row: &mut [usize], top: usize) {
    let wanted = |groups: &[Group], index: usize| {
        let below = &groups[index].rests_on;
        below.iter().map(|it| groups[*it].middle()).sum::<usize>() / below.len().max(1)
    };
    row.sort_by_key(|index| wanted(groups, *index));
    let mut left = 1;
    for &index in row.iter() {
        let x = wanted(groups, index)
            .saturating_sub(groups[index].width / 2)
            .max(left);
        (groups[index].x, groups[index].y) = (x, top);
        left = x + groups[index].width + COLUMN_GAP;
    }
}

impl Group<'_> {
    fn middle(&self) -> usize {
        self.x + self.width / 2
    }
}
