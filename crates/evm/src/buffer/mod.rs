//! Memory and other byte arrays, as logs of writes and copies.
//!
//! An address is a base term plus a constant, so reads stay syntactic after an allocation of unknown
//! size. A write is skipped only when the facts show that it lies elsewhere.

mod plain;
mod pointers;
mod reader;

use std::rc::Rc;

use alloy_primitives::Bytes;
use num_traits::ToPrimitive;
use proviso_smt::{Facts, Linear, Term};

use crate::{Data, Join};
use reader::Reader;

/// Gives the byte or word at an index.
pub(crate) type Table = Rc<dyn Fn(&mut Facts, Term) -> Term>;

/// Has a byte at every integer address. The default is all zeros.
#[derive(Clone, Default)]
pub(crate) struct Buffer(Option<Rc<Piece>>);

enum Piece {
    Constant(Bytes),
    Bytes(Table),
    Words(Table),
    Write {
        at: Address,
        size: i64,
        value: Term,
        earlier: Buffer,
    },
    Copy {
        at: Address,
        length: Term,
        source: Buffer,
        from: Address,
        earlier: Buffer,
    },
    Merge {
        join: Join,
        arms: [Buffer; 2],
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address {
    base: Term,
    offset: i64,
}

impl Address {
    fn of(address: Term) -> Self {
        if let Some(offset) = address
            .as_usize()
            .and_then(|offset| i32::try_from(offset).ok())
        {
            return Self {
                base: Term::from(0),
                offset: offset.into(),
            };
        }
        let mut sum = Linear::of(address);
        let offset = sum.constant.to_i32().unwrap_or(0);
        sum.constant -= offset;
        Self {
            base: sum.into(),
            offset: offset.into(),
        }
    }

    fn plus(self, bytes: i64) -> Self {
        Self {
            base: self.base,
            offset: self.offset + bytes,
        }
    }

    fn term(self) -> Term {
        self.base + Term::int(self.offset)
    }
}

impl Buffer {
    pub(crate) fn constant(bytes: Bytes) -> Self {
        Piece::Constant(bytes).into()
    }

    pub(crate) fn of_bytes(table: Table) -> Self {
        Piece::Bytes(table).into()
    }

    pub(crate) fn of_words(table: Table) -> Self {
        Piece::Words(table).into()
    }

    pub(crate) fn as_constant(&self) -> Option<&Bytes> {
        if let Piece::Constant(bytes) = self.0.as_deref()? {
            Some(bytes)
        } else {
            None
        }
    }

    /// Writes a big-endian value of at most 32 bytes, which must fit.
    pub(crate) fn write(&mut self, at: Term, size: usize, value: Term) {
        let earlier = std::mem::take(self);
        *self = Piece::Write {
            at: Address::of(at),
            size: size as i64,
            value,
            earlier,
        }
        .into();
    }

    pub(crate) fn copy(&mut self, at: Term, length: Term, source: &Buffer, from: Term) {
        if !length.is_zero() {
            let (at, from, source) = (Address::of(at), Address::of(from), source.clone());
            *self = Piece::Copy {
                at,
                length,
                source,
                from,
                earlier: std::mem::take(self),
            }
            .into();
        }
    }

    /// As [`Self::copy`], when the source is known to be cut off no sooner than the copy ends.
    pub(crate) fn copy_inside(&mut self, at: Term, length: Term, source: &Data, from: Term) {
        match source.buffer.0.as_deref() {
            Some(Piece::Copy {
                at: start,
                length: whole,
                source: uncut,
                from: first,
                ..
            }) if start.term().is_zero() && *whole == source.length() => {
                self.copy(at, length, uncut, first.term() + from);
            }
            _ => self.copy(at, length, &source.buffer, from),
        }
    }

    pub(crate) fn merge(&self, join: &Join, other: &Buffer) -> Buffer {
        if self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr) {
            return self.clone();
        }
        Piece::Merge {
            join: join.clone(),
            arms: [self.clone(), other.clone()],
        }
        .into()
    }

    /// Reads a big-endian value of at most 32 bytes.
    pub(crate) fn read(&self, facts: &mut Facts, at: Term, size: usize) -> Term {
        let mut reader = Reader::new(facts);
        let (value, range) = reader.search(self, Address::of(at), size as i64);
        if let Some(range) = range {
            facts.note(value, &range);
        }
        value
    }
}

impl From<Piece> for Buffer {
    fn from(piece: Piece) -> Self {
        Self(Some(Rc::new(piece)))
    }
}

impl Drop for Buffer {
    /// Frees a long log in a loop, where recursion could exhaust the stack.
    fn drop(&mut self) {
        let mut next = self.0.take();
        while let Some(Piece::Write { earlier, .. } | Piece::Copy { earlier, .. }) =
            next.and_then(Rc::into_inner).as_mut()
        {
            next = earlier.0.take();
        }
    }
}

/// The Euclidean quotient and remainder, with visible multiples of the divisor taken out first.
pub(crate) fn divide(term: Term, divisor: usize) -> (Term, Term) {
    let (quotient, rest) = Linear::of(term).split(&divisor.into());
    let (rest, divisor) = (Term::from(rest), Term::from(divisor));
    (
        Term::from(quotient) + rest.div_euclid(divisor),
        rest.rem_euclid(divisor),
    )
}
