//! Finds a source's imports, pragmas and contracts without compiling it.
//!
//! It accepts any text. What is wrong with a file is for solc to say.

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Outline {
    pub imports: Vec<String>,
    /// What follows each `pragma solidity`.
    pub pragmas: Vec<String>,
    pub contracts: Vec<Declared>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Declared {
    pub name: String,
    pub code: Code,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Code {
    /// An interface, an abstract contract or a library of internal functions.
    None,
    Contract,
    /// A library with a public or external function, whose address other code may need.
    Linkable,
}

pub(crate) fn scan(text: &str) -> Outline {
    let mut outline = Outline::default();
    let mut tokens = Tokens(text);
    let mut depth = 0usize;
    let mut previous = "";
    let (mut in_library, mut in_function_header) = (false, false);
    while let Some(token) = tokens.next() {
        match (depth, token) {
            (_, "{") => (depth, in_function_header) = (depth + 1, false),
            (_, "}") => depth = depth.saturating_sub(1),
            (0, "import") => {
                let statement = tokens.by_ref().take_while(|token| *token != ";");
                outline.imports.extend(statement.filter_map(string_value));
            }
            (0, "pragma") => {
                let mut statement = tokens.by_ref().take_while(|token| *token != ";");
                if statement.next() == Some("solidity") {
                    outline
                        .pragmas
                        .push(statement.collect::<Vec<_>>().join(" "));
                }
            }
            (0, "contract" | "interface" | "library") => {
                in_library = token == "library";
                let is_concrete = token == "contract" && previous != "abstract";
                let code = if is_concrete {
                    Code::Contract
                } else {
                    Code::None
                };
                outline.contracts.extend(tokens.next().map(|name| Declared {
                    name: name.to_owned(),
                    code,
                }));
            }
            (0, "function") => in_library = false,
            (1, "function") => in_function_header = true,
            (1, "public" | "external") if in_library && in_function_header => {
                if let Some(library) = outline.contracts.last_mut() {
                    library.code = Code::Linkable;
                }
            }
            _ => {}
        }
        previous = token;
    }
    outline
}

/// Words, string literals with their quotes, and single marks. Comments are skipped.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        loop {
            let text = self.0.trim_start();
            if let Some(comment) = text.strip_prefix("//") {
                self.0 = comment.split_once(['\n', '\r'])?.1;
            } else if let Some(comment) = text.strip_prefix("/*") {
                self.0 = comment.split_once("*/")?.1;
            } else {
                let length = match text.chars().next()? {
                    quote @ ('"' | '\'') => string_length(text, quote),
                    first if is_word(first) => text.find(|c| !is_word(c)).unwrap_or(text.len()),
                    mark => mark.len_utf8(),
                };
                let (token, rest) = text.split_at(length);
                self.0 = rest;
                return Some(token);
            }
        }
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

fn string_length(text: &str, quote: char) -> usize {
    let mut chars = text.char_indices().skip(1);
    while let Some((at, c)) = chars.next() {
        if c == quote {
            return at + 1;
        }
        if c == '\\' {
            chars.next();
        }
    }
    text.len()
}

/// The text of a string literal. An accent in an import path has to be written as an escape.
fn string_value(token: &str) -> Option<String> {
    let mut rest = token.strip_prefix(['"', '\''])?.strip_suffix(['"', '\''])?;
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let code = |digits: usize| u32::from_str_radix(escape.get(1..=digits)?, 16).ok();
        let length = match escape.chars().next()? {
            'x' => {
                bytes.push(u8::try_from(code(2)?).ok()?);
                3
            }
            'u' => {
                bytes.extend(char::from_u32(code(4)?)?.to_string().bytes());
                5
            }
            other => {
                bytes.extend(other.to_string().bytes());
                other.len_utf8()
            }
        };
        rest = &escape[length..];
    }
    bytes.extend(rest.bytes());
    String::from_utf8(bytes).ok()
}
