//! Deciding a quantified formula in a replay, where only bound variables are left unknown.

use proviso_smt::{Answer, BigInt, Function, Model, Node, Solver, Term};
use proviso_work::Deadline;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) struct Closer {
    pub model: Model,
    pub solver: Solver,
    pub deadline: Deadline,
}

impl Closer {
    /// Whether the formula holds when each function is the whole table that the model gives it.
    pub fn holds(&self, formula: Term) -> Option<bool> {
        let cone = Term::cone([formula]);
        let binder = |term: &Term| {
            if let Node::ForAll(variable, _) = *term.node() {
                Some(variable)
            } else {
                None
            }
        };
        let bound: FxHashSet<Term> = cone.iter().filter_map(binder).collect();
        let mut closed: FxHashMap<Term, Term> = FxHashMap::default();
        for term in cone {
            let rebuilt = match &*term.node() {
                _ if bound.contains(&term) => term,
                Node::Apply(function, arguments) => self.table(
                    function,
                    &arguments
                        .iter()
                        .map(|argument| closed[argument])
                        .collect::<Vec<_>>(),
                ),
                _ => term.map_children(|child| closed[&child]),
            };
            closed.insert(term, rebuilt);
        }
        let formula = closed[&formula];
        let is_impossible =
            |claim: Term| matches!(self.solver.check(&[claim], self.deadline), Answer::Unsat);
        formula.as_bool().or_else(|| {
            [true, false]
                .into_iter()
                .find(|holds| is_impossible(if *holds { !formula } else { formula }))
        })
    }

    fn table(&self, function: &Function, arguments: &[Term]) -> Term {
        // No entry lies this far out, so here the model gives its default.
        let far = vec![BigInt::from(1) << 1024; arguments.len()];
        let own = self
            .model
            .entries()
            .filter(|(other, ..)| *other == function);
        own.fold(
            Term::int(self.model.apply(function, &far)),
            |otherwise, (_, at, value)| {
                let here = Term::all(
                    arguments
                        .iter()
                        .zip(at)
                        .map(|(argument, at)| argument.equals(Term::int(at.clone()))),
                );
                here.ite(Term::int(value.clone()), otherwise)
            },
        )
    }
}
