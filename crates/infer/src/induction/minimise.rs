//! Leaves each proof with just the invariants that it needs.

use super::screen::Attempt;
use super::{Answer, Case, Induction};
use crate::Error;

/// One goal's search, which halves each range of supports that the proof cannot do without.
struct Search {
    candidate: usize,
    case: Case,
    /// The ranges of supports that are still to be tried without, the next one last.
    ranges: Vec<(usize, usize)>,
}

fn halves(start: usize, end: usize) -> Vec<(usize, usize)> {
    let middle = start + (end - start) / 2;
    if end - start > 1 {
        vec![(start, middle), (middle, end)]
    } else {
        Vec::new()
    }
}

impl Induction<'_> {
    /// All the goals search in step, so that each round is one batch for the prover.
    pub fn minimise(&mut self) -> Result<(), Error> {
        let mut searches = Vec::new();
        for (candidate, it) in self
            .candidates
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_in_suite())
        {
            searches.extend(it.goals.iter().map(|(&case, goal)| Search {
                candidate,
                case,
                ranges: halves(0, goal.supports.len()),
            }));
        }
        loop {
            searches.retain(|search| !search.ranges.is_empty());
            if searches.is_empty() || self.screen.deadline.expired() {
                return Ok(());
            }
            let without = |search: &Search| {
                let (candidate, (start, end)) = (
                    &self.candidates[search.candidate],
                    search.ranges[search.ranges.len() - 1],
                );
                let mut supports = candidate.goals[&search.case].supports.clone();
                supports.drain(start..end);
                Attempt {
                    property: candidate.property.clone(),
                    case: search.case,
                    supports,
                    timeout: self.quick_timeout(),
                }
            };
            let attempts: Vec<Attempt> = searches.iter().map(without).collect();
            let answers = self.screen.ask(&attempts, self.reentry)?;
            for ((search, attempt), answer) in searches.iter_mut().zip(attempts).zip(answers) {
                // Ranges are taken from the back, so a removal never shifts one that is still to come.
                let Some((start, end)) = search.ranges.pop() else {
                    continue;
                };
                match self.candidates[search.candidate]
                    .goals
                    .get_mut(&search.case)
                {
                    Some(goal) if answer == Answer::Holds => goal.supports = attempt.supports,
                    _ => search.ranges.extend(halves(start, end)),
                }
            }
        }
    }
}
