//! Functions, hashes, bits and quantifiers at full width, and what sessions offer.

use alloy_primitives::U256;

use super::{assert_unsat, deadline, int, model_of, solver, unsigned};
use crate::{BigInt, BitOp, Function, Interval, Term, power_of_two};

fn words<const N: usize>(names: [&str; N]) -> [Term; N] {
    names.map(|name| unsigned(name, 256))
}

fn table(name: &str) -> impl Fn(Term) -> Term {
    let function = Function::new(name, Interval::unsigned(256));
    move |key| function.apply(vec![key])
}

fn hash(word: Term) -> Term {
    Term::hash(int(32), vec![word])
}

/// Equality that the term constructors do not look into.
fn same(a: Term, b: Term) -> Term {
    a.le(b).and(b.le(a))
}

#[test]
fn names_never_reach_the_solver() {
    let [a, b] = words([") (assert false) (", "|é\n\"@"]);
    model_of(&[(a * int(7)).equals(b * int(11) + int(3)), int(100).lt(b)]);
}

#[test]
fn a_symbolic_index_meets_hundreds_of_constant_ones() {
    let (bytes, index) = (table("bytes"), unsigned("index", 16));
    let mut facts: Vec<_> = (0..300).map(|i| bytes(int(i)).le(int(i))).collect();
    facts.push(index.lt(int(300)));
    model_of(&[&facts[..], &[int(298).lt(bytes(index))]].concat());
    assert_unsat(&[&facts[..], &[index.lt(bytes(index))]].concat());
}

#[test]
fn equal_entries_have_equal_fields() {
    let ([a, b, now], delay) = (words(["a", "b", "now"]), table("delay"));
    let current = |key| {
        let packed = delay(key);
        now.lt(packed.bits(64, 48))
            .ite(packed.bits(32, 80), packed)
            .bits(0, 32)
    };
    let first = now.lt(int(9));
    let differs = !current(first.ite(a, b)).equals(first.ite(current(a), current(b)));
    assert!(
        solver()
            .session(deadline())
            .check_briefly(&[differs])
            .is_unsat()
    );
}

#[test]
fn hashes_are_injective_and_far_apart() {
    let [a, b, offset] = words(["a", "b", "offset"]);
    assert_unsat(&[same(hash(a), hash(b)), a.lt(b)]);
    assert_unsat(&[hash(a).lt(hash(b)), same(a, b)]);
    assert_unsat(&[
        int(0).lt(offset),
        offset.lt(int(1 << 30)),
        (hash(a) + offset).equals(hash(b)),
    ]);
    let known = hash(int(5));
    assert_unsat(&[same(hash(a), known), a.lt(int(5))]);
    assert_unsat(&[same(a, int(5)), hash(a).lt(known)]);
    assert_eq!(model_of(&[same(hash(a), known)]).value(a), 5.into());
}

#[test]
fn models_use_real_hashes() {
    let [a, b, c] = words(["a", "b", "c"]);
    let owner = table("owner");
    model_of(&[
        b.equals(hash(a) + int(3)),
        same(c, hash(b)),
        int(9).lt(owner(c)),
        owner(b).lt(int(4)),
    ]);
    model_of(&[b.equals(hash(a).bits(0, 160)), owner(b).equals(a + int(1))]);
    model_of(&[hash(a).lt(hash(b)), hash(b).lt(hash(c))]);
}

#[test]
fn wrapping_products_are_found() {
    let [a, b] = words(["a", "b"]);
    model_of(&[!(a * b)
        .rem_euclid(int(7))
        .equals((a * b).bits(0, 256).rem_euclid(int(7)))]);
    let mask = Term::word(U256::from(3).wrapping_pow(U256::from(500)));
    let mixed = (a.bitwise(BitOp::Xor, mask) * int(65_537) + int(5)).bits(0, 256);
    model_of(&[mixed.equals(Term::word(U256::from(7).wrapping_pow(U256::from(300))))]);
}

