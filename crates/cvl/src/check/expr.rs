//! Operators, literals and quantifiers.

use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::{Euclid, Signed, ToPrimitive, Zero};

use super::{Checked, Checker, fail, node};
use crate::ast::{self, BinaryOp, Binder, UnaryOp};
use crate::typed::{Basis, Expr, ExprKind, Sum};
use crate::{Diagnostic, Span, Ty};

/// The most bits that a constant expression may have.
const MAX_CONSTANT_BITS: u64 = 1 << 14;

pub(super) fn literal(value: BigInt, span: Span) -> Expr {
    node(ExprKind::Int(value.clone()), Ty::Literal(value), span)
}

/// Accepts `value` where `wanted` is needed.
pub(super) fn widen(mut value: Expr, wanted: &Ty) -> Checked<Expr> {
    if matches!(value.kind, ExprKind::Arbitrary | ExprKind::Unsupported(_)) {
        value.ty = wanted.clone();
    }
    if accepts(wanted, &value) {
        return Ok(value);
    }
    let error = Diagnostic::new(value.span, format!("expected {wanted}, found {}", value.ty));
    Err(match wanted {
        Ty::Uint(_) | Ty::Int(_) if value.ty.is_integer() => {
            error.help(format!("wrap it in `assert_{wanted}(...)` to check that it fits, or `require_{wanted}(...)` to assume so"))
        }
        Ty::FixedBytes(_) if value.ty.is_integer() => error.help(format!("wrap it in `to_{wanted}(...)`")),
        _ => error,
    })
}

pub(super) fn accepts(wanted: &Ty, value: &Expr) -> bool {
    match (&value.kind, wanted) {
        (ExprKind::Arbitrary | ExprKind::Unsupported(_), _) => true,
        // Each literal inside keeps its own narrow type.
        (ExprKind::List(elements), Ty::Array(element, length)) => {
            length.is_none_or(|length| length == elements.len())
                && elements.iter().all(|value| accepts(element, value))
        }
        (ExprKind::Conditional(_, then, otherwise), _) => {
            accepts(wanted, then) && accepts(wanted, otherwise)
        }
        _ => value.ty.fits(wanted),
    }
}

