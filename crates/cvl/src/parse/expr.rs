//! Expressions, by precedence climbing.

use super::{Parsed, Parser};
use crate::ast::{Annotation, Binder, Call, Expr, ExprKind, MethodName};
use crate::lex::{self, Kind, level};
use crate::{Diagnostic, Span};

/// An expression and its height, which a long chain of operators raises without any recursion here.
type Tree = (Expr, usize);

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Parsed<Expr> {
        Ok(self.operand(level::BINDER)?.0)
    }

    pub(super) fn postfix_expr(&mut self) -> Parsed<Expr> {
        Ok(self.postfix()?.0)
    }

    fn node(&self, start: Span, kind: ExprKind, below: usize) -> Parsed<Tree> {
        self.within_depth(below + 1)?;
        Ok((
            Expr {
                kind,
                span: self.since(start),
            },
            below + 1,
        ))
    }

    fn operand(&mut self, least: u8) -> Parsed<Tree> {
        self.nested(|parser| parser.climb(least))
    }

    fn climb(&mut self, least: u8) -> Parsed<Tree> {
        let start = self.span();
        let (mut left, mut height) = self.prefix()?;
        let mut compared = false;
        while let Some(&(_, op, level)) = lex::BINARY
            .iter()
            .find(|(text, _, level)| *level >= least && self.at(text))
        {
            if level == level::COMPARISON && std::mem::replace(&mut compared, true) {
                return Err(
                    Diagnostic::new(self.span(), "comparisons cannot be chained")
                        .help("join them with `&&`, or add parentheses"),
                );
            }
            self.bump();
            let (right, right_height) = self.operand(level + u8::from(!lex::groups_right(op)))?;
            let kind = ExprKind::Binary(op, Box::new(left), Box::new(right));
            (left, height) = self.node(start, kind, height.max(right_height))?;
        }
        if least > level::CONDITIONAL || !self.eat("?") {
            return Ok((left, height));
        }
        let then = self.operand(level::CONDITIONAL)?;
        self.expect(":")?;
        let otherwise = self.operand(level::CONDITIONAL)?;
        let kind = ExprKind::Conditional(Box::new(left), Box::new(then.0), Box::new(otherwise.0));
        self.node(start, kind, height.max(then.1).max(otherwise.1))
    }

    fn prefix(&mut self) -> Parsed<Tree> {
        let start = self.span();
        if let Some(op) = self.eat_one_of(&lex::UNARY) {
            let (operand, height) = self.operand(level::UNARY)?;
            return self.node(start, ExprKind::Unary(op, Box::new(operand)), height);
        }
        // These words also name variables, and then no type and name follow.
        if self.is_name(1)
            && (self.is_name(2) || matches!(self.peek(2).text, "." | "["))
            && let Some(binder) = self.eat_one_of(&lex::BINDERS)
        {
            let params = match binder {
                Binder::Forall | Binder::Exists => vec![self.param()?],
                Binder::Sum | Binder::UnsignedSum => self.separated(Self::param)?,
            };
            self.expect(".")?;
            let (body, height) = self.operand(level::BINDER)?;
            return self.node(
                start,
                ExprKind::Bind(binder, params, Box::new(body)),
                height,
            );
        }
        self.postfix()
    }

    fn postfix(&mut self) -> Parsed<Tree> {
        let start = self.span();
        let mut tree = self.primary()?;
        loop {
            tree = if self.eat("[") {
                let (key, height) = self.operand(level::BINDER)?;
                self.expect("]")?;
                self.node(
                    start,
                    ExprKind::Index(Box::new(tree.0), Box::new(key)),
                    tree.1.max(height),
                )?
            } else if self.eat(".") {
                let name = self.word()?;
                if self.at("(") || self.at("@") {
                    let annotation = self.annotation()?;
                    self.call(start, Some(tree), name, annotation)?
                } else {
                    self.node(start, ExprKind::Field(Box::new(tree.0), name), tree.1)?
                }
            } else {
                return Ok(tree);
            };
        }
    }

    fn annotation(&mut self) -> Parsed<Option<Annotation>> {
        if !self.eat("@") {
            return Ok(None);
        }
        let annotation = self.eat_one_of(&lex::ANNOTATIONS);
        annotation
            .map(Some)
            .ok_or_else(|| self.expected("`withrevert`, `norevert`, `old` or `new`"))
    }

    fn elements(&mut self, open: &str, close: &str) -> Parsed<(Vec<Expr>, usize)> {
        let trees = self.list(open, close, |parser| parser.operand(level::BINDER))?;
        let height = trees.iter().map(|tree| tree.1).max().unwrap_or(0);
        Ok((trees.into_iter().map(|tree| tree.0).collect(), height))
    }

    fn call(
        &mut self,
        start: Span,
        receiver: Option<Tree>,
        name: String,
        annotation: Option<Annotation>,
    ) -> Parsed<Tree> {
        let (args, height) = self.elements("(", ")")?;
        let at = self.eat("at").then(|| self.name()).transpose()?;
        let (receiver, receiver_height) = receiver.unzip();
        let call = Call {
            receiver,
            name,
            annotation,
            args,
            at,
        };
        self.node(
            start,
            ExprKind::Call(Box::new(call)),
            height.max(receiver_height.unwrap_or(0)),
        )
    }

    pub(super) fn method_name(&mut self) -> Parsed<MethodName> {
        let first = self.word()?;
        Ok(match self.eat(".") {
            true => MethodName {
                contract: Some(first),
                name: self.word()?,
            },
            false => MethodName {
                contract: None,
                name: first,
            },
        })
    }

    fn primary(&mut self) -> Parsed<Tree> {
        let start = self.span();
        let kind = match (self.peek(0).kind, self.peek(0).text) {
            (Kind::Number, _) => {
                let (value, hex) = self.number()?;
                ExprKind::Number { value, hex }
            }
            (Kind::String, _) => ExprKind::String(self.string()?),
            (_, "true" | "false") => ExprKind::Bool(self.bump() == "true"),
            (_, "(") => return self.parenthesised(|parser| parser.operand(level::BINDER)),
            (_, "[") => {
                let (elements, height) = self.elements("[", "]")?;
                return self.node(start, ExprKind::Array(elements), height);
            }
            (_, "sig") if self.peek(1).text == ":" => {
                self.next += 2;
                ExprKind::Signature(self.method_name()?, self.sol_params()?)
            }
            _ if self.is_name(0) => {
                let name = self.word()?;
                match self.annotation()? {
                    Some(state @ (Annotation::Old | Annotation::New)) if !self.at("(") => {
                        ExprKind::TwoState(name, state)
                    }
                    None if !self.at("(") => ExprKind::Name(name),
                    annotation => return self.call(start, None, name, annotation),
                }
            }
            _ => return Err(self.expected("an expression")),
        };
        self.node(start, kind, 0)
    }
}
