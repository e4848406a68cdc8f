//! A few steps from a state that was reached, with their numbers left for the solver to choose.
//!
//! Keys, addresses and callers stay as they are, so most of each method's arithmetic becomes
//! constant. The result is only a suggestion: it counts once revm has run it.

use alloy_primitives::{Address, Selector, U256};
use proviso_smt::{Interval, Node, Term, power_of_two, to_word};
use rustc_hash::FxHashMap;

use super::generate::LAST_TIME;
use super::uses::{Purpose, Uses};
use super::values::set_word;
use super::world::{self, ETHER_BITS, TOKEN_BITS};
use super::{Call, Lab, State, Step};
use crate::model::{Atom, FieldId, Sort, Store, Summand, Symbol, rewritten};

const LARGEST_ANSWER_BITS: u32 = 124;
const LONGEST_WAIT: u64 = 4 * 365 * 86_400;

/// How the world differs from the state that the sketch starts in.
#[derive(Clone)]
struct Frame {
    stores: Vec<Store>,
    /// What the contract has gained of each token, or of ETH.
    gains: Vec<(Option<Term>, Term)>,
    time: Term,
    answers: FxHashMap<Selector, Term>,
}

/// A number that is left open, with the value that the step had.
pub struct Blank {
    pub variable: Term,
    pub was: Term,
    step: usize,
    /// The word of a call. `None` is the call's value, or the one number of any other step.
    word: Option<usize>,
}

pub struct Sketch<'a> {
    lab: &'a Lab<'a>,
    start: &'a State,
    steps: Vec<Step>,
    /// The start, and the world after each step.
    frames: Vec<Frame>,
    /// What the last call was given and was told.
    inputs: FxHashMap<Term, Term>,
    pub blanks: Vec<Blank>,
    /// What must hold for every step to succeed.
    pub guards: Vec<Term>,
}

fn address(address: Address) -> Term {
    Term::word(address.into_word().into())
}

impl<'a> Sketch<'a> {
    pub fn new(lab: &'a Lab<'a>, start: &'a State) -> Self {
        let frame = Frame {
            stores: Vec::new(),
            gains: Vec::new(),
            time: Term::int(start.chain.time),
            answers: FxHashMap::default(),
        };
        Self {
            lab,
            start,
            steps: Vec::new(),
            frames: vec![frame],
            inputs: FxHashMap::default(),
            blanks: Vec::new(),
            guards: Vec::new(),
        }
    }

    /// A value outside the range, such as an unlimited allowance, is meant as it is.
    fn blank(&mut self, word: Option<usize>, was: Term, range: Interval) -> Term {
        if was.as_int().is_none_or(|value| !range.contains(&value)) {
            return was;
        }
        let variable = Term::variable(format!("blank{}", self.blanks.len()), range);
        let step = self.steps.len();
        self.blanks.push(Blank {
            variable,
            was,
            step,
            word,
        });
        variable
    }

    /// `None` if the step cannot be sketched, or cannot succeed whatever its numbers.
    pub fn push(&mut self, step: &Step, uses: &[Uses]) -> Option<()> {
        let mut frame = self.frames.last()?.clone();
        self.frames.push(frame.clone());
        match step {
            Step::Call {
                call,
                reentry: None,
            } => self.call(call, &uses[call.method.0], &mut frame)?,
            Step::Wait(seconds) => {
                let range = Interval::new(0, LONGEST_WAIT);
                frame.time = frame.time + self.blank(None, Term::int(*seconds), range);
                self.guards.push(frame.time.le(Term::int(LAST_TIME)));
            }
            Step::Gift { token, amount } => {
                let range = Interval::unsigned(TOKEN_BITS as u32 - 4);
                let amount = self.blank(None, Term::word(*amount), range);
                frame.gains.push((token.map(address), amount));
            }
            Step::Answer { selector, word } => {
                let range = Interval::new(1, power_of_two(LARGEST_ANSWER_BITS));
                frame
                    .answers
                    .insert(*selector, self.blank(None, Term::word(*word), range));
            }
            _ => return None,
        }
        *self.frames.last_mut()? = frame;
        self.steps.push(step.clone());
        Some(())
    }

