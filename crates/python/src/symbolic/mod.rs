//! Proves two pure functions equal, or finds where they differ, one path at a time.
//!
//! Each run follows a model through both programs. Negating each branch of it in turn gives the
//! models for other paths. When no negation has a model left, the paths cover every input.

mod arithmetic;
mod builtins;
mod interpret;
mod object;
mod path;
mod syntax;
mod text;

use std::collections::VecDeque;
use std::time::Duration;

use proviso_smt::{Answer, Interval, Solver, Term};
use proviso_work::Deadline;

use self::interpret::Arguments;
use self::object::{Object, Step, Stop};
use self::path::Path;
use self::syntax::{Function, Global, Program};
use crate::Reference;
use crate::shape::{Input, Shape, Signature};
use crate::value::{Container, Value};

const MOST_QUERIES: usize = 20_000;
/// Once a proof is out of reach, this many more queries look for a difference.
const SEARCH_QUERIES: usize = 120;
/// Lists and strings are tried at each length below this, which can find a difference but proves nothing.
const LENGTHS: usize = 12;

#[derive(Default)]
pub struct Exploration {
    /// One for each path.
    pub inputs: Vec<Input>,
    /// Where the solver says that the two differ.
    pub difference: Option<Input>,
    pub proved: bool,
}

/// `programs` are the reference and the candidate.
pub fn explore(
    programs: [&Program; 2],
    spec: &Reference,
    signature: &Signature,
    budget: Duration,
) -> Result<Exploration, proviso_tools::Error> {
    let entries = programs.map(|program| match program.get(&spec.entry) {
        Some(Global::Function(function)) => Some((program, function)),
        _ => None,
    });
    if entries.iter().all(Option::is_none) {
        return Ok(Exploration::default());
    }
    let solver = Solver::new()?;
    let explorer = Explorer {
        entries,
        signature,
        compare_exceptions: spec.compare_exceptions,
        deadline: Deadline::after(budget),
    };
    let run = |reach| proviso_smt::scope(|| explorer.run(&solver, reach));
    Ok(run(Reach::UntilBitsMix).unwrap_or_else(|| {
        let in_words = run(Reach::Words).filter(|found| found.difference.is_some());
        in_words.or_else(|| run(Reach::All)).unwrap_or_default()
    }))
}

/// Which integers an exploration covers.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    All,
    /// All, but it gives up where the solver would need [`Reach::Words`].
    UntilBitsMix,
    /// Those of 64 bits, signed or not. Only bounded numbers can be solved for as bit-vectors.
    Words,
}

struct Explorer<'a> {
    entries: [Option<(&'a Program, &'a Function)>; 2],
    signature: &'a Signature,
    compare_exceptions: bool,
    deadline: Deadline,
}

impl Explorer<'_> {
    fn run(&self, solver: &Solver, reach: Reach) -> Option<Exploration> {
        let integers = if reach == Reach::Words {
            Interval::signed(65)
        } else {
            Interval::ALL
        };
        let mut session = solver.session(self.deadline);
        let mut exploration = Exploration {
            proved: reach != Reach::Words,
            ..Exploration::default()
        };
        let mut pending = VecDeque::from([Vec::new()]);
        let mut queries = MOST_QUERIES;
        while let Some(prefix) = pending.pop_front() {
            queries = if exploration.proved {
                queries
            } else {
                queries.min(SEARCH_QUERIES)
            };
            if queries == 0 || self.deadline.expired() {
                exploration.proved = false;
                break;
            }
            queries -= 1;
            let mut path = match session.check(&prefix) {
                Answer::Unsat => continue,
                Answer::Sat(model) => Path::new(model, self.deadline),
                Answer::Unknown(_) => {
                    exploration.proved = false;
                    continue;
                }
            };
            let difference = self
                .arguments(&mut path, &integers)
                .and_then(|(arguments, input)| {
                    exploration.inputs.push(input);
                    self.difference(&mut path, arguments)
                });
            if path.mixes_bits && reach == Reach::UntilBitsMix {
                return None;
            }
            // The run must retrace its prefix, or its siblings would not cover the rest.
            exploration.proved &= path.branches.starts_with(&prefix);
            for index in prefix.len()..path.branches.len() {
                pending.push_back([&path.branches[..index], &[!path.branches[index]]].concat());
            }
            match difference
                .map(|differs| session.check(&[&path.branches[..], &[differs]].concat()))
            {
                Ok(Answer::Unsat) => {}
                Ok(Answer::Sat(model)) => {
                    let arguments =
                        self.arguments(&mut Path::new(model, Deadline::never()), &integers);
                    exploration.difference = arguments.ok().map(|(_, input)| input);
                    return Some(Exploration {
                        proved: false,
                        ..exploration
                    });
                }
                _ => exploration.proved = false,
            }
        }
        Some(exploration)
    }

    /// The condition under which the two differ on this path.
    fn difference(&self, path: &mut Path, arguments: Arguments) -> Step<Term> {
        let mut run = |side: usize| {
            let (program, function) = self.entries[side].ok_or(Stop::Unmodelled)?;
            interpret::call(path, program, function, arguments.clone(), 0)
        };
        let expected = run(0);
        if matches!(expected, Err(Stop::Raise(_))) && !self.compare_exceptions {
            return Ok(Term::bool(false));
        }
        // Even if the reference is unmodelled, the candidate's branches lead to inputs worth running.
        match (expected, run(1)) {
            (Err(Stop::Unmodelled), _) | (_, Err(Stop::Unmodelled)) => Err(Stop::Unmodelled),
            (Ok(expected), Ok(got)) => Ok(!expected.is_same_result(&got)?),
            (Err(expected), Err(got)) => Ok(Term::bool(expected != got)),
            _ => Ok(Term::bool(true)),
        }
    }

    /// The arguments as objects, and as the input that the path's model makes of them.
    fn arguments(&self, path: &mut Path, integers: &Interval) -> Step<(Arguments, Input)> {
        let (mut arguments, mut values, mut gap) = (Arguments::default(), Vec::new(), false);
        for (index, parameter) in self.signature.parameters.iter().enumerate() {
            let name = format!("argument{index}");
            let omitted = (gap && !parameter.by_keyword)
                || (parameter.optional && choose(path, &format!("{name}.given"), 2)? == 0);
            if omitted {
                gap = true;
                values.push(None);
                continue;
            }
            let (object, value) = unknown(path, &parameter.shape, &name, integers)?;
            values.push(Some(value));
            match parameter.by_keyword {
                true => arguments.keywords.push((parameter.name.clone(), object)),
                false => arguments.positional.push(object),
            }
        }
        Ok((arguments, self.signature.input(values)))
    }
}

