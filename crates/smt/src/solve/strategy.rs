//! Which attempts to make on a query, and in what order.

use std::time::{Duration, Instant};

use proviso_work::Deadline;
use rustc_hash::FxHashMap;

use super::attempt::{Attempt, Outcome, Plan};
use super::encode::Style;
use super::guess::guess;
use super::model::Tables;
use super::products::is_nonlinear;
use super::simplify::Query;
use super::walk::walk;
use super::{Answer, GaveUp, Model, Solver, Unknown, bulk, chains, circuit, split, trace, vectors};
use crate::{Node, Term};

/// In Z3's units of work. It does a few million a second.
const FIRST_BUDGET: u64 = 600_000;
/// Z3 does not count all its work, so an attempt is also stopped at this slow a pace.
const SLOWEST_WORK_PER_SECOND: u64 = 100_000;
/// A query is given up after Z3 has failed this often.
const CRASHES: u32 = 2;
/// How many nested case splits may be made before any attempt.
const EAGER_SPLITS: u32 = 8;
/// A query of this weight is probed before anything else is tried.
const HEAVY: usize = 40;

/// A query is given up if every attempt at this level runs out of lemmas.
const STUCK_LEVEL: u32 = 2;

/// Goes over a query again and again, each level with twice the budget and another seed.
pub(super) struct Search {
    solver: Solver,
    pub(super) deadline: Deadline,
    /// By their sorted assertions.
    parts: FxHashMap<Vec<Term>, Progress>,
    /// Parts with the literals added that probing found to follow from them, if that helped.
    narrowed: FxHashMap<Query, Option<Query>>,
    hard: Option<Term>,
    crashes: u32,
}

#[derive(Clone)]
enum Progress {
    Unsat,
    Sat(Model),
    Open { next_level: u32, is_stuck: bool },
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Method {
    Integers(Style),
    Circuit,
    Vectors,
    Walk,
}

impl Search {
    pub(super) fn new(solver: Solver, deadline: Deadline) -> Self {
        Self {
            solver,
            deadline,
            parts: FxHashMap::default(),
            narrowed: FxHashMap::default(),
            hard: None,
            crashes: 0,
        }
    }

    pub(super) fn decide(&mut self, query: &Query, levels: u32) -> Answer {
        (self.hard, self.crashes) = (None, 0);
        let mut reason = GaveUp::Timeout;
        for level in 0..levels {
            reason = match self.query(query, level, EAGER_SPLITS) {
                Ok(Progress::Unsat) => return Answer::Unsat,
                Ok(Progress::Sat(model)) => return Answer::Sat(model),
                Ok(Progress::Open { is_stuck: true, .. }) if level >= STUCK_LEVEL => {
                    GaveUp::Incomplete
                }
                Ok(Progress::Open { .. }) => continue,
                Err(reason) => reason,
            };
            break;
        }
        Answer::Unknown(Unknown {
            reason,
            hard: self.hard,
        })
    }

    fn query(&mut self, query: &Query, level: u32, splits: u32) -> Result<Progress, GaveUp> {
        self.deadline.check()?;
        let Some(query) = query.simplified() else {
            return Ok(Progress::Unsat);
        };
        let (mut tables, mut open) = (Tables::default(), None);
        for part in query.independent_parts() {
            match self.part(&part, level, splits)? {
                Progress::Unsat => return Ok(Progress::Unsat),
                Progress::Sat(model) => tables.merge(&model.tables),
                progress => open = open.or(Some(progress)),
            }
        }
        Ok(open.unwrap_or_else(|| Progress::Sat(tables.into())))
    }

    fn part(&mut self, part: &Query, level: u32, splits: u32) -> Result<Progress, GaveUp> {
        let mut key = part.assertions();
        key.sort_unstable();
        let known = self
            .parts
            .get(&key)
            .cloned()
            .or_else(|| guess(&key).map(Progress::Sat));
        let progress = match known {
            Some(Progress::Open { next_level, .. }) if next_level <= level => {
                self.advance(part, level, splits)?
            }
            Some(known) => known,
            None => self.advance(part, level, splits)?,
        };
        self.parts.insert(key, progress.clone());
        Ok(progress)
    }

