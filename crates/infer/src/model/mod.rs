//! What a contract keeps and what its methods do: everything that the families guess from.

mod behaviour;
mod entry_points;
mod fields;
mod keys;
mod links;
mod lock;
mod methods;
mod roles;
mod sort;
mod survey;
mod vocabulary;
mod words;

use std::collections::BTreeSet;
use std::ops::Index;
use std::sync::Arc;

use alloy_primitives::Selector;
use proviso_evm::Program;
use proviso_project::Contract;
use proviso_smt::{Node, Term};
use proviso_work::Deadline;
use rustc_hash::FxHashMap;

pub use behaviour::{Behaviour, Callout, CalloutKind, Flow, Store};
pub use fields::{Field, FieldId, Segment};
pub use keys::KeyClass;
pub use links::{Link, Neighbour};
pub use methods::{Input, Method, MethodId, inputs_of, is_static};
pub use sort::Sort;
pub use survey::BALANCE_OF;
pub use vocabulary::{Atom, Moment, Summand, Symbol, Total, Vocabulary, rewritten};

pub struct Model<'a> {
    pub contract: &'a Arc<Contract>,
    /// The libraries that it reaches by `DELEGATECALL`.
    pub libraries: &'a [Arc<Contract>],
    pub fields: Vec<Field>,
    pub methods: Vec<Method>,
    pub vocabulary: Vocabulary,
    /// The methods that need a role.
    pub restricted: BTreeSet<MethodId>,
    pub links: Vec<Link>,
    keys: keys::Keys,
}

/// The parts of the world that a term depends on.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    pub fields: BTreeSet<FieldId>,
    pub other_storage: bool,
    /// Whether it reads a linked contract.
    pub linked: bool,
    pub clock: bool,
    pub ether: bool,
    /// The tokens whose balances it reads.
    pub tokens: BTreeSet<Term>,
}

impl Footprint {
    /// Whether it can change without any call to the contract.
    pub fn is_exposed(&self) -> bool {
        self.clock || self.ether || !self.tokens.is_empty()
    }
}

impl<'a> Model<'a> {
    pub fn new(contract: &'a Arc<Contract>, libraries: &'a [Arc<Contract>]) -> Self {
        Self::until(contract, libraries, Deadline::never())
    }

    /// A method that cannot be read in its share of the time is left incomplete.
    pub fn until(
        contract: &'a Arc<Contract>,
        libraries: &'a [Arc<Contract>],
        deadline: Deadline,
    ) -> Self {
        let mut model = Self {
            contract,
            libraries,
            fields: fields::fields_of(contract),
            methods: methods::methods_of(contract),
            vocabulary: Vocabulary::default(),
            restricted: BTreeSet::new(),
            links: Vec::new(),
            keys: keys::Keys::default(),
        };
        let programs: Vec<_> = [contract]
            .into_iter()
            .chain(libraries)
            .cloned()
            .map(Program::new)
            .collect();
        let deadline = deadline.within(deadline.remaining() / 4);
        for method in model.method_ids() {
            let waiting = (model.methods.len() - method.0) as u32;
            let until = deadline.within(deadline.remaining() / (1 + waiting.isqrt()));
            model.methods[method.0].behaviour = survey::run(&model, &programs, method, until);
            let it = &model[method];
            crate::trace(|| format!("read {}, in full: {}", it.name, it.behaviour.complete));
        }
        model.keys = keys::Keys::of(&model);
        model.restricted = model.find_restricted();
        model
    }

    pub fn field_ids(&self) -> impl Iterator<Item = FieldId> + use<> {
        (0..self.fields.len()).map(FieldId)
    }

    pub fn method_ids(&self) -> impl Iterator<Item = MethodId> + use<> {
        (0..self.methods.len()).map(MethodId)
    }

    pub fn mutators(&self) -> impl Iterator<Item = MethodId> {
        self.method_ids().filter(|&method| !self[method].is_view())
    }