impl Checker<'_> {
    pub(super) fn expect(&mut self, expr: &ast::Expr, wanted: &Ty) -> Checked<Expr> {
        if expr.as_name() == Some("_") {
            return Ok(node(ExprKind::Arbitrary, wanted.clone(), expr.span));
        }
        let results: Vec<_> = wanted.results().iter().cloned().map(Some).collect();
        widen(self.expr_giving(expr, Some(&results))?, wanted)
    }

    pub(super) fn expr(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        self.expr_giving(expr, None)
    }

    /// `results` is what the context needs, which can choose among the methods at an address.
    pub(super) fn expr_giving(
        &mut self,
        expr: &ast::Expr,
        results: Option<&[Option<Ty>]>,
    ) -> Checked<Expr> {
        use ast::ExprKind as Ast;
        let span = expr.span;
        match &expr.kind {
            Ast::Bool(value) => Ok(node(ExprKind::Bool(*value), Ty::Bool, span)),
            Ast::Number { value, .. } => Ok(literal(value.clone().into(), span)),
            Ast::String(text) => Ok(node(
                ExprKind::Bytes(text.as_bytes().to_vec()),
                Ty::String,
                span,
            )),
            Ast::Name(_) | Ast::TwoState(..) | Ast::Field(..) | Ast::Index(..) => self.access(expr),
            Ast::Array(elements) => {
                let elements: Vec<_> = elements
                    .iter()
                    .map(|element| self.expr(element))
                    .collect::<Checked<_>>()?;
                let first = elements
                    .first()
                    .map_or(Ty::Mathint, |first| first.ty.clone());
                let element = match elements
                    .iter()
                    .find(|one| elements.iter().all(|other| other.ty.fits(&one.ty)))
                {
                    Some(widest) => widest.ty.clone(),
                    None => elements
                        .iter()
                        .try_fold(first, |ty, next| join(&ty, &next.ty, next.span))?,
                };
                let ty = Ty::Array(Arc::new(element), Some(elements.len()));
                Ok(node(ExprKind::List(elements), ty, span))
            }
            Ast::Signature(method, params) => self.signature_literal(method, params, span),
            Ast::Call(call) => self.call(call, results, span),
            Ast::Unary(op, operand) => self.unary(*op, operand, span),
            Ast::Binary(op, left, right) => self.binary(*op, left, right, span),
            Ast::Conditional(condition, then, otherwise) => {
                let condition = self.expect(condition, &Ty::Bool)?;
                let (then, otherwise) = (
                    self.expr_giving(then, results)?,
                    self.expr_giving(otherwise, results)?,
                );
                let ty = join(&then.ty, &otherwise.ty, span)?;
                Ok(node(
                    ExprKind::Conditional(condition.into(), then.into(), otherwise.into()),
                    ty,
                    span,
                ))
            }
            Ast::Bind(binder, params, body) => {
                self.scoped(|checker| checker.binder(*binder, params, body, span))
            }
        }
    }

    fn binder(
        &mut self,
        binder: Binder,
        params: &[ast::Param],
        body: &ast::Expr,
        span: Span,
    ) -> Checked<Expr> {
        let bound = self.declare_all(params)?;
        if let Binder::Forall | Binder::Exists = binder {
            let body = Box::new(self.expect(body, &Ty::Bool)?);
            let kind = ExprKind::Quantifier {
                universal: binder == Binder::Forall,
                variable: bound[0],
                body,
            };
            return Ok(node(kind, Ty::Bool, span));
        }
        let misshapen = || {
            fail(
                body.span,
                "a sum ranges over keys of one numeric ghost, as in `sum address a. held[a]`",
            )
        };
        let Expr {
            kind: ExprKind::Ghost(ghost, keys),
            ty,
            ..
        } = self.expr(body)?
        else {
            return misshapen();
        };
        let is_bound =
            |key: &Expr| matches!(key.kind, ExprKind::Local(slot) if bound.contains(&slot));
        let summed: Vec<bool> = keys.iter().map(is_bound).collect();
        let mut mentions = vec![0; params.len()];
        body.walk(&mut |inner| {
            let param = params
                .iter()
                .position(|param| inner.as_name() == Some(&param.name));
            param.into_iter().for_each(|param| mentions[param] += 1);
        });
        // A variable narrower than its key would leave some entries out.
        let whole = keys
            .iter()
            .zip(&self.spec.ghosts[ghost].keys)
            .all(|(key, ty)| !is_bound(key) || ty.fits(&key.ty));
        let each_once = mentions.iter().all(|count| *count == 1)
            && summed.iter().filter(|key| **key).count() == bound.len();
        let unsigned = binder == Binder::UnsignedSum;
        if !whole || !each_once || !ty.is_integer() || (unsigned && ty.is_signed()) {
            return misshapen();
        }
        let sum = Sum {
            ghost,
            summed,
            unsigned,
        };
        let index = self
            .spec
            .sums
            .iter()
            .position(|known| *known == sum)
            .unwrap_or_else(|| {
                self.spec.sums.push(sum);
                self.spec.sums.len() - 1
            });
        Ok(node(
            ExprKind::Sum(
                index,
                keys.into_iter().filter(|key| !is_bound(key)).collect(),
            ),
            Ty::Mathint,
            span,
        ))
    }

    fn unary(&mut self, op: UnaryOp, operand: &ast::Expr, span: Span) -> Checked<Expr> {
        let (operand, ty) = match op {
            UnaryOp::Not => (self.expect(operand, &Ty::Bool)?, Ty::Bool),
            UnaryOp::Negate => (self.expect(operand, &Ty::Mathint)?, Ty::Mathint),
            UnaryOp::Complement => {
                let operand = self.expr(operand)?;
                let ty = word_type(&operand)?;
                (operand, ty)
            }
        };
        Ok(match (&operand.kind, op) {
            (ExprKind::Int(value), UnaryOp::Negate) => literal(-value, span),
            // A literal has as many bits as the narrowest type that holds it.
            (ExprKind::Int(value), UnaryOp::Complement) if matches!(operand.ty, Ty::Literal(_)) => {
                let bits = if value.is_negative() {
                    (-value - 1u8).bits() + 1
                } else {
                    value.bits().max(1)
                };
                literal(
                    ((BigInt::from(1) << bits.next_multiple_of(8)) - 1) & !value,
                    span,
                )
            }
            _ => node(ExprKind::Unary(op, operand.into()), ty, span),
        })
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Checked<Expr> {
        use BinaryOp::*;
        let (left, right, ty) = match op {
            In => {
                let contract =
                    self.known_contract(right.as_name().unwrap_or_default(), right.span)?;
                self.body.probing = true;
                let selector = self.expect(left, &Ty::Uint(32))?;
                self.body.probing = false;
                return Ok(node(
                    ExprKind::HasSelector(contract, selector.into()),
                    Ty::Bool,
                    span,
                ));
            }
            Iff | Implies | Or | And => (
                self.expect(left, &Ty::Bool)?,
                self.expect(right, &Ty::Bool)?,
                Ty::Bool,
            ),
            Add | Sub | Mul | Div | Mod | Pow => (
                self.expect(left, &Ty::Mathint)?,
                self.expect(right, &Ty::Mathint)?,
                Ty::Mathint,
            ),
            Eq | Ne | Lt | Le | Gt | Ge => return self.comparison(op, left, right, span),
            Shl | Sar | Shr => {
                let left = self.expr(left)?;
                let ty = match word_type(&left)? {
                    // Zeros come in at the top of the whole word.
                    Ty::Int(_) if op == Shr => Ty::Uint(256),
                    same => same,
                };
                (left, self.expect(right, &Ty::Uint(256))?, ty)
            }
            BitOr | BitXor | BitAnd => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                word_type(&left).and(word_type(&right))?;
                let ty = word_type(&node(
                    ExprKind::Arbitrary,
                    join(&left.ty, &right.ty, span)?,
                    span,
                ))?;
                (left, right, ty)
            }
        };
        if let (ExprKind::Int(a), ExprKind::Int(b)) = (&left.kind, &right.kind)
            && !matches!(ty, Ty::FixedBytes(_))
            && let Some(value) = fold(op, a, b)
        {
            return match value.bits() <= MAX_CONSTANT_BITS {
                true => Ok(literal(value, span)),
                false => fail(
                    span,
                    format!("a constant may have at most {MAX_CONSTANT_BITS} bits"),
                ),
            };
        }
        Ok(node(
            ExprKind::Binary(op, left.into(), right.into()),
            ty,
            span,
        ))
    }

    fn comparison(
        &mut self,
        op: BinaryOp,
        left: &ast::Expr,
        right: &ast::Expr,
        span: Span,
    ) -> Checked<Expr> {
        let ordered = !matches!(op, BinaryOp::Eq | BinaryOp::Ne);
        if !ordered && let Some((left, basis)) = self.snapshot(left)? {
            let Some((right, _)) = self.snapshot(right)?.filter(|(_, other)| *other == basis)
            else {
                return fail(
                    right.span,
                    "both sides must be the same part of a storage snapshot",
                );
            };
            let same = node(
                ExprKind::SameStorage(left.into(), right.into(), basis),
                Ty::Bool,
                span,
            );
            return Ok(if op == BinaryOp::Eq {
                same
            } else {
                node(ExprKind::Unary(UnaryOp::Not, same.into()), Ty::Bool, span)
            });
        }
        let (left, right) = (self.expr(left)?, self.expr(right)?);
        let unsupported = [&left, &right]
            .iter()
            .any(|side| matches!(side.kind, ExprKind::Unsupported(_)));
        let numeric = left.ty.is_numeric() && right.ty.is_numeric();
        if !unsupported && !numeric {
            let ty = join(&left.ty, &right.ty, span)?;
            let comparable = match ty {
                Ty::FixedBytes(_) => true,
                Ty::Storage | Ty::CalldataArg | Ty::Tuple(_) | Ty::Opaque(_) => false,
                _ => !ordered,
            };
            if !comparable {
                return fail(
                    span,
                    format!("values of {ty} cannot be compared in this way"),
                );
            }
        }
        Ok(node(
            ExprKind::Binary(op, left.into(), right.into()),
            Ty::Bool,
            span,
        ))
    }

    /// `snapshot` or `snapshot[part]`.
    fn snapshot(&mut self, expr: &ast::Expr) -> Checked<Option<(Expr, Basis)>> {
        let (whole, part) = match &expr.kind {
            ast::ExprKind::Index(whole, part) => (&**whole, Some(part)),
            _ => (expr, None),
        };
        let is_snapshot = |name| {
            name == "lastStorage"
                || self
                    .local(name)
                    .is_some_and(|slot| self.body.frame[slot].ty == Ty::Storage)
        };
        if !whole.as_name().is_some_and(is_snapshot) {
            return Ok(None);
        }
        let basis = match part.map(|part| (part.as_name().unwrap_or_default(), part.span)) {
            None => Basis::Everything,
            Some(("nativeBalances", _)) => Basis::Balances,
            Some((name, span)) => match self.ghost(name) {
                Some(ghost) => Basis::Ghost(ghost),
                None => Basis::Contract(self.known_contract(name, span)?),
            },
        };
        Ok(Some((self.expr(whole)?, basis)))
    }
}

