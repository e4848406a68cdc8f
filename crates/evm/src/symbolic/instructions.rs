//! The instructions of one basic block.

use std::ops::ControlFlow;

use proviso_smt::{BitOp, Facts, Interval, Term, WideProducts, power_of_two};
use revm::bytecode::opcode::*;

use super::frame::{FREE_POINTER, Frame, ONLY_FORM};
use super::lookahead::used_bits;
use super::{Region, Run};
use crate::buffer::Buffer;
use crate::calls::CallSite;
use crate::environment::{Stop, is_environmental, is_observed};
use crate::{Data, Exit, GapKind};

const STACK_LIMIT: usize = 1024;
/// Touching memory past two to this power runs out of gas under any limit.
const ADDRESS_BITS: u32 = 64;

/// How a block ends.
enum Ending {
    Jump(Option<usize>),
    Branch(Term, [Option<usize>; 2]),
    Call(CallSite),
    Return(Data),
    Revert(Data),
}

impl Run<'_> {
    pub(super) fn block(&mut self, region: &mut Region, mut frame: Frame, mut pc: usize) {
        let (code, start) = (self.context.code(), region.flow.nodes[region.node].pc);
        let mut operands = Vec::new();
        loop {
            let instruction = code.at(pc);
            let opcode = instruction.opcode;
            let count = OpCode::info_by_op(opcode).map(|info| usize::from(info.inputs()));
            let height = frame.stack.len();
            let Some(kept) = count
                .and_then(|count| height.checked_sub(count))
                .filter(|_| height <= STACK_LIMIT)
            else {
                return self.revert(frame.state, Data::default());
            };
            match opcode {
                JUMPDEST if pc != start => return self.jump(region, frame, Some(pc)),
                JUMPDEST | POP => frame.stack.truncate(kept),
                DUP1..=DUP16 => frame.stack.push(frame.stack[kept]),
                SWAP1..=SWAP16 => frame.stack.swap(kept, height - 1),
                PUSH0..=PUSH32 => frame.stack.push(match instruction.pushed {
                    Some(value) => Term::word(value),
                    None => self.engine.fill_blank(
                        &mut frame.state,
                        self.context.owner,
                        &code.blanks[&(pc + 1)],
                    ),
                }),
                _ => {
                    operands.clear();
                    let facts = &mut frame.state.facts;
                    operands.extend(
                        frame
                            .stack
                            .drain(kept..)
                            .rev()
                            .map(|word| current(facts, word)),
                    );
                    self.engine.position = self.context.position(pc);
                    match self.operate(&mut frame, pc, opcode, &operands) {
                        _ if frame.state.is_dead() => return,
                        Ok(ControlFlow::Continue(result)) => frame.stack.extend(result),
                        Ok(ControlFlow::Break(ending)) => {
                            return self.end(region, frame, pc, ending, &operands);
                        }
                        Err(stop) => return self.stop(region, frame, pc, stop, &operands),
                    }
                }
            }
            pc = instruction.next;
        }
    }

    fn end(
        &mut self,
        region: &mut Region,
        frame: Frame,
        pc: usize,
        ending: Ending,
        operands: &[Term],
    ) {
        match ending {
            Ending::Jump(target) => self.jump(region, frame, target),
            Ending::Branch(condition, targets) => self.branch(region, frame, condition, targets),
            Ending::Call(site) => self.call(region, frame, pc, &site, operands),
            Ending::Return(data) => self.returned.push(Exit {
                state: frame.state,
                data,
            }),
            Ending::Revert(data) => self.revert(frame.state, data),
        }
    }

    fn stop(
        &mut self,
        region: &mut Region,
        mut frame: Frame,
        pc: usize,
        stop: Stop,
        operands: &[Term],
    ) {
        match stop {
            Stop::Fault => self.revert(frame.state, Data::default()),
            Stop::Unsupported(what) => self.engine.gap(&frame.state, GapKind::Unsupported, what),
            Stop::Split(condition) if frame.state.facts.decide(condition).as_bool().is_some() => {
                self.engine.gap(
                    &frame.state,
                    GapKind::Unsupported,
                    "an operand that no case split settles",
                );
            }
            Stop::Split(condition) => {
                frame.stack.extend(operands.iter().rev());
                let (yes, no) = frame.state.clone().fork(condition);
                region.running.extend(
                    yes.into_iter()
                        .chain(no)
                        .map(|state| (frame.with_state(state), pc)),
                );
            }
        }
    }

    fn operate(
        &mut self,
        frame: &mut Frame,
        pc: usize,
        opcode: u8,
        operands: &[Term],
    ) -> Result<ControlFlow<Ending, Option<Term>>, Stop> {
        if let LT..=EQ = opcode {
            frame.compared_unknowns = !operands.iter().all(|operand| operand.is_int_constant());
        }
        if let Some(result) = compute(
            &mut frame.state.facts,
            &mut frame.wide_products,
            opcode,
            operands,
        ) {
            let result = self.computed(frame, (pc, opcode), operands, result);
            return Ok(ControlFlow::Continue(Some(result)));
        }
        let context = self.context;
        if is_observed(opcode) {
            let size = (opcode == CODESIZE).then(|| self.code.length());
            let values: Vec<Term> = operands.iter().copied().chain(size).collect();
            self.host.instruction(
                self.engine,
                &mut frame.state,
                &context.message,
                opcode,
                &values,
            );
        }
        let ending = match (opcode, operands) {
            (JUMP, &[target]) => Ending::Jump(self.destination(frame, target)?),
            (JUMPI, &[target, flag]) => {
                frame.compared_unknowns |= !flag.is_int_constant();
                let condition = frame.state.facts.is_nonzero(flag);
                let target = if condition.is_false() && !target.is_int_constant() {
                    None
                } else {
                    self.destination(frame, target)?
                };
                Ending::Branch(condition, [target, Some(pc + 1)])
            }
            (STOP, _) => Ending::Return(Data::default()),
            (RETURN, &[at, length]) => Ending::Return(self.read_area(frame, [at, length])),
            (REVERT, &[at, length]) => Ending::Revert(self.read_area(frame, [at, length])),
            (INVALID, _) => return Err(Stop::Fault),
            (SELFDESTRUCT, &[heir]) => {
                self.engine.self_destruct(&mut frame.state, context, heir)?;
                Ending::Return(Data::default())
            }
            _ if CallSite::is_call(opcode) => {
                let site = CallSite::new(&mut frame.state, opcode, operands);
                match site.target().as_choice() {
                    Some((condition, ..)) if self.may_be_account(site.target(), 4) => {
                        return Err(Stop::Split(condition));
                    }
                    _ => Ending::Call(site),
                }
            }
            _ => {
                return self
                    .access(frame, pc, opcode, operands)
                    .map(ControlFlow::Continue);
            }
        };
        Ok(ControlFlow::Break(ending))
    }

    fn may_be_account(&self, target: Term, depth: usize) -> bool {
        match target.as_choice().filter(|_| depth > 0) {
            Some((_, a, b)) => {
                self.may_be_account(a, depth - 1) || self.may_be_account(b, depth - 1)
            }
            None => self
                .engine
                .accounts
                .iter()
                .any(|account| account.address == target),
        }
    }

    /// Instructions on memory, data and the world.
    fn access(
        &mut self,
        frame: &mut Frame,
        pc: usize,
        opcode: u8,
        operands: &[Term],
    ) -> Result<Option<Term>, Stop> {
        let (context, word) = (self.context, Term::from(32));
        let calldata = &context.message.data;
        match (opcode, operands) {
            (PC, _) => return Ok(Some(Term::from(pc))),
            (CALLDATASIZE, _) => return Ok(Some(frame.state.facts.chosen(calldata.length()))),
            (CODESIZE, _) => return Ok(Some(self.code.length())),
            (RETURNDATASIZE, _) => return Ok(Some(frame.return_data.length())),
            (CALLDATALOAD, &[at]) => {
                return Ok(Some(calldata.read(&mut frame.state.facts, at, 32)));
            }
            (MLOAD, &[at]) => {
                let [at, _] = self.area(frame, [at, word]);
                let word = frame.memory.read(&mut frame.state.facts, at, 32);
                // After a call, the free pointer moves by the reply's size, which a later test fixes.
                let is_pointer = at.as_usize() == Some(FREE_POINTER);
                return Ok(Some(if is_pointer {
                    frame.state.facts.pinned(word)
                } else {
                    word
                }));
            }
            (KECCAK256, &[at, length]) => {
                let data = self.read_area(frame, [at, length]);
                return Ok(Some(self.engine.hash(&mut frame.state, &data)));
            }
            (MSTORE, &[at, value]) => {
                let [at, _] = self.area(frame, [at, word]);
                frame.memory.write(at, 32, value);
            }
            (MSTORE8, &[at, value]) => {
                let [at, _] = self.area(frame, [at, Term::from(1)]);
                frame
                    .memory
                    .write(at, 1, frame.state.facts.bits(value, 0, 8));
            }
            (RETURNDATACOPY, &[at, from, length]) => {
                let [from, length] = [from, length].map(|term| frame.state.facts.unpacked(term));
                self.require(
                    &mut frame.state,
                    (from + length).le(frame.return_data.length()),
                );
                let [at, length] = self.area(frame, [at, length]);
                frame
                    .memory
                    .copy_inside(at, length, &frame.return_data, from);
            }
            (CALLDATACOPY | CODECOPY | MCOPY, &[at, from, length]) => {
                let from = frame.state.facts.unpacked(from);
                let source = match opcode {
                    // Compilers clear memory by copying from past the end.
                    CALLDATACOPY if from == calldata.length() => Buffer::default(),
                    CODECOPY if from == self.code.length() => Buffer::default(),
                    CALLDATACOPY => calldata.buffer.clone(),
                    CODECOPY => self.own_code(frame, from, length).buffer,
                    _ => {
                        self.area(frame, [from, length]);
                        frame.memory.clone()
                    }
                };
                let [at, length] = self.area(frame, [at, length]);
                frame.memory.copy(at, length, &source, from);
            }
            (EXTCODECOPY, &[account, at, from, length]) => {
                let state = &mut frame.state;
                let code = self.engine.external_code(self.host, state, account)?;
                let from = state.facts.unpacked(from);
                let [at, length] = self.area(frame, [at, length]);
                frame.memory.copy(at, length, &code.buffer, from);
            }
            _ if is_environmental(opcode) => {
                if let LOG0..=LOG4 = opcode {
                    self.area(frame, [operands[0], operands[1]]);
                } else if matches!(opcode, SLOAD | SSTORE) && !operands[0].range().fits(128) {
                    remember_scratch_hash(frame, operands[0]);
                }
                let used = || used_bits(context.code(), pc, &frame.stack);
                return self.engine.environmental(
                    self.host,
                    &mut frame.state,
                    context,
                    opcode,
                    operands,
                    &used,
                );
            }
            _ => {
                return Err(Stop::Unsupported(format!(
                    "the {} instruction",
                    OpCode::name_by_op(opcode)
                )));
            }
        }
        Ok(None)
    }

    /// The running code, with the blanks filled in that a copy of these bytes may reach.
    fn own_code(&mut self, frame: &mut Frame, from: Term, length: Term) -> Data {
        let wanted = match (from.as_usize(), length.as_usize()) {
            (Some(from), Some(length)) => from..from.saturating_add(length),
            (from, _) => from.unwrap_or(0)..usize::MAX,
        };
        let (mut data, context) = (self.code.clone(), self.context);
        self.engine.fill_blanks(
            &mut frame.state,
            context.owner,
            context.code(),
            wanted,
            &mut data,
        );
        data
    }

    /// An address and a length, after halting the executions where they are impossibly large.
    pub(super) fn area(&mut self, frame: &mut Frame, area: [Term; 2]) -> [Term; 2] {
        let facts = &mut frame.state.facts;
        let [at, length] = area.map(|term| {
            let term = facts.unpacked(term);
            facts.pinned(term)
        });
        if length.is_zero()
            || [at, length]
                .iter()
                .all(|&term| facts.range(term).fits(ADDRESS_BITS))
        {
            return [at, length];
        }
        let limit = Term::int(power_of_two(ADDRESS_BITS));
        let [near, short] = [at, length].map(|term| facts.is_less(term, limit));
        self.require(
            &mut frame.state,
            short.and(near.or(length.equals(Term::from(0)))),
        );
        [at, length].map(|term| frame.state.facts.refresh(term))
    }

    fn read_area(&mut self, frame: &mut Frame, area: [Term; 2]) -> Data {
        let [at, length] = self.area(frame, area);
        Data::within(&frame.memory, at, length)
    }

    fn call(
        &mut self,
        region: &mut Region,
        mut frame: Frame,
        pc: usize,
        site: &CallSite,
        operands: &[Term],
    ) {
        let input = self.read_area(&mut frame, site.input);
        let [at, room] = self.area(&mut frame, site.output);
        if !self.require(&mut frame.state, site.is_allowed(self.context)) || frame.state.is_dead() {
            return;
        }
        let opcode = self.context.code().at(pc).opcode;
        let used = self.host.forms_used();
        let data = [input, frame.return_data.clone()];
        let mut endings = site.perform(
            self.engine,
            self.host,
            frame.state.clone(),
            self.context,
            data,
        );
        if self.host.forms_used() != used {
            frame.form = ONLY_FORM;
        }
        let forms = self.split_into_forms(&mut endings, frame.form.1);
        for (index, (Exit { state, data }, result)) in endings.into_iter().enumerate() {
            let mut frame = frame.with_state(state);
            frame.form = (frame.form.0 * forms + index % forms, frame.form.1 * forms);
            let copied = frame
                .state
                .facts
                .decide(room.le(data.length()))
                .ite(room, data.length());
            frame.memory.copy_inside(at, copied, &data, Term::from(0));
            frame.return_data = data;
            frame.stack.push(result);
            if result.is_zero() {
                frame.failed_calls.push(region.node);
            }
            let values = [operands, &[result]].concat();
            self.host.instruction(
                self.engine,
                &mut frame.state,
                &self.context.message,
                opcode,
                &values,
            );
            if !frame.state.is_dead() {
                region.running.push((frame, pc + 1));
            }
        }
    }
}

