//! Constant bytes at constant places, read without making a term. Code is copied like this.

use super::{Address, Buffer, Piece};

impl Address {
    fn constant(self) -> Option<i64> {
        self.base.is_zero().then_some(self.offset)
    }
}

impl Buffer {
    /// The first `length` bytes, or as many of them as are plainly constant.
    pub(crate) fn plain_prefix(&self, length: usize) -> Vec<u8> {
        let (mut bytes, mut known) = (vec![0; length], length);
        // Each is a part of the result, and where in which buffer it begins.
        let mut pending = vec![(0..length, self, 0)];
        while let Some((part, buffer, at)) = pending.pop() {
            let Some(piece) = buffer.0.as_deref().filter(|_| !part.is_empty()) else {
                continue;
            };
            let Some((start, size)) = piece.region() else {
                known = known.min(part.start);
                continue;
            };
            let place =
                |address: i64| part.start + (address - at).clamp(0, part.len() as i64) as usize;
            let inside = place(start)..place(start + size);
            let address = |place: usize| at + (place - part.start) as i64;
            if let Piece::Write { earlier, .. } | Piece::Copy { earlier, .. } = piece {
                pending.push((part.start..inside.start, earlier, at));
                pending.push((inside.end..part.end, earlier, address(inside.end)));
            }
            if inside.is_empty() {
                continue;
            }
            let (skip, count) = ((address(inside.start) - start) as usize, inside.len());
            match piece {
                Piece::Constant(source) => bytes[inside].copy_from_slice(&source[skip..][..count]),
                Piece::Write { value, .. } if let Some(word) = value.as_word() => {
                    let written = &word.to_be_bytes::<32>()[32 - size as usize..];
                    bytes[inside].copy_from_slice(&written[skip..][..count]);
                }
                Piece::Copy { source, from, .. } if let Some(from) = from.constant() => {
                    pending.push((inside, source, from + skip as i64));
                }
                _ => known = known.min(inside.start),
            }
        }
        bytes.truncate(known);
        bytes
    }
}

impl Piece {
    /// The start and size of what it covers, if both are constant.
    fn region(&self) -> Option<(i64, i64)> {
        match self {
            Piece::Constant(bytes) => Some((0, bytes.len() as i64)),
            Piece::Write { at, size, .. } => Some((at.constant()?, *size)),
            Piece::Copy { at, length, .. } => Some((
                at.constant()?,
                i32::try_from(length.as_usize()?).ok()?.into(),
            )),
            _ => None,
        }
    }
}

#[test]
fn it_agrees_with_reading_each_byte() {
    use proviso_smt::{Facts, Interval, Term};

    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut buffers = vec![Buffer::default(), Buffer::constant((1..70).collect())];
        let has_unknowns = seed % 2 == 0;
        for _ in 0..8 {
            let mut buffer = buffers[random.usize(..buffers.len())].clone();
            let [at, length, from] = [90, 60, 90].map(|most| Term::from(random.usize(..most)));
            match random.u8(..5) {
                0 => buffer.write(at, 8, Term::int(random.u64(..))),
                1 if has_unknowns => {
                    buffer.write(at, 2, Term::variable("x", Interval::unsigned(16)))
                }
                1 => buffer.write(at, 32, Term::int(random.u128(..))),
                _ => buffer.copy(at, length, &buffers[random.usize(..buffers.len())], from),
            }
            let plain = buffer.plain_prefix(128);
            assert!(has_unknowns || plain.len() == 128, "seed {seed}");
            for (at, &byte) in plain.iter().enumerate() {
                let read = buffer.read(&mut Facts::default(), Term::from(at), 1);
                assert_eq!(read, Term::int(byte), "seed {seed}");
            }
            buffers.push(buffer);
        }
    }
}
