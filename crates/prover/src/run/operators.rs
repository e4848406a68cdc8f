//! Arithmetic, bit operations and comparisons.

use num_traits::ToPrimitive;
use proviso_cvl::Ty;
use proviso_cvl::ast::{BinaryOp, UnaryOp};
use proviso_cvl::typed::Expr;
use proviso_evm::{Data, Origin, abi};
use proviso_smt::{BitOp, Interval, Term, power_of_two};

use super::path::{Exec, Flow};
use super::value::{Value, dense_range};

/// Powers are exact in a proof up to this exponent, and an unknown function beyond it.
const TABULATED_EXPONENTS: usize = 256;
/// The most bits that a power of constants may have.
const MAX_POWER_BITS: u64 = 1 << 16;
/// Arrays up to this long are compared element by element.
const LISTED_ELEMENTS: usize = 64;

impl Exec<'_, '_> {
    pub fn unary(&mut self, op: UnaryOp, operand: &Expr, ty: &Ty) -> Flow<Term> {
        let value = self.number(operand)?;
        let (range, shift) = dense_range(ty);
        Ok(match (op, &range.high) {
            (UnaryOp::Not, _) => value.equals(Term::from(0)),
            (UnaryOp::Complement, Some(most)) if !ty.is_signed() => {
                Term::int(most << shift) - value
            }
            (UnaryOp::Complement, _) => Term::int(-1) - value,
            (UnaryOp::Negate, _) => Term::from(0) - value,
        })
    }

