//! Square roots by Newton's method, recognised by the values that they compute.
//!
//! Libraries differ in their first estimate and agree on the step, `z = (z + x / z) / 2`. After a
//! run of such steps we bound the first estimate over the whole range of `x`, piece by piece, and
//! carry its error through the steps. Only if that leaves less than a half is the result replaced.

use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};
use rustc_hash::FxHashSet;

use crate::{Facts, Function, Interval, Term};

/// Shorter runs are cheap enough as they stand.
const FEWEST_STEPS: u32 = 4;
/// The range of `x` is cut into at most this many pieces.
const MOST_PIECES: usize = 4000;
/// A piece whose ends agree in this many leading bits is not cut further.
const FINEST_BITS: u64 = 8;
/// Covers the rounding of one step in floating point many times over.
const MARGIN: f64 = 1.001;

/// The least and the greatest of some radicands.
type Piece<'a> = (&'a BigInt, &'a BigInt);

/// Belongs to one path, because its terms were simplified under that path's facts.
#[derive(Clone, Default, PartialEq)]
pub struct SquareRoots {
    run: Option<Run>,
    latest: Option<Root>,
}

/// Steps so far on one radicand, and the division that begins the next.
#[derive(Clone, Copy, PartialEq)]
struct Run {
    radicand: Term,
    first: Term,
    steps: u32,
    estimate: Term,
    quotient: Option<Term>,
    /// Whether no estimate can be zero.
    is_positive: bool,
}

/// An integer root, and an estimate that is one more where `is_over` holds.
#[derive(Clone, Copy, PartialEq)]
pub struct Root {
    radicand: Term,
    root: Term,
    is_over: Term,
}

impl SquareRoots {
    /// Sees a division, and gives a simpler quotient if it is a radicand by its recognised root.
    pub fn divided(
        &mut self,
        facts: &mut Facts,
        [x, z]: [Term; 2],
        quotient: Term,
    ) -> Option<Term> {
        if x.is_int_constant() {
            return None;
        }
        let mut are_these = |a, b| facts.refresh(a) == x && facts.refresh(b) == z;
        if let Some(root) = self.latest
            && are_these(root.radicand, root.estimate())
        {
            return Some(root.quotient());
        }
        let earlier = self.run.filter(|run| are_these(run.radicand, run.estimate));
        self.run = Some(Run {
            radicand: x,
            first: earlier.map_or(z, |run| run.first),
            steps: earlier.map_or(0, |run| run.steps),
            estimate: z,
            quotient: Some(quotient),
            is_positive: earlier.is_some_and(|run| run.is_positive),
        });
        None
    }

    /// Sees a halving, and gives the root that it has come to, if it ends enough steps.
    pub fn halved(&mut self, facts: &mut Facts, sum: Term, half: Term) -> Option<Root> {
        let run = self.run.as_mut()?;
        let [estimate, quotient] = [run.estimate, run.quotient?].map(|term| facts.refresh(term));
        let expected = facts.add(estimate, quotient);
        if facts.refresh(expected) != sum {
            return None;
        }
        (run.estimate, run.quotient, run.steps) = (half, None, run.steps + 1);
        let range = facts.range(run.radicand);
        if run.steps == 1 {
            run.is_positive =
                run.holds_throughout(&range, |piece| run.error_after_a_step(piece).is_some());
        }
        // This settles the next division's test for zero, which would keep all the steps in the query.
        if run.is_positive {
            facts.note(half, &Interval::at_least(1));
        }
        if run.steps < FEWEST_STEPS
            || !run.holds_throughout(&range, |piece| run.has_converged(piece))
        {
            return None;
        }
        let root = Root::of(run);
        if run.is_positive {
            facts.note(root.root, &Interval::at_least(1));
        }
        self.latest = Some(root);
        self.latest
    }

    /// Keeps what also holds on another path.
    pub fn join(&mut self, other: &Self) {
        if self != other {
            *self = Self::default();
        }
    }
}

impl Root {
    pub fn exact(radicand: Term) -> Self {
        Root {
            radicand,
            root: Function::new("sqrt", Interval::unsigned(128)).apply(vec![radicand]),
            is_over: Term::bool(false),
        }
    }

    fn of(run: &Run) -> Self {
        let exact @ Root { radicand, root, .. } = Self::exact(run.radicand);
        // The estimate is less than a half above the real root, so it can be over only if that is
        // past the middle. Whether it then is stays unknown, which adds executions and loses none.
        let name = format!("overshoot of {}", run.estimate.id());
        let flag = Term::variable(name, Interval::unsigned(1)).equals(Term::from(1));
        Root {
            is_over: flag.and((root * root + root).lt(radicand)),
            ..exact
        }
    }

