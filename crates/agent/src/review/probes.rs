//! Whether a proved property adds anything. A probe is a rule that can be proved only if it does not.

use std::collections::HashMap;

use proviso_cvl::ast::*;
use proviso_cvl::parse_spec;
use proviso_prover::Options;
use proviso_verdict::{Outcome, Reason, Verdict};

use super::opaque::Reads;
use super::{Checked, Review, Reviewer, Standing};
use crate::draft::name;

/// Starts the name of each probe.
pub const PROBE: &str = "provisoProbe";
/// How many ways to instantiate one known invariant are tried.
const MOST_INSTANCES: usize = 16;

struct Probe {
    property: String,
    kind: ItemKind,
    /// What the property comes to if the probe is proved.
    standing: Standing,
}

impl Reviewer<'_> {
    pub(super) fn probe(&self, checked: &Checked, review: &mut Review) -> Result<(), String> {
        let base = self
            .subject
            .base
            .as_ref()
            .and_then(|base| parse_spec(&base.text).ok());
        let mut known = base.unwrap_or_default().items;
        known.retain(|item| self.subject.proved().any(|it| it.name == name(item)));
        let getters: Vec<&str> = {
            let code = checked.subject(&review.scene);
            let methods = code.scene.contracts()[0].methods.iter();
            let getters = methods.filter(|it| it.is_read_only() && !code.conduct(it).has_code);
            getters.map(|it| it.name.as_str()).collect()
        };
        let (mut probes, mut repeats) = (Vec::new(), Vec::new());
        for item in checked
            .items
            .iter()
            .filter(|item| item.kind.property().is_some())
        {
            if !matches!(review.standing(name(item)), Standing::Proved) {
                continue;
            }
            let shape = |item: &Item| shape(&item.kind, &getters);
            let twin = known.iter().find(|old| shape(old) == shape(item));
            repeats.extend(twin.map(|old| (name(item).to_owned(), format!("`{}`", name(old)))));
            let reads = Reads::of(&checked.typed, checked.parts(name(item)));
            let mut add = |kind, standing| {
                let property = name(item).to_owned();
                probes.push(Probe {
                    property,
                    kind,
                    standing,
                });
            };
            let vacuous =
                |detail: String| Standing::Open(Outcome::abstain(Reason::Vacuous, detail));
            if let ItemKind::Rule(rule) = &item.kind
                && let Some(hidden) = reads.hidden(rule).filter(|it| !has_witness(it))
            {
                add(
                    ItemKind::Rule(hidden),
                    vacuous("it holds whatever the contract does".into()),
                );
            }
            for (kind, claim) in idle_claims(&item.kind) {
                add(kind, vacuous(format!("`{claim}` never applies")));
            }
            if let Some(rule) = from_invariants(&item.kind, &reads, &known) {
                add(
                    ItemKind::Rule(rule),
                    Standing::Redundant("the proved invariants".into()),
                );
            }
            known.push(item.clone());
        }
        let repeats = repeats
            .into_iter()
            .map(|(name, twin)| (name, Standing::Redundant(twin)));
        let hits = self.proved(checked, review, probes)?;
        review
            .standings
            .extend(repeats.chain(hits.into_iter().rev()));
        Ok(())
    }

    /// A probe that does not type-check or is not decided shows nothing.
    fn proved(
        &self,
        checked: &Checked,
        review: &Review,
        probes: Vec<Probe>,
    ) -> Result<Vec<(String, Standing)>, String> {
        let label = |index: usize| format!("{PROBE}{index}");
        let named = probes.iter().enumerate().map(|(index, probe)| {
            let mut kind = probe.kind.clone();
            if let ItemKind::Rule(Rule { name, .. }) | ItemKind::Invariant(Invariant { name, .. }) =
                &mut kind
            {
                *name = label(index);
            }
            Item::new("", kind)
        });
        // A type that CVL cannot spell would make the whole text unreadable.
        let named = named.filter(|item| parse_spec(&item.to_string()).is_ok());
        let invariants = checked
            .items
            .iter()
            .filter(|it| matches!(it.kind, ItemKind::Invariant(_)));
        let properties = invariants.cloned().chain(named).collect();
        let (sifted, _) = self.sift(
            &review.scene,
            &review.draft.helpers,
            properties,
            &mut |_| Vec::new(),
        )?;
        let names = sifted.items.iter().map(|item| name(item).to_owned());
        let names: Vec<String> = names.filter(|name| name.starts_with(PROBE)).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let options = Options {
            screening: true,
            timeout: self.proving.timeout.map(|timeout| timeout / 4),
            ..self.proving.clone()
        };
        let results = self.results(&review.scene, sifted.program, &names, &options)?;
        let is_proved = |index: usize| {
            let own = results
                .iter()
                .filter(|result| result.property == label(index));
            own.map(|result| result.verdict()).min() == Some(Verdict::Verified)
        };
        let hits = probes
            .into_iter()
            .enumerate()
            .filter(|(index, _)| is_proved(*index));
        Ok(hits
            .map(|(_, probe)| (probe.property, probe.standing))
            .collect())
    }
}

