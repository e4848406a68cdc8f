//! `vm.addr` and `vm.sign`. In a proof they are unknown functions; a replay uses the real curve.

use alloy_primitives::{Address, U256, uint};
use k256::ecdsa::SigningKey;
use proviso_evm::Data;
use proviso_smt::{Interval, Term, ones};

use super::{Cheat, Handler, Reply};
use crate::run::{Run, address_term};

const CURVE_ORDER: U256 =
    uint!(0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141_U256);
const INVALID_KEY: &str = "a key that is not valid";

pub(super) const CHEATS: &[(&str, Handler)] = &[
    ("addr(uint256)", |run, cheat| {
        Ok(Data::of_words([address_of(run, cheat)?]))
    }),
    ("sign(uint256,bytes32)", sign),
];

fn signing_key(key: Term) -> Option<SigningKey> {
    SigningKey::from_slice(&key.as_word()?.to_be_bytes::<32>()).ok()
}

/// `None` unless the key is a valid constant.
pub(crate) fn real_address(key: Term) -> Option<Term> {
    let public = signing_key(key)?.verifying_key().to_encoded_point(false);
    Some(address_term(Address::from_raw_public_key(
        &public.as_bytes()[1..],
    )))
}

fn address_of(run: &mut Run, cheat: &mut Cheat) -> Result<Term, String> {
    let key = cheat.state.facts.pinned(cheat.word(0));
    if key.is_int_constant() {
        return real_address(key).ok_or(INVALID_KEY.into());
    }
    let engine = &mut *cheat.engine;
    let address = engine
        .constant_unknown("address of key", Interval::new(1 << 16, ones(160)))
        .apply(&[key]);
    let inverse = engine.constant_unknown("key of address", Interval::unsigned(256));
    engine.assumes("unknown keys are valid, and have different addresses that are at least 2^16");
    let is_valid = Term::from(0).lt(key).and(key.lt(Term::word(CURVE_ORDER)));
    cheat
        .state
        .assume(is_valid.and(inverse.apply(&[address]).equals(key)));
    run.unknown_keys.push((key, address));
    Ok(address)
}

fn sign(run: &mut Run, cheat: &mut Cheat) -> Reply {
    let (signer, key, digest) = (address_of(run, cheat)?, cheat.word(0), cheat.word(1));
    if cheat.engine.is_replay() {
        run.has_signed = true;
        return real_signature(key, digest).ok_or(INVALID_KEY.into());
    }
    let engine = &mut *cheat.engine;
    let parts = [
        ("v", Interval::new(27, 28)),
        (
            "r",
            Interval::new(1, proviso_smt::from_word(CURVE_ORDER) - 1),
        ),
        (
            "s",
            Interval::new(1, proviso_smt::from_word(CURVE_ORDER >> 1)),
        ),
    ];
    let [v, r, s] = parts.map(|(name, range)| {
        let part = engine.constant_unknown(&format!("signature {name}"), range);
        part.apply(&[key, digest])
    });
    let recovered = engine.recover_signer([digest, v, r, s]);
    let signed = engine.constant_unknown("digest of signature", Interval::unsigned(256));
    engine.assumes(
        "vm.sign gives a signature that recovers to the signer, and no other digest gets the same",
    );
    cheat.state.assume(
        recovered
            .equals(signer)
            .and(signed.apply(&[key, r, s]).equals(digest)),
    );
    Ok(Data::of_words([v, r, s]))
}

fn real_signature(key: Term, digest: Term) -> Option<Data> {
    let digest = digest.as_word()?.to_be_bytes::<32>();
    let (signature, parity) = signing_key(key)?.sign_prehash_recoverable(&digest).ok()?;
    let (r, s) = signature.split_bytes();
    let [r, s] = [r, s].map(|part| Term::word(U256::from_be_slice(&part)));
    Some(Data::of_words([Term::int(27 + parity.to_byte()), r, s]))
}
