//! Rewrites a query into an equivalent one, and splits it into parts that share no unknown.

use std::fmt;

use num_traits::{One, Signed};
use rustc_hash::{FxHashMap, FxHashSet};

use super::model::is_quantifier;
use super::normal::normalised;
use super::products::is_nonlinear;
use super::quantifiers::open_terms;
use crate::{BigInt, Facts, Function, Interval, Linear, Node, Term};

const PASSES: usize = 4;
const PROPAGATED_SUMMANDS: usize = 3;

/// A conjunction. Its goals are where a contradiction is expected to come from.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Query {
    pub(super) hypotheses: Vec<Term>,
    pub(super) goals: Vec<Term>,
}

impl Query {
    /// Most parts of a long goal say how the run got there. The claim has the newest comparison.
    pub(super) fn new(mut hypotheses: Vec<Term>, goals: &[Term]) -> Self {
        hypotheses.extend(goals);
        let mut claim = goals.last().copied();
        let mut newest = FxHashMap::<Term, Option<Term>>::default();
        for term in Term::cone(claim).into_iter().filter(|term| term.is_bool()) {
            let below = term
                .node()
                .children()
                .iter()
                .filter_map(|child| *newest.get(child)?)
                .max();
            newest.insert(term, below.or(Some(term)));
        }
        while let Some(Node::And(parts)) = claim.map(Term::node).as_deref() {
            claim = parts.iter().copied().max_by_key(|part| newest[part]);
        }
        Self {
            hypotheses,
            goals: claim.into_iter().collect(),
        }
    }

    /// The ranges that the asserted comparisons leave to their summands.
    pub(super) fn ranges(&self) -> FxHashMap<Term, Interval> {
        let comparison = |assertion: Term| match *assertion.node() {
            Node::Le(key, ref bound) => Some((key, Interval::at_most(bound.clone()))),
            Node::Eq(key, ref value) => Some((key, Interval::point(value.clone()))),
            Node::Not(inner) => match *inner.node() {
                Node::Le(key, ref bound) => Some((key, Interval::at_least(bound + 1))),
                _ => None,
            },
            _ => None,
        };
        let comparisons: Vec<_> = self
            .assertions()
            .into_iter()
            .filter_map(comparison)
            .collect();
        let mut ranges = FxHashMap::<Term, Interval>::default();
        for (key, allowed) in comparisons.iter().cycle().take(PASSES * comparisons.len()) {
            let parts = Linear::of(*key).terms;
            for (part, by) in parts.iter().filter(|_| parts.len() <= PROPAGATED_SUMMANDS) {
                let range = |term: &Term| {
                    ranges
                        .get(term)
                        .cloned()
                        .unwrap_or_else(|| Interval::clone(&term.range()))
                };
                let others = parts.iter().filter(|(other, _)| other != part);
                let rest = others.fold(allowed.clone(), |rest, (other, by)| {
                    rest.plus_scaled(&range(other), &-by)
                });
                ranges.insert(*part, range(part).intersect(&rest.solve(by, &BigInt::ZERO)));
            }
        }
        ranges
    }

    pub(super) fn assertions(&self) -> Vec<Term> {
        [&self.hypotheses[..], &self.goals].concat()
    }

    /// `None` if the query is plainly false.
    pub(super) fn simplified(&self) -> Option<Query> {
        let mut query = self.rewritten(|term| term)?;
        for _ in 0..PASSES {
            let next = query
                .with_known_truths()?
                .with_equalities()?
                .with_ranges()?;
            if next == query {
                break;
            }
            query = next;
        }
        Some(query)
    }

    pub(super) fn replacing(&self, replacements: FxHashMap<Term, Term>) -> Query {
        let mut rewriter = Rewriter::new(replacements);
        let mut each = |terms: &[Term]| terms.iter().map(|&term| rewriter.rewrite(term)).collect();
        Query {
            hypotheses: each(&self.hypotheses),
            goals: each(&self.goals),
        }
    }

    fn rewritten(&self, mut rewrite: impl FnMut(Term) -> Term) -> Option<Query> {
        let mut seen = FxHashSet::default();
        let mut conjuncts = |terms: &[Term]| {
            let mut pending: Vec<_> = terms.iter().map(|&term| rewrite(term)).collect();
            let mut flat = Vec::new();
            while let Some(term) = pending.pop() {
                match &*term.node() {
                    _ if !seen.insert(term) => {}
                    Node::Bool(true) => {}
                    Node::Bool(false) => return None,
                    Node::Not(inner) if seen.contains(inner) => return None,
                    Node::And(parts) => pending.extend(parts),
                    _ => flat.push(term),
                }
            }
            flat.sort_unstable();
            Some(flat)
        };
        Some(Query {
            goals: conjuncts(&self.goals)?,
            hypotheses: conjuncts(&self.hypotheses)?,
        })
    }

