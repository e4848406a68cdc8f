//! Statements.

use super::{Parsed, Parser};
use crate::Diagnostic;
use crate::ast::{Expr, ExprKind, Stmt, StmtKind};
use crate::lex::{self, Kind};

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parsed<Vec<Stmt>> {
        self.expect("{")?;
        self.until("}", Self::stmt)
    }

    pub(super) fn stmt(&mut self) -> Parsed<Stmt> {
        let start = self.span();
        let kind = self.nested(|parser| {
            if parser.at("{") {
                return Ok(StmtKind::Block(parser.block()?));
            }
            if parser.eat("if") {
                let condition = parser.parenthesised(Self::expr)?;
                let then = parser.branch()?;
                let otherwise = if parser.eat("else") {
                    parser.branch()?
                } else {
                    Vec::new()
                };
                return Ok(StmtKind::If {
                    condition,
                    then,
                    otherwise,
                });
            }
            let kind = parser.simple_stmt()?;
            parser.expect(";")?;
            Ok(kind)
        })?;
        Ok(Stmt {
            kind,
            span: self.since(start),
        })
    }

    fn branch(&mut self) -> Parsed<Vec<Stmt>> {
        if self.at("{") {
            self.block()
        } else {
            Ok(vec![self.stmt()?])
        }
    }

    fn simple_stmt(&mut self) -> Parsed<StmtKind> {
        type Claim = fn(Expr, Option<String>) -> StmtKind;
        let claims: [(&str, Claim); 3] = [
            ("require", StmtKind::Require),
            ("assert", StmtKind::Assert),
            ("satisfy", StmtKind::Satisfy),
        ];
        if let Some(claim) = self.eat_one_of(&claims) {
            let (condition, message) = self.maybe_bracketed(|parser| {
                Ok((
                    parser.expr()?,
                    parser.eat(",").then(|| parser.string()).transpose()?,
                ))
            })?;
            return Ok(claim(condition, message));
        }
        Ok(if self.eat("requireInvariant") {
            let target = self.expr()?;
            match target.kind {
                ExprKind::Name(name) => StmtKind::RequireInvariant(name, Vec::new()),
                ExprKind::Call(call)
                    if call.receiver.is_none()
                        && call.annotation.is_none()
                        && call.at.is_none() =>
                {
                    StmtKind::RequireInvariant(call.name, call.args)
                }
                _ => {
                    return Err(Diagnostic::new(
                        target.span,
                        "expected an invariant and its arguments",
                    ));
                }
            }
        } else if self.eat("havoc") {
            let targets = self.separated(Self::postfix_expr)?;
            StmtKind::Havoc {
                targets,
                assuming: self.eat("assuming").then(|| self.expr()).transpose()?,
            }
        } else if self.eat("reset_storage") {
            StmtKind::ResetStorage(self.expr()?)
        } else if self.eat("return") {
            StmtKind::Return(if self.at(";") {
                Vec::new()
            } else {
                self.exprs()?
            })
        } else if self.eat("revert") {
            StmtKind::Revert(
                self.parenthesised(|parser| {
                    (!parser.at(")")).then(|| parser.string()).transpose()
                })?,
            )
        } else if self.at_declaration(0) {
            let keyword = self.peek(0).text;
            let param = self.param()?;
            if !self.at("=") && !self.at(";") {
                return Err(self.expected("`=` or `;`").suggest(keyword, lex::RESERVED));
            }
            StmtKind::Declare(param, self.eat("=").then(|| self.expr()).transpose()?)
        } else {
            self.assignment_or_call()?
        })
    }

    fn exprs(&mut self) -> Parsed<Vec<Expr>> {
        self.maybe_bracketed(|parser| parser.separated(Self::expr))
    }

    fn assignment_or_call(&mut self) -> Parsed<StmtKind> {
        let first = self.peek(0).text;
        let mut targets = self.exprs()?;
        if self.eat("=") {
            return Ok(StmtKind::Assign(targets, self.expr()?));
        }
        match targets.pop() {
            Some(
                call @ Expr {
                    kind: ExprKind::Call(_),
                    ..
                },
            ) if targets.is_empty() => Ok(StmtKind::Call(call)),
            _ => Err(self.expected("`=` or a call").suggest(first, lex::RESERVED)),
        }
    }

    /// Parses a comma-separated form that may stand in parentheses, as in `assert(x, "why")`.
    fn maybe_bracketed<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let bracketed = self.at("(") && self.comma_in_group();
        if bracketed {
            self.parenthesised(parse)
        } else {
            parse(self)
        }
    }

    /// Whether a comma lies directly inside the bracket that comes next.
    fn comma_in_group(&self) -> bool {
        let (mut ahead, mut depth, mut comma) = (0, 0, false);
        loop {
            match self.peek(ahead).text {
                "(" | "[" => depth += 1,
                ")" | "]" => depth -= 1,
                // The commas of `sum address a, address b. ...` are followed by a type and a name.
                "," => comma |= depth == 1 && !self.at_declaration(ahead + 1),
                ";" | "" => depth = 0,
                _ => {}
            }
            ahead += 1;
            if depth == 0 {
                return comma;
            }
        }
    }

    /// Whether a type and then a name come `start` tokens on.
    fn at_declaration(&self, start: usize) -> bool {
        let mut ahead = start
            + if self.peek(start + 1).text == "." {
                3
            } else {
                1
            };
        while self.peek(ahead).text == "[" {
            ahead += if self.peek(ahead + 1).text == "]" {
                2
            } else {
                3
            };
        }
        self.peek(start).text == "mapping"
            || (self.is_name(start) && self.is_name(ahead) && self.ends_type(ahead - 1))
    }

    fn ends_type(&self, ahead: usize) -> bool {
        self.peek(ahead).kind == Kind::Word || self.peek(ahead).text == "]"
    }
}
