//! The unknowns that properties are built from.
//!
//! A property is an ordinary term. The spec printer, the concrete checker and the test writer each
//! give these atoms their meaning.

use std::cell::RefCell;
use std::rc::Rc;

use proviso_smt::{Function, Interval, Node, Term};
use rustc_hash::FxHashMap;

use super::{FieldId, MethodId, Model, Sort};

/// Zero before a rule's first action, one after it, and so on.
pub type Moment = u8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    /// Of its keys.
    Cell(FieldId),
    /// Of the keys that are not summed over; a count takes the counted value as well.
    Total(Total),
    /// Of its arguments.
    View(MethodId),
    /// A field of a linked contract, of its keys.
    Linked(usize, FieldId),
    /// How many unknown calls were made while a lock did not have this value.
    OpenCalls(FieldId, u64),
    /// Of a token and a holder.
    Tokens,
    /// The contract's own balance.
    Ether,
    Now,
    Immutable(usize),
    This,
    Sender,
    Value,
    /// A word of a method's inputs.
    Argument(MethodId, usize),
    /// The result of the call that ends at this atom's moment.
    Returned,
    /// One if the rule's call was to this method.
    Called(MethodId),
    /// Any value at all: the property holds for each.
    Parameter(String),
}

/// A sum over one key of a mapping.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Total {
    pub field: FieldId,
    pub over: usize,
    pub kind: Summand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Summand {
    Value,
    /// The value, in the rows where a flag beside it has this setting.
    ValueWhere(FieldId, u16),
    /// One for each row that holds a given nonzero value.
    Occurrence,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub atom: Atom,
    pub moment: Moment,
    pub sort: Sort,
}

#[derive(Default)]
pub struct Vocabulary(RefCell<FxHashMap<Function, Rc<Symbol>>>);

impl Atom {
    /// Whether its value depends on the moment.
    pub fn is_state(&self) -> bool {
        matches!(
            self,
            Self::Cell(_)
                | Self::Linked(..)
                | Self::OpenCalls(..)
                | Self::Total(_)
                | Self::View(_)
                | Self::Tokens
                | Self::Ether
                | Self::Now
        )
    }

    /// Whether the caller chooses it.
    pub fn is_input(&self) -> bool {
        matches!(
            self,
            Self::Sender | Self::Value | Self::Argument(..) | Self::Returned | Self::Called(_)
        )
    }
}

impl Vocabulary {
    pub fn term(&self, atom: Atom, moment: Moment, sort: Sort, arguments: Vec<Term>) -> Term {
        let range = if atom == Atom::Now {
            Interval::unsigned(40)
        } else {
            sort.range()
        };
        let function = Function::new(format!("{atom:?}@{moment}:{sort:?}"), range);
        self.0
            .borrow_mut()
            .entry(function.clone())
            .or_insert_with(|| Rc::new(Symbol { atom, moment, sort }));
        function.apply(arguments)
    }

    pub fn symbol(&self, function: &Function) -> Option<Rc<Symbol>> {
        self.0.borrow().get(function).cloned()
    }
}

/// Rebuilds a term from the leaves up, passing each rebuilt part through `change`.
pub fn rewritten(term: Term, mut change: impl FnMut(Term) -> Term) -> Term {
    let mut done: FxHashMap<Term, Term> = FxHashMap::default();
    for part in Term::cone([term]) {
        let touched = part
            .node()
            .children()
            .iter()
            .any(|child| done[child] != *child);
        let rebuilt = if touched {
            part.map_children(|child| done[&child])
        } else {
            part
        };
        done.insert(part, change(rebuilt));
    }
    done[&term]
}

