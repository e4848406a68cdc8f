//! Who is on the chain: our own users and stand-ins, and whatever the user's set-up code deploys.

use std::sync::Arc;

use alloy_primitives::{Address, U256, address, uint};
use proviso_evm::chain::{Chain, DEFAULT_SENDER, Machine, Script, Transaction};
use proviso_project::Contract;

use super::world::{self, ADMIN, STAND_INS, TOKEN_BITS, USERS};
use crate::model::{CalloutKind, Model};

/// Where Foundry puts a test, which calls the set-up code in a finding's test.
const TEST: Address = address!("7FA9385bE102ac3EAc297483Dd6233D62b3e1496");
/// Where an ERC-1967 proxy keeps the address of its code.
const IMPLEMENTATION: U256 =
    uint!(0x360894a13ba1a3210667c828492db98dca3e2076cc3735a920a3ca505d382bbc_U256);
/// The nonce that Foundry's default sender is given before the set-up code runs.
pub const SENDER_NONCE: u64 = 2;

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("{0} has no `setUp()` or `run()`")]
    NoEntry(String),
    #[error("{0} links a library, which set-up code cannot do here")]
    Linked(String),
    #[error("{0} reverted")]
    Reverted(String),
    #[error(
        "{0} uses {1}, which Proviso does not support; docs/inference.md lists those that it does"
    )]
    Refused(String, String),
}

/// The chain as a Foundry `setUp` or deploy script leaves it.
#[derive(Debug)]
pub struct Setup {
    pub contract: Arc<Contract>,
    /// The functions that were called.
    pub entries: Vec<&'static str>,
    pub variables: Vec<(String, String)>,
    pub(super) chain: Chain,
    pub(super) preimages: Vec<(U256, Vec<U256>)>,
    senders: Vec<Address>,
}

impl Setup {
    pub fn run(contract: &Arc<Contract>) -> Result<Self, SetupError> {
        let name = || contract.name.clone();
        let has = |entry: &&str| contract.abi.functions().any(|it| it.signature() == *entry);
        let entries: Vec<&str> = ["setUp()", "run()"].into_iter().filter(has).collect();
        match () {
            _ if entries.is_empty() => return Err(SetupError::NoEntry(name())),
            _ if !contract.creation.libraries.is_empty() => return Err(SetupError::Linked(name())),
            _ => {}
        }
        let (mut chain, mut script) = (world::genesis(&mut Machine::default()), Script::default());
        chain.set_nonce(DEFAULT_SENDER, SENDER_NONCE);
        for payer in [DEFAULT_SENDER, world::contract()] {
            chain.set_balance(payer, U256::ONE << world::ETHER_BITS);
        }
        let creation = ("constructor", ADMIN, None, contract.creation.bytes.clone());
        let call = |entry: &&'static str| {
            (
                *entry,
                TEST,
                Some(world::contract()),
                world::calldata(entry, Vec::new()),
            )
        };
        let mut preimages = Vec::new();
        for (entry, from, to, data) in [creation].into_iter().chain(entries.iter().map(call)) {
            let value = U256::ZERO;
            let receipt = script.run(
                &mut chain,
                &Transaction {
                    from,
                    to,
                    value,
                    data,
                },
            );
            let place = format!("{}.{entry}", contract.name);
            match script.refused.take() {
                _ if receipt.success => preimages.extend(receipt.preimages),
                Some(cheat) => return Err(SetupError::Refused(place, cheat)),
                None => return Err(SetupError::Reverted(place)),
            }
        }
        script.senders.push(world::contract());
        Ok(Self {
            contract: contract.clone(),
            entries,
            variables: script.variables,
            chain,
            preimages,
            senders: script.senders,
        })
    }
}

/// Whether the code is the contract's, apart from its immutables, libraries and metadata.
pub fn is_code_of(contract: &Contract, code: &[u8]) -> bool {
    let own = &contract.runtime.bytes;
    let metadata = own.last_chunk().map_or(0, |size| u16::from_be_bytes(*size));
    let end = own
        .len()
        .checked_sub(usize::from(metadata) + 2)
        .unwrap_or(own.len());
    // Immutables and libraries are zero in the compiler's output.
    let mut bytes = own[..end].iter().zip(code);
    !own.is_empty() && own.len() == code.len() && bytes.all(|(own, byte)| *own == 0 || own == byte)
}

