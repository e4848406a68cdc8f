//! One read, followed back through the writes, copies and merges that may cover it.

use std::rc::Rc;

use alloy_primitives::{U256, keccak256};
use num_traits::ToPrimitive;
use proviso_smt::{BigInt, Facts, Function, Interval, Node, Term};
use rustc_hash::FxHashMap;

use super::pointers::{self, Alignment, Distances, resolved};
use super::{Address, Buffer, Piece, Table, divide};
use crate::Join;

/// Longer constant data, read at an unknown place, gives an unknown value.
const LARGEST_TABLE: usize = 4096;
/// How often one read may split into cases of the merged pointers in its addresses.
const MOST_SPLITS: u32 = 24;
/// In terms. A larger condition comes of reads that were already byte by byte, which no case mends.
const LARGEST_CONDITION: usize = 500;
/// A whole word that may be another is only one choice, so it is worth fewer.
const MOST_SPLITS_OF_WORDS: u32 = 3;
/// At a merge, a split only adds what is known of merged lengths.
const MOST_SPLITS_OF_MERGES: u32 = 6;

/// A value and, if it was merged, a range that holds wherever that merge is on the path.
type Reading = (Term, Option<Interval>);

/// The least and greatest value of a difference of addresses, saturated far beyond any real size.
type Span = (i64, i64);
const FAR: i64 = 1 << 60;

pub(super) struct Reader<'a> {
    facts: &'a mut Facts,
    readings: FxHashMap<(Option<*const Piece>, Address, i64), Reading>,
    spans: FxHashMap<(Term, Term), Span>,
    distances: Distances,
    alignment: Alignment,
    splits: u32,
}

impl<'a> Reader<'a> {
    pub(super) fn new(facts: &'a mut Facts) -> Self {
        Self {
            facts,
            readings: FxHashMap::default(),
            spans: FxHashMap::default(),
            distances: Distances::default(),
            alignment: Alignment::default(),
            splits: 0,
        }
    }

    fn value(&mut self, buffer: &Buffer, at: Address, size: i64) -> Term {
        self.read(buffer, at, size).0
    }

    /// Merges and copies lead to one older buffer in many ways, so each reading is kept.
    fn read(&mut self, buffer: &Buffer, at: Address, size: i64) -> Reading {
        let key = (buffer.0.as_ref().map(Rc::as_ptr), at, size);
        if !self.readings.contains_key(&key) {
            let reading = self.search(buffer, at, size);
            self.readings.insert(key, reading);
        }
        self.readings[&key].clone()
    }

