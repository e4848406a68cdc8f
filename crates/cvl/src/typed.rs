//! A checked spec. Names have become indices, overloads are chosen, and every expression has a type.

use std::sync::Arc;

use num_bigint::BigInt;

use crate::ast::{BinaryOp, Policy, UnaryOp};
use crate::{Method, Span, Ty};

/// An index into the variables of the enclosing [`Frame`].
pub type Slot = usize;

#[derive(Debug, Default)]
pub struct Spec {
    pub rules: Vec<Rule>,
    pub invariants: Vec<Invariant>,
    pub functions: Vec<Function>,
    pub ghosts: Vec<Ghost>,
    pub hooks: Vec<Hook>,
    pub summaries: Vec<SummaryEntry>,
    /// The ghost sums that the spec mentions.
    pub sums: Vec<Sum>,
    pub envfree: Vec<(Arc<Method>, Span)>,
    /// Things that the user should know, one sentence each.
    pub notes: Vec<String>,
}

/// The variables of one declaration: parameters first, then all others.
pub type Frame = Vec<Variable>;

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Ty,
}

#[derive(Clone, Debug)]
pub struct About {
    pub name: String,
    pub doc: String,
    pub span: Span,
    /// All its source text.
    pub extent: Span,
    pub checked: bool,
}

