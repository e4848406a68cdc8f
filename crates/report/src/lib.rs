//! Renders a report for people. It knows nothing of how the verdicts were reached.

mod digest;
mod escape;
mod text;

pub use escape::{printable, printable_lines};
pub use text::{Detail, gates_text, text, verdict_label};
