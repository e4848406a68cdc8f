//! Plain revm over a small chain whose copies are cheap, for fuzzing and for confirming findings.

mod script;

use std::convert::Infallible;
use std::sync::Arc;

use alloy_primitives::{Address, B256, Bytes, TxKind, U256, keccak256};
use revm::bytecode::{Bytecode, opcode};
use revm::context::result::{EVMError, ExecutionResult};
use revm::context::{ContextSetters, ContextTr, TxEnv};
use revm::handler::{MainnetContext, MainnetEvm, MainnetHandler};
use revm::inspector::InspectorHandler;
use revm::interpreter::interpreter_types::{InputsTr, Jumps};
use revm::interpreter::{CallInputs, CallOutcome, Interpreter};
use revm::state::{AccountInfo, EvmState};
use revm::{Context, Database, ExecuteEvm, Inspector, MainBuilder, MainContext};
use rustc_hash::FxHashMap;

pub use script::{DEFAULT_SENDER, Script, address_of};

/// Enough for any call that fits in a block, and small enough that an endless loop ends soon.
const CALL_GAS: u64 = 16_000_000;
const CREATION_GAS: u64 = 200_000_000;
/// The chain id of Foundry's test EVM, so that a finding's test sees the same one.
const CHAIN_ID: u64 = 31337;
const SECONDS_PER_BLOCK: u64 = 12;
const MAX_COMPARISONS: usize = 512;

/// The nonzero slots of one account.
pub type Slots = FxHashMap<U256, U256>;

#[derive(Clone, Debug, Default)]
pub struct Chain {
    accounts: FxHashMap<Address, Arc<Account>>,
    pub time: u64,
}

#[derive(Clone, Debug, Default)]
struct Account {
    info: AccountInfo,
    slots: Slots,
}

/// A transaction. The sender may have code, and pays no gas.
#[derive(Clone, Debug, Default)]
pub struct Transaction {
    pub from: Address,
    /// `None` deploys `data`.
    pub to: Option<Address>,
    pub value: U256,
    pub data: Bytes,
}

/// How a transaction ended, and what was seen on the way.
#[derive(Clone, Debug, Default)]
pub struct Receipt {
    pub success: bool,
    pub output: Bytes,
    pub created: Option<Address>,
    /// Every call in the order of its start, the transaction's own included.
    pub calls: Vec<Message>,
    /// The one or two words behind each Keccak hash of that length.
    pub preimages: Vec<(U256, Vec<U256>)>,
    /// Each conditional jump: the running account, the position and whether it was taken.
    pub branches: Vec<(Address, u32, bool)>,
    /// The operands of the first comparisons.
    pub comparisons: Vec<(U256, U256)>,
}

#[derive(Clone, Debug, Default)]
pub struct Message {
    pub from: Address,
    pub to: Address,
    pub value: U256,
    pub data: Bytes,
    pub output: Bytes,
    pub depth: u32,
    /// False as well when a call around it reverted.
    pub success: bool,
}

impl Chain {
    pub fn block_number(&self) -> u64 {
        self.time / SECONDS_PER_BLOCK
    }

    pub fn balance(&self, account: Address) -> U256 {
        self.accounts
            .get(&account)
            .map_or(U256::ZERO, |account| account.info.balance)
    }

    pub fn code(&self, account: Address) -> &[u8] {
        let code = self
            .accounts
            .get(&account)
            .and_then(|account| account.info.code.as_ref());
        code.map_or(&[], Bytecode::original_byte_slice)
    }

    pub fn slots(&self, account: Address) -> Option<&Slots> {
        self.accounts.get(&account).map(|account| &account.slots)
    }

    pub fn load(&self, account: Address, slot: U256) -> U256 {
        self.slots(account)
            .and_then(|slots| slots.get(&slot))
            .copied()
            .unwrap_or_default()
    }

    /// Those that have code, in order.
    pub fn contracts(&self) -> Vec<Address> {
        let mut all: Vec<Address> = self.accounts.keys().copied().collect();
        all.retain(|&account| !self.code(account).is_empty());
        all.sort_unstable();
        all
    }

    pub fn set_nonce(&mut self, account: Address, nonce: u64) {
        self.account(account).info.nonce = nonce;
    }

    pub fn set_balance(&mut self, account: Address, balance: U256) {
        self.account(account).info.balance = balance;
    }

    pub fn set_code(&mut self, account: Address, code: Bytes) {
        let info = &mut self.account(account).info;
        info.code_hash = keccak256(&code);
        info.code = Some(Bytecode::new_legacy(code));
    }

