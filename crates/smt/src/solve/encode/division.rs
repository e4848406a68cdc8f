//! What is asserted about a quotient.

use super::{Division, Encoder, Rounding};
use crate::Term;
use crate::solve::polynomial::{Monomial, Polynomial};

impl Encoder {
    pub(super) fn native_quotient(&mut self, division: &Division) -> String {
        let [positive, by_zero, natural] = self.signs(division);
        let (a, b) = (
            self.mention(division.dividend),
            self.mention(division.divisor),
        );
        let quotient = match division.rounding {
            Rounding::Euclidean => format!("(div {a} {b})"),
            Rounding::TowardZero => format!("(ite {natural} (div {a} {b}) (- (div (- {a}) {b})))"),
            Rounding::Up => {
                let negative = format!("(+ (div {a} {b}) (ite (= (mod {a} {b}) 0) 0 1))");
                format!("(ite {positive} (div (+ {a} {b} (- 1)) {b}) {negative})")
            }
        };
        format!("(ite {by_zero} 0 {quotient})")
    }

    /// `dividend - quotient * divisor`.
    pub(in crate::solve) fn excess(
        &mut self,
        quotient: &Polynomial,
        dividend: Term,
        divisor: Term,
    ) -> Polynomial {
        let divisor = self.polynomial(divisor);
        let product = self.monomials.multiply(quotient, &divisor);
        &self.polynomial(dividend) - &product
    }

    /// Says how far the quotient times the divisor may be from the dividend, which leaves one value.
    pub(super) fn pin_quotient(&mut self, atom: Monomial, division: &Division) {
        let (quotient, by) = (Polynomial::from(atom), self.polynomial(division.divisor));
        let excess = self.excess(&quotient, division.dividend, division.divisor);
        let [positive, by_zero, natural] = self.signs(division);
        let can_be_negative = !division.divisor.range().is_nonnegative();
        let mut within = |size: &Polynomial, is_negative: bool| match division.rounding {
            _ if is_negative && !can_be_negative => "false".to_owned(),
            Rounding::Euclidean => self.is_below(&excess, size),
            Rounding::TowardZero => format!(
                "(ite {natural} {} {})",
                self.is_below(&excess, size),
                self.is_below(&-&excess, size)
            ),
            Rounding::Up if is_negative => {
                let inexact = self.is_below(&(&excess - size).plus(-1), &size.plus(-1));
                format!("(or {inexact} {})", self.is_zero(&excess))
            }
            Rounding::Up => self.is_below(&-&excess, size),
        };
        let (above, below, vanishes) = (
            within(&by, false),
            within(&-&by, true),
            self.is_zero(&quotient),
        );
        self.assert_text(&format!(
            "(ite {positive} {above} (ite {by_zero} {vanishes} {below}))"
        ));
        if !by.is_constant() {
            let nonnegative = self.compare(">=", &quotient);
            self.assert_text(&format!("(=> {natural} {positive} {nonnegative})"));
        }
        self.relate_roundings(division);
    }

    /// Ties the quotient to the Euclidean one, if the query uses both.
    fn relate_roundings(&mut self, division: &Division) {
        let operands = (
            self.polynomial(division.dividend),
            self.polynomial(division.divisor),
        );
        let [floor, ceiling, truncated] = [Rounding::Euclidean, Rounding::Up, Rounding::TowardZero]
            .map(|rounding| {
                let atom = self
                    .quotients
                    .get(&(operands.0.clone(), operands.1.clone(), rounding));
                atom.filter(|&&atom| self.is_declared(atom))
                    .map(|&atom| Polynomial::from(atom))
            });
        let Some(floor) = floor else {
            return;
        };
        let [_, by_zero, natural] = self.signs(division);
        if let Some(ceiling) = ceiling {
            let remainder = self.excess(&floor, division.dividend, division.divisor);
            let (exact, gap) = (self.is_zero(&remainder), self.sum(&(&ceiling - &floor)));
            self.assert_text(&format!("(= {gap} (ite (or {by_zero} {exact}) 0 1))"));
        }
        if let Some(truncated) = truncated {
            let same = self.is_zero(&(&truncated - &floor));
            self.assert_text(&format!("(=> {natural} {same})"));
        }
    }

    /// That the divisor is positive, that it is zero, and that the dividend is not negative.
    fn signs(&mut self, division: &Division) -> [String; 3] {
        let zero = Term::from(0);
        [
            zero.lt(division.divisor),
            division.divisor.equals(zero),
            zero.le(division.dividend),
        ]
        .map(|sign| self.condition(sign))
    }

    /// `0 <= value < limit`.
    fn is_below(&mut self, value: &Polynomial, limit: &Polynomial) -> String {
        format!(
            "(and {} {})",
            self.compare(">=", value),
            self.compare("<=", &(value - limit).plus(1))
        )
    }
}
