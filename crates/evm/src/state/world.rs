//! Storage, balances and ghosts, as logs of writes over unknown functions.
//!
//! Reads are resolved here, so the solver sees no arrays.

use std::collections::BTreeMap;
use std::rc::Rc;

use proviso_smt::{Facts, Function, Interval, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::AccountId;
use crate::buffer::Table;
use crate::unknowns::Valuation;

/// One table, with a name that is unique in the world. It is also the table's initial contents.
pub type Cell = Function;

/// A group of tables that are havocked, cleared and rolled back together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Storage(AccountId),
    Transient(AccountId),
    /// Code sizes and immutables.
    Code,
    Balances,
    Ghosts,
    /// Survives reverts.
    PersistentGhosts,
}

/// What the tables hold where nothing has been written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Unknown values. Epoch zero is the start.
    Unknown {
        epoch: usize,
    },
    Constant(Term),
}

type Log = Option<Rc<Entry>>;

#[derive(Clone)]
enum Entry {
    Write {
        cell: Cell,
        keys: Vec<Term>,
        value: Term,
        earlier: Log,
    },
    /// `count` entries whose last keys rise by one from the given keys.
    Run {
        cell: Cell,
        keys: Vec<Term>,
        count: Term,
        values: Table,
        earlier: Log,
    },
    /// Of one table, or else of all.
    Reset {
        cell: Option<Cell>,
        origin: Origin,
        earlier: Log,
    },
    Merge {
        selector: Term,
        arms: [Log; 2],
    },
}

/// Cloning is cheap, so a snapshot is a clone.
#[derive(Clone)]
pub struct World {
    logs: BTreeMap<Scope, Rc<Entry>>,
    valuation: Valuation,
}

impl World {
    pub(crate) fn new(valuation: Valuation) -> Self {
        Self {
            logs: BTreeMap::new(),
            valuation,
        }
    }

    fn log(&self, scope: Scope) -> Log {
        self.logs.get(&scope).cloned()
    }

    /// The facts must be those of this world's state or of a later one.
    pub fn read(&self, facts: &Facts, scope: Scope, cell: &Cell, keys: &[Term]) -> Term {
        self.read_over(facts, scope, cell, keys, &mut |origin| {
            self.unwritten(cell, keys, origin)
        })
    }

    pub(crate) fn unwritten(&self, cell: &Cell, keys: &[Term], origin: Origin) -> Term {
        match origin {
            Origin::Constant(value) => value,
            Origin::Unknown { epoch: 0 } => self.valuation.apply(cell, keys),
            Origin::Unknown { epoch } => {
                let havocked = Cell::new(format!("{}@{epoch}", cell.name()), cell.range().clone());
                self.valuation.apply(&havocked, keys)
            }
        }
    }

    pub(crate) fn read_over(
        &self,
        facts: &Facts,
        scope: Scope,
        cell: &Cell,
        keys: &[Term],
        unwritten: &mut dyn FnMut(Origin) -> Term,
    ) -> Term {
        Reader {
            facts,
            cell,
            keys,
            unwritten,
            merges: FxHashMap::default(),
        }
        .read(&self.log(scope))
    }

    pub(crate) fn write(&mut self, scope: Scope, cell: &Cell, keys: &[Term], value: Term) {
        let (cell, keys, earlier) = (cell.clone(), keys.to_vec(), self.log(scope));
        self.logs.insert(
            scope,
            Rc::new(Entry::Write {
                cell,
                keys,
                value,
                earlier,
            }),
        );
    }

    pub(crate) fn write_run(
        &mut self,
        scope: Scope,
        cell: &Cell,
        keys: &[Term],
        count: Term,
        values: Table,
    ) {
        let (cell, keys, earlier) = (cell.clone(), keys.to_vec(), self.log(scope));
        self.logs.insert(
            scope,
            Rc::new(Entry::Run {
                cell,
                keys,
                count,
                values,
                earlier,
            }),
        );
    }

    pub(crate) fn reset(&mut self, scope: Scope, cell: Option<&Cell>, origin: Origin) {
        let earlier = cell.and_then(|_| self.log(scope));
        self.logs.insert(
            scope,
            Rc::new(Entry::Reset {
                cell: cell.cloned(),
                origin,
                earlier,
            }),
        );
    }