    pub fn store(&mut self, account: Address, slot: U256, value: U256) {
        let slots = &mut self.account(account).slots;
        match value.is_zero() {
            true => slots.remove(&slot),
            false => slots.insert(slot, value),
        };
    }

    fn account(&mut self, address: Address) -> &mut Account {
        Arc::make_mut(self.accounts.entry(address).or_default())
    }

    fn commit(&mut self, changes: EvmState) {
        for (address, changed) in changes {
            if changed.is_selfdestructed() {
                self.accounts.remove(&address);
                continue;
            }
            let known = self.accounts.get(&address).map(|account| &account.info);
            if changed.is_touched() && known != Some(&changed.info) {
                self.account(address).info = changed.info.clone();
            }
            for (slot, value) in changed.changed_storage_slots() {
                self.store(address, *slot, value.present_value);
            }
        }
    }
}

impl Database for Chain {
    type Error = Infallible;

    fn basic(&mut self, address: Address) -> Result<Option<AccountInfo>, Infallible> {
        Ok(self
            .accounts
            .get(&address)
            .map(|account| account.info.clone()))
    }

    fn code_by_hash(&mut self, hash: B256) -> Result<Bytecode, Infallible> {
        let owner = self
            .accounts
            .values()
            .find(|account| account.info.code_hash == hash);
        Ok(owner
            .and_then(|account| account.info.code.clone())
            .unwrap_or_default())
    }

    fn storage(&mut self, address: Address, slot: U256) -> Result<U256, Infallible> {
        Ok(self.load(address, slot))
    }

    fn block_hash(&mut self, number: u64) -> Result<B256, Infallible> {
        Ok(keccak256(number.to_string()))
    }
}

/// An EVM that is kept between transactions, because building one costs more than most calls.
pub struct Machine(Box<MainnetEvm<MainnetContext<Chain>, Observer>>);

impl Default for Machine {
    fn default() -> Self {
        Self(Box::new(
            context().build_mainnet_with_inspector(Observer::default()),
        ))
    }
}

fn context() -> MainnetContext<Chain> {
    Context::mainnet()
        .with_db(Chain::default())
        .modify_cfg_chained(|settings| {
            settings.chain_id = CHAIN_ID;
            settings.limit_contract_code_size = Some(usize::MAX / 4);
        })
}

impl Machine {
    /// Runs one transaction. The chain changes only if it succeeds.
    pub fn run(&mut self, chain: &mut Chain, transaction: &Transaction) -> Receipt {
        let gas = transaction.to.map_or(CREATION_GAS, |_| CALL_GAS);
        let ending = transact(&mut self.0, chain, transaction, gas);
        Receipt {
            success: ending.success,
            output: ending.output,
            created: ending.created,
            ..std::mem::take(&mut self.0.inspector).receipt
        }
    }
}

/// The receipt tells only how it ended.
fn transact<I: Inspector<MainnetContext<Chain>>>(
    evm: &mut MainnetEvm<MainnetContext<Chain>, I>,
    chain: &mut Chain,
    transaction: &Transaction,
    gas_limit: u64,
) -> Receipt {
    evm.ctx.block.timestamp = U256::from(chain.time);
    evm.ctx.block.number = U256::from(chain.block_number());
    evm.ctx.set_tx(TxEnv {
        caller: transaction.from,
        kind: transaction.to.map_or(TxKind::Create, TxKind::Call),
        value: transaction.value,
        data: transaction.data.clone(),
        gas_limit,
        ..TxEnv::default()
    });
    std::mem::swap(evm.ctx.db_mut(), chain);
    // A system call skips the checks on fees, nonces and senders with code.
    let _ = evm
        .ctx
        .journaled_state
        .inner
        .load_account(&mut evm.ctx.journaled_state.database, transaction.from);
    let result: Result<ExecutionResult, EVMError<Infallible>> =
        MainnetHandler::default().inspect_run_system_call(evm);
    let changes = evm.finalize();
    std::mem::swap(evm.ctx.db_mut(), chain);

    let mut receipt = Receipt::default();
    if let Ok(result) = result {
        receipt.success = result.is_success();
        receipt.created = result.created_address();
        receipt.output = result.into_output().unwrap_or_default();
    }
    if receipt.success {
        chain.commit(changes);
    }
    receipt
}

#[derive(Default)]
struct Observer {
    receipt: Receipt,
    /// The calls under way, as indices into the receipt's.
    open: Vec<usize>,
    /// The offset and length of the hash that the current instruction takes.
    hashing: Option<(usize, usize)>,
}

