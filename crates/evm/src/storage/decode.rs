//! From a slot's term back to the variable and keys that it stands for.
//!
//! This rests on Keccak being injective, with values far from each other and from small slots.

use alloy_primitives::U256;
use proviso_project::{Layout, StorageKind, TypeId, ValueKind, Variable};
use proviso_smt::{
    BigInt, Facts, HASH_SPACING_BITS, Interval, Linear, Node, Term, from_word, preimage_below,
    to_word,
};

use super::folded::Explanation;
use super::{Step, layout_of, stored_range, value_of_word};
use crate::environment::Stop;
use crate::{Cell, Engine, Program, Scope};

/// A constant may lie this far below a hash, as in `hash + length - 1`.
const LOOK_AHEAD: u64 = 1 << 32;

/// A storage word as the variables that share it.
pub(crate) struct Slot {
    pub(crate) term: Term,
    pub(crate) keys: Vec<Term>,
    /// From the low end, covering the whole word.
    pub(crate) fields: Vec<Field>,
}

pub(crate) struct Field {
    pub(crate) cell: Cell,
    pub(crate) offset: u32,
    pub(crate) width: u32,
    pub(crate) kind: ValueKind,
    pub(crate) ty: Option<TypeId>,
    /// `None` for unused bits.
    pub(crate) steps: Option<Vec<Step>>,
}

/// A variable, member, entry or element that begins in the word being decoded.
#[derive(Clone, Default)]
struct Leaf {
    /// The steps without their keys, which names the table.
    name: String,
    steps: Vec<Step>,
    keys: Vec<Term>,
    ty: Option<TypeId>,
    byte: u8,
}

impl Leaf {
    fn member(&self, variable: &Variable, is_shadowed: bool) -> Leaf {
        let mut leaf = self.clone();
        leaf.name += &format!(".{}", variable.name);
        if is_shadowed {
            leaf.name += &format!(":{}:{}", variable.slot, variable.offset);
        }
        leaf.steps.push(Step::Member(variable.name.clone()));
        Leaf {
            byte: variable.offset,
            ..leaf
        }
    }

    fn keyed(&self, suffix: &str, step: Step, key: Term) -> Leaf {
        let mut leaf = self.clone();
        leaf.name += suffix;
        leaf.steps.push(step);
        leaf.keys.push(key);
        Leaf {
            ty: None,
            byte: 0,
            ..leaf
        }
    }
}

/// Empty where the layout describes nothing.
type Leaves = Result<Vec<Leaf>, Stop>;

struct Decoder<'a> {
    engine: &'a mut Engine,
    facts: &'a mut Facts,
    program: &'a Program,
    layout: &'a Layout,
}

impl Engine {
    pub(crate) fn decode_slot(
        &mut self,
        facts: &mut Facts,
        scope: Scope,
        term: Term,
    ) -> Result<Slot, Stop> {
        let account = self.account(scope.account()).clone();
        let layout = layout_of(&account.program.contract, scope);
        let mut decoder = Decoder {
            engine: self,
            facts,
            program: &account.program,
            layout,
        };
        let mut leaves = decoder.locate(term)?;
        if leaves.is_empty() {
            leaves.push(decoder.undescribed(term)?);
        }
        let prefix = if let Scope::Transient(_) = scope {
            "transient "
        } else {
            ""
        };
        let cell = |name: &str, range| Cell::new(format!("{prefix}{}{name}", account.name), range);
        let (mut fields, mut end) = (Vec::new(), 0);
        let unused = |leaf: &Leaf, offset: u32, width| Field {
            cell: cell(
                &format!("{} unused from {offset}", leaf.name),
                Interval::unsigned(width),
            ),
            offset,
            width,
            kind: ValueKind::Uint,
            ty: None,
            steps: None,
        };
        for leaf in &leaves {
            let (mut steps, offset) = (leaf.steps.clone(), 8 * u32::from(leaf.byte));
            let (kind, width) = match leaf.ty.map(|ty| &layout[ty]).map(|ty| (&ty.kind, ty.bytes)) {
                Some((StorageKind::Value(kind), bytes)) => (*kind, 8 * bytes.to::<u32>()),
                Some((StorageKind::Array { .. }, _)) => {
                    steps.push(Step::Length);
                    (ValueKind::Uint, 256)
                }
                _ => (ValueKind::Uint, 256),
            };
            if offset < end {
                return Err(unsupported("variables that overlap in storage"));
            } else if offset > end {
                fields.push(unused(leaf, end, offset - end));
            }
            let cell = cell(&leaf.name, stored_range(kind, width));
            fields.push(Field {
                cell,
                offset,
                width,
                kind,
                ty: leaf.ty,
                steps: Some(steps),
            });
            end = offset + width;
        }
        if end < 256 {
            fields.push(unused(&leaves[0], end, 256 - end));
        }
        Ok(Slot {
            term,
            keys: leaves.swap_remove(0).keys,
            fields,
        })
    }
}

