//! One run of the lemma loop, within a budget.

use proviso_work::Deadline;

use super::axioms::Axioms;
use super::encode::{Encoder, Style};
use super::products::{Products, is_nonlinear};
use super::quantifiers::{Checked, Quantifiers};
use super::simplify::Query;
use super::valuation::Valuation;
use super::z3::{Status, Z3};
use super::{GaveUp, Model, Solver, trace};
use crate::Term;

/// What a round costs on our side, in Z3's units of work.
const ROUND_COST: u64 = 2_000;
/// The search for a real model gets one part in this many of the work.
const DIVE_SHARE: u64 = 4;
const NONLINEAR_CHECK: &str =
    "(check-sat-using (then simplify propagate-values solve-eqs simplify smt))";

#[derive(Clone, Copy, Debug)]
pub(super) struct Plan {
    pub(super) seed: u32,
    /// In Z3's units of work, which do not depend on the machine's load.
    pub(super) budget: u64,
    /// Whether to spend a reset so that earlier queries cannot change the search.
    pub(super) pristine: bool,
}

#[derive(Debug)]
pub(super) enum Outcome {
    Unsat,
    Sat(Model),
    OutOfBudget,
    /// No lemma is left to add.
    Stuck,
}

pub(super) enum Relaxed {
    Unsat,
    Sat(Valuation),
    Unknown,
}

