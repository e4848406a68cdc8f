//! Picks the points at which to instantiate a quantifier: those where its body reads what the query
//! reads, or meets one of its own comparisons.

use num_traits::{One, Signed};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Model;
use super::quantifiers::open_terms;
use crate::{Linear, Node, Term};

/// For one quantifier in one round.
const MOST_INSTANCES: usize = 400;

type Binding = FxHashMap<Term, Term>;

pub(super) struct Matcher<'a> {
    pub(super) ground: &'a [Term],
    pub(super) model: &'a Model,
}

impl Matcher<'_> {
    /// Adds consequences of `body` holding for all `variables`.
    pub(super) fn instantiate(&self, variables: &[Term], body: Term, instances: &mut Vec<Term>) {
        let cone = Term::cone([body]);
        let variables: Vec<_> = variables
            .iter()
            .copied()
            .filter(|v| cone.binary_search(v).is_ok())
            .collect();
        if variables.is_empty() {
            return instances.push(body);
        }
        let mut seen = FxHashSet::default();
        for binding in self.bindings(&cone, &variables) {
            let in_range = Term::all(
                binding
                    .iter()
                    .map(|(variable, point)| point.is_within(&variable.range())),
            );
            let narrowed = in_range.implies(body.substitute(&binding));
            if instances.len() < MOST_INSTANCES && seen.insert(narrowed) {
                self.instantiate(&variables, narrowed, instances);
            }
        }
    }

    /// A last variable takes every match. Before that, one pattern binds as many as it can.
    fn bindings(&self, cone: &[Term], variables: &[Term]) -> Vec<Binding> {
        let open = open_terms(cone, variables);
        let solve = |pattern: Term, target: Term| {
            let sum = Linear::of(pattern);
            let mut varying = sum.terms.iter().filter(|(term, _)| open.contains(term));
            match (varying.next(), varying.next()) {
                (Some((term, by)), None) if variables.contains(term) && by.abs().is_one() => {
                    Some((*term, (target - pattern).scaled(by) + *term))
                }
                _ => None,
            }
        };
        let matches = |pattern: &Term| -> Vec<Binding> {
            let node = pattern.node();
            if let Node::Eq(key, value) | Node::Le(key, value) = &*node {
                let points = (-1..=1).filter_map(|step| solve(*key, Term::int(value + step)));
                return points.map(|point| Binding::from_iter([point])).collect();
            }
            let alike = self.ground.iter().map(|term| term.node()).filter(|other| {
                match (&*node, &**other) {
                    (Node::Apply(f, _), Node::Apply(g, _)) => f == g,
                    (Node::Hash { .. }, Node::Hash { .. }) => true,
                    _ => false,
                }
            });
            let bind = |operands: Vec<(Term, Term)>| {
                let agree = |(a, b): &(Term, Term)| {
                    open.contains(a) || self.model.value(*a) == self.model.value(*b)
                };
                let binding: Binding = operands.iter().filter_map(|&(a, b)| solve(a, b)).collect();
                (!binding.is_empty() && operands.iter().all(agree)).then_some(binding)
            };
            alike
                .filter_map(|other| {
                    bind(node.children().into_iter().zip(other.children()).collect())
                })
                .collect()
        };
        let patterns = cone.iter().filter(|term| open.contains(term)).map(matches);
        if variables.len() == 1 {
            return patterns.flatten().collect();
        }
        patterns
            .rev()
            .max_by_key(|bindings| bindings.first().map_or(0, Binding::len))
            .unwrap_or_default()
    }
}
