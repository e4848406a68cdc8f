//! A candidate property, in the one form that the spec printer and the concrete checker share.

use std::rc::Rc;

use proviso_smt::Term;
use proviso_verdict::Importance;

use crate::findings::Expectation;
use crate::model::{Atom, Footprint, MethodId, Model};

#[derive(Clone)]
pub struct Property {
    pub name: String,
    /// One sentence.
    pub meaning: String,
    pub importance: Importance,
    pub form: Form,
    /// All of them must hold.
    pub clauses: Vec<Clause>,
    /// Names for parts of the clauses, as they read before the call.
    pub labels: Vec<(String, Term)>,
    /// Why a break would be more than a wrong guess.
    pub expectation: Option<Rc<dyn Expectation>>,
    /// A stronger property. This one is tried only once that one has failed.
    pub fallback_for: Option<String>,
    /// Whether the clauses are separate guesses, so that a false one can be dropped alone.
    pub divisible: bool,
    /// Whether it must hold in the middle of a call too, where no invariant can be assumed.
    pub unaided: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// Holds in every reachable state.
    Invariant,
    /// Relates the states before and after any method but these.
    AnyCall { except: Vec<MethodId> },
    /// Relates the states around a call to one method, and perhaps a second call by the same sender.
    Call {
        method: MethodId,
        then: Option<Sequel>,
    },
    /// Relates the states before and after time passes and others send tokens or ETH.
    Outside,
    /// The method fails in every reachable state.
    Reverts(MethodId),
    /// The method succeeds from each state where all the clauses hold, unless a token refuses.
    Succeeds(MethodId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sequel {
    pub method: MethodId,
    pub arguments: Vec<Term>,
    /// Whether the property also speaks of a second call that reverts.
    pub may_revert: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Clause {
    pub given: Vec<Term>,
    pub holds: Term,
}

impl Clause {
    pub fn when(given: impl IntoIterator<Item = Term>, holds: Term) -> Self {
        Self {
            given: given
                .into_iter()
                .filter(|premise| !premise.is_true())
                .collect(),
            holds,
        }
    }

    pub fn term(&self) -> Term {
        Term::all(self.given.iter().copied()).implies(self.holds)
    }

    pub fn map(&self, change: impl Fn(Term) -> Term) -> Self {
        Self::when(
            self.given.iter().map(|&premise| change(premise)),
            change(self.holds),
        )
    }
}

impl From<Term> for Clause {
    fn from(holds: Term) -> Self {
        Self::when([], holds)
    }
}

impl Form {
    pub const ANY_CALL: Self = Self::AnyCall { except: Vec::new() };

    pub fn call(method: MethodId) -> Self {
        Self::Call { method, then: None }
    }
}

impl Property {
    pub fn new(
        name: impl Into<String>,
        meaning: impl Into<String>,
        form: Form,
        clauses: impl IntoIterator<Item = impl Into<Clause>>,
    ) -> Self {
        let mut distinct: Vec<Clause> = Vec::new();
        for clause in clauses.into_iter().map(Into::into) {
            // What is true by type alone says nothing about the contract.
            if !clause.term().is_true() && !distinct.contains(&clause) {
                distinct.push(clause);
            }
        }
        Self {
            name: name.into(),
            meaning: meaning.into(),
            importance: Importance::Normal,
            form,
            clauses: distinct,
            labels: Vec::new(),
            expectation: None,
            fallback_for: None,
            divisible: false,
            unaided: false,
        }
    }

    pub fn key(self) -> Self {
        Self {
            importance: Importance::Key,
            ..self
        }
    }

    pub fn supporting(self) -> Self {
        Self {
            importance: Importance::Supporting,
            ..self
        }
    }

    pub fn divisible(self) -> Self {
        Self {
            divisible: true,
            ..self
        }
    }

    pub fn expecting(self, expectation: impl Expectation + 'static) -> Self {
        Self {
            expectation: Some(Rc::new(expectation)),
            ..self
        }
    }

    pub fn labelled(mut self, name: &str, term: Term) -> Self {
        self.labels.push((name.into(), term));
        self
    }

    pub fn unless(self, stronger: &Property) -> Self {
        Self {
            fallback_for: Some(stronger.name.clone()),
            ..self
        }
    }

    pub fn is_invariant(&self) -> bool {
        self.form == Form::Invariant
    }

    pub fn says_something(&self) -> bool {
        !self.clauses.is_empty() || matches!(self.form, Form::Reverts(_))
    }

    pub fn terms(&self) -> Vec<Term> {
        let mut terms: Vec<Term> = self
            .clauses
            .iter()
            .flat_map(|c| c.given.iter().chain([&c.holds]))
            .copied()
            .collect();
        if let Form::Call {
            then: Some(sequel), ..
        } = &self.form
        {
            terms.extend(&sequel.arguments);
        }
        terms
    }

    pub fn footprint(&self, model: &Model) -> Footprint {
        model.footprint(self.terms())
    }

    pub fn parameters(&self, model: &Model) -> Vec<Term> {
        let atoms = model.atoms(self.terms()).into_iter();
        atoms
            .filter(|(_, symbol)| matches!(symbol.atom, Atom::Parameter(_)))
            .map(|(term, _)| term)
            .collect()
    }

    /// The rule that an invariant must pass as well, if the world outside can change what it reads.
    pub fn outside_rule(&self, model: &Model) -> Option<Self> {
        (self.is_invariant() && self.footprint(model).is_exposed()).then(|| {
            let name = format!("{}OverTime", self.name);
            let meaning = format!(
                "`{}` survives a later block, forced ETH and other people's transfers.",
                self.name
            );
            let clauses = self
                .clauses
                .iter()
                .map(|clause| clause.map(|term| model.after(term)));
            Self {
                labels: self.labels.clone(),
                ..Self::new(name, meaning, Form::Outside, clauses).supporting()
            }
        })
    }
}
