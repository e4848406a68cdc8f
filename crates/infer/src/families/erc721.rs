//! The ERC-721 standard, for a contract that has its methods.

use proviso_smt::Term;

use super::{Clues, is_set, zero};
use crate::findings::{Required, Theft};
use crate::model::{MethodId, Sort};
use crate::names;
use crate::property::{Clause, Form, Property};

const TRANSFERS: [&str; 3] = [
    "transferFrom(address,address,uint256)",
    "safeTransferFrom(address,address,uint256)",
    "safeTransferFrom(address,address,uint256,bytes)",
];

struct Collection<'a> {
    clues: &'a Clues<'a>,
    views: [MethodId; 4],
}

pub fn propose(clues: &Clues) -> Vec<Property> {
    let views = [
        "ownerOf(uint256)",
        "balanceOf(address)",
        "getApproved(uint256)",
        "isApprovedForAll(address,address)",
    ];
    let Some(views) = clues.methods(views) else {
        return Vec::new();
    };
    let collection = Collection { clues, views };
    let mut properties = collection.on_any_move();
    properties.extend(
        TRANSFERS
            .iter()
            .filter_map(|signature| clues.model.method(signature))
            .map(|method| collection.moves(method)),
    );
    properties.extend(
        clues
            .model
            .method("approve(address,uint256)")
            .map(|method| collection.approves(method)),
    );
    properties.extend(
        clues
            .model
            .method("setApprovalForAll(address,bool)")
            .map(|method| collection.appoints(method)),
    );
    properties
}

impl Collection<'_> {
    fn owner(&self, id: Term) -> Term {
        self.clues.getter(self.views[0], &[id])
    }

    fn balance(&self, holder: Term) -> Term {
        self.clues.getter(self.views[1], &[holder])
    }

    fn approved(&self, id: Term) -> Term {
        self.clues.getter(self.views[2], &[id])
    }

    fn operator(&self, holder: Term, operator: Term) -> Term {
        self.clues.getter(self.views[3], &[holder, operator])
    }

    fn acts_for_owner(&self, id: Term) -> Term {
        let sender = self.clues.model.sender();
        sender
            .equals(self.owner(id))
            .or(is_set(self.operator(self.owner(id), sender)))
    }

    /// Each rule is tried with burns, and failing that without.
    fn on_any_move(&self) -> Vec<Property> {
        let (clues, model) = (self.clues, self.clues.model);
        let id = model.parameter("tokenId", &Sort::Uint(256));
        let leaves = [is_set(self.owner(id)), !clues.unchanged(self.owner(id))];
        let moves = [
            leaves[0],
            leaves[1],
            is_set(model.after(self.owner(id))),
            !self.owner(id).equals(model.this()),
        ];
        let rule = |name, meaning, given: &[Term], holds| {
            Property::new(
                name,
                meaning,
                Form::ANY_CALL,
                [Clause::when(given.to_vec(), holds)],
            )
            .key()
        };

        let is_allowed = self
            .acts_for_owner(id)
            .or(model.sender().equals(self.approved(id)));
        let meaning =
            "Only its owner, an operator or the approved account can move or burn a token.";
        let authority = rule("transferOrBurnNeedsAuthority", meaning, &leaves, is_allowed);
        let meaning = "Only its owner, an operator or the approved account can move a token.";
        let move_authority = rule("transferNeedsAuthority", meaning, &moves, is_allowed)
            .unless(&authority)
            .expecting(Theft);

        let is_cleared = model.after(self.approved(id)).equals(zero());
        let cleared = rule(
            "transferOrBurnClearsApproval",
            "A token that is moved or burned loses its approval.",
            &leaves,
            is_cleared,
        );
        let required = Required(
            "ERC-721 says that a transfer resets the approved account, which could otherwise take the token back.",
        );
        let move_cleared = rule(
            "transferClearsApproval",
            "A token that is moved loses its approval.",
            &moves[..3],
            is_cleared,
        );
        let move_cleared = move_cleared.unless(&cleared).expecting(required);

        let claim = [Clause::when([!leaves[0]], self.approved(id).equals(zero()))];
        let unminted = Property::new(
            "missingTokenHasNoApproval",
            "Nobody is approved for a token that does not exist.",
            Form::Invariant,
            claim,
        );
        // A view that reverts for such a token would make it vacuous.
        let unminted = model.as_cell(self.owner(id)).map(|_| unminted);
        [authority, move_authority, cleared, move_cleared]
            .into_iter()
            .chain(unminted)
            .collect()
    }

    fn moves(&self, method: MethodId) -> Property {
        let (clues, model) = (self.clues, self.clues.model);
        let [from, to, id] = model.arguments(method);
        let other = model.parameter("otherId", &Sort::Uint(256));
        let growth = |holder| model.after(self.balance(holder)) - self.balance(holder);
        let clauses = [
            self.owner(id).equals(from).and(is_set(to)).into(),
            model.after(self.owner(id)).equals(to).into(),
            Clause::when(
                [!from.equals(to)],
                growth(from)
                    .equals(Term::int(-1))
                    .and(growth(to).equals(Term::from(1))),
            ),
            Clause::when([from.equals(to)], clues.unchanged(self.balance(from))),
            Clause::when([!other.equals(id)], clues.unchanged(self.owner(other))),
        ];
        let it = &model[method];
        let name = names::joined([
            &*it.name,
            if it.inputs.len() > 3 { "withData" } else { "" },
            "movesOneToken",
        ]);
        let meaning = format!(
            "`{}` moves just that token, from its owner to a nonzero account, and counts it.",
            it.name
        );
        let required = Required(
            "ERC-721 says that a transfer moves the token from its current owner to a nonzero account.",
        );
        Property::new(name, meaning, Form::call(method), clauses).expecting(required)
    }

    fn approves(&self, method: MethodId) -> Property {
        let model = self.clues.model;
        let [spender, id] = model.arguments(method);
        let clauses = [
            self.acts_for_owner(id),
            model.after(self.approved(id)).equals(spender),
        ];
        let meaning = "Only the owner or an operator can approve an account for a token, and the approval takes effect.";
        let required =
            Required("ERC-721 says that `approve` fails unless the owner or an operator calls it.");
        Property::new(
            "approveNeedsAuthority",
            meaning,
            Form::call(method),
            clauses,
        )
        .key()
        .expecting(required)
    }

    fn appoints(&self, method: MethodId) -> Property {
        let model = self.clues.model;
        let [operator, approved] = model.arguments(method);
        let claim = model
            .after(self.operator(model.sender(), operator))
            .equals(approved);
        Property::new(
            "setApprovalForAllTakesEffect",
            "`setApprovalForAll` appoints or dismisses the operator.",
            Form::call(method),
            [claim],
        )
    }
}
