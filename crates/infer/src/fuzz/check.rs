//! Evaluates a property on the transitions that the explorer found.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use alloy_primitives::{Address, U256};
use num_traits::Zero;
use proviso_smt::{BigInt, Evaluator, Function, Node, Term, from_word, to_word};
use proviso_verdict::Importance;

use super::cast::is_code_of;
use super::world::{self, USERS};
use super::{Call, Explorer, Lab, State, Step, Transition};
use crate::model::{Atom, FieldId, Footprint, MethodId, Sort, Symbol};
use crate::property::{Clause, Form, Property, Sequel};

/// How many values each parameter takes, for one, two and more parameters.
const VALUES_PER_PARAMETER: [usize; 3] = [8, 5, 3];
const BREAKS_PER_CAUSE: usize = 8;
/// A guess that cannot lead to a finding is checked only to spare the prover, on this many steps of each kind.
const CHECKS_OF_A_LESSER_GUESS: usize = 40;
/// With more causes than this a property is no more than a wrong guess, or is beyond doubt.
const MAX_CAUSES: usize = 4;

/// The states around a rule's calls, in which its terms have values.
#[derive(Clone)]
pub struct Reading<'a> {
    pub lab: &'a Lab<'a>,
    /// By moment.
    pub states: Vec<Rc<State>>,
    pub transitions: Vec<Transition>,
    pub parameters: Vec<(Term, BigInt)>,
    words: Vec<U256>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Deployment,
    Method(MethodId),
    Outside,
}

impl Step {
    pub fn cause(&self) -> Cause {
        self.call()
            .map_or(Cause::Outside, |call| Cause::Method(call.method))
    }
}

/// A clause that is false.
#[derive(Clone)]
pub struct Break<'a> {
    pub reading: Reading<'a>,
    pub clause: usize,
}

/// What checking has shown so far.
#[derive(Default)]
pub struct Record<'a> {
    /// With the index of the transition, or for [`Cause::Deployment`] of the deployment.
    pub breaks: BTreeMap<Cause, Vec<(usize, Break<'a>)>>,
    pub false_clauses: BTreeSet<usize>,
    /// The causes of a break that is [`grave`](crate::findings::Expectation::grave).
    pub grave: BTreeSet<Cause>,
    checked: Option<usize>,
}

impl<'a> Reading<'a> {
    pub fn of_state(lab: &'a Lab<'a>, state: &Rc<State>) -> Self {
        Self {
            lab,
            states: vec![state.clone()],
            transitions: Vec::new(),
            parameters: Vec::new(),
            words: Vec::new(),
        }
    }

    pub fn of(lab: &'a Lab<'a>, transition: &Transition) -> Self {
        let words = transition
            .step
            .call()
            .map(|call| call.words(lab.model))
            .unwrap_or_default();
        let states = vec![transition.before.clone(), transition.after.clone()];
        Self {
            lab,
            states,
            transitions: vec![transition.clone()],
            parameters: Vec::new(),
            words,
        }
    }

    /// The same parameters on another step.
    pub fn moved_to(&self, transition: &Transition) -> Self {
        Self {
            parameters: self.parameters.clone(),
            ..Self::of(self.lab, transition)
        }
    }

    pub fn call(&self) -> Option<&Call> {
        self.transitions.first()?.step.call()
    }

    /// `None` where a view reverts, or the term speaks of something that is not here.
    pub fn value(&self, term: Term) -> Option<BigInt> {
        self.with_values(|value| value(term))
    }

    /// How much a term grew in the first step.
    pub fn growth(&self, term: Term) -> Option<BigInt> {
        self.value(self.lab.model.after(term) - term)
    }

    fn with_values<R>(&self, work: impl FnOnce(&mut dyn FnMut(Term) -> Option<BigInt>) -> R) -> R {
        let undefined = Cell::new(false);
        let mut evaluator = Evaluator::new(|function: &Function, arguments: &[BigInt]| {
            let value = self
                .lab
                .model
                .vocabulary
                .symbol(function)
                .and_then(|symbol| self.lookup(function, &symbol, arguments));
            undefined.set(undefined.get() || value.is_none());
            value.unwrap_or_default()
        });
        work(&mut |term| evaluator.value(term).filter(|_| !undefined.get()))
    }

