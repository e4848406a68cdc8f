//! Takes one step from a state, and reads the state that results.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use alloy_dyn_abi::DynSolValue;
use alloy_primitives::{Address, Bytes, Selector, U256};
use proviso_evm::chain::{Chain, Machine, Receipt, Transaction};
use proviso_evm::opcode::{PUSH1, PUSH32};
use proviso_smt::{BigInt, from_word, to_word};
use rustc_hash::FxHashMap;

use super::cast::Cast;
use super::slots::Slots;
use super::world::{self, ADMIN, BOB, MALLORY, STAND_INS};
use crate::model::{FieldId, MethodId, Model, Summand, Total, is_static};

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub method: MethodId,
    pub sender: Address,
    pub value: U256,
    pub arguments: Vec<DynSolValue>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// `reentry` is the call that Mallory makes when the contract calls her.
    Call {
        call: Call,
        reentry: Option<Call>,
    },
    Wait(u64),
    /// Someone sends a token, or forces in ETH, without calling the contract.
    Gift {
        token: Option<Address>,
        amount: U256,
    },
    /// The stand-ins begin to answer a call differently.
    Answer {
        selector: Selector,
        word: U256,
    },
}

type ViewCall = (MethodId, Vec<U256>);

#[derive(Debug, Default)]
pub struct State {
    pub chain: Chain,
    views: RefCell<FxHashMap<ViewCall, Option<U256>>>,
    filled: OnceCell<Rc<[Filled]>>,
}

/// A cell that is not zero.
#[derive(Debug)]
pub struct Filled {
    pub field: FieldId,
    pub keys: Vec<U256>,
    pub value: U256,
}

/// A step that succeeded.
#[derive(Clone, Debug)]
pub struct Transition {
    pub step: Step,
    pub before: Rc<State>,
    pub after: Rc<State>,
    pub output: Bytes,
    pub changed: Vec<(FieldId, Vec<U256>)>,
    pub storage_changed: bool,
    /// How the contract's holdings changed, where they did. `None` is ETH.
    pub flows: Vec<(Option<Address>, BigInt)>,
}

pub struct Lab<'a> {
    pub model: &'a Model<'a>,
    pub address: Address,
    /// The numbers that the code pushes.
    pub constants: Vec<U256>,
    /// The fields that some method adds to or takes from.
    pub(super) amounts: Vec<FieldId>,
    pub(super) machine: RefCell<Machine>,
    pub(super) slots: RefCell<Slots>,
    pub cast: Cast,
}

impl Call {
    pub fn data(&self, model: &Model) -> Bytes {
        let selector = model[self.method]
            .selector
            .map(|selector| selector.to_vec())
            .unwrap_or_default();
        [
            selector,
            DynSolValue::Tuple(self.arguments.clone()).abi_encode_params(),
        ]
        .concat()
        .into()
    }

    /// The words that [`crate::model::Method::words`] describes.
    pub fn words(&self, model: &Model) -> Vec<U256> {
        let fixed = self
            .arguments
            .iter()
            .zip(&model[self.method].inputs)
            .filter(|(_, input)| is_static(&input.ty));
        let bytes: Vec<u8> = fixed
            .flat_map(|(argument, _)| argument.abi_encode())
            .collect();
        bytes.chunks(32).map(U256::from_be_slice).collect()
    }
}

impl Step {
    pub fn call(&self) -> Option<&Call> {
        if let Self::Call { call, .. } = self {
            Some(call)
        } else {
            None
        }
    }

    pub fn reenters(&self) -> bool {
        matches!(
            self,
            Self::Call {
                reentry: Some(_),
                ..
            }
        )
    }
}

impl From<Call> for Step {
    fn from(call: Call) -> Self {
        Self::Call {
            call,
            reentry: None,
        }
    }
}

impl State {
    pub fn new(chain: Chain) -> Rc<Self> {
        Rc::new(Self {
            chain,
            ..Self::default()
        })
    }
}

fn pushed_constants(code: &[u8]) -> Vec<U256> {
    let (mut constants, mut rest) = (Vec::new(), code);
    while let [opcode, tail @ ..] = rest {
        let size = if (PUSH1..=PUSH32).contains(opcode) {
            usize::from(opcode - PUSH1 + 1)
        } else {
            0
        };
        let Some((bytes, tail)) = tail.split_at_checked(size) else {
            break;
        };
        // A jump's target comes just before the jump.
        if size > 0
            && !matches!(
                tail.first(),
                Some(&(proviso_evm::opcode::JUMP | proviso_evm::opcode::JUMPI))
            )
        {
            constants.push(U256::from_be_slice(bytes));
        }
        rest = tail;
    }
    constants.sort_unstable();
    constants.dedup();
    constants
}

impl<'a> Lab<'a> {
    pub fn new(model: &'a Model<'a>) -> Self {
        Self::with_cast(model, Cast::default())
    }

