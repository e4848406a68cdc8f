//! Ghosts, their sums and their axioms.
//!
//! A sum is a table of its own that each write keeps up to date. Axioms speak of the contents that a
//! ghost starts with or is havocked to, and are added at the end, when it is known what was read.

use proviso_cvl::ast::{BinaryOp, UnaryOp};
use proviso_cvl::typed::{Expr, ExprKind, Ghost, Spec, Sum};
use proviso_cvl::{Span, Ty};
use proviso_evm::{Cell, Engine, Scope, State, World, abi};
use proviso_smt::{Facts, Interval, Term, power_of_two};

use super::path::{Exec, Flow};
use super::value::dense_range;
use super::{Context, Run};

/// Where the quantified axioms of ghosts are assumed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Axioms {
    Everywhere,
    /// Only in the instances that speak of nothing but entries which the run reads.
    WhereRead,
}

/// A ghost and keys.
type Entry = (usize, Vec<Term>);

pub(super) struct GhostUse {
    pub axioms: Axioms,
    /// While an axiom is narrowed: how many variables it binds, and the entries that it speaks of.
    spoken_of: Option<(usize, Vec<Entry>)>,
    /// For each ghost, the keys that were read or written outside quantifiers.
    keys: Vec<Vec<Vec<Term>>>,
    touched: Vec<bool>,
    /// Whether a quantifier ranged over its entries.
    quantified: Vec<bool>,
    /// For each sum, the keys at which it was read.
    sum_keys: Vec<Vec<Vec<Term>>>,
    /// The states in which ghosts had just become arbitrary, and which ghosts those were.
    bases: Vec<(State, Vec<usize>)>,
}

impl GhostUse {
    pub fn new(spec: &Spec) -> Self {
        let count = spec.ghosts.len();
        GhostUse {
            axioms: Axioms::Everywhere,
            spoken_of: None,
            keys: vec![Vec::new(); count],
            touched: vec![false; count],
            quantified: vec![false; count],
            sum_keys: vec![Vec::new(); spec.sums.len()],
            bases: Vec::new(),
        }
    }

    pub fn entries(&self, ghost: usize) -> &[Vec<Term>] {
        &self.keys[ghost]
    }
}

fn scope(ghost: &Ghost) -> Scope {
    if ghost.persistent {
        Scope::PersistentGhosts
    } else {
        Scope::Ghosts
    }
}

fn cell(ghost: &Ghost) -> Cell {
    Cell::new(format!("ghost {}", ghost.name), dense_range(&ghost.value).0)
}

/// `sum` and `usum` of the same keys share it.
fn sum_cell(ghost: &Ghost, sum: &Sum) -> Cell {
    Cell::new(
        format!("sum of {} over {:?}", ghost.name, sum.summed),
        Interval::ALL,
    )
}

fn fixed_keys(sum: &Sum, keys: &[Term]) -> Vec<Term> {
    keys.iter()
        .zip(&sum.summed)
        .filter(|(_, summed)| !**summed)
        .map(|(key, _)| *key)
        .collect()
}

fn same_keys(left: &[Term], right: &[Term]) -> Term {
    Term::all(
        left.iter()
            .zip(right)
            .map(|(left, right)| left.equals(*right)),
    )
}

pub(super) fn same_ghosts(left: &World, right: &World) -> bool {
    left.shares(Scope::Ghosts, right) && left.shares(Scope::PersistentGhosts, right)
}

pub(super) fn ghost_in(world: &World, facts: &Facts, ghost: &Ghost, keys: &[Term]) -> Term {
    world
        .read(facts, scope(ghost), &cell(ghost), keys)
        .scaled(&power_of_two(dense_range(&ghost.value).1))
}

/// The sums of a ghost, one for each table.
fn sums_of(spec: &Spec, ghost: usize) -> Vec<&Sum> {
    let mut sums: Vec<&Sum> = spec.sums.iter().filter(|sum| sum.ghost == ghost).collect();
    sums.sort_by_key(|sum| &sum.summed);
    sums.dedup_by_key(|sum| &sum.summed);
    sums
}

fn remember(known: &mut Vec<Vec<Term>>, keys: &[Term]) {
    if !known.iter().any(|other| other == keys) {
        known.push(keys.to_vec());
    }
}

/// Whether an axiom is `forall keys. ghost[keys] == 0` over all keys, or the same for a Boolean.
fn says_all_zero(mut axiom: &Expr, index: usize, ghost: &Ghost) -> bool {
    let mut bound = Vec::new();
    while let ExprKind::Quantifier {
        universal: true,
        variable,
        body,
    } = &axiom.kind
    {
        bound.push(*variable);
        axiom = body;
    }
    let is_zero = |expr: &Expr| match &expr.kind {
        ExprKind::Cast(_, inner) => {
            matches!(&inner.kind, ExprKind::Int(value) if value.bits() == 0)
        }
        ExprKind::Int(value) => value.bits() == 0,
        other => matches!(other, ExprKind::Bool(false)),
    };
    let entry = match &axiom.kind {
        ExprKind::Binary(BinaryOp::Eq, entry, zero) if is_zero(zero) => entry,
        ExprKind::Unary(UnaryOp::Not, entry) => entry,
        _ => return false,
    };
    let ExprKind::Ghost(found, keys) = &entry.kind else {
        return false;
    };
    let mut takes_a_variable = |(key, ty): (&Expr, &Ty)| {
        let position = bound
            .iter()
            .position(|slot| matches!(key.kind, ExprKind::Local(local) if local == *slot));
        position.map(|position| bound.remove(position)).is_some() && ty.fits(&key.ty)
    };
    *found == index && keys.iter().zip(&ghost.keys).all(&mut takes_a_variable)
}

