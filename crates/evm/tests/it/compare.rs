//! Runs a deployment and some calls symbolically, once, and then checks the terms on random inputs
//! against plain revm and against the replay.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use alloy_primitives::{Address, Bytes, U256};
use fastrand::Rng;
use proviso_evm::abi::DynSolType;
use proviso_evm::chain::{Chain, Machine, Transaction};
use proviso_evm::{
    Data, Engine, Exit, Message, PlainHost, Program, Reverts, Scope, Settings, State,
};
use proviso_project::Contract;
use proviso_smt::{BigInt, Evaluator, Function, Interval, Term, from_word, to_word};

const DEPLOYER: Address = Address::repeat_byte(0xde);
const TIME: u64 = 1_000_000;

/// Set `PROVISO_TEST_EFFORT` to try that many times more seeds.
pub fn seeds(usual: u64) -> u64 {
    usual * std::env::var("PROVISO_TEST_EFFORT").map_or(1, |times| times.parse().unwrap())
}

#[derive(Clone)]
pub struct Call {
    pub selector: [u8; 4],
    pub types: Vec<DynSolType>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Deployed,
    /// Any storage. Only the replay is compared, as plain revm has nothing to start from.
    Arbitrary,
}

/// How the inputs ended.
#[derive(Debug, Default)]
pub struct Tally {
    pub succeeded: usize,
    pub reverted: usize,
    pub in_gaps: usize,
}

struct Step {
    caller: Term,
    input: Data,
    succeeded: Term,
    output: Data,
    after: State,
}

/// Each call goes on from the merged result of the one before, whether or not that reverted.
fn drive(engine: &mut Engine, calls: &[Call], start: Start, reverts: Reverts) -> Vec<Step> {
    let account = engine.account_ids().next().unwrap();
    let (address, zero) = (engine.account(account).address, Term::from(0));
    let mut state = engine.genesis();
    let mut environment = (*engine.fresh_environment(&state, "e")).clone();
    environment.timestamp = Term::int(TIME);
    environment.chain_id = Term::from(1);
    let environment = Rc::new(environment);
    if start == Start::Deployed {
        let deployer = Term::word(DEPLOYER.into_word().into());
        let message = Message::new(
            environment.clone(),
            deployer,
            address,
            zero,
            Data::default(),
        );
        state = engine
            .deploy(&mut PlainHost, state, account, &message, Reverts::Drop)
            .returned
            .unwrap()
            .state;
    }
    let mut steps = Vec::new();
    for call in calls {
        state.world.clear(Scope::Transient(account));
        let caller = engine.fresh(&state, "caller", Interval::unsigned(160));
        let values: Vec<_> = call
            .types
            .iter()
            .map(|ty| engine.fresh_value(&state, "argument", ty))
            .collect();
        let input = engine.encode_call(&mut state, call.selector, &call.types, &values);
        let message = Message::new(environment.clone(), caller, address, zero, input.clone());
        let outcome = engine.call(&mut PlainHost, state, account, &message, reverts);
        let succeeded = outcome
            .returned
            .as_ref()
            .map_or(Term::bool(false), |exit| exit.state.reach());
        let Some(exit) = Exit::merge_all(outcome.returned.into_iter().chain(outcome.reverted))
        else {
            break;
        };
        state = exit.state.clone();
        steps.push(Step {
            caller,
            input,
            succeeded,
            output: exit.data,
            after: exit.state,
        });
    }
    steps
}

/// Random values for all unknowns, drawn as they are asked for.
#[derive(Clone)]
struct Inputs(Rc<RefCell<(Rng, Drawn)>>);

type Drawn = HashMap<(Function, Vec<BigInt>), BigInt>;

impl Inputs {
    fn get(&self, function: &Function, arguments: &[BigInt]) -> BigInt {
        let (rng, drawn) = &mut *self.0.borrow_mut();
        let draw = || {
            let (low, high) = function.range().ends().unwrap();
            let size = high - low + 1;
            let random = from_word(U256::from_limbs([(); 4].map(|()| rng.u64(..))));
            match (function.name(), high.bits(), rng.u8(..10)) {
                (name, ..) if name.starts_with("address of") => {
                    from_word(DEPLOYER.create(0).into_word().into())
                }
                ("sqrt", ..) => arguments[0].sqrt(),
                (name, ..) if name.contains("length") => {
                    BigInt::from([0u8, 1, 2, 2, 3, 3, 31, 32, 33, 70][rng.usize(..10)])
                }
                // These may be the lengths of stored strings.
                (name, 256, _) if name.starts_with("C.") && arguments.is_empty() => {
                    BigInt::from(rng.u16(..450))
                }
                (_, 160, 0..=3) => from_word(DEPLOYER.into_word().into()),
                (_, 160, 4..) => BigInt::from(0x1000 + rng.u16(..2)),
                (_, _, 0..=3) => BigInt::from(rng.u8(..5)).min(high.clone()),
                (_, _, 4) => (high - rng.u8(..3)).max(low.clone()),
                (_, _, 5) => BigInt::from(-rng.i8(0..5)).max(low.clone()),
                (_, _, 6) => low + random % size,
                _ => (random % (high + 1)) >> rng.u64(..=high.bits()),
            }
        };
        drawn
            .entry((function.clone(), arguments.to_vec()))
            .or_insert_with(draw)
            .clone()
    }

