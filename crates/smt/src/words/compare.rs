//! Comparisons of words, with the overflow tests among them lifted to exact arithmetic.

use alloy_primitives::U256;
use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};

use crate::number::{from_word, power_of_two, to_word};
use crate::{BitOp, Facts, Interval, Linear, Node, Term};

impl Facts {
    pub fn is_less(&mut self, a: Term, b: Term) -> Term {
        if let (Some(a), Some(b)) = (a.as_word(), b.as_word()) {
            return Term::bool(a < b);
        }
        let [a, b] = [a, b].map(|term| self.unpacked(term));
        !self.is_at_most(b, a)
    }

    pub fn is_less_signed(&mut self, a: Term, b: Term) -> Term {
        let [a, b] = [a, b].map(|term| {
            let signed = self.signed(term, 256);
            self.unpacked(signed)
        });
        !self.is_at_most(b, a)
    }

    pub fn is_nonzero(&mut self, a: Term) -> Term {
        !self.is_equal(a, Term::from(0))
    }

    fn is_at_most(&mut self, a: Term, b: Term) -> Term {
        let plain = self.decide(a.le(b));
        if plain.as_bool().is_some() {
            return plain;
        }
        // `a <= limit / y` tests whether `a * y` would pass the limit.
        if let Node::Div(limit, y) = *b.node()
            && self.range(limit).is_above(&power_of_two(126))
            && [a, y].iter().all(|&term| self.range(term).is_nonnegative())
        {
            let fits = self.product(a, y).le(limit);
            return self.decide(fits.and(is_zero(y).implies(is_zero(a))));
        }
        let is_wrapped = |term: Term| matches!(*term.node(), Node::Bits { offset: 0, .. });
        if a.is_int_constant() && is_wrapped(b) {
            return !self.is_at_most(b, a - Term::from(1));
        }
        for (side, term) in [a, b].into_iter().enumerate() {
            let Some(cases) = self.unwrapped_cases(term) else {
                continue;
            };
            let lift = |(condition, exact)| {
                let mut case = self.clone();
                let condition = case.assume(condition);
                match side {
                    _ if condition.is_false() => condition,
                    0 => condition.and(case.is_at_most(exact, b)),
                    _ => condition.and(case.is_at_most(a, exact)),
                }
            };
            let mut ways: Vec<Term> = cases.into_iter().map(lift).collect();
            ways.retain(|way| !way.is_false());
            // A limit that can be met with and without wrapping says more as a range of the word.
            let is_limit = is_wrapped(a) && b.is_int_constant() && ways.len() > 1;
            return if is_limit { plain } else { Term::any(ways) };
        }
        plain
    }

    /// A wrapped value as at most three exact values, each with the condition that selects it.
    fn unwrapped_cases(&mut self, term: Term) -> Option<Vec<(Term, Term)>> {
        let (exact, start, width) = match *term.node() {
            Node::Bits {
                of,
                offset: 0,
                width,
            } => (of, BigInt::zero(), width),
            Node::Signed { of, width } => (of, -power_of_two(width - 1), width),
            _ => return None,
        };
        let (first, last) = self.range(exact).periods(&start, width)?;
        let count = usize::try_from(last - &first)
            .ok()
            .filter(|&extra| extra < 3)?
            + 1;
        let window = Interval::new(start.clone(), start + power_of_two(width) - 1);
        let case = |k: usize| {
            let value = exact - Term::int((&first + k) << width);
            (value.is_within(&window), value)
        };
        Some((0..count).map(case).collect())
    }

    pub fn is_equal(&mut self, a: Term, b: Term) -> Term {
        if a == b || a.is_int_constant() && b.is_int_constant() {
            return Term::bool(a == b);
        }
        for (a, b) in [(a, b), (b, a)] {
            if let Some(condition) = self.equal_by_shape(a, b) {
                return self.decide(condition);
            }
        }
        // Two words are equal exactly when their difference is a multiple of 2^256.
        let (a, b) = (self.unpacked(a), self.unpacked(b));
        let difference = self.congruent(a - b, 256);
        let range = self.range(difference);
        let multiples = range.ends().and_then(|(low, high)| {
            let first: BigInt = ((low - 1u8) >> 256u32) + 1u8;
            let count = usize::try_from((high >> 256u32) - &first + 1u8).ok()?;
            (count <= 2).then_some((first, count))
        });
        let condition = match multiples {
            Some((first, count)) => Term::any(
                (0..count)
                    .map(|k| self.is_zero_sum(difference - Term::int((&first + k) << 256u32))),
            ),
            None => self
                .solved_modulo_word(difference)
                .unwrap_or_else(|| self.is_zero_sum(a - b)),
        };
        self.decide(condition)
    }

