//! One iteration of a loop, traced on a stack of placeholders to see what all iterations do.

use proviso_smt::{Facts, Interval, Term};
use revm::bytecode::opcode::*;

use super::{Region, Run};

const MOST_INSTRUCTIONS: usize = 300;

pub(super) struct Iteration {
    pub(super) stack: Vec<Term>,
    /// The loop goes on while the first is less than the second. Equal will do if the flag is set.
    pub(super) test: (Term, Term, bool),
}

pub(super) fn placeholder(name: &str, width: u32) -> Term {
    Term::variable(format!("loop {name}"), Interval::unsigned(width))
}

impl Run<'_> {
    /// Goes from the header back to it, if there is only one way and it begins with the exit test.
    /// `operate` gives the result, if any, of each instruction that is not control or that test.
    pub(super) fn trace_iteration(
        &self,
        region: &Region,
        slots: &[Term],
        mut operate: impl FnMut(u8, &[Term]) -> Option<Option<Term>>,
    ) -> Option<Iteration> {
        let (code, nodes) = (self.context.code(), &region.flow.nodes);
        let (mut node, mut pc) = (region.node, nodes[region.node].pc);
        let (mut stack, mut comparison, mut test) = (slots.to_vec(), None, None);
        let less = placeholder("comparison", 1);
        for _ in 0..MOST_INSTRUCTIONS {
            let instruction = code.at(pc);
            let (opcode, height, mut next) = (instruction.opcode, stack.len(), None);
            let kept = height.checked_sub(OpCode::info_by_op(opcode)?.inputs().into())?;
            match opcode {
                JUMPDEST if pc != nodes[node].pc => next = Some(pc),
                DUP1..=DUP16 => stack.push(stack[kept]),
                SWAP1..=SWAP16 => stack.swap(kept, height - 1),
                PUSH0..=PUSH32 => stack.push(Term::word(instruction.pushed?)),
                _ => match (opcode, &stack.drain(kept..).rev().collect::<Vec<_>>()[..]) {
                    (JUMPDEST | POP, _) => {}
                    (JUMP, &[target]) => next = Some(target.as_usize()?),
                    // The executor takes the first test that it meets to be the exit.
                    (JUMPI, &[target, flag]) if test.is_some() => {
                        let jumps = Facts::default().is_nonzero(flag).as_bool()?;
                        next = Some(if jumps { target.as_usize()? } else { pc + 1 });
                    }
                    (JUMPI, &[target, flag]) => {
                        let sides = [target.as_usize()?, pc + 1];
                        let stays = sides.map(|pc| {
                            region
                                .flow
                                .successor(node, pc)
                                .map(|next| nodes[next].loops.contains(&region.node))
                        });
                        let jumps = stays[0].zip(stays[1]).filter(|(a, b)| a != b)?.0;
                        let (flag, is_less) = (flag.as_flag()?, less.as_flag()?);
                        let ((a, b), staying) = (comparison?, if jumps { flag } else { !flag });
                        test = Some(if staying == is_less {
                            (a, b, false)
                        } else {
                            (staying == !is_less).then_some((b, a, true))?
                        });
                        next = Some(sides[usize::from(!jumps)]);
                    }
                    (LT, &[a, b]) | (GT, &[b, a])
                        if comparison.is_none() && !(a - b).is_int_constant() =>
                    {
                        comparison = Some((a, b));
                        stack.push(less);
                    }
                    (MULMOD, _) => return None,
                    (_, operands) => stack.extend(operate(opcode, operands)?),
                },
            }
            pc = next.unwrap_or(instruction.next);
            if next.is_some() {
                node = region.flow.successor(node, pc)?;
                if node == region.node {
                    let test = test.filter(|_| stack.len() == slots.len())?;
                    return Some(Iteration { stack, test });
                }
            }
        }
        None
    }
}