impl Exec<'_, '_> {
    /// Byte strings stand as their hashes.
    pub fn ghost_keys(&mut self, keys: &[Expr]) -> Flow<Vec<Term>> {
        let key = |key: &Expr| {
            Ok(match self.eval(key)?.data() {
                abi::Value::Bytes(bytes) => self.engine.hash(&mut self.path.state, &bytes),
                other => self.path.state.facts.refresh(super::value::word(&other)),
            })
        };
        keys.iter().map(key).collect()
    }

    pub fn read_ghost(&mut self, index: usize, keys: &[Term]) -> Term {
        let uses = &mut self.run.ghosts;
        uses.touched[index] = true;
        match self.run.quantified {
            0 => remember(&mut uses.keys[index], keys),
            _ => uses.quantified[index] = true,
        }
        if let Some((depth, entries)) = &mut uses.spoken_of
            && *depth == self.run.quantified
        {
            entries.push((index, keys.to_vec()));
        }
        let state = &self.path.state;
        ghost_in(
            &state.world,
            &state.facts,
            &self.run.suite.spec.ghosts[index],
            keys,
        )
    }

    pub fn write_ghost(&mut self, index: usize, keys: &[Term], value: Term, span: Span) -> Flow {
        let spec = &self.run.suite.spec;
        let ghost = &spec.ghosts[index];
        if ghost.value == Ty::Mathint
            && spec
                .sums
                .iter()
                .any(|sum| sum.ghost == index && sum.unsigned)
        {
            self.assert(
                Term::from(0).le(value),
                span,
                Some("a ghost under `usum` must not be negative"),
            )?;
        }
        let old = self.read_ghost(index, keys);
        let state = self.state();
        for sum in sums_of(spec, index) {
            let (cell, keys) = (sum_cell(ghost, sum), fixed_keys(sum, keys));
            let total = state.read(scope(ghost), &cell, &keys);
            state.write(scope(ghost), &cell, &keys, total + value - old);
        }
        let stored = match dense_range(&ghost.value).1 {
            0 => value,
            shift => state.facts.bits(value, shift, 256 - shift),
        };
        state.write(scope(ghost), &cell(ghost), keys, stored);
        Ok(())
    }

    pub fn read_sum(&mut self, index: usize, keys: &[Term]) -> Term {
        let sum = &self.run.suite.spec.sums[index];
        let ghost = &self.run.suite.spec.ghosts[sum.ghost];
        self.run.ghosts.touched[sum.ghost] = true;
        if self.run.quantified == 0 {
            remember(&mut self.run.ghosts.sum_keys[index], keys);
        }
        self.state().read(scope(ghost), &sum_cell(ghost, sum), keys)
    }

    pub fn havoc_ghost(&mut self, index: usize) {
        let spec = &self.run.suite.spec;
        let ghost = &spec.ghosts[index];
        for cell in sums_of(spec, index)
            .into_iter()
            .map(|sum| sum_cell(ghost, sum))
            .chain([cell(ghost)])
        {
            self.engine
                .havoc_cell(&mut self.path.state, scope(ghost), &cell);
        }
        self.run
            .ghosts
            .bases
            .push((self.path.state.clone(), vec![index]));
    }

    /// An axiom with its leading `forall`s narrowed to the entries that the run reads.
    fn axiom_where_read(&mut self, axiom: &Expr) -> Flow<Term> {
        if let ExprKind::Quantifier {
            universal: true,
            variable,
            body,
        } = &axiom.kind
        {
            return self.for_all(&self.frame[*variable].ty, |exec, value| {
                exec.set(*variable, value);
                exec.axiom_where_read(body)
            });
        }
        self.run.ghosts.spoken_of = Some((self.run.quantified, Vec::new()));
        let holds = self.condition(axiom);
        let uses = &mut self.run.ghosts;
        let (_, entries) = uses.spoken_of.take().unwrap_or_default();
        let is_read = |(ghost, keys): &Entry| {
            Term::any(uses.keys[*ghost].iter().map(|read| same_keys(read, keys)))
        };
        Ok(Term::all(entries.iter().map(is_read)).implies(holds?))
    }

