//! One property as a CVL rule or invariant.

use std::collections::BTreeMap;

use proviso_smt::Term;
use rustc_hash::FxHashMap;

use super::expression::Language;
use super::ghosts::Ghosts;
use super::{Entry, Spec, Support};
use crate::model::{Atom, CalloutKind, MethodId, Model, Moment, Sort};
use crate::names::{self, Scope};
use crate::property::{Form, Property};

const INDENT: &str = "    ";

#[derive(Clone)]
pub(super) struct Rule<'a> {
    spec: &'a Spec<'a>,
    model: &'a Model<'a>,
    property: &'a Property,
    scope: Scope,
    variables: FxHashMap<Term, (String, Sort)>,
    /// Whether the rule has `now`, the environment in which views run.
    has_now: bool,
    lines: Vec<String>,
}

impl Language for Rule<'_> {
    fn primary(&self, term: Term) -> Option<(String, Sort)> {
        if let Some(variable) = self.variables.get(&term) {
            return Some(variable.clone());
        }
        let (symbol, arguments) = self.model.head(term)?;
        let typed = |sorts: Vec<Sort>| -> Option<Vec<String>> {
            arguments
                .iter()
                .zip(&sorts)
                .map(|(&argument, sort)| self.typed(argument, sort))
                .collect()
        };
        let later = self.property.form == Form::Outside && symbol.moment > 0;
        let block = if later {
            "later"
        } else if self.has_now {
            "now"
        } else {
            "e"
        };
        let text = match &symbol.atom {
            Atom::Cell(field) => {
                let field = &self.model[*field];
                format!(
                    "currentContract.{}",
                    field.spelled(typed(field.keys().cloned().collect())?)
                )
            }
            Atom::Linked(link, field) => {
                let field = &self.model.links[*link].fields[field.0];
                let place = field.spelled(typed(field.keys().cloned().collect())?);
                format!("{}.{place}", super::alias(&self.model.links[*link]))
            }
            Atom::OpenCalls(..) => "openCalls".into(),
            Atom::Total(total) => self
                .spec
                .ghosts
                .sum(*total, typed(Ghosts::argument_sorts(self.model, *total))?)?,
            Atom::View(view) => {
                let view = &self.model[*view];
                let mut arguments = typed(
                    view.inputs
                        .iter()
                        .map(|input| input.sort.clone())
                        .collect::<Option<_>>()?,
                )?;
                if view.behaviour.reads_environment {
                    arguments.insert(0, block.into());
                }
                format!("{}({})", view.name, arguments.join(", "))
            }
            Atom::Tokens => format!(
                "tokenBalance[{}]",
                typed(vec![Sort::Address; 2])?.join("][")
            ),
            Atom::Ether if later => {
                return Some((
                    "(nativeBalances[currentContract] + forcedEther)".into(),
                    Sort::Math,
                ));
            }
            Atom::Ether => "nativeBalances[currentContract]".into(),
            Atom::Now => format!("{block}.block.timestamp"),
            Atom::Immutable(index) => format!(
                "currentContract.{}",
                self.model.contract.immutables[*index].name
            ),
            Atom::This => "currentContract".into(),
            Atom::Sender => "e.msg.sender".into(),
            Atom::Value => "e.msg.value".into(),
            Atom::Called(method) => format!("({})", is_method(self.model, *method)),
            Atom::Argument(..) | Atom::Returned | Atom::Parameter(_) => return None,
        };
        Some((text, symbol.sort.clone()))
    }
}

fn is_method(model: &Model, method: MethodId) -> String {
    match model[method].selector {
        Some(_) if model[method].is_nameable() => format!(
            "f.selector == sig:{}.selector",
            model[method].cvl_signature()
        ),
        Some(selector) => format!("f.selector == {selector}"),
        None => "f.isFallback".into(),
    }
}

