//! Cheatcodes that set the block, balances, storage and code.

use alloy_primitives::U256;
use proviso_evm::abi::{DynSolType, Value};
use proviso_evm::opcode::{BASEFEE, CHAINID, COINBASE, DIFFICULTY, GASPRICE, NUMBER, TIMESTAMP};
use proviso_evm::{AccountId, Cell, Data, Scope, State};
use proviso_project::{Bytecode, Contract};
use proviso_smt::{Interval, Term};

use super::{CHEAT_ADDRESSES, Cheat, Handler, Reply, nothing};
use crate::accounts::only_account;
use crate::names::ContractName;
use crate::run::{Run, address_term};

pub(super) const CHEATS: &[(&str, Handler)] = &[
    ("assume(bool)", assume),
    ("warp(uint256)", |_, cheat| set_block(cheat, TIMESTAMP)),
    ("roll(uint256)", |_, cheat| set_block(cheat, NUMBER)),
    ("fee(uint256)", |_, cheat| set_block(cheat, BASEFEE)),
    ("chainId(uint256)", |_, cheat| set_block(cheat, CHAINID)),
    ("coinbase(address)", |_, cheat| set_block(cheat, COINBASE)),
    ("difficulty(uint256)", |_, cheat| {
        set_block(cheat, DIFFICULTY)
    }),
    ("prevrandao(uint256)", |_, cheat| {
        set_block(cheat, DIFFICULTY)
    }),
    ("prevrandao(bytes32)", |_, cheat| {
        set_block(cheat, DIFFICULTY)
    }),
    ("txGasPrice(uint256)", |_, cheat| set_block(cheat, GASPRICE)),
    ("getBlockTimestamp()", |_, cheat| {
        Ok(Data::of_words(block_value(cheat.state, TIMESTAMP)))
    }),
    ("getBlockNumber()", |_, cheat| {
        Ok(Data::of_words(block_value(cheat.state, NUMBER)))
    }),
    ("deal(address,uint256)", deal),
    ("store(address,bytes32,bytes32)", store),
    ("load(address,bytes32)", load),
    ("etch(address,bytes)", etch),
    ("getCode(string)", |run, cheat| {
        artifact(run, cheat, |contract| &contract.creation)
    }),
    ("getDeployedCode(string)", |run, cheat| {
        artifact(run, cheat, |contract| &contract.runtime)
    }),
    ("enableSymbolicStorage(address)", forget_storage),
    ("setArbitraryStorage(address)", forget_storage),
    ("label(address,string)", |_, _| nothing()),
    ("pauseGasMetering()", |_, _| nothing()),
    ("resumeGasMetering()", |_, _| nothing()),
];

const SETTABLE: [u8; 7] = [
    TIMESTAMP, NUMBER, BASEFEE, CHAINID, COINBASE, DIFFICULTY, GASPRICE,
];

/// By opcode. As in Foundry, a revert does not undo it.
fn block_cell() -> Cell {
    Cell::new("block", Interval::unsigned(256))
}

pub(crate) fn block_value(state: &mut State, opcode: u8) -> Option<Term> {
    SETTABLE
        .contains(&opcode)
        .then(|| state.read(Scope::PersistentGhosts, &block_cell(), &[Term::int(opcode)]))
}

impl Run<'_> {
    pub(crate) fn start_block(&self, state: &mut State) {
        let block = &self.environment;
        for (opcode, value) in [
            (TIMESTAMP, block.timestamp),
            (NUMBER, block.number),
            (CHAINID, block.chain_id),
        ] {
            Self::set_block_value(state, opcode, value);
        }
    }

    pub(crate) fn set_block_value(state: &mut State, opcode: u8, value: Term) {
        state.write(
            Scope::PersistentGhosts,
            &block_cell(),
            &[Term::int(opcode)],
            value,
        );
    }
}

