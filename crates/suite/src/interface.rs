//! The methods block of an interface.

use alloy_json_abi::{InternalType, Param};
use proviso_project::Contract;

/// Each entry is `optional`, so a spec for a contract that lacks some of them can import it too.
///
/// None is `envfree`, since only an implementation shows what a method reads.
pub fn methods_spec(interface: &Contract) -> Option<String> {
    let types = |params: &[Param]| {
        let names = params.iter().map(|param| type_name(param, &interface.name));
        Some(names.collect::<Option<Vec<_>>>()?.join(", "))
    };
    let entries = interface.abi.functions().filter_map(|function| {
        let returns = match &*types(&function.outputs)? {
            "" => String::new(),
            results => format!(" returns ({results})"),
        };
        let (name, inputs) = (&function.name, types(&function.inputs)?);
        Some(format!(
            "    function {name}({inputs}) external{returns} optional;\n"
        ))
    });
    let entries: String = entries.collect();
    (!entries.is_empty()).then(|| format!("methods {{\n{entries}}}\n"))
}

/// CVL reaches a type that is declared outside any contract through one that can see it.
fn type_name(param: &Param, interface: &str) -> Option<String> {
    let qualified = |contract: &Option<String>, ty: &str| {
        format!("{}.{ty}", contract.as_deref().unwrap_or(interface))
    };
    match &param.internal_type {
        _ if param.ty.starts_with("function") => None,
        Some(InternalType::Struct { contract, ty } | InternalType::Enum { contract, ty }) => {
            Some(qualified(contract, ty))
        }
        Some(InternalType::Other { contract, ty }) if *ty != param.ty && !ty.contains(' ') => {
            Some(qualified(contract, ty))
        }
        _ => Some(param.ty.clone()),
    }
}
