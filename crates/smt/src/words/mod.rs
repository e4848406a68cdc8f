//! The EVM's operations on 256-bit words. Operands and results lie in `[0, 2^256)`.

mod arithmetic;
mod bitwise;
mod compare;
mod root;
#[cfg(test)]
mod tests;
mod wide;

pub use root::{Root, SquareRoots};
pub use wide::WideProducts;
