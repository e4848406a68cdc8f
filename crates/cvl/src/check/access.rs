//! Names, and the fields and entries that follow them.

use proviso_project::{Layout, StorageKind, TypeId};

use super::expr::literal;
use super::{Checked, Checker, fail, node};
use crate::ast::{self, Annotation};
use crate::typed::{Expr, ExprKind, MethodField, Place, Step};
use crate::{Diagnostic, Span, Ty};

/// What a chain of accesses has reached so far.
enum Reached {
    Value(Expr),
    Ghost {
        ghost: usize,
        keys: Vec<Expr>,
        old: bool,
    },
    Storage(Place<Expr>, TypeId),
    Balances,
    Codesizes,
    /// A contract or library that is not deployed, or a type within one.
    Namespace(String),
    Type(Ty),
}

const METHOD_FIELDS: [(&str, MethodField, Ty); 7] = [
    ("selector", MethodField::Selector, Ty::Uint(32)),
    ("isView", MethodField::IsView, Ty::Bool),
    ("isPure", MethodField::IsPure, Ty::Bool),
    ("isFallback", MethodField::IsFallback, Ty::Bool),
    ("isPayable", MethodField::IsPayable, Ty::Bool),
    (
        "numberOfArguments",
        MethodField::NumberOfArguments,
        Ty::Uint(256),
    ),
    ("contract", MethodField::Contract, Ty::Address),
];

fn no_field<'a>(
    owner: impl std::fmt::Display,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
    span: Span,
) -> Diagnostic {
    Diagnostic::new(span, format!("{owner} has no `{name}`")).suggest(name, known)
}

/// The step to a struct's member or an array's length, and the type there. A length has no stored type.
pub(super) fn member<K>(
    layout: &Layout,
    ty: TypeId,
    name: &str,
    span: Span,
) -> Checked<(Step<K>, Option<TypeId>)> {
    match &layout[ty].kind {
        StorageKind::Struct(members) => match members.iter().position(|member| member.name == name)
        {
            Some(index) => Ok((Step::Member(name.into()), Some(members[index].ty))),
            None => Err(no_field(
                &layout[ty].label,
                name,
                members.iter().map(|member| member.name.as_str()),
                span,
            )),
        },
        StorageKind::Array { .. } | StorageKind::Bytes if name == "length" => {
            Ok((Step::Length, None))
        }
        _ => Err(no_field(&layout[ty].label, name, [], span)),
    }
}

impl<'a> Checker<'a> {
    pub(super) fn access(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        let span = expr.span;
        match self.reach(expr)? {
            Reached::Value(value) => Ok(value),
            Reached::Ghost { ghost, .. } => {
                let ghost = &self.spec.ghosts[ghost];
                fail(
                    span,
                    format!("the ghost `{}` needs {} keys", ghost.name, ghost.keys.len()),
                )
            }
            Reached::Storage(place, ty) => Ok(node(
                ExprKind::Unsupported(format!(
                    "reading a whole {} from storage",
                    self.layout(&place)[ty].label
                )),
                Ty::of_stored(self.layout(&place), ty),
                span,
            )),
            Reached::Balances | Reached::Codesizes => {
                fail(span, "this needs an address in brackets")
            }
            Reached::Namespace(name) => self
                .known_contract(&name, span)
                .and(fail(span, "expected a value")),
            Reached::Type(ty) => fail(span, format!("expected a value, found the type {ty}")),
        }
    }

