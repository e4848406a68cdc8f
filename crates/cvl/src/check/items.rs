//! Rules, invariants, functions and ghosts.

use std::mem::take;

use super::{Checked, Checker, Signature, Uses, fail};
use crate::typed::*;
use crate::{Builtin, Diagnostic, Method, Property, Span, Ty, ast, parse_statements};

const BUILTINS: [(&str, BuiltinRule); 10] = [
    ("sanity", BuiltinRule::Sanity),
    ("deepSanity", BuiltinRule::DeepSanity),
    ("hasDelegateCalls", BuiltinRule::HasDelegateCalls),
    ("msgValueInLoopRule", BuiltinRule::MsgValueInLoop),
    ("viewReentrancy", BuiltinRule::ViewReentrancy),
    ("safeCasting", BuiltinRule::SafeCasting),
    ("uncheckedOverflows", BuiltinRule::UncheckedOverflows),
    ("trustedMethods", BuiltinRule::Unsupported),
    ("verifyFoundryFuzzTests", BuiltinRule::Unsupported),
    ("verifyFoundryFuzzTestsNoRevert", BuiltinRule::Unsupported),
];

fn about<T>(name: &str, property: &Property<T>) -> About {
    About {
        name: name.into(),
        doc: property.doc.clone(),
        span: property.span,
        extent: property.extent,
        checked: property.checked,
    }
}

impl<'a> Checker<'a> {
    /// Everything that a body can refer to.
    pub(super) fn declarations(&mut self) {
        let program = self.program;
        for (contract, span) in program.aliases.values() {
            self.item(|checker| checker.known_contract(contract, *span));
        }
        for (ghost, span) in &program.ghosts {
            let ghost = self.item(|checker| checker.ghost_table(ghost, *span));
            self.spec.ghosts.extend(ghost);
        }
        let functions = program
            .functions
            .iter()
            .map(|(def, span)| (&def.name, &def.params, &def.returns[..], *span));
        let definitions = (program.definitions.iter()).map(|(def, span)| {
            (
                &def.name,
                &def.params,
                std::slice::from_ref(&def.returns),
                *span,
            )
        });
        for (name, params, returns, span) in functions.chain(definitions) {
            let signature = self.item(|checker| {
                let returns = returns
                    .iter()
                    .map(|ty| checker.ty(ty, span))
                    .collect::<Checked<_>>()?;
                Ok(Signature {
                    name,
                    params: checker.param_types(params)?,
                    returns: Ty::of_results(returns),
                })
            });
            self.signatures.extend(signature);
        }
        for entry in &program.methods {
            self.item(|checker| checker.declare_method(entry));
        }
    }

    pub(super) fn bodies(&mut self) {
        let program = self.program;
        let functions = program
            .functions
            .iter()
            .map(|(def, _)| (&def.params, Ok(&def.body)));
        let definitions = program
            .definitions
            .iter()
            .map(|(def, _)| (&def.params, Err(&def.body)));
        for (index, (params, body)) in functions.chain(definitions).enumerate() {
            let function = self.item(|checker| checker.function(index, params, body));
            self.spec.functions.extend(function);
            self.function_uses.push(take(&mut self.body.uses));
        }
        for (index, (ghost, _)) in program.ghosts.iter().enumerate() {
            self.item(|checker| checker.axioms(index, ghost));
        }
        for (hook, span) in &program.hooks {
            let hook = self.item(|checker| checker.hook(hook, *span));
            self.spec.hooks.extend(hook);
        }
        for entry in &program.methods {
            let summary = self.item(|checker| checker.summary_entry(entry));
            self.spec.summaries.extend(summary.flatten());
        }
        for invariant in &program.invariants {
            let invariant = self.item(|checker| checker.invariant(invariant));
            self.spec.invariants.extend(invariant);
        }
        for rule in program.rules.iter().filter(|rule| rule.checked) {
            let rule = self.item(|checker| checker.rule(about(&rule.def.name, rule), &rule.def));
            self.spec.rules.extend(rule);
        }
        for builtin in &program.builtins {
            let rule = self.item(|checker| checker.builtin(builtin));
            self.spec.rules.extend(rule);
        }
    }

