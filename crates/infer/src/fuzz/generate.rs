//! Random calls that have a fair chance to succeed.

use alloy_dyn_abi::{DynSolType, DynSolValue};
use alloy_primitives::{Address, B256, I256, U256};
use fastrand::Rng;
use proviso_evm::chain::Receipt;
use proviso_smt::{Term, to_word};

use super::world::{ADMIN, ALICE, BOB, ETHER_BITS, MALLORY, STAND_INS, TOKEN_BITS, USERS};
use super::{Call, Lab, State, Step};
use crate::model::{BALANCE_OF, CalloutKind, MethodId, Sort, is_static};

const DURATIONS: [u64; 9] = [
    1,
    60,
    3_600,
    86_400,
    7 * 86_400,
    31 * 86_400,
    180 * 86_400,
    365 * 86_400,
    4 * 365 * 86_400,
];
/// Many contracts keep the time in 32 bits, and mean to.
const LAST_TIME: u64 = 4_000_000_000;

pub(super) struct Generator<'a> {
    pub rng: Rng,
    lab: &'a Lab<'a>,
    /// The size of the amounts in the current sequence, so that they are comparable.
    scale: usize,
    /// By method and word.
    purposes: Vec<Vec<Purpose>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Key,
    Callee,
    Other,
}

/// What the state and the calls before it suggest.
#[derive(Default)]
pub(super) struct Hints {
    amounts: Vec<U256>,
    keys: Vec<U256>,
    /// Those for which something is stored, once for each thing.
    accounts: Vec<Address>,
    earlier: Vec<Call>,
    time: u64,
}

/// The words inside some values.
pub(super) fn leaves(values: &mut [DynSolValue]) -> Vec<&mut DynSolValue> {
    let mut found = Vec::new();
    for value in values {
        match value {
            DynSolValue::Tuple(inner)
            | DynSolValue::Array(inner)
            | DynSolValue::FixedArray(inner) => found.extend(leaves(inner)),
            _ => found.push(value),
        }
    }
    found
}

/// Sets a number, if the new value fits its type.
pub(super) fn set_number(leaf: &mut DynSolValue, word: U256) -> bool {
    match leaf {
        DynSolValue::Uint(number, bits) if word.bit_len() <= *bits => *number = word,
        DynSolValue::Int(number, bits) if I256::from_raw(word).bits() as usize <= *bits => {
            *number = I256::from_raw(word)
        }
        _ => return false,
    }
    true
}

pub(super) fn number_of(leaf: &DynSolValue) -> Option<U256> {
    leaf.as_uint()
        .map(|(number, _)| number)
        .or(leaf.as_int().map(|(number, _)| number.into_raw()))
}

impl Hints {
    pub fn of(lab: &Lab, state: &State, earlier: Vec<Call>) -> Self {
        let mut hints = Self {
            earlier,
            time: state.chain.time,
            ..Self::default()
        };
        for (field, keys) in lab.live_cells(state) {
            let value = to_word(&lab.cell(state, field, &keys));
            if lab.model[field].sort.is_unsigned() && !value.is_zero() {
                hints.amounts.push(value);
            }
            for (key, sort) in keys.into_iter().zip(lab.model[field].keys()) {
                match sort {
                    Sort::Address => hints.accounts.push(Address::from_word(key.into())),
                    _ => hints.keys.push(key),
                }
            }
        }
        let held = [None]
            .into_iter()
            .chain(STAND_INS.map(Some))
            .map(|asset| lab.held(state, asset));
        hints
            .amounts
            .extend(held.filter(|amount| !amount.is_zero()));
        hints
    }
}

