//! Unknown arguments. Where the user has listed their lengths, each combination is a case of its
//! own, since code runs far faster on data of a known length.

use alloy_dyn_abi::Specifier;
use alloy_json_abi::{Function, JsonAbi, Param};
use proviso_evm::abi::{Array, DynSolType, Value};
use proviso_evm::{Data, Engine, GapKind, State};
use proviso_smt::{Facts, Interval, Term};

use crate::flags::{Flags, Lengths};
use crate::run::Run;

/// Further lengths stay unknown.
const MOST_CASES: usize = 32;
/// How each assumption about a length begins.
pub(crate) const LENGTH_OF: &str = "the length of";

pub(crate) struct Arguments {
    selector: [u8; 4],
    types: Vec<DynSolType>,
    values: Vec<Value>,
    /// Conditions on the lengths, of which exactly one holds.
    pub(crate) cases: Vec<Term>,
}

impl Arguments {
    /// The values and their calldata, for the executions of one case.
    pub(crate) fn encode(
        &self,
        engine: &mut Engine,
        state: &mut State,
        case: Term,
    ) -> Option<(Vec<Value>, Data)> {
        state.assume(case);
        let with_lengths = |value| with_known_lengths(&state.facts, value);
        let values: Vec<Value> = self.values.iter().map(with_lengths).collect();
        let data = engine.encode_call(state, self.selector, &self.types, &values);
        (!state.is_dead()).then_some((values, data))
    }
}

fn with_known_lengths(facts: &Facts, value: &Value) -> Value {
    match value {
        Value::Word(_) => value.clone(),
        Value::Bytes(data) => match facts.pinned(data.length()) {
            length if length == data.length() => value.clone(),
            length => Value::Bytes(data.slice(Term::from(0), length)),
        },
        Value::Tuple(members) => {
            let members = members
                .iter()
                .map(|member| with_known_lengths(facts, member));
            Value::Tuple(members.collect())
        }
        Value::Array(array) => {
            let array = array.clone();
            Value::Array(Array::new(
                facts.pinned(array.length),
                move |facts, index| {
                    let item = array.item(facts, index);
                    with_known_lengths(facts, &item)
                },
            ))
        }
    }
}

/// Assumes the lengths that the user has set.
struct Bounds<'a> {
    engine: &'a mut Engine,
    state: &'a mut State,
    flags: &'a Flags,
    cases: Vec<Term>,
}

impl Bounds<'_> {
    fn apply(&mut self, name: &str, members: &[Param], value: &Value, ty: &DynSolType) {
        let flags = self.flags;
        match (value, ty) {
            (Value::Bytes(data), _) => {
                self.bound(name, data.length(), flags.default_bytes_lengths.as_ref());
            }
            (Value::Array(array), DynSolType::Array(item) | DynSolType::FixedArray(item, _)) => {
                let count = match ty {
                    DynSolType::FixedArray(_, count) => Some(*count),
                    _ => self.bound(name, array.length, flags.default_array_lengths.as_ref()),
                };
                for index in (0..count.unwrap_or(0)).take_while(|_| item.is_dynamic()) {
                    let value = array.item(&mut self.state.facts, Term::from(index));
                    self.apply(&format!("{name}[{index}]"), members, &value, item);
                }
            }
            (Value::Tuple(values), DynSolType::Tuple(types)) => {
                for ((value, ty), member) in values.iter().zip(types).zip(members) {
                    self.apply(
                        &format!("{name}.{}", member.name),
                        &member.components,
                        value,
                        ty,
                    );
                }
            }
            _ => {}
        }
    }

    /// Gives the longest length that is allowed.
    fn bound(&mut self, name: &str, length: Term, default: Option<&Lengths>) -> Option<usize> {
        let named = self
            .flags
            .array_lengths
            .as_ref()
            .and_then(|all| all.get(name));
        let allowed = &named.or(default)?.0;
        let listed: Vec<String> = allowed.iter().map(usize::to_string).collect();
        self.engine
            .assumes(format!("{LENGTH_OF} {name} is {}", listed.join(" or ")));
        let longest = allowed.iter().copied().max()?;
        let options = allowed
            .iter()
            .map(|&option| length.equals(Term::from(option)));
        if self.cases.len() * allowed.len() <= MOST_CASES {
            let cases = self.cases.iter();
            let narrowed = cases.flat_map(|case| options.clone().map(|option| case.and(option)));
            self.cases = narrowed.collect();
        } else {
            let is_listed = length.le(Term::from(longest)).and(Term::any(options));
            self.cases
                .iter_mut()
                .for_each(|case| *case = case.and(is_listed));
        }
        Some(longest)
    }
}

impl Run<'_> {
    pub(crate) fn arguments(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        function: &Function,
    ) -> Option<Arguments> {
        let Some(types) = parameter_types(function) else {
            let what = format!("the parameters of {}", function.signature());
            engine.gap(state, GapKind::Unsupported, what);
            return None;
        };
        let mut bounds = Bounds {
            engine,
            state,
            flags: self.flags,
            cases: vec![Term::bool(true)],
        };
        let mut values = Vec::new();
        for (parameter, ty) in function.inputs.iter().zip(&types) {
            let value = bounds.engine.fresh_value(bounds.state, &parameter.name, ty);
            self.inputs.extend(value.as_word());
            bounds.apply(&parameter.name, &parameter.components, &value, ty);
            values.push(value);
        }
        Some(Arguments {
            selector: function.selector().0,
            types,
            values,
            cases: bounds.cases,
        })
    }

    /// Makes a call with unknown arguments once for each case, and merges the states that result.
    pub(crate) fn for_any_arguments(
        &mut self,
        engine: &mut Engine,
        mut state: State,
        function: &Function,
        mut call: impl FnMut(&mut Self, &mut Engine, State, Vec<Value>, Data) -> Option<State>,
    ) -> Option<State> {
        let arguments = self.arguments(engine, &mut state, function)?;
        let choice = self.choice(engine, &state, arguments.cases.len());
        let cases = state.split(&choice).into_iter().zip(&arguments.cases);
        let ends = cases.filter_map(|(state, &case)| {
            let mut state = state?;
            let (values, data) = arguments.encode(engine, &mut state, case)?;
            call(self, engine, state, values, data)
        });
        merged(ends.collect())
    }

    /// Unknown calldata that selects none of an ABI's functions, and its selector.
    pub(crate) fn unlisted_calldata(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        abi: &JsonAbi,
    ) -> (Term, Data) {
        let selector = engine.fresh(state, "selector", Interval::unsigned(32));
        for function in abi.functions() {
            state.assume(!selector.equals(Term::int(u32::from_be_bytes(function.selector().0))));
        }
        let mut data = Data::default();
        data.push(selector, 4);
        data.append(&engine.fresh_words(state, "fallback data"));
        (selector, data)
    }
}

/// The union of states that share no execution.
pub(crate) fn merged(states: Vec<State>) -> Option<State> {
    let states = states.into_iter().rev().filter(|state| !state.is_dead());
    states.reduce(|later, earlier| earlier.merge(later).0)
}

pub(crate) fn parameter_types(function: &Function) -> Option<Vec<DynSolType>> {
    function
        .inputs
        .iter()
        .map(|input| input.resolve().ok())
        .collect()
}
