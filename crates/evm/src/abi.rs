//! Typed symbolic values, and their canonical ABI encoding.

use std::rc::Rc;

pub use alloy_dyn_abi::DynSolType;
use alloy_dyn_abi::DynSolValue;
use alloy_primitives::{Address, B256, I256, U256, hex};
use proviso_smt::{Facts, Interval, Term, power_of_two};

use crate::buffer::{Buffer, divide};
use crate::data::LONGEST_CONCRETE;
use crate::{Data, Engine, Join, State, Unknown};

#[derive(Clone)]
pub enum Value {
    /// A signed integer is its own value, a Boolean is zero or one, and `bytesN` is left-aligned.
    Word(Term),
    /// `bytes` or `string`.
    Bytes(Data),
    /// Of fixed or dynamic length.
    Array(Array),
    Tuple(Vec<Value>),
}

type Items = Rc<dyn Fn(&mut Facts, Term) -> Value>;

#[derive(Clone)]
pub struct Array {
    pub length: Term,
    items: Items,
}

impl Array {
    pub fn new(length: Term, items: impl Fn(&mut Facts, Term) -> Value + 'static) -> Self {
        Self {
            length,
            items: Rc::new(items),
        }
    }

    /// Past the end, the item is some value of the right type.
    pub fn item(&self, facts: &mut Facts, index: Term) -> Value {
        (self.items)(facts, index)
    }

    /// The items are all of one type, and `filler` is another of that type.
    pub fn of(items: Vec<Value>, filler: Value) -> Self {
        Self::new(Term::from(items.len()), move |facts, index| {
            items
                .iter()
                .enumerate()
                .fold(filler.clone(), |other, (at, item)| {
                    Value::choose(facts.decide(index.equals(Term::from(at))), item, &other)
                })
        })
    }
}

impl Value {
    pub fn as_word(&self) -> Option<Term> {
        if let Value::Word(word) = self {
            Some(*word)
        } else {
            None
        }
    }

    /// `a` where the condition holds, else `b`. Both are of one type.
    pub fn choose(condition: Term, a: &Value, b: &Value) -> Value {
        match (a, b) {
            _ if condition.is_false() => b.clone(),
            _ if condition.is_true() => a.clone(),
            (Value::Word(a), Value::Word(b)) => Value::Word(condition.ite(*a, *b)),
            (Value::Bytes(a), Value::Bytes(b)) => Value::Bytes(a.choose(&Join::by(condition), b)),
            (Value::Tuple(a), Value::Tuple(b)) => Value::Tuple(
                a.iter()
                    .zip(b)
                    .map(|(a, b)| Value::choose(condition, a, b))
                    .collect(),
            ),
            (Value::Array(a), Value::Array(b)) => {
                let (a, b) = (a.clone(), b.clone());
                Value::Array(Array::new(
                    condition.ite(a.length, b.length),
                    move |facts, index| {
                        // What is learned in reading one arm need not hold for the other.
                        let [a, b] = [&a, &b].map(|arm| arm.item(&mut facts.clone(), index));
                        Value::choose(condition, &a, &b)
                    },
                ))
            }
            _ => a.clone(),
        }
    }

    /// A constant value as a person would write it.
    pub fn show(&self, facts: &mut Facts, ty: &DynSolType) -> String {
        self.to_concrete(facts, ty)
            .map_or("?".into(), |value| show(&value))
    }

