//! Integer terms, their rewrites, and the solver loop.
//!
//! Every [`Term`] has a total meaning over the unbounded integers, given by [`Evaluator`]. The
//! constructors on `Term` preserve that meaning everywhere. Those on [`Facts`] preserve it wherever
//! the facts hold, which is what turns 256-bit machine arithmetic back into plain arithmetic.

mod arithmetic;
mod bits;
pub mod diagram;
mod display;
mod evaluate;
mod facts;
mod hash;
mod interrupt;
mod interval;
mod linear;
mod logic;
mod number;
mod range;
mod solve;
mod term;
mod words;

pub use evaluate::Evaluator;
pub use facts::Facts;
pub use hash::{HASH_SPACING_BITS, known_hashes, preimage_below};
pub use interrupt::{ShouldStop, interruptible};
pub use interval::Interval;
pub use linear::Linear;
pub use num_bigint::BigInt;
pub use number::{from_word, ones, power_of_two, to_word};
pub use solve::{Answer, GaveUp, Model, Session, Solver, Unknown};
pub use term::{BitOp, Function, Node, TOO_MANY_TERMS, Term, scope, terms_in_scope};
pub use words::{Root, SquareRoots, WideProducts};
