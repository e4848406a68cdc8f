//! Direct storage access, links, and comparing snapshots.

use alloy_primitives::U256;
use proviso_cvl::Ty;
use proviso_cvl::typed::{Basis, Expr, Ghost, Place, Step};
use proviso_evm::{AccountId, Cell, Engine, GapKind, Scope, State, World, abi};
use proviso_project::StorageKind;
use proviso_smt::Term;

use super::Run;
use super::ghosts::{ghost_in, same_ghosts};
use super::path::{Exec, Flow};
use super::value::range;
use crate::scene::{Link, LinkTarget, LinkedField};

/// An index past the end of a fixed-size array names no storage. It reads and writes a table of its
/// own, so that two reads agree and nothing real is touched.
struct Located {
    place: proviso_evm::Place,
    in_bounds: Term,
    beyond: Cell,
    keys: Vec<Term>,
}

impl Exec<'_, '_> {
    fn locate(&mut self, place: &Place<Expr>, ty: &Ty) -> Flow<Located> {
        let mut found = self
            .engine
            .variable(AccountId(place.contract), &place.variable);
        let (mut name, mut keys, mut in_bounds) = (
            format!("beyond {}.{}", place.contract, place.variable),
            Vec::new(),
            Term::bool(true),
        );
        for step in &place.steps {
            let key = step
                .key()
                .map(|key| self.eval(key))
                .transpose()?
                .map(super::value::Value::data);
            let state = &mut self.path.state;
            found = found.and_then(|outer| match (step, key) {
                (Step::Member(member), _) => {
                    name += &format!(".{member}");
                    outer.member(&mut state.facts, member)
                }
                (_, Some(abi::Value::Bytes(bytes))) => outer
                    .entry_by_bytes(self.engine, state, &bytes)
                    .inspect(|entry| keys.push(entry.slot)),
                (_, Some(key)) => {
                    let key = key.as_word()?;
                    if let StorageKind::FixedArray { length, .. } = outer.ty()?.kind {
                        in_bounds = in_bounds.and(state.facts.decide(key.lt(Term::word(length))));
                    }
                    keys.push(key);
                    outer.entry(&mut state.facts, key)
                }
                (_, None) => {
                    name += ".length";
                    outer.length()
                }
            });
        }
        let Some(found) = found else {
            return self.unsupported(format!("this access to `{}`", place.variable));
        };
        self.engine.preferences.push(in_bounds);
        Ok(Located {
            place: found,
            in_bounds,
            beyond: Cell::new(name, range(ty)),
            keys,
        })
    }

    pub fn read_storage(&mut self, place: &Place<Expr>, ty: &Ty) -> Flow<Term> {
        let Located {
            place,
            in_bounds,
            beyond,
            keys,
        } = self.locate(place, ty)?;
        let stored = self
            .engine
            .read_place(&mut self.path.state, &place)
            .or_else(|what| self.unsupported(what))?;
        let value = if in_bounds.is_true() {
            stored
        } else {
            in_bounds.ite(stored, self.state().read(Scope::Ghosts, &beyond, &keys))
        };
        // Solidity never stores an enum out of range, and the spec's type says the same.
        if matches!(ty, Ty::Enum(_)) && self.run.quantified == 0 {
            self.assume(value.is_within(&range(ty)))?;
        }
        Ok(value)
    }

    pub fn write_storage(&mut self, place: &Place<Expr>, ty: &Ty, value: Term) -> Flow {
        let Located {
            place,
            in_bounds,
            beyond,
            keys,
        } = self.locate(place, ty)?;
        if !in_bounds.is_true() {
            self.state().write(Scope::Ghosts, &beyond, &keys, value);
        }
        self.engine
            .write_place(&mut self.path.state, &place, value)
            .or_else(|what| self.unsupported(what))
    }

    pub fn same_storage(&mut self, left: &World, right: &World, basis: Basis) -> Flow<Term> {
        let suite = self.run.suite;
        let scope = match basis {
            Basis::Contract(contract) => Scope::Storage(AccountId(contract)),
            Basis::Balances => Scope::Balances,
            Basis::Ghost(_) if same_ghosts(left, right) => return Ok(Term::bool(true)),
            Basis::Ghost(ghost) => {
                return self.same_entries([left, right], &suite.spec.ghosts[ghost], Vec::new());
            }
            Basis::Everything => {
                let ghosts = (0..suite.spec.ghosts.len())
                    .filter(|ghost| !suite.spec.ghosts[*ghost].persistent)
                    .map(Basis::Ghost);
                let parts = (0..suite.scene.deployed.len())
                    .map(Basis::Contract)
                    .chain([Basis::Balances])
                    .chain(ghosts);
                return Ok(Term::all(
                    parts
                        .map(|part| self.same_storage(left, right, part))
                        .collect::<Flow<Vec<_>>>()?,
                ));
            }
        };
        Ok(self
            .engine
            .same_contents(&mut self.path.state, scope, left, right))
    }

    /// Whether all entries whose keys start with `keys` agree.
    fn same_entries(&mut self, worlds: [&World; 2], ghost: &Ghost, keys: Vec<Term>) -> Flow<Term> {
        let Some(ty) = ghost.keys.get(keys.len()) else {
            let [left, right] =
                worlds.map(|world| ghost_in(world, &self.path.state.facts, ghost, &keys));
            return Ok(left.equals(right));
        };
        let ty = if ty.is_scalar() { ty } else { &Ty::Uint(256) };
        self.for_all(ty, |exec, key| {
            exec.same_entries(worlds, ghost, [keys, vec![key]].concat())
        })
    }
}

pub(super) fn link_target(engine: &Engine, link: &Link) -> Term {
    match link.target {
        LinkTarget::Contract(contract) => engine.account(AccountId(contract)).address,
        LinkTarget::Number(number) => Term::word(number),
    }
}

impl Run<'_> {
    /// Puts each linked address in its place. `before` sees the value that was there.
    pub fn apply_links(
        &self,
        engine: &mut Engine,
        state: &mut State,
        applies: impl Fn(&Link) -> bool,
        before: impl Fn(&mut State, Term, Term),
    ) {
        for link in self.suite.scene.links.iter().filter(|link| applies(link)) {
            engine.assumes(&link.text);
            let (account, target) = (AccountId(link.contract), link_target(engine, link));
            let place = match &link.field {
                LinkedField::Variable(name) => engine.variable(account, name),
                LinkedField::Slot(slot) => {
                    Some(engine.raw_slot(Scope::Storage(account), Term::word(U256::from(*slot))))
                }
                LinkedField::Member(_) => None,
                LinkedField::Immutable(index) => {
                    let old = engine.immutable(state, account, *index);
                    before(state, old, target);
                    engine.set_immutable(state, account, *index, target);
                    None
                }
            };
            let Some(place) = place else { continue };
            let written = engine.read_place(state, &place).and_then(|old| {
                before(state, old, target);
                engine.write_place(state, &place, target)
            });
            if let Err(what) = written {
                engine.gap(state, GapKind::Unsupported, what);
            }
        }
    }
}
