//! One small change to the source, and what a suite made of it.

use serde::{Deserialize, Serialize};

use crate::Mutation;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mutant {
    pub file: String,
    /// Counted from one.
    pub line: u32,
    pub kind: String,
    /// A unified diff.
    pub diff: String,
    #[serde(flatten)]
    pub fate: Fate,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "fate", rename_all = "kebab-case")]
pub enum Fate {
    Killed {
        /// The property, and its method if it has one.
        by: String,
        /// Whether that became vacuous, rather than false.
        vacuous: bool,
    },
    Survived {
        why: String,
    },
    Undecided {
        why: String,
    },
    /// It does not compile, and is not counted.
    Invalid,
}

impl Fate {
    pub fn survived(why: &str) -> Self {
        Self::Survived { why: why.into() }
    }

    pub fn undecided(why: impl ToString) -> Self {
        Self::Undecided {
            why: why.to_string(),
        }
    }
}

impl Mutation {
    pub fn of(mutants: &[Mutant]) -> Self {
        let mut counts = Self::default();
        for mutant in mutants {
            match mutant.fate {
                Fate::Killed { .. } => counts.killed += 1,
                Fate::Survived { .. } => counts.survived += 1,
                Fate::Undecided { .. } => counts.undecided += 1,
                Fate::Invalid => continue,
            }
            counts.mutants += 1;
        }
        counts
    }
}