impl<'a> Rule<'a> {
    pub fn text(spec: &'a Spec<'a>, entry: &'a Entry<'a>) -> Option<String> {
        let (model, property) = (spec.model, entry.property);
        let has_now = needs_now(model, property);
        let scope = spec.scope.clone();
        let mut rule = Self {
            spec,
            model,
            property,
            scope,
            variables: FxHashMap::default(),
            has_now,
            lines: Vec::new(),
        };
        let parameters = property
            .parameters(model)
            .into_iter()
            .map(|parameter| rule.declare(parameter));
        let parameters = parameters.collect::<Option<_>>()?;
        let body = if property.is_invariant() {
            rule.invariant(parameters, entry)
        } else {
            rule.rule(parameters, entry)
        }?;
        Some(format!("/// {}\n{body}\n", property.meaning))
    }

    fn declare(&mut self, parameter: Term) -> Option<String> {
        let (symbol, _) = self.model.head(parameter)?;
        let Atom::Parameter(wish) = &symbol.atom else {
            return None;
        };
        let name = self.scope.fresh(wish);
        self.variables
            .insert(parameter, (name.clone(), symbol.sort.clone()));
        Some(format!("{} {name}", symbol.sort.cvl()))
    }

    /// Gives a method's inputs names. Returns their declarations and the names alone.
    fn declare_inputs(&mut self, id: MethodId) -> (Vec<String>, Vec<String>) {
        let method = &self.model[id];
        let inputs: Vec<String> = method
            .inputs
            .iter()
            .map(|input| self.scope.fresh(&names::joined([&*input.name])))
            .collect();
        for (index, word) in method.words.iter().enumerate() {
            if let (Some(term), Some(sort)) = (self.model.argument(id, index), &word.sort) {
                self.variables.insert(
                    term,
                    (format!("{}{}", inputs[word.input], word.path), sort.clone()),
                );
            }
        }
        (
            method
                .inputs
                .iter()
                .zip(&inputs)
                .map(|(input, name)| format!("{} {name}", input.cvl))
                .collect(),
            inputs,
        )
    }

    fn filter(&self, excluded: &[MethodId], skip_views: bool) -> String {
        let views = skip_views.then(|| "!f.isView && !f.isPure".to_owned());
        let mut excluded = [excluded, self.spec.dead].concat();
        excluded.extend(self.model.batchers());
        excluded.sort();
        excluded.dedup();
        let others = excluded
            .into_iter()
            .map(|method| format!("!({})", is_method(self.model, method)));
        let conditions: Vec<String> = views.into_iter().chain(others).collect();
        match &conditions[..] {
            [] => String::new(),
            _ => format!(
                "\n{INDENT}filtered {{ f -> {} }}",
                conditions.join(&format!("\n{INDENT}{INDENT}&& "))
            ),
        }
    }

    fn invariant(mut self, mut parameters: Vec<String>, entry: &Entry) -> Option<String> {
        if self.has_now {
            parameters.insert(0, "env now".into());
        }
        let clauses: Vec<String> = self
            .property
            .clauses
            .iter()
            .map(|clause| self.clause(clause))
            .collect::<Option<_>>()?;
        let claim = match &clauses[..] {
            [only] => only.clone(),
            _ => format!("({})", clauses.join(&format!(")\n{INDENT}&& ("))),
        };
        self.scope.reserve("each");
        let mut blocks = self.preserved("constructor() ".into(), &[])?;
        for (method, supports) in entry.supports_by_method(self.model, self.spec.dead) {
            let mut block = self.clone();
            let header = method.map(|method| match self.model[method].selector {
                Some(_) => format!(
                    "{}({}) ",
                    self.model[method].name,
                    block.declare_inputs(method).0.join(", ")
                ),
                None => "fallback() ".into(),
            });
            blocks += &block.preserved(header.unwrap_or_default(), &supports)?;
        }
        let strength = if self.spec.faces_reentry() {
            "strong "
        } else {
            ""
        };
        let (name, filter) = (&self.property.name, self.filter(&[], false));
        Some(format!(
            "{strength}invariant {name}({})\n{INDENT}{claim}{filter}\n{{\n{blocks}}}",
            parameters.join(", ")
        ))
    }

