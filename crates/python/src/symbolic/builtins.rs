//! Built-in functions, iteration and subscripts.

use num_traits::{Signed, ToPrimitive, Zero};
use proviso_smt::{BigInt, Term};

use super::arithmetic::integer;
use super::object::{Object, Step, Stop, raise};
use super::path::Path;
use super::syntax::Operator;
use super::text;

/// These take all that they need from an iterable before they return, and keep no hold on it.
pub const CONSUMERS: &[&str] = &["sum", "min", "max", "any", "all", "list", "tuple", "sorted"];

pub fn call(path: &mut Path, name: &str, arguments: &[Object]) -> Step<Object> {
    let zero = Term::from(0);
    Ok(match (name, arguments) {
        ("int", [value]) => Object::Int(value.number()?),
        ("bool", [value]) => Object::Bool(value.truth()?),
        ("abs", [value]) => {
            let number = value.number()?;
            Object::Int(number.lt(zero).ite(-number, number))
        }
        ("len", [Object::Tuple(items) | Object::List(items)]) => {
            Object::Int(Term::from(items.len()))
        }
        ("len", [Object::Str(text)]) => Object::Int(Term::from(text.len())),
        ("ord", [Object::Str(text)]) if text.len() == 1 => Object::Int(text[0]),
        ("chr", [code]) => {
            path.model_only(code.number()?.is_within(&text::ascii()))?;
            Object::Str(vec![code.number()?])
        }
        ("pow", [a, b]) => Object::Int(integer(path, Operator::Pow, a.number()?, b.number()?)?),
        ("divmod", [a, b]) => {
            let mut part =
                |operator| integer(path, operator, a.number()?, b.number()?).map(Object::Int);
            Object::Tuple(vec![part(Operator::FloorDiv)?, part(Operator::Mod)?])
        }
        ("range", [stop]) => range(zero, stop.number()?, Term::from(1))?,
        ("range", [start, stop]) => range(start.number()?, stop.number()?, Term::from(1))?,
        ("range", [start, stop, step]) => range(start.number()?, stop.number()?, step.number()?)?,
        (_, [iterable]) if CONSUMERS.contains(&name) => consume(name, all_items(path, iterable)?)?,
        ("min" | "max", [_, _, ..]) => consume(name, arguments.to_vec())?,
        _ => return Err(Stop::Unmodelled),
    })
}

fn range(start: Term, stop: Term, step: Term) -> Step<Object> {
    match step.as_int() {
        Some(step) if step.is_zero() => raise("ValueError"),
        Some(step) => Ok(Object::Range { start, stop, step }),
        None => Err(Stop::Unmodelled),
    }
}

fn consume(name: &str, items: Vec<Object>) -> Step<Object> {
    let each =
        |convert: fn(&Object) -> Step<Term>| items.iter().map(convert).collect::<Step<Vec<_>>>();
    // The result of choosing among `bool`s and `int`s could be either.
    let plain = |item: &Object| {
        if let Object::Int(term) = item {
            Ok(*term)
        } else {
            Err(Stop::Unmodelled)
        }
    };
    Ok(match name {
        "sum" => Object::Int(
            each(Object::number)?
                .into_iter()
                .fold(Term::from(0), |sum, item| sum + item),
        ),
        "any" => Object::Bool(Term::any(each(Object::truth)?)),
        "all" => Object::Bool(Term::all(each(Object::truth)?)),
        "min" | "max" => {
            let pick = |a: Term, b: Term| {
                if name == "min" {
                    a.le(b).ite(a, b)
                } else {
                    a.le(b).ite(b, a)
                }
            };
            Object::Int(
                each(plain)?
                    .into_iter()
                    .reduce(pick)
                    .map_or_else(|| raise("ValueError"), Ok)?,
            )
        }
        "sorted" if items.len() <= 8 => {
            let mut numbers = each(plain)?;
            for end in 1..numbers.len() {
                for at in (0..end).rev() {
                    let (a, b) = (numbers[at], numbers[at + 1]);
                    (numbers[at], numbers[at + 1]) = (a.le(b).ite(a, b), a.le(b).ite(b, a));
                }
            }
            Object::List(numbers.into_iter().map(Object::Int).collect())
        }
        "list" => Object::List(items),
        "tuple" => Object::Tuple(items),
        _ => return Err(Stop::Unmodelled),
    })
}

/// The item that iteration gives in round `index`, unless it has ended by then.
pub fn item(path: &mut Path, iterable: &Object, index: usize) -> Step<Option<Object>> {
    path.step()?;
    match iterable {
        Object::Tuple(items) | Object::List(items) => Ok(items.get(index).cloned()),
        Object::Str(text) => Ok(text.get(index).map(|c| Object::Str(vec![*c]))),
        Object::Range { start, stop, step } => {
            let value = *start + Term::int(step * BigInt::from(index));
            let goes_on = if step.is_positive() {
                value.lt(*stop)
            } else {
                (*stop).lt(value)
            };
            Ok(path.branch(goes_on)?.then_some(Object::Int(value)))
        }
        _ => Err(Stop::Unmodelled),
    }
}

pub fn all_items(path: &mut Path, iterable: &Object) -> Step<Vec<Object>> {
    (0..)
        .map_while(|index| item(path, iterable, index).transpose())
        .collect()
}

pub fn index(path: &mut Path, sequence: &Object, index: Term) -> Step<Object> {
    let length = call(path, "len", std::slice::from_ref(sequence))?.number()?;
    if !path.branch((-length).le(index).and(index.lt(length)))? {
        return raise("IndexError");
    }
    let from_start = if path.branch(index.lt(Term::from(0)))? {
        index + length
    } else {
        index
    };
    let position = path.value_below(from_start, length.as_usize().unwrap_or(0))?;
    item(path, sequence, position)?.ok_or(Stop::Unmodelled)
}

/// `sequence[lower:upper]` for bounds that are constants or `None`, and `sequence[::-1]`.
pub fn slice(sequence: &Object, bounds: &[Object; 3]) -> Step<Object> {
    match sequence {
        Object::Tuple(items) => cut(items, bounds).map(Object::Tuple),
        Object::List(items) => cut(items, bounds).map(Object::List),
        Object::Str(text) => cut(text, bounds).map(Object::Str),
        _ => Err(Stop::Unmodelled),
    }
}

fn cut<T: Clone>(items: &[T], bounds: &[Object; 3]) -> Step<Vec<T>> {
    let position = |bound: &Object, otherwise| match bound {
        Object::None => Ok(otherwise),
        _ => {
            let bound = bound.number()?.as_int().ok_or(Stop::Unmodelled)?;
            let from_start = if bound.is_negative() {
                bound + items.len()
            } else {
                bound
            };
            from_start
                .clamp(BigInt::ZERO, items.len().into())
                .to_usize()
                .ok_or(Stop::Unmodelled)
        }
    };
    match bounds {
        [lower, upper, Object::None] => Ok(items
            .get(position(lower, 0)?..position(upper, items.len())?)
            .unwrap_or_default()
            .to_vec()),
        [Object::None, Object::None, Object::Int(step)] if *step == Term::int(-1) => {
            Ok(items.iter().rev().cloned().collect())
        }
        _ => Err(Stop::Unmodelled),
    }
}
