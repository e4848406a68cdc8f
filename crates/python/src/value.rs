//! Generated Python values: how they are written, and how they get smaller.

use std::fmt::{self, Write};

use num_bigint::BigInt;
use num_traits::{Signed, Zero};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Container {
    List,
    Tuple,
    Set,
    Frozenset,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Int(BigInt),
    Bool(bool),
    Float(f64),
    Str(Vec<char>),
    Bytes(Vec<u8>),
    /// An expression that cannot be made smaller, such as `None` or `Colour.RED`.
    Fixed(String),
    Many(Container, Vec<Value>),
    /// A tuple whose length is part of its type.
    Tuple(Vec<Value>),
    /// Its items are tuples of a key and a value.
    Dict(Vec<Value>),
    /// A class, its field names and their values.
    Record(String, Vec<String>, Vec<Value>),
}

impl Value {
    fn items(&self) -> &[Value] {
        match self {
            Self::Many(_, items)
            | Self::Tuple(items)
            | Self::Dict(items)
            | Self::Record(.., items) => items,
            _ => &[],
        }
    }

    fn with_items(&self, items: Vec<Value>) -> Self {
        match self {
            Self::Many(container, _) => Self::Many(*container, items),
            Self::Dict(_) => Self::Dict(items),
            Self::Record(class, fields, _) => Self::Record(class.clone(), fields.clone(), items),
            _ => Self::Tuple(items),
        }
    }

    /// Grows with the work that a function is likely to do on this value.
    pub fn size(&self) -> u64 {
        match self {
            Self::Int(number) => 2 * number.bits() + u64::from(number.is_negative()),
            Self::Bool(value) => u64::from(*value),
            Self::Float(number) if number.is_finite() => {
                number.abs().ln_1p() as u64 + number.to_string().len().min(20) as u64
            }
            Self::Float(_) => 1000,
            Self::Str(text) => text.iter().map(|c| if c.is_ascii() { 1 } else { 4 }).sum(),
            Self::Bytes(bytes) => bytes.len() as u64,
            _ => self.items().iter().map(|item| 1 + item.size()).sum(),
        }
    }

    pub fn integers(&self) -> Vec<&BigInt> {
        match self {
            Self::Int(number) => vec![number],
            _ => self.items().iter().flat_map(Self::integers).collect(),
        }
    }

    /// Simpler values of the same type, the boldest first.
    pub fn simpler(&self) -> Vec<Value> {
        let mut simpler: Vec<_> = match self {
            Self::Int(number) => {
                let steps =
                    (0..number.bits()).map(|shift| number - number / (BigInt::from(1) << shift));
                steps
                    .chain(number.is_negative().then(|| -number))
                    .map(Self::Int)
                    .collect()
            }
            Self::Bool(_) => vec![Self::Bool(false)],
            Self::Float(number) if number.is_zero() => Vec::new(),
            Self::Float(number) => {
                let rounder = [
                    0.0,
                    number.signum(),
                    number.trunc(),
                    (number * 10.0).trunc() / 10.0,
                    (number / 2.0).trunc(),
                ];
                rounder
                    .into_iter()
                    .filter(|x| x.abs() < number.abs() || (*x == 0.0))
                    .map(Self::Float)
                    .collect()
            }
            Self::Str(text) => {
                smaller_sequences(text, true, |c| Vec::from_iter((*c != 'a').then_some('a')))
                    .map(Self::Str)
                    .collect()
            }
            Self::Bytes(bytes) => {
                smaller_sequences(bytes, true, |b| Vec::from_iter((*b != 0).then_some(0)))
                    .map(Self::Bytes)
                    .collect()
            }
            _ => {
                let may_shorten = matches!(self, Self::Many(..) | Self::Dict(_));
                smaller_sequences(self.items(), may_shorten, Self::simpler)
                    .map(|items| self.with_items(items))
                    .collect()
            }
        };
        simpler.retain(|value| value != self);
        simpler
    }
}

/// Keeps the work of one round of shrinking in bounds for long sequences.
const MOST_VARIANTS: usize = 300;

/// `items` without a run of them, and then with one of them made simpler.
fn smaller_sequences<'a, T: Clone>(
    items: &'a [T],
    may_shorten: bool,
    simpler: impl Fn(&T) -> Vec<T> + 'a,
) -> impl Iterator<Item = Vec<T>> + 'a {
    let runs = std::iter::successors(Some(items.len()), |run| Some(run / 2))
        .take_while(move |run| may_shorten && *run > 0);
    let shorter = runs.flat_map(move |run| {
        (0..items.len() / run)
            .map(move |index| [&items[..index * run], &items[(index + 1) * run..]].concat())
    });
    let changed = items.iter().enumerate().flat_map(move |(index, item)| {
        simpler(item)
            .into_iter()
            .map(move |item| [&items[..index], &[item], &items[index + 1..]].concat())
    });
    shorter
        .take(MOST_VARIANTS)
        .chain(changed.take(MOST_VARIANTS))
}

/// Python source text that evaluates to the value.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = |texts: &mut dyn Iterator<Item = String>| Vec::from_iter(texts).join(", ");
        let items = || joined(&mut self.items().iter().map(Self::to_string));
        match self {
            Self::Int(number) => write!(f, "{number}"),
            Self::Bool(value) => f.write_str(if *value { "True" } else { "False" }),
            Self::Float(number) if number.is_finite() => write!(f, "{number:?}"),
            Self::Float(number) => write!(f, "float('{}')", number.to_string().to_lowercase()),
            Self::Str(text) => quote(f, text.iter().copied()),
            Self::Bytes(bytes) => f
                .write_char('b')
                .and_then(|()| quote(f, bytes.iter().map(|byte| char::from(*byte)))),
            Self::Fixed(text) => f.write_str(text),
            Self::Many(Container::List, _) => write!(f, "[{}]", items()),
            Self::Many(Container::Set, members) if members.is_empty() => f.write_str("set()"),
            Self::Many(Container::Set, _) => write!(f, "{{{}}}", items()),
            Self::Many(Container::Frozenset, _) => write!(f, "frozenset([{}])", items()),
            Self::Many(Container::Tuple, members) | Self::Tuple(members) => {
                write!(
                    f,
                    "({}{})",
                    items(),
                    if members.len() == 1 { "," } else { "" }
                )
            }
            Self::Dict(pairs) => {
                let mut entries = pairs
                    .iter()
                    .map(|pair| format!("{}: {}", pair.items()[0], pair.items()[1]));
                write!(f, "{{{}}}", joined(&mut entries))
            }
            Self::Record(class, fields, values) => {
                let mut fields = fields
                    .iter()
                    .zip(values)
                    .map(|(field, value)| format!("{field}={value}"));
                write!(f, "{class}({})", joined(&mut fields))
            }
        }
    }
}

fn quote(f: &mut fmt::Formatter<'_>, text: impl Iterator<Item = char>) -> fmt::Result {
    f.write_char('\'')?;
    for character in text {
        match (character, u32::from(character)) {
            ('\'' | '\\' | '\n' | '\t' | '\r', _) => write!(f, "{}", character.escape_default()),
            (' '..='~', _) => f.write_char(character),
            (_, code @ ..=0xff) => write!(f, "\\x{code:02x}"),
            (_, code @ ..=0xffff) => write!(f, "\\u{code:04x}"),
            (_, code) => write!(f, "\\U{code:08x}"),
        }?;
    }
    f.write_char('\'')
}
