//! The `methods` block.

use std::mem::take;
use std::sync::Arc;

use super::{Checked, Checker, fail};
use crate::ast::{self, Location, Policy};
use crate::typed::{CallKind, Summary, SummaryEntry};
use crate::{Diagnostic, Method, Span, Ty};

impl<'a> Checker<'a> {
    pub(super) fn sol_types(&self, params: &[ast::SolParam], span: Span) -> Checked<Vec<Ty>> {
        params
            .iter()
            .map(|param| self.ty(&param.ty, span))
            .collect()
    }

    pub(super) fn written_method(
        &self,
        name: &str,
        params: &[ast::SolParam],
        span: Span,
    ) -> Checked<Method> {
        let names = params
            .iter()
            .map(|param| param.name.clone().unwrap_or_default());
        Ok(Method::new(
            0,
            name,
            names.zip(self.sol_types(params, span)?).collect(),
        ))
    }

    /// The contract that a method name is qualified by: the main one by default, `None` for the wildcard.
    pub(super) fn optional_contract(
        &self,
        method: &ast::MethodName,
        span: Span,
    ) -> Checked<Option<usize>> {
        match method.contract.as_deref() {
            Some("_") => Ok(None),
            name => self
                .known_contract(name.unwrap_or("currentContract"), span)
                .map(Some),
        }
    }

    pub(super) fn existing_method(
        &self,
        contract: Option<usize>,
        wanted: &Method,
        span: Span,
    ) -> Checked<Arc<Method>> {
        let methods: Vec<_> = self
            .all_methods()
            .filter(|method| contract.is_none_or(|contract| method.contract == contract))
            .collect();
        if let Some(method) = methods
            .iter()
            .find(|method| method.selector == wanted.selector)
        {
            return Ok(Arc::clone(method));
        }
        let owner = contract.map_or("no contract has a", |contract| {
            self.scene.contracts()[contract].name()
        });
        let lacks = if contract.is_some() { " has no" } else { "" };
        let error = Diagnostic::new(
            span,
            format!("{owner}{lacks} method `{}`", wanted.signature),
        );
        Err(
            match methods.iter().find(|method| method.name == wanted.name) {
                Some(overload) => error.help(format!("did you mean `{}`?", overload.signature)),
                None => error.suggest(
                    &wanted.name,
                    methods.iter().map(|method| method.name.as_str()),
                ),
            },
        )
    }

