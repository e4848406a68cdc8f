//! Storage reached by name, as a spec does, without running code or hooks.

use std::sync::Arc;

use alloy_primitives::U256;
use proviso_project::{Layout, StorageKind, StorageType, TypeId, ValueKind, Variable};
use proviso_smt::{Facts, Interval, Term, from_word};

use super::{Field, layout_of, stored_of_value, stored_range, value_of_stored};
use crate::buffer::divide;
use crate::environment::Stop;
use crate::{AccountId, Data, Engine, Program, Scope, State, World};

/// A variable or a part of one.
#[derive(Clone)]
pub struct Place {
    program: Arc<Program>,
    scope: Scope,
    pub slot: Term,
    /// In bits from the low end of the slot.
    shift: Term,
    /// `None` for an array's length.
    ty: Option<TypeId>,
    /// Whether every index into a fixed array was within its length.
    in_bounds: Term,
}

impl Place {
    pub fn layout(&self) -> &Layout {
        layout_of(&self.program.contract, self.scope)
    }

    /// `None` for an array's length, which is a `uint256`.
    pub fn ty(&self) -> Option<&StorageType> {
        self.ty.map(|ty| &self.layout()[ty])
    }

    fn at(&self, slot: Term, ty: Option<TypeId>) -> Place {
        Place {
            slot,
            shift: Term::from(0),
            ty,
            ..self.clone()
        }
    }

    fn among(&self, facts: &mut Facts, variables: &[Variable], name: &str) -> Option<Place> {
        let variable = variables.iter().rfind(|variable| variable.name == name)?;
        let place = self.at(
            facts.add(self.slot, Term::word(variable.slot)),
            Some(variable.ty),
        );
        Some(Place {
            shift: Term::from(8 * usize::from(variable.offset)),
            ..place
        })
    }

    /// A member of a struct.
    pub fn member(&self, facts: &mut Facts, name: &str) -> Option<Place> {
        let StorageKind::Struct(members) = &self.ty()?.kind else {
            return None;
        };
        self.among(facts, members, name)
    }

    /// The length of a dynamic array.
    pub fn length(&self) -> Option<Place> {
        matches!(self.ty()?.kind, StorageKind::Array { .. }).then(|| self.at(self.slot, None))
    }

    /// A mapping's entry or an array's element. A key is in the form of [`crate::Access::value`].
    pub fn entry(&self, facts: &mut Facts, key: Term) -> Option<Place> {
        let (mut key, mut in_bounds) = (facts.wrap(key), self.in_bounds);
        let (start, element) = match self.ty()?.kind {
            StorageKind::Mapping { value, .. } => {
                return Some(self.at(
                    Term::hash(Term::from(64), vec![key, self.slot]),
                    Some(value),
                ));
            }
            StorageKind::Array { element } => {
                (Term::hash(Term::from(32), vec![self.slot]), element)
            }
            StorageKind::FixedArray { element, length } => {
                let fits = facts.decide(key.lt(Term::word(length)));
                (key, in_bounds) = (fits.ite(key, Term::from(0)), in_bounds.and(fits));
                facts.note(key, &Interval::new(0, from_word(length) - 1));
                (self.slot, element)
            }
            _ => return None,
        };
        let bytes = self.layout()[element].bytes;
        let (offset, shift) = match usize::try_from(bytes) {
            Ok(bytes @ 1..=16) => {
                let (word, position) = divide(key, 32 / bytes);
                (word, position * Term::from(8 * bytes))
            }
            _ => (
                key.scaled(&from_word(bytes.div_ceil(U256::from(32)))),
                Term::from(0),
            ),
        };
        Some(Place {
            shift,
            in_bounds,
            ..self.at(facts.wrap(start + offset), Some(element))
        })
    }

    /// An entry of a mapping with `bytes` or `string` keys.
    pub fn entry_by_bytes(
        &self,
        engine: &mut Engine,
        state: &mut State,
        key: &Data,
    ) -> Option<Place> {
        let StorageKind::Mapping { value, .. } = self.ty()?.kind else {
            return None;
        };
        let mut preimage = key.clone();
        preimage.push(self.slot, 32);
        Some(self.at(engine.hash(state, &preimage), Some(value)))
    }

