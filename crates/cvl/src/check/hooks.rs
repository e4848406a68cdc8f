//! Hook patterns.

use std::mem::take;

use alloy_primitives::U256;
use num_bigint::BigUint;
use proviso_project::{Layout, StorageKind, TypeId, Variable};

use super::access::member;
use super::{Checked, Checker, fail};
use crate::ast::{self, HookPattern, PathStep};
use crate::typed::{Hook, Place, Slot, Step, Trigger};
use crate::{Diagnostic, Span, Ty};

/// Name, opcode, operands and results.
#[rustfmt::skip]
const OPCODES: [(&str, u8, usize, usize); 41] = [
    ("ADDRESS", 0x30, 0, 1), ("BALANCE", 0x31, 1, 1), ("ORIGIN", 0x32, 0, 1), ("CALLER", 0x33, 0, 1),
    ("CALLVALUE", 0x34, 0, 1), ("CODESIZE", 0x38, 0, 1), ("CODECOPY", 0x39, 3, 0), ("GASPRICE", 0x3a, 0, 1),
    ("EXTCODESIZE", 0x3b, 1, 1), ("EXTCODECOPY", 0x3c, 4, 0), ("EXTCODEHASH", 0x3f, 1, 1), ("BLOCKHASH", 0x40, 1, 1),
    ("COINBASE", 0x41, 0, 1), ("TIMESTAMP", 0x42, 0, 1), ("NUMBER", 0x43, 0, 1), ("DIFFICULTY", 0x44, 0, 1),
    ("GASLIMIT", 0x45, 0, 1), ("CHAINID", 0x46, 0, 1), ("SELFBALANCE", 0x47, 0, 1), ("BASEFEE", 0x48, 0, 1),
    ("BLOBHASH", 0x49, 1, 1), ("BLOBBASEFEE", 0x4a, 0, 1), ("ALL_SLOAD", 0x54, 1, 1), ("ALL_SSTORE", 0x55, 2, 0),
    ("MSIZE", 0x59, 0, 1), ("GAS", 0x5a, 0, 1), ("ALL_TLOAD", 0x5c, 1, 1), ("ALL_TSTORE", 0x5d, 2, 0),
    ("LOG0", 0xa0, 2, 0), ("LOG1", 0xa1, 3, 0), ("LOG2", 0xa2, 4, 0), ("LOG3", 0xa3, 5, 0), ("LOG4", 0xa4, 6, 0),
    ("CREATE1", 0xf0, 3, 1), ("CALL", 0xf1, 7, 1), ("CALLCODE", 0xf2, 7, 1), ("DELEGATECALL", 0xf4, 6, 1),
    ("CREATE2", 0xf5, 4, 1), ("STATICCALL", 0xfa, 6, 1), ("REVERT", 0xfd, 2, 0), ("SELFDESTRUCT", 0xff, 1, 0),
];

/// The member that covers a byte offset, and how far into it the offset lies.
fn covering(layout: &Layout, members: &[Variable], offset: &BigUint) -> Option<(usize, BigUint)> {
    let big = |word: U256| BigUint::from_bytes_be(&word.to_be_bytes::<32>());
    members.iter().enumerate().find_map(|(index, member)| {
        let start = big(member.slot) * 32u8 + member.offset;
        (start <= *offset && offset - &start < big(layout[member.ty].bytes))
            .then(|| (index, offset - start))
    })
}

/// Goes down through structs to whatever starts `offset` bytes into `ty`.
fn descend(
    layout: &Layout,
    steps: &mut Vec<Step<Slot>>,
    mut ty: TypeId,
    mut offset: BigUint,
) -> Option<TypeId> {
    while let StorageKind::Struct(members) = &layout[ty].kind {
        let (index, rest) = covering(layout, members, &offset)?;
        steps.push(Step::Member(members[index].name.clone()));
        (ty, offset) = (members[index].ty, rest);
    }
    (offset == BigUint::ZERO).then_some(ty)
}

