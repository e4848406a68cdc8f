//! What a contract declares and inherits.

use std::collections::HashSet;

use alloy_primitives::Selector;

use super::{Node, Type};
use crate::ContractKind;

#[derive(Clone, Debug)]
pub struct Function<'a> {
    /// The `FunctionDefinition`, for its source, span and modifiers.
    pub node: Node<'a>,
    pub name: &'a str,
    /// The contract that defines it, unless it is a free function.
    pub contract: Option<&'a str>,
    pub kind: FunctionKind,
    pub visibility: Visibility,
    pub mutability: Mutability,
    pub parameters: Vec<Parameter<'a>>,
    pub returns: Vec<Parameter<'a>>,
    /// Known for public and external functions from solc 0.6.
    pub selector: Option<Selector>,
    /// The block, braces included.
    pub body: Option<Node<'a>>,
    /// Whether a more derived contract replaces it, so that only `super` reaches it.
    pub is_overridden: bool,
}

#[derive(Clone, Debug)]
pub struct Parameter<'a> {
    pub node: Node<'a>,
    /// Empty when it has none.
    pub name: &'a str,
    pub ty: Type,
    pub location: Option<DataLocation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FunctionKind {
    Function,
    Constructor,
    Fallback,
    Receive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Visibility {
    External,
    Public,
    Internal,
    Private,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mutability {
    Pure,
    View,
    NonPayable,
    Payable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DataLocation {
    Memory,
    Calldata,
    Storage,
}

impl<'a> Node<'a> {
    /// This contract definition and its bases, most derived first.
    pub fn bases(self) -> impl DoubleEndedIterator<Item = Node<'a>> {
        self.references("linearizedBaseContracts")
    }

    pub fn contract_kind(self) -> ContractKind {
        match self.string("contractKind") {
            "library" => ContractKind::Library,
            "interface" => ContractKind::Interface,
            _ if self.flag("abstract") || *self.value("fullyImplemented") == false => {
                ContractKind::Abstract
            }
            _ => ContractKind::Concrete,
        }
    }

    /// A contract's variables, constants and immutables, inherited ones first.
    pub fn state_variables(self) -> impl Iterator<Item = Node<'a>> {
        self.bases()
            .rev()
            .flat_map(|base| base.members("VariableDeclaration"))
    }

    /// A contract's own and inherited functions of every visibility, most derived first.
    pub fn functions(self) -> Vec<Function<'a>> {
        // A public variable can override an external function.
        let by_getter: HashSet<_> = self
            .state_variables()
            .flat_map(|variable| variable.references("baseFunctions"))
            .map(Node::id)
            .collect();
        let definitions = self
            .bases()
            .flat_map(|base| base.members("FunctionDefinition"));
        let mut functions: Vec<_> = definitions.filter_map(Node::function).collect();
        for index in 0..functions.len() {
            let (derived, [function, ..]) = functions.split_at_mut(index) else {
                unreachable!("the index is in range");
            };
            function.is_overridden = function.kind != FunctionKind::Constructor
                && (derived.iter().any(|other| other.has_signature_of(function))
                    || by_getter.contains(&function.node.id()));
        }
        functions
    }

    /// This `FunctionDefinition`, read on its own.
    pub fn function(self) -> Option<Function<'a>> {
        if !self.is("FunctionDefinition") {
            return None;
        }
        let parameters = |key| {
            self.child(key)?
                .list("parameters")
                .map(Parameter::new)
                .collect::<Option<_>>()
        };
        Some(Function {
            node: self,
            name: self.name(),
            contract: self.enclosing("ContractDefinition").map(Node::name),
            kind: match self.string("kind") {
                kind if kind == "constructor" || self.flag("isConstructor") => {
                    FunctionKind::Constructor
                }
                "receive" => FunctionKind::Receive,
                _ if self.name().is_empty() => FunctionKind::Fallback,
                _ => FunctionKind::Function,
            },
            visibility: self.visibility(),
            mutability: match self.string("stateMutability") {
                "pure" => Mutability::Pure,
                "view" => Mutability::View,
                "payable" => Mutability::Payable,
                _ => Mutability::NonPayable,
            },
            parameters: parameters("parameters")?,
            returns: parameters("returnParameters")?,
            selector: self.string("functionSelector").parse().ok(),
            body: self.child("body"),
            is_overridden: false,
        })
    }

    /// The visibility of a function or state variable.
    pub fn visibility(self) -> Visibility {
        match self.string("visibility") {
            "external" => Visibility::External,
            "public" => Visibility::Public,
            "private" => Visibility::Private,
            _ => Visibility::Internal,
        }
    }
}

impl Function<'_> {
    /// Whether one would override the other, if both were in one contract's bases.
    pub fn has_signature_of(&self, other: &Function) -> bool {
        let own = self.parameters.iter().map(Parameter::overload_key);
        (self.kind, self.name) == (other.kind, other.name)
            && own.eq(other.parameters.iter().map(Parameter::overload_key))
    }
}

impl<'a> Parameter<'a> {
    fn new(node: Node<'a>) -> Option<Self> {
        Some(Parameter {
            node,
            name: node.name(),
            ty: node.ty()?,
            location: match node.string("storageLocation") {
                "memory" => Some(DataLocation::Memory),
                "calldata" => Some(DataLocation::Calldata),
                "storage" => Some(DataLocation::Storage),
                _ => None,
            },
        })
    }

    /// What tells overloads apart. An override may swap calldata for memory.
    fn overload_key(&self) -> (&Type, bool, &'a str) {
        let signature = match self.ty {
            Type::Function { .. } => self.node.type_identifier(),
            _ => "",
        };
        (
            &self.ty,
            self.location == Some(DataLocation::Storage),
            signature,
        )
    }
}
