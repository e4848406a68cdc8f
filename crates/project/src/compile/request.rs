//! The standard JSON request for some jobs that share their settings.

use std::collections::{BTreeMap, BTreeSet};

use proviso_tools::Version;
use serde_json::{Value, json};

use super::job::Job;
use crate::Settings;
use crate::sources::{Code, File, Remapping};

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

/// One request, or two if the sources hold contracts that need no code: asked for syntax trees
/// and any bytecode at once, solc generates code for every contract, and fails if one is too deep.
/// Node ids depend on the sources alone, so the two answers fit together.
pub(super) fn requests(jobs: &[&Job], files: &BTreeMap<&str, &File>) -> Vec<Vec<u8>> {
    let generated: BTreeSet<_> = jobs.iter().flat_map(|job| job.generated()).collect();
    let mut code = json!({});
    for (source, name) in &generated {
        code[source][name] = json!(OUTPUTS);
    }
    let trees = json!({"": ["ast"]});
    let has_spare_code = |(source, file): (&&str, &&File)| {
        let mut with_code = file
            .contracts
            .iter()
            .filter(|contract| contract.code != Code::None);
        with_code.any(|contract| !generated.contains(&(*source, &contract.name)))
    };
    let selections = if !generated.is_empty() && files.iter().any(has_spare_code) {
        vec![code, json!({"*": trees})]
    } else {
        code["*"] = trees;
        vec![code]
    };
    selections
        .into_iter()
        .map(|selection| request(jobs[0], files, selection))
        .collect()
}

fn request(job: &Job, files: &BTreeMap<&str, &File>, selection: Value) -> Vec<u8> {
    let (settings, solc) = (&job.settings, job.solc());
    let runs = settings.optimizer.unwrap_or(Settings::DEFAULT_RUNS);
    let mut options = json!({
        "optimizer": {"enabled": settings.optimizer.is_some(), "runs": runs},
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
