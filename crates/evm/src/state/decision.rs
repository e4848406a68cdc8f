//! Branch conditions as binary decision diagrams.
//!
//! They are canonical, so two branches that meet again give exactly the condition before the fork.
//! Each fork has a variable of its own, and older forks are tested first. A diagram then has the
//! shape of the program's own branching, and cannot grow faster than that.

pub(crate) use proviso_smt::diagram::Diagram as Decision;
use proviso_smt::diagram::{Diagrams, Test};
use proviso_smt::{TOO_MANY_TERMS, Term};
use rustc_hash::FxHashMap;

/// Past this much work the run unwinds, as it does for too many terms.
const MOST_CHOICES: usize = 4_000_000;

pub(crate) struct Decisions {
    /// By fork.
    conditions: Vec<Term>,
    diagrams: Diagrams,
    restrictions: FxHashMap<[Decision; 2], Decision>,
    terms: FxHashMap<Decision, Term>,
}

impl Default for Decisions {
    fn default() -> Self {
        Self {
            conditions: Vec::new(),
            diagrams: Diagrams::new(MOST_CHOICES),
            restrictions: FxHashMap::default(),
            terms: FxHashMap::default(),
        }
    }
}

impl Decisions {
    /// The two sides of a new fork: where the condition holds, and where it does not.
    pub(crate) fn fork(&mut self, condition: Term) -> [Decision; 2] {
        let fork = self.conditions.len() as u32;
        self.conditions.push(condition);
        [
            self.diagrams.test(fork, Decision::ALWAYS, Decision::NEVER),
            self.diagrams.test(fork, Decision::NEVER, Decision::ALWAYS),
        ]
    }

    pub(crate) fn and(&mut self, a: Decision, b: Decision) -> Decision {
        self.diagrams.and(a, b).unwrap_or_else(give_up)
    }

    pub(crate) fn or(&mut self, a: Decision, b: Decision) -> Decision {
        self.diagrams.or(a, b).unwrap_or_else(give_up)
    }

    /// A smaller decision that agrees with `decision` wherever `care` holds.
    pub(crate) fn restrict(&mut self, decision: Decision, care: Decision) -> Decision {
        let (Some(own), Some(other)) = (self.first(decision), self.first(care)) else {
            return decision;
        };
        if let Some(&known) = self.restrictions.get(&[decision, care]) {
            return known;
        }
        let fork = own.min(other);
        let result = match (
            self.diagrams.cases(decision, fork),
            self.diagrams.cases(care, fork),
        ) {
            ([_, arm], [Decision::NEVER, care]) | ([arm, _], [care, Decision::NEVER]) => {
                self.restrict(arm, care)
            }
            (_, [yes, no]) if own != fork => {
                let care = self.or(yes, no);
                self.restrict(decision, care)
            }
            ([yes, no], [care_yes, care_no]) => {
                let (yes, no) = (self.restrict(yes, care_yes), self.restrict(no, care_no));
                self.diagrams.test(fork, yes, no)
            }
        };
        self.restrictions.insert([decision, care], result);
        result
    }

    pub(crate) fn term(&mut self, decision: Decision) -> Term {
        let Some(Test { variable, yes, no }) = self.diagrams.first_test(decision) else {
            return Term::bool(decision == Decision::ALWAYS);
        };
        if let Some(&known) = self.terms.get(&decision) {
            return known;
        }
        let term = self.conditions[variable as usize].ite(self.term(yes), self.term(no));
        self.terms.insert(decision, term);
        term
    }

    fn first(&self, decision: Decision) -> Option<u32> {
        Some(self.diagrams.first_test(decision)?.variable)
    }
}

fn give_up() -> Decision {
    std::panic::resume_unwind(Box::new(TOO_MANY_TERMS))
}
