//! Answers from earlier runs, filed under a hash of the query itself.
//!
//! Equal hashes mean equivalent formulas, whatever code or spec they came from, so nothing has to guess
//! what an edit can reach. A stored model is only a hint: the session evaluates it again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use num_bigint::BigInt;
use proviso_work::{Cache, Key, KeyBuilder};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::model::{Tables, is_quantifier};
use super::{Answer, Model, Solver};
use crate::term::ARENA;
use crate::{Function, Interval, Linear, Node, Term};

/// How far a chain of choices is followed, which keeps hashing linear.
const MOST_CHOICES: usize = 32;

/// Where the answers about one subject are kept, and what came of looking there.
pub(super) struct Memory {
    cache: Cache,
    subject: KeyBuilder,
    recalled: AtomicBool,
    searched: AtomicBool,
}

impl Solver {
    /// A solver that keeps its answers in `cache`. Those about other subjects are not used.
    pub fn remembering(&self, cache: &Cache, subject: KeyBuilder) -> Self {
        let memory = cache.is_enabled().then(|| Memory {
            cache: cache.clone(),
            subject,
            recalled: false.into(),
            searched: false.into(),
        });
        Self {
            memory: memory.map(Arc::new),
            ..self.clone()
        }
    }

    /// The same cache, for another subject.
    pub fn about(&self, subject: KeyBuilder) -> Self {
        match &self.memory {
            Some(memory) => self.remembering(&memory.cache, subject),
            None => self.clone(),
        }
    }

    /// Whether it was asked something about its subject, and knew every answer already.
    pub fn only_recalled(&self) -> bool {
        let memory = self.memory.as_ref();
        memory.is_some_and(|it| it.recalled.load(Relaxed) && !it.searched.load(Relaxed))
    }
}

/// One session's use of a [`Memory`].
pub(super) struct Recall {
    memory: Arc<Memory>,
    hashes: FxHashMap<Term, Key>,
}

#[derive(Serialize, Deserialize)]
enum Stored {
    Unsat,
    Sat {
        functions: Vec<StoredFunction>,
        /// By the hash of the quantified term.
        quantifiers: Vec<(String, bool)>,
        partly_checked: bool,
    },
}

/// Numbers are in decimal.
#[derive(Serialize, Deserialize)]
struct StoredFunction {
    name: String,
    range: [Option<String>; 2],
    entries: Vec<(Vec<String>, String)>,
    elsewhere: Option<String>,
}

impl Recall {
    pub(super) fn new(memory: Arc<Memory>) -> Self {
        Self {
            memory,
            hashes: FxHashMap::default(),
        }
    }

    /// The stored answer, if it is no model or one that `holds`; else that of `search`.
    pub(super) fn answer(
        &mut self,
        assertions: &[Term],
        holds: impl Fn(&Model) -> bool,
        search: impl FnOnce() -> Answer,
    ) -> Answer {
        let key = self.key(assertions);
        let stands = |answer: &Answer| !matches!(answer, Answer::Sat(model) if !holds(model));
        if let Some(answer) = self.get(key, assertions).filter(stands) {
            self.memory.recalled.store(true, Relaxed);
            return answer;
        }
        self.memory.searched.store(true, Relaxed);
        let answer = search();
        self.put(key, &answer);
        answer
    }

    /// Names the conjunction of `assertions`.
    fn key(&mut self, assertions: &[Term]) -> Key {
        self.hash_below(assertions);
        let key = self.unordered(
            self.memory.subject.clone(),
            assertions.iter().map(|it| (*it, None)),
        );
        // The solver's lemmas also speak of the hashes whose preimages it knows.
        ARENA.with_borrow(|arena| {
            let digests = arena.preimages.keys();
            digests
                .fold(key, |key, digest| key.part(digest.to_be_bytes::<32>()))
                .finish()
        })
    }

