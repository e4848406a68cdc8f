//! Lints of rules, invariants and the functions that they call.

use proviso_cvl::ast::{BinaryOp, UnaryOp};
use proviso_cvl::typed::{About, Cast, Expr, ExprKind, MethodField, Rule, Stmt, StmtKind, Target};
use proviso_cvl::{Part, Ty};

use super::{Lint, Subject};

/// An input of more words than this is large.
const MOST_WORDS: usize = 16;

impl Subject<'_> {
    pub(super) fn property_lints(self) -> Vec<Lint> {
        let (spec, mut lints) = (self.spec, Vec::new());
        let rules = spec.rules.iter();
        for rule in rules.filter(|rule| rule.about.checked && rule.builtin.is_none()) {
            lints.extend(self.shared_lints(&rule.about, rule.parts()));
            lints.extend(self.broad_parametric(rule));
            lints.extend(large_inputs(rule));
            if !ends_in_a_claim(&rule.body) {
                let message = format!("`{}` does not end in a claim", rule.about.name);
                let help = "end every path with `assert` or `satisfy`";
                lints.push(Lint::new("final-statement", rule.about.span, message, help));
            }
        }
        for invariant in spec.invariants.iter().filter(|it| it.about.checked) {
            lints.extend(self.shared_lints(&invariant.about, invariant.parts()));
            lints.extend(self.trivial(&invariant.condition));
        }
        for part in spec.reached(spec.triggered()) {
            lints.extend(unexplained(part));
        }
        lints
    }

    fn shared_lints(self, about: &About, roots: Vec<Part>) -> Vec<Lint> {
        let (written, reached) = (Part::within(roots.clone()), self.spec.reached(roots));
        let mut lints: Vec<Lint> = reached.iter().copied().filter_map(unexplained).collect();
        for part in &written {
            if let Some(StmtKind::Assert(condition, _)) = part.stmt() {
                lints.extend(self.trivial(condition));
            }
        }
        lints.extend(narrowing_casts(&written));
        lints.extend(self.stale_reverts(&written));
        if !reached.iter().any(|part| self.depends_on_the_code(*part)) {
            let message = format!("`{}` never looks at the contract", about.name);
            let help = "call a method, read storage, or read a ghost that a hook keeps";
            lints.push(Lint::new("placeholder", about.span, message, help));
        }
        lints
    }

    fn depends_on_the_code(self, part: Part) -> bool {
        let ghost = match part.expr() {
            Some(ExprKind::Ghost(ghost, _)) => *ghost,
            Some(ExprKind::Sum(sum, _)) => self.spec.sums[*sum].ghost,
            _ => return part.touches_the_code(),
        };
        let triggered = self.spec.reached(self.spec.triggered());
        let mut targets = triggered.iter().flat_map(|part| part.targets());
        targets.any(|target| matches!(target, Target::Ghost(written, _) if *written == ghost))
    }

    fn trivial(self, condition: &Expr) -> Option<Lint> {
        let message = "this is true whatever the contract does";
        let help = "state something that a bug would break";
        (self.truth(condition) == Some(true))
            .then(|| Lint::new("always-true", condition.span, message, help))
    }

    /// The value that a condition has by its form and types alone.
    fn truth(self, condition: &Expr) -> Option<bool> {
        use BinaryOp::*;
        let (op, left, right) = match &condition.kind {
            ExprKind::Bool(value) => return Some(*value),
            ExprKind::Unary(UnaryOp::Not, inner) => return self.truth(inner).map(|it| !it),
            ExprKind::Quantifier { body, .. } => return self.truth(body),
            ExprKind::Binary(op, left, right) => (*op, &**left, &**right),
            _ => return None,
        };
        let text = |expr: &Expr| self.program.sources.excerpt(expr.span);
        let has_effects = || {
            let parts = self.spec.reached([Part::Expr(left)]);
            let is_fresh = |it: &Part| matches!(it.stmt(), Some(StmtKind::Declare(_)));
            parts.iter().any(|it| it.calls_a_mutator() || is_fresh(it))
        };
        let is_same = text(left) == text(right) && !has_effects();
        match (op, self.truth(left), self.truth(right)) {
            (Eq | Le | Ge | Iff | Implies, ..) if is_same => Some(true),
            (And, Some(true), Some(true))
            | (Or, Some(true), _)
            | (Or | Implies, _, Some(true))
            | (Implies, Some(false), _) => Some(true),
            (Le | Lt, ..) => is_below(left, right, op == Lt),
            (Ge | Gt, ..) => is_below(right, left, op == Gt),
            _ => None,
        }
    }

    /// Any later call, even to a getter, overwrites `lastReverted`.
    fn stale_reverts(self, written: &[Part]) -> Vec<Lint> {
        let (mut lints, mut may_have_reverted) = (Vec::new(), false);
        let with_revert = |part: &Part| match part.expr()? {
            ExprKind::Invoke(invoke) => Some(invoke.with_revert),
            ExprKind::Call { with_revert, .. } => with_revert.then_some(true),
            _ => None,
        };
        for part in written {
            if let Some(ExprKind::LastReverted) = part.expr().filter(|_| !may_have_reverted) {
                let message = "the last call here has no `@withrevert`, so this is always false";
                let help = "save `lastReverted` in a variable right after the `@withrevert` call";
                lints.push(Lint::new("stale-last-reverted", part.span(), message, help));
            }
            let last = match part.expr() {
                Some(ExprKind::Call { .. }) => self
                    .spec
                    .reached([*part])
                    .iter()
                    .rev()
                    .find_map(with_revert),
                _ => with_revert(part),
            };
            may_have_reverted = last.unwrap_or(may_have_reverted);
        }
        lints
    }

    fn broad_parametric(self, rule: &Rule) -> Option<Lint> {
        let names_methods =
            |expr: &Expr| matches!(expr.kind, ExprKind::MethodField(_, MethodField::Selector));
        let mut variables = rule.methods.iter();
        let open = variables.find(|it| !it.filter.iter().any(|it| it.any(&names_methods)))?;
        let methods = &self.scene.contracts()[open.contract.unwrap_or(0)].methods;
        let mut mutators = methods.iter().filter(|method| !method.is_read_only());
        let (method, why) = mutators.find_map(|it| Some((it, self.conduct(it).hardness?)))?;
        let message = format!(
            "`{}` ranges over `{}`, which {why}",
            rule.about.name, method.signature
        );
        let help = "if it times out, filter that method out and give it a rule of its own";
        Some(Lint::new("broad-parametric", rule.about.span, message, help).advice())
    }
}