pub(super) struct Attempt<'a> {
    solver: &'a Solver,
    pub(super) assertions: Vec<Term>,
    /// The assertions that Z3 has not been shown yet, the next ones last.
    waves: Vec<Vec<Term>>,
    style: Style,
    pub(super) budget: u64,
    deadline: Deadline,
    pub(super) z3: Z3,
    pub(super) encoder: Encoder,
    pub(super) axioms: Axioms,
    pub(super) random: fastrand::Rng,
    products: Products,
    quantifiers: Quantifiers,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        solver: &'a Solver,
        query: &Query,
        style: Style,
        plan: Plan,
        deadline: Deadline,
    ) -> Result<Self, GaveUp> {
        let logic = if style == Style::Linear {
            "QF_LIA"
        } else {
            "QF_NIA"
        };
        let options = format!(
            "(set-option :smt.random_seed {})(set-logic {logic})",
            plan.seed
        );
        let mut encoder = Encoder::new(style);
        let mut waves = vec![query.assertions()];
        if style == Style::Linear && Term::cone(query.assertions()).into_iter().any(is_nonlinear) {
            (encoder.ranges, waves) = (query.ranges(), super::waves::waves(query));
        }
        waves.reverse();
        Ok(Self {
            solver,
            assertions: Vec::new(),
            waves,
            style,
            budget: plan.budget,
            deadline,
            z3: solver.pool.open(options, plan.pristine)?,
            encoder,
            axioms: Axioms::default(),
            random: fastrand::Rng::with_seed(plan.seed.into()),
            products: Products::new(&query.goals),
            quantifiers: Quantifiers::default(),
        })
    }

    pub(super) fn run(&mut self) -> Result<Outcome, GaveUp> {
        while let Some(wave) = self.waves.pop() {
            self.assume(wave);
            if !self.waves.is_empty() && self.refutes_wave()? {
                return Ok(Outcome::Unsat);
            }
        }
        let (granted, mut dived) = (self.budget, 0);
        loop {
            let mut valuation = match self.relax(&[], self.budget)? {
                Relaxed::Unsat => return Ok(Outcome::Unsat),
                Relaxed::Unknown => return Ok(Outcome::OutOfBudget),
                Relaxed::Sat(valuation) => valuation,
            };
            let mut model = valuation.model(&mut self.encoder);
            if self.instantiate(&model) {
                continue;
            }
            if !model.satisfies(&self.assertions) {
                let relevant = valuation.relevant(&mut self.encoder, &self.assertions);
                let before = self.budget;
                let is_due = self.style != Style::Linear || dived * DIVE_SHARE <= granted - before;
                let found = if is_due {
                    self.dive(&valuation, &relevant)?
                } else {
                    None
                };
                dived += before - self.budget;
                match found {
                    Some(found) => model = found,
                    None if self.refine(&valuation, &relevant) => continue,
                    None => return Ok(Outcome::Stuck),
                }
                if self.instantiate(&model) {
                    continue;
                }
            }
            match self
                .quantifiers
                .complete(self.solver, &self.encoder, model, self.deadline)
            {
                Checked::Holds(model) if model.satisfies(&self.assertions) => {
                    return Ok(Outcome::Sat(model));
                }
                Checked::Holds(_) => return Ok(Outcome::Stuck),
                Checked::Broken(instances) => self.assume(instances),
            }
        }
    }

    /// Tries the pointed lemmas on the assertions so far, with a share of the budget.
    fn refutes_wave(&mut self) -> Result<bool, GaveUp> {
        let reserve = self.budget / 2;
        while self.budget > reserve {
            let mut valuation = match self.relax(&[], self.budget - reserve)? {
                Relaxed::Sat(valuation) => valuation,
                relaxed => return Ok(matches!(relaxed, Relaxed::Unsat)),
            };
            if valuation
                .model(&mut self.encoder)
                .satisfies(&self.assertions)
            {
                break;
            }
            let relevant = valuation.relevant(&mut self.encoder, &self.assertions);
            let lemmas = self
                .products
                .lemmas(&mut self.encoder, &valuation, &relevant, false);
            if lemmas.is_empty() {
                break;
            }
            lemmas
                .iter()
                .for_each(|lemma| lemma.assert(&mut self.encoder));
        }
        Ok(false)
    }

    /// The operation that was most often wrong.
    pub(super) fn hardest(&self) -> Option<Term> {
        let errors = self.products.errors.iter();
        errors
            .max_by_key(|&(term, count)| (count, term))
            .map(|(term, _)| *term)
    }

    /// Solves what has been asserted so far, until functions and hashes are consistent.
    pub(super) fn relax(&mut self, assumptions: &[String], limit: u64) -> Result<Relaxed, GaveUp> {
        let command = match (self.style, assumptions) {
            (Style::Linear, []) => "(check-sat)".to_owned(),
            (_, []) => NONLINEAR_CHECK.to_owned(),
            _ => format!("(check-sat-assuming ({}))", assumptions.join(" ")),
        };
        while self.budget > 0 {
            self.flush();
            let (status, work) = self
                .z3
                .check(&command, limit.min(self.budget), self.deadline)?;
            self.budget = self.budget.saturating_sub(work + ROUND_COST);
            trace(2, || {
                format!(
                    "    {status:?} after {work}, with {} variables and {} fixed",
                    self.encoder.declared.len(),
                    assumptions.len()
                )
            });
            match status {
                Status::Unsat => return Ok(Relaxed::Unsat),
                Status::Unknown => break,
                Status::Sat => {}
            }
            let values = self
                .z3
                .values(&Valuation::names(&self.encoder), self.deadline)?;
            let valuation = Valuation::new(&self.encoder, values);
            let lemmas = self.axioms.structural(&mut self.encoder, &valuation);
            if lemmas.is_empty() {
                return Ok(Relaxed::Sat(valuation));
            }
            lemmas
                .into_iter()
                .for_each(|lemma| self.encoder.assert(lemma));
        }
        Ok(Relaxed::Unknown)
    }

    pub(super) fn flush(&mut self) {
        self.axioms.introduce(&mut self.encoder);
        self.z3.send(&self.encoder.take_text());
    }

    /// Returns whether the model broke an instance of a quantifier.
    fn instantiate(&mut self, model: &Model) -> bool {
        let instances = self.quantifiers.instances(&self.encoder, model);
        let any = !instances.is_empty();
        self.assume(instances);
        any
    }

    /// Adds consequences that a model has to satisfy exactly.
    fn assume(&mut self, consequences: Vec<Term>) {
        consequences
            .iter()
            .for_each(|&term| self.encoder.assert(term));
        self.assertions.extend(consequences);
    }

    /// Returns whether any lemma rules the valuation out.
    pub(super) fn refine(&mut self, valuation: &Valuation, relevant: &[Term]) -> bool {
        let mut refined = false;
        for &term in relevant {
            if let Some(lemma) = self.axioms.correct(&mut self.encoder, valuation, term) {
                *self.products.errors.entry(term).or_default() += 1;
                self.encoder.assert(lemma);
                refined = true;
            }
        }
        if self.style == Style::Linear {
            for lemma in self
                .products
                .lemmas(&mut self.encoder, valuation, relevant, true)
            {
                lemma.assert(&mut self.encoder);
                refined = true;
            }
        }
        refined
    }
}
