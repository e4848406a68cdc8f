//! Weights, thresholds and hard rules, and the level that they give.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;

use crate::signals::SIGNALS;
use crate::{Error, Evidence, Level, Score, Severity};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rules {
    #[serde(default)]
    weights: BTreeMap<String, f64>,
    #[serde(default)]
    thresholds: Thresholds,
    #[serde(default)]
    hard_rules: HardRules,
    #[serde(default)]
    pub(crate) signal_params: SignalParams,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Thresholds {
    high_min: f64,
    structural_low_max: f64,
    low_max: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct HardRules {
    structural_killers: Vec<String>,
    killer_severe_score: f64,
    killers_for_low: usize,
    cap_at_medium_on_high_evidence: Vec<String>,
    severe_count_forces_low: Option<usize>,
    severe_score: f64,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SignalParams {
    pub mutual_recursion: RecursionCosts,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RecursionCosts {
    pub self_cycle_cost: f64,
    pub mutual_cycle_cost: f64,
    pub mutual_size_step: f64,
    pub loop_entry_multiplier: f64,
    pub unreachable_multiplier: f64,
    pub reentry_step: f64,
    pub reentry_multiplier_cap: f64,
    pub max_cycle_cost: f64,
}

impl Default for Rules {
    fn default() -> Rules {
        Rules::parse(include_str!("../weights/default.yaml")).expect("the tests read it")
    }
}

impl Default for Thresholds {
    fn default() -> Thresholds {
        Thresholds {
            high_min: 0.78,
            structural_low_max: 0.5,
            low_max: None,
        }
    }
}

impl Default for HardRules {
    fn default() -> HardRules {
        HardRules {
            structural_killers: Vec::new(),
            killer_severe_score: 0.25,
            killers_for_low: 3,
            cap_at_medium_on_high_evidence: Vec::new(),
            severe_count_forces_low: None,
            severe_score: 0.3,
        }
    }
}

impl Default for RecursionCosts {
    fn default() -> RecursionCosts {
        RecursionCosts {
            self_cycle_cost: 0.15,
            mutual_cycle_cost: 0.45,
            mutual_size_step: 0.15,
            loop_entry_multiplier: 1.7,
            unreachable_multiplier: 0.35,
            reentry_step: 0.15,
            reentry_multiplier_cap: 1.6,
            max_cycle_cost: 0.9,
        }
    }
}

impl Rules {
    pub fn load(path: &Path) -> Result<Rules, Error> {
        let text = fs::read_to_string(path).map_err(|error| error.to_string());
        text.and_then(|text| Rules::parse(&text))
            .map_err(|problem| Error::BadRules {
                path: path.to_owned(),
                problem,
            })
    }

    pub fn parse(yaml: &str) -> Result<Rules, String> {
        let yaml = yaml.trim_start_matches('\u{feff}');
        if yaml.trim().is_empty() {
            return Err("it is empty".to_owned());
        }
        let rules: Rules = serde_norway::from_str(yaml).map_err(|error| error.to_string())?;
        let known = SIGNALS.map(|(name, _)| name);
        let hard = &rules.hard_rules;
        let mut named = rules
            .weights
            .keys()
            .chain(&hard.structural_killers)
            .chain(&hard.cap_at_medium_on_high_evidence);
        if let Some(name) = named.find(|name| !known.contains(&name.as_str())) {
            return Err(format!(
                "`{name}` is not one of the signals: {}",
                known.join(", ")
            ));
        }
        let weights = known.map(|name| rules.weight(name));
        let total: f64 = weights.iter().sum();
        if weights.iter().any(|weight| *weight < 0.0) || !total.is_normal() {
            return Err("the weights must be finite, not negative and not all zero".to_owned());
        }
        Ok(rules)
    }

    pub(crate) fn weight(&self, signal: &str) -> f64 {
        self.weights.get(signal).copied().unwrap_or(1.0)
    }

    /// The level, and a clause saying why.
    pub(crate) fn level(
        &self,
        mean: f64,
        scores: &[Score],
        evidence: &[Evidence],
    ) -> (Level, String) {
        let (limits, hard) = (&self.thresholds, &self.hard_rules);
        let names = |keep: &dyn Fn(&Score) -> bool| -> Vec<_> {
            scores
                .iter()
                .filter(|score| keep(score))
                .map(|score| score.signal)
                .collect()
        };
        let lists = |list: &[String], signal: &str| list.iter().any(|name| name == signal);
        let killers = names(&|it| {
            lists(&hard.structural_killers, it.signal) && it.score <= hard.killer_severe_score
        });
        let severe = names(&|it| it.weight > 0.0 && it.score <= hard.severe_score);
        let capping = evidence.iter().find(|item| {
            item.severity == Severity::High
                && lists(&hard.cap_at_medium_on_high_evidence, item.signal)
        });

        let are_severe = |signals: &[&str]| format!("severe: {}", signals.join(", "));
        if killers.len() >= hard.killers_for_low && mean < limits.structural_low_max {
            (Level::Low, are_severe(&killers))
        } else if hard
            .severe_count_forces_low
            .is_some_and(|count| severe.len() >= count)
        {
            (Level::Low, are_severe(&severe))
        } else if let Some(limit) = limits.low_max.filter(|limit| mean < *limit) {
            (Level::Low, format!("the score is below {limit}"))
        } else if !killers.is_empty() {
            (Level::Medium, are_severe(&killers))
        } else if mean < limits.high_min {
            (
                Level::Medium,
                format!("the score is below {}", limits.high_min),
            )
        } else if let Some(item) = capping {
            (
                Level::Medium,
                format!("{} has high-severity evidence", item.signal),
            )
        } else {
            (
                Level::High,
                format!(
                    "the score is at least {} and nothing is severe",
                    limits.high_min
                ),
            )
        }
    }
}