fn has_witness(rule: &Rule) -> bool {
    let mut found = false;
    for stmt in &rule.body {
        stmt.walk(&mut |stmt| found |= matches!(stmt.kind, StmtKind::Satisfy(..)));
    }
    found
}

fn denial(premise: &Expr) -> Expr {
    ExprKind::Unary(UnaryOp::Not, premise.clone().into()).into()
}

/// For each claim that has a premise or stands in a branch: the property that it never applies.
fn idle_claims(kind: &ItemKind) -> Vec<(ItemKind, String)> {
    let premise = |claim: &Expr| match &claim.kind {
        ExprKind::Binary(BinaryOp::Implies, premise, _) => Some(denial(premise)),
        _ => None,
    };
    let rule = match kind {
        ItemKind::Rule(rule) if !has_witness(rule) => rule,
        ItemKind::Invariant(invariant) => {
            let never = premise(&invariant.condition).map(|condition| Invariant {
                condition,
                ..invariant.clone()
            });
            return Vec::from_iter(
                never.map(|it| (ItemKind::Invariant(it), invariant.condition.to_string())),
            );
        }
        _ => return Vec::new(),
    };
    let mut claims = Vec::new();
    for outer in &rule.body {
        outer.walk(&mut |stmt| match &stmt.kind {
            // `assert false` in a branch is meant never to apply.
            StmtKind::Assert(claim, _) if claim.kind != ExprKind::Bool(false) => {
                let unreached = (!std::ptr::eq(stmt, outer)).then(|| ExprKind::Bool(false).into());
                claims.extend(
                    premise(claim)
                        .or(unreached)
                        .map(|never| (stmt.span.start, claim, never)),
                );
            }
            _ => {}
        });
    }
    let probe = |(start, claim, never): (u32, &Expr, Expr)| {
        let mut rule = rule.clone();
        Stmt::retain(&mut rule.body, &mut |stmt| {
            if let StmtKind::Assert(condition, _) = &mut stmt.kind
                && stmt.span.start == start
            {
                *condition = never.clone();
            }
            true
        });
        (ItemKind::Rule(rule), claim.to_string())
    };
    claims.into_iter().map(probe).collect()
}

/// The rule that the known invariants imply the property, in any one state.
///
/// That makes sense of an invariant, and of a rule that looks at the contract only after its calls.
fn from_invariants(kind: &ItemKind, reads: &Reads, known: &[Item]) -> Option<Rule> {
    let mut rule = match kind {
        ItemKind::Invariant(invariant) => Rule {
            params: invariant.params.clone(),
            body: vec![StmtKind::Assert(invariant.condition.clone(), None).into()],
            ..Rule::default()
        },
        ItemKind::Rule(rule) if !has_witness(rule) => {
            let last = rule
                .body
                .iter()
                .rposition(|stmt| reads.in_statement(stmt).1)?;
            let mut body = Vec::new();
            for stmt in &rule.body[..=last] {
                match (&stmt.kind, reads.in_statement(stmt).0) {
                    (StmtKind::Call(_) | StmtKind::Require(..), true)
                    | (StmtKind::RequireInvariant(..), _) => {}
                    (_, true) => return None,
                    (_, false) => body.push(stmt.clone()),
                }
            }
            body.extend_from_slice(&rule.body[last + 1..]);
            Rule {
                body,
                ..rule.clone()
            }
        }
        _ => return None,
    };
    let invariants = known.iter().filter_map(|item| match &item.kind {
        ItemKind::Invariant(invariant) => Some(invariant),
        _ => None,
    });
    let required = invariants.flat_map(|invariant| {
        let instances = invariant
            .params
            .iter()
            .fold(vec![Vec::new()], |so_far, wanted| {
                let fitting = rule.params.iter().filter(|param| param.ty == wanted.ty);
                let extended = so_far.iter().flat_map(|args: &Vec<Expr>| {
                    fitting
                        .clone()
                        .map(|param| [args.clone(), vec![Expr::name(&param.name)]].concat())
                });
                extended.take(MOST_INSTANCES).collect()
            });
        instances
            .into_iter()
            .map(|args| StmtKind::RequireInvariant(invariant.name.clone(), args).into())
    });
    rule.body = required.chain(rule.body.iter().cloned()).collect();
    Some(rule)
}

