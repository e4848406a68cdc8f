//! One call frame on revm's interpreter.
//!
//! revm does the arithmetic, hashing, memory and control flow. The instructions that reach outside
//! the frame go to the engine, so that hooks and summaries run as they did in the proof.

use alloy_primitives::{Bytes, U256};
use proviso_smt::Term;
use revm::bytecode::Bytecode;
use revm::bytecode::opcode::{CODESIZE, EXTCODECOPY, KECCAK256, OpCode, SELFDESTRUCT};
use revm::context_interface::DummyHost;
use revm::interpreter::instructions::{gas_table, instruction_table};
use revm::interpreter::interpreter::{EthInterpreter, ExtBytecode};
use revm::interpreter::interpreter_types::{Jumps, LoopControl, ReturnData};
use revm::interpreter::{
    CallInput, Host as _, InputsImpl, Interpreter, InterpreterAction, SharedMemory,
};
use revm::primitives::hardfork::SpecId;

use crate::calls::{CallSite, Context};
use crate::environment::{Stop, is_environmental, is_observed};
use crate::{Data, Engine, Exit, GapKind, Host, Outcome, State};

const SPEC: SpecId = SpecId::OSAKA;
/// Far more than a block allows. The proof ignores gas, so running out is a gap and not a revert.
const GAS_LIMIT: u64 = 300_000_000;
/// What an instruction that leaves the frame is charged: about that of a cold storage read.
const OUTSIDE_GAS: u64 = 2000;

struct Frame<'a> {
    engine: &'a mut Engine,
    host: &'a mut dyn Host,
    context: &'a Context,
    state: State,
    revm: Interpreter<EthInterpreter>,
    revm_host: DummyHost,
}

pub(crate) fn run(
    engine: &mut Engine,
    host: &mut dyn Host,
    mut state: State,
    context: &Context,
) -> Outcome {
    let Some(revm) = interpreter(engine, &mut state, context) else {
        engine.gap(&state, GapKind::Unsupported, "data too long to replay");
        return Outcome::default();
    };
    let mut frame = Frame {
        engine,
        host,
        context,
        state,
        revm,
        revm_host: DummyHost::new(SPEC),
    };
    match frame.run() {
        _ if frame.state.is_dead() => Outcome::default(),
        Ok((true, data)) => Outcome::returning(frame.state, data.into()),
        Ok((false, data)) => Outcome::reverting(frame.state, data.into()),
        Err(Stop::Fault) => Outcome::reverting(frame.state, Data::default()),
        Err(stop) => {
            let detail = if let Stop::Unsupported(detail) = stop {
                detail
            } else {
                unknown_value()
            };
            frame.engine.gap(&frame.state, GapKind::Unsupported, detail);
            Outcome::default()
        }
    }
}

fn unknown_value() -> String {
    "a value that the replay could not make concrete".into()
}

fn interpreter(engine: &mut Engine, state: &mut State, context: &Context) -> Option<Interpreter> {
    let mut code = context.code().bytes.to_vec();
    for (&at, blank) in &context.code().blanks {
        let word = engine.fill_blank(state, context.owner, blank).as_word()?;
        code.get_mut(at..at + blank.size())?
            .copy_from_slice(&word.to_be_bytes::<32>()[32 - blank.size()..]);
    }
    if let Some(arguments) = &context.constructor_arguments {
        code.extend_from_slice(&arguments.to_bytes(&mut state.facts)?);
    }
    let input = CallInput::Bytes(context.message.data.to_bytes(&mut state.facts)?);
    let code = ExtBytecode::new(Bytecode::new_legacy(code.into()));
    let inputs = InputsImpl {
        input,
        ..InputsImpl::default()
    };
    Some(Interpreter::new(
        SharedMemory::new(),
        code,
        inputs,
        context.message.is_static,
        SPEC,
        GAS_LIMIT,
    ))
}

