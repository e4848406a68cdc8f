//! The ERC-20 standard, for a contract that has its methods.

use num_traits::Zero;
use proviso_smt::{BigInt, Term, ones};
use proviso_verdict::Level;

use super::{Clues, is_set};
use crate::findings::{Expectation, Theft};
use crate::fuzz::Reading;
use crate::model::{MethodId, Sort};
use crate::property::{Clause, Form, Property};

/// Tokens with narrow balances take the largest allowance that fits as an unlimited one.
const UNLIMITED_BITS: u32 = 96;

struct Token<'a> {
    clues: &'a Clues<'a>,
    balance_of: MethodId,
    allowance: MethodId,
    supply: Term,
}

pub fn propose(clues: &Clues) -> Vec<Property> {
    let views = clues.methods([
        "totalSupply()",
        "balanceOf(address)",
        "allowance(address,address)",
    ]);
    let writers = clues.methods([
        "transfer(address,uint256)",
        "transferFrom(address,address,uint256)",
        "approve(address,uint256)",
    ]);
    let Some(([supply, balance_of, allowance], [transfer, transfer_from, approve])) =
        views.zip(writers)
    else {
        return Vec::new();
    };
    let model = clues.model;
    let token = Token {
        clues,
        balance_of,
        allowance,
        supply: model.view(supply, &[]),
    };
    let ([to, amount], [from, recipient, moved]) =
        (model.arguments(transfer), model.arguments(transfer_from));
    let mut properties = token.authority();
    properties.extend(token.moves(transfer, model.sender(), to, amount));
    properties.extend(token.moves(transfer_from, from, recipient, moved));
    properties.extend([token.spends(transfer_from), token.approves(approve)]);
    properties
}

