//! Runs each method once from an arbitrary state, and notes what it reads, writes, checks and calls.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use alloy_primitives::Selector;
use proviso_evm::abi::{Array, DynSolType, Value};
use proviso_evm::{
    Access, AccountId, CallKind, Data, Engine, Environment, GapKind, Host, Message, Outcome,
    Program, Reverts, Scope, Settings, State, Step, opcode,
};
use proviso_smt::{Function, Interval, Node, Term, terms_in_scope};
use proviso_work::Deadline;
use rustc_hash::FxHashMap;

use super::{
    Behaviour, Callout, CalloutKind, FieldId, Flow, MethodId, Model, Store, is_linear, is_static,
    rewritten,
};

pub const BALANCE_OF: [u8; 4] = [0x70, 0xa0, 0x82, 0x31];
const TRANSFER: [u8; 4] = [0xa9, 0x05, 0x9c, 0xbb];
const TRANSFER_FROM: [u8; 4] = [0x23, 0xb8, 0x72, 0xdd];
const TIME_PER_METHOD: Duration = Duration::from_secs(20);
const MOST_TERMS: usize = 600_000;
const MAIN: AccountId = AccountId(0);

struct Surveyor<'a> {
    model: &'a Model<'a>,
    this: Term,
    seen: Behaviour,
    fields: FxHashMap<Function, FieldId>,
}

/// `programs` holds the contract and then its libraries.
pub(super) fn run(
    model: &Model,
    programs: &[Arc<Program>],
    method: MethodId,
    deadline: Deadline,
) -> Behaviour {
    let deadline = deadline.within(TIME_PER_METHOD);
    // The later methods, and all of inference, need room for terms of their own.
    let most_terms = terms_in_scope() + MOST_TERMS.saturating_sub(terms_in_scope()) / 4;
    let should_stop = Arc::new(move || deadline.expired() || terms_in_scope() > most_terms);
    let mut engine = Engine::new(Settings {
        loop_bound: 2,
        should_stop,
        ..Settings::default()
    });
    for program in programs {
        engine.add_account(&program.contract.name, program.clone());
    }
    let (mut state, this) = (engine.genesis(), engine.account(MAIN).address);
    let environment = Environment {
        timestamp: model.now(),
        ..(*engine.fresh_environment(&state, "e")).clone()
    };
    let value = if model[method].is_payable() {
        model.value()
    } else {
        Term::from(0)
    };
    let data = calldata(model, method, &mut engine, &mut state);
    let message = Message::new(Rc::new(environment), model.sender(), this, value, data);
    let mut surveyor = Surveyor {
        model,
        this,
        seen: Behaviour::default(),
        fields: FxHashMap::default(),
    };
    if model[method].is_payable() {
        surveyor.seen.flows.push(Flow {
            token: None,
            from: model.sender(),
            to: this,
            amount: value,
            when: Term::bool(true),
        });
    }
    let outcome = engine.call(&mut surveyor, state.clone(), MAIN, &message, Reverts::Drop);

    let seen = &mut surveyor.seen;
    let was_followed = engine.gaps.iter().all(|gap| gap.kind == GapKind::LoopBound);
    (seen.complete, seen.batches) = (was_followed && !seen.batches, was_followed && seen.batches);
    seen.unbounded = engine.gaps.iter().any(|gap| gap.kind == GapKind::LoopBound);
    seen.always_reverts = outcome.returned.is_none();
    if let Some(mut exit) = outcome.returned {
        seen.guards = conjuncts(exit.state.guards().into_iter().chain([exit.state.branch()]));
        if model[method]
            .outputs
            .iter()
            .all(|output| output.sort.is_some())
        {
            let word = |index| exit.data.word(&mut exit.state.facts, 32 * index);
            seen.returns = (0..model[method].outputs.len()).map(word).collect();
        }
        // A value may have been stored before the check that shows it not to wrap.
        for store in &mut seen.stores {
            store.new = exit.state.facts.refresh(store.new);
        }
    }
    surveyor.translate(&engine, &mut state)
}

fn calldata(model: &Model, id: MethodId, engine: &mut Engine, state: &mut State) -> Data {
    let method = &model[id];
    let Some(selector) = method.selector else {
        return Data::default();
    };
    let mut words = (0..method.words.len()).map(|word| model.argument(id, word));
    let types: Vec<DynSolType> = method.inputs.iter().map(|input| input.ty.clone()).collect();
    let values: Vec<Value> = (types.iter())
        .map(|ty| {
            if is_static(ty) {
                static_value(ty, &mut words, engine, state)
            } else {
                engine.fresh_value(state, "input", ty)
            }
        })
        .collect();
    engine.encode_call(state, selector.0, &types, &values)
}

fn static_value(
    ty: &DynSolType,
    words: &mut dyn Iterator<Item = Option<Term>>,
    engine: &mut Engine,
    state: &State,
) -> Value {
    match ty {
        DynSolType::Tuple(members) => Value::Tuple(
            members
                .iter()
                .map(|ty| static_value(ty, words, engine, state))
                .collect(),
        ),
        DynSolType::FixedArray(item, length) => {
            let items = (0..*length)
                .map(|_| static_value(item, words, engine, state))
                .collect();
            Value::Array(Array::of(items, engine.fresh_value(state, "filler", item)))
        }
        _ => words
            .next()
            .flatten()
            .map_or_else(|| engine.fresh_value(state, "input", ty), Value::Word),
    }
}

