//! The verdict on one function, as its JSON object and its line of text.

use std::fmt;

use proviso_verdict::Verdict;
use serde::{Serialize, Serializer};

#[derive(Clone, Debug, Serialize)]
pub struct Checked {
    #[serde(serialize_with = "in_capitals")]
    pub verdict: Verdict,
    pub entry_point: String,
    pub spec_source: SpecSource,
    /// Empty unless refuted.
    pub counterexample: String,
    pub detail: Detail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SpecSource {
    GivenTests,
    Doctest,
    Differential,
    /// The code did not load.
    Exec,
    #[serde(rename = "")]
    None,
}

/// What a VERIFIED rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Tested,
    Proved,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Detail {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub n_tests: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub n_examples: Option<usize>,
    /// The inputs on which both sides were compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub n_inputs: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub n_skipped: Option<usize>,
    /// How many of the skipped inputs made the reference raise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub n_reference_raised: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub got: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Why it abstains, or a remark on another verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

fn in_capitals<S: Serializer>(verdict: &Verdict, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(verdict)
}

impl Checked {
    pub(crate) fn verified(entry: &str, spec_source: SpecSource, detail: Detail) -> Self {
        Self {
            verdict: Verdict::Verified,
            entry_point: entry.into(),
            spec_source,
            counterexample: String::new(),
            detail,
        }
    }

    pub(crate) fn refuted(
        entry: &str,
        spec_source: SpecSource,
        counterexample: String,
        detail: Detail,
    ) -> Self {
        Self {
            verdict: Verdict::Refuted,
            counterexample,
            ..Self::verified(entry, spec_source, detail)
        }
    }

    pub fn abstain(entry: &str, spec_source: SpecSource, reason: impl Into<String>) -> Self {
        let detail = Detail {
            reason: Some(reason.into()),
            ..Detail::default()
        };
        Self {
            verdict: Verdict::Abstain,
            ..Self::verified(entry, spec_source, detail)
        }
    }
}

/// The line's text after the verdict.
impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.spec_source != SpecSource::None {
            f.write_str(" [")?;
            self.spec_source.serialize(&mut *f)?;
            f.write_str("]")?;
        }
        if !self.entry_point.is_empty() {
            write!(f, "  fn={}", self.entry_point)?;
        }
        if !self.counterexample.is_empty() {
            write!(f, "  counterexample: {}", self.counterexample)?;
        }
        self.detail.fmt(f)
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let or_nothing = |text: &String| {
            if text.is_empty() {
                "nothing".into()
            } else {
                text.clone()
            }
        };
        let got = self
            .got
            .iter()
            .map(|got| format!("got {}", or_nothing(got)));
        let raised = self.error.iter().map(|error| format!("raised {error}"));
        let expected = self
            .expected
            .iter()
            .map(|expected| format!("expected {}", or_nothing(expected)));
        let values: Vec<_> = got.chain(raised).chain(expected).collect();
        if !values.is_empty() {
            write!(f, "  ({})", values.join(", "))?;
        }
        let counts = [
            (self.n_tests, "test"),
            (self.n_examples, "example"),
            (self.n_inputs, "input"),
        ];
        match (
            self.evidence,
            counts
                .into_iter()
                .find_map(|(count, noun)| Some((count?, noun))),
        ) {
            (Some(Evidence::Proved), _) => f.write_str("  proved")?,
            (Some(Evidence::Tested), Some((count, noun))) => {
                let plural = if count == 1 { "" } else { "s" };
                write!(
                    f,
                    "  tested on {count} {noun}{plural}, {} skipped",
                    self.n_skipped.unwrap_or(0)
                )?;
            }
            _ => {}
        }
        match &self.reason {
            Some(reason) if self.evidence == Some(Evidence::Proved) => write!(f, " {reason}"),
            Some(reason) => write!(f, "  {reason}"),
            None => Ok(()),
        }
    }
}