    pub(super) fn search(&mut self, newest: &Buffer, at: Address, size: i64) -> Reading {
        let mut buffer = newest;
        let value = loop {
            let Some(piece) = &buffer.0 else {
                break Term::from(0);
            };
            match &**piece {
                Piece::Constant(bytes) => break self.constant(bytes, at, size),
                Piece::Words(table) => break self.words(table, at, size),
                Piece::Bytes(table) => {
                    break self.bytewise(size, |reader, i| table(reader.facts, at.plus(i).term()));
                }
                Piece::Merge { join, arms }
                    if let Some(first) = self.facts.decide(join.selector).as_bool() =>
                {
                    // The arm's own facts may be what removes a truncation, so it still goes through the join.
                    let side = usize::from(!first);
                    let (value, known) = self.read(&arms[side], at, size);
                    let (value, range) = join.arm(side, value, known.as_ref());
                    return (value, Some(range));
                }
                Piece::Merge { join, arms } if std::ptr::eq(buffer, newest) => {
                    return self.merged(buffer, join, arms, at, size);
                }
                Piece::Merge { .. } => return self.read(buffer, at, size),
                Piece::Write {
                    at: start,
                    size: written,
                    value,
                    earlier,
                } => match self.span(at, *start) {
                    (low, high) if low >= *written || high <= -size => buffer = earlier,
                    (low, high) if low == high => {
                        let inner = |reader: &mut Self, from, count| {
                            reader.slice(*value, *written, from, count)
                        };
                        break self.overlay(low, *written, size, inner, |reader, from, count| {
                            reader.value(earlier, at.plus(from), count)
                        });
                    }
                    _ => {
                        let distance = resolved(self.facts, at.term() - start.term());
                        let is_word =
                            size == 32 && *written == 32 && self.alignment.is_aligned(distance);
                        if (!is_word || self.splits < MOST_SPLITS_OF_WORDS)
                            && let Some(reading) = self.by_cases(distance, buffer, at, size)
                        {
                            return reading;
                        }
                        let old = self.value(earlier, at, size);
                        break self.write_somewhere(distance, *written, *value, size, old);
                    }
                },
                Piece::Copy {
                    at: start,
                    length,
                    source,
                    from,
                    earlier,
                } => {
                    let (span, length) = (self.span(at, *start), &self.facts.chosen(*length));
                    let copied = self.bounds(*length);
                    if span.1 <= -size || copied.1 <= 0 || span.0 >= copied.1 && copied.1 < FAR {
                        buffer = earlier;
                        continue;
                    }
                    let distance = resolved(self.facts, at.term() - start.term());
                    if self.bounds(distance - *length).0 >= 0 {
                        buffer = earlier;
                        continue;
                    }
                    if span.0 == span.1 && (copied.0 == copied.1 || span.0 + size <= copied.0) {
                        let inner = |reader: &mut Self, skip, count| {
                            reader.value(source, from.plus(skip), count)
                        };
                        break self.overlay(
                            span.0,
                            copied.0,
                            size,
                            inner,
                            |reader, skip, count| reader.value(earlier, at.plus(skip), count),
                        );
                    }
                    if let Some(reading) = self.by_cases(distance, buffer, at, size) {
                        return reading;
                    }
                    let new = self.value(source, Address::of(from.term() + distance), size);
                    break self.copy_somewhere(distance, *length, new, size, |reader| {
                        reader.value(earlier, at, size)
                    });
                }
            }
        };
        (value, None)
    }

    fn merged(
        &mut self,
        buffer: &Buffer,
        join: &Join,
        arms: &[Buffer; 2],
        at: Address,
        size: i64,
    ) -> Reading {
        // An address that was merged with this memory belongs to each arm in its own way.
        let bases = pointers::arms(at.base, join.selector);
        if bases[0] != at.base
            && self.splits < MOST_SPLITS_OF_MERGES
            && let Some(reading) = self.split(join.selector, buffer, at, size)
        {
            return reading;
        }
        let [(a, a_range), (b, b_range)] = [0, 1]
            .map(|side| self.read(&arms[side], Address::of(bases[side]).plus(at.offset), size));
        if a == b {
            return (a, a_range.zip(b_range).map(|(a, b)| a.hull(&b)));
        }
        let (value, range) = join.with_range([a, b], [a_range, b_range]);
        (value, Some(range))
    }

    /// Reads once for each arm of a choice in a distance.
    fn by_cases(
        &mut self,
        distance: Term,
        buffer: &Buffer,
        at: Address,
        size: i64,
    ) -> Option<Reading> {
        self.split(pointers::newest_condition(distance)?, buffer, at, size)
    }

    fn split(
        &mut self,
        condition: Term,
        buffer: &Buffer,
        at: Address,
        size: i64,
    ) -> Option<Reading> {
        if self.splits < MOST_SPLITS && condition.has_size(LARGEST_CONDITION) {
            self.splits = MOST_SPLITS;
        }
        if self.splits == MOST_SPLITS {
            return None;
        }
        self.splits += 1;
        let cases = [condition, !condition].map(|literal| {
            let mut facts = self.facts.in_case(literal)?;
            let mut reader = Reader {
                splits: self.splits,
                ..Reader::new(&mut facts)
            };
            let at = Address::of(resolved(reader.facts, at.term()));
            let (value, known) = reader.search(buffer, at, size);
            self.splits = reader.splits;
            let range = facts.range(value);
            Some((
                value,
                known.map_or_else(|| Interval::clone(&range), |known| known.intersect(&range)),
            ))
        });
        let (value, range) = match cases {
            [Some((a, a_range)), Some((b, b_range))] => {
                (condition.ite(a, b), a_range.hull(&b_range))
            }
            [a, b] => a.or(b)?,
        };
        Some((value, Some(range)))
    }

