//! Says a computed quantity through the view that returns it, so that a property outlives a change
//! to the formula or to the storage layout.

use std::collections::BTreeSet;

use proviso_smt::{BigInt, Linear, Term};

use super::Clues;
use crate::fuzz::Reading;
use crate::model::{Atom, MethodId};

const SAMPLES: usize = 60;
/// With fewer different values than this, agreement shows nothing.
const LEAST_VALUES: usize = 5;

impl Clues<'_> {
    /// The term as a view's result plus a constant, if some view computes it.
    pub(super) fn named(&self, term: Term) -> Term {
        let known = self.named.borrow().get(&term).copied();
        known.unwrap_or_else(|| {
            let named = self.by_a_view(term).unwrap_or(term);
            self.named.borrow_mut().insert(term, named);
            named
        })
    }

    fn by_a_view(&self, term: Term) -> Option<Term> {
        let (model, footprint) = (self.model, self.model.footprint([term]));
        let atoms = model.atoms([term]).into_iter();
        let keys: Vec<Term> = atoms
            .filter(|(_, it)| matches!(it.atom, Atom::Parameter(_)))
            .map(|(key, _)| key)
            .collect();
        let parts = Linear::of(term).terms;
        // A rule cannot force ETH into a view.
        if parts.iter().all(|(part, _)| model.as_cell(*part).is_some()) || footprint.ether {
            return None;
        }
        let fits = |&view: &MethodId| {
            let it = &model[view];
            it.is_view()
                && it.is_nameable()
                && it.has_plain_inputs()
                && it.inputs.len() == keys.len()
                && it.result().is_some()
        };
        let views = || model.method_ids().filter(fits);
        let exactly = |view| {
            let offset = (term - model.body(view, &keys)?).as_int()?;
            Some(model.view(view, &keys) + Term::int(offset))
        };
        // Two routes to one formula need not give one term, so compare them on the runs.
        let as_seen = |view| {
            let call = model.view(view, &keys);
            (model.footprint([call]).fields == footprint.fields).then_some(())?;
            Some(call + Term::int(self.constant_gap(term, call, &keys)?))
        };
        let exact = views().find_map(exactly);
        exact.or_else(|| views().find_map(as_seen))
    }

    /// By how much one term exceeds another, if that is the same in all the latest states.
    fn constant_gap(&self, one: Term, other: Term, keys: &[Term]) -> Option<BigInt> {
        let (model, mut gap, mut values) = (self.model, None, BTreeSet::new());
        let transitions = self.explorer.transitions.iter().rev();
        for transition in transitions.step_by(3).take(SAMPLES * 10) {
            let mut reading = Reading::of_state(self.explorer.lab, &transition.after);
            let value = |key: &Term| {
                let values = reading.candidates(&model.head(*key)?.0.sort, 1);
                Some((*key, values.into_iter().next()?))
            };
            reading.parameters = keys.iter().map(value).collect::<Option<_>>()?;
            let Some((own, theirs)) = reading.value(one).zip(reading.value(other)) else {
                continue;
            };
            let difference = &own - theirs;
            (*gap.get_or_insert(difference.clone()) == difference).then_some(())?;
            if values.insert(own) && values.len() == SAMPLES {
                break;
            }
        }
        gap.filter(|_| values.len() >= LEAST_VALUES)
    }
}
