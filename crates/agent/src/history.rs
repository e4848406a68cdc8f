//! What a model first wrote, so that no repair weakens or drops a property unnoticed.

use std::collections::{BTreeMap, BTreeSet};

use proviso_cvl::ast::{Item, ItemKind, Stmt, StmtKind};

use crate::draft::name;
use crate::review::{Review, Standing};

#[derive(Default)]
pub(crate) struct History {
    /// Every name that any reply gave a property, with its first form that parsed.
    first: BTreeMap<String, Option<Item>>,
    /// The first form that was refuted, and the calls that broke it.
    refuted: BTreeMap<String, (Item, String)>,
    /// All that stood around those forms.
    surroundings: BTreeMap<String, String>,
}

impl History {
    /// Takes the names from CVL that may not parse.
    pub fn saw_text(&mut self, text: &str) {
        for line in text.lines() {
            let mut words = line.trim().trim_start_matches("strong ").splitn(2, ' ');
            if let (Some("rule" | "invariant"), Some(rest)) = (words.next(), words.next()) {
                let mut names = rest
                    .trim()
                    .split(|c: char| !c.is_alphanumeric() && !"_$".contains(c));
                let name = names.next().filter(|name| !name.is_empty());
                name.map(|name| self.first.entry(name.into()).or_default());
            }
        }
    }

    pub fn saw(&mut self, review: &Review) {
        for item in &review.draft.properties {
            let first = self.first.entry(name(item).into()).or_default();
            first.get_or_insert_with(|| item.clone());
            if let Standing::Refuted(result) = review.standing(name(item)) {
                let calls = result
                    .outcome
                    .counterexample()
                    .into_iter()
                    .flat_map(|it| &it.calls);
                let calls = calls.map(|call| {
                    format!(
                        "{}({})",
                        call.method.split('(').next().unwrap_or_default(),
                        call.args.join(", ")
                    )
                });
                let calls = Vec::from_iter(calls).join(", ");
                self.refuted
                    .entry(name(item).into())
                    .or_insert((item.clone(), calls));
                self.surroundings
                    .entry(name(item).into())
                    .or_insert_with(|| surroundings(review));
            }
        }
    }

    /// A sentence for each property that `last` lacks or states otherwise, and its earlier form.
    pub fn changes(&self, last: &Review) -> Vec<(String, Option<&Item>)> {
        let change = |(name, first): (&'_ String, &'_ Option<Item>)| {
            let refuted = self.refuted.get(name);
            let was = match refuted {
                Some((_, calls)) if calls.is_empty() => " after it was refuted".into(),
                Some((_, calls)) => format!(" after it was refuted by {calls}"),
                None => String::new(),
            };
            let Some(now) = last.draft.property(name) else {
                return Some(format!("dropped `{name}`{was}"));
            };
            let (old, new) = (claims(first.as_ref()?), claims(now));
            let lost = old
                .difference(&new)
                .map(|line| format!("no longer has `{line}`"));
            let gained = new.difference(&old).map(|line| format!("now has `{line}`"));
            let mut differences = Vec::from_iter(lost.chain(gained));
            if refuted.is_some() && !matches!(last.standing(name), Standing::Refuted(_)) {
                let is_reordered = refuted.is_some_and(|(then, _)| bare(then) != bare(now));
                let reordered = differences.is_empty() && is_reordered;
                differences.extend(reordered.then(|| "is arranged otherwise".into()));
                let is_resettled = self.surroundings.get(name) != Some(&surroundings(last));
                differences.extend(
                    is_resettled.then(|| "has other declarations or settings around it".into()),
                );
            }
            (!differences.is_empty()).then(|| {
                format!(
                    "changed `{name}`{was}, and may have weakened it: it {}",
                    differences.join("; it ")
                )
            })
        };
        let changed = self
            .first
            .iter()
            .filter_map(|entry| Some((change(entry)?, entry.1.as_ref())));
        changed.collect()
    }
}

fn surroundings(review: &Review) -> String {
    let draft = &review.draft;
    let helpers = draft.helpers.iter().map(Item::to_string);
    format!(
        "{:?}",
        (Vec::from_iter(helpers), &draft.harness, &draft.tuning)
    )
}

/// The property without what cannot weaken it: messages, and invariants that must be proved themselves.
fn bare(item: &Item) -> ItemKind {
    let mut kind = item.kind.clone();
    for body in kind.bodies_mut() {
        Stmt::retain(body, &mut |stmt| match &mut stmt.kind {
            StmtKind::Require(_, message)
            | StmtKind::Assert(_, message)
            | StmtKind::Satisfy(_, message) => {
                *message = None;
                true
            }
            other => !matches!(other, StmtKind::RequireInvariant(..)),
        });
    }
    if let ItemKind::Invariant(invariant) = &mut kind {
        invariant.preserved.retain(|block| !block.body.is_empty());
    }
    kind
}

fn claims(item: &Item) -> BTreeSet<String> {
    let text = Item::new("", bare(item)).to_string();
    let lines = text
        .lines()
        .map(|line| line.trim_matches([' ', '{', '}', ';']));
    lines
        .filter(|line| !line.is_empty())
        .map(String::from)
        .collect()
}
