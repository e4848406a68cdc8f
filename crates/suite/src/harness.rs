//! A deployable contract around an abstract contract or a library.

use proviso_project::ast::{
    DataLocation, Function, FunctionKind, Mutability, Node, Parameter, Type, Visibility,
};
use proviso_project::{Build, Contract, ContractKind};

pub struct Harness {
    /// The contract that the source defines.
    pub name: String,
    pub source: String,
}

/// `None` for a contract that needs no harness, or has nothing to prove in one.
pub fn harness(contract: &Contract, build: &Build) -> Option<Harness> {
    let definition = build.definition(contract)?;
    let name = format!("{}Harness", contract.name);
    let (header, members) = match contract.kind {
        ContractKind::Abstract => (
            format!("{name} is {}", contract.name),
            subclass(definition)?,
        ),
        ContractKind::Library => (name.clone(), wrappers(definition)?),
        _ => return None,
    };
    let pragmas = definition
        .parent()?
        .members("PragmaDirective")
        .map(|pragma| format!("{}\n", pragma.text()));
    let quoted = |source: &str| source.replace('\\', "\\\\").replace('"', "\\\"");
    // The file need not import every base whose constructor the harness calls.
    let called = definition
        .bases()
        .skip(1)
        .filter(|base| members[0].contains(&format!(" {}(", base.name())));
    let bases = called.map(|base| {
        format!(
            "import {{{}}} from \"{}\";\n",
            base.name(),
            quoted(&base.source().name)
        )
    });
    let imports = format!(
        "import \"{}\";\n{}",
        quoted(&contract.source),
        bases.collect::<String>()
    );
    let (pragmas, members) = (pragmas.collect::<String>(), members.join("\n\n"));
    let source = format!(
        "// SPDX-License-Identifier: UNLICENSED\n{pragmas}\n{imports}\ncontract {header} {{\n{members}\n}}\n"
    );
    Some(Harness { name, source })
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
/// Only a library that changes storage has properties of the kinds that are inferred.
fn wrappers(definition: Node) -> Option<Vec<String>> {
    let is_stored = |parameter: &Parameter| parameter.location == Some(DataLocation::Storage);
    let can_wrap = |function: &Function| {
        let is_plain = |parameter: &Parameter| !matches!(parameter.ty, Type::Function { .. });
        function.visibility != Visibility::Private
            && function.parameters.iter().all(is_plain)
            && !function.returns.iter().any(is_stored)
    };
    let functions: Vec<Function> = definition
        .functions()
        .into_iter()
        .filter(can_wrap)
        .collect();
    let changes_storage = |function: &Function| {
        mutability(function).is_empty() && function.parameters.iter().any(is_stored)
    };
    functions.iter().any(changes_storage).then_some(())?;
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
            format!("{}{number}", function.name)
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
            definition.name(),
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
    members.insert(0, variables.collect::<Vec<_>>().join("\n"));
    Some(members)
}
