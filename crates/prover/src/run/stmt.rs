//! Statements.

use proviso_cvl::Span;
use proviso_cvl::typed::{Expr, Stmt, StmtKind, Target};
use proviso_evm::{AccountId, GapKind, Scope};
use proviso_smt::Term;

use super::path::{Ended, Exec, Flow};
use super::value::Value;
use super::{Claim, Context};

impl Exec<'_, '_> {
    pub fn block(&mut self, body: &[Stmt]) -> Flow<Value> {
        body.iter().try_for_each(|stmt| self.statement(stmt))?;
        Ok(Value::VOID)
    }

    fn statement(&mut self, stmt: &Stmt) -> Flow {
        if (self.engine.settings.should_stop)() {
            self.engine
                .gap(&self.path.state, GapKind::Stopped, "time ran out");
            return Err(Ended);
        }
        match &stmt.kind {
            // A method variable is set before the rule starts.
            StmtKind::Declare(slot)
                if matches!(self.path.locals[*slot], Some(Value::Method(_))) =>
            {
                Ok(())
            }
            StmtKind::Declare(slot) => self.declare(*slot),
            StmtKind::Assign(targets, value) => {
                let values = self.eval(value)?.into_results();
                targets
                    .iter()
                    .zip(values)
                    .try_for_each(|(target, value)| self.assign(target, value, stmt.span))
            }
            StmtKind::Require(condition, reason) => self.require(condition, reason.as_deref()),
            StmtKind::Assert(condition, message) => {
                let condition = self.condition(condition)?;
                self.assert(condition, stmt.span, message.as_deref())
            }
            StmtKind::Satisfy(condition, _) => self
                .condition(condition)
                .map(|condition| self.satisfy(condition, stmt.span)),
            StmtKind::RequireInvariant(invariant, args) => {
                let args = self.eval_all(args)?;
                self.require_invariant(*invariant, args)
            }
            StmtKind::Havoc(targets, assuming) => self.havoc(targets, assuming.as_ref(), stmt.span),
            StmtKind::ResetStorage(only) => {
                let all = 0..self.run.suite.scene.deployed.len();
                for contract in only.map_or(all, |contract| contract..contract + 1) {
                    self.state()
                        .world
                        .clear(Scope::Storage(AccountId(contract)));
                }
                Ok(())
            }
            StmtKind::If(condition, then, otherwise) => {
                let condition = self.condition(condition)?;
                self.branch(condition, |exec, holds| {
                    exec.block(if holds { then } else { otherwise })
                })
                .map(drop)
            }
            StmtKind::Return(value) => {
                let value = self.eval(value)?;
                self.returned.push((self.path.clone(), value));
                Err(Ended)
            }
            StmtKind::Revert => {
                self.revert(self.path.state.clone());
                Err(Ended)
            }
        }
    }

    pub fn declare(&mut self, slot: usize) -> Flow {
        let variable = &self.frame[slot];
        let value = self.fresh(&variable.name, &variable.ty)?;
        if self.run.context == Context::Rule {
            self.note_input(&value, &variable.ty);
        }
        self.set(slot, value);
        Ok(())
    }

    fn require(&mut self, condition: &Expr, reason: Option<&str>) -> Flow {
        // A rule's requirements are part of what it states, but an invariant does not show its own.
        match (self.run.context, reason) {
            (Context::Rule | Context::Preserved, Some(reason)) => self.engine.assumes(reason),
            (Context::Preserved, None) => self
                .engine
                .assumes(self.run.suite.sources.excerpt(condition.span)),
            _ => {}
        }
        let condition = self.condition(condition)?;
        self.assume(condition)
    }

    /// It narrows later `satisfy` statements, and never an assertion.
    pub fn satisfy(&mut self, condition: Term, span: Span) {
        let reach = self.path.state.reach();
        let met = Term::all([reach, condition, self.run.satisfied]);
        if !self.run.suite.scene.conf.independent_satisfy {
            self.run.satisfied = self.run.satisfied.and(reach.implies(condition));
        }
        if met.is_true() {
            self.record_witness(span);
        }
        self.run.conditions.add_witness(met, span);
    }

    fn assign(&mut self, target: &Target, value: Value, span: Span) -> Flow {
        match target {
            Target::Discard => {}
            Target::Local(slot) => self.set(*slot, value),
            Target::Ghost(ghost, keys) => {
                let keys = self.ghost_keys(keys)?;
                self.write_ghost(*ghost, &keys, value.word(), span)?;
            }
            Target::Storage(place, ty) => self.write_storage(place, ty, value.word())?,
        }
        Ok(())
    }

    fn havoc(&mut self, targets: &[Target], assuming: Option<&Expr>, span: Span) -> Flow {
        let before = (self.path.state.world.clone(), self.path.locals.clone());
        for target in targets {
            let ghosts = &self.run.suite.spec.ghosts;
            let (name, ty) = match target {
                Target::Ghost(ghost, keys) if keys.is_empty() => {
                    self.havoc_ghost(*ghost);
                    continue;
                }
                Target::Ghost(ghost, _) => (ghosts[*ghost].name.as_str(), &ghosts[*ghost].value),
                Target::Local(slot) => (self.frame[*slot].name.as_str(), &self.frame[*slot].ty),
                Target::Storage(place, ty) => (place.variable.as_str(), ty),
                Target::Discard => continue,
            };
            let value = self.fresh(name, ty)?;
            self.assign(target, value, span)?;
        }
        let Some(condition) = assuming else {
            return Ok(());
        };
        self.before_havoc = Some(before);
        let condition = self.condition(condition)?;
        self.assume(condition)
    }
}

impl super::Conditions {
    /// One statement may be reached several times, and any of those will do.
    pub(super) fn add_witness(&mut self, condition: Term, span: Span) {
        match self
            .witnesses
            .iter_mut()
            .find(|claim| (claim.span.file, claim.span.start) == (span.file, span.start))
        {
            Some(claim) => claim.condition = claim.condition.or(condition),
            None => self.witnesses.push(Claim { condition, span }),
        }
    }
}