    /// Assumes the `init_state` axioms. A table of zeros is filled in, so that no quantifier is needed.
    pub fn initialise_ghosts(&mut self) -> Flow {
        let spec = &self.run.suite.spec;
        let mut others = Vec::new();
        for (index, ghost) in spec.ghosts.iter().enumerate() {
            for axiom in &ghost.initial_axioms {
                if !says_all_zero(axiom, index, ghost) {
                    others.push((ghost, axiom));
                    continue;
                }
                for cell in sums_of(spec, index)
                    .into_iter()
                    .map(|sum| sum_cell(ghost, sum))
                    .chain([cell(ghost)])
                {
                    self.state().world.fill(scope(ghost), &cell, Term::from(0));
                }
            }
        }
        others.into_iter().try_for_each(|(ghost, axiom)| {
            let holds = self.in_context(Context::Other, |exec| {
                exec.activate(&ghost.frame, Vec::new(), |inner| inner.eval(axiom))
            })?;
            self.assume(super::value::truth(holds.word()))
        })
    }
}

impl Run<'_> {
    /// Notes that the ghosts of this state are arbitrary: all of them, or all but the persistent ones.
    pub fn ghosts_are_arbitrary(&mut self, state: &State, persistent_too: bool) {
        let ghosts = &self.suite.spec.ghosts;
        let arbitrary =
            (0..ghosts.len()).filter(|index| persistent_too || !ghosts[*index].persistent);
        self.ghosts.bases.push((state.clone(), arbitrary.collect()));
    }

    /// Leaving an axiom out is sound, so those that speak only of untouched ghosts are.
    pub fn add_ghost_axioms(&mut self, engine: &mut Engine) {
        let spec = &self.suite.spec;
        let bases = std::mem::take(&mut self.ghosts.bases);
        let reaches_out = |index: usize, axiom: &Expr| {
            axiom.any(&|inner| match inner.kind {
                ExprKind::Ghost(other, _) => other != index,
                _ => matches!(
                    inner.kind,
                    ExprKind::Sum(..)
                        | ExprKind::Storage(_)
                        | ExprKind::Call { .. }
                        | ExprKind::Invoke(_)
                ),
            })
        };
        let mut pending: Vec<usize> = (0..spec.ghosts.len()).collect();
        let matters = |run: &Self, index: usize| {
            run.ghosts.touched[index]
                || spec.ghosts[index]
                    .axioms
                    .iter()
                    .any(|axiom| reaches_out(index, axiom))
        };
        while let Some(position) = pending.iter().position(|index| matters(self, *index)) {
            let index = pending.remove(position);
            let ghost = &spec.ghosts[index];
            for (state, _) in bases
                .iter()
                .filter(|(_, arbitrary)| arbitrary.contains(&index))
            {
                for axiom in &ghost.axioms {
                    let (name, reading) = (&ghost.name, self.ghosts.axioms);
                    engine.assumes(match reading {
                        Axioms::Everywhere => format!("the axioms of the ghost {name} hold"),
                        Axioms::WhereRead => format!("the axioms of the ghost {name} hold where the rule reads it (read everywhere, the spec's axioms contradict each other)"),
                    });
                    self.add_axiom(engine, state, &ghost.frame, |exec| match reading {
                        Axioms::Everywhere => exec.condition(axiom),
                        Axioms::WhereRead => exec.axiom_where_read(axiom),
                    });
                }
            }
        }
        for (index, sum) in spec.sums.iter().enumerate() {
            // A replay knows such a sum only as a number, and cannot tell that the entries add up to it.
            if engine.is_replay()
                && self.ghosts.quantified[sum.ghost]
                && !self.ghosts.sum_keys[index].is_empty()
            {
                self.conditions.axioms.push(Term::bool(false));
            }
            let never_negative = sum.unsigned || spec.ghosts[sum.ghost].value.fits(&Ty::Uint(256));
            for (state, _) in bases
                .iter()
                .filter(|(_, arbitrary)| never_negative && arbitrary.contains(&sum.ghost))
            {
                self.bound_sum(&state.world, index);
            }
        }
    }

    /// No entry is negative, so a total is at least the sum of any distinct entries that it covers.
    fn bound_sum(&mut self, world: &World, index: usize) {
        let sum = &self.suite.spec.sums[index];
        let ghost = &self.suite.spec.ghosts[sum.ghost];
        let (entries, facts, zero) = (
            &self.ghosts.keys[sum.ghost],
            Facts::default(),
            Term::from(0),
        );
        let values: Vec<Term> = entries
            .iter()
            .map(|keys| ghost_in(world, &facts, ghost, keys))
            .collect();
        self.conditions
            .axioms
            .extend(values.iter().map(|value| zero.le(*value)));
        for fixed in &self.ghosts.sum_keys[index] {
            let part = |(position, keys): (usize, &Vec<Term>)| {
                let repeated = Term::any(
                    entries[..position]
                        .iter()
                        .map(|earlier| same_keys(earlier, keys)),
                );
                same_keys(&fixed_keys(sum, keys), fixed)
                    .and(!repeated)
                    .ite(values[position], zero)
            };
            let covered = entries
                .iter()
                .enumerate()
                .map(part)
                .fold(zero, |total, part| total + part);
            self.conditions.axioms.push(covered.le(world.read(
                &facts,
                scope(ghost),
                &sum_cell(ghost, sum),
                fixed,
            )));
        }
    }
}
