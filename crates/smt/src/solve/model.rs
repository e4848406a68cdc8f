//! Values for every unknown function.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use num_bigint::BigInt;
use num_traits::Zero;
use rustc_hash::FxHashMap;

use crate::{Evaluator, Function, Interval, Node, Term};

type Lookup = Box<dyn FnMut(&Function, &[BigInt]) -> BigInt>;

/// Gives every term a value.
#[derive(Clone)]
pub struct Model {
    pub(super) tables: Rc<Tables>,
    evaluator: Rc<RefCell<Evaluator<Lookup>>>,
}

#[derive(Clone, Default)]
pub(super) struct Tables {
    pub(super) functions: FxHashMap<Function, Table>,
    /// The truth of the quantified terms that the solver met.
    pub(super) quantifiers: FxHashMap<Term, bool>,
    pub(super) partly_checked: bool,
}

#[derive(Clone, Default)]
pub(super) struct Table {
    pub(super) entries: BTreeMap<Vec<BigInt>, BigInt>,
    /// The value at all other arguments, if it is not the one nearest to zero.
    pub(super) elsewhere: Option<BigInt>,
}

impl Model {
    /// Booleans are zero and one. A quantifier that was not part of the query counts as true.
    pub fn value(&self, term: Term) -> BigInt {
        self.decided_value(term).unwrap_or_else(|| {
            let assumed = self.without_quantifiers(term, Some(true));
            self.decided_value(assumed).unwrap_or_default()
        })
    }

    pub fn holds(&self, term: Term) -> bool {
        !self.value(term).is_zero()
    }

    pub fn apply(&self, function: &Function, arguments: &[BigInt]) -> BigInt {
        self.tables.apply(function, arguments)
    }

    /// The points that the query read, by function name and then by arguments.
    pub fn entries(&self) -> impl Iterator<Item = (&Function, &[BigInt], &BigInt)> {
        let mut functions: Vec<_> = self.tables.functions.iter().collect();
        functions.sort_by_key(|(function, _)| function.name());
        functions.into_iter().flat_map(|(function, table)| {
            let entries = table.entries.iter();
            entries.map(move |(arguments, value)| (function, arguments.as_slice(), value))
        })
    }

    /// False when a quantifier was checked only at the points that the query reads.
    pub fn is_exact(&self) -> bool {
        !self.tables.partly_checked
    }

    /// Unlike [`Model::holds`], this gives no quantifier the benefit of the doubt.
    pub(super) fn satisfies(&self, assertions: &[Term]) -> bool {
        let holds = |&term: &Term| {
            self.decided_value(term)
                .is_some_and(|value| !value.is_zero())
        };
        assertions.iter().all(holds)
    }

    fn decided_value(&self, term: Term) -> Option<BigInt> {
        let mut evaluator = self.evaluator.borrow_mut();
        evaluator
            .value(term)
            .or_else(|| evaluator.value(self.without_quantifiers(term, None)))
    }

    fn without_quantifiers(&self, term: Term, otherwise: Option<bool>) -> Term {
        let truth = |part: Term| {
            let known = self.tables.quantifiers.get(&part).copied();
            Some((part, Term::bool(known.or(otherwise)?)))
        };
        let quantifiers = Term::cone([term])
            .into_iter()
            .filter(|&part| is_quantifier(part));
        term.substitute(&quantifiers.filter_map(truth).collect())
    }
}

impl From<Tables> for Model {
    fn from(tables: Tables) -> Self {
        let tables = Rc::new(tables);
        let shared = tables.clone();
        let lookup: Lookup = Box::new(move |function, arguments| shared.apply(function, arguments));
        Self {
            tables,
            evaluator: Rc::new(RefCell::new(Evaluator::new(lookup))),
        }
    }
}

impl Tables {
    pub(super) fn apply(&self, function: &Function, arguments: &[BigInt]) -> BigInt {
        self.functions
            .get(function)
            .and_then(|table| table.entries.get(arguments).or(table.elsewhere.as_ref()))
            .cloned()
            .unwrap_or_else(|| nearest(function.range(), BigInt::zero()))
    }

    fn get(&self, function: &Function, arguments: &[BigInt]) -> Option<&BigInt> {
        self.functions.get(function)?.entries.get(arguments)
    }

    /// Stores the value in the function's range that is nearest to the given one.
    pub(super) fn set(&mut self, function: &Function, arguments: Vec<BigInt>, value: BigInt) {
        let table = self.functions.entry(function.clone()).or_default();
        table
            .entries
            .insert(arguments, nearest(function.range(), value));
    }

    /// Adds the tables of a query that shares no function with this one.
    pub(super) fn merge(&mut self, other: &Tables) {
        self.functions.extend(other.functions.clone());
        self.quantifiers.extend(&other.quantifiers);
        self.partly_checked |= other.partly_checked;
    }
}

/// Gives each application its value. They come children first, so arguments are settled in time.
pub(super) fn tabulate(tables: Tables, inputs: &[(Term, BigInt)]) -> Model {
    let tables = RefCell::new(tables);
    let mut evaluator =
        Evaluator::new(|function, arguments| tables.borrow().apply(function, arguments));
    for (input, value) in inputs {
        if let Node::Apply(function, arguments) = &*input.node()
            && let Some(arguments) = arguments
                .iter()
                .map(|&a| evaluator.value(a))
                .collect::<Option<Vec<_>>>()
            && tables.borrow().get(function, &arguments).is_none()
        {
            tables.borrow_mut().set(function, arguments, value.clone());
        }
    }
    tables.take().into()
}

pub(super) fn nearest(range: &Interval, value: BigInt) -> BigInt {
    match (&range.low, &range.high) {
        (Some(low), _) if value < *low => low.clone(),
        (_, Some(high)) if value > *high => high.clone(),
        _ => value,
    }
}

pub(super) fn is_quantifier(term: Term) -> bool {
    matches!(*term.node(), Node::ForAll(..))
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = |(function, arguments, value)| ((Function::name(function), arguments), value);
        f.debug_map().entries(self.entries().map(entry)).finish()
    }
}