/// Whether every value of `low`'s type is below, or not above, every value of `high`'s.
fn is_below(low: &Expr, high: &Expr, strictly: bool) -> Option<bool> {
    fn bounds(expr: &Expr) -> Option<[proviso_cvl::BigInt; 2]> {
        match &expr.kind {
            ExprKind::Cast(Cast::Widen, inner) => bounds(inner),
            ExprKind::Int(value) => Some([value.clone(), value.clone()]),
            _ => expr.ty.bounds().map(Into::into),
        }
    }
    let ([_, most], [least, _]) = (bounds(low)?, bounds(high)?);
    (most < least || most == least && !strictly).then_some(true)
}

fn unexplained(part: Part) -> Option<Lint> {
    let Some(StmtKind::Require(_, reason)) = part.stmt() else {
        return None;
    };
    let help = "say why it is safe: require CONDITION, \"reason\";";
    let is_missing = reason.as_ref().is_none_or(|it| it.trim().is_empty());
    is_missing.then(|| Lint::new("no-reason", part.span(), "`require` has no reason", help))
}

fn ends_in_a_claim(body: &[Stmt]) -> bool {
    match body.last().map(|stmt| &stmt.kind) {
        Some(StmtKind::Assert(..) | StmtKind::Satisfy(..)) => true,
        Some(StmtKind::If(_, then, otherwise)) => {
            ends_in_a_claim(then) && ends_in_a_claim(otherwise)
        }
        _ => false,
    }
}

/// A cast is needed only to make an argument or a key. Anywhere else it just assumes overflows away.
fn narrowing_casts(written: &[Part]) -> Vec<Lint> {
    let mut needed: Vec<&Expr> = Vec::new();
    for part in written {
        use ExprKind::*;
        match (part, part.stmt(), part.expr()) {
            (_, Some(StmtKind::RequireInvariant(_, args)), _) => needed.extend(args),
            (
                Part::Expr(expr),
                _,
                Some(Invoke(_) | Call { .. } | Storage(_) | Ghost(..) | Element(..)),
            ) => {
                needed.extend(expr.children());
            }
            _ => {}
        }
    }
    let needless = written.iter().filter_map(|part| match part {
        Part::Expr(expr) if !needed.iter().any(|it| std::ptr::eq(*it, *expr)) => match &expr.kind {
            ExprKind::Cast(Cast::Require, inner) if inner.ty == Ty::Mathint => Some(expr.span),
            _ => None,
        },
        _ => None,
    });
    let message = "this cast assumes away every execution in which the value does not fit";
    let help = "keep the value a `mathint`, or cast it only where it is passed as an argument";
    let lint = |span| Lint::new("narrowing-cast", span, message, help);
    needless.map(lint).collect()
}

fn large_inputs(rule: &Rule) -> Vec<Lint> {
    /// `None` if there is no bound.
    fn words(ty: &Ty) -> Option<usize> {
        match ty {
            Ty::Bytes | Ty::String | Ty::Array(_, None) => None,
            Ty::Array(element, Some(length)) => Some(words(element)?.saturating_mul(*length)),
            Ty::Struct(def) => def.fields.iter().map(|(_, ty)| words(ty)).sum(),
            _ => Some(1),
        }
    }
    let parts = Part::within(rule.parts());
    let bounds_a_length = parts.iter().any(|part| {
        matches!(part.stmt(), Some(StmtKind::Require(condition, _))
            if condition.any(&|expr| matches!(expr.kind, ExprKind::Length(_))))
    });
    let is_assigned = |slot: usize| {
        let mut targets = parts.iter().flat_map(|part| part.targets());
        targets.any(|target| matches!(target, Target::Local(assigned) if *assigned == slot))
    };
    let large = parts.iter().filter_map(|part| {
        let Some(&StmtKind::Declare(slot)) = part.stmt() else {
            return None;
        };
        let variable = &rule.frame[slot];
        let is_large = words(&variable.ty).map_or(!bounds_a_length, |words| words > MOST_WORDS);
        let message = format!("`{}` is a large or unbounded input", variable.name);
        let help = "if the rule times out, bound its length or state the rule over scalars";
        (is_large && !is_assigned(slot))
            .then(|| Lint::new("large-input", part.span(), message, help).advice())
    });
    large.collect()
}