    fn advance(&mut self, part: &Query, level: u32, splits: u32) -> Result<Progress, GaveUp> {
        if let Some(flat) = chains::flattened(part).filter(|_| splits > 0) {
            return self.query(&flat, level, splits - 1);
        }
        // The slim form is weaker, so a model of it says nothing about the whole.
        if let Some(slim) = bulk::slimmed(part)
            && let unsat_or_open @ (Progress::Unsat | Progress::Open { .. }) =
                self.query(&slim, level, splits)?
        {
            return Ok(unsat_or_open);
        }
        if splits == EAGER_SPLITS && split::weight(part) >= HEAVY {
            self.probe(part)?;
        }
        if let Some(Some(narrowed)) = self.narrowed.get(part).cloned() {
            return self.query(&narrowed, level, splits.saturating_sub(1));
        }
        let split = split::best(part);
        if let Some(split) = split
            .as_ref()
            .filter(|split| split.pays_at_once && splits > 0)
        {
            return self.cases(&split.cases, level, splits - 1);
        }
        let progress = self.attempts(part, level)?;
        let (Progress::Open { .. }, Some(split)) = (&progress, split) else {
            return Ok(progress);
        };
        if self.probe(part)? {
            return self.advance(part, level, splits);
        }
        // Without products, a split is only ever on keys, and each case is much the smaller.
        let lag = u32::from(split::weight(part) > 0);
        Ok(
            match level
                .checked_sub(lag)
                .map(|below| self.cases(&split.cases, below, splits))
                .transpose()?
            {
                Some(decided @ (Progress::Unsat | Progress::Sat(_))) => decided,
                _ => progress,
            },
        )
    }

    fn cases(&mut self, cases: &[Query], level: u32, splits: u32) -> Result<Progress, GaveUp> {
        let mut progress = Progress::Unsat;
        for case in cases {
            match self.query(case, level, splits)? {
                Progress::Unsat => {}
                Progress::Sat(model) => return Ok(Progress::Sat(model)),
                Progress::Open { is_stuck, .. } => {
                    let is_stuck = is_stuck
                        && !matches!(
                            progress,
                            Progress::Open {
                                is_stuck: false,
                                ..
                            }
                        );
                    progress = Progress::Open {
                        next_level: level + 1,
                        is_stuck,
                    };
                }
            }
        }
        Ok(progress)
    }

    /// Returns whether this found a lighter form of the part. Each part is probed once.
    fn probe(&mut self, part: &Query) -> Result<bool, GaveUp> {
        if self.narrowed.contains_key(part) {
            return Ok(false);
        }
        let plan = Plan {
            seed: self.solver.seed,
            budget: FIRST_BUDGET,
            pristine: true,
        };
        let settled = Attempt::new(
            &self.solver,
            &Query::default(),
            Style::Linear,
            plan,
            self.backstop(plan),
        )
        .and_then(|mut attempt| attempt.settled_literals(&part.assertions()));
        self.deadline.check()?;
        let mut narrowed = part.clone();
        narrowed.hypotheses.extend(settled.unwrap_or_default());
        let (before, after) = (
            split::weight(part),
            narrowed.simplified().as_ref().map_or(0, split::weight),
        );
        trace(1, || {
            format!("probing took the weight from {before} to {after}")
        });
        self.narrowed
            .insert(part.clone(), (after < before).then_some(narrowed));
        Ok(after < before)
    }

