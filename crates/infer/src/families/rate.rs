//! The value of a share never falls, and never goes below where it starts.
//!
//! Guessed where the code computes `x * N / D` for an amount `x` of the caller's, `N` and `D` depend
//! only on the state, and one of them is a total of shares. Both are taken as the code has them,
//! virtual offsets included.

use std::collections::BTreeSet;

use num_traits::{One, Signed, Zero};
use proviso_smt::{BigInt, Evaluator, Linear, Node, Term};
use proviso_verdict::Level;
use rustc_hash::FxHashMap;

use super::arithmetic::at_last_update;
use super::{Clues, zero};
use crate::findings::{Evidence, Expectation, MAX_DISAGREEING};
use crate::fuzz::{Cause, Reading};
use crate::model::{FieldId, MethodId, Model, written_size};
use crate::names;
use crate::property::{Clause, Form, Property};

const MAX_SIZE: usize = 600;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Price {
    total: FieldId,
    assets: Term,
    shares: Term,
}

fn factors(term: Term) -> Vec<Term> {
    if let Node::Mul(a, b) = *term.node() {
        [factors(a), factors(b)].concat()
    } else {
        vec![term]
    }
}

/// The `N` and `D` of a quotient, if it converts an amount that the caller chose.
fn conversion(model: &Model, quotient: Term) -> Option<[Term; 2]> {
    let Node::Div(dividend, divisor) = *quotient.node() else {
        return None;
    };
    let mut scaled = Linear::of(dividend)
        .terms
        .into_iter()
        .filter(|(part, _)| model.has_loose_input(*part));
    let (product, coefficient) = scaled.next().filter(|_| !model.has_loose_input(divisor))?;
    let state: Vec<Term> = factors(product)
        .into_iter()
        .filter(|&factor| !model.has_loose_input(factor))
        .collect();
    (scaled.next().is_none() && coefficient.is_one())
        .then_some([*state.first().filter(|_| state.len() == 1)?, divisor])
}

fn prices(clues: &Clues) -> Vec<Price> {
    let model = clues.model;
    let total_in = |shares: Term| {
        // Shares that have built up since the last update, as fees do, may be counted already.
        let [(cell, coefficient)] = &Linear::of(at_last_update(model, shares)).terms[..] else {
            return None;
        };
        let (field, _) = model.as_cell(*cell).filter(|_| coefficient.is_one())?;
        clues
            .sums
            .iter()
            .any(|pair| pair.total == field)
            .then_some(field)
    };
    let quotients = Term::cone(
        model
            .methods
            .iter()
            .flat_map(|method| method.behaviour.results()),
    );
    let conversions = quotients.into_iter().filter_map(|it| conversion(model, it));
    let mut prices = BTreeSet::new();
    for [a, b] in conversions.collect::<BTreeSet<_>>() {
        for (assets, shares) in [(a, b), (b, a)] {
            let general = |term| {
                model
                    .generalised(term)
                    .map(|term| clues.named(term))
                    .filter(|&term| written_size(term) <= MAX_SIZE)
            };
            if let Some(total) = total_in(shares)
                && let Some((assets, shares)) = general(assets).zip(general(shares))
            {
                prices.insert(Price {
                    total,
                    assets,
                    shares,
                });
            }
        }
    }
    // Methods see one price through different branches, and the plainest form is the getter's.
    let reads = |price: &Price| model.footprint([price.assets]);
    let mut prices: Vec<Price> = prices.into_iter().collect();
    prices.sort_by_key(|price| (!reads(price).clock, written_size(price.assets)));
    let mut kept: Vec<Price> = Vec::new();
    for price in prices {
        let (own, held) = (reads(&price).fields, reads(&price).tokens);
        let overlaps = |other: &Price| {
            !reads(other).fields.is_disjoint(&own) || !reads(other).tokens.is_disjoint(&held)
        };
        if !kept
            .iter()
            .any(|other| other.total == price.total && overlaps(other))
        {
            kept.push(price);
        }
    }
    kept
}