    fn word(&self, term: Term) -> U256 {
        to_word(
            &Evaluator::new(|f: &Function, at: &[BigInt]| self.get(f, at))
                .value(term)
                .unwrap(),
        )
    }

    fn holds(&self, term: Term) -> bool {
        !self.word(term).is_zero()
    }

    fn bytes(&self, state: &State, data: &Data) -> Bytes {
        let (length, mut facts) = (self.word(data.length()).to::<usize>(), state.facts.clone());
        let words = (0..length)
            .step_by(32)
            .map(|at| self.word(data.word(&mut facts, at)));
        words
            .flat_map(|word| word.to_be_bytes::<32>())
            .take(length)
            .collect()
    }
}

pub fn compare(
    contract: &Arc<Contract>,
    calls: &[Call],
    start: Start,
    seed: u64,
    inputs: usize,
    tally: &mut Tally,
) {
    let program = Program::new(contract.clone());
    let reverts = if seed.is_multiple_of(3) {
        Reverts::Drop
    } else {
        Reverts::Keep
    };
    proviso_work::on_large_stack(|| {
        proviso_smt::scope(|| {
            let mut engine = Engine::new(Settings {
                loop_bound: 4,
                ..Settings::default()
            });
            let account = engine.add_account("C", program);
            let steps = drive(&mut engine, calls, start, reverts);
            let gaps = Term::any(engine.gaps.iter().map(|gap| gap.reach));
            let mut rng = Rng::with_seed(seed);
            for _ in 0..inputs {
                let inputs = Inputs(Rc::new(RefCell::new((rng.fork(), HashMap::new()))));
                if inputs.holds(gaps) {
                    tally.in_gaps += 1;
                    continue;
                }
                let model = inputs.clone();
                let mut replay = engine.replay(move |function, at| model.get(function, at));
                let replayed = drive(&mut replay, calls, start, Reverts::Keep);
                assert_eq!(replayed.len(), calls.len(), "{:?}", replay.gaps);
                let (mut machine, mut chain) = (Machine::default(), Chain::default());
                chain.time = TIME;
                let creation = Transaction {
                    from: DEPLOYER,
                    data: contract.creation.bytes.clone(),
                    ..Transaction::default()
                };
                let to = machine.run(&mut chain, &creation).created;
                for (index, again) in replayed.iter().enumerate() {
                    let input = inputs.bytes(&again.after, &again.input);
                    let case = format!("seed {seed}, call {index} with {input}");
                    let (succeeded, output) = (
                        again.succeeded.is_true(),
                        inputs.bytes(&again.after, &again.output),
                    );
                    *(if succeeded {
                        &mut tally.succeeded
                    } else {
                        &mut tally.reverted
                    }) += 1;
                    let step = steps
                        .get(index)
                        .filter(|step| inputs.holds(step.after.reach()));
                    let Some(step) = step else {
                        assert!(
                            reverts == Reverts::Drop && !succeeded,
                            "a lost path: {case}"
                        );
                        break;
                    };
                    assert_eq!(inputs.holds(step.succeeded), succeeded, "{case}");
                    assert_eq!(inputs.bytes(&step.after, &step.input), input, "{case}");
                    assert_eq!(inputs.bytes(&step.after, &step.output), output, "{case}");
                    if start == Start::Arbitrary {
                        continue;
                    }
                    let from = Address::from_word(inputs.word(step.caller).into());
                    let receipt = machine.run(
                        &mut chain,
                        &Transaction {
                            from,
                            to,
                            value: U256::ZERO,
                            data: input,
                        },
                    );
                    assert_eq!(
                        (receipt.success, receipt.output),
                        (succeeded, output),
                        "on plain revm: {case}"
                    );
                    for (&slot, &value) in chain.slots(to.unwrap()).unwrap() {
                        let place = engine.raw_slot(Scope::Storage(account), Term::word(slot));
                        let stored = engine.read_place(&mut step.after.clone(), &place).unwrap();
                        assert_eq!(inputs.word(stored), value, "slot {slot:#x}: {case}");
                    }
                }
            }
        })
    });
}
