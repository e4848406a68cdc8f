//! The conf that compiles a contract as its project does.

use std::path::Path;

use proviso_cvl::{Conf, ConfFile, PerContract};
use proviso_project::{Build, Contract, Version};

/// The compiler is named only if the project pins it, so that the conf also runs with a plain `solc`.
pub fn conf_for(contract: &Contract, build: &Build, is_pinned: bool, spec: &Path) -> Conf {
    fn setting<T>(all: Option<T>) -> PerContract<T> {
        PerContract {
            all,
            map: Vec::new(),
        }
    }
    let settings = &build.settings;
    Conf {
        files: vec![ConfFile {
            path: contract.source.clone().into(),
            contract: contract.name.clone(),
        }],
        contract: contract.name.clone(),
        spec: spec.into(),
        packages: build.remappings.clone(),
        solc: setting(
            settings
                .solc
                .as_ref()
                .filter(|_| is_pinned)
                .map(compiler_name),
        ),
        solc_optimize: setting(settings.optimizer),
        solc_via_ir: setting(settings.via_ir.then_some(true)),
        solc_evm_version: setting(settings.evm_version.clone()),
        storage_extension_annotation: !contract.namespaces.is_empty(),
        ..Conf::default()
    }
}

/// The name under which the user has that version, or else the one that Certora's manual suggests.
fn compiler_name(version: &Version) -> String {
    let usual = format!("solc{}.{}", version.minor, version.patch);
    let names = [
        usual.clone(),
        format!("solc-{version}"),
        format!("solc{version}"),
    ];
    names
        .into_iter()
        .find(|name| proviso_tools::find_program(name).is_some())
        .unwrap_or(usual)
}
