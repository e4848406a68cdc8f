//! Atoms as names and as prose.

use num_traits::{One, Signed};
use proviso_smt::{Linear, Term};

use super::{Atom, Model, Summand, Total};
use crate::names;

impl Model<'_> {
    /// A word for a variable that holds a reading of the state.
    pub fn name_of(&self, atom: &Atom) -> String {
        match atom {
            Atom::Cell(field) => names::joined(self[*field].members().last()),
            Atom::Linked(link, field) => {
                let link = &self.links[*link];
                names::joined([&*link.variable, &link.fields[field.0].identifier()])
            }
            Atom::OpenCalls(..) => "openCalls".into(),
            Atom::Total(total) => names::joined(["sumOf", &self[total.field].identifier()]),
            Atom::View(view) => names::joined([&*self[*view].name]),
            Atom::Immutable(index) => names::joined([&*self.contract.immutables[*index].name]),
            Atom::Argument(method, word) => {
                let word = &self[*method].words[*word];
                names::joined([&*self[*method].inputs[word.input].name, &word.path])
            }
            Atom::Parameter(name) => name.clone(),
            Atom::Tokens => "tokens".into(),
            Atom::Ether => "eth".into(),
            Atom::Now => "time".into(),
            Atom::This => "self".into(),
            Atom::Sender => "sender".into(),
            Atom::Value => "sent".into(),
            Atom::Returned => "result".into(),
            Atom::Called(method) => names::joined(["called", &*self[*method].name]),
        }
    }

    /// A word for a term, from the outermost thing that it reads.
    pub fn word_for(&self, term: Term) -> String {
        self.atoms([term])
            .last()
            .map(|(_, symbol)| self.name_of(&symbol.atom))
            .unwrap_or_default()
    }

    /// A quantity, in words for a sentence.
    pub fn describe(&self, term: Term) -> String {
        let Some((symbol, arguments)) = self.head(term) else {
            let sum = Linear::of(term);
            return match &sum.terms[..] {
                [(part, one)] if one.is_one() && sum.constant.is_positive() => {
                    format!("{} plus {}", self.describe(*part), sum.constant)
                }
                _ => format!(
                    "what the code computes from {}",
                    names::listed(
                        self.footprint([term])
                            .fields
                            .iter()
                            .map(|&field| self[field].label()),
                        "and"
                    )
                ),
            };
        };
        match symbol.atom {
            Atom::Cell(field) => format!("`{}`", self[field].label()),
            Atom::Linked(link, field) => {
                let link = &self.links[link];
                format!("`{}.{}`", link.contract.name, link.fields[field.0].label())
            }
            Atom::Total(Total { field, kind, .. }) => match kind {
                Summand::Value => format!("the sum of `{}`", self[field].label()),
                Summand::ValueWhere(flag, setting) => format!(
                    "the sum of `{}` where `{}` is {setting}",
                    self[field].label(),
                    self[flag].label()
                ),
                Summand::Occurrence => format!(
                    "the number of entries of `{}` that hold its key",
                    self[field].label()
                ),
            },
            Atom::View(view) => format!("`{}()`", self[view].name),
            Atom::Immutable(index) => format!("`{}`", self.contract.immutables[index].name),
            Atom::Tokens => format!("the contract's balance of {}", self.describe(arguments[0])),
            Atom::Ether => "the contract's ETH balance".into(),
            _ => format!("`{}`", self.name_of(&symbol.atom)),
        }
    }
}