    fn lookup(&self, function: &Function, symbol: &Symbol, arguments: &[BigInt]) -> Option<BigInt> {
        let (lab, state) = (self.lab, self.states.get(usize::from(symbol.moment))?);
        let words: Vec<U256> = arguments.iter().map(to_word).collect();
        let address = |index: usize| Address::from_word(words[index].into());
        let word = match &symbol.atom {
            Atom::Cell(field) => return Some(lab.cell(state, *field, &words)),
            Atom::Total(total) => return lab.total(state, *total, &words),
            Atom::Parameter(_) => {
                let is_it =
                    |term: Term| matches!(&*term.node(), Node::Apply(own, _) if own == function);
                return self
                    .parameters
                    .iter()
                    .find(|(term, _)| is_it(*term))
                    .map(|(_, value)| value.clone());
            }
            Atom::View(view) => lab.view(state, *view, words)?,
            Atom::Tokens if !lab.is_asset(address(0)) => return None,
            Atom::Tokens if address(1) == lab.address => lab.held(state, Some(address(0))),
            Atom::Tokens if !world::STAND_INS.contains(&address(0)) => return None,
            Atom::Linked(link, field) => {
                let (account, slot) = self.linked_slot(*link, *field, &words)?;
                state.chain.load(account, slot) >> lab.model.links[*link].fields[field.0].shift
            }
            Atom::OpenCalls(..) => return None,
            Atom::Tokens => state
                .chain
                .load(address(0), world::balance_slot(address(1))),
            Atom::Ether => lab.held(state, None),
            Atom::Now => U256::from(state.chain.time),
            Atom::Immutable(index) => lab.immutable(state, *index)?,
            Atom::This => lab.address.into_word().into(),
            Atom::Sender => self.call()?.sender.into_word().into(),
            Atom::Value => self.call()?.value,
            Atom::Argument(method, word) => *self
                .words
                .get(*word)
                .filter(|_| self.call().is_some_and(|call| call.method == *method))?,
            Atom::Returned => U256::from_be_slice(
                self.transitions
                    .get(usize::from(symbol.moment).checked_sub(1)?)?
                    .output
                    .get(..32)?,
            ),
            Atom::Called(method) => U256::from(self.call()?.method == *method),
        };
        Some(symbol.sort.read(word))
    }

    /// Where a linked contract keeps a cell. `None` if a stand-in is there instead.
    pub fn linked_slot(
        &self,
        link: usize,
        field: FieldId,
        keys: &[U256],
    ) -> Option<(Address, U256)> {
        let link = &self.lab.model.links[link];
        let account = Address::from_word(to_word(&self.value(link.holder)?).into());
        let slot = self
            .lab
            .slots
            .borrow_mut()
            .locate(&link.fields[field.0], keys);
        is_code_of(&link.contract, self.states[0].chain.code(account)).then_some((account, slot))
    }

    fn holds(&self, clause: &Clause) -> Option<bool> {
        self.with_values(|value| {
            for &premise in &clause.given {
                if value(premise)?.is_zero() {
                    return Some(true);
                }
            }
            Some(!value(clause.holds)?.is_zero())
        })
    }

    /// Makes the rule's second call. `None` if the rule says nothing of how it went.
    fn follow(&mut self, sequel: &Sequel) -> Option<()> {
        let (first, state) = (self.call()?, self.states[1].clone());
        let words: Vec<U256> = sequel
            .arguments
            .iter()
            .map(|&term| Some(to_word(&self.value(term)?)))
            .collect::<Option<_>>()?;
        let inputs = self.lab.model[sequel.method].inputs.iter().zip(words);
        let arguments = inputs
            .map(|(input, word)| input.ty.abi_decode(&word.to_be_bytes::<32>()).ok())
            .collect::<Option<_>>()?;
        let second = self.lab.take(
            &state,
            &Call {
                method: sequel.method,
                arguments,
                ..first.clone()
            }
            .into(),
        )?;
        self.states.push(second.after.clone());
        self.transitions.push(second);
        Some(())
    }