fn join(left: &Ty, right: &Ty, span: Span) -> Checked<Ty> {
    left.join(right).ok_or_else(|| {
        let error = Diagnostic::new(span, format!("{left} and {right} have no type in common"));
        match (left, right) {
            (bytes @ Ty::FixedBytes(_), number) | (number, bytes @ Ty::FixedBytes(_))
                if number.is_integer() =>
            {
                error.help(format!("wrap the number in `to_{bytes}(...)`"))
            }
            _ => error,
        }
    })
}

/// The type at which the bits of an operand are read.
fn word_type(operand: &Expr) -> Checked<Ty> {
    match &operand.ty {
        Ty::Uint(_) | Ty::Int(_) | Ty::FixedBytes(_) => Some(operand.ty.clone()),
        other => [Ty::Uint(256), Ty::Int(256)]
            .into_iter()
            .find(|word| other.fits(word)),
    }
    .ok_or_else(|| {
        Diagnostic::new(
            operand.span,
            format!(
                "bit operations need a type of fixed width, not {}",
                operand.ty
            ),
        )
        .help("cast it first, as in `require_uint256(...)`")
    })
}

/// `None` leaves the operation to run time.
fn fold(op: BinaryOp, a: &BigInt, b: &BigInt) -> Option<BigInt> {
    let word = || BigInt::from(1) << 256;
    let shift = || b.to_usize().unwrap_or(256).min(256);
    Some(match op {
        BinaryOp::Add => a + b,
        BinaryOp::Sub => a - b,
        BinaryOp::Mul => a * b,
        BinaryOp::Div if !b.is_zero() => a / b,
        BinaryOp::Mod if !b.is_zero() => a.rem_euclid(b),
        BinaryOp::Pow => a.pow(
            b.to_u32()
                .filter(|exponent| u64::from(*exponent) * a.bits() <= 2 * MAX_CONSTANT_BITS)?,
        ),
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::Shl if !a.is_negative() => (a << shift()) % word(),
        BinaryOp::Sar if a.bits() < 256 => a >> shift(),
        BinaryOp::Shr => a.rem_euclid(&word()) >> shift(),
        _ => return None,
    })
}