impl Frame<'_> {
    /// Whether the frame succeeded, and its output.
    fn run(&mut self) -> Result<(bool, Bytes), Stop> {
        let (instructions, costs) = (
            instruction_table::<EthInterpreter, DummyHost>(),
            gas_table(),
        );
        while !self.state.is_dead() {
            let opcode = self.revm.bytecode.opcode();
            if is_observed(opcode) {
                self.announce(opcode);
            }
            if is_environmental(opcode)
                || CallSite::is_call(opcode)
                || matches!(opcode, SELFDESTRUCT | EXTCODECOPY)
            {
                self.leave_frame(opcode)?;
                if opcode == SELFDESTRUCT {
                    return Ok((true, Bytes::new()));
                }
                continue;
            }
            let hashed = self
                .revm
                .stack
                .data()
                .last_chunk()
                .copied()
                .filter(|_| opcode == KECCAK256);
            if let Err(result) = self.revm.step(&instructions, &costs, &mut self.revm_host) {
                return match self.revm.bytecode.action().take() {
                    Some(InterpreterAction::Return(exit)) if !exit.is_halt() => {
                        Ok((exit.is_ok(), exit.output))
                    }
                    _ if result.is_ok() => Ok((true, Bytes::new())),
                    _ if result.is_revert() => Ok((false, Bytes::new())),
                    _ if is_out_of_gas(result) => {
                        Err(Stop::Unsupported("running out of gas".into()))
                    }
                    _ => Err(Stop::Fault),
                };
            }
            if let Some([length, at]) = hashed {
                // Storage slots are traced back to variables through their preimages.
                Term::hash_of_bytes(&self.read([at, length].map(Term::word))?);
            }
        }
        Err(Stop::Fault)
    }

    fn announce(&mut self, opcode: u8) {
        self.engine.position = self.context.position(self.revm.bytecode.pc());
        let count = OpCode::info_by_op(opcode).map_or(0, |info| info.inputs());
        let operands = self
            .revm
            .stack
            .data()
            .iter()
            .rev()
            .take(count.into())
            .map(|&word| Term::word(word));
        let size = (opcode == CODESIZE).then(|| Term::from(self.revm.bytecode.len()));
        let values: Vec<Term> = operands.chain(size).collect();
        self.host.instruction(
            self.engine,
            &mut self.state,
            &self.context.message,
            opcode,
            &values,
        );
    }

    fn leave_frame(&mut self, opcode: u8) -> Result<(), Stop> {
        if !self.revm.gas.record_regular_cost(OUTSIDE_GAS) || (self.engine.settings.should_stop)() {
            return Err(Stop::Unsupported(
                "a replay that outlasts its budget".into(),
            ));
        }
        self.engine.position = self.context.position(self.revm.bytecode.pc());
        self.revm.bytecode.relative_jump(1);
        let count = OpCode::info_by_op(opcode).map_or(0, |info| info.inputs());
        let operands = (0..count).map(|_| self.revm.stack.pop().map(Term::word));
        let operands: Vec<Term> = operands
            .collect::<Result<_, _>>()
            .map_err(|_| Stop::Fault)?;
        let result = if opcode == SELFDESTRUCT {
            return self
                .engine
                .self_destruct(&mut self.state, self.context, operands[0]);
        } else if opcode == EXTCODECOPY {
            return self.copy_code(&operands);
        } else if CallSite::is_call(opcode) {
            Some(self.call(opcode, operands)?)
        } else {
            let (host, state) = (&mut *self.host, &mut self.state);
            self.engine
                .environmental(host, state, self.context, opcode, &operands, &|| U256::MAX)?
        };
        match result.map(Term::as_word) {
            Some(None) => Err(Stop::Unsupported(unknown_value())),
            Some(Some(word)) if !self.revm.stack.push(word) => Err(Stop::Fault),
            _ => Ok(()),
        }
    }

    fn copy_code(&mut self, operands: &[Term]) -> Result<(), Stop> {
        let (at, length) = self.area([operands[1], operands[3]])?;
        let state = &mut self.state;
        let code = self.engine.external_code(self.host, state, operands[0])?;
        let bytes = code.to_bytes(&mut state.facts);
        let bytes = bytes.ok_or_else(|| Stop::Unsupported(unknown_value()))?;
        let from = operands[2].as_usize().unwrap_or(usize::MAX);
        if length > 0 {
            self.revm.memory.set_data(at, from, length, &bytes);
        }
        Ok(())
    }

    fn call(&mut self, opcode: u8, mut values: Vec<Term>) -> Result<Term, Stop> {
        let site = CallSite::new(&mut self.state, opcode, &values);
        if site.is_allowed(self.context).is_false() {
            return Err(Stop::Fault);
        }
        let (input, (output_at, room)) = (self.read(site.input)?, self.area(site.output)?);
        let mut endings = site.perform(
            self.engine,
            self.host,
            self.state.clone(),
            self.context,
            [input.into(), self.revm.return_data.buffer().clone().into()],
        );
        let Some((Exit { state, data }, result)) = endings.pop() else {
            self.state.assume(Term::bool(false));
            return Err(Stop::Fault);
        };
        self.state = state;
        let output = data
            .to_bytes(&mut self.state.facts)
            .filter(|_| endings.is_empty());
        let output = output.ok_or_else(|| Stop::Unsupported(unknown_value()))?;
        self.revm
            .memory
            .set(output_at, &output[..room.min(output.len())]);
        self.revm.return_data.set_buffer(output);
        values.push(result);
        self.host.instruction(
            self.engine,
            &mut self.state,
            &self.context.message,
            opcode,
            &values,
        );
        Ok(result)
    }

    /// Grows memory to hold an area.
    fn area(&mut self, [at, length]: [Term; 2]) -> Result<(usize, usize), Stop> {
        if length.is_zero() {
            return Ok((0, 0));
        }
        let (at, length) = at.as_usize().zip(length.as_usize()).ok_or(Stop::Fault)?;
        let grown = self
            .revm
            .resize_memory(self.revm_host.gas_params(), at, length);
        grown
            .map(|()| (at, length))
            .map_err(|_| Stop::Unsupported("running out of gas".into()))
    }

    fn read(&mut self, area: [Term; 2]) -> Result<Bytes, Stop> {
        let (at, length) = self.area(area)?;
        Ok(Bytes::copy_from_slice(
            &self.revm.memory.slice_len(at, length),
        ))
    }
}

/// An operand past 2^64 is a fault under any gas limit, as it is in the proof.
fn is_out_of_gas(result: revm::interpreter::InstructionResult) -> bool {
    use revm::interpreter::InstructionResult::{MemoryLimitOOG, MemoryOOG, OutOfGas};
    matches!(result, OutOfGas | MemoryOOG | MemoryLimitOOG)
}
