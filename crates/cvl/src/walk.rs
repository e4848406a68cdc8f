//! Visiting a checked spec, and changing a syntax tree in place.

use std::collections::HashSet;

use crate::ast;
use crate::typed::{
    Callee, Expr, ExprKind, Invariant, Rule, Spec, Step, Stmt, StmtKind, Summary, Target,
};

/// A piece of a checked spec.
#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    Stmt(&'a Stmt),
    Expr(&'a Expr),
}

impl<'a> Part<'a> {
    pub fn block(body: &'a [Stmt]) -> Vec<Self> {
        body.iter().map(Part::Stmt).collect()
    }

    pub fn stmt(self) -> Option<&'a StmtKind> {
        match self {
            Part::Stmt(stmt) => Some(&stmt.kind),
            Part::Expr(_) => None,
        }
    }

    pub fn expr(self) -> Option<&'a ExprKind> {
        match self {
            Part::Expr(expr) => Some(&expr.kind),
            Part::Stmt(_) => None,
        }
    }

    pub fn span(self) -> crate::Span {
        match self {
            Part::Stmt(stmt) => stmt.span,
            Part::Expr(expr) => expr.span,
        }
    }

    /// The ghosts, variables and storage that it assigns or havocs.
    pub fn targets(self) -> &'a [Target] {
        match self.stmt() {
            Some(StmtKind::Assign(targets, _) | StmtKind::Havoc(targets, _)) => targets,
            _ => &[],
        }
    }

    /// Whether it calls a method that may change the contract's state.
    pub fn calls_a_mutator(self) -> bool {
        let Some(ExprKind::Invoke(invoke)) = self.expr() else {
            return false;
        };
        match &invoke.callee {
            Callee::Methods(methods) | Callee::At(_, methods) => {
                methods.iter().any(|method| !method.is_read_only())
            }
            Callee::Variable(_) => true,
        }
    }

    /// Whether it calls the contract or reads its state.
    pub fn touches_the_code(self) -> bool {
        use ExprKind::*;
        matches!(
            self.expr(),
            Some(
                Invoke(_)
                    | Storage(_)
                    | Immutable(..)
                    | NativeBalance(_)
                    | NativeCodesize(_)
                    | SameStorage(..)
                    | Unsupported(_)
            )
        )
    }

    fn children(self) -> Vec<Self> {
        use StmtKind::*;
        let stmt = match self {
            Part::Expr(expr) => return expr.children().into_iter().map(Part::Expr).collect(),
            Part::Stmt(stmt) => stmt,
        };
        let keys = self.targets().iter().flat_map(|target| match target {
            Target::Ghost(_, keys) => keys.iter().collect(),
            Target::Storage(place, _) => place.steps.iter().filter_map(Step::key).collect(),
            Target::Discard | Target::Local(_) => Vec::new(),
        });
        let own: Vec<&Expr> = match &stmt.kind {
            Assign(_, expr)
            | Require(expr, _)
            | Assert(expr, _)
            | Satisfy(expr, _)
            | Return(expr)
            | If(expr, ..) => vec![expr],
            RequireInvariant(_, args) => args.iter().collect(),
            Havoc(_, assuming) => assuming.iter().collect(),
            Declare(_) | ResetStorage(_) | Revert => Vec::new(),
        };
        let mut children: Vec<Self> = own.into_iter().chain(keys).map(Part::Expr).collect();
        if let If(_, then, otherwise) = &stmt.kind {
            children.extend(then.iter().chain(otherwise).map(Part::Stmt));
        }
        children
    }

    /// Each of `roots` and all that is written inside it, in the order of evaluation.
    pub fn within(roots: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut parts = Vec::new();
        for root in roots {
            root.collect(&mut parts, &mut |_| &[]);
        }
        parts
    }

    fn collect(self, parts: &mut Vec<Self>, body_of: &mut dyn FnMut(usize) -> &'a [Stmt]) {
        for child in self.children() {
            child.collect(parts, body_of);
        }
        if let Some(ExprKind::Call { function, .. }) = self.expr() {
            for stmt in body_of(*function) {
                Part::Stmt(stmt).collect(parts, body_of);
            }
        }
        parts.push(self);
    }
}

