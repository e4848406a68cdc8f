//! Finds the comparisons that the linear relaxation already settles. Merged branches hide these
//! from simplification, which can then remove the choices and wrap-arounds that they rule out.

use super::GaveUp;
use super::attempt::{Attempt, Relaxed};
use super::products::is_nonlinear;
use super::quantifiers::open_terms;
use crate::{Node, Term};

impl Attempt<'_> {
    /// Literals that follow from the assertions.
    pub(super) fn settled_literals(&mut self, assertions: &[Term]) -> Result<Vec<Term>, GaveUp> {
        assertions
            .iter()
            .for_each(|&assertion| self.encoder.assert(assertion));
        let mut valuation = match self.relax(&[], self.budget)? {
            Relaxed::Sat(valuation) => valuation,
            Relaxed::Unsat => return Ok(vec![Term::bool(false)]),
            Relaxed::Unknown => return Ok(Vec::new()),
        };
        let mut literals: Vec<_> = candidates(assertions)
            .into_iter()
            .filter_map(|atom| {
                let literal = if valuation.holds(&mut self.encoder, atom) {
                    atom
                } else {
                    !atom
                };
                (!assertions.contains(&literal)).then_some(literal)
            })
            .collect();
        // Each exception is asked for among fewer literals, so the earlier requests can stay.
        while !literals.is_empty() {
            self.encoder.assert(!Term::all(literals.iter().copied()));
            match self.relax(&[], self.budget)? {
                Relaxed::Unsat => break,
                Relaxed::Unknown => literals.clear(),
                Relaxed::Sat(mut other) => {
                    literals.retain(|&literal| other.holds(&mut self.encoder, literal))
                }
            }
        }
        Ok(literals)
    }
}

/// The conditions inside products, and the comparisons of the terms that are truncated there.
fn candidates(assertions: &[Term]) -> Vec<Term> {
    let cone = Term::cone(assertions.iter().copied());
    let open = open_terms(&cone, &[]);
    let inside = Term::cone(
        cone.iter()
            .copied()
            .filter(|term| is_nonlinear(*term) && !open.contains(term)),
    );
    let truncated = Term::cone(
        inside
            .iter()
            .copied()
            .filter(|term| matches!(*term.node(), Node::Bits { .. })),
    );
    let is_wanted = |term: &Term| match *term.node() {
        Node::Eq(key, _) if matches!(*key.node(), Node::Mod(..)) => false,
        Node::Le(key, _) if truncated.binary_search(&key).is_ok() => true,
        Node::Le(..) | Node::Eq(..) | Node::And(_) => inside.binary_search(term).is_ok(),
        _ => false,
    };
    cone.into_iter()
        .filter(|term| is_wanted(term) && !open.contains(term))
        .collect()
}