    /// A walk can always go on, so it counts as stuck rather than keep a hopeless query alive.
    fn walk(&mut self, part: &Query, plan: Plan) -> Result<Outcome, GaveUp> {
        if part.goals.is_empty() {
            return Ok(Outcome::Stuck);
        }
        let hypotheses = Query {
            hypotheses: part.hypotheses.clone(),
            goals: Vec::new(),
        };
        Ok(match self.query(&hypotheses, 0, 0)? {
            Progress::Unsat => Outcome::Unsat,
            Progress::Open { .. } => Outcome::Stuck,
            Progress::Sat(start) => {
                let steps = plan.budget / Term::cone(part.assertions()).len() as u64;
                walk(part, &start, plan.seed, steps, self.deadline)
                    .map_or(Outcome::Stuck, Outcome::Sat)
            }
        })
    }

    fn backstop(&self, plan: Plan) -> Deadline {
        self.deadline
            .within(Duration::from_secs(plan.budget / SLOWEST_WORK_PER_SECOND))
    }

    fn attempts(&mut self, part: &Query, level: u32) -> Result<Progress, GaveUp> {
        let cone = Term::cone(part.assertions());
        let is_nonlinear = cone.iter().any(|&term| is_nonlinear(term));
        let has = |wanted: fn(&Node) -> bool| cone.iter().any(|term| wanted(&term.node()));
        let has_bit_logic = has(|node| matches!(node, Node::Bitwise(..)));
        let has_fields = has(|node| matches!(node, Node::Fields(_)));
        let has_slices = has(|node| matches!(node, Node::Bits { .. })) && !is_nonlinear;
        let budget = FIRST_BUDGET << level.min(20);
        let methods = [
            (
                Method::Circuit,
                budget,
                has_bit_logic || has_slices || has_fields,
            ),
            (Method::Integers(Style::Linear), budget, true),
            (
                Method::Walk,
                budget,
                is_nonlinear && !has(|node| matches!(node, Node::ForAll(..))),
            ),
            (
                Method::Integers(Style::Native),
                budget / 2,
                is_nonlinear || level > 0,
            ),
            (
                Method::Integers(Style::Expanded),
                budget / 2,
                is_nonlinear && level % 2 == 1,
            ),
            (
                Method::Vectors,
                budget,
                (has_bit_logic || has_slices) && level > u32::from(is_nonlinear),
            ),
        ];
        let mut is_stuck = true;
        for (method, budget, _) in methods.into_iter().filter(|(.., applies)| *applies) {
            let seed = self.solver.seed.wrapping_mul(1000).wrapping_add(level);
            let started = Instant::now();
            let outcome = self.attempt(
                part,
                method,
                Plan {
                    seed,
                    budget,
                    pristine: is_nonlinear,
                },
            );
            trace(1, || {
                format!(
                    "{method:?} at level {level} on {} terms took {:.0?}: {:.16}",
                    cone.len(),
                    started.elapsed(),
                    format!("{outcome:?}")
                )
            });
            is_stuck &= matches!(outcome, Ok(Outcome::Stuck));
            match (outcome, self.deadline.check()) {
                (Ok(Outcome::Unsat), _) => return Ok(Progress::Unsat),
                (Ok(Outcome::Sat(model)), _) => return Ok(Progress::Sat(model)),
                (_, Err(stop)) => return Err(stop.into()),
                (Ok(_) | Err(GaveUp::Timeout), _) => {}
                (Err(reason), _) if self.crashes == CRASHES => return Err(reason),
                (Err(_), _) => self.crashes += 1,
            }
        }
        Ok(Progress::Open {
            next_level: level + 1,
            is_stuck,
        })
    }

    fn attempt(&mut self, part: &Query, method: Method, plan: Plan) -> Result<Outcome, GaveUp> {
        let backstop = self.backstop(plan);
        let style = match method {
            Method::Integers(style) => style,
            Method::Vectors => {
                return vectors::decide(&self.solver, &part.assertions(), plan, backstop);
            }
            Method::Circuit => {
                return Ok(circuit::decide(&part.assertions(), plan.budget, backstop));
            }
            Method::Walk => return self.walk(part, plan),
        };
        trace(4, || part.to_string());
        let mut attempt = Attempt::new(&self.solver, part, style, plan, backstop)?;
        let outcome = attempt.run();
        self.hard = attempt.hardest().or(self.hard);
        outcome
    }
}
