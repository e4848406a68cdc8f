//! Runs a Foundry `setUp` or deploy script on revm, with the cheatcodes that such code uses.
//!
//! The script is the project's, so it gets no files, no programs and none of the user's variables.

use alloy_dyn_abi::{DynSolType, DynSolValue};
use alloy_primitives::{Address, Bytes, U256, address, hex, keccak256};
use k256::elliptic_curve::sec1::ToEncodedPoint;
use revm::bytecode::{Bytecode, opcode};
use revm::context::JournalTr;
use revm::context_interface::journaled_state::account::JournaledAccountTr;
use revm::handler::MainnetContext;
use revm::interpreter::interpreter_types::{InputsTr, Jumps};
use revm::interpreter::{
    CallInputs, CallOutcome, CallScheme, CreateInputs, CreateOutcome, Gas, InstructionResult,
    Interpreter, InterpreterResult,
};
use revm::{Inspector, MainBuilder};

use super::{Chain, Observer, Receipt, Transaction, context, transact};

const CHEATS: Address = address!("7109709ECfa91a80626fF3989D68f67F5b1DD12D");
/// Who broadcasts when a script names nobody.
pub const DEFAULT_SENDER: Address = address!("1804c8AB1F12E6bbf3894d4083f33e07309d1f38");
const SCRIPT_GAS: u64 = 2_000_000_000;
/// What a script gets when it asks the environment for a private key.
const KEY: u64 = 1;

type Context = MainnetContext<Chain>;
type Reply = Option<Vec<DynSolValue>>;
type Handler = fn(&mut Script, &mut Context, &Cheat) -> Reply;

const HANDLERS: &[(&str, Handler)] = &[
    ("prank(address)", |it, _, cheat| {
        it.act(cheat, cheat.address(0)?)
    }),
    ("prank(address,address)", |it, _, cheat| {
        it.act(cheat, cheat.address(0)?)
    }),
    ("startPrank(address)", |it, _, cheat| {
        it.act(cheat, cheat.address(0)?)
    }),
    ("startPrank(address,address)", |it, _, cheat| {
        it.act(cheat, cheat.address(0)?)
    }),
    ("broadcast()", |it, _, cheat| it.act(cheat, DEFAULT_SENDER)),
    ("broadcast(address)", |it, _, cheat| {
        it.act(cheat, cheat.address(0)?)
    }),
    ("broadcast(uint256)", |it, _, cheat| {
        it.act(cheat, address_of(cheat.word(0)?)?)
    }),
    ("startBroadcast()", |it, _, cheat| {
        it.act(cheat, DEFAULT_SENDER)
    }),
    ("startBroadcast(address)", |it, _, cheat| {
        it.act(cheat, cheat.address(0)?)
    }),
    ("startBroadcast(uint256)", |it, _, cheat| {
        it.act(cheat, address_of(cheat.word(0)?)?)
    }),
    ("stopPrank()", Script::stop),
    ("stopBroadcast()", Script::stop),
    ("addr(uint256)", Script::address_of_key),
    ("rememberKey(uint256)", Script::address_of_key),
    ("computeCreateAddress(address,uint256)", |_, _, cheat| {
        Some(vec![
            cheat
                .address(0)?
                .create(cheat.word(1)?.try_into().ok()?)
                .into(),
        ])
    }),
    ("getNonce(address)", |_, context, cheat| {
        let account = context
            .journaled_state
            .load_account(cheat.address(0)?)
            .ok()?;
        Some(vec![U256::from(account.info.nonce).into()])
    }),
    ("getBlockTimestamp()", |_, context, _| {
        Some(vec![context.block.timestamp.into()])
    }),
    ("getBlockNumber()", |_, context, _| {
        Some(vec![context.block.number.into()])
    }),
    ("label(address,string)", |_, _, _| Some(Vec::new())),
    // The block's number follows its time.
    ("roll(uint256)", |_, _, _| Some(Vec::new())),
    ("warp(uint256)", |_, context, cheat| {
        context.block.timestamp = U256::from(u32::try_from(cheat.word(0)?).ok()?);
        Some(Vec::new())
    }),
    ("deal(address,uint256)", |_, context, cheat| {
        let mut account = context
            .journaled_state
            .load_account_mut(cheat.address(0)?)
            .ok()?;
        account.data.set_balance(cheat.word(1)?);
        Some(Vec::new())
    }),
    ("etch(address,bytes)", |_, context, cheat| {
        let code = Bytecode::new_legacy(cheat.bytes(1)?.into());
        context
            .journaled_state
            .load_account(cheat.address(0)?)
            .ok()?;
        context.journaled_state.set_code(cheat.address(0)?, code);
        Some(Vec::new())
    }),
    ("load(address,bytes32)", |_, context, cheat| {
        let (journal, account) = (&mut context.journaled_state, cheat.address(0)?);
        journal.load_account(account).ok()?;
        Some(vec![
            journal.sload(account, cheat.word(1)?).ok()?.data.into(),
        ])
    }),
    ("store(address,bytes32,bytes32)", |_, context, cheat| {
        let (journal, account) = (&mut context.journaled_state, cheat.address(0)?);
        journal.load_account(account).ok()?;
        journal
            .sstore(account, cheat.word(1)?, cheat.word(2)?)
            .ok()?;
        Some(Vec::new())
    }),
    ("record()", |it, _, _| {
        it.reads = Some(Vec::new());
        Some(Vec::new())
    }),
    ("accesses(address)", |it, _, cheat| {
        let reads = it.reads.iter().flatten();
        let own = reads.filter(|(account, _)| Some(*account) == cheat.address(0));
        let slots = own.map(|(_, slot)| (*slot).into()).collect();
        Some([slots, Vec::new()].map(DynSolValue::Array).into())
    }),
    ("envUint(string)", |it, _, cheat| {
        let name = String::from_utf8(cheat.bytes(0)?).ok()?;
        let words = name.to_ascii_uppercase();
        words
            .split('_')
            .any(|word| matches!(word, "KEY" | "PK"))
            .then_some(())?;
        it.variables.push((name, KEY.to_string()));
        Some(vec![U256::from(KEY).into()])
    }),
    ("envOr(string,uint256)", Script::default_word),
    ("envOr(string,address)", Script::default_word),
    ("envOr(string,bool)", Script::default_word),
    ("envOr(string,bytes32)", Script::default_word),
    ("envOr(string,string)", |_, _, cheat| {
        Some(vec![cheat.bytes(1)?.into()])
    }),
];

