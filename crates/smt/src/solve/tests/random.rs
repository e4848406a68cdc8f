//! Random formulas over small ranges, against brute force.

use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;

use super::{deadline, int, solver};
use crate::solve::attempt::{Attempt, Outcome, Plan, Relaxed};
use crate::solve::encode::Style;
use crate::solve::polynomial::Polynomial;
use crate::solve::simplify::Query;
use crate::solve::z3::Status;
use crate::solve::{Answer, circuit, vectors};
use crate::{BigInt, BitOp, Evaluator, Function, Interval, Node, Term, scope};

const RANGES: [(i32, i32); 3] = [(0, 7), (-3, 3), (0, 5)];
/// The three ranges, times the functions from a bit to three values.
const INPUTS: i32 = 8 * 7 * 6 * 9;

struct Generator(Rng);

impl Generator {
    fn number(&mut self, depth: u32) -> Term {
        if depth == 0 {
            return match RANGES.get(self.0.usize(..4)) {
                Some(&(low, high)) => {
                    Term::variable(format!("{low}..{high}"), Interval::new(low, high))
                }
                None => int(self.0.i32(-4..9)),
            };
        }
        let depths = [depth - 1, self.0.u32(..depth)];
        let [a, b] = depths.map(|depth| self.number(depth));
        let (offset, width) = (self.0.u32(..3), self.0.u32(1..4));
        match self.0.u32(..17) {
            0 | 1 => a + b,
            2 => a - b,
            3..=5 => a * b,
            6 => a.div_euclid(b),
            7 => a.rem_euclid(b),
            8 => a.div_toward_zero(b),
            9 => a.div_euclid(b) + (!a.rem_euclid(b).equals(int(0))).flag(),
            10 => a.bits(offset, width),
            11 => a.signed(width),
            12 => Term::fields([(a, width), (b, offset + 1)]),
            13 => a.bits(0, 4).bitwise(
                [BitOp::And, BitOp::Or, BitOp::Xor][offset as usize],
                b.bits(0, 3),
            ),
            14 => a.bits(0, 2).wrapping_pow(b.bits(0, 2)),
            15 => Function::new("table", Interval::new(0, 2)).apply(vec![a.bits(0, 1)]),
            _ => self.condition(depth - 1).ite(a, b),
        }
    }

    fn condition(&mut self, depth: u32) -> Term {
        let condition = match self.0.u32(..if depth == 0 { 3 } else { 5 }) {
            0 => self.number(depth).le(self.number(depth)),
            1 | 2 => self.number(depth).equals(self.number(depth / 2)),
            3 => self.condition(depth - 1).or(self.condition(depth)),
            _ => self.condition(depth - 1).equals(self.condition(depth - 1)),
        };
        if self.0.u32(..3) == 0 {
            !condition
        } else {
            condition
        }
    }
}

/// Reads the variables and the table off the digits of `index`.
fn evaluator(index: i32) -> Evaluator<impl FnMut(&Function, &[BigInt]) -> BigInt> {
    Evaluator::new(move |function: &Function, arguments: &[BigInt]| {
        let mut rest = index;
        for (low, high) in RANGES {
            if *function.range() == Interval::new(low, high) {
                return BigInt::from(low + rest % (high - low + 1));
            }
            rest /= high - low + 1;
        }
        BigInt::from(if arguments[0] == BigInt::ZERO {
            rest % 3
        } else {
            rest / 3
        })
    })
}

fn satisfiable(assertions: &[Term]) -> bool {
    (0..INPUTS).map(evaluator).any(|mut evaluator| {
        assertions
            .iter()
            .all(|&term| evaluator.holds(term).unwrap())
    })
}

fn for_each_formula(seeds: std::ops::Range<u64>, test: impl Fn(u64, &[Term], bool) + Sync) {
    let mut counts = [0; 2];
    let scale: u64 = std::env::var("PROVISO_FUZZ_SCALE").map_or(1, |scale| scale.parse().unwrap());
    for seed in seeds.start * scale..seeds.end * scale {
        let expected = scope(|| {
            let mut generator = Generator(Rng::with_seed(seed));
            let assertions: Vec<_> = (0..2 + seed % 3)
                .map(|_| generator.condition(2 + seed as u32 % 2))
                .collect();
            let expected = satisfiable(&assertions);
            test(seed, &assertions, expected);
            expected
        });
        counts[usize::from(expected)] += 1;
    }
    assert!(
        counts[0] * 4 > counts[1] && counts[1] * 4 > counts[0],
        "{counts:?}"
    );
}

