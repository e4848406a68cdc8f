//! Truncation, sign extension and packed fields, removed wherever the facts allow.

use alloy_primitives::U256;
use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};

use crate::number::{as_signed, exact_log2, extract, has_factor_of_two, power_of_two};
use crate::{BitOp, Facts, Interval, Linear, Node, Term};

/// Extraction is pushed into a choice among at most this many constants.
pub(crate) const TABLE_SIZE: u32 = 300;

impl Facts {
    /// The value modulo 2^256.
    pub fn wrap(&mut self, term: Term) -> Term {
        self.bits(term, 0, 256)
    }

    /// `floor(term / 2^offset) mod 2^width`.
    pub fn bits(&mut self, term: Term, offset: u32, width: u32) -> Term {
        let range = self.range(term);
        if offset == 0 && width > 0 && range.fits(width) {
            return term;
        }
        let shifted = range.shifted_right(offset);
        match shifted.as_point() {
            _ if width == 0 => return Term::from(0),
            Some(value) => return Term::int(extract(value, 0, width)),
            None => {}
        }
        if let Some(&known) = self.memo.get_mut().bits.get(&(term, offset, width)) {
            return known;
        }
        let result = self.extract(term, offset, width);
        // Rewriting can lose the range, which the next step may need.
        let unsigned = Interval::unsigned(width);
        self.note(
            result,
            if shifted.fits(width) {
                &shifted
            } else {
                &unsigned
            },
        );
        self.memo
            .get_mut()
            .bits
            .insert((term, offset, width), result);
        result
    }

    fn extract(&mut self, term: Term, offset: u32, width: u32) -> Term {
        let entry = term.entry();
        match entry.node {
            Node::Fields(ref fields) => return self.slice_fields(fields, offset, width),
            Node::Bits {
                of,
                offset: below,
                width: kept,
            } => {
                return self.bits(of, below + offset, width.min(kept.saturating_sub(offset)));
            }
            Node::Signed { of, width: kept } if offset + width <= kept => {
                return self.bits(of, offset, width);
            }
            Node::Ite(condition, a, b)
                if entry.packed || (1..=TABLE_SIZE).contains(&entry.constants) =>
            {
                return condition.ite(self.bits(a, offset, width), self.bits(b, offset, width));
            }
            Node::Bitwise(op, a, b) if offset + width <= 256 => {
                let (a, b) = (self.bits(a, offset, width), self.bits(b, offset, width));
                return self.bitwise(op, a, b);
            }
            Node::Sum(ref sum) if offset > 0 => {
                if let Some(shifted) = self.shift_sum(term, sum, offset) {
                    return self.bits(shifted, 0, width);
                }
                // Slices of a value that was moved left are slices of that value, and can join again.
                if let [(moved, by)] = sum.terms.as_slice()
                    && let Some(shift) = exact_log2(by).filter(|&shift| shift < offset)
                    && sum.constant.is_zero()
                {
                    return self.bits(*moved, offset - shift, width);
                }
            }
            _ => {}
        }
        if offset > 0 {
            return raw_bits(term, offset, width);
        }
        let congruent = self.congruent(term, width);
        for candidate in [term, congruent] {
            if let Some(excess) = self.range(candidate).common_excess(&BigInt::zero(), width) {
                return candidate - Term::int(excess);
            }
        }
        // A whole word keeps its operands, whose ranges let an overflow test on it be lifted.
        if width == 256 || congruent == term {
            raw_bits(term, 0, width)
        } else {
            self.bits(congruent, 0, width)
        }
    }

    /// `floor(sum / 2^offset)`, with the multiples of `2^offset` taken out of the division.
    fn shift_sum(&mut self, term: Term, sum: &Linear, offset: u32) -> Option<Term> {
        let (high, low) = sum.split(&power_of_two(offset));
        if high == Linear::default() {
            return None;
        }
        let low = Term::from(low);
        let low_range = self.range(low);
        let carry = match low_range.shifted_right(offset).as_point() {
            Some(carry) => Term::int(carry.clone()),
            None if low_range.fits(256) => self.bits(low, offset, 256),
            None => return None,
        };
        let shifted = Term::from(high) + carry;
        self.note(shifted, &self.range(term).shifted_right(offset));
        Some(shifted)
    }

