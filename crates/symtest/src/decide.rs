//! From a run to a verdict.

use std::sync::Arc;
use std::time::{Duration, Instant};

use proviso_evm::abi::DynSolType;
use proviso_evm::{Engine, LeftOut, Settings, deepen};
use proviso_smt::{Answer, Facts, GaveUp, Model, Session, Solver, Term};
use proviso_verdict::{
    Call, Counterexample, Failure, NamedValue, Outcome, PropertyResult, Reason, Replay,
    StorageValue,
};
use proviso_work::progress::Stage;
use proviso_work::{Cache, Deadline, Key, KeyBuilder, run_units};

use crate::arguments::{LENGTH_OF, parameter_types};
use crate::flags::Lengths;
use crate::invariants::FALLBACK;
use crate::run::{DEFAULT_SENDER, Run, Transaction, address_term};
use crate::{Test, Tests, forge_test};

/// The loop bounds tried in turn when the user has set none.
const BOUNDS: [usize; 4] = [2, 7, 33, 260];
/// How long the larger bounds may take in all.
const DEEPENING_BUDGET: Duration = Duration::from_secs(2);
/// A query with more terms than this is split without being tried whole.
const SMALL_QUERY: usize = 300;
/// A test often builds other calldata on each of many branches, and only then makes the call.
const OUTER_PATHS: usize = 16;
const REPLAY_BUDGET: Duration = Duration::from_secs(5);

/// A result and, if it is a refutation that forge can repeat, the source of that test.
pub type Decided = (PropertyResult, Option<String>);

/// An `Err` settles the test, one way or the other.
type Settled<T> = Result<T, Box<Outcome>>;

fn abstain<T>(reason: Reason, detail: impl Into<String>) -> Settled<T> {
    Err(Outcome::abstain(reason, detail).into())
}

impl Tests {
    /// Covers each test, its code and its options, so that the shards of one run agree on it.
    pub fn plan(&self) -> Key {
        let keys = self.tests.iter().map(|test| test.key().to_string());
        keys.fold(KeyBuilder::new("symbolic tests"), KeyBuilder::part)
            .finish()
    }

    /// The results, in the order of the tests.
    pub fn prove(
        &self,
        solver: &Solver,
        timeout: Duration,
        jobs: usize,
        cache: &Cache,
    ) -> Vec<Decided> {
        let stage = Stage::start("Proving tests", self.tests.len());
        let results = run_units(&self.tests, jobs, |test| {
            let started = Instant::now();
            stage.working_on(&test.function.name);
            let key = test.key();
            let (result, source) = match cache.get::<Decided>(key) {
                Some((result, source)) => (
                    PropertyResult {
                        cached: true,
                        ..result
                    },
                    source,
                ),
                None => {
                    let contract = test.program.contract.qualified_name();
                    let subject = KeyBuilder::new("symbolic test")
                        .part(contract)
                        .part(test.function.signature());
                    test.decide(
                        &solver.remembering(cache, subject),
                        Deadline::after(timeout),
                    )
                }
            };
            if !result.cached && result.outcome.reason().is_none() {
                cache.put(key, &(&result, &source));
            }
            stage.step();
            (
                PropertyResult {
                    seconds: started.elapsed().as_secs_f64(),
                    ..result
                },
                source,
            )
        });
        let crashed = |test: &Test, error: String| {
            let reason = if error.contains(proviso_smt::TOO_MANY_TERMS) {
                Reason::Memory
            } else {
                Reason::Unsupported
            };
            (test.result(Outcome::abstain(reason, error)), None)
        };
        self.tests
            .iter()
            .zip(results)
            .map(|(test, result)| result.unwrap_or_else(|error| crashed(test, error.to_string())))
            .collect()
    }
}

impl Test {
    fn key(&self) -> Key {
        let contract = &self.program.contract;
        let about = format!(
            "{}:{} {} {:?}",
            contract.source,
            contract.name,
            self.function.signature(),
            self.source
        );
        self.scene
            .key
            .clone()
            .part(about)
            .part(format!("{:?}", (&self.flags, &self.set_up_flags)))
            .finish()
    }

    fn result(&self, outcome: Outcome) -> PropertyResult {
        let contract = &self.program.contract;
        let is_overloaded = contract
            .abi
            .function(&self.function.name)
            .is_some_and(|all| all.len() > 1);
        let method =
            is_overloaded.then(|| format!("{}.{}", contract.name, self.function.signature()));
        let result = PropertyResult::new(
            &contract.name,
            &self.function.name,
            method,
            advised(outcome),
        );
        PropertyResult {
            suite: Some(contract.source.clone()),
            source: Some(self.source.clone()),
            ..result
        }
    }

    fn decide(&self, solver: &Solver, deadline: Deadline) -> Decided {
        let decided = self
            .refuted_by_short_data(solver, deadline)
            .unwrap_or_else(|| {
                deepen(
                    self.at_bound(solver, deadline, BOUNDS[0]),
                    |(result, _)| &result.outcome,
                    BOUNDS[1..].iter().copied(),
                    (deadline, DEEPENING_BUDGET),
                    |bound, deadline| self.at_bound(solver, deadline, bound),
                )
            });
        match decided {
            (result, _) if self.flags.expect_failure => {
                let outcome = inverted(result.outcome);
                (PropertyResult { outcome, ..result }, None)
            }
            decided => decided,
        }
    }

