//! What follows an instruction that only computes a word.

use proviso_smt::{Term, power_of_two};
use revm::bytecode::opcode::*;

use super::Run;
use super::frame::Frame;
use crate::Origin;

/// How many return addresses are remembered with an operation.
const CALLERS: usize = 6;

impl Run<'_> {
    /// The result, or a simpler term for it if it is a known step of a square root.
    pub(super) fn computed(
        &mut self,
        frame: &mut Frame,
        (pc, opcode): (usize, u8),
        operands: &[Term],
        result: Term,
    ) -> Term {
        if result.is_int_constant() {
            return result;
        }
        self.note_if_hard(frame, (pc, opcode), operands, result);
        let (facts, roots) = (&mut frame.state.facts, &mut frame.square_roots);
        let halved = match (opcode, operands) {
            (SHR, &[by, sum]) if by.as_usize() == Some(1) => sum,
            (DIV, &[sum, by]) if by.as_int() == Some(power_of_two(1)) => sum,
            (DIV, &[x, z]) => return roots.divided(facts, [x, z], result).unwrap_or(result),
            _ => return result,
        };
        roots.halved(facts, halved, result).map_or(result, |root| {
            frame.state.assume(root.definition());
            root.estimate()
        })
    }

    fn note_if_hard(
        &mut self,
        frame: &Frame,
        (pc, opcode): (usize, u8),
        operands: &[Term],
        result: Term,
    ) {
        let is_unknown = |index: usize| !operands[index].is_int_constant();
        let name = match opcode {
            MUL | MULMOD if is_unknown(0) && is_unknown(1) => "multiplication",
            DIV | SDIV if is_unknown(1) => "division",
            MOD | SMOD if is_unknown(1) => "remainder",
            MULMOD | ADDMOD if is_unknown(2) => "remainder",
            AND | OR | XOR if is_unknown(0) && is_unknown(1) => "bit operation",
            EXP => "power",
            _ => return,
        };
        let Some((account, _)) = self.context.position(pc) else {
            return;
        };
        let code = self.context.code();
        // A call jumps away, and comes back just after that jump.
        let return_address = |word: &Term| {
            let target = code.destination(word.as_word()?)?;
            (code.at(target.checked_sub(1)?).opcode == JUMP).then_some(target)
        };
        let callers = frame.stack.iter().rev().filter_map(return_address);
        let positions = [pc].into_iter().chain(callers.take(CALLERS)).collect();
        self.engine
            .note_operation(result, name, Origin::Code(account, positions));
    }
}
