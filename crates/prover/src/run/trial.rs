//! One step of an induction, run once for all the invariants of a spec.

use proviso_cvl::Ty;
use proviso_evm::{Engine, abi};
use proviso_smt::Term;

use super::Run;
use super::fresh::message;
use super::path::{Exec, Flow};
use super::value::Value;
use crate::Suite;
use crate::units::Step;

/// An invariant is assumed under at most this many choices of its parameters.
const MAX_INSTANCES: usize = 9;

pub(crate) struct Trial {
    /// The step succeeds, and the axioms hold.
    pub given: Vec<Term>,
    /// For each invariant, what may be assumed of it and what must be shown.
    pub before: Vec<Term>,
    pub after: Vec<Term>,
}

/// `None` if no execution gets through the step.
pub(crate) fn trial(suite: &Suite, engine: &mut Engine, step: &Step) -> Option<Trial> {
    let mut run = Run::new(suite, engine, None);
    let (state, frame) = (run.first_state(engine), Vec::new());
    let mut trial = Exec::new(&mut run, engine, &frame, state)
        .trial(step)
        .ok()?;
    run.add_ghost_axioms(engine);
    trial.given.extend(run.conditions.axioms);
    Some(trial)
}

impl Exec<'_, '_> {
    fn trial(&mut self, step: &Step) -> Flow<Trial> {
        let indices = 0..self.run.suite.spec.invariants.len();
        let mut before = vec![Term::bool(true); indices.len()];
        let env = match step {
            Step::Method(method) => {
                let env = self.prepare(None, &[])?;
                let arguments = self.arguments(method, vec![Value::Calldata(0)])?;
                let mut keys = Vec::from_iter(method.input_types().into_iter().zip(arguments));
                let sender = message(&env, self.address(0)).caller;
                keys.insert(0, (Ty::Address, abi::Value::Word(sender)));
                for index in indices.clone() {
                    let instances = self.instances(index, &env, &keys)?.into_iter();
                    before[index] =
                        Term::all(instances.filter_map(|args| self.try_invariant(index, args)));
                }
                self.call_method(method, &env, vec![Value::Calldata(0)])?;
                env
            }
            _ => self.construct(None)?,
        };
        self.assume_ordinary(&env)?;
        let mut after = Vec::new();
        for index in indices {
            let own = self.instances(index, &env, &[])?.remove(0);
            after.push(self.try_invariant(index, own).unwrap_or(Term::bool(false)));
        }
        Ok(Trial {
            given: vec![self.path.state.reach()],
            before,
            after,
        })
    }

    /// The invariant's own parameters, and then those with `keys` in their places. Parameters of
    /// one name and type are the same in all invariants, so that these can lean on each other.
    fn instances(
        &mut self,
        index: usize,
        env: &abi::Value,
        keys: &[(Ty, abi::Value)],
    ) -> Flow<Vec<Vec<Value>>> {
        let invariant = &self.run.suite.spec.invariants[index];
        let mut instances = vec![Vec::new()];
        for parameter in &invariant.frame[..invariant.params] {
            let mut values = vec![match parameter.ty == Ty::env() {
                true => env.clone(),
                false => self.shared(&parameter.name, &parameter.ty)?,
            }];
            let fitting = keys.iter().filter(|(ty, _)| *ty == parameter.ty);
            values.extend(fitting.map(|(_, key)| key.clone()));
            let extended = instances.iter().flat_map(|earlier| {
                let with =
                    |value: &abi::Value| [earlier, &[Value::Data(value.clone())][..]].concat();
                values.iter().map(with).collect::<Vec<_>>()
            });
            instances = extended.take(MAX_INSTANCES).collect();
        }
        Ok(instances)
    }

    /// One that cannot be evaluated does not cost the others their trial.
    fn try_invariant(&mut self, index: usize, args: Vec<Value>) -> Option<Term> {
        let path = self.path.clone();
        let holds = self.invariant_holds(index, args).ok();
        if holds.is_none() {
            self.path = path;
        }
        holds
    }
}
