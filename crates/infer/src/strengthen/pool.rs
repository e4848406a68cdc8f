//! The guesses that look inductive together.

use std::rc::Rc;

use proviso_cvl::Program;
use proviso_prover::{Sieve, Suite};
use proviso_smt::Term;
use proviso_work::Deadline;
use rustc_hash::{FxHashMap, FxHashSet};

use super::facts::{Fact, facts};
use super::lemmas::Workshop;
use crate::Error;
use crate::property::Property;
use crate::spec::{Entry, Reentry, Spec};

/// Guesses are told by their positions in the spec.
pub struct Pool<'a> {
    pub workshop: &'a Workshop<'a>,
    pub guesses: Vec<Rc<Property>>,
    program: Program,
    sieve: Sieve,
    alive: Vec<usize>,
}

impl<'a> Pool<'a> {
    pub fn new(
        workshop: &'a Workshop<'a>,
        guesses: &[Rc<Property>],
        deadline: Deadline,
    ) -> Result<Self, Error> {
        let mut seen = FxHashSet::default();
        let distinct = guesses.iter().filter(|it| seen.insert(it.clauses.clone()));
        let numbered = Vec::from_iter(distinct.enumerate().map(|(number, guess)| {
            let name = format!("provisoGuess{number}");
            (
                guess,
                Property {
                    name,
                    ..Property::clone(guess)
                },
            )
        }));
        let entries = Vec::from_iter(numbered.iter().map(|(_, property)| Entry {
            property,
            supports: Vec::new(),
        }));
        let text = Spec::new(workshop.model(), &entries, Reentry::Excluded, &[]).to_string();
        let suite: Suite = workshop.suite(workshop.conf.clone(), text)?;
        let program = suite.program()?;
        // The spec leaves out what CVL cannot say.
        let by_name: FxHashMap<_, _> = numbered
            .iter()
            .map(|(guess, it)| (&it.name, *guess))
            .collect();
        let guesses = Vec::from_iter(
            program
                .invariants
                .iter()
                .map(|it| by_name[&it.def.name].clone()),
        );
        let sieve = Sieve::new(&suite, workshop.target.solver, deadline);
        Ok(Self {
            workshop,
            alive: sieve.inductive((0..guesses.len()).collect()),
            guesses,
            program,
            sieve,
        })
    }

    pub fn standing(&self) -> FxHashSet<Term> {
        let clauses = self.alive.iter().flat_map(|&it| &self.guesses[it].clauses);
        clauses.map(|clause| clause.term()).collect()
    }

    /// The simplest first.
    pub fn facts(&self) -> Vec<Fact> {
        let invariants = self
            .alive
            .iter()
            .map(|&it| &self.program.invariants[it].def);
        let mut all = Vec::from_iter(invariants.flat_map(|it| facts(&self.program, it)));
        all.sort_by_key(|fact| (fact.env.is_some(), fact.parameters.len()));
        all
    }

    /// The guess behind a fact, and the fact's place among those of that guess.
    pub fn origin(&self, fact: &Fact) -> Option<(usize, usize)> {
        let invariants = &self.program.invariants;
        let guess = invariants
            .iter()
            .position(|it| it.def.name == fact.source)?;
        let siblings = facts(&self.program, &invariants[guess].def);
        Some((guess, siblings.iter().position(|it| it.name == fact.name)?))
    }

    pub fn with_supports(&self, wanted: Vec<usize>) -> Vec<usize> {
        self.sieve.with_supports(wanted, &self.alive)
    }

    /// Drops these, and those that leant on them.
    pub fn discard(&mut self, lost: &[usize]) {
        self.alive.retain(|guess| !lost.contains(guess));
        self.alive = self.sieve.inductive(std::mem::take(&mut self.alive));
    }
}
