//! Finds the stored amounts that together move as some other amount does.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::U256;
use num_integer::Integer;
use num_traits::ToPrimitive;
use proviso_smt::{BigInt, Term};

use crate::findings::MAX_DISAGREEING;
use crate::fuzz::{Explorer, Reading};
use crate::model::{MethodId, Model, Sort, Summand, Total};

const SAMPLES_PER_METHOD: usize = 24;
const MAX_AMOUNTS: usize = 40;
/// Changes are compared modulo this prime, which no power of two is a multiple of.
const MODULUS: u64 = (1 << 61) - 1;

pub struct Ledger {
    /// A method, and the index of a transition.
    samples: Vec<(MethodId, usize)>,
    /// Each amount that ever moves, with its change in each sample.
    amounts: Vec<(Term, Vec<u64>)>,
}

pub struct Explanation {
    pub parts: Vec<Term>,
    pub disagreeing: BTreeSet<MethodId>,
}

/// Plain variables first, then the sums of mappings, and then of the rows in each state.
fn amounts(model: &Model) -> Vec<Term> {
    let numbers = |arity| {
        model
            .field_ids()
            .filter(move |&field| model[field].sort.is_unsigned() && model[field].arity() == arity)
    };
    let sum = |field, kind| {
        model.total(
            Total {
                field,
                over: 0,
                kind,
            },
            &[],
        )
    };
    let mut amounts: Vec<Term> = numbers(0).map(|field| model.cell(field, &[])).collect();
    amounts.extend(numbers(1).map(|field| sum(field, Summand::Value)));
    for field in numbers(1) {
        for flag in model
            .field_ids()
            .filter(|&flag| model[flag].sort.is_flag() && model[flag].row() == model[field].row())
        {
            let settings = if let Sort::Enum(_, members) = model[flag].sort {
                members
            } else {
                2
            };
            amounts.extend(
                (0..settings).map(|setting| sum(field, Summand::ValueWhere(flag, setting))),
            );
        }
    }
    amounts
}

impl Ledger {
    pub fn new(explorer: &Explorer) -> Self {
        let (model, own) = (
            explorer.lab.model,
            U256::from_be_slice(&explorer.lab.address[..]),
        );
        let mut by_method: BTreeMap<MethodId, Vec<usize>> = BTreeMap::new();
        for (index, transition) in explorer
            .transitions
            .iter()
            .enumerate()
            .filter(|(_, transition)| !transition.step.reenters())
        {
            // Paying the contract itself is a gift, which no books record.
            if let Some(call) = transition
                .step
                .call()
                .filter(|call| !call.words(model).contains(&own))
            {
                by_method.entry(call.method).or_default().push(index);
            }
        }
        let spread = |(method, all): (MethodId, Vec<usize>)| {
            let stride = all.len().div_ceil(SAMPLES_PER_METHOD);
            all.into_iter()
                .step_by(stride)
                .map(move |index| (method, index))
        };
        let mut ledger = Self {
            samples: by_method.into_iter().flat_map(spread).collect(),
            amounts: Vec::new(),
        };
        for amount in amounts(model) {
            if ledger.amounts.len() < MAX_AMOUNTS
                && let Some(changes) = ledger
                    .changes(explorer, amount)
                    .filter(|changes| changes.iter().any(|&change| change != 0))
            {
                ledger.amounts.push((amount, changes));
            }
        }
        ledger
    }

    fn changes(&self, explorer: &Explorer, amount: Term) -> Option<Vec<u64>> {
        let growth = explorer.lab.model.after(amount) - amount;
        let change = |&(_, index): &(MethodId, usize)| {
            Reading::of(explorer.lab, &explorer.transitions[index])
                .value(growth)?
                .mod_floor(&BigInt::from(MODULUS))
                .to_u64()
        };
        self.samples.iter().map(change).collect()
    }

    /// Up to three amounts whose sum moves with the target in the most methods.
    pub fn explain(
        &self,
        explorer: &Explorer,
        target: Term,
        allowed: impl Fn(Term) -> bool,
    ) -> Option<Explanation> {
        let goal = self.changes(explorer, target)?;
        let usable: Vec<&(Term, Vec<u64>)> = self
            .amounts
            .iter()
            .filter(|(amount, _)| *amount != target && allowed(*amount))
            .collect();
        let mut subsets: Vec<Vec<usize>> = (0..usable.len()).map(|index| vec![index]).collect();
        let mut best: Option<Explanation> = None;
        for _ in 0..3 {
            for subset in &subsets {
                let parts: Vec<_> = subset.iter().map(|&index| usable[index]).collect();
                let limit = best
                    .as_ref()
                    .map_or(MAX_DISAGREEING + 1, |best| best.disagreeing.len());
                if let Some(disagreeing) = self.disagreeing(&goal, &parts, limit) {
                    best = Some(Explanation {
                        parts: parts.iter().map(|(amount, _)| *amount).collect(),
                        disagreeing,
                    });
                }
            }
            let extended = |subset: &Vec<usize>| -> Vec<Vec<usize>> {
                (subset[subset.len() - 1] + 1..usable.len())
                    .map(|next| [&subset[..], &[next]].concat())
                    .collect()
            };
            subsets = subsets.iter().flat_map(extended).collect();
        }
        best
    }

    /// `None` if `limit` methods disagree, or the others never move the target and every part.
    fn disagreeing(
        &self,
        goal: &[u64],
        parts: &[&(Term, Vec<u64>)],
        limit: usize,
    ) -> Option<BTreeSet<MethodId>> {
        let mut disagreeing = BTreeSet::new();
        for (sample, (method, _)) in self.samples.iter().enumerate() {
            if parts
                .iter()
                .map(|(_, changes)| changes[sample])
                .sum::<u64>()
                % MODULUS
                != goal[sample]
            {
                disagreeing.insert(*method);
            }
            if disagreeing.len() >= limit {
                return None;
            }
        }
        let moves = |changes: &[u64]| {
            self.samples
                .iter()
                .zip(changes)
                .any(|((method, _), &change)| change != 0 && !disagreeing.contains(method))
        };
        (moves(goal) && parts.iter().all(|(_, changes)| moves(changes))).then_some(disagreeing)
    }
}