impl Spec {
    /// Like [`Part::within`], and also once through each function that is called.
    pub fn reached<'a>(&'a self, roots: impl IntoIterator<Item = Part<'a>>) -> Vec<Part<'a>> {
        let (mut parts, mut seen) = (Vec::new(), HashSet::new());
        let mut body_of = |function: usize| match seen.insert(function) {
            true => &self.functions[function].body[..],
            false => &[],
        };
        for root in roots {
            root.collect(&mut parts, &mut body_of);
        }
        parts
    }

    /// The bodies of the hooks and summaries, which the contract's code sets off.
    pub fn triggered(&self) -> Vec<Part<'_>> {
        let hooks = self.hooks.iter().flat_map(|hook| Part::block(&hook.body));
        let summaries = self.summaries.iter().filter_map(|entry| {
            let mut summary = &entry.summary;
            while let Summary::Dispatch { default, .. } = summary {
                summary = default.as_ref()?;
            }
            match summary {
                Summary::Value(value) => Some(Part::Expr(value)),
                _ => None,
            }
        });
        hooks.chain(summaries).collect()
    }
}

impl Rule {
    pub fn parts(&self) -> Vec<Part<'_>> {
        Part::block(&self.body)
    }
}

impl Invariant {
    /// Its `preserved` blocks, then its condition.
    pub fn parts(&self) -> Vec<Part<'_>> {
        let blocks = self.preserved.iter().flat_map(|it| Part::block(&it.body));
        blocks.chain([Part::Expr(&self.condition)]).collect()
    }
}

impl ast::Expr {
    pub fn children_mut(&mut self) -> Vec<&mut ast::Expr> {
        use ast::ExprKind::*;
        match &mut self.kind {
            Array(items) => items.iter_mut().collect(),
            Field(inner, _) | Unary(_, inner) | Bind(_, _, inner) => vec![inner],
            Index(left, right) | Binary(_, left, right) => vec![left, right],
            Conditional(condition, then, otherwise) => vec![condition, then, otherwise],
            Call(call) => call.receiver.iter_mut().chain(&mut call.args).collect(),
            Bool(_) | Number { .. } | String(_) | Name(_) | TwoState(..) | Signature(..) => {
                Vec::new()
            }
        }
    }
}

impl ast::Stmt {
    /// The expressions that belong to this statement itself.
    pub fn exprs_mut(&mut self) -> Vec<&mut ast::Expr> {
        use ast::StmtKind::*;
        match &mut self.kind {
            Declare(_, value) => value.iter_mut().collect(),
            Assign(targets, value) => targets.iter_mut().chain([value]).collect(),
            Call(expr)
            | Require(expr, _)
            | Assert(expr, _)
            | Satisfy(expr, _)
            | ResetStorage(expr) => vec![expr],
            If { condition, .. } => vec![condition],
            RequireInvariant(_, exprs) | Return(exprs) => exprs.iter_mut().collect(),
            Havoc { targets, assuming } => targets.iter_mut().chain(assuming).collect(),
            Block(_) | Revert(_) => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Vec<ast::Stmt>> {
        match &mut self.kind {
            ast::StmtKind::If {
                then, otherwise, ..
            } => vec![then, otherwise],
            ast::StmtKind::Block(body) => vec![body],
            _ => Vec::new(),
        }
    }

    /// Lets `edit` change each statement of `body`, outermost first. Those for which it gives false go.
    pub fn retain(body: &mut Vec<Self>, edit: &mut dyn FnMut(&mut Self) -> bool) {
        body.retain_mut(|stmt| {
            let stays = edit(stmt);
            for block in stmt.blocks_mut() {
                Self::retain(block, edit);
            }
            stays
        });
    }
}

impl ast::ItemKind {
    /// The name of a rule or an invariant.
    pub fn property(&self) -> Option<&str> {
        match self {
            Self::Rule(rule) => Some(&rule.name),
            Self::Invariant(invariant) => Some(&invariant.name),
            _ => None,
        }
    }

    /// Its outermost lists of statements.
    pub fn bodies_mut(&mut self) -> Vec<&mut Vec<ast::Stmt>> {
        match self {
            Self::Rule(rule) => vec![&mut rule.body],
            Self::Function(function) => vec![&mut function.body],
            Self::Hook(hook) => vec![&mut hook.body],
            Self::Invariant(ast::Invariant { preserved, .. })
            | Self::Use(ast::Use { preserved, .. }) => {
                preserved.iter_mut().map(|block| &mut block.body).collect()
            }
            _ => Vec::new(),
        }
    }
}
