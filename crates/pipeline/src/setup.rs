//! Compiles and runs the Foundry `setUp` or deploy script that the user names.

use std::sync::Arc;

use proviso_infer::Setup;
use proviso_project::{Build, Contract, ContractKind, Project, Settings};

use crate::Error;

/// `named` is `FILE` or `FILE:CONTRACT`, with the file's path from the project's root. The contracts
/// that it creates get the same settings, so that their code is the code that is proved.
pub fn run(
    project: &Project,
    named: &str,
    settings: &Settings,
) -> Result<(Arc<Setup>, Arc<Build>), Error> {
    let wrong = |cause: String| Error::Input(format!("--setup {named}: {cause}"));
    let (file, name) = match named.split_once(".sol:") {
        Some((stem, name)) => (format!("{stem}.sol"), Some(name)),
        None => (named.into(), None),
    };
    let file = file.trim_start_matches("./");
    if !project.root.join(file).is_file() {
        return Err(wrong(format!(
            "there is no such file in {}",
            project.root.display()
        )));
    }
    let build = proviso_project::compile(&project.request(vec![file.into()], settings.clone()))?;
    let fits = |contract: &&Arc<Contract>| {
        let mut signatures = contract.abi.functions().map(|it| it.signature());
        let has_entry = signatures.any(|it| it == "setUp()" || it == "run()");
        contract.kind == ContractKind::Concrete
            && name.map_or(has_entry, |name| name == contract.name)
    };
    let setup = match build.own_contracts().filter(fits).collect::<Vec<_>>()[..] {
        [contract] => Setup::run(contract).map_err(|error| wrong(error.to_string()))?,
        [] => {
            return Err(wrong(
                "no such contract with a `setUp()` or `run()` is there".into(),
            ));
        }
        [first, ..] => {
            return Err(wrong(format!(
                "name one of its contracts, as in {file}:{}",
                first.name
            )));
        }
    };
    Ok((Arc::new(setup), build))
}
