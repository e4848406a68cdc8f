//! An incident as the report tells it.

use alloy_dyn_abi::DynSolValue;
use alloy_primitives::{Address, U256, hex};
use proviso_smt::{Term, to_word};
use proviso_verdict::{self as verdict, CONSTRUCTOR, Finding, NamedValue};

use super::Incident;
use crate::fuzz::world::{self, ADMIN, BOB, START_TIME};
use crate::fuzz::{Call, Cause, Lab, Reading, Record, Step, Transition};
use crate::model::{Atom, Sort};
use crate::names;
use crate::property::Property;

fn account(lab: &Lab, address: Address) -> String {
    match world::name_of(address) {
        Some(name) => name,
        None if address == lab.address => lab.model.contract.name.clone(),
        None if lab.cast.admins.contains(&address) => format!("{address} (from the set-up)"),
        None if address.is_zero() => "address(0)".into(),
        None => address.to_string(),
    }
}

fn shown(lab: &Lab, value: &DynSolValue) -> String {
    let all = |values: &[DynSolValue]| {
        values
            .iter()
            .map(|value| shown(lab, value))
            .collect::<Vec<_>>()
            .join(", ")
    };
    match value {
        DynSolValue::Address(address) => account(lab, *address),
        DynSolValue::Bool(value) => value.to_string(),
        DynSolValue::Uint(value, _) => value.to_string(),
        DynSolValue::Int(value, _) => value.to_string(),
        DynSolValue::String(text) => format!("{text:?}"),
        DynSolValue::Tuple(values) => format!("({})", all(values)),
        DynSolValue::Array(values) | DynSolValue::FixedArray(values) => {
            format!("[{}]", all(values))
        }
        _ => hex::encode_prefixed(value.abi_encode_packed()),
    }
}

fn call(lab: &Lab, call: &Call, depth: u32) -> verdict::Call {
    let (model, method) = (lab.model, &lab.model[call.method]);
    verdict::Call {
        method: format!("{}.{}", model.contract.name, method.signature),
        args: call
            .arguments
            .iter()
            .map(|argument| shown(lab, argument))
            .collect(),
        arg_names: method
            .inputs
            .iter()
            .map(|input| input.name.clone())
            .collect(),
        sender: Some(account(lab, call.sender)),
        value: (!call.value.is_zero()).then(|| call.value.to_string()),
        depth,
        ..verdict::Call::default()
    }
}

fn calls(lab: &Lab, transition: &Transition) -> Vec<verdict::Call> {
    let model = lab.model;
    let outside = |method: String, args: Vec<String>, sender: Option<Address>| {
        vec![verdict::Call {
            method,
            args,
            sender: sender.map(|sender| account(lab, sender)),
            ..verdict::Call::default()
        }]
    };
    match &transition.step {
        Step::Call {
            call: outer,
            reentry,
        } => {
            let mut first = call(lab, outer, 0);
            let outputs = model[outer.method]
                .outputs
                .iter()
                .zip(transition.output.chunks(32));
            let words = outputs.take_while(|(output, _)| output.sort.is_some());
            first.returns = words
                .filter_map(|(output, word)| Some(shown(lab, &output.ty.abi_decode(word).ok()?)))
                .collect();
            [first]
                .into_iter()
                .chain(reentry.iter().map(|inner| call(lab, inner, 1)))
                .collect()
        }
        Step::Wait(seconds) => outside(
            "<wait>(uint256)".into(),
            vec![format!("{seconds} seconds")],
            None,
        ),
        Step::Gift {
            token: None,
            amount,
        } => outside(
            "<forceEther>(uint256)".into(),
            vec![amount.to_string()],
            None,
        ),
        Step::Gift {
            token: Some(token),
            amount,
        } => {
            let method = format!("{}.transfer(address,uint256)", account(lab, *token));
            outside(
                method,
                vec![model.contract.name.clone(), amount.to_string()],
                Some(BOB),
            )
        }
        Step::Answer { selector, word } => outside(
            "<standInsAnswer>(bytes4,uint256)".into(),
            vec![selector.to_string(), word.to_string()],
            None,
        ),
    }
}