    fn equal_by_shape(&mut self, a: Term, b: Term) -> Option<Term> {
        match *a.node() {
            Node::Bitwise(BitOp::Or, x, y) if b.is_zero() => {
                let [x, y] = [x, y].map(|term| self.wrap(term));
                Some(self.is_equal(x, b).and(self.is_equal(y, b)))
            }
            Node::Bitwise(BitOp::Xor, x, y) if b.is_int_constant() => {
                let (x, y) = if x.is_int_constant() { (y, x) } else { (x, y) };
                let [x, y] = [x, y].map(|term| self.wrap(term));
                let target =
                    (b.is_zero() || y.is_int_constant()).then(|| self.bitwise(BitOp::Xor, y, b))?;
                Some(self.is_equal(x, target))
            }
            Node::Fields(ref fields) if matches!(*b.node(), Node::Int(_) | Node::Fields(_)) => {
                let (mut parts, mut offset) = (Vec::new(), 0);
                for &(field, width) in fields {
                    parts.push(
                        self.bits(field, 0, width)
                            .equals(self.bits(b, offset, width)),
                    );
                    offset += width;
                }
                parts.push(is_zero(self.bits(b, offset, 256)));
                Some(Term::all(parts))
            }
            _ => None,
        }
    }

    /// `odd * x + k` is a multiple of 2^256 for exactly one word `x`.
    fn solved_modulo_word(&self, difference: Term) -> Option<Term> {
        let sum = Linear::of(difference);
        let [(x, factor)] = sum.terms.as_slice() else {
            return None;
        };
        let inverse = to_word(factor)
            .inv_ring()
            .filter(|_| self.range(*x).fits(256))?;
        let solution = Term::word(to_word(&-&sum.constant).wrapping_mul(inverse));
        Some(self.clone().is_equal(*x, solution))
    }

    /// Whether an exact sum is zero, recognising the tests that compare a result with its source.
    fn is_zero_sum(&mut self, difference: Term) -> Term {
        for (atom, coefficient) in Linear::of(difference).terms {
            if coefficient.abs().is_one()
                && let Some(lifted) = self.lifted(atom, atom.plus_scaled(difference, &-coefficient))
            {
                return lifted;
            }
        }
        is_zero(difference)
    }

    /// The exact meaning of `result == source`, if that undoes a product or a cast.
    fn lifted(&mut self, result: Term, source: Term) -> Option<Term> {
        // Dividing by zero gives zero, and otherwise gives the source back unless the product wrapped.
        let unless_by_zero = |factor: Term| is_zero(factor).implies(is_zero(source));
        match *result.node() {
            Node::Div(product, factor)
                if [factor, source]
                    .iter()
                    .all(|&term| self.range(term).fits(256)) =>
            {
                let wrapped = self.mul(factor, source);
                (self.unpacked(wrapped) == product).then(|| {
                    let fits = self
                        .product(factor, source)
                        .le(Term::int(from_word(U256::MAX)));
                    fits.and(unless_by_zero(factor))
                })
            }
            Node::Quot(product, factor) => {
                let exact = self.product(factor, source);
                (self.signed(exact, 256) == product).then(|| {
                    exact
                        .is_within(&Interval::signed(256))
                        .and(unless_by_zero(factor))
                })
            }
            Node::Bits {
                of,
                offset: 0,
                width,
            } => self
                .are_congruent(of, source, width)
                .then(|| source.is_within(&Interval::unsigned(width))),
            Node::Signed { of, width } => self
                .are_congruent(of, source, width)
                .then(|| source.is_within(&Interval::signed(width))),
            _ => None,
        }
    }

    fn are_congruent(&mut self, a: Term, b: Term, width: u32) -> bool {
        self.congruent(a - b, width).is_zero()
    }
}

fn is_zero(term: Term) -> Term {
    term.equals(Term::from(0))
}
