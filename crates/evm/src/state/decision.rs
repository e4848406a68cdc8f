//! Branch conditions as binary decision diagrams.
//!
//! They are canonical, so two branches that meet again give exactly the condition before the fork.
//! Each fork has a variable of its own, and older forks are tested first. A diagram then has the
//! shape of the program's own branching, and cannot grow faster than that.

use proviso_smt::{TOO_MANY_TERMS, Term};
use rustc_hash::FxHashMap;

/// Past this much work the run unwinds, as it does for too many terms.
const MOST_CHOICES: usize = 4_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Decision(usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Test {
    fork: usize,
    yes: Decision,
    no: Decision,
}

#[derive(Default)]
pub(crate) struct Decisions {
    /// By fork.
    conditions: Vec<Term>,
    tests: Vec<Test>,
    by_test: FxHashMap<Test, Decision>,
    choices: FxHashMap<[Decision; 3], Decision>,
    restrictions: FxHashMap<[Decision; 2], Decision>,
    terms: FxHashMap<Decision, Term>,
}

impl Decision {
    pub(crate) const NEVER: Self = Self(usize::MAX);
    pub(crate) const ALWAYS: Self = Self(usize::MAX - 1);
}

impl Decisions {
    /// The two sides of a new fork: where the condition holds, and where it does not.
    pub(crate) fn fork(&mut self, condition: Term) -> [Decision; 2] {
        let fork = self.conditions.len();
        self.conditions.push(condition);
        [
            self.test(fork, Decision::ALWAYS, Decision::NEVER),
            self.test(fork, Decision::NEVER, Decision::ALWAYS),
        ]
    }

    pub(crate) fn and(&mut self, a: Decision, b: Decision) -> Decision {
        self.choose(a, b, Decision::NEVER)
    }

    pub(crate) fn or(&mut self, a: Decision, b: Decision) -> Decision {
        self.choose(a, Decision::ALWAYS, b)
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
        let result = match (self.cases(decision, fork), self.cases(care, fork)) {
            ([_, arm], [Decision::NEVER, care]) | ([arm, _], [care, Decision::NEVER]) => {
                self.restrict(arm, care)
            }
            (_, [yes, no]) if own != fork => {
                let care = self.or(yes, no);
                self.restrict(decision, care)
            }
            ([yes, no], [care_yes, care_no]) => {
                let (yes, no) = (self.restrict(yes, care_yes), self.restrict(no, care_no));
                self.test(fork, yes, no)
            }
        };
        self.restrictions.insert([decision, care], result);
        result
    }

    pub(crate) fn term(&mut self, decision: Decision) -> Term {
        let Some(&Test { fork, yes, no }) = self.tests.get(decision.0) else {
            return Term::bool(decision == Decision::ALWAYS);
        };
        if let Some(&known) = self.terms.get(&decision) {
            return known;
        }
        let term = self.conditions[fork].ite(self.term(yes), self.term(no));
        self.terms.insert(decision, term);
        term
    }

    fn choose(&mut self, selector: Decision, a: Decision, b: Decision) -> Decision {
        let Some(first) = self.first(selector).filter(|_| a != b) else {
            return if selector == Decision::NEVER { b } else { a };
        };
        if (a, b) == (Decision::ALWAYS, Decision::NEVER) {
            return selector;
        }
        if let Some(&known) = self.choices.get(&[selector, a, b]) {
            return known;
        }
        let fork = [a, b]
            .into_iter()
            .filter_map(|arm| self.first(arm))
            .fold(first, Ord::min);
        let [s, x, y] = [selector, a, b].map(|decision| self.cases(decision, fork));
        let (yes, no) = (self.choose(s[0], x[0], y[0]), self.choose(s[1], x[1], y[1]));
        let result = self.test(fork, yes, no);
        if self.choices.len() > MOST_CHOICES {
            std::panic::resume_unwind(Box::new(TOO_MANY_TERMS));
        }
        self.choices.insert([selector, a, b], result);
        result
    }

    fn first(&self, decision: Decision) -> Option<usize> {
        self.tests.get(decision.0).map(|test| test.fork)
    }

    fn cases(&self, decision: Decision, fork: usize) -> [Decision; 2] {
        match self.tests.get(decision.0) {
            Some(test) if test.fork == fork => [test.yes, test.no],
            _ => [decision; 2],
        }
    }

    fn test(&mut self, fork: usize, yes: Decision, no: Decision) -> Decision {
        if yes == no {
            return yes;
        }
        let test = Test { fork, yes, no };
        *self.by_test.entry(test).or_insert_with(|| {
            self.tests.push(test);
            Decision(self.tests.len() - 1)
        })
    }
}
