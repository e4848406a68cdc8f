//! Every rewrite against plain 256-bit evaluation, on seeded random programs.

use alloy_primitives::{I256, U256};
use fastrand::Rng;

use crate::{
    BigInt, BitOp, Evaluator, Facts, Function, Interval, Term, WideProducts, from_word, scope,
};

const INPUTS: usize = 12;

type Operation = (
    &'static str,
    fn(&mut Facts, Term, Term) -> Term,
    fn(U256, U256) -> U256,
);

fn signed(word: U256) -> I256 {
    I256::from_raw(word)
}

fn shift(amount: U256) -> usize {
    amount.saturating_to::<usize>().min(256)
}

#[rustfmt::skip]
const OPERATIONS: [Operation; 21] = [
    ("add", Facts::add, U256::wrapping_add),
    ("sub", Facts::sub, U256::wrapping_sub),
    ("mul", Facts::mul, U256::wrapping_mul),
    ("div", Facts::div, |a, b| a.checked_div(b).unwrap_or_default()),
    ("mod", Facts::rem, |a, b| a.checked_rem(b).unwrap_or_default()),
    ("sdiv", Facts::signed_div, |a, b| if b.is_zero() { b } else { signed(a).wrapping_div(signed(b)).into_raw() }),
    ("smod", Facts::signed_rem, |a, b| if b.is_zero() { b } else { signed(a).wrapping_rem(signed(b)).into_raw() }),
    ("exp", Facts::exp, U256::wrapping_pow),
    ("and", |f, a, b| f.bitwise(BitOp::And, a, b), |a, b| a & b),
    ("or", |f, a, b| f.bitwise(BitOp::Or, a, b), |a, b| a | b),
    ("xor", |f, a, b| f.bitwise(BitOp::Xor, a, b), |a, b| a ^ b),
    ("not", |f, a, _| f.not(a), |a, _| !a),
    ("lt", |f, a, b| f.is_less(a, b).flag(), |a, b| U256::from(a < b)),
    ("slt", |f, a, b| f.is_less_signed(a, b).flag(), |a, b| U256::from(signed(a) < signed(b))),
    ("eq", |f, a, b| f.is_equal(a, b).flag(), |a, b| U256::from(a == b)),
    ("clz", |f, a, _| f.leading_zeros(a), |a, _| U256::from(a.leading_zeros())),
    ("shl", Facts::shift_left, |n, a| a << shift(n)),
    ("shr", Facts::shift_right, |n, a| a >> shift(n)),
    ("sar", Facts::shift_right_signed, |n, a| a.arithmetic_shr(shift(n).min(255))),
    ("byte", Facts::byte, |n, a| if shift(n) < 32 { U256::from(a.byte(31 - shift(n))) } else { U256::ZERO }),
    ("signextend", Facts::sign_extend, |n, a| {
        let unused = 248 - 8 * shift(n).min(31);
        (a << unused).arithmetic_shr(unused)
    }),
];

fn interesting(rng: &mut Rng) -> U256 {
    let random = U256::from_limbs([(); 4].map(|()| rng.u64(..)));
    let width = if rng.bool() {
        8 * rng.usize(..=32)
    } else {
        rng.usize(..=256)
    };
    let near = U256::from(rng.u8(..3));
    match rng.u8(..9) {
        0 | 1 => U256::from(rng.u8(..34)),
        2 => (U256::ONE << width).wrapping_sub(near),
        3 => (U256::MAX << width).wrapping_add(near),
        4 => (U256::MAX >> width) << (8 * rng.usize(..32)),
        5 => (U256::ONE << 255usize)
            .wrapping_add(near)
            .wrapping_sub(U256::ONE),
        6 => !((U256::MAX >> width) << (8 * rng.usize(..32))),
        _ => random >> width,
    }
}

/// A term with its value on each input.
#[derive(Clone, Copy)]
struct Value(Term, [U256; INPUTS]);

#[derive(Clone)]
struct Path {
    facts: Facts,
    wide: WideProducts,
    variables: Vec<Value>,
    /// Which inputs meet all that was assumed.
    alive: [bool; INPUTS],
}

fn constant(word: U256) -> Value {
    Value(Term::word(word), [word; INPUTS])
}

fn number(value: usize) -> Value {
    constant(U256::from(value))
}

impl Path {
    fn new(rng: &mut Rng, widths: &[u32]) -> Self {
        let variable = |(index, &width): (usize, &u32)| {
            let values = [(); INPUTS].map(|()| interesting(rng) & (U256::MAX >> (256 - width)));
            Value(
                Term::variable(index.to_string(), Interval::unsigned(width)),
                values,
            )
        };
        let variables = widths.iter().enumerate().map(variable).collect();
        Self {
            facts: Facts::default(),
            wide: WideProducts::default(),
            variables,
            alive: [true; INPUTS],
        }
    }

    fn evaluate(&self, term: Term, input: usize) -> BigInt {
        let unknown = |function: &Function, _: &[BigInt]| {
            from_word(self.variables[function.name().parse::<usize>().unwrap()].1[input])
        };
        Evaluator::new(unknown).value(term).unwrap()
    }

