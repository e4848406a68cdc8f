//! Trees back into CVL. Parsing the output gives the same tree.

mod expr;
mod item;

use std::fmt::{self, Display, Formatter, from_fn};

use crate::ast::*;
use crate::lex::{self, spelling};

fn commas<T: Display>(elements: &[T]) -> impl Display {
    from_fn(move |f| {
        for (index, element) in elements.iter().enumerate() {
            write!(f, "{}{element}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    })
}

/// `value` between two texts, or nothing.
fn around<T: Display>(before: &str, value: &Option<T>, after: &str) -> impl Display {
    from_fn(move |f| {
        value
            .iter()
            .try_for_each(|value| write!(f, "{before}{value}{after}"))
    })
}

fn word_if(present: bool, word: &str) -> &str {
    if present { word } else { "" }
}

fn quoted(text: &str) -> impl Display {
    from_fn(move |f| {
        f.write_str("\"")?;
        for c in text.chars() {
            match c {
                '"' | '\\' | '\n' | '\r' | '\t' => write!(f, "{}", c.escape_default())?,
                _ => write!(f, "{c}")?,
            }
        }
        f.write_str("\"")
    })
}

/// Elements in braces, indented, one to a line.
fn braced<T: Display>(elements: &[T]) -> impl Display {
    from_fn(move |f| {
        f.write_str("{")?;
        for element in elements {
            element
                .to_string()
                .split('\n')
                .try_for_each(|line| write!(f, "\n    {line}"))?;
        }
        write!(f, "{}}}", word_if(!elements.is_empty(), "\n"))
    })
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Type::Named(name) => f.write_str(name),
            Type::Qualified(contract, name) => write!(f, "{contract}.{name}"),
            Type::Mapping(key, value) => write!(f, "mapping({key} => {value})"),
            Type::Array(element, length) => write!(f, "{element}[{}]", around("", length, "")),
        }
    }
}

impl Display for Param {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.name)
    }
}

impl Display for SolParam {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let location = self
            .location
            .map(|location| spelling(&lex::LOCATIONS, &location));
        write!(
            f,
            "{}{}{}",
            self.ty,
            around(" ", &location, ""),
            around(" ", &self.name, "")
        )
    }
}

impl Display for MethodName {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}{}", around("", &self.contract, "."), self.name)
    }
}

impl Display for Stmt {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut claim = |word: &str, condition: &Expr, message: &Option<String>| {
            write!(
                f,
                "{word} {condition}{};",
                around(", ", &message.as_deref().map(quoted), "")
            )
        };
        match &self.kind {
            StmtKind::Require(condition, message) => claim("require", condition, message),
            StmtKind::Assert(condition, message) => claim("assert", condition, message),
            StmtKind::Satisfy(condition, message) => claim("satisfy", condition, message),
            StmtKind::Declare(param, value) => write!(f, "{param}{};", around(" = ", value, "")),
            StmtKind::Assign(targets, value) => write!(f, "{} = {value};", commas(targets)),
            StmtKind::Call(call) => write!(f, "{call};"),
            StmtKind::RequireInvariant(name, args) => {
                write!(f, "requireInvariant {name}({});", commas(args))
            }
            StmtKind::Havoc { targets, assuming } => {
                write!(
                    f,
                    "havoc {}{};",
                    commas(targets),
                    around(" assuming ", assuming, "")
                )
            }
            StmtKind::ResetStorage(contract) => write!(f, "reset_storage {contract};"),
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                write!(f, "if ({condition}) {}", braced(then))?;
                match otherwise.as_slice() {
                    [] => Ok(()),
                    [
                        chained @ Stmt {
                            kind: StmtKind::If { .. },
                            ..
                        },
                    ] => write!(f, " else {chained}"),
                    _ => write!(f, " else {}", braced(otherwise)),
                }
            }
            StmtKind::Block(body) => braced(body).fmt(f),
            StmtKind::Return(values) => match values.as_slice() {
                [] => f.write_str("return;"),
                [value] => write!(f, "return {value};"),
                _ => write!(f, "return ({});", commas(values)),
            },
            StmtKind::Revert(message) => write!(
                f,
                "revert({});",
                around("", &message.as_deref().map(quoted), "")
            ),
        }
    }
}
