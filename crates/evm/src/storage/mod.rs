//! Storage, kept by variable and key in a proof, and by real slot in a replay.

mod decode;
mod folded;
mod place;

use alloy_primitives::U256;
use proviso_project::{Layout, TypeId, ValueKind};
use proviso_smt::{Facts, Function, Interval, Term, power_of_two};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::environment::Stop;
use crate::state::Origin;
use crate::{AccountId, Cell, Engine, Host, Scope, State, World};
pub(crate) use decode::{Field, Slot};
pub(crate) use folded::FoldedSlots;
pub use place::Place;

/// One step from a contract's storage towards a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// A state variable or a struct member.
    Member(String),
    /// A mapping key, in the form of [`Access::value`].
    Key(Term),
    /// A `bytes` or `string` key, given as the slot of its entry.
    HashedKey(Term),
    Index(Term),
    /// Of a dynamic array.
    Length,
    /// A whole slot of a byte string's long form, or of an array that packs several items in one.
    Word(Term),
    /// A slot that the layout does not describe.
    Slot(Term),
}

/// A read or write of one variable.
#[derive(Clone, Debug)]
pub struct Access {
    pub account: AccountId,
    pub transient: bool,
    pub steps: Vec<Step>,
    /// The type that the steps end in, if it is in the layout. For the other steps, a plain word.
    pub ty: Option<TypeId>,
    pub slot: Term,
    /// A signed integer is its own value, a Boolean is zero or one, and `bytesN` is left-aligned.
    pub value: Term,
    /// The table that holds the variable. Applied to the keys, it is the variable's initial value.
    pub cell: Cell,
    pub keys: Vec<Term>,
}

/// A value of the starting state that a replay read.
#[derive(Clone)]
pub struct InitialValue {
    /// Such as `Vault.balances[0x01].shares`.
    pub name: String,
    pub account: AccountId,
    pub steps: Vec<Step>,
    /// Where to read what became of it.
    pub place: Place,
    pub kind: ValueKind,
    pub bytes: u32,
    /// In the form of [`Access::value`].
    pub value: Term,
}

/// What the engine remembers about slots.
#[derive(Default)]
pub(crate) struct Slots {
    /// The last word of each hashed string of unknown length.
    pub(crate) tails: FxHashMap<Term, Term>,
    /// Constants that were taken not to be hashes. They stay so, to keep each slot in one table.
    literals: FxHashSet<Term>,
    initial: Vec<InitialValue>,
}

impl Scope {
    fn account(self) -> AccountId {
        match self {
            Scope::Storage(account) | Scope::Transient(account) => account,
            _ => unreachable!("only storage has slots"),
        }
    }
}

fn layout_of(contract: &proviso_project::Contract, scope: Scope) -> &Layout {
    if let Scope::Transient(_) = scope {
        &contract.transient
    } else {
        &contract.storage
    }
}

/// The value of a word that holds a type on the stack or as a mapping key.
fn value_of_word(facts: &mut Facts, kind: ValueKind, word: Term) -> Term {
    if kind == ValueKind::Int {
        facts.signed(word, 256)
    } else {
        word
    }
}

impl Field {
    /// From the form that the table holds to that of [`Access::value`].
    fn value(&self, facts: &mut Facts, stored: Term) -> Term {
        value_of_stored(facts, self.kind, self.width, stored)
    }

    /// The table's form of this field of a word.
    fn extract(&self, facts: &mut Facts, word: Term) -> Term {
        let bits = facts.bits(word, self.offset, self.width);
        if self.kind == ValueKind::Int {
            facts.signed(bits, self.width)
        } else {
            bits
        }
    }
}

fn value_of_stored(facts: &mut Facts, kind: ValueKind, width: u32, stored: Term) -> Term {
    match kind {
        ValueKind::Bool => facts.is_nonzero(stored).flag(),
        ValueKind::FixedBytes => stored.scaled(&power_of_two(256 - width)),
        _ => stored,
    }
}

impl Slot {
    fn pack(&self, facts: &mut Facts, values: impl IntoIterator<Item = Term>) -> Term {
        facts.fields(
            values
                .into_iter()
                .zip(&self.fields)
                .map(|(value, field)| (value, field.width)),
        )
    }

    fn access(
        &self,
        facts: &mut Facts,
        scope: Scope,
        field: &Field,
        stored: Term,
    ) -> Option<Access> {
        Some(Access {
            account: scope.account(),
            transient: matches!(scope, Scope::Transient(_)),
            steps: field.steps.clone()?,
            ty: field.ty,
            slot: self.term,
            value: field.value(facts, stored),
            cell: field.cell.clone(),
            keys: self.keys.clone(),
        })
    }

