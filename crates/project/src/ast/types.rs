//! Solidity types, and the structs, enums and value types that users define.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::U256;

use super::{Ast, Node, NodeId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// With its bits.
    Uint(u16),
    Int(u16),
    Bool,
    Address,
    /// With its bytes.
    FixedBytes(u8),
    Bytes,
    String,
    Contract(String),
    /// A struct, enum or value type. [`Ast::user_type`] gives its definition.
    User {
        id: NodeId,
        name: String,
    },
    Array {
        element: Box<Type>,
        length: Option<U256>,
    },
    Mapping {
        key: Box<Type>,
        value: Box<Type>,
    },
    Function {
        external: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UserType {
    pub id: NodeId,
    pub name: String,
    /// The contract that defines it, unless it is at file level.
    pub contract: Option<String>,
    pub source: String,
    pub kind: UserKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UserKind {
    Struct(Vec<Member>),
    Enum(Vec<String>),
    /// A user-defined value type, with its underlying type.
    Value(Type),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: String,
    pub ty: Type,
}

impl UserType {
    /// `Contract.Name`, or `Name` at file level.
    pub fn qualified_name(&self) -> String {
        qualify(self.contract.as_deref(), &self.name)
    }
}

impl Ast {
    pub fn user_type(&self, id: NodeId) -> Option<UserType> {
        self.node(id)?.user_type()
    }

    /// Every struct, enum and value type in the build.
    pub fn user_types(&self) -> Vec<UserType> {
        let scopes = self.units().chain(self.contracts());
        scopes
            .flat_map(|scope| scope.list("nodes"))
            .filter_map(Node::user_type)
            .collect()
    }
}

impl<'a> Node<'a> {
    /// The type that a variable declaration or a type name denotes. Fixed-point types give `None`.
    pub fn ty(self) -> Option<Type> {
        let part = |key| self.child(key)?.ty().map(Box::new);
        Some(match self.kind() {
            "VariableDeclaration" => self.child("typeName")?.ty()?,
            "ElementaryTypeName" => elementary(self.name())?,
            "FunctionTypeName" => Type::Function {
                external: self.string("visibility") == "external",
            },
            "Mapping" => Type::Mapping {
                key: part("keyType")?,
                value: part("valueType")?,
            },
            "ArrayTypeName" => {
                // The length may be any constant expression. solc prints its value.
                let (length, _) = self.type_string().rsplit_once('[')?.1.split_once(']')?;
                Type::Array {
                    element: part("baseType")?,
                    length: match length {
                        "" => None,
                        digits => Some(digits.parse().ok()?),
                    },
                }
            }
            "UserDefinedTypeName" => match self.declaration()? {
                contract if contract.is("ContractDefinition") => {
                    Type::Contract(contract.name().to_owned())
                }
                definition => Type::User {
                    id: definition.id(),
                    name: definition.qualified_name(),
                },
            },
            _ => return None,
        })
    }

    /// `Contract.name` for a definition inside a contract, and otherwise its name.
    pub fn qualified_name(self) -> String {
        qualify(
            self.enclosing("ContractDefinition").map(Node::name),
            self.name(),
        )
    }

    /// The type that this node defines, if it is a struct, enum or value type.
    pub fn user_type(self) -> Option<UserType> {
        let member = |node: Node| {
            Some(Member {
                name: node.name().to_owned(),
                ty: node.ty()?,
            })
        };
        let members = self.list("members");
        let kind = match self.kind() {
            "StructDefinition" => UserKind::Struct(members.map(member).collect::<Option<_>>()?),
            "EnumDefinition" => {
                UserKind::Enum(members.map(|node| node.name().to_owned()).collect())
            }
            "UserDefinedValueTypeDefinition" => {
                UserKind::Value(self.child("underlyingType")?.ty()?)
            }
            _ => return None,
        };
        Some(UserType {
            id: self.id(),
            name: self.name().to_owned(),
            contract: self
                .enclosing("ContractDefinition")
                .map(|node| node.name().to_owned()),
            source: self.source().name.clone(),
            kind,
        })
    }

    /// The types that a spec can name as `Contract.Name`, for this contract definition.
    ///
    /// Its own and inherited types hide those in its file's scope, which hide the file-level types
    /// of the files that it imports, directly or not.
    pub fn visible_types(self) -> BTreeMap<String, UserType> {
        let mut visible = BTreeMap::new();
        let mut offer = |name: &str, definition: Node| {
            if !visible.contains_key(name) {
                visible.extend(definition.user_type().map(|ty| (name.to_owned(), ty)));
            }
        };
        for definition in self.bases().flat_map(|base| base.list("nodes")) {
            offer(definition.name(), definition);
        }
        let units = self.parent().map(Node::imported_units).unwrap_or_default();
        for symbols in units
            .iter()
            .filter_map(|unit| unit.value("exportedSymbols").as_object())
        {
            for (name, ids) in symbols {
                if let Some(definition) = ids[0].as_i64().and_then(|id| self.ast().node(id)) {
                    offer(name, definition);
                }
            }
        }
        visible
    }

    /// This source unit and all that it imports, nearest first.
    pub fn imported_units(self) -> Vec<Node<'a>> {
        let mut units = vec![self];
        let mut seen = BTreeSet::from([self.id()]);
        let mut next = 0;
        while let Some(&unit) = units.get(next) {
            let ids = unit
                .members("ImportDirective")
                .filter_map(|node| node.value("sourceUnit").as_i64());
            units.extend(
                ids.filter(|id| seen.insert(*id))
                    .filter_map(|id| self.ast().node(id)),
            );
            next += 1;
        }
        units
    }
}

fn qualify(contract: Option<&str>, name: &str) -> String {
    contract.map_or_else(|| name.to_owned(), |contract| format!("{contract}.{name}"))
}

fn elementary(name: &str) -> Option<Type> {
    let digits = name
        .find(|c: char| c.is_ascii_digit())
        .unwrap_or(name.len());
    Some(match name.split_at(digits) {
        ("address" | "address payable", "") => Type::Address,
        ("bool", "") => Type::Bool,
        ("string", "") => Type::String,
        ("bytes", "") => Type::Bytes,
        ("byte", "") => Type::FixedBytes(1),
        ("uint", "") => Type::Uint(256),
        ("int", "") => Type::Int(256),
        ("bytes", size) => Type::FixedBytes(size.parse().ok()?),
        ("uint", bits) => Type::Uint(bits.parse().ok()?),
        ("int", bits) => Type::Int(bits.parse().ok()?),
        _ => return None,
    })
}
