//! Statements.

use super::{Checked, Checker, fail, node};
use crate::typed::{Expr, ExprKind, Stmt, StmtKind, Target};
use crate::{Diagnostic, Span, Ty, ast};

impl Checker<'_> {
    pub(super) fn block(&mut self, statements: &[ast::Stmt]) -> Checked<Vec<Stmt>> {
        let mut body = Vec::new();
        self.scoped(|checker| checker.statements(statements, &mut body))?;
        Ok(body)
    }

    pub(super) fn statements(
        &mut self,
        statements: &[ast::Stmt],
        body: &mut Vec<Stmt>,
    ) -> Checked<()> {
        for stmt in statements {
            match &stmt.kind {
                ast::StmtKind::Block(inner) => body.extend(self.block(inner)?),
                _ => body.push(Stmt {
                    kind: self.statement(stmt)?,
                    span: stmt.span,
                }),
            }
        }
        Ok(())
    }

    fn statement(&mut self, stmt: &ast::Stmt) -> Checked<StmtKind> {
        use ast::StmtKind as Ast;
        let span = stmt.span;
        Ok(match &stmt.kind {
            Ast::Declare(param, None) => StmtKind::Declare(self.declare(param)?),
            Ast::Declare(param, Some(value)) => {
                let value = self.expect(value, &self.ty(&param.ty, param.span)?)?;
                StmtKind::Assign(vec![Target::Local(self.declare(param)?)], value)
            }
            Ast::Assign(targets, value) => self.assignment(targets, value)?,
            Ast::Call(call) => StmtKind::Assign(Vec::new(), self.expr(call)?),
            Ast::Require(condition, reason) => {
                StmtKind::Require(self.expect(condition, &Ty::Bool)?, reason.clone())
            }
            Ast::Assert(condition, message) => {
                StmtKind::Assert(self.expect(condition, &Ty::Bool)?, message.clone())
            }
            Ast::Satisfy(condition, message) => {
                StmtKind::Satisfy(self.expect(condition, &Ty::Bool)?, message.clone())
            }
            Ast::RequireInvariant(name, args) => {
                let invariants = &self.program.invariants;
                let Some(index) = invariants
                    .iter()
                    .position(|invariant| invariant.def.name == *name)
                else {
                    let known = invariants
                        .iter()
                        .map(|invariant| invariant.def.name.as_str());
                    return Err(
                        Diagnostic::new(span, format!("there is no invariant `{name}`"))
                            .suggest(name, known),
                    );
                };
                let params = self.param_types(&invariants[index].def.params)?;
                StmtKind::RequireInvariant(index, self.arguments(name, args, &params, span)?)
            }
            Ast::Havoc { targets, assuming } => {
                let targets = targets
                    .iter()
                    .map(|target| self.havoc_target(target))
                    .collect::<Checked<_>>()?;
                self.body.two_state = true;
                let assuming = assuming
                    .as_ref()
                    .map(|condition| self.expect(condition, &Ty::Bool))
                    .transpose()?;
                self.body.two_state = false;
                StmtKind::Havoc(targets, assuming)
            }
            Ast::ResetStorage(contract) => StmtKind::ResetStorage(match contract.as_name() {
                Some("allContracts") => None,
                name => Some(self.known_contract(name.unwrap_or_default(), contract.span)?),
            }),
            Ast::If {
                condition,
                then,
                otherwise,
            } => StmtKind::If(
                self.expect(condition, &Ty::Bool)?,
                self.block(then)?,
                self.block(otherwise)?,
            ),
            Ast::Block(body) => StmtKind::If(
                node(ExprKind::Bool(true), Ty::Bool, span),
                self.block(body)?,
                Vec::new(),
            ),
            Ast::Return(values) => StmtKind::Return(self.returned(values, span)?),
            Ast::Revert(_) => StmtKind::Revert,
        })
    }

    fn returned(&mut self, values: &[ast::Expr], span: Span) -> Checked<Expr> {
        let Some(returns) = self.body.returns.clone() else {
            return fail(span, "only a function can return");
        };
        match values {
            [value] => self.expect(value, &returns),
            _ => Ok(node(
                ExprKind::List(self.arguments("return", values, returns.results(), span)?),
                returns,
                span,
            )),
        }
    }

    fn assignment(&mut self, targets: &[ast::Expr], value: &ast::Expr) -> Checked<StmtKind> {
        let (mut places, mut types) = (Vec::new(), Vec::new());
        for target in targets {
            let (place, ty) = match target.as_name() {
                Some("_") => (Target::Discard, None),
                _ => self.target(target).map(|(place, ty)| (place, Some(ty)))?,
            };
            if matches!(place, Target::Storage(..)) {
                return fail(
                    target.span,
                    "storage cannot be assigned; `havoc` it and `require` its value",
                );
            }
            places.push(place);
            types.push(ty);
        }
        if let [Some(ty)] = types.as_slice() {
            return Ok(StmtKind::Assign(places, self.expect(value, ty)?));
        }
        let value = self.expr_giving(value, Some(&types))?;
        if !super::calls::gives(value.ty.results(), &types) {
            return fail(
                value.span,
                format!(
                    "this gives {}, which does not fit the {} variables",
                    value.ty,
                    types.len()
                ),
            );
        }
        Ok(StmtKind::Assign(places, value))
    }

    fn havoc_target(&mut self, target: &ast::Expr) -> Checked<Target> {
        match target
            .as_name()
            .filter(|name| self.local(name).is_none())
            .and_then(|name| self.ghost(name))
        {
            Some(ghost) => Ok(Target::Ghost(ghost, Vec::new())),
            None => Ok(self.target(target)?.0),
        }
    }

    fn target(&mut self, target: &ast::Expr) -> Checked<(Target, Ty)> {
        let Expr { kind, ty, span } = self.expr(target)?;
        let place = match kind {
            ExprKind::Local(slot) if ty != Ty::Method => Target::Local(slot),
            ExprKind::Ghost(ghost, keys) => Target::Ghost(ghost, keys),
            ExprKind::Storage(place) => Target::Storage(place, ty.clone()),
            _ => {
                return fail(
                    span,
                    "only a variable or an entry of a ghost can be given a value",
                );
            }
        };
        Ok((place, ty))
    }
}