fn conjuncts(terms: impl IntoIterator<Item = Term>) -> Vec<Term> {
    let parts = |term: Term| match &*term.node() {
        Node::And(parts) => conjuncts(parts.iter().copied()),
        Node::Bool(true) => Vec::new(),
        _ => vec![term],
    };
    terms.into_iter().flat_map(parts).collect()
}

/// What the contract holds of each token.
fn holdings() -> Function {
    Function::new("token holdings", Interval::unsigned(256))
}

/// The arithmetic that the programmer meant, where the machine would wrap round or cut short.
fn unwrapped(part: Term) -> Term {
    match *part.node() {
        Node::Bits { of, offset: 0, .. } | Node::Signed { of, .. } => of,
        _ => part,
    }
}

impl Surveyor<'_> {
    fn field(&mut self, access: &Access) -> Option<(FieldId, Vec<Term>)> {
        let (mut members, mut keys) = (Vec::new(), Vec::new());
        for step in &access.steps {
            match step {
                Step::Member(name) => members.push(&**name),
                Step::Key(key) => keys.push(*key),
                _ => return None,
            }
        }
        let matches = |&field: &FieldId| {
            self.model[field].members().eq(members.iter().copied())
                && self.model[field].arity() == keys.len()
        };
        let field = self
            .model
            .field_ids()
            .find(matches)
            .filter(|_| !access.transient)?;
        self.fields.insert(access.cell.clone(), field);
        Some((field, keys))
    }

    /// Answers the three calls that the token model covers.
    fn token_call(
        &mut self,
        engine: &mut Engine,
        mut state: State,
        message: &Message,
        selector: [u8; 4],
    ) -> Outcome {
        let mut word = |index: usize| message.data.word(&mut state.facts, 4 + 32 * index);
        let (first, second, third) = (word(0), word(1), word(2));
        let token = [message.target];
        let held = state.read(Scope::Ghosts, &holdings(), &token);
        let (from, to, amount) = match selector {
            BALANCE_OF if first == self.this => {
                return Outcome::returning(state, Data::of_words([held]));
            }
            BALANCE_OF => {
                let balance = engine.fresh(&state, "balance", Interval::unsigned(256));
                return Outcome::returning(state, Data::of_words([balance]));
            }
            TRANSFER => (self.this, first, second),
            _ => (first, second, third),
        };
        let share = |holder: Term| {
            if holder == self.this {
                amount
            } else {
                Term::from(0)
            }
        };
        let left = state.facts.wrap(held + share(to) - share(from));
        state.write(Scope::Ghosts, &holdings(), &token, left);
        self.seen.flows.push(Flow {
            token: Some(message.target),
            from,
            to,
            amount,
            when: state.branch(),
        });
        Outcome::returning(state, Data::of_words([Term::from(1)]))
    }

    fn translate(mut self, engine: &Engine, state: &mut State) -> Behaviour {
        let model = self.model;
        let mut known = FxHashMap::from_iter([(self.this, model.this())]);
        for index in 0..model.contract.immutables.len() {
            known.extend(
                model
                    .immutable(index)
                    .map(|term| (engine.immutable_cell(MAIN, index).apply(Vec::new()), term)),
            );
        }
        let code_size = state.code_size(model.sender());
        let is_code_size = |part: &Term| matches!((&*part.node(), &*code_size.node()), (Node::Apply(a, _), Node::Apply(b, _)) if a == b);
        let fields = std::mem::take(&mut self.fields);
        let rename = |part: Term| match &*part.node() {
            Node::Apply(function, keys) => match fields.get(function) {
                Some(&field) => model.cell(field, keys),
                None if *function == holdings() => model.held(Some(keys[0])),
                None if *function == State::balance_cell() && keys[0] == model.this() => {
                    model.held(None)
                }
                None => known.get(&part).copied().unwrap_or(part),
            },
            _ => part,
        };
        let meant = |term: &mut Term| *term = rewritten(*term, |part| unwrapped(rename(part)));
        let mut seen = self.seen;
        // That a callee has code, or that the caller can pay, is no fact about this contract.
        let is_outside = |part: &Term| {
            is_code_size(part) || *part == State::balance_cell().apply(vec![model.sender()])
        };
        seen.guards
            .retain(|&guard| !Term::cone([guard]).iter().any(is_outside));
        seen.guards
            .iter_mut()
            .chain(&mut seen.returns)
            .for_each(meant);
        seen.guards = conjuncts(seen.guards);
        seen.loads
            .iter_mut()
            .flat_map(|(_, keys)| keys)
            .for_each(meant);
        for store in &mut seen.stores {
            store.wraps = unwrapped(store.new) != store.new;
            let bits = model[store.field].sort.bits();
            let is_cast = |part: &Term| matches!(*part.node(), Node::Bits { offset: 0, width, .. } if width == bits);
            store.is_cut = bits < 256 && Term::cone([store.new]).iter().any(is_cast);
            store
                .keys
                .iter_mut()
                .chain([&mut store.old, &mut store.new, &mut store.when])
                .for_each(meant);
        }
        for flow in &mut seen.flows {
            flow.token
                .iter_mut()
                .chain([
                    &mut flow.from,
                    &mut flow.to,
                    &mut flow.amount,
                    &mut flow.when,
                ])
                .for_each(meant);
        }
        seen.callouts
            .iter_mut()
            .flat_map(|callout| callout.arguments.iter_mut().chain([&mut callout.target]))
            .for_each(meant);
        let all_linear = seen
            .results()
            .chain(seen.guards.iter().copied())
            .all(is_linear);
        seen.has_products = !all_linear;
        seen
    }
}

