//! A rule with the contract taken out: each call or read becomes an arbitrary value.
//!
//! Two reads share a value only if they are the same text and nothing happened in between. So the
//! result allows all that any contract could do, and if it still holds, the rule says nothing.

use std::collections::HashMap;

use proviso_cvl::ast::{Expr, ExprKind, Param, Rule, Stmt, StmtKind, Type};
use proviso_cvl::{Part, Span, Ty, typed};

use super::probes::PROBE;

/// What the typed spec says of each expression that depends on the contract, by its place.
pub struct Reads(HashMap<(u32, u32), Read>);

struct Read {
    ty: Ty,
    has_effects: bool,
}

fn place(span: Span) -> (u32, u32) {
    (span.start, span.end)
}

impl Reads {
    pub fn of(spec: &typed::Spec, roots: Vec<Part>) -> Self {
        use typed::ExprKind::*;
        let is_read = |part: &Part| {
            part.touches_the_code()
                || matches!(part.expr(), Some(Ghost(..) | Sum(..) | LastReverted))
        };
        let has_effects = |part: &Part| {
            part.calls_a_mutator()
                || matches!(part.expr(), Some(Invoke(call)) if call.at.is_some() || call.with_revert)
                || matches!(part.expr(), Some(LastReverted))
                || part
                    .targets()
                    .iter()
                    .any(|it| !matches!(it, typed::Target::Local(_)))
        };
        let reads = Part::within(roots).into_iter().filter_map(|part| {
            let Part::Expr(expr) = part else { return None };
            let inside = spec.reached([part]);
            let is_whole = matches!(
                expr.kind,
                Call { .. } | Quantifier { .. } | Member(..) | Element(..) | Length(_)
            );
            (is_read(&part) || is_whole && inside.iter().any(is_read)).then(|| {
                let read = Read {
                    ty: expr.ty.clone(),
                    has_effects: inside.iter().any(has_effects),
                };
                (place(expr.span), read)
            })
        });
        Self(reads.collect())
    }

    /// Whether the statement reads the contract, and whether it may change it.
    pub fn in_statement(&self, stmt: &Stmt) -> (bool, bool) {
        let mut found = Vec::new();
        stmt.walk(&mut |inner| {
            for expr in inner.exprs() {
                expr.walk(&mut |expr| found.extend(self.0.get(&place(expr.span))));
            }
        });
        (!found.is_empty(), found.iter().any(|read| read.has_effects))
    }

    /// `None` if the rule havocs something.
    pub fn hidden(&self, rule: &Rule) -> Option<Rule> {
        let mut hider = Hider {
            reads: self,
            known: HashMap::new(),
            params: rule.params.clone(),
        };
        let mut body = rule.body.clone();
        hider.block(&mut body)?;
        Some(Rule {
            params: hider.params,
            body,
            ..rule.clone()
        })
    }
}

struct Hider<'a> {
    reads: &'a Reads,
    /// The variable for each text, since the last thing that could have changed its value.
    known: HashMap<String, String>,
    params: Vec<Param>,
}

impl Hider<'_> {
    fn block(&mut self, body: &mut Vec<Stmt>) -> Option<()> {
        for mut stmt in std::mem::take(body) {
            let is_dropped = match &stmt.kind {
                StmtKind::Havoc { .. } | StmtKind::ResetStorage(_) => return None,
                StmtKind::RequireInvariant(..) => continue,
                StmtKind::Call(call) => self.reads.0.contains_key(&place(call.span)),
                StmtKind::Assign(targets, _) => targets.len() > 1 || targets[0].as_name().is_none(),
                _ => false,
            };
            if !is_dropped {
                stmt.exprs_mut()
                    .into_iter()
                    .for_each(|expr| self.hide(expr));
            }
            if is_dropped || matches!(stmt.kind, StmtKind::Assign(..)) {
                self.known.clear();
            }
            for inner in stmt.blocks_mut() {
                self.block(inner)?;
                self.known.clear();
            }
            body.extend((!is_dropped).then_some(stmt));
        }
        Some(())
    }

    fn hide(&mut self, expr: &mut Expr) {
        let Some(read) = self.reads.0.get(&place(expr.span)) else {
            return expr.children_mut().into_iter().for_each(|it| self.hide(it));
        };
        if read.has_effects {
            self.known.clear();
        }
        let name = self.known.entry(expr.to_string()).or_insert_with(|| {
            let name = format!("{PROBE}Value{}", self.params.len());
            let ty = match &read.ty {
                ty if ty.is_integer() && ty.bounds().is_none_or(|it| it.0 == it.1) => {
                    "mathint".into()
                }
                ty => ty.to_string(),
            };
            self.params.push(Param::new(Type::named(ty), &name));
            name
        });
        expr.kind = ExprKind::Name(name.clone());
        if read.has_effects {
            self.known.clear();
        }
    }
}