    /// Records `envfree` and `optional`, and checks the entry against the contract's ABI.
    pub(super) fn declare_method(&mut self, entry: &'a ast::MethodEntry) -> Checked<()> {
        let (name, span) = (&entry.pattern.method, entry.span);
        let contract = self.contract(name.contract.as_deref().unwrap_or("currentContract"));
        let (Some(contract), Some(params), false) = (
            contract,
            &entry.pattern.params,
            entry.internal || entry.unresolved,
        ) else {
            return Ok(());
        };
        match self.existing_method(
            Some(contract),
            &self.written_method(&name.name, params, span)?,
            span,
        ) {
            Ok(method) => {
                let declared = Ty::abi_names(&self.sol_types(&entry.returns, span)?);
                if !entry.returns.is_empty() && declared != Ty::abi_names(&method.outputs) {
                    return fail(
                        span,
                        format!(
                            "`{}` returns {}",
                            method.signature,
                            Ty::of_results(method.outputs.clone())
                        ),
                    );
                }
                self.spec
                    .envfree
                    .extend(entry.envfree.then_some((method, span)));
            }
            Err(_) if entry.optional => self.optional.push(&name.name),
            // Shared method lists often name more than one contract has. A call would be an error.
            Err(_) if entry.summary.is_some() || span.file != 0 => {}
            // These have no selector, and an entry for one has no effect.
            Err(_) if !entry.envfree && matches!(&*name.name, "receive" | "fallback") => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub(super) fn summary_entry(
        &mut self,
        entry: &ast::MethodEntry,
    ) -> Checked<Option<SummaryEntry>> {
        let (Some(summary), name, span) = (&entry.summary, &entry.pattern.method, entry.span)
        else {
            return Ok(None);
        };
        let contract =
            Some(self.contract_name(name.contract.as_deref().unwrap_or("currentContract")))
                .filter(|name| *name != "_");
        if let Some(unknown) = contract.filter(|name| !self.scene.type_names().contains(name)) {
            self.known_contract(unknown, span)?;
        }
        let kind = match (entry.unresolved, entry.internal) {
            (true, _) => CallKind::Unresolved,
            (_, true) => CallKind::Internal,
            _ => CallKind::External,
        };
        let written = entry.pattern.params.as_ref().filter(|_| name.name != "_");
        let mut method = written
            .map(|params| self.written_method(&name.name, params, span))
            .transpose()?;
        let expected = match summary {
            ast::Summary::Expr {
                expect: Some(expected),
                ..
            } => Some(expected),
            _ => (contract.is_some() || !entry.returns.is_empty()).then_some(&entry.returns),
        };
        let mut returns = expected
            .map(|returns| self.sol_types(returns, span))
            .transpose()?;
        if kind == CallKind::External
            && let (Some(contract), Some(method)) =
                (contract.and_then(|name| self.contract(name)), &method)
            && let Ok(existing) = self.existing_method(Some(contract), method, span)
        {
            returns = Some(existing.outputs.clone());
        }

        self.bind("calledContract", Ty::Address);
        self.bind("executingContract", Ty::Address);
        let mut params = Vec::new();
        let mut references = Vec::new();
        let mut mentioned = Vec::new();
        if let ast::Summary::Expr { value, .. } = summary {
            value.walk(&mut |inner| mentioned.extend(inner.as_name()));
        }
        for (param, (_, ty)) in written
            .into_iter()
            .flatten()
            .zip(method.iter().flat_map(|method| &method.inputs))
        {
            let in_storage = param.location == Some(Location::Storage);
            let used = |name: &&String| mentioned.contains(&name.as_str());
            references.extend(param.name.as_deref().filter(|_| in_storage));
            params.push(
                param
                    .name
                    .as_ref()
                    .filter(|_| !in_storage)
                    .filter(used)
                    .map(|name| self.bind(name, ty.clone())),
            );
        }
        let env = self.declare_env(&entry.env)?;
        let rerouted = references.iter().any(|name| mentioned.contains(name));
        let summary = match rerouted {
            true => {
                let kind = crate::typed::ExprKind::Unsupported(
                    "a summary that passes on a storage reference".into(),
                );
                Summary::Value(super::node(kind, Ty::VOID, span))
            }
            false => self.summary(summary, method.as_ref(), &mut returns, span)?,
        };
        let by_default = if contract.is_some() || entry.internal {
            Policy::All
        } else {
            Policy::Unresolved
        };
        let returns_known = returns.is_some() && method.is_some() && kind != CallKind::Unresolved;
        if let Some(method) = &mut method {
            method.outputs = returns.unwrap_or_default();
        }
        Ok(Some(SummaryEntry {
            kind,
            contract: contract.map(str::to_owned),
            method,
            returns_known,
            policy: entry.policy.unwrap_or(by_default),
            summary,
            frame: take(&mut self.body.frame),
            params,
            env,
            text: entry
                .to_string()
                .trim_start_matches("function ")
                .trim_end_matches(';')
                .to_owned(),
            span,
        }))
    }

    fn summary(
        &mut self,
        summary: &ast::Summary,
        method: Option<&Method>,
        returns: &mut Option<Vec<Ty>>,
        span: Span,
    ) -> Checked<Summary> {
        let same_selector =
            |target: &Method| method.is_none_or(|method| method.selector == target.selector);
        Ok(match summary {
            ast::Summary::Constant => Summary::Constant { per_callee: false },
            ast::Summary::PerCalleeConstant => Summary::Constant { per_callee: true },
            ast::Summary::Nondet => Summary::Nondet,
            ast::Summary::HavocEcf => Summary::HavocEcf,
            ast::Summary::HavocAll => Summary::HavocAll,
            ast::Summary::AssertFalse => Summary::AssertFalse,
            ast::Summary::Auto => Summary::Auto,
            ast::Summary::Always(value) => {
                let value = self.expr(value)?;
                if !value.ty.is_scalar() {
                    return fail(value.span, "`ALWAYS` takes a number or a Boolean");
                }
                returns.get_or_insert_with(|| {
                    vec![
                        [Ty::Uint(256), Ty::Int(256)]
                            .into_iter()
                            .find(|word| value.ty.fits(word))
                            .unwrap_or(value.ty.clone()),
                    ]
                });
                Summary::Value(value)
            }
            ast::Summary::Expr { value, .. } => Summary::Value(match returns.as_deref() {
                Some([]) => self.expr(value)?,
                Some(results) => self.expect(value, &Ty::of_results(results.to_vec()))?,
                None => {
                    return Err(Diagnostic::new(
                        span,
                        "a wildcard entry must say what its summary returns",
                    )
                    .help("add `expect uint256`, `expect void` or the like"));
                }
            }),
            ast::Summary::Dispatcher {
                optimistic,
                use_fallback,
            } => {
                let targets = self.all_methods().filter(|target| {
                    same_selector(target) || (*use_fallback && self.is_written_fallback(target))
                });
                Summary::Dispatch {
                    targets: targets.cloned().collect(),
                    default: (!optimistic).then(|| Summary::Auto.into()),
                }
            }
            ast::Summary::Dispatch {
                optimistic,
                use_fallback,
                targets: patterns,
                default,
            } => {
                let mut targets: Vec<Arc<Method>> = Vec::new();
                for pattern in patterns {
                    let contract = self.optional_contract(&pattern.method, span)?;
                    let written = pattern
                        .params
                        .as_ref()
                        .map(|params| self.written_method(&pattern.method.name, params, span))
                        .transpose()?;
                    if let (Some(_), Some(written)) = (contract, &written) {
                        self.existing_method(contract, written, span)?;
                    }
                    for target in self.all_methods().filter(|target| {
                        contract.is_none_or(|contract| target.contract == contract)
                    }) {
                        let listed = match &written {
                            Some(written) => written.selector == target.selector,
                            None => {
                                !target.is_fallback()
                                    || (*use_fallback && self.is_written_fallback(target))
                            }
                        };
                        if listed && !targets.contains(target) {
                            targets.push(target.clone());
                        }
                    }
                }
                let default = match default {
                    _ if *optimistic => None,
                    Some(default) => Some(self.summary(default, method, returns, span)?),
                    None => Some(Summary::Auto),
                };
                Summary::Dispatch {
                    targets,
                    default: default.map(Box::new),
                }
            }
        })
    }

    fn is_written_fallback(&self, method: &Method) -> bool {
        method.is_fallback() && self.scene.contracts()[method.contract].has_fallback()
    }
}
