//! The types of CVL values. A value never changes when it is widened to a supertype.

use std::fmt::{self, Display, Formatter};
use std::sync::{Arc, LazyLock};

use num_bigint::BigInt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ty {
    Bool,
    /// By width in bits.
    Uint(u32),
    Int(u32),
    Mathint,
    /// A constant, which fits every type whose range holds it.
    Literal(BigInt),
    Address,
    /// By width in bytes. The value is a word, with those bytes at its high end.
    FixedBytes(u32),
    Enum(Arc<EnumType>),
    Bytes,
    String,
    Array(Arc<Ty>, Option<usize>),
    Struct(Arc<StructType>),
    /// What a call returns, unless that is exactly one value.
    Tuple(Vec<Ty>),
    Mapping(Arc<Ty>, Arc<Ty>),
    Sort(String),
    Method,
    CalldataArg,
    Storage,
    /// A Solidity type that has no CVL values, such as a function type.
    Opaque(String),
}

#[derive(Debug, PartialEq, Eq)]
pub struct EnumType {
    pub name: String,
    pub members: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct StructType {
    pub name: String,
    pub fields: Vec<(String, Ty)>,
}

static ENV: LazyLock<Ty> = LazyLock::new(|| {
    const WORD: Ty = Ty::Uint(256);
    let record = |name: &str, fields: &[(&str, Ty)]| {
        let fields = fields
            .iter()
            .map(|(name, ty)| (name.to_string(), ty.clone()))
            .collect();
        Ty::Struct(Arc::new(StructType {
            name: name.into(),
            fields,
        }))
    };
    let block = [
        ("number", WORD),
        ("timestamp", WORD),
        ("basefee", WORD),
        ("blobbasefee", WORD),
        ("coinbase", Ty::Address),
        ("difficulty", WORD),
        ("gaslimit", WORD),
    ];
    let msg = record("env.msg", &[("sender", Ty::Address), ("value", WORD)]);
    record(
        "env",
        &[
            ("msg", msg),
            ("tx", record("env.tx", &[("origin", Ty::Address)])),
            ("block", record("env.block", &block)),
        ],
    )
});

impl Ty {
    pub const VOID: Ty = Ty::Tuple(Vec::new());

    pub fn env() -> Ty {
        ENV.clone()
    }

    /// A type that Solidity and CVL both spell in one word.
    pub fn elementary(name: &str) -> Option<Ty> {
        let sized = |prefix: &str, step: u32, most: u32| {
            let size = name
                .strip_prefix(prefix)
                .filter(|digits| !digits.starts_with('0'))?
                .parse()
                .ok()?;
            (size % step == 0 && size <= most).then_some(size)
        };
        Some(match name {
            "bool" => Ty::Bool,
            "uint" => Ty::Uint(256),
            "int" => Ty::Int(256),
            "address" => Ty::Address,
            "byte" => Ty::FixedBytes(1),
            "bytes" => Ty::Bytes,
            "string" => Ty::String,
            _ => (sized("uint", 8, 256).map(Ty::Uint))
                .or(sized("int", 8, 256).map(Ty::Int))
                .or(sized("bytes", 1, 32).map(Ty::FixedBytes))?,
        })
    }

    /// The type of a list of results.
    pub fn of_results(mut results: Vec<Ty>) -> Ty {
        if results.len() == 1 {
            results.remove(0)
        } else {
            Ty::Tuple(results)
        }
    }

    pub fn results(&self) -> &[Ty] {
        match self {
            Ty::Tuple(results) => results,
            one => std::slice::from_ref(one),
        }
    }

    /// The least and greatest value of a bounded number, an address or an enum.
    pub fn bounds(&self) -> Option<(BigInt, BigInt)> {
        let power = |exponent: u32| BigInt::from(1) << exponent;
        Some(match self {
            Ty::Uint(bits) => (BigInt::ZERO, power(*bits) - 1),
            Ty::Int(bits) => (-power(bits - 1), power(bits - 1) - 1),
            Ty::Address => (BigInt::ZERO, power(160) - 1),
            Ty::Enum(def) => (BigInt::ZERO, BigInt::from(def.members.len()) - 1),
            Ty::Literal(value) => (value.clone(), value.clone()),
            _ => return None,
        })
    }

    pub fn is_integer(&self) -> bool {
        matches!(
            self,
            Ty::Uint(_) | Ty::Int(_) | Ty::Mathint | Ty::Literal(_)
        )
    }

    /// Whether its values compare as numbers.
    pub fn is_numeric(&self) -> bool {
        self.is_integer() || matches!(self, Ty::Address | Ty::Enum(_))
    }

    pub fn is_scalar(&self) -> bool {
        self.is_numeric() || matches!(self, Ty::Bool | Ty::FixedBytes(_) | Ty::Sort(_))
    }