impl Checker<'_> {
    pub(super) fn hook(&mut self, hook: &ast::Hook, span: Span) -> Checked<Hook> {
        self.bind("executingContract", Ty::Address);
        self.bind("selector", Ty::Uint(32));
        self.bind("pc", Ty::Uint(16));
        let trigger = match &hook.pattern {
            HookPattern::Load {
                transient,
                value,
                path,
            } => self.storage_trigger(*transient, path, value, None, span)?,
            HookPattern::Store {
                transient,
                path,
                value,
                old,
            } => self.storage_trigger(*transient, path, value, Some(old), span)?,
            HookPattern::Opcode {
                name,
                params,
                result,
            } => {
                let Some(&(_, opcode, operands, results)) =
                    OPCODES.iter().find(|entry| entry.0 == name)
                else {
                    let known = OPCODES
                        .iter()
                        .map(|entry| entry.0)
                        .chain(["Sload", "Sstore", "Tload", "Tstore"]);
                    return Err(Diagnostic::new(span, format!("there is no hook `{name}`"))
                        .suggest(name, known));
                };
                if (params.len(), result.iter().len()) != (operands, results) {
                    return fail(
                        span,
                        format!("a `{name}` hook has {operands} parameters and {results} results"),
                    );
                }
                let words = params
                    .iter()
                    .chain(result)
                    .map(|param| self.declare(param))
                    .collect::<Checked<_>>()?;
                Trigger::Opcode { opcode, words }
            }
        };
        let body = match trigger {
            Trigger::Unsupported { .. } => Vec::new(),
            _ => self.block(&hook.body)?,
        };
        Ok(Hook {
            trigger,
            frame: take(&mut self.body.frame),
            body,
            span,
        })
    }

    /// `old` is `None` for a load.
    fn storage_trigger(
        &mut self,
        transient: bool,
        path: &[PathStep],
        value: &ast::Param,
        old: Option<&Option<ast::Param>>,
        span: Span,
    ) -> Checked<Trigger> {
        let (contract, path) = match path {
            [PathStep::Name(name), rest @ ..]
                if matches!(rest.first(), Some(PathStep::Name(_) | PathStep::Slot(_))) =>
            {
                self.contract(name)
                    .map_or((0, path), |contract| (contract, rest))
            }
            _ => (0, path),
        };

        let found = self.hook_place(contract, transient, path, span)?;
        let raw = path
            .iter()
            .any(|step| matches!(step, PathStep::Slot(_) | PathStep::Offset(_)));
        let mut matches = true;
        for param in [value].into_iter().chain(old.into_iter().flatten()) {
            let declared = self.ty(&param.ty, param.span)?;
            match &found {
                Some((_, stored)) if !stored.fits(&declared) && raw => matches = false,
                Some((_, stored)) if !stored.fits(&declared) => {
                    return fail(
                        param.span,
                        format!("the stored value is {stored}, not {declared}"),
                    );
                }
                _ => {}
            }
        }
        let value = self.declare(value)?;
        let old = old
            .map(|old| old.as_ref().map(|old| self.declare(old)).transpose())
            .transpose()?;
        Ok(match (found.filter(|_| matches), old) {
            (Some((place, _)), None) => Trigger::Load { place, value },
            (Some((place, _)), Some(old)) => Trigger::Store { place, value, old },
            (None, _) => Trigger::Unsupported { contract },
        })
    }

    /// `None` when raw slots and offsets lead to no declared value.
    fn hook_place(
        &mut self,
        contract: usize,
        transient: bool,
        path: &[PathStep],
        span: Span,
    ) -> Checked<Option<(Place<Slot>, Ty)>> {
        let layout = self.scene.contracts()[contract].layout(transient);
        let (variable, mut offset, rest) = match path {
            [PathStep::Name(name), rest @ ..] => match layout
                .variables
                .iter()
                .rposition(|variable| variable.name == *name)
            {
                Some(variable) => (variable, BigUint::ZERO, rest),
                None => return Err(self.no_state_variable(contract, name, span)),
            },
            [PathStep::Slot(slot), rest @ ..] => {
                let (extra, rest) = match rest {
                    [PathStep::Offset(bytes), rest @ ..] => (bytes.clone(), rest),
                    _ => (BigUint::ZERO, rest),
                };
                let Some((variable, offset)) =
                    covering(layout, &layout.variables, &(slot * 32u8 + extra))
                else {
                    return Ok(None);
                };
                (variable, offset, rest)
            }
            _ => return fail(span, "a storage path starts with a variable or `(slot n)`"),
        };
        let mut place = Place {
            contract,
            transient,
            variable: layout.variables[variable].name.clone(),
            steps: Vec::new(),
        };
        let mut ty = layout.variables[variable].ty;
        for (position, step) in rest.iter().enumerate() {
            match step {
                PathStep::Offset(bytes) => offset += bytes,
                PathStep::Slot(_) => return fail(span, "`(slot n)` can only start a path"),
                PathStep::Name(name) => {
                    let (step, inner) = member(layout, ty, name, span)?;
                    place.steps.push(step);
                    match inner {
                        Some(inner) => ty = inner,
                        None if position + 1 == rest.len() => {
                            return Ok(Some((place, Ty::Uint(256))));
                        }
                        None => return fail(span, "nothing can follow `length`"),
                    }
                }
                PathStep::Key(param) | PathStep::Index(param) => {
                    let Some(container) = descend(layout, &mut place.steps, ty, take(&mut offset))
                    else {
                        return Ok(None);
                    };
                    let slot = self.declare(param)?;
                    let (step, key, inner) = match (&layout[container].kind, step) {
                        (StorageKind::Mapping { key, value }, PathStep::Key(_)) => {
                            (Step::Key(slot), Ty::of_stored(layout, *key), value)
                        }
                        (
                            StorageKind::Array { element }
                            | StorageKind::FixedArray { element, .. },
                            PathStep::Index(_),
                        ) => (Step::Index(slot), Ty::Uint(256), element),
                        _ => {
                            return fail(
                                param.span,
                                format!("this does not index {}", layout[container].label),
                            );
                        }
                    };
                    if !key.fits(&self.body.frame[slot].ty) {
                        return fail(param.span, format!("the key is {key}"));
                    }
                    place.steps.push(step);
                    ty = *inner;
                }
            }
        }
        Ok(
            descend(layout, &mut place.steps, ty, offset).and_then(|leaf| {
                match layout[leaf].kind {
                    StorageKind::Value(_) => Some((place, Ty::of_stored(layout, leaf))),
                    StorageKind::Array { .. } => {
                        place.steps.push(Step::Length);
                        Some((place, Ty::Uint(256)))
                    }
                    _ => None,
                }
            }),
        )
    }
}
