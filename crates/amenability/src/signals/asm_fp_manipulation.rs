//! Assembly that moves the free memory pointer or writes scratch space, which hides memory's shape.

use serde_json::json;

use super::{Measure, clamp};
use crate::subject::Subject;
use crate::syntax::{calls_yul, yul_number};
use crate::{Evidence, Rules, Severity};

pub(super) fn measure(subject: &Subject, _: &Rules) -> Measure {
    let (mut pointer_writes, mut exposed, mut scratch) = (0, 0, 0);
    let mut evidence = Vec::new();
    for (function, store) in subject
        .nodes()
        .filter(|(_, node)| calls_yul(*node, &["mstore"]))
    {
        let address = store.child("arguments").and_then(yul_number);
        match (
            address.and_then(|address| u8::try_from(address).ok()),
            function.is_exposed(),
        ) {
            (Some(0x40), false) => pointer_writes += 1,
            (Some(0x40), true) => {
                pointer_writes += 1;
                exposed += 1;
                evidence.push(Evidence::at(
                    store,
                    Severity::High,
                    "writes the free memory pointer",
                ));
            }
            (Some(0x00 | 0x20), true) => {
                scratch += 1;
                evidence.push(Evidence::at(
                    store,
                    Severity::Medium,
                    "writes scratch memory",
                ));
            }
            _ => {}
        }
    }
    Measure {
        score: match exposed {
            0 if pointer_writes + scratch == 0 => 1.0,
            0 => 0.7,
            _ => clamp(0.45 - 0.08 * f64::from(exposed - 1)),
        },
        raw: json!({"fp_writes": pointer_writes, "interwoven_fp_writes": exposed, "scratch_writes": scratch}),
        evidence,
    }
}