    /// The value, if all of it is constant, as it is in a replay.
    pub fn to_concrete(&self, facts: &mut Facts, ty: &DynSolType) -> Option<DynSolValue> {
        Some(match (self, ty) {
            (Value::Word(word), _) => {
                let word = word.as_word()?;
                match *ty {
                    DynSolType::Bool => DynSolValue::Bool(!word.is_zero()),
                    DynSolType::Address => DynSolValue::Address(Address::from_word(word.into())),
                    DynSolType::Int(bits) => DynSolValue::Int(I256::from_raw(word), bits),
                    DynSolType::Uint(bits) => DynSolValue::Uint(word, bits),
                    _ => DynSolValue::FixedBytes(B256::from(word), left_aligned_bytes(ty)?),
                }
            }
            (Value::Bytes(data), _) => DynSolValue::Bytes(data.to_bytes(facts)?.into()),
            (Value::Tuple(values), DynSolType::Tuple(types)) => {
                let members = values
                    .iter()
                    .zip(types)
                    .map(|(value, ty)| value.to_concrete(facts, ty));
                DynSolValue::Tuple(members.collect::<Option<_>>()?)
            }
            (Value::Array(array), DynSolType::Array(item) | DynSolType::FixedArray(item, _)) => {
                let length = array
                    .length
                    .as_usize()
                    .filter(|&n| n <= LONGEST_CONCRETE / 32)?;
                let items =
                    (0..length).map(|i| array.item(facts, Term::from(i)).to_concrete(facts, item));
                let items = items.collect::<Option<_>>()?;
                if let DynSolType::Array(_) = ty {
                    DynSolValue::Array(items)
                } else {
                    DynSolValue::FixedArray(items)
                }
            }
            _ => return None,
        })
    }
}

/// Numbers in decimal, and addresses and bytes in hex.
pub fn show(value: &DynSolValue) -> String {
    let list = |values: &[DynSolValue]| values.iter().map(show).collect::<Vec<_>>().join(", ");
    match value {
        DynSolValue::Bool(value) => value.to_string(),
        DynSolValue::Int(value, _) => value.to_string(),
        DynSolValue::Uint(value, _) => value.to_string(),
        DynSolValue::Address(address) => format!("{:#x}", U256::from_be_slice(address.as_slice())),
        DynSolValue::String(text) => format!("{text:?}"),
        DynSolValue::Array(items) | DynSolValue::FixedArray(items) => format!("[{}]", list(items)),
        DynSolValue::Tuple(members) => format!("({})", list(members)),
        bytes => hex::encode_prefixed(bytes.abi_encode_packed()),
    }
}

fn left_aligned_bytes(ty: &DynSolType) -> Option<usize> {
    match ty {
        DynSolType::FixedBytes(size) => Some(*size),
        DynSolType::Function => Some(24),
        _ => None,
    }
}

/// How many bytes a type takes in place, unless it is dynamic.
fn static_size(ty: &DynSolType) -> Option<usize> {
    match ty {
        DynSolType::Bytes | DynSolType::String | DynSolType::Array(_) => None,
        DynSolType::FixedArray(item, length) => static_size(item)?.checked_mul(*length),
        DynSolType::Tuple(types) => types.iter().map(static_size).sum(),
        _ => Some(32),
    }
}

/// Unknown values of one type, one for each list of array indices.
type Family = Rc<dyn Fn(&[Term]) -> Value>;

impl Engine {
    /// A new unknown value of a type.
    pub fn fresh_value(&mut self, state: &State, name: &str, ty: &DynSolType) -> Value {
        self.family(state, name, ty, 0)(&[])
    }

    fn family(&mut self, state: &State, name: &str, ty: &DynSolType, depth: usize) -> Family {
        let mut word = |range, shift: usize| -> Family {
            let unknown = self.fresh_function(state, name, range);
            let scale = power_of_two(shift as u32);
            Rc::new(move |at| Value::Word(unknown.apply(at).scaled(&scale)))
        };
        let extended = |at: &[Term], index| [at, &[index]].concat();
        match ty {
            DynSolType::Bool => word(Interval::unsigned(1), 0),
            DynSolType::Address => word(Interval::unsigned(160), 0),
            DynSolType::Int(bits) => word(Interval::signed(*bits as u32), 0),
            DynSolType::Uint(bits) => word(Interval::unsigned(*bits as u32), 0),
            DynSolType::Bytes | DynSolType::String => {
                let length = self.lengths(state, name, depth, 96);
                let bytes = self.fresh_function(state, name, Interval::unsigned(8));
                Rc::new(move |at| {
                    let (bytes, outer) = (bytes.clone(), at.to_vec());
                    let source =
                        Buffer::of_bytes(Rc::new(move |_, i| bytes.apply(&extended(&outer, i))));
                    Value::Bytes(Data::within(&source, Term::from(0), length.apply(at)))
                })
            }
            DynSolType::Array(item) | DynSolType::FixedArray(item, _) => {
                let length = match ty {
                    DynSolType::FixedArray(_, n) => {
                        self.constant_unknown(name, Interval::new(*n, *n))
                    }
                    _ => self.lengths(state, name, depth, 4),
                };
                let items = self.family(state, &format!("{name}[]"), item, depth + 1);
                Rc::new(move |at| {
                    let (items, outer) = (items.clone(), at.to_vec());
                    Value::Array(Array::new(length.apply(at), move |_, i| {
                        items(&extended(&outer, i))
                    }))
                })
            }
            DynSolType::Tuple(types) => {
                let member = |(i, ty)| self.family(state, &format!("{name}.{i}"), ty, depth);
                let members: Vec<Family> = types.iter().enumerate().map(member).collect();
                Rc::new(move |at| Value::Tuple(members.iter().map(|member| member(at)).collect()))
            }
            _ => {
                let bits = 8 * left_aligned_bytes(ty).unwrap_or(32);
                word(Interval::unsigned(bits as u32), 256 - bits)
            }
        }
    }

