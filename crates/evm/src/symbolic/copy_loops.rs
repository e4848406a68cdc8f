//! Loops that only copy or fill words, run in one step however long they are.
//!
//! One iteration is traced on a stack of placeholders. If every slot moves by a constant, and the
//! only effect is one write that moves a word at a time, then `n` iterations are one copy.

use std::rc::Rc;

use proviso_smt::{BigInt, Facts, Interval, Linear, Term, power_of_two};
use revm::bytecode::opcode::*;
use rustc_hash::FxHashMap;

use super::frame::Frame;
use super::instructions::compute;
use super::iteration::{Iteration, placeholder};
use super::{Region, Run};
use crate::Scope;
use crate::buffer::{Buffer, Table};
use crate::storage::{Slot, Step};

/// A value in the first iteration, and what each iteration adds to it.
#[derive(Clone)]
struct Moving {
    first: Term,
    step: BigInt,
}

/// What one iteration does, in terms of the placeholders.
struct Trace {
    stack: Vec<Term>,
    test: (Term, Term, bool),
    /// The instruction and its address.
    load: Option<(u8, Term)>,
    /// The instruction, its address and the value.
    store: Option<(u8, Term, Term)>,
}

impl Run<'_> {
    /// At a loop's header, runs all the iterations that come back to it, if the loop is a copy.
    pub(super) fn skip_copy_loop(&mut self, region: &Region, frame: &mut Frame) -> Option<()> {
        let mut slots: Vec<Term> = (0..frame.stack.len())
            .map(|i| placeholder(&i.to_string(), 256))
            .collect();
        // The optimiser keeps constants on the stack, so those that stay put are traced as they are.
        let moved = self.trace(region, frame, &slots)?.stack;
        for ((slot, next), &first) in slots.iter_mut().zip(moved).zip(&frame.stack) {
            if *slot == next && first.is_int_constant() {
                *slot = first;
            }
        }
        let trace = self.trace(region, frame, &slots)?;
        let facts = &mut frame.state.facts;
        let (mut moving, mut overwritten) = (FxHashMap::default(), Vec::new());
        for (index, (&slot, &next)) in slots.iter().zip(&trace.stack).enumerate() {
            let first = facts.refresh(frame.stack[index]);
            let first = facts.unpacked(first);
            match Facts::default().congruent(next - slot, 256).as_int() {
                Some(step) => _ = moving.insert(slot, Moving { first, step }),
                None => overwritten.push((index, first, next)),
            }
        }
        // The optimiser may keep a second copy of a counter, which each iteration overwrites.
        let mut trailing = Vec::new();
        for (index, first, next) in overwritten {
            let next = follow(facts, &moving, next)?;
            if next.first - first == Term::int(next.step.clone()) {
                moving.insert(slots[index], Moving { first, ..next });
            } else {
                trailing.push((index, next));
            }
        }
        let mut follow = |term| follow(facts, &moving, term);
        let ((counter, limit, or_equal), (store, to, value)) = (trace.test, trace.store?);
        let (counter, limit, to) = (follow(counter)?, follow(limit)?, follow(to)?);
        let source = match trace.load.filter(|_| value == placeholder("load", 256)) {
            Some((load, from)) => Some((load, follow(from)?)),
            None if value.is_int_constant() => None,
            None => return None,
        };
        let count = iterations(facts, &counter, &limit, or_equal)
            .filter(|count| !count.is_int_constant())?;
        let stride = |opcode| {
            BigInt::from(if matches!(opcode, SLOAD | SSTORE) {
                1
            } else {
                32
            })
        };
        let uses_storage = store == SSTORE || trace.load.is_some_and(|(load, _)| load == SLOAD);
        if to.step != stride(store)
            || source
                .as_ref()
                .is_some_and(|(load, from)| from.step != stride(*load))
            || uses_storage && self.host.watches_instructions()
            || trace
                .load
                .is_some_and(|(load, _)| source.is_none() && load != SLOAD)
        {
            return None;
        }
        let source = source.map(|(load, from)| (load, from.first));
        self.copy_words(frame, count, (store, to.first), source, value)?;
        let facts = &mut frame.state.facts;
        for (slot, word) in slots.iter().zip(&mut frame.stack) {
            if let Some(Moving { first, step }) =
                moving.get(slot).filter(|slot| slot.step != BigInt::ZERO)
            {
                *word = facts.wrap(first.plus_scaled(count, step));
            }
        }
        for (index, Moving { first, step }) in trailing {
            let last = facts.wrap(first.plus_scaled(count - Term::from(1), &step));
            frame.stack[index] = count.equals(Term::from(0)).ite(frame.stack[index], last);
        }
        self.engine
            .preferences
            .extend([256, 3].map(|most| count.le(Term::from(most))));
        frame.leaves_loop = true;
        Some(())
    }

    /// Changes nothing unless it succeeds.
    fn copy_words(
        &mut self,
        frame: &mut Frame,
        count: Term,
        (store, to): (u8, Term),
        source: Option<(u8, Term)>,
        filler: Term,
    ) -> Option<()> {
        let (scope, length) = (Scope::Storage(self.context.storage), count * Term::from(32));
        let target = if store == SSTORE {
            Some(self.words_in_storage(frame, to)?)
        } else {
            None
        };
        let (buffer, from) = match source {
            None => (Buffer::of_words(Rc::new(move |_, _| filler)), Term::from(0)),
            Some((SLOAD, from)) if store == MSTORE => {
                let (slot, world) = (
                    self.words_in_storage(frame, from)?,
                    frame.state.world.clone(),
                );
                let words: Table = Rc::new(move |facts, index| {
                    let mut keys = slot.keys.clone();
                    keys.last_mut()
                        .into_iter()
                        .for_each(|first| *first = *first + index);
                    world.read(facts, scope, &slot.fields[0].cell, &keys)
                });
                (Buffer::of_words(words), Term::from(0))
            }
            Some((CALLDATALOAD, from)) if frame.state.facts.range(from).fits(128) => {
                (self.context.message.data.buffer.clone(), from)
            }
            Some((MLOAD, from)) => {
                // Copying upwards into the source would read words that it had just written.
                let is_clear = frame
                    .state
                    .facts
                    .decide(to.le(from).or((from + length).le(to)));
                if store == MSTORE && !is_clear.is_true() {
                    return None;
                }
                self.area(frame, [from, length]);
                (frame.memory.clone(), from)
            }
            _ => return None,
        };
        match target {
            Some(slot) => {
                let words: Table = Rc::new(move |facts, index| {
                    buffer.read(facts, from + index * Term::from(32), 32)
                });
                frame
                    .state
                    .world
                    .write_run(scope, &slot.fields[0].cell, &slot.keys, count, words);
            }
            None => {
                let [to, length] = self.area(frame, [to, length]);
                frame.memory.copy(to, length, &buffer, from);
            }
        }
        Some(())
    }

    /// The first of a run of whole words in one table, if no hook can be on them.
    fn words_in_storage(&mut self, frame: &mut Frame, first: Term) -> Option<Slot> {
        let (account, facts) = (self.context.storage, &mut frame.state.facts);
        let index = placeholder("index", 128);
        let any = facts.add(first, index);
        let [slot, any] = [first, any].map(|slot| {
            self.engine
                .decode_slot(facts, Scope::Storage(account), slot)
                .ok()
        });
        let (slot, any) = slot.zip(any)?;
        let ([field], [other]) = (&slot.fields[..], &any.fields[..]) else {
            return None;
        };
        let is_run = field.cell == other.cell
            && *field.cell.range() == Interval::unsigned(256)
            && any
                .keys
                .split_last()
                .zip(slot.keys.split_last())
                .is_some_and(|(a, b)| a.1 == b.1 && *a.0 == *b.0 + index);
        let is_word = matches!(field.steps.as_ref()?.last(), Some(Step::Word(_)));
        (is_run && (is_word || !self.host.watches_storage(account))).then_some(slot)
    }

    fn trace(&self, region: &Region, frame: &Frame, slots: &[Term]) -> Option<Trace> {
        let (mut load, mut store) = (None, None);
        let (mut scratch, mut wide) = (Facts::default(), frame.wide_products.clone());
        let is_static = self.context.message.is_static;
        let Iteration { stack, test } =
            self.trace_iteration(region, slots, |opcode, operands| match (opcode, operands) {
                (MLOAD | SLOAD | CALLDATALOAD, &[at]) if load.is_none() && store.is_none() => {
                    load = Some((opcode, at));
                    Some(Some(placeholder("load", 256)))
                }
                (MSTORE | SSTORE, &[at, value]) if store.is_none() => {
                    store = Some((opcode, at, value));
                    (!is_static || opcode == MSTORE).then_some(None)
                }
                _ => compute(&mut scratch, &mut wide, opcode, operands).map(Some),
            })?;
        Some(Trace {
            stack,
            test,
            load,
            store,
        })
    }
}