    fn slice_fields(&mut self, fields: &[(Term, u32)], offset: u32, width: u32) -> Term {
        let (mut parts, mut start) = (Vec::new(), 0);
        for &(field, size) in fields {
            let (from, to) = (offset.max(start), (offset + width).min(start + size));
            if to - from.min(to) == size {
                parts.push((field, size));
            } else if from < to {
                parts.push((self.bits(field, from - start, to - from), to - from));
            }
            start += size;
        }
        self.fields(parts)
    }

    /// Values side by side, lowest first, each taken modulo two to the power of its width.
    pub fn fields(&mut self, fields: impl IntoIterator<Item = (Term, u32)>) -> Term {
        let mut list = Vec::new();
        for (field, width) in fields {
            self.append_field(&mut list, field, width);
        }
        if list.last().is_some_and(|(field, _)| field.is_zero()) {
            list.pop();
        }
        match list[..] {
            [] => Term::from(0),
            [(only, width)] => self.bits(only, 0, width),
            [(low, shift), (only, width)] if low.is_zero() && self.is_plain(only, width) => {
                only.scaled(&power_of_two(shift))
            }
            _ => Term::intern(Node::Fields(list)),
        }
    }

    /// Whether a field needs no truncation, and is not one that later facts could still remove.
    fn is_plain(&self, field: Term, width: u32) -> bool {
        self.range(field).fits(width) && !matches!(*field.node(), Node::Bits { offset: 0, .. })
    }

    fn append_field(&mut self, list: &mut Vec<(Term, u32)>, field: Term, width: u32) {
        if width == 0 {
            return;
        }
        let last = list.last().copied();
        match *field.node() {
            Node::Fields(ref inner) => {
                let mut left = width;
                for &(part, size) in inner {
                    self.append_field(list, part, size.min(left));
                    left -= size.min(left);
                }
                self.append_field(list, Term::from(0), left);
            }
            Node::Int(ref value) => {
                let value = extract(value, 0, width);
                match last.and_then(|(low, size)| Some((low.as_int()?, size))) {
                    Some((low, size)) => {
                        list.pop();
                        list.push((Term::int((value << size) + low), size + width));
                    }
                    None => list.push((Term::int(value), width)),
                }
            }
            // Neighbouring slices of one value become one slice again.
            Node::Bits {
                of,
                offset,
                width: kept,
            } if let Some((low, size)) = last
                && size <= offset
                && (low == raw_bits(of, offset - size, size) || low == of && size == offset) =>
            {
                list.pop();
                let joined = self.bits(of, offset - size, size + kept.min(width));
                list.push((joined, size + width));
            }
            _ => list.push((field, width)),
        }
    }

    /// The low `width` bits, read as two's complement.
    pub fn signed(&mut self, term: Term, width: u32) -> Term {
        match *term.node() {
            Node::Int(ref value) => return Term::int(as_signed(value, width)),
            Node::Fields(_) if !self.range(term).fits(width) => {
                let low = self.bits(term, 0, width);
                if low != term {
                    return self.signed(low, width);
                }
            }
            _ => {}
        }
        let congruent = self.congruent(term, width);
        let least = -power_of_two(width - 1);
        for candidate in [term, congruent] {
            if let Some(excess) = self.range(candidate).common_excess(&least, width) {
                return candidate - Term::int(excess);
            }
        }
        // A merged word is often a choice between two's complement forms of signed values.
        if let Some((condition, a, b)) = congruent.as_choice()
            && [a, b].iter().all(|arm| arm.as_choice().is_none())
            && [a, b].iter().any(|arm| arm.entry().wraps)
        {
            return condition.ite(self.signed(a, width), self.signed(b, width));
        }
        Term::intern(Node::Signed {
            of: congruent,
            width,
        })
    }