impl<'a> Generator<'a> {
    pub fn new(lab: &'a Lab<'a>, seed: u64) -> Self {
        let model = lab.model;
        let callees = Term::cone(model.callees());
        let is_called = |field| {
            callees.iter().any(|&callee| {
                model
                    .as_cell(callee)
                    .is_some_and(|(called, _)| called == field)
            })
        };
        let purpose = |method: MethodId, word| {
            let (argument, behaviour) = (model.argument(method, word)?, &model[method].behaviour);
            let is_kept = behaviour
                .stores
                .iter()
                .any(|store| store.new == argument && is_called(store.field));
            let is_service = behaviour
                .callouts
                .iter()
                .any(|call| call.target == argument && call.selector.is_some());
            if is_kept || is_service {
                return Some(Purpose::Callee);
            }
            model
                .accesses(method)
                .any(|(_, keys)| keys.contains(&argument))
                .then_some(Purpose::Key)
        };
        let words = |method: MethodId| {
            (0..model[method].words.len())
                .map(|word| purpose(method, word).unwrap_or(Purpose::Other))
                .collect()
        };
        Self {
            rng: Rng::with_seed(seed),
            lab,
            scale: 60,
            purposes: model.method_ids().map(words).collect(),
        }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        self.rng.choice(items).cloned()
    }

    pub fn rescale(&mut self) {
        self.scale = self
            .pick(&[4, 12, 24, 40, 60, 64, 70, 80, 96, 111, 113, 127])
            .unwrap_or_default();
    }

    fn bits(&mut self, bits: usize) -> U256 {
        U256::from_limbs([(); 4].map(|()| self.rng.u64(..)))
            .checked_shr(256 - bits)
            .unwrap_or_default()
    }

    fn constant(&mut self) -> U256 {
        self.rng
            .choice(&self.lab.constants)
            .copied()
            .unwrap_or_default()
    }

    /// A constructor's number: the round one if it fits, else any.
    pub fn setting(&mut self, round: Option<u128>, bits: usize) -> U256 {
        let number = match (round, self.rng.u8(..4)) {
            (Some(round), _) => U256::from(round),
            (None, 0) => self.constant(),
            (None, 1) => {
                U256::from(super::world::START_TIME + self.pick(&DURATIONS).unwrap_or_default())
            }
            (None, 2) => U256::from(self.pick(&DURATIONS).unwrap_or_default()),
            (None, _) => U256::from(10).pow(U256::from(self.rng.u8(..25))),
        };
        if number.bit_len() <= bits {
            number
        } else {
            U256::from(18)
        }
    }

    pub fn amount(&mut self, hints: &Hints) -> U256 {
        let known = self
            .pick(&hints.amounts)
            .unwrap_or_else(|| self.bits(self.scale));
        match self.rng.u8(..100) {
            ..26 => self.bits(self.scale),
            26..36 => known,
            36..58 => known / U256::from(100) * U256::from(self.rng.u8(1..100)),
            58..64 => known.saturating_add(known >> self.rng.usize(..4)),
            64..68 => known.saturating_sub(U256::ONE),
            68..76 => U256::from(self.rng.u8(..20)),
            76..79 => U256::ZERO,
            79..85 => {
                let bits = self.rng.usize(1..TOKEN_BITS);
                self.bits(bits)
            }
            85..90 => self
                .constant()
                .wrapping_add(U256::from(self.rng.u8(..3)))
                .wrapping_sub(U256::ONE),
            90..94 => U256::from(self.pick(&DURATIONS).unwrap_or_default()),
            94..97 => U256::from(hints.time + self.pick(&DURATIONS).unwrap_or_default()),
            _ => U256::MAX,
        }
    }

    fn user(&mut self) -> Address {
        self.pick(&[ALICE, ALICE, BOB, MALLORY, MALLORY, ADMIN])
            .unwrap_or_default()
    }

    /// A dull value of a type, whose arrays have the given length.
    pub fn plain(&mut self, ty: &DynSolType, length: usize) -> DynSolValue {
        match ty {
            DynSolType::Bool => DynSolValue::Bool(self.chance(60)),
            DynSolType::Int(bits) => DynSolValue::Int(I256::ZERO, *bits),
            DynSolType::Uint(bits) => DynSolValue::Uint(U256::ZERO, *bits),
            DynSolType::FixedBytes(size) => {
                DynSolValue::FixedBytes(B256::right_padding_from(&[self.rng.u8(..2)]), *size)
            }
            DynSolType::Address => DynSolValue::Address(self.user()),
            DynSolType::String => DynSolValue::String("Test".into()),
            DynSolType::Array(item) => {
                DynSolValue::Array((0..length).map(|_| self.plain(item, length)).collect())
            }
            DynSolType::FixedArray(item, size) => {
                DynSolValue::FixedArray((0..*size).map(|_| self.plain(item, length)).collect())
            }
            DynSolType::Tuple(members) => {
                DynSolValue::Tuple(members.iter().map(|ty| self.plain(ty, length)).collect())
            }
            DynSolType::Function => DynSolValue::Function(Default::default()),
            _ => DynSolValue::Bytes(Vec::new()),
        }
    }

