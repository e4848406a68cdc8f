//! The control-flow graph, with internal calls unfolded.
//!
//! A node is a position together with the return addresses on the stack. Running nodes in reverse
//! post-order brings all the paths into a node together before it runs, so they can be merged.

mod block;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::Code;
pub(crate) use block::Slot;
use block::{Ending, Site};

/// Past this size the graph is left open, to be continued from the states that get there.
const MOST_NODES: usize = 100_000;
/// How many more times than at the root one return address may be on the stack.
pub(crate) const RECURSION_STEP: usize = 3;

/// Where exploring starts.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Root {
    pub(crate) pc: usize,
    pub(crate) stack: Vec<Slot>,
    /// The first four bytes of calldata, which keep the other methods out of the graph.
    pub(crate) selector: Option<u32>,
}

/// Nodes in reverse post-order, the root first.
pub(crate) struct Flow {
    pub(crate) nodes: Vec<Node>,
}

#[derive(Default)]
pub(crate) struct Node {
    pub(crate) pc: usize,
    pub(crate) successors: Vec<usize>,
    /// Whether some path from here might not revert.
    pub(crate) may_succeed: bool,
    /// Whether exploring stopped here, in recursion or at the size limit.
    pub(crate) is_open: bool,
    /// The headers of the loops around this node, outermost first.
    pub(crate) loops: Vec<usize>,
}

impl Flow {
    pub(crate) fn explore(code: &Code, root: &Root) -> Self {
        // Only pushes that are jumped to name a node. Other constants would keep paths apart.
        let mut jumped_to = FxHashSet::default();
        search(code, root, None, &mut jumped_to);
        let mut nodes = search(code, root, Some(&jumped_to), &mut FxHashSet::default());
        let mut predecessors = vec![Vec::new(); nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            node.successors
                .iter()
                .for_each(|&next| predecessors[next].push(index));
        }
        let ends = (0..nodes.len())
            .filter(|&index| nodes[index].may_succeed)
            .collect();
        for index in ancestors(&predecessors, ends, |_| true) {
            nodes[index].may_succeed = true;
        }
        for header in 0..nodes.len() {
            let latches: Vec<usize> = predecessors[header]
                .iter()
                .copied()
                .filter(|&p| p >= header)
                .collect();
            if !latches.is_empty() {
                let body = ancestors(&predecessors, latches, |index| index > header);
                body.into_iter()
                    .chain([header])
                    .for_each(|index| nodes[index].loops.push(header));
            }
        }
        Self { nodes }
    }

    pub(crate) fn successor(&self, node: usize, pc: usize) -> Option<usize> {
        self.nodes[node]
            .successors
            .iter()
            .copied()
            .find(|&next| self.nodes[next].pc == pc)
    }
}

/// The allowed nodes from which one of `pending` can be reached through allowed nodes.
fn ancestors(
    predecessors: &[Vec<usize>],
    mut pending: Vec<usize>,
    allowed: impl Fn(usize) -> bool,
) -> FxHashSet<usize> {
    let mut found = FxHashSet::default();
    while let Some(index) = pending.pop() {
        if allowed(index) && found.insert(index) {
            pending.extend(&predecessors[index]);
        }
    }
    found
}

fn search(
    code: &Code,
    root: &Root,
    tracked: Option<&FxHashSet<u32>>,
    jumped_to: &mut FxHashSet<u32>,
) -> Vec<Node> {
    let start = Site {
        pc: root.pc,
        stack: root.stack.clone(),
    };
    let deepest = start.repeats() + RECURSION_STEP;
    let mut numbers: FxHashMap<Site, usize> = FxHashMap::default();
    let (mut nodes, mut finished) = (Vec::<Node>::new(), Vec::new());
    // Each entry is a node being visited and the sites that it has yet to lead to.
    let mut trail: Vec<(Option<usize>, Vec<Site>)> = vec![(None, vec![start])];
    while let Some((parent, sites)) = trail.last_mut() {
        let parent = *parent;
        let Some(site) = sites.pop() else {
            finished.extend(parent);
            trail.pop();
            continue;
        };
        let number = numbers.get(&site).copied().unwrap_or_else(|| {
            let is_open = nodes.len() >= MOST_NODES || site.repeats() > deepest;
            let Ending { next, may_succeed } = if is_open {
                Ending::UNKNOWN
            } else {
                site.run(code, root.selector, tracked, jumped_to)
            };
            nodes.push(Node {
                pc: site.pc,
                may_succeed,
                is_open,
                ..Node::default()
            });
            trail.push((Some(nodes.len() - 1), next));
            numbers.insert(site, nodes.len() - 1);
            nodes.len() - 1
        });
        if let Some(parent) = parent {
            nodes[parent].successors.push(number);
        }
    }
    let mut rank = vec![0; nodes.len()];
    finished
        .iter()
        .rev()
        .enumerate()
        .for_each(|(position, &number)| rank[number] = position);
    let ranked = finished.iter().rev().map(|&number| {
        let mut node = std::mem::take(&mut nodes[number]);
        node.successors
            .iter_mut()
            .for_each(|next| *next = rank[*next]);
        node
    });
    ranked.collect()
}