    /// Arguments of any length are costly, and most failures need only short ones.
    fn refuted_by_short_data(&self, solver: &Solver, deadline: Deadline) -> Option<Decided> {
        let types = parameter_types(&self.function)?;
        let flags = &self.flags;
        let is_bounded =
            flags.default_array_lengths.is_some() && flags.default_bytes_lengths.is_some();
        if is_bounded || !types.iter().any(DynSolType::is_dynamic) {
            return None;
        }
        let mut short = self.clone();
        short
            .flags
            .default_array_lengths
            .get_or_insert(Lengths(vec![0, 1, 2]));
        short
            .flags
            .default_bytes_lengths
            .get_or_insert(Lengths(vec![0, 1, 65]));
        let deadline = deadline.within(deadline.remaining() / 8);
        let (mut result, source) =
            proviso_work::isolate(|| short.at_bound(solver, deadline, BOUNDS[0])).ok()?;
        result.outcome.counterexample()?;
        result
            .assumptions
            .retain(|assumption| !assumption.starts_with(LENGTH_OF));
        Some((result, source))
    }

    fn at_bound(&self, solver: &Solver, deadline: Deadline, bound: usize) -> Decided {
        proviso_smt::scope(|| {
            let mut engine = Engine::new(Settings {
                should_stop: Arc::new(move || deadline.expired()),
                outer_paths: OUTER_PATHS,
                splits_replies: true,
                ..Settings::default()
            });
            let run = Run::execute(self, &mut engine, bound);
            let mut attempt = Attempt {
                run,
                engine,
                bound,
                session: solver.session(deadline),
                forge_test: None,
            };
            let outcome = attempt
                .settle()
                .map_or_else(|outcome| *outcome, |()| Outcome::verified());
            let named = |assumption: String| assumption.replace("(optimistic_loop)", "(--loop)");
            let assumptions = attempt.engine.assumptions.into_iter().map(named).collect();
            (
                PropertyResult {
                    assumptions,
                    ..self.result(outcome)
                },
                attempt.forge_test,
            )
        })
    }
}

/// The usual advice speaks of confs and summaries, which a test does not have.
fn advised(mut outcome: Outcome) -> Outcome {
    if let Outcome::Abstain {
        reason, next_step, ..
    } = &mut outcome
    {
        *next_step = match reason {
            Reason::LoopBound => {
                "Accept a bound with --loop or --invariant-depth, or assume one in the test."
            }
            Reason::Timeout | Reason::Memory => {
                "Raise --timeout, split the test, or set lengths with --array-lengths."
            }
            Reason::NotReplayed => {
                "Set lengths with --array-lengths, or fix the keys and hashed data in the test."
            }
            Reason::Unsupported => "Rewrite the part that is named.",
            other => other.next_step(),
        }
        .into();
    }
    outcome
}

/// For a test that is expected to fail. An abstention stays one.
fn inverted(outcome: Outcome) -> Outcome {
    match outcome {
        Outcome::Verified { .. } => Outcome::unsatisfiable(),
        Outcome::Refuted { counterexample } => Outcome::Verified {
            witness: counterexample,
        },
        abstention => abstention,
    }
}

struct Attempt<'a> {
    run: Run<'a>,
    engine: Engine,
    bound: usize,
    session: Session,
    forge_test: Option<String>,
}