    /// The methods that do nothing but run the others in turn, as a `multicall` does. What each of the
    /// others keeps, these keep too. A payable one could spend its ETH twice.
    pub fn batchers(&self) -> impl Iterator<Item = MethodId> {
        self.mutators().filter(|&method| {
            let it = &self[method].behaviour;
            let is_idle =
                it.stores.is_empty() && it.callouts.is_empty() && !it.writes_other_storage;
            it.batches && is_idle && !self[method].is_payable()
        })
    }

    pub fn writers(&self, field: FieldId) -> impl Iterator<Item = MethodId> {
        self.mutators()
            .filter(move |&method| self[method].behaviour.writes(field))
    }

    pub fn stores_to(&self, field: FieldId) -> impl Iterator<Item = &Store> {
        self.methods
            .iter()
            .flat_map(move |method| method.behaviour.stores_to(field))
    }

    pub fn method(&self, signature: &str) -> Option<MethodId> {
        self.method_ids()
            .find(|&method| self[method].signature == signature)
    }

    /// The cells that a method reads or writes.
    pub fn accesses(&self, method: MethodId) -> impl Iterator<Item = (FieldId, Vec<Term>)> {
        let behaviour = &self[method].behaviour;
        behaviour.loads.iter().cloned().chain(
            behaviour
                .stores
                .iter()
                .map(|store| (store.field, store.keys.clone())),
        )
    }

    /// The addresses that the contract calls, as terms.
    pub fn callees(&self) -> impl Iterator<Item = Term> {
        self.methods
            .iter()
            .flat_map(|method| &method.behaviour.callouts)
            .map(|callout| callout.target)
    }

    pub fn calls(&self, kind: CalloutKind) -> bool {
        self.methods
            .iter()
            .any(|method| method.behaviour.calls(kind))
    }

    /// The calls to other contracts whose answers are prices, rates and the like.
    pub fn questions(&self) -> Vec<Selector> {
        let mut selectors = BTreeSet::new();
        for behaviour in self.methods.iter().map(|method| &method.behaviour) {
            let results = Term::cone(behaviour.results());
            let is_used = |call: &&Callout| {
                match call.kind {
                CalloutKind::Static => !call.names_sender,
                _ => results.iter().any(
                    |part| matches!(&*part.node(), Node::Apply(own, _) if Some(own) == call.reply.as_ref()),
                ),
            }
            };
            let asked = behaviour.callouts.iter().filter(is_used);
            selectors.extend(asked.filter_map(|call| call.selector));
        }
        selectors.into_iter().collect()
    }

    /// Whether some method adds to a field, or takes from it, a quantity that is not fixed.
    pub fn is_amount(&self, field: FieldId) -> bool {
        self.stores_to(field).any(|store| {
            let own = self.cell(field, &store.keys);
            !store.delta().is_int_constant() && Term::cone([store.new]).contains(&own)
        })
    }

    pub fn reads_the_clock(&self) -> bool {
        self.methods
            .iter()
            .any(|method| method.behaviour.reads_the_clock)
    }

    /// Whether every write to a field adds or takes away one.
    pub fn is_counter(&self, field: FieldId) -> bool {
        let by_one = |store: &Store| store.delta().as_int().is_some_and(|step| step.bits() == 1);
        self.stores_to(field).next().is_some() && self.stores_to(field).all(by_one)
    }

    /// What a view computes for some arguments, if it has one result.
    pub fn body(&self, view: MethodId, arguments: &[Term]) -> Option<Term> {
        let [result] = self[view].behaviour.returns[..] else {
            return None;
        };
        Some(result.substitute(&self.binding(view, arguments)))
    }

    fn binding(&self, method: MethodId, arguments: &[Term]) -> FxHashMap<Term, Term> {
        let pair = |(word, value): (usize, &Term)| Some((self.argument(method, word)?, *value));
        arguments.iter().enumerate().filter_map(pair).collect()
    }

