//! Random calls that have a fair chance to succeed.

use alloy_dyn_abi::{DynSolType, DynSolValue};
use alloy_primitives::{Address, B256, I256, Selector, U256};
use fastrand::Rng;
use proviso_evm::chain::Receipt;

use super::hints::Hints;
use super::uses::{Purpose, Source, Uses, WordUse, uses};
use super::values::{leaves, number_of, set_number, set_word};
use super::world::{ADMIN, ALICE, BOB, ETHER_BITS, MALLORY, STAND_INS, TOKEN_BITS};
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
pub(super) const LAST_TIME: u64 = 4_000_000_000;
const REMEMBERED_CALLS: usize = 16;

pub(super) struct Generator<'a> {
    pub rng: Rng,
    lab: &'a Lab<'a>,
    /// The size of the amounts in the current sequence, so that they are comparable.
    scale: usize,
    /// By method.
    pub uses: Vec<Uses>,
    /// By method, some calls that succeeded.
    remembered: Vec<Vec<Call>>,
    /// The calls to stand-ins whose answers the contract computes with.
    pub questions: Vec<Selector>,
    /// Whether the contract reads its own row, as a pool does for the shares that it is sent to burn.
    holds_its_own: bool,
}

impl<'a> Generator<'a> {
    pub fn new(lab: &'a Lab<'a>, seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            lab,
            scale: 60,
            uses: uses(lab.model),
            remembered: vec![Vec::new(); lab.model.methods.len()],
            questions: lab.model.questions(),
            holds_its_own: (lab.model.mutators().flat_map(|it| lab.model.accesses(it)))
                .any(|(_, keys)| keys.contains(&lab.model.this())),
        }
    }

    pub fn remember(&mut self, call: &Call) {
        let calls = &mut self.remembered[call.method.0];
        if calls.len() == REMEMBERED_CALLS {
            calls.swap_remove(self.rng.usize(..REMEMBERED_CALLS));
        }
        calls.push(call.clone());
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
        match self.pick(&self.lab.cast.users).filter(|_| self.chance(60)) {
            Some(user) => user,
            None => self
                .pick(&[ALICE, ALICE, MALLORY, MALLORY, BOB])
                .unwrap_or(ADMIN),
        }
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

    fn number(&mut self, usage: &WordUse, bits: usize, hints: &Hints) -> U256 {
        let largest = U256::MAX >> (256 - bits);
        let number = match self.pick(&usage.telling) {
            Some(telling)
                if self.chance(if usage.purpose == Purpose::Setting {
                    40
                } else {
                    8
                }) =>
            {
                telling
            }
            _ if usage.purpose == Purpose::Setting && self.chance(15) => largest,
            _ => self.amount(hints),
        };
        let highest = usage.highest.unwrap_or(largest).max(usage.lowest);
        let is_spread =
            usage.highest.is_some() && usage.purpose != Purpose::Other && self.chance(35);
        if (usage.lowest..=highest).contains(&number) && !is_spread {
            return number;
        }
        let span = highest - usage.lowest;
        match self.rng.u8(..10) {
            ..4 => highest,
            4..7 => usage.lowest + self.bits(span.bit_len()).min(span),
            _ => usage.lowest + U256::from(self.rng.u8(..20)).min(span),
        }
    }

    fn fill(&mut self, leaf: &mut DynSolValue, usage: &WordUse, sender: Address, hints: &Hints) {
        let key = self
            .pick(&hints.keys)
            .filter(|_| self.chance(80))
            .unwrap_or(U256::from(self.rng.u8(..3)));
        match leaf {
            DynSolValue::Address(address) => {
                *address = match self.rng.u8(..100) {
                    roll if roll < 3 || usage.purpose == Purpose::Callee && roll < 80 => {
                        let real = self.pick(&self.lab.cast.others).filter(|_| self.chance(70));
                        real.unwrap_or(STAND_INS[self.rng.usize(..4)])
                    }
                    ..5 => Address::ZERO,
                    roll if roll < 7 || roll < 20 && self.holds_its_own => self.lab.address,
                    7..30 => sender,
                    30..60 => self.pick(&hints.accounts).unwrap_or(*address),
                    _ => *address,
                };
            }
            DynSolValue::Bool(flag) if self.chance(65) => *flag = usage.needed.unwrap_or(*flag),
            DynSolValue::FixedBytes(word, 32) if self.chance(70) => *word = key.into(),
            DynSolValue::Int(..) => {
                let amount = self.amount(hints);
                let number = match self.rng.u8(..10) {
                    ..2 => U256::ZERO,
                    2..5 => amount.wrapping_neg(),
                    _ => amount,
                };
                set_number(leaf, number);
            }
            DynSolValue::Uint(_, bits) => {
                // A key with a high bound of its own is a ratio or the like, not a number in a list.
                let is_ratio = usage.highest.is_some_and(|highest| highest.bit_len() > 10);
                let is_key =
                    usage.purpose == Purpose::Key && self.chance(if is_ratio { 20 } else { 88 });
                let number = self.number(usage, *bits, hints);
                let _ = is_key && set_number(leaf, key) || set_number(leaf, number);
            }
            _ => {}
        }
    }

    fn sender(&mut self, method: MethodId, hints: &Hints) -> Address {
        match self.pick(&hints.earlier) {
            _ if self.lab.model.restricted.contains(&method) && self.chance(60) => {
                self.pick(&self.lab.cast.admins).unwrap_or(ADMIN)
            }
            Some(earlier) if self.chance(30) => earlier.sender,
            _ => self
                .pick(&hints.accounts)
                .filter(|known| self.lab.cast.users.contains(known) && self.chance(60))
                .unwrap_or(self.user()),
        }
    }

    /// Keys under which something that the method reads is stored.
    fn row(
        &mut self,
        method: MethodId,
        sender: Option<Address>,
        hints: &Hints,
    ) -> Vec<(Source, U256)> {
        let rows = &self.uses[method.0].rows;
        let mut tried: Vec<_> = (0..4).filter_map(|_| self.rng.choice(rows)).collect();
        tried.sort_by_key(|(_, sources)| std::cmp::Reverse(sources.len()));
        let mut bound = Vec::from_iter(sender.map(|it| (Source::Sender, it.into_word().into())));
        let users = &self.lab.cast.users;
        for (field, sources) in tried {
            let fits = |(source, key): (&Option<Source>, &U256)| {
                let is_a_user = || users.contains(&Address::from_word((*key).into()));
                let clashes = |(own, value): &(Source, U256)| Some(*own) == *source && value != key;
                (*source != Some(Source::Sender) || is_a_user()) && !bound.iter().any(clashes)
            };
            let cells = hints.filled.iter().filter(|cell| cell.field == *field);
            let cells = cells.filter(|cell| sources.iter().zip(&cell.keys).all(fits));
            if let Some(cell) = self.rng.choice(cells.collect::<Vec<_>>()) {
                let pairs = sources.iter().zip(&cell.keys);
                bound.extend(pairs.filter_map(|(source, key)| Some(((*source)?, *key))));
            }
        }
        bound
    }

    /// The hints, with only the amounts that are stored under some keys.
    fn narrowed(&self, hints: &Hints, bound: &[(Source, U256)]) -> Hints {
        let is_bound = |key: &U256| bound.iter().any(|(_, value)| value == key);
        let cells = hints.filled.iter().filter(|cell| {
            let field = &self.lab.model[cell.field];
            cell.keys.iter().all(is_bound)
                && self.lab.amounts.contains(&cell.field)
                && field.sort.is_unsigned()
        });
        Hints {
            amounts: cells.map(|cell| cell.value).collect(),
            keys: hints.keys.clone(),
            accounts: hints.accounts.clone(),
            time: hints.time,
            ..Hints::default()
        }
    }

    pub fn call(&mut self, method: MethodId, sender: Option<Address>, hints: &Hints) -> Call {
        let model = self.lab.model;
        let bound = match self.chance(75) {
            true => self.row(method, sender, hints),
            false => Vec::new(),
        };
        let holder = bound.iter().find(|(source, _)| *source == Source::Sender);
        let sender = sender
            .or(holder.map(|(_, key)| Address::from_word((*key).into())))
            .unwrap_or_else(|| self.sender(method, hints));
        let near = self.chance(50).then(|| self.narrowed(hints, &bound));
        let near = near.as_ref().unwrap_or(hints);
        let length = self.rng.usize(..4);
        let mut usages = self.uses[method.0].words.clone().into_iter();
        let mut arguments = Vec::new();
        for input in &model[method].inputs {
            let mut argument = [self.plain(&input.ty, length)];
            // A struct of changes is often valid only if it changes nothing.
            let is_blank = argument[0].as_tuple().is_some() && self.chance(20);
            for leaf in leaves(&mut argument) {
                let usage = is_static(&input.ty).then(|| usages.next()).flatten();
                let usage = usage.unwrap_or_default();
                if !is_blank || usage.purpose != Purpose::Other {
                    self.fill(leaf, &usage, sender, near);
                }
            }
            arguments.extend(argument);
        }
        self.repeat(method, &mut arguments, hints);
        let value = if model[method].is_payable() {
            self.amount(near) % (U256::ONE << (ETHER_BITS - 4))
        } else {
            U256::ZERO
        };
        let mut call = Call {
            method,
            sender,
            value,
            arguments,
        };
        for (source, key) in bound {
            if let Source::Word(word) = source {
                set_word(call.leaves(model).swap_remove(word), key);
            }
        }
        // An admin who installs an attacker as a token or a strategy is no fault of the contract's.
        let usages = &self.uses[method.0].words;
        for (leaf, usage) in call.leaves(model).into_iter().zip(usages) {
            if usage.purpose == Purpose::Callee
                && model.restricted.contains(&method)
                && *leaf == MALLORY.into()
            {
                *leaf = STAND_INS[0].into();
            }
        }
        call
    }

    /// An order, a market or an operation is often named by repeating what created it.
    fn repeat(&mut self, method: MethodId, arguments: &mut [DynSolValue], hints: &Hints) {
        let own = self.rng.choice(&self.remembered[method.0]).cloned();
        let sources = [(own, 30), (self.pick(&hints.earlier), 30)];
        for (source, percent) in sources {
            let Some(source) = source.filter(|_| self.chance(percent)) else {
                continue;
            };
            let all = self.chance(35);
            for (argument, old) in arguments.iter_mut().zip(source.arguments) {
                if argument.as_type() == old.as_type()
                    && (all || old.as_tuple().is_some() || self.chance(50))
                {
                    *argument = old;
                }
            }
        }
        let usages = self.uses[method.0].words.iter();
        let words = usages.zip(&self.lab.model[method].words);
        let naming =
            words.filter(|(usage, word)| usage.purpose == Purpose::Key && !word.path.is_empty());
        let mut inputs: Vec<usize> = naming.map(|(_, word)| word.input).collect();
        inputs.dedup();
        for input in inputs {
            let olds = hints.earlier.iter().flat_map(|call| &call.arguments);
            let olds: Vec<_> = olds
                .filter(|old| old.as_type() == arguments[input].as_type())
                .collect();
            if let Some(old) = self.pick(&olds).filter(|_| self.chance(80)) {
                arguments[input] = old.clone();
            }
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
                let mut assets: Vec<_> = (self.lab.assets())
                    .filter(|&asset| !self.lab.held(state, asset).is_zero())
                    .collect();
                let real = self.pick(&self.lab.cast.tokens[STAND_INS.len()..]);
                let any = real.map_or(STAND_INS[0], |(token, _)| token);
                assets.extend(model.calls(CalloutKind::Token).then_some(Some(any)));
                let token = self.pick(&assets)?;
                Some(Step::Gift {
                    token,
                    amount: self.amount(hints) % (U256::ONE << (ETHER_BITS - 4)),
                })
            }
            _ => {
                let selector = self.rng.choice(&self.questions).copied()?;
                self.answer(selector)
            }
        }
    }

    /// A price or a rate, in one of the usual units.
    pub fn answer(&mut self, selector: Selector) -> Option<Step> {
        let zeros = self.pick(&[0u8, 8, 9, 17, 18, 25, 26, 36])?;
        let word = U256::from(10).pow(U256::from(zeros)) * U256::from(self.rng.u8(1..10));
        Some(Step::Answer { selector, word })
    }

    /// Some methods expect their payment to have arrived, and revert after reading a token's balance.
    pub fn prepayments(&mut self, call: &Call, reverted: &Receipt) -> Vec<Step> {
        let asked = reverted
            .calls
            .iter()
            .filter(|inner| inner.data.starts_with(&BALANCE_OF));
        let mut tokens: Vec<Address> = asked.map(|inner| inner.to).collect();
        tokens.dedup();
        let is_paid = self.chance(60);
        tokens.retain(|&token| is_paid && self.lab.is_asset(token));
        // A pool takes all of its tokens for a deposit, and one of them for a trade.
        if let Some(only) = self.pick(&tokens).filter(|_| self.chance(50)) {
            tokens = vec![only];
        }
        let words = call.words(self.lab.model).into_iter();
        let amounts = (words.zip(&self.lab.model[call.method].words))
            .filter(|(_, word)| word.sort == Some(Sort::Uint(256)));
        let largest = amounts.map(|(amount, _)| amount).max();
        let gift = |token| Step::Gift {
            token: Some(token),
            amount: largest.unwrap_or_else(|| self.bits(self.scale)),
        };
        tokens.into_iter().map(gift).collect()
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
