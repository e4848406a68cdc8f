//! Strings of a known length, whose characters are terms. Every character is ASCII.

use std::ops::RangeInclusive;

use proviso_smt::{Interval, Term};

use super::object::{Object, Step, Stop};

pub fn ascii() -> Interval {
    Interval::unsigned(7)
}

pub fn equal(a: &[Term], b: &[Term]) -> Term {
    Term::all(a.iter().zip(b).map(|(a, b)| a.equals(*b))).and(Term::bool(a.len() == b.len()))
}

pub fn contains(text: &[Term], part: &[Term]) -> Term {
    Term::any((0..=text.len()).map(|start| starts_with(&text[start..], part)))
}

fn starts_with(text: &[Term], prefix: &[Term]) -> Term {
    equal(&text[..prefix.len().min(text.len())], prefix)
}

pub fn method(text: &[Term], name: &str, arguments: &[Object]) -> Step<Object> {
    let among = |c: Term, range: RangeInclusive<u8>| {
        c.is_within(&Interval::new(*range.start(), *range.end()))
    };
    let (digit, lower, upper) = (
        |c| among(c, b'0'..=b'9'),
        |c| among(c, b'a'..=b'z'),
        |c| among(c, b'A'..=b'Z'),
    );
    let all = |holds: &dyn Fn(Term) -> Term| {
        Object::Bool(Term::all(text.iter().map(|c| holds(*c))).and(Term::bool(!text.is_empty())))
    };
    let case = Term::int(b'a' - b'A');
    Ok(match (name, arguments) {
        ("startswith", [Object::Str(prefix)]) => Object::Bool(starts_with(text, prefix)),
        ("endswith", [Object::Str(suffix)]) => Object::Bool(equal(
            &text[text.len().saturating_sub(suffix.len())..],
            suffix,
        )),
        ("count", [Object::Str(one)]) if one.len() == 1 => Object::Int(
            text.iter()
                .fold(Term::from(0), |count, c| count + c.equals(one[0]).flag()),
        ),
        ("lower", []) => Object::Str(text.iter().map(|c| upper(*c).ite(*c + case, *c)).collect()),
        ("upper", []) => Object::Str(text.iter().map(|c| lower(*c).ite(*c - case, *c)).collect()),
        ("isdigit", []) => all(&digit),
        ("isalpha", []) => all(&|c| lower(c).or(upper(c))),
        ("isalnum", []) => all(&|c| Term::any([lower(c), upper(c), digit(c)])),
        _ => return Err(Stop::Unmodelled),
    })
}
