//! The scene for a draft. A model's harness may add functions to the contract, and change none.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use proviso_cvl::ConfFile;
use proviso_cvl::ast::ItemKind;
use proviso_project::ast::{FunctionKind, Node};
use proviso_project::{Build, Contract, Request};
use proviso_prover::Scene;
use proviso_suite::Tree;

use crate::Subject;
use crate::draft::Draft;

pub fn scene(draft: &Draft, subject: &Subject, root: &Path) -> Result<Arc<Scene>, String> {
    let mut conf = subject.conf.clone();
    draft.tune(&mut conf)?;
    let plain = Scene::compile(conf.clone(), root).map_err(|error| error.to_string())?;
    let Some(source) = &draft.harness else {
        return Ok(plain);
    };
    // An internal summary has the prover compile from disk again, and the harness is not there yet.
    let is_internal = |kind: &ItemKind| matches!(kind, ItemKind::Methods(all) if all.iter().any(|it| it.internal));
    if draft.helpers.iter().any(|item| is_internal(&item.kind)) {
        return Err("use either a harness or summaries of internal functions, not both".into());
    }
    let build = compile(source, subject)
        .map_err(|error| format!("the harness does not compile: {error}"))?;
    let name = vet(&build, subject).map_err(|rule| format!("the harness must {rule}"))?;
    let old = std::mem::replace(&mut conf.contract, name.clone());
    for file in conf.files.iter_mut().filter(|file| file.contract == old) {
        *file = ConfFile {
            path: subject.harness.clone(),
            contract: name.clone(),
        };
    }
    let links = conf.link.iter_mut().chain(&mut conf.struct_link);
    let mentions = links.flat_map(|link| [&mut link.contract, &mut link.target]);
    for mention in mentions
        .chain(&mut conf.parametric_contracts)
        .filter(|it| **it == old)
    {
        mention.clone_from(&name);
    }
    let builds = [&[build], plain.builds()].concat();
    Scene::new(conf, root, builds).map_err(|error| error.to_string())
}

/// Sees only the sources that the model was shown. An error about any other file would quote it to the model.
fn compile(source: &str, subject: &Subject) -> Result<Arc<Build>, proviso_project::Error> {
    let (known, file) = (
        &subject.build,
        subject.harness.to_string_lossy().into_owned(),
    );
    let sources = known
        .sources()
        .map(|it| (it.name.clone(), it.text.to_string()));
    let mut overlay: BTreeMap<String, String> = sources.collect();
    overlay.insert(file.clone(), Tree::solidity_text(&licensed(source)));
    proviso_project::compile(&Request {
        files: vec![file],
        overlay,
        remappings: Some(known.remappings.clone()),
        settings: known.settings.clone(),
        ..Request::default()
    })
}

/// The checksum goes after the first line, which must therefore be a comment of its own.
pub(crate) fn licensed(source: &str) -> String {
    match source.starts_with("// SPDX") {
        true => source.into(),
        false => format!("// A model wrote this harness.\n{source}"),
    }
}

/// Gives the harness's name, or the rule that it breaks.
fn vet(build: &Build, subject: &Subject) -> Result<String, String> {
    let unit = build.ast().unit(&build.files[0]);
    let contracts = unit
        .into_iter()
        .flat_map(|it| it.members("ContractDefinition"));
    let (target, [harness]) = (&subject.contract, &Vec::from_iter(contracts)[..]) else {
        return Err("hold exactly one contract".into());
    };
    let is_target = |it: &Node| it.name() == target.name && it.source().name == target.source;
    let inherited = harness.bases().nth(1).filter(is_target);
    let Some(inherited) = inherited.filter(|it| it.bases().count() + 1 == harness.bases().count())
    else {
        return Err(format!(
            "inherit from `{}` in {:?}, and from nothing else",
            target.name, target.source
        ));
    };
    let is_taken = subject
        .build
        .ast()
        .contracts()
        .any(|it| it.name() == harness.name());
    if is_taken || !harness.name().ends_with("Harness") {
        return Err("have a new name that ends in `Harness`".into());
    }
    let overridden = |contract: Node| {
        contract
            .functions()
            .iter()
            .filter(|it| it.is_overridden)
            .count()
    };
    if overridden(*harness) != overridden(inherited)
        || harness.members("ModifierDefinition").next().is_some()
    {
        return Err("override no function and define no modifier".into());
    }
    let mut functions = harness
        .members("FunctionDefinition")
        .filter_map(Node::function);
    let constructor = functions.find(|it| it.kind == FunctionKind::Constructor);
    let has_statements = constructor
        .as_ref()
        .and_then(|it| it.body?.list("statements").next())
        .is_some();
    // Other arguments, or narrower ones, would leave some deployments out.
    let takes = |contract: &Contract| {
        let constructor = contract.abi.constructor.iter();
        let types = constructor
            .clone()
            .flat_map(|it| &it.inputs)
            .map(|it| it.selector_type().into_owned());
        (
            Vec::from_iter(types),
            constructor
                .into_iter()
                .any(|it| it.state_mutability.as_json_str() == "payable"),
        )
    };
    let given = constructor
        .iter()
        .flat_map(|it| it.node.list("modifiers"))
        .flat_map(|it| it.list("arguments"));
    let parameters = constructor
        .iter()
        .flat_map(|it| &it.parameters)
        .map(|it| Some(it.node.id()));
    let passes_on = given.map(|it| Some(it.declaration()?.id())).eq(parameters)
        && build
            .contract(harness.name())
            .is_some_and(|it| takes(it) == takes(target));
    let mut variables = harness.members("VariableDeclaration");
    if has_statements
        || !passes_on
        || variables.any(|it| !it.flag("constant") && it.child("value").is_some())
    {
        return Err("do nothing at deployment but pass on the same arguments, in order".into());
    }
    Ok(harness.name().into())
}
