//! Finds constructor arguments with which the contract deploys and has something to call.

use std::rc::Rc;

use alloy_dyn_abi::{DynSolType, DynSolValue};
use alloy_json_abi::StateMutability;
use alloy_primitives::{Address, Bytes, U256};
use proviso_evm::chain::{Chain, Receipt, Transaction};
use proviso_project::Bytecode;
use proviso_smt::to_word;

use super::generate::Generator;
use super::values::leaves;
use super::world::{self, ADMIN, ALICE, BOB, STAND_INS};
use super::{Lab, Reading, State};
use crate::model::inputs_of;

const ATTEMPTS: usize = 400;
/// Tried in turn for every number at once: a cap or a supply, a duration, a fee or a count.
const ROUND_NUMBERS: [u128; 6] = [10u128.pow(24), 100, 7 * 86_400, 10u128.pow(17), 18, 1];
const MAX_DEPLOYMENTS: usize = 3;

#[derive(Clone, Debug)]
pub struct Deployment {
    pub arguments: Vec<DynSolValue>,
    pub value: U256,
    pub state: Rc<State>,
    /// A slot that the constructor set, and that is empty again, as it would be behind a proxy.
    pub cleared: Option<U256>,
}

impl Deployment {
    /// What a proxy starts from, if the constructor set one slot and may only have locked the initialiser.
    pub(super) fn behind_proxy(&self, lab: &Lab) -> Option<Self> {
        let slots = self
            .state
            .chain
            .slots(lab.address)
            .filter(|slots| slots.len() == 1)?;
        let (slot, mut chain) = (*slots.keys().next()?, self.state.chain.clone());
        chain.store(lab.address, slot, U256::ZERO);
        Some(Self {
            state: State::new(chain),
            cleared: Some(slot),
            ..self.clone()
        })
    }
}

impl Lab<'_> {
    /// A few deployments with different numbers, or none if the constructor always reverts.
    pub(super) fn deployments(&self, generator: &mut Generator) -> Vec<Deployment> {
        let contract = self.model.contract;
        let params = contract
            .abi
            .constructor
            .as_ref()
            .map_or(&[][..], |constructor| &constructor.inputs);
        let inputs = inputs_of(params, &contract.name).unwrap_or_default();
        let mut genesis = world::genesis(&mut self.machine.borrow_mut());
        for (index, library) in self.model.libraries.iter().enumerate() {
            genesis.set_code(world::library(index), self.linked(&library.runtime).into());
        }
        let mut found: Vec<Deployment> = Vec::new();
        for attempt in 0..ATTEMPTS {
            let mut arguments: Vec<DynSolValue> = inputs
                .iter()
                .map(|input| generator.plain(&input.ty, 1 + attempt % 2))
                .collect();
            let mut stand_ins = STAND_INS.into_iter().cycle();
            for leaf in leaves(&mut arguments) {
                match leaf {
                    DynSolValue::Address(address) => {
                        *address = stand_ins.next().unwrap_or_default()
                    }
                    DynSolValue::Uint(number, bits) => {
                        *number = generator.setting(ROUND_NUMBERS.get(attempt).copied(), *bits)
                    }
                    _ => {}
                }
            }
            let is_contract =
                |index: usize| inputs[index].is_contract || inputs[index].ty == DynSolType::Bool;
            let Some(deployment) = self.with_roles(&genesis, arguments, is_contract) else {
                continue;
            };
            if found
                .iter()
                .all(|known| known.arguments != deployment.arguments)
            {
                found.push(deployment);
            }
            if found.len() == MAX_DEPLOYMENTS || attempt >= ROUND_NUMBERS.len() {
                break;
            }
        }
        found
    }

    /// Deploys with stand-ins for every address, and again with users for those that are never called.
    fn with_roles(
        &self,
        genesis: &Chain,
        arguments: Vec<DynSolValue>,
        is_contract: impl Fn(usize) -> bool,
    ) -> Option<Deployment> {
        let (deployment, receipt) = self.deploy(genesis, arguments)?;
        let reading = Reading::of_state(self, &deployment.state);
        let stored = self
            .model
            .callees()
            .flat_map(|callee| proviso_smt::Term::cone([callee]));
        let called: Vec<Address> = (stored.filter_map(|part| reading.value(part)))
            .map(|address| Address::from_word(to_word(&address).into()))
            .chain(receipt.calls.iter().map(|call| call.to))
            .collect();
        let cast = |mut users: Box<dyn Iterator<Item = Address>>| {
            let mut arguments = deployment.arguments.clone();
            let roles = arguments
                .iter_mut()
                .enumerate()
                .filter(|(index, _)| !is_contract(*index));
            for leaf in roles.flat_map(|(_, argument)| leaves(std::slice::from_mut(argument))) {
                if let DynSolValue::Address(address) = leaf
                    && !called.contains(address)
                {
                    *address = users.next().unwrap_or(*address);
                }
            }
            Some(self.deploy(genesis, arguments)?.0)
        };
        let with_users = cast(Box::new(std::iter::repeat(ADMIN)))
            .or_else(|| cast(Box::new([ADMIN, ALICE, BOB].into_iter())));
        with_users.or(Some(deployment))
    }

    fn deploy(
        &self,
        genesis: &Chain,
        arguments: Vec<DynSolValue>,
    ) -> Option<(Deployment, Receipt)> {
        let encoded = DynSolValue::Tuple(arguments.clone()).abi_encode_params();
        let data: Bytes = [self.linked(&self.model.contract.creation), encoded]
            .concat()
            .into();
        let constructor = self.model.contract.abi.constructor.as_ref();
        let is_payable =
            constructor.is_some_and(|it| it.state_mutability == StateMutability::Payable);
        let values = [0, 10u128.pow(18), 10u128.pow(25)].map(U256::from);
        let mut values = values.into_iter().take(if is_payable { 3 } else { 1 });
        values.find_map(|value| {
            let mut chain = genesis.clone();
            let creation = Transaction {
                from: ADMIN,
                to: None,
                value,
                data: data.clone(),
            };
            let receipt = self.machine.borrow_mut().run(&mut chain, &creation);
            self.slots.borrow_mut().learn(&receipt.preimages);
            let deployment = Deployment {
                arguments: arguments.clone(),
                value,
                state: State::new(chain),
                cleared: None,
            };
            receipt.success.then_some((deployment, receipt))
        })
    }

    fn linked(&self, code: &Bytecode) -> Vec<u8> {
        let mut bytes = code.bytes.to_vec();
        for reference in &code.libraries {
            let is_it = |library: &std::sync::Arc<proviso_project::Contract>| {
                library.name == reference.name && library.source == reference.source
            };
            let Some(index) = self.model.libraries.iter().position(is_it) else {
                continue;
            };
            for &offset in &reference.offsets {
                bytes[offset..offset + 20].copy_from_slice(&world::library(index)[..]);
            }
        }
        bytes
    }
}
