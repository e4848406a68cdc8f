//! Byte strings of possibly unknown length: calldata, return data and `bytes` values.

use std::rc::Rc;

use alloy_primitives::{Bytes, U256};
use proviso_smt::{Facts, Interval, Term};

use crate::buffer::Buffer;
use crate::{Engine, Join, State};

/// Unknown data is shorter than two to this power: more would cost over 10^13 gas.
pub(crate) const LENGTH_BITS: u32 = 32;
/// Longer data is neither made concrete nor hashed word by word.
pub(crate) const LONGEST_CONCRETE: usize = 1 << 20;

/// Data that is known to be no longer than this is hashed exactly, whatever the hashing bound.
const LONGEST_EXACT_HASH: usize = 2048;

/// Reads as zero past its length.
#[derive(Clone)]
pub struct Data {
    pub(crate) buffer: Buffer,
    length: Term,
}

impl Default for Data {
    fn default() -> Self {
        Self {
            buffer: Buffer::default(),
            length: Term::from(0),
        }
    }
}

impl From<Bytes> for Data {
    fn from(bytes: Bytes) -> Self {
        Self {
            length: Term::from(bytes.len()),
            buffer: Buffer::constant(bytes),
        }
    }
}

impl Data {
    pub(crate) fn within(source: &Buffer, from: Term, length: Term) -> Self {
        let mut buffer = Buffer::default();
        buffer.copy(Term::from(0), length, source, from);
        Self { buffer, length }
    }

    pub fn of_words(words: impl IntoIterator<Item = Term>) -> Self {
        let mut data = Self::default();
        words.into_iter().for_each(|word| data.push(word, 32));
        data
    }

    pub fn length(&self) -> Term {
        self.length
    }

    /// Appends a big-endian value of at most 32 bytes, which must fit.
    pub fn push(&mut self, value: Term, size: usize) {
        self.buffer.write(self.length, size, value);
        self.length = self.length + Term::from(size);
    }

    pub fn append(&mut self, other: &Data) {
        self.buffer
            .copy_inside(self.length, other.length, other, Term::from(0));
        self.length = self.length + other.length;
    }

    /// Cuts the data, or extends it with zeros.
    pub fn slice(&self, from: Term, length: Term) -> Data {
        Self::within(&self.buffer, from, length)
    }

    /// A big-endian value of at most 32 bytes.
    pub fn read(&self, facts: &mut Facts, at: Term, size: usize) -> Term {
        self.buffer.read(facts, at, size)
    }

    pub fn word(&self, facts: &mut Facts, at: usize) -> Term {
        self.read(facts, Term::from(at), 32)
    }

    /// The first four bytes, if they are known to be there and are constant.
    pub fn selector(&self, facts: &mut Facts) -> Option<[u8; 4]> {
        let head = self.read(facts, Term::from(0), 4);
        let value = u32::try_from(facts.pinned(head).as_usize()?).ok()?;
        facts
            .decide(Term::from(4).le(self.length))
            .is_true()
            .then(|| value.to_be_bytes())
    }

    /// The bytes, if all are constant, as they are in a replay.
    pub fn to_bytes(&self, facts: &mut Facts) -> Option<Bytes> {
        let length = facts
            .pinned(self.length)
            .as_usize()
            .filter(|&n| n <= LONGEST_CONCRETE)?;
        if let Some(bytes) = self
            .buffer
            .as_constant()
            .filter(|bytes| bytes.len() == length)
        {
            return Some(bytes.clone());
        }
        let plain = self.buffer.plain_prefix(length);
        if plain.len() == length {
            return Some(plain.into());
        }
        let words = self.words(facts, length).into_iter().map(Term::as_word);
        let words: Vec<U256> = words.collect::<Option<_>>()?;
        Some(
            words
                .iter()
                .flat_map(U256::to_be_bytes::<32>)
                .take(length)
                .collect(),
        )
    }

    /// The leading bytes that are constant.
    pub fn constant_prefix(&self, facts: &mut Facts) -> Bytes {
        let least = facts
            .range(self.length)
            .low
            .as_ref()
            .and_then(|low| usize::try_from(low).ok());
        let least = least.unwrap_or(0).min(LONGEST_CONCRETE);
        let mut bytes = self.buffer.plain_prefix(least);
        // A word that is only partly constant is read again byte by byte.
        for size in [32, 1] {
            while bytes.len() + size <= least
                && let Some(word) = self.read(facts, Term::from(bytes.len()), size).as_word()
            {
                bytes.extend_from_slice(&word.to_be_bytes::<32>()[32 - size..]);
            }
        }
        bytes.into()
    }

    /// Enough words to cover `length` bytes.
    pub(crate) fn words(&self, facts: &mut Facts, length: usize) -> Vec<Term> {
        let word = |at| {
            let word = self.word(facts, at);
            facts.refresh(word)
        };
        (0..length).step_by(32).map(word).collect()
    }

    pub fn merge(&self, join: &Join, merged: &mut State, other: &Data) -> Data {
        Self {
            length: join.value(merged, self.length, other.length),
            ..self.choose(join, other)
        }
    }

    pub(crate) fn choose(&self, join: &Join, other: &Data) -> Data {
        let length = join.selector.ite(self.length, other.length);
        Self {
            buffer: self.buffer.merge(join, &other.buffer),
            length,
        }
    }
}

impl Engine {
    /// New unknown bytes that are expected to be read as whole words, as a reply is.
    pub fn fresh_words(&mut self, state: &State, name: &str) -> Data {
        let length = self.lengths(state, name, 0, 256).apply(&[]);
        let words = self.fresh_function(state, name, Interval::unsigned(256));
        let source = Buffer::of_words(Rc::new(move |_, index| words.apply(&[index])));
        Data::within(&source, Term::from(0), length)
    }

    /// Keccak-256.
    pub fn hash(&mut self, state: &mut State, data: &Data) -> Term {
        let length = state.facts.pinned(data.length);
        if let Some(size) = length.as_usize().filter(|&size| size <= LONGEST_CONCRETE) {
            return Term::hash(length, data.words(&mut state.facts, size));
        }
        let longest = state
            .facts
            .range(length)
            .high
            .as_ref()
            .and_then(|high| usize::try_from(high).ok());
        let known = longest
            .filter(|&longest| longest <= LONGEST_EXACT_HASH && !self.settings.optimistic_hashing);
        let bound = known.unwrap_or(self.settings.hashing_bound);
        let short = state.facts.decide(length.le(Term::from(bound)));
        if self.settings.optimistic_hashing && !short.is_true() {
            self.assumes(format!(
                "hashed data is at most {bound} bytes long (optimistic_hashing)"
            ));
            state.assume(short);
        }
        let words = data.words(
            &mut state.facts,
            longest.map_or(bound, |longest| longest.min(bound)),
        );
        let hash = Term::hash(length, words);
        // A mapping with string keys hashes its own slot last.
        let tail = data.read(&mut state.facts, length - Term::from(32), 32);
        self.slots.tails.insert(hash, tail);
        self.preferences.push(short);
        // Data with one length and one byte at an arbitrary place is the same data. A replay never
        // gets here, since it knows every length.
        let anywhere = Term::variable("any place", Interval::unsigned(64));
        let content = data.read(&mut state.facts.clone(), anywhere, 1);
        let name = format!("long hash of {} and {}", length.id(), content.id());
        let arbitrary = Term::variable(name, Interval::unsigned(256));
        state.facts.decide(short).ite(hash, arbitrary)
    }
}
