//! The three verdicts, each with the evidence that must come with it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Counterexample;

/// Ordered worst first, so the verdict of several results is their minimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Refuted,
    Abstain,
    Verified,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Refuted => "REFUTED",
            Self::Abstain => "ABSTAIN",
            Self::Verified => "VERIFIED",
        })
    }
}

/// Why a property was neither proved nor refuted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Vacuous,
    Timeout,
    Memory,
    LoopBound,
    /// A construct that is not modelled, or a crash of the solver or of Proviso.
    Unsupported,
    NotReplayed,
    UnprovedDependency,
    NoSpec,
}

impl Reason {
    /// What to try when the prover has no more specific advice.
    pub fn next_step(self) -> &'static str {
        match self {
            Self::Vacuous => {
                "Look for requirements that contradict each other, or a call that always reverts."
            }
            Self::Timeout => "Raise --timeout, split the rule, or summarise the hardest function.",
            Self::Memory => "Lower --jobs, split the rule, or summarise the largest function.",
            Self::LoopBound => {
                "Raise loop_iter in the conf, or require a bound on the loop's length."
            }
            Self::Unsupported => "Summarise or rewrite the part that is named.",
            Self::NotReplayed => {
                "Constrain the hashes, summaries or unknown calls that the rule reaches."
            }
            Self::UnprovedDependency => "Prove the invariant that is named, or stop requiring it.",
            Self::NoSpec => "Write a property to check.",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Fields", try_from = "Fields")]
pub enum Outcome {
    /// Only a `satisfy` rule has a witness.
    Verified { witness: Option<Counterexample> },
    /// Only a `satisfy` rule has no counterexample: a proof that no witness exists refutes it.
    Refuted {
        counterexample: Option<Counterexample>,
    },
    Abstain {
        reason: Reason,
        detail: String,
        next_step: String,
    },
}

impl Outcome {
    pub fn verified() -> Self {
        Self::Verified { witness: None }
    }

    pub fn refuted(counterexample: Counterexample) -> Self {
        Self::Refuted {
            counterexample: Some(counterexample),
        }
    }

    /// A `satisfy` rule that this execution meets.
    pub fn satisfied(witness: Counterexample) -> Self {
        Self::Verified {
            witness: Some(witness),
        }
    }

    /// A `satisfy` rule that no execution can meet.
    pub fn unsatisfiable() -> Self {
        Self::Refuted {
            counterexample: None,
        }
    }

    /// An abstention with the reason's usual next step.
    pub fn abstain(reason: Reason, detail: impl Into<String>) -> Self {
        Self::Abstain {
            reason,
            detail: detail.into(),
            next_step: reason.next_step().into(),
        }
    }

    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Verified { .. } => Verdict::Verified,
            Self::Refuted { .. } => Verdict::Refuted,
            Self::Abstain { .. } => Verdict::Abstain,
        }
    }

    pub fn reason(&self) -> Option<Reason> {
        match self {
            Self::Abstain { reason, .. } => Some(*reason),
            _ => None,
        }
    }

    pub fn counterexample(&self) -> Option<&Counterexample> {
        match self {
            Self::Refuted { counterexample } => counterexample.as_ref(),
            _ => None,
        }
    }
}

/// An outcome as the JSON report spells it.
#[derive(Serialize, Deserialize)]
struct Fields {
    verdict: Verdict,
    reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_step: Option<String>,
    counterexample: Option<Counterexample>,
    #[serde(skip_serializing_if = "Option::is_none")]
    witness: Option<Counterexample>,
}

impl From<Outcome> for Fields {
    fn from(outcome: Outcome) -> Self {
        let bare = Self {
            verdict: outcome.verdict(),
            reason: outcome.reason(),
            detail: None,
            next_step: None,
            counterexample: None,
            witness: None,
        };
        match outcome {
            Outcome::Verified { witness } => Self { witness, ..bare },
            Outcome::Refuted { counterexample } => Self {
                counterexample,
                ..bare
            },
            Outcome::Abstain {
                detail, next_step, ..
            } => Self {
                detail: Some(detail),
                next_step: Some(next_step),
                ..bare
            },
        }
    }
}

impl TryFrom<Fields> for Outcome {
    type Error = &'static str;

    fn try_from(fields: Fields) -> Result<Self, Self::Error> {
        match (fields.verdict, fields.reason, fields.counterexample) {
            (Verdict::Verified, None, None) => Ok(Self::Verified {
                witness: fields.witness,
            }),
            (Verdict::Refuted, None, counterexample) => Ok(Self::Refuted { counterexample }),
            (Verdict::Abstain, Some(reason), None) => Ok(Self::Abstain {
                reason,
                detail: fields.detail.unwrap_or_default(),
                next_step: fields
                    .next_step
                    .unwrap_or_else(|| reason.next_step().into()),
            }),
            _ => Err("the verdict contradicts its reason or its counterexample"),
        }
    }
}