impl Attempt<'_> {
    /// Succeeds only when no failure and no gap can be reached, and the end can.
    fn settle(&mut self) -> Settled<()> {
        if let Some(outcome) = self.engine.stopped() {
            return Err(outcome.into());
        }
        let mut undecided = Ok(());
        for reach in self
            .run
            .failures
            .iter()
            .map(|failure| failure.reach)
            .collect::<Vec<_>>()
        {
            match self
                .find(reach, "a failing input")
                .and_then(|model| model.map(|model| self.confirm(model, reach)).transpose())
            {
                Ok(Some(counterexample)) => return Err(Outcome::refuted(counterexample).into()),
                Ok(None) => {}
                Err(outcome) => undecided = undecided.and(Err(outcome)),
            }
        }
        undecided?;
        for LeftOut {
            reach,
            reason,
            detail,
        } in self.engine.left_out()
        {
            if self
                .find(reach, &format!("a way to reach this: {detail}"))?
                .is_some()
            {
                return abstain(reason, detail);
            }
        }
        match self.find(self.run.end, "an input on which the test returns")? {
            Some(_) => Ok(()),
            None if self.run.is_set_up => abstain(
                Reason::Vacuous,
                "every execution reverts or is assumed away",
            ),
            None => abstain(Reason::Vacuous, "the constructor or setUp always reverts"),
        }
    }

    fn find(&mut self, goal: Term, what: &str) -> Settled<Option<Model>> {
        match self.split(goal, &[], 0) {
            Answer::Unsat => Ok(None),
            Answer::Sat(model) => Ok(Some(model)),
            Answer::Unknown(unknown) => {
                let builds = std::slice::from_ref(&self.run.test.scene.build);
                Err(self.engine.gave_up(&unknown, what, builds).into())
            }
        }
    }

    /// Decides a goal, one choice of function at a time when it is too hard as a whole.
    fn split(&mut self, goal: Term, chosen: &[Term], from: usize) -> Answer {
        let (cone, goals) = (Term::cone([goal]), [chosen, &[goal]].concat());
        let is_open =
            |choice: &Term| !choice.is_int_constant() && cone.binary_search(choice).is_ok();
        let Some(index) =
            (from..self.run.choices.len()).find(|&index| is_open(&self.run.choices[index]))
        else {
            return self.session.check(&goals);
        };
        if cone.len() <= SMALL_QUERY
            && let answer @ (Answer::Unsat | Answer::Sat(_)) = self.session.check_briefly(&goals)
        {
            return answer;
        }
        let (choice, mut answer) = (self.run.choices[index], Answer::Unsat);
        for value in (0usize..)
            .map(Term::from)
            .take_while(|&value| !choice.equals(value).is_false())
        {
            let case = goal.substitute(&[(choice, value)].into_iter().collect());
            match self.split(case, &[chosen, &[choice.equals(value)]].concat(), index + 1) {
                Answer::Unsat => {}
                Answer::Unknown(unknown)
                    if !matches!(unknown.reason, GaveUp::Timeout | GaveUp::Cancelled) =>
                {
                    answer = Answer::Unknown(unknown)
                }
                settled => return settled,
            }
        }
        answer
    }

    fn confirm(&mut self, model: Model, reach: Term) -> Settled<Counterexample> {
        let small = self.session.improve(
            model.clone(),
            &[reach],
            &self.engine.preferences,
            &self.run.inputs,
        );
        let small = self.on_real_curve(small, reach);
        self.replay(small).or_else(|_| self.replay(model))
    }

    /// A model with real addresses and signatures, if the same keys and digests allow one.
    fn on_real_curve(&mut self, model: Model, reach: Term) -> Model {
        let real = self.run.keys.made_real(&model);
        if real.is_true() {
            return model;
        }
        let answer = self.session.check(&[real, reach]);
        answer.into_model().unwrap_or(model)
    }

    fn replay(&mut self, model: Model) -> Settled<Counterexample> {
        let mut engine = self
            .engine
            .replay(move |function, at| model.apply(function, at));
        let deadline = Deadline::after(REPLAY_BUDGET);
        engine.settings.should_stop = Arc::new(move || deadline.expired());
        let run = Run::execute(self.run.test, &mut engine, self.bound);
        let Some(failure) = run.failures.iter().find(|failure| failure.reach.is_true()) else {
            return Err(engine.not_replayed("it takes another path").into());
        };
        self.forge_test = (!engine.summarised)
            .then(|| forge_test::write(&run))
            .flatten();
        let facts = &mut Facts::default();
        let storage = engine
            .initial_storage()
            .iter()
            .filter(|initial| !initial.value.is_zero());
        let is_shown = |transaction: &&Transaction| {
            !transaction.arguments.is_empty() || !transaction.function.name.starts_with("setUp")
        };
        Ok(Counterexample {
            replay: if engine.summarised {
                Replay::Summarised
            } else {
                Replay::Evm
            },
            calls: run
                .transactions
                .iter()
                .filter(is_shown)
                .map(shown)
                .collect(),
            values: run
                .created
                .iter()
                .map(|created| {
                    NamedValue::new(&created.name, created.value.show(facts, &created.ty))
                })
                .collect(),
            storage: storage
                .map(|initial| StorageValue {
                    path: initial.name.clone(),
                    before: initial.value.to_string(),
                    after: None,
                })
                .collect(),
            failure: Some(Failure {
                assertion: failure.what.clone(),
                message: None,
                source: Some(run.test.source.clone()),
            }),
        })
    }
}

fn shown(
    Transaction {
        contract,
        function,
        arguments,
        message,
    }: &Transaction,
) -> Call {
    let types = parameter_types(function).unwrap_or_default();
    let number = |term: Term| {
        term.as_int()
            .filter(|value| *value > 0.into())
            .map(|value| value.to_string())
    };
    let is_test = message.caller == address_term(DEFAULT_SENDER);
    let calldata = message
        .data
        .to_bytes(&mut Facts::default())
        .filter(|_| function.name == FALLBACK);
    Call {
        method: format!("{contract}.{}", function.signature()),
        args: arguments
            .iter()
            .zip(&types)
            .map(|(value, ty)| value.show(&mut Facts::default(), ty))
            .chain(calldata.map(|data| data.to_string()))
            .collect(),
        arg_names: function
            .inputs
            .iter()
            .map(|input| input.name.clone())
            .collect(),
        sender: message
            .caller
            .as_word()
            .filter(|_| !is_test)
            .map(|sender| format!("{sender:#x}")),
        value: number(message.value),
        timestamp: number(message.environment.timestamp).filter(|time| time != "1"),
        ..Call::default()
    }
}