fn set_block(cheat: &mut Cheat, opcode: u8) -> Reply {
    let value = cheat.word(0);
    Run::set_block_value(cheat.state, opcode, value);
    nothing()
}

fn assume(_: &mut Run, cheat: &mut Cheat) -> Reply {
    let holds = cheat.state.facts.is_nonzero(cheat.word(0));
    cheat.state.assume(holds);
    nothing()
}

fn deal(_: &mut Run, cheat: &mut Cheat) -> Reply {
    let (address, amount) = (cheat.word(0), cheat.word(1));
    cheat.state.set_balance(address, amount);
    nothing()
}

fn contract(cheat: &Cheat) -> Result<AccountId, String> {
    only_account(cheat.state, cheat.word(0))
        .flatten()
        .ok_or("an address that may hold no contract".into())
}

fn store(run: &mut Run, cheat: &mut Cheat) -> Reply {
    // ds-test marks a failure by writing to the cheatcode address.
    if cheat.word(0) == address_term(CHEAT_ADDRESSES[0]) {
        let mut failed = [0; 32];
        failed[..6].copy_from_slice(b"failed");
        let is_marked = cheat
            .word(1)
            .equals(Term::word(U256::from_be_bytes(failed)))
            .and(!cheat.word(2).equals(Term::from(0)));
        run.fail(cheat.state, is_marked, "an assertion of ds-test".into());
        cheat.state.assume(!is_marked);
        return nothing();
    }
    let (place, value) = (
        cheat
            .engine
            .raw_slot(Scope::Storage(contract(cheat)?), cheat.word(1)),
        cheat.word(2),
    );
    cheat
        .engine
        .write_place(cheat.state, &place, value)
        .map(|()| Data::default())
}

fn load(_: &mut Run, cheat: &mut Cheat) -> Reply {
    if only_account(cheat.state, cheat.word(0)) == Some(None) {
        return Ok(Data::of_words([Term::from(0)]));
    }
    let place = cheat
        .engine
        .raw_slot(Scope::Storage(contract(cheat)?), cheat.word(1));
    Ok(Data::of_words([cheat
        .engine
        .read_place(cheat.state, &place)?]))
}

fn etch(run: &mut Run, cheat: &mut Cheat) -> Reply {
    let address = cheat.word(0);
    let code = cheat
        .bytes(1)?
        .to_bytes(&mut cheat.state.facts)
        .ok_or("code that is not constant")?;
    let old = only_account(cheat.state, address).ok_or("an address that may hold a contract")?;
    if old.is_some_and(|old| {
        run.has_symbolic_storage || !cheat.state.world.written(Scope::Storage(old)).is_empty()
    }) {
        return Err("an address that already has storage".into());
    }
    cheat.state.set_code_size(address, code.len());
    run.place(cheat.engine, cheat.state, run.program_for(code), address);
    nothing()
}

/// Code by the name that forge gives it. No file is read: the test's file must import the contract.
fn artifact(run: &mut Run, cheat: &mut Cheat, part: fn(&Contract) -> &Bytecode) -> Reply {
    let text = cheat.text(0).ok_or("a name that is not constant")?;
    let named = run
        .test
        .scene
        .contracts_named(&ContractName::of_artifact(&text));
    let [contract] = named.as_slice() else {
        return Err(format!(
            "{text:?}, which names no imported contract or several"
        ));
    };
    if !part(contract).libraries.is_empty() {
        return Err(format!("{text:?}, which needs linking"));
    }
    let code = [Value::Bytes(part(contract).bytes.clone().into())];
    Ok(cheat
        .engine
        .encode(cheat.state, &[DynSolType::Bytes], &code))
}

/// As in Halmos, what has been written stays, and everything else becomes unknown.
fn forget_storage(run: &mut Run, cheat: &mut Cheat) -> Reply {
    let account = contract(cheat)?;
    cheat
        .engine
        .forget_unwritten(cheat.state, Scope::Storage(account));
    run.has_symbolic_storage = true;
    nothing()
}
