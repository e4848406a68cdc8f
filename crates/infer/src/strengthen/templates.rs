//! Small relations between the values that a failing property reads. Most are false, and the sieve drops those.

use std::collections::BTreeSet;
use std::rc::Rc;

use proviso_smt::{Node, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use super::drawn::drawn;
use super::goal::Goal;
use crate::fuzz::{Explorer, Reading};
use crate::model::{Atom, FieldId, Model, Sort, Summand, Total, is_linear, written_size};
use crate::names;
use crate::property::{Clause, Form, Property};

const MAX_FIELDS: usize = 14;
const MAX_IMMUTABLES: usize = 8;
/// Of the numbers, this many are tried in threes.
const MAX_IN_TRIPLES: usize = 7;
const MAX_CONSTANTS: usize = 6;
const MAX_CONDITIONS: usize = 24;
const MAX_CONDITIONAL: usize = 2_000;
/// A larger condition is no longer a lemma that anyone would read.
const MAX_SIZE: usize = 60;
/// A larger bound only says that a number fits its type.
const BOUND_BITS: u64 = 100;

pub struct Templates<'a> {
    explorer: &'a Explorer<'a>,
    model: &'a Model<'a>,
    /// Cells, immutables and sums, the likeliest first.
    values: Vec<(Term, Sort)>,
    constants: Vec<Term>,
    /// What the property and the code's guards ask of the state.
    conditions: Vec<Term>,
}

fn zero() -> Term {
    Term::from(0)
}

fn distinct(terms: impl IntoIterator<Item = Term>) -> impl Iterator<Item = Term> {
    let mut seen = FxHashSet::default();
    terms.into_iter().filter(move |term| seen.insert(*term))
}

/// Names keys by sort and order alone, so that guesses about different mappings can share them.
fn with_common_keys(model: &Model, term: Term) -> Term {
    let (mut renamed, mut sorts) = (FxHashMap::default(), Vec::new());
    for (parameter, symbol) in model.atoms([term]) {
        if let Atom::Parameter(_) = symbol.atom {
            let earlier = sorts.iter().filter(|sort| **sort == symbol.sort).count();
            let noun = if symbol.sort == Sort::Address {
                "account"
            } else {
                "key"
            };
            let name = names::joined(std::iter::repeat_n("other", earlier).chain([noun]));
            renamed.insert(parameter, model.parameter(&name, &symbol.sort));
            sorts.push(symbol.sort.clone());
        }
    }
    term.substitute(&renamed)
}

/// Whether another spec can say it, or its corollaries, without any of our ghosts and summaries.
fn is_portable(model: &Model, term: Term) -> bool {
    let has_keys = model.mentions(term, |atom| matches!(atom, Atom::Parameter(_)));
    model.is_expressible(term)
        && term.as_bool().is_none()
        && (is_linear(term) || !has_keys)
        && !model.mentions(term, |atom| {
            use Atom::{Cell, Ether, Immutable, Now, Parameter, This, Total};
            !matches!(
                atom,
                Cell(_) | Total(_) | Immutable(_) | Ether | Now | This | Parameter(_)
            )
        })
}

/// The families' invariants, a clause at a time.
pub fn of_families(model: &Model, properties: Vec<Property>) -> Vec<Rc<Property>> {
    let mut guesses = Vec::new();
    for property in properties.iter().filter(|it| it.is_invariant()) {
        let clauses = property
            .clauses
            .iter()
            .map(|it| it.map(|term| model.unfolded(term)));
        for clause in clauses.filter(|it| is_portable(model, it.term())) {
            let term = with_common_keys(model, clause.term());
            guesses.push(match property.clauses.len() {
                1 => Rc::new(Property::new(
                    &property.name,
                    &property.meaning,
                    Form::Invariant,
                    [term],
                )),
                _ => guess(model, term.into()),
            });
        }
    }
    guesses
}

fn guess(model: &Model, clause: Clause) -> Rc<Property> {
    let mut values = Vec::new();
    for term in [clause.holds]
        .into_iter()
        .chain(clause.given.iter().copied())
    {
        let atoms = model.atoms([term]).into_iter();
        values.extend(
            atoms
                .filter(|(_, it)| !matches!(it.atom, Atom::Parameter(_) | Atom::This))
                .map(|(term, _)| term),
        );
    }
    let values = Vec::from_iter(distinct(values));
    let words = Vec::from_iter(values.iter().take(2).map(|&it| model.word_for(it)));
    let name = names::joined(["about", &words.join(" and ")]);
    let mut parts = Vec::from_iter(values.iter().map(|&it| model.describe(it)));
    let meaning = match parts.pop().unwrap_or_default() {
        only if parts.is_empty() => format!("Bounds {only}."),
        last => format!("Relates {} and {last}.", parts.join(", ")),
    };
    Rc::new(Property::new(name, meaning, Form::Invariant, [clause]))
}