    /// The term with each view replaced by what it computes, where that is known.
    pub fn unfolded(&self, term: Term) -> Term {
        rewritten(term, |part| match self.head(part) {
            Some((symbol, arguments)) => match symbol.atom {
                Atom::View(view) => self
                    .body(view, &arguments)
                    .map_or(part, |body| self.at(symbol.moment, body)),
                _ => part,
            },
            None => part,
        })
    }

    pub fn footprint(&self, terms: impl IntoIterator<Item = Term>) -> Footprint {
        let terms: Vec<Term> = terms
            .into_iter()
            .flat_map(|term| [term, self.unfolded(term)])
            .collect();
        let mut footprint = Footprint::default();
        for (term, symbol) in self.atoms(terms) {
            match symbol.atom {
                Atom::Cell(field) => footprint.fields.extend([field]),
                Atom::Total(Total {
                    field,
                    kind: Summand::ValueWhere(flag, _),
                    ..
                }) => footprint.fields.extend([field, flag]),
                Atom::Total(total) => footprint.fields.extend([total.field]),
                Atom::View(view) => {
                    let behaviour = &self[view].behaviour;
                    footprint
                        .fields
                        .extend(behaviour.loads.iter().map(|(field, _)| *field));
                    footprint.other_storage |= behaviour.reads_other_storage || !behaviour.complete;
                    footprint.clock |= behaviour.reads_the_clock;
                }
                Atom::Tokens => footprint
                    .tokens
                    .extend([self.at(0, term.node().children()[0])]),
                Atom::Linked(..) => footprint.linked = true,
                Atom::Ether => footprint.ether = true,
                Atom::Now => footprint.clock = true,
                _ => {}
            }
        }
        footprint
    }

    /// Whether a method could change anything in a footprint.
    pub fn disturbs(&self, method: MethodId, footprint: &Footprint) -> bool {
        let behaviour = &self[method].behaviour;
        let moves = |ether: bool| {
            behaviour
                .flows
                .iter()
                .any(|flow| flow.token.is_none() == ether)
        };
        !behaviour.complete
            || behaviour.calls(CalloutKind::Unknown)
            || footprint
                .fields
                .iter()
                .any(|&field| behaviour.writes(field))
            || (footprint.other_storage && behaviour.writes_other_storage)
            || (footprint.ether && moves(true))
            || (!footprint.tokens.is_empty() && moves(false))
    }

    /// Whether CVL can say it: it has only our atoms, and no hashing or bit logic.
    pub fn is_expressible(&self, term: Term) -> bool {
        Term::cone([term])
            .into_iter()
            .all(|part| match &*part.node() {
                Node::Apply(function, _) => self.vocabulary.symbol(function).is_some(),
                Node::Int(_)
                | Node::Sum(_)
                | Node::Mul(..)
                | Node::Div(..)
                | Node::Mod(..)
                | Node::Quot(..) => true,
                Node::Ite(..)
                | Node::Bool(_)
                | Node::Le(..)
                | Node::Eq(..)
                | Node::Not(_)
                | Node::And(_) => true,
                _ => false,
            })
    }
}

pub fn is_linear(term: Term) -> bool {
    !Term::cone([term])
        .iter()
        .any(|part| matches!(*part.node(), Node::Mul(..) | Node::Div(..)))
}

/// How many parts a term has when written out, with nothing shared.
pub fn written_size(term: Term) -> usize {
    let mut sizes: FxHashMap<Term, usize> = FxHashMap::default();
    for part in Term::cone([term]) {
        let size = part
            .node()
            .children()
            .iter()
            .fold(1, |size: usize, child| size.saturating_add(sizes[child]));
        sizes.insert(part, size);
    }
    sizes[&term]
}

impl Index<FieldId> for Model<'_> {
    type Output = Field;

    fn index(&self, field: FieldId) -> &Field {
        &self.fields[field.0]
    }
}

impl Index<MethodId> for Model<'_> {
    type Output = Method;

    fn index(&self, method: MethodId) -> &Method {
        &self.methods[method.0]
    }
}