/// A word from the stack, simplified by what has been learned since it was computed.
fn current(facts: &mut Facts, word: Term) -> Term {
    if word.is_int_constant() {
        return word;
    }
    let word = facts.refresh(word);
    if !word.range().fits(256) && !facts.range(word).fits(256) {
        facts.note(word, &Interval::unsigned(256));
    }
    word
}

/// The optimiser may fold a mapping's hash and still leave its preimage in scratch memory.
fn remember_scratch_hash(frame: &mut Frame, slot: Term) {
    if slot.is_int_constant() {
        let scratch = Data::within(&frame.memory, Term::from(0), Term::from(64));
        if let Some(bytes) = scratch.to_bytes(&mut frame.state.facts) {
            Term::hash_of_bytes(&bytes);
            Term::hash_of_bytes(&bytes[..32]);
        }
    }
}

/// Instructions that only compute a word from words.
pub(super) fn compute(
    facts: &mut Facts,
    wide: &mut WideProducts,
    opcode: u8,
    operands: &[Term],
) -> Option<Term> {
    let result = match (opcode, operands) {
        (ADD, &[a, b]) => facts.add(a, b),
        (SUB, &[a, b]) => facts.sub(a, b),
        (MUL, &[a, b]) => facts.mul(a, b),
        (DIV, &[a, b]) => facts.div(a, b),
        (SDIV, &[a, b]) => facts.signed_div(a, b),
        (MOD, &[a, b]) => facts.rem(a, b),
        (SMOD, &[a, b]) => facts.signed_rem(a, b),
        (ADDMOD, &[a, b, modulus]) => facts.add_mod(a, b, modulus),
        (MULMOD, &[a, b, modulus]) => {
            wide.observe(facts, a, b, modulus);
            facts.mul_mod(a, b, modulus)
        }
        (EXP, &[a, b]) => facts.exp(a, b),
        (SIGNEXTEND, &[a, b]) => facts.sign_extend(a, b),
        (LT, &[a, b]) | (GT, &[b, a]) => facts.is_less(a, b).flag(),
        (SLT, &[a, b]) | (SGT, &[b, a]) => facts.is_less_signed(a, b).flag(),
        (EQ, &[a, b]) => wide
            .recognise_equality(facts, a, b)
            .unwrap_or_else(|| facts.is_equal(a, b))
            .flag(),
        (ISZERO, &[a]) => (!facts.is_nonzero(a)).flag(),
        (AND, &[a, b]) => facts.bitwise(BitOp::And, a, b),
        (OR, &[a, b]) => facts.bitwise(BitOp::Or, a, b),
        (XOR, &[a, b]) => facts.bitwise(BitOp::Xor, a, b),
        (NOT, &[a]) => facts.not(a),
        (CLZ, &[a]) => facts.leading_zeros(a),
        (BYTE, &[a, b]) => facts.byte(a, b),
        (SHL, &[a, b]) => facts.shift_left(a, b),
        (SHR, &[a, b]) => facts.shift_right(a, b),
        (SAR, &[a, b]) => facts.shift_right_signed(a, b),
        _ => return None,
    };
    let meaning = matches!(opcode, SUB | MUL).then(|| wide.recognise(facts, result));
    Some(meaning.flatten().unwrap_or(result))
}
