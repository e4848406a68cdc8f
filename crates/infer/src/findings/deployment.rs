//! The lines of a finding's test that bring the chain to where the search began.

use alloy_dyn_abi::DynSolValue;
use alloy_primitives::{B256, U256};
use proviso_evm::chain::DEFAULT_SENDER;

use super::foundry::{account, encoded, quoted};
use crate::fuzz::cast::{SENDER_NONCE, Setup};
use crate::fuzz::{Deployment, Lab, world};
use proviso_project::Contract;

#[derive(Default)]
pub struct Start {
    pub imports: Vec<String>,
    pub lines: Vec<String>,
}

impl Start {
    pub fn new(lab: &Lab, deployment: &Deployment) -> Self {
        let mut start = Self::default();
        match &lab.cast.setup {
            Some(setup) => start.set_up(setup, deployment),
            None => start.deploy(lab, deployment),
        }
        start
    }

    /// An expression that deploys a contract, which is imported under a name that clashes with nothing.
    fn create(
        &mut self,
        contract: &Contract,
        name: &str,
        by: &str,
        value: U256,
        arguments: &[DynSolValue],
    ) -> String {
        let source = quoted(&contract.source);
        self.imports.push(format!(
            "import {{{} as {name}}} from {source};",
            contract.name
        ));
        format!(
            "deploy({by}, {value}, type({name}).creationCode, {})",
            encoded(arguments)
        )
    }

    fn deploy(&mut self, lab: &Lab, deployment: &Deployment) {
        for (index, it) in deployment.companions.iter().enumerate() {
            let (contract, name) = (&lab.model.links[it.link].contract, format!("Linked{index}"));
            let creation = self.create(contract, &name, "target", U256::ZERO, &it.arguments);
            self.lines.push(format!("{creation};"));
        }
        let is_linked = !deployment.companions.is_empty();
        self.lines
            .extend(is_linked.then(|| "vm.setNonceUnsafe(target, 0);".into()));
        let creation = self.create(
            lab.model.contract,
            "Target",
            "admin",
            deployment.value,
            &deployment.arguments,
        );
        self.lines.push(format!("target = {creation};"));
        let etch = "vm.etch(admin, type(StandIn).runtimeCode);";
        self.lines
            .extend(deployment.calls_admin.then(|| etch.into()));
        let cleared = deployment.cleared.map(B256::from);
        self.lines.extend(
            cleared.map(|slot| format!("vm.store(target, {slot}, 0); // As behind a proxy.")),
        );
    }

    fn set_up(&mut self, setup: &Setup, deployment: &Deployment) {
        let creation = self.create(&setup.contract, "SetUp", "admin", U256::ZERO, &[]);
        let lines = &mut self.lines;
        let variable = |(name, value): &(String, String)| {
            format!("vm.setEnv({}, {});", quoted(name), quoted(value))
        };
        lines.extend(setup.variables.iter().map(variable));
        lines.push(format!(
            "vm.setNonceUnsafe({DEFAULT_SENDER}, {SENDER_NONCE});"
        ));
        lines
            .extend([DEFAULT_SENDER, world::contract()].map(|it| format!("vm.deal({it}, ETHER);")));
        lines.push(format!("SetUp setUp = SetUp(payable({creation}));"));
        lines.extend(setup.entries.iter().map(|entry| format!("setUp.{entry};")));
        lines.push(
            "require(target.code.length > 0, \"the set-up has changed; run Proviso again\");"
                .into(),
        );
        lines.push(format!("time = {};", deployment.state.chain.time));
        lines.push("wait(0);".into());
        for gift in &deployment.gifts {
            let (token, user) = (account(gift.token), account(gift.user));
            let slot = gift.slot.map(B256::from);
            lines.extend(slot.map(|slot| format!("vm.store({token}, {slot}, bytes32(TOKENS));")));
            lines.push(format!(
                "tokenCall({user}, {token}, \"approve(address,uint256)\", ~uint256(0));"
            ));
        }
    }
}