#[test]
fn bit_operations_obey_their_laws() {
    let [a, b] = words(["a", "b"]);
    let [and, or, xor] = [BitOp::And, BitOp::Or, BitOp::Xor].map(|op| a.bitwise(op, b));
    assert_unsat(&[!(and + xor.div_euclid(int(2))).equals((a + b).div_euclid(int(2)))]);
    assert_unsat(&[or.lt(xor)]);
    let undone = a.bitwise(BitOp::Xor, a.lt(b).ite(xor, int(0)));
    assert!(
        solver()
            .session(deadline())
            .check_briefly(&[undone.lt(b)])
            .is_unsat()
    );
    let lowest = a.bitwise(BitOp::And, (-a).bits(0, 256));
    let rest = lowest.bitwise(BitOp::And, (lowest - int(1)).bits(0, 256));
    assert_unsat(&[int(0).lt(rest)]);
    model_of(&[
        and.equals(int(5)),
        xor.equals(int(power_of_two(200))),
        a.lt(b),
    ]);
    model_of(&[a.wrapping_pow(b).equals(int(1)), a.lt(int(1))]);
}

#[test]
fn quantifiers_are_instantiated_and_models_completed() {
    let ([key, other, x], balance) = (words(["key", "other", "x"]), table("balance"));
    let positive = Term::for_all(key, int(4).lt(balance(key)));
    assert_unsat(&[positive, balance(x + int(1)).lt(int(3)), x.lt(int(9))]);
    assert_unsat(&[positive, !Term::for_all(other, int(2).lt(balance(other)))]);
    let model = model_of(&[positive, balance(x).equals(int(77))]);
    assert!(model.is_exact());
    assert!(model.value(balance(int(123_456))) > 4.into());
    assert_unsat(&[Term::for_all(key, key.le(x)), x.lt(int(1000))]);
}

#[test]
fn a_model_says_when_it_could_not_be_completed() {
    let ([key, x], next) = (words(["key", "x"]), table("next"));
    let identity = Term::for_all(key, next(key).equals(key));
    assert!(!model_of(&[identity, int(5).lt(next(x))]).is_exact());
}

#[test]
fn a_core_keeps_only_what_the_proof_needs() {
    let [a, b, c, d] = words(["a", "b", "c", "d"]);
    let mut session = solver().session(deadline());
    session.assume(a.le(b));
    let labelled = [d.le(int(9)), b.le(c), a.le(d), c.le(int(5)), int(1).le(c)];
    assert_eq!(session.core(&labelled, &[int(9).lt(b)]), Some(vec![1, 3]));
    assert_eq!(session.core(&labelled, &[b.lt(a)]), Some(vec![]));
    assert_eq!(session.core(&labelled, &[int(2).lt(a)]), None);
}

#[test]
fn improving_meets_the_preferences_that_it_can_and_shrinks() {
    let [a, b, c] = words(["a", "b", "c"]);
    let mut session = solver().session(deadline());
    session.assume(a.lt(b + c));
    let huge = int(power_of_two(200)).lt(a);
    let model = session.check(&[huge]).into_model().unwrap();
    let preferences = [int(2).lt(c), c.equals(int(0)), b.equals(int(7))];
    let model = session.improve(model, &[], &preferences, &[c]);
    assert_eq!(
        [a, b, c].map(|term| model.value(term)),
        [0, 7, 3].map(BigInt::from)
    );
}

#[test]
fn totals_over_a_long_chain_of_branches() {
    crate::scope(|| {
        let (mut up, mut down, mut all) = (int(0), int(0), int(0));
        for index in 0..60 {
            let amount = unsigned(&format!("amount {index}"), 64) + int(index);
            let is_up = int(7).lt(unsigned(&format!("switch {index}"), 256));
            (up, down) = (is_up.ite(up + amount, up), is_up.ite(down, down + amount));
            all = all + amount;
        }
        assert_unsat(&[!(up + down).equals(all)]);
        model_of(&[up.equals(int(1000)), down.equals(int(2000))]);
    });
}
