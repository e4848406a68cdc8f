//! Runs a pure function along one path.

use std::collections::HashMap;

use proviso_smt::Term;

use super::object::{Object, Step, Stop, raise};
use super::path::Path;
use super::syntax::{
    Comparison, Connective, Expr, Function, Generator, Global, Keyword, Program, Statement, Unary,
};
use super::{arithmetic, builtins, text};

/// Far below Python's own limit, so that no modelled call can overflow its stack.
const DEEPEST_CALL: usize = 70;
/// The exception classes that take any arguments.
const EXCEPTIONS: &[&str] = &[
    "Exception",
    "ValueError",
    "TypeError",
    "ArithmeticError",
    "ZeroDivisionError",
    "OverflowError",
    "IndexError",
    "KeyError",
    "AssertionError",
    "RuntimeError",
    "NotImplementedError",
];

#[derive(Clone, Default)]
pub struct Arguments {
    pub positional: Vec<Object>,
    pub keywords: Vec<(String, Object)>,
}

pub fn call(
    path: &mut Path,
    program: &Program,
    function: &Function,
    arguments: Arguments,
    depth: usize,
) -> Step<Object> {
    if depth > DEEPEST_CALL {
        return Err(Stop::Unmodelled);
    }
    let locals = bind(function, arguments).map_or_else(|| raise("TypeError"), Ok)?;
    match (Frame {
        path,
        program,
        function,
        locals,
        depth,
    })
    .block(&function.body)?
    {
        Flow::Return(value) => Ok(value),
        _ => Ok(Object::None),
    }
}

fn bind(function: &Function, arguments: Arguments) -> Option<HashMap<&str, Object>> {
    let names = function.parameters[..function.positional].get(..arguments.positional.len())?;
    let mut locals: HashMap<_, _> = names
        .iter()
        .map(String::as_str)
        .zip(arguments.positional)
        .collect();
    for (keyword, value) in arguments.keywords {
        let name = function.parameters[function.positional_only..]
            .iter()
            .find(|name| **name == keyword)?;
        if locals.insert(name, value).is_some() {
            return None;
        }
    }
    for name in &function.parameters {
        if !locals.contains_key(name.as_str()) {
            locals.insert(name, function.defaults.get(name)?.into());
        }
    }
    Some(locals)
}

enum Flow {
    Next,
    Break,
    Continue,
    Return(Object),
}

struct Frame<'a, 'p> {
    path: &'p mut Path,
    program: &'a Program,
    function: &'a Function,
    locals: HashMap<&'a str, Object>,
    depth: usize,
}

