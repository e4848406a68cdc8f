//! The instructions that read or change the world outside a call frame.

use std::rc::Rc;

use proviso_smt::{Interval, Term};
use revm::bytecode::opcode::*;

use crate::calls::Context;
use crate::{Cell, Engine, Host, Scope, State};

/// The transaction and block around a call.
#[derive(Clone, Debug)]
pub struct Environment {
    pub origin: Term,
    pub gas_price: Term,
    pub coinbase: Term,
    pub timestamp: Term,
    pub number: Term,
    pub prevrandao: Term,
    pub gas_limit: Term,
    pub chain_id: Term,
    pub base_fee: Term,
    pub blob_base_fee: Term,
}

/// Why an instruction cannot simply go on.
pub(crate) enum Stop {
    /// An exceptional halt, which reverts with no data.
    Fault,
    Unsupported(String),
    /// It can run once it is known whether this holds.
    Split(Term),
}

impl Engine {
    /// A new unknown transaction and block, on the one unknown chain.
    pub fn fresh_environment(&mut self, state: &State, name: &str) -> Rc<Environment> {
        let chain_id = self
            .constant_unknown("block.chainid", Interval::unsigned(256))
            .apply(&[]);
        let mut field = |field: &str, bits| {
            self.fresh(state, &format!("{name}.{field}"), Interval::unsigned(bits))
        };
        Rc::new(Environment {
            origin: field("tx.origin", 160),
            gas_price: field("tx.gasprice", 256),
            coinbase: field("block.coinbase", 160),
            timestamp: field("block.timestamp", 256),
            number: field("block.number", 256),
            prevrandao: field("block.prevrandao", 256),
            gas_limit: field("block.gaslimit", 256),
            chain_id,
            base_fee: field("block.basefee", 256),
            blob_base_fee: field("block.blobbasefee", 256),
        })
    }

    /// Runs an instruction for which [`is_environmental`] holds. `used_bits` tells which bits of a
    /// loaded word the code goes on to use.
    pub(crate) fn environmental(
        &mut self,
        host: &mut dyn Host,
        state: &mut State,
        context: &Context,
        opcode: u8,
        operands: &[Term],
        used_bits: &dyn Fn() -> alloy_primitives::U256,
    ) -> Result<Option<Term>, Stop> {
        let message = &context.message;
        let environment = &message.environment;
        if message.is_static && matches!(opcode, SSTORE | TSTORE | LOG0..=LOG4) {
            return Err(Stop::Fault);
        }
        let unknown = |engine: &Engine, name, arguments: &[Term]| {
            engine
                .constant_unknown(name, Interval::unsigned(256))
                .apply(arguments)
        };
        let mut account = || state.facts.bits(operands[0], 0, 160);
        let scope = match opcode {
            TLOAD | TSTORE => Scope::Transient(context.storage),
            _ => Scope::Storage(context.storage),
        };
        let result = match opcode {
            ADDRESS => Some(message.address),
            CALLER => Some(message.caller),
            CALLVALUE => Some(message.value),
            ORIGIN => Some(environment.origin),
            GASPRICE => Some(environment.gas_price),
            COINBASE => Some(environment.coinbase),
            TIMESTAMP => Some(environment.timestamp),
            NUMBER => Some(environment.number),
            DIFFICULTY => Some(environment.prevrandao),
            GASLIMIT => Some(environment.gas_limit),
            CHAINID => Some(environment.chain_id),
            BASEFEE => Some(environment.base_fee),
            BLOBBASEFEE => Some(environment.blob_base_fee),
            GAS => Some(self.fresh(state, "gas", Interval::unsigned(256))),
            BLOCKHASH => Some(unknown(
                self,
                "blockhash",
                &[environment.number, operands[0]],
            )),
            BLOBHASH => Some(self.fresh(state, "blobhash", Interval::unsigned(256))),
            SELFBALANCE => Some(state.balance(message.address)),
            BALANCE | EXTCODESIZE | EXTCODEHASH => {
                let account = account();
                Some(match opcode {
                    BALANCE => state.balance(account),
                    EXTCODESIZE => state.code_size(account),
                    _ => unknown(self, "codehash", &[account, state.code_size(account)]),
                })
            }
            SLOAD | TLOAD => Some(self.load(host, state, scope, operands[0], used_bits)?),
            SSTORE | TSTORE => self
                .store(host, state, scope, operands[0], operands[1])
                .map(|()| None)?,
            _ => None,
        };
        let result = host
            .replace_result(self, state, opcode, operands)
            .or(result);
        let values: Vec<Term> = operands.iter().copied().chain(result).collect();
        host.instruction(self, state, message, opcode, &values);
        Ok(result)
    }
}

/// Instructions that the frame runs itself, but that the host is told of first.
pub(crate) fn is_observed(opcode: u8) -> bool {
    matches!(
        opcode,
        CODESIZE | CODECOPY | REVERT | INVALID | SELFDESTRUCT
    )
}

pub(crate) fn is_environmental(opcode: u8) -> bool {
    matches!(
        opcode,
        ADDRESS..=CALLVALUE
            | GASPRICE
            | EXTCODESIZE
            | EXTCODEHASH..=BLOBBASEFEE
            | SLOAD
            | SSTORE
            | GAS
            | TLOAD
            | TSTORE
            | LOG0..=LOG4
    )
}

impl State {
    pub fn balance_cell() -> Cell {
        Cell::new("nativeBalances", Interval::unsigned(256))
    }

    pub fn balance(&mut self, address: Term) -> Term {
        self.read(Scope::Balances, &Self::balance_cell(), &[address])
    }

    pub fn set_balance(&mut self, address: Term, balance: Term) {
        self.write(Scope::Balances, &Self::balance_cell(), &[address], balance);
    }

    pub fn code_size(&mut self, address: Term) -> Term {
        self.read(Scope::Code, &code_size_cell(), &[address])
    }

    pub fn set_code_size(&mut self, address: Term, size: usize) {
        self.write(Scope::Code, &code_size_cell(), &[address], Term::from(size));
    }
}

fn code_size_cell() -> Cell {
    Cell::new("nativeCodesize", Interval::unsigned(32))
}