    /// An equal term modulo `2^width`, without the truncations that this modulus cannot see.
    pub fn congruent(&mut self, term: Term, width: u32) -> Term {
        let sum = Linear::of(term);
        let constant = if sum.constant.abs().bits() > u64::from(width) {
            as_signed(&sum.constant, width)
        } else {
            sum.constant
        };
        let mut range = Interval::point(constant.clone());
        let mut result = Linear {
            constant,
            terms: Vec::new(),
        };
        for (atom, coefficient) in &sum.terms {
            if has_factor_of_two(coefficient, width) {
                continue;
            }
            let atom = match *atom.node() {
                Node::Bits {
                    of,
                    offset: 0,
                    width: kept,
                }
                | Node::Signed { of, width: kept }
                    if kept >= width =>
                {
                    self.congruent(of, width)
                }
                _ => *atom,
            };
            range = range.plus_scaled(&self.range(atom), coefficient);
            result.add(atom, coefficient);
        }
        let result = Term::from(result);
        if result != term {
            // Flattening forgets the ranges of the operands.
            self.note(result, &range);
        }
        result
    }

    /// A list of fields as a sum, for arithmetic. Other terms stay as they are.
    pub fn unpacked(&mut self, term: Term) -> Term {
        let Node::Fields(ref fields) = *term.node() else {
            return term;
        };
        let (mut sum, mut weight) = (Linear::default(), BigInt::one());
        for &(field, width) in fields {
            sum.add(self.bits(field, 0, width), &weight);
            weight <<= width;
        }
        let sum = Term::from(sum);
        self.note(sum, &self.range(term));
        sum
    }

    /// The same value, without the truncations that facts learned since have made needless.
    pub fn refresh(&mut self, term: Term) -> Term {
        let entry = term.entry();
        if !entry.wraps {
            return term;
        }
        if let Some(&known) = self.memo.get_mut().refreshed.get(&term) {
            return known;
        }
        let result = match entry.node {
            Node::Bits { of, offset, width } => match self.bits(of, offset, width) {
                same if same == term => {
                    let of = self.refresh(of);
                    self.bits(of, offset, width)
                }
                simpler => {
                    self.memo.get_mut().refreshed.insert(term, simpler);
                    self.refresh(simpler)
                }
            },
            Node::Signed { of, width } => {
                let of = self.refresh(of);
                self.signed(of, width)
            }
            Node::Fields(ref fields) => {
                let fields: Vec<_> = fields
                    .iter()
                    .map(|&(t, width)| (self.refresh(t), width))
                    .collect();
                self.fields(fields)
            }
            _ if entry
                .node
                .children()
                .into_iter()
                .all(|child| self.refresh(child) == child) =>
            {
                term
            }
            _ => term.map_children(|child| self.refresh(child)),
        };
        if result != term {
            self.note(result, &self.range(term));
        }
        self.memo.get_mut().refreshed.insert(term, result);
        result
    }

    /// The bits of a word that may be set.
    pub(crate) fn possible_bits(&self, term: Term, depth: u32) -> U256 {
        let low = |width: u32| U256::MAX >> (256 - width.min(256));
        let by_shape = match *term.node() {
            Node::Int(ref value) => return crate::to_word(value),
            _ if depth == 0 => U256::MAX,
            Node::Fields(ref fields) => {
                fields.iter().rev().fold(U256::ZERO, |mask, &(t, width)| {
                    (mask << width) | (self.possible_bits(t, depth - 1) & low(width))
                })
            }
            Node::Sum(ref sum) => {
                let parts = sum.terms.iter().map(|(_, by)| by).chain([&sum.constant]);
                U256::MAX << parts.filter_map(BigInt::trailing_zeros).min().unwrap_or(0)
            }
            Node::Ite(_, a, b) => {
                self.possible_bits(a, depth - 1) | self.possible_bits(b, depth - 1)
            }
            Node::Bitwise(op, a, b) => {
                let (a, b) = (
                    self.possible_bits(a, depth - 1),
                    self.possible_bits(b, depth - 1),
                );
                if op == BitOp::And { a & b } else { a | b }
            }
            _ => U256::MAX,
        };
        by_shape & low(self.range(term).width().unwrap_or(256))
    }
}

/// A slice stops where its operand's bits do, so that one slice has one form.
fn raw_bits(of: Term, offset: u32, width: u32) -> Term {
    let width = of
        .range()
        .width()
        .map_or(width, |used| width.min(used.saturating_sub(offset)));
    if width == 0 {
        Term::from(0)
    } else {
        Term::intern(Node::Bits { of, offset, width })
    }
}