pub fn address_of(key: U256) -> Option<Address> {
    let secret = k256::SecretKey::from_slice(&key.to_be_bytes::<32>()).ok()?;
    let public = secret.public_key().to_encoded_point(false);
    Some(Address::from_raw_public_key(&public.as_bytes()[1..]))
}

struct Cheat<'a> {
    signature: &'a str,
    caller: Address,
    depth: usize,
    arguments: &'a [u8],
}

impl Cheat<'_> {
    fn word(&self, index: usize) -> Option<U256> {
        Some(U256::from_be_slice(
            self.arguments.chunks_exact(32).nth(index)?,
        ))
    }

    fn address(&self, index: usize) -> Option<Address> {
        Some(Address::from_word(self.word(index)?.into()))
    }

    fn bytes(&self, index: usize) -> Option<Vec<u8>> {
        let mut types = vec![DynSolType::Uint(256); index];
        types.push(DynSolType::Bytes);
        let values = DynSolType::Tuple(types)
            .abi_decode_params(self.arguments)
            .ok()?;
        Some(values.as_tuple()?.last()?.as_bytes()?.into())
    }
}

/// The calls that one contract makes at one depth come from someone else.
struct Disguise {
    caller: Address,
    depth: usize,
    sender: Address,
    lasts: bool,
    is_broadcast: bool,
}

#[derive(Default)]
pub struct Script {
    /// Everyone that it acted as, in order.
    pub senders: Vec<Address>,
    /// The variables of the environment that it read, with what it was told.
    pub variables: Vec<(String, String)>,
    /// The last cheatcode that was refused, in words.
    pub refused: Option<String>,
    disguise: Option<Disguise>,
    reads: Option<Vec<(Address, U256)>>,
    observer: Observer,
}

impl Script {
    /// Of what a receipt tells on the way, this one has only the hashes.
    pub fn run(&mut self, chain: &mut Chain, transaction: &Transaction) -> Receipt {
        chain.set_code(CHEATS, Bytes::from_static(&[opcode::STOP]));
        let mut evm = context().build_mainnet_with_inspector(&mut *self);
        let ending = transact(&mut evm, chain, transaction, SCRIPT_GAS);
        chain.time = evm.ctx.block.timestamp.saturating_to();
        Receipt {
            preimages: std::mem::take(&mut self.observer).receipt.preimages,
            ..ending
        }
    }

