//! Expressions.

use std::mem::replace;

use alloy_json_abi::StateMutability;
use alloy_primitives::Bytes;
use proviso_cvl::ast::BinaryOp;
use proviso_cvl::typed::{Cast, Expr, ExprKind, MethodField};
use proviso_cvl::{Method, Ty};
use proviso_evm::abi::{self, Array};
use proviso_evm::{AccountId, Data, Join};
use proviso_smt::{Term, power_of_two};

use super::path::{Ended, Exec, Flow};
use super::value::{Value, dense_range, member, range, truth};

/// Whether evaluating it can end a path, assert, or make a choice, so that it must not run unasked.
fn has_effects(expr: &Expr) -> bool {
    expr.any(&|inner| match &inner.kind {
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Mod, _, divisor) => {
            !matches!(&divisor.kind, ExprKind::Int(value) if value.bits() > 0)
        }
        ExprKind::Binary(BinaryOp::Pow, ..) | ExprKind::Cast(Cast::Require | Cast::Assert, _) => {
            true
        }
        ExprKind::Call { .. }
        | ExprKind::Invoke(_)
        | ExprKind::Arbitrary
        | ExprKind::Unsupported(_) => true,
        _ => false,
    })
}

impl Exec<'_, '_> {
    pub fn condition(&mut self, expr: &Expr) -> Flow<Term> {
        self.number(expr).map(truth)
    }

    pub fn number(&mut self, expr: &Expr) -> Flow<Term> {
        Ok(self.eval(expr)?.word())
    }

    pub fn eval_all(&mut self, exprs: &[Expr]) -> Flow<Vec<Value>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    pub fn address(&self, contract: usize) -> Term {
        self.engine.account(AccountId(contract)).address
    }