    /// Unknown lengths under `depth` array indices. Models are asked to keep the first few short.
    pub(crate) fn lengths(
        &mut self,
        state: &State,
        name: &str,
        depth: usize,
        short: usize,
    ) -> Unknown {
        let range = Interval::unsigned(crate::data::LENGTH_BITS);
        let lengths = self.fresh_function(state, &format!("{name}.length"), range);
        for index in 0..if depth == 0 { 1 } else { 4 } {
            let length = lengths.apply(&vec![Term::from(index); depth]);
            self.preferences
                .extend([64 * short, short].map(|most| length.le(Term::from(most))));
        }
        lengths
    }

    /// The canonical encoding of a list of values, which must match the types.
    ///
    /// An array of dynamic items and unknown length is laid out only up to the loop bound.
    pub fn encode(&mut self, state: &mut State, types: &[DynSolType], values: &[Value]) -> Data {
        let mut data = Data::default();
        let mut tails = Vec::new();
        let mut next_tail = Term::from(
            types
                .iter()
                .map(|ty| static_size(ty).unwrap_or(32))
                .sum::<usize>(),
        );
        for (ty, value) in types.iter().zip(values) {
            match value {
                Value::Word(word) => data.push(state.facts.wrap(*word), 32),
                _ if static_size(ty).is_some() => data.append(&self.encode_one(state, ty, value)),
                _ => {
                    let tail = self.encode_one(state, ty, value);
                    data.push(next_tail, 32);
                    next_tail = next_tail + tail.length();
                    tails.push(tail);
                }
            }
        }
        tails.iter().for_each(|tail| data.append(tail));
        data
    }

    /// A selector followed by the encoded arguments.
    pub fn encode_call(
        &mut self,
        state: &mut State,
        selector: [u8; 4],
        types: &[DynSolType],
        values: &[Value],
    ) -> Data {
        let mut data = Data::default();
        data.push(Term::int(u32::from_be_bytes(selector)), 4);
        data.append(&self.encode(state, types, values));
        data
    }

    fn encode_one(&mut self, state: &mut State, ty: &DynSolType, value: &Value) -> Data {
        let prefixed = |length, body: Data| {
            let mut data = Data::of_words([length]);
            data.append(&body);
            data
        };
        match (ty, value) {
            (DynSolType::Tuple(types), Value::Tuple(values)) => self.encode(state, types, values),
            (DynSolType::FixedArray(item, _), Value::Array(array)) => {
                self.encode_items(state, item, array)
            }
            (DynSolType::Array(item), Value::Array(array)) => {
                prefixed(array.length, self.encode_items(state, item, array))
            }
            (_, Value::Bytes(bytes)) => {
                let words = state.facts.bits(bytes.length() + Term::from(31), 5, 251);
                prefixed(
                    bytes.length(),
                    bytes.slice(Term::from(0), words * Term::from(32)),
                )
            }
            _ => {
                self.gap(
                    state,
                    crate::GapKind::Unsupported,
                    format!("a value that is not a {ty}"),
                );
                state.assume(Term::bool(false));
                Data::default()
            }
        }
    }

