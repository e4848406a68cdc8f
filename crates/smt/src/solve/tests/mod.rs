mod finance;
mod processes;
mod random;
mod theories;

use std::time::Duration;

use proviso_work::Deadline;

use super::{Answer, Model, Solver};
use crate::{BigInt, Interval, Term};

fn solver() -> Solver {
    Solver::new().unwrap()
}

/// Only a failing test gets this far.
fn deadline() -> Deadline {
    Deadline::after(Duration::from_secs(120))
}

fn int(value: impl Into<BigInt>) -> Term {
    Term::int(value)
}

fn unsigned(name: &str, width: u32) -> Term {
    Term::variable(name, Interval::unsigned(width))
}

#[track_caller]
fn assert_unsat(assertions: &[Term]) {
    let answer = solver().check(assertions, deadline());
    assert!(answer.is_unsat(), "{answer:?}");
}

#[track_caller]
fn model_of(assertions: &[Term]) -> Model {
    match solver().check(assertions, deadline()) {
        Answer::Sat(model) => {
            assert!(assertions.iter().all(|&term| model.holds(term)));
            model
        }
        answer => panic!("{answer:?}"),
    }
}
