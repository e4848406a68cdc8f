//! The CVL interpreter. It works on terms, so it serves a proof and, with constants, its replay.

mod builtins;
mod calls;
mod expr;
mod fresh;
mod ghosts;
mod history;
mod hooks;
mod invoke;
mod operators;
mod path;
mod property;
mod stmt;
mod storage;
mod summaries;
mod trace;
mod trial;
mod value;

use std::collections::BTreeSet;
use std::sync::Arc;

use proviso_cvl::typed::{BuiltinRule, Expr, Frame, Slot};
use proviso_cvl::{Method, Span};
use proviso_evm::{AccountId, Data, Engine, Message, Settings, State, World, abi};
use proviso_smt::Term;
use proviso_verdict::{Call, Counterexample};
use rustc_hash::FxHashMap;

use crate::Suite;
use crate::quantifiers::Closer;
use crate::units::Task;
pub(crate) use ghosts::Axioms;
use ghosts::GhostUse;
pub use history::FIRST_PLAIN_ADDRESS;
use path::Exec;
pub(crate) use trial::{Trial, trial};
use value::Value;

/// A place in the spec, and the condition under which it is reached and broken, or satisfied.
#[derive(Clone)]
pub(crate) struct Claim {
    pub condition: Term,
    pub span: Span,
}

/// What a replay is meant to show.
#[derive(Clone, Copy)]
pub(crate) enum Goal {
    Failure,
    Witness(Span),
}

/// What a run leaves for the solver.
pub(crate) struct Conditions {
    pub assertions: Vec<Claim>,
    pub witnesses: Vec<Claim>,
    /// Whether the property claims anything about all executions, as `satisfy` alone does not.
    pub needs_proof: bool,
    /// Reaches the end of the property.
    pub end: Term,
    /// These hold throughout.
    pub axioms: Vec<Term>,
    /// Where the run begins. The axioms say nothing of executions outside it.
    pub start: Term,
    pub depends_on: BTreeSet<String>,
    /// The state-changing methods that a rule calls by name.
    pub exercises: BTreeSet<String>,
    /// The names of all the methods that run.
    pub methods_run: BTreeSet<String>,
    /// The property's own unknowns, to be made small, and what else makes an example easy to read.
    pub inputs: Vec<Term>,
    pub preferences: Vec<Term>,
    /// In a replay, the execution up to its goal, if it got there.
    pub trace: Option<Counterexample>,
}

/// Something that is running, and might call itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Activity {
    Function(usize),
    Summary(usize),
    Method(AccountId, Option<u32>),
}

/// Where the statements being run were written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Rule,
    Preserved,
    Hook,
    /// A summary, an invariant's condition or an axiom.
    Other,
}

/// What lasts for a whole run. It answers the engine's questions about calls and storage.
struct Run<'s> {
    suite: &'s Suite,
    conditions: Conditions,
    replay: Option<(Closer, Goal)>,
    /// A state that every execution passes. Unknowns that branches share are made in it.
    root: State,
    shared: FxHashMap<String, abi::Value>,
    /// The world that required invariants speak of. There is none before a constructor.
    start: Option<World>,
    /// The states just before unknown code ran, and just after.
    before_unknown_code: Vec<State>,
    after_unknown_code: Vec<State>,
    /// Required strong invariants, each with its arguments and the condition that reaches it.
    required_strong: Vec<(usize, Vec<Value>, Term)>,
    /// The strong invariant under proof, with its arguments.
    strong: Option<(usize, Vec<Value>)>,
    builtin: Option<BuiltinRule>,
    ghosts: GhostUse,
    /// Every `satisfy` so far holds, if it was reached.
    satisfied: Term,
    context: Context,
    in_hook: bool,
    constructing: bool,
    /// The return data that each internal summary's call replaced.
    replaced_replies: Vec<Data>,
    active: Vec<Activity>,
    /// The contract calls in progress, outermost first.
    frames: Vec<(AccountId, Option<u32>, Message)>,
    /// The first four bytes of the call that ended last.
    last_selector: Term,
    quantified: usize,
    bound_variables: usize,
    senders: usize,
    calls: Vec<Call>,
}

pub(crate) fn new_engine(suite: &Suite, settings: Settings) -> Engine {
    let mut engine = Engine::new(settings);
    let programs = &suite.scene.programs;
    for (index, program) in programs.iter().enumerate() {
        let contract = &program.contract;
        let is_taken = programs[..index]
            .iter()
            .any(|earlier| earlier.contract.name == contract.name);
        let name = if is_taken {
            format!("{}:{}", contract.source, contract.name)
        } else {
            contract.name.clone()
        };
        engine.add_account(&name, program.clone());
    }
    engine
}

pub(crate) fn execute(
    suite: &Suite,
    task: &Task,
    axioms: Axioms,
    engine: &mut Engine,
    replay: Option<(Closer, Goal)>,
) -> Conditions {
    let mut run = Run::new(suite, engine, replay);
    run.ghosts.axioms = axioms;
    run.property(engine, task);
    run.conditions
}

/// The methods that pass a filter, or `None` if it depends on more than the method.
pub(crate) fn apply_filter(
    suite: &Suite,
    methods: Vec<Arc<Method>>,
    frame: &Frame,
    slot: Slot,
    filter: &Expr,
) -> Option<Vec<Arc<Method>>> {
    proviso_smt::scope(|| {
        let mut engine = new_engine(suite, Settings::default());
        let mut run = Run::new(suite, &engine, None);
        let mut kept = Vec::new();
        for method in methods {
            let state = run.root.clone();
            let mut exec = Exec::new(&mut run, &mut engine, frame, state);
            exec.set(slot, Value::Method(method.clone()));
            let passes = exec.condition(filter).ok()?;
            kept.extend(
                exec.path
                    .state
                    .facts
                    .decide(passes)
                    .as_bool()?
                    .then_some(method),
            );
        }
        Some(kept)
    })
}

impl<'s> Run<'s> {
    fn new(suite: &'s Suite, engine: &Engine, replay: Option<(Closer, Goal)>) -> Self {
        Run {
            suite,
            conditions: Conditions {
                assertions: Vec::new(),
                witnesses: Vec::new(),
                needs_proof: false,
                end: Term::bool(false),
                axioms: Vec::new(),
                start: Term::bool(true),
                depends_on: BTreeSet::new(),
                exercises: BTreeSet::new(),
                methods_run: BTreeSet::new(),
                inputs: Vec::new(),
                preferences: Vec::new(),
                trace: None,
            },
            replay,
            root: engine.genesis(),
            shared: FxHashMap::default(),
            start: None,
            before_unknown_code: Vec::new(),
            after_unknown_code: Vec::new(),
            required_strong: Vec::new(),
            strong: None,
            builtin: None,
            ghosts: GhostUse::new(&suite.spec),
            satisfied: Term::bool(true),
            context: Context::Rule,
            in_hook: false,
            constructing: false,
            replaced_replies: Vec::new(),
            active: Vec::new(),
            frames: Vec::new(),
            last_selector: Term::from(0),
            quantified: 0,
            bound_variables: 0,
            senders: 0,
            calls: Vec::new(),
        }
    }

    fn depth_of(&self, activity: Activity) -> usize {
        self.active
            .iter()
            .filter(|other| **other == activity)
            .count()
    }
}
