//! A replayed counterexample as a test for forge. It holds only hex and identifiers.

use std::collections::BTreeMap;
use std::fmt::Write;

use alloy_primitives::{Bytes, hex};
use proviso_evm::Data;
use proviso_smt::{Facts, Term};

use crate::run::{Run, TEST_CONTRACT, address_term};

/// The import is relative to the project's root. `None` if forge could not repeat the run.
pub(crate) fn write(run: &Run) -> Option<String> {
    if run.has_symbolic_storage {
        return None;
    }
    let bytes = |data: &Data| data.to_bytes(&mut Facts::default());
    let address = |term: Term| Some(format!("address(uint160({}))", term.as_word()?));
    let mut replies: BTreeMap<(String, Bytes), Vec<Bytes>> = BTreeMap::new();
    for created in &run.created {
        let request = (
            address(created.request.target)?,
            bytes(&created.request.data)?,
        );
        replies
            .entry(request)
            .or_default()
            .push(bytes(&created.reply)?);
    }
    let mut body = String::new();
    for ((target, request), replies) in &replies {
        writeln!(body, "        replies = new bytes[]({});", replies.len()).ok()?;
        for (index, reply) in replies.iter().enumerate() {
            writeln!(
                body,
                "        replies[{index}] = hex\"{}\";",
                hex::encode(reply)
            )
            .ok()?;
        }
        writeln!(
            body,
            "        CHEATS.mockCalls({target}, hex\"{}\", replies);",
            hex::encode(request)
        )
        .ok()?;
    }
    for transaction in &run.transactions {
        let message = &transaction.message;
        let (sender, value, time) = (
            address(message.caller)?,
            message.value.as_word()?,
            message.environment.timestamp.as_word()?,
        );
        writeln!(body, "        // {}", transaction.function.signature()).ok()?;
        if message.target != address_term(TEST_CONTRACT) {
            writeln!(body, "        CHEATS.warp({time});\n        CHEATS.deal({sender}, {sender}.balance + {value});").ok()?;
        }
        let (target, data) = (address(message.target)?, hex::encode(bytes(&message.data)?));
        writeln!(
            body,
            "        step({sender}, {target}, {value}, hex\"{data}\");"
        )
        .ok()?;
    }
    let contract = &run.test.program.contract;
    let (name, test) = (&contract.name, &run.test.function.name);
    let source: String = contract
        .source
        .bytes()
        .map(|byte| match byte {
            b' ' | b'-'..=b'9' | b'A'..=b'Z' | b'_' | b'a'..=b'z' => char::from(byte).to_string(),
            _ => format!("\\x{byte:02x}"),
        })
        .collect();
    Some(format!(
        include_str!("forge_test.sol.txt"),
        source = source,
        name = name,
        test = test,
        body = body,
        home = TEST_CONTRACT,
    ))
}
