//! Solidity's declared types as CVL types.

use std::sync::Arc;

use proviso_cvl::{EnumType, StructType, Ty};
use proviso_project::Build;
use proviso_project::ast::{Ast, Node, NodeId, Type, UserKind, UserType, Visibility};

/// Every contract, library or interface of that name.
pub(super) fn definitions<'a>(
    builds: &'a [Arc<Build>],
    contract: &str,
) -> impl Iterator<Item = Node<'a>> {
    builds
        .iter()
        .flat_map(|build| build.ast().contracts())
        .filter(move |definition| definition.name() == contract)
}

pub(super) fn user_type(builds: &[Arc<Build>], contract: &str, name: &str) -> Option<Ty> {
    definitions(builds, contract).find_map(|definition| {
        let found = definition.visible_types().remove(name)?;
        Some(defined(definition.ast(), &found, &mut Vec::new()))
    })
}

/// Whether `msg.data` occurs in a function that is an entry point or that something names.
pub(super) fn uses_msg_data(ast: &Ast) -> bool {
    let mentioning = |word: &str| {
        ast.sources()
            .filter(|source| source.text.contains(word))
            .filter_map(|source| ast.unit(&source.name))
            .collect::<Vec<_>>()
    };
    let is_called = |function: Node| {
        let names_it = |node: Node| {
            node.declaration()
                .is_some_and(|declared| declared.id() == function.id())
        };
        matches!(
            function.visibility(),
            Visibility::External | Visibility::Public
        ) || mentioning(function.name())
            .into_iter()
            .flat_map(Node::descendants)
            .any(names_it)
    };
    let uses = mentioning("msg.data")
        .into_iter()
        .flat_map(Node::descendants);
    uses.filter(|node| node.is("MemberAccess") && node.text() == "msg.data")
        .any(|node| node.enclosing("FunctionDefinition").is_none_or(is_called))
}

pub(super) fn cvl_type(ast: &Ast, ty: &Type) -> Ty {
    convert(ast, ty, &mut Vec::new())
}

/// `around` holds the structs being converted, since one may contain itself.
fn convert(ast: &Ast, ty: &Type, around: &mut Vec<NodeId>) -> Ty {
    match ty {
        Type::Uint(bits) => Ty::Uint(u32::from(*bits)),
        Type::Int(bits) => Ty::Int(u32::from(*bits)),
        Type::Bool => Ty::Bool,
        Type::Address | Type::Contract(_) => Ty::Address,
        Type::FixedBytes(bytes) => Ty::FixedBytes(u32::from(*bytes)),
        Type::Bytes => Ty::Bytes,
        Type::String => Ty::String,
        Type::Array { element, length } => Ty::Array(
            convert(ast, element, around).into(),
            length.map(|length| length.saturating_to()),
        ),
        Type::Mapping { key, value } => Ty::Mapping(
            convert(ast, key, around).into(),
            convert(ast, value, around).into(),
        ),
        Type::Function { .. } => Ty::Opaque("function".into()),
        Type::User { id, name } => match ast.user_type(*id).filter(|_| !around.contains(id)) {
            Some(definition) => defined(ast, &definition, around),
            None => Ty::Opaque(name.clone()),
        },
    }
}

fn defined(ast: &Ast, definition: &UserType, around: &mut Vec<NodeId>) -> Ty {
    let name = definition.qualified_name();
    match &definition.kind {
        UserKind::Value(underlying) => convert(ast, underlying, around),
        UserKind::Enum(members) => Ty::Enum(Arc::new(EnumType {
            name,
            members: members.clone(),
        })),
        UserKind::Struct(members) => {
            around.push(definition.id);
            let fields = members
                .iter()
                .map(|member| (member.name.clone(), convert(ast, &member.ty, around)))
                .collect();
            around.pop();
            Ty::Struct(Arc::new(StructType { name, fields }))
        }
    }
}
