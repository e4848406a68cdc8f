//! The ERC-1155 standard, for a contract that has its methods.

use super::{Clues, is_set};
use crate::findings::{Required, Theft};
use crate::model::Sort;
use crate::property::{Clause, Form, Property};

pub fn propose(clues: &Clues) -> Vec<Property> {
    let signatures = [
        "balanceOf(address,uint256)",
        "isApprovedForAll(address,address)",
        "safeTransferFrom(address,address,uint256,uint256,bytes)",
    ];
    let Some([balance_of, is_operator, transfer]) = clues.methods(signatures) else {
        return Vec::new();
    };
    let model = clues.model;
    let balance = |holder, id| clues.getter(balance_of, &[holder, id]);
    let acts_for = |holder| {
        model
            .sender()
            .equals(holder)
            .or(is_set(clues.getter(is_operator, &[holder, model.sender()])))
    };

    let (holder, any_id) = (
        model.parameter("holder", &Sort::Address),
        model.parameter("anyId", &Sort::Uint(256)),
    );
    let claim = [Clause::when(
        [model
            .after(balance(holder, any_id))
            .lt(balance(holder, any_id))],
        acts_for(holder),
    )];
    let meaning = "Only its holder or an operator can lower a balance.";
    let always = Property::new(
        "onlyHolderOrOperatorLowersBalance",
        meaning,
        Form::ANY_CALL,
        claim,
    )
    .key();

    let [from, to, id, amount] = model.arguments(transfer);
    let meaning = "Only the holder or an operator can call `safeTransferFrom`.";
    let on_transfer = Property::new(
        "transferNeedsAuthority",
        meaning,
        Form::call(transfer),
        [acts_for(from)],
    );
    let on_transfer = on_transfer.key().unless(&always).expecting(Theft);

    let growth = |holder| model.after(balance(holder, id)) - balance(holder, id);
    let is_another = !any_id
        .equals(id)
        .and(holder.equals(from).or(holder.equals(to)));
    let clauses = [
        Clause::when(
            [!from.equals(to)],
            growth(from).equals(-amount).and(growth(to).equals(amount)),
        ),
        Clause::when([from.equals(to)], clues.unchanged(balance(from, id))),
        Clause::when([is_another], clues.unchanged(balance(holder, any_id))),
    ];
    let meaning = "`safeTransferFrom` moves exactly the amount, and changes no other balance.";
    let required = Required("ERC-1155 says that a transfer moves exactly the amount.");
    vec![
        always,
        on_transfer,
        Property::new(
            "transferMovesExactlyTheAmount",
            meaning,
            Form::call(transfer),
            clauses,
        )
        .key()
        .expecting(required),
    ]
}
