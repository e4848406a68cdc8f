//! Terms as readable expressions, in CVL or in Solidity.

use num_traits::{One, Signed, Zero};
use proviso_smt::{BigInt, Linear, Node, Term, ones, power_of_two};

use crate::model::Sort;
use crate::property::Clause;

/// How tightly an expression binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Loose,
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Atom,
}

struct Text(String, Level);

impl Text {
    fn at(self, level: Level) -> String {
        if self.1 >= level {
            self.0
        } else {
            format!("({})", self.0)
        }
    }
}

/// Gives unknowns their spelling. Each method fails on a term that the language cannot say.
pub trait Language {
    /// A variable or other primary expression for a term, if it has one.
    fn primary(&self, term: Term) -> Option<(String, Sort)>;

    fn literal(&self, value: &BigInt) -> String {
        let ten = BigInt::from(10);
        match value.bits() as u32 {
            ..20 => value.to_string(),
            bits if *value == ones(bits) && bits % 8 == 0 => format!("max_uint{bits}"),
            bits if *value == power_of_two(bits - 1) => format!("2^{}", bits - 1),
            _ => match value.to_string().len() as u32 - 1 {
                zeros if *value == ten.pow(zeros) => format!("10^{zeros}"),
                _ => value.to_string(),
            },
        }
    }

    fn has_implication(&self) -> bool {
        true
    }

    fn clause(&self, clause: &Clause) -> Option<String>
    where
        Self: Sized,
    {
        Some(Writer(self).implication(&clause.given, clause.holds)?.0)
    }

    fn number(&self, term: Term) -> Option<String>
    where
        Self: Sized,
    {
        Some(Writer(self).number(term)?.0)
    }

    /// The term where only a value of one sort will do, as in a key or an argument.
    fn typed(&self, term: Term, sort: &Sort) -> Option<String>
    where
        Self: Sized,
    {
        Writer(self).typed(term, sort)
    }
}

struct Writer<'a>(&'a dyn Language);

