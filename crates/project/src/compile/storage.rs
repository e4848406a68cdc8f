//! Lays types out in storage by Solidity's rules.
//!
//! solc reports where declared variables are, but nothing about a struct that is reached only
//! through assembly, so every type is laid out here and the tests compare the result with solc's.

use std::collections::HashMap;

use alloy_primitives::U256;
use serde::Deserialize;

use crate::ast::{Ast, Node, NodeId, Type, UserKind};
use crate::{Layout, StorageKind, StorageType, TypeId, ValueKind, Variable};

const SLOT_BYTES: U256 = U256::from_limbs([32, 0, 0, 0]);

/// Where solc put a declared variable.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Placed {
    ast_id: NodeId,
    slot: U256,
    offset: u8,
}

#[derive(Default)]
pub(super) struct LayoutBuilder<'a> {
    layout: Layout,
    ids: HashMap<(Type, String), TypeId>,
    /// Mappings and dynamic arrays whose contents are not laid out yet. Only they can lead back
    /// to the struct that holds them, and their own size does not depend on it.
    deferred: Vec<(TypeId, Node<'a>)>,
}

impl<'a> LayoutBuilder<'a> {
    pub fn add_placed(&mut self, ast: &'a Ast, variables: &[Placed]) -> Result<(), String> {
        for placed in variables {
            let node = ast
                .node(placed.ast_id)
                .ok_or("a variable is not in the syntax tree")?;
            let ty = self.type_of(part(node, "typeName")?)?;
            self.add(node.name(), placed.slot, placed.offset, ty)?;
        }
        Ok(())
    }

    /// Packs the variables from slot 0.
    pub fn add_in_order(
        &mut self,
        variables: impl Iterator<Item = Node<'a>>,
    ) -> Result<(), String> {
        let (variables, _) = self.pack(variables)?;
        self.layout.variables.extend(variables);
        self.complete()
    }

    pub fn add_struct(
        &mut self,
        name: &str,
        slot: U256,
        definition: Node<'a>,
    ) -> Result<(), String> {
        let ty = self.structure(definition)?;
        self.add(name, slot, 0, ty)
    }

    pub fn variables(&self) -> &[Variable] {
        &self.layout.variables
    }

    pub fn finish(self) -> Layout {
        self.layout
    }

    fn add(&mut self, name: &str, slot: U256, offset: u8, ty: TypeId) -> Result<(), String> {
        let name = name.to_owned();
        self.layout.variables.push(Variable {
            name,
            slot,
            offset,
            ty,
        });
        self.complete()
    }

    fn complete(&mut self) -> Result<(), String> {
        while let Some((id, name)) = self.deferred.pop() {
            self.layout.types[id.0].kind = match name.child("baseType") {
                Some(element) => StorageKind::Array {
                    element: self.type_of(element)?,
                },
                None => StorageKind::Mapping {
                    key: self.type_of(part(name, "keyType")?)?,
                    value: self.type_of(part(name, "valueType")?)?,
                },
            };
        }
        Ok(())
    }

    fn type_of(&mut self, name: Node<'a>) -> Result<TypeId, String> {
        if let Some(definition) = name
            .declaration()
            .filter(|node| node.is("StructDefinition"))
        {
            return self.structure(definition);
        }
        let unsupported = || format!("the type `{}` is not supported", name.text());
        let key = (name.ty().ok_or_else(unsupported)?, label(name));
        if let Some(&id) = self.ids.get(&key) {
            return Ok(id);
        }
        let (kind, bytes) = match &key.0 {
            Type::Bytes | Type::String => (StorageKind::Bytes, SLOT_BYTES),
            Type::Mapping { .. } | Type::Array { length: None, .. } => {
                self.deferred.push((TypeId(self.layout.types.len()), name));
                (StorageKind::Bytes, SLOT_BYTES)
            }
            &Type::Array {
                length: Some(length),
                ..
            } => {
                let element = self.type_of(part(name, "baseType")?)?;
                let size = self.layout[element].bytes;
                let slots = match SLOT_BYTES / size {
                    U256::ZERO => length.saturating_mul(size / SLOT_BYTES),
                    per_slot => length.div_ceil(per_slot),
                };
                (
                    StorageKind::FixedArray { element, length },
                    slots.checked_mul(SLOT_BYTES).ok_or_else(unsupported)?,
                )
            }
            value => {
                let (kind, bytes) = value_kind(name.ast(), value).ok_or_else(unsupported)?;
                (StorageKind::Value(kind), U256::from(bytes))
            }
        };
        Ok(self.intern(key, bytes, kind))
    }