    fn encode_items(&mut self, state: &mut State, ty: &DynSolType, array: &Array) -> Data {
        let length = state.facts.pinned(array.length);
        if let Some(size) = static_size(ty) {
            let (array, per_item) = (array.clone(), (size / 32).max(1));
            let words = Buffer::of_words(Rc::new(move |facts, index| {
                let (index, part) = divide(index, per_item);
                let mut words = Vec::new();
                let item = array.item(facts, index);
                flatten(facts, &item, &mut words);
                facts.per_value(part, per_item - 1, |_, n| {
                    words.get(n).copied().unwrap_or(Term::from(0))
                })
            }));
            return Data::within(&words, Term::from(0), length * Term::from(size));
        }
        let count = length
            .as_usize()
            .filter(|&n| n <= LONGEST_CONCRETE / 64)
            .unwrap_or_else(|| {
                let most = self.settings.loop_bound;
                if let Some(longer) = state.assuming(Term::from(most).lt(length)) {
                    self.past_loop_bound(&longer, "encoding an array of dynamic values");
                }
                state.assume(length.le(Term::from(most)));
                most
            });
        let (mut heads, mut tails) = (Data::default(), Data::default());
        for index in (0..count).map(Term::from) {
            let item = array.item(&mut state.facts, index);
            let tail = self.encode_one(state, ty, &item);
            heads.push(length * Term::from(32) + tails.length(), 32);
            let present = state.facts.decide(index.lt(length));
            tails.append(&tail.slice(Term::from(0), present.ite(tail.length(), Term::from(0))));
        }
        let mut data = heads.slice(Term::from(0), length * Term::from(32));
        data.append(&tails);
        data
    }
}

/// The words of a static value.
fn flatten(facts: &mut Facts, value: &Value, words: &mut Vec<Term>) {
    match value {
        Value::Word(word) => words.push(facts.wrap(*word)),
        Value::Tuple(members) => members
            .iter()
            .for_each(|member| flatten(facts, member, words)),
        Value::Array(array) => {
            for index in 0..array.length.as_usize().unwrap_or(0) {
                let item = array.item(facts, Term::from(index));
                flatten(facts, &item, words);
            }
        }
        Value::Bytes(_) => {}
    }
}

/// Reads a list of values that begins at `start`. Nothing is checked: dirty bits are dropped, and
/// what lies past the end reads as zero.
pub fn decode(facts: &mut Facts, types: &[DynSolType], data: &Data, start: Term) -> Vec<Value> {
    let mut head = start;
    let member = |ty| {
        let value = decode_member(facts, ty, data, start, head);
        head = head + Term::from(static_size(ty).unwrap_or(32));
        value
    };
    types.iter().map(member).collect()
}

fn decode_member(
    facts: &mut Facts,
    ty: &DynSolType,
    data: &Data,
    start: Term,
    head: Term,
) -> Value {
    let word = |facts: &mut Facts, at| {
        let word = data.read(facts, at, 32);
        facts.refresh(word)
    };
    let at = if static_size(ty).is_some() {
        head
    } else {
        start + word(facts, head)
    };
    let items = |item: &DynSolType, start: Term, length| {
        let (item, data) = (item.clone(), data.clone());
        let size = Term::from(static_size(&item).unwrap_or(32));
        Value::Array(Array::new(length, move |facts, index| {
            decode_member(facts, &item, &data, start, start + index * size)
        }))
    };
    let body = at + Term::from(32);
    match ty {
        DynSolType::Tuple(types) => Value::Tuple(decode(facts, types, data, at)),
        DynSolType::FixedArray(item, length) => items(item, at, Term::from(*length)),
        DynSolType::Array(item) => items(item, body, word(facts, at)),
        DynSolType::Bytes | DynSolType::String => Value::Bytes(data.slice(body, word(facts, at))),
        _ => {
            let word = word(facts, at);
            Value::Word(match *ty {
                DynSolType::Bool => facts.is_nonzero(word).flag(),
                DynSolType::Address => facts.bits(word, 0, 160),
                DynSolType::Uint(bits) => facts.bits(word, 0, bits as u32),
                DynSolType::Int(bits) => facts.signed(word, bits as u32),
                _ => {
                    let unused = 256 - 8 * left_aligned_bytes(ty).unwrap_or(32) as u32;
                    facts
                        .bits(word, unused, 256 - unused)
                        .scaled(&power_of_two(unused))
                }
            })
        }
    }
}
