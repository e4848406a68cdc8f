//! What a method does with each word of its inputs, which tells the fuzzer what to pass.

use alloy_primitives::U256;
use proviso_smt::{BigInt, Node, Term, to_word};
use rustc_hash::FxHashMap;

use crate::model::{Atom, FieldId, MethodId, Model};

/// A bound with more bits than this only says that a number fits its type.
const TELLING_BITS: u64 = 100;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Purpose {
    Key,
    Callee,
    /// It is stored as it is.
    Setting,
    #[default]
    Other,
}

#[derive(Clone, Default)]
pub struct WordUse {
    pub purpose: Purpose,
    /// The constants that it is compared with, at once or after it was stored.
    pub telling: Vec<U256>,
    /// For a flag that is stored, the setting that most checks on it need.
    pub needed: Option<bool>,
    pub lowest: U256,
    pub highest: Option<U256>,
}

/// Where a key comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Sender,
    Word(usize),
}

pub struct Uses {
    pub words: Vec<WordUse>,
    /// The cells that it reads under keys of the caller's choosing.
    pub rows: Vec<(FieldId, Vec<Option<Source>>)>,
}

/// By method.
pub fn uses(model: &Model) -> Vec<Uses> {
    let callees = Term::cone(model.callees());
    let called: Vec<FieldId> = (callees.iter())
        .filter_map(|&callee| Some(model.as_cell(callee)?.0))
        .collect();
    let compared = compared(model);
    let of = |method: MethodId| Uses {
        words: (0..model[method].words.len())
            .map(|word| word_use(model, method, word, &called, &compared).unwrap_or_default())
            .collect(),
        rows: rows(model, method),
    };
    let mut all: Vec<Uses> = model.method_ids().map(of).collect();
    share_callees(model, &mut all);
    all
}

/// A member of a struct that one method calls is a contract in every method that takes the struct.
fn share_callees(model: &Model, all: &mut [Uses]) {
    let members = model.method_ids().flat_map(|method| {
        let it = &model[method];
        let words = it.words.iter().enumerate();
        words
            .filter(|(_, word)| !word.path.is_empty())
            .map(move |(index, word)| (method.0, index, (&it.inputs[word.input].cvl, &word.path)))
    });
    let members: Vec<_> = members.collect();
    for (method, word, name) in &members {
        if all[*method].words[*word].purpose == Purpose::Callee {
            for (method, word, _) in members.iter().filter(|(.., other)| other == name) {
                all[*method].words[*word].purpose = Purpose::Callee;
            }
        }
    }
}

/// An argument, or a field under no keys at all, with each constant that the code compares it with.
fn compared(model: &Model) -> FxHashMap<Term, Vec<U256>> {
    let behaviours = model.mutators().map(|method| &model[method].behaviour);
    let terms = behaviours.flat_map(|it| it.guards.iter().copied().chain(it.results()));
    let mut compared: FxHashMap<Term, Vec<U256>> = FxHashMap::default();
    for part in Term::cone(terms) {
        let (side, values): (Term, Vec<BigInt>) = match &*part.node() {
            Node::Eq(side, value) => (*side, vec![value.clone()]),
            Node::Le(side, bound) if bound.bits() <= TELLING_BITS => {
                (*side, vec![bound.clone(), bound + 1])
            }
            _ => continue,
        };
        let side = (model.as_cell(side)).map_or(side, |(field, _)| model.cell(field, &[]));
        let known = compared.entry(side).or_default();
        known.extend(values.iter().map(to_word));
        known.sort_unstable();
        known.dedup();
    }
    compared
}

fn word_use(
    model: &Model,
    method: MethodId,
    word: usize,
    called: &[FieldId],
    compared: &FxHashMap<Term, Vec<U256>>,
) -> Option<WordUse> {
    let (argument, behaviour) = (model.argument(method, word)?, &model[method].behaviour);
    let stores = behaviour.stores.iter();
    let kept: Vec<FieldId> = stores
        .filter(|store| store.new == argument)
        .map(|store| store.field)
        .collect();
    let is_service =
        (behaviour.callouts.iter()).any(|call| call.target == argument && call.selector.is_some());
    let keys = model.accesses(method).flat_map(|(_, keys)| keys);
    let purpose = match () {
        _ if is_service || kept.iter().any(|field| called.contains(field)) => Purpose::Callee,
        _ if Term::cone(keys).contains(&argument) => Purpose::Key,
        _ if !kept.is_empty() => Purpose::Setting,
        _ => Purpose::Other,
    };
    let sides = kept.iter().map(|&field| model.cell(field, &[]));
    let telling = sides
        .chain([argument])
        .filter_map(|side| compared.get(&side));
    let mut found = WordUse {
        purpose,
        telling: telling.flatten().copied().collect(),
        needed: kept.iter().find_map(|&field| needed(model, field)),
        ..WordUse::default()
    };
    let bound = |condition: Term| match &*condition.node() {
        Node::Le(side, bound) if *side == argument && bound.bits() <= TELLING_BITS => {
            U256::try_from(u128::try_from(bound).ok()?).ok()
        }
        _ => None,
    };
    for &guard in &behaviour.guards {
        found.highest = bound(guard).or(found.highest);
        found.lowest = bound(!guard).map_or(found.lowest, |below| below + U256::ONE);
    }
    Some(found)
}

fn needed(model: &Model, flag: FieldId) -> Option<bool> {
    let setting = |condition: Term| match &*condition.node() {
        Node::Eq(side, value) if model.as_cell(*side)?.0 == flag => Some(*value != BigInt::ZERO),
        _ => None,
    };
    let guards = model.mutators().flat_map(|it| &model[it].behaviour.guards);
    let settings = guards.filter_map(|&guard| setting(guard).or(setting(!guard).map(|it| !it)));
    let votes: i32 = settings.map(|is_set| if is_set { 1 } else { -1 }).sum();
    (votes != 0).then_some(votes > 0)
}

fn rows(model: &Model, method: MethodId) -> Vec<(FieldId, Vec<Option<Source>>)> {
    let source = |key: &Term| match model.atom(*key)? {
        Atom::Sender => Some(Source::Sender),
        Atom::Argument(_, word) => Some(Source::Word(word)),
        _ => None,
    };
    let mut rows = Vec::new();
    for (field, keys) in model.accesses(method) {
        let row = (field, keys.iter().map(source).collect::<Vec<_>>());
        if row.1.iter().any(Option::is_some) && !rows.contains(&row) {
            rows.push(row);
        }
    }
    rows
}
