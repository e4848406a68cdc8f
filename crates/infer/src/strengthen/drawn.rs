//! The conditions and numbers of a user's property, as terms over the state.

use proviso_cvl::Ty;
use proviso_cvl::ast::{BinaryOp, UnaryOp};
use proviso_cvl::typed::{
    Callee, Expr, ExprKind, Frame, Place, Slot, Spec, Step, Stmt, StmtKind, Target,
};
use proviso_smt::Term;
use rustc_hash::FxHashMap;

use crate::model::{Model, Sort};

/// They are only guesses, so it does not matter that a reading after a call passes for one before it.
#[derive(Default)]
pub struct Drawn {
    pub conditions: Vec<Term>,
    pub numbers: Vec<Term>,
}

struct Reader<'a> {
    model: &'a Model<'a>,
    spec: &'a Spec,
    frame: &'a Frame,
    /// A Boolean is zero or one. `None` where the value is not a function of the state.
    locals: FxHashMap<Slot, Option<Term>>,
}

pub fn drawn(model: &Model, spec: &Spec, property: &str) -> Drawn {
    let reader = |frame| Reader {
        model,
        spec,
        frame,
        locals: FxHashMap::default(),
    };
    let mut drawn = Drawn::default();
    for rule in spec.rules.iter().filter(|it| it.about.name == property) {
        reader(&rule.frame).read_block(&rule.body, &mut drawn);
    }
    for invariant in spec
        .invariants
        .iter()
        .filter(|it| it.about.name == property)
    {
        reader(&invariant.frame).read(&invariant.condition, &mut drawn);
    }
    drawn
}

impl Reader<'_> {
    fn read_block(&mut self, body: &[Stmt], drawn: &mut Drawn) {
        for stmt in body {
            match &stmt.kind {
                StmtKind::Assign(targets, value) => {
                    self.read(value, drawn);
                    let value = self.value(value).filter(|_| targets.len() == 1);
                    for target in targets {
                        if let Target::Local(slot) = target {
                            self.locals.insert(*slot, value);
                        }
                    }
                }
                StmtKind::Require(condition, _) | StmtKind::Assert(condition, _) => {
                    self.read(condition, drawn)
                }
                StmtKind::If(condition, then, otherwise) => {
                    self.read(condition, drawn);
                    self.read_block(then, drawn);
                    self.read_block(otherwise, drawn);
                }
                _ => {}
            }
        }
    }

    fn read(&self, expr: &Expr, drawn: &mut Drawn) {
        match &expr.kind {
            ExprKind::Int(value) => drawn.numbers.push(Term::int(value.clone())),
            _ if expr.ty == Ty::Bool => drawn.conditions.extend(self.condition(expr)),
            _ => {}
        }
        expr.children()
            .into_iter()
            .for_each(|child| self.read(child, drawn));
    }

    fn condition(&self, expr: &Expr) -> Option<Term> {
        let value = self.value(expr)?;
        Some(
            value
                .as_flag()
                .unwrap_or_else(|| !value.equals(Term::from(0))),
        )
    }

    fn values<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<Vec<Term>> {
        exprs.into_iter().map(|expr| self.value(expr)).collect()
    }

    fn value(&self, expr: &Expr) -> Option<Term> {
        let model = self.model;
        Some(match &expr.kind {
            ExprKind::Int(value) => Term::int(value.clone()),
            ExprKind::Bool(value) => Term::from(usize::from(*value)),
            ExprKind::Contract(0) => model.this(),
            ExprKind::Immutable(0, index) => model.immutable(*index)?,
            ExprKind::Storage(place) => self.cell(place)?,
            ExprKind::Local(slot) if self.locals.contains_key(slot) => self.locals[slot]?,
            ExprKind::Local(slot) => self.key(&self.frame[*slot].name, &expr.ty)?,
            ExprKind::Member(..) => self.key("member", &expr.ty)?,
            ExprKind::NativeBalance(holder) if self.value(holder)? == model.this() => {
                model.held(None)
            }
            ExprKind::Cast(_, inner) | ExprKind::Quantifier { body: inner, .. } => {
                self.value(inner)?
            }
            ExprKind::Unary(UnaryOp::Not, inner) => (!self.condition(inner)?).flag(),
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right)?,
            ExprKind::Invoke(invoke) => {
                let Callee::Methods(methods) = &invoke.callee else {
                    return None;
                };
                let method = methods
                    .first()
                    .filter(|it| it.contract == 0 && it.is_read_only())?;
                model.body(
                    model.method(&method.signature)?,
                    &self.values(&invoke.args)?,
                )?
            }
            ExprKind::Call { function, args, .. } => {
                let function = &self.spec.functions[*function];
                let (
                    [
                        Stmt {
                            kind: StmtKind::Return(body),
                            ..
                        },
                    ],
                    true,
                ) = (&function.body[..], function.is_definition)
                else {
                    return None;
                };
                let locals = args.iter().map(|it| self.value(it)).enumerate().collect();
                Reader {
                    frame: &function.frame,
                    locals,
                    ..*self
                }
                .value(body)?
            }
            _ => return None,
        })
    }

    /// A value that the property leaves open, and that may pick a row.
    fn key(&self, name: &str, ty: &Ty) -> Option<Term> {
        let sort = match ty {
            Ty::Address => Sort::Address,
            Ty::Uint(bits) => Sort::Uint(*bits),
            Ty::FixedBytes(32) => Sort::Bytes32,
            _ => return None,
        };
        Some(self.model.parameter(name, &sort))
    }

    fn cell(&self, place: &Place<Expr>) -> Option<Term> {
        let members = place.steps.iter().filter_map(|step| match step {
            Step::Member(name) => Some(&**name),
            _ => None,
        });
        let members = [&*place.variable].into_iter().chain(members);
        let keys = self.values(place.steps.iter().filter_map(Step::key))?;
        let field = self.model.field_ids().find(|&field| {
            self.model[field].members().eq(members.clone())
                && self.model[field].arity() == keys.len()
        })?;
        (place.contract == 0).then(|| self.model.cell(field, &keys))
    }

    fn binary(&self, operator: BinaryOp, left: &Expr, right: &Expr) -> Option<Term> {
        let conditions = || self.condition(left).zip(self.condition(right));
        let (a, b) = self.value(left).zip(self.value(right))?;
        let holds = match operator {
            BinaryOp::Add => return Some(a + b),
            BinaryOp::Sub => return Some(a - b),
            BinaryOp::Mul => return Some(a * b),
            BinaryOp::Eq => a.equals(b),
            BinaryOp::Ne => !a.equals(b),
            BinaryOp::Le => a.le(b),
            BinaryOp::Lt => a.lt(b),
            BinaryOp::Ge => b.le(a),
            BinaryOp::Gt => b.lt(a),
            BinaryOp::And => conditions().map(|(a, b)| a.and(b))?,
            BinaryOp::Or => conditions().map(|(a, b)| a.or(b))?,
            BinaryOp::Implies => conditions().map(|(a, b)| a.implies(b))?,
            BinaryOp::Iff => conditions().map(|(a, b)| a.ite(b, !b))?,
            _ => return None,
        };
        Some(holds.flag())
    }
}
