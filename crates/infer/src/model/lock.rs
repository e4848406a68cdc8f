//! A variable that the contract sets around its unknown calls, and that makes its methods revert.

use std::collections::BTreeSet;

use proviso_smt::Term;
use rustc_hash::FxHashMap;

use super::{Behaviour, CalloutKind, FieldId, Footprint, MethodId, Model};

pub struct Lock {
    pub field: FieldId,
    /// Its value while it is held.
    pub held: u64,
    /// The methods that hold it through all of their unknown calls.
    pub holders: Vec<MethodId>,
    /// The fields that no method changes while it is held.
    pub frozen: BTreeSet<FieldId>,
}

/// The one constant that a field was last given before each of a method's unknown calls.
fn value_in_calls(behaviour: &Behaviour, field: FieldId) -> Option<Term> {
    let unknown = behaviour
        .callouts
        .iter()
        .filter(|it| it.kind == CalloutKind::Unknown);
    let values = unknown.map(|call| {
        let mut earlier = behaviour.stores[..call.stores_before].iter();
        let last = earlier.rfind(|store| store.field == field)?;
        (last.new.is_int_constant() && !call.creates).then_some(last.new)
    });
    let values: BTreeSet<Term> = values.collect::<Option<_>>()?;
    values.first().copied().filter(|_| values.len() == 1)
}

impl Model<'_> {
    pub fn lock(&self) -> Option<Lock> {
        let behaviours = || self.mutators().map(|method| &self[method].behaviour);
        behaviours()
            .all(|it| it.complete && !it.relays_calls)
            .then_some(())?;
        let plain = self.field_ids().filter(|&field| self[field].arity() == 0);
        let values = plain.flat_map(|field| {
            behaviours().filter_map(move |it| Some((field, value_in_calls(it, field)?)))
        });
        let locks = values.filter_map(|(field, held)| self.lock_on(field, held));
        locks.max_by_key(|lock| (lock.holders.len(), lock.frozen.len()))
    }

    fn lock_on(&self, field: FieldId, held: Term) -> Option<Lock> {
        let locked = FxHashMap::from_iter([(self.cell(field, &[]), held)]);
        let is_stopped = |&method: &MethodId| {
            let mut guards = self[method].behaviour.guards.iter();
            guards.any(|guard| guard.substitute(&locked).is_false())
        };
        let (stopped, free): (Vec<MethodId>, Vec<MethodId>) = self.mutators().partition(is_stopped);
        let mut frozen: BTreeSet<FieldId> = self.field_ids().collect();
        for behaviour in free.iter().map(|&method| &self[method].behaviour) {
            let sends_ether =
                (behaviour.flows.iter()).any(|it| it.token.is_none() && it.from == self.this());
            if sends_ether || behaviour.writes_other_storage || behaviour.unbounded {
                return None;
            }
            frozen.retain(|&field| behaviour.stores.iter().all(|it| it.field != field));
        }
        let holds =
            |&method: &MethodId| value_in_calls(&self[method].behaviour, field) == Some(held);
        let lock = Lock {
            field,
            held: held.as_word()?.try_into().ok()?,
            holders: stopped.into_iter().filter(holds).collect(),
            frozen,
        };
        (lock.frozen.contains(&field) && !lock.holders.is_empty()).then_some(lock)
    }
}

impl Lock {
    /// Whether a call back into the contract can change nothing that a method or a property reads.
    pub fn shields(&self, model: &Model, method: MethodId, footprint: &Footprint) -> bool {
        let behaviour = &model[method].behaviour;
        let touched = model.accesses(method).map(|(field, _)| field);
        let mut fields = touched.chain(footprint.fields.iter().copied());
        !behaviour.calls(CalloutKind::Unknown)
            || self.holders.contains(&method)
                && !behaviour.unbounded
                && !footprint.other_storage
                && fields.all(|field| self.frozen.contains(&field))
    }
}
