//! Conversions between machine words and unbounded integers.

use alloy_primitives::U256;
use num_bigint::{BigInt, Sign};
use num_traits::{One, Signed};

pub fn power_of_two(exponent: u32) -> BigInt {
    BigInt::one() << exponent
}

/// The number whose lowest `width` bits are set.
pub fn ones(width: u32) -> BigInt {
    power_of_two(width) - 1
}

pub fn from_word(word: U256) -> BigInt {
    BigInt::from_bytes_le(Sign::Plus, &word.to_le_bytes::<32>())
}

/// The value modulo 2^256.
pub fn to_word(value: &BigInt) -> U256 {
    let mut limbs = [0; 4];
    for (limb, digit) in limbs.iter_mut().zip(value.iter_u64_digits()) {
        *limb = digit;
    }
    let magnitude = U256::from_limbs(limbs);
    if value.is_negative() {
        magnitude.wrapping_neg()
    } else {
        magnitude
    }
}

/// `floor(value / 2^offset) mod 2^width`.
pub(crate) fn extract(value: &BigInt, offset: u32, width: u32) -> BigInt {
    (value >> offset) & ones(width)
}

/// The low `width` bits read as two's complement.
pub(crate) fn as_signed(value: &BigInt, width: u32) -> BigInt {
    let half = power_of_two(width - 1);
    extract(&(value + &half), 0, width) - half
}

/// `n` when the value is `2^n`.
pub(crate) fn exact_log2(value: &BigInt) -> Option<u32> {
    let zeros = value.trailing_zeros()?;
    (value.is_positive() && value.bits() == zeros + 1).then_some(zeros as u32)
}

/// Whether `2^exponent` divides the value.
pub(crate) fn has_factor_of_two(value: &BigInt, exponent: u32) -> bool {
    value
        .trailing_zeros()
        .is_none_or(|zeros| zeros >= u64::from(exponent))
}
