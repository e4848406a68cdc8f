//! A condition as it is quoted in a sentence.

use proviso_smt::Term;

use super::Language;
use crate::model::{Atom, Model, Sort};

impl Language for Model<'_> {
    fn primary(&self, term: Term) -> Option<(String, Sort)> {
        let (symbol, _) = self.head(term)?;
        let text = match symbol.atom {
            Atom::Now => "block.timestamp".into(),
            _ => self.describe(term).replace('`', ""),
        };
        Some((
            text,
            if symbol.sort == Sort::Bool {
                Sort::Bool
            } else {
                Sort::Math
            },
        ))
    }
}

impl Model<'_> {
    /// In backquotes, and without the keys.
    pub fn formula(&self, condition: Term) -> String {
        format!("`{}`", self.clause(&condition.into()).unwrap_or_default())
    }
}
