//! Renders a report for people and for CI. It knows nothing of how the verdicts were reached.

mod coverage;
mod digest;
mod escape;
mod graph;
mod junit;
mod pages;
mod sarif;
mod text;
mod view;

pub use escape::{printable, printable_lines};
pub use pages::{html, junit, markdown};
pub use sarif::sarif;
pub use text::{Detail, gates_text, text, verdict_label};
