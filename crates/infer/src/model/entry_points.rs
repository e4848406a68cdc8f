//! Who may call each state-changing method and what it writes, in words for a report.

use std::collections::BTreeSet;

use proviso_verdict::EntryPoint;

use super::{Atom, CalloutKind, MethodId, Model};

impl Model<'_> {
    pub fn entry_points(&self) -> Vec<EntryPoint> {
        let describe = |id: MethodId| EntryPoint {
            contract: self.contract.name.clone(),
            method: format!("{}.{}", self.contract.name, self[id].signature),
            guards: self.caller_checks(id),
            writes: self.written(id),
            payable: self[id].is_payable(),
        };
        self.mutators().map(describe).collect()
    }

    fn caller_checks(&self, id: MethodId) -> Vec<String> {
        let behaviour = &self[id].behaviour;
        if behaviour.always_reverts {
            let why = if behaviour.complete && !behaviour.unbounded {
                "nobody: it always reverts"
            } else {
                "not known"
            };
            return vec![why.into()];
        }
        let checks = self
            .role_guards(id, |_| true)
            .map(|guard| match self.formula(guard) {
                formula if !self.is_expressible(guard) || formula == "``" => {
                    "a check on the caller".into()
                }
                // A formula leaves out the keys, and the caller may be one.
                formula if !formula.contains("sender") && !formula.contains("caller") => {
                    format!("a caller with {formula}")
                }
                formula => formula,
            });
        let mut checks: BTreeSet<String> = checks.collect();
        let questions = behaviour
            .callouts
            .iter()
            .filter(|it| it.kind == CalloutKind::Static && it.names_sender);
        checks.extend(questions.map(|call| match self.head(call.target) {
            Some(_) => format!("it asks {} about the caller", self.describe(call.target)),
            None => "it asks another contract about the caller".into(),
        }));
        // Such as a balance or an allowance, which may or may not keep a stranger out.
        let is_about_caller = |guard: &_| self.mentions(*guard, |atom| *atom == Atom::Sender);
        if checks.is_empty() && behaviour.guards.iter().any(is_about_caller) {
            checks.insert("no role found; other checks involve the caller".into());
        }
        if !behaviour.complete {
            checks.insert("some of its code was not followed".into());
        }
        checks.into_iter().collect()
    }

    fn written(&self, id: MethodId) -> Vec<String> {
        let behaviour = &self[id].behaviour;
        let changes = behaviour
            .stores
            .iter()
            .filter(|store| store.new != store.old);
        let fields: BTreeSet<_> = changes.map(|store| store.field).collect();
        let moves = |ether| behaviour.flows.iter().any(|it| it.token.is_none() == ether);
        let others = [
            (behaviour.writes_other_storage, "other storage"),
            (moves(true), "ETH balance"),
            (moves(false), "token balances"),
            (behaviour.calls(CalloutKind::Unknown), "calls other code"),
            (!behaviour.complete, "perhaps more"),
        ];
        let others = others.into_iter().filter(|(applies, _)| *applies);
        let named = fields.into_iter().map(|field| self[field].label());
        named
            .chain(others.map(|(_, what)| format!("({what})")))
            .collect()
    }
}
