//! Random programs with branches, loops, subroutines, overlapping memory, storage and self-calls.

use std::sync::Arc;

use alloy_primitives::U256;
use fastrand::Rng;
use proviso_evm::abi::DynSolType;
use proviso_evm::opcode::*;
use proviso_project::{Bytecode, Contract};

use crate::compare::{Call, Start, Tally, compare, seeds};

const VARIABLES: usize = 3;
const OUTER: [u8; 4] = [0, 0, 0, 1];

struct Assembler {
    rng: Rng,
    code: Vec<u8>,
    /// How many words lie on top of the variables.
    above: usize,
    subroutines: Vec<usize>,
}

impl Assembler {
    fn op(&mut self, opcode: u8) {
        let info = OpCode::info_by_op(opcode).unwrap();
        self.above = self.above.wrapping_add_signed(info.io_diff().into());
        self.code.push(opcode);
    }

    fn push(&mut self, value: U256) {
        let bytes = value.to_be_bytes_trimmed_vec();
        self.op(PUSH0 + bytes.len() as u8);
        self.code.extend(bytes);
    }

    fn number(&mut self, value: usize) {
        self.push(U256::from(value));
    }

    /// Pushes a label that [`Self::land`] places later.
    fn label(&mut self) -> usize {
        self.op(PUSH2);
        self.code.extend([0, 0]);
        self.code.len() - 2
    }

    fn land(&mut self, label: usize) {
        let here = (self.code.len() as u16).to_be_bytes();
        self.code[label..label + 2].copy_from_slice(&here);
        self.op(JUMPDEST);
    }

    fn masked(&mut self, mask: usize) {
        self.expression(1);
        self.number(mask);
        self.op(AND);
    }

    fn address(&mut self) {
        match self.rng.u8(..8) {
            0 => self.masked(0x23),
            1 => self.masked(0x60),
            2 | 3 => self.some_number(100, 1),
            _ => self.some_number(4, 32),
        }
    }

    fn some_number(&mut self, count: usize, step: usize) {
        let value = self.rng.usize(..count) * step;
        self.number(value);
    }

    fn length(&mut self) {
        if self.rng.u8(..4) == 0 {
            self.masked(0x21)
        } else {
            self.some_number(9, 8)
        }
    }

    fn slot(&mut self) {
        match self.rng.u8(..3) {
            0 => self.masked(3),
            1 => self.some_number(4, 1),
            _ => {
                self.masked(3);
                self.number(0);
                self.op(MSTORE);
                self.number(32);
                self.number(0);
                self.op(KECCAK256);
            }
        }
    }

    fn expression(&mut self, depth: usize) {
        const BINARY: [u8; 15] = [
            ADD, SUB, MUL, DIV, SDIV, MOD, SMOD, LT, GT, SLT, SGT, EQ, AND, OR, XOR,
        ];
        match self.rng.u8(..if depth == 0 { 5 } else { 16 }) {
            0 => self.some_number(5, 1),
            1 => {
                let mask = U256::MAX >> (8 * self.rng.usize(..32)) << (8 * self.rng.usize(..3));
                self.push(mask);
            }
            2 | 3 if self.above + VARIABLES <= 16 => {
                let position = self.above + self.rng.usize(..VARIABLES);
                self.op(DUP1 + position as u8);
            }
            2..=4 => {
                let at = 4 + 32 * self.rng.usize(..3);
                self.number(at);
                self.op(CALLDATALOAD);
            }
            5 => {
                self.address();
                self.op(MLOAD);
            }
            6 => {
                self.slot();
                let opcode = if self.rng.bool() { SLOAD } else { TLOAD };
                self.op(opcode);
            }
            7 => {
                self.expression(depth - 1);
                self.some_number(32, 1);
                let opcode = self.rng.choice([SHL, SHR, SAR, BYTE, SIGNEXTEND]).unwrap();
                self.op(opcode);
            }
            8 => {
                self.expression(depth - 1);
                let opcode = self.rng.choice([ISZERO, NOT]).unwrap();
                self.op(opcode);
            }
            9 if !self.subroutines.is_empty() => {
                let back = self.label();
                self.expression(depth - 1);
                let entry = self.subroutines[self.rng.usize(..self.subroutines.len())];
                self.number(entry);
                self.op(JUMP);
                self.land(back);
                self.above -= 1;
            }
            _ => {
                self.expression(depth - 1);
                self.expression(depth - 1);
                let opcode = self.rng.choice(BINARY).unwrap();
                self.op(opcode);
            }
        }
    }

    /// Jumps on a comparison, to a label that is placed later.
    fn test(&mut self) -> usize {
        self.expression(1);
        self.expression(1);
        let opcode = self.rng.choice([LT, GT, SLT, EQ]).unwrap();
        self.op(opcode);
        let label = self.label();
        self.op(JUMPI);
        label
    }

    fn statements(&mut self, depth: usize) {
        for _ in 0..self.rng.usize(1..4) {
            self.statement(depth);
        }
    }

