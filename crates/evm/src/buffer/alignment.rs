//! Where in a word an address lies, seen through merged pointers.

use num_traits::{Euclid, ToPrimitive};
use proviso_smt::{BigInt, Node, Term};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(super) struct Alignment(FxHashMap<Term, Option<u32>>);

impl Alignment {
    pub(super) fn is_aligned(&mut self, term: Term) -> bool {
        self.residue(term) == Some(0)
    }

    /// The term modulo 32, if that is always the same.
    fn residue(&mut self, term: Term) -> Option<u32> {
        if let Some(&known) = self.0.get(&term) {
            return known;
        }
        let residue = self.of_node(&term.node());
        self.0.insert(term, residue);
        residue
    }

    fn of_node(&mut self, node: &Node) -> Option<u32> {
        let reduced = |number: &BigInt| number.rem_euclid(&32.into()).to_u32();
        match node {
            Node::Int(value) => reduced(value),
            Node::Sum(sum) => {
                sum.terms
                    .iter()
                    .try_fold(reduced(&sum.constant)?, |total, (part, by)| {
                        Some(match reduced(by)? {
                            0 => total,
                            by => (total + by * self.residue(*part)?) % 32,
                        })
                    })
            }
            Node::Ite(_, a, b) => self.residue(*a).filter(|&a| self.residue(*b) == Some(a)),
            Node::Bits {
                of,
                offset: 0,
                width: 5..,
            } => self.residue(*of),
            Node::Fields(fields) => {
                self.residue(fields.first().filter(|(_, width)| *width >= 5)?.0)
            }
            _ => None,
        }
    }
}
