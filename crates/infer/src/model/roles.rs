//! Who may call what.

use std::collections::BTreeSet;

use proviso_smt::{Linear, Node, Term};
use rustc_hash::FxHashMap;

use super::{Atom, CalloutKind, FieldId, MethodId, Model, Sort};

impl Model<'_> {
    /// The methods that only a holder of some role can call.
    ///
    /// A role kept in a mapping counts only if nobody can give it to themselves. So start by taking
    /// every mapping for a role, and withdraw those that an open method sets.
    pub(super) fn find_restricted(&self) -> BTreeSet<MethodId> {
        let mut restricted: BTreeSet<MethodId> = self.mutators().collect();
        loop {
            let granted = |field: FieldId| {
                let grants = |&writer: &MethodId| {
                    self[writer]
                        .behaviour
                        .stores_to(field)
                        .any(|store| !store.new.is_zero())
                };
                self[field].arity() == 0
                    || self
                        .writers(field)
                        .filter(grants)
                        .all(|writer| restricted.contains(&writer) || self.runs_once(writer))
            };
            let next: BTreeSet<MethodId> = (restricted.iter().copied())
                .filter(|&method| {
                    self.asks_an_authority(method)
                        || self.role_guards(method, granted).next().is_some()
                })
                .collect();
            if next == restricted {
                return restricted;
            }
            restricted = next;
        }
    }

    /// The plain variables that must be zero for a method to succeed.
    pub fn latches(&self, method: MethodId) -> impl Iterator<Item = FieldId> {
        let guards = &self[method].behaviour.guards;
        let is_needed = move |&field: &FieldId| {
            self[field].arity() == 0
                && guards.contains(&self.cell(field, &[]).equals(Term::from(0)))
        };
        self.field_ids().filter(is_needed)
    }

    /// Whether a method sets a variable that it needs to be zero, and that nothing clears.
    fn runs_once(&self, method: MethodId) -> bool {
        self.latches(method).any(|latch| {
            self[method].behaviour.writes(latch)
                && self.stores_to(latch).all(|it| !it.new.is_zero())
        })
    }

    pub fn asks_an_authority(&self, method: MethodId) -> bool {
        self[method]
            .behaviour
            .callouts
            .iter()
            .any(|call| call.kind == CalloutKind::Static && call.names_sender)
    }

    /// The guards that fail for a caller with no role.
    pub fn role_guards(
        &self,
        method: MethodId,
        granted: impl Fn(FieldId) -> bool,
    ) -> impl Iterator<Item = Term> {
        self[method]
            .behaviour
            .guards
            .iter()
            .copied()
            .filter(move |&guard| {
                let mut stranger = FxHashMap::default();
                for part in Term::cone([guard]) {
                    let is_granted =
                        |term| self.as_cell(term).is_none_or(|(field, _)| granted(field));
                    if self.role_holder(part).is_some_and(is_granted) {
                        stranger.insert(part, Term::bool(false));
                    } else if let Some((field, keys)) = self.as_cell(part)
                        && self[field].sort == Sort::Bool
                        && keys.contains(&self.sender())
                        && granted(field)
                    {
                        stranger.insert(part, Term::from(0));
                    }
                }
                guard.substitute(&stranger).is_false()
            })
    }

    /// The stored address that a condition compares the caller with.
    pub fn role_holder(&self, condition: Term) -> Option<Term> {
        let Node::Eq(difference, _) = *condition.node() else {
            return None;
        };
        let [(a, _), (b, _)] = Linear::of(difference).terms[..] else {
            return None;
        };
        let holder = [(a, b), (b, a)]
            .into_iter()
            .find(|(one, _)| *one == self.sender())?
            .1;
        matches!(
            self.atom(holder)?,
            Atom::Cell(_) | Atom::Immutable(_) | Atom::This
        )
        .then_some(holder)
    }

    /// Every address outside a mapping that some method compares the caller with.
    pub fn role_holders(&self) -> BTreeSet<Term> {
        let guards = self
            .mutators()
            .flat_map(|method| self[method].behaviour.guards.iter().copied());
        let holders = Term::cone(guards)
            .into_iter()
            .filter_map(|part| self.role_holder(part));
        holders
            .filter(|holder| holder.node().children().is_empty())
            .collect()
    }

    /// Whether some call of its own could reach one of its methods.
    pub fn can_call_itself(&self) -> bool {
        let answers = |selector| {
            self.methods
                .iter()
                .any(|method| method.selector.is_none() || method.selector == selector)
        };
        let mut callouts = self
            .methods
            .iter()
            .flat_map(|method| &method.behaviour.callouts);
        // A call back to its caller reaches the contract only if it has already called itself.
        callouts.any(|call| {
            call.kind == CalloutKind::Unknown
                && call.target != self.sender()
                && answers(call.selector)
        }) || self.role_holders().contains(&self.this())
            || self
                .methods
                .iter()
                .any(|method| !method.behaviour.complete && !method.is_view())
            || self
                .methods
                .iter()
                .any(|method| method.behaviour.relays_calls)
    }
}