impl Token<'_> {
    fn balance(&self, holder: Term) -> Term {
        self.clues.model.view(self.balance_of, &[holder])
    }

    fn allowed(&self, holder: Term, spender: Term) -> Term {
        self.clues.model.view(self.allowance, &[holder, spender])
    }

    /// A token may refuse by returning false.
    fn succeeded(&self, method: MethodId) -> Term {
        self.clues
            .model
            .returned(method, 1)
            .map_or(Term::bool(true), is_set)
    }

    fn authority(&self) -> Vec<Property> {
        let model = self.clues.model;
        let holder = model.parameter("holder", &Sort::Address);
        let (before, after) = (self.balance(holder), model.after(self.balance(holder)));
        let is_allowed = holder
            .equals(model.sender())
            .or((before - after).le(self.allowed(holder, model.sender())));
        let meaning = "Only its holder, or a spender with enough allowance, can lower a balance";
        let claim = [Clause::when([after.lt(before)], is_allowed)];
        let always = Property::new(
            "onlyHolderOrSpenderLowersBalance",
            format!("{meaning}."),
            Form::ANY_CALL,
            claim,
        )
        .key();
        let given = [
            after.lt(before),
            self.supply.le(model.after(self.supply)),
            !holder.equals(model.this()),
        ];
        let meaning = format!("{meaning}, apart from burns and the contract's own tokens.");
        let moved = Property::new(
            "onlyHolderOrSpenderMovesTokens",
            meaning,
            Form::ANY_CALL,
            [Clause::when(given, is_allowed)],
        );
        let moved = moved.key().unless(&always).expecting(Theft);
        vec![always, moved]
    }

    fn moves(&self, method: MethodId, from: Term, to: Term, amount: Term) -> Vec<Property> {
        let (clues, model) = (self.clues, self.clues.model);
        let (done, other) = (
            self.succeeded(method),
            model.parameter("other", &Sort::Address),
        );
        let growth = |holder| model.after(self.balance(holder)) - self.balance(holder);
        let clauses = [
            Clause::when([done, !from.equals(to)], growth(from).equals(-amount)),
            Clause::when([done, !from.equals(to)], growth(to).equals(amount)),
            Clause::when([from.equals(to)], clues.unchanged(self.balance(from))),
            Clause::when(
                [!other.equals(from), !other.equals(to)],
                clues.unchanged(self.balance(other)),
            ),
            clues.unchanged(self.supply).into(),
        ];
        let name = &model[method].name;
        let meaning = format!(
            "`{name}` moves exactly the amount, and changes no other balance and not the supply."
        );
        let gain = from.equals(to).ite(growth(to), growth(to) + growth(from));
        let name = format!("{name}MovesExactlyTheAmount");
        let always = Property::new(&name, &meaning, Form::call(method), clauses.clone()).key();
        let always = always.expecting(Inflation(gain));
        // Where assembly places the balances, no invariant can sum them to show that an addition fits.
        if clues
            .model
            .body(self.balance_of, &[from])
            .is_some_and(|it| model.as_cell(it).is_some())
        {
            return vec![always];
        }
        let fits = (self.balance(from) + self.balance(to))
            .le(self.supply)
            .or(from.equals(to));
        let bounded = clauses.map(|it| Clause::when([fits].into_iter().chain(it.given), it.holds));
        let meaning = meaning.replace(
            "supply.",
            "supply, if the two balances are within the supply.",
        );
        let bounded = Property::new(
            name + "WithinTheSupply",
            meaning,
            Form::call(method),
            bounded,
        );
        let bounded = bounded.key().unless(&always);
        vec![always, bounded]
    }

    fn spends(&self, method: MethodId) -> Property {
        let model = self.clues.model;
        let [from, _, amount] = model.arguments(method);
        let (before, after) = (
            self.allowed(from, model.sender()),
            model.after(self.allowed(from, model.sender())),
        );
        let is_unlimited = Term::int(ones(UNLIMITED_BITS))
            .le(before)
            .and(after.equals(before));
        let claim = Clause::when(
            [self.succeeded(method), !from.equals(model.sender())],
            after.equals(before - amount).or(is_unlimited),
        );
        let meaning = "`transferFrom` takes the amount from the caller's allowance, unless that is unlimited.";
        Property::new(
            "transferFromSpendsAllowance",
            meaning,
            Form::call(method),
            [claim],
        )
        .key()
        .expecting(Unspent(before))
    }

    fn approves(&self, method: MethodId) -> Property {
        let (clues, model) = (self.clues, self.clues.model);
        let [spender, amount] = model.arguments(method);
        let [holder, other] = ["holder", "other"].map(|name| model.parameter(name, &Sort::Address));
        let is_another = !holder.equals(model.sender()).and(other.equals(spender));
        let clauses = [
            Clause::when(
                [self.succeeded(method)],
                model
                    .after(self.allowed(model.sender(), spender))
                    .equals(amount),
            ),
            Clause::when([is_another], clues.unchanged(self.allowed(holder, other))),
        ];
        let meaning = "`approve` overwrites the caller's allowance for that spender, and no other.";
        Property::new("approveSetsAllowance", meaning, Form::call(method), clauses)
            .expecting(Approved(amount))
    }
}

/// Holds what the two parties gain together.
struct Inflation(Term);

impl Expectation for Inflation {
    /// Balances that are kept as shares can be off by a unit each.
    fn judge(&self, reading: &Reading) -> Option<(Level, String)> {
        match reading.value(self.0)? {
            gain if gain > BigInt::from(2) => {
                Some((Level::Violation, "A transfer creates tokens.".into()))
            }
            gain if gain < BigInt::from(-2) => Some((
                Level::Question,
                "Less arrives than was sent. That is right only if the token takes a fee.".into(),
            )),
            _ => None,
        }
    }
}

/// Holds the allowance.
struct Unspent(Term);

impl Expectation for Unspent {
    fn judge(&self, reading: &Reading) -> Option<(Level, String)> {
        let is_untouched = reading.growth(self.0)?.is_zero() && !reading.value(self.0)?.is_zero();
        is_untouched.then(|| {
            (
                Level::LikelyBug,
                "The allowance does not fall, so the spender can take the amount again.".into(),
            )
        })
    }
}

/// Holds the amount.
struct Approved(Term);

impl Expectation for Approved {
    fn judge(&self, reading: &Reading) -> Option<(Level, String)> {
        let explanation = "ERC-20 says that `approve` overwrites the allowance with the amount.";
        (reading.value(self.0)? < ones(UNLIMITED_BITS))
            .then(|| (Level::Violation, explanation.into()))
    }
}