    /// Likely values of a sort: those that the step touched come first.
    pub fn candidates(&self, sort: &Sort, count: usize) -> Vec<BigInt> {
        let (model, last) = (self.lab.model, &self.states[self.states.len() - 1]);
        let keys = |cells: &[(FieldId, Vec<U256>)]| -> Vec<U256> {
            let typed = cells
                .iter()
                .flat_map(|(field, keys)| keys.iter().zip(model[*field].keys()));
            typed
                .filter(|(_, own)| *own == sort)
                .map(|(key, _)| *key)
                .collect()
        };
        let mut words: Vec<U256> = self
            .transitions
            .iter()
            .flat_map(|transition| keys(&transition.changed))
            .collect();
        if let Some(call) = self.call() {
            let arguments = self.words.iter().zip(&model[call.method].words);
            words.extend(
                arguments
                    .filter(|(_, word)| word.sort.as_ref() == Some(sort))
                    .map(|(value, _)| *value),
            );
            words.extend((*sort == Sort::Address).then(|| U256::from_be_slice(&call.sender[..])));
        }
        match sort {
            Sort::Address => words.extend(
                USERS
                    .map(|(user, _)| U256::from_be_slice(&user[..]))
                    .into_iter()
                    .chain([U256::ZERO]),
            ),
            _ => words.extend(
                keys(&self.lab.live_cells(last))
                    .into_iter()
                    .chain([0u8, 1, 2].map(U256::from)),
            ),
        }
        let mut seen = BTreeSet::new();
        words
            .into_iter()
            .filter(|word| seen.insert(*word))
            .map(from_word)
            .take(count)
            .collect()
    }
}

/// A property, prepared for checking on many transitions.
pub struct Checker<'a> {
    lab: &'a Lab<'a>,
    property: &'a Property,
    footprint: Footprint,
    parameters: Vec<(Term, Sort)>,
    /// The clauses as they are asked after a step.
    clauses: Vec<Clause>,
}

impl<'a> Checker<'a> {
    pub fn new(lab: &'a Lab<'a>, property: &'a Property) -> Self {
        let model = lab.model;
        let parameters = property
            .parameters(model)
            .into_iter()
            .filter_map(|term| Some((term, model.head(term)?.0.sort.clone())));
        let shift = |clause: &Clause| {
            if property.is_invariant() {
                clause.map(|term| model.after(term))
            } else {
                clause.clone()
            }
        };
        let clauses = property.clauses.iter().map(shift).collect();
        Self {
            lab,
            property,
            footprint: property.footprint(model),
            parameters: parameters.collect(),
            clauses,
        }
    }

    fn concerns(&self, transition: &Transition) -> bool {
        let footprint = &self.footprint;
        let disturbed = transition
            .changed
            .iter()
            .any(|(field, _)| footprint.fields.contains(field))
            || footprint.other_storage && transition.storage_changed
            || footprint.linked && transition.step.call().is_some()
            || footprint.clock && matches!(transition.step, Step::Wait(_))
            || (footprint.ether || !footprint.tokens.is_empty()) && !transition.flows.is_empty();
        let covers_reentry = || {
            self.property
                .expectation
                .as_ref()
                .is_some_and(|expectation| expectation.covers_reentry())
        };
        match (&self.property.form, &transition.step) {
            (Form::Invariant, step) => disturbed && (!step.reenters() || covers_reentry()),
            (Form::Outside, step) => disturbed && step.call().is_none(),
            (_, step) if step.reenters() && !covers_reentry() => false,
            (Form::AnyCall { except }, Step::Call { call, .. }) => {
                disturbed && !except.contains(&call.method)
            }
            (Form::Call { method, .. }, Step::Call { call, .. }) => call.method == *method,
            _ => false,
        }
    }

