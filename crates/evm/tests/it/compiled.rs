//! Random calls to contracts from each of solc's pipelines.

use alloy_dyn_abi::Specifier;
use fastrand::Rng;
use proviso_project::{Settings, compile_source};

use crate::compare::{Call, Start, Tally, compare, seeds};

fn agree(optimizer: Option<u32>, via_ir: bool) {
    let settings = Settings {
        optimizer,
        via_ir,
        ..Settings::default()
    };
    let build = compile_source(include_str!("Subjects.sol"), &settings).unwrap();
    for contract in &build.contracts {
        let call = |function: &alloy_json_abi::Function| Call {
            selector: function.selector().0,
            types: function
                .inputs
                .iter()
                .map(|input| input.resolve().unwrap())
                .collect(),
        };
        let calls: Vec<Call> = contract.abi.functions().map(call).collect();
        let mut tally = Tally::default();
        for round in 0..seeds(1) {
            for (index, last) in calls.iter().enumerate() {
                let seed = 100 * round + index as u64;
                let earlier = Rng::with_seed(seed).choice(&calls).unwrap();
                compare(
                    contract,
                    &[earlier.clone(), last.clone()],
                    Start::Deployed,
                    seed,
                    8,
                    &mut tally,
                );
                compare(
                    contract,
                    std::slice::from_ref(last),
                    Start::Arbitrary,
                    seed,
                    8,
                    &mut tally,
                );
            }
        }
        // These only copy strings, which takes one step at any length.
        assert!(
            contract.name != "Strings" || tally.in_gaps == 0,
            "{tally:?}"
        );
        let is_exercised = tally.succeeded > tally.reverted && tally.reverted > 0;
        assert!(
            is_exercised && tally.in_gaps * 8 < tally.succeeded,
            "{}: {tally:?}",
            contract.name
        );
    }
}

#[test]
fn unoptimised_code_agrees_with_revm() {
    agree(None, false);
}

#[test]
fn optimised_code_agrees_with_revm() {
    agree(Some(200), false);
}

#[test]
fn via_ir_code_agrees_with_revm() {
    agree(Some(200), true);
}