/// The property's text without its names, messages and assumptions, and with getters as storage.
fn shape(kind: &ItemKind, getters: &[&str]) -> String {
    let (params, mut body, filters) = match kind.clone() {
        ItemKind::Rule(rule) => (rule.params, rule.body, rule.filters),
        ItemKind::Invariant(it) => (
            it.params,
            vec![StmtKind::Assert(it.condition, None).into()],
            it.filters,
        ),
        _ => return String::new(),
    };
    let mut shaper = Shaper {
        getters,
        types: params.into_iter().map(|it| (it.name, it.ty)).collect(),
        order: Vec::new(),
    };
    Stmt::retain(&mut body, &mut |stmt| {
        match &mut stmt.kind {
            StmtKind::RequireInvariant(..) => return false,
            StmtKind::Call(Expr {
                kind: ExprKind::Call(call),
                ..
            }) if call.name == "ordinaryCall" => return false,
            StmtKind::Require(_, message)
            | StmtKind::Assert(_, message)
            | StmtKind::Satisfy(_, message) => *message = None,
            StmtKind::Declare(param, None) => {
                return shaper
                    .types
                    .insert(param.name.clone(), param.ty.clone())
                    .is_some();
            }
            StmtKind::Declare(param, Some(_)) => {
                param.ty = Type::named("any");
                shaper.types.insert(param.name.clone(), param.ty.clone());
                shaper.rename(&mut param.name);
            }
            _ => {}
        }
        stmt.exprs_mut()
            .into_iter()
            .for_each(|expr| shaper.expr(expr));
        true
    });
    let mut filters: Vec<Expr> = filters.into_iter().map(|filter| filter.condition).collect();
    filters.retain(|filter| filter.to_string().contains("selector"));
    filters.iter_mut().for_each(|filter| shaper.expr(filter));
    let is_invariant = matches!(kind, ItemKind::Invariant(_));
    let lines = body
        .iter()
        .map(Stmt::to_string)
        .chain(filters.iter().map(Expr::to_string));
    format!("{is_invariant} {}", String::from_iter(lines))
}

struct Shaper<'a> {
    getters: &'a [&'a str],
    /// Of the variables.
    types: HashMap<String, Type>,
    /// Their names, in the order of first use.
    order: Vec<String>,
}

impl Shaper<'_> {
    fn rename(&mut self, name: &mut String) {
        if let Some(ty) = self.types.get(name) {
            self.order
                .extend((!self.order.contains(name)).then(|| name.clone()));
            *name = format!(
                "{ty}#{}",
                self.order.iter().take_while(|it| *it != name).count()
            );
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Call(call)
                if call.receiver.is_none() && self.getters.contains(&&*call.name) =>
            {
                let is_env = |arg: &&Expr| {
                    arg.as_name().and_then(|it| self.types.get(it)) == Some(&Type::named("env"))
                };
                let keys = call.args.iter().skip_while(is_env).cloned();
                *expr = keys.fold(Expr::name("currentContract").field(&call.name), Expr::index);
            }
            ExprKind::Call(call) => self.rename(&mut call.name),
            ExprKind::Name(name) => self.rename(name),
            _ => {}
        }
        expr.children_mut()
            .into_iter()
            .for_each(|child| self.expr(child));
    }
}
