//! Conditions of a vault, a lending ledger and an exchange, true and with their rounding broken.

use super::{deadline, int, solver, unsigned};
use crate::solve::Answer;
use crate::{BigInt, Interval, Node, Term, scope};

/// The checks that a run has passed.
#[derive(Default)]
struct Run(Vec<Term>);

impl Run {
    fn require(&mut self, condition: Term) {
        self.0.push(condition);
    }

    fn fit(&mut self, value: Term, width: u32) -> Term {
        self.require(value.is_within(&Interval::unsigned(width)));
        value
    }

    fn divide(&mut self, a: Term, b: Term, up: bool) -> Term {
        self.require(int(0).lt(b));
        self.fit(rounded(a, b, up), 256)
    }
}

fn rounded(a: Term, b: Term, up: bool) -> Term {
    a.div_euclid(b) + (!a.rem_euclid(b).equals(int(0))).and(Term::bool(up)).flag()
}

fn ten_to(exponent: u32) -> Term {
    int(BigInt::from(10).pow(exponent))
}

/// Assets and shares, the virtual ones included.
type Pool = (Term, Term);

fn price_holds(before: Pool, after: Pool) -> Term {
    (before.0 * after.1).le(after.0 * before.1)
}

fn vault(run: &mut Run) -> Pool {
    let assets = run.fit(unsigned("assets", 256) + int(1), 256);
    (assets, run.fit(unsigned("shares", 256) + int(1000), 256))
}

/// Returns the new pool, and the assets and shares that moved.
fn trade(run: &mut Run, pool: Pool, method: &str, amount: Term, flipped: bool) -> (Pool, Pool) {
    let up = matches!(method, "mint" | "withdraw") != flipped;
    let moved = match method {
        "deposit" | "withdraw" => (amount, run.divide(amount * pool.1, pool.0, up)),
        _ => (run.divide(amount * pool.0, pool.1, up), amount),
    };
    let sign = int(if matches!(method, "deposit" | "mint") {
        1
    } else {
        -1
    });
    let after = (pool.0 + sign * moved.0, pool.1 + sign * moved.1);
    run.fit(after.0 - int(1), 255);
    run.fit(after.1 - int(1000), 255);
    (after, moved)
}

#[derive(Clone, Copy)]
struct Ledger {
    cash: Term,
    shares: Term,
    debt: Term,
    surcharge: Term,
    discount: Term,
    losses: Term,
    fees: Term,
    index: Term,
    updated: Term,
}

impl Ledger {
    fn any(run: &mut Run) -> Self {
        let [cash, shares, debt, surcharge, fees, index] =
            ["cash", "shares", "debt", "surcharge", "fees", "index"]
                .map(|name| unsigned(name, 120));
        run.require(ten_to(27).le(index));
        run.require(unsigned("cut", 16).le(int(10_000)));
        let discount = Term::variable("discount", Interval::signed(200));
        let (losses, updated) = (unsigned("losses", 200), unsigned("updated", 40));
        Self {
            cash,
            shares,
            debt,
            surcharge,
            discount,
            losses,
            fees,
            index,
            updated,
        }
    }

    fn owed(&self, run: &mut Run, index: Term) -> Term {
        let extra = run.fit(self.surcharge * index - self.discount, 255);
        run.divide(self.debt * index + extra + self.losses, ten_to(27), true)
    }

    fn accrued(&self, run: &mut Run, now: Term) -> Self {
        run.require(self.updated.le(now));
        let growth =
            ten_to(27) + (unsigned("rate", 96) * (now - self.updated)).div_euclid(int(31_536_000));
        let idle = self
            .updated
            .equals(now)
            .or(self.debt.equals(int(0)).and(self.surcharge.equals(int(0))));
        let index = run.fit(
            idle.ite(self.index, rounded(self.index * growth, ten_to(27), true)),
            120,
        );
        let interest = self.owed(run, index) - self.owed(run, self.index);
        let fee = (run.fit(interest, 256) * unsigned("cut", 16)).div_euclid(int(10_000));
        let fees = self.fees + index.equals(self.index).ite(int(0), fee);
        Self {
            index,
            fees,
            updated: now,
            ..*self
        }
    }

