//! `vm.env*`. Only `--env` sets a variable, so a test cannot read the user's environment.

use alloy_dyn_abi::DynSolValue;
use alloy_primitives::Bytes;
use proviso_evm::Data;
use proviso_evm::abi::DynSolType;
use proviso_smt::Term;

use super::{Cheat, Handler, Reply};
use crate::run::Run;

const TYPES: [(&str, DynSolType); 7] = [
    ("envBool", DynSolType::Bool),
    ("envUint", DynSolType::Uint(256)),
    ("envInt", DynSolType::Int(256)),
    ("envAddress", DynSolType::Address),
    ("envBytes32", DynSolType::FixedBytes(32)),
    ("envString", DynSolType::String),
    ("envBytes", DynSolType::Bytes),
];

pub(super) fn cheats() -> impl Iterator<Item = (String, Handler)> {
    let forms = TYPES.into_iter().flat_map(|(name, ty)| {
        [
            format!("{name}(string)"),
            format!("{name}(string,string)"),
            format!("envOr(string,{ty})"),
            format!("envOr(string,string,{ty}[])"),
        ]
    });
    forms
        .map(|signature| (signature, read as Handler))
        .chain([("envExists(string)".to_owned(), exists as Handler)])
}

/// The variable's name and its value.
fn variable<'a>(run: &Run<'a>, cheat: &mut Cheat) -> Result<(String, Option<&'a str>), String> {
    let name = cheat.text(0).ok_or("a name that is not constant")?;
    let value = run.flags.variable(&name);
    cheat.engine.assumes(match value {
        Some(_) => format!("the variable {name:?} is as --env sets it"),
        None => format!("the variable {name:?} is not set (--env)"),
    });
    Ok((name, value))
}

fn exists(run: &mut Run, cheat: &mut Cheat) -> Reply {
    let is_set = variable(run, cheat)?.1.is_some();
    Ok(Data::of_words([Term::from(usize::from(is_set))]))
}

fn read(run: &mut Run, cheat: &mut Cheat) -> Reply {
    let (name, text) = variable(run, cheat)?;
    let (named, last) = (
        TYPES.into_iter().find(|(name, _)| *name == cheat.name),
        cheat.types.len() - 1,
    );
    let ty = match named {
        Some(_) if text.is_none() => return Err(format!("{name:?}, which no --env sets")),
        Some((_, ty)) if last == 0 => ty,
        Some((_, item)) => DynSolType::Array(item.into()),
        None => cheat.types[last].clone(),
    };
    let Some(text) = text else {
        let default = &cheat.arguments[last..];
        return Ok(cheat.engine.encode(cheat.state, &[ty], default));
    };
    let value = match &ty {
        DynSolType::Array(_) if text.is_empty() => Some(DynSolValue::Array(Vec::new())),
        DynSolType::Array(item) => {
            let separator = cheat.text(1).ok_or("a separator that is not constant")?;
            let items = text.split(&separator).map(|part| parse(item, part.trim()));
            items.collect::<Option<_>>().map(DynSolValue::Array)
        }
        ty => parse(ty, text),
    };
    let value = value.ok_or(format!("{name:?}, whose value is not of type {ty}"))?;
    Ok(Bytes::from(value.abi_encode()).into())
}

fn parse(ty: &DynSolType, text: &str) -> Option<DynSolValue> {
    match ty {
        DynSolType::String => Some(DynSolValue::String(text.to_owned())),
        _ => ty.coerce_str(text).ok(),
    }
}