/// Those that the counterexamples read, and then those that their writers touch.
fn relevant_fields(model: &Model, reads: &BTreeSet<String>) -> Vec<FieldId> {
    let is_read = |&field: &FieldId| model[field].members().take(1).any(|it| reads.contains(it));
    let writers = model
        .field_ids()
        .filter(is_read)
        .flat_map(|it| model.writers(it));
    let nearby = BTreeSet::from_iter(
        writers
            .flat_map(|it| model.accesses(it))
            .map(|(field, _)| field),
    );
    let mut fields = Vec::from_iter(model.field_ids());
    fields.sort_by_key(|field| (!is_read(field), !nearby.contains(field)));
    fields.truncate(MAX_FIELDS);
    fields
}

/// A condition and those that it is made of.
fn parts(condition: Term) -> Vec<Term> {
    let inner = match &*condition.node() {
        Node::Not(inner) => return parts(*inner),
        Node::And(inner) => inner.clone(),
        _ => Vec::new(),
    };
    [condition]
        .into_iter()
        .chain(inner.into_iter().flat_map(parts))
        .collect()
}

fn bound_of(condition: Term) -> Option<proviso_smt::BigInt> {
    match &*condition.node() {
        Node::Le(_, bound) | Node::Eq(_, bound) => Some(bound.clone()),
        _ => None,
    }
}

impl<'a> Templates<'a> {
    pub fn new(explorer: &'a Explorer<'a>, goal: &Goal) -> Self {
        let model = explorer.lab.model;
        let fields = relevant_fields(model, &goal.reads);
        let mut values = Vec::new();
        for &field in &fields {
            let cell = with_common_keys(model, model.cell(field, &model.any_keys(field)));
            values.push((cell, model[field].sort.clone()));
            if model[field].arity() == 1 && model[field].sort.is_unsigned() {
                let (over, kind) = (0, Summand::Value);
                values.push((model.total(Total { field, over, kind }, &[]), Sort::Math));
            }
        }
        let immutables = (0..model.contract.immutables.len()).filter_map(|it| model.immutable(it));
        let sorted = immutables.filter_map(|term| Some((term, model.head(term)?.0.sort.clone())));
        values.extend(sorted.take(MAX_IMMUTABLES));

        let drawn = drawn(model, &goal.target.checked, &goal.name);
        let behaviours = model.methods.iter().map(|method| &method.behaviour);
        let branches = behaviours.flat_map(|it| {
            it.guards
                .iter()
                .copied()
                .chain(it.stores.iter().map(|it| it.when))
        });
        let mut guards = Vec::from_iter(branches.flat_map(parts));
        guards.retain(|&it| {
            !model
                .footprint([it])
                .fields
                .is_disjoint(&fields.iter().copied().collect())
        });
        guards.retain(|&it| bound_of(it).is_none_or(|bound| bound.bits() <= BOUND_BITS));
        let bounds = guards.iter().filter_map(|&it| bound_of(it)).map(Term::int);
        let constants = [zero(), Term::from(1)]
            .into_iter()
            .chain(drawn.numbers)
            .chain(bounds);
        let guards = guards.iter().filter_map(|&it| model.generalised(it));
        let is_usable = |&condition: &Term| {
            let loose = model.loose_atoms(condition);
            is_portable(model, condition)
                && written_size(condition) <= MAX_SIZE
                && !loose.iter().any(|atom| matches!(atom, Atom::Parameter(_)))
        };
        let conditions = drawn.conditions.into_iter().chain(guards).filter(is_usable);
        Self {
            explorer,
            model,
            values,
            constants: distinct(constants).take(MAX_CONSTANTS).collect(),
            conditions: distinct(conditions.map(|it| with_common_keys(model, it)))
                .take(MAX_CONDITIONS)
                .collect(),
        }
    }

    fn numbers(&self) -> Vec<Term> {
        let numbers = self.values.iter().filter(|(_, sort)| sort.is_number());
        numbers.map(|(term, _)| *term).collect()
    }

    /// What the term is once the constructor has run, if that is the same in each deployment that was tried.
    fn initially(&self, term: Term) -> Option<Term> {
        let (lab, deployments) = (self.explorer.lab, &self.explorer.deployments);
        let mut values = deployments
            .iter()
            .map(|it| Reading::of_state(lab, &it.state).value(term));
        let first = values.next()??;
        values
            .all(|other| other.as_ref() == Some(&first))
            .then(|| Term::int(first))
    }

    /// That a flag has one setting, and that any other value is zero.
    fn settings(&self, flags: bool) -> Vec<Term> {
        let values = self
            .values
            .iter()
            .filter(|(_, sort)| sort.is_flag() == flags);
        let settings = values.flat_map(|(term, sort)| {
            let count = if let Sort::Enum(_, members) = sort {
                usize::from(*members)
            } else {
                1
            };
            (0..count).map(|setting| term.equals(Term::from(setting)))
        });
        settings.collect()
    }

