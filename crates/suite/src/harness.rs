//! A deployable contract around an abstract contract or a library.

use std::collections::BTreeSet;

use proviso_project::ast::{
    DataLocation, Function, FunctionKind, Mutability, Node, Parameter, Type, Visibility,
};
use proviso_project::{Build, Contract, ContractKind};

pub struct Harness {
    /// The contract that the source defines.
    pub name: String,
    pub source: String,
    /// False if it wraps functions that change no storage, of which inference has nothing to say.
    pub is_stateful: bool,
}

/// `None` for a contract that needs no harness, or has nothing to prove in one.
pub fn harness(contract: &Contract, build: &Build) -> Option<Harness> {
    let definition = build.definition(contract)?;
    let name = format!("{}Harness", contract.name);
    let (header, (members, is_stateful)) = match contract.kind {
        ContractKind::Abstract => (
            format!("{name} is {}", contract.name),
            (subclass(definition)?, true),
        ),
        ContractKind::Library => (
            name.clone(),
            wrappers(definition.functions(), definition.name())?,
        ),
        _ => return None,
    };
    // The file need not import every base whose constructor is called, or every type that those name.
    let functions = definition.functions();
    let parameters = functions
        .iter()
        .flat_map(|it| it.parameters.iter().chain(&it.returns));
    let types = parameters
        .flat_map(|it| it.node.descendants())
        .filter_map(Node::declaration);
    let types = types.map(|it| it.enclosing("ContractDefinition").unwrap_or(it));
    let text = members.concat();
    let words: BTreeSet<&str> = text
        .split(|c: char| !c.is_alphanumeric() && !"_$".contains(c))
        .collect();
    let needed = definition.bases().chain(types);
    let needed =
        needed.filter(|it| words.contains(it.name()) && it.source().name != contract.source);
    let import = |it: Node| {
        format!(
            "import {{{}}} from \"{}\";\n",
            it.name(),
            quoted(&it.source().name)
        )
    };
    let imports = String::from_iter(needed.map(import).collect::<BTreeSet<_>>());
    Some(Harness {
        source: file(definition.parent()?, &imports, &header, &members),
        name,
        is_stateful,
    })
}

/// Wraps the free functions of the build's file, as if they were a library called `library`.
pub fn free_functions_harness(build: &Build, library: &str) -> Option<Harness> {
    let unit = build.ast().unit(build.files.first()?)?;
    let functions = unit.members("FunctionDefinition");
    let functions = functions.filter_map(Node::function).collect();
    // A wrapper hides the function that it is named after, so that is reached through an alias.
    let (members, is_stateful) = wrappers(functions, "Wrapped")?;
    let alias = format!("import \"{}\" as Wrapped;\n", quoted(&unit.source().name));
    let name = format!("{library}Harness");
    Some(Harness {
        source: file(unit, &alias, &name, &members),
        name,
        is_stateful,
    })
}

fn quoted(path: &str) -> String {
    path.replace('\\', "\\\\").replace('"', "\\\"")
}

/// A file that imports `unit`, under the same pragmas.
fn file(unit: Node, more_imports: &str, header: &str, members: &[String]) -> String {
    let pragmas = unit.members("PragmaDirective");
    let pragmas: String = pragmas.map(|it| format!("{}\n", it.text())).collect();
    let (path, members) = (quoted(&unit.source().name), members.join("\n\n"));
    format!(
        "// SPDX-License-Identifier: UNLICENSED\n{pragmas}\nimport \"{path}\";\n{more_imports}\ncontract {header} {{\n{members}\n}}\n"
    )
}

/// A type as it is written outside the contract that declares it.
fn type_name(parameter: &Parameter) -> String {
    let mut name = parameter.node.type_string().to_owned();
    for noise in [
        "struct ",
        "enum ",
        "contract ",
        " storage pointer",
        " storage ref",
        " memory",
        " calldata",
    ] {
        name = name.replace(noise, "");
    }
    name
}

fn declared(parameter: &Parameter, keeps_location: bool) -> String {
    let location = match parameter.location {
        None => "",
        Some(DataLocation::Calldata) if keeps_location => " calldata",
        Some(DataLocation::Storage) if keeps_location => " storage",
        Some(_) => " memory",
    };
    type_name(parameter) + location
}

fn mutability(function: &Function) -> &'static str {
    match function.mutability {
        Mutability::Pure => " pure",
        Mutability::View => " view",
        Mutability::Payable => " payable",
        _ => "",
    }
}

fn returns(function: &Function, keeps_location: bool) -> String {
    let types: Vec<String> = function
        .returns
        .iter()
        .map(|result| declared(result, keeps_location))
        .collect();
    if types.is_empty() {
        String::new()
    } else {
        format!(" returns ({})", types.join(", "))
    }
}

