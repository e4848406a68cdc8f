//! What the contract holds of a token, or of ETH, covers what its books say that it owes.
//!
//! Guessed where a field changes by the amount that a method sends or receives, or where a few
//! amounts together moved as the balance did on revm.

use std::collections::{BTreeMap, BTreeSet};

use num_traits::{Signed, Zero};
use proviso_smt::{Linear, Term, power_of_two};
use proviso_verdict::Level;

use super::Clues;
use crate::findings::{Evidence, Expectation, MAX_DISAGREEING};
use crate::fuzz::{Cause, Reading};
use crate::model::{Atom, CalloutKind, Flow, Model, Summand, Total};
use crate::names;
use crate::property::{Clause, Form, Property};

/// The balance that a flow changes, with any keys of its token made general, and by how much.
fn effect(model: &Model, flow: &Flow) -> Option<(Term, Term)> {
    let held = model.generalised(model.held(flow.token))?;
    match (flow.from == model.this(), flow.to == model.this()) {
        (true, false) => Some((held, -flow.amount)),
        (false, true) => Some((held, flow.amount)),
        _ => None,
    }
}

/// For each balance, the amounts that some method changes in step with it.
fn matched(clues: &Clues) -> BTreeMap<Term, BTreeSet<Term>> {
    let model = clues.model;
    let mut matched: BTreeMap<Term, BTreeSet<Term>> = BTreeMap::new();
    for behaviour in model.methods.iter().map(|method| &method.behaviour) {
        for flow in &behaviour.flows {
            // A choice between two tokens is settled by the other methods.
            let Some((held, growth)) = effect(model, flow) else {
                continue;
            };
            let token_keys = flow
                .token
                .and_then(|token| model.as_cell(token))
                .map_or(Vec::new(), |(_, keys)| keys);
            let amounts = matched.entry(held).or_default();
            for store in behaviour
                .stores
                .iter()
                .filter(|store| model[store.field].sort.is_unsigned() && store.delta() == growth)
            {
                let keys = held
                    .node()
                    .children()
                    .first()
                    .and_then(|&token| model.as_cell(token))
                    .map_or(Vec::new(), |(_, keys)| keys);
                let is_summed = clues.sums.iter().any(|pair| pair.rows.field == store.field);
                if store.keys == token_keys {
                    amounts.insert(model.cell(store.field, &keys));
                } else if store
                    .keys
                    .split_last()
                    .is_some_and(|(_, rest)| rest == token_keys)
                    && !is_summed
                {
                    amounts.insert(model.total(
                        Total {
                            field: store.field,
                            over: keys.len(),
                            kind: Summand::Value,
                        },
                        &keys,
                    ));
                }
            }
        }
    }
    matched
}

pub fn propose(clues: &Clues) -> Vec<Property> {
    let matched = matched(clues);
    let tokens: Vec<Term> = matched
        .keys()
        .filter_map(|held| held.node().children().first().copied())
        .collect();
    let mut properties = distinct(&tokens);
    for (held, singles) in matched {
        let debts: Vec<Vec<Term>> = match clues.ledger.explain(clues.explorer, held, |_| true) {
            Some(found) if found.disagreeing.is_empty() || singles.is_empty() => vec![found.parts],
            _ => singles.into_iter().map(|single| vec![single]).collect(),
        };
        for parts in debts {
            properties.extend(cover(clues, held, &parts, &tokens));
        }
    }
    properties
}

/// Two balances say nothing apart unless their tokens differ.
fn distinct(tokens: &[Term]) -> Vec<Property> {
    let plain: Vec<Term> = tokens
        .iter()
        .copied()
        .filter(|token| token.node().children().is_empty())
        .collect();
    let pairs = plain
        .iter()
        .enumerate()
        .flat_map(|(index, &a)| plain[..index].iter().map(move |&b| !a.equals(b)));
    let meaning = "The contract's tokens all differ.";
    vec![
        Property::new("tokensDiffer", meaning, Form::Invariant, pairs)
            .supporting()
            .divisible(),
    ]
}

fn cover(clues: &Clues, held: Term, parts: &[Term], tokens: &[Term]) -> Vec<Property> {
    let model = clues.model;
    let owed = parts.iter().fold(super::zero(), |sum, &part| sum + part);
    let token = held.node().children().first().copied();
    let word = |term| model.word_for(term);
    let asset = token.map_or("eth".into(), word);
    let described = parts
        .iter()
        .map(|&part| model.describe(part))
        .collect::<Vec<_>>()
        .join(" plus ");
    let name = names::joined([
        &asset,
        "balanceCovers",
        &if let [only] = parts {
            word(*only)
        } else {
            "debts".into()
        },
    ]);
    let meaning = format!(
        "{} is at least {described}.",
        names::capitalised(&model.describe(held))
    );
    let expectation = Covered { held, owed };
    let always = Property::new(&name, &meaning, Form::Invariant, [owed.le(held)])
        .key()
        .expecting(expectation);

    // Nothing may stop the deployer from naming one token twice.
    let others = tokens
        .iter()
        .filter(|other| other.node().children().is_empty());
    let apart: Vec<Term> = others
        .filter_map(|&other| {
            token
                .filter(|&token| token != other)
                .map(|token| !token.equals(other))
        })
        .collect();
    let meaning = format!("{}, if its tokens differ.", meaning.trim_end_matches('.'));
    let if_apart = Property::new(
        name + "IfTokensDiffer",
        meaning,
        Form::Invariant,
        [Clause::when(apart, owed.le(held))],
    )
    .key()
    .unless(&always);

    let name = names::joined([&asset, "balanceMovesWithTheBooks"]);
    let meaning = format!(
        "A call changes {} and {described} by the same amount, unless it pays the contract itself.",
        model.describe(held)
    );
    let (surplus, later) = (held - owed, model.after(held - owed));
    let narrowest = model
        .footprint([owed])
        .fields
        .iter()
        .map(|&field| model[field].sort.bits())
        .min()
        .unwrap_or(256);
    let exact = Property::new(name, meaning, Form::ANY_CALL, [later.equals(surplus)]).expecting(
        Truncated {
            surplus,
            bits: narrowest,
        },
    );
    vec![always, if_apart, exact]
}

