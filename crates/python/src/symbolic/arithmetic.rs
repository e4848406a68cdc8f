//! Python's operators on unbounded integers.

use num_traits::Signed;
use proviso_smt::{BigInt, BitOp, Interval, Term, power_of_two};

use super::object::{Object, Step, Stop, raise};
use super::path::Path;
use super::syntax::Operator;

/// A shift or an exponent that is not a constant is tried at each value below this.
const COUNTS: usize = 66;
const LARGEST_CONSTANT_COUNT: usize = 4096;
const LONGEST_SEQUENCE: usize = 4096;

pub fn binary(path: &mut Path, operator: Operator, left: &Object, right: &Object) -> Step<Object> {
    let joined = |a: &[Object], b: &[Object]| {
        // Nesting is left out because doubling it would grow without bound.
        let flat = a.iter().chain(b).all(|item| item.number().is_ok());
        if flat && a.len() + b.len() <= LONGEST_SEQUENCE {
            Ok([a, b].concat())
        } else {
            Err(Stop::Unmodelled)
        }
    };
    Ok(match (operator, left, right) {
        (Operator::BitAnd, Object::Bool(a), Object::Bool(b)) => Object::Bool(a.and(*b)),
        (Operator::BitOr, Object::Bool(a), Object::Bool(b)) => Object::Bool(a.or(*b)),
        (Operator::BitXor, Object::Bool(a), Object::Bool(b)) => Object::Bool(!a.equals(*b)),
        (Operator::Add, Object::Str(a), Object::Str(b))
            if a.len() + b.len() <= LONGEST_SEQUENCE =>
        {
            Object::Str([&a[..], b].concat())
        }
        (Operator::Add, Object::Tuple(a), Object::Tuple(b)) => Object::Tuple(joined(a, b)?),
        (Operator::Add, Object::List(a), Object::List(b)) => Object::List(joined(a, b)?),
        _ => Object::Int(integer(path, operator, left.number()?, right.number()?)?),
    })
}

pub fn integer(path: &mut Path, operator: Operator, a: Term, b: Term) -> Step<Term> {
    let zero = Term::from(0);
    Ok(match operator {
        Operator::Add => a + b,
        Operator::Sub => a - b,
        Operator::Mult => path.multiply(a, b)?,
        Operator::FloorDiv | Operator::Mod if path.branch(b.equals(zero))? => {
            return raise("ZeroDivisionError");
        }
        // Flooring and Euclidean division agree for a positive divisor, and a / b is -a / -b.
        Operator::FloorDiv if path.branch(zero.lt(b))? => a.div_euclid(b),
        Operator::FloorDiv => (-a).div_euclid(-b),
        Operator::Mod if path.branch(zero.lt(b))? => a.rem_euclid(b),
        Operator::Mod => -(-a).rem_euclid(-b),
        Operator::Pow => {
            // A negative exponent gives a float.
            path.model_only(zero.le(b))?;
            (0..count(path, b)?).try_fold(Term::from(1), |power, _| path.multiply(power, a))?
        }
        Operator::LShift | Operator::RShift if path.branch(b.lt(zero))? => {
            return raise("ValueError");
        }
        Operator::LShift | Operator::RShift => {
            let scale = Term::int(power_of_two(count(path, b)? as u32));
            if operator == Operator::LShift {
                path.multiply(a, scale)?
            } else {
                a.div_euclid(scale)
            }
        }
        Operator::BitAnd => bitwise(path, BitOp::And, a, b)?,
        Operator::BitOr => bitwise(path, BitOp::Or, a, b)?,
        Operator::BitXor => bitwise(path, BitOp::Xor, a, b)?,
        Operator::Other => return Err(Stop::Unmodelled),
    })
}

fn count(path: &mut Path, number: Term) -> Step<usize> {
    match number.as_usize() {
        Some(count) if count <= LARGEST_CONSTANT_COUNT => Ok(count),
        _ => path.value_below(number, COUNTS),
    }
}

fn bitwise(path: &mut Path, op: BitOp, a: Term, b: Term) -> Step<Term> {
    let common = match (a.as_int(), b.as_int()) {
        (Some(a), Some(b)) => Term::int(a & b),
        (Some(mask), _) => masked(b, &mask),
        (_, Some(mask)) => masked(a, &mask),
        _ if a == b => a,
        _ => {
            path.mixes_bits = true;
            // Within this range, two's complement in 256 bits is the same as Python's endless one.
            let range = Interval::signed(256);
            path.model_only(a.is_within(&range).and(b.is_within(&range)))?;
            return Ok(a.bitwise(op, b).signed(256));
        }
    };
    Ok(match op {
        BitOp::And => common,
        BitOp::Or => a + b - common,
        BitOp::Xor => a + b - common - common,
    })
}

/// Adds up the runs of bits that `mask` keeps. Floored division makes it hold for negative numbers too.
fn masked(number: Term, mask: &BigInt) -> Term {
    if mask.is_negative() {
        return number - masked(number, &!mask);
    }
    let (mut sum, mut start) = (Term::from(0), 0);
    for end in 0..=mask.bits() as u32 {
        if !mask.bit(end.into()) {
            if start < end {
                sum = sum.plus_scaled(number.bits(start, end - start), &power_of_two(start));
            }
            start = end + 1;
        }
    }
    sum
}