impl Writer<'_> {
    fn implication(&self, given: &[Term], holds: Term) -> Option<Text> {
        if given.is_empty() {
            return self.condition(holds);
        }
        let (premise, holds) = (
            self.joined(given.iter().copied(), "&&")?,
            self.condition(holds)?,
        );
        Some(match self.0.has_implication() {
            true => Text(
                format!("{} => {}", premise.at(Level::And), holds.at(Level::Or)),
                Level::Loose,
            ),
            false => Text(
                format!("!{} || {}", premise.at(Level::Atom), holds.at(Level::Or)),
                Level::Or,
            ),
        })
    }

    fn joined(&self, parts: impl Iterator<Item = Term>, operator: &str) -> Option<Text> {
        let mut parts: Vec<Text> = parts
            .map(|part| self.condition(part))
            .collect::<Option<_>>()?;
        if parts.len() == 1 {
            return parts.pop();
        }
        let parts: Vec<String> = parts
            .into_iter()
            .map(|part| part.at(Level::Comparison))
            .collect();
        Some(Text(
            parts.join(&format!(" {operator} ")),
            if operator == "&&" {
                Level::And
            } else {
                Level::Or
            },
        ))
    }

    fn condition(&self, term: Term) -> Option<Text> {
        let (holds, inner) = if let Node::Not(inner) = *term.node() {
            (false, inner)
        } else {
            (true, term)
        };
        match &*inner.node() {
            Node::Bool(value) => Some(Text(value.to_string(), Level::Atom)),
            Node::And(parts) if holds => self.joined(parts.iter().copied(), "&&"),
            Node::And(parts) => self.joined(parts.iter().map(|&part| !part), "||"),
            Node::Le(left, bound) => {
                // `x < 1000` reads better than `x <= 999`.
                let above: BigInt = bound + 1;
                let strict = (&above % 10u8).is_zero();
                let (left, right) = self.sides(*left, if strict { &above } else { bound })?;
                let operator = [[">", ">="], ["<=", "<"]][usize::from(holds)][usize::from(strict)];
                Some(Text(
                    format!("{left} {operator} {right}"),
                    Level::Comparison,
                ))
            }
            Node::Eq(left, value) => self.equation(*left, value, holds),
            Node::Ite(condition, a, b) => {
                let arm = |arm: Term| self.condition(if holds { arm } else { !arm });
                Some(choice(self.condition(*condition)?, arm(*a)?, arm(*b)?))
            }
            _ => None,
        }
    }

    fn equation(&self, left: Term, value: &BigInt, holds: bool) -> Option<Text> {
        let compare = |a, b| {
            Some(Text(
                format!("{a} {} {b}", if holds { "==" } else { "!=" }),
                Level::Comparison,
            ))
        };
        match self.0.primary(left) {
            Some((text, Sort::Bool)) if value.is_zero() == holds => {
                return Some(Text(
                    format!("!{}", Text(text, Level::Atom).0),
                    Level::Product,
                ));
            }
            Some((text, Sort::Bool)) => return Some(Text(text, Level::Atom)),
            Some((text, sort @ (Sort::Address | Sort::Bytes32))) => {
                return compare(text, self.typed(Term::int(value.clone()), &sort)?);
            }
            _ => {}
        }
        if let [(a, one), (b, other)] = &Linear::of(left).terms[..]
            && value.is_zero()
            && (one + other).is_zero()
            && let (Some((a, sort)), Some((b, other_sort))) =
                (self.0.primary(*a), self.0.primary(*b))
            && sort == other_sort
        {
            return compare(b, a);
        }
        let (left, right) = self.sides(left, value)?;
        compare(left, right)
    }

    /// `left - bound` as two sums without a minus sign.
    fn sides(&self, left: Term, bound: &BigInt) -> Option<(String, String)> {
        let mut sides = [Linear::default(), Linear::default()];
        for (term, coefficient) in Linear::of(left).terms {
            sides[usize::from(coefficient.is_negative())]
                .terms
                .push((term, coefficient.abs()));
        }
        let side = if bound.is_negative() && !sides[1].terms.is_empty() {
            0
        } else {
            1
        };
        sides[side].constant = if side == 0 { -bound } else { bound.clone() };
        let [left, right] = sides.map(|side| Some(self.number(side.into())?.at(Level::Sum)));
        left.zip(right)
    }

    fn number(&self, term: Term) -> Option<Text> {
        if let Some((text, sort)) = self.0.primary(term) {
            return Some(match sort {
                Sort::Bool => Text(format!("{text} ? 1 : 0"), Level::Loose),
                Sort::Enum(..) => Text(format!("assert_uint8({text})"), Level::Atom),
                Sort::Address => Text(format!("to_mathint({text})"), Level::Atom),
                Sort::Bytes32 => return None,
                _ => Text(text, Level::Atom),
            });
        }
        match &*term.node() {
            Node::Int(value) if value.is_negative() => {
                Some(Text(format!("0 - {}", self.0.literal(&-value)), Level::Sum))
            }
            Node::Int(value) => Some(Text(self.0.literal(value), Level::Atom)),
            Node::Sum(sum) => self.sum(sum),
            Node::Mul(a, b) => Some(product(self.number(*a)?, "*", self.number(*b)?)),
            Node::Div(a, b) | Node::Quot(a, b) => self.division(*a, "/", *b),
            Node::Mod(a, b) => self.division(*a, "%", *b),
            Node::Ite(condition, a, b) => Some(choice(
                self.condition(*condition)?,
                self.number(*a)?,
                self.number(*b)?,
            )),
            _ => None,
        }
    }

    fn division(&self, dividend: Term, operator: &str, divisor: Term) -> Option<Text> {
        let exact = product(self.number(dividend)?, operator, self.number(divisor)?);
        let by_zero = divisor.equals(Term::from(0));
        Some(if by_zero.is_false() {
            exact
        } else {
            choice(self.condition(by_zero)?, self.number(Term::from(0))?, exact)
        })
    }

    fn sum(&self, sum: &Linear) -> Option<Text> {
        let constant = (!sum.constant.is_zero())
            .then(|| (Term::int(sum.constant.abs()), sum.constant.signum()));
        let mut parts: Vec<(Term, BigInt)> = sum.terms.iter().cloned().chain(constant).collect();
        parts.sort_by_key(|(_, coefficient)| coefficient.is_negative());
        let mut text = String::new();
        for (term, coefficient) in parts {
            let mut part = self.number(term)?;
            if !coefficient.abs().is_one() {
                part = product(part, "*", self.number(Term::int(coefficient.abs()))?);
            }
            text += [["", "0 - "], [" + ", " - "]][usize::from(!text.is_empty())]
                [usize::from(coefficient.is_negative())];
            text += &part.at(Level::Product);
        }
        Some(Text(text, Level::Sum))
    }

    fn typed(&self, term: Term, sort: &Sort) -> Option<String> {
        if let Some((text, own)) = self.0.primary(term)
            && (own == *sort
                || own.is_number() && sort.is_number() && own.range().is_within(&sort.range()))
        {
            return Some(text);
        }
        if let Some((condition, a, b)) = term.as_choice() {
            let arm = |arm| Some(Text(self.typed(arm, sort)?, Level::Atom));
            return Some(choice(self.condition(condition)?, arm(a)?, arm(b)?).at(Level::Atom));
        }
        match (sort, term.as_int()) {
            (Sort::Math, _) => Some(self.number(term)?.0),
            (Sort::Bool, Some(value)) => Some((!value.is_zero()).to_string()),
            (Sort::Bytes32, Some(value)) => Some(format!("to_bytes32({value:#x})")),
            (Sort::Address, Some(value)) if !value.is_zero() => Some(format!("{value:#x}")),
            (Sort::Address | Sort::Uint(_) | Sort::Int(_), Some(value)) => Some(value.to_string()),
            // A cast that could fail would silently drop the executions in which it does.
            (Sort::Uint(bits), None) if term.range().fits(*bits) => {
                Some(format!("assert_uint{bits}({})", self.number(term)?.0))
            }
            (Sort::Uint(bits), None) if term.range().is_nonnegative() => Some(format!(
                "assert_uint{bits}({} % 2^{bits})",
                self.number(term)?.at(Level::Atom)
            )),
            _ => None,
        }
    }
}

