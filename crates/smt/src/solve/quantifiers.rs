//! Quantifiers. Each is a Boolean unknown, which implies its instances, and whose falsehood implies
//! that a fresh witness breaks its body.

use num_bigint::BigInt;

use proviso_work::Deadline;
use rustc_hash::{FxHashMap, FxHashSet};

use super::encode::Encoder;
use super::matching::Matcher;
use super::model::{Model, Tables, nearest};
use super::{Answer, Solver};
use crate::{Function, Node, Term};

/// Instances can make terms that match again, without end. Later rounds use no new ones.
const GENERATIONS: u32 = 8;
/// How often to try to make a model hold at all the points that the query does not read.
const COMPLETIONS: u32 = 6;

#[derive(Default)]
pub(super) struct Quantifiers {
    /// The instances made so far, and the quantifiers that have a witness.
    done: FxHashSet<Term>,
    generation: u32,
    /// How many of the encoder's opaque terms may be matched.
    matchable: usize,
    completions: u32,
    /// Applications at points that the query does not read. They stand for all such points.
    samples: Vec<Term>,
}

pub(super) enum Checked {
    Holds(Model),
    Broken(Vec<Term>),
}

impl Quantifiers {
    /// Witnesses and instances that the model does not satisfy yet.
    pub(super) fn instances(&mut self, encoder: &Encoder, model: &Model) -> Vec<Term> {
        if self.generation < GENERATIONS {
            self.matchable = encoder.opaque.len();
        }
        let mut lemmas = Vec::new();
        for &quantifier in &encoder.quantifiers {
            let Node::ForAll(variable, body) = *quantifier.node() else {
                continue;
            };
            if !model.satisfies(&[quantifier]) {
                if self.done.insert(quantifier) {
                    let name = format!("witness of quantifier {}", quantifier.id());
                    let witness = Term::variable(name, variable.range().as_ref().clone());
                    lemmas.push(
                        quantifier
                            .or(!body.substitute(&[(variable, witness)].into_iter().collect())),
                    );
                }
                continue;
            }
            let (variables, body) = prefix(quantifier);
            let mut instances = Vec::new();
            Matcher {
                ground: &encoder.opaque[..self.matchable],
                model,
            }
            .instantiate(&variables, body, &mut instances);
            for instance in instances {
                let lemma = quantifier.implies(instance);
                if !self.done.contains(&lemma) && !model.satisfies(&[lemma]) {
                    self.done.insert(lemma);
                    lemmas.push(lemma);
                }
            }
        }
        self.generation += u32::from(!lemmas.is_empty());
        lemmas
    }

    /// Extends the model to all points, and asks the solver whether the true quantifiers then hold.
    pub(super) fn complete(
        &mut self,
        solver: &Solver,
        encoder: &Encoder,
        model: Model,
        deadline: Deadline,
    ) -> Checked {
        if encoder.quantifiers.is_empty() {
            return Checked::Holds(model);
        }
        let mut tables = Tables::clone(&model.tables);
        for &sample in &self.samples {
            if let Node::Apply(function, _) = &*sample.node() {
                tables
                    .functions
                    .entry(function.clone())
                    .or_default()
                    .elsewhere = Some(model.value(sample));
            }
        }
        let mut lemmas = Vec::new();
        for &quantifier in encoder
            .quantifiers
            .iter()
            .filter(|&&q| model.satisfies(&[q]))
        {
            let (variables, body) = prefix(quantifier);
            let mut session = solver.session(deadline);
            match session.check_briefly(&[!interpret(body, &variables, &tables)]) {
                Answer::Unsat => {}
                Answer::Sat(exception) if self.completions < COMPLETIONS => {
                    let point = variables
                        .iter()
                        .map(|&v| (v, Term::int(exception.value(v))));
                    let instance = body.substitute(&point.collect());
                    let known: FxHashSet<_> = encoder.opaque.iter().collect();
                    let is_sample =
                        |term: &Term| !known.contains(term) && !term.node().children().is_empty();
                    self.samples
                        .extend(ground_applications(instance).filter(is_sample));
                    lemmas.push(quantifier.implies(instance));
                }
                _ => tables.partly_checked = true,
            }
        }
        self.completions += 1;
        if lemmas.is_empty() {
            Checked::Holds(tables.into())
        } else {
            Checked::Broken(lemmas)
        }
    }
}

/// The variables of directly nested quantifiers, and what is said about them.
fn prefix(quantifier: Term) -> (Vec<Term>, Term) {
    let (mut variables, mut body) = (Vec::new(), quantifier);
    while let Node::ForAll(variable, inner) = *body.node() {
        variables.push(variable);
        body = inner;
    }
    (variables, body)
}

/// The terms of the cone that depend on a variable bound in it, or on one of `variables`.
pub(super) fn open_terms(cone: &[Term], variables: &[Term]) -> FxHashSet<Term> {
    let mut open: FxHashSet<Term> = variables.iter().copied().collect();
    open.extend(cone.iter().filter_map(|term| match *term.node() {
        Node::ForAll(variable, _) => Some(variable),
        _ => None,
    }));
    for &term in cone {
        if term
            .node()
            .children()
            .iter()
            .any(|child| open.contains(child))
        {
            open.insert(term);
        }
    }
    open
}

fn ground_applications(term: Term) -> impl Iterator<Item = Term> {
    let cone = Term::cone([term]);
    let open = open_terms(&cone, &[]);
    cone.into_iter()
        .filter(move |term| matches!(*term.node(), Node::Apply(..)) && !open.contains(term))
}

/// The body with every function replaced by its table, so that only bound variables are unknown.
fn interpret(body: Term, variables: &[Term], tables: &Tables) -> Term {
    let cone = Term::cone([body]);
    let open = open_terms(&cone, variables);
    let mut done = FxHashMap::default();
    for term in cone {
        let interpreted = match &*term.node() {
            Node::Apply(_, arguments) if arguments.is_empty() && open.contains(&term) => term,
            Node::Apply(function, arguments) => look_up(
                tables,
                function,
                &arguments.iter().map(|a| done[a]).collect::<Vec<_>>(),
            ),
            _ => term.map_children(|child| done[&child]),
        };
        done.insert(term, interpreted);
    }
    done[&body]
}

fn look_up(tables: &Tables, function: &Function, arguments: &[Term]) -> Term {
    let table = tables.functions.get(function);
    let elsewhere = table.and_then(|table| table.elsewhere.clone());
    let elsewhere = Term::int(elsewhere.unwrap_or_else(|| nearest(function.range(), BigInt::ZERO)));
    let entries = table.into_iter().flat_map(|table| &table.entries);
    entries
        .filter(|(key, _)| key.len() == arguments.len())
        .fold(elsewhere, |rest, (key, value)| {
            let here = arguments
                .iter()
                .zip(key)
                .map(|(argument, key)| argument.equals(Term::int(key.clone())));
            Term::all(here).ite(Term::int(value.clone()), rest)
        })
}