impl<'a> Frame<'a, '_> {
    fn block(&mut self, statements: &'a [Statement]) -> Step<Flow> {
        for statement in statements {
            self.path.step()?;
            match self.statement(statement)? {
                Flow::Next => {}
                leaving => return Ok(leaving),
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&mut self, statement: &'a Statement) -> Step<Flow> {
        match statement {
            Statement::Return { value } => return Ok(Flow::Return(self.optional(value.as_ref())?)),
            Statement::Assign { targets, value } => {
                let value = self.evaluate(value)?;
                targets
                    .iter()
                    .try_for_each(|target| self.assign(target, value.clone()))?;
            }
            Statement::AnnAssign {
                target: Expr::Name { .. },
                value: None,
            }
            | Statement::Pass => {}
            Statement::AnnAssign {
                target,
                value: Some(value),
            } => {
                let value = self.evaluate(value)?;
                self.assign(target, value)?;
            }
            Statement::AugAssign { target, op, value } => {
                let (old, operand) = (self.evaluate(target)?, self.evaluate(value)?);
                // A list would change in place.
                if matches!(old, Object::List(_)) {
                    return Err(Stop::Unmodelled);
                }
                let new = arithmetic::binary(self.path, *op, &old, &operand)?;
                self.assign(target, new)?;
            }
            Statement::If { test, body, orelse } => {
                let chosen = if self.test(test)? { body } else { orelse };
                return self.block(chosen);
            }
            Statement::While { test, body, orelse } => {
                return self.repeat(|frame, _| frame.test(test), body, orelse);
            }
            Statement::For {
                target,
                iter,
                body,
                orelse,
            } => {
                let iterable = self.evaluate(iter)?;
                return self.repeat(
                    |frame, round| frame.advance(target, &iterable, round),
                    body,
                    orelse,
                );
            }
            Statement::Raise {
                exc: Some(exception),
                cause: None,
            } => return raise(self.exception(exception)?),
            Statement::Assert { test, msg } => {
                if !self.test(test)? {
                    msg.iter().try_for_each(|message| self.message(message))?;
                    return raise("AssertionError");
                }
            }
            Statement::Expr { value } => drop(self.evaluate(value)?),
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
            _ => return Err(Stop::Unmodelled),
        }
        Ok(Flow::Next)
    }

    fn repeat(
        &mut self,
        mut goes_on: impl FnMut(&mut Self, usize) -> Step<bool>,
        body: &'a [Statement],
        orelse: &'a [Statement],
    ) -> Step<Flow> {
        let mut round = 0;
        while goes_on(self, round)? {
            match self.block(body)? {
                Flow::Next | Flow::Continue => round += 1,
                Flow::Break => return Ok(Flow::Next),
                returning => return Ok(returning),
            }
        }
        self.block(orelse)
    }

    /// Binds `target` to the next item, if there is one.
    fn advance(&mut self, target: &'a Expr, iterable: &Object, round: usize) -> Step<bool> {
        let item = builtins::item(self.path, iterable, round)?;
        item.map_or(Ok(false), |item| self.assign(target, item).map(|()| true))
    }

    fn assign(&mut self, target: &'a Expr, value: Object) -> Step<()> {
        match (target, value) {
            (Expr::Name { id }, value) => drop(self.locals.insert(id, value)),
            (
                Expr::Tuple { elts } | Expr::List { elts },
                Object::Tuple(items) | Object::List(items),
            ) if elts.len() == items.len() => {
                elts.iter()
                    .zip(items)
                    .try_for_each(|(target, item)| self.assign(target, item))?;
            }
            _ => return Err(Stop::Unmodelled),
        }
        Ok(())
    }

    /// The class of what `raise` is given.
    fn exception(&mut self, expression: &'a Expr) -> Step<&'a str> {
        let class = match expression {
            Expr::Call {
                func,
                args,
                keywords,
            } if keywords.is_empty() => {
                args.iter()
                    .try_for_each(|argument| self.message(argument))?;
                func
            }
            class => class,
        };
        match self.global(class)? {
            Global::Builtin(name) if EXCEPTIONS.contains(&name.as_str()) => Ok(name),
            _ => Err(Stop::Unmodelled),
        }
    }

    /// Evaluates an exception's message, whose text does not matter.
    fn message(&mut self, expression: &'a Expr) -> Step<()> {
        match expression {
            Expr::JoinedStr { values } => values.iter().try_for_each(|part| self.message(part)),
            Expr::FormattedValue {
                value,
                format_spec: None,
            } => self.evaluate(value)?.truth().map(drop),
            _ => self.evaluate(expression).map(drop),
        }
    }

    fn test(&mut self, condition: &'a Expr) -> Step<bool> {
        let truth = self.evaluate(condition)?.truth()?;
        self.path.branch(truth)
    }

    /// What a name means, if it is not a local variable.
    fn global(&self, name: &Expr) -> Step<&'a Global> {
        match name {
            Expr::Name { id }
                if !self.locals.contains_key(id.as_str()) && !self.function.locals.contains(id) =>
            {
                self.program.get(id)
            }
            _ => None,
        }
        .ok_or(Stop::Unmodelled)
    }

    fn optional(&mut self, expression: Option<&'a Expr>) -> Step<Object> {
        expression.map_or(Ok(Object::None), |expression| self.evaluate(expression))
    }

    /// Evaluates the items of a display. Deep nesting is left out, as a loop could double it each round.
    fn each(&mut self, expressions: &'a [Expr]) -> Step<Vec<Object>> {
        fn is_nested(item: &Object, depth: u32) -> bool {
            matches!(item, Object::Tuple(items) | Object::List(items) if depth == 0 || items.iter().any(|item| is_nested(item, depth - 1)))
        }
        let items = expressions
            .iter()
            .map(|item| self.evaluate(item))
            .collect::<Step<Vec<_>>>()?;
        if items.iter().any(|item| is_nested(item, 3)) {
            Err(Stop::Unmodelled)
        } else {
            Ok(items)
        }
    }

    fn evaluate(&mut self, expression: &'a Expr) -> Step<Object> {
        Ok(match expression {
            Expr::Constant { value } => value.into(),
            Expr::Name { id } => match self.locals.get(id.as_str()) {
                Some(value) => value.clone(),
                None => match self.global(expression)? {
                    // An opaque global may not even exist.
                    Global::Constant(constant) if !matches!(constant.into(), Object::Opaque) => {
                        constant.into()
                    }
                    _ => return Err(Stop::Unmodelled),
                },
            },
            Expr::Tuple { elts } => Object::Tuple(self.each(elts)?),
            Expr::List { elts } => Object::List(self.each(elts)?),
            Expr::BinOp { left, op, right } => {
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                arithmetic::binary(self.path, *op, &left, &right)?
            }
            Expr::UnaryOp { op, operand } => {
                let operand = self.evaluate(operand)?;
                match op {
                    Unary::Not => Object::Bool(!operand.truth()?),
                    Unary::UAdd => Object::Int(operand.number()?),
                    Unary::USub => Object::Int(-operand.number()?),
                    Unary::Invert => Object::Int(-operand.number()? - Term::from(1)),
                }
            }
            Expr::BoolOp { op, values } => {
                let (last, leading) = values.split_last().ok_or(Stop::Unmodelled)?;
                for operand in leading {
                    let value = self.evaluate(operand)?;
                    if self.path.branch(value.truth()?)? == (*op == Connective::Or) {
                        return Ok(value);
                    }
                }
                self.evaluate(last)?
            }
            Expr::Compare {
                left,
                ops,
                comparators,
            } => self.chain(left, ops, comparators)?,
            Expr::IfExp { test, body, orelse } => {
                let chosen = if self.test(test)? { body } else { orelse };
                self.evaluate(chosen)?
            }
            Expr::Call {
                func,
                args,
                keywords,
            } => self.call(func, args, keywords)?,
            Expr::Subscript { value, slice } => {
                let sequence = self.evaluate(value)?;
                if let Expr::Slice { lower, upper, step } = &**slice {
                    let mut bound = |bound: &'a Option<Box<Expr>>| self.optional(bound.as_deref());
                    builtins::slice(&sequence, &[bound(lower)?, bound(upper)?, bound(step)?])?
                } else {
                    let index = self.evaluate(slice)?.number()?;
                    builtins::index(self.path, &sequence, index)?
                }
            }
            Expr::ListComp { elt, generators } => self.comprehension(elt, generators)?,
            _ => return Err(Stop::Unmodelled),
        })
    }

    fn chain(
        &mut self,
        first: &'a Expr,
        comparisons: &[Comparison],
        operands: &'a [Expr],
    ) -> Step<Object> {
        let (mut left, mut holds) = (self.evaluate(first)?, Term::bool(true));
        for (comparison, operand) in comparisons.iter().zip(operands) {
            if !self.path.branch(holds)? {
                break;
            }
            let right = match (comparison, operands) {
                // Among numbers, which can all be hashed, a set answers as a tuple does.
                (Comparison::In | Comparison::NotIn, [Expr::Set { elts }]) => {
                    let members = self.each(elts)?;
                    members
                        .iter()
                        .chain([&left])
                        .try_for_each(|member| member.number().map(drop))?;
                    Object::Tuple(members)
                }
                _ => self.evaluate(operand)?,
            };
            holds = left.compare(*comparison, &right)?;
            left = right;
        }
        Ok(Object::Bool(holds))
    }

    fn call(
        &mut self,
        callee: &'a Expr,
        args: &'a [Expr],
        keywords: &'a [Keyword],
    ) -> Step<Object> {
        if let (Expr::Attribute { value, attr }, []) = (callee, keywords) {
            return match self.evaluate(value)? {
                Object::Str(receiver) => text::method(&receiver, attr, &self.each(args)?),
                _ => Err(Stop::Unmodelled),
            };
        }
        match (self.global(callee)?, args, keywords) {
            (Global::Function(function), ..) => {
                let mut arguments = Arguments {
                    positional: self.each(args)?,
                    keywords: Vec::new(),
                };
                for Keyword { arg, value } in keywords {
                    arguments
                        .keywords
                        .push((arg.clone().ok_or(Stop::Unmodelled)?, self.evaluate(value)?));
                }
                call(self.path, self.program, function, arguments, self.depth + 1)
            }
            (Global::Builtin(name), [Expr::GeneratorExp { elt, generators }], [])
                if builtins::CONSUMERS.contains(&name.as_str()) =>
            {
                // With no side effects, laziness shows only in an exception that Python might not reach.
                let items = self
                    .comprehension(elt, generators)
                    .map_err(|_| Stop::Unmodelled)?;
                builtins::call(self.path, name, &[items])
            }
            (Global::Builtin(name), _, []) => {
                let arguments = self.each(args)?;
                builtins::call(self.path, name, &arguments)
            }
            _ => Err(Stop::Unmodelled),
        }
    }

    fn comprehension(&mut self, element: &'a Expr, generators: &'a [Generator]) -> Step<Object> {
        let [
            Generator {
                target,
                iter,
                ifs,
                is_async: 0,
            },
        ] = generators
        else {
            return Err(Stop::Unmodelled);
        };
        let iterable = self.evaluate(iter)?;
        let outer = self.locals.clone();
        let (mut items, mut round) = (Vec::new(), 0);
        while self.advance(target, &iterable, round)? {
            round += 1;
            if ifs
                .iter()
                .try_fold(true, |kept, condition| Ok(kept && self.test(condition)?))?
            {
                items.extend(self.each(std::slice::from_ref(element))?);
            }
        }
        self.locals = outer;
        Ok(Object::List(items))
    }
}
