//! Whole rules, and the steps of an invariant's induction.

use std::mem::replace;
use std::sync::Arc;

use proviso_cvl::typed::{BuiltinRule, Frame, Invariant, Preserved, PreservedStep, Rule, StmtKind};
use proviso_cvl::{Method, Ty};
use proviso_evm::{AccountId, Engine, Message, Scope, State, abi};
use proviso_smt::Term;

use super::fresh::message;
use super::path::{Ended, Exec, Flow};
use super::value::{Value, truth};
use super::{Context, Run};
use crate::scene::number;
use crate::units::{Step, Task};

/// Examples put the contracts at this address and those after it.
const FIRST_ADDRESS: usize = 0xc0de_0000;

impl<'s> Run<'s> {
    pub(super) fn property(&mut self, engine: &mut Engine, task: &Task) {
        let (spec, state) = (&self.suite.spec, self.first_state(engine));
        let frame = match *task {
            Task::Rule(index, _) | Task::Empty(index) => &spec.rules[index].frame,
            Task::Invariant(index, _) => &spec.invariants[index].frame,
        };
        let mut exec = Exec::new(self, engine, frame, state);
        let finished = match (exec.run.unreported_hook(), task) {
            (Some(hook), _) => exec.unsupported(hook),
            (_, Task::Rule(index, methods)) => exec.rule(&spec.rules[*index], methods),
            (_, Task::Invariant(index, step)) => exec.induction_step(*index, step),
            (_, Task::Empty(_)) => Err(Ended),
        };
        if finished.is_ok() {
            exec.run.conditions.end = exec.path.state.reach();
        }
        self.add_strong_axioms(engine);
        self.add_ghost_axioms(engine);
    }

    pub(super) fn first_state(&mut self, engine: &mut Engine) -> State {
        let (scene, mut state) = (&self.suite.scene, self.root.clone());
        for account in engine.account_ids() {
            let account_of = engine.account(account);
            let fixed = scene
                .conf
                .address
                .iter()
                .find(|(name, _)| *name == account_of.name)
                .and_then(|(_, address)| number(address));
            match fixed {
                Some(address) => _ = state.assume(account_of.address.equals(Term::word(address))),
                None => self.conditions.preferences.push(
                    account_of
                        .address
                        .equals(Term::from(FIRST_ADDRESS + account.0)),
                ),
            }
        }
        for contract in scene.returning_own_code() {
            engine.assumes(format!(
                "{contract} is deployed with the code that it was compiled to, although its constructor can return other code"
            ));
        }
        for pair in scene.shared_immutables() {
            engine.assumes(
                "an extension's immutables equal their namesakes in the contract that it extends",
            );
            let [own, other] =
                pair.map(|(account, index)| engine.immutable(&mut state, account, index));
            state.assume(own.equals(other));
        }
        // Deploying there would take a preimage of Keccak.
        let code_at_zero = state.code_size(Term::from(0));
        state.assume(code_at_zero.equals(Term::from(0)));
        self.apply_links(engine, &mut state, |_| true, |_, _, _| {});
        self.ghosts_are_arbitrary(&state, true);
        self.start = Some(state.world.clone());
        self.conditions.start = state.reach();
        state
    }

    /// Adds that, if the state is reached, the condition can be evaluated there and holds.
    pub(super) fn add_axiom(
        &mut self,
        engine: &mut Engine,
        state: &State,
        frame: &Frame,
        condition: impl FnOnce(&mut Exec<'_, 's>) -> Flow<Term>,
    ) {
        let gaps = engine.gaps.len();
        let mut exec = Exec::new(self, engine, frame, state.clone());
        let holds = exec
            .in_context(Context::Other, condition)
            .map_or(Term::bool(false), |holds| {
                exec.path.state.reach().and(holds)
            });
        // An execution that became a gap must stay reachable.
        let unexplored = Term::any(
            engine.gaps[gaps..]
                .iter()
                .map(|gap| gap.reach)
                .filter(|_| !engine.is_replay()),
        );
        self.conditions
            .axioms
            .push(state.reach().implies(holds.or(unexplored)));
    }

    /// A required strong invariant also holds whenever unknown code has just run.
    fn add_strong_axioms(&mut self, engine: &mut Engine) {
        let states = std::mem::take(&mut self.after_unknown_code);
        for (index, args, reach) in std::mem::take(&mut self.required_strong) {
            for state in states.iter().filter_map(|state| state.assuming(reach)) {
                self.add_axiom(engine, &state, &Vec::new(), |exec| {
                    exec.invariant_holds(index, args.clone())
                });
            }
        }
    }

