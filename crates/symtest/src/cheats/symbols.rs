//! Cheatcodes that make unknown values.

use alloy_json_abi::Function;
use alloy_json_abi::StateMutability::{Pure, View};
use proviso_evm::abi::{DynSolType, Value};
use proviso_evm::{Data, Exit};
use proviso_project::Contract;
use proviso_smt::{Interval, Term};

use super::{Cheat, Handler, Reply};
use crate::accounts::only_account;
use crate::names::ContractName;
use crate::run::{Created, Run};

const LONGEST_BYTES: usize = 1 << 16;

pub(super) const CHEATS: &[(&str, Handler)] = &[
    ("createUint(uint256,string)", sized_uint),
    ("randomUint(uint256)", sized_uint),
    ("createInt(uint256,string)", sized_int),
    ("randomInt(uint256)", sized_int),
    ("createUint256(string)", |run, cheat| {
        of_type(run, cheat, DynSolType::Uint(256))
    }),
    ("randomUint()", |run, cheat| {
        of_type(run, cheat, DynSolType::Uint(256))
    }),
    ("createInt256(string)", |run, cheat| {
        of_type(run, cheat, DynSolType::Int(256))
    }),
    ("randomInt()", |run, cheat| {
        of_type(run, cheat, DynSolType::Int(256))
    }),
    ("createBytes32(string)", |run, cheat| {
        of_type(run, cheat, DynSolType::FixedBytes(32))
    }),
    ("createBytes4(string)", |run, cheat| {
        of_type(run, cheat, DynSolType::FixedBytes(4))
    }),
    ("randomBytes4()", |run, cheat| {
        of_type(run, cheat, DynSolType::FixedBytes(4))
    }),
    ("randomBytes8()", |run, cheat| {
        of_type(run, cheat, DynSolType::FixedBytes(8))
    }),
    ("createAddress(string)", |run, cheat| {
        of_type(run, cheat, DynSolType::Address)
    }),
    ("randomAddress()", |run, cheat| {
        of_type(run, cheat, DynSolType::Address)
    }),
    ("createBool(string)", |run, cheat| {
        of_type(run, cheat, DynSolType::Bool)
    }),
    ("randomBool()", |run, cheat| {
        of_type(run, cheat, DynSolType::Bool)
    }),
    ("createUint256(string,uint256,uint256)", between),
    ("randomUint(uint256,uint256)", between),
    ("createBytes(uint256,string)", bytes),
    ("createString(uint256,string)", bytes),
    ("randomBytes(uint256)", bytes),
    ("createCalldata(address)", calldata),
    ("createCalldata(address,bool)", calldata),
    ("createCalldata(string)", calldata),
    ("createCalldata(string,bool)", calldata),
    ("createCalldata(string,string)", calldata),
    ("createCalldata(string,string,bool)", calldata),
];

fn name(cheat: &mut Cheat) -> String {
    (0..2)
        .find_map(|index| cheat.text(index))
        .unwrap_or_else(|| cheat.name.to_owned())
}

fn reply(run: &mut Run, cheat: &mut Cheat, ty: DynSolType, value: Value) -> Reply {
    let reply = cheat.engine.encode(
        cheat.state,
        std::slice::from_ref(&ty),
        std::slice::from_ref(&value),
    );
    run.inputs.extend(value.as_word());
    run.created.push(Created {
        name: name(cheat),
        ty,
        value,
        request: cheat.message.clone(),
        reply: reply.clone(),
    });
    Ok(reply)
}

fn of_type(run: &mut Run, cheat: &mut Cheat, ty: DynSolType) -> Reply {
    let name = name(cheat);
    let value = cheat.engine.fresh_value(cheat.state, &name, &ty);
    reply(run, cheat, ty, value)
}

fn sized_uint(run: &mut Run, cheat: &mut Cheat) -> Reply {
    let bits = cheat.size(0, 256)?;
    of_type(run, cheat, DynSolType::Uint(bits))
}

fn sized_int(run: &mut Run, cheat: &mut Cheat) -> Reply {
    let bits = cheat.size(0, 256)?;
    of_type(
        run,
        cheat,
        if bits == 0 {
            DynSolType::Uint(0)
        } else {
            DynSolType::Int(bits)
        },
    )
}