    fn fill(&mut self, leaf: &mut DynSolValue, purpose: Purpose, sender: Address, hints: &Hints) {
        let key = self
            .pick(&hints.keys)
            .filter(|_| self.chance(80))
            .unwrap_or(U256::from(self.rng.u8(..3)));
        match leaf {
            DynSolValue::Address(address) => {
                *address = match self.rng.u8(..100) {
                    roll if roll < 3 || purpose == Purpose::Callee && roll < 70 => {
                        STAND_INS[self.rng.usize(..4)]
                    }
                    ..5 => Address::ZERO,
                    5..7 => self.lab.address,
                    7..30 => sender,
                    30..65 => self.pick(&hints.accounts).unwrap_or(*address),
                    _ => *address,
                };
            }
            DynSolValue::FixedBytes(word, 32) if self.chance(70) => *word = key.into(),
            DynSolValue::Int(..) => {
                let amount = self.amount(hints);
                set_number(
                    leaf,
                    if self.chance(40) {
                        amount.wrapping_neg()
                    } else {
                        amount
                    },
                );
            }
            DynSolValue::Uint(_, bits) => {
                let bits = *bits;
                let number = if purpose == Purpose::Key {
                    key
                } else {
                    self.amount(hints)
                };
                let fallback = if self.chance(40) {
                    U256::MAX >> (256 - bits)
                } else {
                    U256::from(self.rng.u8(..20))
                };
                let _ = set_number(leaf, number) || set_number(leaf, fallback);
            }
            _ => {}
        }
    }

    pub fn call(&mut self, method: MethodId, sender: Option<Address>, hints: &Hints) -> Call {
        let model = self.lab.model;
        let earlier = self.pick(&hints.earlier);
        let sender = sender.unwrap_or_else(|| match &earlier {
            _ if model.restricted.contains(&method) && self.chance(60) => ADMIN,
            Some(earlier) if self.chance(30) => earlier.sender,
            _ => self
                .pick(&hints.accounts)
                .filter(|known| USERS.iter().any(|(user, _)| user == known) && self.chance(60))
                .unwrap_or(self.user()),
        });
        let length = self.rng.usize(..4);
        let mut purposes = self.purposes[method.0].clone().into_iter();
        let mut arguments = Vec::new();
        for input in &model[method].inputs {
            let mut argument = [self.plain(&input.ty, length)];
            for leaf in leaves(&mut argument) {
                let purpose = is_static(&input.ty)
                    .then(|| purposes.next())
                    .flatten()
                    .unwrap_or(Purpose::Other);
                self.fill(leaf, purpose, sender, hints);
            }
            arguments.extend(argument);
        }
        // An order, a market or an operation is often named by repeating what created it.
        if let Some(earlier) = self.pick(&hints.earlier).filter(|_| self.chance(35)) {
            let all = self.chance(50);
            for (argument, old) in arguments.iter_mut().zip(earlier.arguments) {
                if argument.as_type() == old.as_type()
                    && (all || old.as_tuple().is_some() || self.chance(50))
                {
                    *argument = old;
                }
            }
        }
        let value = if model[method].is_payable() {
            self.amount(hints) % (U256::ONE << (ETHER_BITS - 4))
        } else {
            U256::ZERO
        };
        Call {
            method,
            sender,
            value,
            arguments,
        }
    }

