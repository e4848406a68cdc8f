//! The words that a contract's author wrote, as opposed to those that the compiler worked out.

use std::collections::BTreeSet;

use alloy_primitives::{B256, U256, hex, keccak256};

use crate::ast::Node;

/// Numbers up to this are too common to tell anything by.
const SMALL: U256 = U256::from_limbs([32, 0, 0, 0]);

/// Sorted, from the contract's file and all that it imports.
pub(super) fn written_for(contract: Node) -> Vec<U256> {
    let units = contract
        .parent()
        .map(Node::imported_units)
        .unwrap_or_default();
    let mut words = BTreeSet::new();
    for node in units.into_iter().flat_map(Node::descendants) {
        if !node.is("Literal") && !node.is("YulLiteral") {
            continue;
        }
        match node.string("kind") {
            "number" => words.extend(number(node)),
            "bool" => {}
            _ => {
                // Old compilers give a Yul string only as text.
                let bytes = match node.string("hexValue") {
                    "" => node.string("value").into(),
                    digits => hex::decode(digits).unwrap_or_default(),
                };
                words.insert(keccak256(&bytes).into());
                // A short string is also a word in its own right.
                words.extend(
                    (bytes.len() <= 32)
                        .then(|| U256::from_be_bytes(B256::right_padding_from(&bytes).0)),
                );
            }
        }
    }
    words.into_iter().filter(|word| *word > SMALL).collect()
}

fn number(literal: Node) -> Option<U256> {
    // solc gives the value, units applied, unless it is long.
    let printed = literal.type_string().strip_prefix("int_const ");
    printed.and_then(|digits| digits.parse().ok()).or_else(|| {
        let text = literal.string("value").replace('_', "");
        let Some((mantissa, exponent)) = text
            .split_once(['e', 'E'])
            .filter(|_| !text.starts_with("0x"))
        else {
            return text.parse().ok();
        };
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let zeros = exponent
            .parse::<usize>()
            .ok()?
            .checked_sub(fraction.len())?;
        let digits: U256 = format!("{whole}{fraction}").parse().ok()?;
        digits.checked_mul(U256::from(10).checked_pow(U256::from(zeros))?)
    })
}