fn between(run: &mut Run, cheat: &mut Cheat) -> Reply {
    let (name, count) = (name(cheat), cheat.arguments.len());
    let value = cheat
        .engine
        .fresh(cheat.state, &name, Interval::unsigned(256));
    let is_between = cheat
        .word(count - 2)
        .le(value)
        .and(value.le(cheat.word(count - 1)));
    cheat.state.assume(is_between);
    reply(run, cheat, DynSolType::Uint(256), Value::Word(value))
}

/// Made of whole words, since these bytes usually become a call's arguments. A length of four more
/// than whole words is taken to begin with a selector.
fn bytes(run: &mut Run, cheat: &mut Cheat) -> Reply {
    let (length, name) = (cheat.size(0, LONGEST_BYTES)?, name(cheat));
    let head = if length % 32 == 4 { 4 } else { 0 };
    let sizes = [head]
        .into_iter()
        .chain(std::iter::repeat_n(32, length / 32))
        .chain([length % 32 - head]);
    let mut data = Data::default();
    for size in sizes.filter(|&size| size > 0) {
        data.push(
            cheat
                .engine
                .fresh(cheat.state, &name, Interval::unsigned(8 * size as u32)),
            size,
        );
    }
    reply(run, cheat, DynSolType::Bytes, Value::Bytes(data))
}

/// Calldata for any one of a contract's functions, or for its fallback.
fn calldata(run: &mut Run, cheat: &mut Cheat) -> Reply {
    let with_views = cheat.types.last() == Some(&DynSolType::Bool)
        && !cheat.word(cheat.types.len() - 1).is_zero();
    let callable = |contract: &Contract| -> Vec<Function> {
        let functions = contract.abi.functions().cloned();
        functions
            .filter(|f| with_views || !matches!(f.state_mutability, View | Pure))
            .collect()
    };
    let contract = match (cheat.text(0), cheat.text(1)) {
        (None, _) => {
            let account = only_account(cheat.state, cheat.word(0))
                .flatten()
                .ok_or("an address that may hold no contract")?;
            cheat.engine.account(account).program.contract.clone()
        }
        (Some(first), second) => {
            let (file, name) = second.map_or((String::new(), first.clone()), |name| (first, name));
            let named = run.test.scene.contracts_named(&ContractName {
                file: &file,
                name: &name,
            });
            let selectors = |contract: &Contract| -> Vec<_> {
                callable(contract).iter().map(Function::selector).collect()
            };
            // Copies of one interface will do. The smallest leaves the most selectors to the fallback.
            let agree = named
                .windows(2)
                .all(|pair| selectors(&pair[0]) == selectors(&pair[1]));
            named
                .into_iter()
                .min_by_key(|contract| contract.abi.functions().count())
                .filter(|_| agree)
                .ok_or(format!(
                    "{name:?}, which names no imported contract or several"
                ))?
        }
    };
    let calls = callable(&contract).into_iter();
    let calls = calls.map(|function| run.arguments(cheat.engine, cheat.state, &function));
    let calls: Vec<_> = calls.collect::<Option<_>>().ok_or("such parameters")?;
    let forms = calls
        .iter()
        .flat_map(|call| call.cases.iter().map(move |&case| (call, case)));
    let choice = run.choice(cheat.engine, cheat.state, forms.clone().count() + 2);
    let mut states = cheat.state.clone().split(&choice);
    let (fallback, empty) = (states.pop().flatten(), states.pop().flatten());
    let mut cases = Vec::new();
    for (state, (call, case)) in states.into_iter().zip(forms) {
        cases.extend(state.and_then(|mut state| {
            let (_, data) = call.encode(cheat.engine, &mut state, case)?;
            Some(Exit { state, data })
        }));
    }
    cases.extend(empty.map(|state| Exit {
        state,
        data: Data::default(),
    }));
    if let Some(mut state) = fallback {
        let (_, data) = run.unlisted_calldata(cheat.engine, &mut state, &contract.abi);
        cases.push(Exit { state, data });
    }
    cases.retain(|case| !case.state.is_dead());
    for Exit { state, data } in &mut cases {
        run.forms
            .selectors
            .insert(data.read(&mut state.facts, Term::from(0), 4));
        std::mem::swap(cheat.state, state);
        *data = reply(run, cheat, DynSolType::Bytes, Value::Bytes(data.clone()))?;
        std::mem::swap(cheat.state, state);
    }
    let mut cases = cases.into_iter();
    let Exit { state, data } = cases.next().ok_or("no function to call")?;
    (*cheat.state, run.forms.others) = (state, cases.collect());
    Ok(data)
}
