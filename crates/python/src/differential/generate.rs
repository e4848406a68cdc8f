//! Inputs for a signature: edge values, the programs' own constants, and seeded random values.

use std::collections::{BTreeSet, HashSet};

use fastrand::Rng;
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use crate::shape::{Constant, Input, Shape, Signature};
use crate::value::Value;

const EDGE_TEXTS: &[&str] = &[
    "",
    "a",
    "A",
    "ab",
    "ba",
    "aa",
    "abc",
    "aba",
    "Aa",
    " ",
    " a",
    "a ",
    "a b",
    "a  b",
    "\t",
    "\n",
    "a\n",
    "\ta\n",
    "\r\n",
    "0",
    "1",
    "-1",
    "007",
    "1.5",
    "a1",
    "a,b",
    "a_b",
    "a-b",
    "()",
    ")(",
    "([])",
    "Hello, World!",
    "it's",
    "\u{e9}",
    "\u{df}",
    "\u{130}",
    "\u{b2}",
    "\u{663}",
    "\u{a0}",
    "\u{540d}",
    "\u{1f600}",
    "\0",
];
const ALPHABETS: &[&str] = &[
    "ab",
    "abcxyz",
    "aeiouyAEIOUbZ ",
    "0123456789",
    "01",
    "()[]{}",
    "aB1 _-.,/:\t\n",
    " ab\u{e9}\u{df}",
];
const EDGE_FLOATS: &[f64] = &[
    0.0,
    1.0,
    -1.0,
    0.5,
    -0.5,
    1.5,
    2.5,
    0.1,
    0.2,
    0.3,
    -0.0,
    1e-9,
    1e9,
    1e16,
    1e308,
    5e-324,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];
const EDGE_BITS: [u32; 8] = [7, 8, 15, 16, 31, 32, 63, 64];
/// A constant up to this may be a length that the code tests for.
const LONGEST: usize = 1100;
const MOST_CONSTANTS: usize = 200;

pub struct Generator {
    /// Whether either program has a float constant.
    pub saw_floats: bool,
    random: Rng,
    integers: Vec<BigInt>,
    /// The integers, their neighbours and their negations.
    near_integers: Vec<BigInt>,
    floats: Vec<f64>,
    texts: Vec<String>,
    lengths: Vec<usize>,
    /// The scalars of the input under way. Many bugs need two of them to be equal.
    drawn: Vec<Value>,
    /// How many more items the input under way may hold.
    room: usize,
}

