//! The code at an address, as `EXTCODECOPY` and `EXTCODEHASH` see it.

use alloy_primitives::keccak256;
use proviso_evm::{Data, Engine, GapKind, Join, Scope, State};
use proviso_project::ContractKind;
use proviso_smt::Term;

use crate::accounts::{account_number, creations_cell};
use crate::cheats::CHEAT_ADDRESSES;
use crate::run::address_term;

/// For each account that may be at an address: when it is, and its code.
fn candidates(engine: &mut Engine, state: &mut State, address: Term) -> Vec<(Term, Data)> {
    let (number, mut found) = (account_number(state, address), Vec::new());
    for account in engine.account_ids() {
        let is_here = state.facts.decide(number.equals(Term::from(account.0 + 1)));
        let Some(here) = state.assuming(is_here) else {
            continue;
        };
        // A library's constructor, which is not run here, writes its address into its code.
        if engine.account(account).program.contract.kind == ContractKind::Library {
            engine.gap(&here, GapKind::Unsupported, "the code of a linked library");
            state.assume(!is_here);
            continue;
        }
        // The size is still zero while the constructor runs.
        let size = state.code_size(engine.account(account).address);
        let code = engine.runtime_code(state, account);
        found.push((is_here, code.slice(Term::from(0), size)));
    }
    found
}

pub(crate) fn code_at(engine: &mut Engine, state: &mut State, address: Term) -> Data {
    let found = candidates(engine, state, address).into_iter();
    found.fold(Data::default(), |other, (is_here, code)| {
        code.merge(&Join::by(is_here), state, &other)
    })
}

pub(crate) fn code_hash(engine: &mut Engine, state: &mut State, address: Term) -> Term {
    let (zero, vm) = (Term::from(0), CHEAT_ADDRESSES[0]);
    let creations = state.read(Scope::Ghosts, &creations_cell(), &[address]);
    let is_unused = creations
        .equals(zero)
        .and(state.balance(address).equals(zero));
    // Forge gives `vm` the hash of its address.
    let mut hash = address.equals(address_term(vm)).ite(
        Term::word(keccak256(vm).into()),
        is_unused.ite(zero, Term::hash_of_bytes(&[])),
    );
    for (is_here, code) in candidates(engine, state, address) {
        hash = is_here.ite(engine.hash(state, &code), hash);
    }
    hash
}
