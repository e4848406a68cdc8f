//! A contract's code, with the analyses that all runs of it share.

use std::sync::{Arc, Mutex, PoisonError};

use alloy_primitives::{Bytes, U256};
use proviso_project::Contract;
use proviso_smt::{Facts, Term};
use revm::bytecode::opcode::{JUMPDEST, PUSH0, PUSH32, STOP};
use rustc_hash::FxHashMap;

use crate::Data;
use crate::flow::{Flow, Root};
use crate::storage::FoldedSlots;

/// Make one for each contract, and share it between threads.
pub struct Program {
    pub contract: Arc<Contract>,
    pub(crate) creation: Code,
    pub(crate) runtime: Code,
    pub(crate) folded: FoldedSlots,
}

impl Program {
    pub fn new(contract: Arc<Contract>) -> Arc<Self> {
        let mut runtime = Code::new(&contract.runtime);
        for (index, immutable) in contract.immutables.iter().enumerate() {
            runtime.blanks.extend(
                immutable
                    .offsets
                    .iter()
                    .map(|&at| (at, Blank::Immutable(index))),
            );
        }
        let creation = Code::new(&contract.creation);
        Arc::new(Self {
            contract,
            creation,
            runtime,
            folded: FoldedSlots::default(),
        })
    }

    /// Whether the code is the contract's, apart from its immutables and libraries.
    pub fn is_runtime(&self, facts: &mut Facts, code: &Data) -> bool {
        let bytes = &self.runtime.bytes;
        let blanks = self
            .runtime
            .blanks
            .iter()
            .map(|(&at, blank)| (at, blank.size()));
        let mut blanks: Vec<(usize, usize)> = blanks.chain([(bytes.len(), 0)]).collect();
        blanks.sort_unstable();
        let mut start = 0;
        facts.pinned(code.length()).as_usize() == Some(bytes.len())
            && blanks.into_iter().all(|(at, size)| {
                let from = std::mem::replace(&mut start, at + size);
                let part = code.slice(Term::from(from), Term::from(at - from));
                part.to_bytes(facts)
                    .is_some_and(|part| part == bytes[from..at])
            })
    }
}

/// A pushed value that is filled in at deployment.
#[derive(Clone)]
pub(crate) enum Blank {
    Immutable(usize),
    Library { source: String, name: String },
}

pub(crate) struct Code {
    pub(crate) bytes: Bytes,
    /// By the position of the pushed bytes.
    pub(crate) blanks: FxHashMap<usize, Blank>,
    destinations: Vec<bool>,
    flows: Mutex<FxHashMap<Root, Arc<Flow>>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    pub(crate) opcode: u8,
    /// For a push, unless it is a blank.
    pub(crate) pushed: Option<U256>,
    pub(crate) next: usize,
}

impl Code {
    fn new(bytecode: &proviso_project::Bytecode) -> Self {
        let mut blanks = FxHashMap::default();
        for library in &bytecode.libraries {
            let blank = Blank::Library {
                source: library.source.clone(),
                name: library.name.clone(),
            };
            blanks.extend(library.offsets.iter().map(|&at| (at, blank.clone())));
        }
        let bytes = bytecode.bytes.clone();
        let mut code = Self {
            bytes,
            blanks,
            destinations: Vec::new(),
            flows: Mutex::default(),
        };
        let mut destinations = vec![false; code.bytes.len()];
        code.instructions()
            .for_each(|(pc, instruction)| destinations[pc] = instruction.opcode == JUMPDEST);
        code.destinations = destinations;
        code
    }

    pub(crate) fn at(&self, pc: usize) -> Instruction {
        let opcode = self.bytes.get(pc).copied().unwrap_or(STOP);
        if !(PUSH0..=PUSH32).contains(&opcode) {
            return Instruction {
                opcode,
                pushed: None,
                next: pc + 1,
            };
        }
        let size = usize::from(opcode - PUSH0);
        let present = &self.bytes[pc + 1..self.bytes.len().min(pc + 1 + size)];
        let value = U256::from_be_slice(present) << (8 * (size - present.len()));
        let is_blank = size >= 20 && self.blanks.contains_key(&(pc + 1));
        Instruction {
            opcode,
            pushed: (!is_blank).then_some(value),
            next: pc + 1 + size,
        }
    }

    pub(crate) fn instructions(&self) -> impl Iterator<Item = (usize, Instruction)> {
        let first = (0, self.at(0));
        std::iter::successors(Some(first), |(_, last)| {
            Some((last.next, self.at(last.next)))
        })
        .take_while(|&(pc, _)| pc < self.bytes.len())
    }

    /// The position, if a jump may go there.
    pub(crate) fn destination(&self, target: U256) -> Option<usize> {
        usize::try_from(target)
            .ok()
            .filter(|&pc| self.destinations.get(pc) == Some(&true))
    }

    pub(crate) fn flow(&self, root: Root) -> Arc<Flow> {
        let mut flows = self.flows.lock().unwrap_or_else(PoisonError::into_inner);
        flows
            .entry(root)
            .or_insert_with_key(|root| Arc::new(Flow::explore(self, root)))
            .clone()
    }
}