    fn pool(&self, run: &mut Run) -> Pool {
        let assets = self.cash + self.owed(run, self.index) - self.fees;
        (run.fit(assets, 256) + ten_to(6), self.shares + ten_to(6))
    }

    fn after(&self, run: &mut Run, method: &str, amount: Term, flipped: bool) -> Self {
        let (mut next, (assets, shares)) = (*self, self.pool(run));
        let mut to_shares =
            |amount: Term, up: bool| run.divide(amount * shares, assets, up != flipped);
        match method {
            "supply" => {
                (next.cash, next.shares) =
                    (self.cash + amount, self.shares + to_shares(amount, false))
            }
            "withdraw" => {
                (next.cash, next.shares) =
                    (self.cash - amount, self.shares - to_shares(amount, true))
            }
            "collect" => {
                (next.fees, next.shares) = (int(0), self.shares + to_shares(self.fees, false))
            }
            "cover" => {
                let open = unsigned("open", 200);
                let covered = amount
                    .lt(rounded(open, ten_to(27), true))
                    .ite(amount * ten_to(27), open);
                next.shares = self.shares - to_shares(rounded(covered, ten_to(27), true), true);
                next.losses = run.fit(self.losses - covered, 200);
            }
            "borrow" => {
                next.cash = self.cash - amount;
                next.debt = self.debt + run.divide(amount * ten_to(27), self.index, !flipped);
            }
            _ => {
                let waived = unsigned("waived", 200);
                next.surcharge = unsigned("new surcharge", 120);
                next.discount = Term::variable("new discount", Interval::signed(200));
                let extra = |ledger: &Self| ledger.surcharge * self.index - ledger.discount;
                run.require((extra(&next) + waived).equals(extra(self)));
                next.cash = self.cash + amount + rounded(waived, ten_to(27), true);
                next.debt = self.debt - run.divide(amount * ten_to(27), self.index, flipped);
            }
        }
        for field in [next.cash, next.shares, next.debt] {
            run.fit(field, 120);
        }
        next
    }
}

/// Decides the claim, and that the run is possible. A false one must also fail at everyday sizes.
fn expect(name: &str, holds: bool, claim: impl FnOnce(&mut Run) -> Term + Send) {
    scope(|| {
        let mut run = Run::default();
        let claim = claim(&mut run);
        let mut session = solver().session(deadline());
        run.0.iter().for_each(|&check| session.assume(check));
        let inputs = Term::cone([claim]).into_iter().filter(|term| {
            matches!(&*term.node(), Node::Apply(f, _) if f.range().is_nonnegative() && !f.range().fits(96))
        });
        let large = Term::all(inputs.map(|input| (ten_to(18) + int(7)).lt(input)));
        match session.check(&[!claim]) {
            Answer::Unsat if holds => {
                assert!(session.check(&[large]).into_model().is_some(), "{name}")
            }
            Answer::Sat(_) if !holds => assert!(
                session.check(&[large, !claim]).into_model().is_some(),
                "{name}"
            ),
            answer => panic!("{name}: {answer:?}"),
        }
    });
}

#[test]
fn vault_price() {
    for method in ["deposit", "mint", "withdraw", "redeem"] {
        for flipped in [false, true] {
            expect(&format!("vault {method}"), !flipped, |run| {
                let pool = vault(run);
                price_holds(
                    pool,
                    trade(run, pool, method, unsigned("amount", 256), flipped).0,
                )
            });
        }
    }
}