impl Generator {
    pub fn new<'a>(constants: impl Iterator<Item = &'a Constant>) -> Self {
        let (mut integers, mut floats, mut texts) = (BTreeSet::new(), Vec::new(), BTreeSet::new());
        for constant in constants {
            match constant {
                Constant::Int(text) => integers.extend(text.parse::<BigInt>()),
                Constant::Float(text) => floats.extend(text.parse::<f64>()),
                Constant::Str(text) => drop(texts.insert(text.clone())),
            }
        }
        let integers: Vec<_> = integers.into_iter().take(MOST_CONSTANTS).collect();
        let near_integers: Vec<_> = integers
            .iter()
            .flat_map(|n| [n - 1, n.clone(), n + 1, -n, n * 2])
            .collect();
        let lengths = near_integers
            .iter()
            .filter_map(BigInt::to_usize)
            .filter(|length| *length <= LONGEST)
            .collect();
        let saw_floats = !floats.is_empty();
        floats.truncate(MOST_CONSTANTS);
        floats.extend(integers.iter().filter_map(BigInt::to_f64));
        let floats = floats
            .iter()
            .flat_map(|x| [*x, x.next_down(), x.next_up(), -x])
            .collect();
        let texts = texts.into_iter().take(MOST_CONSTANTS).collect();
        Self {
            saw_floats,
            random: Rng::with_seed(1),
            integers,
            near_integers,
            floats,
            texts,
            lengths,
            drawn: Vec::new(),
            room: 0,
        }
    }

    /// Distinct inputs, the smallest first: each edge value in each place, then random ones.
    pub fn inputs(&mut self, signature: &Signature, random_inputs: usize) -> Vec<Input> {
        let mut inputs = Vec::new();
        for (index, parameter) in signature.parameters.iter().enumerate() {
            for edge in self.edges(&parameter.shape) {
                let mut values = self.values(signature, true);
                values[index] = Some(edge);
                inputs.push(signature.input(values));
            }
        }
        inputs.extend(
            (0..random_inputs).map(|round| signature.input(self.values(signature, round % 3 == 0))),
        );
        let mut seen = HashSet::new();
        inputs.retain(|input| seen.insert(input.text.clone()));
        inputs.sort_by_cached_key(Input::size);
        inputs
    }

    /// A small input with no empty part, which shows whether a function takes such types at all.
    pub fn typical(&mut self, shape: &Shape) -> Value {
        loop {
            self.room = 12;
            self.drawn.clear();
            let value = self.value(shape, true);
            if value.size() > 0 || self.random.u8(..8) == 0 {
                return value;
            }
        }
    }

    fn values(&mut self, signature: &Signature, small: bool) -> Vec<Option<Value>> {
        self.drawn.clear();
        self.room = 2 * LONGEST;
        let parameters = signature.parameters.iter();
        parameters
            .map(|p| (!p.optional || self.random.u8(..4) > 0).then(|| self.value(&p.shape, small)))
            .collect()
    }

    fn edges(&self, shape: &Shape) -> Vec<Value> {
        let texts = || {
            EDGE_TEXTS
                .iter()
                .copied()
                .chain(self.texts.iter().map(String::as_str))
        };
        match shape {
            Shape::Int => {
                let powers = EDGE_BITS
                    .map(|bits| BigInt::from(1) << bits)
                    .into_iter()
                    .flat_map(|p| [&p - 1, &p + 1, -&p, p]);
                (-12..=32)
                    .map(BigInt::from)
                    .chain(self.near_integers.clone())
                    .chain(powers)
                    .map(Value::Int)
                    .collect()
            }
            Shape::Float => EDGE_FLOATS
                .iter()
                .chain(&self.floats)
                .copied()
                .map(Value::Float)
                .collect(),
            Shape::Str => texts()
                .map(|text| Value::Str(text.chars().collect()))
                .collect(),
            Shape::Bytes => texts()
                .map(|text| Value::Bytes(text.chars().map(|c| c as u8).collect()))
                .collect(),
            Shape::Choice(options) => options.iter().cloned().map(Value::Fixed).collect(),
            Shape::Union(options) => options
                .iter()
                .flat_map(|option| self.edges(option))
                .collect(),
            Shape::Many(container, item) => {
                let singles = self.edges(item).into_iter().map(|edge| vec![edge]);
                singles
                    .chain([Vec::new()])
                    .map(|items| Value::Many(*container, items))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    fn value(&mut self, shape: &Shape, small: bool) -> Value {
        match shape {
            Shape::Bool => Value::Bool(self.random.bool()),
            Shape::Int | Shape::Float | Shape::Str => self.scalar(shape, small),
            Shape::Bytes => Value::Bytes(self.text(small).into_iter().map(|c| c as u8).collect()),
            Shape::None | Shape::Any | Shape::Unknown(_) => Value::Fixed("None".into()),
            Shape::Choice(options) => Value::Fixed(self.pick(options).unwrap_or_default()),
            Shape::Union(options) => {
                let option = self.pick(options).unwrap_or(Shape::None);
                self.value(&option, small)
            }
            Shape::Many(container, item) => Value::Many(*container, self.items(item, small)),
            Shape::Tuple(parts) => {
                Value::Tuple(parts.iter().map(|part| self.value(part, small)).collect())
            }
            Shape::Dict(key, value) => {
                Value::Dict(self.items(&Shape::Tuple(vec![*key.clone(), *value.clone()]), small))
            }
            Shape::Record(class, fields) => {
                let (names, values) = fields
                    .iter()
                    .map(|(name, shape)| (name.clone(), self.value(shape, small)))
                    .unzip();
                Value::Record(class.clone(), names, values)
            }
        }
    }

    fn scalar(&mut self, shape: &Shape, small: bool) -> Value {
        let earlier = self
            .random
            .choice(&self.drawn)
            .filter(|_| self.random.u8(..5) == 0)
            .cloned();
        let value = match (shape, earlier) {
            (Shape::Int, Some(Value::Int(number))) => {
                Value::Int(number + [0, 0, 0, 1, -1][self.random.usize(..5)])
            }
            (Shape::Float, Some(same @ Value::Float(_)))
            | (Shape::Str, Some(same @ Value::Str(_))) => same,
            (Shape::Int, _) => Value::Int(self.integer(small)),
            (Shape::Float, _) => Value::Float(self.float(small)),
            _ => Value::Str(self.text(small)),
        };
        self.drawn.push(value.clone());
        value
    }

    fn integer(&mut self, small: bool) -> BigInt {
        let chosen = match self.random.u8(..10) {
            _ if small => None,
            0..3 => self.random.choice(&self.integers).cloned(),
            3..5 => self.random.choice(&self.near_integers).cloned(),
            5..7 => Some(self.random.i32(-100..1000).into()),
            // Every magnitude is as likely, so a function that is slow on large numbers shows it gradually.
            7..9 => Some((self.random.i128(..) >> self.random.u32(56..127)).into()),
            _ => None,
        };
        chosen.unwrap_or_else(|| self.random.i32(-3..=9).into())
    }

    fn float(&mut self, small: bool) -> f64 {
        let chosen = match self.random.u8(..10) {
            _ if small => None,
            0..3 => self.random.choice(&self.floats).copied(),
            3..5 => self.pick(EDGE_FLOATS),
            5..8 => Some((self.random.f64() - 0.3) * 10f64.powi(self.random.i32(-3..12))),
            _ => None,
        };
        chosen.unwrap_or_else(|| f64::from(self.random.i32(-8..=20)) / 4.0)
    }

    fn text(&mut self, small: bool) -> Vec<char> {
        let alphabet: Vec<_> = match self.random.choice(&self.texts) {
            Some(text) if self.random.u8(..4) == 0 => text.chars().chain(['a']).collect(),
            _ => self.pick(ALPHABETS).unwrap_or("a").chars().collect(),
        };
        let mut text = Vec::new();
        if small || self.random.bool() {
            text.extend((0..self.length(small)).filter_map(|_| self.pick(&alphabet)));
            if self.random.u8(..8) == 0 {
                text.extend(text.clone().into_iter().rev());
            }
            return text;
        }
        for _ in 0..self.random.usize(1..=4) {
            match self.random.choice(&self.texts) {
                Some(constant) if self.random.u8(..3) > 0 => text.extend(constant.chars()),
                _ => text.extend(self.pick(EDGE_TEXTS).unwrap_or_default().chars()),
            }
        }
        text
    }

    fn items(&mut self, shape: &Shape, small: bool) -> Vec<Value> {
        let length = self.length(small);
        let small = small || length > 12 || self.random.u8(..3) == 0;
        let mut items: Vec<_> = (0..length).map(|_| self.value(shape, small)).collect();
        // Searches and merges care about order.
        if *shape == Shape::Int && self.random.u8(..4) == 0 {
            items.sort_by(|a, b| a.integers().cmp(&b.integers()));
        }
        items
    }

    fn length(&mut self, small: bool) -> usize {
        let chosen = match self.random.u8(..20) {
            _ if small => Some(self.random.usize(..=4)),
            0..2 => self.random.choice(&self.lengths).copied(),
            2 => Some(self.random.usize(..40)),
            _ => None,
        };
        let length = chosen
            .unwrap_or_else(|| self.random.usize(..=7))
            .min(self.room);
        self.room -= length;
        length
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> Option<T> {
        self.random.choice(options).cloned()
    }
}