/// Passes on the constructor arguments that no base gives, and makes the missing functions do nothing.
fn subclass(definition: Node) -> Option<Vec<String>> {
    let constructor = |base: Node<'_>| {
        base.members("FunctionDefinition")
            .any(|function| function.string("kind") == "constructor")
    };
    let is_given = |base: Node| {
        let uses = definition.bases().flat_map(|heir| heir.descendants());
        let mut uses = uses.filter(|node| {
            (node.is("InheritanceSpecifier") || node.is("ModifierInvocation"))
                && node.list("arguments").next().is_some()
        });
        uses.any(|node| {
            node.children()
                .next()
                .and_then(Node::declaration)
                .is_some_and(|named| named.id() == base.id())
        })
    };
    let (mut parameters, mut calls) = (Vec::new(), String::new());
    for base in definition
        .bases()
        .rev()
        .filter(|&base| constructor(base) && !is_given(base))
    {
        let own = base
            .members("FunctionDefinition")
            .filter_map(Node::function)
            .find(|function| function.kind == FunctionKind::Constructor)?;
        let names: Vec<String> = (parameters.len()..)
            .take(own.parameters.len())
            .map(|index| format!("argument{index}"))
            .collect();
        parameters.extend(
            own.parameters
                .iter()
                .zip(&names)
                .map(|(parameter, name)| format!("{} {name}", declared(parameter, false))),
        );
        if !names.is_empty() {
            calls += &format!(" {}({})", base.name(), names.join(", "));
        }
    }
    let mut members = vec![format!(
        "    constructor({}){calls} {{}}",
        parameters.join(", ")
    )];
    for function in definition
        .functions()
        .iter()
        .filter(|function| function.body.is_none() && !function.is_overridden)
    {
        let parameters: Vec<String> = function
            .parameters
            .iter()
            .map(|parameter| declared(parameter, true))
            .collect();
        let visibility = match function.visibility {
            Visibility::External => "external",
            Visibility::Public => "public",
            _ => "internal",
        };
        let (name, parameters) = (function.name, parameters.join(", "));
        members.push(format!(
            "    function {name}({parameters}) {visibility}{} override{} {{}}",
            mutability(function),
            returns(function, true)
        ));
    }
    Some(members)
}

/// One external function for each of a library's, with a variable behind each `storage` parameter.
///
/// Also says whether any of them changes that storage.
fn wrappers(mut functions: Vec<Function>, library: &str) -> Option<(Vec<String>, bool)> {
    let is_stored = |parameter: &Parameter| parameter.location == Some(DataLocation::Storage);
    let can_wrap = |function: &Function| {
        let is_plain = |parameter: &Parameter| !matches!(parameter.ty, Type::Function { .. });
        function.visibility != Visibility::Private
            && function.parameters.iter().all(is_plain)
            && function.returns.iter().all(is_plain)
            && !function.returns.iter().any(is_stored)
    };
    functions.retain(can_wrap);
    functions.first()?;
    let changes_storage = |function: &Function| {
        mutability(function).is_empty() && function.parameters.iter().any(is_stored)
    };
    let (mut stored, mut members): (Vec<String>, Vec<String>) = Default::default();
    for (number, function) in functions.iter().enumerate() {
        let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
        for (index, parameter) in function.parameters.iter().enumerate() {
            if is_stored(parameter) {
                let ty = type_name(parameter);
                stored.extend((!stored.contains(&ty)).then(|| ty.clone()));
                arguments.push(format!(
                    "state{}",
                    stored.iter().position(|known| *known == ty)?
                ));
            } else {
                arguments.push(if parameter.name.is_empty() {
                    format!("argument{index}")
                } else {
                    parameter.name.into()
                });
                parameters.push(format!(
                    "{} {}",
                    declared(parameter, true),
                    arguments[index]
                ));
            }
        }
        // Overloads that differ only in their storage would now clash.
        let is_overloaded = functions
            .iter()
            .filter(|other| other.name == function.name)
            .count()
            > 1;
        let name = if is_overloaded {
            // The variables are called `state0` and so on.
            let gap = if function.name == "state" { "_" } else { "" };
            format!("{}{gap}{number}", function.name)
        } else {
            function.name.into()
        };
        let mutability = if function.parameters.iter().any(is_stored) {
            mutability(function).replace("pure", "view")
        } else {
            mutability(function).into()
        };
        let call = format!(
            "{}{}.{}({})",
            if function.returns.is_empty() {
                ""
            } else {
                "return "
            },
            library,
            function.name,
            arguments.join(", ")
        );
        members.push(format!(
            "    function {name}({}) external{mutability}{} {{\n        {call};\n    }}",
            parameters.join(", "),
            returns(function, false)
        ));
    }
    let variables = stored
        .iter()
        .enumerate()
        .map(|(index, ty)| format!("    {ty} internal state{index};"));
    if !stored.is_empty() {
        members.insert(0, variables.collect::<Vec<_>>().join("\n"));
    }
    Some((members, functions.iter().any(changes_storage)))
}
