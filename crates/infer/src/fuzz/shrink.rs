//! Makes a call sequence short, and its numbers small and round.

use alloy_dyn_abi::DynSolValue;
use alloy_primitives::U256;

use super::uses::Purpose;
use super::values::{leaves, number_of, set_number};
use super::{Explorer, Step};

/// The simplest sequence found that still breaks a property. `replay` returns the steps that
/// succeeded, if they break it.
pub fn shrunk(
    explorer: &Explorer,
    steps: Vec<Step>,
    replay: impl Fn(&[Step]) -> Option<Vec<Step>>,
) -> Vec<Step> {
    let mut steps = simplified(steps, &replay);
    // Without the step that made one row, the later rows have lower numbers.
    while let Some(shorter) = (0..steps.len()).find_map(|index| {
        let rest = [&steps[..index], &steps[index + 1..]].concat();
        replay(&renumbered(explorer, rest)?)
    }) {
        steps = simplified(shorter, &replay);
    }
    // The stand-in for an authority lets anyone through, but the story is the admin's.
    for index in 0..steps.len() {
        let mut changed = steps.clone();
        if let Some(Step::Call { call, .. }) = changed.get_mut(index)
            && explorer.lab.model.restricted.contains(&call.method)
        {
            call.sender = explorer.lab.cast.admins[0];
            steps = replay(&changed).unwrap_or(steps);
        }
    }
    steps
}

/// The steps with each small key lowered by one. `None` if there is no such key.
fn renumbered(explorer: &Explorer, steps: Vec<Step>) -> Option<Vec<Step>> {
    let mut changed = steps.clone();
    for step in &mut changed {
        let Step::Call { call, .. } = step else {
            continue;
        };
        let usages = &explorer.generator.uses[call.method.0].words;
        for (leaf, usage) in call.leaves(explorer.lab.model).into_iter().zip(usages) {
            let is_id = |key: &U256| usage.purpose == Purpose::Key && key.bit_len() <= 4;
            if let Some(key) = number_of(leaf).filter(is_id) {
                set_number(leaf, key.saturating_sub(U256::ONE));
            }
        }
    }
    (changed != steps).then_some(changed)
}

fn simplified(mut steps: Vec<Step>, replay: impl Fn(&[Step]) -> Option<Vec<Step>>) -> Vec<Step> {
    // Smaller numbers can make steps needless, and the other way round.
    for _ in 0..3 {
        let before = steps.clone();
        for length in [8, 4, 2, 1] {
            for end in (length..steps.len()).rev() {
                if end < steps.len() {
                    let shorter = [&steps[..end - length], &steps[end..]].concat();
                    steps = replay(&shorter).unwrap_or(steps);
                }
            }
        }
        // Amounts that balance each other can only fall together.
        for digits in [18, 9, 3, 3, 1, 1] {
            let smaller: Vec<Step> = steps
                .iter()
                .map(|step| scaled_down(step, power_of_ten(digits)))
                .collect();
            steps = replay(&smaller).unwrap_or(steps);
        }
        for index in (0..steps.len()).rev() {
            for number in 0..numbers(&steps[index]).len() {
                let with = |value| {
                    let mut changed = steps.clone();
                    changed[index] = with_number(&steps[index], number, value);
                    replay(&changed).filter(|kept| kept.len() == steps.len())
                };
                let mut simpler = simpler(numbers(&steps[index])[number]).into_iter();
                steps = simpler.find_map(with).unwrap_or(steps);
            }
        }
        if steps == before {
            break;
        }
    }
    steps
}

fn power_of_ten(digits: usize) -> U256 {
    U256::from(10).pow(U256::from(digits))
}

/// Simplest first.
fn simpler(number: U256) -> Vec<U256> {
    let digits = number.to_string().len();
    let powers = [0, 1, 2, 3, 4, 6, 9, 12, 18, 24, 30]
        .into_iter()
        .filter(|&zeros| zeros < digits)
        .map(power_of_ten);
    let rounded = (1..digits.min(5))
        .map(|kept| number / power_of_ten(digits - kept) * power_of_ten(digits - kept));
    [U256::ZERO]
        .into_iter()
        .chain(powers)
        .chain(rounded)
        .filter(|simple| *simple < number)
        .collect()
}

fn scaled_down(step: &Step, factor: U256) -> Step {
    let mut step = step.clone();
    if !matches!(step, Step::Wait(_) | Step::Answer { .. }) {
        edit_numbers(&mut step, |number| {
            if number >= factor && number != U256::MAX {
                number / factor
            } else {
                number
            }
        });
    }
    step
}

fn numbers(step: &Step) -> Vec<U256> {
    let mut found = Vec::new();
    edit_numbers(&mut step.clone(), |number| {
        found.push(number);
        number
    });
    found
}

fn with_number(step: &Step, index: usize, value: U256) -> Step {
    let (mut step, mut positions) = (step.clone(), 0..);
    edit_numbers(&mut step, |number| {
        if positions.next() == Some(index) {
            value
        } else {
            number
        }
    });
    step
}

fn edit_numbers(step: &mut Step, mut edit: impl FnMut(U256) -> U256) {
    match step {
        Step::Call { call, reentry } => {
            for call in [call].into_iter().chain(reentry) {
                call.value = edit(call.value);
                for leaf in leaves(&mut call.arguments)
                    .into_iter()
                    .filter(|leaf| matches!(leaf, DynSolValue::Uint(..)))
                {
                    set_number(leaf, edit(number_of(leaf).unwrap_or_default()));
                }
            }
        }
        Step::Wait(seconds) => *seconds = edit(U256::from(*seconds)).saturating_to(),
        Step::Gift { amount: number, .. } | Step::Answer { word: number, .. } => {
            *number = edit(*number)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_only_what_the_break_needs() {
        let gift = |amount: u64| Step::Gift {
            token: None,
            amount: U256::from(amount),
        };
        let steps = vec![
            Step::Wait(5),
            gift(123_456_789),
            Step::Wait(77),
            gift(3),
            Step::Wait(9_999),
        ];
        let needs_a_large_gift = |steps: &[Step]| {
            steps
                .iter()
                .any(|step| matches!(step, Step::Gift { amount, .. } if *amount > U256::from(500)))
                .then(|| steps.to_vec())
        };
        assert_eq!(
            simplified(steps, needs_a_large_gift),
            [gift(1000), Step::Wait(0)]
        );
    }
}
