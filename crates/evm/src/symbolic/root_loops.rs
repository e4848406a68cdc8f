//! The Babylonian square root, `while (x < z) { z = x; x = (y / x + x) / 2; }`, run in one step.
//!
//! From any `x` that is not below the integer root, `x` falls to that root, and `z` stops there.

use proviso_smt::{Facts, Interval, Root, Term, WideProducts, power_of_two};
use revm::bytecode::opcode::DIV;

use super::frame::Frame;
use super::instructions::compute;
use super::iteration::placeholder;
use super::{Region, Run};

/// Where the loop keeps its variables on the stack.
#[derive(PartialEq)]
struct Places {
    estimate: usize,
    earlier: usize,
    radicand: usize,
}

impl Run<'_> {
    /// At a loop's header, runs all the iterations that come back to it, if it is that loop.
    pub(super) fn skip_root_loop(&mut self, region: &Region, frame: &mut Frame) -> Option<()> {
        // The first trace only finds the places, since it takes every slot to be small and positive.
        let places = self.root_places(region, frame, None)?;
        if self.root_places(region, frame, Some(places.estimate))? != places {
            return None;
        }
        let facts = &mut frame.state.facts;
        let [x, z, y] = [places.estimate, places.earlier, places.radicand]
            .map(|place| facts.refresh(frame.stack[place]));
        if z != y || !starts_above_root(facts, x, y) {
            return None;
        }
        let (enters, root) = (facts.is_less(x, z), Root::exact(y));
        frame.stack[places.earlier] = enters.ite(root.estimate(), z);
        frame.stack[places.estimate] = enters.ite(root.after_step(), x);
        frame.state.assume(root.definition());
        frame.leaves_loop = true;
        Some(())
    }

    fn root_places(
        &self,
        region: &Region,
        frame: &Frame,
        estimate: Option<usize>,
    ) -> Option<Places> {
        // The estimate lies between the root and its first value, so the quotient is near the root.
        let (estimates, quotient) = (
            Interval::new(1, power_of_two(255)),
            placeholder("quotient", 129),
        );
        let slot = |(index, word): (usize, &Term)| match estimate {
            _ if word.is_int_constant() => *word,
            Some(place) if place != index => placeholder(&index.to_string(), 256),
            _ => Term::variable(format!("loop {index}"), estimates.clone()),
        };
        let slots: Vec<Term> = frame.stack.iter().enumerate().map(slot).collect();
        let (mut scratch, mut division) = (Facts::default(), None);
        let iteration = self.trace_iteration(region, &slots, |opcode, operands| {
            if let (DIV, &[y, x], None) = (opcode, operands, division) {
                division = Some((y, x));
                return Some(Some(quotient));
            }
            compute(&mut scratch, &mut WideProducts::default(), opcode, operands).map(Some)
        })?;
        let ((y, x), (less, z, or_equal)) = (division?, iteration.test);
        let place = |word: Term| {
            let position = slots.iter().position(|slot| *slot == word);
            position.filter(|_| !word.is_int_constant())
        };
        let places = Places {
            estimate: place(x)?,
            earlier: place(z)?,
            radicand: place(y)?,
        };
        let mut expected = slots.clone();
        let sum = scratch.add(quotient, x);
        (expected[places.earlier], expected[places.estimate]) =
            (x, scratch.div(sum, Term::from(2)));
        let are_distinct = x != z && y != x && y != z;
        (are_distinct && less == x && !or_equal && iteration.stack == expected).then_some(places)
    }
}

/// Whether `x` is `y / 2 + 1` or `(y + 1) / 2`. If that is less than `y`, it is positive and not below the root.
fn starts_above_root(facts: &mut Facts, x: Term, y: Term) -> bool {
    let [one, two] = [1, 2].map(Term::from);
    let (half, next) = (facts.div(y, two), facts.add(y, one));
    let starts = [facts.add(half, one), facts.div(next, two)].map(|start| facts.refresh(start));
    x == starts[0] || x == starts[1] && facts.range(y + one).fits(256)
}
