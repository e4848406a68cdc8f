//! A CVL rule and a scene of contracts become a verdict.
//!
//! A [`Suite`] is a checked spec on a [`Scene`]. It splits into [`Unit`]s, each one property and one
//! method. One interpreter runs a unit symbolically for the solver, and again on a model's values to
//! replay a counterexample on revm.

mod decide;
mod quantifiers;
mod run;
mod scene;
mod sieve;
mod suite;
mod units;
mod variants;

pub use run::FIRST_PLAIN_ADDRESS;
pub use scene::Scene;
pub use sieve::Sieve;
pub use suite::{Options, Suite};
pub use units::{Selection, Unit};
pub use variants::{Setting, Variant};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cvl(#[from] proviso_cvl::Error),
    #[error(transparent)]
    Project(#[from] proviso_project::Error),
    /// A conf or a filter names something that is not there.
    #[error("{0}")]
    Setup(String),
}

/// Says that `name` is not among `known`, with the nearest of those.
fn unknown_name<'a>(
    problem: String,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> Error {
    Error::Setup(match proviso_cvl::closest(name, known) {
        Some(nearest) => format!("{problem}; did you mean `{nearest}`?"),
        None => problem,
    })
}