    /// A strong invariant must hold whenever control passes to unknown code.
    pub(super) fn before_unknown_code(&mut self, engine: &mut Engine, state: &mut State) -> Flow {
        self.before_unknown_code.push(state.clone());
        self.with_strong(
            engine,
            state,
            Some("it does not hold when unknown code is called"),
        )
    }

    /// Delegated code can write anything, so there the invariant is to be proved and not assumed.
    pub(super) fn after_unknown_code(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        delegated: bool,
    ) {
        if self
            .with_strong(
                engine,
                state,
                delegated.then_some("delegated code can break it"),
            )
            .is_err()
        {
            state.assume(Term::bool(false));
        }
        if !delegated {
            self.after_unknown_code.push(state.clone());
        }
    }

    /// Asserts the strong invariant under proof with this message, or with none assumes it.
    fn with_strong(
        &mut self,
        engine: &mut Engine,
        state: &mut State,
        assertion: Option<&str>,
    ) -> Flow {
        let Some((index, args)) = self.strong.take() else {
            return Ok(());
        };
        let invariant = &self.suite.spec.invariants[index];
        let mut exec = Exec::new(self, engine, &invariant.frame, state.clone());
        args.iter()
            .enumerate()
            .for_each(|(slot, value)| exec.set(slot, value.clone()));
        let result = exec
            .invariant_holds(index, args.clone())
            .and_then(|holds| match assertion {
                Some(_) => exec.assert(holds, invariant.condition.span, assertion),
                None => exec.assume(holds),
            });
        *state = exec.path.state;
        self.strong = Some((index, args));
        result
    }
}

impl Exec<'_, '_> {
    fn rule(&mut self, rule: &Rule, methods: &[Arc<Method>]) -> Flow {
        for (variable, method) in rule.methods.iter().zip(methods) {
            self.set(variable.slot, Value::Method(method.clone()));
        }
        self.history()?;
        // These count even if no execution gets to them.
        for stmt in &rule.body {
            match stmt.kind {
                StmtKind::Satisfy(..) => self
                    .run
                    .conditions
                    .add_witness(Term::bool(false), stmt.span),
                StmtKind::Assert(..) => self.run.conditions.needs_proof = true,
                _ => {}
            }
        }
        self.run.builtin = rule.builtin;
        if rule.builtin == Some(BuiltinRule::Sanity) {
            self.run
                .conditions
                .add_witness(Term::bool(false), rule.about.span);
        }
        rule.builtin.map_or(Ok(()), |builtin| {
            self.before_builtin(builtin, &rule.about.name)
        })?;
        self.block(&rule.body)?;
        match rule.builtin {
            Some(BuiltinRule::Sanity) => self.satisfy(Term::bool(true), rule.about.span),
            Some(BuiltinRule::ViewReentrancy) => self.check_views(rule.about.span)?,
            _ => {}
        }
        Ok(())
    }

    pub(super) fn invariant_holds(&mut self, index: usize, args: Vec<Value>) -> Flow<Term> {
        let invariant = &self.run.suite.spec.invariants[index];
        // Where the condition reverts it says nothing, and the revert is not the caller's.
        let outer = self.reverted.take();
        let holds = self.in_context(Context::Other, |exec| {
            exec.activate(&invariant.frame, args, |inner| {
                inner.eval(&invariant.condition)
            })
        });
        self.reverted = outer;
        Ok(truth(holds?.word()))
    }

    /// An invariant holds between transactions, so it is assumed of the state that the run began in.
    pub fn require_invariant(&mut self, index: usize, args: Vec<Value>) -> Flow {
        let Some(start) = self.run.start.clone() else {
            return Ok(());
        };
        let invariant = &self.run.suite.spec.invariants[index];
        self.run
            .conditions
            .depends_on
            .insert(invariant.about.name.clone());
        if invariant.strong {
            self.run
                .required_strong
                .push((index, args.clone(), self.path.state.reach()));
        }
        let (now, strong) = (
            replace(&mut self.state().world, start),
            self.run.strong.take(),
        );
        let holds = self.invariant_holds(index, args);
        (self.path.state.world, self.run.strong) = (now, strong);
        self.assume(holds?)
    }