struct Covered {
    held: Term,
    owed: Term,
}

impl Expectation for Covered {
    /// Money that comes in without touching these books, as a repaid loan does, rightly went out so too.
    fn ceiling(&self, evidence: &Evidence) -> Option<Level> {
        let (model, breaks) = (evidence.explorer.lab.model, &evidence.record.breaks);
        let books = model.footprint([self.owed]);
        let has_other_books =
            model
                .methods
                .iter()
                .map(|method| &method.behaviour)
                .any(|behaviour| {
                    let receives = |flow: &Flow| {
                        flow.to == model.this()
                            && effect(model, flow).is_some_and(|(held, _)| held == self.held)
                    };
                    let keeps_books = |field| {
                        behaviour
                            .stores_to(field)
                            .any(|store| model.has_loose_input(store.delta()))
                    };
                    behaviour.flows.iter().any(receives)
                        && !behaviour.stores.is_empty()
                        && !books.fields.iter().copied().any(keeps_books)
                });
        let is_rare = breaks.len() <= MAX_DISAGREEING
            && breaks.keys().all(|cause| matches!(cause, Cause::Method(_)));
        (is_rare && !has_other_books).then_some(Level::LikelyBug)
    }

    fn judge(&self, reading: &Reading) -> Option<(Level, String)> {
        let (model, method) = (reading.lab.model, reading.call()?.method);
        let (books, behaviour) = (
            model.footprint([self.owed]).fields,
            &model[method].behaviour,
        );
        let retires_a_record = reading.transitions[0]
            .changed
            .iter()
            .any(|(field, _)| model[*field].sort.is_flag() && !books.contains(field));
        // A flag beside the debt that is checked, but never set, was meant to retire it.
        let checks_a_dead_flag = behaviour.loads.iter().any(|&(flag, _)| {
            model[flag].sort.is_flag()
                && model[flag].arity() > 0
                && books
                    .iter()
                    .any(|&field| model[field].row() == model[flag].row())
                && model.stores_to(flag).all(|store| store.new.is_zero())
        });
        let doubt = if model.restricted.contains(&method) {
            "It takes a privileged caller, who may be meant to have this power."
        } else if behaviour
            .callouts
            .iter()
            .any(|call| call.kind == CalloutKind::Unknown && call.selector.is_some())
            && !reading.transitions[0].step.reenters()
        {
            "The method calls another contract, which may be meant to hold or supply the funds."
        } else if reading.growth(self.held)?.is_zero() {
            "The debt grew with no payment, so it may be meant to be funded some other way."
        } else if retires_a_record
            || checks_a_dead_flag
            || !model
                .accesses(method)
                .any(|(field, _)| books.contains(&field))
        {
            "The method may be meant to settle these debts without erasing them."
        } else {
            return Some((
                Level::LikelyBug,
                "A caller with no role leaves the contract unable to pay what it owes.".into(),
            ));
        };
        Some((
            Level::Question,
            format!("The contract is left holding less than it owes. {doubt}"),
        ))
    }

    fn covers_reentry(&self) -> bool {
        true
    }
}

struct Truncated {
    surplus: Term,
    bits: u32,
}

impl Expectation for Truncated {
    fn judge(&self, reading: &Reading) -> Option<(Level, String)> {
        let (model, lost) = (reading.lab.model, reading.growth(self.surplus)?);
        let books = Linear::of(self.surplus)
            .terms
            .into_iter()
            .filter(|(_, sign)| sign.is_negative());
        let fields = model
            .footprint(
                books
                    .map(|(part, _)| part)
                    .filter(|&part| model.atom(part) != Some(Atom::Tokens)),
            )
            .fields;
        let may_wrap = model[reading.call()?.method]
            .behaviour
            .stores
            .iter()
            .any(|store| store.wraps && fields.contains(&store.field));
        let explanation = format!(
            "The stored amount is cut to {} bits, so the books lose track of what was paid.",
            self.bits
        );
        (may_wrap && (lost % power_of_two(self.bits)).is_zero())
            .then_some((Level::LikelyBug, explanation))
    }
}