fn unsupported(what: &str) -> Stop {
    Stop::Unsupported(what.to_owned())
}

impl Decoder<'_> {
    fn locate(&mut self, slot: Term) -> Leaves {
        let (hash, offset) = self.base_and_offset(slot)?;
        let Some((hash, (length, words))) = hash.and_then(|hash| Some((hash, hash.preimage()?)))
        else {
            return self.members(&Leaf::default(), &self.layout.variables, offset);
        };
        let parent = match (length.as_usize(), self.engine.slots.tails.get(&hash)) {
            (Some(0..32), _) => return Ok(Vec::new()),
            (Some(size), _) => {
                let spill = 8 * (size % 32) as u32;
                let low = self.facts.bits(words[words.len() - 1], 256 - spill, spill);
                self.facts
                    .fields([(low, spill), (words[size / 32 - 1], 256 - spill)])
            }
            (None, Some(&tail)) => tail,
            (None, None) => {
                return Err(unsupported(
                    "a storage slot hashed from data of unknown length",
                ));
            }
        };
        let parent = match self.locate(parent) {
            // Hand-made slots hash all sorts of data, which is harmless if it is no variable's slot.
            Err(Stop::Unsupported(_)) if !self.may_hold_container(parent, length) => {
                return Ok(Vec::new());
            }
            leaves => leaves?.pop(),
        };
        let Some((parent, ty)) = parent.and_then(|leaf| leaf.ty.map(|ty| (leaf, ty))) else {
            return Ok(Vec::new());
        };
        match (&self.layout[ty].kind, length.as_usize()) {
            (&StorageKind::Mapping { key, value }, size) => {
                let entry = match (&self.layout[key].kind, size) {
                    (&StorageKind::Value(kind), Some(64)) => parent.keyed(
                        "[]",
                        Step::Key(value_of_word(self.facts, kind, words[0])),
                        words[0],
                    ),
                    (StorageKind::Bytes, _) => parent.keyed("[]", Step::HashedKey(hash), hash),
                    (_, Some(_)) => return Ok(Vec::new()),
                    (_, None) => return Err(unsupported("a mapping key of unknown length")),
                };
                self.inside(entry, value, offset)
            }
            (&StorageKind::Array { element }, Some(32)) => self.element(&parent, element, offset),
            (StorageKind::Bytes, Some(32)) => Ok(vec![self.word(&parent, offset)]),
            (StorageKind::Array { .. } | StorageKind::Bytes, None) => Err(unsupported(
                "a storage slot hashed from data of unknown length",
            )),
            _ => Ok(Vec::new()),
        }
    }

    /// Whether hashing `length` bytes that end in this word could give a declared entry or element.
    fn may_hold_container(&mut self, word: Term, length: Term) -> bool {
        let is_container = |kind: &StorageKind| match (kind, length.as_usize()) {
            (StorageKind::Mapping { key, .. }, size) => {
                size.is_none_or(|size| size == 64)
                    || matches!(self.layout[*key].kind, StorageKind::Bytes)
            }
            (StorageKind::Array { .. } | StorageKind::Bytes, size) => {
                size.is_none_or(|size| size == 32)
            }
            _ => false,
        };
        if !self.layout.types.iter().any(|ty| is_container(&ty.kind)) {
            return false;
        }
        // A word with constant bits in it is no hash, and is a small slot only if it can be small.
        let is_marked = matches!(&*word.node(), Node::Fields(fields) if fields.iter().any(|(t, _)| t.is_int_constant()));
        let last = self
            .layout
            .variables
            .iter()
            .map(|v| v.slot.saturating_add(self.layout[v.ty].bytes >> 5))
            .max();
        !(is_marked
            && self
                .facts
                .range(word)
                .is_above(&from_word(last.unwrap_or_default())))
    }

    /// Splits a slot into a hash, if it has one, and a distance from there.
    fn base_and_offset(&mut self, slot: Term) -> Result<(Option<Term>, Term), Stop> {
        let slot = self.facts.chosen(slot);
        let slot = self.facts.unpacked(slot);
        let sum = Linear::of(self.facts.congruent(slot, 256)).map(|term| self.facts.chosen(term));
        let is_hash = |term: Term| matches!(*term.node(), Node::Hash { .. });
        if let Some((hash, _)) = sum
            .terms
            .iter()
            .find(|(term, by)| is_hash(*term) && *by == BigInt::from(1))
        {
            return Ok((Some(*hash), Term::from(sum.clone()) - *hash));
        }
        let constant = to_word(&sum.constant);
        let is_large = constant.min(constant.wrapping_neg()).bit_len() > HASH_SPACING_BITS as usize;
        let mut offset = sum.clone();
        if let Some(hash) = is_large
            .then(|| self.known_hash(constant))
            .transpose()?
            .flatten()
        {
            offset.constant = from_word(constant) - from_word(hash);
            return Ok((Some(Term::word(hash)), offset.into()));
        }
        // A merged storage pointer is followed one way at a time.
        let choice = sum.terms.iter().find_map(|(term, _)| {
            term.as_choice()
                .filter(|_| !self.facts.range(*term).fits(64))
        });
        if let Some((condition, ..)) = choice {
            return Err(Stop::Split(condition));
        }
        if is_large || sum.terms.is_empty() {
            offset.constant = from_word(constant);
        }
        Ok((None, offset.into()))
    }

    /// The hash that a large constant is at or near, unless it is a slot that the source names.
    fn known_hash(&mut self, constant: U256) -> Result<Option<U256>, Stop> {
        if self.engine.slots.literals.contains(&Term::word(constant)) || self.declares(constant) {
            return Ok(None);
        }
        let probe = constant.saturating_add(U256::from(LOOK_AHEAD));
        if let Some((hash, _)) = preimage_below(probe) {
            return Ok(Some(hash));
        }
        match self.program.explain_slot(probe) {
            Explanation::Hashes(chain) => Ok(chain
                .iter()
                .map(|preimage| Term::hash_of_bytes(preimage))
                .fold(None, |_, hash| hash.as_word())),
            // A replay keeps storage by real slot, so there a wrong name does no harm.
            Explanation::Unknown if !self.engine.is_replay() => Err(unsupported(
                "a constant storage slot that the optimiser may have hashed from a key",
            )),
            _ => Ok(None),
        }
    }

    /// Whether a declared variable, such as a namespace, covers the slot.
    fn declares(&self, slot: U256) -> bool {
        let covers = |variable: &Variable| self.span(variable).contains(&from_word(slot));
        self.layout.variables.iter().any(covers)
    }

    fn span(&self, variable: &Variable) -> Interval {
        let first = from_word(variable.slot);
        Interval::new(
            first.clone(),
            first + from_word(self.slots_of(variable.ty)) - 1,
        )
    }

    fn slots_of(&self, ty: TypeId) -> U256 {
        self.layout[ty]
            .bytes
            .div_ceil(U256::from(32))
            .max(U256::ONE)
    }

    fn members(&mut self, parent: &Leaf, variables: &[Variable], offset: Term) -> Leaves {
        let range = self.facts.range(offset);
        let mut leaves = Vec::new();
        for variable in variables {
            let span = self.span(variable);
            if range.is_within(&span) {
                let is_shadowed = variables
                    .iter()
                    .filter(|other| other.name == variable.name)
                    .count()
                    > 1;
                let rest = offset - Term::word(variable.slot);
                leaves.extend(self.inside(
                    parent.member(variable, is_shadowed),
                    variable.ty,
                    rest,
                )?);
            } else if !range.intersect(&span).is_empty() {
                return Err(self.undecided(offset));
            }
        }
        leaves.sort_by_key(|leaf| leaf.byte);
        if leaves.is_empty() && !parent.steps.is_empty() && !range.fits(HASH_SPACING_BITS) {
            return Err(self.undecided(offset));
        }
        Ok(leaves)
    }

    /// Asks for a case split if one could settle the offset.
    fn undecided(&self, offset: Term) -> Stop {
        let choice = Linear::of(offset)
            .terms
            .iter()
            .find_map(|(term, _)| self.facts.chosen(*term).as_choice());
        match (choice, self.facts.range(offset).ends()) {
            (Some((condition, ..)), _) => Stop::Split(condition),
            (None, Some((low, high))) if high - low <= BigInt::from(64) => {
                Stop::Split(offset.le(Term::int((low + high) >> 1)))
            }
            _ => unsupported("a storage slot that cannot be traced to a variable"),
        }
    }

    fn inside(&mut self, leaf: Leaf, ty: TypeId, offset: Term) -> Leaves {
        let range = self.facts.range(offset);
        let span = Interval::new(0, from_word(self.slots_of(ty)) - 1);
        if !range.is_within(&span) {
            let is_clear = range.intersect(&span).is_empty()
                && range.magnitude().is_some_and(|m| m.bits() <= 128);
            return if is_clear {
                Ok(Vec::new())
            } else {
                Err(self.undecided(offset))
            };
        }
        match &self.layout[ty].kind {
            StorageKind::Struct(members) => self.members(&leaf, members, offset),
            StorageKind::FixedArray { element, .. } => self.element(&leaf, *element, offset),
            _ => Ok(vec![Leaf {
                ty: Some(ty),
                ..leaf
            }]),
        }
    }

    fn element(&mut self, array: &Leaf, element: TypeId, offset: Term) -> Leaves {
        if self.layout[element].bytes <= U256::from(16) {
            return Ok(vec![self.word(array, offset)]);
        }
        let size = from_word(self.slots_of(element));
        let (index, rest) = Linear::of(offset).split(&size);
        // Scaling by a power of two drops the index's top bits, which a real index does not have.
        let index = index.map(|term| match *term.node() {
            Node::Bits {
                of,
                offset: 0,
                width: 192..,
            } if size > BigInt::from(1) => of,
            _ => term,
        });
        let index = self.index(index.into());
        self.inside(
            array.keyed("[]", Step::Index(index), index),
            element,
            rest.into(),
        )
    }

    fn word(&mut self, parent: &Leaf, offset: Term) -> Leaf {
        let index = self.index(offset);
        parent.keyed(" words", Step::Word(index), index)
    }

    fn index(&mut self, index: Term) -> Term {
        let index = self.facts.wrap(index);
        if !self.facts.range(index).fits(HASH_SPACING_BITS - 32) {
            self.engine
                .assumes("storage arrays are too short to reach other variables");
            self.engine.preferences.push(index.le(Term::from(1 << 16)));
        }
        index
    }

    /// A slot outside the layout. Hashes and literals have a table each, as they never meet.
    fn undescribed(&mut self, slot: Term) -> Result<Leaf, Stop> {
        let (hash, offset) = self.base_and_offset(slot)?;
        let range = self.facts.range(offset);
        let spread = range.ends().map(|(low, high)| (high - low).bits());
        if spread.is_none_or(|bits| bits > u64::from(HASH_SPACING_BITS)) {
            if hash.is_none() {
                return Err(self.undecided(offset));
            }
            self.engine
                .assumes("storage arrays are too short to reach other variables");
        }
        if hash.is_none() && !range.fits(HASH_SPACING_BITS) {
            self.engine
                .slots
                .literals
                .insert(Term::int(Linear::of(offset).constant));
            self.engine.assumes("storage slots that the source writes as constants are not mapping entries or array elements");
        }
        let key = self.facts.wrap(hash.map_or(offset, |hash| hash + offset));
        let table = if hash.is_some() {
            " hashed slots"
        } else {
            " slots"
        };
        Ok(Leaf::default().keyed(table, Step::Slot(key), key))
    }
}