    pub fn with_cast(model: &'a Model<'a>, cast: Cast) -> Self {
        let (address, constants) = (
            cast.address,
            pushed_constants(&model.contract.creation.bytes),
        );
        let slots = RefCell::new(Slots::new(model, &constants));
        Self {
            model,
            address,
            constants,
            amounts: model
                .field_ids()
                .filter(|&field| model.is_amount(field))
                .collect(),
            machine: RefCell::default(),
            slots,
            cast,
        }
    }

    /// What the contract may hold. `None` is ETH.
    pub fn assets(&self) -> impl Iterator<Item = Option<Address>> {
        [None]
            .into_iter()
            .chain(self.cast.tokens.iter().map(|(token, _)| Some(*token)))
    }

    pub fn is_asset(&self, token: Address) -> bool {
        self.assets().any(|asset| asset == Some(token))
    }

    pub(super) fn run(
        &self,
        chain: &mut Chain,
        from: Address,
        to: Address,
        value: U256,
        data: Bytes,
    ) -> Receipt {
        let receipt = self.machine.borrow_mut().run(
            chain,
            &Transaction {
                from,
                to: Some(to),
                value,
                data,
            },
        );
        if receipt.success {
            self.slots.borrow_mut().learn(&receipt.preimages);
        }
        receipt
    }

    /// The receipt tells why a step failed as well.
    pub fn attempt(&self, before: &Rc<State>, step: &Step) -> (Option<Transition>, Receipt) {
        let mut chain = before.chain.clone();
        let mut receipt = Receipt {
            success: true,
            ..Receipt::default()
        };
        match step {
            Step::Call { call, reentry } => {
                let arm = |chain: &mut Chain, data: Bytes, value: U256| {
                    let data = world::calldata(
                        "callBackWith(bytes,uint256)",
                        vec![data.to_vec().into(), value.into()],
                    );
                    self.run(chain, MALLORY, MALLORY, U256::ZERO, data);
                };
                reentry
                    .iter()
                    .for_each(|inner| arm(&mut chain, inner.data(self.model), inner.value));
                receipt = self.run(
                    &mut chain,
                    call.sender,
                    self.address,
                    call.value,
                    call.data(self.model),
                );
                let called_back = receipt
                    .calls
                    .iter()
                    .any(|inner| inner.depth > 0 && inner.from == MALLORY && inner.success);
                receipt.success &= reentry.is_none() || called_back;
            }
            Step::Wait(seconds) => chain.time += seconds,
            Step::Gift {
                token: None,
                amount,
            } => chain.set_balance(self.address, chain.balance(self.address) + amount),
            Step::Gift {
                token: Some(token),
                amount,
            } => {
                let data = world::calldata(
                    "transfer(address,uint256)",
                    vec![self.address.into(), (*amount).into()],
                );
                receipt = self.run(&mut chain, BOB, *token, U256::ZERO, data);
            }
            Step::Answer { selector, word } => {
                let selector = DynSolValue::FixedBytes(
                    alloy_primitives::B256::right_padding_from(&selector[..]),
                    4,
                );
                let data =
                    world::calldata("answerWith(bytes4,uint256)", vec![selector, (*word).into()]);
                for stand_in in STAND_INS {
                    self.run(&mut chain, ADMIN, stand_in, U256::ZERO, data.clone());
                }
            }
        }
        let transition = receipt.success.then(|| {
            self.transition(
                step.clone(),
                before,
                State::new(chain),
                receipt.output.clone(),
            )
        });
        (transition, receipt)
    }

    pub fn take(&self, before: &Rc<State>, step: &Step) -> Option<Transition> {
        self.attempt(before, step).0
    }

    fn transition(
        &self,
        step: Step,
        before: &Rc<State>,
        after: Rc<State>,
        output: Bytes,
    ) -> Transition {
        let [old, new] = [before, &after].map(|state| state.chain.slots(self.address));
        let mut slots: Vec<U256> = old
            .into_iter()
            .chain(new)
            .flat_map(|slots| slots.keys().copied())
            .collect();
        slots.retain(|&slot| {
            before.chain.load(self.address, slot) != after.chain.load(self.address, slot)
        });
        slots.sort_unstable();
        slots.dedup();
        let mut changed = Vec::new();
        for &slot in &slots {
            let cells = self.slots.borrow_mut().decode(self.model, slot);
            let differs = |(field, _): &&(FieldId, _)| {
                self.field_in(before, *field, slot) != self.field_in(&after, *field, slot)
            };
            changed.extend(cells.iter().filter(differs).cloned());
        }
        let flows = (self.assets())
            .map(|asset| (asset, self.held(before, asset), self.held(&after, asset)))
            .filter(|(_, old, new)| old != new);
        let flows = flows
            .map(|(asset, old, new)| (asset, from_word(new) - from_word(old)))
            .collect();
        Transition {
            step,
            before: before.clone(),
            after,
            output,
            changed,
            storage_changed: !slots.is_empty(),
            flows,
        }
    }