    fn preserved(&self, header: String, supports: &[&Support]) -> Option<String> {
        let mut block = self.clone();
        block.open_call(supports, self.has_now)?;
        let lines: String = block
            .lines
            .iter()
            .map(|line| format!("{INDENT}{INDENT}{line}\n"))
            .collect();
        Some(format!(
            "{INDENT}preserved {header}with (env e) {{\n{lines}{INDENT}}}\n"
        ))
    }

    /// States what is assumed of `e`, and the invariants that hold before the call.
    fn open_call(&mut self, supports: &[&Support], now_is_declared: bool) -> Option<()> {
        self.lines.push("ordinaryCall(e);".into());
        self.has_now |= supports
            .iter()
            .any(|support| needs_now(self.model, &support.invariant));
        if self.has_now {
            self.lines
                .extend((!now_is_declared).then(|| "env now;".into()));
            self.lines.push("sameBlock(now, e);".into());
        }
        self.require(supports)
    }

    fn require(&mut self, supports: &[&Support]) -> Option<()> {
        for support in supports {
            let mut arguments =
                Vec::from_iter(needs_now(self.model, &support.invariant).then(|| "now".to_owned()));
            for (parameter, &argument) in support
                .invariant
                .parameters(self.model)
                .into_iter()
                .zip(&support.arguments)
            {
                arguments.push(self.typed(argument, &self.model.head(parameter)?.0.sort)?);
            }
            let line = format!(
                "requireInvariant {}({});",
                support.invariant.name,
                arguments.join(", ")
            );
            if !self.lines.contains(&line) {
                self.lines.push(line);
            }
        }
        Some(())
    }

    fn rule(mut self, parameters: Vec<String>, entry: &Entry) -> Option<String> {
        let supports: Vec<&Support> = entry.supports.iter().collect();
        let (mut header, mut filter) = (vec!["env e".to_owned()], String::new());
        match &self.property.form {
            Form::AnyCall { except } => {
                header = ["method f", "env e", "calldataarg args"]
                    .map(Into::into)
                    .into();
                filter = self.filter(except, true);
                self.open_call(&supports, false)?;
                self.remember(0)?;
                self.lines.push("f(e, args);".into());
            }
            Form::Call { method, then } => {
                let (declarations, inputs) = self.declare_inputs(*method);
                header.extend(declarations);
                self.open_call(&supports, false)?;
                self.remember(0)?;
                self.call(*method, inputs, 1, false);
                if let Some(sequel) = then {
                    self.remember(1)?;
                    let inputs = self.model[sequel.method]
                        .inputs
                        .iter()
                        .zip(&sequel.arguments);
                    let arguments =
                        inputs.map(|(input, &argument)| self.typed(argument, input.sort.as_ref()?));
                    self.call(
                        sequel.method,
                        arguments.collect::<Option<_>>()?,
                        2,
                        sequel.may_revert,
                    );
                }
            }
            Form::Reverts(method) => {
                let (declarations, inputs) = self.declare_inputs(*method);
                header.extend(declarations);
                self.open_call(&supports, false)?;
                self.call(*method, inputs, 1, true);
                self.lines.push("assert lastReverted;".into());
            }
            Form::Succeeds(method) => {
                let (declarations, inputs) = self.declare_inputs(*method);
                header.extend(declarations);
                self.open_call(&supports, false)?;
                self.succeeds(*method, inputs)?;
            }
            Form::Outside | Form::Invariant => {
                header = vec!["env now".into(), "env later".into()];
                self.outside(&supports)?;
            }
        }
        let are_claims = !matches!(self.property.form, Form::Succeeds(_));
        for clause in self.property.clauses.iter().filter(|_| are_claims) {
            self.lines.push(format!("assert {};", self.clause(clause)?));
        }
        header.extend(parameters);
        let body: String = self
            .lines
            .iter()
            .map(|line| format!("{INDENT}{line}\n"))
            .collect();
        let gap = if filter.is_empty() { " " } else { "\n" };
        Some(format!(
            "rule {}({}){filter}{gap}{{\n{body}}}",
            self.property.name,
            header.join(", ")
        ))
    }

