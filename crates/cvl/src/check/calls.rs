//! Everything that is written as a call: casts, functions, ghost functions and contract methods.

use std::sync::Arc;

use super::expr::{accepts, widen};
use super::{Checked, Checker, fail, node};
use crate::ast::{self, Annotation};
use crate::typed::{Callee, Cast, Expr, ExprKind, Invoke, Slot};
use crate::{Diagnostic, Method, Span, Ty};

/// Whether `results` fit the variables that take them. `None` takes anything.
pub(super) fn gives(results: &[Ty], wanted: &[Option<Ty>]) -> bool {
    results.len() == wanted.len()
        && results
            .iter()
            .zip(wanted)
            .all(|(ty, wanted)| wanted.as_ref().is_none_or(|wanted| ty.fits(wanted)))
}

fn takes(params: &[Ty], args: &[Expr]) -> bool {
    params.len() == args.len()
        && params
            .iter()
            .zip(args)
            .all(|(param, arg)| accepts(param, arg))
}

fn widen_all(name: &str, args: Vec<Expr>, params: &[Ty], span: Span) -> Checked<Vec<Expr>> {
    count(name, args.len(), params, span)?;
    args.into_iter()
        .zip(params)
        .map(|(arg, param)| widen(arg, param))
        .collect()
}

fn count(name: &str, given: usize, params: &[Ty], span: Span) -> Checked<()> {
    if given == params.len() {
        return Ok(());
    }
    fail(
        span,
        format!(
            "`{name}` takes {}, but was given {given} of them",
            Ty::Tuple(params.to_vec())
        ),
    )
}

/// Keeps the overloads that no other is narrower than.
fn narrowest<T: Clone>(candidates: &[T], params: impl Fn(&T) -> Vec<Ty>) -> Vec<T> {
    let tuple = |candidate: &T| Ty::Tuple(params(candidate));
    let beaten = |wide: &T| {
        candidates
            .iter()
            .any(|narrow| tuple(narrow).fits(&tuple(wide)) && !tuple(wide).fits(&tuple(narrow)))
    };
    candidates
        .iter()
        .filter(|candidate| !beaten(candidate))
        .cloned()
        .collect()
}

