//! The part of Python's syntax tree that proofs cover, under the names of its `ast` module.

use std::collections::HashMap;

use serde::Deserialize;

/// What each global name was bound to once the module had loaded.
pub type Program = HashMap<String, Global>;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Global {
    Function(Function),
    Builtin(String),
    #[serde(untagged)]
    Constant(Constant),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Constant {
    None,
    Bool(bool),
    Int(String),
    Str(String),
    Tuple(Vec<Constant>),
    /// Anything else, including whatever can change.
    Opaque,
}

#[derive(Debug, Deserialize)]
pub struct Function {
    /// The positional ones come first, led by the positional-only ones.
    pub parameters: Vec<String>,
    pub positional: usize,
    pub positional_only: usize,
    pub defaults: HashMap<String, Constant>,
    pub locals: Vec<String>,
    pub body: Vec<Statement>,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "node")]
pub enum Statement {
    Return {
        value: Option<Expr>,
    },
    Assign {
        targets: Vec<Expr>,
        value: Expr,
    },
    AnnAssign {
        target: Expr,
        value: Option<Expr>,
    },
    AugAssign {
        target: Expr,
        op: Operator,
        value: Expr,
    },
    If {
        test: Expr,
        body: Vec<Statement>,
        orelse: Vec<Statement>,
    },
    While {
        test: Expr,
        body: Vec<Statement>,
        orelse: Vec<Statement>,
    },
    For {
        target: Expr,
        iter: Expr,
        body: Vec<Statement>,
        orelse: Vec<Statement>,
    },
    Raise {
        exc: Option<Expr>,
        cause: Option<Expr>,
    },
    Assert {
        test: Expr,
        msg: Option<Expr>,
    },
    Expr {
        value: Expr,
    },
    Pass,
    Break,
    Continue,
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
#[serde(tag = "node")]
pub enum Expr {
    Constant {
        value: Constant,
    },
    Name {
        id: String,
    },
    Tuple {
        elts: Vec<Expr>,
    },
    List {
        elts: Vec<Expr>,
    },
    Set {
        elts: Vec<Expr>,
    },
    BinOp {
        left: Box<Expr>,
        op: Operator,
        right: Box<Expr>,
    },
    UnaryOp {
        op: Unary,
        operand: Box<Expr>,
    },
    BoolOp {
        op: Connective,
        values: Vec<Expr>,
    },
    Compare {
        left: Box<Expr>,
        ops: Vec<Comparison>,
        comparators: Vec<Expr>,
    },
    IfExp {
        test: Box<Expr>,
        body: Box<Expr>,
        orelse: Box<Expr>,
    },
    Call {
        func: Box<Expr>,
        args: Vec<Expr>,
        keywords: Vec<Keyword>,
    },
    Attribute {
        value: Box<Expr>,
        attr: String,
    },
    Subscript {
        value: Box<Expr>,
        slice: Box<Expr>,
    },
    Slice {
        lower: Option<Box<Expr>>,
        upper: Option<Box<Expr>>,
        step: Option<Box<Expr>>,
    },
    ListComp {
        elt: Box<Expr>,
        generators: Vec<Generator>,
    },
    GeneratorExp {
        elt: Box<Expr>,
        generators: Vec<Generator>,
    },
    JoinedStr {
        values: Vec<Expr>,
    },
    FormattedValue {
        value: Box<Expr>,
        format_spec: Option<Box<Expr>>,
    },
    #[serde(other)]
    Other,
}

#[derive(Debug, Deserialize)]
pub struct Keyword {
    /// Absent for `**mapping`.
    pub arg: Option<String>,
    pub value: Expr,
}

#[derive(Debug, Deserialize)]
pub struct Generator {
    pub target: Expr,
    pub iter: Expr,
    pub ifs: Vec<Expr>,
    pub is_async: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Operator {
    Add,
    Sub,
    Mult,
    FloorDiv,
    Mod,
    Pow,
    LShift,
    RShift,
    BitAnd,
    BitOr,
    BitXor,
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub enum Unary {
    Not,
    Invert,
    UAdd,
    USub,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Connective {
    And,
    Or,
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub enum Comparison {
    Eq,
    NotEq,
    Lt,
    LtE,
    Gt,
    GtE,
    Is,
    IsNot,
    In,
    NotIn,
}