/// Whether a method both takes a payment and makes one.
fn is_trade(model: &Model, method: MethodId) -> bool {
    [true, false].into_iter().all(|inwards| {
        model[method]
            .behaviour
            .flows
            .iter()
            .any(|flow| (flow.to == model.this()) == inwards)
    })
}

pub fn propose(clues: &Clues) -> Vec<Property> {
    let (model, prices) = (clues.model, prices(clues));
    let mut properties = Vec::new();
    for &price in &prices {
        let Price { assets, shares, .. } = price;
        let subject = if prices.len() == 1 {
            "sharePrice".into()
        } else {
            names::joined(["sharePriceIn", &model.word_for(assets)])
        };
        let ratio = format!("{} over {}", model.describe(assets), model.describe(shares));
        let (assets_after, shares_after) = (model.after(assets), model.after(shares));
        let claim = Clause::when(
            [zero().lt(shares), zero().lt(shares_after)],
            (assets * shares_after).le(assets_after * shares),
        );
        let rule = |suffix: &str, meaning: String, form| {
            let property =
                Property::new(format!("{subject}{suffix}"), meaning, form, [claim.clone()]);
            property
                .key()
                .labelled("assets", assets)
                .labelled("shares", shares)
                .expecting(price)
        };
        let always = rule(
            "NeverFalls",
            format!("No method lowers the value of a share, which is {ratio}."),
            Form::ANY_CALL,
        );
        let trades: Vec<MethodId> = model
            .mutators()
            .filter(|&method| is_trade(model, method))
            .collect();
        let meaning = format!(
            "No method but {} lowers the value of a share, which is {ratio}.",
            clues.method_names(trades.clone(), "or")
        );
        let otherwise = Property {
            expectation: None,
            ..rule(
                "FallsOnlyInTrades",
                meaning,
                Form::AnyCall { except: trades },
            )
            .unless(&always)
        };
        properties.extend([always, otherwise]);
        if model.footprint([assets, shares]).is_exposed() {
            let meaning = format!(
                "Neither time nor other people's transfers lower the value of a share, which is {ratio}."
            );
            properties.push(rule("NeverFallsOverTime", meaning, Form::Outside));
        }
        let [first_assets, first_shares] = [assets, shares].map(|term| {
            Evaluator::new(|_: &_, _: &_| BigInt::ZERO)
                .value(term)
                .unwrap_or_default()
        });
        if first_assets.is_positive() && first_shares.is_positive() {
            let meaning =
                format!("The value of a share, which is {ratio}, is never below where it starts.");
            let floor = shares
                .scaled(&first_assets)
                .le(assets.scaled(&first_shares));
            let invariant = Property::new(
                format!("{subject}HasAFloor"),
                meaning,
                Form::Invariant,
                [floor],
            )
            .key();
            // A rule can assert first that the price does not fall, from which the floor follows cheaply.
            let meaning = format!(
                "No method takes the value of a share, which is {ratio}, below where it starts."
            );
            let clauses = [claim.clone(), Clause::when([floor], model.after(floor))];
            let stepwise = Property::new(
                format!("{subject}KeepsItsFloor"),
                meaning,
                Form::ANY_CALL,
                clauses,
            );
            let stepwise = stepwise
                .key()
                .labelled("assets", assets)
                .labelled("shares", shares)
                .unless(&invariant);
            properties.extend([invariant, stepwise]);
        }
    }
    properties.extend(products(clues, &prices));
    properties
}

/// A pool that prices one share in two assets trades one against the other, and keeps their product.
fn products(clues: &Clues, prices: &[Price]) -> Vec<Property> {
    let model = clues.model;
    let mut by_total: FxHashMap<FieldId, Vec<Term>> = FxHashMap::default();
    prices
        .iter()
        .for_each(|price| by_total.entry(price.total).or_default().push(price.assets));
    let product = |price: &Price| {
        let [a, b] = by_total[&price.total][..] else {
            return None;
        };
        let meaning = format!(
            "A call that leaves the shares alone never lowers {} times {}.",
            model.describe(a),
            model.describe(b)
        );
        let claim = Clause::when(
            [clues.unchanged(price.shares)],
            (a * b).le(model.after(a * b)),
        );
        Some(Property::new("tradesNeverShrinkThePool", meaning, Form::ANY_CALL, [claim]).key())
    };
    prices.iter().filter_map(product).collect()
}