    fn call(&mut self, call: &Call, uses: &Uses, frame: &mut Frame) -> Option<()> {
        let model = self.lab.model;
        let (method, sender) = (&model[call.method], address(call.sender));
        let behaviour = Some(&method.behaviour).filter(|it| it.complete && !it.always_reverts)?;
        let value = match method.is_payable() {
            true => Interval::unsigned(ETHER_BITS as u32 - 4),
            false => Interval::new(1, 0),
        };
        let value = self.blank(None, Term::word(call.value), value);
        self.inputs = FxHashMap::from_iter([(model.sender(), sender), (model.value(), value)]);
        for (index, word) in call.words(model).into_iter().enumerate() {
            let Some(sort) = &method.words[index].sort else {
                continue;
            };
            let is_open = matches!(sort, Sort::Uint(_) | Sort::Int(_) | Sort::Bool)
                && uses.words[index].purpose != Purpose::Key;
            let was = Term::int(sort.read(word));
            let value = match is_open {
                true => self.blank(Some(index), was, sort.range()),
                false => was,
            };
            self.inputs
                .insert(model.argument(call.method, index)?, value);
        }
        for callout in &behaviour.callouts {
            if let (Some(reply), Some(selector)) = (&callout.reply, callout.selector) {
                let answer = Term::word(world::answer(&self.start.chain, selector));
                let answer = frame.answers.get(&selector).copied().unwrap_or(answer);
                let words = (0..8).map(|word| (reply.apply(vec![Term::from(word)]), answer));
                self.inputs.extend(words);
            }
        }
        let guard = self.read(Term::all(behaviour.guards.iter().copied()));
        (!guard.is_false()).then_some(())?;
        self.guards.push(guard);
        for store in &behaviour.stores {
            frame.stores.push(Store {
                keys: store.keys.iter().map(|&key| self.read(key)).collect(),
                old: self.read(store.old),
                new: self.read(store.new),
                when: self.read(store.when),
                ..*store
            });
        }
        for flow in &behaviour.flows {
            let share = |end: Term| {
                let is_own = flow.when.and(end.equals(model.this()));
                self.read(is_own.ite(flow.amount, Term::from(0)))
            };
            let (token, gain) = (flow.token.map(|it| self.read(it)), share(flow.to));
            let (funds, paid) = (
                Term::int(power_of_two(TOKEN_BITS as u32 - 4)),
                share(flow.from),
            );
            let held = self.held(frame, token)?;
            self.guards.extend([gain.le(funds), paid.le(held + gain)]);
            frame.gains.push((token, gain - paid));
        }
        Some(())
    }

    /// A term about the last step, which goes from moment zero to one, in terms of the blanks.
    pub fn read(&self, term: Term) -> Term {
        let model = self.lab.model;
        rewritten(model.unfolded(term), |part| {
            if !matches!(*part.node(), Node::Apply(..)) {
                return part;
            }
            let known = self.inputs.get(&part).copied().or_else(|| {
                let (symbol, arguments) = model.head(part)?;
                self.atom(&symbol, &arguments)
            });
            known.unwrap_or(part)
        })
    }

    fn atom(&self, symbol: &Symbol, arguments: &[Term]) -> Option<Term> {
        let (lab, before) = (self.lab, self.frames.len().checked_sub(2)?);
        let frame = self.frames.get(before + usize::from(symbol.moment))?;
        let words: Option<Vec<U256>> = arguments.iter().map(|it| it.as_word()).collect();
        let same = |a: &[Term]| Term::all(a.iter().zip(arguments).map(|(a, b)| a.equals(*b)));
        let stores = |field: FieldId| frame.stores.iter().filter(move |it| it.field == field);
        Some(match symbol.atom {
            Atom::Cell(field) => stores(field).fold(
                Term::int(lab.cell(self.start, field, &words?)),
                |old, store| store.when.and(same(&store.keys)).ite(store.new, old),
            ),
            Atom::Total(total) if total.kind == Summand::Value => stores(total.field).fold(
                Term::int(lab.total(self.start, total, &words?)?),
                |sum, store| {
                    let rest = [&store.keys[..total.over], &store.keys[total.over + 1..]].concat();
                    sum + store
                        .when
                        .and(same(&rest))
                        .ite(store.delta(), Term::from(0))
                },
            ),
            Atom::Tokens if arguments[1] == address(lab.address) => {
                self.held(frame, Some(arguments[0]))?
            }
            Atom::Ether => self.held(frame, None)?,
            Atom::Now => frame.time,
            Atom::Immutable(index) => {
                Term::int(symbol.sort.read(lab.immutable(self.start, index)?))
            }
            Atom::This => address(lab.address),
            Atom::Called(method) => Term::bool(self.steps.last()?.call()?.method == method).flag(),
            Atom::Returned => {
                let method = &lab.model[self.steps.last()?.call()?.method];
                self.read(*method.behaviour.returns.first()?)
            }
            _ => return None,
        })
    }

    fn held(&self, frame: &Frame, token: Option<Term>) -> Option<Term> {
        let asset = match token {
            Some(token) => Some(Address::from_word(token.as_word()?.into())),
            None => None,
        };
        let gains = frame.gains.iter().filter(|(own, _)| *own == token);
        let first = Term::word(self.lab.held(self.start, asset));
        Some(gains.fold(first, |sum, (_, gain)| sum + *gain))
    }

    /// The steps with their blanks filled in, less those that then do nothing.
    pub fn filled(&self, solution: &proviso_smt::Model) -> Vec<Step> {
        let mut steps = self.steps.clone();
        for blank in &self.blanks {
            let value = to_word(&solution.value(blank.variable));
            match (&mut steps[blank.step], blank.word) {
                (Step::Call { call, .. }, Some(word)) => {
                    set_word(call.leaves(self.lab.model).swap_remove(word), value)
                }
                (Step::Call { call, .. }, None) => call.value = value,
                (Step::Wait(seconds), _) => *seconds = value.saturating_to(),
                (Step::Gift { amount, .. } | Step::Answer { word: amount, .. }, _) => {
                    *amount = value
                }
            }
        }
        steps.retain(|step| match step {
            Step::Wait(seconds) => *seconds > 0,
            Step::Gift { amount, .. } => !amount.is_zero(),
            _ => true,
        });
        steps
    }
}
