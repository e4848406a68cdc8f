//! Limits on what the calls to a model may cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Adapter;
use crate::cli::Usage;

/// From this share of a limit on, the model is told to finish.
const NEARLY_SPENT: f64 = 0.8;
/// A smaller rest buys nothing, and a CLI may take a limit that rounds to zero for no limit.
const LEAST_USD: f64 = 0.001;
const BYTES_PER_TOKEN: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Choosing profiles, and the first step of `deep`.
    SystemAnalysis,
    /// Repairs for `certoraRun`.
    SystemPreparation,
    /// The plan of `deep`.
    FormalizationPreparation,
    PropertyExtraction,
    /// Writing and revising specs.
    Formalization,
}

/// In US dollars, for one run.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Budget {
    total: f64,
    #[serde(default)]
    caps: BTreeMap<Phase, f64>,
    /// For a CLI that reports tokens and no cost.
    usd_per_million_tokens: Option<Prices>,
    #[serde(skip)]
    spent: BTreeMap<Phase, f64>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Prices {
    input: f64,
    output: f64,
}

impl Budget {
    pub fn parse(text: &str, adapter: Adapter) -> Result<Self, String> {
        let budget: Self = json5::from_str(text).map_err(|error| error.to_string())?;
        let prices = budget.usd_per_million_tokens.iter();
        let mut amounts =
            (budget.caps.values().copied()).chain(prices.flat_map(|it| [it.input, it.output]));
        let is_usable = |amount: f64| amount.is_finite() && amount >= 0.0;
        if budget.total == 0.0 || !is_usable(budget.total) || !amounts.all(is_usable) {
            return Err("`total` must be above 0, and no amount below it".into());
        }
        if adapter == Adapter::Codex && budget.usd_per_million_tokens.is_none() {
            return Err("codex reports tokens and no cost, so add your prices: \
                \"usd_per_million_tokens\": {\"input\": 1.25, \"output\": 10}"
                .into());
        }
        Ok(budget)
    }

    /// Each limit on the phase, with what is spent of it.
    fn limits(&self, phase: Phase) -> impl Iterator<Item = (f64, f64)> {
        let own = self.spent.get(&phase).copied().unwrap_or_default();
        let cap = self.caps.get(&phase).map(|cap| (*cap, own));
        cap.into_iter()
            .chain([(self.total, self.spent.values().sum())])
    }

    /// What the next call may cost. `None` once nothing is left.
    fn allowance(&self, phase: Phase) -> Option<f64> {
        let rests = self.limits(phase).map(|(limit, spent)| limit - spent);
        rests.reduce(f64::min).filter(|rest| *rest >= LEAST_USD)
    }

    /// `None` also if just reading the prompt would cost more, for Codex cannot be told to stop.
    pub(crate) fn allowance_for(&self, phase: Phase, prompt: &str) -> Option<f64> {
        let price = self.usd_per_million_tokens.map_or(0.0, |it| it.input);
        let reading = (prompt.len() / BYTES_PER_TOKEN) as f64 * price / 1e6;
        self.allowance(phase).filter(|rest| *rest > reading)
    }

    pub(crate) fn is_nearly_spent(&self, phase: Phase) -> bool {
        self.limits(phase)
            .any(|(limit, spent)| spent >= NEARLY_SPENT * limit)
    }

    /// A call of unknown cost, such as one that was killed, is taken to have spent all that it could.
    pub(crate) fn charge(&mut self, phase: Phase, usage: Option<Usage>) {
        let priced = |usage: Usage| {
            let prices = self.usd_per_million_tokens?;
            let (read, written) = (usage.input_tokens as f64, usage.output_tokens as f64);
            (read > 0.0).then_some((read * prices.input + written * prices.output) / 1e6)
        };
        let known = usage.and_then(|usage| usage.usd.or_else(|| priced(usage)));
        let cost = known.or(self.allowance(phase)).unwrap_or_default();
        *self.spent.entry(phase).or_default() += cost.max(0.0);
    }
}

#[cfg(test)]
mod tests {
    use super::Phase::*;
    use super::*;

    #[test]
    fn bad_keys_and_values_are_refused() {
        for (text, cause) in [
            (r#"{"total": 1, "caps": {"lunch": 1}}"#, "system_analysis"),
            (r#"{"total": 1, "cap": {}}"#, "unknown field `cap`"),
            (r#"{"total": 0}"#, "above 0"),
            (r#"{"total": NaN}"#, "above 0"),
            (r#"{"total": 1, "caps": {"formalization": -1}}"#, "below"),
            (r#"{"caps": {}}"#, "total"),
        ] {
            let error = Budget::parse(text, Adapter::Claude).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
        let error = Budget::parse(r#"{"total": 1}"#, Adapter::Codex).unwrap_err();
        assert!(error.contains("usd_per_million_tokens"), "{error}");
    }

    #[test]
    fn the_tighter_of_cap_and_total_binds() {
        let text = r#"{"total": 10, "caps": {"property_extraction": 2},
            "usd_per_million_tokens": {"input": 1, "output": 10}, /* Mine. */ }"#;
        let mut budget = Budget::parse(text, Adapter::Codex).unwrap();
        let usage = Usage {
            input_tokens: 750_000,
            output_tokens: 100_000,
            usd: None,
        };
        budget.charge(PropertyExtraction, Some(usage));
        assert_eq!(budget.allowance(PropertyExtraction), Some(0.25));
        assert_eq!(budget.allowance(Formalization), Some(8.25));
        assert_eq!(
            budget.allowance_for(PropertyExtraction, &"word".repeat(300_000)),
            None
        );
        assert!(
            budget.is_nearly_spent(PropertyExtraction) && !budget.is_nearly_spent(Formalization)
        );
        budget.charge(Formalization, None);
        assert_eq!(budget.allowance(SystemAnalysis), None);
    }
}
