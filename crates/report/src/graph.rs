//! Which property rests on which, laid out in columns with the foundations on the right.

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
const COLUMN_GAP: usize = 70;
const BOX_GAP: usize = 12;
/// Longer names are cut, and shown whole on hovering.
const LONGEST_NAME: usize = 40;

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
    /// Counted from the right.
    #[serde(skip)]
    column: usize,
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

/// Related names tend to differ at their ends.
fn shortened(name: &str) -> String {
    let letters = Vec::from_iter(name.chars());
    if letters.len() <= LONGEST_NAME {
        return name.into();
    }
    let (start, end) = (
        &letters[..LONGEST_NAME / 2 - 1],
        &letters[letters.len() - LONGEST_NAME / 2..],
    );
    start.iter().chain(&['…']).chain(end).collect()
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
        let columns = group
            .rests_on
            .iter()
            .map(|it: &usize| merged[*it].column + 1);
        group.column = columns.max().unwrap_or_default();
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
    let mut columns = vec![
        Vec::new();
        groups
            .iter()
            .map(|it| it.column + 1)
            .max()
            .unwrap_or_default()
    ];
    for (index, group) in groups.iter().enumerate() {
        columns[group.column].push(index);
    }
    // What is never needed goes last, out of the way of the lines.
    let first_user = |index: &usize| {
        groups
            .iter()
            .position(|it| it.rests_on.contains(index))
            .unwrap_or(usize::MAX)
    };
    columns[0].sort_by_cached_key(first_user);
    let widest = |column: &Vec<usize>| {
        column
            .iter()
            .map(|it| groups[*it].width)
            .max()
            .unwrap_or_default()
    };
    let widths = Vec::from_iter(columns.iter().map(widest));
    let width = widths.iter().sum::<usize>() + COLUMN_GAP * (columns.len() - 1) + 2;
    let mut right = width - 1;
    for (column, width) in columns.iter_mut().zip(widths) {
        place(&mut groups, column, right - width, width);
        right = (right - width).saturating_sub(COLUMN_GAP);
    }
    let mut edges = Vec::new();
    for group in &groups {
        // A lane has no box, so its line runs through the column.
        let turn = group.x + group.width;
        let start = if group.members.is_empty() {
            group.x
        } else {
            turn
        };
        for target in group.rests_on.iter().map(|it| &groups[*it]) {
            let (y, half, to_x, to_y) = (
                group.middle(),
                turn + COLUMN_GAP / 2,
                target.x,
                target.middle(),
            );
            let head = if target.members.is_empty() {
                ""
            } else {
                "m-6 -4l6 4l-6 4"
            };
            edges.push(format!(
                "M{start} {y}H{turn}C{half} {y} {half} {to_y} {to_x} {to_y}{head}"
            ));
        }
    }
    let height = groups
        .iter()
        .map(|it| it.y + it.height + 1)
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

/// Leads an edge that skips columns through an empty group in each, one lane for each target.
fn add_lanes(groups: &mut Vec<Group>) {
    let mut lanes = HashMap::new();
    for index in 0..groups.len() {
        for target in std::mem::take(&mut groups[index].rests_on) {
            let mut next = target;
            for column in groups[target].column + 1..groups[index].column {
                next = *lanes.entry((target, column)).or_insert_with(|| {
                    groups.push(Group {
                        column,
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

/// Sets each group of a column as nearly as it can beside those that it rests on.
fn place(groups: &mut [Group], column: &mut [usize], left: usize, width: usize) {
    let wanted = |groups: &[Group], index: usize| {
        let needed = &groups[index].rests_on;
        needed.iter().map(|it| groups[*it].middle()).sum::<usize>() / needed.len().max(1)
    };
    column.sort_by_key(|index| wanted(groups, *index));
    let mut top = 1;
    for &index in column.iter() {
        let y = wanted(groups, index)
            .saturating_sub(groups[index].height / 2)
            .max(top);
        let group = &mut groups[index];
        (group.x, group.y, group.width) = (left, y, width);
        top = y + group.height + BOX_GAP;
    }
}

impl Group<'_> {
    fn middle(&self) -> usize {
        self.y + self.height / 2
    }
}