    /// The conditions that can be asked of the state, each with its negation.
    fn questions(&self) -> Vec<Term> {
        let questions = [
            self.settings(true),
            self.conditions.clone(),
            self.settings(false),
        ]
        .concat();
        distinct(questions.into_iter().flat_map(|it| [it, !it])).collect()
    }

    /// The relations between one, two or three values that are also tried under conditions.
    fn relations(&self) -> Vec<Term> {
        let (model, numbers) = (self.model, self.numbers());
        let mut relations = self.questions();
        relations.extend(numbers.iter().map(|&number| zero().le(number)));
        let addresses = self
            .values
            .iter()
            .filter(|(_, sort)| *sort == Sort::Address);
        let addresses = Vec::from_iter(addresses.map(|(term, _)| *term));
        for (index, &a) in addresses.iter().enumerate() {
            relations.push(!a.equals(model.this()));
            relations.extend(
                addresses[..index]
                    .iter()
                    .flat_map(|&b| [a.equals(b), !a.equals(b)]),
            );
        }
        // These only grow while the contract is not called.
        let ceilings = [model.held(None)]
            .into_iter()
            .chain(model.reads_the_clock().then(|| model.now()));
        for larger in numbers.iter().copied().chain(ceilings) {
            relations.extend(numbers.iter().map(|&smaller| smaller.le(larger)));
        }
        let is_written = |&&term: &&Term| {
            model
                .as_cell(term)
                .is_some_and(|(it, _)| model.writers(it).next().is_some())
        };
        for &a in addresses.iter().filter(is_written) {
            let others =
                Vec::from_iter(addresses.iter().filter(|&&b| b != a).map(|&b| a.equals(b)));
            for (index, is_b) in others.iter().enumerate() {
                relations.extend(others[..index].iter().map(|&is_c| is_b.or(is_c)));
            }
        }
        relations
    }

    pub fn plain(&self) -> Vec<Rc<Property>> {
        let (mut terms, numbers) = (self.relations(), self.numbers());
        let is_constant = |term: Term| term.equals(self.initially(term).unwrap_or(zero()));
        for &a in &numbers {
            let bounds = self.constants.iter().copied().chain(self.initially(a));
            terms.extend(bounds.flat_map(|bound| [a.le(bound), bound.le(a)]));
            terms.extend(numbers.iter().map(|&b| a.lt(b)));
        }
        let few = &numbers[..numbers.len().min(MAX_IN_TRIPLES)];
        for (second, &b) in few.iter().enumerate() {
            for (first, &a) in few[..second].iter().enumerate() {
                terms.extend([a + b, a - b].map(is_constant));
                terms.extend(few[..first].iter().map(|&c| is_constant(a + b + c)));
                let others = few.iter().filter(|&&c| c != a && c != b);
                terms.extend(others.flat_map(|&c| [(a + b).le(c), is_constant(a + b - c)]));
                terms.push((a + b).le(self.model.held(None)));
            }
        }
        let terms = distinct(terms).filter(|&term| self.is_sensible(term));
        terms.map(|term| guess(self.model, term.into())).collect()
    }

    /// The relations that do not always hold, each under the conditions that are not always decided.
    pub fn conditional(&self, standing: &FxHashSet<Term>) -> Vec<Rc<Property>> {
        let is_open = |&term: &Term| {
            self.is_sensible(term) && !standing.contains(&term) && !standing.contains(&!term)
        };
        let has_sum = |&term: &Term| self.model.mentions(term, |it| matches!(it, Atom::Total(_)));
        let relations = Vec::from_iter(
            distinct(self.relations())
                .filter(is_open)
                .filter(|it| !has_sum(it)),
        );
        let questions = self
            .questions()
            .into_iter()
            .filter(is_open)
            .filter(|it| !has_sum(it));
        let clauses = questions.flat_map(|given| {
            relations
                .iter()
                .map(move |&holds| Clause::when([given], holds))
        });
        let mut seen = FxHashSet::default();
        let clauses = clauses.filter(|it| {
            it.term().as_bool().is_none() && it.holds != !it.given[0] && seen.insert(it.term())
        });
        clauses
            .take(MAX_CONDITIONAL)
            .map(|it| guess(self.model, it))
            .collect()
    }

    /// Rows under keys of different sorts, or a row and a sum, have nothing to do with each other.
    fn is_sensible(&self, term: Term) -> bool {
        let atoms = self.model.atoms([term]);
        let keys = atoms
            .iter()
            .filter(|(_, it)| matches!(it.atom, Atom::Parameter(_)))
            .count();
        let widest = atoms
            .iter()
            .map(|(atom, _)| atom.node().children().len())
            .max();
        let has_sum = atoms
            .iter()
            .any(|(_, it)| matches!(it.atom, Atom::Total(_)));
        term.as_bool().is_none() && Some(keys) <= widest && !(has_sum && keys > 0)
    }
}