    /// Uses each assertion inside the others. It only ever simplifies larger terms, so no two
    /// assertions can justify each other.
    fn with_known_truths(&self) -> Option<Query> {
        let assertions = self.assertions();
        let literals = assertions.iter().copied().map(literal);
        let mut truths: FxHashMap<_, _> = literals
            .clone()
            .map(|(atom, holds)| (atom, Term::bool(holds)))
            .collect();
        let parts = |term: Term| match &*term.node() {
            Node::And(parts) => parts.clone(),
            _ => Vec::new(),
        };
        let denied = literals
            .filter(|(_, holds)| !holds)
            .map(|(atom, _)| parts(atom));
        let denied: Vec<_> = denied.filter(|parts| !parts.is_empty()).collect();
        if !denied.is_empty() {
            // A conjunction is false if some of its parts are not all true.
            for term in Term::cone(assertions.iter().copied()) {
                let whole = parts(term);
                let is_inside = |some: &Vec<Term>| {
                    some.len() < whole.len() && some.iter().all(|part| whole.contains(part))
                };
                if denied.iter().any(is_inside) {
                    truths.insert(term, Term::bool(false));
                }
            }
        }
        let mut rewriter = Rewriter::new(truths);
        self.rewritten(|assertion| {
            let (atom, holds) = literal(assertion);
            let atom = rewriter.below(atom);
            if holds { atom } else { !atom }
        })
    }

    /// Settles comparisons and removes truncations by the ranges that plain comparisons give. Those
    /// stay as they are, so that none is used against itself. A linear query gains nothing from this.
    fn with_ranges(&self) -> Option<Query> {
        let assertions = self.assertions();
        let cone = Term::cone(assertions.iter().copied());
        if !cone.iter().any(|&term| is_nonlinear(term)) {
            return Some(self.clone());
        }
        let (mut facts, mut sources) = (Facts::default(), FxHashSet::default());
        for assertion in assertions {
            if let Node::Le(key, _) | Node::Eq(key, _) = &*literal(assertion).0.node()
                && Linear::of(*key)
                    .terms
                    .iter()
                    .all(|(part, _)| matches!(*part.node(), Node::Apply(..)))
            {
                sources.insert(assertion);
                if facts.assume(assertion).is_false() {
                    return None;
                }
            }
        }
        let open = open_terms(&cone, &[]);
        let mut replacements = FxHashMap::default();
        for term in cone.into_iter().filter(|term| !open.contains(term)) {
            let simpler = match *term.node() {
                Node::Le(..) | Node::Eq(..) => facts.decide(term),
                Node::Bits {
                    of,
                    offset: 0,
                    width,
                } if facts.range(of).fits(width) => of,
                Node::Quot(a, b)
                    if facts.range(a).is_nonnegative() && facts.range(b).is_nonnegative() =>
                {
                    a.div_euclid(b)
                }
                _ => term,
            };
            if simpler != term {
                replacements.insert(term, simpler);
            }
        }
        let mut rewriter = Rewriter::new(replacements);
        self.rewritten(|assertion| {
            if sources.contains(&assertion) {
                assertion
            } else {
                rewriter.rewrite(assertion)
            }
        })
    }

    /// Replaces inputs by what they are asserted to equal. The equations stay, to give them values.
    fn with_equalities(&self) -> Option<Query> {
        let (mut values, mut equations) = (FxHashMap::default(), FxHashMap::default());
        for assertion in self.assertions() {
            if let Some((input, value)) = definition(assertion, &values) {
                values.insert(input, value);
                equations.insert(assertion, (input, value));
            }
        }
        if values.is_empty() {
            return Some(self.clone());
        }
        let mut rewriter = Rewriter::new(values);
        self.rewritten(|assertion| match equations.get(&assertion) {
            Some(&(input, value)) => rewriter.below(input).equals(rewriter.rewrite(value)),
            None => rewriter.rewrite(assertion),
        })
    }