#[test]
fn answers_agree_with_brute_force() {
    let solver = solver();
    for_each_formula(0..300, |seed, assertions, expected| {
        match solver.check(assertions, deadline()) {
            Answer::Sat(_) if expected => {}
            Answer::Unsat if !expected => {}
            answer => panic!("seed {seed}: {answer:?} for {assertions:.20?}"),
        }
    });
}

const PLAN: Plan = Plan {
    seed: 0,
    budget: 20_000_000,
    pristine: false,
};

/// Guesses and simplification hide most formulas from the encodings, so this goes round them.
#[test]
fn each_encoding_agrees_with_brute_force() {
    let solver = solver();
    for_each_formula(300..600, |seed, assertions, expected| {
        let style = [
            Some(Style::Linear),
            Some(Style::Linear),
            Some(Style::Native),
            Some(Style::Expanded),
            None,
        ][seed as usize % 5];
        let query = Query {
            hypotheses: Vec::new(),
            goals: assertions.to_vec(),
        };
        let outcome = match style {
            Some(style) => Attempt::new(&solver, &query, style, PLAN, deadline())
                .unwrap()
                .run(),
            None if Term::cone(query.assertions())
                .iter()
                .any(|term| matches!(*term.node(), Node::Pow(..))) =>
            {
                return;
            }
            None => vectors::decide(&solver, assertions, PLAN, deadline()),
        };

        match outcome {
            Ok(Outcome::Sat(_)) if expected => {}
            Ok(Outcome::Unsat) if !expected => {}

            outcome => panic!("seed {seed}, {style:?}: {outcome:?} for {assertions:.20?}"),
        }
    });
}

/// A circuit declines some formulas, and leaves powers and tables free.
#[test]
fn circuits_agree_with_brute_force() {
    let decided = AtomicUsize::new(0);
    for_each_formula(750..1000, |seed, assertions, expected| {
        match circuit::decide(assertions, PLAN.budget, deadline()) {
            Outcome::Sat(_) if expected => {}
            Outcome::Unsat if !expected => {}
            Outcome::Stuck | Outcome::OutOfBudget => return,
            outcome => panic!("seed {seed}: {outcome:?} for {assertions:.20?}"),
        }
        decided.fetch_add(1, Ordering::Relaxed);
    });
    assert!(decided.into_inner() > 40);
}

/// Collects definitions and lemmas while a formula is only supposed. They must then admit the exact
/// value of every monomial, at inputs that have nothing to do with the formula.
#[test]
fn every_lemma_is_true_at_every_input() {
    let solver = solver();
    for_each_formula(600..750, |seed, assertions, _| {
        let mut attempt =
            Attempt::new(&solver, &Query::default(), Style::Linear, PLAN, deadline()).unwrap();
        let formula = [attempt
            .encoder
            .condition(Term::all(assertions.iter().copied()))];
        for _ in 0..12 {
            let Relaxed::Sat(mut valuation) = attempt.relax(&formula, PLAN.budget).unwrap() else {
                break;
            };
            let relevant = valuation.relevant(&mut attempt.encoder, assertions);
            attempt.refine(&valuation, &relevant);
        }
        attempt.flush();
        let mut random = Rng::with_seed(seed);
        for _ in 0..8 {
            let (mut evaluator, encoder) = (evaluator(random.i32(0..INPUTS)), &mut attempt.encoder);
            for monomial in encoder.declared.clone() {
                let factors = encoder.monomials.factors(monomial).iter();
                let value: BigInt = factors
                    .map(|atom| evaluator.value(encoder.atoms[atom].meaning).unwrap())
                    .product();
                let exact = encoder.is_zero(&Polynomial::from(monomial).plus(-value));
                encoder.assert_text(&exact);
            }
            attempt.z3.push();
            attempt.flush();
            let (status, _) = attempt
                .z3
                .check("(check-sat)", PLAN.budget, deadline())
                .unwrap();
            assert_eq!(status, Status::Sat, "seed {seed}: {assertions:.20?}");
            attempt.z3.pop();
        }
    });
}
