//! The contracts built into the chain.

use alloy_primitives::Address;
use proviso_smt::{Interval, Term};
use revm::precompile::Precompiles;

use crate::{CallKind, Data, Engine, Message, Outcome, Reverts, State};

const ECRECOVER: usize = 1;
const SHA256: usize = 2;
const RIPEMD160: usize = 3;
const IDENTITY: usize = 4;
const LAST: usize = 9;
const GAS_LIMIT: u64 = 100_000_000;

impl Engine {
    /// The number of the precompile that a message visibly calls.
    pub fn precompile_at(&mut self, state: &State, message: &Message) -> Option<usize> {
        let number = message
            .target
            .as_usize()
            .filter(|&n| n <= LAST && message.kind != CallKind::Create);
        Some(self.choose(state, "precompile", number.unwrap_or(0))).filter(|&number| number != 0)
    }

    /// The signer of a digest, or zero. It is an unknown function, in a replay too.
    pub fn recover_signer(&mut self, [digest, v, r, s]: [Term; 4]) -> Term {
        self.summarised = true;
        let signer = self
            .constant_unknown("ecrecover", Interval::unsigned(160))
            .apply(&[digest, v, r, s]);
        v.is_within(&Interval::new(27, 28))
            .ite(signer, Term::from(0))
    }

    pub fn call_precompile(
        &mut self,
        mut state: State,
        number: usize,
        message: &Message,
    ) -> Outcome {
        let input = &message.data;
        let length = state
            .facts
            .pinned(input.length())
            .as_usize()
            .filter(|&length| length <= 1024);
        let is_constant = input.to_bytes(&mut state.facts).is_some();
        // A replay must keep to the proof's model of the function, since it cannot invert a real one.
        let model = if is_constant {
            0
        } else {
            1 + usize::from(length.is_some())
        };
        let output = match (number, self.choose(&state, "precompile model", model)) {
            (IDENTITY, _) => input.clone(),
            (ECRECOVER, 1..) => {
                let signer =
                    self.recover_signer([0, 32, 64, 96].map(|at| input.word(&mut state.facts, at)));
                let size = signer
                    .equals(Term::from(0))
                    .ite(Term::from(0), Term::from(32));
                Data::of_words([signer]).slice(Term::from(0), size)
            }
            (_, 0) => return self.call_real_precompile(state, number, message),
            (SHA256 | RIPEMD160, 2) => {
                self.summarised = true;
                let (length, bits) = (
                    length.unwrap_or(0),
                    if number == SHA256 { 256 } else { 160 },
                );
                let name = format!("precompile {number} of {length} bytes");
                let digest = self.constant_unknown(&name, Interval::unsigned(bits));
                Data::of_words([digest.apply(&input.words(&mut state.facts, length))])
            }
            _ => return self.reply(state, message, |_, _| {}),
        };
        self.with_value(state, message, Reverts::Keep, |_, state| {
            Outcome::returning(state, output)
        })
    }

    /// Runs the chain's own code, which needs constant input.
    pub fn call_real_precompile(
        &mut self,
        mut state: State,
        number: usize,
        message: &Message,
    ) -> Outcome {
        let output = message.data.to_bytes(&mut state.facts).and_then(|input| {
            let precompile = Precompiles::cancun().get(&Address::with_last_byte(number as u8))?;
            let output = precompile.execute(&input, GAS_LIMIT, 0).ok()?;
            output.is_success().then_some(output.bytes)
        });
        self.with_value(state, message, Reverts::Keep, |_, state| match output {
            Some(bytes) => Outcome::returning(state, bytes.into()),
            None => Outcome::reverting(state, Data::default()),
        })
    }
}
