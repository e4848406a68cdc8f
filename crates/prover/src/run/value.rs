//! CVL values.

use std::sync::Arc;

use proviso_cvl::{Method, Ty};
use proviso_evm::abi::{self, DynSolType};
use proviso_evm::{Join, State, World};
use proviso_smt::{Interval, Term};

#[derive(Clone)]
pub(super) enum Value {
    /// Anything that Solidity has too, and an `env` as nested tuples. A Boolean is zero or one.
    Data(abi::Value),
    Method(Arc<Method>),
    /// A number that tells one `calldataarg` from another. Its contents are made when it is used.
    Calldata(usize),
    Snapshot(World),
    /// The results of a call, unless there is exactly one.
    Results(Vec<Value>),
}

impl Value {
    pub const VOID: Value = Value::Results(Vec::new());

    pub fn of_results(mut results: Vec<Value>) -> Value {
        if results.len() == 1 {
            results.remove(0)
        } else {
            Value::Results(results)
        }
    }

    pub fn into_results(self) -> Vec<Value> {
        match self {
            Value::Results(results) => results,
            one => vec![one],
        }
    }

    pub fn data(self) -> abi::Value {
        match self {
            Value::Data(data) => data,
            _ => unreachable!("the type checker allows only data here"),
        }
    }

    pub fn word(self) -> Term {
        word(&self.data())
    }

    /// The value of two merged paths. `None` if they cannot be one.
    pub fn merge(join: &Join, merged: &mut State, first: Value, second: Value) -> Option<Value> {
        Some(match (first, second) {
            (Value::Data(abi::Value::Word(first)), Value::Data(abi::Value::Word(second))) => {
                join.value(merged, first, second).into()
            }
            (Value::Data(first), Value::Data(second)) => {
                Value::Data(abi::Value::choose(join.selector, &first, &second))
            }
            (Value::Snapshot(first), Value::Snapshot(second)) => {
                Value::Snapshot(first.merge(join.selector, &second))
            }
            (Value::Method(first), Value::Method(second)) if first == second => {
                Value::Method(first)
            }
            (Value::Calldata(first), Value::Calldata(second)) if first == second => {
                Value::Calldata(first)
            }
            (Value::Results(first), Value::Results(second)) if first.len() == second.len() => {
                Value::Results(
                    first
                        .into_iter()
                        .zip(second)
                        .map(|(a, b)| Value::merge(join, merged, a, b))
                        .collect::<Option<_>>()?,
                )
            }
            _ => return None,
        })
    }
}

impl From<Term> for Value {
    fn from(term: Term) -> Value {
        Value::Data(abi::Value::Word(if term.is_bool() {
            term.flag()
        } else {
            term
        }))
    }
}

pub(super) fn word(value: &abi::Value) -> Term {
    value
        .as_word()
        .expect("the type checker allows only a scalar here")
}

pub(super) fn member(value: &abi::Value, index: usize) -> &abi::Value {
    match value {
        abi::Value::Tuple(members) => &members[index],
        _ => unreachable!("the type checker allows only a struct here"),
    }
}

pub(super) fn truth(flag: Term) -> Term {
    !flag.equals(Term::from(0))
}

/// The values of a scalar type. Those of a short `bytesN` are spread thinly over it.
pub(super) fn range(ty: &Ty) -> Interval {
    match ty {
        Ty::Bool => Interval::unsigned(1),
        Ty::FixedBytes(_) => Interval::unsigned(256),
        _ => ty
            .bounds()
            .map_or(Interval::ALL, |(low, high)| Interval::new(low, high)),
    }
}

/// The range to draw an unknown scalar from, and the bits to shift it up by.
pub(super) fn dense_range(ty: &Ty) -> (Interval, u32) {
    match ty {
        Ty::FixedBytes(bytes) => (Interval::unsigned(8 * bytes), 256 - 8 * bytes),
        _ => (range(ty), 0),
    }
}

/// `None` for a type that has no ABI encoding.
pub(super) fn abi_type(ty: &Ty) -> Option<DynSolType> {
    Some(match ty {
        Ty::Bool => DynSolType::Bool,
        Ty::Uint(bits) => DynSolType::Uint(*bits as usize),
        Ty::Int(bits) => DynSolType::Int(*bits as usize),
        Ty::Enum(_) => DynSolType::Uint(8),
        Ty::Address => DynSolType::Address,
        Ty::FixedBytes(bytes) => DynSolType::FixedBytes(*bytes as usize),
        Ty::Bytes => DynSolType::Bytes,
        Ty::String => DynSolType::String,
        Ty::Array(element, None) => DynSolType::Array(abi_type(element)?.into()),
        Ty::Array(element, Some(length)) => {
            DynSolType::FixedArray(abi_type(element)?.into(), *length)
        }
        Ty::Struct(def) => DynSolType::Tuple(
            def.fields
                .iter()
                .map(|(_, ty)| abi_type(ty))
                .collect::<Option<_>>()?,
        ),
        Ty::Opaque(name) if name == "function" => DynSolType::Function,
        _ => return None,
    })
}