    fn span(&mut self, at: Address, start: Address) -> Span {
        let mut bases = (0, 0);
        if at.base != start.base {
            if !self.spans.contains_key(&(at.base, start.base)) {
                let bounds = self.bounds(resolved(self.facts, at.base - start.base));
                self.spans.insert((at.base, start.base), bounds);
            }
            bases = self.spans[&(at.base, start.base)];
        }
        (
            bases.0 + at.offset - start.offset,
            bases.1 + at.offset - start.offset,
        )
    }

    fn bounds(&mut self, term: Term) -> Span {
        let range = self.distances.range(self.facts, term);
        let clamp = |end: &BigInt, limit: i64| {
            let saturated = if *end < BigInt::ZERO { -FAR } else { FAR };
            end.to_i64()
                .unwrap_or(saturated)
                .clamp(-FAR, FAR)
                .clamp(limit - FAR, limit + FAR)
        };
        // The two ends saturate at different values, so that a far range never looks like a point.
        let low = range.low.as_ref().map_or(-FAR, |end| clamp(end, -1));
        (low, range.high.as_ref().map_or(FAR, |end| clamp(end, 1)))
    }

    /// `size` bytes that begin `distance` bytes into a region of `length`, which they overlap.
    /// `inner` reads from the region's start and `outer` from the start of the bytes wanted.
    fn overlay(
        &mut self,
        distance: i64,
        length: i64,
        size: i64,
        inner: impl FnOnce(&mut Self, i64, i64) -> Term,
        mut outer: impl FnMut(&mut Self, i64, i64) -> Term,
    ) -> Term {
        let (before, end) = ((-distance).max(0), size.min(length - distance));
        let middle = inner(self, distance + before, end - before);
        if before == 0 && end == size {
            return middle;
        }
        let mut outside = |from, count| {
            (
                if count > 0 {
                    outer(self, from, count)
                } else {
                    Term::from(0)
                },
                8 * count as u32,
            )
        };
        let fields = [
            outside(end, size - end),
            (middle, 8 * (end - before) as u32),
            outside(0, before),
        ];
        self.facts.fields(fields)
    }

    /// `count` bytes of a value of `size` bytes, from its byte `from`.
    fn slice(&mut self, value: Term, size: i64, from: i64, count: i64) -> Term {
        if count == size {
            return value;
        }
        self.facts
            .bits(value, 8 * (size - from - count) as u32, 8 * count as u32)
    }

    fn bytewise(&mut self, size: i64, mut byte: impl FnMut(&mut Self, i64) -> Term) -> Term {
        let bytes: Vec<_> = (0..size).rev().map(|i| (byte(self, i), 8)).collect();
        self.facts.fields(bytes)
    }

    fn write_somewhere(
        &mut self,
        distance: Term,
        written: i64,
        value: Term,
        size: i64,
        old: Term,
    ) -> Term {
        if value.is_zero() || written == 1 {
            let repeated = self.bytewise(size, |_, _| value);
            return self.copy_somewhere(distance, Term::int(written), repeated, size, |_| old);
        }
        if size == 32 && written == 32 && self.alignment.is_aligned(distance) {
            return self
                .facts
                .decide(distance.equals(Term::from(0)))
                .ite(value, old);
        }
        // Outside the written bytes the rotation is arbitrary, and is not used.
        let bytes = (0..32)
            .map(|i| self.slice(value, written, i % written, 1))
            .collect();
        let new = self.rotated(bytes, divide(distance, 32).1, size);
        self.copy_somewhere(distance, Term::int(written), new, size, |_| old)
    }

