//! From a program counter to the source that produced it.

use crate::Bytecode;
use crate::ast::Span;

const PUSH1: u8 = 0x60;
const PUSH32: u8 = 0x7f;

#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    /// By rising program counter.
    instructions: Vec<(usize, Mapped)>,
}

/// What solc says of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapped {
    /// [`crate::ast::Ast::locate`] finds the line, unless the compiler generated the source.
    pub span: Option<Span>,
    pub jump: Jump,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    IntoFunction,
    OutOfFunction,
    Other,
}

impl SourceMap {
    pub fn new(code: &Bytecode) -> SourceMap {
        let mut instructions = Vec::new();
        let mut fields = [""; 4];
        let mut pc = 0;
        for entry in code.source_map.split(';') {
            let Some(&opcode) = code.bytes.get(pc) else {
                break;
            };
            // An empty or absent field repeats the one before.
            for (field, given) in fields.iter_mut().zip(entry.split(':')) {
                if !given.is_empty() {
                    *field = given;
                }
            }
            let [start, length, source, jump] = fields;
            let jump = match jump {
                "i" => Jump::IntoFunction,
                "o" => Jump::OutOfFunction,
                _ => Jump::Other,
            };
            let span = Span::from_fields(start, length, source);
            instructions.push((pc, Mapped { span, jump }));
            pc += match opcode {
                PUSH1..=PUSH32 => usize::from(opcode - PUSH1) + 2,
                _ => 1,
            };
        }
        SourceMap { instructions }
    }

    /// The entry of the instruction that starts at `pc`.
    pub fn at(&self, pc: usize) -> Option<Mapped> {
        let index = self
            .instructions
            .binary_search_by_key(&pc, |(pc, _)| *pc)
            .ok()?;
        Some(self.instructions[index].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, Mapped)> {
        self.instructions.iter().copied()
    }
}