    fn get(&self, key: Key, assertions: &[Term]) -> Option<Answer> {
        let Stored::Sat {
            functions,
            quantifiers,
            partly_checked,
        } = self.memory.cache.get(key)?
        else {
            return Some(Answer::Unsat);
        };
        let mut tables = Tables {
            partly_checked,
            ..Tables::default()
        };
        for stored in functions {
            stored.restore(&mut tables)?;
        }
        if !quantifiers.is_empty() {
            let truths: FxHashMap<String, bool> = quantifiers.into_iter().collect();
            let truth = |term: Term| Some((term, *truths.get(&self.hashes[&term].to_string())?));
            let cone = Term::cone(assertions.iter().copied()).into_iter();
            tables.quantifiers = cone
                .filter(|it| is_quantifier(*it))
                .filter_map(truth)
                .collect();
        }
        Some(Answer::Sat(Model::from(tables)))
    }

    fn put(&self, key: Key, answer: &Answer) {
        let stored = match answer {
            Answer::Unknown(_) => return,
            Answer::Unsat => Stored::Unsat,
            Answer::Sat(Model { tables, .. }) => {
                let truth = |(term, holds): (&Term, &bool)| {
                    Some((self.hashes.get(term)?.to_string(), *holds))
                };
                Stored::Sat {
                    functions: tables
                        .functions
                        .keys()
                        .map(|it| StoredFunction::of(it, tables))
                        .collect(),
                    quantifiers: tables.quantifiers.iter().filter_map(truth).collect(),
                    partly_checked: tables.partly_checked,
                }
            }
        };
        self.memory.cache.put(key, &stored);
    }

    fn hash_below(&mut self, roots: &[Term]) {
        let mut pending = roots.to_vec();
        while let Some(&term) = pending.last() {
            if self.hashes.contains_key(&term) {
                pending.pop();
                continue;
            }
            let (node, waiting) = (term.node(), pending.len());
            pending.extend(
                node.children()
                    .iter()
                    .filter(|it| !self.hashes.contains_key(it)),
            );
            if pending.len() == waiting {
                self.hashes.insert(term, self.hash(&node));
            }
        }
    }

    /// Every field of every node is named here, so that a new one cannot be left out.
    fn hash(&self, node: &Node) -> Key {
        let with = |kind: &str, terms: &[Term]| {
            let hashes = terms.iter().map(|term| self.hashes[term]);
            hashes.fold(KeyBuilder::new(kind), KeyBuilder::part)
        };
        let either_way = |kind: &str, terms: &[Term]| {
            self.unordered(
                KeyBuilder::new(kind),
                terms.iter().map(|term| (*term, None)),
            )
        };
        let bytes = BigInt::to_signed_bytes_le;
        let key = match node {
            Node::Int(value) => with("int", &[]).part(bytes(value)),
            Node::Apply(function, arguments) => {
                let Interval { low, high } = function.range();
                // No number is written as no bytes.
                let [low, high] =
                    [low, high].map(|end| end.as_ref().map(bytes).unwrap_or_default());
                with("apply", arguments)
                    .part(function.name())
                    .part(low)
                    .part(high)
            }
            Node::Sum(Linear { constant, terms }) => {
                let scaled = terms.iter().map(|(term, by)| (*term, Some(by)));
                self.unordered(with("sum", &[]).part(bytes(constant)), scaled)
            }
            Node::Mul(a, b) => either_way("mul", &[*a, *b]),
            Node::Div(a, b) => with("div", &[*a, *b]),
            Node::Mod(a, b) => with("mod", &[*a, *b]),
            Node::Quot(a, b) => with("quot", &[*a, *b]),
            Node::Bits { of, offset, width } => with("bits", &[*of])
                .part(offset.to_le_bytes())
                .part(width.to_le_bytes()),
            Node::Signed { of, width } => with("signed", &[*of]).part(width.to_le_bytes()),
            Node::Fields(fields) => fields
                .iter()
                .fold(with("fields", &[]), |key, (term, width)| {
                    key.part(self.hashes[term]).part(width.to_le_bytes())
                }),
            Node::Bitwise(op, a, b) => either_way("bitwise", &[*a, *b]).part([*op as u8]),
            Node::Pow(a, b) => with("pow", &[*a, *b]),
            Node::Hash { length, words } => with("hash", words).part(self.hashes[length]),
            Node::Ite(condition, a, b) => with("ite", &[*condition, *a, *b]),
            Node::Bool(value) => with("bool", &[]).part([u8::from(*value)]),
            Node::Le(term, bound) => {
                self.compared(with("le", &[]).part(bytes(bound)), *term, |it| it <= bound)
            }
            Node::Eq(term, value) => {
                self.compared(with("eq", &[]).part(bytes(value)), *term, |it| it == value)
            }
            Node::Not(term) => with("not", &[*term]),
            Node::And(terms) => either_way("and", terms),
            Node::ForAll(variable, body) => with("forall", &[*variable, *body]),
        };
        key.finish()
    }