impl Model<'_> {
    fn plain(&self, atom: Atom, sort: Sort, arguments: Vec<Term>) -> Term {
        self.vocabulary.term(atom, 0, sort, arguments)
    }

    pub fn cell(&self, field: FieldId, keys: &[Term]) -> Term {
        self.plain(Atom::Cell(field), self[field].sort.clone(), keys.into())
    }

    pub fn total(&self, total: Total, arguments: &[Term]) -> Term {
        self.plain(Atom::Total(total), Sort::Math, arguments.into())
    }

    pub fn view(&self, method: MethodId, arguments: &[Term]) -> Term {
        self.plain(
            Atom::View(method),
            self[method].result().cloned().unwrap_or(Sort::Uint(256)),
            arguments.into(),
        )
    }

    pub fn tokens(&self, token: Term, holder: Term) -> Term {
        self.plain(Atom::Tokens, Sort::Uint(256), vec![token, holder])
    }

    /// What the contract holds of a token, or else of ETH.
    pub fn held(&self, token: Option<Term>) -> Term {
        match token {
            Some(token) => self.tokens(token, self.this()),
            None => self.plain(Atom::Ether, Sort::Uint(256), Vec::new()),
        }
    }

    pub fn now(&self) -> Term {
        self.plain(Atom::Now, Sort::Uint(256), Vec::new())
    }

    pub fn immutable(&self, index: usize) -> Option<Term> {
        let immutables = &self.contract.immutables;
        let it = &immutables[index];
        let unique = immutables
            .iter()
            .filter(|other| other.name == it.name)
            .count()
            == 1;
        let sort = Sort::of(it.kind, it.bytes.into(), &it.label, &self.contract.name)?;
        (unique && crate::names::is_member(&it.name))
            .then(|| self.plain(Atom::Immutable(index), sort, Vec::new()))
    }

    pub fn this(&self) -> Term {
        self.plain(Atom::This, Sort::Address, Vec::new())
    }

    pub fn sender(&self) -> Term {
        self.plain(Atom::Sender, Sort::Address, Vec::new())
    }

    pub fn value(&self) -> Term {
        self.plain(Atom::Value, Sort::Uint(256), Vec::new())
    }

    pub fn argument(&self, method: MethodId, word: usize) -> Option<Term> {
        Some(self.plain(
            Atom::Argument(method, word),
            self[method].words[word].sort.clone()?,
            Vec::new(),
        ))
    }

    /// The arguments of a method whose signature is known to have `N` plain inputs.
    pub fn arguments<const N: usize>(&self, method: MethodId) -> [Term; N] {
        std::array::from_fn(|word| self.argument(method, word).unwrap_or(Term::from(0)))
    }

    pub fn returned(&self, method: MethodId, moment: Moment) -> Option<Term> {
        Some(self.vocabulary.term(
            Atom::Returned,
            moment,
            self[method].result()?.clone(),
            Vec::new(),
        ))
    }

    pub fn called(&self, method: MethodId) -> Term {
        self.plain(Atom::Called(method), Sort::Bool, Vec::new())
            .equals(Term::from(1))
    }

    pub fn parameter(&self, name: &str, sort: &Sort) -> Term {
        self.plain(Atom::Parameter(name.into()), sort.clone(), Vec::new())
    }

    /// The symbol at the head of a term, and its arguments.
    pub fn head(&self, term: Term) -> Option<(Rc<Symbol>, Vec<Term>)> {
        let Node::Apply(function, arguments) = &*term.node() else {
            return None;
        };
        Some((self.vocabulary.symbol(function)?, arguments.clone()))
    }

    pub fn atom(&self, term: Term) -> Option<Atom> {
        self.head(term).map(|(symbol, _)| symbol.atom.clone())
    }

    pub fn as_cell(&self, term: Term) -> Option<(FieldId, Vec<Term>)> {
        let (symbol, keys) = self.head(term)?;
        if let Atom::Cell(field) = symbol.atom {
            Some((field, keys))
        } else {
            None
        }
    }

    /// The atoms in some terms, inner ones first.
    pub fn atoms(&self, terms: impl IntoIterator<Item = Term>) -> Vec<(Term, Rc<Symbol>)> {
        Term::cone(terms)
            .into_iter()
            .filter_map(|term| Some((term, self.head(term)?.0)))
            .collect()
    }

    pub fn mentions(&self, term: Term, wanted: impl Fn(&Atom) -> bool) -> bool {
        self.atoms([term])
            .iter()
            .any(|(_, symbol)| wanted(&symbol.atom))
    }

    /// The same reading of the state, taken at a later moment.
    pub fn at(&self, moment: Moment, term: Term) -> Term {
        rewritten(term, |part| match self.head(part) {
            Some((symbol, arguments)) if symbol.atom.is_state() => {
                self.vocabulary
                    .term(symbol.atom.clone(), moment, symbol.sort.clone(), arguments)
            }
            _ => part,
        })
    }

    pub fn after(&self, term: Term) -> Term {
        self.at(1, term)
    }

    /// A cell after the call, under the keys as they were before it.
    pub fn cell_after(&self, field: FieldId, keys: &[Term]) -> Term {
        self.vocabulary
            .term(Atom::Cell(field), 1, self[field].sort.clone(), keys.into())
    }
}
