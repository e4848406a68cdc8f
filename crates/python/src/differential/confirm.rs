//! Makes a difference small, and replays it in fresh processes before it counts.

use proviso_work::Deadline;

use super::pair::{Hurry, Pair, Parting};
use super::side::Observed;
use crate::shape::Signature;
use crate::worker::{CALLS, Early, Launch};
use crate::{Checked, Detail, Reference, SpecSource};

/// How often the reference must repeat its answer. One that tosses a coin gets through once in 65,536 runs.
const REPEATS: usize = 16;

pub fn shrink(
    pair: &mut Pair,
    signature: &Signature,
    mut parting: Parting,
    deadline: Deadline,
) -> Parting {
    while !deadline.expired() {
        let mut simpler = Vec::new();
        for (index, value) in parting.input.values.iter().enumerate() {
            let Some(value) = value else { continue };
            let omitted = signature.parameters[index].optional.then_some(None);
            for replacement in omitted
                .into_iter()
                .chain(value.simpler().into_iter().map(Some))
            {
                let mut values = parting.input.values.clone();
                values[index] = replacement;
                simpler.push(signature.input(values));
            }
        }
        match pair.first_parting(&simpler, Hurry::Both, deadline) {
            Some(smaller) if smaller.is_wrong_answer() => parting = smaller,
            _ => break,
        }
    }
    parting
}

pub fn replay(pair: &Pair, spec: &Reference, parting: &Parting) -> Result<Checked, Early> {
    // Another hash seed shows up an answer that hangs on the order of a set.
    let fresh = |launch| Launch {
        hash_seed: 1,
        scripts: &[CALLS],
        ..launch
    };
    let mut pair = Pair::start(
        fresh(pair.reference.launch),
        fresh(pair.candidate.launch),
        spec.compare_exceptions,
    )?;
    let (text, call) = (
        parting.input.text.as_str(),
        format!("{}({})", spec.entry, parting.input.text),
    );
    let abstain = |why: String| Ok(Checked::abstain(&spec.entry, SpecSource::Differential, why));

    let deadline = Deadline::after(pair.reference.launch.settings.timeout);
    let again = pair.reference.call(&[text; REPEATS], 0.0, deadline);
    if let Some(other) = again
        .iter()
        .find(|seen| !seen.agrees_with(&parting.expected))
    {
        return abstain(format!(
            "the reference disagrees with itself: {call} {}, and then {other}",
            parting.expected
        ));
    }
    // A second call shows a candidate that keeps state, as in a mutable default.
    let got = pair.candidate.call(&[text; 2], 0.0, Deadline::never());
    let Some(index) = got
        .iter()
        .position(|seen| !seen.agrees_with(&parting.expected))
    else {
        return abstain(format!(
            "{call} {} after other calls, but not in a fresh process",
            parting.got
        ));
    };
    let replayed = Parting {
        got: got[index].clone(),
        ..parting.clone()
    };
    if !replayed.is_wrong_answer() {
        return abstain(format!("{call} {}", replayed.got));
    }
    let mut detail = describe(&replayed);
    if index > 0 {
        detail.reason = Some("on the second such call".into());
    }
    Ok(Checked::refuted(
        &spec.entry,
        SpecSource::Differential,
        call,
        detail,
    ))
}

fn describe(parting: &Parting) -> Detail {
    let expected = match &parting.expected {
        Observed::Returned(returned) => returned.value.clone(),
        Observed::Raised(error) => format!("it to raise {}", error.name),
        other => other.to_string(),
    };
    let detail = Detail {
        expected: Some(expected),
        ..Detail::default()
    };
    match (&parting.got, &parting.expected) {
        (Observed::Raised(error), _) => Detail {
            error: Some(error.to_string()),
            ..detail
        },
        (Observed::Returned(got), Observed::Returned(want)) if got.value == want.value => Detail {
            got: Some(got.arguments.clone()),
            expected: Some(want.arguments.clone()),
            reason: Some("in the arguments after the call".into()),
            ..detail
        },
        (Observed::Returned(got), Observed::Returned(want)) if got.kind != want.kind => Detail {
            got: Some(got.value.clone()),
            reason: Some(format!("the type is {}, not {}", got.kind, want.kind)),
            ..detail
        },
        (Observed::Returned(got), _) => Detail {
            got: Some(got.value.clone()),
            ..detail
        },
        _ => detail,
    }
}