    pub(super) fn param_types(&self, params: &[ast::Param]) -> Checked<Vec<Ty>> {
        params
            .iter()
            .map(|param| self.ty(&param.ty, param.span))
            .collect()
    }

    fn ghost_table(&mut self, ghost: &ast::Ghost, span: Span) -> Checked<Ghost> {
        let mut keys: Vec<Ty> = ghost
            .params
            .iter()
            .flatten()
            .map(|ty| self.ty(ty, span))
            .collect::<Checked<_>>()?;
        let mut value = self.ty(&ghost.ty, span)?;
        while let Ty::Mapping(key, inner) = &value {
            keys.push(Ty::clone(key));
            value = Ty::clone(inner);
        }
        let bad_key = keys
            .iter()
            .find(|key| !key.is_scalar() && !key.fits(&Ty::Bytes));
        if let Some(ty) = bad_key.or((!value.is_scalar()).then_some(&value)) {
            return fail(span, format!("a ghost cannot hold or be keyed by {ty}"));
        }
        let (name, persistent) = (ghost.name.clone(), ghost.persistent);
        Ok(Ghost {
            name,
            persistent,
            keys,
            value,
            frame: Vec::new(),
            axioms: Vec::new(),
            initial_axioms: Vec::new(),
        })
    }

    fn axioms(&mut self, index: usize, ghost: &ast::Ghost) -> Checked<()> {
        for axiom in &ghost.axioms {
            let condition = self.expect(&axiom.condition, &Ty::Bool)?;
            let ghost = &mut self.spec.ghosts[index];
            if axiom.initial {
                &mut ghost.initial_axioms
            } else {
                &mut ghost.axioms
            }
            .push(condition);
        }
        self.spec.ghosts[index].frame = take(&mut self.body.frame);
        Ok(())
    }

    /// `body` is a function's statements or a definition's expression.
    fn function(
        &mut self,
        index: usize,
        params: &[ast::Param],
        body: Result<&Vec<ast::Stmt>, &ast::Expr>,
    ) -> Checked<Function> {
        let (name, returns) = (
            self.signatures[index].name.to_owned(),
            self.signatures[index].returns.clone(),
        );
        self.declare_all(params)?;
        self.body.returns = Some(returns.clone());
        let is_definition = body.is_err();
        let body = match body {
            Ok(statements) => self.block(statements)?,
            Err(value) => vec![Stmt {
                kind: StmtKind::Return(self.expect(value, &returns)?),
                span: value.span,
            }],
        };
        if returns != Ty::VOID && !always_leaves(&body) {
            return fail(
                self.program.functions[index].1,
                format!("`{name}` can reach its end without returning {returns}"),
            );
        }
        Ok(Function {
            name,
            is_definition,
            frame: take(&mut self.body.frame),
            returns,
            body,
        })
    }

    fn rule(&mut self, about: About, rule: &ast::Rule) -> Checked<Rule> {
        let mut body = Vec::new();
        for param in &rule.params {
            body.push(Stmt {
                kind: StmtKind::Declare(self.declare(param)?),
                span: param.span,
            });
        }
        self.statements(&rule.body, &mut body)?;
        let mut methods: Vec<_> = (body.iter())
            .filter_map(|stmt| match stmt.kind {
                StmtKind::Declare(slot) if self.body.frame[slot].ty == Ty::Method => Some(slot),
                _ => None,
            })
            .map(|slot| MethodVariable {
                slot,
                filter: None,
                contract: self.body.receivers.get(&slot).copied(),
            })
            .collect();
        for filter in &rule.filters {
            let named = methods
                .iter_mut()
                .find(|method| self.body.frame[method.slot].name == filter.method);
            let Some(method) = named else {
                return fail(
                    filter.condition.span,
                    format!("`{}` is not a method variable of this rule", filter.method),
                );
            };
            self.body.visible = vec![method.slot];
            method.filter = Some(self.expect(&filter.condition, &Ty::Bool)?);
        }
        let about = self.skip_if_missing(about);
        Ok(Rule {
            about,
            frame: take(&mut self.body.frame),
            body,
            methods,
            builtin: None,
        })
    }

