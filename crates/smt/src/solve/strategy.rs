//! Which attempts to make on a query, and in what order.

use std::time::Duration;

use proviso_work::Deadline;

use super::attempt::{Attempt, Outcome, Plan};
use super::encode::Style;
use super::simplify::Query;
use super::{Answer, GaveUp, Solver, Unknown};
use crate::{Node, Term};

/// In Z3's units of work. It does a few million a second.
const FIRST_BUDGET: u64 = 400_000;
/// Z3 does not count all its work, so an attempt is also stopped at this slow a pace.
const SLOWEST_WORK_PER_SECOND: u64 = 100_000;
/// A query is given up after Z3 has failed this often.
const CRASHES: u32 = 2;

/// Makes attempts with doubling budgets and new seeds, for at most `levels` rounds.
pub(super) fn decide(solver: &Solver, query: &Query, levels: u32, deadline: Deadline) -> Answer {
    let assertions = query.assertions();
    let is_nonlinear = Term::cone(assertions.iter().copied())
        .into_iter()
        .any(is_nonlinear);
    let (mut hard, mut crashes) = (None, 0);
    let unknown = |reason, hard| Answer::Unknown(Unknown { reason, hard });
    for level in 0..levels {
        let styles: &[_] = match level {
            0 if !is_nonlinear => &[Style::Linear],
            1 | 3 | 5 if is_nonlinear => &[Style::Linear, Style::Native, Style::Expanded],
            _ => &[Style::Linear, Style::Native],
        };
        let mut is_stuck = true;
        for &style in styles {
            let budget =
                (FIRST_BUDGET << level.min(20)) / if style == Style::Linear { 1 } else { 2 };
            let plan = Plan {
                style,
                seed: solver.seed.wrapping_mul(1000).wrapping_add(level),
                budget,
                pristine: is_nonlinear,
            };
            let backstop = deadline.within(Duration::from_secs(budget / SLOWEST_WORK_PER_SECOND));
            let started = std::time::Instant::now();
            let outcome =
                Attempt::new(solver, &assertions, plan, backstop).and_then(|mut attempt| {
                    let outcome = attempt.run();
                    hard = attempt.hardest().or(hard);
                    if std::env::var_os("SOLVER_TRACE").is_some() {
                        eprintln!(
                            "  {plan:?} used {} in {:?}",
                            budget - attempt.budget,
                            started.elapsed()
                        );
                    }
                    outcome
                });
            is_stuck &= matches!(outcome, Ok(Outcome::Stuck));
            match (outcome, deadline.check()) {
                (Ok(Outcome::Unsat), _) => return Answer::Unsat,
                (Ok(Outcome::Sat(model)), _) => return Answer::Sat(model),
                (_, Err(stop)) => return unknown(stop.into(), hard),
                (Ok(_) | Err(GaveUp::Timeout), _) => {}
                (Err(reason), _) => {
                    crashes += 1;
                    if crashes > CRASHES {
                        return unknown(reason, hard);
                    }
                }
            }
        }
        if is_stuck && level >= 2 {
            return unknown(GaveUp::Incomplete, hard);
        }
    }
    unknown(GaveUp::Timeout, hard)
}

fn is_nonlinear(term: Term) -> bool {
    match *term.node() {
        Node::Mul(..) => true,
        Node::Div(_, by) | Node::Mod(_, by) | Node::Quot(_, by) => !by.is_int_constant(),
        _ => false,
    }
}
