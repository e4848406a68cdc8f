//! Which fields of a packed slot the code reads, as opposed to carrying them into a write.
//!
//! This decides only which load hooks fire. When in doubt, a field counts as read.

use alloy_primitives::U256;
use proviso_smt::Term;
use revm::bytecode::opcode::*;

use crate::program::Code;

const MOST_STEPS: usize = 2000;

#[derive(Clone, Copy)]
enum Value {
    Other,
    Constant(U256),
    /// The loaded bits in `mask`, moved right by `shift`.
    Loaded {
        mask: U256,
        shift: i32,
    },
}

/// The bits of the word loaded at `pc` that reach anything but a mask, a shift or a store.
pub(super) fn used_bits(code: &Code, pc: usize, stack: &[Term]) -> U256 {
    let below = stack
        .iter()
        .map(|term| term.as_word().map_or(Value::Other, Value::Constant));
    let stack: Vec<Value> = below
        .chain([Value::Loaded {
            mask: U256::MAX,
            shift: 0,
        }])
        .collect();
    let (mut paths, mut used, mut steps) = (vec![(pc + 1, stack)], U256::ZERO, 0);
    while let Some((pc, mut stack)) = paths.pop() {
        let instruction = code.at(pc);
        let opcode = instruction.opcode;
        let Some(info) = OpCode::info_by_op(opcode).filter(|_| !loaded(&stack).is_zero()) else {
            continue;
        };
        let Some(kept) = stack.len().checked_sub(info.inputs().into()) else {
            continue;
        };
        steps += 1;
        let top = stack.len() - 1;
        match opcode {
            _ if steps > MOST_STEPS => {
                used |= loaded(&stack);
                continue;
            }
            DUP1..=DUP16 => stack.push(stack[kept]),
            SWAP1..=SWAP16 => stack.swap(kept, top),
            PUSH0..=PUSH32 => stack.push(instruction.pushed.map_or(Value::Other, Value::Constant)),
            _ => {
                let operands = stack.split_off(kept);
                let result = carried(opcode, &operands);
                if result.is_none() {
                    used |= loaded(&operands);
                }
                stack.extend(std::iter::repeat_n(
                    result.unwrap_or(Value::Other),
                    info.outputs().into(),
                ));
                if let JUMP | JUMPI = opcode {
                    match operands[operands.len() - 1] {
                        Value::Constant(target) => {
                            paths.extend(code.destination(target).map(|pc| (pc, stack.clone())))
                        }
                        _ => used |= loaded(&stack),
                    }
                }
                if opcode == JUMP || info.is_terminating() {
                    continue;
                }
            }
        }
        paths.push((instruction.next, stack));
    }
    used
}

fn loaded(values: &[Value]) -> U256 {
    let mask = |value: &Value| {
        if let Value::Loaded { mask, .. } = value {
            *mask
        } else {
            U256::ZERO
        }
    };
    values
        .iter()
        .map(mask)
        .fold(U256::ZERO, |all, mask| all | mask)
}

/// The result of an instruction that does not look at loaded bits. The top of the stack is last.
fn carried(opcode: u8, operands: &[Value]) -> Option<Value> {
    use Value::{Constant, Loaded, Other};
    // The loaded bits that lie under `kept` once moved right by `shift`.
    let narrowed = |mask: U256, shift: i32, kept: U256| {
        let under = if shift >= 0 {
            kept << shift.unsigned_abs()
        } else {
            kept >> shift.unsigned_abs()
        };
        Loaded {
            mask: mask & under,
            shift,
        }
    };
    let amount = |by: U256| by.saturating_to::<i32>().min(256);
    let log2 = |by: U256| by.is_power_of_two().then(|| by.trailing_zeros() as i32);
    Some(match (opcode, operands) {
        (POP, _) | (SSTORE | TSTORE, [_, Other | Constant(_)]) => Other,
        (
            AND,
            &[Loaded { mask, shift }, Constant(by)] | &[Constant(by), Loaded { mask, shift }],
        ) => narrowed(mask, shift, by),
        (SHR | SAR, &[Loaded { mask, shift }, Constant(by)]) => {
            narrowed(mask, shift + amount(by), U256::MAX)
        }
        (SHL, &[Loaded { mask, shift }, Constant(by)]) => {
            narrowed(mask, shift - amount(by), U256::MAX)
        }
        (DIV, &[Constant(by), Loaded { mask, shift }]) => {
            narrowed(mask, shift + log2(by)?, U256::MAX)
        }
        (SIGNEXTEND, &[Loaded { mask, shift }, Constant(last)]) => narrowed(
            mask,
            shift,
            U256::MAX >> (248 - 8 * amount(last).min(31)).unsigned_abs(),
        ),
        (
            OR,
            &[kept @ Loaded { shift: 0, .. }, Other | Constant(_)]
            | &[Other | Constant(_), kept @ Loaded { shift: 0, .. }],
        ) => kept,
        (OR, &[Loaded { mask: a, shift: 0 }, Loaded { mask: b, shift: 0 }]) => Loaded {
            mask: a | b,
            shift: 0,
        },
        (NOT, &[Constant(a)]) => Constant(!a),
        (_, &[Constant(b), Constant(a)]) => Constant(match opcode {
            ADD => a.wrapping_add(b),
            SUB => a.wrapping_sub(b),
            MUL => a.wrapping_mul(b),
            EXP => a.wrapping_pow(b),
            AND => a & b,
            SHL => b << amount(a).unsigned_abs(),
            _ => return None,
        }),
        _ => return None,
    })
}
