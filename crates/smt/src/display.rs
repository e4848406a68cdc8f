//! Terms as text. The precision of `{:.4}` limits the depth shown.

use std::fmt::{self, Debug, Display, Formatter};

use num_bigint::BigInt;
use num_traits::{One, Signed, Zero};

use crate::number::exact_log2;
use crate::{Node, Term};

const DEFAULT_DEPTH: usize = 6;

impl Display for Term {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&show(*self, f.precision().unwrap_or(DEFAULT_DEPTH)))
    }
}

impl Debug for Term {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

fn number(value: &BigInt) -> String {
    let sign = if value.is_negative() { "-" } else { "" };
    match (exact_log2(&value.abs()), exact_log2(&(value.abs() + 1))) {
        (Some(exponent), _) if exponent > 16 => format!("{sign}2^{exponent}"),
        (_, Some(exponent)) if exponent > 16 => format!("{sign}(2^{exponent}-1)"),
        _ => value.to_string(),
    }
}

fn show(term: Term, depth: usize) -> String {
    let node = term.node();
    let child = |term: &Term| show(*term, depth.saturating_sub(1));
    let list = |separator| {
        node.children()
            .iter()
            .map(child)
            .collect::<Vec<_>>()
            .join(separator)
    };
    match &*node {
        Node::Int(value) => number(value),
        Node::Bool(value) => value.to_string(),
        Node::Apply(function, arguments) if arguments.is_empty() => function.name().to_owned(),
        Node::Apply(function, _) => format!("{}[{}]", function.name(), list(", ")),
        Node::Not(term) => format!("!({})", show(*term, depth)),
        _ if depth == 0 => format!("#{}", term.id()),
        Node::Sum(sum) => {
            let multiple = |(term, by): &(Term, BigInt)| match by {
                _ if by.is_one() => child(term),
                _ => format!("{}*{}", number(by), child(term)),
            };
            let constant = (!sum.constant.is_zero()).then(|| number(&sum.constant));
            let parts: Vec<_> = sum.terms.iter().map(multiple).chain(constant).collect();
            format!("({})", parts.join(" + "))
        }
        Node::Mul(..) => format!("({})", list(" * ")),
        Node::Div(..) => format!("({})", list(" / ")),
        Node::Mod(..) => format!("({})", list(" % ")),
        Node::Quot(..) => format!("quot({})", list(", ")),
        Node::Bits { of, offset, width } => format!("{}<{offset}..{}>", child(of), offset + width),
        Node::Signed { of, width } => format!("int{width}({})", child(of)),
        Node::Fields(fields) => {
            let parts: Vec<_> = fields
                .iter()
                .map(|(t, width)| format!("{}:{width}", child(t)))
                .collect();
            format!("{{{}}}", parts.join(", "))
        }
        Node::Bitwise(op, ..) => format!("{op:?}({})", list(", ")).to_lowercase(),
        Node::Pow(..) => format!("({})", list(" ** ")),
        Node::Hash { .. } => format!("keccak({})", list(", ")),
        Node::Ite(c, a, b) => format!("({} ? {} : {})", child(c), child(a), child(b)),
        Node::Le(term, bound) => format!("{} <= {}", child(term), number(bound)),
        Node::Eq(term, value) => format!("{} == {}", child(term), number(value)),
        Node::And(_) => format!("({})", list(" && ")),
        Node::ForAll(..) => format!("forall {}", list(". ")),
    }
}