    fn succeeds(&mut self, method: MethodId, inputs: Vec<String>) -> Option<()> {
        let premise = |condition: &str| format!("require {condition}, \"{}\";", super::PREMISE);
        if self.model[method].is_payable() {
            let funded = "e.msg.value <= nativeBalances[e.msg.sender]";
            self.lines.push(premise(funded));
        }
        for clause in &self.property.clauses {
            self.lines.push(premise(&self.clause(clause)?));
        }
        self.call(method, inputs, 1, true);
        self.lines.push(
            match self.model[method].behaviour.calls(CalloutKind::Token) {
                true => "assert lastReverted => tokenRefused;".into(),
                false => "assert !lastReverted;".into(),
            },
        );
        Some(())
    }

    fn outside(&mut self, supports: &[&Support]) -> Option<()> {
        self.has_now = true;
        self.lines.push("laterBlock(now, later);".into());
        self.require(supports)?;
        self.remember(0)?;
        let footprint = self.property.footprint(self.model);
        for &token in &footprint.tokens {
            let gift = self.scope.fresh("gift");
            self.lines.push(format!("uint256 {gift};"));
            self.lines.push(format!(
                "addTokens({}, currentContract, {gift});",
                self.typed(token, &Sort::Address)?
            ));
        }
        self.lines
            .extend(footprint.ether.then(|| "uint256 forcedEther;".into()));
        Some(())
    }

    fn call(
        &mut self,
        method: MethodId,
        mut arguments: Vec<String>,
        moment: Moment,
        may_revert: bool,
    ) {
        arguments.insert(0, "e".into());
        let name = &self.model[method].name;
        let mut line = format!(
            "{name}{}({});",
            if may_revert { "@withrevert" } else { "" },
            arguments.join(", ")
        );
        if let (Some(result), Some(sort)) = (
            self.model.returned(method, moment),
            self.model[method].result(),
        ) && Term::cone(self.property.terms()).contains(&result)
        {
            let variable = self.scope.fresh(&names::joined([name, "result"]));
            line = format!("{} {variable} = {line}", sort.cvl());
            self.variables.insert(result, (variable, sort.clone()));
        }
        self.lines.push(line);
    }

    /// Keeps in variables what the clauses read at a moment that is about to pass.
    fn remember(&mut self, moment: Moment) -> Option<()> {
        let suffix = if moment == 0 { "Before" } else { "Between" };
        let labels = self
            .property
            .labels
            .iter()
            .map(|(name, term)| (self.model.at(moment, *term), name));
        let labels: BTreeMap<Term, &String> = labels.collect();
        let mut pending = self.property.terms();
        let mut wanted = BTreeMap::new();
        while let Some(term) = pending.pop() {
            match self.model.head(term) {
                _ if labels.contains_key(&term) && !term.is_int_constant() => {
                    wanted.insert(term, labels[&term].clone())
                }
                Some((symbol, _))
                    if symbol.moment == moment
                        && symbol.atom.is_state()
                        && symbol.atom != Atom::Now =>
                {
                    wanted.insert(term, self.model.name_of(&symbol.atom))
                }
                _ => {
                    pending.extend(term.node().children());
                    None
                }
            };
        }
        for (term, wish) in wanted {
            let (value, sort) = self
                .primary(term)
                .or_else(|| Some((self.number(term)?, Sort::Math)))?;
            let name = self.scope.fresh(&(wish + suffix));
            self.lines.push(format!("{} {name} = {value};", sort.cvl()));
            self.variables.insert(term, (name, sort));
        }
        Some(())
    }
}

/// Views run in an environment of their own, since one that is sent a call's ETH would revert.
fn needs_now(model: &Model, property: &Property) -> bool {
    let needs = |atom: &Atom| match atom {
        Atom::View(view) => model[*view].behaviour.reads_environment,
        Atom::Now => property.is_invariant(),
        _ => false,
    };
    property
        .terms()
        .into_iter()
        .any(|term| model.mentions(term, needs))
}
