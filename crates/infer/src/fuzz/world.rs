//! The users and stand-in contracts that surround the contract under test.

use alloy_dyn_abi::DynSolValue;
use alloy_primitives::{Address, B256, Bytes, Selector, U256, hex, keccak256};
use proviso_evm::chain::{Chain, Machine, Transaction};

pub const SOURCE: &str = include_str!("StandIns.sol");
/// The runtime code of the two contracts in [`SOURCE`]. A test keeps them in step with it.
pub const STAND_IN_CODE: &str = include_str!("StandIn.hex");
pub const REENTRANT_CODE: &str = include_str!("Reentrant.hex");

const fn address(number: u32) -> Address {
    let [a, b, c, d] = number.to_be_bytes();
    Address::new([0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, a, b, c, d])
}

/// Deploys the contract, and is given every role that the constructor hands out.
pub const ADMIN: Address = address(0xad0001);
pub const ALICE: Address = address(0xa11ce);
pub const BOB: Address = address(0xb0b00);
/// The one user who is a contract.
pub const MALLORY: Address = address(0xbad00);
pub const USERS: [(Address, &str); 4] = [
    (ADMIN, "admin"),
    (ALICE, "alice"),
    (BOB, "bob"),
    (MALLORY, "mallory"),
];
pub const STAND_INS: [Address; 6] = [
    address(0x570001),
    address(0x570002),
    address(0x570003),
    address(0x570004),
    address(0x570005),
    address(0x570006),
];

pub const START_TIME: u64 = 1_700_000_000;
/// Each user starts with two to this power of every token, which is enough to overflow a narrow field.
pub const TOKEN_BITS: usize = 136;
pub const ETHER_BITS: usize = 100;

pub fn library(index: usize) -> Address {
    address(0x11b000 + index as u32)
}

/// The first contract that the admin creates.
pub fn contract() -> Address {
    ADMIN.create(0)
}

pub fn name_of(account: Address) -> Option<String> {
    let user = USERS
        .iter()
        .find(|(user, _)| *user == account)
        .map(|(_, name)| name.to_string());
    user.or_else(|| {
        Some(format!(
            "standIn{}",
            STAND_INS.iter().position(|other| *other == account)? + 1
        ))
    })
}

pub fn calldata(signature: &str, arguments: Vec<DynSolValue>) -> Bytes {
    [
        &keccak256(signature)[..4],
        &DynSolValue::Tuple(arguments).abi_encode_params(),
    ]
    .concat()
    .into()
}

/// Where a stand-in keeps a holder's balance.
pub fn balance_slot(holder: Address) -> U256 {
    keccak256([holder.into_word().0, [0; 32]].concat()).into()
}

/// What the stand-ins answer to a call that they do not know.
pub fn answer(chain: &Chain, selector: Selector) -> U256 {
    let key = B256::right_padding_from(&selector[..]);
    let slot = keccak256([key.0, U256::ONE.to_be_bytes()].concat());
    chain.load(STAND_INS[0], slot.into()) ^ U256::ONE
}

pub fn genesis(machine: &mut Machine) -> Chain {
    let code = |text: &str| hex::decode(text.trim()).unwrap_or_default().into();
    let mut chain = Chain::default();
    chain.time = START_TIME;
    chain.set_code(MALLORY, code(REENTRANT_CODE));
    STAND_INS
        .into_iter()
        .for_each(|stand_in| chain.set_code(stand_in, code(STAND_IN_CODE)));
    for (user, _) in USERS {
        chain.set_balance(user, U256::ONE << ETHER_BITS);
        for stand_in in STAND_INS {
            let data = calldata(
                "mint(address,uint256)",
                vec![user.into(), (U256::ONE << TOKEN_BITS).into()],
            );
            machine.run(
                &mut chain,
                &Transaction {
                    from: user,
                    to: Some(stand_in),
                    value: U256::ZERO,
                    data,
                },
            );
        }
    }
    chain
}

#[cfg(test)]
mod tests {
    use proviso_project::{Settings, Version, compile_source};

    use super::*;

    /// After a change to the source, paste the code that this prints into the `.hex` files.
    #[test]
    fn the_embedded_code_is_that_of_the_source() {
        let (solc, evm_version) = (Some(Version::new(0, 8, 30)), Some("cancun".into()));
        let build = compile_source(
            SOURCE,
            &Settings {
                solc,
                optimizer: Some(200),
                via_ir: false,
                evm_version,
            },
        )
        .unwrap();
        for (name, embedded) in [("StandIn", STAND_IN_CODE), ("Reentrant", REENTRANT_CODE)] {
            // The compiler's metadata follows the code.
            let compiled = hex::encode(&build.contract(name).unwrap().runtime.bytes);
            assert!(
                compiled.starts_with(embedded.trim()),
                "{name} is now {compiled}"
            );
        }
    }
}