    fn variables(&self) -> usize {
        self.fields
            .iter()
            .filter(|field| field.steps.is_some())
            .count()
    }
}

/// In a replay, one table holds every word by its real slot.
fn words_cell() -> Cell {
    Function::new("words", Interval::unsigned(256))
}

impl Engine {
    /// The stored form of each field of a slot, in a world on this state's path.
    fn read_fields(
        &mut self,
        facts: &mut Facts,
        world: &World,
        scope: Scope,
        slot: &Slot,
    ) -> Vec<Term> {
        if !self.is_replay() {
            let read = |field: &Field| {
                let value = world.read(facts, scope, &field.cell, &slot.keys);
                facts.note(value, field.cell.range());
                value
            };
            return slot.fields.iter().map(read).collect();
        }
        let word = world.read_over(
            &Facts::default(),
            scope,
            &words_cell(),
            &[slot.term],
            &mut |origin| {
                let values: Vec<Term> = slot
                    .fields
                    .iter()
                    .map(|field| world.unwritten(&field.cell, &slot.keys, origin))
                    .collect();
                if origin == (Origin::Unknown { epoch: 0 }) {
                    slot.fields.iter().zip(&values).for_each(|(field, &value)| {
                        self.log_initial(scope, slot.term, field, value)
                    });
                }
                slot.pack(facts, values)
            },
        );
        slot.fields
            .iter()
            .map(|field| field.extract(facts, word))
            .collect()
    }

    fn log_initial(&mut self, scope: Scope, slot: Term, field: &Field, stored: Term) {
        let Some(steps) = &field.steps else { return };
        let mut name = self.account(scope.account()).name.clone();
        for step in steps {
            let hex = |term: &Term| {
                term.as_word()
                    .map_or(String::new(), |word| format!("{word:#x}"))
            };
            name += &match step {
                Step::Member(member) => format!(".{member}"),
                Step::Key(key)
                    if key
                        .range()
                        .magnitude()
                        .is_some_and(|size| size.bits() <= 16) =>
                {
                    format!("[{key}]")
                }
                Step::Key(key) | Step::HashedKey(key) => format!("[{}]", hex(key)),
                Step::Index(index) => format!("[{index}]"),
                Step::Length => ".length".into(),
                Step::Word(index) => format!(" (word {index})"),
                Step::Slot(slot) => format!(" (slot {})", hex(slot)),
            };
        }
        if self.slots.initial.iter().all(|known| known.name != name) {
            let value = field.value(&mut Facts::default(), stored);
            self.slots.initial.push(InitialValue {
                name,
                account: scope.account(),
                steps: steps.clone(),
                place: self.place_of(scope, slot, field),
                kind: field.kind,
                bytes: field.width / 8,
                value,
            });
        }
    }

    /// The parts of the starting storage that a replay has read, in order.
    pub fn initial_storage(&self) -> &[InitialValue] {
        &self.slots.initial
    }

    pub(crate) fn load(
        &mut self,
        host: &mut dyn Host,
        state: &mut State,
        scope: Scope,
        slot: Term,
        used_bits: &dyn Fn() -> U256,
    ) -> Result<Term, Stop> {
        let slot = self.decode_slot(&mut state.facts, scope, slot)?;
        let values = self.read_fields(&mut state.facts, &state.world, scope, &slot);
        if host.watches_storage(scope.account()) {
            let used = if slot.variables() > 1 {
                used_bits()
            } else {
                U256::MAX
            };
            let is_used =
                |_, field: &Field| !((used >> field.offset) << (256 - field.width)).is_zero();
            for index in self.touched(state, &slot, is_used) {
                if let Some(access) =
                    slot.access(&mut state.facts, scope, &slot.fields[index], values[index])
                {
                    host.load(self, state, &access);
                }
            }
        }
        Ok(slot.pack(&mut state.facts, values))
    }

    pub(crate) fn store(
        &mut self,
        host: &mut dyn Host,
        state: &mut State,
        scope: Scope,
        slot: Term,
        word: Term,
    ) -> Result<(), Stop> {
        let slot = self.decode_slot(&mut state.facts, scope, slot)?;
        let (old, new) = self.write_word(state, scope, &slot, word);
        if host.watches_storage(scope.account()) {
            for index in self.touched(state, &slot, |index, _| old[index] != new[index]) {
                let field = &slot.fields[index];
                if let Some(access) = slot.access(&mut state.facts, scope, field, new[index]) {
                    let old = field.value(&mut state.facts, old[index]);
                    host.store(self, state, &access, old);
                }
            }
        }
        Ok(())
    }

