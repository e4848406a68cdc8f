//! `vm.addr` and `vm.sign`. In a proof they are unknown functions; a replay uses the real curve.

use alloy_primitives::{Address, U256, uint};
use k256::Scalar;
use k256::ecdsa::SigningKey;
use k256::ecdsa::hazmat::SignPrimitive;
use k256::sha2::Sha256;
use proviso_evm::Data;
use proviso_smt::{Interval, Model, Term, ones};

use super::{Cheat, Handler, Reply};
use crate::run::{Run, address_term};

const CURVE_ORDER: U256 =
    uint!(0xfffffffffffffffffffffffffffffffebaaedce6af48a03bbfd25e8cd0364141_U256);
const USUAL_NONCE: &[u8] = &[];
const INVALID_KEY: &str = "a key that is not valid";

pub(super) const CHEATS: &[(&str, Handler)] = &[
    ("addr(uint256)", |run, cheat| {
        Ok(Data::of_words([address_of(run, cheat)?]))
    }),
    ("sign(uint256,bytes32)", sign),
];

/// What a proof made up, for a replay to make real.
#[derive(Default)]
pub(crate) struct Keys {
    /// Each unknown key, with its address.
    addresses: Vec<(Term, Term)>,
    signatures: Vec<Signature>,
    /// The input of each `ecrecover`, and its result.
    pub(crate) recoveries: Vec<([Term; 4], Term)>,
    /// Whether a replay has made a real signature, which only the real `ecrecover` accepts.
    pub(crate) has_signed: bool,
}

struct Signature {
    key: Term,
    signer: Term,
    /// The digest, `v`, `r` and `s`.
    words: [Term; 4],
}

impl Keys {
    /// What holds on the real curve for the keys and digests of a model.
    pub(crate) fn made_real(&self, model: &Model) -> Term {
        let value = |term| Term::int(model.value(term));
        let addresses = self.addresses.iter().filter_map(|&(key, address)| {
            Some(
                key.equals(value(key))
                    .and(address.equals(real_address(value(key))?)),
            )
        });
        let signatures = self.signatures.iter().filter_map(|made| {
            let digest = value(made.words[0]);
            let [v, r, s] = real_signature(value(made.key), digest, USUAL_NONCE)?;
            Some(are_equal(made.words, [digest, v, r, s]))
        });
        // A key has many signatures of one digest. Two nonces and a mirror image stand for them.
        let recoveries = self.recoveries.iter().flat_map(|&(input, result)| {
            let digest = value(input[0]);
            self.signatures.iter().filter_map(move |made| {
                let [v, r, s] = real_signature(value(made.key), digest, USUAL_NONCE)?;
                let mirrored = [Term::from(27 + 28) - v, r, Term::word(CURVE_ORDER) - s];
                let other = real_signature(value(made.key), digest, b"another nonce")?;
                let is_real = [[v, r, s], mirrored, other]
                    .map(|[v, r, s]| are_equal(input, [digest, v, r, s]));
                Some(result.equals(made.signer).implies(Term::any(is_real)))
            })
        });
        Term::all(addresses.chain(signatures).chain(recoveries))
    }
}

fn are_equal(a: [Term; 4], b: [Term; 4]) -> Term {
    Term::all(a.into_iter().zip(b).map(|(a, b)| a.equals(b)))
}

fn signing_key(key: Term) -> Option<SigningKey> {
    SigningKey::from_slice(&key.as_word()?.to_be_bytes::<32>()).ok()
}

/// `None` unless the key is a valid constant.
fn real_address(key: Term) -> Option<Term> {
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
    run.keys.addresses.push((key, address));
    Ok(address)
}

fn sign(run: &mut Run, cheat: &mut Cheat) -> Reply {
    let (signer, key, digest) = (address_of(run, cheat)?, cheat.word(0), cheat.word(1));
    if cheat.engine.is_replay() {
        run.keys.has_signed = true;
        return Ok(Data::of_words(
            real_signature(key, digest, USUAL_NONCE).ok_or(INVALID_KEY)?,
        ));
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
    let words = [digest, v, r, s];
    run.keys.signatures.push(Signature { key, signer, words });
    Ok(Data::of_words([v, r, s]))
}

/// The nonce is that of RFC 6979, with `extra` mixed in.
fn real_signature(key: Term, digest: Term, extra: &[u8]) -> Option<[Term; 3]> {
    let (key, digest) = (signing_key(key)?, digest.as_word()?.to_be_bytes::<32>());
    let scalar: &Scalar = key.as_nonzero_scalar();
    let signed = scalar.try_sign_prehashed_rfc6979::<Sha256>(&digest.into(), extra);
    let (signature, parity) = signed.ok()?;
    let (r, s) = signature.split_bytes();
    let [r, s] = [r, s].map(|part| Term::word(U256::from_be_slice(&part)));
    Some([Term::int(27 + parity?.to_byte()), r, s])
}
