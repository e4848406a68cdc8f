//! One basic block, run on a stack that knows only jump targets and the selector.

use alloy_primitives::U256;
use revm::bytecode::opcode::*;
use rustc_hash::FxHashSet;

use crate::program::Code;

const STACK_LIMIT: usize = 1024;

/// What is known about a stack slot between blocks. It is never a guess.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    Unknown,
    /// A jump destination, with where it was pushed if that is still to be judged.
    Label {
        target: u32,
        push: Option<u32>,
    },
    /// The first word of calldata.
    Head,
    Selector,
}

#[derive(Clone, Copy)]
enum Value {
    Slot(Slot),
    /// Known within the block only.
    Constant(U256),
}

const UNKNOWN: Value = Value::Slot(Slot::Unknown);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub(super) pc: usize,
    pub(super) stack: Vec<Slot>,
}

pub(super) struct Ending {
    pub(super) next: Vec<Site>,
    /// Whether the block may succeed or go somewhere that is not listed.
    pub(super) may_succeed: bool,
}

impl Ending {
    pub(super) const UNKNOWN: Self = Self {
        next: Vec::new(),
        may_succeed: true,
    };
    const FAILURE: Self = Self {
        next: Vec::new(),
        may_succeed: false,
    };
}

impl Site {
    /// How often the most frequent return address is on the stack.
    pub(super) fn repeats(&self) -> usize {
        let target = |slot: &Slot| {
            if let Slot::Label { target, .. } = slot {
                Some(*target)
            } else {
                None
            }
        };
        let mut targets: Vec<u32> = self.stack.iter().filter_map(target).collect();
        targets.sort_unstable();
        targets
            .chunk_by(u32::eq)
            .map(<[u32]>::len)
            .max()
            .unwrap_or(0)
    }

    pub(super) fn run(
        &self,
        code: &Code,
        selector: Option<u32>,
        tracked: Option<&FxHashSet<u32>>,
        jumped_to: &mut FxHashSet<u32>,
    ) -> Ending {
        let mut stack: Vec<Value> = self.stack.iter().map(|&slot| Value::Slot(slot)).collect();
        let mut pc = self.pc;
        loop {
            let instruction = code.at(pc);
            let opcode = instruction.opcode;
            let Some(info) = OpCode::info_by_op(opcode) else {
                return Ending::FAILURE;
            };
            let Some(kept) = stack.len().checked_sub(info.inputs().into()) else {
                return Ending::FAILURE;
            };
            let top = stack.len().wrapping_sub(1);
            match opcode {
                _ if stack.len() > STACK_LIMIT => return Ending::FAILURE,
                JUMPDEST if pc != self.pc => {
                    return Ending {
                        next: vec![site(pc, &stack)],
                        may_succeed: false,
                    };
                }
                STOP | RETURN | SELFDESTRUCT => return Ending::UNKNOWN,
                REVERT | INVALID => return Ending::FAILURE,
                DUP1..=DUP16 => stack.push(stack[kept]),
                SWAP1..=SWAP16 => stack.swap(kept, top),
                PUSH0..=PUSH32 => stack.push(instruction.pushed.map_or(UNKNOWN, |value| {
                    match code
                        .destination(value)
                        .filter(|_| tracked.is_none_or(|t| t.contains(&(pc as u32))))
                    {
                        Some(target) => {
                            let push = tracked.is_none().then_some(pc as u32);
                            Value::Slot(Slot::Label {
                                target: target as u32,
                                push,
                            })
                        }
                        None => Value::Constant(value),
                    }
                })),
                JUMP | JUMPI => {
                    let taken = if opcode == JUMP {
                        Some(true)
                    } else {
                        stack[kept].known(selector).map(|c| !c.is_zero())
                    };
                    let mut ending = Ending::FAILURE;
                    if taken != Some(true) {
                        ending.next.push(site(instruction.next, &stack[..kept]));
                    }
                    if let Value::Slot(Slot::Label {
                        push: Some(push), ..
                    }) = stack[top]
                    {
                        jumped_to.insert(push);
                    }
                    match stack[top]
                        .known(selector)
                        .map(|target| code.destination(target))
                    {
                        _ if taken == Some(false) => {}
                        Some(target) => ending
                            .next
                            .extend(target.map(|pc| site(pc, &stack[..kept]))),
                        None => ending.may_succeed = true,
                    }
                    return ending;
                }
                // Instructions with other immediate data are left to the executor.
                _ if info.immediate_size() > 0 => return Ending::UNKNOWN,
                _ => {
                    let result = fold(opcode, &stack[kept..], selector).unwrap_or(UNKNOWN);
                    stack.truncate(kept);
                    stack.extend(std::iter::repeat_n(result, info.outputs().into()));
                }
            }
            pc = instruction.next;
        }
    }
}

fn site(pc: usize, stack: &[Value]) -> Site {
    let slot = |value: &Value| {
        if let Value::Slot(slot) = value {
            *slot
        } else {
            Slot::Unknown
        }
    };
    Site {
        pc,
        stack: stack.iter().map(slot).collect(),
    }
}

impl Value {
    fn known(self, selector: Option<u32>) -> Option<U256> {
        match self {
            Value::Constant(value) => Some(value),
            Value::Slot(Slot::Label { target, .. }) => Some(U256::from(target)),
            Value::Slot(Slot::Selector) => selector.map(U256::from),
            Value::Slot(Slot::Unknown | Slot::Head) => None,
        }
    }
}

/// Follows just what dispatchers and internal calls do. The top of the stack is last.
fn fold(opcode: u8, operands: &[Value], selector: Option<u32>) -> Option<Value> {
    let known = |value: &Value| value.known(selector);
    let flag = |holds: bool| Value::Constant(U256::from(holds));
    Some(match (opcode, operands) {
        (CALLDATALOAD, [at]) if known(at)?.is_zero() => Value::Slot(Slot::Head),
        (SHR, [Value::Slot(Slot::Head), shift]) if known(shift)? == U256::from(224) => {
            Value::Slot(Slot::Selector)
        }
        (DIV, [divisor, Value::Slot(Slot::Head)]) if known(divisor)? == U256::ONE << 224 => {
            Value::Slot(Slot::Selector)
        }
        (ISZERO, [a]) => flag(known(a)?.is_zero()),
        (EQ, [b, a]) => flag(known(a)? == known(b)?),
        (LT, [b, a]) => flag(known(a)? < known(b)?),
        (GT, [b, a]) => flag(known(a)? > known(b)?),
        (SUB, [b, a]) => Value::Constant(known(a)?.wrapping_sub(known(b)?)),
        (AND, [Value::Constant(mask), kept] | [kept, Value::Constant(mask)])
            if known(kept).is_some_and(|value| value & mask == value) =>
        {
            *kept
        }
        _ => return None,
    })
}