    /// Returns the fields before and after.
    fn write_word(
        &mut self,
        state: &mut State,
        scope: Scope,
        slot: &Slot,
        word: Term,
    ) -> (Vec<Term>, Vec<Term>) {
        let old = self.read_fields(&mut state.facts, &state.world, scope, slot);
        let mut new = Vec::new();
        for (field, &old) in slot.fields.iter().zip(&old) {
            let value = field.extract(&mut state.facts, word);
            // A field that was only carried along may have been simplified on the way.
            let is_kept = [old, state.facts.refresh(old), state.facts.pinned(old)].contains(&value);
            new.push(if is_kept { old } else { value });
            if !is_kept && !self.is_replay() {
                state.write(scope, &field.cell, &slot.keys, value);
            }
        }
        if self.is_replay() {
            state.write(scope, &words_cell(), &[slot.term], word);
        }
        (old, new)
    }

    /// The fields that an access concerns. Only the proof can tell, so the replay takes its word.
    fn touched(
        &mut self,
        state: &State,
        slot: &Slot,
        test: impl Fn(usize, &Field) -> bool,
    ) -> Vec<usize> {
        let indices = 0..slot.fields.len();
        if slot.variables() <= 1 {
            return indices.collect();
        }
        let mask = indices
            .clone()
            .filter(|&i| test(i, &slot.fields[i]))
            .map(|i| 1 << i)
            .sum();
        let mask = self.choose(state, "packed fields", mask);
        indices.filter(|index| mask >> index & 1 == 1).collect()
    }

    /// Whether a scope holds the same in two worlds on this state's path.
    pub fn same_contents(&mut self, state: &mut State, scope: Scope, a: &World, b: &World) -> Term {
        let facts = &mut state.facts;
        let mut same = vec![a.remainder(scope).equals(b.remainder(scope))];
        for (cell, keys) in [a, b].iter().flat_map(|world| world.written(scope)) {
            let is_word =
                self.is_replay() && matches!(scope, Scope::Storage(_) | Scope::Transient(_));
            match is_word
                .then(|| self.decode_slot(facts, scope, keys[0]).ok())
                .flatten()
            {
                Some(slot) => {
                    let [a, b] = [a, b].map(|world| self.read_fields(facts, world, scope, &slot));
                    same.push(Term::bool(a == b));
                }
                None => same.push(
                    a.read(facts, scope, &cell, &keys)
                        .equals(b.read(facts, scope, &cell, &keys)),
                ),
            }
        }
        Term::all(same)
    }

    /// The table of an immutable, by its index in the contract. It has no keys, and holds the value
    /// in the form of [`Access::value`], except that `bytesN` is right-aligned.
    pub fn immutable_cell(&self, account: AccountId, index: usize) -> Cell {
        let account = self.account(account);
        let immutable = &account.program.contract.immutables[index];
        let width = if immutable.kind == ValueKind::Bool {
            1
        } else {
            8 * u32::from(immutable.bytes)
        };
        Cell::new(
            format!("{}.{}:{index}", account.name, immutable.name),
            stored_range(immutable.kind, width),
        )
    }

    /// An immutable's value, in the form of [`Access::value`].
    pub fn immutable(&self, state: &mut State, account: AccountId, index: usize) -> Term {
        let immutable = &self.account(account).program.contract.immutables[index];
        let stored = state.read(Scope::Code, &self.immutable_cell(account, index), &[]);
        value_of_stored(
            &mut state.facts,
            immutable.kind,
            8 * u32::from(immutable.bytes),
            stored,
        )
    }

    pub(crate) fn immutable_word(
        &self,
        state: &mut State,
        account: AccountId,
        index: usize,
    ) -> Term {
        let value = self.immutable(state, account, index);
        state.facts.wrap(value)
    }

    /// Sets an immutable, as a link does. The value is in the form of [`Access::value`], or a word.
    pub fn set_immutable(&self, state: &mut State, account: AccountId, index: usize, value: Term) {
        let immutable = &self.account(account).program.contract.immutables[index];
        let value = state.facts.refresh(value);
        let stored = stored_of_value(
            &mut state.facts,
            immutable.kind,
            8 * u32::from(immutable.bytes),
            value,
        );
        state.write(
            Scope::Code,
            &self.immutable_cell(account, index),
            &[],
            stored,
        );
    }
}

fn stored_of_value(facts: &mut Facts, kind: ValueKind, width: u32, value: Term) -> Term {
    match kind {
        ValueKind::Int => facts.signed(value, width),
        ValueKind::Bool => facts.is_nonzero(value).flag(),
        ValueKind::FixedBytes => facts.bits(value, 256 - width, width),
        _ => facts.bits(value, 0, width),
    }
}

fn stored_range(kind: ValueKind, width: u32) -> Interval {
    if kind == ValueKind::Int {
        Interval::signed(width)
    } else {
        Interval::unsigned(width)
    }
}
