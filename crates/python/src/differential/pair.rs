//! Runs inputs through the reference and the candidate until they part.

use std::collections::HashMap;

use num_bigint::{BigUint, Sign};
use proviso_verdict::Verdict;
use proviso_work::Deadline;

use super::side::{Observed, Side};
use crate::shape::Input;
use crate::worker::{Early, Launch};
use crate::{Checked, SpecSource};

/// Processor seconds that a generated input may cost the reference, beyond its usual time.
const PATIENCE: f64 = 0.05;
const BATCH: usize = 48;
/// Slowness on a positive number up to this is not put down to its size.
const SMALL: u32 = 16;

pub struct Pair<'a> {
    pub reference: Side<'a>,
    pub candidate: Side<'a>,
    compare_exceptions: bool,
    /// The least processor time in which the reference has returned.
    quickest: Option<f64>,
    /// By parameter and sign, a magnitude that was too much for the reference.
    ceilings: HashMap<(usize, Sign), BigUint>,
    pub tally: Tally,
}

#[derive(Clone, Default)]
pub struct Tally {
    pub agreed: usize,
    pub skipped: usize,
    pub reference_raised: usize,
    /// The first input that the reference was of no use on, and what it did.
    pub first_skip: Option<(String, Observed)>,
}

/// An input on which the candidate did not match the reference.
#[derive(Clone)]
pub struct Parting {
    pub input: Input,
    pub expected: Observed,
    pub got: Observed,
}

impl Parting {
    /// Whether the candidate gave a wrong answer, rather than none.
    pub fn is_wrong_answer(&self) -> bool {
        match &self.got {
            Observed::Returned(_) => true,
            Observed::Raised(error) => error.excuse().is_none(),
            _ => false,
        }
    }
}

/// Who may be cut short when an input is slow.
#[derive(Clone, Copy, PartialEq)]
pub enum Hurry {
    Neither,
    Reference,
    Both,
}

impl<'a> Pair<'a> {
    pub fn start(
        reference: Launch<'a>,
        candidate: Launch<'a>,
        compare_exceptions: bool,
    ) -> Result<Self, Early> {
        let (reference_side, candidate) =
            both(|| Side::start(reference), || Side::start(candidate));
        let candidate = candidate?;
        let reference = reference_side.map_err(|early| match early {
            Early::Verdict(checked) => {
                let cause = if checked.verdict == Verdict::Refuted {
                    checked.detail.error
                } else {
                    checked.detail.reason
                };
                let why = format!("the reference does not load: {}", cause.unwrap_or_default());
                Checked::abstain(&checked.entry_point, SpecSource::Differential, why).into()
            }
            fatal => fatal,
        })?;
        Ok(Self {
            reference,
            candidate,
            compare_exceptions,
            quickest: None,
            ceilings: HashMap::new(),
            tally: Tally::default(),
        })
    }

    /// Processor seconds for one hurried call.
    pub fn limit(&self) -> f64 {
        let timeout = self.reference.launch.settings.timeout.as_secs_f64();
        self.quickest.map_or(timeout / 4.0, |quickest| {
            (PATIENCE + 10.0 * quickest).min(timeout)
        })
    }

    /// The first of `inputs` on which the two part. It stops at the deadline, once it has tried some.
    pub fn first_parting(
        &mut self,
        inputs: &[Input],
        hurry: Hurry,
        deadline: Deadline,
    ) -> Option<Parting> {
        let mut rest = inputs;
        while !rest.is_empty() {
            // One input at a time until the reference's usual time is known.
            let most = if self.quickest.is_some() { BATCH } else { 1 };
            let batch = &rest[..rest
                .iter()
                .take(most)
                .take_while(|input| !self.is_too_large(input))
                .count()];
            let texts: Vec<_> = batch.iter().map(|input| input.text.as_str()).collect();
            let expected = self.reference.call(
                &texts,
                if hurry == Hurry::Neither {
                    0.0
                } else {
                    self.limit()
                },
                deadline,
            );
            self.tally.skipped += usize::from(expected.is_empty());
            rest = &rest[expected.len().clamp(1, rest.len())..];
            let usable: Vec<_> = batch
                .iter()
                .zip(expected)
                .filter(|(input, seen)| self.is_usable(input, seen))
                .collect();
            let texts: Vec<_> = usable
                .iter()
                .map(|(input, _)| input.text.as_str())
                .collect();
            let got = self.candidate.call(
                &texts,
                if hurry == Hurry::Both {
                    self.limit()
                } else {
                    0.0
                },
                deadline,
            );
            self.tally.skipped += usable.len().saturating_sub(got.len());
            for ((input, expected), got) in usable.into_iter().zip(got) {
                if !got.agrees_with(&expected) {
                    return Some(Parting {
                        input: input.clone(),
                        expected,
                        got,
                    });
                }
                self.tally.agreed += 1;
            }
            if deadline.expired() {
                break;
            }
        }
        self.tally.skipped += rest.len();
        None
    }

    /// Whether the candidate can be held to what the reference did. Learns from it either way.
    fn is_usable(&mut self, input: &Input, seen: &Observed) -> bool {
        match seen {
            Observed::Returned(returned) => {
                self.quickest = Some(
                    self.quickest
                        .map_or(returned.seconds, |least| least.min(returned.seconds)),
                );
                return true;
            }
            _ if seen.is_exhausted() => self.lower_ceiling(input),
            Observed::Raised(error) if self.compare_exceptions && error.excuse().is_none() => {
                return true;
            }
            Observed::Raised(_) => self.tally.reference_raised += 1,
            _ => {}
        }
        self.tally.skipped += 1;
        self.tally
            .first_skip
            .get_or_insert_with(|| (input.text.clone(), seen.clone()));
        false
    }

    /// Blames the input's largest number, so that larger ones do not each cost a time limit.
    fn lower_ceiling(&mut self, input: &Input) {
        let suspects = integers(input)
            .filter(|(key, magnitude)| key.1 == Sign::Minus || **magnitude > SMALL.into());
        if let Some((key, magnitude)) = suspects.max_by_key(|(_, magnitude)| *magnitude) {
            let ceiling = self
                .ceilings
                .entry(key)
                .or_insert_with(|| magnitude.clone());
            *ceiling = magnitude.min(ceiling).clone();
        }
    }

    fn is_too_large(&self, input: &Input) -> bool {
        !self.ceilings.is_empty()
            && integers(input).any(|(key, magnitude)| {
                self.ceilings
                    .get(&key)
                    .is_some_and(|ceiling| magnitude >= ceiling)
            })
    }

    /// Forgets the ceilings, for inputs that were chosen with more care than at random.
    pub fn lift_ceilings(&mut self) {
        self.ceilings.clear();
    }
}

fn integers(input: &Input) -> impl Iterator<Item = ((usize, Sign), &BigUint)> {
    let values = input
        .values
        .iter()
        .enumerate()
        .filter_map(|(index, value)| Some((index, value.as_ref()?)));
    values.flat_map(|(index, value)| {
        value
            .integers()
            .into_iter()
            .map(move |n| ((index, n.sign()), n.magnitude()))
    })
}

/// Runs two things side by side.
pub fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let first = scope.spawn(first);
        let second = second();
        (
            first
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            second,
        )
    })
}
