//! The answer for one property, or for one property and method.

use serde::{Deserialize, Serialize};

use crate::{Outcome, SourceLine, Verdict};

/// The `method` of an invariant's base case.
pub const CONSTRUCTOR: &str = "<constructor>";
/// The `method` of the step that clears transient storage between transactions.
pub const RESET_TRANSIENT: &str = "<reset_transient>";

/// How early a reader should see a property. Ordered most important first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Importance {
    /// Funds rest on it: solvency, share price, a standard's MUST.
    Key,
    #[default]
    Normal,
    /// A lemma or a routine detail.
    Supporting,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PropertyResult {
    pub contract: String,
    pub property: String,
    /// `Contract.signature`, `Contract.<receiveOrFallback>()`, [`CONSTRUCTOR`] or [`RESET_TRANSIENT`].
    pub method: Option<String>,
    #[serde(flatten)]
    pub outcome: Outcome,
    /// Short phrases that complete "assuming that ...", worded alike wherever they apply.
    #[serde(default)]
    pub assumptions: Vec<String>,
    /// Those of `assumptions` that [`crate::Report::resolve`] added, so that it can run again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inherited: Vec<String>,
    /// The invariants that the proof requires, apart from its own induction hypothesis.
    #[serde(default)]
    pub depends_on: Vec<String>,
    /// The run skipped some of this property's methods, so others cannot count on it as proved.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// The property is meant to fail: a refutation is then success, and anything else fails the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub expected_refuted: bool,
    /// The conf that the property came from. Names in `depends_on` are looked up there first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suite: Option<String>,
    /// What the property says, in one sentence.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meaning: Option<String>,
    #[serde(default)]
    pub importance: Importance,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
    /// The property's source text. Only one of its results need have it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    /// The state-changing methods that the rule calls by name, each as `Contract.signature`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exercises: Vec<String>,
    #[serde(default)]
    pub cached: bool,
    #[serde(default)]
    pub seconds: f64,
}

impl PropertyResult {
    pub fn new(
        contract: impl Into<String>,
        property: impl Into<String>,
        method: Option<String>,
        outcome: Outcome,
    ) -> Self {
        Self {
            contract: contract.into(),
            property: property.into(),
            method,
            outcome,
            assumptions: Vec::new(),
            inherited: Vec::new(),
            depends_on: Vec::new(),
            partial: false,
            expected_refuted: false,
            suite: None,
            meaning: None,
            importance: Importance::default(),
            source: None,
            definition: None,
            exercises: Vec::new(),
            cached: false,
            seconds: 0.0,
        }
    }

    /// What the results of one property's methods have in common.
    pub fn property_id(&self) -> (Option<&str>, &str, &str) {
        (self.suite.as_deref(), &self.contract, &self.property)
    }

    pub fn verdict(&self) -> Verdict {
        self.outcome.verdict()
    }
}