    pub fn eval(&mut self, expr: &Expr) -> Flow<Value> {
        let term = match &expr.kind {
            ExprKind::Bool(value) => Term::bool(*value),
            ExprKind::Int(value) => Term::int(value.clone()),
            ExprKind::Bytes(bytes) => {
                return Ok(Value::Data(abi::Value::Bytes(
                    Bytes::from(bytes.clone()).into(),
                )));
            }
            ExprKind::Arbitrary => return self.fresh("_", &expr.ty),
            ExprKind::Local(slot) => return self.get(*slot),
            ExprKind::Old(inner) => return self.old(inner),
            ExprKind::Contract(contract) => self.address(*contract),
            ExprKind::Method(method) => return Ok(Value::Method(method.clone())),
            ExprKind::LastReverted => self.path.last_reverted,
            ExprKind::LastStorage => return Ok(Value::Snapshot(self.path.state.world.clone())),
            ExprKind::NativeBalance(owner) => self
                .number(owner)
                .map(|owner| self.state().balance(owner))?,
            ExprKind::NativeCodesize(owner) => self
                .number(owner)
                .map(|owner| self.state().code_size(owner))?,
            ExprKind::Ghost(ghost, keys) => self
                .ghost_keys(keys)
                .map(|keys| self.read_ghost(*ghost, &keys))?,
            ExprKind::Sum(sum, keys) => self
                .ghost_keys(keys)
                .map(|keys| self.read_sum(*sum, &keys))?,
            ExprKind::Storage(place) => self.read_storage(place, &expr.ty)?,
            ExprKind::Immutable(contract, index) => {
                self.engine
                    .immutable(&mut self.path.state, AccountId(*contract), *index)
            }
            ExprKind::List(elements) => return self.list(elements, &expr.ty),
            ExprKind::Member(base, index) => {
                return Ok(Value::Data(
                    member(&self.eval(base)?.data(), *index).clone(),
                ));
            }
            ExprKind::Element(base, index) => return self.element(base, index),
            ExprKind::Length(base) => match self.eval(base)?.data() {
                abi::Value::Array(array) => array.length,
                abi::Value::Bytes(bytes) => bytes.length(),
                _ => unreachable!("only arrays and byte strings have a length"),
            },
            ExprKind::MethodField(method, field) => match self.eval(method)? {
                Value::Method(method) => self.method_field(&method, *field),
                _ => unreachable!("only methods have these fields"),
            },
            ExprKind::HasSelector(contract, selector) => {
                let selector = self.number(selector)?;
                Term::any(
                    self.run.suite.scene.deployed[*contract]
                        .methods
                        .iter()
                        .map(|method| selector.equals(Term::int(method.selector))),
                )
            }
            ExprKind::Call {
                function,
                args,
                with_revert,
                at,
            } => return self.call_function(*function, args, *with_revert, *at),
            ExprKind::Invoke(invoke) => return self.invoke(invoke, &expr.ty),
            ExprKind::Cast(cast, operand) => self.cast(*cast, operand, expr)?,
            ExprKind::Keccak(args) => self.keccak(args)?,
            ExprKind::Ecrecover(args) => {
                let words = [
                    self.number(&args[0])?,
                    self.number(&args[1])?,
                    self.number(&args[2])?,
                    self.number(&args[3])?,
                ];
                self.engine.recover_signer(words)
            }
            ExprKind::Unary(op, operand) => self.unary(*op, operand, &expr.ty)?,
            ExprKind::Binary(
                op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Implies),
                left,
                right,
            ) => {
                let left = self.condition(left)?;
                let goes_on = if *op == BinaryOp::Or { !left } else { left };
                let otherwise = Expr {
                    kind: ExprKind::Bool(*op != BinaryOp::And),
                    ty: Ty::Bool,
                    span: expr.span,
                };
                return self.choice(goes_on, right, &otherwise);
            }
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right, expr)?,
            ExprKind::SameStorage(left, right, basis) => {
                match (self.eval(left)?, self.eval(right)?) {
                    (Value::Snapshot(left), Value::Snapshot(right)) => {
                        self.same_storage(&left, &right, *basis)?
                    }
                    _ => unreachable!("only snapshots have parts"),
                }
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                let condition = self.condition(condition)?;
                return self.choice(condition, then, otherwise);
            }
            ExprKind::Quantifier {
                universal,
                variable,
                body,
            } => {
                let negated = |term: Term| if *universal { term } else { !term };
                negated(self.for_all(&self.frame[*variable].ty, |exec, value| {
                    exec.set(*variable, value);
                    exec.condition(body).map(negated)
                })?)
            }
            ExprKind::Unsupported(what) => return self.unsupported(what),
        };
        Ok(term.into())
    }

    /// Only the arm that is chosen has its effects.
    fn choice(&mut self, condition: Term, then: &Expr, otherwise: &Expr) -> Flow<Value> {
        let arm = |exec: &mut Self, holds| exec.eval(if holds { then } else { otherwise });
        if let Some(holds) = self.path.state.facts.decide(condition).as_bool() {
            return arm(self, holds);
        }
        if self.run.quantified == 0 && (has_effects(then) || has_effects(otherwise)) {
            return self.branch(condition, arm);
        }
        let (then, otherwise) = (self.eval(then)?, self.eval(otherwise)?);
        let merged = Value::merge(&Join::by(condition), self.state(), then, otherwise);
        merged.map_or_else(
            || self.unsupported("a choice between methods or between `calldataarg` values"),
            Ok,
        )
    }

    fn old(&mut self, inner: &Expr) -> Flow<Value> {
        // Keys mean what they do now, and only the table is the earlier one.
        let keys = if let ExprKind::Ghost(_, keys) = &inner.kind {
            self.ghost_keys(keys)?
        } else {
            Vec::new()
        };
        let (world, locals) = self.before_havoc.clone().ok_or(Ended)?;
        let now = (
            replace(&mut self.state().world, world),
            replace(&mut self.path.locals, locals),
        );
        let value = match inner.kind {
            ExprKind::Ghost(ghost, _) => Ok(self.read_ghost(ghost, &keys).into()),
            _ => self.eval(inner),
        };
        (self.path.state.world, self.path.locals) = now;
        value
    }

    /// Whether `body` holds for every value of a type. The body may have no effects.
    pub fn for_all(
        &mut self,
        ty: &Ty,
        body: impl FnOnce(&mut Self, Term) -> Flow<Term>,
    ) -> Flow<Term> {
        if !ty.is_scalar() {
            return self.unsupported(format!("a quantifier over {ty}"));
        }
        let (range, shift) = dense_range(ty);
        self.run.bound_variables += 1;
        let variable = Term::variable(format!("bound#{}", self.run.bound_variables), range);
        let (outside, gaps, assertions) = (
            self.path.clone(),
            self.engine.gaps.len(),
            self.run.conditions.assertions.len(),
        );
        self.run.quantified += 1;
        let holds = body(self, variable.scaled(&power_of_two(shift)));
        self.run.quantified -= 1;
        let inside = replace(&mut self.path, outside).state;
        // Whatever was recorded inside speaks of the bound variable, and cannot be kept.
        let gap = self.engine.gaps.drain(gaps..).next();
        let asserted = self.run.conditions.assertions.drain(assertions..).count() > 0;
        let unchanged = inside.reach() == self.path.state.reach()
            && super::ghosts::same_ghosts(&inside.world, &self.path.state.world);
        let formula = match (holds, gap) {
            (_, Some(gap)) => {
                return self.unsupported(gap.detail.trim_end_matches(" is not supported"));
            }
            (Ok(holds), None) if unchanged && !asserted => Term::for_all(variable, holds),
            _ => return self.unsupported("a side effect inside a quantifier"),
        };
        match &self.run.replay {
            Some((closer, _)) if self.run.quantified == 0 => match closer.holds(formula) {
                Some(holds) => Ok(Term::bool(holds)),
                None => self.unsupported("replaying this quantifier"),
            },
            _ => Ok(formula),
        }
    }

    fn list(&mut self, elements: &[Expr], ty: &Ty) -> Flow<Value> {
        let values = self.eval_all(elements)?;
        let Ty::Array(element, _) = ty else {
            return Ok(Value::Results(values));
        };
        let items: Vec<abi::Value> = values.into_iter().map(Value::data).collect();
        let past_the_end = self.shared("past the end", element)?;
        Ok(Value::Data(abi::Value::Array(Array::of(
            items,
            past_the_end,
        ))))
    }

    fn element(&mut self, base: &Expr, index: &Expr) -> Flow<Value> {
        let (base, index) = (self.eval(base)?.data(), self.number(index)?);
        let facts = &mut self.path.state.facts;
        Ok(match base {
            abi::Value::Array(array) => Value::Data(array.item(facts, index)),
            abi::Value::Bytes(bytes) => bytes
                .read(facts, index, 1)
                .scaled(&power_of_two(248))
                .into(),
            _ => unreachable!("only arrays and byte strings have elements"),
        })
    }

    fn method_field(&self, method: &Method, field: MethodField) -> Term {
        let is = |mutability| Term::bool(method.mutability == mutability);
        match field {
            MethodField::Selector => Term::int(method.selector),
            MethodField::IsView => is(StateMutability::View),
            MethodField::IsPure => is(StateMutability::Pure),
            MethodField::IsPayable => is(StateMutability::Payable),
            MethodField::IsFallback => Term::bool(method.is_fallback()),
            MethodField::NumberOfArguments => Term::from(method.inputs.len()),
            MethodField::Contract => self.address(method.contract),
        }
    }

    fn cast(&mut self, cast: Cast, operand: &Expr, whole: &Expr) -> Flow<Term> {
        let value = self.number(operand)?;
        let fits = value.is_within(&range(&whole.ty));
        match cast {
            Cast::Widen => {}
            Cast::Require => self.assume(fits)?,
            Cast::Assert
                if self.run.quantified > 0 && self.path.state.facts.decide(fits).is_true() => {}
            Cast::Assert => {
                self.assert(fits, whole.span, Some("the value does not fit the type"))?
            }
            Cast::ToBytes => return Ok(value.scaled(&power_of_two(dense_range(&whole.ty).1))),
        }
        Ok(value)
    }

    /// Of the packed encoding of its arguments.
    fn keccak(&mut self, args: &[Expr]) -> Flow<Term> {
        let mut data = Data::default();
        for arg in args {
            let size = match arg.ty {
                Ty::Bool | Ty::Enum(_) => 1,
                Ty::Address => 20,
                Ty::Uint(bits) | Ty::Int(bits) => bits / 8,
                Ty::FixedBytes(bytes) => bytes,
                _ => 32,
            };
            match self.eval(arg)? {
                Value::Data(abi::Value::Bytes(bytes)) => data.append(&bytes),
                Value::Data(abi::Value::Word(word)) if arg.ty != Ty::Mathint => {
                    data.push(
                        self.state()
                            .facts
                            .bits(word, dense_range(&arg.ty).1, 8 * size),
                        size as usize,
                    );
                }
                _ => return self.unsupported(format!("hashing {}", arg.ty)),
            }
        }
        Ok(self.engine.hash(&mut self.path.state, &data))
    }
}
