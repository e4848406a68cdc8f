//! Python objects whose numbers are terms. None of them can be changed, so aliasing does not matter.

use proviso_smt::{BigInt, Term};

use super::syntax::{Comparison, Constant};
use super::text;

/// Why evaluation gave no value.
#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// An exception of this built-in class.
    Raise(String),
    /// The path goes where the model does not, so it proves nothing.
    Unmodelled,
}

pub type Step<T> = Result<T, Stop>;

pub fn raise<T>(class: &str) -> Step<T> {
    Err(Stop::Raise(class.into()))
}

#[derive(Clone, Debug)]
pub enum Object {
    Int(Term),
    Bool(Term),
    None,
    Str(Vec<Term>),
    Tuple(Vec<Object>),
    List(Vec<Object>),
    /// Its step is not zero.
    Range {
        start: Term,
        stop: Term,
        step: BigInt,
    },
    /// It may be passed around, but any look at it is unmodelled.
    Opaque,
}

impl From<&Constant> for Object {
    fn from(constant: &Constant) -> Self {
        match constant {
            Constant::None => Self::None,
            Constant::Bool(value) => Self::Bool(Term::bool(*value)),
            Constant::Int(text) => Self::from_digits(text),
            Constant::Str(text) => Self::Str(text.bytes().map(Term::int).collect()),
            Constant::Tuple(items) => Self::Tuple(items.iter().map(Self::from).collect()),
            Constant::Opaque => Self::Opaque,
        }
    }
}

impl Object {
    pub fn from_digits(text: &str) -> Self {
        text.parse::<BigInt>()
            .map_or(Self::Opaque, |number| Self::Int(Term::int(number)))
    }

    /// A `bool` counts as zero or one.
    pub fn number(&self) -> Step<Term> {
        match self {
            Self::Int(term) => Ok(*term),
            Self::Bool(term) => Ok(term.flag()),
            _ => Err(Stop::Unmodelled),
        }
    }

    pub fn truth(&self) -> Step<Term> {
        match self {
            Self::Bool(term) => Ok(*term),
            Self::Int(term) => Ok(!term.equals(Term::from(0))),
            Self::None => Ok(Term::bool(false)),
            Self::Str(text) => Ok(Term::bool(!text.is_empty())),
            Self::Tuple(items) | Self::List(items) => Ok(Term::bool(!items.is_empty())),
            Self::Range { .. } | Self::Opaque => Err(Stop::Unmodelled),
        }
    }

    /// Python's `==`.
    pub fn equals(&self, other: &Self) -> Step<Term> {
        self.alike(other, false)
    }

    /// Like `==`, but 1 differs from `True`.
    pub fn is_same_result(&self, other: &Self) -> Step<Term> {
        self.alike(other, true)
    }

    fn alike(&self, other: &Self, strict: bool) -> Step<Term> {
        Ok(match (self, other) {
            (Self::Range { .. } | Self::Opaque, _) | (_, Self::Range { .. } | Self::Opaque) => {
                return Err(Stop::Unmodelled);
            }
            (Self::Int(a), Self::Int(b)) | (Self::Bool(a), Self::Bool(b)) => a.equals(*b),
            (Self::Int(a), Self::Bool(b)) | (Self::Bool(b), Self::Int(a)) if !strict => {
                a.equals(b.flag())
            }
            (Self::None, Self::None) => Term::bool(true),
            (Self::Str(a), Self::Str(b)) => text::equal(a, b),
            (Self::Tuple(a), Self::Tuple(b)) | (Self::List(a), Self::List(b)) => {
                let items = a
                    .iter()
                    .zip(b)
                    .map(|(a, b)| a.alike(b, strict))
                    .collect::<Step<Vec<_>>>()?;
                Term::all(items).and(Term::bool(a.len() == b.len()))
            }
            _ => Term::bool(false),
        })
    }

    pub fn compare(&self, comparison: Comparison, other: &Self) -> Step<Term> {
        Ok(match comparison {
            Comparison::Eq => self.equals(other)?,
            Comparison::NotEq => !self.equals(other)?,
            Comparison::Lt => self.number()?.lt(other.number()?),
            Comparison::LtE => self.number()?.le(other.number()?),
            Comparison::Gt => other.number()?.lt(self.number()?),
            Comparison::GtE => other.number()?.le(self.number()?),
            Comparison::Is => self.is(other)?,
            Comparison::IsNot => !self.is(other)?,
            Comparison::In => other.holds(self)?,
            Comparison::NotIn => !other.holds(self)?,
        })
    }

    /// Identity is defined only for the singletons.
    fn is(&self, other: &Self) -> Step<Term> {
        match (self, other) {
            (Self::None | Self::Bool(_), _) | (_, Self::None | Self::Bool(_)) => {
                self.is_same_result(other)
            }
            _ => Err(Stop::Unmodelled),
        }
    }

    fn holds(&self, item: &Self) -> Step<Term> {
        match self {
            Self::Str(whole) => match item {
                Self::Str(part) => Ok(text::contains(whole, part)),
                _ => Err(Stop::Unmodelled),
            },
            Self::Tuple(items) | Self::List(items) => Ok(Term::any(
                items
                    .iter()
                    .map(|member| member.equals(item))
                    .collect::<Step<Vec<_>>>()?,
            )),
            Self::Range { start, stop, step } => {
                let item = item.number()?;
                let within = if *step > BigInt::ZERO {
                    (*start).le(item).and(item.lt(*stop))
                } else {
                    item.le(*start).and((*stop).lt(item))
                };
                Ok(within.and(
                    (item - *start)
                        .rem_euclid(Term::int(step.clone()))
                        .equals(Term::from(0)),
                ))
            }
            _ => Err(Stop::Unmodelled),
        }
    }
}
