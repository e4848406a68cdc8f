//! The value types that a property can speak of.

use alloy_primitives::U256;
use proviso_project::ValueKind;
use proviso_smt::{BigInt, Interval, from_word, power_of_two};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Sort {
    Uint(u32),
    Int(u32),
    Bool,
    Address,
    Bytes32,
    /// Its CVL name, and how many members it has.
    Enum(String, u16),
    /// An integer of any size.
    Math,
}

impl Sort {
    /// `label` is the Solidity type, and `contract` qualifies a type declared outside any contract.
    pub fn of(kind: ValueKind, bytes: u32, label: &str, contract: &str) -> Option<Self> {
        Some(match kind {
            ValueKind::Uint => Self::Uint(bytes * 8),
            ValueKind::Int => Self::Int(bytes * 8),
            ValueKind::Bool => Self::Bool,
            ValueKind::Address => Self::Address,
            ValueKind::FixedBytes if bytes == 32 => Self::Bytes32,
            ValueKind::Enum { members } => Self::Enum(qualified(label, contract), members),
            ValueKind::FixedBytes | ValueKind::Function => return None,
        })
    }

    pub fn bits(&self) -> u32 {
        match self {
            Self::Uint(bits) | Self::Int(bits) => *bits,
            Self::Bool | Self::Enum(..) => 8,
            Self::Address => 160,
            Self::Bytes32 | Self::Math => 256,
        }
    }

    pub fn range(&self) -> Interval {
        match self {
            Self::Int(bits) => Interval::signed(*bits),
            Self::Bool => Interval::unsigned(1),
            Self::Enum(_, members) => Interval::new(0, (*members).max(2) - 1),
            Self::Math => Interval::ALL,
            _ => Interval::unsigned(self.bits()),
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Uint(_) | Self::Int(_) | Self::Math)
    }

    pub fn is_unsigned(&self) -> bool {
        matches!(self, Self::Uint(_))
    }

    pub fn is_flag(&self) -> bool {
        matches!(self, Self::Bool | Self::Enum(..))
    }

    /// The value in the low bits of a word.
    pub fn read(&self, word: U256) -> BigInt {
        let bits = self.bits() as usize;
        let value = from_word(word << (256 - bits) >> (256 - bits));
        match self {
            Self::Int(_) if word.bit(bits - 1) => value - power_of_two(self.bits()),
            _ => value,
        }
    }

    pub fn cvl(&self) -> String {
        match self {
            Self::Uint(bits) => format!("uint{bits}"),
            Self::Int(bits) => format!("int{bits}"),
            Self::Bool => "bool".into(),
            Self::Address => "address".into(),
            Self::Bytes32 => "bytes32".into(),
            Self::Enum(name, _) => name.clone(),
            Self::Math => "mathint".into(),
        }
    }
}

/// CVL names a user's type through a contract, even one that is declared at file level.
pub fn qualified(label: &str, contract: &str) -> String {
    let name = label
        .trim_start_matches("enum ")
        .trim_start_matches("struct ");
    if name.contains('.') {
        name.into()
    } else {
        format!("{contract}.{name}")
    }
}