fn value(reading: &Reading, term: Term, sort: &Sort) -> Option<String> {
    let value = reading.value(term)?;
    Some(match sort {
        Sort::Address => account(reading.lab, Address::from_word(to_word(&value).into())),
        Sort::Bool => (to_word(&value) != U256::ZERO).to_string(),
        _ => value.to_string(),
    })
}

/// A reading of the state, with its keys filled in.
pub(super) fn label(reading: &Reading, term: Term) -> Option<String> {
    let model = reading.lab.model;
    let (symbol, arguments) = model.head(term)?;
    let sort = |argument| {
        model
            .head(argument)
            .map_or(Sort::Math, |(symbol, _)| symbol.sort.clone())
    };
    let keys: Vec<String> = arguments
        .into_iter()
        .map(|key| value(reading, key, &sort(key)))
        .collect::<Option<_>>()?;
    Some(match symbol.atom {
        Atom::Cell(field) => model[field].spelled(keys),
        Atom::View(view) => format!("{}({})", model[view].name, keys.join(", ")),
        Atom::Tokens => format!("{}.balanceOf({})", keys[0], keys[1]),
        _ if keys.is_empty() => model.describe(term).replace('`', ""),
        _ => format!(
            "{} ({})",
            model.describe(term).replace('`', ""),
            keys.join(", ")
        ),
    })
}

/// What the broken clause reads, before and after.
fn values(property: &Property, incident: &Incident) -> Vec<NamedValue> {
    let (reading, model) = (&incident.found.reading, incident.found.reading.lab.model);
    let mut values: Vec<NamedValue> = Vec::new();
    for (term, symbol) in model.atoms([property.clauses[incident.found.clause].term()]) {
        let moments = 0..reading.states.len() as u8;
        let mut readings: Vec<String> = moments
            .filter_map(|moment| value(reading, model.at(moment, term), &symbol.sort))
            .collect();
        readings.dedup();
        if let Some(name) = label(reading, model.at(0, term))
            .filter(|name| symbol.atom.is_state() && values.iter().all(|known| known.name != *name))
        {
            values.push(NamedValue::new(name, readings.join(" -> ")));
        }
    }
    values
}

pub(super) fn finding(property: &Property, incident: &Incident, record: &Record) -> Finding {
    let (reading, model) = (&incident.found.reading, incident.found.reading.lab.model);
    let lab = reading.lab;
    let params = model
        .contract
        .abi
        .constructor
        .iter()
        .flat_map(|constructor| &constructor.inputs);
    let deployment = verdict::Call {
        method: CONSTRUCTOR.into(),
        args: incident
            .deployment
            .arguments
            .iter()
            .map(|argument| shown(lab, argument))
            .collect(),
        arg_names: params.map(|param| param.name.clone()).collect(),
        sender: Some(account(lab, ADMIN)),
        value: Some(incident.deployment.value.to_string()).filter(|value| value != "0"),
        timestamp: model.reads_the_clock().then(|| START_TIME.to_string()),
        ..verdict::Call::default()
    };
    let entries = lab.cast.setup.iter().flat_map(|setup| {
        setup.entries.iter().map(|entry| verdict::Call {
            method: format!("{}.{entry}", setup.contract.name),
            ..verdict::Call::default()
        })
    });
    let deployment = entries.chain(lab.cast.setup.is_none().then_some(deployment));
    let transitions = incident
        .transitions
        .iter()
        .chain(reading.transitions.iter().skip(1));
    let footprint = property.footprint(model);
    let keeps = |&method: &_| {
        !record.breaks.contains_key(&Cause::Method(method))
            && footprint
                .fields
                .iter()
                .any(|&field| model[method].behaviour.writes(field))
    };
    let keepers = names::listed(
        model
            .mutators()
            .filter(keeps)
            .map(|method| &model[method].name),
        "and",
    );
    let mut explanation = incident.explanation.clone();
    if property.is_invariant() && !keepers.is_empty() {
        explanation += &format!(" No run broke it in {keepers}.");
    }
    Finding {
        contract: model.contract.name.clone(),
        property: property.name.clone(),
        level: incident.level,
        meaning: property.meaning.clone(),
        explanation,
        calls: deployment
            .chain(transitions.flat_map(|transition| calls(lab, transition)))
            .collect(),
        values: values(property, incident),
        ..Finding::default()
    }
}
