//! The standard JSON request for some jobs that share their settings.

use std::collections::{BTreeMap, BTreeSet};

use proviso_tools::Version;
use serde_json::{Value, json};

use super::job::Job;
use crate::Settings;
use crate::sources::{File, Remapping};

const OUTPUTS: [&str; 9] = [
    "abi",
    "storageLayout",
    "evm.bytecode.object",
    "evm.bytecode.sourceMap",
    "evm.bytecode.linkReferences",
    "evm.deployedBytecode.object",
    "evm.deployedBytecode.sourceMap",
    "evm.deployedBytecode.linkReferences",
    "evm.deployedBytecode.immutableReferences",
];

pub(super) fn standard_json(jobs: &[&Job], files: &BTreeMap<&str, &File>) -> Vec<u8> {
    let (settings, solc) = (&jobs[0].settings, jobs[0].solc());
    let mut selection = json!({"*": {"": ["ast"]}});
    for (source, name) in jobs.iter().flat_map(|job| job.generated()) {
        selection[source][name] = json!(OUTPUTS);
    }
    let mut options = json!({
        "optimizer": {"enabled": settings.optimizer.is_some(), "runs": settings.optimizer.unwrap_or(Settings::DEFAULT_RUNS)},
        "outputSelection": selection,
        "remappings": remappings(files),
    });
    if settings.via_ir {
        options["viaIR"] = json!(true);
    }
    if let Some(evm_version) = &settings.evm_version {
        options["evmVersion"] = json!(evm_version);
    }
    if *solc >= Version::new(0, 6, 0) {
        // Without the hash of the sources in it, bytecode and its verdicts survive a new comment.
        options["metadata"] = json!({"bytecodeHash": "none"});
    }
    let sources: BTreeMap<_, Value> = files
        .iter()
        .map(|(name, file)| (name, json!({"content": file.text})))
        .collect();
    json!({"language": "Solidity", "sources": sources, "settings": options})
        .to_string()
        .into_bytes()
}

/// One remapping for each import path, so that solc reaches exactly the files that were read.
fn remappings(files: &BTreeMap<&str, &File>) -> BTreeSet<String> {
    let mut uses: BTreeMap<&str, Vec<(&str, &str)>> = BTreeMap::new();
    for (importer, file) in files {
        for import in &file.imports {
            uses.entry(&import.path)
                .or_default()
                .push((importer, &import.unit));
        }
    }
    let mut remappings = BTreeSet::new();
    for (path, uses) in uses {
        let all_agree = uses.iter().all(|(_, unit)| *unit == uses[0].1);
        for (importer, unit) in uses.into_iter().filter(|(_, unit)| *unit != path) {
            let remapping = Remapping {
                context: if all_agree { "" } else { importer }.to_owned(),
                prefix: path.to_owned(),
                target: unit.to_owned(),
            };
            remappings.insert(remapping.to_string());
        }
    }
    remappings
}