    /// Keeps the writes to a scope, but lays them over another origin.
    pub(crate) fn rebase(&mut self, scope: Scope, origin: Origin) {
        fn rebased(
            log: &Log,
            base: &Rc<Entry>,
            done: &mut FxHashMap<*const Entry, Rc<Entry>>,
        ) -> Rc<Entry> {
            let Some(entry) = log else {
                return base.clone();
            };
            if let Some(known) = done.get(&Rc::as_ptr(entry)) {
                return known.clone();
            }
            let mut copy = Entry::clone(entry);
            match &mut copy {
                Entry::Reset { cell: None, .. } => return base.clone(),
                Entry::Merge { arms, .. } => {
                    *arms = arms.each_ref().map(|arm| Some(rebased(arm, base, done)))
                }
                Entry::Write { earlier, .. }
                | Entry::Run { earlier, .. }
                | Entry::Reset { earlier, .. } => *earlier = Some(rebased(earlier, base, done)),
            }
            done.entry(Rc::as_ptr(entry))
                .or_insert(Rc::new(copy))
                .clone()
        }
        let base = Rc::new(Entry::Reset {
            cell: None,
            origin,
            earlier: None,
        });
        self.logs.insert(
            scope,
            rebased(&self.log(scope), &base, &mut FxHashMap::default()),
        );
    }

    /// Sets every table of the scope to zero.
    pub fn clear(&mut self, scope: Scope) {
        self.reset(scope, None, Origin::Constant(Term::from(0)));
    }

    /// Sets every entry of one table.
    pub fn fill(&mut self, scope: Scope, cell: &Cell, value: Term) {
        self.reset(scope, Some(cell), Origin::Constant(value));
    }

    /// Takes one scope from another world.
    pub fn restore(&mut self, scope: Scope, snapshot: &World) {
        match snapshot.log(scope) {
            Some(log) => self.logs.insert(scope, log),
            None => self.logs.remove(&scope),
        };
    }

    /// Undoes everything since the snapshot, except for persistent ghosts.
    pub fn roll_back(&mut self, snapshot: &World) {
        let latest = std::mem::replace(self, snapshot.clone());
        self.restore(Scope::PersistentGhosts, &latest);
    }

    /// Whether the scope has visibly not changed between the two worlds.
    pub fn shares(&self, scope: Scope, other: &World) -> bool {
        self.logs.get(&scope).map(Rc::as_ptr) == other.logs.get(&scope).map(Rc::as_ptr)
    }

    /// `self` where the selector holds, else `other`.
    pub fn merge(&self, selector: Term, other: &World) -> World {
        let mut merged = self.clone();
        for &scope in self.logs.keys().chain(other.logs.keys()) {
            if !self.shares(scope, other) && merged.shares(scope, self) {
                let arms = [self.log(scope), other.log(scope)];
                merged
                    .logs
                    .insert(scope, Rc::new(Entry::Merge { selector, arms }));
            }
        }
        merged
    }

    /// Every entry that some execution has written, since the last havoc or clearing on its path.
    pub fn written(&self, scope: Scope) -> Vec<(Cell, Vec<Term>)> {
        let (mut pending, mut seen) = (vec![self.logs.get(&scope)], FxHashSet::default());
        let mut entries = Vec::new();
        while let Some(log) = pending.pop() {
            match log
                .filter(|entry| seen.insert(Rc::as_ptr(entry)))
                .map(Rc::as_ref)
            {
                None => {}
                Some(Entry::Merge { arms, .. }) => pending.extend(arms.iter().map(Option::as_ref)),
                Some(Entry::Reset { earlier, .. } | Entry::Run { earlier, .. }) => {
                    pending.push(earlier.as_ref())
                }
                Some(Entry::Write {
                    cell,
                    keys,
                    earlier,
                    ..
                }) => {
                    if !entries.iter().any(|(c, k)| c == cell && k == keys) {
                        entries.push((cell.clone(), keys.clone()));
                    }
                    pending.push(earlier.as_ref());
                }
            }
        }
        entries
    }

