//! A conf's compiler settings as compile requests.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use proviso_cvl::{Conf, ConfFile};
use proviso_project::{Build, Request, Settings, compile_each, solc_version_in_name};

use crate::Error;

/// One build for each file. Files that share their settings are compiled together.
pub(super) fn builds(
    conf: &Conf,
    folder: &Path,
    overlay: &BTreeMap<String, String>,
) -> Result<Vec<Arc<Build>>, Error> {
    let mut requests: Vec<Request> = Vec::new();
    for file in &conf.files {
        let (settings, path) = (
            settings(conf, file),
            file.path.to_string_lossy().into_owned(),
        );
        if !folder.join(&file.path).is_file() && !overlay.contains_key(&path) {
            return Err(Error::Setup(format!(
                "the conf's `files` names {path}, which is not there; its paths start from the folder that the run starts in"
            )));
        }
        let index = requests
            .iter()
            .position(|request| request.settings == settings)
            .unwrap_or_else(|| {
                let remappings = (!conf.packages.is_empty()).then(|| conf.packages.clone());
                requests.push(Request {
                    root: folder.into(),
                    overlay: overlay.clone(),
                    remappings,
                    settings,
                    ..Request::default()
                });
                requests.len() - 1
            });
        requests[index]
            .contracts
            .get_or_insert_default()
            .push(format!("{path}:{}", file.contract));
        if !requests[index].files.contains(&path) {
            requests[index].files.push(path);
        }
    }
    let mut builds = Vec::new();
    for request in &requests {
        builds.extend(compile_each(request)?.or_error()?);
    }
    Ok(builds)
}

fn settings(conf: &Conf, file: &ConfFile) -> Settings {
    Settings {
        solc: conf
            .solc
            .get(file)
            .and_then(|name| solc_version_in_name(name)),
        // In a map, zero runs turn the optimiser off.
        optimizer: conf
            .solc_optimize
            .get(file)
            .copied()
            .filter(|runs| *runs > 0),
        via_ir: conf.solc_via_ir.get(file) == Some(&true),
        evm_version: conf.solc_evm_version.get(file).cloned(),
    }
}