    /// A change in the world that the contract could notice, if there is any.
    pub fn outside(&mut self, state: &State, hints: &Hints) -> Option<Step> {
        let model = self.lab.model;
        match self.rng.u8(..10) {
            ..6 if model.reads_the_clock() => self
                .pick(&DURATIONS)
                .filter(|wait| hints.time + wait < LAST_TIME)
                .map(Step::Wait),
            ..8 => {
                let assets = [None].into_iter().chain(STAND_INS.map(Some));
                let mut assets: Vec<_> = assets
                    .filter(|&asset| !self.lab.held(state, asset).is_zero())
                    .collect();
                assets.extend(
                    model
                        .calls(CalloutKind::Token)
                        .then_some(Some(STAND_INS[0])),
                );
                let token = self.pick(&assets)?;
                Some(Step::Gift {
                    token,
                    amount: self.amount(hints) % (U256::ONE << (ETHER_BITS - 4)),
                })
            }
            _ => {
                let callouts = model
                    .methods
                    .iter()
                    .flat_map(|method| &method.behaviour.callouts);
                let asked =
                    callouts.filter(|call| call.kind == CalloutKind::Static && !call.names_sender);
                let selector =
                    self.pick(&asked.filter_map(|call| call.selector).collect::<Vec<_>>())?;
                let power =
                    U256::from(10).pow(U256::from(self.pick(&[0u8, 8, 9, 17, 18, 25, 26, 36])?));
                Some(Step::Answer {
                    selector,
                    word: power * U256::from(self.rng.u8(1..10)),
                })
            }
        }
    }

    /// Some methods expect their payment to have arrived, and revert after reading a token's balance.
    pub fn prepayment(&mut self, call: &Call, reverted: &Receipt) -> Option<Step> {
        let asked = reverted
            .calls
            .iter()
            .filter(|inner| inner.data.starts_with(&BALANCE_OF) && STAND_INS.contains(&inner.to));
        let token = self
            .pick(&asked.map(|inner| inner.to).collect::<Vec<_>>())
            .filter(|_| self.chance(60))?;
        let amounts = call
            .words(self.lab.model)
            .into_iter()
            .zip(&self.lab.model[call.method].words);
        let largest = amounts
            .filter(|(_, word)| word.sort == Some(Sort::Uint(256)))
            .map(|(amount, _)| amount)
            .max();
        Some(Step::Gift {
            token: Some(token),
            amount: largest.unwrap_or_else(|| self.bits(self.scale)),
        })
    }

    /// A changed copy of a call that reverted, guided by the last comparisons that it made.
    pub fn repaired(&mut self, call: &Call, comparisons: &[(U256, U256)]) -> Option<Call> {
        let mut call = call.clone();
        let mut value = [DynSolValue::Uint(call.value, ETHER_BITS)];
        let mut numbers = leaves(&mut call.arguments);
        numbers.extend(
            value
                .iter_mut()
                .filter(|_| self.lab.model[call.method].is_payable()),
        );
        numbers.retain(|leaf| number_of(leaf).is_some());
        let recent: Vec<_> = comparisons
            .iter()
            .rev()
            .filter(|(a, b)| a != b && *a.max(b) > U256::from(1024))
            .take(5)
            .collect();
        let (a, b) = self.pick(&recent).map_or_else(Default::default, |&(a, b)| {
            if self.rng.bool() { (a, b) } else { (b, a) }
        });
        let compared = numbers.iter().position(|leaf| number_of(leaf) == Some(a));
        let index = compared
            .filter(|_| self.chance(80))
            .or_else(|| self.rng.choice(0..numbers.len()))?;
        let old = number_of(numbers[index])?;
        let new = match self.rng.u8(..10) {
            ..4 => old.wrapping_add(b).wrapping_sub(a),
            4 => old.wrapping_add(b).wrapping_sub(a).wrapping_add(U256::ONE),
            5 | 6 => old
                .checked_mul(b)
                .and_then(|product| product.checked_div(a))
                .unwrap_or_default(),
            7 => U256::ZERO,
            _ => old >> self.rng.usize(1..8),
        };
        set_number(numbers[index], new).then_some(())?;
        call.value = number_of(&value[0])?;
        Some(call)
    }
}