pub struct Cast {
    /// Of the contract under test.
    pub address: Address,
    /// Where its code is, which differs behind a proxy.
    pub code: Address,
    /// Those who may hold a role, the likeliest first.
    pub admins: Vec<Address>,
    pub users: Vec<Address>,
    /// Each token, with the slot in which it keeps the contract's balance.
    pub tokens: Vec<(Address, U256)>,
    /// The other contracts that the set-up code deployed.
    pub others: Vec<Address>,
    pub setup: Option<Arc<Setup>>,
}

impl Default for Cast {
    fn default() -> Self {
        Self::around(world::contract())
    }
}

impl Cast {
    fn around(address: Address) -> Self {
        Self {
            address,
            code: address,
            admins: vec![ADMIN],
            users: USERS.map(|(user, _)| user).into(),
            tokens: STAND_INS
                .map(|token| (token, world::balance_slot(address)))
                .into(),
            others: Vec::new(),
            setup: None,
        }
    }

    /// `None` if the set-up code did not deploy the contract.
    pub fn from_setup(contract: &Contract, setup: &Arc<Setup>) -> Option<Self> {
        let (chain, mut others) = (&setup.chain, setup.chain.contracts());
        others.retain(|&it| world::name_of(it).is_none() && it != world::contract());
        let is_it = |&account: &Address| is_code_of(contract, chain.code(account));
        let behind = |proxy| Address::from_word(chain.load(proxy, IMPLEMENTATION).into());
        let proxied = others.iter().map(|&proxy| (proxy, behind(proxy)));
        let mut pairs = proxied.chain(others.iter().map(|&it| (it, it)));
        let (address, code) = pairs.find(|(_, code)| is_it(code))?;
        others.retain(|it| ![address, code].contains(it));

        let mut cast = Self::around(address);
        let slot = |&token: &Address| Some((token, balance_slot(chain, token, address)?));
        cast.tokens.extend(others.iter().filter_map(slot));
        cast.admins = setup.senders.clone();
        cast.users.extend(&setup.senders);
        Some(Self {
            code,
            others,
            setup: Some(setup.clone()),
            ..cast
        })
    }

    /// Each real token that the users are given, with the slot of each one's balance. Those that the
    /// contract itself mints or burns are left alone, since a gift would be a forgery.
    pub(super) fn gifts(
        &self,
        model: &Model,
        value: impl Fn(proviso_smt::Term) -> Option<Address>,
    ) -> Vec<Gift> {
        let Some(setup) = &self.setup else {
            return Vec::new();
        };
        let callouts = model.methods.iter().flat_map(|it| &it.behaviour.callouts);
        let commanded = callouts.filter(|call| call.kind == CalloutKind::Unknown);
        let own: Vec<Address> = commanded.filter_map(|call| value(call.target)).collect();
        let real = self.tokens[STAND_INS.len()..].iter();
        let gifts = real.flat_map(|&(token, _)| {
            let is_own = own.contains(&token);
            USERS.map(|(user, _)| Gift {
                token,
                user,
                slot: balance_slot(&setup.chain, token, user).filter(|_| !is_own),
            })
        });
        gifts.collect()
    }
}

/// A user approves the contract for a token, and is given some if the slot of their balance is known.
#[derive(Clone, Debug)]
pub struct Gift {
    pub token: Address,
    pub user: Address,
    pub slot: Option<U256>,
}

/// The slot whose word `balanceOf` returns, among the hashes that it takes.
fn balance_slot(chain: &Chain, token: Address, holder: Address) -> Option<U256> {
    let question = Transaction {
        from: holder,
        to: Some(token),
        value: U256::ZERO,
        data: world::calldata("balanceOf(address)", vec![holder.into()]),
    };
    let (mut machine, mark) = (Machine::default(), U256::ONE << TOKEN_BITS);
    let hashes = machine.run(&mut chain.clone(), &question).preimages;
    hashes.into_iter().map(|(hash, _)| hash).find(|&slot| {
        let mut marked = chain.clone();
        marked.store(token, slot, mark);
        machine.run(&mut marked, &question).output[..] == mark.to_be_bytes::<32>()
    })
}
