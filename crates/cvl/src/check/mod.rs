//! The type checker: a [`Program`] and a [`Scene`] become a [`typed::Spec`], or a list of mistakes.

mod access;
mod calls;
mod expr;
mod hooks;
mod items;
mod methods;
mod stmt;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use crate::typed::{self, Expr, ExprKind, Frame, Slot, Variable};
use crate::{Diagnostic, Error, Method, Program, Scene, Span, Ty, ast};

const MOST_ERRORS_SHOWN: usize = 20;
/// The most elements that a fixed-size array type may hold in all.
const MAX_ELEMENTS: usize = 4096;

type Checked<T> = Result<T, Diagnostic>;

pub fn check(program: &Program, scene: &dyn Scene) -> Result<typed::Spec, Error> {
    diagnose(program, scene).map_err(|errors| {
        let mut shown: Vec<_> = errors
            .iter()
            .take(MOST_ERRORS_SHOWN)
            .map(|error| program.sources.render(error).0)
            .collect();
        if errors.len() > MOST_ERRORS_SHOWN {
            shown.push(format!("and {} more", errors.len() - MOST_ERRORS_SHOWN));
        }
        Error(shown.join("\n\n"))
    })
}

/// Like [`check`], with each mistake and its place, in the order of the source.
pub fn diagnose(program: &Program, scene: &dyn Scene) -> Result<typed::Spec, Vec<Diagnostic>> {
    let mut checker = Checker {
        program,
        scene,
        spec: typed::Spec::default(),
        signatures: Vec::new(),
        optional: Vec::new(),
        errors: Vec::new(),
        body: Body::default(),
        function_uses: Vec::new(),
    };
    checker.declarations();
    // Bodies refer to declarations by position, so they make sense only if all of those do.
    if checker.errors.is_empty() {
        checker.bodies();
    }
    let Checker {
        spec, mut errors, ..
    } = checker;
    if errors.is_empty() {
        return Ok(spec);
    }
    errors.sort_by_key(|error| (error.span.file, error.span.start));
    Err(errors)
}

struct Checker<'a> {
    program: &'a Program,
    scene: &'a dyn Scene,
    spec: typed::Spec,
    /// For each function and then each definition.
    signatures: Vec<Signature<'a>>,
    /// The names of `optional` methods that the scene lacks.
    optional: Vec<&'a str>,
    errors: Vec<Diagnostic>,
    body: Body,
    function_uses: Vec<Uses>,
}

struct Signature<'a> {
    name: &'a str,
    params: Vec<Ty>,
    returns: Ty,
}

/// The declaration being checked.
#[derive(Default)]
struct Body {
    frame: Frame,
    /// The variables in scope, innermost last.
    visible: Vec<Slot>,
    /// What `return` gives, inside a function.
    returns: Option<Ty>,
    /// Whether this is inside `havoc ... assuming`.
    two_state: bool,
    /// Whether this is left of `in`, where a signature need not exist.
    probing: bool,
    /// The contracts that method variables are called on.
    receivers: HashMap<Slot, usize>,
    uses: Uses,
}

#[derive(Default)]
struct Uses {
    functions: BTreeSet<usize>,
    missing_method: Option<String>,
}

fn node(kind: ExprKind, ty: Ty, span: Span) -> Expr {
    Expr { kind, ty, span }
}

fn fail<T>(span: Span, message: impl Into<String>) -> Checked<T> {
    Err(Diagnostic::new(span, message))
}

impl<'a> Checker<'a> {
    /// Checks one declaration in a frame of its own, and keeps any mistake for later.
    fn item<T>(&mut self, check: impl FnOnce(&mut Self) -> Checked<T>) -> Option<T> {
        self.body = Body::default();
        check(self).map_err(|error| self.errors.push(error)).ok()
    }

    fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        let outer = self.body.visible.len();
        let checked = check(self);
        self.body.visible.truncate(outer);
        checked
    }

    fn bind(&mut self, name: &str, ty: Ty) -> Slot {
        self.body.frame.push(Variable {
            name: name.into(),
            ty,
        });
        self.body.visible.push(self.body.frame.len() - 1);
        self.body.frame.len() - 1
    }

    fn declare(&mut self, param: &ast::Param) -> Checked<Slot> {
        let ty = self.ty(&param.ty, param.span)?;
        if matches!(ty, Ty::Mapping(..)) {
            return fail(param.span, "only a ghost can be a mapping");
        }
        Ok(self.bind(&param.name, ty))
    }

    fn declare_all(&mut self, params: &[ast::Param]) -> Checked<Vec<Slot>> {
        params.iter().map(|param| self.declare(param)).collect()
    }

    fn declare_env(&mut self, param: &Option<ast::Param>) -> Checked<Option<Slot>> {
        match param {
            Some(param) if param.ty != ast::Type::named("env") => {
                fail(param.span, "`with` takes an `env`")
            }
            _ => param.as_ref().map(|param| self.declare(param)).transpose(),
        }
    }

    fn local(&self, name: &str) -> Option<Slot> {
        self.body
            .visible
            .iter()
            .rev()
            .copied()
            .find(|slot| self.body.frame[*slot].name == name)
    }

    fn local_expr(&self, slot: Slot, span: Span) -> Expr {
        node(
            ExprKind::Local(slot),
            self.body.frame[slot].ty.clone(),
            span,
        )
    }

    fn ghost(&self, name: &str) -> Option<usize> {
        self.spec.ghosts.iter().position(|ghost| ghost.name == name)
    }

    /// The contract that an alias, or any other name, stands for.
    fn contract_name<'n>(&self, name: &'n str) -> &'n str
    where
        'a: 'n,
    {
        match self.program.aliases.get(name) {
            Some((contract, _)) => contract,
            None if name == "currentContract" => self.scene.contracts()[0].name(),
            None => name,
        }
    }

    fn contract(&self, name: &str) -> Option<usize> {
        let name = self.contract_name(name);
        self.scene
            .contracts()
            .iter()
            .position(|contract| contract.name() == name)
    }

    fn known_contract(&self, name: &str, span: Span) -> Checked<usize> {
        self.contract(name).ok_or_else(|| {
            let known = self
                .scene
                .contracts()
                .iter()
                .map(|contract| contract.name());
            Diagnostic::new(span, format!("`{name}` is not a contract of this run"))
                .help("add its source to the conf's `files`")
                .suggest(
                    name,
                    known.chain(self.program.aliases.keys().map(String::as_str)),
                )
        })
    }

    fn methods_of(&self, contract: usize) -> &'a [Arc<Method>] {
        &self.scene.contracts()[contract].methods
    }

    fn all_methods(&self) -> impl Iterator<Item = &'a Arc<Method>> + use<'a> {
        self.scene
            .contracts()
            .iter()
            .flat_map(|contract| &contract.methods)
    }

    fn ty(&self, ty: &ast::Type, span: Span) -> Checked<Ty> {
        Ok(match ty {
            ast::Type::Named(name) => self.named_type(name, span)?,
            ast::Type::Qualified(owner, name) => {
                let owner = self.contract_name(owner);
                self.scene.user_type(owner, name).ok_or_else(|| {
                    Diagnostic::new(span, format!("there is no type `{name}` in `{owner}`"))
                        .suggest(owner, self.scene.type_names())
                        .suggest(
                            name,
                            self.scene.user_types(owner).iter().map(String::as_str),
                        )
                })?
            }
            ast::Type::Mapping(key, value) => {
                Ty::Mapping(self.ty(key, span)?.into(), self.ty(value, span)?.into())
            }
            ast::Type::Array(element, length) => {
                let array = Ty::Array(self.ty(element, span)?.into(), *length);
                if fixed_elements(&array) > MAX_ELEMENTS {
                    return fail(
                        span,
                        format!("a fixed-size array may have at most {MAX_ELEMENTS} elements"),
                    );
                }
                array
            }
        })
    }

    fn named_type(&self, name: &str, span: Span) -> Checked<Ty> {
        let builtin = [
            ("mathint", Ty::Mathint),
            ("env", Ty::env()),
            ("method", Ty::Method),
            ("calldataarg", Ty::CalldataArg),
            ("storage", Ty::Storage),
        ];
        let sorts = self.program.sorts.iter().map(String::as_str);
        (Ty::elementary(name))
            .or_else(|| {
                builtin
                    .iter()
                    .find(|(known, _)| *known == name)
                    .map(|(_, ty)| ty.clone())
            })
            .or_else(|| {
                sorts
                    .clone()
                    .any(|sort| sort == name)
                    .then(|| Ty::Sort(name.into()))
            })
            .or_else(|| {
                self.scene
                    .type_names()
                    .contains(&self.contract_name(name))
                    .then_some(Ty::Address)
            })
            .ok_or_else(|| {
                let common = [
                    "address", "bool", "bytes", "bytes32", "int256", "string", "uint", "uint256",
                ];
                Diagnostic::new(span, format!("`{name}` is not a type"))
                    .help(format!(
                        "a Solidity type is named with its contract, as in `{}.{name}`",
                        self.contract_name("currentContract")
                    ))
                    .suggest(
                        name,
                        builtin
                            .iter()
                            .map(|(known, _)| *known)
                            .chain(common)
                            .chain(sorts),
                    )
            })
    }
}

fn fixed_elements(ty: &Ty) -> usize {
    match ty {
        Ty::Array(element, length) => fixed_elements(element).saturating_mul(length.unwrap_or(1)),
        _ => 1,
    }
}
