//! The syntax tree of CVL 2. Every node prints as CVL through `Display`.

use num_bigint::BigUint;

use crate::Span;

/// One file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Spec {
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    /// The `///` or `/** */` comment above it, without the markers. Empty if there is none.
    pub doc: String,
    pub kind: ItemKind,
    /// The item's name where it has one, else its first word.
    pub span: Span,
    /// All of it, without the comment.
    pub extent: Span,
}

impl Item {
    pub fn new(doc: impl Into<String>, kind: ItemKind) -> Self {
        Item {
            doc: doc.into(),
            kind,
            span: Span::default(),
            extent: Span::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ItemKind {
    Import(String),
    Using { contract: String, alias: String },
    Methods(Vec<MethodEntry>),
    Rule(Rule),
    Invariant(Invariant),
    Function(Function),
    Definition(Definition),
    Ghost(Ghost),
    Hook(Hook),
    Sort(String),
    Use(Use),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rule {
    pub name: String,
    pub params: Vec<Param>,
    pub filters: Vec<Filter>,
    pub description: Option<String>,
    pub good_description: Option<String>,
    pub body: Vec<Stmt>,
}

/// `method -> condition`, inside `filtered { }`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Filter {
    pub method: String,
    pub condition: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Invariant {
    pub name: String,
    pub strong: bool,
    pub params: Vec<Param>,
    pub condition: Expr,
    pub filters: Vec<Filter>,
    pub preserved: Vec<Preserved>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Preserved {
    pub target: PreservedTarget,
    /// `with (env e)`.
    pub env: Option<Param>,
    pub body: Vec<Stmt>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PreservedTarget {
    /// Every method that has no block of its own.
    Generic,
    Method {
        method: MethodName,
        params: Vec<Param>,
    },
    Fallback,
    Constructor,
    TransactionBoundary,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: String,
    pub overrides: bool,
    pub params: Vec<Param>,
    pub returns: Vec<Type>,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Definition {
    pub name: String,
    pub overrides: bool,
    pub params: Vec<Param>,
    pub returns: Type,
    pub body: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ghost {
    pub name: String,
    pub persistent: bool,
    /// The parameter types of a ghost function. `None` for a variable or a mapping.
    pub params: Option<Vec<Type>>,
    pub ty: Type,
    pub axioms: Vec<Axiom>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Axiom {
    /// `init_state`: it holds only before the constructor runs.
    pub initial: bool,
    pub condition: Expr,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Hook {
    pub pattern: HookPattern,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum HookPattern {
    Load {
        transient: bool,
        value: Param,
        path: Vec<PathStep>,
    },
    Store {
        transient: bool,
        path: Vec<PathStep>,
        value: Param,
        old: Option<Param>,
    },
    /// An EVM opcode, `ALL_SLOAD` and its kin, or `Create`.
    Opcode {
        name: String,
        params: Vec<Param>,
        result: Option<Param>,
    },
}

/// One step of a hook's storage path. The first may name a contract.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PathStep {
    Name(String),
    Slot(BigUint),
    /// In bytes.
    Offset(BigUint),
    Key(Param),
    Index(Param),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub kind: UseKind,
    pub name: String,
    pub filters: Vec<Filter>,
    pub preserved: Vec<Preserved>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UseKind {
    Rule,
    Invariant,
    Builtin,
}

/// `name` or `Contract.name`. Either part may be the wildcard `_`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MethodName {
    pub contract: Option<String>,
    pub name: String,
}

/// A method name with its parameter types, which only a wildcard name goes without.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MethodPattern {
    pub method: MethodName,
    pub params: Option<Vec<SolParam>>,
}

/// One line of a `methods` block.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct MethodEntry {
    /// `unresolved external in ...`: the pattern then names the caller.
    pub unresolved: bool,
    pub pattern: MethodPattern,
    pub internal: bool,
    pub returns: Vec<SolParam>,
    pub envfree: bool,
    pub optional: bool,
    /// `with (env e)`.
    pub env: Option<Param>,
    pub summary: Option<Summary>,
    pub policy: Option<Policy>,
    pub span: Span,
}

/// Which calls a summary replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Policy {
    All,
    Unresolved,
    Delete,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Summary {
    Always(Expr),
    Constant,
    PerCalleeConstant,
    Nondet,
    HavocEcf,
    HavocAll,
    AssertFalse,
    Auto,
    Dispatcher {
        optimistic: bool,
        use_fallback: bool,
    },
    Dispatch {
        optimistic: bool,
        use_fallback: bool,
        targets: Vec<MethodPattern>,
        default: Option<Box<Summary>>,
    },
    /// `expect void` is an empty list.
    Expr {
        value: Expr,
        expect: Option<Vec<SolParam>>,
    },
}

/// A typed CVL variable.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Param {
    pub ty: Type,
    pub name: String,
    pub span: Span,
}

impl Param {
    pub fn new(ty: Type, name: impl Into<String>) -> Self {
        Param {
            ty,
            name: name.into(),
            span: Span::default(),
        }
    }
}

/// A parameter as Solidity declares it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SolParam {
    pub ty: Type,
    pub location: Option<Location>,
    pub name: Option<String>,
}

impl From<Type> for SolParam {
    fn from(ty: Type) -> Self {
        SolParam {
            ty,
            location: None,
            name: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Memory,
    Calldata,
    Storage,
}

/// A type as written.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// `uint256`, `mathint`, `env`, a contract or a sort.
    Named(String),
    /// `Contract.Type`.
    Qualified(String, String),
    Mapping(Box<Type>, Box<Type>),
    Array(Box<Type>, Option<usize>),
}

impl Type {
    pub fn named(name: impl Into<String>) -> Self {
        Type::Named(name.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stmt {
    pub kind: StmtKind,
    pub span: Span,
}

impl From<StmtKind> for Stmt {
    fn from(kind: StmtKind) -> Self {
        Stmt {
            kind,
            span: Span::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StmtKind {
    Declare(Param, Option<Expr>),
    /// Each target is a variable, an entry of a ghost, or `_`.
    Assign(Vec<Expr>, Expr),
    Call(Expr),
    Require(Expr, Option<String>),
    Assert(Expr, Option<String>),
    Satisfy(Expr, Option<String>),
    RequireInvariant(String, Vec<Expr>),
    Havoc {
        targets: Vec<Expr>,
        assuming: Option<Expr>,
    },
    ResetStorage(Expr),
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    Block(Vec<Stmt>),
    Return(Vec<Expr>),
    Revert(Option<String>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

impl From<ExprKind> for Expr {
    fn from(kind: ExprKind) -> Self {
        Expr {
            kind,
            span: Span::default(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    Bool(bool),
    Number {
        value: BigUint,
        hex: bool,
    },
    String(String),
    /// A variable, a ghost, a contract alias or a built-in such as `max_uint256` or `lastReverted`.
    Name(String),
    /// `name@old` or `name@new`.
    TwoState(String, Annotation),
    Array(Vec<Expr>),
    /// `sig:f(uint256)`.
    Signature(MethodName, Vec<SolParam>),
    Field(Box<Expr>, String),
    Index(Box<Expr>, Box<Expr>),
    /// A call of a contract method, a function, a definition, a ghost function or a cast.
    Call(Box<Call>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// A quantifier binds one variable; a sum may bind several.
    Bind(Binder, Vec<Param>, Box<Expr>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call {
    pub receiver: Option<Expr>,
    pub name: String,
    pub annotation: Option<Annotation>,
    pub args: Vec<Expr>,
    /// The storage snapshot that the call starts from.
    pub at: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Annotation {
    WithRevert,
    NoRevert,
    Old,
    New,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binder {
    Forall,
    Exists,
    Sum,
    UnsignedSum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Not,
    Negate,
    Complement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Iff,
    Implies,
    Or,
    And,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    BitOr,
    BitXor,
    BitAnd,
    Shl,
    /// `>>`, which keeps the sign.
    Sar,
    /// `>>>`.
    Shr,
    Add,
    Sub,
    Mul,
    Div,
    Mod,
    Pow,
    /// `f.selector in Contract`.
    In,
}

impl Expr {
    pub fn name(name: impl Into<String>) -> Self {
        ExprKind::Name(name.into()).into()
    }

    pub fn number(value: impl Into<BigUint>) -> Self {
        ExprKind::Number {
            value: value.into(),
            hex: false,
        }
        .into()
    }

    pub fn call(name: impl Into<String>, args: Vec<Expr>) -> Self {
        ExprKind::Call(Box::new(Call {
            name: name.into(),
            args,
            ..Call::default()
        }))
        .into()
    }

    pub fn field(self, name: impl Into<String>) -> Self {
        ExprKind::Field(Box::new(self), name.into()).into()
    }

    pub fn index(self, key: Expr) -> Self {
        ExprKind::Index(Box::new(self), Box::new(key)).into()
    }

    pub fn binary(self, op: BinaryOp, right: Expr) -> Self {
        ExprKind::Binary(op, Box::new(self), Box::new(right)).into()
    }

    pub fn as_name(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// Visits this expression and every one inside it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        let children: Vec<&Expr> = match &self.kind {
            ExprKind::Array(items) => items.iter().collect(),
            ExprKind::Field(inner, _) | ExprKind::Unary(_, inner) | ExprKind::Bind(_, _, inner) => {
                vec![inner]
            }
            ExprKind::Index(left, right) | ExprKind::Binary(_, left, right) => vec![left, right],
            ExprKind::Conditional(condition, then, otherwise) => vec![condition, then, otherwise],
            ExprKind::Call(call) => call.receiver.iter().chain(&call.args).collect(),
            _ => return,
        };
        children.into_iter().for_each(|child| child.walk(visit));
    }
}

impl Stmt {
    /// Visits this statement and every one inside it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Stmt)) {
        visit(self);
        match &self.kind {
            StmtKind::If {
                then, otherwise, ..
            } => then
                .iter()
                .chain(otherwise)
                .for_each(|inner| inner.walk(visit)),
            StmtKind::Block(body) => body.iter().for_each(|inner| inner.walk(visit)),
            _ => {}
        }
    }

    /// The expressions that belong to this statement itself.
    pub fn exprs(&self) -> Vec<&Expr> {
        use StmtKind::*;
        match &self.kind {
            Declare(_, value) => value.iter().collect(),
            Assign(targets, value) => targets.iter().chain([value]).collect(),
            Call(expr)
            | Require(expr, _)
            | Assert(expr, _)
            | Satisfy(expr, _)
            | ResetStorage(expr) => vec![expr],
            If { condition, .. } => vec![condition],
            RequireInvariant(_, exprs) | Return(exprs) => exprs.iter().collect(),
            Havoc { targets, assuming } => targets.iter().chain(assuming).collect(),
            Block(_) | Revert(_) => Vec::new(),
        }
    }
}