    pub fn held(&self, state: &State, token: Option<Address>) -> U256 {
        let Some(token) = token else {
            return state.chain.balance(self.address);
        };
        let known = self.cast.tokens.iter().find(|(own, _)| *own == token);
        known.map_or(U256::ZERO, |(_, slot)| state.chain.load(token, *slot))
    }

    fn field_in(&self, state: &State, field: FieldId, slot: U256) -> BigInt {
        self.model[field]
            .sort
            .read(state.chain.load(self.address, slot) >> self.model[field].shift)
    }

    pub fn slot(&self, field: FieldId, keys: &[U256]) -> U256 {
        self.slots.borrow_mut().locate(&self.model[field], keys)
    }

    pub fn cell(&self, state: &State, field: FieldId, keys: &[U256]) -> BigInt {
        self.field_in(state, field, self.slot(field, keys))
    }

    /// The cells in the slots that are not zero, in a fixed order.
    pub fn live_cells(&self, state: &State) -> Vec<(FieldId, Vec<U256>)> {
        let mut decoder = self.slots.borrow_mut();
        let slots = state
            .chain
            .slots(self.address)
            .into_iter()
            .flat_map(|slots| slots.keys());
        let mut cells: Vec<_> = slots
            .flat_map(|&slot| decoder.decode(self.model, slot).to_vec())
            .collect();
        cells.sort_unstable();
        cells
    }

    pub fn filled(&self, state: &State) -> Rc<[Filled]> {
        let fill = |(field, keys): (FieldId, Vec<U256>)| {
            let value = to_word(&self.cell(state, field, &keys));
            (!value.is_zero()).then_some(Filled { field, keys, value })
        };
        let all = || {
            self.live_cells(state)
                .into_iter()
                .filter_map(fill)
                .collect()
        };
        state.filled.get_or_init(all).clone()
    }

    /// The keys of the rows that a total ranges over. `None` if a row could have been missed.
    pub fn rows(&self, state: &State, total: Total, arguments: &[U256]) -> Option<Vec<Vec<U256>>> {
        let mut decoder = self.slots.borrow_mut();
        let fixed = &arguments[usize::from(total.kind == Summand::Occurrence)..];
        let mut rows = Vec::new();
        for &slot in state
            .chain
            .slots(self.address)
            .into_iter()
            .flat_map(|slots| slots.keys())
        {
            let cells = decoder.decode(self.model, slot);
            if cells.is_empty() && !decoder.explains(slot) {
                return None;
            }
            let others = |keys: &[U256]| {
                keys[..total.over]
                    .iter()
                    .chain(&keys[total.over + 1..])
                    .eq(fixed)
            };
            rows.extend(
                cells
                    .iter()
                    .filter(|(field, keys)| *field == total.field && others(keys))
                    .map(|(_, keys)| keys.clone()),
            );
        }
        Some(rows)
    }

    pub fn total(&self, state: &State, total: Total, arguments: &[U256]) -> Option<BigInt> {
        let summand = |keys: Vec<U256>| {
            let value = self.cell(state, total.field, &keys);
            match total.kind {
                Summand::ValueWhere(flag, setting)
                    if self.cell(state, flag, &keys) != setting.into() =>
                {
                    BigInt::ZERO
                }
                Summand::Occurrence => {
                    BigInt::from(!arguments[0].is_zero() && value == from_word(arguments[0]))
                }
                _ => value,
            }
        };
        Some(
            self.rows(state, total, arguments)?
                .into_iter()
                .map(summand)
                .sum(),
        )
    }

    /// The first word that a view returns, unless it reverts.
    pub fn view(&self, state: &State, view: MethodId, arguments: Vec<U256>) -> Option<U256> {
        *state
            .views
            .borrow_mut()
            .entry((view, arguments))
            .or_insert_with_key(|(_, arguments)| {
                let mut data = self.model[view].selector?.to_vec();
                data.extend(arguments.iter().flat_map(U256::to_be_bytes::<32>));
                let receipt = self.run(
                    &mut state.chain.clone(),
                    BOB,
                    self.address,
                    U256::ZERO,
                    data.into(),
                );
                receipt
                    .output
                    .get(..32)
                    .filter(|_| receipt.success)
                    .map(U256::from_be_slice)
            })
    }

    pub fn immutable(&self, state: &State, index: usize) -> Option<U256> {
        let offset = *self.model.contract.immutables[index].offsets.first()?;
        state
            .chain
            .code(self.cast.code)
            .get(offset..offset + 32)
            .map(U256::from_be_slice)
    }
}
