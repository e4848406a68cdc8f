//! The fallback for real bit logic: each integer is a bit-vector wide enough for its range.
//!
//! Hashes, powers and quantifiers are left free, so this too is a relaxation.

use std::fmt::Write;

use num_bigint::BigInt;
use proviso_work::Deadline;
use rustc_hash::FxHashMap;

use super::attempt::{Outcome, Plan};
use super::axioms::congruence;
use super::model::{Tables, tabulate};
use super::z3::Status;
use super::{GaveUp, Solver};
use crate::number::{as_signed, extract};
use crate::{BitOp, Node, Term};

const WIDEST: u32 = 1100;
const MOST_CONGRUENCES: usize = 5000;

pub(super) fn decide(
    solver: &Solver,
    assertions: &[Term],
    plan: Plan,
    deadline: Deadline,
) -> Result<Outcome, GaveUp> {
    let mut printer = Printer::default();
    if printer.assert_all(assertions).is_none() {
        return Ok(Outcome::Stuck);
    }
    let options = format!(
        "(set-option :sat.random_seed {})(set-logic QF_BV)",
        plan.seed
    );
    let mut z3 = solver.pool.open(options, plan.pristine)?;
    z3.send(&printer.text);
    Ok(
        match z3.check("(check-sat-using qfbv)", plan.budget, deadline)?.0 {
            Status::Unsat => Outcome::Unsat,
            Status::Unknown => Outcome::OutOfBudget,
            Status::Sat => {
                printer.inputs.sort_unstable();
                let names: Vec<_> = printer.inputs.iter().map(|&input| name(input)).collect();
                let values = printer.inputs.iter().zip(z3.values(&names, deadline)?);
                let inputs: Vec<_> = values
                    .map(|(input, bits)| (*input, as_signed(&bits, printer.widths[input])))
                    .collect();
                match tabulate(Tables::default(), &inputs) {
                    model if model.satisfies(assertions) => Outcome::Sat(model),
                    _ => Outcome::Stuck,
                }
            }
        },
    )
}

/// Its methods give `None` for a term that is unbounded or too wide.
#[derive(Default)]
struct Printer {
    /// Of two's complement forms. A condition has width zero.
    widths: FxHashMap<Term, u32>,
    inputs: Vec<Term>,
    text: String,
}

impl Printer {
    fn assert_all(&mut self, assertions: &[Term]) -> Option<()> {
        assertions
            .iter()
            .try_for_each(|&assertion| self.assert(assertion))?;
        let inputs = self.inputs.clone();
        let pairs = inputs
            .iter()
            .enumerate()
            .flat_map(|(index, &a)| inputs[..index].iter().map(move |&b| (a, b)));
        let alike = pairs.filter(|(a, b)| matches!((&*a.node(), &*b.node()), (Node::Apply(f, _), Node::Apply(g, _)) if f == g));
        alike
            .take(MOST_CONGRUENCES)
            .try_for_each(|(a, b)| self.assert(congruence(a, b)))
    }

    fn assert(&mut self, condition: Term) -> Option<()> {
        let condition = self.condition(condition)?;
        writeln!(self.text, "(assert {condition})").ok()
    }

    fn condition(&mut self, term: Term) -> Option<String> {
        if self.widths.insert(term, 0).is_some() {
            return Some(name(term));
        }
        let body = match *term.node() {
            Node::Bool(value) => value.to_string(),
            Node::Le(key, ref bound) => self.compare("bvsle", key, bound)?,
            Node::Eq(key, ref value) => self.compare("=", key, value)?,
            Node::ForAll(..) => {
                let _ = writeln!(self.text, "(declare-const {} Bool)", name(term));
                return Some(name(term));
            }
            ref node => {
                let parts: Option<Vec<_>> = node
                    .children()
                    .into_iter()
                    .map(|part| self.condition(part))
                    .collect();
                format!("({} {})", super::encode::connective(node), parts?.join(" "))
            }
        };
        let _ = writeln!(self.text, "(define-fun {} () Bool {body})", name(term));
        Some(name(term))
    }

    fn compare(&mut self, operator: &str, term: Term, bound: &BigInt) -> Option<String> {
        let width = self.define(term)?.max(bound.bits() as u32 + 1);
        Some(format!(
            "({operator} {} {})",
            self.bits(term, width)?,
            literal(bound, width)
        ))
    }

    /// The term modulo `2^width`.
    fn bits(&mut self, term: Term, width: u32) -> Option<String> {
        let own = self.define(term)?;
        Some(resized(name(term), own, width))
    }

