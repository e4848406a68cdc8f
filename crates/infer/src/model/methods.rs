//! A contract's entry points, as its ABI describes them.

use alloy_dyn_abi::{DynSolType, Specifier};
use alloy_json_abi::{InternalType, Param, StateMutability};
use alloy_primitives::Selector;
use proviso_project::Contract;

use super::sort::qualified;
use super::{Behaviour, Sort};
use crate::names;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MethodId(pub usize);

#[derive(Clone, Debug)]
pub struct Method {
    pub name: String,
    /// As results name it, without the contract.
    pub signature: String,
    /// `None` for the receive and fallback functions.
    pub selector: Option<Selector>,
    pub mutability: StateMutability,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Input>,
    /// The words of the inputs that have a fixed size, in order.
    pub words: Vec<Word>,
    pub behaviour: Behaviour,
}

#[derive(Clone, Debug)]
pub struct Input {
    pub name: String,
    pub ty: DynSolType,
    /// The type as CVL spells it.
    pub cvl: String,
    /// Whether its declared type is a contract.
    pub is_contract: bool,
    pub sort: Option<Sort>,
}

#[derive(Clone, Debug)]
pub struct Word {
    pub input: usize,
    /// The way from the input to this word, such as `.config.fee`.
    pub path: String,
    pub sort: Option<Sort>,
}

impl Method {
    pub fn is_view(&self) -> bool {
        matches!(
            self.mutability,
            StateMutability::View | StateMutability::Pure
        )
    }

    pub fn is_payable(&self) -> bool {
        self.mutability == StateMutability::Payable
    }

    /// Whether a rule can call it by name.
    pub fn is_nameable(&self) -> bool {
        self.selector.is_some() && names::is_member(&self.name)
    }

    /// The sort of its only result.
    pub fn result(&self) -> Option<&Sort> {
        if let [only] = &self.outputs[..] {
            only.sort.as_ref()
        } else {
            None
        }
    }

    /// Whether every input is one word of a known sort.
    pub fn has_plain_inputs(&self) -> bool {
        self.inputs.iter().all(|input| input.sort.is_some())
    }

    pub fn cvl_signature(&self) -> String {
        let types: Vec<&str> = self.inputs.iter().map(|input| &*input.cvl).collect();
        format!("{}({})", self.name, types.join(", "))
    }
}

pub fn methods_of(contract: &Contract) -> Vec<Method> {
    let mut methods: Vec<Method> = (contract.abi.functions())
        .filter_map(|function| {
            Some(Method {
                name: function.name.clone(),
                signature: function.signature(),
                selector: Some(function.selector()),
                mutability: function.state_mutability,
                inputs: inputs_of(&function.inputs, &contract.name)?,
                outputs: inputs_of(&function.outputs, &contract.name)?,
                words: words_of(&function.inputs, &contract.name),
                behaviour: Behaviour::default(),
            })
        })
        .collect();
    let receive = contract.abi.receive.map(|receive| receive.state_mutability);
    if let Some(mutability) = receive.or(contract
        .abi
        .fallback
        .map(|fallback| fallback.state_mutability))
    {
        methods.push(Method {
            name: if receive.is_some() {
                "receive"
            } else {
                "fallback"
            }
            .into(),
            signature: "<receiveOrFallback>()".into(),
            selector: None,
            mutability,
            inputs: Vec::new(),
            outputs: Vec::new(),
            words: Vec::new(),
            behaviour: Behaviour::default(),
        });
    }
    methods
}

pub fn inputs_of(params: &[Param], contract: &str) -> Option<Vec<Input>> {
    let input = |param: &Param| {
        let ty = param.resolve().ok()?;
        Some(Input {
            name: param.name.clone(),
            cvl: cvl_type(param, contract),
            is_contract: matches!(param.internal_type, Some(InternalType::Contract(_))),
            sort: sort_of(&ty, param, contract),
            ty,
        })
    };
    params.iter().map(input).collect()
}

fn cvl_type(param: &Param, contract: &str) -> String {
    match &param.internal_type {
        Some(InternalType::Other { contract: None, ty })
            if *ty == param.ty || ty.starts_with("function") =>
        {
            param.ty.clone()
        }
        None | Some(InternalType::AddressPayable(_) | InternalType::Contract(_)) => {
            param.ty.clone()
        }
        Some(declared) => qualified(&declared.to_string(), contract),
    }
}

fn sort_of(ty: &DynSolType, param: &Param, contract: &str) -> Option<Sort> {
    Some(match ty {
        DynSolType::Uint(_) if matches!(param.internal_type, Some(InternalType::Enum { .. })) => {
            let name = qualified(&param.internal_type.as_ref()?.to_string(), contract);
            Sort::Enum(name.split('[').next()?.into(), 256)
        }
        DynSolType::Uint(bits) => Sort::Uint(*bits as u32),
        DynSolType::Int(bits) => Sort::Int(*bits as u32),
        DynSolType::Bool => Sort::Bool,
        DynSolType::Address => Sort::Address,
        DynSolType::FixedBytes(32) => Sort::Bytes32,
        _ => return None,
    })
}

pub fn is_static(ty: &DynSolType) -> bool {
    match ty {
        DynSolType::Bytes | DynSolType::String | DynSolType::Array(_) => false,
        DynSolType::FixedArray(element, _) => is_static(element),
        DynSolType::Tuple(members) => members.iter().all(is_static),
        _ => true,
    }
}

fn words_of(params: &[Param], contract: &str) -> Vec<Word> {
    fn flatten(
        ty: &DynSolType,
        param: &Param,
        path: String,
        contract: &str,
    ) -> Vec<(String, Option<Sort>)> {
        match ty {
            DynSolType::FixedArray(element, length) => (0..*length)
                .flat_map(|index| flatten(element, param, format!("{path}[{index}]"), contract))
                .collect(),
            DynSolType::Tuple(members) => (members.iter().zip(&param.components))
                .flat_map(|(ty, member)| {
                    flatten(ty, member, format!("{path}.{}", member.name), contract)
                })
                .collect(),
            _ => {
                let nameable = path
                    .split(['.', '['])
                    .all(|part| part.ends_with(']') || names::is_member(part));
                vec![(path, sort_of(ty, param, contract).filter(|_| nameable))]
            }
        }
    }
    let mut words = Vec::new();
    for (input, param) in params.iter().enumerate() {
        if let Some(ty) = param.resolve().ok().filter(is_static) {
            let leaves = flatten(&ty, param, String::new(), contract);
            words.extend(
                leaves
                    .into_iter()
                    .map(|(path, sort)| Word { input, path, sort }),
            );
        }
    }
    words
}