impl<C: ContextTr> Inspector<C> for Observer {
    fn step(&mut self, interpreter: &mut Interpreter, _: &mut C) {
        let operands = || match interpreter.stack.data()[..] {
            [.., second, first] => Some((first, second)),
            _ => None,
        };
        match interpreter.bytecode.opcode() {
            opcode::KECCAK256 => {
                self.hashing = operands()
                    .map(|(offset, length)| (offset.saturating_to(), length.saturating_to()))
                    .filter(|(_, length)| matches!(length, 32 | 64));
            }
            opcode::JUMPI => {
                let taken = operands().is_some_and(|(_, condition)| !condition.is_zero());
                let position = interpreter.bytecode.pc() as u32;
                self.receipt
                    .branches
                    .push((interpreter.input.target_address(), position, taken));
            }
            opcode::LT | opcode::GT | opcode::SLT | opcode::SGT | opcode::EQ | opcode::SUB
                if self.receipt.comparisons.len() < MAX_COMPARISONS =>
            {
                self.receipt.comparisons.extend(operands());
            }
            _ => {}
        }
    }

    fn step_end(&mut self, interpreter: &mut Interpreter, _: &mut C) {
        if let Some((offset, length)) = self.hashing.take()
            && offset.saturating_add(length) <= interpreter.memory.len()
        {
            let bytes = interpreter.memory.slice_len(offset, length);
            let words = bytes.chunks(32).map(U256::from_be_slice).collect();
            self.receipt
                .preimages
                .push((keccak256(&*bytes).into(), words));
        }
    }

    fn call(&mut self, context: &mut C, call: &mut CallInputs) -> Option<CallOutcome> {
        self.receipt.calls.push(Message {
            from: call.caller,
            to: call.target_address,
            value: call.transfer_value().unwrap_or_default(),
            data: call.input.bytes(context),
            depth: self.open.len() as u32,
            ..Message::default()
        });
        self.open.push(self.receipt.calls.len() - 1);
        None
    }

    fn call_end(&mut self, _: &mut C, _: &CallInputs, outcome: &mut CallOutcome) {
        let Some(index) = self.open.pop() else { return };
        let calls = &mut self.receipt.calls[index..];
        calls[0].output = outcome.result.output.clone();
        calls[0].success = outcome.result.is_ok();
        if !calls[0].success {
            calls.iter_mut().for_each(|inner| inner.success = false);
        }
    }
}

#[cfg(test)]
mod tests {
    use alloy_primitives::bytes;

    use super::*;

    const USER: Address = Address::repeat_byte(1);

    /// Deploys code that stores the call's value at `keccak(caller, 0)`, and reverts on any calldata.
    fn deployed(machine: &mut Machine) -> (Chain, Transaction) {
        let mut chain = Chain::default();
        chain.set_balance(USER, U256::from(10));
        chain.set_code(USER, bytes!("00"));
        let creation = [
            bytes!("6012600a5f3960125ff3"),
            bytes!("335f523460405f205536600e57005b5f5ffd"),
        ]
        .concat();
        let receipt = machine.run(
            &mut chain,
            &Transaction {
                from: USER,
                data: creation.into(),
                ..Default::default()
            },
        );
        (
            chain,
            Transaction {
                from: USER,
                to: receipt.created,
                value: U256::from(7),
                data: Bytes::new(),
            },
        )
    }

    #[test]
    fn a_call_changes_the_chain_but_not_its_copy() {
        let mut machine = Machine::default();
        let (mut chain, call) = deployed(&mut machine);
        let before = chain.clone();
        let receipt = machine.run(&mut chain, &call);
        let (slot, words) = &receipt.preimages[0];
        assert_eq!(words, &[USER.into_word().into(), U256::ZERO]);
        assert_eq!(chain.load(call.to.unwrap(), *slot), U256::from(7));
        assert_eq!(chain.balance(USER), U256::from(3));
        assert_eq!(before.load(call.to.unwrap(), *slot), U256::ZERO);
    }

    #[test]
    fn a_revert_changes_nothing() {
        let mut machine = Machine::default();
        let (mut chain, call) = deployed(&mut machine);
        let receipt = machine.run(
            &mut chain,
            &Transaction {
                data: bytes!("01"),
                ..call
            },
        );
        assert!(!receipt.success && !receipt.calls[0].success);
        assert_eq!(receipt.branches, [(call.to.unwrap(), 12, true)]);
        assert_eq!(
            chain.load(call.to.unwrap(), receipt.preimages[0].0),
            U256::ZERO
        );
        assert_eq!(chain.balance(USER), U256::from(10));
    }
}