    /// Each way that a step breaks the property. An invariant must have held before it.
    pub fn breaks(&self, transition: &Transition) -> Vec<Break<'a>> {
        if !self.concerns(transition) {
            return Vec::new();
        }
        let mut reading = Reading::of(self.lab, transition);
        if let Form::Call {
            then: Some(sequel), ..
        } = &self.property.form
            && reading.follow(sequel).is_none()
        {
            return Vec::new();
        }
        self.search(reading, |reading, clause| {
            reading.holds(&self.clauses[clause]) == Some(false)
                && (!self.property.is_invariant()
                    || reading.holds(&self.property.clauses[clause]) == Some(true))
        })
    }

    pub fn breaks_at_deployment(&self, state: &Rc<State>) -> Vec<Break<'a>> {
        let is_false = |reading: &Reading, clause: usize| {
            reading.holds(&self.property.clauses[clause]) == Some(false)
        };
        if self.property.is_invariant() {
            self.search(Reading::of_state(self.lab, state), is_false)
        } else {
            Vec::new()
        }
    }

    fn search(
        &self,
        mut reading: Reading<'a>,
        is_broken: impl Fn(&Reading, usize) -> bool,
    ) -> Vec<Break<'a>> {
        let count = VALUES_PER_PARAMETER[self.parameters.len().clamp(1, 3) - 1];
        let domains: Vec<Vec<BigInt>> = self
            .parameters
            .iter()
            .map(|(_, sort)| reading.candidates(sort, count))
            .collect();
        let mut found: Vec<Break> = Vec::new();
        for mut choice in 0..domains.iter().map(Vec::len).product() {
            reading.parameters.clear();
            for ((parameter, _), domain) in self.parameters.iter().zip(&domains) {
                reading
                    .parameters
                    .push((*parameter, domain[choice % domain.len()].clone()));
                choice /= domain.len();
            }
            for clause in 0..self.clauses.len() {
                if found.iter().all(|known| known.clause != clause) && is_broken(&reading, clause) {
                    found.push(Break {
                        reading: reading.clone(),
                        clause,
                    });
                }
            }
        }
        found
    }
}

impl<'a> Record<'a> {
    pub fn is_broken(&self) -> bool {
        !self.breaks.is_empty()
    }

    /// Checks what the explorer has found since the last time.
    pub fn update(&mut self, explorer: &Explorer<'a>, property: &'a Property) {
        let checker = Checker::new(explorer.lab, property);
        if self.checked.is_none() {
            for (index, deployment) in explorer.deployments.iter().enumerate() {
                self.note(
                    Cause::Deployment,
                    index,
                    checker.breaks_at_deployment(&deployment.state),
                    None,
                );
            }
        }
        let first = self
            .checked
            .replace(explorer.transitions.len())
            .unwrap_or(0);
        let grave = (property.expectation.as_ref()).and_then(|it| it.grave(explorer.lab.model));
        let is_lesser = property.expectation.is_none() && property.importance != Importance::Key;
        let mut checks: BTreeMap<Cause, usize> = BTreeMap::new();
        // The later states are the richer ones, and the earlier ones have the shorter histories.
        let mut order: Vec<usize> = (first..explorer.transitions.len()).collect();
        if is_lesser {
            order.reverse();
        }
        for (index, transition) in order.into_iter().map(|it| (it, &explorer.transitions[it])) {
            let is_settled = match property.expectation {
                _ if property.divisible => self.false_clauses.len() == property.clauses.len(),
                Some(_) => self.breaks.len() > MAX_CAUSES,
                None => self.is_broken(),
            };
            if is_settled {
                return;
            }
            let cause = transition.step.cause();
            let checks = checks.entry(cause).or_default();
            if checker.concerns(transition) && (!is_lesser || *checks < CHECKS_OF_A_LESSER_GUESS) {
                *checks += 1;
                self.note(cause, index, checker.breaks(transition), grave);
            }
        }
    }

    fn note(&mut self, cause: Cause, index: usize, breaks: Vec<Break<'a>>, grave: Option<Term>) {
        for found in breaks {
            self.false_clauses.insert(found.clause);
            let known = self.breaks.entry(cause).or_default();
            let is_grave = |grave| found.reading.value(grave).is_some_and(|it| !it.is_zero());
            let is_worse = grave.is_some_and(is_grave) && self.grave.insert(cause);
            known.extend((is_worse || known.len() < BREAKS_PER_CAUSE).then_some((index, found)));
        }
    }
}