impl Host for Surveyor<'_> {
    fn call(&mut self, engine: &mut Engine, mut state: State, message: &Message) -> Outcome {
        // Each of those calls is read on its own. Following them here would read all of them again, at every depth.
        if message.target == self.this
            && message.is_delegated()
            && message.data.selector(&mut state.facts).is_none()
        {
            self.seen.batches = true;
            return engine.reply(state, message, |_, _| {});
        }
        if engine.precompile_at(&state, message).is_some()
            || engine.account_at(&state, message.target).is_some()
        {
            self.seen.relays_calls |= message.target == self.this && !message.is_delegated();
            return engine.call_by_default(self, state, message);
        }
        if message.is_delegated() {
            engine.gap(
                &state,
                GapKind::Unsupported,
                "a delegated call to unknown code",
            );
            return Outcome::default();
        }
        let selector = message
            .data
            .selector(&mut state.facts)
            .filter(|_| message.kind != CallKind::Create);
        let kind = match selector {
            Some(BALANCE_OF | TRANSFER | TRANSFER_FROM) => CalloutKind::Token,
            _ if message.is_static => CalloutKind::Static,
            _ => CalloutKind::Unknown,
        };
        let word = |index: usize| message.data.word(&mut state.facts, 4 + 32 * index);
        let arguments: Vec<Term> = (0..3).map(word).collect();
        self.seen.callouts.push(Callout {
            target: message.target,
            selector: selector.map(Selector::from),
            kind,
            names_sender: arguments.contains(&self.model.sender()),
            arguments,
            stores_before: self.seen.stores.len(),
            creates: message.kind == CallKind::Create,
            reply: None,
        });
        if let (CalloutKind::Token, Some(selector)) = (kind, selector) {
            return self.token_call(engine, state, message, selector);
        }
        let has_data = !state.facts.pinned(message.data.length()).is_zero();
        self.seen.relays_calls |= kind == CalloutKind::Unknown && selector.is_none() && has_data;
        if !message.value.is_zero() {
            let (to, amount, when) = (message.target, message.value, state.branch());
            self.seen.flows.push(Flow {
                token: None,
                from: self.this,
                to,
                amount,
                when,
            });
        }
        let outcome = engine.reply(state, message, |_, _| {});
        if let (Some(exit), Some(callout)) = (&outcome.returned, self.seen.callouts.last_mut()) {
            let first = exit.data.word(&mut exit.state.facts.clone(), 0);
            let words = |part: Term| match &*part.node() {
                Node::Apply(function, position) if *position == [Term::from(0)] => {
                    Some(function.clone())
                }
                _ => None,
            };
            callout.reply = Term::cone([first]).into_iter().find_map(words);
        }
        outcome
    }

    fn watches_storage(&self, account: AccountId) -> bool {
        account == MAIN
    }

    fn watches_instructions(&self) -> bool {
        false
    }

    fn load(&mut self, _: &mut Engine, _: &mut State, access: &Access) {
        match self.field(access) {
            Some(cell) if !self.seen.loads.contains(&cell) => self.seen.loads.push(cell),
            Some(_) => {}
            None => self.seen.reads_other_storage = true,
        }
    }

    fn store(&mut self, _: &mut Engine, state: &mut State, access: &Access, old: Term) {
        match self.field(access) {
            Some((field, keys)) => {
                self.seen.stores.push(Store {
                    field,
                    keys,
                    old,
                    new: access.value,
                    wraps: false,
                    is_cut: false,
                    when: state.branch(),
                });
            }
            None => self.seen.writes_other_storage = true,
        }
    }

    fn instruction(&mut self, _: &mut Engine, _: &mut State, _: &Message, code: u8, _: &[Term]) {
        use opcode::{
            BLOBBASEFEE, BLOCKHASH, CALLER, GASPRICE, NUMBER, ORIGIN, SELFBALANCE, TIMESTAMP,
        };
        self.seen.reads_the_clock |= matches!(code, TIMESTAMP | NUMBER);
        self.seen.reads_environment |= code != SELFBALANCE
            && matches!(code, CALLER | ORIGIN | GASPRICE | BLOCKHASH..=BLOBBASEFEE);
    }
}
