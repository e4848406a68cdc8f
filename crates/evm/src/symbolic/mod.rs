//! One call frame, run on all its paths at once.
//!
//! Paths wait at the nodes of the flow graph and run in its order, so those that meet are merged.
//! No solver is asked: a branch is dropped only when the facts rule it out.

mod arithmetic;
mod copy_loops;
mod forms;
mod frame;
mod instructions;
mod iteration;
mod jumps;
mod lookahead;
mod root_loops;

use std::collections::BTreeMap;
use std::sync::Arc;

use proviso_smt::Term;

use crate::calls::Context;
use crate::flow::{Flow, RECURSION_STEP, Root, Slot};
use crate::{Data, Engine, Exit, GapKind, Host, Outcome, Reverts, State};
use frame::Frame;
pub(crate) use frame::MOST_KEPT_APART;

/// How often a path may take a jump that the graph did not foresee, as through a function pointer.
const MOST_RESTARTS: usize = 256;

struct Run<'a> {
    engine: &'a mut Engine,
    host: &'a mut dyn Host,
    context: &'a Context,
    /// The code, followed in a constructor by its arguments.
    code: Data,
    selector: Option<u32>,
    returned: Vec<Exit>,
    reverted: Vec<Exit>,
    /// Paths that left their graph, with where they go on.
    strays: Vec<(Frame, usize)>,
}

/// The paths in one flow graph.
struct Region {
    flow: Arc<Flow>,
    /// By position: each enclosing loop's header and iteration, and then the node.
    waiting: BTreeMap<Vec<usize>, Vec<Frame>>,
    /// The node that is running, and the paths that are partway through it.
    node: usize,
    running: Vec<(Frame, usize)>,
}

pub(crate) fn run(
    engine: &mut Engine,
    host: &mut dyn Host,
    mut state: State,
    context: &Context,
) -> Outcome {
    let mut code = Data::from(context.code().bytes.clone());
    if let Some(arguments) = &context.constructor_arguments {
        code.append(arguments);
    }
    let head = context
        .message
        .data
        .read(&mut state.facts, Term::from(0), 4);
    let selector = state
        .facts
        .pinned(head)
        .as_usize()
        .map(|selector| selector as u32);
    let strays = vec![(Frame::new(state), 0)];
    let mut run = Run {
        engine,
        host,
        context,
        code,
        selector,
        returned: Vec::new(),
        reverted: Vec::new(),
        strays,
    };
    while let Some((frame, pc)) = run.strays.pop() {
        run.region(frame, pc);
    }
    Outcome {
        returned: Exit::merge_all(run.returned.into_iter()),
        reverted: Exit::merge_all(run.reverted.into_iter()),
    }
}

impl Run<'_> {
    fn region(&mut self, mut frame: Frame, pc: usize) {
        frame.restarts += 1;
        if frame.restarts > MOST_RESTARTS {
            return self.engine.gap(
                &frame.state,
                GapKind::Unsupported,
                "too many computed jumps",
            );
        }
        let code = self.context.code();
        let slot = |term: &Term| match term.as_word().and_then(|word| code.destination(word)) {
            Some(target) => Slot::Label {
                target: target as u32,
                push: None,
            },
            None => Slot::Unknown,
        };
        let flow = code.flow(Root {
            pc,
            stack: frame.stack.iter().map(slot).collect(),
            selector: self.selector,
        });
        let mut region = Region {
            flow,
            waiting: BTreeMap::new(),
            node: 0,
            running: Vec::new(),
        };
        frame.loops.clear();
        self.wait_at(&mut region, frame, 0);
        while let Some((position, frames)) = region.waiting.pop_first() {
            region.node = position[position.len() - 1];
            let pc = region.flow.nodes[region.node].pc;
            self.engine.position = self.context.position(pc);
            let most_apart = match self.engine.depth {
                1 => self.engine.settings.outer_paths,
                _ => MOST_KEPT_APART,
            };
            for mut frame in Frame::merge_all(frames, most_apart) {
                if (self.engine.settings.should_stop)() {
                    self.engine.gap(
                        &frame.state,
                        GapKind::Stopped,
                        "out of time while running the code",
                    );
                } else if region.flow.nodes[region.node].is_open {
                    self.recurse(frame, pc);
                } else {
                    if frame
                        .loops
                        .last()
                        .is_some_and(|pass| pass.header == region.node && pass.iteration == 0)
                    {
                        self.skip_copy_loop(&region, &mut frame)
                            .or_else(|| self.skip_root_loop(&region, &mut frame));
                    }
                    region.running.push((frame, pc));
                }
            }
            while let Some((frame, pc)) = region.running.pop() {
                self.block(&mut region, frame, pc);
            }
        }
    }

    /// Goes deeper into recursion: freely while it is concrete, and otherwise up to the loop bound.
    fn recurse(&mut self, mut frame: Frame, pc: usize) {
        if frame.recursed_on != frame.state.branch {
            frame.recursed_on = frame.state.branch;
            frame.recursion += RECURSION_STEP;
        }
        if frame.recursion > self.engine.settings.loop_bound {
            let detail = format!("recursion can go more than {} calls deep", frame.recursion);
            self.engine.gap(&frame.state, GapKind::LoopBound, detail);
        } else {
            self.strays.push((frame, pc));
        }
    }

    fn keeps_reverts(&self) -> bool {
        self.context.reverts == Reverts::Keep
    }

    fn revert(&mut self, state: State, data: Data) {
        if self.keeps_reverts() {
            self.reverted.push(Exit { state, data });
        }
    }

    /// Halts the executions where the condition fails. Returns whether any go on.
    fn require(&mut self, state: &mut State, condition: Term) -> bool {
        if condition.is_true() {
            return true;
        }
        if let Some(failed) = self
            .keeps_reverts()
            .then(|| state.assuming(!condition))
            .flatten()
        {
            self.revert(failed, Data::default());
        }
        state.assume(condition)
    }
}