    /// `size` bytes from position `skip`, which is below 32, going round at the end of the list.
    ///
    /// Each bit of the position selects one shift, so a chain of these grows by sums, not products.
    fn rotated(&mut self, mut bytes: Vec<Term>, skip: Term, size: i64) -> Term {
        for bit in 0..5 {
            let is_set = !self.facts.bits(skip, bit, 1).equals(Term::from(0));
            let shifted = |i: usize| is_set.ite(bytes[(i + (1 << bit)) % bytes.len()], bytes[i]);
            bytes = (0..bytes.len()).map(shifted).collect();
        }
        self.bytewise(size, |_, i| bytes[i as usize])
    }

    /// The bytes of `new` that fall in a region of `length`, and those of `old` elsewhere.
    fn copy_somewhere(
        &mut self,
        distance: Term,
        length: Term,
        new: Term,
        size: i64,
        old: impl FnOnce(&mut Self) -> Term,
    ) -> Term {
        let inside = |facts: &Facts, first: i64, last: i64| {
            let from_start = Term::int(-first).le(distance);
            facts.decide(from_start.and((distance + Term::int(last)).lt(length)))
        };
        let whole = inside(self.facts, 0, size - 1);
        if whole.is_true() {
            return new;
        }
        let old = old(self);
        if size == 1
            || size == 32
                && self.alignment.is_aligned(distance)
                && self.alignment.is_aligned(length)
        {
            return whole.ite(new, old);
        }
        let mixed = self.bytewise(size, |reader, i| {
            let (new, old) = (reader.slice(new, size, i, 1), reader.slice(old, size, i, 1));
            inside(reader.facts, i, i).ite(new, old)
        });
        // A word that arrives whole stays whole, since a later test usually shows that it did.
        if matches!(*new.node(), Node::Fields(_) | Node::Int(_)) {
            mixed
        } else {
            whole.ite(new, mixed)
        }
    }

    fn constant(&mut self, bytes: &[u8], at: Address, size: i64) -> Term {
        let read = |start: i64| {
            let byte = |i| {
                usize::try_from(start + i)
                    .ok()
                    .and_then(|i| bytes.get(i).copied())
                    .unwrap_or(0)
            };
            Term::word(U256::from_be_slice(
                &(0..size).map(byte).collect::<Vec<u8>>(),
            ))
        };
        if at.base.is_zero() {
            return read(at.offset);
        }
        let (low, high) = self.bounds(at.term());
        let (first, last) = (low.max(-size), high.min(bytes.len() as i64));
        match usize::try_from(last - first) {
            Err(_) => Term::from(0),
            Ok(count) if count <= LARGEST_TABLE => {
                let index = at.term() - Term::int(first);
                self.facts
                    .per_value(index, count, |_, case| read(first + case as i64))
            }
            Ok(_) => {
                let name = format!("{size} bytes of {}", keccak256(bytes));
                Function::new(name, Interval::unsigned(8 * size as u32)).apply(vec![at.term()])
            }
        }
    }

    fn words(&mut self, table: &Table, at: Address, size: i64) -> Term {
        // The table may belong to one arm of a merge, so what it learns must not outlive the read.
        let table = |facts: &mut Facts, index| table(&mut facts.clone(), index);
        let (index, rest) = divide(at.term(), 32);
        let (first, skip) = (table(self.facts, index), self.facts.pinned(rest).as_usize());
        let second = |reader: &mut Self| table(reader.facts, index + Term::from(1));
        match skip {
            Some(skip) => self.overlay(
                skip as i64,
                32,
                size,
                |reader, from, count| reader.slice(first, 32, from, count),
                |reader, _, count| {
                    let second = second(reader);
                    reader.slice(second, 32, 0, count)
                },
            ),
            None => {
                let words = [first, second(self)];
                let bytes = (0..64)
                    .map(|i| self.slice(words[i / 32], 32, i as i64 % 32, 1))
                    .collect();
                self.rotated(bytes, rest, size)
            }
        }
    }
}
