//! Masks, shifts and bit logic, as rearrangements of fields where possible.

use alloy_primitives::U256;

use crate::number::power_of_two;
use crate::{BitOp, Facts, Node, Term};

/// Deep enough for a balanced choice among all shifts of a word.
const SHAPE_DEPTH: u32 = 10;
const LONGEST_CHAIN: usize = 8;

impl Facts {
    pub fn not(&mut self, a: Term) -> Term {
        if let Some(table) = self.per_constant(a, &mut |facts, k| facts.not(k)) {
            return table;
        }
        Term::word(U256::MAX) - self.unpacked(a)
    }

    pub fn bitwise(&mut self, op: BitOp, a: Term, b: Term) -> Term {
        if let (Some(a), Some(b)) = (a.as_word(), b.as_word()) {
            return Term::word(op.apply(a, b));
        }
        if a == b {
            return if op == BitOp::Xor { Term::from(0) } else { a };
        }
        if let (Some(a), Some(b)) = (a.as_flag(), b.as_flag()) {
            let holds = match op {
                BitOp::And => a.and(b),
                BitOp::Or => a.or(b),
                BitOp::Xor => !a.equals(b),
            };
            return holds.flag();
        }
        // Two choices on one condition pair up, so that what was spread over one can cancel again.
        if let (BitOp::Xor, Some((condition, a, a_else)), Some((same, b, b_else))) =
            (op, a.as_choice(), b.as_choice())
            && condition == same
        {
            let [a, b, a_else, b_else] = [a, b, a_else, b_else].map(|arm| self.wrap(arm));
            return condition.ite(self.bitwise(op, a, b), self.bitwise(op, a_else, b_else));
        }
        for (value, other) in [(a, b), (b, a)] {
            if let Some(result) = self.bitwise_by_shape(op, value, other) {
                return result;
            }
        }
        let (mask, other) = (
            self.possible_bits(a, SHAPE_DEPTH),
            self.possible_bits(b, SHAPE_DEPTH),
        );
        if (mask & other).is_zero() {
            return match op {
                BitOp::And => Term::from(0),
                _ => self.per_run(mask, |facts, set, offset, width| {
                    facts.bits(if set { a } else { b }, offset, width)
                }),
            };
        }
        for (value, other) in [(a, b), (b, a)] {
            if let (BitOp::Or, Some(mask)) = (op, other.as_word()) {
                return self.per_run(mask, |facts, set, offset, width| {
                    if set {
                        Term::int(-1)
                    } else {
                        facts.bits(value, offset, width)
                    }
                });
            }
        }
        self.chained(op, a, b)
    }

    /// One form for all the ways to order and bracket a chain of one operation.
    fn chained(&mut self, op: BitOp, a: Term, b: Term) -> Term {
        let (mut pending, mut operands) = (vec![a, b], Vec::new());
        while let Some(term) = pending.pop() {
            match (
                &*term.node(),
                operands.iter().position(|&other| other == term),
            ) {
                (&Node::Bitwise(inner, x, y), _)
                    if inner == op && operands.len() < LONGEST_CHAIN =>
                {
                    pending.extend([x, y])
                }
                (_, None) => operands.push(term),
                (_, Some(twin)) if op == BitOp::Xor => {
                    operands.swap_remove(twin);
                }
                _ => {}
            }
        }
        operands.sort_unstable();
        let chain = operands
            .into_iter()
            .reduce(|x, y| Term::intern(Node::Bitwise(op, x.min(y), x.max(y))));
        chain.map_or(Term::from(0), |chain| self.wrap(chain))
    }

    fn bitwise_by_shape(&mut self, op: BitOp, value: Term, other: Term) -> Option<Term> {
        match (op, other.as_word(), &*other.node()) {
            (BitOp::And, Some(mask), _) => Some(self.per_run(mask, |facts, set, offset, width| {
                if set {
                    facts.bits(value, offset, width)
                } else {
                    Term::from(0)
                }
            })),
            (_, Some(U256::ZERO), _) => Some(value),
            (BitOp::Xor, Some(U256::MAX), _) => Some(self.not(value)),

            // This makes `b ^ ((a ^ b) * flag)` the choice that it stands for.
            (BitOp::Xor, _, &Node::Ite(condition, a, b)) if a.is_zero() || b.is_zero() => {
                let [a, b] = [a, b].map(|arm| self.wrap(arm));
                Some(condition.ite(self.bitwise(op, value, a), self.bitwise(op, value, b)))
            }
            (BitOp::And, ..) => self.per_constant(other, &mut |facts, k| {
                let mask = facts.wrap(k);
                facts.bitwise(op, value, mask)
            }),
            _ => None,
        }
    }

    /// A word with one field for each run of equal bits in the mask.
    fn per_run(&mut self, mask: U256, field: impl Fn(&mut Facts, bool, u32, u32) -> Term) -> Term {
        let (mut fields, mut offset) = (Vec::new(), 0u32);
        while offset < 256 {
            let (rest, set) = (mask >> offset, mask.bit(offset as usize));
            let run = if set {
                rest.trailing_ones()
            } else {
                rest.trailing_zeros()
            };
            let width = (run as u32).min(256 - offset);
            fields.push((field(self, set, offset, width), width));
            offset += width;
        }
        self.fields(fields)
    }

    pub fn shift_left(&mut self, shift: Term, value: Term) -> Term {
        self.per_value(shift, 256, |facts, n| {
            facts.fields([(Term::from(0), n as u32), (value, 256 - n as u32)])
        })
    }

    pub fn shift_right(&mut self, shift: Term, value: Term) -> Term {
        self.per_value(shift, 256, |facts, n| {
            facts.bits(value, n as u32, 256 - n as u32)
        })
    }

    pub fn shift_right_signed(&mut self, shift: Term, value: Term) -> Term {
        let signed = self.signed(value, 256);
        if self.range(signed).is_nonnegative() {
            return self.shift_right(shift, value);
        }
        self.per_value(shift, 255, |facts, n| {
            facts.wrap(signed.div_euclid(Term::int(power_of_two(n as u32))))
        })
    }

    /// Byte zero is the most significant.
    pub fn byte(&mut self, index: Term, value: Term) -> Term {
        self.per_value(index, 32, |facts, n| match 31u32.checked_sub(n as u32) {
            Some(from_low_end) => facts.bits(value, 8 * from_low_end, 8),
            None => Term::from(0),
        })
    }

    pub fn leading_zeros(&mut self, value: Term) -> Term {
        self.leading_zeros_between(value, 0, 256)
    }

    /// For a value that takes from `least` to `most` bits.
    fn leading_zeros_between(&mut self, value: Term, least: u32, most: u32) -> Term {
        if least == most {
            return Term::int(256 - most);
        }
        let middle = least.midpoint(most);
        let is_short = self.decide(value.lt(Term::int(power_of_two(middle))));
        match is_short.as_bool() {
            Some(true) => self.leading_zeros_between(value, least, middle),
            Some(false) => self.leading_zeros_between(value, middle + 1, most),
            None => is_short.ite(
                self.leading_zeros_between(value, least, middle),
                self.leading_zeros_between(value, middle + 1, most),
            ),
        }
    }

    pub fn sign_extend(&mut self, last_byte: Term, value: Term) -> Term {
        self.per_value(last_byte, 31, |facts, n| {
            let signed = facts.signed(value, 8 * n as u32 + 8);
            facts.wrap(signed)
        })
    }
}