    pub(super) fn layout<K>(&self, place: &Place<K>) -> &'a Layout {
        self.scene.contracts()[place.contract].layout(place.transient)
    }

    /// A state variable of a contract, in storage or in transient storage.
    pub(super) fn state_variable<K>(
        &self,
        contract: usize,
        name: &str,
    ) -> Option<(Place<K>, TypeId)> {
        [false, true].into_iter().find_map(|transient| {
            let variables = &self.scene.contracts()[contract].layout(transient).variables;
            // The most derived of several private namesakes.
            let variable = variables
                .iter()
                .rposition(|variable| variable.name == name)?;
            Some((
                Place {
                    contract,
                    transient,
                    variable: name.into(),
                    steps: Vec::new(),
                },
                variables[variable].ty,
            ))
        })
    }

    pub(super) fn no_state_variable(&self, contract: usize, name: &str, span: Span) -> Diagnostic {
        let contract = &self.scene.contracts()[contract].contract;
        let variables = contract
            .storage
            .variables
            .iter()
            .chain(&contract.transient.variables)
            .map(|variable| &variable.name);
        let known = variables.chain(contract.immutables.iter().map(|immutable| &immutable.name));
        no_field(&contract.name, name, known.map(String::as_str), span)
    }

    fn reach(&mut self, expr: &ast::Expr) -> Checked<Reached> {
        let span = expr.span;
        let reached = match &expr.kind {
            ast::ExprKind::Name(name) => self.name(name, span)?,
            ast::ExprKind::TwoState(name, state) => {
                match (self.is_old(*state, span)?, self.name(name, span)?) {
                    (old, Reached::Ghost { ghost, keys, .. }) => {
                        Reached::Ghost { ghost, keys, old }
                    }
                    (true, Reached::Value(value)) => Reached::Value(before_havoc(value)),
                    (_, other) => other,
                }
            }
            ast::ExprKind::Field(base, name) => {
                let base = self.reach(base)?;
                self.field(base, name, span)?
            }
            ast::ExprKind::Index(base, key) => {
                let base = self.reach(base)?;
                self.entry(base, key, span)?
            }
            _ => Reached::Value(self.expr(expr)?),
        };
        Ok(match reached {
            Reached::Ghost { ghost, keys, old }
                if keys.len() == self.spec.ghosts[ghost].keys.len() =>
            {
                Reached::Value(self.ghost_entry(ghost, keys, old, span))
            }
            Reached::Storage(place, ty)
                if matches!(self.layout(&place)[ty].kind, StorageKind::Value(_)) =>
            {
                let ty = Ty::of_stored(self.layout(&place), ty);
                Reached::Value(node(ExprKind::Storage(place), ty, span))
            }
            unfinished => unfinished,
        })
    }

    pub(super) fn is_old(&self, state: Annotation, span: Span) -> Checked<bool> {
        match state {
            Annotation::Old | Annotation::New if self.body.two_state => {
                Ok(state == Annotation::Old)
            }
            _ => fail(
                span,
                "a ghost takes only `@old` or `@new`, and only in `havoc ... assuming`",
            ),
        }
    }

    pub(super) fn ghost_entry(&self, ghost: usize, keys: Vec<Expr>, old: bool, span: Span) -> Expr {
        let entry = node(
            ExprKind::Ghost(ghost, keys),
            self.spec.ghosts[ghost].value.clone(),
            span,
        );
        if old { before_havoc(entry) } else { entry }
    }

    fn name(&mut self, name: &str, span: Span) -> Checked<Reached> {
        let value = |kind, ty| Ok(Reached::Value(node(kind, ty, span)));
        if let Some(slot) = self.local(name) {
            return Ok(Reached::Value(self.local_expr(slot, span)));
        }
        if let Some(ghost) = self.ghost(name) {
            return Ok(Reached::Ghost {
                ghost,
                keys: Vec::new(),
                old: false,
            });
        }
        if let Some(contract) = self.contract(name) {
            return value(ExprKind::Contract(contract), Ty::Address);
        }
        if let Some((_, most)) = name
            .strip_prefix("max_")
            .and_then(Ty::elementary)
            .and_then(|ty| ty.bounds())
        {
            return Ok(Reached::Value(literal(most, span)));
        }
        match name {
            "lastReverted" => value(ExprKind::LastReverted, Ty::Bool),
            "lastStorage" => value(ExprKind::LastStorage, Ty::Storage),
            "nativeBalances" => Ok(Reached::Balances),
            "nativeCodesize" => Ok(Reached::Codesizes),
            _ if self.scene.type_names().contains(&name) => Ok(Reached::Namespace(name.into())),
            _ => {
                let locals = self
                    .body
                    .visible
                    .iter()
                    .map(|slot| self.body.frame[*slot].name.as_str());
                let ghosts = self.spec.ghosts.iter().map(|ghost| ghost.name.as_str());
                let builtin = [
                    "currentContract",
                    "lastReverted",
                    "lastStorage",
                    "max_uint256",
                    "nativeBalances",
                ];
                let known = locals
                    .chain(ghosts)
                    .chain(self.program.aliases.keys().map(String::as_str))
                    .chain(builtin);
                let error = Diagnostic::new(span, format!("`{name}` is not declared"));
                Err(match self.state_variable::<()>(0, name) {
                    Some(_) => error.help(format!(
                        "to read the state variable, write `currentContract.{name}`"
                    )),
                    None => error.suggest(name, known),
                })
            }
        }
    }

    fn field(&mut self, base: Reached, name: &str, span: Span) -> Checked<Reached> {
        let value = |kind, ty| Ok(Reached::Value(node(kind, ty, span)));
        match base {
            Reached::Value(Expr {
                kind: ExprKind::Contract(contract),
                ..
            }) => {
                let deployed = &self.scene.contracts()[contract];
                let immutables = &deployed.contract.immutables;
                if let Some((place, ty)) = self.state_variable(contract, name) {
                    Ok(Reached::Storage(place, ty))
                } else if let Some(index) = immutables
                    .iter()
                    .rposition(|immutable| immutable.name == name)
                {
                    let found = &immutables[index];
                    value(
                        ExprKind::Immutable(contract, index),
                        Ty::of_value(found.kind, found.bytes.into(), &found.label),
                    )
                } else {
                    let ty = self.scene.user_type(deployed.name(), name);
                    ty.map(Reached::Type)
                        .ok_or_else(|| self.no_state_variable(contract, name, span))
                }
            }
            Reached::Namespace(owner) => self
                .ty(&ast::Type::Qualified(owner, name.into()), span)
                .map(Reached::Type),
            Reached::Type(Ty::Enum(def)) => {
                match def.members.iter().position(|member| member == name) {
                    Some(index) => value(ExprKind::Int(index.into()), Ty::Enum(def)),
                    None => Err(no_field(
                        &def.name,
                        name,
                        def.members.iter().map(String::as_str),
                        span,
                    )),
                }
            }
            Reached::Storage(mut place, ty) => {
                let layout = self.layout(&place);
                if let (StorageKind::FixedArray { length, .. }, "length") = (&layout[ty].kind, name)
                {
                    return Ok(Reached::Value(literal(
                        length.saturating_to::<u128>().into(),
                        span,
                    )));
                }
                let (step, ty) = member(layout, ty, name, span)?;
                place.steps.push(step);
                match ty {
                    Some(ty) => Ok(Reached::Storage(place, ty)),
                    None => value(ExprKind::Storage(place), Ty::Uint(256)),
                }
            }
            Reached::Value(base) => match base.ty.clone() {
                Ty::Struct(def) => match def.fields.iter().position(|(field, _)| field == name) {
                    Some(index) => value(
                        ExprKind::Member(base.into(), index),
                        def.fields[index].1.clone(),
                    ),
                    None => Err(no_field(
                        &def.name,
                        name,
                        def.fields.iter().map(|(field, _)| field.as_str()),
                        span,
                    )),
                },
                Ty::Array(..) | Ty::Bytes | Ty::String if name == "length" => {
                    value(ExprKind::Length(base.into()), Ty::Uint(256))
                }
                Ty::Method => match METHOD_FIELDS.into_iter().find(|(known, ..)| *known == name) {
                    Some((_, field, ty)) => value(ExprKind::MethodField(base.into(), field), ty),
                    None => Err(no_field(
                        "a method",
                        name,
                        METHOD_FIELDS.map(|(known, ..)| known),
                        span,
                    )),
                },
                other => Err(no_field(other, name, [], span)),
            },
            _ => Err(no_field("this", name, [], span)),
        }
    }

    fn entry(&mut self, base: Reached, key: &ast::Expr, span: Span) -> Checked<Reached> {
        const WORD: Ty = Ty::Uint(256);
        let value = |kind, ty| Ok(Reached::Value(node(kind, ty, span)));
        match base {
            Reached::Ghost {
                ghost,
                mut keys,
                old,
            } => {
                let ty = self.spec.ghosts[ghost].keys[keys.len()].clone();
                keys.push(self.expect(key, &ty)?);
                Ok(Reached::Ghost { ghost, keys, old })
            }
            Reached::Balances => value(
                ExprKind::NativeBalance(self.expect(key, &Ty::Address)?.into()),
                WORD,
            ),
            Reached::Codesizes => value(
                ExprKind::NativeCodesize(self.expect(key, &Ty::Address)?.into()),
                WORD,
            ),
            Reached::Storage(mut place, ty) => {
                let layout = self.layout(&place);
                let (step, ty) = match layout[ty].kind {
                    StorageKind::Mapping {
                        key: key_type,
                        value,
                    } => (
                        Step::Key(self.expect(key, &Ty::of_stored(layout, key_type))?),
                        value,
                    ),
                    StorageKind::Array { element } | StorageKind::FixedArray { element, .. } => {
                        (Step::Index(self.expect(key, &WORD)?), element)
                    }
                    _ => return fail(span, format!("{} has no entries", layout[ty].label)),
                };
                place.steps.push(step);
                Ok(Reached::Storage(place, ty))
            }
            Reached::Value(base) => {
                let element = match &base.ty {
                    Ty::Array(element, _) => Ty::clone(element),
                    Ty::Bytes | Ty::String => Ty::FixedBytes(1),
                    other => return fail(span, format!("{other} has no entries")),
                };
                value(
                    ExprKind::Element(base.into(), self.expect(key, &Ty::Mathint)?.into()),
                    element,
                )
            }
            _ => fail(span, "this has no entries"),
        }
    }
}

fn before_havoc(value: Expr) -> Expr {
    let (ty, span) = (value.ty.clone(), value.span);
    node(ExprKind::Old(value.into()), ty, span)
}
