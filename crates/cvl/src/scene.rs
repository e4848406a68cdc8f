//! What a spec can see of the Solidity code.

use std::sync::Arc;

use alloy_json_abi::{InternalType, Param, StateMutability};
use alloy_primitives::keccak256;
use proviso_project::{Contract, Layout, StorageKind, TypeId, ValueKind};

use crate::{EnumType, StructType, Ty};

pub trait Scene {
    /// The contracts of the conf's `files`, with the main one first.
    fn contracts(&self) -> &[Deployed];
    /// Every contract, interface and library in the compiled sources.
    fn type_names(&self) -> Vec<&str>;
    /// The structs, enums and value types that `Contract.Name` can stand for.
    fn user_types(&self, contract: &str) -> Vec<String>;
    fn user_type(&self, contract: &str, name: &str) -> Option<Ty>;
    /// What an internal function of that name returns, if the contract has one.
    fn internal_function(&self, contract: &str, name: &str) -> Option<Vec<Ty>>;
}

#[derive(Clone, Debug)]
pub struct Deployed {
    pub contract: Arc<Contract>,
    /// Its external functions, and last the entry point for all other calldata.
    pub methods: Vec<Arc<Method>>,
}

/// An entry point of a contract.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Method {
    /// An index into [`Scene::contracts`].
    pub contract: usize,
    pub name: String,
    /// As in `transfer(address,uint256)`.
    pub signature: String,
    pub selector: u32,
    pub inputs: Vec<(String, Ty)>,
    pub outputs: Vec<Ty>,
    pub mutability: StateMutability,
}

impl Method {
    const FALLBACK: &str = "<receiveOrFallback>";

    pub fn new(contract: usize, name: &str, inputs: Vec<(String, Ty)>) -> Self {
        let signature = format!("{name}({})", Ty::abi_names(inputs.iter().map(|(_, ty)| ty)));
        let [a, b, c, d, ..] = keccak256(&signature).0;
        Method {
            contract,
            name: name.into(),
            signature,
            selector: u32::from_be_bytes([a, b, c, d]),
            inputs,
            outputs: Vec::new(),
            mutability: StateMutability::NonPayable,
        }
    }

    pub fn is_fallback(&self) -> bool {
        self.name == Method::FALLBACK
    }

    pub fn is_read_only(&self) -> bool {
        matches!(
            self.mutability,
            StateMutability::View | StateMutability::Pure
        )
    }

    pub fn input_types(&self) -> Vec<Ty> {
        self.inputs.iter().map(|(_, ty)| ty.clone()).collect()
    }
}

/// Finds a user type by the contract in which it is visible and its name.
type Lookup<'a> = &'a dyn Fn(&str, &str) -> Option<Ty>;

impl Deployed {
    pub fn new(index: usize, contract: Arc<Contract>, user_type: Lookup) -> Self {
        let ty = |param: &Param| abi_type(&param.ty, param, &contract.name, user_type);
        let functions = contract.abi.functions().map(|function| {
            let inputs = function
                .inputs
                .iter()
                .map(|param| (param.name.clone(), ty(param)))
                .collect();
            Method {
                signature: function.signature(),
                selector: u32::from_be_bytes(function.selector().0),
                outputs: function.outputs.iter().map(ty).collect(),
                mutability: function.state_mutability,
                ..Method::new(index, &function.name, inputs)
            }
        });
        let fallback = Method {
            mutability: StateMutability::Payable,
            ..Method::new(index, Method::FALLBACK, Vec::new())
        };
        let methods = functions.chain([fallback]).map(Arc::new).collect();
        Deployed { contract, methods }
    }

    /// The constructor's parameters.
    pub fn constructor(&self, user_type: Lookup) -> Vec<(String, Ty)> {
        let params = self
            .contract
            .abi
            .constructor
            .iter()
            .flat_map(|constructor| &constructor.inputs);
        params
            .map(|param| {
                (
                    param.name.clone(),
                    abi_type(&param.ty, param, &self.contract.name, user_type),
                )
            })
            .collect()
    }

    pub fn name(&self) -> &str {
        &self.contract.name
    }

    pub fn has_fallback(&self) -> bool {
        self.contract.abi.fallback.is_some() || self.contract.abi.receive.is_some()
    }

    pub fn layout(&self, transient: bool) -> &Layout {
        if transient {
            &self.contract.transient
        } else {
            &self.contract.storage
        }
    }
}

fn abi_type(text: &str, param: &Param, owner: &str, user_type: Lookup) -> Ty {
    if let Some((element, length)) = text
        .strip_suffix(']')
        .and_then(|text| text.rsplit_once('['))
    {
        return Ty::Array(
            Arc::new(abi_type(element, param, owner, user_type)),
            length.parse().ok(),
        );
    }
    let bare = |name: &str| name.split('[').next().unwrap_or(name).to_owned();
    if text == "tuple" {
        let name = param
            .internal_type
            .as_ref()
            .and_then(InternalType::as_struct)
            .map_or("struct".into(), |(_, name)| bare(name));
        let field = |field: &Param| {
            (
                field.name.clone(),
                abi_type(&field.ty, field, owner, user_type),
            )
        };
        return Ty::Struct(Arc::new(StructType {
            name,
            fields: param.components.iter().map(field).collect(),
        }));
    }
    (param.internal_type.as_ref().and_then(InternalType::as_enum))
        .and_then(|(contract, name)| user_type(contract.unwrap_or(owner), &bare(name)))
        .filter(|ty| matches!(ty, Ty::Enum(_)))
        .or_else(|| Ty::elementary(text))
        .unwrap_or_else(|| Ty::Opaque(text.into()))
}

impl Ty {
    pub fn of_value(kind: ValueKind, bytes: u32, label: &str) -> Ty {
        match kind {
            ValueKind::Uint => Ty::Uint(8 * bytes),
            ValueKind::Int => Ty::Int(8 * bytes),
            ValueKind::Bool => Ty::Bool,
            ValueKind::Address => Ty::Address,
            ValueKind::FixedBytes => Ty::FixedBytes(bytes),
            ValueKind::Enum { members } => {
                let members = (0..members).map(|index| index.to_string()).collect();
                Ty::Enum(Arc::new(EnumType {
                    name: label.trim_start_matches("enum ").into(),
                    members,
                }))
            }
            ValueKind::Function => Ty::Opaque(label.into()),
        }
    }

    /// The type of a stored value or a mapping's key. Containers are opaque.
    pub fn of_stored(layout: &Layout, id: TypeId) -> Ty {
        let stored = &layout[id];
        match stored.kind {
            StorageKind::Value(kind) => {
                Ty::of_value(kind, stored.bytes.saturating_to(), &stored.label)
            }
            StorageKind::Bytes => Ty::Bytes,
            _ => Ty::Opaque(stored.label.clone()),
        }
    }
}