    fn act(&mut self, cheat: &Cheat, sender: Address) -> Reply {
        self.disguise = Some(Disguise {
            caller: cheat.caller,
            depth: cheat.depth,
            sender,
            lasts: cheat.signature.starts_with("start"),
            is_broadcast: cheat.signature.contains("roadcast"),
        });
        self.senders
            .extend((!self.senders.contains(&sender)).then_some(sender));
        Some(Vec::new())
    }

    fn stop(&mut self, _: &mut Context, _: &Cheat) -> Reply {
        self.disguise = None;
        Some(Vec::new())
    }

    fn address_of_key(&mut self, _: &mut Context, cheat: &Cheat) -> Reply {
        Some(vec![address_of(cheat.word(0)?)?.into()])
    }

    fn default_word(&mut self, _: &mut Context, cheat: &Cheat) -> Reply {
        Some(vec![cheat.word(1)?.into()])
    }

    /// Who a call or a creation comes from instead, and whether it is a transaction of theirs.
    fn disguised(&mut self, context: &mut Context, caller: Address) -> Option<(Address, bool)> {
        let depth = context.journaled_state.depth();
        let it = (self.disguise.as_ref()).filter(|it| (it.caller, it.depth) == (caller, depth))?;
        let found = (it.sender, it.is_broadcast);
        self.disguise.take_if(|it| !it.lasts);
        context.journaled_state.load_account(found.0).ok()?;
        Some(found)
    }

    fn answer(&mut self, context: &mut Context, caller: Address, data: &[u8]) -> Option<Bytes> {
        let (selector, arguments) = data.split_at_checked(4)?;
        let is_it = |(signature, _): &&(&str, Handler)| keccak256(signature).starts_with(selector);
        let Some((signature, handler)) = HANDLERS.iter().find(is_it) else {
            self.refused = Some(format!("the cheatcode 0x{}", hex::encode(selector)));
            return None;
        };
        let cheat = Cheat {
            signature,
            caller,
            depth: context.journaled_state.depth(),
            arguments,
        };
        let Some(values) = handler(self, context, &cheat) else {
            self.refused = Some(format!("`{signature}` with those arguments"));
            return None;
        };
        Some(DynSolValue::Tuple(values).abi_encode_params().into())
    }
}

impl Inspector<Context> for Script {
    fn step(&mut self, interpreter: &mut Interpreter, context: &mut Context) {
        match (interpreter.bytecode.opcode(), &mut self.reads) {
            (opcode::KECCAK256, _) => self.observer.step(interpreter, context),
            (opcode::SLOAD, Some(reads)) => {
                let (account, slot) = (
                    interpreter.input.target_address(),
                    interpreter.stack.data().last(),
                );
                reads.extend(slot.map(|slot| (account, *slot)));
            }
            _ => {}
        }
    }

    fn step_end(&mut self, interpreter: &mut Interpreter, context: &mut Context) {
        self.observer.step_end(interpreter, context);
    }

    fn call(&mut self, context: &mut Context, call: &mut CallInputs) -> Option<CallOutcome> {
        if call.target_address == CHEATS {
            let data = call.input.bytes(context);
            let (result, output) = match self.answer(context, call.caller, &data) {
                Some(output) => (InstructionResult::Return, output),
                None => (InstructionResult::Revert, Bytes::new()),
            };
            let gas = Gas::new_with_regular_gas_and_reservoir(call.gas_limit, call.reservoir);
            let result = InterpreterResult::new(result, output, gas);
            return Some(CallOutcome::new(result, call.return_memory_offset.clone()));
        }
        if call.scheme != CallScheme::DelegateCall
            && let Some((sender, is_broadcast)) = self.disguised(context, call.caller)
        {
            call.caller = sender;
            // The addresses of what the sender creates later depend on it.
            if is_broadcast && !call.is_static {
                context
                    .journaled_state
                    .load_account_mut(sender)
                    .ok()?
                    .data
                    .bump_nonce();
            }
        }
        None
    }

    fn create(
        &mut self,
        context: &mut Context,
        creation: &mut CreateInputs,
    ) -> Option<CreateOutcome> {
        creation.set_call(self.disguised(context, creation.caller())?.0);
        None
    }
}
