//! Branches, and the bounds on loops.

use proviso_smt::Term;

use super::frame::{Frame, Pass};
use super::{Region, Run};
use crate::environment::Stop;
use crate::flow::Node;
use crate::{Data, GapKind};

/// No loop runs longer than this, even with a concrete trip count.
const MOST_ITERATIONS: usize = 10_000;

impl Run<'_> {
    /// The position that a jump goes to; `None` if it is no destination.
    pub(super) fn destination(&self, frame: &Frame, target: Term) -> Result<Option<usize>, Stop> {
        let facts = &frame.state.facts;
        let target = facts.pinned(facts.chosen(target));
        match (target.as_word(), target.as_choice()) {
            (Some(word), _) => Ok(self.context.code().destination(word)),
            (_, Some((condition, ..))) => Err(Stop::Split(condition)),
            _ => Err(Stop::Unsupported(
                "a jump to an unknown position, as through a stored function pointer".into(),
            )),
        }
    }

    pub(super) fn jump(&mut self, region: &mut Region, frame: Frame, pc: Option<usize>) {
        match pc.map(|pc| (pc, region.flow.successor(region.node, pc))) {
            None => self.revert(frame.state, Data::default()),
            Some((_, Some(node))) => self.wait_at(region, frame, node),
            Some((pc, None)) => self.strays.push((frame, pc)),
        }
    }

    pub(super) fn wait_at(&mut self, region: &mut Region, mut frame: Frame, index: usize) {
        let node = &region.flow.nodes[index];
        if !node.may_succeed && !self.keeps_reverts() {
            return;
        }
        let pass = |&header: &usize| match frame.loops.iter().find(|pass| pass.header == header) {
            Some(pass) if header == index => Pass {
                header,
                iteration: pass.iteration + 1,
                is_tested: false,
            },
            Some(pass) => *pass,
            None => Pass {
                header,
                iteration: 0,
                is_tested: false,
            },
        };
        frame.loops = node.loops.iter().map(pass).collect();
        if frame
            .loops
            .iter()
            .any(|pass| pass.iteration > MOST_ITERATIONS)
        {
            let detail = format!("a loop runs more than {MOST_ITERATIONS} times");
            return self.engine.gap(&frame.state, GapKind::LoopBound, detail);
        }
        let passes = frame
            .loops
            .iter()
            .flat_map(|pass| [pass.header, pass.iteration]);
        region
            .waiting
            .entry(passes.chain([index]).collect())
            .or_default()
            .push(frame);
    }

    /// Sends the executions where the condition holds to the first position, and the rest to the second.
    pub(super) fn branch(
        &mut self,
        region: &mut Region,
        mut frame: Frame,
        condition: Term,
        targets: [Option<usize>; 2],
    ) {
        let flow = region.flow.clone();
        let nodes = targets.map(|pc| {
            flow.successor(region.node, pc?)
                .map(|node| &flow.nodes[node])
        });
        let may_succeed =
            [0, 1].map(|side| nodes[side].map_or(targets[side].is_some(), |node| node.may_succeed));
        if frame.leaves_loop {
            frame.leaves_loop = false;
            let header = frame.loops.last().map(|pass| pass.header);
            let stays = nodes[0]
                .zip(header)
                .is_some_and(|(node, header)| node.loops.contains(&header));
            return self.jump(region, frame, targets[usize::from(stays)]);
        }
        let cut = self.side_past_bound(&mut frame, condition, nodes);
        frame.compared_unknowns = false;
        let frames = match condition.as_bool() {
            Some(true) => [Some(frame), None],
            Some(false) => [None, Some(frame)],
            None if may_succeed[0] == may_succeed[1] => {
                let (yes, no) = frame.state.clone().fork(condition);
                [yes, no].map(|state| state.map(|state| frame.with_state(state)))
            }
            // A test whose other side can only revert is a guard, and selects no merged value.
            None => {
                let passes = if may_succeed[0] {
                    condition
                } else {
                    !condition
                };
                let failed = self
                    .keeps_reverts()
                    .then(|| frame.state.assuming(!passes))
                    .flatten();
                let failed = failed.map(|state| frame.with_state(state));
                let passed = frame.state.assume(passes).then_some(frame);
                if may_succeed[0] {
                    [passed, failed]
                } else {
                    [failed, passed]
                }
            }
        };
        for (side, frame) in frames.into_iter().enumerate() {
            match frame {
                Some(frame) if cut == Some(side) => {
                    self.engine.past_loop_bound(&frame.state, "a loop")
                }
                Some(frame) => self.jump(region, frame, targets[side]),
                None => {}
            }
        }
    }

    /// If this is a loop's exit test and the loop has used up its bound, the side that stays in it.
    fn side_past_bound(
        &self,
        frame: &mut Frame,
        condition: Term,
        nodes: [Option<&Node>; 2],
    ) -> Option<usize> {
        let nodes = [nodes[0]?, nodes[1]?];
        let settings = &self.engine.settings;
        // `optimistic_loop` also drops long runs that the facts force, as Certora does.
        let is_unknown =
            condition.as_bool().is_none() || settings.optimistic_loops && frame.compared_unknowns;
        let mut cut = None;
        for pass in frame.loops.iter_mut().filter(|pass| !pass.is_tested) {
            let stays = nodes.map(|node| node.loops.contains(&pass.header));
            let staying = usize::from(stays[1]);
            // An overflow check also leaves the loop, but it is not the loop's own test.
            if stays[0] != stays[1] && nodes[1 - staying].may_succeed >= nodes[staying].may_succeed
            {
                pass.is_tested = true;
                if is_unknown && pass.iteration >= settings.loop_bound {
                    cut = Some(staying);
                }
            }
        }
        cut
    }
}
