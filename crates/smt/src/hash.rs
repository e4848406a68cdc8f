//! Keccak-256, assumed to be injective, with values far from each other and from zero.

use std::rc::Rc;

use alloy_primitives::{U256, keccak256};
use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};

use crate::number::{power_of_two, to_word};
use crate::term::ARENA;
use crate::{Interval, Linear, Node, Term};

/// Different hashes lie at least two to this power apart, and as far from both ends of the word.
pub const HASH_SPACING_BITS: u32 = 128;

pub(crate) fn hash_range() -> Interval {
    let margin = power_of_two(HASH_SPACING_BITS);
    Interval::new(margin.clone(), power_of_two(256) - margin)
}

impl Term {
    /// The hash of the first `length` bytes of big-endian `words`, whose later bytes must be zero.
    pub fn hash(length: Term, mut words: Vec<Term>) -> Term {
        if let Some(length) = length
            .as_usize()
            .filter(|&length| length <= 32 * words.len())
        {
            words.truncate(length.div_ceil(32));
            if let Some(words) = words
                .iter()
                .map(|word| word.as_word())
                .collect::<Option<Vec<_>>>()
            {
                return Term::hash_of_bytes(&preimage(length, &words));
            }
        }
        Term::intern(Node::Hash { length, words })
    }

    /// The real hash. Its preimage is remembered, so that it can be compared with symbolic hashes.
    pub fn hash_of_bytes(bytes: &[u8]) -> Term {
        let digest = U256::from_be_bytes(keccak256(bytes).0);
        ARENA.with_borrow_mut(|arena| {
            arena
                .preimages
                .entry(digest)
                .or_insert_with(|| bytes.into());
        });
        Term::word(digest)
    }

    /// The length and words that this is the hash of, for a symbolic hash or a remembered one.
    pub fn preimage(self) -> Option<(Term, Vec<Term>)> {
        match &*self.node() {
            Node::Hash { length, words } => Some((*length, words.clone())),
            Node::Int(value) => {
                let (digest, bytes) = preimage_below(to_word(value))?;
                (Term::word(digest) == self).then(|| as_words(&bytes))
            }
            _ => None,
        }
    }
}

pub(crate) fn preimage(length: usize, words: &[U256]) -> Vec<u8> {
    words
        .iter()
        .flat_map(U256::to_be_bytes::<32>)
        .take(length)
        .collect()
}

fn as_words(bytes: &[u8]) -> (Term, Vec<Term>) {
    let word = |chunk: &[u8]| Term::word(U256::from_be_slice(chunk) << (8 * (32 - chunk.len())));
    (
        Term::from(bytes.len()),
        bytes.chunks(32).map(word).collect(),
    )
}

/// The remembered hash that `value` is at or just past, with its preimage.
pub fn preimage_below(value: U256) -> Option<(U256, Rc<[u8]>)> {
    ARENA.with_borrow(|arena| {
        let (&digest, bytes) = arena.preimages.range(..=value).next_back()?;
        ((value - digest).bit_len() <= HASH_SPACING_BITS as usize).then(|| (digest, bytes.clone()))
    })
}

/// Every constant whose preimage is remembered.
pub fn known_hashes() -> Vec<Term> {
    let digests: Vec<U256> = ARENA.with_borrow(|arena| arena.preimages.keys().copied().collect());
    digests.into_iter().map(Term::word).collect()
}

/// Whether `difference` is zero, when it compares two hashes that are each moved a little.
pub(crate) fn compare_hashes(difference: &Linear) -> Option<Term> {
    let symbolic =
        |term: &Term| matches!(*term.node(), Node::Hash { .. }).then(|| term.preimage())?;
    let (a, b, distance) = match difference.terms.as_slice() {
        [(a, p), (b, q)] if p.abs().is_one() && (p + q).is_zero() => {
            (symbolic(a)?, symbolic(b)?, difference.constant.clone())
        }
        [(a, p)] if p.abs().is_one() => {
            let (a, value): (_, BigInt) = (symbolic(a)?, -p * &difference.constant);
            if !hash_range().contains(&value) {
                return None;
            }
            let (digest, bytes) = preimage_below(to_word(&value))?;
            (a, as_words(&bytes), value - crate::from_word(digest))
        }
        _ => return None,
    };
    if distance.is_zero() {
        let word =
            |words: &[Term], index: usize| words.get(index).copied().unwrap_or(Term::from(0));
        let same_length = a.0.equals(b.0);
        if same_length.is_false() {
            return Some(same_length);
        }
        let pairs = (0..a.1.len().max(b.1.len())).map(|i| word(&a.1, i).equals(word(&b.1, i)));
        Some(Term::all(pairs.chain([same_length])))
    } else {
        (distance.bits() <= u64::from(HASH_SPACING_BITS)).then(|| Term::bool(false))
    }
}