    /// Whatever is not a value type counts as its first word.
    fn shape(&self) -> (ValueKind, u32) {
        match self.ty() {
            Some(StorageType {
                kind: StorageKind::Value(kind),
                bytes,
                ..
            }) => (*kind, 8 * bytes.to::<u32>()),
            _ => (ValueKind::Uint, 256),
        }
    }
}

impl Engine {
    /// A state variable, transient or not. Of several with one name, the most derived.
    pub fn variable(&self, account: AccountId, name: &str) -> Option<Place> {
        [Scope::Storage(account), Scope::Transient(account)]
            .into_iter()
            .find_map(|scope| {
                let root = self.raw_slot(scope, Term::from(0));
                root.among(&mut Facts::default(), &root.layout().variables, name)
            })
    }

    /// A whole word of storage or transient storage.
    pub fn raw_slot(&self, scope: Scope, slot: Term) -> Place {
        let program = self.account(scope.account()).program.clone();
        Place {
            program,
            scope,
            slot,
            shift: Term::from(0),
            ty: None,
            in_bounds: Term::bool(true),
        }
    }

    pub(super) fn place_of(&self, scope: Scope, slot: Term, field: &Field) -> Place {
        Place {
            shift: Term::int(field.offset),
            ty: field.ty,
            ..self.raw_slot(scope, slot)
        }
    }

    /// The value at a place, in the form of [`crate::Access::value`]. An error names what is unsupported.
    ///
    /// Past the end of a fixed array the value is arbitrary.
    pub fn read_place(&mut self, state: &mut State, place: &Place) -> Result<Term, String> {
        let (kind, width) = place.shape();
        let arbitrary = self.fresh(state, "out of bounds", stored_range(kind, width));
        let word = self.peek(&mut state.facts, &state.world, place.scope, place.slot)?;
        let facts = &mut state.facts;
        let bits = facts.per_value(place.shift, 255, |facts, shift| {
            facts.bits(word, shift as u32, width)
        });
        let stored = if kind == ValueKind::Int {
            facts.signed(bits, width)
        } else {
            bits
        };
        Ok(value_of_stored(
            facts,
            kind,
            width,
            place.in_bounds.ite(stored, arbitrary),
        ))
    }

    /// Sets the value at a place, as a link does.
    pub fn write_place(
        &mut self,
        state: &mut State,
        place: &Place,
        value: Term,
    ) -> Result<(), String> {
        let old = self.peek(&mut state.facts, &state.world, place.scope, place.slot)?;
        let (facts, (kind, width)) = (&mut state.facts, place.shape());
        let stored = stored_of_value(facts, kind, width, value);
        let word = facts.per_value(place.shift, 255, |facts, shift| {
            let shift = shift as u32;
            let above = facts.bits(old, shift + width, 256);
            facts.fields([
                (old, shift),
                (stored, width),
                (above, 256u32.saturating_sub(shift + width)),
            ])
        });
        let slot = self
            .decode_slot(facts, place.scope, place.slot)
            .map_err(describe)?;
        self.write_word(state, place.scope, &slot, place.in_bounds.ite(word, old));
        Ok(())
    }

    pub(crate) fn peek(
        &mut self,
        facts: &mut Facts,
        world: &World,
        scope: Scope,
        slot: Term,
    ) -> Result<Term, String> {
        match self.decode_slot(facts, scope, slot) {
            Ok(slot) => {
                let values = self.read_fields(facts, world, scope, &slot);
                Ok(slot.pack(facts, values))
            }
            Err(Stop::Split(condition)) => {
                let [a, b] = [condition, !condition].map(|case| {
                    let mut facts = facts.clone();
                    let is_impossible = facts.assume(case).is_false();
                    if is_impossible {
                        Ok(Term::from(0))
                    } else {
                        self.peek(&mut facts, world, scope, slot)
                    }
                });
                Ok(condition.ite(a?, b?))
            }
            Err(stop) => Err(describe(stop)),
        }
    }
}

fn describe(stop: Stop) -> String {
    if let Stop::Unsupported(what) = stop {
        what
    } else {
        "a storage slot that depends on a condition".into()
    }
}
