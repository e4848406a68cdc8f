//! Closed integer intervals, possibly unbounded.

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{Signed, Zero};

use crate::number::{ones, power_of_two};

/// `None` is infinity. An interval whose ends have crossed is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interval {
    pub low: Option<BigInt>,
    pub high: Option<BigInt>,
}

impl Interval {
    pub const ALL: Self = Self {
        low: None,
        high: None,
    };

    pub fn new(low: impl Into<BigInt>, high: impl Into<BigInt>) -> Self {
        Self {
            low: Some(low.into()),
            high: Some(high.into()),
        }
    }

    pub fn point(value: BigInt) -> Self {
        Self::new(value.clone(), value)
    }

    pub fn at_least(low: impl Into<BigInt>) -> Self {
        Self {
            low: Some(low.into()),
            high: None,
        }
    }

    pub fn at_most(high: impl Into<BigInt>) -> Self {
        Self {
            low: None,
            high: Some(high.into()),
        }
    }

    pub fn unsigned(width: u32) -> Self {
        Self::new(0, ones(width))
    }

    pub fn signed(width: u32) -> Self {
        Self::new(-power_of_two(width - 1), ones(width - 1))
    }

    pub fn ends(&self) -> Option<(&BigInt, &BigInt)> {
        self.low.as_ref().zip(self.high.as_ref())
    }

    pub fn as_point(&self) -> Option<&BigInt> {
        self.ends()
            .and_then(|(low, high)| (low == high).then_some(low))
    }

    pub fn is_empty(&self) -> bool {
        self.ends().is_some_and(|(low, high)| low > high)
    }

    pub fn contains(&self, value: &BigInt) -> bool {
        !self.is_above(value) && self.high.as_ref().is_none_or(|high| value <= high)
    }

    /// Whether every member is greater than `value`.
    pub fn is_above(&self, value: &BigInt) -> bool {
        self.low.as_ref().is_some_and(|low| low > value)
    }

    pub fn is_at_most(&self, value: &BigInt) -> bool {
        self.high.as_ref().is_some_and(|high| high <= value)
    }

    pub fn is_nonnegative(&self) -> bool {
        self.low.as_ref().is_some_and(|low| !low.is_negative())
    }

    /// The number of bits that every member fits in, when none is negative.
    pub fn width(&self) -> Option<u32> {
        self.high
            .as_ref()
            .filter(|_| self.is_nonnegative())
            .map(|high| high.bits() as u32)
    }

    pub fn fits(&self, width: u32) -> bool {
        self.width().is_some_and(|needed| needed <= width)
    }

    pub fn is_within(&self, outer: &Self) -> bool {
        outer
            .low
            .as_ref()
            .is_none_or(|end| self.low.as_ref().is_some_and(|low| low >= end))
            && outer.high.as_ref().is_none_or(|end| self.is_at_most(end))
    }

    pub fn intersect(&self, other: &Self) -> Self {
        let high = match (&self.high, &other.high) {
            (Some(a), Some(b)) => Some(a.min(b)),
            (a, b) => a.as_ref().or(b.as_ref()),
        };
        Self {
            low: self.low.as_ref().max(other.low.as_ref()).cloned(),
            high: high.cloned(),
        }
    }

    pub fn hull(&self, other: &Self) -> Self {
        Self {
            low: self.low.as_ref().min(other.low.as_ref()).cloned(),
            high: self
                .high
                .as_ref()
                .zip(other.high.as_ref())
                .map(|(a, b)| a.max(b).clone()),
        }
    }

    /// `self + factor * other`.
    pub fn plus_scaled(mut self, other: &Self, factor: &BigInt) -> Self {
        let (low, high) = if factor.is_negative() {
            (&other.high, &other.low)
        } else {
            (&other.low, &other.high)
        };
        for (end, step) in [(&mut self.low, low), (&mut self.high, high)] {
            *end = end
                .take()
                .zip(step.as_ref())
                .map(|(end, step)| end + step * factor);
        }
        self
    }

    pub fn times(&self, other: &Self) -> Self {
        let corner = |a: &Option<BigInt>, b: &Option<BigInt>| Some(a.as_ref()? * b.as_ref()?);
        if self.is_nonnegative() && other.is_nonnegative() {
            return Self {
                low: corner(&self.low, &other.low),
                high: corner(&self.high, &other.high),
            };
        }
        match (self.ends(), other.ends()) {
            (Some((a, b)), Some((c, d))) => Self::spanning([a * c, a * d, b * c, b * d]),
            _ => Self::ALL,
        }
    }

    /// The values of `x` for which `factor * x + offset` is a member. The factor is not zero.
    pub(crate) fn solve(&self, factor: &BigInt, offset: &BigInt) -> Self {
        let (low, high) = if factor.is_negative() {
            (&self.high, &self.low)
        } else {
            (&self.low, &self.high)
        };
        Self {
            low: low.as_ref().map(|end| (end - offset).div_ceil(factor)),
            high: high.as_ref().map(|end| (end - offset).div_floor(factor)),
        }
    }

    /// Covers both Euclidean and truncating quotients, which are zero for a zero divisor.
    pub(crate) fn divided_by(&self, divisor: &Self) -> Self {
        if !(self.is_nonnegative() && divisor.is_nonnegative()) {
            return self
                .magnitude()
                .map_or(Self::ALL, |most| Self::new(-most.clone(), most));
        }
        let least = divisor.low.as_ref().filter(|low| !low.is_zero());
        let low = match (&self.low, least, &divisor.high) {
            (Some(low), Some(_), Some(most)) if most.is_positive() => low / most,
            _ => BigInt::zero(),
        };
        let high = self
            .high
            .as_ref()
            .map(|high| least.map_or(high.clone(), |least| high / least));
        Self {
            low: Some(low),
            high,
        }
    }

    pub fn magnitude(&self) -> Option<BigInt> {
        self.ends().map(|(low, high)| low.abs().max(high.abs()))
    }

    pub(crate) fn shifted_right(&self, bits: u32) -> Self {
        Self {
            low: self.low.as_ref().map(|end| end >> bits),
            high: self.high.as_ref().map(|end| end >> bits),
        }
    }

    /// The first and last `k` for which some member lies in `start + k * 2^width + [0, 2^width)`.
    pub(crate) fn periods(&self, start: &BigInt, width: u32) -> Option<(BigInt, BigInt)> {
        self.ends()
            .map(|(low, high)| ((low - start) >> width, (high - start) >> width))
    }

    /// The multiple of `2^width` to subtract to bring every member into `start + [0, 2^width)`.
    pub(crate) fn common_excess(&self, start: &BigInt, width: u32) -> Option<BigInt> {
        self.periods(start, width)
            .filter(|(first, last)| first == last)
            .map(|(k, _)| k << width)
    }

    fn spanning(values: [BigInt; 4]) -> Self {
        Self {
            low: values.iter().min().cloned(),
            high: values.into_iter().max(),
        }
    }
}