impl Checker<'_> {
    pub(super) fn arguments(
        &mut self,
        name: &str,
        args: &[ast::Expr],
        params: &[Ty],
        span: Span,
    ) -> Checked<Vec<Expr>> {
        count(name, args.len(), params, span)?;
        args.iter()
            .zip(params)
            .map(|(arg, param)| self.expect(arg, param))
            .collect()
    }

    /// Arguments whose parameter types are not known yet.
    fn loose_arguments(&mut self, args: &[ast::Expr]) -> Checked<Vec<Expr>> {
        let check = |arg: &ast::Expr| match arg.as_name() {
            Some("_") => Ok(node(ExprKind::Arbitrary, Ty::VOID, arg.span)),
            _ => self.expr(arg),
        };
        args.iter().map(check).collect()
    }

    pub(super) fn call(
        &mut self,
        call: &ast::Call,
        results: Option<&[Option<Ty>]>,
        span: Span,
    ) -> Checked<Expr> {
        let name = call.name.as_str();
        if call.receiver.is_none() {
            if let Some(builtin) = self.builtin_call(call, span)? {
                return Ok(builtin);
            }
            if self
                .signatures
                .iter()
                .any(|signature| signature.name == name)
            {
                return self.function_call(call, span);
            }
            let is_function = |ghost: &usize| self.program.ghosts[*ghost].0.params.is_some();
            if let Some(ghost) = self.ghost(name).filter(is_function) {
                let old = call
                    .annotation
                    .map(|state| self.is_old(state, span))
                    .transpose()?;
                let keys = self.arguments(
                    name,
                    &call.args,
                    &self.spec.ghosts[ghost].keys.clone(),
                    span,
                )?;
                return Ok(self.ghost_entry(ghost, keys, old == Some(true), span));
            }
        }
        self.invoke(call, results, span)
    }

    fn builtin_call(&mut self, call: &ast::Call, span: Span) -> Checked<Option<Expr>> {
        let name = call.name.as_str();
        let (verb, target) = name.split_once('_').unwrap_or((name, ""));
        let (cast, ty) = match (verb, Ty::elementary(target)) {
            _ if name == "keccak256" => {
                let args = call
                    .args
                    .iter()
                    .map(|arg| self.expr(arg))
                    .collect::<Checked<_>>()?;
                return Ok(Some(node(ExprKind::Keccak(args), Ty::FixedBytes(32), span)));
            }
            _ if name == "ecrecover" => {
                let params = [
                    Ty::FixedBytes(32),
                    Ty::Uint(8),
                    Ty::FixedBytes(32),
                    Ty::FixedBytes(32),
                ];
                return Ok(Some(node(
                    ExprKind::Ecrecover(self.arguments(name, &call.args, &params, span)?),
                    Ty::Address,
                    span,
                )));
            }
            ("to", None) if target == "mathint" => (Cast::Widen, Ty::Mathint),
            ("to", Some(ty @ Ty::FixedBytes(_))) => (Cast::ToBytes, ty),
            ("require", Some(ty)) if ty.is_numeric() => (Cast::Require, ty),
            ("assert", Some(ty)) if ty.is_numeric() => (Cast::Assert, ty),
            _ => return Ok(None),
        };
        count(name, call.args.len(), &[Ty::Mathint], span)?;
        let operand = self.expr(&call.args[0])?;
        let cast = match (&ty, &operand.ty) {
            (Ty::FixedBytes(_), Ty::FixedBytes(_)) if operand.ty.fits(&ty) => Cast::Widen,
            (Ty::FixedBytes(bytes), from)
                if from.fits(&Ty::Uint(8 * bytes)) || (*from == Ty::Address && *bytes >= 20) =>
            {
                cast
            }
            (_, from)
                if cast != Cast::ToBytes && (from.is_numeric() || *from == Ty::FixedBytes(32)) =>
            {
                cast
            }
            (_, from) => return fail(operand.span, format!("`{name}` cannot convert {from}")),
        };
        Ok(Some(node(ExprKind::Cast(cast, operand.into()), ty, span)))
    }

    fn function_call(&mut self, call: &ast::Call, span: Span) -> Checked<Expr> {
        let name = call.name.as_str();
        let named: Vec<usize> = (0..self.signatures.len())
            .filter(|index| self.signatures[*index].name == name)
            .collect();
        let (function, args) = if let [only] = named[..] {
            (
                only,
                self.arguments(
                    name,
                    &call.args,
                    &self.signatures[only].params.clone(),
                    span,
                )?,
            )
        } else {
            let args = self.loose_arguments(&call.args)?;
            let fitting: Vec<_> = named
                .into_iter()
                .filter(|index| takes(&self.signatures[*index].params, &args))
                .collect();
            let [function] =
                narrowest(&fitting, |index| self.signatures[*index].params.clone())[..]
            else {
                return fail(span, format!("these arguments do not pick one `{name}`"));
            };
            (
                function,
                widen_all(name, args, &self.signatures[function].params, span)?,
            )
        };
        self.body.uses.functions.insert(function);
        let (with_revert, at) = self.call_options(call, span)?;
        Ok(node(
            ExprKind::Call {
                function,
                args,
                with_revert,
                at,
            },
            self.signatures[function].returns.clone(),
            span,
        ))
    }

    fn call_options(&self, call: &ast::Call, span: Span) -> Checked<(bool, Option<Slot>)> {
        if matches!(call.annotation, Some(Annotation::Old | Annotation::New)) {
            return fail(span, "only a ghost takes `@old` or `@new`");
        }
        let snapshot = |name: &String| {
            let slot = self
                .local(name)
                .filter(|slot| self.body.frame[*slot].ty == Ty::Storage);
            slot.ok_or_else(|| {
                Diagnostic::new(
                    span,
                    format!("`{name}` is not a variable of type `storage`"),
                )
            })
        };
        Ok((
            call.annotation == Some(Annotation::WithRevert),
            call.at.as_ref().map(snapshot).transpose()?,
        ))
    }

    fn invoke(
        &mut self,
        call: &ast::Call,
        results: Option<&[Option<Ty>]>,
        span: Span,
    ) -> Checked<Expr> {
        let name = call.name.as_str();
        let (with_revert, at) = self.call_options(call, span)?;
        let receiver = call
            .receiver
            .as_ref()
            .map(|receiver| self.expect(receiver, &Ty::Address))
            .transpose()?;
        let (contract, address) = match receiver {
            None => (None, None),
            Some(Expr {
                kind: ExprKind::Contract(contract),
                ..
            }) => (Some(contract), None),
            address => (None, address),
        };
        let mut args = self.loose_arguments(&call.args)?;
        let env = args
            .first()
            .is_some_and(|first| first.ty == Ty::env())
            .then(|| args.remove(0));
        let any_arguments = matches!(
            args.as_slice(),
            [Expr {
                ty: Ty::CalldataArg,
                ..
            }]
        );
        let finish = |callee, env, args, ty| {
            node(
                ExprKind::Invoke(Box::new(Invoke {
                    callee,
                    env,
                    args,
                    with_revert,
                    at,
                })),
                ty,
                span,
            )
        };

        if let Some(slot) = self
            .local(name)
            .filter(|slot| self.body.frame[*slot].ty == Ty::Method)
        {
            if env.is_none() || !any_arguments || address.is_some() {
                return fail(
                    span,
                    "a method variable is called on a known contract, with an `env` and a `calldataarg`",
                );
            }
            self.body
                .receivers
                .extend(contract.map(|contract| (slot, contract)));
            return Ok(finish(Callee::Variable(slot), env, args, Ty::VOID));
        }

        let in_reach: Vec<&Arc<Method>> = match address {
            Some(_) => self.all_methods().collect(),
            None => self.methods_of(contract.unwrap_or(0)).iter().collect(),
        };
        let named: Vec<Arc<Method>> = in_reach
            .iter()
            .filter(|method| method.name == name)
            .map(|method| Arc::clone(method))
            .collect();
        if named.is_empty() {
            return self.unknown_method(call, contract, &in_reach, span);
        }
        let mut methods: Vec<_> = named
            .iter()
            .filter(|method| any_arguments || takes(&method.input_types(), &args))
            .cloned()
            .collect();
        if let Some(results) = results.filter(|_| address.is_some()) {
            methods.retain(|method| gives(&method.outputs, results));
        }
        if !any_arguments {
            methods = narrowest(&methods, |method| method.input_types());
            let chosen = methods
                .first()
                .or(named.first().filter(|_| named.len() == 1));
            match chosen.filter(|chosen| {
                methods
                    .iter()
                    .all(|method| method.selector == chosen.selector)
            }) {
                Some(method) => {
                    args = widen_all(&method.signature, args, &method.input_types(), span)?
                }
                None => methods.clear(),
            }
        }
        let Some(first) = methods.first() else {
            let choices: Vec<_> = named
                .iter()
                .map(|method| method.signature.as_str())
                .collect();
            return Err(
                Diagnostic::new(span, format!("this call does not pick one `{name}`"))
                    .help(format!("there are: {}", choices.join(", "))),
            );
        };
        let is_envfree = |method: &Arc<Method>| {
            self.spec
                .envfree
                .iter()
                .any(|(envfree, _)| envfree == method)
        };
        if env.is_none() && !methods.iter().any(is_envfree) {
            return Err(Diagnostic::new(
                span,
                format!("`{}` needs an `env` as its first argument", first.signature),
            )
            .help("pass one, or declare the method `envfree` in the methods block"));
        }
        let mut returned = methods
            .iter()
            .map(|method| Ty::of_results(method.outputs.clone()));
        let first = returned.next().unwrap_or(Ty::VOID);
        let ty = returned
            .try_fold(first, |left, right| left.join(&right))
            .unwrap_or(Ty::VOID);
        let callee = match address {
            Some(address) => Callee::At(address, methods),
            None => Callee::Methods(methods),
        };
        Ok(finish(callee, env, args, ty))
    }

    fn unknown_method(
        &mut self,
        call: &ast::Call,
        contract: Option<usize>,
        in_reach: &[&Arc<Method>],
        span: Span,
    ) -> Checked<Expr> {
        let name = call.name.as_str();
        let unsupported = |what: String, ty| Ok(node(ExprKind::Unsupported(what), ty, span));
        if self.optional.contains(&name) {
            self.body.uses.missing_method = Some(name.into());
            let entry = self
                .program
                .methods
                .iter()
                .find(|entry| entry.optional && entry.pattern.method.name == name);
            let returns = entry
                .map(|entry| self.sol_types(&entry.returns, span))
                .transpose()?;
            return unsupported(
                format!("a call of the absent method {name}"),
                Ty::of_results(returns.unwrap_or_default()),
            );
        }
        let owner = self.scene.contracts()[contract.unwrap_or(0)].name();
        if let Some(returns) = self.scene.internal_function(owner, name) {
            return unsupported(
                format!("calling the internal function {name} from a spec"),
                Ty::of_results(returns),
            );
        }
        let functions = self.signatures.iter().map(|signature| signature.name);
        let ghosts = self.spec.ghosts.iter().map(|ghost| ghost.name.as_str());
        let known = (in_reach
            .iter()
            .map(|method| method.name.as_str())
            .chain(functions)
            .chain(ghosts))
        .chain([
            "require_uint256",
            "assert_uint256",
            "to_mathint",
            "to_bytes32",
            "keccak256",
        ]);
        Err(Diagnostic::new(
            span,
            format!("there is no function or method `{name}` here"),
        )
        .suggest(name, known))
    }

    pub(super) fn signature_literal(
        &mut self,
        name: &ast::MethodName,
        params: &[ast::SolParam],
        span: Span,
    ) -> Checked<Expr> {
        let wanted = self.written_method(&name.name, params, span)?;
        let contract = name
            .contract
            .as_ref()
            .map_or(Some(0), |contract| self.contract(contract));
        let own =
            contract.and_then(|contract| self.existing_method(Some(contract), &wanted, span).ok());
        let method = match own.map_or_else(|| self.existing_method(None, &wanted, span), Ok) {
            Ok(method) => method,
            Err(error) if contract.is_some() && !self.declared_or_probed(&name.name) => {
                return Err(error);
            }
            Err(_) => Arc::new(wanted),
        };
        Ok(node(ExprKind::Method(method), Ty::Method, span))
    }

    /// Whether the spec allows for this method being absent.
    fn declared_or_probed(&self, name: &str) -> bool {
        let declared = self
            .program
            .methods
            .iter()
            .any(|entry| entry.pattern.method.name == name);
        declared || self.body.probing
    }
}