    /// Stands for all of a scope that [`Self::written`] does not list. It is sure to be equal in two
    /// worlds only if they went through the same havocs, clearings and bulk writes.
    pub(crate) fn remainder(&self, scope: Scope) -> Term {
        self.remainder_of(&self.log(scope), &mut FxHashMap::default())
    }

    fn remainder_of(&self, log: &Log, merges: &mut FxHashMap<*const Entry, Term>) -> Term {
        let mut after = |name: String, earlier: &Log| {
            let step = Cell::new(format!("rest after {name}"), Interval::unsigned(256));
            self.valuation
                .apply(&step, &[self.remainder_of(earlier, merges)])
        };
        let Some(entry) = log else {
            return Term::from(0);
        };
        match &**entry {
            Entry::Write { earlier, .. } => self.remainder_of(earlier, merges),
            Entry::Run { earlier, .. } => after(format!("{:p}", Rc::as_ptr(entry)), earlier),
            Entry::Reset {
                cell,
                origin,
                earlier,
            } => {
                let origin = match origin {
                    Origin::Unknown { epoch } => format!("havoc {epoch}"),
                    Origin::Constant(value) => value.id().to_string(),
                };
                after(
                    format!("{origin} of {}", cell.as_ref().map_or("all", Cell::name)),
                    earlier,
                )
            }
            Entry::Merge { selector, arms } => {
                merges.get(&Rc::as_ptr(entry)).copied().unwrap_or_else(|| {
                    let [a, b] = arms.each_ref().map(|arm| self.remainder_of(arm, merges));
                    *merges
                        .entry(Rc::as_ptr(entry))
                        .or_insert(selector.ite(a, b))
                })
            }
        }
    }
}

struct Reader<'a> {
    facts: &'a Facts,
    cell: &'a Cell,
    keys: &'a [Term],
    unwritten: &'a mut dyn FnMut(Origin) -> Term,
    merges: FxHashMap<*const Entry, Term>,
}

impl Reader<'_> {
    fn read(&mut self, mut log: &Log) -> Term {
        let mut aliases = Vec::new();
        let oldest = loop {
            let Some(entry) = log else {
                break (self.unwritten)(Origin::Unknown { epoch: 0 });
            };
            match &**entry {
                Entry::Write {
                    cell,
                    keys,
                    value,
                    earlier,
                } => {
                    if cell == self.cell {
                        let pairs = keys.iter().zip(self.keys).map(|(&a, &b)| a.equals(b));
                        let same = self.facts.decide(Term::all(pairs));
                        match same.as_bool() {
                            Some(true) => break *value,
                            Some(false) => {}
                            None => aliases.push((same, *value)),
                        }
                    }
                    log = earlier;
                }
                Entry::Run {
                    cell,
                    keys,
                    count,
                    values,
                    earlier,
                } => {
                    if cell == self.cell
                        && let Some((first, outer)) = keys.split_last()
                    {
                        let index = self.keys[outer.len()] - *first;
                        let pairs = outer.iter().zip(self.keys).map(|(&a, &b)| a.equals(b));
                        let inside = self.facts.decide(Term::all(
                            pairs.chain([Term::from(0).le(index), index.lt(*count)]),
                        ));
                        if !inside.is_false() {
                            aliases.push((inside, values(&mut self.facts.clone(), index)));
                        }
                    }
                    log = earlier;
                }
                Entry::Reset {
                    cell: Some(cell),
                    earlier,
                    ..
                } if cell != self.cell => log = earlier,
                Entry::Reset { origin, .. } => break (self.unwritten)(*origin),
                Entry::Merge {
                    selector,
                    arms: [a, b],
                } => {
                    if let Some(&known) = self.merges.get(&Rc::as_ptr(entry)) {
                        break known;
                    }
                    let value = selector.ite(self.read(a), self.read(b));
                    self.merges.insert(Rc::as_ptr(entry), value);
                    break value;
                }
            }
        };
        aliases
            .into_iter()
            .rev()
            .fold(oldest, |older, (same, value)| same.ite(value, older))
    }
}
