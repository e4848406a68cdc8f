//! solc's answer, and the contracts in it.

use std::collections::BTreeMap;

use alloy_json_abi::{AbiItem, JsonAbi};
use alloy_primitives::hex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::storage::{LayoutBuilder, Placed, value_kind};
use super::{constants, namespaces};
use crate::ast::{Ast, Node, NodeId};
use crate::{Bytecode, Contract, ContractKind, Immutable, LibraryReference, ValueKind};

const ADDRESS_BYTES: usize = 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Output<'a> {
    pub errors: Vec<Diagnostic>,
    #[serde(borrow)]
    pub sources: BTreeMap<String, SourceOutput<'a>>,
    pub contracts: BTreeMap<String, BTreeMap<String, ContractOutput>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Diagnostic {
    severity: String,
    #[serde(rename = "type")]
    kind: String,
    message: String,
    formatted_message: Option<String>,
    source_location: Option<SourceLocation>,
}

#[derive(Deserialize)]
struct SourceLocation {
    file: String,
}

#[derive(Deserialize)]
pub(super) struct SourceOutput<'a> {
    pub id: u32,
    #[serde(borrow, default)]
    pub ast: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ContractOutput {
    abi: Vec<Value>,
    evm: Evm,
    storage_layout: Option<StorageLayout>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Evm {
    bytecode: Code,
    deployed_bytecode: Code,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Code {
    object: String,
    source_map: String,
    link_references: BTreeMap<String, BTreeMap<String, Vec<Offset>>>,
    immutable_references: BTreeMap<String, Vec<Offset>>,
}

#[derive(Deserialize)]
struct Offset {
    start: usize,
}

#[derive(Deserialize)]
struct StorageLayout {
    storage: Vec<Placed>,
}

impl Diagnostic {
    pub fn is_error(&self) -> bool {
        self.severity == "error"
    }

    /// The file at fault, if the error would stop anything that imports it. An error from code
    /// generation may stop only some of its contracts.
    pub fn faulty_file(&self) -> Option<&str> {
        let analysis = [
            "ParserError",
            "SyntaxError",
            "DeclarationError",
            "TypeError",
            "DocstringParsingError",
        ];
        self.file()
            .filter(|_| analysis.contains(&self.kind.as_str()))
    }

    pub fn file(&self) -> Option<&str> {
        Some(&self.source_location.as_ref()?.file)
    }

    pub fn text(&self) -> &str {
        self.formatted_message
            .as_ref()
            .unwrap_or(&self.message)
            .trim_end()
    }
}

impl ContractOutput {
    pub fn into_contract(
        self,
        ast: &Ast,
        source: &str,
        name: &str,
        optimised: bool,
    ) -> Result<Contract, String> {
        let definition = ast
            .contract(source, name)
            .ok_or("it is not in the syntax tree")?;
        let mut storage = LayoutBuilder::default();
        match &self.storage_layout {
            Some(layout) => storage.add_placed(ast, &layout.storage)?,
            None => storage.add_in_order(
                definition
                    .state_variables()
                    .filter(|node| !node.flag("constant")),
            )?,
        }
        let namespaces = namespaces::add(definition, &mut storage)?;
        // `layout at` does not move transient storage, which always packs from slot 0.
        let mut transient = LayoutBuilder::default();
        transient.add_in_order(
            definition
                .state_variables()
                .filter(|node| node.string("storageLocation") == "transient"),
        )?;

        let runtime = self.evm.deployed_bytecode;
        let immutables = runtime
            .immutable_references
            .iter()
            .map(|(id, offsets)| immutable(ast, id, offsets));
        let mut immutables = immutables.collect::<Result<Vec<_>, _>>()?;
        // The keys are node ids, whose order depends on what else was compiled.
        let declared = |name: &str| {
            definition
                .state_variables()
                .position(|node| node.name() == name)
        };
        immutables
            .sort_by_cached_key(|immutable| (declared(&immutable.name), immutable.offsets.clone()));
        Ok(Contract {
            name: name.to_owned(),
            source: source.to_owned(),
            kind: match definition.contract_kind() {
                // Before 0.6 an internal constructor was the only mark of this.
                ContractKind::Concrete if self.evm.bytecode.object.is_empty() => {
                    ContractKind::Abstract
                }
                kind => kind,
            },
            abi: abi(self.abi, definition)?,
            creation: self.evm.bytecode.into_bytecode()?,
            runtime: runtime.into_bytecode()?,
            storage: storage.finish(),
            transient: transient.finish(),
            immutables,
            namespaces,
            optimised,
            constants: constants::written_for(definition),
        })
    }
}

fn abi(items: Vec<Value>, definition: Node) -> Result<JsonAbi, String> {
    let items = items.into_iter().map(serde_json::from_value::<AbiItem>);
    if definition.contract_kind() == ContractKind::Library {
        // A library's ABI may name enums and contracts, which no ordinary call can pass.
        return Ok(items.flatten().collect());
    }
    items
        .collect::<Result<_, _>>()
        .map_err(|error| format!("its ABI is unreadable: {error}"))
}

fn immutable(ast: &Ast, id: &str, offsets: &[Offset]) -> Result<Immutable, String> {
    let offsets = starts(offsets);
    let Ok(id) = id.parse::<NodeId>() else {
        // The one immutable with no declaration: a library's own address, in IR builds.
        return Ok(Immutable {
            name: id.to_owned(),
            label: "address".to_owned(),
            kind: ValueKind::Address,
            bytes: ADDRESS_BYTES as u8,
            offsets,
        });
    };
    let variable = ast
        .node(id)
        .ok_or("an immutable is not in the syntax tree")?;
    let (kind, bytes) = variable
        .ty()
        .and_then(|ty| value_kind(ast, &ty))
        .ok_or_else(|| format!("the type of `{}` is not supported", variable.name()))?;
    Ok(Immutable {
        name: variable.name().to_owned(),
        label: variable.type_string().to_owned(),
        kind,
        bytes,
        offsets,
    })
}

impl Code {
    fn into_bytecode(self) -> Result<Bytecode, String> {
        let mut digits = self.object.into_bytes();
        let mut libraries = Vec::new();
        for (source, names) in self.link_references {
            for (name, offsets) in names {
                let offsets = starts(&offsets);
                for offset in &offsets {
                    let placeholder = digits.get_mut(2 * offset..2 * (offset + ADDRESS_BYTES));
                    placeholder
                        .ok_or("a library reference is outside its bytecode")?
                        .fill(b'0');
                }
                libraries.push(LibraryReference {
                    source: source.clone(),
                    name,
                    offsets,
                });
            }
        }
        Ok(Bytecode {
            bytes: hex::decode(digits)
                .map_err(|error| format!("its bytecode is unreadable: {error}"))?
                .into(),
            libraries,
            source_map: self.source_map,
        })
    }
}

fn starts(offsets: &[Offset]) -> Vec<usize> {
    offsets.iter().map(|offset| offset.start).collect()
}