    fn induction_step(&mut self, index: usize, step: &Step) -> Flow {
        let invariant = &self.run.suite.spec.invariants[index];
        self.note_filtered_methods(invariant);
        if let Step::Method(_) | Step::ResetTransient = step {
            self.history()?;
        }
        (0..invariant.params).try_for_each(|slot| self.declare(slot))?;
        let args: Vec<Value> = self.path.locals[..invariant.params]
            .iter()
            .flatten()
            .cloned()
            .collect();
        if let Step::Method(_) | Step::ResetTransient = step {
            let hypothesis = self.invariant_holds(index, args.clone())?;
            self.assume(hypothesis)?;
        }
        let block = |wanted: PreservedStep| {
            invariant
                .preserved
                .iter()
                .find(|block| block.step == wanted)
        };
        match step {
            Step::Unassumed => {}
            Step::Constructor => _ = self.construct(block(PreservedStep::Constructor))?,
            Step::ResetTransient => {
                self.prepare(block(PreservedStep::TransactionBoundary), &[])?;
                self.end_transaction();
            }
            Step::Method(method) => {
                let exact = |contract| {
                    block(PreservedStep::Method {
                        contract,
                        selector: method.selector,
                    })
                };
                let fallback = || block(PreservedStep::Fallback).filter(|_| method.is_fallback());
                let block = exact(Some(method.contract))
                    .or(exact(None))
                    .or_else(fallback)
                    .or(block(PreservedStep::Generic));
                let arguments = self.arguments(method, vec![Value::Calldata(0)])?;
                let env = self.prepare(block, &arguments)?;
                self.run.strong = invariant.strong.then(|| (index, args.clone()));
                let called = self.call_method(method, &env, vec![Value::Calldata(0)]);
                self.run.strong = None;
                called?;
            }
        }
        // The induction hypothesis is not a dependency.
        self.run.conditions.depends_on.remove(&invariant.about.name);
        let holds = self.invariant_holds(index, args)?;
        self.assert(holds, invariant.condition.span, None)
    }

    fn note_filtered_methods(&mut self, invariant: &Invariant) {
        let suite = self.run.suite;
        let Some(Ok([all, kept])) = invariant
            .filter
            .as_ref()
            .map(|_| suite.invariant_methods(invariant))
        else {
            return;
        };
        let skipped: Vec<String> = all
            .iter()
            .filter(|method| !kept.contains(method))
            .map(|method| suite.scene.label(method))
            .collect();
        if !skipped.is_empty() {
            self.engine.assumes(format!(
                "{} is preserved by the methods that its filter skips: {}",
                invariant.about.name,
                skipped.join(", ")
            ));
        }
    }

    /// Runs a `preserved` block, and gives the environment of the step.
    pub(super) fn prepare(
        &mut self,
        block: Option<&Preserved>,
        arguments: &[abi::Value],
    ) -> Flow<abi::Value> {
        let env = self.fresh("e", &Ty::env())?;
        self.note_input(&env, &Ty::env());
        if let Some(block) = block {
            block
                .env
                .iter()
                .for_each(|slot| self.set(*slot, env.clone()));
            block
                .args
                .iter()
                .zip(arguments)
                .for_each(|(slot, value)| self.set(*slot, Value::Data(value.clone())));
            self.in_context(Context::Preserved, |exec| exec.block(&block.body))?;
        }
        Ok(env.data())
    }

    /// Deploys the main contract, and gives the environment of that step.
    pub(super) fn construct(&mut self, block: Option<&Preserved>) -> Flow<abi::Value> {
        const MAIN: AccountId = AccountId(0);
        self.run.start = None;
        self.initialise_ghosts()?;
        let all_zeroed = self.run.suite.scene.conf.all_contracts_zeroed;
        for account in self
            .engine
            .account_ids()
            .filter(|account| all_zeroed || *account == MAIN)
        {
            self.state().world.clear(Scope::Storage(account));
        }
        self.run.apply_links(
            self.engine,
            &mut self.path.state,
            |link| link.contract != 0,
            |_, _, _| {},
        );
        self.end_transaction();
        let constructor = self.run.suite.scene.constructor();
        let calldata = self.fresh("arguments", &Ty::CalldataArg)?;
        let arguments = self.arguments(&constructor, vec![calldata])?;
        let env = self.prepare(block, &[])?;
        self.before_deployment(&env)?;
        let types = self.abi_types(&constructor.input_types())?;
        let message = Message {
            data: self.engine.encode(&mut self.path.state, &types, &arguments),
            ..message(&env, self.address(0))
        };
        self.run
            .log_constructor(self.engine, &constructor, &arguments, &message);
        let reverts = self.reverts();
        self.run.constructing = true;
        self.run.frames.push((MAIN, None, message.clone()));
        let outcome =
            self.engine
                .deploy(self.run, self.path.state.clone(), MAIN, &message, reverts);
        self.run.frames.pop();
        self.run.constructing = false;
        self.continue_after(outcome)?;
        // The constructor either sets a linked field as the conf says, or leaves that for later.
        let agrees = |state: &mut State, old: Term, target: Term| {
            _ = state.assume(old.equals(target).or(old.equals(Term::from(0))))
        };
        self.run.apply_links(
            self.engine,
            &mut self.path.state,
            |link| link.contract == 0,
            agrees,
        );
        self.assume(Term::bool(true)).map(|()| env)
    }
}