    fn statement(&mut self, depth: usize) {
        match self.rng.u8(..if depth == 0 { 8 } else { 14 }) {
            0..=2 => {
                self.expression(2);
                let position = self.above - 1 + self.rng.usize(..VARIABLES);
                self.op(SWAP1 + position as u8);
                self.op(POP);
            }
            3 | 4 => {
                self.expression(2);
                self.address();
                let opcode = if self.rng.u8(..4) == 0 {
                    MSTORE8
                } else {
                    MSTORE
                };
                self.op(opcode);
            }
            5 | 6 => {
                self.expression(2);
                self.slot();
                let opcode = if self.rng.u8(..4) == 0 {
                    TSTORE
                } else {
                    SSTORE
                };
                self.op(opcode);
            }
            7 => {
                self.length();
                self.address();
                self.address();
                let opcode = self
                    .rng
                    .choice([
                        MCOPY,
                        MCOPY,
                        CALLDATACOPY,
                        CALLDATACOPY,
                        CODECOPY,
                        RETURNDATACOPY,
                    ])
                    .unwrap();
                self.op(opcode);
            }
            8..=10 => {
                let otherwise = self.test();
                self.statements(depth - 1);
                let end = self.label();
                self.op(JUMP);
                self.land(otherwise);
                self.statements(depth - 1);
                self.land(end);
            }
            11 => {
                let skip = self.test();
                self.length();
                self.address();
                let opcode = self.rng.choice([RETURN, REVERT]).unwrap();
                self.op(opcode);
                self.land(skip);
            }
            _ => self.repeat(depth),
        }
    }

    /// A loop that counts down, and may break.
    fn repeat(&mut self, depth: usize) {
        if self.rng.bool() {
            self.masked(3)
        } else {
            self.some_number(3, 1)
        }
        let header = self.code.len();
        [JUMPDEST, DUP1, ISZERO]
            .into_iter()
            .for_each(|opcode| self.op(opcode));
        let mut exits = vec![self.label()];
        self.op(JUMPI);
        self.statement(depth - 1);
        if self.rng.bool() {
            exits.push(self.test());
        }
        self.number(1);
        [SWAP1, SUB].into_iter().for_each(|opcode| self.op(opcode));
        self.number(header);
        self.op(JUMP);
        exits.into_iter().for_each(|exit| self.land(exit));
        self.op(POP);
    }

    /// From a return address and a word, to the smaller of that word and a constant.
    fn subroutine(&mut self) {
        self.subroutines.push(self.code.len());
        let limit = self.rng.usize(..100);
        [JUMPDEST, DUP1]
            .into_iter()
            .for_each(|opcode| self.op(opcode));
        self.number(limit);
        self.op(GT);
        let keep = self.label();
        [JUMPI, POP].into_iter().for_each(|opcode| self.op(opcode));
        self.number(limit);
        self.land(keep);
        [SWAP1, JUMP].into_iter().for_each(|opcode| self.op(opcode));
    }

    fn method(&mut self, calls_itself: bool) {
        (0..VARIABLES).for_each(|_| self.some_number(4, 1));
        self.above = 0;
        self.statements(2);
        if calls_itself {
            self.length();
            self.address();
            // Zero calldata before the arguments selects the other method.
            self.expression(1);
            self.number(0x204);
            self.op(MSTORE);
            self.number(100);
            self.number(0x200);
            let opcode = self.rng.choice([CALL, STATICCALL, DELEGATECALL]).unwrap();
            if opcode == CALL {
                self.number(0);
            }
            self.op(ADDRESS);
            self.number(1_000_000);
            [opcode, SWAP1, POP]
                .into_iter()
                .for_each(|opcode| self.op(opcode));
        }
        self.statements(1);
        for variable in 0..VARIABLES {
            self.number(0xa0 + 32 * variable);
            self.op(MSTORE);
        }
        self.number(0x100);
        self.number(0);
        self.op(RETURN);
    }
}

fn contract(seed: u64) -> Arc<Contract> {
    let mut a = Assembler {
        rng: Rng::with_seed(seed),
        code: Vec::new(),
        above: 0,
        subroutines: Vec::new(),
    };
    a.code.extend([PUSH0, CALLDATALOAD, PUSH1, 224, SHR]);
    let outer = a.label();
    a.op(JUMPI);
    a.method(false);
    a.subroutine();
    a.land(outer);
    a.method(seed.is_multiple_of(2));
    let [high, low] = (a.code.len() as u16).to_be_bytes();
    let constructor = [
        PUSH2, high, low, DUP1, PUSH1, 11, PUSH0, CODECOPY, PUSH0, RETURN, STOP,
    ];
    let bytecode = |bytes: Vec<u8>| Bytecode {
        bytes: bytes.into(),
        ..Bytecode::default()
    };
    let creation = bytecode([&constructor[..], &a.code].concat());
    Arc::new(Contract {
        creation,
        runtime: bytecode(a.code),
        ..Contract::default()
    })
}

#[test]
fn generated_programs_agree_with_revm() {
    let call = Call {
        selector: OUTER,
        types: vec![
            DynSolType::Uint(256),
            DynSolType::Int(16),
            DynSolType::Uint(8),
        ],
    };
    let mut tally = Tally::default();
    for seed in 0..seeds(250) {
        let (start, calls) = if seed % 4 == 3 {
            (Start::Arbitrary, 1)
        } else {
            (Start::Deployed, 1 + usize::from(seed % 5 == 0))
        };
        compare(
            &contract(seed),
            &vec![call.clone(); calls],
            start,
            seed,
            6,
            &mut tally,
        );
    }
    assert!(
        tally.succeeded > tally.reverted
            && tally.reverted > 0
            && tally.in_gaps * 20 < tally.succeeded,
        "{tally:?}"
    );
}
