//! The Certora Verification Language: syntax tree, parser, printer, imports, types and conf files.
//!
//! ```
//! let spec = proviso_cvl::parse_spec("rule r(uint x){assert (x+1)>x;}").unwrap();
//! assert_eq!(spec.to_string(), "rule r(uint x) {\n    assert x + 1 > x;\n}\n");
//! ```

pub mod ast;
mod check;
mod conf;
mod lex;
mod parse;
mod print;
mod program;
mod scene;
mod source;
pub mod typed;
mod types;
mod walk;

pub use check::{check, diagnose};
pub use conf::{Conf, ConfFile, Extension, Link, PerContract, Sanity, matches_pattern};
pub use num_bigint::BigInt;
pub use parse::{MAX_DEPTH, parse_expr, parse_spec, parse_statements};
pub use program::{Builtin, Program, Property};
pub use scene::{Deployed, Method, Scene};
pub use source::{Diagnostic, Error, MAX_FILE_BYTES, Sources, Span, closest};
pub use types::{EnumType, StructType, Ty};
pub use walk::Part;