/// How a word moves, if it is a sum of slots that move.
fn follow(facts: &mut Facts, moving: &FxHashMap<Term, Moving>, word: Term) -> Option<Moving> {
    let sum = Linear::of(Facts::default().congruent(word, 256));
    let (mut first, mut step) = (Term::int(sum.constant), BigInt::ZERO);
    for (slot, factor) in &sum.terms {
        first = first.plus_scaled(moving.get(slot)?.first, factor);
        step += &moving[slot].step * factor;
    }
    Some(Moving {
        first: facts.wrap(first),
        step,
    })
}

/// How often a rising counter passes the test against a fixed limit, if neither can wrap.
fn iterations(facts: &mut Facts, counter: &Moving, limit: &Moving, or_equal: bool) -> Option<Term> {
    let shift = [1u8, 32]
        .iter()
        .position(|&step| counter.step == step.into())
        .map(|i| 5 * i as u32)?;
    let safe = Interval::new(0, power_of_two(256) - 64);
    if limit.step != BigInt::ZERO || !facts.range(limit.first).is_within(&safe) {
        return None;
    }
    let room = limit.first - counter.first
        + Term::from(usize::from(or_equal))
        + Term::int(&counter.step - 1);
    let none = facts.decide(room.lt(Term::from(0)));
    let count = facts.bits(room, shift, 256 - shift);
    let count = none.ite(Term::from(0), count);
    Some(facts.pinned(count))
}
