//! SMT-LIB text for conditions and polynomials, with the definitions that they need.

use std::fmt::Write;

use num_bigint::BigInt;
use num_traits::{One, Signed};

use super::{Atom, Definition, Division, Encoder, Style};
use crate::solve::polynomial::{Monomial, Polynomial};
use crate::{Interval, Node, Term};

impl Encoder {
    pub(in crate::solve) fn assert(&mut self, condition: Term) {
        let text = self.condition(condition);
        self.assert_text(&text);
    }

    pub(in crate::solve) fn assert_text(&mut self, condition: &str) {
        let _ = writeln!(self.text, "(assert {condition})");
    }

    pub(in crate::solve) fn condition(&mut self, term: Term) -> String {
        let node = term.node();
        let name = match *node {
            Node::Bool(value) => return value.to_string(),
            Node::Not(inner) => return format!("(not {})", self.condition(inner)),
            Node::ForAll(..) => format!("q{}", term.id()),
            _ => format!("b{}", term.id()),
        };
        if !self.conditions.insert(term) {
            return name;
        }
        let body = match *node {
            Node::Le(key, ref bound) => {
                let key = self.polynomial(key);
                self.compare("<=", &key.plus(-bound))
            }
            Node::Eq(key, ref value) => {
                let key = self.polynomial(key);
                self.is_zero(&key.plus(-value))
            }
            Node::ForAll(..) => {
                self.quantifiers.push(term);
                let _ = writeln!(self.text, "(declare-const {name} Bool)");
                return name;
            }
            _ => {
                let operator = connective(&node);
                let parts: Vec<_> = node
                    .children()
                    .into_iter()
                    .map(|part| self.condition(part))
                    .collect();
                format!("({operator} {})", parts.join(" "))
            }
        };
        let _ = writeln!(self.text, "(define-fun {name} () Bool {body})");
        name
    }

    pub(in crate::solve) fn is_zero(&mut self, polynomial: &Polynomial) -> String {
        self.compare("=", polynomial)
    }

    /// Compares with zero.
    pub(in crate::solve) fn compare(&mut self, operator: &str, polynomial: &Polynomial) -> String {
        let constant = -polynomial.constant_part();
        let variable = self.sum(&polynomial.plus(constant.clone()));
        format!("({operator} {variable} {})", number(&constant))
    }

    /// Gives the term a value in Z3's models.
    pub(in crate::solve) fn mention(&mut self, term: Term) -> String {
        let polynomial = self.polynomial(term);
        self.sum(&polynomial)
    }

    pub(super) fn sum(&mut self, polynomial: &Polynomial) -> String {
        let mut parts = Vec::new();
        for (monomial, by) in polynomial.terms() {
            self.declare(*monomial);
            parts.push(match *monomial {
                Monomial::ONE => number(by),
                _ if by.is_one() => format!("v{}", monomial.index()),
                _ => format!("(* {} v{})", number(by), monomial.index()),
            });
        }
        match parts.len() {
            0 => "0".to_owned(),
            1 => parts.remove(0),
            _ => format!("(+ {})", parts.join(" ")),
        }
    }

    fn declare(&mut self, monomial: Monomial) {
        if self.is_declared(monomial) {
            return;
        }
        self.is_declared.insert(monomial);
        self.declared.push(monomial);
        let name = format!("v{}", monomial.index());
        let _ = writeln!(self.text, "(declare-const {name} Int)");
        if let Some(atom) = self.atoms.get(&monomial).cloned() {
            return self.define(monomial, &name, atom);
        }
        let factors = self.monomials.factors(monomial).to_vec();
        let names: Vec<_> = factors.iter().map(|&atom| self.sum(&atom.into())).collect();
        if self.style == Style::Linear {
            let meanings = factors.iter().map(|atom| self.atoms[atom].meaning);
            let range = meanings.fold(Interval::new(1, 1), |product, factor| {
                product.times(self.ranges.get(&factor).unwrap_or(&factor.range()))
            });
            self.bound(&name, &range);
        } else {
            self.assert_text(&format!("(= {name} (* {}))", names.join(" ")));
        }
    }

    fn bound(&mut self, name: &str, range: &Interval) {
        for (operator, end) in [(">=", &range.low), ("<=", &range.high)] {
            if let Some(end) = end {
                self.assert_text(&format!("({operator} {name} {})", number(end)));
            }
        }
    }

    fn define(
        &mut self,
        atom: Monomial,
        name: &str,
        Atom {
            meaning,
            definition,
        }: Atom,
    ) {
        if self.style != Style::Native || matches!(definition, Definition::Opaque) {
            self.bound(name, &meaning.range());
        }
        let value = match definition {
            Definition::Opaque => {
                let node = meaning.node();
                if !matches!(*node, Node::Bits { .. } | Node::Div(..)) {
                    for operand in node.children() {
                        self.mention(operand);
                    }
                    self.opaque.push(meaning);
                }
                return;
            }
            Definition::Named(value) => self.sum(&value),
            Definition::Product(a, b) => format!("(* {} {})", self.sum(&a), self.sum(&b)),
            Definition::Choice(condition, a, b) => {
                let condition = self.condition(condition);
                format!("(ite {condition} {} {})", self.mention(a), self.mention(b))
            }
            Definition::Quotient(division) if self.style == Style::Native => {
                self.native_quotient(&division)
            }
            Definition::Quotient(division) => return self.pin_quotient(atom, &division),
            Definition::Remainder(Division {
                dividend, divisor, ..
            }) => {
                let value = if self.style == Style::Native {
                    format!("(mod {} {})", self.mention(dividend), self.mention(divisor))
                } else {
                    let quotient = self.polynomial(dividend.div_euclid(divisor));
                    let excess = self.excess(&quotient, dividend, divisor);
                    self.sum(&excess)
                };
                let by_zero = self.condition(divisor.equals(Term::from(0)));
                format!("(ite {by_zero} 0 {value})")
            }
        };
        self.assert_text(&format!("(= {name} {value})"));
    }
}

pub(in crate::solve) fn connective(node: &Node) -> &'static str {
    match node {
        Node::Not(_) => "not",
        Node::And(_) => "and",
        _ => "ite",
    }
}

fn number(value: &BigInt) -> String {
    if value.is_negative() {
        format!("(- {})", value.magnitude())
    } else {
        value.to_string()
    }
}