    fn checked(&self, value: Value, origin: &dyn Fn() -> String) -> Value {
        for input in (0..INPUTS).filter(|&input| self.alive[input]) {
            let expected = from_word(value.1[input]);
            let context = || {
                let inputs: Vec<_> = self
                    .variables
                    .iter()
                    .map(|variable| variable.1[input])
                    .collect();
                format!("{} gave {} on {inputs:x?}", origin(), value.0)
            };
            assert_eq!(self.evaluate(value.0, input), expected, "{}", context());
            assert!(
                self.facts.range(value.0).contains(&expected),
                "range: {}",
                context()
            );
        }
        value
    }

    fn refreshed(&mut self, value: Value) -> Value {
        let term = self.facts.refresh(value.0);
        self.facts.note(term, &Interval::unsigned(256));
        self.checked(Value(term, value.1), &|| format!("refreshing {}", value.0))
    }

    fn apply(&mut self, name: &str, a: Value, b: Value) -> Value {
        let (_, symbolic, concrete) = OPERATIONS
            .iter()
            .find(|(known, ..)| *known == name)
            .unwrap();
        let (a, b) = (self.refreshed(a), self.refreshed(b));
        let term = symbolic(&mut self.facts, a.0, b.0);
        let term = self.wide.recognise(&mut self.facts, term).unwrap_or(term);
        let value = Value(
            term,
            std::array::from_fn(|input| concrete(a.1[input], b.1[input])),
        );
        self.checked(value, &|| format!("{name}({}, {})", a.0, b.0))
    }

    fn mul_mod(&mut self, a: Value, b: Value, m: Value) -> Value {
        let [a, b, m] = [a, b, m].map(|value| self.refreshed(value));
        self.wide.observe(&mut self.facts, a.0, b.0, m.0);
        let values = std::array::from_fn(|i| a.1[i].mul_mod(b.1[i], m.1[i]));
        let term = self.facts.mul_mod(a.0, b.0, m.0);
        self.checked(Value(term, values), &|| "mulmod".into())
    }

    /// Keeps the inputs on which the flag is as wanted.
    fn assume(&mut self, flag: Value, holds: bool) {
        let flag = self.refreshed(flag);
        let nonzero = self.facts.is_nonzero(flag.0);
        let added = self.facts.assume(if holds { nonzero } else { !nonzero });
        for input in 0..INPUTS {
            if self.alive[input] {
                self.alive[input] = flag.1[input].is_zero() != holds;
                let kept = self.evaluate(added, input) != BigInt::ZERO;
                assert_eq!(
                    kept, self.alive[input],
                    "assuming {} is {holds} added {added}",
                    flag.0
                );
            }
        }
    }

    /// The checks that compilers put around arithmetic. Returns the result and its test.
    fn idiom(&mut self, kind: u8, a: Value, b: Value, bytes: usize) -> (Value, Value) {
        let zero = number(0);
        match kind {
            0 => {
                let sum = self.apply("add", a, b);
                (sum, self.apply("lt", sum, a))
            }
            1 => {
                let difference = self.apply("sub", a, b);
                (difference, self.apply("lt", a, difference))
            }
            2 | 3 => {
                let product = self.apply("mul", a, b);
                let back = self.apply(if kind == 2 { "div" } else { "sdiv" }, product, a);
                let (same, trivial) = (self.apply("eq", back, b), self.apply("eq", a, zero));
                let fits = self.apply("or", same, trivial);
                (product, self.apply("eq", fits, zero))
            }
            4 => {
                let most = self.apply("div", constant(U256::MAX), b);
                let (over, nonzero) = (self.apply("lt", most, a), self.apply("lt", zero, b));
                (self.apply("mul", a, b), self.apply("and", over, nonzero))
            }
            5 => {
                let sum = self.apply("add", a, b);
                let (negative, fell) = (self.apply("slt", a, zero), self.apply("slt", sum, b));
                (sum, self.apply("xor", negative, fell))
            }
            6 => {
                let narrow = self.apply("and", a, constant(U256::MAX >> (8 * bytes)));
                (narrow, self.apply("sub", narrow, a))
            }
            7 => {
                let narrow = self.apply("signextend", number(bytes), a);
                (narrow, self.apply("xor", narrow, a))
            }
            _ => {
                let (mixed, less) = (self.apply("xor", a, b), self.apply("lt", a, b));
                let masked = self.apply("mul", mixed, less);
                (self.apply("xor", b, masked), less)
            }
        }
    }