#[test]
fn vault_round_trips() {
    let (entries, exits) = (["deposit", "mint"], ["withdraw", "redeem"]);
    for (entry, exit) in entries
        .into_iter()
        .flat_map(|entry| exits.map(|exit| (entry, exit)))
    {
        for (first, second) in [(entry, exit), (exit, entry)] {
            for flipped in [false, true] {
                expect(&format!("trip {first} {second}"), !flipped, |run| {
                    let pool = vault(run);
                    let (pool, there) = trade(run, pool, first, unsigned("amount", 256), flipped);
                    let in_assets = matches!(second, "deposit" | "withdraw");
                    let (_, back) = trade(
                        run,
                        pool,
                        second,
                        if in_assets { there.0 } else { there.1 },
                        flipped,
                    );
                    let (paid, got) = if first == entry {
                        (there, back)
                    } else {
                        (back, there)
                    };
                    got.0.le(paid.0).and(paid.1.le(got.1))
                });
            }
        }
    }
}

#[test]
fn ledger_price_and_solvency() {
    for method in ["supply", "withdraw", "borrow", "repay", "collect", "cover"] {
        for (solvency, flipped) in [(false, false), (false, true), (true, false)] {
            expect(
                &format!(
                    "ledger {method} {}",
                    if solvency { "solvency" } else { "price" }
                ),
                !flipped,
                |run| {
                    let ledger = Ledger::any(run).accrued(run, unsigned("now", 40));
                    let before = ledger.pool(run);
                    let after = ledger
                        .after(run, method, unsigned("amount", 256), flipped)
                        .pool(run);
                    run.require(before.1.le(before.0));
                    if solvency {
                        after.1.le(after.0)
                    } else {
                        price_holds(before, after)
                    }
                },
            );
        }
    }
}

#[test]
fn ledger_over_time() {
    for claim in ["assets", "to assets", "to shares"] {
        expect(&format!("time {claim}"), true, |run| {
            let (ledger, amount) = (Ledger::any(run), unsigned("amount", 256));
            let times = ["now", "later"].map(|name| unsigned(name, 40));
            run.require(times[0].le(times[1]));
            let [(early, shares), (late, _)] =
                times.map(|time| ledger.accrued(run, time).pool(run));
            match claim {
                "assets" => early.le(late),
                "to assets" => run.divide(amount * early, shares, false).le(run.divide(
                    amount * late,
                    shares,
                    false,
                )),
                _ => run.divide(amount * shares, late, true).le(run.divide(
                    amount * shares,
                    early,
                    true,
                )),
            }
        });
    }
}

#[test]
fn two_deposits_never_beat_one() {
    for flipped in [false, true] {
        expect("additive", !flipped, |run| {
            let ledger = Ledger::any(run).accrued(run, unsigned("now", 40));
            let [a, b] = ["a", "b"].map(|name| unsigned(name, 256));
            let twice = ledger
                .after(run, "supply", a, flipped)
                .after(run, "supply", b, flipped);
            twice
                .shares
                .le(ledger.after(run, "supply", a + b, flipped).shares)
        });
    }
}

#[test]
fn swaps_keep_the_product() {
    for flipped in [false, true] {
        expect("swap in", !flipped, |run| {
            let [x, y, paid] = ["x", "y", "paid"].map(|name| unsigned(name, 112));
            let net = paid * int(997);
            let out = run.divide(net * y, x * int(1000) + net, flipped);
            (x * y).le((x + paid) * run.fit(y - out, 112))
        });
        expect("swap out", !flipped, |run| {
            let [x, y, out] = ["x", "y", "out"].map(|name| unsigned(name, 112));
            let paid = run.divide(x * out * int(1000), (y - out) * int(997), !flipped);
            (x * y).le((x + paid) * (y - out))
        });
    }
    expect("swap check", true, |run| {
        let [x, y, new_x, new_y, in_x, in_y] =
            ["x", "y", "x'", "y'", "x in", "y in"].map(|name| unsigned(name, 112));
        let [net_x, net_y] = [(new_x, in_x), (new_y, in_y)]
            .map(|(held, paid)| run.fit(held * int(1000) - paid * int(3), 256));
        run.require((x * y * ten_to(6)).le(net_x * net_y));
        (x * y).le(new_x * new_y)
    });
}