#[derive(Debug)]
pub struct Rule {
    pub about: About,
    pub frame: Frame,
    /// Parameters have become declarations at its start.
    pub body: Vec<Stmt>,
    pub methods: Vec<MethodVariable>,
    pub builtin: Option<BuiltinRule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltinRule {
    Sanity,
    DeepSanity,
    HasDelegateCalls,
    MsgValueInLoop,
    ViewReentrancy,
    SafeCasting,
    UncheckedOverflows,
    /// Known to Certora, and not implemented.
    Unsupported,
}

/// A variable that takes each method in turn.
#[derive(Debug)]
pub struct MethodVariable {
    pub slot: Slot,
    pub filter: Option<Expr>,
    /// Set by a call such as `token.f(e, args)`.
    pub contract: Option<usize>,
}

#[derive(Debug)]
pub struct Invariant {
    pub about: About,
    pub strong: bool,
    pub frame: Frame,
    pub params: usize,
    pub condition: Expr,
    pub filter: Option<(Slot, Expr)>,
    pub preserved: Vec<Preserved>,
}

#[derive(Debug)]
pub struct Preserved {
    pub step: PreservedStep,
    pub env: Option<Slot>,
    pub args: Vec<Slot>,
    pub body: Vec<Stmt>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum PreservedStep {
    Generic,
    /// In every contract if none is named.
    Method {
        contract: Option<usize>,
        selector: u32,
    },
    Fallback,
    Constructor,
    TransactionBoundary,
}

/// A function, or a definition as a function that returns at once.
#[derive(Debug)]
pub struct Function {
    pub name: String,
    pub is_definition: bool,
    pub frame: Frame,
    pub returns: Ty,
    pub body: Vec<Stmt>,
}

/// A ghost variable, mapping or function: a table with any number of keys.
#[derive(Debug)]
pub struct Ghost {
    pub name: String,
    pub persistent: bool,
    pub keys: Vec<Ty>,
    pub value: Ty,
    pub frame: Frame,
    pub axioms: Vec<Expr>,
    pub initial_axioms: Vec<Expr>,
}

/// The total of a ghost over some of its keys, for each value of the others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sum {
    pub ghost: usize,
    pub summed: Vec<bool>,
    pub unsigned: bool,
}

/// A step into a storage variable. `K` is a key's expression, or in a hook its variable.
#[derive(Clone, Debug)]
pub enum Step<K> {
    Member(String),
    Key(K),
    Index(K),
    Length,
}

impl<K> Step<K> {
    pub fn key(&self) -> Option<&K> {
        match self {
            Step::Key(key) | Step::Index(key) => Some(key),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Place<K> {
    pub contract: usize,
    pub transient: bool,
    /// Of several with this name, the most derived.
    pub variable: String,
    pub steps: Vec<Step<K>>,
}

/// Its frame starts with `executingContract`, `selector` and `pc`.
#[derive(Debug)]
pub struct Hook {
    pub trigger: Trigger,
    pub frame: Frame,
    pub body: Vec<Stmt>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Trigger {
    Load {
        place: Place<Slot>,
        value: Slot,
    },
    Store {
        place: Place<Slot>,
        value: Slot,
        old: Option<Slot>,
    },
    /// The operands, then the result if there is one.
    Opcode {
        opcode: u8,
        words: Vec<Slot>,
    },
    /// A raw slot that no declared variable of this contract starts at.
    Unsupported {
        contract: usize,
    },
}

/// Its frame starts with `calledContract` and `executingContract`.
#[derive(Debug)]
pub struct SummaryEntry {
    pub kind: CallKind,
    /// A contract's name, or `None` for the wildcard.
    pub contract: Option<String>,
    /// `None` for every method of the contract. Its outputs are the declared or expected results.
    pub method: Option<Method>,
    /// Whether the entry says what is returned.
    pub returns_known: bool,
    pub policy: Policy,
    pub summary: Summary,
    pub frame: Frame,
    /// The variable for each parameter that the summary uses.
    pub params: Vec<Option<Slot>>,
    pub env: Option<Slot>,
    /// The entry as written, for lists of assumptions.
    pub text: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    External,
    Internal,
    /// A call with an unknown selector, made inside the entry's method.
    Unresolved,
}

#[derive(Debug)]
pub enum Summary {
    Value(Expr),
    Constant {
        per_callee: bool,
    },
    Nondet,
    HavocEcf,
    HavocAll,
    AssertFalse,
    Auto,
    /// With no default, calls to any other target are assumed away.
    Dispatch {
        targets: Vec<Arc<Method>>,
        default: Option<Box<Summary>>,
    },
}

#[derive(Clone, Debug)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StmtKind {
    /// Gives the variable an arbitrary value.
    Declare(Slot),
    /// With no targets, the value is dropped.
    Assign(Vec<Target>, Expr),
    Require(Expr, Option<String>),
    Assert(Expr, Option<String>),
    Satisfy(Expr, Option<String>),
    RequireInvariant(usize, Vec<Expr>),
    Havoc(Vec<Target>, Option<Expr>),
    /// Of one contract, or of all.
    ResetStorage(Option<usize>),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    Return(Expr),
    Revert,
}

#[derive(Clone, Debug)]
pub enum Target {
    Discard,
    Local(Slot),
    /// In `havoc`, no keys mean the whole ghost.
    Ghost(usize, Vec<Expr>),
    Storage(Place<Expr>, Ty),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    pub span: Span,
}

impl Expr {
    /// The expressions directly inside this one.
    pub fn children(&self) -> Vec<&Expr> {
        use ExprKind::*;
        match &self.kind {
            Bool(_) | Int(_) | Bytes(_) | Arbitrary | Local(_) | Contract(_) | Method(_)
            | LastReverted | LastStorage | Immutable(..) | Unsupported(_) => Vec::new(),
            Old(inner)
            | NativeBalance(inner)
            | NativeCodesize(inner)
            | Member(inner, _)
            | Length(inner)
            | MethodField(inner, _)
            | HasSelector(_, inner)
            | Cast(_, inner)
            | Unary(_, inner)
            | Quantifier { body: inner, .. } => vec![inner],
            Ghost(_, list)
            | Sum(_, list)
            | List(list)
            | Keccak(list)
            | Ecrecover(list)
            | Call { args: list, .. } => list.iter().collect(),
            Element(left, right) | Binary(_, left, right) | SameStorage(left, right, _) => {
                vec![left, right]
            }
            Conditional(condition, then, otherwise) => vec![condition, then, otherwise],
            Storage(place) => place.steps.iter().filter_map(Step::key).collect(),
            Invoke(invoke) => {
                let receiver = if let Callee::At(address, _) = &invoke.callee {
                    Some(address)
                } else {
                    None
                };
                receiver
                    .into_iter()
                    .chain(&invoke.env)
                    .chain(&invoke.args)
                    .collect()
            }
        }
    }

    /// Whether this expression, or one inside it, passes the test.
    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.children().iter().any(|child| child.any(test))
    }
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Bool(bool),
    Int(BigInt),
    Bytes(Vec<u8>),
    /// `_`: any value of the type.
    Arbitrary,
    Local(Slot),
    /// The expression as it was before the enclosing `havoc`.
    Old(Box<Expr>),
    Contract(usize),
    Method(Arc<Method>),
    LastReverted,
    LastStorage,
    NativeBalance(Box<Expr>),
    NativeCodesize(Box<Expr>),
    Ghost(usize, Vec<Expr>),
    /// An index into [`Spec::sums`], and the keys that are not summed over.
    Sum(usize, Vec<Expr>),
    Storage(Place<Expr>),
    /// A contract, and an index into its immutables.
    Immutable(usize, usize),
    /// An array or a tuple.
    List(Vec<Expr>),
    Member(Box<Expr>, usize),
    Element(Box<Expr>, Box<Expr>),
    Length(Box<Expr>),
    MethodField(Box<Expr>, MethodField),
    HasSelector(usize, Box<Expr>),
    Call {
        function: usize,
        args: Vec<Expr>,
        with_revert: bool,
        at: Option<Slot>,
    },
    Invoke(Box<Invoke>),
    Cast(Cast, Box<Expr>),
    Keccak(Vec<Expr>),
    Ecrecover(Vec<Expr>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    SameStorage(Box<Expr>, Box<Expr>, Basis),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    Quantifier {
        universal: bool,
        variable: Slot,
        body: Box<Expr>,
    },
    /// Valid CVL that is not implemented. A rule that reaches it abstains.
    Unsupported(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cast {
    /// Keeps a value that is known to fit.
    Widen,
    Require,
    Assert,
    /// A number into the high end of a word.
    ToBytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MethodField {
    Selector,
    IsView,
    IsPure,
    IsFallback,
    IsPayable,
    NumberOfArguments,
    Contract,
}

/// The part of two snapshots that is compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Everything,
    Contract(usize),
    Balances,
    Ghost(usize),
}

/// A call into a contract.
#[derive(Clone, Debug)]
pub struct Invoke {
    pub callee: Callee,
    /// `None` for an `envfree` method.
    pub env: Option<Expr>,
    /// The arguments, or a single `calldataarg`.
    pub args: Vec<Expr>,
    pub with_revert: bool,
    pub at: Option<Slot>,
}

#[derive(Clone, Debug)]
pub enum Callee {
    /// Any one of these, which differ only when a `calldataarg` leaves an overload open.
    Methods(Vec<Arc<Method>>),
    /// Whichever of these belongs to the contract at an address.
    At(Expr, Vec<Arc<Method>>),
    Variable(Slot),
}
