//! All that a model's spec takes for granted, read from its syntax and worded from its code.
//!
//! The prover lists the optimistic settings that a proof uses. Every other way to
//! narrow what is proved is listed here, whether or not the proof needed it.

use std::sync::Arc;

use proviso_cvl::typed::{Callee, Cast, Expr, ExprKind, MethodField, StmtKind, Target};
use proviso_cvl::{Method, Part, Ty};
use proviso_suite::lint;

use super::Checked;
use crate::Subject;
use crate::draft::Draft;

pub fn of(
    name: &str,
    checked: &Checked,
    code: lint::Subject,
    draft: &Draft,
    subject: &Subject,
) -> Vec<String> {
    let (spec, program) = (&checked.typed, &checked.program);
    let text = |span| program.sources.excerpt(span);
    let own = spec.reached(checked.parts(name));
    let axioms = spec
        .ghosts
        .iter()
        .flat_map(|it| it.axioms.iter().chain(&it.initial_axioms));
    let mut triggers = spec.triggered();
    triggers.retain(|root| root.span().file == 0);
    let shared = spec.reached(triggers.clone());
    let summaries = spec.summaries.iter().filter(|entry| entry.span.file == 0);
    let mut found =
        Vec::from_iter(summaries.map(|it| format!("the summary `{}` is faithful", it.text)));
    // In a rule, a call that reverts is part of what is stated. Anywhere else it is a hidden `require`.
    let is_invariant = spec.invariants.iter().any(|it| it.about.name == name);
    let unstated = shared.iter().chain(own.iter().filter(|_| is_invariant));
    for view in unstated
        .flat_map(callees)
        .filter(|it| code.conduct(it).has_code)
    {
        found.push(format!(
            "`{}` does not revert where the property reads it",
            view.name
        ));
    }
    for part in own.iter().chain(&shared) {
        found.extend(narrowing(*part).map(|fact| fact.replace("{}", &text(part.span()))));
        // `Draft::parse` has put the condition into the reason, which the prover may list too.
        if let Some(StmtKind::Require(_, reason)) = part.stmt() {
            found.extend(reason.clone());
        }
    }
    for axiom in axioms.filter(|axiom| axiom.span.file == 0) {
        found.push(format!("the axiom `{}` holds", text(axiom.span)));
    }
    for part in &own {
        let ghost = match part.expr() {
            Some(ExprKind::Ghost(ghost, _)) => *ghost,
            Some(ExprKind::Sum(sum, _)) => spec.sums[*sum].ghost,
            _ => continue,
        };
        if program.ghosts[ghost].1.file == 0 {
            let ghost = &spec.ghosts[ghost];
            let kind = if ghost.persistent {
                "persistent ghost"
            } else {
                "ghost"
            };
            found.push(format!(
                "the model's {kind} `{}` tracks what it is meant to",
                ghost.name
            ));
        }
    }
    // A hook or a summary of the model's can move the imported token balances through their functions.
    for root in triggers {
        let reached = spec.reached([root]);
        let mut targets = reached.iter().flat_map(|part| part.targets());
        if targets
            .any(|it| matches!(it, Target::Ghost(ghost, _) if program.ghosts[*ghost].1.file != 0))
        {
            found.push(format!(
                "`{}` mirrors what the code does",
                text(root.span())
            ));
        }
    }
    for rule in spec.rules.iter().filter(|rule| rule.about.name == name) {
        let filters = rule.methods.iter().filter_map(|it| it.filter.as_ref());
        for filter in filters.filter(|filter| !only_skips_views(filter)) {
            found.push(format!(
                "only the methods with `{}` matter",
                text(filter.span)
            ));
        }
    }
    for invariant in spec.invariants.iter().filter(|it| it.about.name == name) {
        let parts = spec.reached([Part::Expr(&invariant.condition)]);
        let mut is_exposed = parts
            .iter()
            .flat_map(callees)
            .any(|it| code.conduct(it).looks_outside);
        is_exposed |= invariant.frame[..invariant.params]
            .iter()
            .any(|it| it.ty == Ty::env());
        // A ghost may stand for another contract's state, unless only hooks write it.
        let hooked = spec.reached(spec.hooks.iter().flat_map(|hook| Part::block(&hook.body)));
        let is_hooked = |ghost: &usize| {
            let mut targets = hooked.iter().flat_map(|part| part.targets());
            targets.any(|it| matches!(it, Target::Ghost(written, _) if written == ghost))
        };
        is_exposed |= parts.iter().any(|part| match part.expr() {
            Some(ExprKind::Ghost(ghost, _)) => !is_hooked(ghost),
            other => matches!(
                other,
                Some(ExprKind::NativeBalance(_) | ExprKind::NativeCodesize(_))
            ),
        });
        let outside =
            format!("`{name}` survives a later block, forced ETH and other people's transfers");
        found.extend(is_exposed.then_some(outside));
    }
    if draft.harness.is_some() {
        let (file, contract) = (subject.harness.display(), &subject.contract.name);
        found.push(format!(
            "the functions that the model added in {file} are faithful to {contract}"
        ));
    }
    // The imported token model and hooks act on every property. What is said of one view does not.
    let imported = subject.base.iter().flat_map(|base| &base.properties);
    let imported = imported.flat_map(|it| &it.assumptions);
    found.extend(imported.filter(|it| !it.starts_with('`')).cloned());
    found.sort();
    found.dedup();
    found
}

fn callees<'a>(part: &Part<'a>) -> &'a [Arc<Method>] {
    match part.expr() {
        Some(ExprKind::Invoke(call)) => match &call.callee {
            Callee::Methods(methods) | Callee::At(_, methods) => methods,
            Callee::Variable(_) => &[],
        },
        _ => &[],
    }
}

/// What it assumes, with `{}` for its text.
fn narrowing(part: Part) -> Option<&'static str> {
    let havocs_storage = part
        .targets()
        .iter()
        .any(|it| matches!(it, Target::Storage(..)));
    match (part.stmt(), part.expr()) {
        (Some(StmtKind::Havoc(_, Some(_)) | StmtKind::ResetStorage(_)), _) => {
            Some("`{}` loses no real state")
        }
        _ if havocs_storage => Some("`{}` loses no real state"),
        (Some(StmtKind::Revert), _) => Some("no execution that matters reaches a `{}` of the spec"),
        (_, Some(ExprKind::Cast(Cast::Require, _))) => Some("the value in `{}` fits"),
        _ => None,
    }
}

fn only_skips_views(filter: &Expr) -> bool {
    use proviso_cvl::ast::{BinaryOp, UnaryOp};
    match &filter.kind {
        ExprKind::Binary(BinaryOp::And, left, right) => {
            only_skips_views(left) && only_skips_views(right)
        }
        ExprKind::Unary(UnaryOp::Not, inner) => {
            matches!(
                inner.kind,
                ExprKind::MethodField(_, MethodField::IsView | MethodField::IsPure)
            )
        }
        _ => false,
    }
}