impl Price {
    /// The assets missing at the old price are more than rounding a few times explains.
    fn beyond_rounding(&self, model: &Model) -> Term {
        let loss = self.assets * model.after(self.shares) - model.after(self.assets) * self.shares;
        (self.assets + self.shares).scaled(&4.into()).lt(loss)
    }

    fn is_beyond_rounding(&self, reading: &Reading) -> Option<bool> {
        let value = reading.value(self.beyond_rounding(reading.lab.model))?;
        Some(!value.is_zero())
    }
}

impl Expectation for Price {
    /// Shares of a debt are rightly rounded the other way. Those of an asset are burned for a payment.
    fn ceiling(&self, evidence: &Evidence) -> Option<Level> {
        let (lab, breaks) = (evidence.explorer.lab, &evidence.record.breaks);
        let is_redeemable = evidence.explorer.calls().any(|(_, transition)| {
            let fell = |keys| {
                lab.cell(&transition.after, self.total, keys)
                    < lab.cell(&transition.before, self.total, keys)
            };
            transition
                .flows
                .iter()
                .any(|(_, growth)| growth.is_negative())
                && transition
                    .flows
                    .iter()
                    .all(|(_, growth)| growth.is_negative())
                && transition
                    .changed
                    .iter()
                    .any(|(field, keys)| *field == self.total && fell(keys))
        });
        // A write-off can be as small as a rounding error, but is not always.
        let is_large = |(_, found): &(usize, crate::fuzz::Break)| {
            self.is_beyond_rounding(&found.reading) != Some(false)
        };
        let own = &breaks[&evidence.cause];
        let has_large_loss = own.iter().any(is_large);
        let is_dilution = |(_, found): &(usize, crate::fuzz::Break)| {
            found
                .reading
                .growth(self.shares)
                .is_some_and(|growth| !growth.is_zero())
        };
        match () {
            _ if !is_redeemable || breaks.len() > MAX_DISAGREEING => None,
            _ if !has_large_loss => Some(Level::LikelyBug),
            _ if evidence.cause != Cause::Outside && own.iter().all(is_dilution) => {
                Some(Level::LikelyBug)
            }
            _ => Some(Level::Question),
        }
    }

    fn judge(&self, reading: &Reading) -> Option<(Level, String)> {
        let step = reading.transitions.first()?;
        let is_trade = step.flows.iter().any(|(_, growth)| growth.is_positive())
            && step.flows.iter().any(|(_, growth)| growth.is_negative());
        if is_trade {
            return None;
        }
        if !self.is_beyond_rounding(reading)? {
            return Some((
                Level::LikelyBug,
                "Rounding goes against the holders, and the loss can be repeated.".into(),
            ));
        }
        // A fee that has built up is charged once, whereas a wrong price can be used again.
        let again = reading
            .lab
            .take(&step.after, &step.step)
            .map(|second| reading.moved_to(&second));
        let repeats = again.is_some_and(|second| self.is_beyond_rounding(&second) == Some(true));
        let is_open = reading
            .call()
            .is_some_and(|it| !reading.lab.model.restricted.contains(&it.method));
        Some(match repeats && is_open {
            true => (Level::LikelyBug, "A caller with no role takes value from the other holders, and can do so again.".into()),
            false => (Level::Question, "The holders lose value. That is right only if this is a fee or a loss that they are meant to bear.".into()),
        })
    }

    fn grave(&self, model: &Model) -> Option<Term> {
        Some(self.beyond_rounding(model))
    }

    fn covers_reentry(&self) -> bool {
        true
    }
}