    fn run(&mut self, rng: &mut Rng, pool: &mut Vec<Value>, steps: usize) {
        for _ in 0..steps {
            let mut pick = || match rng.u8(..4) {
                0 => constant(interesting(rng)),
                1 => pool[rng.usize(..pool.len())],
                _ => pool[rng.usize(pool.len().saturating_sub(4)..pool.len())],
            };
            let (mut a, b, c) = (pick(), pick(), pick());
            let Some(witness) = self.alive.iter().position(|&alive| alive) else {
                return;
            };
            match rng.u8(..12) {
                0 => self.assume(a, !a.1[witness].is_zero()),
                1 => pool.push(self.mul_mod(a, b, c)),
                2..=4 => {
                    let (result, test) = self.idiom(rng.u8(..9), a, b, rng.usize(..32));
                    self.assume(test, !test.1[witness].is_zero());
                    pool.push(result);
                }
                _ => {
                    let index = rng.usize(..OPERATIONS.len());
                    // Mostly constant shifts, as in real code. Each unknown one is a large table.
                    if index >= 15 && rng.u8(..12) > 0 {
                        a = number(rng.usize(..33) * if index < 19 { 8 } else { 1 });
                    }
                    pool.push(self.apply(OPERATIONS[index].0, a, b));
                }
            }
        }
    }
}

#[test]
fn rewrites_agree_with_256_bit_evaluation() {
    let effort = std::env::var("PROVISO_TEST_EFFORT").map_or(1, |times| times.parse().unwrap());
    for seed in 0..3000 * effort {
        scope(|| {
            let mut rng = Rng::with_seed(seed);
            let mut path = Path::new(&mut rng, &[256, 8, 1, 160, 128, 256]);
            let mut pool = path.variables.clone();
            path.run(&mut rng, &mut pool, 6);

            // Two branches that are merged again.
            let test = path.apply("lt", pool[rng.usize(..pool.len())], pool[pool.len() - 1]);
            let selector = path.facts.is_nonzero(test.0);
            let [(yes, a), (no, b)] = [true, false].map(|holds| {
                let (mut side, mut pool) = (path.clone(), pool.clone());
                side.assume(test, holds);
                side.run(&mut rng, &mut pool, 3);
                (side, pool[pool.len() - 1])
            });
            path.facts = yes.facts.join(&no.facts);
            path.alive = std::array::from_fn(|i| yes.alive[i] || no.alive[i]);
            let values = std::array::from_fn(|i| if yes.alive[i] { a.1[i] } else { b.1[i] });
            pool.push(Value(selector.ite(a.0, b.0), values));
            path.run(&mut rng, &mut pool, 6);
        });
    }
}

#[test]
fn overflow_tests_leave_exact_arithmetic() {
    scope(|| {
        for kind in [0, 1, 2, 4] {
            let mut path = Path::new(&mut Rng::with_seed(1), &[256, 256]);
            let (a, b) = (path.variables[0], path.variables[1]);
            let (result, overflows) = path.idiom(kind, a, b, 0);
            path.assume(overflows, false);
            let result = path.refreshed(result).0;
            match kind {
                0 => assert_eq!(result, a.0 + b.0),
                1 => assert_eq!(result, a.0 - b.0),
                _ => assert_eq!(result, a.0 * b.0),
            }
        }
    });
}

/// The usual 512-bit division, with `steps` rounds of Newton's method.
fn wide_division(path: &mut Path, [x, y, d]: [Value; 3], steps: usize) -> Value {
    let (low, wrapped) = (
        path.apply("mul", x, y),
        path.mul_mod(x, y, constant(U256::MAX)),
    );
    let borrow = path.apply("lt", wrapped, low);
    let taken = path.apply("add", low, borrow);
    let high = path.apply("sub", wrapped, taken);
    path.assume(high, true);
    let fits = path.apply("lt", high, d);
    path.assume(fits, true);
    let rest = path.mul_mod(x, y, d);
    let borrow = path.apply("lt", low, rest);
    let (high, low) = (
        path.apply("sub", high, borrow),
        path.apply("sub", low, rest),
    );
    let negated = path.apply("sub", number(0), d);
    let twos = path.apply("and", negated, d);
    let (odd, low) = (path.apply("div", d, twos), path.apply("div", low, twos));
    let negated = path.apply("sub", number(0), twos);
    let flipped = path.apply("div", negated, twos);
    let flipped = path.apply("add", number(1), flipped);
    let high = path.apply("mul", flipped, high);
    let joined = path.apply("or", high, low);
    let tripled = path.apply("mul", odd, number(3));
    let mut inverse = path.apply("xor", number(2), tripled);
    for _ in 0..steps {
        let product = path.apply("mul", inverse, odd);
        let correction = path.apply("sub", number(2), product);
        inverse = path.apply("mul", correction, inverse);
    }
    path.apply("mul", inverse, joined)
}

#[test]
fn wide_division_is_recognised_only_when_complete() {
    for seed in 0..60 {
        scope(|| {
            let path = Path::new(&mut Rng::with_seed(seed), &[256; 3]);
            let (wad, mut operands) = (
                number(10usize.pow(18)),
                [0, 1, 2].map(|i| path.variables[i]),
            );
            if seed % 3 > 0 {
                operands[seed as usize % 3] = wad;
            }
            let exact = (operands[0].0 * operands[1].0).div_euclid(operands[2].0);
            assert_eq!(wide_division(&mut path.clone(), operands, 6).0, exact);
            assert_ne!(wide_division(&mut path.clone(), operands, 4).0, exact);
        });
    }
}