    /// Where one more step takes a positive integer root.
    pub fn after_step(&self) -> Term {
        let Root { radicand, root, .. } = *self;
        root + (root * root + root + root).le(radicand).flag()
    }

    /// What the path must assume of the unknown root. Each radicand has one value that meets it.
    pub fn definition(&self) -> Term {
        let Root { radicand, root, .. } = *self;
        let square = root * root;
        square.le(radicand).and(radicand.le(square + root + root))
    }

    pub fn estimate(&self) -> Term {
        self.root + self.is_over.flag()
    }

    fn quotient(&self) -> Term {
        let Root { radicand, root, .. } = *self;
        let reaches = |multiple: Term| {
            let is_positive = Term::from(1).le(radicand);
            is_positive
                .and((root * root + multiple).le(radicand))
                .flag()
        };
        root + self
            .is_over
            .ite(Term::from(0), reaches(root) + reaches(root + root))
    }
}

impl Run {
    /// Whether the range can be cut into pieces that all pass the test.
    fn holds_throughout(&self, range: &Interval, test: impl Fn(Piece) -> bool) -> bool {
        let range = range.intersect(&Interval::unsigned(256));
        let mut pieces =
            Vec::from_iter(range.ends().map(|(low, high)| (low.clone(), high.clone())));
        for _ in 0..MOST_PIECES {
            // The largest radicands come first, since they are the first to fail.
            let Some((low, high)) = pieces.pop() else {
                return true;
            };
            if test((&low, &high)) {
                continue;
            }
            let middle: BigInt = match high.bits() - low.bits() {
                0 if (&high - &low) << FINEST_BITS <= low => return false,
                0 => (&low + &high + 1) >> 1,
                _ => BigInt::from(1) << ((low.bits() + high.bits()) / 2),
            };
            pieces.extend([(low, &middle - 1), (middle, high)]);
        }
        false
    }

    /// Whether the estimate lies between the integer root and a half above the real one.
    fn has_converged(&self, piece @ (_, high): Piece) -> bool {
        if high.is_zero() {
            // Each step then only halves.
            return self.first_range(piece).fits(self.steps);
        }
        let root = high.to_f64().map_or(f64::INFINITY, f64::sqrt);
        let step = |excess: f64, _| MARGIN * excess * excess / (2.0 * (1.0 + excess));
        self.error_after_a_step(piece)
            .is_some_and(|excess| MARGIN * (1..self.steps).fold(excess, step) * root < 0.5)
    }

    /// How far the second estimate can be above the real root, as a share of it. There is none if the
    /// radicand or the first estimate can be zero, or the first sum can wrap. Later sums are smaller.
    fn error_after_a_step(&self, piece @ (low, high): Piece) -> Option<f64> {
        let first = self.first_range(piece);
        let (least, most) = first.ends()?;
        if !low.is_positive() || !least.is_positive() || (most + high / least).bits() > 256 {
            return None;
        }
        let [small, large] = [low.to_f64()?, high.to_f64()?].map(f64::sqrt);
        // A step takes `t` times the real root to at most `1 + (t - 1)^2 / 2t` times it, and never
        // below the integer root. From that root it goes less than a half above the real one.
        let error = |t: f64| MARGIN * (t - 1.0).powi(2) / (2.0 * t) + f64::EPSILON;
        Some(error(least.to_f64()? / large).max(error(most.to_f64()? / small)))
    }

    fn first_range(&self, (low, high): Piece) -> Rc<Interval> {
        let mut facts = Facts::default();
        facts.note(self.radicand, &Interval::new(low.clone(), high.clone()));
        self.settle(&facts, self.first, &mut FxHashSet::default());
        facts.range(self.first)
    }

    /// Has the facts work out ranges from the bottom up, since they look only so far below a term.
    fn settle(&self, facts: &Facts, term: Term, seen: &mut FxHashSet<Term>) {
        if term <= self.radicand || !seen.insert(term) {
            return;
        }
        let mut parts = term.node().children();
        if let Some((condition, a, b)) = term.as_choice() {
            self.settle(facts, condition, seen);
            if let Some(holds) = facts.decide(condition).as_bool() {
                parts = vec![if holds { a } else { b }];
            }
        }
        for part in parts {
            self.settle(facts, part, seen);
        }
        if term.is_bool() {
            facts.decide(term);
        } else {
            facts.range(term);
        }
    }
}