    /// Those with goals come first.
    pub(super) fn independent_parts(&self) -> Vec<Query> {
        let assertions = self.assertions();
        let mut leaders: Vec<usize> = (0..assertions.len()).collect();
        let mut owners = FxHashMap::<Term, usize>::default();
        let mut readers = FxHashMap::<Function, usize>::default();
        for (index, &assertion) in assertions.iter().enumerate() {
            let mut pending = vec![assertion];
            while let Some(term) = pending.pop() {
                let node = term.node();
                let other = match (owners.get(&term), &*node) {
                    (_, Node::Int(_)) => continue,
                    (Some(&owner), _) => owner,
                    (None, node) => {
                        owners.insert(term, index);
                        pending.extend(node.children());
                        match node {
                            Node::Apply(function, _) => {
                                *readers.entry(function.clone()).or_insert(index)
                            }
                            _ => continue,
                        }
                    }
                };
                let other = leader(&mut leaders, other);
                leaders[other] = index;
            }
        }
        let mut parts = vec![Query::default(); assertions.len()];
        for (index, assertion) in assertions.into_iter().enumerate() {
            let part = &mut parts[leader(&mut leaders, index)];
            if index < self.hypotheses.len() {
                part.hypotheses.push(assertion);
            } else {
                part.goals.push(assertion);
            }
        }
        parts.retain(|part| *part != Query::default());
        parts.sort_by_key(|part| part.goals.is_empty());
        parts
    }
}

impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for term in Term::cone(self.assertions()) {
            if !term.node().children().is_empty() {
                writeln!(f, "#{} = {term:.1}", term.id())?;
            }
        }
        write!(
            f,
            "hypotheses {:.0?}, goals {:.0?}",
            self.hypotheses, self.goals
        )
    }
}

/// An assertion as a condition and its truth.
fn literal(assertion: Term) -> (Term, bool) {
    match *assertion.node() {
        Node::Not(inner) => (inner, false),
        _ => (assertion, true),
    }
}

fn leader(leaders: &mut [usize], mut index: usize) -> usize {
    while leaders[index] != index {
        leaders[index] = leaders[leaders[index]];
        index = leaders[index];
    }
    index
}

/// An input that the assertion equates with one other term or a constant, which does not lead back to it.
fn definition(assertion: Term, values: &FxHashMap<Term, Term>) -> Option<(Term, Term)> {
    let Node::Eq(key, ref constant) = *assertion.node() else {
        return None;
    };
    let sum = Linear::of(key);
    let candidates = sum.terms.iter().rev().filter(|(input, by)| {
        sum.terms.len() <= 2
            && by.abs().is_one()
            && matches!(*input.node(), Node::Apply(..))
            && !values.contains_key(input)
    });
    candidates
        .map(|(input, by)| {
            (
                *input,
                (Term::int(constant.clone()) - key).scaled(by) + *input,
            )
        })
        .find(|&(input, value)| !reaches(value, input, values))
}

fn reaches(from: Term, target: Term, values: &FxHashMap<Term, Term>) -> bool {
    let (mut pending, mut seen) = (vec![from], FxHashSet::default());
    while let Some(term) = pending.pop() {
        if seen.insert(term) {
            pending.extend(
                term.node()
                    .children()
                    .into_iter()
                    .chain(values.get(&term).copied()),
            );
        }
    }
    seen.contains(&target)
}

/// Replaces terms, leaving quantifiers whole so that a model can name them.
struct Rewriter {
    replacements: FxHashMap<Term, Term>,
    done: FxHashMap<Term, Term>,
}

impl Rewriter {
    fn new(replacements: FxHashMap<Term, Term>) -> Self {
        Self {
            replacements,
            done: FxHashMap::default(),
        }
    }

    fn rewrite(&mut self, term: Term) -> Term {
        if let Some(&known) = self.done.get(&term) {
            return known;
        }
        let result = match self.replacements.get(&term) {
            Some(&replacement) => self.rewrite(replacement),
            None => self.below(term),
        };
        self.done.insert(term, result);
        result
    }

    fn below(&mut self, term: Term) -> Term {
        if is_quantifier(term) {
            return term;
        }
        if let Some((condition, a, b)) = term.as_choice()
            && let Some(holds) = self.rewrite(condition).as_bool()
        {
            return self.rewrite(if holds { a } else { b });
        }
        let is_same = term
            .node()
            .children()
            .into_iter()
            .all(|child| self.rewrite(child) == child);
        let term = if is_same {
            term
        } else {
            term.map_children(|child| self.rewrite(child))
        };
        normalised(term)
    }
}