    pub fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr, whole: &Expr) -> Flow<Term> {
        use BinaryOp::*;
        let (a, b) = (self.eval(left)?, self.eval(right)?);
        if let Eq | Ne | Iff = op {
            let equal = match (a, b) {
                (Value::Method(a), Value::Method(b)) => Term::bool(a == b),
                (a, b) => self.equal(&a.data(), &b.data(), &left.ty)?,
            };
            return Ok(if op == Ne { !equal } else { equal });
        }
        let facts = &mut self.path.state.facts;
        let (a, b) = (facts.refresh(a.word()), facts.refresh(b.word()));
        let result = match op {
            Lt => a.lt(b),
            Le => a.le(b),
            Gt => b.lt(a),
            Ge => b.le(a),
            Add => a + b,
            Sub => a - b,
            Mul => facts.product(a, b),
            Div | Mod => self.divide(op, a, b, whole)?,
            Pow => self.power(a, b)?,
            _ => self.bit_operation(op, a, b, &whole.ty),
        };
        let name = match op {
            _ if b.is_int_constant() => return Ok(result),
            Mul if !a.is_int_constant() => "multiplication",
            Div => "division",
            Mod => "remainder",
            _ => return Ok(result),
        };
        let place = self.run.suite.sources.location(whole.span).to_string();
        self.engine
            .note_operation(result, name, Origin::Text(place));
        Ok(result)
    }

    fn divide(&mut self, op: BinaryOp, a: Term, b: Term, whole: &Expr) -> Flow<Term> {
        let nonzero = self.path.state.facts.decide(!b.equals(Term::from(0)));
        if !nonzero.is_true() && self.run.quantified == 0 {
            self.assert(nonzero, whole.span, Some("division by zero"))?;
        }
        let facts = &mut self.path.state.facts;
        let (dividend, divisor) = (facts.range(a), facts.range(b));
        // These are the very terms that the bytecode's own division gives, so the two can cancel.
        let plain = dividend.is_nonnegative() && divisor.is_nonnegative();
        let result = match op {
            BinaryOp::Div if plain => a.div_euclid(b),
            BinaryOp::Div => a.div_toward_zero(b),
            _ => a.rem_euclid(b),
        };
        if plain {
            facts.note(result, &Interval::point(0.into()).hull(&dividend));
        }
        Ok(result)
    }

    fn power(&mut self, base: Term, exponent: Term) -> Flow<Term> {
        let facts = &self.path.state.facts;
        let (base, exponent) = (facts.pinned(base), facts.pinned(exponent));
        let exact = |times: usize| match base.as_int() {
            Some(value) => (value.bits().saturating_mul(times as u64) <= MAX_POWER_BITS)
                .then(|| Term::int(value.pow(times.min(MAX_POWER_BITS as usize) as u32))),
            None => {
                (times <= 8).then(|| (0..times).fold(Term::from(1), |product, _| product * base))
            }
        };
        if let Some(power) = exponent.as_usize().and_then(exact) {
            return Ok(power);
        }
        if self.engine.is_replay() && self.run.quantified == 0 {
            return self.unsupported("a negative or huge exponent");
        }
        let most = facts
            .range(exponent)
            .high
            .as_ref()
            .and_then(ToPrimitive::to_usize)
            .unwrap_or(usize::MAX);
        let tabulated = (0..=most.min(TABULATED_EXPONENTS))
            .map_while(|times| Some((Term::from(times), exact(times)?)));
        let unknown = self
            .engine
            .constant_unknown("power", Interval::ALL)
            .apply(&[base, exponent]);
        self.engine
            .preferences
            .push(exponent.is_within(&Interval::new(
                0,
                if base.is_int_constant() {
                    TABULATED_EXPONENTS
                } else {
                    8
                },
            )));
        Ok(tabulated.fold(unknown, |otherwise, (times, power)| {
            facts.decide(exponent.equals(times)).ite(power, otherwise)
        }))
    }

    /// Works on 256-bit words, and cuts the result to its type.
    fn bit_operation(&mut self, op: BinaryOp, a: Term, b: Term, ty: &Ty) -> Term {
        let facts = &mut self.path.state.facts;
        let (a, b) = (facts.wrap(a), facts.wrap(b));
        let word = match op {
            BinaryOp::BitAnd => facts.bitwise(BitOp::And, a, b),
            BinaryOp::BitOr => facts.bitwise(BitOp::Or, a, b),
            BinaryOp::BitXor => facts.bitwise(BitOp::Xor, a, b),
            BinaryOp::Shl => facts.shift_left(b, a),
            BinaryOp::Sar if ty.is_signed() => facts.shift_right_signed(b, a),
            _ => facts.shift_right(b, a),
        };
        match *ty {
            Ty::Int(bits) => facts.signed(word, bits),
            Ty::Uint(bits) => facts.bits(word, 0, bits),
            Ty::FixedBytes(bytes) => facts
                .bits(word, 256 - 8 * bytes, 8 * bytes)
                .scaled(&power_of_two(256 - 8 * bytes)),
            _ => word,
        }
    }

    pub fn equal(&mut self, a: &abi::Value, b: &abi::Value, ty: &Ty) -> Flow<Term> {
        Ok(match (a, b, ty) {
            (abi::Value::Word(a), abi::Value::Word(b), Ty::Bool) => {
                super::value::truth(*a).equals(super::value::truth(*b))
            }
            (abi::Value::Word(a), abi::Value::Word(b), _) => {
                let facts = &mut self.path.state.facts;
                facts.refresh(*a).equals(facts.refresh(*b))
            }
            (abi::Value::Bytes(a), abi::Value::Bytes(b), _) => self.equal_bytes(a, b),
            (abi::Value::Tuple(a), abi::Value::Tuple(b), Ty::Struct(def)) => {
                let fields = a
                    .iter()
                    .zip(b)
                    .zip(&def.fields)
                    .map(|((a, b), (_, ty))| self.equal(a, b, ty));
                Term::all(fields.collect::<Flow<Vec<_>>>()?)
            }
            (abi::Value::Array(a), abi::Value::Array(b), Ty::Array(element, _)) => {
                let same_at = |exec: &mut Self, index: Term| {
                    let (x, y) = (
                        a.item(&mut exec.state().facts, index),
                        b.item(&mut exec.state().facts, index),
                    );
                    Ok(index.lt(a.length).implies(exec.equal(&x, &y, element)?))
                };
                let same_items = match a
                    .length
                    .as_usize()
                    .or(b.length.as_usize())
                    .filter(|length| *length <= LISTED_ELEMENTS)
                {
                    Some(length) => Term::all(
                        (0..length)
                            .map(|index| same_at(self, Term::from(index)))
                            .collect::<Flow<Vec<_>>>()?,
                    ),
                    None => self.for_all(&Ty::Uint(256), same_at)?,
                };
                a.length.equals(b.length).and(same_items)
            }
            _ => return self.unsupported(format!("comparing values of {ty}")),
        })
    }

    fn equal_bytes(&mut self, a: &Data, b: &Data) -> Term {
        let state = &mut self.path.state;
        let known = [a, b]
            .iter()
            .find_map(|data| state.facts.pinned(data.length()).as_usize());
        let same_content = match known.filter(|length| *length <= 32 * LISTED_ELEMENTS) {
            Some(length) => Term::all((0..length).step_by(32).map(|at| {
                a.word(&mut state.facts, at)
                    .equals(b.word(&mut state.facts, at))
            })),
            None => self
                .engine
                .hash(state, a)
                .equals(self.engine.hash(state, b)),
        };
        a.length().equals(b.length()).and(same_content)
    }
}