    fn structure(&mut self, definition: Node<'a>) -> Result<TypeId, String> {
        let name = definition.qualified_name();
        let label = format!("struct {name}");
        let key = (
            Type::User {
                id: definition.id(),
                name,
            },
            label,
        );
        if let Some(&id) = self.ids.get(&key) {
            return Ok(id);
        }
        let (members, slots) = self.pack(definition.list("members"))?;
        let bytes = slots
            .max(U256::ONE)
            .checked_mul(SLOT_BYTES)
            .ok_or("a struct is too large")?;
        Ok(self.intern(key, bytes, StorageKind::Struct(members)))
    }

    /// The variables with their places, and the slots that they take.
    fn pack(
        &mut self,
        declarations: impl Iterator<Item = Node<'a>>,
    ) -> Result<(Vec<Variable>, U256), String> {
        let mut variables = Vec::new();
        let (mut slot, mut offset) = (U256::ZERO, 0u8);
        for declaration in declarations {
            let ty = self.type_of(part(declaration, "typeName")?)?;
            let bytes = self.layout[ty].bytes;
            if offset > 0 && bytes > U256::from(32 - offset) {
                (slot, offset) = (slot + U256::ONE, 0);
            }
            let name = declaration.name().to_owned();
            variables.push(Variable {
                name,
                slot,
                offset,
                ty,
            });
            // Structs and arrays are whole slots, so what follows one starts a new slot.
            if bytes < SLOT_BYTES {
                offset += bytes.to::<u8>();
            } else {
                slot = slot.saturating_add(bytes / SLOT_BYTES);
            }
        }
        Ok((variables, slot.saturating_add(U256::from(offset > 0))))
    }

    fn intern(&mut self, key: (Type, String), bytes: U256, kind: StorageKind) -> TypeId {
        let id = TypeId(self.layout.types.len());
        let label = key.1.clone();
        self.layout.types.push(StorageType { label, bytes, kind });
        self.ids.insert(key, id);
        id
    }
}

/// How a value type is read, and its size in bytes.
pub(super) fn value_kind(ast: &Ast, ty: &Type) -> Option<(ValueKind, u8)> {
    Some(match *ty {
        Type::Uint(bits) => (ValueKind::Uint, u8::try_from(bits / 8).ok()?),
        Type::Int(bits) => (ValueKind::Int, u8::try_from(bits / 8).ok()?),
        Type::Bool => (ValueKind::Bool, 1),
        Type::Address | Type::Contract(_) => (ValueKind::Address, 20),
        Type::FixedBytes(bytes) => (ValueKind::FixedBytes, bytes),
        Type::Function { external } => (ValueKind::Function, if external { 24 } else { 8 }),
        Type::User { id, .. } => match ast.user_type(id)?.kind {
            UserKind::Value(underlying) => value_kind(ast, &underlying)?,
            UserKind::Enum(names) => {
                let members = u16::try_from(names.len()).ok()?;
                (
                    ValueKind::Enum { members },
                    if members > 256 { 2 } else { 1 },
                )
            }
            UserKind::Struct(_) => return None,
        },
        Type::Bytes | Type::String | Type::Array { .. } | Type::Mapping { .. } => return None,
    })
}

fn part<'a>(node: Node<'a>, key: &str) -> Result<Node<'a>, String> {
    node.child(key)
        .ok_or_else(|| format!("`{}` has no {key}", node.text()))
}

/// The type as solc's own layout names it. Old compilers add a data location in the syntax tree.
fn label(name: Node) -> String {
    name.type_string()
        .replace(" storage ref", "")
        .replace(" storage pointer", "")
}
