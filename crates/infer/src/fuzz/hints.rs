//! The values that a state, and the calls that led to it, suggest for the next call.

use std::rc::Rc;

use alloy_primitives::{Address, U256};

use super::lab::Filled;
use super::{Call, Lab, State};
use crate::model::Sort;

#[derive(Default)]
pub(super) struct Hints {
    pub filled: Rc<[Filled]>,
    pub amounts: Vec<U256>,
    pub keys: Vec<U256>,
    /// Those that are stored or for which something is stored, once for each thing.
    pub accounts: Vec<Address>,
    pub earlier: Vec<Call>,
    pub time: u64,
}

impl Hints {
    pub fn of(lab: &Lab, state: &State, earlier: Vec<Call>) -> Self {
        let filled = lab.filled(state);
        let mut hints = Self {
            filled: filled.clone(),
            earlier,
            time: state.chain.time,
            ..Self::default()
        };
        for cell in filled.iter() {
            let field = &lab.model[cell.field];
            match field.sort {
                Sort::Uint(_) => hints.amounts.push(cell.value),
                Sort::Address => hints.accounts.push(Address::from_word(cell.value.into())),
                _ => {}
            }
            for (&key, sort) in cell.keys.iter().zip(field.keys()) {
                match sort {
                    Sort::Address => hints.accounts.push(Address::from_word(key.into())),
                    _ => hints.keys.push(key),
                }
            }
        }
        let held = lab.assets().map(|asset| lab.held(state, asset));
        hints
            .amounts
            .extend(held.filter(|amount| !amount.is_zero()));
        hints
    }
}
