//! Code read as data, with what deployment filled in.

use std::ops::Range;

use proviso_smt::Term;

use crate::environment::Stop;
use crate::program::{Blank, Code};
use crate::{AccountId, Data, Engine, Host, State};

impl Engine {
    /// What an account holds once it is deployed.
    pub fn runtime_code(&mut self, state: &mut State, account: AccountId) -> Data {
        let program = self.account(account).program.clone();
        let mut data = Data::from(program.runtime.bytes.clone());
        self.fill_blanks(state, account, &program.runtime, 0..usize::MAX, &mut data);
        data
    }

    /// Writes over `data`, which begins with the code, each blank that overlaps the wanted bytes.
    pub(crate) fn fill_blanks(
        &mut self,
        state: &mut State,
        owner: AccountId,
        code: &Code,
        wanted: Range<usize>,
        data: &mut Data,
    ) {
        for (&at, blank) in &code.blanks {
            if at < wanted.end && wanted.start < at + blank.size() {
                let value = self.fill_blank(state, owner, blank);
                data.buffer.write(Term::from(at), blank.size(), value);
            }
        }
    }

    /// The word that deployment put into a blank of an account's code.
    pub(crate) fn fill_blank(
        &mut self,
        state: &mut State,
        owner: AccountId,
        blank: &Blank,
    ) -> Term {
        match blank {
            Blank::Immutable(index) => self.immutable_word(state, owner, *index),
            Blank::Library { source, name } => {
                let library = self.accounts.iter().find(|account| {
                    let contract = &account.program.contract;
                    (&contract.source, &contract.name) == (source, name)
                });
                library.map(|library| library.address).unwrap_or_else(|| {
                    let range = proviso_smt::Interval::unsigned(160);
                    self.constant_unknown(&format!("library {name}"), range)
                        .apply(&[])
                })
            }
        }
    }

    /// The source of an `EXTCODECOPY` with this first operand.
    pub(crate) fn external_code(
        &mut self,
        host: &mut dyn Host,
        state: &mut State,
        operand: Term,
    ) -> Result<Data, Stop> {
        let address = state.facts.bits(operand, 0, 160);
        host.code(self, state, address)
            .ok_or_else(|| Stop::Unsupported("the EXTCODECOPY instruction".into()))
    }
}

impl Blank {
    pub(crate) fn size(&self) -> usize {
        match self {
            Blank::Immutable(_) => 32,
            Blank::Library { .. } => 20,
        }
    }
}
