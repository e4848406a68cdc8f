//! A recursive-descent parser. It never backtracks, so it takes linear time.

mod expr;
mod item;
mod methods;
mod stmt;

use num_bigint::BigUint;

use crate::ast::{Expr, Param, SolParam, Spec, Stmt, Type};
use crate::lex::{self, Kind, Token};
use crate::{Diagnostic, MAX_FILE_BYTES, Span};

/// The greatest height of a syntax tree. Each operator of a chain such as `a && b && c` is a level.
pub const MAX_DEPTH: usize = 256;
const MAX_DIGITS: usize = 1024;

type Parsed<T> = Result<T, Diagnostic>;

pub fn parse_spec(text: &str) -> Parsed<Spec> {
    parse_file(0, text)
}

pub(crate) fn parse_file(file: u32, text: &str) -> Parsed<Spec> {
    Parser::run(file, text, |parser| {
        Ok(Spec {
            items: parser.until("", Parser::item)?,
        })
    })
}

pub fn parse_expr(text: &str) -> Parsed<Expr> {
    Parser::run(0, text, Parser::expr)
}

/// Parses the inside of a block.
pub fn parse_statements(text: &str) -> Parsed<Vec<Stmt>> {
    Parser::run(0, text, |parser| parser.until("", Parser::stmt))
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn run<T>(file: u32, text: &'a str, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if text.len() > MAX_FILE_BYTES {
            let message = format!("the spec is over the limit of {} MiB", MAX_FILE_BYTES >> 20);
            return Err(Diagnostic::new(
                Span {
                    file,
                    ..Span::default()
                },
                message,
            ));
        }
        let mut parser = Parser {
            tokens: lex::tokens(file, text)?,
            next: 0,
            depth: 0,
        };
        let tree = parse(&mut parser)?;
        match parser.peek(0).kind {
            Kind::End => Ok(tree),
            _ => Err(parser.expected("the end")),
        }
    }

    fn peek(&self, ahead: usize) -> &Token<'a> {
        &self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    fn span(&self) -> Span {
        self.peek(0).span
    }

    /// From `start` to the last token taken.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.next.saturating_sub(1)].span)
    }

    fn bump(&mut self) -> &'a str {
        let text = self.peek(0).text;
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        text
    }

    fn at(&self, text: &str) -> bool {
        self.peek(0).text == text
    }

    fn eat(&mut self, text: &str) -> bool {
        self.at(text).then(|| self.bump()).is_some()
    }

    fn eat_one_of<T: Clone>(&mut self, table: &[(&str, T)]) -> Option<T> {
        table
            .iter()
            .find(|(text, _)| self.eat(text))
            .map(|(_, value)| value.clone())
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) {
            return Ok(());
        }
        let mut error = self.expected(&format!("`{text}`"));
        if text == ";" {
            // The place to fix is the end of the statement, which is often a line above.
            let last = self.since(error.span).end;
            error.span = Span {
                start: last.saturating_sub(1),
                end: last,
                ..error.span
            };
        }
        Err(error)
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let found = match self.peek(0) {
            Token {
                kind: Kind::End, ..
            } => "the end of the file".to_owned(),
            Token {
                kind: Kind::String, ..
            } => "a string".to_owned(),
            token => format!("`{:.60}`", token.text),
        };
        Diagnostic::new(self.span(), format!("expected {what}, found {found}"))
    }

    fn within_depth(&self, height: usize) -> Parsed<()> {
        if self.depth + height <= MAX_DEPTH {
            return Ok(());
        }
        Err(Diagnostic::new(
            self.span(),
            format!("this is nested deeper than the limit of {MAX_DEPTH}"),
        )
        .help("move a part of it into a definition or a function"))
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.depth += 1;
        self.within_depth(0)?;
        let tree = parse(self);
        self.depth -= 1;
        tree
    }

    /// Any word, keywords included: fields and methods are named by Solidity's rules.
    fn word(&mut self) -> Parsed<String> {
        match self.peek(0).kind {
            Kind::Word => Ok(self.bump().to_owned()),
            _ => Err(self.expected("a name")),
        }
    }

    fn is_name(&self, ahead: usize) -> bool {
        let token = self.peek(ahead);
        token.kind == Kind::Word && !lex::RESERVED.contains(&token.text)
    }

    fn name(&mut self) -> Parsed<String> {
        if self.is_name(0) {
            self.word()
        } else {
            Err(self.expected("a name"))
        }
    }

    fn string(&mut self) -> Parsed<String> {
        if self.peek(0).kind != Kind::String {
            return Err(self.expected("a string"));
        }
        let quoted = self.bump();
        let mut chars = quoted[1..quoted.len() - 1].chars().peekable();
        let mut text = String::new();
        while let Some(c) = chars.next() {
            let escape = chars.next_if(|next| c == '\\' && "\"\\nrt".contains(*next));
            text.push(match escape {
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                other => other.unwrap_or(c),
            });
        }
        Ok(text)
    }

    /// A literal, and whether it is written in hexadecimal.
    fn number(&mut self) -> Parsed<(BigUint, bool)> {
        let Token {
            kind: Kind::Number,
            text,
            span,
            ..
        } = *self.peek(0)
        else {
            return Err(self.expected("a number"));
        };
        if text.len() > MAX_DIGITS {
            return Err(Diagnostic::new(
                span,
                format!("a number may have at most {MAX_DIGITS} digits"),
            ));
        }
        let (digits, radix) = text
            .strip_prefix("0x")
            .map_or((text, 10), |digits| (digits, 16));
        let value =
            BigUint::parse_bytes(digits.as_bytes(), radix).filter(|_| !digits.contains('_'));
        let value = value.ok_or_else(|| {
            Diagnostic::new(span, format!("`{text}` is not a number"))
                .help("write plain decimal or hexadecimal digits, or a power such as 10^18")
        })?;
        self.bump();
        Ok((value, radix == 16))
    }

    /// Elements up to and including `close`. The end of the file is spelt as the empty string.
    fn until<T>(&mut self, close: &str, parse: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut elements = Vec::new();
        while !self.eat(close) {
            if self.peek(0).kind == Kind::End {
                return Err(self.expected(&format!("`{close}`")));
            }
            elements.push(parse(self)?);
        }
        Ok(elements)
    }

    /// One or more elements with commas between them.
    fn separated<T>(&mut self, mut parse: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut elements = vec![parse(self)?];
        while self.eat(",") {
            elements.push(parse(self)?);
        }
        Ok(elements)
    }

    /// A bracketed list, which may be empty or end in a comma.
    fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        mut parse: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        let mut elements = Vec::new();
        while !self.eat(close) {
            elements.push(parse(self)?);
            if !self.eat(",") && !self.at(close) {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
        Ok(elements)
    }

    fn ty(&mut self) -> Parsed<Type> {
        if !self.is_name(0) {
            return Err(self.expected("a type"));
        }
        let first = self.word()?;
        let mut ty = if first == "mapping" {
            self.expect("(")?;
            let key = self.nested(Self::ty)?;
            self.expect("=>")?;
            let value = self.nested(Self::ty)?;
            self.expect(")")?;
            Type::Mapping(Box::new(key), Box::new(value))
        } else if self.eat(".") {
            Type::Qualified(first, self.word()?)
        } else {
            Type::Named(first)
        };
        let mut dimensions = 0;
        while self.eat("[") {
            dimensions += 1;
            // Dimensions at each level of a mapping add up, so each counts for many levels.
            self.within_depth(16 * dimensions)?;
            let span = self.span();
            let length = if self.at("]") {
                None
            } else {
                Some(self.number()?.0)
            };
            let length = length.map(usize::try_from).transpose();
            ty = Type::Array(
                Box::new(ty),
                length.map_err(|_| Diagnostic::new(span, "this array is too long"))?,
            );
            self.expect("]")?;
        }
        Ok(ty)
    }

    fn param(&mut self) -> Parsed<Param> {
        let start = self.span();
        Ok(Param {
            ty: self.ty()?,
            name: self.name()?,
            span: self.since(start),
        })
    }

    fn params(&mut self) -> Parsed<Vec<Param>> {
        self.list("(", ")", Self::param)
    }

    fn optional_params(&mut self) -> Parsed<Vec<Param>> {
        if self.at("(") {
            self.params()
        } else {
            Ok(Vec::new())
        }
    }

    fn unnamed_sol_param(&mut self) -> Parsed<SolParam> {
        Ok(SolParam {
            ty: self.ty()?,
            location: self.eat_one_of(&lex::LOCATIONS),
            name: None,
        })
    }

    fn sol_params(&mut self) -> Parsed<Vec<SolParam>> {
        self.list("(", ")", |parser| {
            let param = parser.unnamed_sol_param()?;
            Ok(SolParam {
                name: parser.word().ok(),
                ..param
            })
        })
    }

    fn with_env(&mut self) -> Parsed<Option<Param>> {
        if !self.eat("with") {
            return Ok(None);
        }
        self.parenthesised(Self::param).map(Some)
    }

    fn parenthesised<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        let tree = parse(self)?;
        self.expect(")")?;
        Ok(tree)
    }
}
