//! Contracts that a test names in a string.

use std::path::Path;
use std::sync::Arc;

use proviso_project::Contract;

use crate::discover::Scene;

#[derive(Debug, PartialEq)]
pub(crate) struct ContractName<'a> {
    /// The end of its file's path, which may be empty.
    pub(crate) file: &'a str,
    pub(crate) name: &'a str,
}

impl<'a> ContractName<'a> {
    /// From `Name`, `Name.sol`, `src/File.sol:Name` or `out/File.sol/Name.json`.
    pub(crate) fn of_artifact(text: &'a str) -> Self {
        let last = |path: &'a str| path.rsplit('/').next().unwrap_or(path);
        let artifact = text
            .strip_suffix(".json")
            .and_then(|path| path.rsplit_once('/'));
        let (file, name) = match (artifact, text.split_once(':'), text.strip_suffix(".sol")) {
            (Some((folder, name)), ..) => (last(folder), name),
            (_, Some(pair), _) => pair,
            (.., Some(stem)) => (text, last(stem)),
            _ => ("", text),
        };
        let file = file.trim_start_matches("./");
        Self { file, name }
    }

    pub(crate) fn matches(&self, source: &str, name: &str) -> bool {
        name == self.name && Path::new(source).ends_with(self.file)
    }
}

impl Scene {
    pub(crate) fn contracts_named(&self, wanted: &ContractName) -> Vec<Arc<Contract>> {
        let contracts = self.programs.iter().map(|program| &program.contract);
        contracts
            .filter(|contract| wanted.matches(&contract.source, &contract.name))
            .cloned()
            .collect()
    }
}

#[test]
fn each_form_of_an_artifact_names_its_contract() {
    for text in [
        "Coin",
        "Coin.sol",
        "./src/Coin.sol:Coin",
        "out/Coin.sol/Coin.json",
    ] {
        let name = ContractName::of_artifact(text);
        assert!(name.matches("src/Coin.sol", "Coin"), "{name:?}");
        assert!(!name.matches("src/Coin.sol", "Purse"), "{name:?}");
        assert_eq!(name.matches("src/OldCoin.sol", "Coin"), text == "Coin");
    }
}
