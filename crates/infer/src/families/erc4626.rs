//! The ERC-4626 standard, for a contract that has its four ways in and out.

use proviso_smt::Term;
use proviso_verdict::Level;

use super::{Clues, zero};
use crate::findings::{Expectation, Required};
use crate::fuzz::Reading;
use crate::model::MethodId;
use crate::names;
use crate::property::{Clause, Form, Property, Sequel};

/// Each way in or out, and whether its result is what the caller gets rather than gives.
const WAYS: [(&str, bool); 4] = [
    ("deposit(uint256,address)", true),
    ("mint(uint256,address)", false),
    ("withdraw(uint256,address,address)", false),
    ("redeem(uint256,address,address)", true),
];

pub fn propose(clues: &Clues) -> Vec<Property> {
    let Some((ways, [supply])) = clues
        .methods(WAYS.map(|(signature, _)| signature))
        .zip(clues.methods(["totalSupply()"]))
    else {
        return Vec::new();
    };
    let mut properties = Vec::new();
    for (index, (_, gets)) in WAYS.into_iter().enumerate() {
        properties.extend(
            round_trip(
                clues,
                ways[index],
                ways[3 - index],
                gets,
                clues.model.view(supply, &[]),
            )
            .into_iter()
            .flatten(),
        );
        properties.extend(preview(clues, ways[index], gets));
    }
    properties
}

/// The first call's result goes into the second, which undoes it.
fn round_trip(
    clues: &Clues,
    first: MethodId,
    second: MethodId,
    gets: bool,
    supply: Term,
) -> Option<[Property; 2]> {
    let model = clues.model;
    let ([amount], back) = (model.arguments(first), model.returned(second, 2)?);
    let mut arguments = vec![model.sender(); model[second].inputs.len()];
    arguments[0] = model.returned(first, 1)?;
    let form = Form::Call {
        method: first,
        then: Some(Sequel {
            method: second,
            arguments,
            may_revert: false,
        }),
    };
    let no_gain = if gets {
        back.le(amount)
    } else {
        amount.le(back)
    };
    let name = names::joined([
        &model[first].name,
        "then",
        &model[second].name,
        "neverGains",
    ]);
    let meaning = format!(
        "`{}` followed at once by `{}` never leaves the caller better off",
        model[first].name, model[second].name
    );
    let always = Property::new(&name, format!("{meaning}."), form.clone(), [no_gain]).key();
    // The first depositor rightly gets whatever lies in an empty vault.
    let claim = [Clause::when(
        [zero().lt(supply), zero().lt(model.after(supply))],
        no_gain,
    )];
    let in_use = Property::new(
        name + "WhileInUse",
        format!("{meaning}, unless the vault is empty."),
        form,
        claim,
    );
    let in_use = in_use.key().unless(&always).expecting(FreeMoney);
    Some([always, in_use])
}

fn preview(clues: &Clues, method: MethodId, gets: bool) -> Option<Property> {
    let model = clues.model;
    let name = names::joined(["preview", &model[method].name]);
    let (previewed, result) = (
        model.view(
            model.method(&format!("{name}(uint256)"))?,
            &model.arguments::<1>(method),
        ),
        model.returned(method, 1)?,
    );
    let meaning = format!(
        "`{}` treats the caller at least as well as `{name}` promised.",
        model[method].name
    );
    let claim = if gets {
        previewed.le(result)
    } else {
        result.le(previewed)
    };
    let required =
        Required("ERC-4626 says that a preview never promises better terms than the call gives.");
    Some(Property::new(name + "IsHonest", meaning, Form::call(method), [claim]).expecting(required))
}

struct FreeMoney;

impl Expectation for FreeMoney {
    fn judge(&self, _: &Reading) -> Option<(Level, String)> {
        Some((
            Level::LikelyBug,
            "Going in and straight out again makes a profit, which the other holders pay.".into(),
        ))
    }
}
