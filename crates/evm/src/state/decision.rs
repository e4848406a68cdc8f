//! Branch conditions as binary decision diagrams.
//!
//! They are canonical, so two branches that meet again give exactly the condition before the fork.

use proviso_smt::{Node, Term};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Decision(usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Test {
    condition: Term,
    yes: Decision,
    no: Decision,
}

/// The newest condition is tested first, so that adding one to a path takes constant time.
#[derive(Default)]
pub(crate) struct Decisions {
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
    pub(crate) fn literal(&mut self, condition: Term) -> Decision {
        match *condition.node() {
            Node::Not(inner) => self.test(inner, Decision::NEVER, Decision::ALWAYS),
            _ => self.test(condition, Decision::ALWAYS, Decision::NEVER),
        }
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
        let condition = own.max(other);
        let result = match (self.cases(decision, condition), self.cases(care, condition)) {
            ([_, arm], [Decision::NEVER, care]) | ([arm, _], [care, Decision::NEVER]) => {
                self.restrict(arm, care)
            }
            (_, [yes, no]) if own != condition => {
                let care = self.or(yes, no);
                self.restrict(decision, care)
            }
            ([yes, no], [care_yes, care_no]) => {
                let (yes, no) = (self.restrict(yes, care_yes), self.restrict(no, care_no));
                self.test(condition, yes, no)
            }
        };
        self.restrictions.insert([decision, care], result);
        result
    }

    pub(crate) fn term(&mut self, decision: Decision) -> Term {
        let Some(&Test { condition, yes, no }) = self.tests.get(decision.0) else {
            return Term::bool(decision == Decision::ALWAYS);
        };
        if let Some(&known) = self.terms.get(&decision) {
            return known;
        }
        let term = condition.ite(self.term(yes), self.term(no));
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
        let condition = [a, b]
            .into_iter()
            .filter_map(|arm| self.first(arm))
            .fold(first, Ord::max);
        let [s, x, y] = [selector, a, b].map(|decision| self.cases(decision, condition));
        let (yes, no) = (self.choose(s[0], x[0], y[0]), self.choose(s[1], x[1], y[1]));
        let result = self.test(condition, yes, no);
        self.choices.insert([selector, a, b], result);
        result
    }

    fn first(&self, decision: Decision) -> Option<Term> {
        self.tests.get(decision.0).map(|test| test.condition)
    }

    fn cases(&self, decision: Decision, condition: Term) -> [Decision; 2] {
        match self.tests.get(decision.0) {
            Some(test) if test.condition == condition => [test.yes, test.no],
            _ => [decision; 2],
        }
    }

    fn test(&mut self, condition: Term, yes: Decision, no: Decision) -> Decision {
        if yes == no {
            return yes;
        }
        let test = Test { condition, yes, no };
        *self.by_test.entry(test).or_insert_with(|| {
            self.tests.push(test);
            Decision(self.tests.len() - 1)
        })
    }
}
