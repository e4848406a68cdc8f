//! The stack and memory of one path.

use std::collections::BTreeMap;

use proviso_smt::{Linear, SquareRoots, Term, WideProducts};

use crate::buffer::Buffer;
use crate::state::Decision;
use crate::{Data, State};

/// Where Solidity keeps the start of free memory.
pub(super) const FREE_POINTER: usize = 0x40;
/// Paths that are better kept apart are merged after all when more than this many meet.
pub(crate) const MOST_KEPT_APART: usize = 4;
pub(super) const ONLY_FORM: (usize, usize) = (0, 1);

#[derive(Clone)]
pub(super) struct Frame {
    pub(super) state: State,
    pub(super) stack: Vec<Term>,
    pub(super) memory: Buffer,
    pub(super) return_data: Data,
    pub(super) wide_products: WideProducts,
    pub(super) square_roots: SquareRoots,
    /// The loops around the current node, outermost first.
    pub(super) loops: Vec<Pass>,
    /// Whether a loop was run in one step, so that its next test is sure to leave it.
    pub(super) leaves_loop: bool,
    /// Whether the latest comparison had an operand that was not constant.
    pub(super) compared_unknowns: bool,
    /// Where calls failed. Such a path usually reverts soon, so it is not worth merging.
    pub(super) failed_calls: Vec<usize>,
    /// Which forms of the replies this path is for, and out of how many. Two forms are never merged.
    pub(super) form: (usize, usize),
    pub(super) restarts: usize,
    /// The depth of recursion that was not concrete, and the branch at its last step.
    pub(super) recursion: usize,
    pub(super) recursed_on: Decision,
}

/// One iteration of a loop.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub(super) header: usize,
    pub(super) iteration: usize,
    /// Whether this iteration has had its first chance to leave the loop.
    pub(super) is_tested: bool,
}

impl Frame {
    pub(super) fn new(state: State) -> Self {
        Self {
            recursed_on: state.branch,
            state,
            stack: Vec::new(),
            memory: Buffer::default(),
            return_data: Data::default(),
            wide_products: WideProducts::default(),
            square_roots: SquareRoots::default(),
            loops: Vec::new(),
            leaves_loop: false,
            compared_unknowns: false,
            failed_calls: Vec::new(),
            form: ONLY_FORM,
            restarts: 0,
            recursion: 0,
        }
    }

    pub(super) fn with_state(&self, state: State) -> Self {
        Self {
            state,
            ..self.clone()
        }
    }

    /// Merges the paths that wait at one node. Declining to merge is always sound.
    pub(super) fn merge_all(frames: Vec<Frame>, most_apart: usize) -> Vec<Frame> {
        if frames.len() == 1 || frames.iter().any(|frame| frame.leaves_loop) {
            return frames;
        }
        let mut by_form: BTreeMap<_, Vec<Frame>> = BTreeMap::new();
        for frame in frames {
            by_form.entry(frame.form).or_default().push(frame);
        }
        let merged = |frames| Frame::merge_alike(frames, most_apart);
        by_form.into_values().flat_map(merged).collect()
    }

    fn merge_alike(frames: Vec<Frame>, most_apart: usize) -> Vec<Frame> {
        let mut groups: Vec<(Term, Frame)> = Vec::new();
        for mut frame in frames.into_iter().rev() {
            let free = frame.free_pointer();
            match groups
                .iter()
                .position(|(p, other)| *p == free && other.failed_calls == frame.failed_calls)
            {
                Some(index) => {
                    let (_, later) = groups.remove(index);
                    groups.insert(index, (free, frame.merge(later, [free; 2])));
                }
                None => groups.push((free, frame)),
            }
        }
        // Paths on which the same calls failed are the first to be merged, as they fare alike.
        let mut kinds: Vec<Vec<(Term, Frame)>> = Vec::new();
        for (free, frame) in groups {
            let is_alike =
                |kind: &&mut Vec<(Term, Frame)>| kind[0].1.failed_calls == frame.failed_calls;
            match kinds.iter_mut().find(is_alike) {
                Some(kind) => kind.push((free, frame)),
                None => kinds.push(vec![(free, frame)]),
            }
        }
        if kinds.len() > MOST_KEPT_APART {
            kinds = vec![kinds.into_iter().flatten().collect()];
        }
        let paths = kinds
            .into_iter()
            .flat_map(|kind| Frame::merge_if_many(kind, most_apart));
        paths.map(|(_, frame)| frame).collect()
    }

    fn merge_if_many(groups: Vec<(Term, Frame)>, most_apart: usize) -> Vec<(Term, Frame)> {
        if groups.len() <= most_apart {
            return groups;
        }
        let merged = groups
            .into_iter()
            .reduce(|(later_free, later), (free, frame)| {
                let mut merged = frame.merge(later, [free, later_free]);
                (merged.free_pointer(), merged)
            });
        merged.into_iter().collect()
    }

    fn free_pointer(&mut self) -> Term {
        let pointer = self
            .memory
            .read(&mut self.state.facts, Term::from(FREE_POINTER), 32);
        let pointer = self.state.facts.refresh(pointer);
        self.state.facts.pinned(pointer)
    }

    fn merge(mut self, other: Frame, [free, other_free]: [Term; 2]) -> Frame {
        let (mut state, join) = self.state.merge(other.state);
        for (own, &others) in self.stack.iter_mut().zip(&other.stack) {
            *own = join.value(&mut state, *own, others);
        }
        self.memory = self.memory.merge(&join, &other.memory);
        if free == other_free {
            self.memory.write(Term::from(FREE_POINTER), 32, free);
        } else {
            // What the two pointers share stays outside the choice, so that it can cancel later.
            let (a, b) = (Linear::of(free), Linear::of(other_free));
            let terms = a
                .terms
                .iter()
                .filter(|term| b.terms.contains(term))
                .cloned()
                .collect();
            let shared = Term::from(Linear {
                constant: a.constant.min(b.constant),
                terms,
            });
            let pointer = shared + join.value(&mut state, free - shared, other_free - shared);
            self.memory.write(Term::from(FREE_POINTER), 32, pointer);
        }
        self.return_data = self
            .return_data
            .merge(&join, &mut state, &other.return_data);
        self.wide_products.join(&other.wide_products);
        self.square_roots.join(&other.square_roots);
        for (own, others) in self.loops.iter_mut().zip(&other.loops) {
            own.is_tested &= others.is_tested;
        }
        Frame {
            state,
            compared_unknowns: self.compared_unknowns || other.compared_unknowns,
            failed_calls: if self.failed_calls == other.failed_calls {
                self.failed_calls
            } else {
                Vec::new()
            },
            restarts: self.restarts.max(other.restarts),
            recursion: self.recursion.max(other.recursion),
            ..self
        }
    }
}
