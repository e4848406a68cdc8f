//! Finds out by trial which types a function without hints is meant for.

use proviso_work::Deadline;

use super::generate::Generator;
use super::pair::Pair;
use super::side::Observed;
use crate::shape::{Shape, Signature};

const MOST_TRIED: usize = 150;
const MOST_KEPT: usize = 6;
const SAMPLES: usize = 6;

/// Most integer code happens to run on floats and differs there by rounding, so they need a sign of being meant.
fn guesses(with_floats: bool) -> Vec<Shape> {
    let integers = Shape::list_of(Shape::Int);
    let counts = Shape::Dict(Box::new(Shape::Str), Box::new(Shape::Int));
    let mut guesses = vec![
        Shape::Int,
        integers.clone(),
        Shape::Str,
        Shape::list_of(Shape::Str),
    ];
    guesses.extend(with_floats.then_some(Shape::Float));
    guesses.extend([Shape::list_of(integers), counts]);
    guesses
}

/// The signature with each [`Shape::Any`] filled in, in each way that suits both programs.
///
/// `2 * x` happens to work on strings. That `x << 1` does not is no bug, so types which the candidate
/// rejects outright are left out, unless no others remain.
pub fn signatures(
    signature: &Signature,
    pair: &mut Pair,
    generator: &mut Generator,
    deadline: Deadline,
) -> Vec<Signature> {
    if !signature
        .parameters
        .iter()
        .any(|parameter| parameter.shape.contains(&Shape::Any))
    {
        return vec![signature.clone()];
    }
    let (mut shared, mut one_sided) = (Vec::new(), Vec::new());
    let all = fillings(signature, &guesses(generator.saw_floats));
    for filled in &all {
        if shared.len() == MOST_KEPT || deadline.expired() {
            break;
        }
        let sample = |_| {
            filled
                .input(
                    filled
                        .parameters
                        .iter()
                        .map(|p| Some(generator.typical(&p.shape)))
                        .collect(),
                )
                .text
        };
        let samples: Vec<_> = (0..SAMPLES).map(sample).collect();
        let mut texts: Vec<_> = samples.iter().map(String::as_str).collect();
        let limit = pair.limit().min(0.2);
        let mut seen = pair.reference.call(&texts, limit, deadline).into_iter();
        texts.retain(|_| matches!(seen.next(), Some(Observed::Returned(_))));
        let rejects = |seen: &Observed| matches!(seen, Observed::Raised(error) if ["TypeError", "AttributeError"].contains(&error.name.as_str()));
        let rejected = pair
            .candidate
            .call(&texts, limit, deadline)
            .iter()
            .filter(|seen| rejects(seen))
            .count();
        match (texts.len(), rejected) {
            (0, _) => {}
            (_, 0) => shared.push(filled.clone()),
            _ => one_sided.push(filled.clone()),
        }
    }
    one_sided.truncate(1);
    let first = all.into_iter().take(1).collect();
    [shared, one_sided, first]
        .into_iter()
        .find(|kept| !kept.is_empty())
        .unwrap_or_default()
}

/// Those that give all open parameters one type come first, then mixtures of the commonest types.
fn fillings(signature: &Signature, guesses: &[Shape]) -> Vec<Signature> {
    let open: Vec<_> = (0..signature.parameters.len())
        .filter(|i| signature.parameters[*i].shape.contains(&Shape::Any))
        .collect();
    let mut choices: Vec<Vec<usize>> = (0..guesses.len())
        .map(|guess| vec![guess; open.len()])
        .collect();
    for base in 2..=guesses.len() {
        let count = base.saturating_pow(open.len() as u32).min(MOST_TRIED);
        for number in 0..count {
            let digits = std::iter::successors(Some(number), |rest| Some(rest / base))
                .map(|rest| rest % base);
            let choice: Vec<_> = digits.take(open.len()).collect();
            if choices.len() < MOST_TRIED && !choices.contains(&choice) {
                choices.push(choice);
            }
        }
    }
    let fill = |choice: Vec<usize>| {
        let mut filled = signature.clone();
        for (index, guess) in open.iter().zip(choice) {
            filled.parameters[*index].shape = signature.parameters[*index]
                .shape
                .with_any_as(&guesses[guess]);
        }
        filled
    };
    choices.into_iter().map(fill).collect()
}
