//! What the entry's arguments look like, from its hints, defaults and examples.

use std::fmt;

use serde::Deserialize;

use crate::value::{Container, Value};

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Int,
    Bool,
    Float,
    Str,
    Bytes,
    None,
    /// Nothing is known, so it has to be guessed.
    Any,
    /// A type whose values cannot be made.
    Unknown(String),
    /// One of these expressions.
    Choice(Vec<String>),
    Union(Vec<Shape>),
    Many(Container, Box<Shape>),
    Tuple(Vec<Shape>),
    Dict(Box<Shape>, Box<Shape>),
    Record(String, Vec<(String, Shape)>),
}

impl Shape {
    pub fn list_of(item: Shape) -> Self {
        Self::Many(Container::List, Box::new(item))
    }

    fn parts(&mut self) -> Vec<&mut Shape> {
        match self {
            Self::Union(parts) | Self::Tuple(parts) => parts.iter_mut().collect(),
            Self::Many(_, item) => vec![item],
            Self::Dict(key, value) => vec![key, value],
            Self::Record(_, fields) => fields.iter_mut().map(|(_, shape)| shape).collect(),
            _ => Vec::new(),
        }
    }

    /// Calls `visit` on this shape and on each one inside it.
    fn visit(&mut self, visit: &mut impl FnMut(&mut Shape)) {
        self.parts().into_iter().for_each(|part| part.visit(visit));
        visit(self);
    }

    pub fn contains(&self, wanted: &Shape) -> bool {
        let mut found = false;
        self.clone().visit(&mut |part| found |= part == wanted);
        found
    }

    pub fn with_any_as(&self, guess: &Shape) -> Shape {
        let mut shape = self.clone();
        shape.visit(&mut |part| {
            if *part == Self::Any {
                *part = guess.clone();
            }
        });
        shape
    }

    /// The name of a part whose values cannot be made.
    fn unknown_part(&self) -> Option<String> {
        let mut found = None;
        self.clone().visit(&mut |part| match part {
            Self::Unknown(name) => found = Some(name.clone()),
            Self::Choice(options) if options.is_empty() => found = Some("an empty enum".into()),
            _ => {}
        });
        found
    }
}

/// As a type hint.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined = |parts: &[Shape], separator| {
            Vec::from_iter(parts.iter().map(Shape::to_string)).join(separator)
        };
        match self {
            Self::None | Self::Any => write!(f, "{self:?}"),
            Self::Unknown(name) | Self::Record(name, _) => f.write_str(name),
            Self::Choice(options) => write!(f, "Literal[{}]", options.join(", ")),
            Self::Union(options) => f.write_str(&joined(options, " | ")),
            Self::Many(container, item) => {
                write!(f, "{}[{item}]", format!("{container:?}").to_lowercase())
            }
            Self::Tuple(parts) => write!(f, "tuple[{}]", joined(parts, ", ")),
            Self::Dict(key, value) => write!(f, "dict[{key}, {value}]"),
            scalar => f.write_str(&format!("{scalar:?}").to_lowercase()),
        }
    }
}

/// What the worker tells of one side's entry.
#[derive(Debug, Deserialize)]
pub struct Description {
    parameters: Vec<Declared>,
    /// The argument lists in its docstring.
    pub examples: Vec<String>,
    pub constants: Vec<Constant>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Constant {
    Int(String),
    Float(String),
    Str(String),
}

#[derive(Debug, Deserialize)]
struct Declared {
    name: String,
    kind: Kind,
    optional: bool,
    hint: Option<Shape>,
    /// The shape of its default and of its values in examples.
    seen: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Kind {
    PositionalOnly,
    PositionalOrKeyword,
    VarPositional,
    KeywordOnly,
    VarKeyword,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub by_keyword: bool,
    pub optional: bool,
    pub shape: Shape,
}

/// The calls to try. Every part of it is known once guesses have replaced [`Shape::Any`].
#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    /// Parameters that these calls leave out, or cover only in part.
    pub left_out: Vec<String>,
}

/// How many values are tried for `*args`.
const EXTRA_ARGUMENTS: usize = 3;

impl Signature {
    /// The reference's parameters. Where it says nothing of one, the candidate is asked.
    pub fn of(reference: &Description, candidate: &Description) -> Result<Self, String> {
        let mut signature = Self::default();
        for (index, ours) in reference.parameters.iter().enumerate() {
            let by_name = candidate
                .parameters
                .iter()
                .find(|theirs| theirs.name == ours.name);
            let theirs = by_name.or(candidate.parameters.get(index));
            let hints = [
                ours.hint.as_ref(),
                theirs.and_then(|theirs| theirs.hint.as_ref()),
            ];
            let clues = hints
                .into_iter()
                .chain([Some(&ours.seen), theirs.map(|theirs| &theirs.seen)]);
            let shape = clues
                .flatten()
                .find(|shape| **shape != Shape::Any)
                .cloned()
                .unwrap_or(Shape::Any);
            let variadic = matches!(ours.kind, Kind::VarPositional | Kind::VarKeyword);
            // Once one is left out, later ones can only be passed by name.
            let by_keyword = ours.kind == Kind::KeywordOnly || !signature.left_out.is_empty();
            let unreachable =
                by_keyword && ours.kind != Kind::KeywordOnly && (variadic || by_name.is_none());
            match shape.unknown_part() {
                Some(name) if !ours.optional && !variadic => {
                    return Err(format!(
                        "cannot make values of {name} for {}; give some with --input",
                        ours.name
                    ));
                }
                None if ours.kind != Kind::VarKeyword && !unreachable => {
                    let parameter = Parameter {
                        name: ours.name.clone(),
                        by_keyword,
                        optional: ours.optional || variadic,
                        shape,
                    };
                    signature
                        .parameters
                        .extend(vec![parameter; if variadic { EXTRA_ARGUMENTS } else { 1 }]);
                    signature
                        .left_out
                        .extend(variadic.then(|| ours.name.clone()));
                }
                _ => signature.left_out.push(ours.name.clone()),
            }
        }
        Ok(signature)
    }

    /// Makes an argument list of one value per parameter. Nothing positional follows a gap.
    pub fn input(&self, mut values: Vec<Option<Value>>) -> Input {
        let (mut texts, mut gap) = (Vec::new(), false);
        for (parameter, slot) in self.parameters.iter().zip(&mut values) {
            match slot {
                Some(value) if parameter.by_keyword => {
                    texts.push(format!("{}={value}", parameter.name))
                }
                Some(value) if !gap => texts.push(value.to_string()),
                _ => (*slot, gap) = (None, true),
            }
        }
        Input {
            text: texts.join(", "),
            values,
        }
    }
}

/// An argument list.
#[derive(Clone, Debug)]
pub struct Input {
    pub text: String,
    /// Empty if only its text is known.
    pub values: Vec<Option<Value>>,
}

impl Input {
    pub fn from_text(text: &str) -> Self {
        Self {
            text: text.into(),
            values: Vec::new(),
        }
    }

    pub fn size(&self) -> u64 {
        self.values
            .iter()
            .flatten()
            .map(|value| 1 + value.size())
            .sum()
    }
}