    /// Each built-in rule calls one method from any state. The prover adds what it looks for.
    fn builtin(&mut self, builtin: &Property<Builtin>) -> Checked<Rule> {
        let Builtin { name, filters } = &builtin.def;
        let Some((_, kind)) = BUILTINS.iter().find(|(known, _)| known == name) else {
            let unknown =
                Diagnostic::new(builtin.span, format!("there is no built-in rule `{name}`"));
            return Err(unknown.suggest(name, BUILTINS.map(|(known, _)| known)));
        };
        let f = filters.first().map_or("f", |filter| &filter.method);
        let body = parse_statements(&format!(
            "method {f}; env e; calldataarg args; {f}(e, args);"
        ))?;
        let rule = ast::Rule {
            filters: filters.clone(),
            body,
            ..ast::Rule::default()
        };
        Ok(Rule {
            builtin: Some(*kind),
            ..self.rule(about(name, builtin), &rule)?
        })
    }

    fn invariant(&mut self, property: &Property<ast::Invariant>) -> Checked<Invariant> {
        let def = &property.def;
        self.declare_all(&def.params)?;
        let condition = self.expect(&def.condition, &Ty::Bool)?;
        let preserved = if property.checked {
            &def.preserved[..]
        } else {
            &[]
        };
        let preserved = preserved
            .iter()
            .map(|block| self.scoped(|checker| checker.preserved(block)))
            .collect::<Checked<_>>()?;
        self.body.visible.clear();
        let filter = match def.filters.as_slice() {
            [] => None,
            [filter] => Some((
                self.bind(&filter.method, Ty::Method),
                self.expect(&filter.condition, &Ty::Bool)?,
            )),
            [_, extra, ..] => {
                return fail(extra.condition.span, "an invariant has at most one filter");
            }
        };
        let about = self.skip_if_missing(about(&def.name, property));
        let frame = take(&mut self.body.frame);
        Ok(Invariant {
            about,
            strong: def.strong,
            frame,
            params: def.params.len(),
            condition,
            filter,
            preserved,
        })
    }

    fn preserved(&mut self, block: &ast::Preserved) -> Checked<Preserved> {
        let mut args = Vec::new();
        let step = match &block.target {
            ast::PreservedTarget::Generic => PreservedStep::Generic,
            ast::PreservedTarget::Fallback => PreservedStep::Fallback,
            ast::PreservedTarget::Constructor => PreservedStep::Constructor,
            ast::PreservedTarget::TransactionBoundary => PreservedStep::TransactionBoundary,
            ast::PreservedTarget::Method { method, params } => {
                args = self.declare_all(params)?;
                let contract = self.optional_contract(method, block.span)?;
                let inputs = self
                    .param_types(params)?
                    .into_iter()
                    .map(|ty| (String::new(), ty));
                let wanted = Method::new(0, &method.name, inputs.collect());
                if !self.optional.contains(&method.name.as_str()) {
                    self.existing_method(contract, &wanted, block.span)?;
                }
                PreservedStep::Method {
                    contract,
                    selector: wanted.selector,
                }
            }
        };
        Ok(Preserved {
            step,
            env: self.declare_env(&block.env)?,
            args,
            body: self.block(&block.body)?,
        })
    }

    /// A property that reaches an `optional` method which the scene lacks is left out.
    fn skip_if_missing(&mut self, mut about: About) -> About {
        let mut seen = std::collections::BTreeSet::new();
        let mut pending: Vec<&Uses> = vec![&self.body.uses];
        while let Some(uses) = pending.pop().filter(|_| about.checked) {
            if let Some(method) = &uses.missing_method {
                self.spec.notes.push(format!(
                    "{} was skipped: it calls the optional method {method}, which is absent.",
                    about.name
                ));
                about.checked = false;
            }
            pending.extend(
                uses.functions
                    .iter()
                    .filter(|index| seen.insert(**index))
                    .map(|index| &self.function_uses[*index]),
            );
        }
        about
    }
}

fn always_leaves(body: &[Stmt]) -> bool {
    body.iter().any(|stmt| match &stmt.kind {
        StmtKind::Return(_) | StmtKind::Revert => true,
        StmtKind::If(_, then, otherwise) => always_leaves(then) && always_leaves(otherwise),
        _ => false,
    })
}