fn product(left: Text, operator: &str, right: Text) -> Text {
    Text(
        format!(
            "{} {operator} {}",
            left.at(Level::Product),
            right.at(Level::Atom)
        ),
        Level::Product,
    )
}

fn choice(condition: Text, then: Text, otherwise: Text) -> Text {
    Text(
        format!(
            "{} ? {} : {}",
            condition.at(Level::Or),
            then.at(Level::Or),
            otherwise.at(Level::Or)
        ),
        Level::Loose,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Variables named after their sort's first letter.
    struct Letters;

    impl Language for Letters {
        fn primary(&self, term: Term) -> Option<(String, Sort)> {
            let Node::Apply(function, _) = &*term.node() else {
                return None;
            };
            let sort = match &function.name()[..1] {
                "a" => Sort::Address,
                "b" => Sort::Bool,
                _ => Sort::Uint(256),
            };
            Some((function.name().into(), sort))
        }
    }

    #[test]
    fn terms_read_as_a_person_would_write_them() {
        proviso_smt::scope(|| {
            let [x, y, z] =
                ["x", "y", "z"].map(|name| Term::variable(name, Sort::Uint(256).range()));
            let (a, b) = (
                Term::variable("a", Sort::Address.range()),
                Term::variable("b", Sort::Bool.range()),
            );
            let text = |given: &[Term], holds| {
                Letters
                    .clause(&Clause::when(given.to_vec(), holds))
                    .unwrap()
            };
            let zero = Term::from(0);
            assert_eq!(text(&[], (x - y).le(z)), "x <= y + z");
            assert_eq!(
                text(&[!a.equals(zero), b.equals(zero)], y.lt(x)),
                "a != 0 && !b => x > y"
            );
            assert_eq!(
                text(&[], (x * (y + Term::from(1_000_000))).le(z)),
                "z >= x * (y + 10^6)"
            );
            assert_eq!(
                Letters.number(x.div_euclid(y)).unwrap(),
                "y == 0 ? 0 : x / y"
            );
            assert_eq!(
                Letters.typed(x + y, &Sort::Uint(256)).unwrap(),
                "assert_uint256((x + y) % 2^256)"
            );
            assert_eq!(Letters.typed(x - y, &Sort::Uint(256)), None);
        });
    }
}
