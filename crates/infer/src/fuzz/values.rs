//! The words inside a call's arguments.

use alloy_dyn_abi::DynSolValue;
use alloy_primitives::{Address, I256, U256};

use super::Call;
use crate::model::{Model, is_static};

/// The words inside some values.
pub(super) fn leaves(values: &mut [DynSolValue]) -> Vec<&mut DynSolValue> {
    let mut found = Vec::new();
    for value in values {
        match value {
            DynSolValue::Tuple(inner)
            | DynSolValue::Array(inner)
            | DynSolValue::FixedArray(inner) => found.extend(leaves(inner)),
            _ => found.push(value),
        }
    }
    found
}

/// Sets a number, if the new value fits its type.
pub(super) fn set_number(leaf: &mut DynSolValue, word: U256) -> bool {
    match leaf {
        DynSolValue::Uint(number, bits) if word.bit_len() <= *bits => *number = word,
        DynSolValue::Int(number, bits) if I256::from_raw(word).bits() as usize <= *bits => {
            *number = I256::from_raw(word)
        }
        _ => return false,
    }
    true
}

pub(super) fn set_word(leaf: &mut DynSolValue, word: U256) {
    match leaf {
        DynSolValue::Address(address) => *address = Address::from_word(word.into()),
        DynSolValue::Bool(flag) => *flag = !word.is_zero(),
        DynSolValue::FixedBytes(bytes, 32) => *bytes = word.into(),
        _ => drop(set_number(leaf, word)),
    }
}

pub(super) fn number_of(leaf: &DynSolValue) -> Option<U256> {
    leaf.as_uint()
        .map(|(number, _)| number)
        .or(leaf.as_int().map(|(number, _)| number.into_raw()))
}

impl Call {
    /// The values behind [`Call::words`].
    pub(super) fn leaves(&mut self, model: &Model) -> Vec<&mut DynSolValue> {
        let arguments = self.arguments.iter_mut().zip(&model[self.method].inputs);
        arguments
            .filter(|(_, input)| is_static(&input.ty))
            .flat_map(|(argument, _)| leaves(std::slice::from_mut(argument)))
            .collect()
    }
}
