//! Text into tokens, and the spelling of operators and keywords that parser and printer share.

use logos::{FilterResult, Lexer, Logos};

use crate::ast::{Annotation, BinaryOp, Binder, Location, Policy, Summary, UnaryOp};
use crate::{Diagnostic, Span};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f\u{a0}\u{feff}]+")]
pub enum Kind {
    #[regex(r"[A-Za-z_$][A-Za-z_0-9$]*")]
    Word,
    #[regex(r"[0-9][A-Za-z_0-9]*")]
    Number,
    #[token("\"", string)]
    String,
    #[token("//", line_comment)]
    #[token("/*", block_comment)]
    Comment,
    #[regex(r"<=>|=>|->|>>>|>>|<<|<=|>=|==|!=|&&|\|\||[-+*/%^!~&|<>=?:;,.@(){}\[\]]")]
    Symbol,
    End,
}

fn string(lexer: &mut Lexer<Kind>) -> bool {
    let mut escaped = false;
    let end = lexer.remainder().find(|c| {
        let closes = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        closes
    });
    end.map(|end| lexer.bump(end + 1)).is_some()
}

fn line_comment(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find(['\r', '\n']).unwrap_or(rest.len()));
}

fn block_comment(lexer: &mut Lexer<Kind>) -> FilterResult<(), ()> {
    let Some(end) = lexer.remainder().find("*/") else {
        return FilterResult::Error(());
    };
    lexer.bump(end + 2);
    FilterResult::Emit(())
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub span: Span,
    /// The lines of the doc comments just before it.
    pub doc: Vec<&'a str>,
}

/// The tokens of a file, ending in [`Kind::End`].
pub fn tokens(file: u32, text: &str) -> Result<Vec<Token<'_>>, Diagnostic> {
    let mut tokens = Vec::new();
    let mut doc = Vec::new();
    for (kind, range) in Kind::lexer(text).spanned() {
        let span = Span {
            file,
            start: range.start as u32,
            end: range.end as u32,
        };
        match kind {
            Ok(Kind::Comment) => doc.extend(doc_lines(&text[range])),
            Ok(kind) => tokens.push(Token {
                kind,
                text: &text[range],
                span,
                doc: std::mem::take(&mut doc),
            }),
            Err(()) => {
                let message = match text[range.start..].chars().next() {
                    Some('"') => "this string is never closed".to_owned(),
                    Some('/') => "this comment is never closed".to_owned(),
                    other => format!("unexpected character {:?}", other.unwrap_or_default()),
                };
                return Err(Diagnostic::new(span, message));
            }
        }
    }
    let end = text.trim_end().len() as u32;
    tokens.push(Token {
        kind: Kind::End,
        text: "",
        span: Span {
            file,
            start: end,
            end,
        },
        doc,
    });
    Ok(tokens)
}

fn doc_lines(comment: &str) -> Vec<&str> {
    if let Some(line) = comment
        .strip_prefix("///")
        .filter(|line| !line.starts_with('/'))
    {
        return vec![line.trim()];
    }
    match comment
        .strip_prefix("/**")
        .and_then(|inner| inner.strip_suffix("*/"))
    {
        Some(inner) => (inner.lines().flat_map(|line| line.split('\r')))
            .map(|line| line.trim().trim_start_matches('*').trim())
            .collect(),
        None => Vec::new(),
    }
}

/// How tightly an expression binds. Binary operators lie between the first two and around `UNARY`.
pub mod level {
    pub const BINDER: u8 = 0;
    pub const CONDITIONAL: u8 = 1;
    pub const COMPARISON: u8 = 6;
    pub const UNARY: u8 = 13;
    pub const POSTFIX: u8 = 16;
}

/// Spelling, operator and level.
pub const BINARY: [(&str, BinaryOp, u8); 23] = [
    ("<=>", BinaryOp::Iff, 2),
    ("=>", BinaryOp::Implies, 3),
    ("||", BinaryOp::Or, 4),
    ("&&", BinaryOp::And, 5),
    ("==", BinaryOp::Eq, level::COMPARISON),
    ("!=", BinaryOp::Ne, level::COMPARISON),
    ("<", BinaryOp::Lt, level::COMPARISON),
    ("<=", BinaryOp::Le, level::COMPARISON),
    (">", BinaryOp::Gt, level::COMPARISON),
    (">=", BinaryOp::Ge, level::COMPARISON),
    ("|", BinaryOp::BitOr, 7),
    ("xor", BinaryOp::BitXor, 8),
    ("&", BinaryOp::BitAnd, 9),
    ("<<", BinaryOp::Shl, 10),
    (">>", BinaryOp::Sar, 10),
    (">>>", BinaryOp::Shr, 10),
    ("+", BinaryOp::Add, 11),
    ("-", BinaryOp::Sub, 11),
    ("*", BinaryOp::Mul, 12),
    ("/", BinaryOp::Div, 12),
    ("%", BinaryOp::Mod, 12),
    ("^", BinaryOp::Pow, 14),
    ("in", BinaryOp::In, 15),
];

pub fn groups_right(op: BinaryOp) -> bool {
    matches!(op, BinaryOp::Iff | BinaryOp::Implies)
}

pub const UNARY: [(&str, UnaryOp); 3] = [
    ("!", UnaryOp::Not),
    ("-", UnaryOp::Negate),
    ("~", UnaryOp::Complement),
];

pub const BINDERS: [(&str, Binder); 4] = [
    ("forall", Binder::Forall),
    ("exists", Binder::Exists),
    ("sum", Binder::Sum),
    ("usum", Binder::UnsignedSum),
];

pub const ANNOTATIONS: [(&str, Annotation); 4] = [
    ("withrevert", Annotation::WithRevert),
    ("norevert", Annotation::NoRevert),
    ("old", Annotation::Old),
    ("new", Annotation::New),
];

pub const LOCATIONS: [(&str, Location); 3] = [
    ("memory", Location::Memory),
    ("calldata", Location::Calldata),
    ("storage", Location::Storage),
];

pub const POLICIES: [(&str, Policy); 3] = [
    ("ALL", Policy::All),
    ("UNRESOLVED", Policy::Unresolved),
    ("DELETE", Policy::Delete),
];

pub const PLAIN_SUMMARIES: [(&str, Summary); 7] = [
    ("CONSTANT", Summary::Constant),
    ("PER_CALLEE_CONSTANT", Summary::PerCalleeConstant),
    ("NONDET", Summary::Nondet),
    ("HAVOC_ECF", Summary::HavocEcf),
    ("HAVOC_ALL", Summary::HavocAll),
    ("ASSERT_FALSE", Summary::AssertFalse),
    ("AUTO", Summary::Auto),
];

/// Words that cannot name a variable.
pub const RESERVED: [&str; 20] = [
    "assert",
    "assuming",
    "at",
    "else",
    "expect",
    "false",
    "filtered",
    "function",
    "havoc",
    "if",
    "in",
    "require",
    "requireInvariant",
    "reset_storage",
    "return",
    "revert",
    "rule",
    "satisfy",
    "true",
    "xor",
];

pub fn spelling<T: PartialEq>(table: &[(&'static str, T)], value: &T) -> &'static str {
    table
        .iter()
        .find(|(_, entry)| entry == value)
        .map_or("", |(text, _)| text)
}