    /// Adds a term that is only put to `test`. Of a constant that it may choose, only the outcome
    /// counts. Each edit changes the size of the code, which a call merely compares with zero.
    fn compared(
        &self,
        mut key: KeyBuilder,
        mut term: Term,
        test: impl Fn(&BigInt) -> bool,
    ) -> KeyBuilder {
        for _ in 0..MOST_CHOICES {
            let Node::Ite(condition, then, otherwise) = *term.node() else {
                break;
            };
            let (constant, is_then, rest) = match (then.as_int(), otherwise.as_int()) {
                (Some(constant), _) => (constant, true, otherwise),
                (_, Some(constant)) => (constant, false, then),
                _ => break,
            };
            key = key
                .part([u8::from(is_then), u8::from(test(&constant))])
                .part(self.hashes[&condition]);
            term = rest;
        }
        key.part(self.hashes[&term])
    }

    /// For operands that commute, whose order only tells which was made first.
    fn unordered<'a>(
        &self,
        key: KeyBuilder,
        operands: impl Iterator<Item = (Term, Option<&'a BigInt>)>,
    ) -> KeyBuilder {
        let mut operands =
            Vec::from_iter(operands.map(|(term, factor)| (self.hashes[&term], factor)));
        operands.sort_unstable_by(|left, right| left.0.as_ref().cmp(right.0.as_ref()));
        let key = key.part((operands.len() as u64).to_le_bytes());
        operands.into_iter().fold(key, |key, (hash, factor)| {
            factor
                .map(BigInt::to_signed_bytes_le)
                .into_iter()
                .fold(key.part(hash), KeyBuilder::part)
        })
    }
}

impl StoredFunction {
    fn of(function: &Function, tables: &Tables) -> Self {
        let (table, range) = (&tables.functions[function], function.range());
        let optional = |number: &Option<BigInt>| number.as_ref().map(BigInt::to_string);
        let entry = |(arguments, value): (&Vec<BigInt>, &BigInt)| {
            (
                arguments.iter().map(BigInt::to_string).collect(),
                value.to_string(),
            )
        };
        Self {
            name: function.name().into(),
            range: [&range.low, &range.high].map(optional),
            entries: table.entries.iter().map(entry).collect(),
            elsewhere: optional(&table.elsewhere),
        }
    }

    fn restore(self, tables: &mut Tables) -> Option<()> {
        let optional = |text: &Option<String>| text.as_deref().map(str::parse).transpose().ok();
        let range = Interval {
            low: optional(&self.range[0])?,
            high: optional(&self.range[1])?,
        };
        let function = Function::new(self.name, range);
        for (arguments, value) in self.entries {
            let arguments = arguments
                .iter()
                .map(|it| it.parse().ok())
                .collect::<Option<_>>()?;
            tables.set(&function, arguments, value.parse().ok()?);
        }
        tables.functions.entry(function).or_default().elsewhere = optional(&self.elsewhere)?;
        Some(())
    }
}