    /// Returns the term's width. A sum or product fits in it, so computing modulo it is exact.
    fn define(&mut self, term: Term) -> Option<u32> {
        if let Some(&width) = self.widths.get(&term) {
            return Some(width);
        }
        let range = term.range();
        let width = Some(range.magnitude()?.bits() as u32 + 1).filter(|&width| width <= WIDEST)?;
        self.widths.insert(term, width);
        let value = match *term.node() {
            Node::Int(ref value) => literal(value, width),
            Node::Sum(ref sum) => {
                let mut total = literal(&sum.constant, width);
                for (part, by) in &sum.terms {
                    let operator = if *by < BigInt::ZERO { "bvsub" } else { "bvadd" };
                    let size = literal(&by.magnitude().clone().into(), width);
                    total = format!(
                        "({operator} {total} (bvmul {size} {}))",
                        self.bits(*part, width)?
                    );
                }
                total
            }
            Node::Mul(a, b) => format!("(bvmul {} {})", self.bits(a, width)?, self.bits(b, width)?),
            Node::Div(a, b) | Node::Mod(a, b) | Node::Quot(a, b) => {
                self.division(term, a, b, width)?
            }
            Node::Bits {
                of,
                offset,
                width: kept,
            } => {
                let slice = format!(
                    "((_ extract {} {offset}) {})",
                    offset + kept - 1,
                    self.bits(of, offset + kept)?
                );
                unsigned(slice, kept, width)
            }
            Node::Signed { of, width: kept } => resized(self.bits(of, kept)?, kept, width),
            Node::Fields(ref fields) => {
                let parts: Option<Vec<_>> = fields
                    .iter()
                    .rev()
                    .map(|&(part, size)| self.bits(part, size))
                    .collect();
                let total: u32 = fields.iter().map(|(_, size)| size).sum();
                resized(
                    format!("(concat #b0 {})", parts?.join(" ")),
                    total + 1,
                    width,
                )
            }
            Node::Bitwise(op, a, b) => {
                let operator = match op {
                    BitOp::And => "bvand",
                    BitOp::Or => "bvor",
                    BitOp::Xor => "bvxor",
                };
                unsigned(
                    format!("({operator} {} {})", self.bits(a, 256)?, self.bits(b, 256)?),
                    256,
                    width,
                )
            }
            Node::Ite(condition, a, b) => {
                format!(
                    "(ite {} {} {})",
                    self.condition(condition)?,
                    self.bits(a, width)?,
                    self.bits(b, width)?
                )
            }
            ref node => {
                let (own, (low, high)) = (name(term), range.ends()?);
                let (low, high) = (literal(low, width), literal(high, width));
                let _ = writeln!(self.text, "(declare-const {own} (_ BitVec {width}))");
                let _ = writeln!(
                    self.text,
                    "(assert (and (bvsle {low} {own}) (bvsle {own} {high})))"
                );
                if let Node::Apply(_, arguments) = node {
                    self.inputs.push(term);
                    arguments
                        .iter()
                        .try_for_each(|&argument| self.define(argument).map(drop))?;
                }
                return Some(width);
            }
        };
        let _ = writeln!(
            self.text,
            "(define-fun {} () (_ BitVec {width}) {value})",
            name(term)
        );
        Some(width)
    }

    fn division(
        &mut self,
        term: Term,
        dividend: Term,
        divisor: Term,
        width: u32,
    ) -> Option<String> {
        let wide = self.define(dividend)?.max(self.define(divisor)?) + 1;
        let (a, b) = (self.bits(dividend, wide)?, self.bits(divisor, wide)?);
        let zero = literal(&BigInt::ZERO, wide);
        let natural = dividend.range().is_nonnegative() && divisor.range().is_nonnegative();
        let remainder = format!("(bvsmod {a} (ite (bvslt {b} {zero}) (bvneg {b}) {b}))");
        let value = match *term.node() {
            Node::Mod(..) if natural => format!("(bvurem {a} {b})"),
            Node::Mod(..) => remainder,
            _ if natural => format!("(bvudiv {a} {b})"),
            Node::Div(..) => format!("(bvsdiv (bvsub {a} {remainder}) {b})"),
            _ => format!("(bvsdiv {a} {b})"),
        };
        Some(resized(
            format!("(ite (= {b} {zero}) {zero} {value})"),
            wide,
            width,
        ))
    }
}

fn name(term: Term) -> String {
    format!("t{}", term.id())
}

fn literal(value: &BigInt, width: u32) -> String {
    format!("(_ bv{} {width})", extract(value, 0, width))
}

fn resized(signed: String, from: u32, to: u32) -> String {
    if to <= from {
        format!("((_ extract {} 0) {signed})", to - 1)
    } else {
        format!("((_ sign_extend {}) {signed})", to - from)
    }
}

fn unsigned(bits: String, from: u32, to: u32) -> String {
    resized(format!("(concat #b0 {bits})"), from + 1, to)
}
