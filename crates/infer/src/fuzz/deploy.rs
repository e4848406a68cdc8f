//! Finds constructor arguments with which the contract deploys and has something to call.

use std::rc::Rc;

use alloy_dyn_abi::{DynSolType, DynSolValue};
use alloy_json_abi::StateMutability;
use alloy_primitives::{Address, Bytes, U256};
use proviso_evm::chain::{Chain, Receipt, Transaction};
use proviso_project::{Bytecode, Contract};
use proviso_smt::{Term, to_word};

use super::cast::{Gift, Setup};
use super::generate::Generator;
use super::values::leaves;
use super::world::{self, ADMIN, ALICE, BOB, STAND_INS, TOKEN_BITS};
use super::{Lab, Reading, State};
use crate::model::{Input, inputs_of};

const ATTEMPTS: usize = 400;
/// Tried in turn for every number at once: a cap or a supply, a duration, a fee or a count.
const ROUND_NUMBERS: [u128; 6] = [10u128.pow(24), 100, 7 * 86_400, 10u128.pow(17), 18, 1];
const MAX_DEPLOYMENTS: usize = 3;

/// One of the project's contracts, deployed for the one under test as if by it.
#[derive(Clone, Debug)]
pub struct Companion {
    pub link: usize,
    pub arguments: Vec<DynSolValue>,
}

#[derive(Clone, Debug, Default)]
pub struct Deployment {
    pub companions: Vec<Companion>,
    pub gifts: Vec<Gift>,
    /// Whether the contract calls its deployer, as a pool does its factory, so that a stand-in is there.
    pub calls_admin: bool,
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

fn constructor_inputs(contract: &Contract) -> Vec<Input> {
    let constructor = contract.abi.constructor.as_ref();
    let params = constructor.map_or(&[][..], |constructor| &constructor.inputs);
    inputs_of(params, &contract.name).unwrap_or_default()
}

impl Lab<'_> {
    /// A few deployments with different numbers, or none if the constructor always reverts.
    pub(super) fn deployments(&self, generator: &mut Generator) -> Vec<Deployment> {
        if let Some(setup) = &self.cast.setup {
            return vec![self.after_setup(setup)];
        }
        let inputs = constructor_inputs(self.model.contract);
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
        let wired = found
            .iter()
            .filter_map(|it| self.with_companions(&genesis, it, generator));
        [wired.collect(), found].concat()
    }

    fn address_in(&self, state: &Rc<State>, term: Term) -> Option<Address> {
        let value = Reading::of_state(self, state).value(term)?;
        Some(Address::from_word(to_word(&value).into()))
    }

    fn after_setup(&self, setup: &Setup) -> Deployment {
        self.slots.borrow_mut().learn(&setup.preimages);
        let (mut chain, state) = (setup.chain.clone(), State::new(setup.chain.clone()));
        let gifts = self
            .cast
            .gifts(self.model, |term| self.address_in(&state, term));
        let approval = vec![self.address.into(), U256::MAX.into()];
        let approval = world::calldata("approve(address,uint256)", approval);
        for gift in &gifts {
            if let Some(slot) = gift.slot {
                chain.store(gift.token, slot, U256::ONE << TOKEN_BITS);
            }
            self.run(
                &mut chain,
                gift.user,
                gift.token,
                U256::ZERO,
                approval.clone(),
            );
        }
        Deployment {
            gifts,
            state: State::new(chain),
            ..Deployment::default()
        }
    }

    /// The same deployment with the real contract for each link that the constructor is given. Such a
    /// contract gets the one under test as its deployer and for every address, which gives it every role.
    fn with_companions(
        &self,
        genesis: &Chain,
        plain: &Deployment,
        generator: &mut Generator,
    ) -> Option<Deployment> {
        let (mut chain, mut arguments) = (genesis.clone(), plain.arguments.clone());
        let mut companions = Vec::new();
        for (index, link) in self.model.links.iter().enumerate() {
            let stand_in = self.address_in(&plain.state, link.holder)?.into();
            let Some(place) = leaves(&mut arguments)
                .into_iter()
                .find(|it| **it == stand_in)
            else {
                continue;
            };
            let inputs = constructor_inputs(&link.contract).into_iter();
            let mut own: Vec<DynSolValue> = inputs.map(|it| generator.plain(&it.ty, 1)).collect();
            for leaf in leaves(&mut own) {
                match leaf {
                    DynSolValue::Address(address) => *address = self.address,
                    DynSolValue::Uint(number, ..=8) => *number = U256::from(18),
                    _ => {}
                }
            }
            let encoded = DynSolValue::Tuple(own.clone()).abi_encode_params();
            let creation = Transaction {
                from: self.address,
                data: [&link.contract.creation.bytes[..], &encoded]
                    .concat()
                    .into(),
                ..Transaction::default()
            };
            *place = self
                .machine
                .borrow_mut()
                .run(&mut chain, &creation)
                .created?
                .into();
            companions.push(Companion {
                link: index,
                arguments: own,
            });
        }
        chain.set_nonce(self.address, 0);
        let (deployment, _) = companions
            .first()
            .and_then(|_| self.deploy(&chain, arguments))?;
        Some(Deployment {
            companions,
            ..deployment
        })
    }

    /// Deploys with stand-ins for every address, and again with users for those that are never called.
    fn with_roles(
        &self,
        genesis: &Chain,
        arguments: Vec<DynSolValue>,
        is_contract: impl Fn(usize) -> bool,
    ) -> Option<Deployment> {
        let (deployment, receipt) = self.deploy(genesis, arguments)?;
        let stored = self.model.callees().flat_map(|callee| Term::cone([callee]));
        let called: Vec<Address> = (stored
            .filter_map(|part| self.address_in(&deployment.state, part)))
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
        let mut deployment = with_users.unwrap_or(deployment);
        let callouts = self
            .model
            .methods
            .iter()
            .flat_map(|it| &it.behaviour.callouts);
        let mut services = callouts.filter(|it| it.selector.is_some());
        if services.any(|it| self.address_in(&deployment.state, it.target) == Some(ADMIN)) {
            let mut chain = deployment.state.chain.clone();
            chain.set_code(ADMIN, chain.code(STAND_INS[0]).to_vec().into());
            (deployment.state, deployment.calls_admin) = (State::new(chain), true);
        }
        Some(deployment)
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
                ..Deployment::default()
            };
            receipt.success.then_some((deployment, receipt))
        })
    }

    fn linked(&self, code: &Bytecode) -> Vec<u8> {
        let mut bytes = code.bytes.to_vec();
        for reference in &code.libraries {
            let is_it = |library: &std::sync::Arc<Contract>| {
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
