//! Expressions, with the parentheses that Certora's grammar needs and a few that help a reader.

use std::fmt::{self, Display, Formatter, from_fn};

use super::{around, commas, quoted};
use crate::ast::{BinaryOp, Expr, ExprKind};
use crate::lex::{self, level, spelling};

fn operator(op: BinaryOp) -> (&'static str, u8) {
    lex::BINARY
        .iter()
        .find(|entry| entry.1 == op)
        .map_or(("", 0), |entry| (entry.0, entry.2))
}

fn level_of(expr: &Expr) -> u8 {
    match expr.kind {
        ExprKind::Bind(..) => level::BINDER,
        ExprKind::Conditional(..) => level::CONDITIONAL,
        ExprKind::Binary(op, ..) => operator(op).1,
        ExprKind::Unary(..) => level::UNARY,
        _ => level::POSTFIX,
    }
}

fn operand(expr: &Expr, least: u8) -> impl Display {
    from_fn(move |f| {
        if level_of(expr) < least {
            write!(f, "({expr})")
        } else {
            expr.fmt(f)
        }
    })
}

/// The least level that an operand of `op` may have without parentheses.
fn least_level(op: BinaryOp, operand: &Expr, on_right: bool) -> u8 {
    let own = operator(op).1;
    let and_within_or =
        op == BinaryOp::Or && matches!(operand.kind, ExprKind::Binary(BinaryOp::And, ..));
    if and_within_or {
        return level::POSTFIX;
    }
    own + u8::from(own == level::COMPARISON || lex::groups_right(op) != on_right)
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match &self.kind {
            ExprKind::Bool(value) => write!(f, "{value}"),
            ExprKind::Number { value, hex: true } => write!(f, "{value:#x}"),
            ExprKind::Number { value, hex: false } => write!(f, "{value}"),
            ExprKind::String(text) => quoted(text).fmt(f),
            ExprKind::Name(name) => f.write_str(name),
            ExprKind::TwoState(name, state) => {
                write!(f, "{name}@{}", spelling(&lex::ANNOTATIONS, state))
            }
            ExprKind::Array(elements) => write!(f, "[{}]", commas(elements)),
            ExprKind::Signature(method, params) => write!(f, "sig:{method}({})", commas(params)),
            ExprKind::Field(base, name) => write!(f, "{}.{name}", operand(base, level::POSTFIX)),
            ExprKind::Index(base, key) => write!(f, "{}[{key}]", operand(base, level::POSTFIX)),
            ExprKind::Call(call) => write!(
                f,
                "{}{}{}({}){}",
                around(
                    "",
                    &call
                        .receiver
                        .as_ref()
                        .map(|receiver| operand(receiver, level::POSTFIX)),
                    "."
                ),
                call.name,
                around(
                    "@",
                    &call
                        .annotation
                        .map(|word| spelling(&lex::ANNOTATIONS, &word)),
                    ""
                ),
                commas(&call.args),
                around(" at ", &call.at, ""),
            ),
            ExprKind::Unary(op, inner) => write!(
                f,
                "{}{}",
                spelling(&lex::UNARY, op),
                operand(inner, level::POSTFIX)
            ),
            ExprKind::Binary(op, left, right) => {
                let left = operand(left, least_level(*op, left, false));
                let right = operand(right, least_level(*op, right, true));
                match op {
                    BinaryOp::Pow => write!(f, "{left}^{right}"),
                    _ => write!(f, "{left} {} {right}", operator(*op).0),
                }
            }
            ExprKind::Conditional(condition, then, otherwise) => write!(
                f,
                "{} ? {} : {}",
                operand(condition, level::CONDITIONAL + 1),
                operand(then, level::CONDITIONAL + 1),
                operand(otherwise, level::CONDITIONAL),
            ),
            ExprKind::Bind(binder, params, body) => {
                write!(
                    f,
                    "{} {}. {body}",
                    spelling(&lex::BINDERS, binder),
                    commas(params)
                )
            }
        }
    }
}
