//! What a model may not write at all, because no list of assumptions would make it plain.

use proviso_cvl::ast::{ItemKind, MethodEntry};
use proviso_cvl::typed::{ExprKind, StmtKind, Target};
use proviso_cvl::{Diagnostic, Part, parse_spec};
use proviso_suite::lint;

use super::probes::PROBE;
use crate::Subject;
use crate::draft::Draft;

pub fn refuse_name(name: &str, subject: &Subject) -> Option<String> {
    (subject.has_property(name) || name.starts_with(PROBE))
        .then(|| format!("the name `{name}` is taken"))
}

/// Certora allows one entry for a method, so those that the inferred spec has already must go.
pub fn drop_repeated_entries(draft: &mut Draft, subject: &Subject) -> Result<(), String> {
    let base = subject
        .base
        .as_ref()
        .and_then(|base| parse_spec(&base.text).ok());
    let blocks = base.unwrap_or_default().items.into_iter();
    let known = blocks.flat_map(|item| match item.kind {
        ItemKind::Methods(entries) => entries,
        _ => Vec::new(),
    });
    let key = |entry: &MethodEntry| {
        let types = entry
            .pattern
            .params
            .iter()
            .flatten()
            .map(|it| it.ty.to_string());
        (
            entry.pattern.method.clone(),
            Vec::from_iter(types),
            entry.internal,
            entry.unresolved,
        )
    };
    let known: Vec<MethodEntry> = known.collect();
    let twin = |entry: &MethodEntry| known.iter().find(|old| key(old) == key(entry));
    for item in &mut draft.helpers {
        if let ItemKind::Methods(entries) = &mut item.kind {
            let differs =
                |new: &&MethodEntry| twin(new).is_some_and(|old| old.summary != new.summary);
            if let Some(entry) = entries.iter().find(differs) {
                return Err(format!(
                    "the imported spec has an entry for `{}` already",
                    entry.pattern
                ));
            }
            entries.retain(|entry| twin(entry).is_none());
        }
    }
    draft
        .helpers
        .retain(|item| !matches!(&item.kind, ItemKind::Methods(it) if it.is_empty()));
    Ok(())
}

pub fn forbidden(subject: lint::Subject) -> Vec<Diagnostic> {
    let (spec, program) = (subject.spec, subject.program);
    let mut found = Vec::new();
    let is_own = |part: &Part| part.span().file == 0;
    let changes_state = |part: &Part| {
        part.calls_a_mutator()
            || matches!(part.stmt(), Some(StmtKind::ResetStorage(_)))
            || matches!(part.expr(), Some(ExprKind::Invoke(call)) if call.at.is_some())
            || matches!(part.expr(), Some(ExprKind::Call { at: Some(_), .. }))
            || part
                .targets()
                .iter()
                .any(|it| matches!(it, Target::Storage(..)))
    };
    let writes_ghost = |part: &Part, file_is: fn(u32) -> bool| {
        let mut targets = part.targets().iter();
        targets.any(
            |it| matches!(it, Target::Ghost(ghost, _) if file_is(program.ghosts[*ghost].1.file)),
        )
    };

    // It would be called in place of its namesake, by the imported properties too.
    let functions = program.functions.iter().map(|(it, span)| (&it.name, *span));
    let definitions = program
        .definitions
        .iter()
        .map(|(it, span)| (&it.name, *span));
    let ghosts = program.ghosts.iter().map(|(it, span)| (&it.name, *span));
    let declared = functions.chain(definitions).chain(ghosts);
    let methods = subject.scene.contracts().iter().flat_map(|it| &it.methods);
    let imported = declared.clone().filter(|it| it.1.file != 0).map(|it| it.0);
    let taken: Vec<&String> = methods.map(|it| &it.name).chain(imported).collect();
    for (name, span) in declared.filter(|(name, span)| span.file == 0 && taken.contains(name)) {
        let message = format!("the name `{name}` is taken by a method or by the imported spec");
        found.push(Diagnostic::new(span, message));
    }
    // Otherwise each step of the induction could start by putting the contract in a harmless state.
    for invariant in spec.invariants.iter().filter(|it| it.about.span.file == 0) {
        let parts = spec.reached(invariant.parts());
        if parts
            .iter()
            .any(|it| changes_state(it) || writes_ghost(it, |_| true))
        {
            let message =
                "an invariant and its `preserved` blocks may not change storage or ghosts";
            found.push(Diagnostic::new(invariant.about.span, message));
        }
    }
    // Or each call could be undone as it happens.
    for root in spec.triggered().into_iter().filter(is_own) {
        if spec.reached([root]).iter().any(changes_state) {
            let message = "a hook or a summary may not change the contract's storage";
            found.push(Diagnostic::new(root.span(), message));
        }
    }
    // The imported hooks require their ghosts to match storage, so a stray write would rule executions out.
    let rules = spec.rules.iter().flat_map(|rule| rule.parts());
    let everything = spec.reached(rules.chain(spec.triggered()));
    for part in everything
        .iter()
        .filter(|it| is_own(it) && writes_ghost(it, |file| file != 0))
    {
        found.push(Diagnostic::new(
            part.span(),
            "a ghost of the imported spec may be read, but not written",
        ));
    }
    for entry in program
        .methods
        .iter()
        .filter(|it| it.span.file == 0 && it.summary.is_some())
    {
        let owner = entry.pattern.method.contract.as_deref();
        let is_the_contract = entry.internal || owner != Some("_");
        if is_the_contract && !entry.unresolved && subject.has_effects(entry) {
            let message = "a function of the contract that changes state may not be summarised";
            found.push(Diagnostic::new(entry.span, message));
        }
    }
    found
}