    pub fn is_signed(&self) -> bool {
        self.bounds().is_some_and(|(low, _)| low < BigInt::ZERO)
    }

    /// Whether every value of this type is a value of `wider`.
    pub fn fits(&self, wider: &Ty) -> bool {
        match (self, wider) {
            (_, Ty::Mathint) => self.is_integer() || matches!(self, Ty::Enum(_)),
            (Ty::Uint(_) | Ty::Int(_) | Ty::Literal(_) | Ty::Enum(_), Ty::Uint(_) | Ty::Int(_))
            | (Ty::Literal(_), Ty::Address) => self
                .bounds()
                .zip(wider.bounds())
                .is_some_and(|(inner, outer)| outer.0 <= inner.0 && inner.1 <= outer.1),
            (Ty::FixedBytes(narrow), Ty::FixedBytes(wide)) => narrow <= wide,
            (Ty::Enum(left), Ty::Enum(right)) => left.members.len() == right.members.len(),
            (Ty::Bytes | Ty::String, Ty::Bytes | Ty::String) => true,
            (Ty::Array(element, length), Ty::Array(wide, wide_length)) => {
                (wide_length.is_none() || length == wide_length)
                    && (*length == Some(0) || element.fits(wide))
            }
            (Ty::Struct(left), Ty::Struct(right)) => {
                all_pairs(&left.fields, &right.fields, |a, b| {
                    a.0 == b.0 && a.1.fits(&b.1)
                })
            }
            (Ty::Tuple(left), Ty::Tuple(right)) => all_pairs(left, right, Ty::fits),
            _ => self == wider,
        }
    }

    /// The narrowest type that both fit.
    pub fn join(&self, other: &Ty) -> Option<Ty> {
        if let Some(wider) = [(self, other), (other, self)]
            .iter()
            .find(|(narrow, wide)| narrow.fits(wide))
        {
            return Some(wider.1.clone());
        }
        match (self, other) {
            (Ty::Array(left, length), Ty::Array(right, other_length)) => Some(Ty::Array(
                Arc::new(left.join(right)?),
                length.filter(|_| length == other_length),
            )),
            _ if self.is_integer() && other.is_integer() => {
                let widths = (1..=32).flat_map(|bytes| [Ty::Uint(8 * bytes), Ty::Int(8 * bytes)]);
                widths
                    .chain([Ty::Mathint])
                    .find(|ty| self.fits(ty) && other.fits(ty))
            }
            _ => None,
        }
    }

    /// How a method's signature spells it.
    pub fn abi_name(&self) -> String {
        match self {
            Ty::Enum(_) => "uint8".into(),
            Ty::Array(element, length) => element.abi_name() + &brackets(*length),
            Ty::Struct(def) => format!("({})", Ty::abi_names(def.fields.iter().map(|(_, ty)| ty))),
            other => other.to_string(),
        }
    }

    pub fn abi_names<'a>(types: impl IntoIterator<Item = &'a Ty>) -> String {
        types
            .into_iter()
            .map(Ty::abi_name)
            .collect::<Vec<_>>()
            .join(",")
    }
}

fn all_pairs<T>(left: &[T], right: &[T], holds: impl Fn(&T, &T) -> bool) -> bool {
    left.len() == right.len()
        && left
            .iter()
            .zip(right)
            .all(|(left, right)| holds(left, right))
}

fn brackets(length: Option<usize>) -> String {
    length.map_or("[]".into(), |length| format!("[{length}]"))
}

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Ty::Bool => f.write_str("bool"),
            Ty::Uint(bits) => write!(f, "uint{bits}"),
            Ty::Int(bits) => write!(f, "int{bits}"),
            Ty::Mathint => f.write_str("mathint"),
            Ty::Literal(value) => write!(f, "the number {value}"),
            Ty::Address => f.write_str("address"),
            Ty::FixedBytes(bytes) => write!(f, "bytes{bytes}"),
            Ty::Enum(def) => f.write_str(&def.name),
            Ty::Bytes => f.write_str("bytes"),
            Ty::String => f.write_str("string"),
            Ty::Array(element, length) => write!(f, "{element}{}", brackets(*length)),
            Ty::Struct(def) => f.write_str(&def.name),
            Ty::Tuple(types) if types.is_empty() => f.write_str("no value"),
            Ty::Tuple(types) => write!(
                f,
                "({})",
                types
                    .iter()
                    .map(Ty::to_string)
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
            Ty::Mapping(key, value) => write!(f, "mapping({key} => {value})"),
            Ty::Sort(name) | Ty::Opaque(name) => f.write_str(name),
            Ty::Method => f.write_str("method"),
            Ty::CalldataArg => f.write_str("calldataarg"),
            Ty::Storage => f.write_str("storage"),
        }
    }
}