fn choose(path: &mut Path, name: &str, options: usize) -> Step<usize> {
    path.value_below(
        Term::variable(name, Interval::new(0, options.saturating_sub(1))),
        options,
    )
}

fn length(path: &mut Path, name: &str) -> Step<usize> {
    path.value_below(Term::variable(name, Interval::at_least(0)), LENGTHS)
}

/// Any value of `shape`. One that cannot be modelled is opaque, so a path that looks at it proves nothing.
fn unknown(
    path: &mut Path,
    shape: &Shape,
    name: &str,
    integers: &Interval,
) -> Step<(Object, Value)> {
    let each = |path: &mut Path, shapes: &[Shape]| -> Step<(Vec<_>, Vec<_>)> {
        shapes
            .iter()
            .enumerate()
            .map(|(index, shape)| unknown(path, shape, &format!("{name}.{index}"), integers))
            .collect()
    };
    let opaque = |text: &str| (Object::Opaque, Value::Fixed(text.into()));
    Ok(match shape {
        Shape::Int => {
            let number = Term::variable(name, integers.clone());
            (Object::Int(number), Value::Int(path.model.value(number)))
        }
        Shape::Bool => {
            let truth = !Term::variable(name, Interval::new(0, 1)).equals(Term::from(0));
            (Object::Bool(truth), Value::Bool(path.model.holds(truth)))
        }
        Shape::None => (Object::None, Value::Fixed("None".into())),
        Shape::Choice(options) => {
            let text = &options[choose(path, name, options.len())?];
            (Object::from_digits(text), Value::Fixed(text.clone()))
        }
        Shape::Union(options) => {
            let index = choose(path, name, options.len())?;
            unknown(path, &options[index], &format!("{name}.{index}"), integers)?
        }
        Shape::Tuple(parts) => {
            let (objects, values) = each(path, parts)?;
            (Object::Tuple(objects), Value::Tuple(values))
        }
        Shape::Many(container @ (Container::List | Container::Tuple), item) => {
            let length = length(path, name)?;
            let (objects, values) = each(path, &vec![*item.clone(); length])?;
            let object = if *container == Container::List {
                Object::List(objects)
            } else {
                Object::Tuple(objects)
            };
            (object, Value::Many(*container, values))
        }
        Shape::Str => {
            let characters: Vec<_> = (0..length(path, name)?)
                .map(|index| Term::variable(format!("{name}.{index}"), text::ascii()))
                .collect();
            let chosen = characters
                .iter()
                .filter_map(|c| u8::try_from(path.model.value(*c)).ok())
                .map(char::from)
                .collect();
            (Object::Str(characters), Value::Str(chosen))
        }
        Shape::Bytes => opaque("b'a'"),
        Shape::Float => opaque("1.0"),
        Shape::Dict(..) => opaque("{}"),
        _ => return Err(Stop::Unmodelled),
    })
}
